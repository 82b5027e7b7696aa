"""Inputs far beyond --max-memory, as sparse files, and tensors beyond 32-bit indices."""

import json
import subprocess
import sys

import numpy as np
import pytest

pytestmark = pytest.mark.heavy

WIDTH = 128

# A small parent of its own, since a child's peak starts at that of whatever forked it.
MEASURE = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def sparse(run, name, size, tail=b""):
    with open(run.folder / name, "wb") as file:
        file.truncate(size)
        file.seek(size - len(tail))
        file.write(tail)


def measure(run, command):
    """The peak of its memory in MiB, and its time in ms."""
    arguments = [run.path, *command.split(), "-o", "/dev/null", "--report", "report.json"]
    peak = subprocess.check_output(
        [sys.executable, "-c", MEASURE, *arguments], cwd=run.folder, env=run.env
    )
    return int(peak) / 1024, run.report()["totals"]["wall_ms"]


def tail_of(run, command, size):
    """The last bytes of standard output."""
    arguments = [run.path, *command.split(), "--format", "raw", "-o", "-"]
    with subprocess.Popen(arguments, cwd=run.folder, env=run.env, stdout=subprocess.PIPE) as ours:
        last = subprocess.check_output(["tail", "-c", str(size)], stdin=ours.stdout)
    assert ours.returncode == 0
    return last


@pytest.mark.unsanitized("the sanitizer's own memory would count in the peak")
@pytest.mark.parametrize(
    "command",
    [
        "resize --scale 0.5",
        "convolve --kernel box:3",
        "warp --translate 0.5,9.5",
        "encode --bands 1",
        "residual --centroids centroids.npy --ids-out /dev/null",
    ],
)
def test_at_ten_times_the_size_memory_is_flat_and_time_linear(run, rng, command):
    width = 4096
    np.save(run.folder / "centroids.npy", rng.normal(size=(8, width)).astype("f4"))
    runs = []
    for rows in (8000, 80000):
        sparse(run, "in.raw", rows * width * 4)
        # The first run also pays for the system's pages of the file, whose cost varies widely.
        line = f"{command} in.raw@f32:{rows}x{width} --max-memory 48M"
        peak, ms = measure(run, line)
        for _ in range(2):
            if runs and ms >= 30 * runs[0][1]:
                ms = measure(run, line)[1]
        runs.append((peak, ms))
    (run.folder / "in.raw").unlink()
    (_, small_ms), (large_peak, large_ms) = runs
    assert large_peak < 48 + 24  # the program, and each thread's scratch
    assert large_ms < 30 * small_ms


def test_ten_gigabytes_under_half_of_one(each, rng):
    rows = 20_000_000
    last = rng.normal(size=(1000, WIDTH)).astype("f4")
    centroids = rng.normal(size=(5, WIDTH)).astype("f4")
    ids = rng.integers(0, 5, 1000, "i4")
    sparse(each, "in.raw", rows * WIDTH * 4, last.tobytes())
    sparse(each, "ids.raw", rows * 4, ids.tobytes())
    np.save(each.folder / "centroids.npy", centroids)
    command = f"residual in.raw@f32:{rows}x{WIDTH} --ids ids.raw@i32:{rows} --max-memory 512M"
    written = tail_of(each, f"{command} --centroids centroids.npy", last.nbytes)
    (each.folder / "in.raw").unlink()
    assert written == (last - centroids[ids]).tobytes()


@pytest.mark.parametrize(
    ("command", "width", "columns"),
    [
        ("residual --centroids centroids.npy", WIDTH, WIDTH),
        ("residual --centroids odd.npy --metric ip", 127, 127),
        ("encode --bands 10", 3, 63),
    ],
)
def test_one_piece_of_over_four_billion_samples(each, rng, command, width, columns):
    """Its last rows are what they are alone on the CPU."""
    devices = json.loads(each("devices --json").stdout)
    if each.device == "cpu" or devices["gpus"][0]["memory_bytes"] < 24 << 30:
        pytest.skip("needs a GPU with 24 GB")
    rows = 2**32 // columns + 5000
    last = rng.integers(0, 256, (9000, width), "u1")
    for name in ("centroids.npy", "odd.npy"):
        np.save(each.folder / name, rng.uniform(0, 255, (70, width)).astype("f4"))
    np.save(each.folder / "last.npy", last)
    wanted = each(f"{command} last.npy --dtype f16 --device cpu --format raw -o -").stdout
    sparse(each, "in.raw", rows * width, last.tobytes())
    command += f" in.raw@u8:{rows}x{width} --dtype f16 --repeat 2 --report report.json"
    assert tail_of(each, command, len(wanted)) == wanted
    assert each.report()["files"][0]["pieces"] == 1
