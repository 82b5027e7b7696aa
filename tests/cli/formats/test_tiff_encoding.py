"""A TIFF keeps its compression, two levels, palette and resolution, and gives any one page."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageSequence
from test_tiff_loss import FORMS, GREY, RGB, SRGB, STACK, write_stack

BITS = np.add.outer(np.arange(40) // 7, np.arange(45) // 9) % 3 > 0
INDICES = (GREY % 7).astype("u1")
COLOURS = np.arange(3 * 256, dtype="u2").reshape(3, 256) * 83
TURN = "warp in.tif --rotate 180"
NEAREST = "resize in.tif --scale 0.5 --filter nearest"


@pytest.fixture
def path(run):
    return run.folder / "in.tif"


@pytest.fixture
def page(run, tifffile):
    """The first page of a file, with its samples as `data`."""

    def read(name):
        with tifffile.TiffFile(run.folder / name) as file:
            first = file.pages[0]
            return {tag.name: tag.value for tag in first.tags} | {"data": file.asarray()}

    return read


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
@pytest.mark.parametrize(
    ("old", "new"), [(1, 1), (5, 5), (8, 8), (32946, 8), (32773, 32773), (34925,) * 2, (50000,) * 2]
)
def test_a_lossless_compression_is_kept(run, path, page, tifffile, dtype, old, new):
    tifffile.imwrite(path, RGB.astype(dtype), compression=old, photometric="rgb")
    for option, expected in [("", new), ("--compression 0", 1), ("--compression 3", 8)]:
        run(f"{TURN} {option} -o out.tif")
        assert page("out.tif")["Compression"] == expected
        assert_array_equal(page("out.tif")["data"], RGB.astype(dtype)[::-1, ::-1], strict=True)


@pytest.mark.parametrize("mode", ["L", "RGB", "YCbCr"])
def test_jpeg_compression_stays_small_and_is_no_loss(run, path, page, mode):
    y, x = np.mgrid[:701, :403]
    picture = Image.fromarray(np.dstack([x // 2, y // 3, (x + y) // 5]).astype("u1"))
    picture.convert(mode).save(path, compression="jpeg", quality=90)
    before, size = run.load("in.tif")[::-1, ::-1], path.stat().st_size
    for option in ("--compression 6", "--dtype i16"):
        run(f"{TURN} {option} -o exact.tif")
        assert_array_equal(page("exact.tif")["data"], before)
    run(f"{TURN} --in-place")
    assert page("in.tif")["Compression"] == 7
    assert path.stat().st_size < 1.3 * size
    assert_allclose(np.array(Image.open(path), int), before, atol=6)


def test_a_jpeg_page_does_not_make_the_others_lossy(run, path, page, tifffile):
    tifffile.imwrite(path, RGB, compression="jpeg", metadata=None)
    tifffile.imwrite(path, RGB, append=True, metadata=None)
    run(f"{TURN} --in-place")
    assert_array_equal(tifffile.imread(path, key=1), RGB[::-1, ::-1])


@pytest.mark.parametrize("photometric", [0, 1])
@pytest.mark.parametrize("compression", ["raw", "group3", "group4", "packbits"])
def test_two_levels_stay_two_levels(run, path, compression, photometric):
    first, second = Image.fromarray(BITS), Image.fromarray(~BITS)
    options = {"compression": compression, "tiffinfo": {262: photometric}, "dpi": (100, 100)}
    first.save(path, save_all=True, append_images=[second], **options)
    run("resize in.tif --scale 0.5 -o grey.tif")
    grey = Image.open(run.folder / "grey.tif")
    assert (grey.mode, grey.info["compression"] == "raw") == ("L", compression == "raw")
    run(f"{TURN} --in-place")
    result = Image.open(path)
    for index, expected in enumerate([BITS, ~BITS]):
        result.seek(index)
        assert_array_equal(result, expected[::-1, ::-1], strict=True)
        assert result.info["compression"] == ("raw" if compression == "raw" else "group4")
        assert (result.tag_v2[262], result.info["dpi"]) == (photometric, (100, 100))


@pytest.mark.parametrize("name", ["in.pbm", "in.bmp"])
@pytest.mark.parametrize("options", ["", "--filter nearest --compression 9"])
def test_other_formats_of_two_levels(run, page, name, options):
    Image.fromarray(BITS).save(run.folder / name)
    run(f"warp {name} --rotate 180 {options} -o out.tif")
    assert_array_equal(page("out.tif")["data"], BITS[::-1, ::-1], strict=True)


def test_grey_that_happens_to_be_black_and_white_stays_grey(run, path, page):
    Image.fromarray(BITS).convert("L").save(path, compression="tiff_lzw")
    run(f"{TURN} -o out.tif")
    assert page("out.tif")["BitsPerSample"] == 8


@pytest.mark.parametrize("bits", [4, 8, 16])
def test_a_palette_goes_with_its_indices(run, path, page, rng, tifffile, bits):
    colours = rng.integers(0, 65536, (3, 1 << bits), "u2")
    indices = rng.integers(0, 1 << bits, (2, 16, 18)).astype("u2" if bits > 8 else "u1")
    tags = [(320, 3, colours.size, colours.ravel()), (34675, 7, len(SRGB), SRGB)]
    tifffile.imwrite(path, indices, bitspersample=bits, extratags=tags, compression=None)
    with tifffile.TiffFile(path, mode="r+b") as file:
        for each in file.pages:
            each.tags[262].overwrite(3)
    assert_array_equal(run.load("in.tif", "--scale 1 --filter nearest"), indices, strict=True)
    assert_array_equal(run.load("in.tif"), colours.T[indices] >> 8)
    run(f"{NEAREST} --in-place")
    result = page("in.tif")
    assert (result["PhotometricInterpretation"], result["InterColorProfile"]) == (3, SRGB)
    assert_array_equal(result["data"], indices[:, 1::2, 1::2])
    assert_array_equal(result["ColorMap"][:, : 1 << bits], colours)


@pytest.mark.parametrize("widening", [1, 256, 257])
def test_a_palette_of_8_bits_is_widened_to_white(run, path, page, tifffile, widening):
    tifffile.imwrite(path, INDICES, colormap=COLOURS % 256 * widening)
    run(f"{NEAREST} -o out.tif")
    assert_array_equal(page("out.tif")["ColorMap"], COLOURS % 256 * 257)


def test_pages_with_their_own_palettes_keep_their_colours(run, path, tifffile):
    for colours in (COLOURS, COLOURS[::-1]):
        tifffile.imwrite(path, INDICES, colormap=colours, append=True)
    expected = [COLOURS.T[INDICES] >> 8, COLOURS[::-1].T[INDICES] >> 8]
    assert_array_equal(run.load("in.tif", "--scale 1 --filter nearest"), expected)


@pytest.mark.parametrize("options", ["", "--filter nearest"])
def test_an_imagej_look_up_table_is_not_applied(run, path, page, tifffile, options):
    tifffile.imwrite(path, INDICES, imagej=True, colormap=COLOURS, resolution=(5, 4))
    run(f"{TURN} {options} -o out.tif")
    assert_array_equal(page("out.tif")["data"], INDICES[::-1, ::-1])
    assert_array_equal(page("out.tif")["ColorMap"], COLOURS)
    assert page("out.tif")["XResolution"] == (5, 1)
    run(f"{TURN} {options} --in-place")


@pytest.mark.parametrize("unit", [1, 2, 3])
def test_the_resolution_turns_with_the_page(run, path, page, tifffile, unit):
    options = {"resolution": (204, 98), "resolutionunit": unit, "extratags": [(274, 3, 1, 6)]}
    tifffile.imwrite(path, GREY, metadata=None, **options)
    run(f"{TURN} --in-place")
    result = page("in.tif")
    assert (result["XResolution"], result["YResolution"]) == ((98, 1), (204, 1))
    assert (result["ResolutionUnit"], result["data"].shape) == (unit, (18, 16))


def test_pages_of_unlike_resolution_are_still_a_stack(run, path, tifffile):
    for dpi in (100, 200):
        tifffile.imwrite(path, GREY, resolution=(dpi, dpi), append=True)
    assert_array_equal(run.load("in.tif"), [GREY, GREY])
    assert "resolution" in run.fails(3, f"{TURN} --in-place")


def pages_of(path):
    with Image.open(path) as file:
        return [
            (page.mode, page.info.get("dpi"), np.asarray(page).tolist())
            for page in ImageSequence.Iterator(file)
        ]


@pytest.mark.parametrize("output", ["-o out/", "--in-place --force", "-o a/ --also convert -o b/"])
@pytest.mark.parametrize("only_resolution", [False, True])
def test_a_document_keeps_its_unlike_pages(run, path, tifffile, output, only_resolution):
    pictures = [GREY, GREY, GREY] if only_resolution else [GREY, RGB[:9], BITS]
    with tifffile.TiffWriter(path) as writer:
        for dpi, picture in enumerate(pictures, 100):
            writer.write(picture, resolution=(dpi, dpi), metadata=None, compression=8)
    before = pages_of(path)
    run(f"convert in.tif --flip y {output}")
    written = path if "force" in output else run.folder / output.split()[1] / "in.tif"
    assert pages_of(written) == [(mode, dpi, rows[::-1]) for mode, dpi, rows in before]
    assert "also" not in output or pages_of(run.folder / "b/in.tif") == before


def test_unlike_series_of_tifffile_are_kept_without_thumbnails(run, path, tifffile):
    with tifffile.TiffWriter(path) as writer:
        writer.write(GREY)
        writer.write(GREY[::2], subfiletype=1)
        writer.write(RGB[:9].astype("u2"))
    run(f"{TURN} -o out.tif")
    with tifffile.TiffFile(run.folder / "out.tif") as file:
        first, second = (series.asarray() for series in file.series)
    assert_array_equal(first, GREY[::-1, ::-1], strict=True)
    assert_array_equal(second, RGB[8::-1, ::-1].astype("u2"), strict=True)
    assert "later page" in run.fails(3, f"{TURN} --in-place")


def test_a_page_that_fails_leaves_no_document(run, path, tifffile):
    for picture in [RGB, GREY[:3]]:
        tifffile.imwrite(path, picture, append=True, metadata=None)
    assert "crop" in run.fails(3, "convert in.tif --crop 8x8 -o out.tif")
    assert not (run.folder / "out.tif").exists()


def test_any_of_unlike_pages_can_be_picked(run, path, page, tifffile):
    with tifffile.TiffWriter(path) as writer:
        writer.write(GREY, metadata=None)
        writer.write(GREY[::2], subfiletype=1, metadata=None)
        writer.write(GREY.astype("c8"), metadata=None)
        writer.write(RGB[:9], compression="lzw", resolution=(50, 50), metadata=None)
    assert_array_equal(run.load("in.tif", "--scale 1 --frame 0"), GREY, strict=True)
    assert "complex" in run.fails(3, f"{TURN} --frame 1 -o out.tif")
    assert "it has 3," in run.fails(3, f"{TURN} --frame 3 -o out.tif")
    assert "its other pages" in run.fails(3, f"{TURN} --frame 2 --in-place")
    run(f"{TURN} --frame 2 -o out.tif")
    assert_array_equal(page("out.tif")["data"], RGB[8::-1, ::-1])
    assert (page("out.tif")["Compression"], page("out.tif")["XResolution"]) == (5, (50, 1))


@pytest.mark.parametrize("form", FORMS)
def test_any_plane_of_one_directory_can_be_picked(run, path, tifffile, form):
    write_stack(tifffile, path, form, STACK)
    for index in (0, 2, 5):
        assert_array_equal(run.load("in.tif", f"--scale 1 --frame {index}"), STACK[index])
    assert "it has 6," in run.fails(3, f"{TURN} --frame 6 -o out.tif")
    assert "its other pages" in run.fails(3, f"{TURN} --frame 0 --in-place")
