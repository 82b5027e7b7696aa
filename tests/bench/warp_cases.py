"""The warp cases and their peers. All turn about the centre, with zeros beyond the edges."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import scipy.ndimage
from case import Array, Case, Peer, Target, Work, checked, installed
from scipy.spatial.transform import Rotation

PATCH = 24  # outputs checked along each side
MARGIN = 20  # inputs around them, beyond a spline's reach


@dataclass(frozen=True)
class Warp:
    axes: int
    order: int = 1

    def backward(self, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """The matrix and offset from an output to the input, slowest axis first as in SciPy."""
        angles = (10, 20, 30) if self.axes == 3 else (0, 0, -30)
        turn = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()[
            : self.axes, : self.axes
        ]
        matrix = np.ascontiguousarray(turn.T[::-1, ::-1])
        centre = (np.array(shape[: self.axes]) - 1) / 2
        return matrix, centre - matrix @ centre

    def forward_xy(self, shape: tuple[int, ...]) -> Array:
        matrix, offset = self.backward(shape)
        return np.asarray(
            cv2.invertAffineTransform(np.column_stack([matrix[::-1, ::-1], offset[::-1]]))
        )

    def compare(self, source: Array, result: Array, corner: Array, tolerance: float) -> None:
        """The last channel of a patch, against SciPy in float64."""
        if source.ndim > self.axes:
            source, result = source[..., -1], result[..., -1]
        matrix, offset = self.backward(source.shape)
        outputs = np.indices((PATCH,) * self.axes).reshape(self.axes, -1) + corner[:, None]
        at = matrix @ outputs + offset[:, None]
        low = np.maximum(at.min(1).astype(int) - MARGIN, 0)
        high = np.maximum(at.max(1).astype(int) + MARGIN, 1)
        near = source[tuple(map(slice, low, high))].astype(np.float64)
        expected = scipy.ndimage.map_coordinates(
            near, at - low[:, None], order=self.order, mode="grid-constant"
        )
        np.testing.assert_allclose(result[tuple(outputs)], expected, rtol=0, atol=tolerance)

    def check(self, source: Array, result: Array) -> None:
        """Along a diagonal, which crosses the input's edges."""
        last = np.array(source.shape[: self.axes]) - PATCH
        for share in np.linspace(0.1, 0.9, 25):
            corner = (last * share).astype(int)
            self.compare(source, result, corner, 0.501 if source.dtype == np.uint8 else 3e-6)

    def check_peer(self, source: Array, result: Array) -> None:
        """Peers differ at the edges, and their positions are float32 or coarser."""
        corner = np.array(source.shape[: self.axes]) * 2 // 5
        self.compare(source, result, corner, 9 if source.dtype == np.uint8 else 0.035)

    def npp_peer(self, image: Any) -> Callable[[], Any]:
        import npp

        return npp.warp(image, list(self.forward_xy(image.shape).flat), npp.FILTERS["linear"])

    def cupy_peer(self, source: Any) -> Callable[[], Any]:
        import cupy
        from cupyx.scipy import ndimage

        source = cupy.asarray(source)
        matrix, offset = self.backward(source.shape)
        matrix, out = cupy.asarray(matrix), cupy.empty_like(source)
        return lambda: ndimage.affine_transform(
            source, matrix, offset.tolist(), output=out, order=self.order
        )

    def torch_peer(self, source: Any) -> Callable[[], Any]:
        """With its grid ready. All sides are equal, so the matrix needs no scaling."""
        import torch

        batch = torch.as_tensor(source)[None, None]
        matrix = np.column_stack([self.backward(source.shape)[0][::-1, ::-1], np.zeros(self.axes)])
        theta = torch.from_numpy(matrix).to(batch)[None]
        grid = torch.nn.functional.affine_grid(theta, list(batch.shape), align_corners=True)
        return lambda: torch.nn.functional.grid_sample(batch, grid, align_corners=True)[0, 0]

    def opencv_peer(self, image: Array) -> Callable[[], Any]:
        forward, out = self.forward_xy(image.shape), np.zeros_like(image)
        return lambda: cv2.warpAffine(image, forward, image.shape[1::-1], out)

    def scipy_peer(self, source: Array) -> Callable[[], Any]:
        matrix, offset = self.backward(source.shape)
        return lambda: scipy.ndimage.affine_transform(source, matrix, offset, order=self.order)

    def peers(self, device: str, grey: bool) -> dict[str, Peer]:
        peers: dict[str, Peer] = {}
        if self.axes == 2:
            peers |= {"OpenCV": self.opencv_peer} if device == "cpu" else {"NPP": self.npp_peer}
        elif device == "cpu":
            peers["SciPy"] = self.scipy_peer
        if grey and device != "cpu" and installed("cupy"):
            peers["CuPy"] = self.cupy_peer
        if grey and self.order == 1 and installed("torch"):
            peers["torch grid_sample"] = self.torch_peer
        return checked(peers, self.check_peer)


def warp_case(name: str, target: Target, warp: Warp, dtype: type[np.generic] = np.float32) -> Case:
    def work(divisor: int, odd: bool) -> Work:
        side = round((8192 if warp.axes == 2 else 512) / divisor ** (1 / warp.axes))
        sides = (side + odd,) * (warp.axes - 1) + (side - odd,)
        grey = dtype != np.uint8 and not odd
        return Work(
            sides if grey else (*sides, 3),
            dtype,
            [
                *("warp", "--layout", "dhw"[-warp.axes :] + ("" if grey else "c")),
                *("--rotate", "30" if warp.axes == 2 else "10,20,30"),
                *("--filter", "linear" if warp.order == 1 else "bspline"),
            ],
            warp.check,
            lambda device: warp.peers(device, grey),
        )

    return Case(name, target, work)


CASES = [
    warp_case("warp-2d", Target(peer=1.4), Warp(2)),
    warp_case("warp-u8", Target(peer=2), Warp(2), np.uint8),
    warp_case("warp-3d", Target(peer=2), Warp(3)),
    warp_case("warp-3d-bspline", Target(peer=4), Warp(3, order=3)),
]
