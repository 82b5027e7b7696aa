"""PNM and PSD files that are easily misread."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from test_formats import photoshop

ONE_LAYER = struct.pack(">Ih", 2, 1)


def resource(number, content):
    return (
        struct.pack(">4sHHI", b"8BIM", number, 0, len(content)) + content + bytes(len(content) % 2)
    )


def test_a_saved_selection_in_a_flat_psd_is_not_alpha(run, rng):
    planes = rng.integers(0, 256, (4, 3, 5), np.uint8)
    for channel_id, channels in [(0, 4), (3, 3)]:
        ids = resource(1053, struct.pack(">I", channel_id))
        (run.folder / "in.psd").write_bytes(photoshop(planes, 3, resources=ids))
        assert_array_equal(run.load("in.psd"), np.dstack(planes[:channels]))


@pytest.mark.parametrize("layers", [ONE_LAYER, bytes(8) + b"8BIMLr16"])
def test_a_psd_without_its_merged_picture_is_refused(run, layers):
    blank = np.full((3, 2, 2), 255, np.uint8)
    content = photoshop(blank, 3, layers, resources=resource(1057, b"\0\0\0\1\0"))
    (run.folder / "in.psd").write_bytes(content)
    assert "no merged picture" in run.fails(3, "resize in.psd --scale 1 -o out.png")


def test_a_binary_sample_above_the_maximum_is_refused(run):
    (run.folder / "in.pgm").write_bytes(b"P5 2 1 4095\n" + struct.pack("<2H", 1, 200))
    assert "sample 1 is not a number from 0 to 4095" in run.fails(
        3, "resize in.pgm --scale 1 -o x.npy"
    )


def test_crlf_after_the_header_and_the_samples(run):
    (run.folder / "in.pgm").write_bytes(b"P5\r\n2 1\r\n255\r\n\x07\x20\r\n")
    assert run.load("in.pgm").tolist() == [[7, 32]]


def test_every_picture_of_a_pnm_is_compared(run):
    first = b"P5 1 1 255\n\7"
    (run.folder / "a.pnm").write_bytes(first + b"P5 2 1 65535\n\1\0\0\2P6 1 1 255\n\1\2\3")
    for rest, status in [
        (b"\nP2 2 1 65535 256 2 P3 1 1 255 1 2 3\n", 0),
        (b"\nP2 2 1 65535 256 2 P3 1 1 255 1 2 4\n", 1),
        (b"\nP2 2 1 65535 256 2", 1),
    ]:
        (run.folder / "b.pnm").write_bytes(first + rest)
        run("compare a.pnm b.pnm", status=status)
