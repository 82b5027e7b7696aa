"""Ordinary combinations of data and work, each beside every peer that has it. It finds the cliffs
that the headline cases miss."""

import argparse
import functools
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from case import Array, installed, on_host, random_array
from convolve_cases import Convolve
from PIL import Image
from program import kernel_ms, scratch_folder
from sweep_works import Filter, Resize, Run, Warp, Work, scaled
from timing import Timer, speedup, take_turns

SAMPLES = {"cuda": 1 << 26, "cpu": 1 << 22}  # in the larger of the input and the output
LEAST_SPEEDUP = 0.95
REPEAT = 11
TINY = 32
PATCH = 16  # of the outputs that are compared, along each side
DTYPES = {"u8": "u1", "u16": "u2", "i16": "i2", "f16": "f2", "f32": "f4", "f64": "f8"}


@dataclass(frozen=True)
class Data:
    dtype: str
    channels: int
    form: str = ""  # planar, alpha or tiny

    def __str__(self) -> str:
        return f"{self.dtype}x{self.channels}{'-' * bool(self.form)}{self.form}"

    def shape(self, samples: int, scale: float) -> tuple[int, int, int, int]:
        pixels = samples / self.channels / max(scale, 1) ** 2
        if self.form == "tiny":
            return int(pixels) // TINY**2, TINY, TINY, self.channels
        quarter = round(math.sqrt(pixels / 12) / 2) * 2
        if self.form == "planar":
            return self.channels, 3 * quarter, 4 * quarter, 1
        return 1, 3 * quarter, 4 * quarter, self.channels


COMMON = [Data("u8", 3), Data("f32", 1)]
ALL_DATA = [
    *(Data(dtype, channels) for dtype in ("u8", "f32") for channels in (1, 2, 3, 4, 64)),
    *(Data("u16", 1), Data("u16", 3), Data("i16", 1), Data("f64", 1)),
    *(Data("f16", 1), Data("f16", 3), Data("f16", 64)),
    *(Data("u8", 3, "planar"), Data("f32", 3, "planar"), Data("u8", 4, "alpha")),
    *(Data("u8", 3, "tiny"), Data("f32", 1, "tiny")),
]

# These meet all the data,
MAIN_WORKS: dict[str, Work] = {
    "shrink-lanczos3": Resize("lanczos3", 0.37),
    "shrink-aliased": Resize("linear", 0.37, antialias=False),
    "grow-linear": Resize("linear", 1.7),
    "dense-3": Filter(Convolve(3)),
    "gaussian-2": Filter(Convolve(17, 2)),
    "turn-linear": Warp(),
}
# and these the common kinds.
OTHER_WORKS: dict[str, Work] = {
    **{f"shrink-{name}": Resize(name, 0.37) for name in ("nearest", "box", "linear", "cubic")},
    **{f"grow-{name}": Resize(name, 1.7) for name in ("nearest", "cubic", "lanczos3")},
    "halve-box": Resize("box", 0.5),
    "trim-lanczos3": Resize("lanczos3", 0.9),
    "steep-box": Resize("box", 1 / 30),
    "steep-lanczos3": Resize("lanczos3", 1 / 30),
    "steeper-lanczos3": Resize("lanczos3", 1 / 200),
    "steep-grow": Resize("cubic", 30),
    **{f"dense-{side}": Filter(Convolve(side)) for side in (5, 9)},
    **{f"dense-3-{name}": Filter(Convolve(3), name) for name in ("constant", "reflect", "mirror")},
    "dense-3-wrap": Filter(Convolve(3), "wrap"),
    "gaussian-0.5": Filter(Convolve(5, 0.5)),
    "gaussian-12": Filter(Convolve(97, 12)),
    **{f"turn-{name}": Warp(name) for name in ("nearest", "cubic")},
    **{f"turn-{name}": Warp(border=name) for name in ("clamp", "reflect", "mirror", "wrap")},
    "turn-quarter": Warp(degrees=90),
    "turn-slight": Warp(degrees=1.5),
    "zoom-in": Warp(zoom=3),
    "zoom-out": Warp(zoom=0.4),
    "homography": Warp(tilt=0.2),
}
COMBINATIONS = {
    f"sweep/{name}/{data}": (work, data)
    for works, kinds in ((MAIN_WORKS, ALL_DATA), (OTHER_WORKS, COMMON))
    for name, work in works.items()
    for data in kinds
}


def torch_peer(work: Work, data: Data, images: Any, converts: bool) -> Run:
    import torch

    images = torch.as_tensor(images).permute(0, 3, 1, 2)
    if data.dtype in ("f32", "f64") and converts:
        raise NotImplementedError("it needs no conversion")
    if data.form == "alpha" and not converts:
        raise NotImplementedError("premultiplying needs floats")
    function = work.torch(images.float() if converts else images)
    if not converts:
        return lambda: function(images).permute(0, 2, 3, 1)

    def run() -> Any:
        x = images.float()
        if data.form == "alpha":
            x[:, :3] *= x[:, 3:]
        x = function(x)
        if data.form == "alpha":
            x[:, :3] /= x[:, 3:]
        if not images.is_floating_point():
            x.round_().clamp_(torch.iinfo(images.dtype).min, torch.iinfo(images.dtype).max)
        return x.to(images.dtype).permute(0, 2, 3, 1)

    return run


