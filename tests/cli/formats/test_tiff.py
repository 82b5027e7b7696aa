"""TIFF, against tifffile, Pillow and OpenCV."""

import io
import json
import subprocess

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

STORAGE = [
    {},
    {"byteorder": ">", "rowsperstrip": 5},
    {"tile": (16, 32), "compression": "zlib", "predictor": True},
    {"bigtiff": True, "compression": "lzw"},
    {"compression": "packbits"},
    {"compression": "zstd"},
    {"compression": "lzma"},
]


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
def test_every_storage(run, rng, tifffile, dtype):
    (run.folder / "in").mkdir()
    expected = {}
    for channels, photometric in [(1, "minisblack"), (3, "rgb"), (6, "minisblack")]:
        array = (rng.random((21, 37, channels)) * 127).astype(dtype)
        for i, options in enumerate(STORAGE):
            for planar in ["contig", "separate"] if channels > 1 else [None]:
                name = f"{channels}-{i}-{planar}"
                stored = array.transpose(2, 0, 1) if planar == "separate" else array.squeeze()
                path = run.folder / "in" / f"{name}.tif"
                tifffile.imwrite(
                    path, stored, photometric=photometric, planarconfig=planar, **options
                )
                expected[name] = array.squeeze()
    run("resize in --scale 1 --format npy -o out/")
    for name, array in expected.items():
        assert_array_equal(np.load(run.folder / "out" / f"{name}.npy"), array, name, strict=True)


@pytest.mark.parametrize(
    ("mode", "compression", "becomes"),
    [
        ("1", "group4", "L"),
        ("1", "group3", "L"),
        ("LA", "raw", "LA"),
        ("P", "tiff_lzw", "RGB"),
        ("PA", "raw", "RGBA"),
        ("CMYK", "raw", "RGB"),
        ("RGB", "jpeg", "RGB"),
        ("YCbCr", "jpeg", "RGB"),
        ("YCbCr", "tiff_lzw", "RGB"),
    ],
)
def test_colours_agree_with_pillow(run, sample, mode, compression, becomes):
    path = run.folder / "in.tif"
    Image.open(sample).resize((45, 30)).convert(mode).save(path, compression=compression)
    assert_array_equal(run.load("in.tif"), Image.open(path).convert(becomes))


def test_bit_depths_and_white_as_zero(run, rng, tifffile):
    for bits in (1, 2, 4, 12, 14):
        levels = rng.integers(0, 2**bits, (5, 11)).astype("u1" if bits < 8 else "u2")
        tifffile.imwrite(run.folder / "in.tif", levels, bitspersample=bits)
        assert_array_equal(
            run.load("in.tif"), np.rint(levels / (2**bits - 1) * np.iinfo(levels.dtype).max)
        )
    tifffile.imwrite(run.folder / "in.tif", levels, photometric="miniswhite")
    assert_array_equal(run.load("in.tif"), 65535 - levels)


def test_a_fourth_sample_is_alpha_unless_it_is_declared_as_data(run, tifffile):
    pixels = np.array([[[40, 0, 0, 51], [0, 0, 0, 0]]], np.uint8)
    halved = {
        "unassalpha": [40, 0, 0, 26],
        "assocalpha": [200, 0, 0, 26],
        "unspecified": [20, 0, 0, 26],
    }
    for kind, expected in halved.items():
        tifffile.imwrite(run.folder / "in.tif", pixels, photometric="rgb", extrasamples=[kind])
        assert run.load("in.tif", "--size 1x1 --filter box").tolist() == [[expected]]
    assert "not alpha" in run.fails(3, "resize in.tif --scale 1 -o out.jpg")
    assert_array_equal(run.load("in.tif", "--scale 1 --channels rgb"), pixels[..., :3])
    cv2.imwrite(str(run.folder / "in.tif"), pixels)
    assert json.loads(run("info --json in.tif").stdout)[0]["alpha"]


def test_pages_are_a_batch_or_slices(each, rng, tifffile):
    pages = rng.integers(0, 65535, (4, 6, 8, 3), np.uint16)
    with tifffile.TiffWriter(each.folder / "in.tif") as file:
        for page in pages:
            file.write(page, photometric="rgb")
            file.write(page[::2, ::2], photometric="rgb", subfiletype=1)
    halve = "--scale 0.5 --filter nearest"
    assert_array_equal(each.load("in.tif", halve), pages[:, 1::2, 1::2])
    assert_array_equal(each.load("in.tif", f"{halve} --layout dhwc"), pages[1::2, 1::2, 1::2])
    grey = each.load("in.tif", "--scale 1 --channels grey")
    assert_allclose(grey, pages @ [0.299, 0.587, 0.114], atol=1)
    assert "one image" in each.fails(3, "resize in.tif --scale 1 -o out.png")


def test_pages_that_differ_give_the_first_and_a_warning(run):
    first, second = Image.new("L", (4, 4), 7), Image.new("L", (5, 4))
    first.save(run.folder / "in.tif", save_all=True, append_images=[second])
    assert b"only the first" in run("resize in.tif --scale 1 -o out.npy", warns=True).stderr
    assert_array_equal(np.load(run.folder / "out.npy"), first)


def test_a_stack_that_lost_pages_fails(run):
    page = Image.new("L", (40, 40))
    page.save(whole := io.BytesIO(), "TIFF", save_all=True, append_images=[page] * 3)
    for length in (whole.tell() // 2, whole.tell() * 3 // 4 + 20):
        (run.folder / "in.tif").write_bytes(whole.getvalue()[:length])
        assert "TIFF" in run.fails(3, "resize in.tif --scale 1 -o out.npy")


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "i8", "f2", "f4", "f8"])
def test_what_is_written(run, rng, tifffile, dtype):
    cases = [
        ("hw", (700, 400), 0),
        ("hwc", (5, 6, 3), 6),
        ("dhw", (3, 5, 7), 1),
        ("nhwc", (2, 5, 6, 7), 0),
    ]
    for layout, shape, level in cases:
        array = (rng.random(shape) * 200).astype(dtype)
        np.save(run.folder / "in.npy", array)
        piped = run(
            f"resize in.npy --layout {layout} --scale 1 --compression {level} --format tif -o -"
        )
        with tifffile.TiffFile(io.BytesIO(piped.stdout)) as file:
            assert_array_equal(file.asarray(), array, strict=True)
            assert file.pages[0].compression.name == ("ADOBE_DEFLATE" if level else "NONE")


def test_what_tiff_cannot_hold_or_give_is_named(run, tifffile):
    np.save(run.folder / "in.npy", np.zeros((2, 2, 65536), "u1"))
    assert "65535 channels" in run.fails(3, "resize in.npy --layout hwc --scale 1 -o out.tif")
    for array, options, cause in [("c8", {}, "complex"), ("u1", {"compression": "lerc"}, "LERC")]:
        tifffile.imwrite(run.folder / "in.tif", np.zeros((5, 5), array), **options)
        assert cause in run.fails(3, "resize in.tif --scale 1 -o out.npy")


def test_libtiffs_gpl_dependency_is_not_linked(run):
    assert b"libjbig" not in subprocess.check_output(["ldd", run.path])
    assert b"JBIG-KIT" not in run.path.read_bytes()
