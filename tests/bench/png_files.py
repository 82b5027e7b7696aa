"""Folders of PNGs that other programs wrote: photographs, and screenshots of a made-up desktop."""

import argparse
import functools
import inspect
import io
import multiprocessing
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from case import Array
from photographs import SHIFTS
from PIL import Image, ImageDraw, ImageFont

Size = tuple[int, int]
FULL_HD = (1920, 1080)
BYTES_PER_PIXEL = 1.11  # of a photograph's file, which makes 2.3 MB in full HD


def by_pillow(picture: Array) -> bytes:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "PNG")
    return file.getvalue()


def by_opencv(picture: Array) -> bytes:
    return cv2.imencode(".png", picture[..., ::-1])[1].tobytes()


def as_camera(picture: Array) -> bytes:
    return cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()


@functools.cache
def canvas_of(source: Path, size: Size) -> Array:
    """With as much grain as brings its files to the usual size, which sets the decoders' work."""
    larger = (size[0] + SHIFTS, size[1] + SHIFTS)
    smooth = cv2.resize(np.asarray(Image.open(source)), larger, interpolation=cv2.INTER_AREA)
    grain = np.random.default_rng(1).standard_normal(smooth.shape[:2], np.float32)
    grain = cv2.merge([grain] * 3)
    rows = np.arange(4)[:, None] * (larger[1] // 4) + np.arange(32)

    def grainy(amount: float, part: Array | slice) -> Array:
        return cv2.addWeighted(smooth[part], 1, grain[part], amount, 0, dtype=cv2.CV_8U)

    low, high = 0.0, 8.0
    for _ in range(6):
        amount = (low + high) / 2
        small = (
            len(by_pillow(grainy(amount, rows.ravel()))) < BYTES_PER_PIXEL * rows.size * larger[0]
        )
        low, high = (amount, high) if small else (low, amount)
    return grainy(low, slice(None))


def photograph(sources: list[Path], size: Size, number: int) -> Array:
    place, which = divmod(number, len(sources))
    y, x = divmod(place, SHIFTS)
    return canvas_of(sources[which], size)[y : y + size[1], x : x + size[0]]


def screenshot(sources: list[Path], size: Size, number: int) -> Array:
    """Overlapping windows of smoothed text, under a shaded bar and beside a small photograph."""
    random = np.random.default_rng(number)
    lines = inspect.getsource(argparse).splitlines()
    font = ImageFont.load_default(14)
    screen = Image.new("RGB", size, (58, 110, 165))
    draw = ImageDraw.Draw(screen)
    for _ in range(3 * size[0] // FULL_HD[0] + 1):
        x, y = (int(each) for each in random.integers(0, np.subtract(size, (700, 600))))
        paper, ink = ("white", "#202124") if random.integers(2) else ("#1e1e1e", "#9cdcfe")
        draw.rounded_rectangle((x, y, x + 700, y + 600), 8, paper, "grey")
        first = int(random.integers(len(lines) - 30))
        draw.multiline_text((x + 10, y + 30), "\n".join(lines[first : first + 30]), ink, font)
    for y in range(32):
        draw.line((0, y, size[0], y), (220 - y, 222 - y, 228 - y))
    with Image.open(sources[number % len(sources)]) as photo:
        photo.thumbnail((320, 240))
        screen.paste(photo, (size[0] - 340, 60))
    return np.asarray(screen)


@dataclass(frozen=True)
class Files:
    draw: Callable[[list[Path], Size, int], Array]
    save: Callable[[Array], bytes] = by_pillow
    size: Size = FULL_HD
    suffix: str = ".png"

    def write(self, sources: list[Path], folder: Path, numbers: range) -> None:
        for number in numbers:
            content = self.save(self.draw(sources, self.size, number))
            (folder / f"{number:06}{self.suffix}").write_bytes(content)

    def make(self, options: argparse.Namespace, folder: Path, count: int) -> list[Path]:
        """Those beyond `options.distinct` are hard links."""
        sources = sorted(options.photographs.glob("*.jpg"))
        distinct = min(count, options.distinct or count)
        folder.mkdir()
        shares = [range(first, distinct, len(sources)) for first in range(len(sources))]
        with multiprocessing.get_context("spawn").Pool(min(options.threads, distinct)) as pool:
            pool.map(functools.partial(self.write, sources, folder), shares, 1)
        files = [folder / f"{number:06}{self.suffix}" for number in range(count)]
        for number in range(distinct, count):
            files[number].hardlink_to(files[number % distinct])
        return files
