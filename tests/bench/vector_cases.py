"""The encode and residual cases and their peers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from case import Array, Case, Peer, Target, Work, checked, installed, on_host

BANDS = 10
CHECKED_ROWS = 2000

SINE_KERNEL = """
extern "C" __global__ void encode(const float *in, float *out, long long rows, int d, int bands) {
    const long long i = blockIdx.x * 256LL + threadIdx.x, row = i / (d * bands);
    if (row >= rows) return;
    const int k = i / d % bands, c = i % d;
    const float x = in[row * d + c];
    float *to = out + row * d * (2 * bands + 1) + c;
    if (k == 0) *to = x;
    __sincosf(x * (1 << k), to + d * (2 * k + 1), to + d * (2 * k + 2));
}"""

ROW_KERNEL = """
extern "C" __global__
void subtract(const float *in, const float *book, const int *ids, float *out) {
    const long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i] - book[ids[blockIdx.x] * blockDim.x + threadIdx.x];
}"""


def some_rows(count: int) -> Array:
    return np.linspace(0, count - 1, CHECKED_ROWS).astype(np.int64)


def torch_peer(function: Callable[..., Any], *operands: Array, compiled: bool = False) -> Peer:
    """`function` takes the input and then the operands, on the input's device."""

    def start(source: Any) -> Callable[[], Any]:
        import torch

        source = torch.as_tensor(source)
        others = [torch.from_numpy(operand).to(source.device) for operand in operands]
        run = torch.compile(function, dynamic=False) if compiled else function
        return lambda: run(source, *others)

    return start


def torch_peers(function: Callable[..., Any], *operands: Array) -> dict[str, Peer]:
    if not installed("torch"):
        return {}
    return {
        "torch": torch_peer(function, *operands),
        "torch.compile": torch_peer(function, *operands, compiled=True),
    }


def nerf(library: Any, x: Any) -> Any:
    waves = [wave(x * 2**k) for k in range(BANDS) for wave in (library.sin, library.cos)]
    return library.concatenate([x, *waves], -1)


def check_encoding(source: Array, result: Array, tolerance: float = 3e-7) -> None:
    rows = some_rows(len(source))
    expected = nerf(np, source[rows].astype(np.float64))
    np.testing.assert_allclose(result[rows], expected, rtol=0, atol=tolerance)


