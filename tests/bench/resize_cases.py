"""The resize cases and their peers."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from case import Array, Case, Peer, Target, Work, installed
from PIL import Image

PILLOW_FILTERS = {
    "box": Image.Resampling.BOX,
    "linear": Image.Resampling.BILINEAR,
    "lanczos3": Image.Resampling.LANCZOS,
}
TORCH_FILTERS = {
    "nearest": "nearest",
    "box": "area",
    "linear": "bilinear",
    "cubic": "bicubic",
    "lanczos3": "bicubic",  # the nearest that it has, and less work
}
LEVELS = np.arange(256, dtype=np.float32)
LIGHT = np.where(LEVELS <= 10, LEVELS / 255 / 12.92, ((LEVELS / 255 + 0.055) / 1.055) ** 2.4)


@dataclass(frozen=True)
class Resize:
    layout: str
    filter: str
    width: int
    height: int
    linear_light: bool = False

    def check(self, source: Array, result: Array) -> None:
        """The first and the last plane, against Pillow on floats."""
        for end in (0, -1):
            index: Any = (end, end) if self.layout == "nchw" else (end, ..., end)
            samples = source[index].astype(np.float32)
            plane = Image.fromarray(LIGHT[source[index]] if self.linear_light else samples)
            expected = np.asarray(
                plane.resize((self.width, self.height), PILLOW_FILTERS[self.filter])
            )
            if self.linear_light:
                expected = np.interp(expected, LIGHT, LEVELS)
            if result.dtype == np.uint8:
                np.testing.assert_allclose(result[index], expected.clip(0, 255), atol=0.6)
            else:
                np.testing.assert_allclose(result[index], expected, atol=1e-3)

    def torch_peer(self, images: Any, compiled: bool = False) -> Callable[[], Any]:
        import torch

        images, mode = torch.as_tensor(images), TORCH_FILTERS[self.filter]
        # PyTorch filters bytes directly only on the CPU, and not by area.
        via_float = images.dtype == torch.uint8 and (images.is_cuda or mode == "area")

        def resize(x: Any) -> Any:
            x = x.permute(0, 3, 1, 2) if self.layout == "nhwc" else x
            y = torch.nn.functional.interpolate(
                x.float() if via_float else x,
                (self.height, self.width),
                mode=mode,
                antialias=mode == "bicubic",
            )
            y = y.round().clamp(0, 255).to(torch.uint8) if via_float else y
            return y.permute(0, 2, 3, 1) if self.layout == "nhwc" else y

        function = torch.compile(resize, dynamic=False) if compiled else resize
        return functools.partial(function, images)

    def npp_peer(self, images: Any, how: str) -> Callable[[], Any]:
        import npp

        mode = npp.FILTERS[self.filter]
        out = images.new_empty((len(images), self.height, self.width, 3))
        if how == "as one image":  # blurs across the seams, but spares NPP the launches
            images, out = images.flatten(0, 1)[None], out.flatten(0, 1)[None]
        return (npp.resize_batch if how == "batch" else npp.resize_each)(images, out, mode)

    def opencv_peer(self, images: Array) -> Callable[[], Array]:
        mode = cv2.INTER_AREA if self.filter == "box" else cv2.INTER_LINEAR
        out = np.zeros((len(images), self.height, self.width, 3), np.uint8)

        def run() -> Array:
            for source, target in zip(images, out, strict=True):
                cv2.resize(source, (self.width, self.height), target, interpolation=mode)
            return out

        return run

    def peers(self, device: str) -> dict[str, Peer]:
        peers: dict[str, Peer] = {}
        if self.linear_light:
            return peers
        torch_name = "torch cubic" if self.filter == "lanczos3" else "torch"
        if device == "cpu":
            if installed("torch"):
                peers[torch_name] = self.torch_peer
            # OpenCV has no float16, and no antialiased Lanczos.
            if self.layout == "nhwc" and self.filter != "lanczos3":
                peers["OpenCV"] = self.opencv_peer
            return peers
        peers[torch_name] = self.torch_peer
        if self.filter == "linear":
            peers["torch.compile"] = functools.partial(self.torch_peer, compiled=True)
        # NPP's Lanczos filter skips samples below a ratio of 1/6.
        if self.layout == "nhwc" and self.width >= UHD[2] / 6:
            for how in ("each image", "as one image", "batch"):
                if (how, self.filter) != ("batch", "lanczos3"):
                    peers[f"NPP {how}"] = functools.partial(self.npp_peer, how=how)
        return peers


def resize_case(
    name: str, target: Target, shape: tuple[int, int, int, int], resize: Resize
) -> Case:
    def work(divisor: int, odd: bool) -> Work:
        planar = resize.layout == "nchw"
        sides = [shape[0] // divisor, *shape[1:]]
        height_axis = resize.layout.index("h")
        sides[height_axis] += odd
        sides[height_axis + 1] -= odd
        sized = replace(resize, width=resize.width - odd, height=resize.height + odd)
        line = f"resize --layout {sized.layout} --size {sized.width}x{sized.height}"
        plain = [*line.split(), "--filter", sized.filter]
        return Work(
            tuple(sides),
            np.float16 if planar else np.uint8,
            [*plain, "--linear-light"] if sized.linear_light else plain,
            sized.check,
            sized.peers,
            rivals={"gpuproc without linear light": plain} if sized.linear_light else {},
        )

    return Case(name, target, work)


def like_pillow_case(name: str, shape: tuple[int, int, int, int], width: int, height: int) -> Case:
    """PyTorch's antialiased bicubic does the same work, though not with the same bytes."""

    def work(divisor: int, odd: bool) -> Work:
        size = (width - odd, height + odd)

        def by_pillow(images: Array) -> list[Image.Image]:
            return [Image.fromarray(image).resize(size) for image in images]

        def check(source: Array, result: Array) -> None:
            np.testing.assert_array_equal(result[[0, -1]], by_pillow(source[[0, -1]]))

        def peers(device: str) -> dict[str, Peer]:
            found: dict[str, Peer] = {}
            if device == "cpu":
                found["Pillow"] = lambda images: lambda: np.array(by_pillow(images))
            if installed("torch"):
                found["torch"] = Resize("nhwc", "cubic", *size).torch_peer
            return found

        sides = (shape[0] // divisor, shape[1] + odd, shape[2] - odd, shape[3])
        line = f"resize --layout nhwc --like pillow --size {size[0]}x{size[1]}"
        return Work(sides, np.uint8, line.split(), check, peers)

    return Case(name, Target(peer=1), work)


UHD = (32, 2160, 3840, 3)
CASES = [
    resize_case(
        "resize-f16-up", Target(floor=1.3), (16, 64, 256, 256), Resize("nchw", "linear", 512, 512)
    ),
    resize_case("resize-u8-down", Target(peer=2), UHD, Resize("nhwc", "lanczos3", 1280, 720)),
    resize_case("resize-u8-box", Target(peer=1.5), UHD, Resize("nhwc", "box", 1280, 720)),
    resize_case("resize-u8-steep", Target(floor=4), UHD, Resize("nhwc", "lanczos3", 128, 72)),
    resize_case(
        "resize-u8-linear-light",
        Target(peer=0.5, on_cpu=False),
        UHD,
        Resize("nhwc", "lanczos3", 1280, 720, linear_light=True),
    ),
    resize_case(
        "resize-u8-up", Target(peer=3), (16, 1080, 1920, 3), Resize("nhwc", "linear", 3840, 2160)
    ),
    like_pillow_case("resize-like-pillow", UHD, 1280, 720),
    like_pillow_case("resize-like-pillow-small", (2048, 375, 500, 3), 341, 256),
]
