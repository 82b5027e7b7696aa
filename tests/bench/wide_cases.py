"""The float64 cases. Their peers are SciPy's ndimage on the CPU, and CuPy's on a GPU."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.ndimage
from case import Array, Case, Peer, Target, Work, checked, installed
from warp_cases import Warp

SIDE = 4096

# From an ndimage module and an image on its device.
Call = Callable[[Any, Any], Any]


def resize(ndimage: Any, image: Any) -> Any:
    return ndimage.zoom(image, 2, order=1, mode="nearest", grid_mode=True)


def convolve(ndimage: Any, image: Any) -> Any:
    return ndimage.gaussian_filter(image, 4, mode="nearest")


@functools.cache
def turn(shape: tuple[int, ...], on_gpu: bool) -> tuple[Any, list[float]]:
    matrix, offset = Warp(2).backward(shape)
    if on_gpu:
        import cupy

        matrix = cupy.asarray(matrix)
    return matrix, offset.tolist()


def warp(ndimage: Any, image: Any) -> Any:
    matrix, offset = turn(image.shape, ndimage is not scipy.ndimage)
    return ndimage.affine_transform(image, matrix, offset, order=1, mode="grid-constant")


def wide_case(name: str, arguments: str, call: Call) -> Case:
    def check(source: Array, result: Array, tolerance: float = 1e-11) -> None:
        np.testing.assert_allclose(result, call(scipy.ndimage, source), rtol=0, atol=tolerance)

    def cupy_peer(image: Any) -> Callable[[], Any]:
        import cupy
        from cupyx.scipy import ndimage

        return functools.partial(call, ndimage, cupy.asarray(image))

    def peers(device: str) -> dict[str, Peer]:
        if device == "cpu":
            return {"SciPy": lambda image: functools.partial(call, scipy.ndimage, image)}
        present = {"CuPy": cupy_peer} if installed("cupy") else {}
        return checked(present, functools.partial(check, tolerance=1e-3))

    def work(divisor: int, odd: bool) -> Work:
        side = round(SIDE / divisor**0.5)
        return Work((side + odd, side - odd), np.float64, arguments.split(), check, peers)

    return Case(name, Target(peer=1), work)


CASES = [
    wide_case("resize-f64", "resize --scale 2 --filter linear", resize),
    wide_case("convolve-f64", "convolve --kernel gaussian:4", convolve),
    wide_case("warp-f64", "warp --rotate 30", warp),
]
