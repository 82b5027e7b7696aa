"""GIF, against Pillow."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageSequence

PALETTE = np.random.default_rng(1).integers(0, 256, (256, 3), np.uint8)
CLEAR, END = 256, 257


def lzw(indices):
    """Goes on with a full table, as the format allows, where most encoders clear it."""
    table = {bytes([i]): i for i in range(256)}
    bits, string = [f"{CLEAR:09b}"], b""
    for index in map(bytes, zip(indices.flat)):
        if string + index not in table:
            bits.append(f"{table[string]:0{min(len(table) + 1, 4095).bit_length()}b}")
            if len(table) + 2 < 4096:
                table[string + index] = len(table) + 2
            string = b""
        string += index
    width = min(len(table) + 1, 4095).bit_length()
    bits += [f"{table[string]:0{width}b}", f"{END:012b}"]
    text = "".join(reversed(bits))
    data = int(text, 2).to_bytes(-(-len(text) // 8), "little")
    blocks = (data[i : i + 255] for i in range(0, len(data), 255))
    return b"\x08" + b"".join(bytes([len(block)]) + block for block in blocks) + b"\0"


def frame(indices, at=(0, 0), disposal=0, transparent=None, palette=None, interlace=False):
    flags = disposal << 2 | (transparent is not None)
    control = struct.pack("<3sBHBx", b"!\xf9\4", flags, 0, transparent or 0)
    flags = interlace << 6 | (0 if palette is None else 0x87)
    head = struct.pack("<c4HB", b",", *at, *indices.shape[::-1], flags)
    if interlace:
        indices = np.concatenate([indices[::8], indices[4::8], indices[2::4], indices[1::2]])
    return control + head + (b"" if palette is None else palette.tobytes()) + lzw(indices)


def gif(size, *blocks, aspect=0):
    head = struct.pack("<6sHHBBB", b"GIF89a", *size, 0xF7, 1, aspect)
    return head + PALETTE.tobytes() + b"".join(blocks) + b";"


def by_pillow(content):
    """The frames, with no colour where they are transparent."""
    frames = [np.array(f.convert("RGBA")) for f in ImageSequence.Iterator(Image.open(content))]
    return [f * (f[..., 3:] > 0) for f in frames]


def test_a_small_frame_has_a_transparent_surround(run, rng):
    indices = rng.integers(0, 256, (4, 5), np.uint8)
    (run.folder / "in.gif").write_bytes(gif((16, 12), frame(indices, (3, 2))))
    expected = np.zeros((12, 16, 4), np.uint8)
    expected[2:6, 3:8] = np.dstack([PALETTE[indices], np.full_like(indices, 255)])
    assert_array_equal(run.load("in.gif"), expected)


@pytest.mark.parametrize("interlace", [False, True])
def test_a_full_code_table(run, rng, interlace):
    indices = rng.integers(0, 4, (301, 300), np.uint8)
    (run.folder / "in.gif").write_bytes(gif((300, 301), frame(indices, interlace=interlace)))
    assert_array_equal(Image.open(run.folder / "in.gif"), indices)
    assert_array_equal(run.load("in.gif"), PALETTE[indices])


@pytest.mark.parametrize("size", [(0, 0), (4, 9)])
def test_the_canvas_grows_to_hold_the_first_frame(run, rng, size):
    indices = rng.integers(0, 256, (9, 7), np.uint8)
    (run.folder / "in.gif").write_bytes(gif(size, frame(indices)))
    assert_array_equal(run.load("in.gif"), PALETTE[indices])


def test_stray_zeros_and_no_trailer(run, rng):
    indices = rng.integers(0, 256, (9, 7), np.uint8)
    (run.folder / "in.gif").write_bytes(gif((7, 9), b"\0", frame(indices))[:-1])
    assert_array_equal(run.load("in.gif"), PALETTE[indices])


DOT = frame(np.zeros((2, 2), np.uint8))


@pytest.mark.parametrize(
    ("content", "loss"),
    [
        (gif((2, 2), DOT), "lose its palette;"),
        (gif((2, 2), DOT) + bytes(9), "lose its palette;"),
        (gif((2, 2), DOT, DOT, DOT), "2 later frames"),
        (gif((2, 2), DOT) + b"more", "trailing data"),
        (gif((2, 2), DOT, b"!\xfe\2hi\0"), "its comments"),
        (gif((2, 2), DOT, b"!\xfe\x20hi"), "its damaged end"),
        (gif((2, 2), b"!\xff\x0bXMP DataXMP\1x\0", DOT), "its extension blocks"),
        (gif((2, 2), b"!\xff\x0bNETSCAPE2.0\3\1\0\0\0", DOT), "its loop count"),
        (gif((2, 2), DOT, frame(np.zeros((3, 3), np.uint8))), "pixels outside its canvas"),
        (gif((2, 2), DOT, aspect=113), "its pixel aspect ratio"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_misnamed_gif_is_not_replaced(run, content, loss):
    (run.folder / "in.png").write_bytes(content)
    assert loss in run.fails(3, "resize in.png --scale 0.5 --in-place -o in.png")
    assert (run.folder / "in.png").read_bytes() == content
