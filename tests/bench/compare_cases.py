"""`compare`'s measures on folders of 1080p PNGs, on a RAM disk. Decoding counts on both sides."""

import argparse
import functools
import json
import multiprocessing
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from case import Array, installed, judge, skip
from png_cases import Figures, seconds_of
from png_files import Files, Size, photograph, screenshot
from program import scratch_folder

GPU_PAIRS = 4000
CPU_PAIRS = 16  # for each thread
GPU_SHARE = 0.7  # of an exact comparison's rate

Draw = Callable[[list[Path], Size, int], Array]


def elsewhere(draw: Draw, sources: list[Path], size: Size, number: int) -> Array:
    """As another machine would draw it: every edge has moved by a third of a pixel."""
    return cv2.warpAffine(
        draw(sources, size, number),
        np.array([[1, 0, 0.3], [0, 1, 0]]),
        size,
        borderMode=cv2.BORDER_REPLICATE,
    )


def scikit_image(a: str, b: str) -> float:
    """In float32, which is its faster type."""
    from skimage.metrics import structural_similarity

    pictures = (np.asarray(cv2.imread(path), np.float32) for path in (a, b))
    options = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": -1}
    return float(structural_similarity(*pictures, data_range=255, **options))


def flip_evaluator(a: str, b: str) -> float:
    from flip_evaluator import evaluate

    return float(evaluate(b, a, "LDR", applyMagma=False)[1])


def pixelmatch_fast(a: str, b: str) -> float:
    from pixelmatch import pixelmatch

    return float(pixelmatch(a, b))


@dataclass(frozen=True)
class Measure:
    option: str  # with a limit that every pair keeps
    field: str
    module: str
    peer: Callable[[str, str], float]
    tolerance: float
    target: float


MEASURES = [
    Measure("--min-ssim=0", "ssim", "skimage", scikit_image, 1e-4, 5),
    Measure("--max-flip=1", "flip", "flip_evaluator", flip_evaluator, 1e-3, 2),
    Measure("--perceptual", "differing_pixels", "pixelmatch", pixelmatch_fast, 0, 3),
]


def rate(options: argparse.Namespace, root: Path, *more: str) -> float:
    """Pairs a second. The report is left in the folder."""
    command = [options.gpuproc, "compare", root / "out", root / "golden", "--max-differing=100%"]
    command += [*more, f"--threads={options.threads}", "--report", root / "report.json"]
    work = functools.partial(subprocess.check_call, command, stdout=subprocess.DEVNULL)
    return len(list((root / "out").iterdir())) / seconds_of(work, options.rounds)


def peer_rate(options: argparse.Namespace, measure: Measure, root: Path) -> float:
    """A process for each core, after a warm-up. Its figures must be those of the last report."""
    files = json.loads((root / "report.json").read_text())["files"][: 4 * options.threads]
    pairs = [(file["a"], file["b"]) for file in files]
    with multiprocessing.get_context("spawn").Pool(options.threads) as pool:
        for file, theirs in zip(files, pool.starmap(measure.peer, pairs, 1), strict=True):
            assert abs(file[measure.field] - theirs) <= measure.tolerance, (file, theirs)
        return len(pairs) / seconds_of(lambda: pool.starmap(measure.peer, pairs, 1), options.rounds)


def run(name: str, draw: Draw, options: argparse.Namespace) -> tuple[Figures, bool]:
    on_gpu = options.device == "cuda"
    count = GPU_PAIRS if on_gpu else CPU_PAIRS * options.threads
    device = "--device=auto" if on_gpu else "--device=cpu"
    met = True
    with scratch_folder() as root:
        Files(draw).make(options, root / "golden", count)
        Files(functools.partial(elsewhere, draw)).make(options, root / "out", count)
        rates = {"exact": rate(options, root, device)}
        print(f"{name}: {count} pairs, {rates['exact']:.1f} a second sample by sample")
        for measure in MEASURES:
            ours = rates[measure.field] = rate(options, root, device, measure.option)
            what = f"{measure.option}, {ours:.1f} a second, against"
            if on_gpu:
                met &= judge(f"{what} that", ours / rates["exact"], GPU_SHARE)
            elif installed(measure.module):
                theirs = rates[measure.module] = peer_rate(options, measure, root)
                met &= judge(
                    f"{what} {measure.module}'s {theirs:.2f}", ours / theirs, measure.target
                )
            else:
                skip(name, measure.module)
    return rates, met


CASES: dict[str, Callable[[argparse.Namespace], tuple[Figures, bool]]] = {
    name: functools.partial(run, name, draw)
    for name, draw in [("compare-photographs", photograph), ("compare-screenshots", screenshot)]
}
