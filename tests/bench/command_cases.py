"""Whole commands with no GPU, each beside other programs that do the same."""

import argparse
import functools
import math
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import photographs
from case import judge, skip
from photographs import HUGE, LARGE, SMALL, Album
from program import peak_mib, scratch_folder
from timing import speedup

SIDE = 256
RUNS = 11
START_MS = 5
START_RUNS = 101
MAGICK = "magick" if shutil.which("magick") else "convert-im6"
AS_OURS = "[Q=90,subsample_mode=on]"


@dataclass(frozen=True)
class Command:
    name: str
    target: float | None
    # Makes the inputs in a folder, from a folder of photographs.
    prepare: Callable[[Path, Path], None]
    arguments: str
    peers: Mapping[str, str]
    # Raises unless gpuproc's output and the peer's agree.
    check: Callable[[Path], None]
    runs: int = RUNS
    bounds_memory: bool = False  # gpuproc may take no more than any peer.

    def on_cpu(self, threads: int) -> list[str]:
        return [*self.arguments.split(), "--device=cpu", f"--threads={threads}"]


def write_elastix(path: Path, kind: str, parameters: Sequence[float], *more: str) -> None:
    settings = [
        f'Transform "{kind}"',
        f"NumberOfParameters {len(parameters)}",
        f"TransformParameters {' '.join(map(str, parameters))}",
        "CenterOfRotationPoint 127.513 127.527 127.541",
        *(f"{image}ImageDimension 3" for image in ("Fixed", "Moving")),
        *(f'{image}InternalImagePixelType "float"' for image in ("Fixed", "Moving")),
        f"Size {SIDE} {SIDE} {SIDE}",
        "FinalBSplineInterpolationOrder 3",
        'ResultImagePixelType "float"',
        'HowToCombineTransforms "Compose"',
        *more,
    ]
    path.write_text("".join(f"({line})\n" for line in settings))


def prepare_transformix(folder: Path, _: Path) -> None:
    generator = np.random.default_rng(1)
    generator.random((SIDE,) * 3, np.float32).tofile(folder / "moving.raw")
    (folder / "moving.mhd").write_text(
        f"NDims = 3\nDimSize = {SIDE} {SIDE} {SIDE}\n"
        "ElementType = MET_FLOAT\nElementDataFile = moving.raw\n"
    )
    affine = [1.03, -0.11, 0.07, 0.12, 0.96, -0.09, -0.06, 0.1, 1.02, 2.31, -3.17, 1.73]
    write_elastix(folder / "affine.txt", "AffineTransform", affine)
    write_elastix(folder / "0.txt", "EulerTransform", [0.05, -0.03, 0.08, 1.7, 2.9, -2.3])
    initial = 'InitialTransformParametersFileName "{}.txt"'.format
    write_elastix(folder / "1.txt", "AffineTransform", affine, initial(0))
    # Its cells have 16 voxels, and it covers all that the first two reach, as elastix's grids do.
    knots = 24
    grid = (
        f"GridSize {knots} {knots} {knots}",
        "GridSpacing 16 16 16",
        "GridOrigin -56.3 -56.3 -56.3",
    )
    coefficients = generator.normal(0, 4, 3 * knots**3).round(6).tolist()
    write_elastix(folder / "2.txt", "RecursiveBSplineTransform", coefficients, initial(1), *grid)


def check_transformix(folder: Path) -> None:
    ours, theirs = (np.fromfile(folder / f"{stem}.raw", np.float32) for stem in ("ours", "result"))
    assert np.count_nonzero(theirs) > theirs.size / 2
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5)


def prepare_photograph(album: Album, folder: Path, sources: Path) -> None:
    photographs.make_one(folder / "in.jpg", album, sources)


def check_photograph(folder: Path) -> None:
    """The programs round an expanded size differently, which moves the picture a little."""
    ours, theirs = (np.asarray(cv2.imread(str(folder / f"{who}.jpg"))) for who in ("ours", "peer"))
    assert np.abs(np.subtract(ours.shape, theirs.shape)).max() <= 2, (ours.shape, theirs.shape)
    small = [cv2.resize(each, (224, 168), interpolation=cv2.INTER_AREA) for each in (ours, theirs)]
    assert cv2.PSNR(small[0], small[1]) > 30


def one_liner(
    name: str, target: float, album: Album, arguments: str, peers: Mapping[str, str]
) -> Command:
    prepare = functools.partial(prepare_photograph, album)
    ours = f"{arguments} in.jpg -o ours.jpg"
    return Command(f"command-{name}", target, prepare, ours, peers, check_photograph)


