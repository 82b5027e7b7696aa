"""Seeds for the formats whose libraries are loaded on first use."""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path

import h5py
import imagecodecs
import numpy as np
import OpenEXR
import pillow_heif
import safetensors.numpy
from astropy.io import fits
from PIL import Image

LEVELS = np.arange(8 * 8 * 4, dtype="u1").reshape(8, 8, 4)
ARRAYS = {"a": LEVELS[0].astype("f4"), "b/c": np.arange(3, dtype="u8")}


def avifs() -> Iterator[bytes]:
    exif = Image.Exif()
    exif.update({0x112: 5, 0x13B: "An Author"})
    for mode, more in (("L", []), ("RGBA", []), ("RGB", [Image.new("RGB", (8, 8))])):
        file = io.BytesIO()
        picture = Image.fromarray(LEVELS).convert(mode)
        picture.save(file, "AVIF", exif=exif, xmp=b"<x/>", append_images=more)
        yield file.getvalue()


def heics() -> Iterator[bytes]:
    for mode in ("RGB", "RGBA"):
        file = io.BytesIO()
        pillow_heif.from_pillow(Image.fromarray(LEVELS).convert(mode)).save(file, xmp=b"<x/>")
        yield file.getvalue()


def jxls() -> Iterator[bytes]:
    yield bytes(imagecodecs.jpegxl_encode(LEVELS, usecontainer=True))
    yield bytes(imagecodecs.jpegxl_encode(LEVELS[..., :3], 80))
    yield bytes(imagecodecs.jpegxl_encode(np.stack([LEVELS, LEVELS[::-1]])))


def exrs() -> Iterator[bytes]:
    channels = {"RGBA": LEVELS.astype("f2"), "depth.Z": LEVELS[..., 0].astype("f4")}
    tiled = {"type": OpenEXR.tiledimage, "tiles": OpenEXR.TileDescription()}
    for header in ({"owner": "a", "latitude": 1.5}, tiled):
        with tempfile.NamedTemporaryFile() as file:
            OpenEXR.File({"compression": OpenEXR.NO_COMPRESSION, **header}, channels).write(
                file.name
            )
            yield Path(file.name).read_bytes()


def fits_files() -> Iterator[bytes]:
    cards = {"CTYPE1": "RA---TAN", "CRPIX2": 1.5, "PC1_2": 0.5, "A_1_2": 1e-3, "LONG": "x" * 80}
    for kind in ("u2", "f4"):
        file = io.BytesIO()
        fits.PrimaryHDU(LEVELS[0].astype(kind), fits.Header(cards)).writeto(file)
        yield file.getvalue()


def array_archives() -> Iterator[bytes]:
    for save in (np.savez, np.savez_compressed):
        file = io.BytesIO()
        save(file, LEVELS[0].T, ARRAYS["b/c"])
        yield file.getvalue()


def hdf5_file() -> bytes:
    file = io.BytesIO()
    with h5py.File(file, "w") as root:
        root.update(ARRAYS)
        root["a"].attrs["_FillValue"] = 1.0
    return file.getvalue()


def library_seeds() -> dict[str, list[bytes]]:
    return {
        "avif": [*avifs()],
        "heic": [*heics()],
        "boxes": [*avifs(), *heics()],
        "jxl": [*jxls()],
        "exr": [*exrs()],
        "fits": [*fits_files()],
        "npz": [*array_archives()],
        "safetensors": [
            safetensors.numpy.save(ARRAYS, {"format": "pt"}),
            safetensors.numpy.save({"a": np.arange(4, dtype="u2")})
            .replace(b'"U16",', b'"BF16",')
            .replace(b" ", b"", 1),
        ],
        "hdf5": [hdf5_file()],
    }
