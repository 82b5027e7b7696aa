"""The work of the sweep, as gpuproc, PyTorch, NPP and OpenCV each do it.

Peers take `nhwc` images. One that lacks a combination raises NotImplementedError or cv2.error."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
from case import Array
from convolve_cases import Convolve
from resize_cases import TORCH_FILTERS

Run = Callable[[], Any]

OPENCV_FILTERS = {
    "nearest": cv2.INTER_NEAREST,
    "box": cv2.INTER_AREA,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "lanczos3": cv2.INTER_LANCZOS4,
}
OPENCV_BORDERS = {
    "clamp": cv2.BORDER_REPLICATE,
    "constant": cv2.BORDER_CONSTANT,
    "reflect": cv2.BORDER_REFLECT,
    "mirror": cv2.BORDER_REFLECT_101,
    "wrap": cv2.BORDER_WRAP,
}


class Work(Protocol):
    @property
    def scale(self) -> float: ...

    def arguments(self, height: int, width: int) -> list[str]: ...

    def torch(self, like: Any) -> Callable[[Any], Any]:
        """From `nchw` to `nchw`, for tensors like this one."""

    def npp(self, image: Any) -> Run: ...

    def opencv(self, image: Array, out: Array) -> Run: ...


def rows_text(rows: Array) -> str:
    return ";".join(",".join(map(str, row)) for row in rows.tolist())


def scaled(work: Work, height: int, width: int) -> tuple[int, int]:
    return max(round(height * work.scale), 1), max(round(width * work.scale), 1)


@dataclass(frozen=True)
class Resize:
    filter: str
    scale: float
    antialias: bool = True

    @property
    def widens(self) -> bool:
        return self.antialias and self.scale < 1 and self.filter != "nearest"

    def arguments(self, height: int, width: int) -> list[str]:
        size = "{1}x{0}".format(*scaled(self, height, width))
        plain = [] if self.antialias else ["--no-antialias"]
        return ["resize", f"--size={size}", f"--filter={self.filter}", *plain]

    def torch(self, like: Any) -> Callable[[Any], Any]:
        import torch

        size = scaled(self, *like.shape[2:])
        mode = TORCH_FILTERS[self.filter].replace("nearest", "nearest-exact")
        antialias = self.widens and mode != "area"
        return lambda x: torch.nn.functional.interpolate(x, size, mode=mode, antialias=antialias)

    def npp(self, image: Any) -> Run:
        import npp

        # Its Lanczos filter counts for as long as it reads every input.
        if (
            self.widens
            and self.filter != "box"
            and (self.filter != "lanczos3" or self.scale < 1 / 6)
        ):
            raise NotImplementedError("these do not antialias")
        out = image.new_empty((1, *scaled(self, *image.shape[:2]), image.shape[2]))
        run = npp.resize_each(image[None], out, npp.FILTERS[self.filter])
        return lambda: run()[0]

    def opencv(self, image: Array, out: Array) -> Run:
        if self.widens and self.filter != "box":
            raise NotImplementedError("these do not antialias")
        mode = OPENCV_FILTERS[self.filter]
        return lambda: cv2.resize(image, out.shape[1::-1], out, interpolation=mode)


@dataclass(frozen=True)
class Filter:
    weights: Convolve
    border: str = "clamp"
    scale: float = 1

    def arguments(self, height: int, width: int) -> list[str]:
        sigma = self.weights.sigma
        kernel = f"gaussian:{sigma}" if sigma else rows_text(self.weights.kernel)
        return ["convolve", f"--kernel={kernel}", f"--border={self.border}"]

    def torch(self, like: Any) -> Callable[[Any], Any]:
        import torch

        mode = {"clamp": "replicate", "constant": "constant", "wrap": "circular"}
        channels, weights = like.shape[1], self.weights
        passes = (
            [weights.factor[None], weights.factor[:, None]] if weights.sigma else [weights.kernel]
        )
        kernels = [
            torch.from_numpy(each[::-1, ::-1].copy()).to(like).repeat(channels, 1, 1, 1)
            for each in passes
        ]

        # Where the processor has AVX-512 float16, oneDNN never finishes generating this kernel.
        hangs = like.is_cpu and like.dtype == torch.half and channels == 3 and weights.side > 9
        hangs = hangs and "avx512_fp16" in Path("/proc/cpuinfo").read_text()

        def run(x: Any) -> Any:
            margins = (weights.side // 2,) * 4
            x = torch.nn.functional.pad(x, margins, mode.get(self.border, "reflect"))
            torch.backends.mkldnn.enabled = not hangs
            for kernel in kernels:
                x = torch.nn.functional.conv2d(x, kernel, groups=channels)
            torch.backends.mkldnn.enabled = True
            return x

        return run

    def npp(self, image: Any) -> Run:
        """It only clamps, but any border is as much work."""
        return self.weights.npp_peer(image)

    def opencv(self, image: Array, out: Array) -> Run:
        if self.border == "wrap":
            raise NotImplementedError("its filters do not wrap")
        return self.weights.opencv_peer(image, out, OPENCV_BORDERS[self.border])


@dataclass(frozen=True)
class Warp:
    filter: str = "linear"
    border: str = "constant"
    degrees: float = 30
    zoom: float = 1
    tilt: float = 0  # makes it a homography
    scale: float = 1

    def forward(self, height: int, width: int) -> Array:
        angle = math.radians(self.degrees)
        cos, sin = (round(wave(angle), 15) * self.zoom for wave in (math.cos, math.sin))
        centre = np.array([[1, 0, (width - 1) / 2], [0, 1, (height - 1) / 2], [0, 0, 1]])
        turn = np.array([[cos, sin, 0], [-sin, cos, 0], [self.tilt / width, 0, 1]])
        return np.asarray(centre @ turn @ np.linalg.inv(centre))

    def rows(self, height: int, width: int) -> Array:
        return self.forward(height, width)[: 3 if self.tilt else 2]

    def arguments(self, height: int, width: int) -> list[str]:
        matrix = rows_text(self.rows(height, width))
        return ["warp", f"--matrix={matrix}", f"--filter={self.filter}", f"--border={self.border}"]

    def torch(self, like: Any) -> Callable[[Any], Any]:
        """With its grid ready."""
        import torch

        if like.dtype not in (torch.float32, torch.float64):
            raise NotImplementedError("the grid has the samples' type, which must hold a position")
        count, _, height, width = like.shape
        ys, xs = (torch.arange(side, device=like.device).double() for side in (height, width))
        backward = np.linalg.inv(self.forward(height, width)).tolist()
        x, y, depth = (a * xs + b * ys[:, None] + c for a, b, c in backward)
        grid = torch.stack([x / (width - 1), y / (height - 1)], -1) / depth[..., None] * 2 - 1
        grid = grid.to(like).expand(count, -1, -1, -1)
        padding = {"constant": "zeros", "clamp": "border"}.get(self.border, "reflection")
        mode = TORCH_FILTERS[self.filter]
        return lambda x: torch.nn.functional.grid_sample(x, grid, mode, padding, True)

    def npp(self, image: Any) -> Run:
        import npp

        if self.border != "constant" or self.zoom < 1:
            raise NotImplementedError("it writes nothing beyond the edges")
        return npp.warp(image, list(self.rows(*image.shape[:2]).flat), npp.FILTERS[self.filter])

    def opencv(self, image: Array, out: Array) -> Run:
        rows, size = self.rows(*image.shape[:2]), image.shape[1::-1]
        warp = cv2.warpPerspective if self.tilt else cv2.warpAffine
        mode, border = OPENCV_FILTERS[self.filter], OPENCV_BORDERS[self.border]
        return lambda: warp(image, rows, size, out, mode, border)
