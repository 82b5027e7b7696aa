"""Running gpuproc as its users do."""

import argparse
import contextlib
import json
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from case import Array, Work

RAM_DISK = "/dev/shm"


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=RAM_DISK) as name:
        yield Path(name)


def timed_report(
    options: argparse.Namespace, arguments: Sequence[str | Path], out: Path, repeat: int
) -> dict[str, Any]:
    """The report of a run on one file, with that file's fields."""
    command = [options.gpuproc, *arguments, f"--threads={options.threads}", "-o", out]
    timed = [f"--device={options.device}", f"--repeat={repeat}", "--report=-"]
    report = json.loads(subprocess.check_output([*command, *timed]))
    return {**report, **report["files"][0]}


def kernel_ms(
    options: argparse.Namespace, arguments: Sequence[str | Path], out: Path, repeat: int
) -> float:
    return float(timed_report(options, arguments, out, repeat)["kernel_ms"])


def save_inputs(folder: Path, work: Work, source: Array) -> list[str | Path]:
    """Returns the arguments that name them."""
    for file, content in {**work.files, "in.npy": source}.items():
        if isinstance(content, str):
            (folder / file).write_text(content)
        else:
            np.save(folder / file, content)
    words = [folder / word if word in work.files else word for word in work.arguments]
    return [*words, folder / "in.npy"]


def peak_mib(command: Sequence[str | Path], folder: Path) -> float:
    """By GNU time, since a child of this process would count its parent's memory too."""
    log = folder / "peak.txt"
    subprocess.check_output(["time", "-f%M", "-o", log, *command], cwd=folder)
    return int(log.read_text()) / 1024
