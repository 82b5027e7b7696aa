"""The check of includes, on small trees that each break one of its rules."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).with_name("includes.py")


def check(root: Path, *includes: str) -> str:
    """Each of `includes` is a file and the header that it includes. Returns the messages."""
    for name, header in map(str.split, includes):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        with (root / name).open("a") as file:
            file.write(f'#include <stdio.h>\n#include "{header}"\n')
    command = [sys.executable, str(CHECK), *{line.split()[0] for line in includes}]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    assert done.returncode == bool(done.stderr)
    return done.stderr


def test_includes_that_run_downwards_pass(tmp_path: Path) -> None:
    assert not check(
        tmp_path,
        "cli/main.c src/io/a.h",
        "src/io/a.c src/io/a.h",
        "src/io/a.c src/formats/png/b.h",
        "src/formats/png/b.h src/formats/c.h",
        "kernels/cpu/d.c kernels/base/e.h",
    )


@pytest.mark.parametrize(
    "include",
    [
        "src/core/a.c src/ops/warp/b.h",
        "src/engine/a.c src/io/b.h",
        "src/formats/png/a.c src/ops/b.h",
        "kernels/base/a.c kernels/b.h",
        "kernels/cpu/fft/a.c kernels/cuda/b.h",
    ],
)
def test_an_include_against_the_layers_fails(tmp_path: Path, include: str) -> None:
    named = include.replace(" ", " includes ")
    assert check(tmp_path, include) == f"against the order of the layers: {named}\n"


@pytest.mark.parametrize(
    "include", ["src/new/a.c src/core/b.h", "cli/a.c b.h", "src/io/a.c src/io/../batch/b.h"]
)
def test_an_include_that_has_no_layer_fails(tmp_path: Path, include: str) -> None:
    assert check(tmp_path, include).startswith("outside the layers")


@pytest.mark.parametrize(
    ("kind", "includes"),
    [
        ("folders", ["cli/x/a.c cli/y/b.h", "cli/y/c.c cli/z/d.h", "cli/z/e.c cli/x/f.h"]),
        ("folders", ["cli/a.c cli/x/b.h", "cli/x/c.c cli/d.h"]),
        ("folders", ["cli/x/one/a.c cli/y/b.h", "cli/y/c.c cli/x/two/d.h"]),
        ("files", ["cli/a.c cli/b.h", "cli/b.c cli/a.h"]),
        ("files", ["kernels/a.cu kernels/b.cuh", "kernels/b.cuh kernels/a.h"]),
    ],
)
def test_a_cycle_fails(tmp_path: Path, kind: str, includes: list[str]) -> None:
    title, *links = check(tmp_path, *includes).splitlines()
    assert title == f"a cycle between {kind}:"
    assert sorted(link.strip().replace(" includes", "") for link in links) == includes
