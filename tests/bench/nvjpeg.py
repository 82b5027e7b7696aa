"""The rate of nvJPEG's hardware decoder when nothing else is done."""

import ctypes
import time
from pathlib import Path

from case import TOOLKIT
from photographs import Album

BACKEND_HARDWARE = 3
OUTPUT_YUV = 1


class Planes(ctypes.Structure):
    _fields_ = (("addresses", ctypes.c_void_p * 4), ("pitches", ctypes.c_size_t * 4))


def must(status: int) -> None:
    if status:
        raise RuntimeError(f"CUDA or nvJPEG failed with status {status}")


def decode_rate(files: list[Path], album: Album, batch: int) -> float:
    """Files a second, from memory to planes on the GPU, after a warm-up."""
    cuda, library = (ctypes.CDLL(str(TOOLKIT / name)) for name in ("libcudart.so", "libnvjpeg.so"))
    handle, state = ctypes.c_void_p(), ctypes.c_void_p()
    must(library.nvjpegCreateEx(BACKEND_HARDWARE, None, None, 0, ctypes.byref(handle)))
    must(library.nvjpegJpegStateCreate(handle, ctypes.byref(state)))
    must(library.nvjpegDecodeBatchedInitialize(handle, state, batch, 1, OUTPUT_YUV))
    outputs = (Planes * batch)()
    pitch = -(-album.width // 128) * 128
    for output in outputs:
        for plane in range(3):
            address = ctypes.c_void_p()
            must(cuda.cudaMalloc(ctypes.byref(address), ctypes.c_size_t(pitch * album.height)))
            output.addresses[plane], output.pitches[plane] = address, pitch
    contents = [file.read_bytes() for file in files]
    batches = [
        ((ctypes.c_char_p * batch)(*some), (ctypes.c_size_t * batch)(*map(len, some)))
        for some in (contents[i : i + batch] for i in range(0, len(contents) - batch + 1, batch))
    ]
    for some in (batches[:2], batches):
        start = time.perf_counter()
        for pointers, sizes in some:
            must(library.nvjpegDecodeBatched(handle, state, pointers, sizes, outputs, None))
        must(cuda.cudaDeviceSynchronize())
    return len(batches) * batch / (time.perf_counter() - start)
