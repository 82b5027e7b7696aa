"""The convolve cases and their peers. All have a clamped border."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import scipy.fft
import scipy.ndimage
import scipy.signal
from case import Array, Case, Peer, Target, Work, checked, installed

SIDE = 8192
CORNER = 300  # outputs checked along each side
# Beyond these sides a direct peer is many times slower than an FFT, and takes seconds a call.
LARGEST_FOR_NPP = 31
LARGEST_FOR_DIRECT = 15


@dataclass(frozen=True)
class Convolve:
    side: int
    sigma: float | None = None

    @functools.cached_property
    def factor(self) -> Array:
        assert self.sigma
        weights = np.exp(-0.5 * ((np.arange(self.side) - self.side // 2) / self.sigma) ** 2)
        return np.asarray(weights / weights.sum(), np.float32)

    @functools.cached_property
    def kernel(self) -> Array:
        if self.sigma:
            return np.outer(self.factor, self.factor)
        weights = np.random.default_rng(self.side).random((self.side, self.side))
        return np.asarray(weights / weights.sum(), np.float32)

    def check(self, source: Array, result: Array) -> None:
        """Two opposite corners, against SciPy in float64."""
        source, result = np.atleast_3d(source), np.atleast_3d(result)
        error = 5e-6 if result.dtype.kind == "f" else 0.5001
        reach = CORNER + self.side
        for channel, near, far in (
            (0, slice(CORNER), slice(reach)),
            (-1, slice(-CORNER, None), slice(-reach, None)),
        ):
            padded = np.pad(source[far, far, channel].astype(np.float64), self.side // 2, "edge")
            expected = scipy.signal.fftconvolve(padded, self.kernel.astype(np.float64), "valid")
            np.testing.assert_allclose(
                result[near, near, channel], expected[near, near], atol=error
            )

    def on_device(self, image: Any, weights: Array) -> Any:
        import torch

        return torch.from_numpy(weights.copy()).to(image.device)

    def padded(self, image: Any) -> Any:
        import torch

        return torch.nn.functional.pad(image[None, None], (self.side // 2,) * 4, "replicate")

    def torch_direct(self, image: Any) -> Callable[[], Any]:
        import torch

        image = torch.as_tensor(image)
        weights = self.on_device(image, self.kernel[None, None, ::-1, ::-1])
        return lambda: torch.nn.functional.conv2d(self.padded(image), weights)[0, 0]

    def torch_fft(self, image: Any) -> Callable[[], Any]:
        import torch

        image = torch.as_tensor(image)
        side = len(image)
        size = (8400 if side == SIDE else scipy.fft.next_fast_len(side + self.side - 1, True),) * 2
        spectrum = torch.fft.rfft2(self.on_device(image, self.kernel), size)
        valid = slice(self.side - 1, self.side - 1 + side)

        def run() -> Any:
            product = torch.fft.rfft2(self.padded(image)[0, 0], size) * spectrum
            return torch.fft.irfft2(product, size)[valid, valid]

        return run

    def npp_peer(self, image: Any) -> Callable[[], Any]:
        import npp

        if self.sigma:
            return npp.filter_separable(image, self.on_device(image, self.factor))
        return npp.filter_dense(image, self.on_device(image, self.kernel))

    def cupy_peer(self, image: Any) -> Callable[[], Any]:
        import cupy
        from cupyx.scipy import ndimage, signal

        image, weights = cupy.asarray(image), cupy.asarray(self.kernel)
        if self.sigma:
            return lambda: ndimage.gaussian_filter(image, self.sigma, mode="nearest")
        if self.side <= LARGEST_FOR_DIRECT:
            return lambda: ndimage.convolve(image, weights, mode="nearest")
        return lambda: signal.fftconvolve(cupy.pad(image, self.side // 2, "edge"), weights, "valid")

    def opencv_peer(
        self, image: Array, target: Array | None = None, border: int = cv2.BORDER_REPLICATE
    ) -> Callable[[], Any]:
        out = np.zeros_like(image) if target is None else target
        if self.sigma:
            return lambda: cv2.sepFilter2D(
                image, -1, self.factor, self.factor, out, borderType=border
            )
        flipped = self.kernel[::-1, ::-1].copy()
        return lambda: cv2.filter2D(image, -1, flipped, out, borderType=border)

    def scipy_peer(self, image: Array) -> Callable[[], Any]:
        if self.sigma:
            return lambda: scipy.ndimage.gaussian_filter(image, self.sigma, mode="nearest")

        def run() -> Any:
            with scipy.fft.set_workers(cv2.getNumThreads()):
                padded = np.pad(image, self.side // 2, "edge")
                return scipy.signal.fftconvolve(padded, self.kernel, "valid")

        return run

    def peers(self, device: str) -> dict[str, Peer]:
        peers: dict[str, Peer] = {}
        if device == "cpu":
            peers |= {"OpenCV": self.opencv_peer, "SciPy": self.scipy_peer}
        else:
            if self.sigma or self.side <= LARGEST_FOR_NPP:
                peers["NPP"] = self.npp_peer
            if installed("cupy"):
                peers["CuPy"] = self.cupy_peer
        if installed("torch"):
            peers["torch FFT"] = self.torch_fft
            if self.side <= LARGEST_FOR_DIRECT:
                peers["torch conv2d"] = self.torch_direct
        return checked(peers, self.check)


def convolve_case(name: str, target: Target, convolve: Convolve) -> Case:
    def work(divisor: int, odd: bool) -> Work:
        side = round(SIDE / divisor**0.5)
        kernel = f"gaussian:{convolve.sigma}" if convolve.sigma else "kernel.npy"
        return Work(
            (side + 1, side - 1, 3) if odd else (side, side),
            np.float32,
            ["convolve", "--layout", "hwc" if odd else "hw", "--kernel", kernel],
            convolve.check,
            convolve.peers,
            {"kernel.npy": convolve.kernel},
        )

    return Case(name, target, work)


def picture_case(name: str, convolve: Convolve) -> Case:
    """The same bytes on every device may take 2.5 times as long as a plain FFT."""

    def work(divisor: int, odd: bool) -> Work:
        side = round(SIDE / 2 / divisor**0.5)
        arguments = ["convolve", "--layout", "hwc", "--kernel", "kernel.npy"]
        return Work(
            (side + odd, side - odd, 3),
            np.uint8,
            arguments,
            convolve.check,
            lambda _: {},
            {"kernel.npy": convolve.kernel},
            {"--method fft": [*arguments, "--method", "fft"]},
        )

    return Case(name, Target(peer=1 / 2.5, on_any_device=True), work)


CASES = [
    convolve_case("convolve-5", Target(floor=1.25), Convolve(5)),
    convolve_case("convolve-15", Target(peer=4), Convolve(15)),
    convolve_case("convolve-31", Target(peer=2), Convolve(31)),
    convolve_case("convolve-127", Target(peer=1.7), Convolve(127)),
    convolve_case("convolve-gauss4", Target(peer=5), Convolve(33, sigma=4)),
    picture_case("convolve-picture-31", Convolve(31)),
    picture_case("convolve-picture-127", Convolve(127)),
]
