"""Whole commands with no GPU, each beside another program that does the same."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

SIDE = 256


@dataclass(frozen=True)
class Command:
    name: str
    peer: str  # the program
    target: float
    # Makes the inputs in a folder, and returns gpuproc's arguments and the peer's command for so
    # many threads.
    prepare: Callable[[Path, int], tuple[list[str], list[str]]]
    # Raises unless their outputs there agree.
    check: Callable[[Path], None]


def prepare_transformix(folder: Path, threads: int) -> tuple[list[str], list[str]]:
    np.random.default_rng(1).random((SIDE,) * 3, np.float32).tofile(folder / "moving.raw")
    (folder / "moving.mhd").write_text(
        f"NDims = 3\nDimSize = {SIDE} {SIDE} {SIDE}\n"
        "ElementType = MET_FLOAT\nElementDataFile = moving.raw\n"
    )
    settings = [
        'Transform "AffineTransform"',
        "NumberOfParameters 12",
        "TransformParameters 1.03 -0.11 0.07 0.12 0.96 -0.09 -0.06 0.1 1.02 2.31 -3.17 1.73",
        "CenterOfRotationPoint 127.513 127.527 127.541",
        *(f"{image}ImageDimension 3" for image in ("Fixed", "Moving")),
        *(f'{image}InternalImagePixelType "float"' for image in ("Fixed", "Moving")),
        f"Size {SIDE} {SIDE} {SIDE}",
        "FinalBSplineInterpolationOrder 3",
        'ResultImagePixelType "float"',
    ]
    (folder / "affine.txt").write_text("".join(f"({line})\n" for line in settings))
    return (
        f"warp moving.mhd --transform affine.txt --threads {threads} -o ours.mhd".split(),
        f"transformix -in moving.mhd -tp affine.txt -threads {threads} -out .".split(),
    )


def check_transformix(folder: Path) -> None:
    ours, theirs = (np.fromfile(folder / f"{stem}.raw", np.float32) for stem in ("ours", "result"))
    assert np.count_nonzero(theirs) > theirs.size / 2
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5)


CASES = [Command("warp-transformix", "transformix", 5, prepare_transformix, check_transformix)]
