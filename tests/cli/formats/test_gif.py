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


@pytest.mark.parametrize("disposal", [0, 1, 2, 3])
def test_frames_are_composed(run, rng, disposal):
    """The frames that Pillow composes, each stored whole, are the same animation."""
    blocks = [frame(rng.integers(0, 3, (20, 24), np.uint8), disposal=1, transparent=0)]
    for i in range(6):
        indices = rng.integers(0, 4, (11, 9), np.uint8)
        palette = PALETTE[::-1] if i == 3 else None
        blocks.append(frame(indices, (2 * i, i), 1 if i == 2 else disposal, 0, palette, i % 2))
    (run.folder / "parts.gif").write_bytes(gif((24, 20), *blocks))
    whole = []
    for shown in by_pillow(run.folder / "parts.gif"):
        colours, indices = np.unique(shown.reshape(-1, 4), axis=0, return_inverse=True)
        palette = np.resize(colours[:, :3], (256, 3))
        whole.append(frame(indices.astype("u1").reshape(20, 24), (0, 0), 2, 0, palette))
    (run.folder / "whole.gif").write_bytes(gif((24, 20), *whole))
    run("compare parts.gif whole.gif")
    for other in (whole[:-1], [*whole[:-1], whole[0]], [*whole[:3], whole[4], *whole[4:]]):
        (run.folder / "other.gif").write_bytes(gif((24, 20), *other))
        run("compare parts.gif other.gif", status=1)


def test_a_later_frame_that_is_cut_short_fails_a_comparison(run, rng):
    frames = [frame(indices) for indices in rng.integers(0, 256, (2, 9, 9), np.uint8)]
    (run.folder / "whole.gif").write_bytes(gif((9, 9), *frames))
    (run.folder / "cut.gif").write_bytes(gif((9, 9), *frames)[:-20])
    assert "cut short" in run("compare whole.gif cut.gif", status=3).stderr.decode()
