"""TGA against Pillow, and HDR against OpenCV."""

import struct

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image


def tga(pixels, kind=2, flags=0x20, palette=None, first=0, name=b"", attributes=None, author=b""):
    """`pixels` are rows of the bytes of each pixel. `attributes` adds an extension area."""
    height, width, size = pixels.shape
    entries = (0, 0, 0) if palette is None else (first, len(palette), 8 * palette.shape[1])
    fields = len(name), palette is not None, kind, *entries, width, height, 8 * size, flags
    rows = [(bytes([width - 1]) if kind > 8 else b"") + row.tobytes() for row in pixels]
    content = struct.pack("<3BHHB4xHHBB", *fields) + name
    content += (b"" if palette is None else palette.tobytes()) + b"".join(rows)
    if attributes is None:
        return content
    extension = struct.pack("<H492sB", 495, author, attributes)
    return content + extension + struct.pack("<I4x18s", len(content), b"TRUEVISION-XFILE.")


def load(run, content, name="in.tga"):
    (run.folder / name).write_bytes(content)
    return run.load(name)


def by_pillow(run, mode):
    return np.asarray(Image.open(run.folder / "in.tga").convert(mode))


@pytest.mark.parametrize("kind", [2, 10])
def test_the_alpha_bit_of_16(run, rng, kind):
    pixels = rng.integers(0, 256, (3, 5, 2), np.uint8)
    for content in (tga(pixels, kind), tga(pixels | np.uint8([0, 128]), kind, 0x21)):
        assert_array_equal(load(run, content), by_pillow(run, "RGB"))
    indexed = tga(pixels[..., :1] % 15, kind - 1, 0x21, pixels.reshape(-1, 2))
    for content in (tga(pixels, kind, 0x21), indexed):
        (run.folder / "in.tga").write_bytes(content)
        assert "alpha bit" in run.fails(3, "resize in.tga --scale 1 -o out.png")


@pytest.mark.parametrize("flags", [0, 0x10, 0x20, 0x30])
@pytest.mark.parametrize(("size", "mode"), [(3, "RGB"), (4, "RGBA")])
def test_a_palette_that_starts_above_0(run, rng, flags, size, mode):
    palette = rng.integers(0, 256, (9, size), np.uint8)
    indices = rng.integers(40, 49, (3, 5, 1), np.uint8)
    content = tga(indices, 9, flags, palette, first=40, name=b"name")
    assert_array_equal(load(run, content), by_pillow(run, mode))


def test_direct_colour_with_a_spare_palette(run, rng):
    pixels = rng.integers(0, 256, (3, 5, 3), np.uint8)
    assert_array_equal(load(run, tga(pixels, palette=pixels[0])), pixels[..., ::-1])


def test_a_fourth_byte_that_is_not_alpha(run, rng):
    pixels = rng.integers(0, 256, (3, 5, 4), np.uint8)
    for content in (tga(pixels), tga(pixels, attributes=3), tga(pixels, 2, 0x28, attributes=0)):
        assert_array_equal(load(run, content), by_pillow(run, "RGBA"))
    pixels[..., 3] = 0
    assert_array_equal(load(run, tga(pixels)), pixels[..., [2, 1, 0, 3]] | [0, 0, 0, 255])
    assert_array_equal(load(run, tga(pixels, flags=0x28)), by_pillow(run, "RGBA"))


def test_premultiplied_alpha_is_divided_out(run, rng):
    image = Image.fromarray(rng.integers(1, 256, (3, 5, 4), np.uint8)).convert("RGBa")
    content = tga(np.asarray(image)[..., [2, 1, 0, 3]], flags=0x28, attributes=4)
    assert_allclose(load(run, content), image.convert("RGBA"), atol=1)


def test_interleaved_rows_are_refused(run):
    (run.folder / "in.tga").write_bytes(tga(np.zeros((4, 4, 3), np.uint8), flags=0x60))
    assert "interleaved" in run.fails(3, "resize in.tga --scale 1 -o out.png")


def hdr(scanlines, resolution, variables=b""):
    head = b"#?RADIANCE\n" + variables + b"FORMAT=32-bit_rle_rgbe\n\n"
    return head + resolution.encode() + b"\n" + scanlines


@pytest.mark.parametrize("axes", ["-Y+X", "-Y-X", "+Y-X", "+Y+X", "+X-Y", "-X-Y", "-X+Y", "+X+Y"])
@pytest.mark.parametrize("width", [5, 12])
def test_hdr_orientations(run, rng, axes, width):
    """Y runs up the picture and X to the right. Only the wider file has run lengths."""
    encoded = cv2.imencode(".hdr", rng.random((3, width, 3), np.float32))[1]
    expected = cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)[..., ::-1]
    expected = expected.swapaxes(0, 1) if axes[1] == "X" else expected
    expected = expected[:: -1 if "+Y" in axes else 1, :: -1 if "-X" in axes else 1]
    scanlines = encoded.tobytes().split(b"+X %d\n" % width, 1)[1]
    content = hdr(scanlines, f"{axes[:2]} 3 {axes[2:]} {width}")
    assert_array_equal(load(run, content, "in.hdr"), expected)


PIXEL = b"\x80\x40\x20\x81"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (hdr(PIXEL + b"\1\1\1\1", "-Y 1 +X 2"), "old run lengths"),
        (hdr(b"\2\2\0\x08" + b"\x88\x80" * 4 + PIXEL * 16, "-Y 2 +X 8"), "unlike the first"),
        (hdr(PIXEL, "-Y 1 +X 1").replace(b"rgbe", b"xyze"), "32-bit_rle_rgbe"),
        (hdr(PIXEL, "-Y 1 +Y 1"), "width or height"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_hdr_that_would_be_misread_is_refused(run, content, cause):
    (run.folder / "in.hdr").write_bytes(content)
    assert cause in run.fails(3, "resize in.hdr --scale 1 -o out.npy")
