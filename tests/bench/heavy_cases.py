"""kmeans, nearest and deconvolve beside Faiss and PyTorch, with the data in memory."""

import argparse
import functools
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from case import Array, installed, judge, on_host, random_array, skip
from png_cases import Figures
from program import kernel_ms, scratch_folder
from vector_cases import torch_assign

WIDTH = 128
ROUNDS = 20
MOST_OBJECTIVE = 1.005  # of Faiss's
FLOATS = np.dtype("f4")


def ours(options: argparse.Namespace, command: str, files: dict[str, Array]) -> tuple[float, Array]:
    """The kernel time and the result. For kmeans and nearest that includes the host's part."""
    with scratch_folder() as folder:
        for name, array in files.items():
            np.save(folder / name, array)
        words: list[str | Path] = [folder / w if w in files else w for w in command.split()]
        ms = kernel_ms(options, words, folder / "out.npy", 3)
        return ms, np.load(folder / "out.npy")


def theirs(options: argparse.Namespace, work: Callable[[], Any]) -> tuple[float, Any]:
    """The median of three after a warm-up, and the result."""
    times = []
    for _ in range(4):
        start = time.perf_counter()
        result = work()
        if options.device == "cuda":
            import torch

            torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[1:]), result


def on_gpu(array: Array) -> Any:
    import torch

    return torch.from_numpy(array).cuda()


def race(name: str, ms: float, peer: str, peer_ms: float, target: float) -> tuple[Figures, bool]:
    print(f"{name}: {ms:.1f} ms, {peer} {peer_ms:.1f} ms")
    return {"gpuproc": ms, peer: peer_ms}, judge(f"against {peer}", peer_ms / ms, target)


def kmeans_on_cpu(options: argparse.Namespace) -> tuple[Figures, bool]:
    if not installed("faiss"):
        skip("kmeans", "faiss")
        return {}, True
    import faiss

    faiss.omp_set_num_threads(options.threads)
    vectors = random_array((100_000, WIDTH), FLOATS)
    ms, centroids = ours(options, "kmeans in.npy --clusters 1024", {"in.npy": vectors})
    trainer = faiss.Kmeans(WIDTH, 1024, niter=ROUNDS)
    peer_ms, _ = theirs(options, lambda: trainer.train(vectors))
    figures, met = race("kmeans", ms, "Faiss", peer_ms, 2)
    sums = [faiss.knn(vectors, c, 1)[0].sum(dtype="f8") for c in (centroids, trainer.centroids)]
    print(f"  objective {sums[0]:.0f}, Faiss {sums[1]:.0f}")
    return figures, judge("objective", sums[0] / sums[1], most=MOST_OBJECTIVE) and met


def kmeans_on_gpu(options: argparse.Namespace) -> tuple[Figures, bool]:
    vectors = random_array((1 << 20, WIDTH), FLOATS)
    ms, _ = ours(options, "kmeans in.npy --clusters 4096", {"in.npy": vectors})
    if not installed("flash_kmeans"):
        skip(f"kmeans, at {ms:.1f} ms", "flash-kmeans")
        return {"gpuproc": ms}, True
    from flash_kmeans import batch_kmeans_Euclid

    halves = on_gpu(vectors).half()[None]
    work = functools.partial(batch_kmeans_Euclid, halves, 4096, max_iters=ROUNDS, tol=0.0)
    return race("kmeans", ms, "flash-kmeans in float16", theirs(options, work)[0], 1)


def in_clusters(count: int, spread: float, vectors: Array) -> Array:
    centres = np.random.default_rng(3).random((count, WIDTH), np.float32) * np.float32(spread)
    return np.asarray(vectors + centres[np.arange(len(vectors)) % count])


def tight_search(clusters: int, options: argparse.Namespace) -> tuple[Figures, bool]:
    vectors = in_clusters(clusters, 20, random_array((1 << 20, WIDTH), FLOATS))
    book = in_clusters(clusters, 20, np.random.default_rng(2).random((4096, WIDTH), np.float32))
    files = {"in.npy": vectors, "book.npy": book}
    ms, residuals = ours(options, "residual in.npy --centroids book.npy", files)
    for row, residual in zip(vectors[::9973], residuals[::9973], strict=True):
        assert (residual == row - book[((book - row.astype("f8")) ** 2).sum(1).argmin()]).all()
    work = functools.partial(torch_assign, on_gpu(vectors), on_gpu(book))
    return race(f"search-{clusters}-clusters", ms, "PyTorch", theirs(options, work)[0], 3)


def top_100(options: argparse.Namespace) -> tuple[Figures, bool]:
    import torch

    base = random_array((1 << 20, WIDTH), FLOATS)
    queries = np.random.default_rng(2).random((10_000, WIDTH), np.float32)
    files = {"in.npy": queries, "base.npy": base}
    ms, ids = ours(options, "nearest in.npy --among base.npy --top 100", files)
    rows, asked = on_gpu(base), on_gpu(queries)
    exact = torch.cdist(asked[::99].double(), rows.double()).topk(100, largest=False).indices
    assert (on_host(exact) == ids[::99]).all()

    def search() -> Any:
        squares = (rows * rows).sum(1)
        scores = (torch.addmm(squares, part, rows.T, alpha=-2) for part in asked.split(1024))
        return [each.topk(100, largest=False) for each in scores]

    return race("nearest", ms, "PyTorch", theirs(options, search)[0], 8)


def richardson_lucy(options: argparse.Namespace) -> tuple[Figures, bool]:
    """PyTorch's border wraps, which needs no padding. gpuproc has its default."""
    import torch

    image = random_array((128, 1024, 1024), FLOATS) + np.float32(1)
    squares = (np.mgrid[-15:16, -15:16, -15:16] ** 2).sum(0)
    psf = (1 / (1 + squares / 4) ** 3).astype("f4")
    files = {"in.npy": image, "psf.npy": psf}
    ms, result = ours(options, "deconvolve in.npy --layout dhw --kernel psf.npy", files)
    blurred = on_gpu(image)
    padded = torch.zeros_like(blurred)
    padded[:31, :31, :31] = on_gpu(psf / psf.sum())
    transfer = torch.fft.rfftn(padded.roll((-15, -15, -15), (0, 1, 2)))
    back = transfer.conj().resolve_conj()

    def deconvolve() -> Any:
        estimate = torch.ones_like(blurred)
        for _ in range(ROUNDS):
            ratio = blurred / torch.fft.irfftn(torch.fft.rfftn(estimate) * transfer)
            estimate *= torch.fft.irfftn(torch.fft.rfftn(ratio) * back)
        return estimate

    peer_ms, expected = theirs(options, deconvolve)
    middle = np.s_[60:68, 100:-100, 100:-100]
    np.testing.assert_allclose(result[middle], on_host(expected[middle]), rtol=1e-3)
    return race("deconvolve", ms, "PyTorch", peer_ms, 1.4)


Cases = dict[str, Callable[[argparse.Namespace], tuple[Figures, bool]]]
ON_CPU: Cases = {"kmeans": kmeans_on_cpu}
ON_GPU: Cases = {
    **{f"search-{count}-clusters": functools.partial(tight_search, count) for count in (32, 2)},
    "nearest": top_100,
    "deconvolve": richardson_lucy,
    "kmeans": kmeans_on_gpu,
}
