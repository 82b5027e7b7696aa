"""NPP's resizing, filtering and warping on PyTorch tensors, through ctypes."""

import ctypes
import functools
from collections.abc import Callable
from ctypes import c_double, c_int, c_size_t, c_uint, c_void_p

import torch
from case import TOOLKIT

# NPPI_INTER_NN, _LINEAR, _CUBIC, _SUPER and _LANCZOS, by our names.
FILTERS = {"nearest": 1, "linear": 2, "cubic": 4, "box": 8, "lanczos3": 16}
REPLICATE = 2
TYPES = {
    torch.uint8: "8u",
    torch.uint16: "16u",
    torch.int16: "16s",
    torch.float16: "16f",
    torch.float32: "32f",
    torch.float64: "64f",
}


class Size(ctypes.Structure):
    _fields_ = (("width", c_int), ("height", c_int))


class Point(ctypes.Structure):
    _fields_ = (("x", c_int), ("y", c_int))


class Rect(ctypes.Structure):
    _fields_ = (("x", c_int), ("y", c_int), ("width", c_int), ("height", c_int))


class StreamContext(ctypes.Structure):
    _fields_ = (
        ("stream", c_void_p),
        ("device", c_int),
        ("multiprocessors", c_int),
        ("threads_per_multiprocessor", c_int),
        ("threads_per_block", c_int),
        ("shared_per_block", c_size_t),
        ("major", c_int),
        ("minor", c_int),
        ("stream_flags", c_uint),
        ("reserved", c_int),
    )


@functools.cache
def library(name: str) -> ctypes.CDLL:
    if not (TOOLKIT / name).exists():
        raise ImportError(name=name)
    ctypes.CDLL(str(TOOLKIT / "libnppc.so"), ctypes.RTLD_GLOBAL)
    return ctypes.CDLL(str(TOOLKIT / name))


def call(family: str, image: torch.Tensor, *arguments: object) -> Callable[[], None]:
    """The function for this `hw` or `hwc` image, bound to its arguments and the stream."""
    name = f"nppi{family}_{TYPES[image.dtype]}_C{image.shape[2] if image.ndim > 2 else 1}R_Ctx"
    gpu = torch.cuda.get_device_properties(0)
    context = StreamContext(
        torch.cuda.current_stream().cuda_stream,
        0,
        gpu.multi_processor_count,
        gpu.max_threads_per_multi_processor,
        1024,
        48 << 10,
        gpu.major,
        gpu.minor,
    )
    function = getattr(library("libnppif.so" if "Filter" in name else "libnppig.so"), name, None)
    if not function:
        raise NotImplementedError(name)

    def run() -> None:
        if (status := function(*arguments, context)) < 0:
            raise RuntimeError(f"{name} returned {status}")

    return run


def extent(images: torch.Tensor) -> tuple[Size, Rect]:
    height, width = images.shape[1:3]
    return Size(width, height), Rect(0, 0, width, height)


def plane(image: torch.Tensor) -> tuple[c_void_p, int]:
    return c_void_p(image.data_ptr()), image.stride(0) * image.itemsize


def resize_each(images: torch.Tensor, out: torch.Tensor, mode: int) -> Callable[[], torch.Tensor]:
    """A call for each image."""
    calls = [
        call(
            "Resize",
            source,
            *(*plane(source), *extent(images)),
            *(*plane(target), *extent(out)),
            mode,
        )
        for source, target in zip(images, out, strict=True)
    ]

    def run() -> torch.Tensor:
        for one in calls:
            one()
        return out

    return run


def resize_batch(images: torch.Tensor, out: torch.Tensor, mode: int) -> Callable[[], torch.Tensor]:
    """One call for them all. NPP has no Lanczos here."""
    rows = [
        [source.data_ptr(), plane(source)[1], target.data_ptr(), plane(target)[1]]
        for source, target in zip(images, out, strict=True)
    ]
    table = torch.tensor(rows, dtype=torch.int64, device="cuda")
    batch = call(
        "ResizeBatch",
        images[0],
        *(*extent(images), *extent(out), mode, c_void_p(table.data_ptr()), len(rows)),
    )

    def run(_keep_alive: torch.Tensor = table) -> torch.Tensor:
        batch()
        return out

    return run


def filter_call(
    name: str, source: torch.Tensor, target: torch.Tensor, weights: torch.Tensor, *shape: object
) -> Callable[[], torch.Tensor]:
    """On one image, clamped. `shape` is the kernel's size and anchor."""
    size = extent(source[None])[0]
    bound = call(
        f"Filter{name}Border{'' if source.dtype == torch.float32 else '32f'}",
        source,
        *(*plane(source), size, Point(0, 0)),
        *(*plane(target), size),
        *(c_void_p(weights.data_ptr()), *shape, REPLICATE),
    )

    def run(_keep_alive: object = (source, weights)) -> torch.Tensor:
        bound()
        return target

    return run


def filter_dense(image: torch.Tensor, weights: torch.Tensor) -> Callable[[], torch.Tensor]:
    side = len(weights)
    shape = Size(side, side), Point(side // 2, side // 2)
    return filter_call("", image, torch.empty_like(image), weights, *shape)


def filter_separable(image: torch.Tensor, weights: torch.Tensor) -> Callable[[], torch.Tensor]:
    between, shape = torch.empty_like(image), (len(weights), len(weights) // 2)
    rows = filter_call("Row", image, between, weights, *shape)
    columns = filter_call("Column", between, torch.empty_like(image), weights, *shape)

    def run() -> torch.Tensor:
        rows()
        return columns()

    return run


def warp(image: torch.Tensor, forward: list[float], mode: int) -> Callable[[], torch.Tensor]:
    """By 6 numbers or a homography's 9. NPP leaves the outputs beyond the edges unwritten."""
    out = torch.zeros_like(image)
    size, whole = extent(image[None])
    address, pitch = plane(image)
    bound = call(
        "WarpAffine" if len(forward) == 6 else "WarpPerspective",
        image,
        *(address, size, pitch, whole),
        *(*plane(out), whole),
        *((c_double * len(forward))(*forward), mode),
    )

    def run() -> torch.Tensor:
        bound()
        return out

    return run
