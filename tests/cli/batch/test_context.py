"""One context runs many jobs in turn, with the results of separate runs and no leak."""

import shutil
import subprocess

import numpy as np
import pytest
from pictures import assorted, contents, fill, jpeg, noise

JOBS = [
    "resize in -r --size 24x24 --fit cover --threads 3 --quality 50 -o out/small/",
    "convolve in -r --kernel gaussian:1 --jpeg-decoder cuda --channels grey -o out/soft/",
    "resize in -r --size 8x8 --jpeg-decoder cuda --quality 95 -o out/fine/",
    "resize in -r --size 8x8 --channels rgb --jpeg-decoder cuda --stack -o out/all.npy",
    "residual x.npy --centroids c.npy --ids-out out/ids.npy -o out/r.npy",
    "residual out/r.npy --centroids c.npy --ids out/ids.npy --inverse -o out/x.npy",
    "convolve x.npy --layout hw --kernel disk:9 --method fft -o out/fft.npy",
    "warp x.npy --layout hw --rotate 5 --device cpu -o out/turned.npy",
    "resize bad --scale 2 --jpeg-decoder cuda -o out/bad/",
]


def many_jobs(program, rounds, jobs):
    """Returns the heap, the descriptors and the threads after each round."""
    name = program.path.name.replace("gpuproc", "many-jobs")
    found = [path for path in program.path.parent.glob(f"**/{name}") if path.is_file()]
    if not found:
        pytest.skip(f"{name} was not built")
    command = [found[0], str(rounds), *" -- ".join(jobs).split()]
    done = subprocess.run(command, cwd=program.folder, env=program.env, capture_output=True)
    assert done.returncode == 3, done.stderr
    assert [line.split(b": ")[1] for line in done.stderr.splitlines()] == [b"bad/cut.jpg"] * rounds
    return np.array([line.split() for line in done.stdout.splitlines()], int).T


@pytest.fixture
def files(tmp_path, rng):
    fill(tmp_path / "in", assorted(rng, 12))
    fill(tmp_path / "bad", {"cut.jpg": jpeg(noise(rng, 64, 64))[:-900]})
    np.save(tmp_path / "x.npy", rng.random((300, 40), np.float32))
    np.save(tmp_path / "c.npy", rng.random((9, 40), np.float32))


def test_jobs_give_what_they_give_alone(gpu, files):
    many_jobs(gpu, 2, JOBS)
    together = contents(gpu.folder / "out")
    shutil.rmtree(gpu.folder / "out")
    for job in JOBS[:-1]:
        gpu(job)
    assert contents(gpu.folder / "out") == together


@pytest.mark.parametrize("threads", [1, 16])
def test_nothing_piles_up(gpu, files, threads):
    """A sanitizer's own leak check takes the place of the heap's figure, which is then 0."""
    # glibc counts the free blocks in each thread's cache as used, and those caches take hundreds of
    # rounds to fill. It also makes a thread's arena only when that thread first gets work.
    gpu.env["GLIBC_TUNABLES"] = "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1"
    jobs = [JOBS[0].replace("--threads 3", "--threads 1")]
    jobs += [f"{job} --threads {threads}" for job in JOBS[1:]]
    heap, descriptors, running = many_jobs(gpu, 30, jobs)
    assert heap[20:].min() - heap[10:20].max() < 10 * len(JOBS) * 16
    assert descriptors[10] == descriptors[-1]
    assert running[10:20].max() >= running[20:].min()