def opencv_peer(work: Work, data: Data, images: Array) -> Run:
    out = np.zeros((len(images), *scaled(work, *images.shape[1:3]), images.shape[3]), images.dtype)
    if data.form == "alpha":
        before, after = np.zeros_like(images[0]), np.zeros_like(out[0])
        calls: list[Run] = [
            lambda: cv2.cvtColor(images[0], cv2.COLOR_RGBA2mRGBA, before),
            work.opencv(before, after),
            lambda: cv2.cvtColor(after, cv2.COLOR_mRGBA2RGBA, out[0]),
        ]
    else:
        calls = [work.opencv(*pair) for pair in zip(images, out, strict=True)]
    return lambda: ([call() for call in calls], out)[1]


def npp_peer(work: Work, data: Data, images: Any) -> Run:
    if data.form in ("alpha", "tiny"):
        raise NotImplementedError("it does not premultiply, and its launches would dwarf the work")
    calls = [work.npp(image) for image in images]
    return lambda: [call() for call in calls]


def peers(device: str, work: Work, data: Data, images: Any) -> Iterator[tuple[str, Run, Any]]:
    """Those that have this combination, each with its result."""
    makers: dict[str, Callable[..., Run]] = (
        {"NPP": npp_peer} if device == "cuda" else {"OpenCV": opencv_peer}
    )
    if installed("torch"):
        makers["PyTorch"] = functools.partial(torch_peer, converts=False)
        makers["PyTorch, by floats"] = functools.partial(torch_peer, converts=True)
    for name, make in makers.items():
        try:
            run = make(work, data, images)
            result = run()
        except NotImplementedError:
            continue
        except (RuntimeError, ImportError, cv2.error) as error:  # a lack, or a failure
            print(f"{name} is left out: {str(error).strip()}", file=sys.stderr)
            continue
        yield name, run, result


def middle(image: Any) -> Array:
    patch = tuple(slice(max(side // 2 - PATCH, 0), side // 2 + PATCH) for side in image.shape[:2])
    return on_host(image[patch]).astype(np.float64).ravel()


@functools.lru_cache(1)
def make_input(folder: Path, data: Data, shape: tuple[int, ...]) -> tuple[Array, list[str]]:
    images = random_array(shape, np.dtype(DTYPES[data.dtype]))
    if data.form == "alpha":  # which only picture files have
        Image.fromarray(images[0]).save(folder / "in.tif")
        return images, [str(folder / "in.tif")]
    planar = data.form == "planar"
    np.save(folder / "in.npy", images[..., 0] if planar else images)
    return images, [str(folder / "in.npy"), "--layout", "chw" if planar else "nhwc"]


def by_input(names: Iterable[str]) -> list[str]:
    """In an order that makes each input only once."""
    return sorted(names, key=lambda name: (str(COMBINATIONS[name][1]), COMBINATIONS[name][0].scale))


def prepare(device: str, folder: Path, name: str) -> tuple[Array, list[str]]:
    """Saves the input, and returns it with gpuproc's arguments."""
    work, data = COMBINATIONS[name]
    images, source = make_input(folder, data, data.shape(SAMPLES[device], work.scale))
    return images, [*work.arguments(*images.shape[1:3]), *source]


def measure(options: argparse.Namespace, timer: Timer, folder: Path, name: str) -> dict[str, float]:
    work, data = COMBINATIONS[name]
    images, arguments = prepare(options.device, folder, name)
    repeat = min(options.repeat, REPEAT)
    out = folder / "out.npy"
    rivals = {"gpuproc": functools.partial(kernel_ms, options, arguments, out, repeat)}
    patches = []
    for peer, run, theirs in peers(options.device, work, data, timer.resident(images)):
        patches.append(middle(theirs[0]))
        rivals[peer] = functools.partial(timer.median_ms, run, repeat)
    times = take_turns(rivals, timer.rounds)
    result = np.load(out, mmap_mode="r")
    ours = middle(result if data.form == "alpha" else result[0])
    likeness = [np.corrcoef(ours, patch)[0, 1] for patch in patches if np.ptp(patch)]
    # Peers differ in their filters' shapes and positions, so this only rules out other work.
    if likeness and not any(value > 0.9 for value in likeness):
        print(f"{name}: no peer's result is like ours: correlations {np.round(likeness, 2)}")
    return times


def run(options: argparse.Namespace, timer: Timer, names: list[str]) -> dict[str, dict[str, float]]:
    """Returns each one's times."""
    figures = {}
    with scratch_folder() as folder:
        for name in by_input(names):
            times = figures[name] = measure(options, timer, folder, name)
            listed = "; ".join(f"{who} {ms:.3f}" for who, ms in times.items())
            verdict = ", MISSED" if speedup(times) < LEAST_SPEEDUP else ""
            print(f"{name}: {speedup(times):.2f}x{verdict} ({listed} ms)", flush=True)
    return figures
