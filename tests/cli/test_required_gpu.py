"""GPUPROC_REQUIRE_GPU=1 makes a missing GPU fail the tests that would skip."""

import os
import subprocess
import sys

import pytest
from conftest import ROOT, executable


def without_gpu(command, required):
    env = os.environ | {"CUDA_VISIBLE_DEVICES": "", "GPUPROC_REQUIRE_GPU": required}
    env["GPUPROC"] = str(executable())
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "command", [["parity", "cuda", "1"], ["check-frozen", "cuda", ROOT / "tests" / "frozen"]]
)
def test_the_c_tests(command):
    folder = executable().parent
    program = (folder if folder.name == "bin" else folder / "tests") / command[0]
    if not program.exists():
        pytest.skip(f"{command[0]} was not built")
    statuses = [without_gpu([program, *command[1:]], value).returncode for value in ("", "0", "1")]
    assert statuses == [77, 77, 1]


def test_the_python_tests(tmp_path):
    (tmp_path / "conftest.py").symlink_to(ROOT / "tests" / "cli" / "conftest.py")
    (tmp_path / "test_it.py").write_text("def test_each(each): pass\ndef test_gpu(gpu): pass\n")
    command = [sys.executable, "-m", "pytest", "-q", "-k", "cuda", tmp_path]
    skipped, failed = without_gpu(command, ""), without_gpu(command, "1")
    assert (skipped.returncode, failed.returncode) == (0, 1)
    assert "2 skipped" in skipped.stdout
    assert "2 errors" in failed.stdout
    assert "GPUPROC_REQUIRE_GPU" in failed.stdout
