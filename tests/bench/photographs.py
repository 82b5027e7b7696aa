"""Folders of distinct JPEGs, cut from a few real photographs."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from case import Array

QUALITY = [cv2.IMWRITE_JPEG_QUALITY, 90]
SHIFTS = 128  # each file is cut at another of SHIFTS x SHIFTS places
DISTINCT = 120  # files in a linked album


@dataclass(frozen=True)
class Album:
    count: int
    width: int
    height: int
    file_bytes: int
    quality: int = 90
    progressive: bool = False


LARGE = Album(8000, 4032, 3024, 1_850_000)
SMALL = Album(100_000, 500, 375, 52_000)
FINE = replace(LARGE, count=2000, quality=92)
PROGRESSIVE = replace(FINE, progressive=True)
SMALL_PROGRESSIVE = replace(SMALL, count=50_000, progressive=True)
HUGE = Album(1, 12750, 9563, 10 * LARGE.file_bytes)


def cut(canvas: Array, album: Album, place: int) -> bytes:
    y, x = divmod(place, SHIFTS)
    picture = canvas[y : y + album.height, x : x + album.width]
    settings = [cv2.IMWRITE_JPEG_QUALITY, album.quality]
    settings += [cv2.IMWRITE_JPEG_PROGRESSIVE, int(album.progressive)]
    return cv2.imencode(".jpg", picture, settings)[1].tobytes()


def make_canvas(source: Path, album: Album) -> Array:
    """With as much grain as brings its files to the album's size, which sets the decoders' work."""
    size = (album.width + SHIFTS, album.height + SHIFTS)
    smooth = cv2.resize(np.asarray(cv2.imread(str(source))), size, interpolation=cv2.INTER_AREA)
    grain = np.random.default_rng(1).standard_normal(smooth.shape[:2], np.float32)
    grain = cv2.merge([grain] * 3)
    low, high = 0.0, 16.0
    for _ in range(7):
        amount = (low + high) / 2
        canvas = cv2.addWeighted(smooth, 1, grain, amount, 0, dtype=cv2.CV_8U)
        low, high = (
            (amount, high) if len(cut(canvas, album, 0)) < album.file_bytes else (low, amount)
        )
    return canvas


def make_one(file: Path, album: Album, sources: Path) -> None:
    file.write_bytes(cut(make_canvas(min(sources.glob("*.jpg")), album), album, 0))


def make(folder: Path, album: Album, sources: Path, threads: int) -> list[Path]:
    originals = sorted(sources.glob("*.jpg"))
    if len(originals) * SHIFTS**2 < album.count:
        raise SystemExit(f"too few photographs in {sources}; install mate-backgrounds")
    folder.mkdir()
    files = [folder / f"{i:06}.jpg" for i in range(album.count)]

    def write(first: int) -> None:
        for i in range(first, album.count, threads):
            place, which = divmod(i, len(canvases))
            files[i].write_bytes(cut(canvases[which], album, place))

    with ThreadPoolExecutor(threads) as pool:
        canvases = list(pool.map(lambda source: make_canvas(source, album), originals))
        list(pool.map(write, range(threads)))
    return files


def make_linked(
    folder: Path, album: Album, sources: Path, threads: int, distinct: int = DISTINCT
) -> list[Path]:
    """Quick to make, and small: most of the files are hard links to the first few."""
    files = make(folder, replace(album, count=min(distinct, album.count)), sources, threads)
    for i in range(distinct, album.count):
        files.append(folder / f"{i:06}.jpg")
        files[i].hardlink_to(files[i % distinct])
    return files
