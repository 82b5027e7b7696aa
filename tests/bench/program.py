"""Running gpuproc as its users do."""

import argparse
import contextlib
import json
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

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