def thumbnail(name: str, album: Album, size: str) -> Command:
    peers = {
        "libvips": f"vipsthumbnail in.jpg --size {size} -o peer.jpg{AS_OURS}",
        "ImageMagick": f"{MAGICK} in.jpg -resize {size} -quality 90 peer.jpg",
    }
    return one_liner(name, 2, album, f"resize --size {size}", peers)


def tenfold(case: Command) -> Command:
    """On ten times the pixels. ImageMagick's default policy refuses so many."""
    return replace(
        case,
        name=f"{case.name}-tenfold",
        target=None,
        prepare=functools.partial(prepare_photograph, HUGE),
        peers={"libvips": case.peers["libvips"]},
        runs=3,
    )


ON_LARGE = [
    thumbnail("thumbnail", LARGE, "1024x768"),
    one_liner(
        "blur",
        1.5,
        LARGE,
        "convolve --kernel gaussian:4",
        # Its radius is 7 by default and 14 at most, where ours is 16.
        {
            "libvips": f"vips gaussblur in.jpg peer.jpg{AS_OURS} 4",
            "libvips, widest": f"vips gaussblur in.jpg peer.jpg{AS_OURS} 4 --min-ampl 0.001",
        },
    ),
    one_liner(
        "rotate",
        2,
        LARGE,
        "warp --rotate 30 --expand",
        {"libvips": f"vips rotate in.jpg peer.jpg{AS_OURS} -- -30"},
    ),
]
CASES = [
    *ON_LARGE,
    thumbnail("small", SMALL, "224x168"),
    Command(
        "command-transformix",
        5,
        prepare_transformix,
        "warp moving.mhd --transform affine.txt -o ours.mhd",
        {"transformix": "transformix -in moving.mhd -tp affine.txt -threads {threads} -out ."},
        check_transformix,
    ),
    Command(
        "command-registration",
        10,
        prepare_transformix,
        "warp moving.mhd --transform 2.txt -o ours.mhd",
        {"transformix": "transformix -in moving.mhd -tp 2.txt -threads {threads} -out ."},
        check_transformix,
        runs=5,
    ),
    replace(tenfold(ON_LARGE[0]), target=1, runs=7, bounds_memory=True),
    *map(tenfold, ON_LARGE[1:]),
    tenfold(replace(ON_LARGE[0], name="command-fast", arguments=f"{ON_LARGE[0].arguments} --fast")),
]


def whole_ms(commands: Mapping[str, list[str]], folder: Path, runs: int) -> dict[str, float]:
    """Each one's median. They take turns, so that a busy moment falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.check_call(command, cwd=folder, stdout=subprocess.DEVNULL)
            times[name].append((time.perf_counter() - start) * 1e3)
    return {name: statistics.median(each) for name, each in times.items()}


def race(options: argparse.Namespace, case: Command) -> dict[str, dict[str, float]]:
    """Each program's time and peak memory."""
    os.environ["VIPS_CONCURRENCY"] = os.environ["MAGICK_THREAD_LIMIT"] = str(options.threads)
    commands = {"gpuproc": [options.gpuproc, *case.on_cpu(options.threads)]}
    for name, line in case.peers.items():
        if shutil.which(line.split()[0]):
            commands[name] = line.format(threads=options.threads).split()
        else:
            skip(f"a peer of {case.name}", line.split()[0])
    with scratch_folder() as folder:
        case.prepare(folder, options.photographs)
        memory = {}
        for name, command in commands.items():
            memory[name] = peak_mib(command, folder)
            if name != "gpuproc":
                case.check(folder)
        return {"ms": whole_ms(commands, folder, min(options.repeat, case.runs)), "mib": memory}


def show(case: Command, figures: Mapping[str, Mapping[str, float]]) -> bool:
    print(f"{case.name}:")
    for name, ms in figures["ms"].items():
        print(f"  {name} {ms:.1f} ms, {figures['mib'][name]:.0f} MiB")
    ratio = speedup(figures["ms"])
    if case.target is None or math.isnan(ratio):
        print(f"  {ratio:.2f}x the fastest peer; not judged", flush=True)
        return True
    met = judge("against the fastest peer", ratio, case.target)
    if case.bounds_memory:
        met &= judge("memory against the least peer's", 1 / speedup(figures["mib"]), most=1)
    return met


def time_start(options: argparse.Namespace) -> float:
    ms = whole_ms({"gpuproc": [options.gpuproc, "--version"]}, Path(), START_RUNS)["gpuproc"]
    verdict = "met" if ms < START_MS else "MISSED"
    print(f"command-version: {ms:.2f} ms, target < {START_MS} ms: {verdict}", flush=True)
    return ms