def sine_peer(source: Any) -> Callable[[], Any]:
    import cupy

    rows, width = source.shape
    out = cupy.empty((rows, width * (2 * BANDS + 1)), np.float32)
    kernel = cupy.RawKernel(SINE_KERNEL, "encode")
    arguments = cupy.asarray(source), out, np.int64(rows), np.int32(width), np.int32(BANDS)

    def run() -> Any:
        kernel((rows * width * BANDS // 256 + 1,), (256,), arguments)
        return out

    return run


def encode_peers(device: str) -> dict[str, Peer]:
    peers: dict[str, Peer] = {}
    if installed("torch"):
        import torch

        peers |= torch_peers(lambda x: nerf(torch, x))
    if device == "cuda":
        peers["a thread per sine"] = sine_peer
    else:
        peers["NumPy"] = lambda x: lambda: nerf(np, x)
    return checked(peers, lambda source, result: check_encoding(source, result, 1e-3))


def encode_work(divisor: int, odd: bool) -> Work:
    shape = ((1 << 23) // divisor - 1, 2) if odd else ((1 << 23) // divisor, 3)
    return Work(shape, np.float32, ["encode", f"--bands={BANDS}"], check_encoding, encode_peers)


@dataclass(frozen=True)
class Given:
    centroids: Array
    ids: Array

    def check(self, source: Array, result: Array) -> None:
        rows = some_rows(len(source))
        np.testing.assert_array_equal(result[rows], source[rows] - self.centroids[self.ids[rows]])

    def row_peer(self, source: Any) -> Callable[[], Any]:
        import cupy

        arguments = [cupy.asarray(array) for array in (source, self.centroids, self.ids)]
        out = cupy.empty_like(arguments[0])
        kernel = cupy.RawKernel(ROW_KERNEL, "subtract")

        def run() -> Any:
            kernel(out.shape[:1], out.shape[1:], (*arguments, out))
            return out

        return run

    def faiss_peer(self, source: Array) -> Callable[[], Any]:
        import faiss

        index = faiss.IndexFlatL2(source.shape[1])
        index.add(self.centroids)
        ids = self.ids.astype(np.int64)
        out = np.empty_like(source)
        pointers = [faiss.swig_ptr(array) for array in (source, out, ids)]

        def run() -> Array:
            faiss.Index.compute_residual_n(index, len(ids), *pointers)
            return out[: len(ids)]

        return run

    def peers(self, device: str) -> dict[str, Peer]:
        peers = torch_peers(lambda x, book, ids: x - book[ids], self.centroids, self.ids)
        if device == "cuda":
            peers["a block per vector"] = self.row_peer
        elif installed("faiss"):
            peers["Faiss"] = self.faiss_peer
        return checked(peers, self.check)


def torch_assign(x: Any, book: Any) -> Any:
    ids = (book * book).sum(1).addmm(x, book.T, alpha=-2).argmin(1)
    return x - book[ids]


@dataclass(frozen=True)
class Nearest:
    centroids: Array

    def right_rows(self, source: Array, result: Array) -> float:
        rows = some_rows(len(source))
        book = self.centroids.astype(np.float64)
        ids = [((book - vector) ** 2).sum(1).argmin() for vector in source[rows]]
        return float((result[rows] == source[rows] - self.centroids[ids]).all(1).mean())

    def check(self, source: Array, result: Array) -> None:
        np.testing.assert_equal(self.right_rows(source, result), 1)

    def check_peer(self, source: Array, result: Array) -> None:
        """Peers may err at near ties."""
        np.testing.assert_array_less(0.995, self.right_rows(source, result))

    def faiss_peer(self, source: Array) -> Callable[[], Any]:
        import faiss

        index = faiss.IndexFlatL2(source.shape[1])
        index.add(self.centroids)
        return lambda: source - self.centroids[index.search(source, 1)[1][:, 0]]

    def peers(self, device: str) -> dict[str, Peer]:
        peers: dict[str, Peer] = {}
        if installed("torch"):
            peers["torch addmm + argmin"] = torch_peer(torch_assign, self.centroids)
        if device == "cpu" and installed("faiss"):
            peers["Faiss"] = self.faiss_peer
        return checked(peers, self.check_peer)

    def tf32_peer(self, source: Any) -> Callable[[], Any]:
        import torch

        search = torch_peer(torch_assign, self.centroids)(source)

        def run() -> Any:
            torch.backends.cuda.matmul.allow_tf32 = True
            result = search()
            torch.backends.cuda.matmul.allow_tf32 = False
            return result

        share = self.right_rows(on_host(source), on_host(run()))
        print(f"TF32 finds the nearest centroid for {share:.1%} of the rows")
        return run

    def inexact(self, device: str) -> dict[str, Peer]:
        return {"torch with TF32": self.tf32_peer} if device == "cuda" else {}


def residual_work(vectors: int, given: bool) -> Callable[[int, bool], Work]:
    def work(divisor: int, odd: bool) -> Work:
        rows, count, width = vectors // divisor - odd, 4096 + odd, 128 - odd
        generator = np.random.default_rng(2)
        files: dict[str, Array] = {"book.npy": generator.random((count, width), np.float32)}
        arguments = ["residual", "--centroids", "book.npy"]
        kind: Given | Nearest = Nearest(files["book.npy"])
        if given:
            files["ids.npy"] = generator.integers(0, count, rows, np.int32)
            arguments += ["--ids", "ids.npy"]
            kind = Given(files["book.npy"], files["ids.npy"])
        work = Work((rows, width), np.float32, arguments, kind.check, kind.peers, files)
        return replace(work, inexact=kind.inexact) if isinstance(kind, Nearest) else work

    return work


CASES = [
    Case("encode", Target(floor=1.15), encode_work),
    Case("residual", Target(floor=1.1), residual_work(1 << 22, given=True)),
    Case("residual-assign", Target(peer=5), residual_work(1 << 20, given=False)),
]
