"""Folders of JPEGs on a RAM disk, JPEG in and out. gpuproc is timed as a whole process."""

import argparse
import functools
import multiprocessing
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import nvjpeg
import photographs
from case import ODD_SHARE, Array
from photographs import LARGE, SMALL, Album
from program import scratch_folder

RUNS = 3
CHECKED = 12

# How many files a peer is timed on, and how many the decoder takes at once.
PEER_FILES = {LARGE: 256, SMALL: 16000}
BATCH = {LARGE: 28, SMALL: 224}
BATCHES = 40


@dataclass(frozen=True)
class Folder:
    name: str
    album: Album
    count: int
    arguments: str
    opencv: Callable[[Array], Array]
    # The rate must be `target` times that of `judge`.
    judge: str
    target: float


def shrink(size: tuple[int, int], image: Array) -> Array:
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def blur(image: Array) -> Array:
    return cv2.GaussianBlur(image, (33, 33), 4, borderType=cv2.BORDER_REPLICATE)


THUMBNAIL = functools.partial(shrink, (1024, 768))
SQUARE = functools.partial(shrink, (224, 224))
CASES = [
    Folder(
        "folder-thumbnails", LARGE, 8000, "resize --size 1024x768", THUMBNAIL, "decode alone", 0.8
    ),
    Folder("folder-blur", LARGE, 2000, "convolve --kernel gaussian:4", blur, "OpenCV", 6),
    Folder("folder-dataset", SMALL, 100_000, "resize --size 224x224", SQUARE, "OpenCV", 4),
]


def opencv_one(work: Callable[[Array], Array], out: Path, file: Path) -> None:
    cv2.imwrite(str(out / file.name), work(np.asarray(cv2.imread(str(file)))), photographs.QUALITY)


def opencv_rate(case: Folder, files: list[Path], out: Path, threads: int) -> float:
    """A process for each core, with start-up and a warm-up left out."""
    out.mkdir(exist_ok=True)
    one = functools.partial(opencv_one, case.opencv, out)
    with multiprocessing.get_context("spawn").Pool(threads, cv2.setNumThreads, (1,)) as pool:
        pool.map(one, files[-2 * threads :], 1)
        start = time.perf_counter()
        pool.map(one, files, max(len(files) // threads // 16, 1))
        return len(files) / (time.perf_counter() - start)


def decode_alone(case: Folder, files: list[Path]) -> float:
    """In a process of its own, so that no context is left to ease gpuproc's start."""
    batch = BATCH[case.album]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(nvjpeg.decode_rate, (files[: batch * BATCHES], case.album, batch))


def check(command: list[str], files: list[Path], root: Path) -> None:
    """Ours are near OpenCV's, and are the CPU's."""
    for file in files[:CHECKED]:
        ours, theirs = (cv2.imread(str(root / side / file.name)) for side in ("out", "peer"))
        assert cv2.PSNR(np.asarray(ours), np.asarray(theirs)) > 30, file
    for file in files[:: len(files) // CHECKED]:
        golden = subprocess.check_output([*command, "--device=cpu", file, "-o-"])
        assert (root / "out" / file.name).read_bytes() == golden, file


def time_gpuproc(command: list[str], files: list[Path], root: Path) -> float:
    """Seconds for the whole process."""
    (root / "list").write_text("\n".join(map(str, files)))
    shutil.rmtree(root / "out", ignore_errors=True)
    start = time.perf_counter()
    subprocess.check_call([*command, "--files-from", root / "list", "-o", root / "out"])
    seconds = time.perf_counter() - start
    assert len(os.listdir(root / "out")) == len(files)
    return seconds


def measure(
    options: argparse.Namespace, case: Folder, files: list[Path], odd: list[Path], root: Path
) -> dict[str, float]:
    """Files a second."""
    command = [
        options.gpuproc,
        *case.arguments.split(),
        f"--threads={options.threads}",
        "--device=auto",
    ]
    odd_seconds = time_gpuproc(command, odd, root)
    seconds = [time_gpuproc(command, files, root) for _ in range(RUNS)]
    rates = {
        "gpuproc": len(files) / statistics.median(seconds),
        "odd size": len(odd) / odd_seconds,
        "OpenCV": opencv_rate(
            case, files[: PEER_FILES[case.album]], root / "peer", options.threads
        ),
        "decode alone": decode_alone(case, files),
    }
    check([options.gpuproc, *case.arguments.split()], files, root)
    size = statistics.mean(file.stat().st_size for file in files) / 1000
    runs = ", ".join(f"{s:.2f}" for s in seconds)
    print(f"{case.name}: {len(files)} files of {size:.0f} KB in {runs} s")
    return rates


def show(case: Folder, rates: dict[str, float]) -> bool:
    for name, rate in rates.items():
        print(f"  {name} {rate:.0f} files/s: gpuproc is {rates['gpuproc'] / rate:.2f}x as fast")
    met = rates["gpuproc"] >= case.target * rates[case.judge]
    met &= rates["odd size"] >= ODD_SHARE * rates["gpuproc"]
    print(f"  target >= {case.target}x {case.judge}: {'met' if met else 'MISSED'}", flush=True)
    return met


def run(
    options: argparse.Namespace, cases: list[Folder]
) -> tuple[dict[str, dict[str, float]], bool]:
    """Returns each case's rates, and whether all met their targets."""
    figures = {}
    all_met = True
    for album in dict.fromkeys(case.album for case in cases):
        with scratch_folder() as root:
            files = photographs.make(root / "in", album, options.photographs, options.threads)
            at_odd = replace(album, width=album.width - 1, height=album.height + 1)
            odd = photographs.make_linked(
                root / "odd", at_odd, options.photographs, options.threads
            )
            for case in cases:
                if case.album == album:
                    figures[case.name] = measure(
                        options, case, files[: case.count], odd[: case.count], root
                    )
                    all_met &= show(case, figures[case.name])
    return figures, all_met
