"""What BMP, TGA, HDR, PSD and PNM say beside their samples reaches the output."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from test_tga_hdr import PIXEL, hdr, tga

NEAREST = "--scale 1 --filter nearest"


def as_tiff(run, name, options=NEAREST):
    run(f"resize {name} {options} -o out.tif")
    return Image.open(run.folder / "out.tif")


@pytest.mark.parametrize(("name", "runs"), [("in.bmp", 0), ("in.tga", 0), ("in.tga", 1)])
def test_a_palette_gives_its_indices(run, rng, name, runs):
    picture = Image.fromarray(rng.integers(0, 9, (5, 7), "u1"))
    picture.putpalette(rng.bytes(27))
    picture.save(run.folder / name, rle=runs)
    result = as_tiff(run, name)
    assert_array_equal(result, picture)
    assert result.getpalette() == picture.getpalette() + [0] * (768 - 27)


@pytest.mark.parametrize("entry", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_a_tga_looks_the_same_by_its_indices(run, rng, tifffile, entry, dtype):
    """A TIFF's palette has no alpha, so that is a second sample."""
    first = 3 if dtype == "u1" else 300
    indices = rng.integers(first, first + 6, (4, 5, 1)).astype(dtype)
    palette = rng.integers(0, 128, (6, entry), "u1")
    content = tga(indices.view("u1"), 1, 0x10, palette, first)
    (run.folder / "in.tga").write_bytes(content)
    run(f"resize in.tga {NEAREST} -o out.tif")
    stored = tifffile.imread(run.folder / "out.tif").reshape(4, 5, -1)
    assert stored.shape[2] == (2 if entry == 4 else 1)
    assert_array_equal(stored[..., :1], indices[::-1, ::-1], strict=True)
    channels = "--scale 1 --channels rgba"
    assert_array_equal(run.load("out.tif", channels), run.load("in.tga", channels))


@pytest.mark.parametrize("dpi", [(300, 300), (204, 98), (96, 96)])
def test_a_bmps_resolution(run, dpi):
    Image.new("RGB", (4, 4)).save(run.folder / "in.bmp", dpi=dpi)
    tags = as_tiff(run, "in.bmp").tag_v2
    assert (tags.get(282), tags.get(283)) == ((None, None) if dpi == (96, 96) else dpi)


def test_the_shape_of_a_pixel(run, tifffile):
    """Both files have pixels twice as high as they are wide."""
    fields = bytes(472) + struct.pack("<2H", 1, 2)
    (run.folder / "in.tga").write_bytes(tga(np.zeros((2, 2, 3), "u1"), attributes=0, author=fields))
    variables = b"PIXASPECT=4\nPIXASPECT=0.5\n"
    (run.folder / "in.hdr").write_bytes(hdr(PIXEL * 4, "+X 2 -Y 2", variables))
    for name in ("in.tga", "in.hdr"):
        run(f"resize {name} --scale 1 -o out.tif")
        with tifffile.TiffFile(run.folder / "out.tif") as file:
            assert (file.pages[0].resolution, file.pages[0].resolutionunit) == ((2, 1), 1)


def test_an_hdr_can_be_taken_as_stored(run):
    (run.folder / "in.hdr").write_bytes(hdr(PIXEL * 6, "+X 2 -Y 3"))
    assert run.load("in.hdr", "--scale 1 --no-auto-orient").shape == (2, 3, 3)


def test_any_picture_of_a_pnm_can_be_picked(run):
    (run.folder / "in.pnm").write_bytes(b"P5 1 1 255\naP2 2 1 255 3 4\nP6 1 1 255\nabc")
    for index, expected in enumerate([[[97]], [[3, 4]], [[[97, 98, 99]]]]):
        assert run.load("in.pnm", f"--scale 1 --frame {index}").tolist() == expected
    assert "it has 3," in run.fails(3, "resize in.pnm --scale 1 --frame 3 -o out.npy")
    assert "other pictures" in run.fails(3, "resize in.pnm --scale 1 --frame 2 --in-place")
