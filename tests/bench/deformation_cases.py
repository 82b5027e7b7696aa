"""A scan through one smooth deformation, given as a dense field or as a B-spline grid."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.interpolate
import scipy.ndimage
from case import Array, Case, Peer, Target, Work, checked, installed
from warp_cases import MARGIN, PATCH

CELL = 16  # voxels
KNOT_SPREAD = 4  # voxels; the standard deviation of the knots' displacements


@dataclass(frozen=True)
class Deformation:
    shape: tuple[int, ...]
    order: int

    @functools.cached_property
    def knots(self) -> Array:
        """Indexed z, y, x and component. The first lies a cell and a half voxel before the scan."""
        sides = [side // CELL + 4 for side in self.shape]
        return np.random.default_rng(2).normal(0, KNOT_SPREAD, (*sides, 3)).round(4)

    @functools.cached_property
    def flow(self) -> Array:
        values = self.knots
        for axis, side in enumerate(self.shape):
            places = np.arange(-2, values.shape[axis] + 2)
            spline = scipy.interpolate.BSpline(places, values, 3, axis=axis)
            values = spline((np.arange(side) + 0.5) / CELL + 1)
        return np.ascontiguousarray(values, np.float32)

    def as_itk(self) -> str:
        fixed = (*self.knots.shape[2::-1], *(-CELL - 0.5,) * 3, *(CELL,) * 3, *np.eye(3).flat)
        return (
            "Transform: BSplineTransform_double_3_3\n"
            f"Parameters: {' '.join(map(str, np.moveaxis(self.knots, -1, 0).flat))}\n"
            f"FixedParameters: {' '.join(map(str, fixed))}\n"
        )

    def positions(self) -> Array:
        """As SciPy takes them."""
        return np.asarray(np.indices(self.shape, np.float32) + np.moveaxis(self.flow, -1, 0)[::-1])

    def compare(self, source: Array, result: Array, corner: Array, tolerance: float) -> None:
        """A patch, against SciPy in float64."""
        patch = tuple(map(slice, corner, corner + PATCH))
        at = np.mgrid[patch] + np.moveaxis(self.flow[patch], -1, 0)[::-1].astype(np.float64)
        low = np.maximum(corner - 2 * MARGIN, 0)
        near = source[tuple(map(slice, low, corner + PATCH + 2 * MARGIN))].astype(np.float64)
        expected = scipy.ndimage.map_coordinates(
            near, at - low[:, None, None, None], order=self.order, mode="grid-constant"
        )
        np.testing.assert_allclose(result[patch], expected, rtol=0, atol=tolerance)

    def check(self, ends: float, source: Array, result: Array) -> None:
        """Along a diagonal, apart from a share at its ends."""
        for share in np.linspace(ends, 1 - ends, 9):
            self.compare(source, result, ((np.array(self.shape) - PATCH) * share).astype(int), 1e-5)

    def check_peer(self, source: Array, result: Array) -> None:
        """Peers differ at the edges, and their positions are float32."""
        self.compare(source, result, (np.array(self.shape) - PATCH) // 2, 1e-3)

    def cupy_peer(self, source: Any) -> Callable[[], Any]:
        import cupy
        from cupyx.scipy import ndimage

        source, at = cupy.asarray(source), cupy.asarray(self.positions())
        out = cupy.empty_like(source)
        return lambda: ndimage.map_coordinates(source, at, out, self.order)

    def torch_peer(self, source: Any) -> Callable[[], Any]:
        import torch

        batch = torch.as_tensor(source)[None, None]
        scales = (2 / (np.array(self.shape[::-1]) - 1)).astype(np.float32)
        places = np.moveaxis(self.positions()[::-1], 0, -1) * scales - 1
        grid = torch.from_numpy(np.ascontiguousarray(places)).to(batch)[None]
        return lambda: torch.nn.functional.grid_sample(batch, grid, align_corners=True)[0, 0]

    def scipy_peer(self, source: Array) -> Callable[[], Any]:
        at = self.positions()
        return lambda: scipy.ndimage.map_coordinates(source, at, order=self.order)

    def peers(self, device: str) -> dict[str, Peer]:
        peers: dict[str, Peer] = {"SciPy": self.scipy_peer} if device == "cpu" else {}
        if device != "cpu" and installed("cupy"):
            peers["CuPy"] = self.cupy_peer
        if self.order == 1 and installed("torch"):
            peers["torch grid_sample"] = self.torch_peer
        return checked(peers, self.check_peer)


def deformation_case(name: str, target: Target, order: int = 1, grid: bool = False) -> Case:
    def work(divisor: int, odd: bool) -> Work:
        side = round(512 / divisor ** (1 / 3))
        bent = Deformation((side // 2 + odd, side + odd, side - odd), order)
        common = ["warp", "--layout=dhw", f"--filter={'linear' if order == 1 else 'bspline'}"]
        dense = [*common, "--flow", "flow.npy"]
        if not grid:
            check = functools.partial(bent.check, 0)
            files = {"flow.npy": bent.flow}
            return Work(
                bent.shape, np.float32, dense, check, bent.peers, files, also_read=bent.flow.nbytes
            )
        return Work(
            bent.shape,
            np.float32,
            [*common, "--transform", "grid.tfm"],
            functools.partial(bent.check, 0.2),  # ITK's rule at the edges is not SciPy's.
            lambda device: {},
            {"flow.npy": bent.flow, "grid.tfm": bent.as_itk()},
            rivals={"gpuproc through the dense field": dense},
        )

    return Case(name, target, work)


CASES = [
    deformation_case("warp-field-linear", Target(peer=1.8)),
    deformation_case("warp-field-bspline", Target(peer=3), order=3),
    deformation_case("warp-grid", Target(peer=1 / 1.5, on_cpu=False), grid=True),
]
