"""BMP, against Pillow, or against the levels that were stored where Pillow cannot read them."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image


def bmp(pixels, header=40, masks=(), palette=b"", top_down=False, dpm=0, more=b""):
    """`pixels` are rows of the bytes of each pixel. `more` is the header from its colour space."""
    height, width, size = pixels.shape
    rows = [row.tobytes() + bytes(-row.size % 4) for row in pixels[:: 1 if top_down else -1]]
    if header == 12:
        info = struct.pack("<IHHHH", 12, width, height, 1, 8 * size)
    else:
        compression = 0 if not masks else 6 if header == 40 and len(masks) == 4 else 3
        shape = width, -height if top_down else height, 1, 8 * size
        fields = compression, 0, dpm, dpm, len(palette) // 4, 0, *masks
        info = struct.pack(f"<IiiHH{len(fields)}I", header, *shape, *fields)
        info = (info.ljust(56, b"\0") + more).ljust(header, b"\0")
        info = info[: max(header, 40 + 4 * len(masks) if masks else 0)]
    head = struct.pack("<2s8xI", b"BM", 14 + len(info + palette))
    return head + info + palette + b"".join(rows)


def both(run, content):
    (run.folder / "in.bmp").write_bytes(content)
    image = Image.open(run.folder / "in.bmp")
    return run.load("in.bmp"), np.asarray(image.convert("RGB") if image.mode == "P" else image)


@pytest.mark.parametrize("header", [12, 40, 52, 56, 64, 108, 124])
@pytest.mark.parametrize("size", [1, 3])
def test_every_header_with_a_palette(run, rng, header, size):
    pixels = rng.integers(0, 256, (3, 5, size), np.uint8)
    palette = rng.bytes(256 * (3 if header == 12 else 4))
    for top_down in {False, header > 12}:
        assert_array_equal(*both(run, bmp(pixels, header, (), palette, top_down)))


def test_a_short_os2_header(run, rng):
    pixels = rng.integers(0, 256, (3, 5, 3), np.uint8)
    (run.folder / "in.bmp").write_bytes(bmp(pixels, 16))
    assert_array_equal(run.load("in.bmp"), pixels[..., ::-1])


@pytest.mark.parametrize("header", [40, 52, 56, 108, 124])
@pytest.mark.parametrize("masks", [(), (0xF800, 0x7E0, 0x1F), (0x7C00, 0x3E0, 0x1F)])
def test_16_bits(run, rng, header, masks):
    pixels = rng.integers(0, 256, (3, 5, 2), np.uint8)
    ours, pillows = both(run, bmp(pixels, header, masks, bytes(range(8))))
    assert_array_equal(ours >> 3, pillows >> 3)
    assert_allclose(ours, pillows, atol=1)  # Pillow rounds down where we repeat the high bits


@pytest.mark.parametrize("header", [56, 108, 124])
@pytest.mark.parametrize("shifts", [(16, 8, 0, 24), (24, 16, 8, 0), (0, 8, 16, 24), (24, 16, 8)])
def test_32_bits(run, rng, header, shifts):
    pixels = rng.integers(0, 256, (3, 5, 4), np.uint8)
    masks = [255 << shift for shift in shifts]
    assert_array_equal(*both(run, bmp(pixels, header, masks, bytes(range(8)))))


@pytest.mark.parametrize(
    ("header", "widths", "white"),
    [(56, (4, 4, 4, 4), 255), (40, (5, 5, 5, 1), 255), (124, (10, 10, 10, 2), 65535)],
)
def test_other_bit_fields(run, rng, header, widths, white):
    most = 2 ** np.array(widths) - 1
    shifts = np.cumsum(widths) - widths
    levels = rng.integers(0, most + 1, (3, 5, 4))
    pixels = (levels << shifts).sum(2, keepdims=True).astype(f"<u{sum(widths) // 8}").view("u1")
    (run.folder / "in.bmp").write_bytes(bmp(pixels, header, list(most << shifts)))
    assert_allclose(run.load("in.bmp"), levels / most * white, atol=1)


def test_a_fourth_byte_without_a_mask_is_alpha_unless_it_is_blank(run, rng):
    pixels = rng.integers(0, 256, (3, 5, 4), np.uint8)
    assert_array_equal(both(run, bmp(pixels, 52))[0], pixels[..., [2, 1, 0, 3]])
    for blank in (0, 255):
        pixels[..., 3] = blank
        assert_array_equal(*both(run, bmp(pixels, 52)))


def test_an_offset_that_forgets_the_palette(run, rng):
    content = bmp(rng.integers(0, 4, (3, 5, 1), np.uint8), palette=rng.bytes(16))
    assert_array_equal(*both(run, content[:10] + struct.pack("<I", 54) + content[14:]))


def test_a_mask_with_a_gap_is_refused(run):
    (run.folder / "in.bmp").write_bytes(bmp(np.zeros((2, 2, 2), np.uint8), 56, (5, 0x30, 0x700)))
    assert "mask 0x5" in run.fails(3, "resize in.bmp --scale 1 -o out.npy")
