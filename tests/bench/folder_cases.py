"""Folders of JPEGs on a RAM disk, JPEG in and out. gpuproc is timed as a whole process."""

import argparse
import functools
import itertools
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
import libvips
import numpy as np
import nvimagecodec
import nvjpeg
import photographs
from case import ODD_SHARE, TOOLKIT, Array, installed, judge, skip
from photographs import LARGE, PROGRESSIVE, SMALL, SMALL_PROGRESSIVE, Album
from program import scratch_folder

RUNS = 3
CHECKED = 12

# How many files a peer is timed on, and how many a decoder takes at once, by the album's width.
PEER_FILES = {LARGE.width: 256, SMALL.width: 16000}
BATCH = {LARGE.width: 28, SMALL.width: 224}
BATCHES = 40
NVJPEG = "nvJPEG's hardware, decoding alone"
NVIMAGECODEC = "nvImageCodec, decoding alone"


@dataclass(frozen=True)
class Job:
    """The same work, as each program does it."""

    arguments: str
    opencv: Callable[[Array], Array]
    libvips: libvips.Work


@dataclass(frozen=True)
class Folder:
    name: str
    album: Album
    count: int
    job: Job
    # The rate must be `target` times that of `judge`.
    judge: str
    target: float


def shrink(size: tuple[int, int], image: Array) -> Array:
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def blur(image: Array) -> Array:
    return cv2.GaussianBlur(image, (33, 33), 4, borderType=cv2.BORDER_REPLICATE)


def resize_to(width: int, height: int) -> Job:
    size = (width, height)
    return Job(
        f"resize --size {width}x{height}",
        functools.partial(shrink, size),
        functools.partial(libvips.thumbnail, size),
    )


THUMBNAIL = resize_to(1024, 768)
SQUARE = resize_to(224, 224)
BLUR = Job("convolve --kernel gaussian:4", blur, libvips.blur)
CASES = [
    Folder("folder-thumbnails", LARGE, 8000, THUMBNAIL, NVJPEG, 0.8),
    Folder("folder-blur", LARGE, 2000, BLUR, "OpenCV", 6),
    Folder("folder-dataset", SMALL, 100_000, SQUARE, "OpenCV", 4),
    Folder("folder-progressive", PROGRESSIVE, 2000, THUMBNAIL, "libvips", 4),
    Folder("folder-progressive-dataset", SMALL_PROGRESSIVE, 50_000, SQUARE, "libvips", 4),
]


def opencv_one(job: Job, out: Path, file: Path) -> None:
    image = job.opencv(np.asarray(cv2.imread(str(file))))
    cv2.imwrite(str(out / file.name), image, photographs.QUALITY)


def libvips_one(job: Job, out: Path, file: Path) -> None:
    libvips.convert(job.libvips, file, out / file.name)


def use_one_thread() -> None:
    cv2.setNumThreads(1)
    os.environ["VIPS_CONCURRENCY"] = "1"


def pool_rate(one: Callable[[Path], None], files: list[Path], threads: int) -> float:
    """A process for each core, with start-up and a warm-up left out."""
    with multiprocessing.get_context("spawn").Pool(threads, use_one_thread) as pool:
        pool.map(one, files[-2 * threads :], 1)
        start = time.perf_counter()
        pool.map(one, files, max(len(files) // threads // 16, 1))
        return len(files) / (time.perf_counter() - start)


def peer_rates(case: Folder, files: list[Path], root: Path, threads: int) -> dict[str, float]:
    rates = {}
    for name, module, one in (("OpenCV", "cv2", opencv_one), ("libvips", "pyvips", libvips_one)):
        if installed(module):
            (root / name).mkdir(exist_ok=True)
            some = files[: PEER_FILES[case.album.width]]
            rates[name] = pool_rate(functools.partial(one, case.job, root / name), some, threads)
    batch = BATCH[case.album.width]
    some = files[: batch * BATCHES // (4 if case.album.progressive else 1)]
    decoders = {}
    if installed("nvidia.nvimgcodec"):
        decoders[NVIMAGECODEC] = functools.partial(nvimagecodec.decode_rate, some, batch, threads)
    if (TOOLKIT / "libnvjpeg.so").exists() and not case.album.progressive:
        decoders[NVJPEG] = functools.partial(nvjpeg.decode_rate, some, case.album, batch)
    # Each has a process of its own, so that no context is left to ease gpuproc's start.
    for name, decode in decoders.items():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            rates[name] = pool.apply(decode)
    for name in {"libvips", NVIMAGECODEC, case.judge} - rates.keys():
        skip(f"a peer of {case.name}", name)
    return rates


def check(command: list[str], files: list[Path], root: Path) -> None:
    """Ours are near the peers', and are the CPU's."""
    peers = [name for name in ("OpenCV", "libvips") if (root / name).exists()]
    for peer, file in itertools.product(peers, files[:CHECKED]):
        ours, theirs = (cv2.imread(str(root / side / file.name)) for side in ("out", peer))
        assert cv2.PSNR(np.asarray(ours), np.asarray(theirs)) > 30, (peer, file)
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
        *case.job.arguments.split(),
        f"--threads={options.threads}",
        "--device=auto",
    ]
    odd_seconds = time_gpuproc(command, odd, root)
    seconds = [time_gpuproc(command, files, root) for _ in range(RUNS)]
    rates = {
        "gpuproc": len(files) / statistics.median(seconds),
        "odd size": len(odd) / odd_seconds,
        **peer_rates(case, files, root, options.threads),
    }
    check([options.gpuproc, *case.job.arguments.split()], files, root)
    size = statistics.mean(file.stat().st_size for file in files) / 1000
    runs = ", ".join(f"{s:.2f}" for s in seconds)
    print(f"{case.name}: {len(files)} files of {size:.0f} KB in {runs} s")
    return rates


def show(case: Folder, rates: dict[str, float]) -> bool:
    for name, rate in rates.items():
        print(f"  {name} {rate:.0f} files/s: gpuproc is {rates['gpuproc'] / rate:.2f}x as fast")
    met = judge("odd size", rates["odd size"] / rates["gpuproc"], ODD_SHARE)
    if case.judge in rates:
        met &= judge(f"against {case.judge}", rates["gpuproc"] / rates[case.judge], case.target)
    return met


def run(
    options: argparse.Namespace, cases: list[Folder]
) -> tuple[dict[str, dict[str, float]], bool]:
    """Returns each case's rates, and whether all met their targets."""
    figures = {}
    all_met = True
    for album in dict.fromkeys(case.album for case in cases):
        with scratch_folder() as root:
            files = photographs.make_linked(
                root / "in",
                album,
                options.photographs,
                options.threads,
                options.distinct or album.count,
            )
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
