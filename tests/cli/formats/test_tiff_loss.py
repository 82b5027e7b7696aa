"""TIFFs that are easily read in part or wrongly, and what the reader says that it leaves out."""

import io
import resource
import struct

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms

GREY = np.arange(16 * 18, dtype="u2").reshape(16, 18) * 200
RGB = np.stack([GREY // 256, GREY % 256, GREY // 300], -1).astype("u1")
STACK = np.stack([GREY + i for i in range(6)])
IN_PLACE = "resize in.tif --scale 0.5 --in-place -o in.tif"
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.fixture
def path(run):
    return run.folder / "in.tif"


def refusal(run, *more):
    """What --in-place says, having left the file alone."""
    before = (run.folder / "in.tif").read_bytes()
    message = run.fails(3, IN_PLACE, *more)
    assert (run.folder / "in.tif").read_bytes() == before
    assert "would lose" in message
    return message


def unreadable(run):
    message = run.fails(3, "resize in.tif --scale 1 -o out.npy")
    assert "in.tif" in message
    return message


def patch(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def retag(tifffile, path, **values):
    with tifffile.TiffFile(path, mode="r+b") as file:
        for name, value in values.items():
            file.pages[0].tags[name].overwrite(value)


def by_hand(tags, before, after=b""):
    """One directory of (tag, type, count, value), with data on either side."""
    entries = b"".join(struct.pack("<HHII", *tag) for tag in sorted(tags))
    head = b"II*\0" + struct.pack("<I", 8 + len(before))
    return head + before + struct.pack("<H", len(tags)) + entries + bytes(4) + after


def grey_tags(bits=16, more=()):
    values = {256: 18, 257: 16, 258: bits, 259: 1, 262: 1, 273: 8, 279: 36 * bits} | dict(more)
    return [(tag, 4, 1, value) for tag, value in values.items()]


def write_stack(tifffile, path, form, stack):
    """With one directory."""
    planes, samples = len(stack), stack.tobytes()
    if form == "stk":
        times = struct.pack("<6I", 1, 1, 2451545, 0, 2451545, 0) * planes
        end = 8 + len(samples)
        tags = [(33628, 4, 2, end), (33629, 5, planes, end + 16)]
        settings = struct.pack("<4I", 0, 1, 1, 0)
        path.write_bytes(by_hand(grey_tags() + tags, samples + settings + times))
        assert_array_equal(tifffile.imread(path), stack)
    elif form == "nih":
        header = (bytes(260) + struct.pack("<H", planes)).ljust(512, b"\0")
        tags = [*grey_tags(more={273: 520}), (43314, 1, 256, 8)]
        path.write_bytes(by_hand(tags, header + samples))
    else:
        options = {"imagej": form[:-1] == "imagej", "byteorder": form[-1]}
        tifffile.imwrite(path, stack, truncate=True, **options)


FORMS = ["imagej>", "imagej<", "shaped>", "shaped<", "stk", "nih"]


@pytest.mark.parametrize("form", FORMS)
def test_a_stack_with_one_directory_is_read_whole(run, path, tifffile, form):
    write_stack(tifffile, path, form, STACK)
    assert_array_equal(run.load("in.tif"), STACK, strict=True)
    changed = STACK.copy()
    changed[-1, -1, -1] += 1
    write_stack(tifffile, run.folder / "b.tif", form, changed)
    run("compare in.tif b.tif", status=1)
    if form[-1] in "<>":
        run(f"{IN_PLACE} --filter nearest")
        assert_array_equal(tifffile.imread(path), STACK[:, 1::2, 1::2])
    else:
        assert {"s": "MetaMorph", "n": "43314"}[form[0]] in refusal(run)


@pytest.mark.parametrize(
    "options",
    [{"rowsperstrip": 5, "bigtiff": True}, {"planarconfig": "separate", "rowsperstrip": 7}],
)
def test_such_a_stack_in_colour_and_in_strips(run, path, rng, tifffile, options):
    stack = rng.random((2, 3, 16, 18, 3), "f4")
    stored = np.moveaxis(stack, -1, 2) if "planarconfig" in options else stack
    tifffile.imwrite(path, stored, truncate=True, photometric="rgb", byteorder=">", **options)
    assert_array_equal(run.load("in.tif"), stack.reshape(6, 16, 18, 3))
    if "planarconfig" in options:
        assert "tifffile shape" in refusal(run)
    run(f"{IN_PLACE} --filter nearest --force")
    assert_array_equal(tifffile.imread(path), stack[:, :, 1::2, 1::2])


def test_several_such_stacks_in_one_file(run, path, tifffile):
    for part in (STACK, STACK[::-1]):
        tifffile.imwrite(path, part, truncate=True, append=True)
    assert_array_equal(run.load("in.tif"), [*STACK, *STACK[::-1]])


@pytest.mark.parametrize("form", ["imagej>", "shaped<"])
@pytest.mark.parametrize("missing", [1, GREY.nbytes, 5 * GREY.nbytes - 30])
def test_such_a_stack_fails_if_it_is_cut_short(run, path, tifffile, form, missing):
    write_stack(tifffile, path, form, STACK)
    path.write_bytes(path.read_bytes()[:-missing])
    assert "cut short" in unreadable(run)


def test_a_compressed_metamorph_stack_is_refused(run, path):
    plane = bytes([129, 7]) * 5
    tags = [*grey_tags(more={259: 32773, 279: len(plane)}), (33629, 5, 2, 28)]
    path.write_bytes(by_hand(tags, plane * 2 + bytes(48)))
    assert "compressed" in unreadable(run)


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_page_copied_with_its_stacks_description(run, path, compression):
    Image.fromarray(GREY).save(path, description="ImageJ=1.54\nimages=6\n", compression=compression)
    assert b"more images" in run("resize in.tif --scale 1 -o out.npy", warns=True).stderr
    assert_array_equal(np.load(run.folder / "out.npy"), GREY)


@pytest.mark.parametrize("options", [{}, {"bigtiff": True}, {"compression": "zlib"}])
@pytest.mark.parametrize("damage", ["cut link", "half link", "end", "loop", "beyond", "header"])
def test_a_damaged_chain_fails(run, path, tifffile, options, damage):
    tifffile.imwrite(path, STACK, **options)
    with tifffile.TiffFile(path) as file:
        form, page = file.tiff, file.pages[3]
        link = page.offset + form.tagnosize + len(page.tags) * form.tagsize
        targets = {"end": 0, "loop": file.pages[1].offset, "beyond": 10**6, "header": 2}
    if damage in targets:
        patch(path, link, struct.pack(form.offsetformat, targets[damage]))
    else:
        path.write_bytes(path.read_bytes()[: link + 2 * (damage == "half link")])
    assert "cut short" in unreadable(run)


def test_a_later_page_that_cannot_be_read_fails(run, path, tifffile):
    tifffile.imwrite(path, STACK)
    with tifffile.TiffFile(path, mode="r+b") as file:
        file.pages[4].tags["Compression"].overwrite(999)
    assert "compression 999" in unreadable(run)


def srgb_of(lab, white=(0.9642, 1, 0.8249)):
    """By the CIE's formula, Bradford's adaptation and the matrix of the sRGB standard."""
    f = (lab[..., :1] + 16) / 116 + lab[..., 1:] @ [[1 / 500, 0, 0], [0, 0, -1 / 200]]
    xyz = np.where(f > 6 / 29, f**3, (116 * f - 16) * 27 / 24389) * white
    cones = np.array([[8951, 2664, -1614], [-7502, 17135, 367], [389, -685, 10296]])
    gains = (cones @ [0.950456, 1, 1.089058]) / (cones @ white)
    matrix = [[3.24097, -1.537383, -0.498611], [-0.969244, 1.875968, 0.041555]]
    matrix = np.array([*matrix, [0.05563, -0.203977, 1.056972]])
    light = (xyz @ (matrix @ np.linalg.inv(cones) @ np.diag(gains) @ cones).T).clip(0, 1)
    return np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("kind", ["cielab", "icclab", "cielab with D65"])
def test_lab(run, path, rng, tifffile, dtype, kind):
    white = np.iinfo(dtype).max
    unit = (white + 1) // 256
    levels = rng.integers(-90 * unit, 90 * unit, (9, 256, 4))
    levels[..., 0] = np.arange(256) * unit
    levels[0, :, 1:3] = 0
    lab = levels[..., :3] / [(255 * unit if kind == "icclab" else white) / 100, unit, unit]
    levels[..., 1:3] += 128 * unit * (kind == "icclab")
    levels = levels.astype(dtype)
    tags = [(318, 5, 2, (3127, 10000, 3290, 10000))] * ("D65" in kind)
    tifffile.imwrite(path, levels, photometric="rgb", extrasamples=[2], extratags=tags)
    retag(tifffile, path, PhotometricInterpretation=9 if kind == "icclab" else 8)
    result = run.load("in.tif")
    assert result.dtype == dtype
    expected = srgb_of(lab, (0.950456, 1, 1.089058)) if tags else srgb_of(lab)
    assert_allclose(result[..., :3], expected * white, atol=0.51 if dtype == "u1" else 2)
    assert_array_equal(result[..., 3], levels[..., 3])
    assert_array_equal(result[0, :, :2], result[0, :, 1:3])
    assert "Lab" in refusal(run)


def test_lab_agrees_with_little_cms(run, path):
    picture = Image.fromarray(RGB // 2 + 64).convert("LAB")
    picture.putpixel((0, 0), (128, 128, 128))
    picture.save(path)
    result = run.load("in.tif")
    assert result[0, 0].tolist() == [119] * 3
    profiles = ImageCms.createProfile("LAB"), ImageCms.createProfile("sRGB")
    exact = ImageCms.buildTransform(*profiles, "LAB", "RGB", flags=ImageCms.Flags.NOOPTIMIZE)
    assert_allclose(result.astype(int), np.array(exact.apply(Image.open(path))), atol=1)


@pytest.mark.parametrize(
    ("photometric", "extras", "pixel", "expected"),
    [
        ("rgb", [1, 0], [50, 50, 50, 64, 7], [199, 199, 199, 64]),
        ("rgb", [2, 0, 0], [1, 2, 3, 64, 7, 8], [1, 2, 3, 64]),
        ("minisblack", [1, 0], [50, 64, 7], [199, 64]),
        ("separated", [0, 2], [255, 0, 0, 0, 7, 64], [0, 255, 255, 64]),
    ],
)
def test_alpha_among_extra_samples(run, path, tifffile, photometric, extras, pixel, expected):
    pixels = np.full((8, 9, len(pixel)), pixel, "u1")
    tifffile.imwrite(path, pixels, photometric=photometric, extrasamples=extras)
    for name in ("out.tif", "out.png"):
        assert b"extra channels" in run(f"resize in.tif --scale 1 -o {name}", warns=True).stderr
        assert (np.array(Image.open(run.folder / name)) == expected).all()
    assert "its extra channels" in refusal(run, "--colour", "srgb")


def test_bands_beside_rgb_are_kept_and_stay_rgb(run, path, rng, tifffile):
    bands = rng.integers(0, 255, (8, 10, 5), "u1")
    tifffile.imwrite(path, bands, photometric="rgb", extrasamples=[0, 2])
    assert_array_equal(run.load("in.tif"), bands)
    assert "a channel is alpha" in refusal(run)
    tifffile.imwrite(path, bands, photometric="rgb", extrasamples=[0, 0])
    run(f"{IN_PLACE} --filter nearest")
    with tifffile.TiffFile(path) as file:
        assert file.pages[0].photometric.name == "RGB"
        assert_array_equal(file.asarray(), bands[1::2, 1::2])


@pytest.mark.parametrize("dtype", ["i1", "i2", "u4", "i4", "i8", "f2", "f4", "f8"])
def test_white_as_zero_in_every_type(run, path, tifffile, dtype):
    is_float = dtype[0] == "f"
    pixels = (np.arange(24).reshape(3, 4, 2) / (32 if is_float else 1)).astype(dtype)
    grey = pixels[..., 0]
    expected = 1 - grey if is_float else np.iinfo(dtype).max + np.iinfo(dtype).min - grey
    tifffile.imwrite(path, grey, photometric="miniswhite")
    assert_array_equal(run.load("in.tif"), expected, strict=True)
    tifffile.imwrite(path, pixels, photometric="miniswhite", extrasamples=[2])
    assert_array_equal(run.load("in.tif"), np.dstack([expected, pixels[..., 1]]))


def test_white_as_zero_is_inverted_after_alpha_is_divided_out(run, path, tifffile):
    pixels = np.full((2, 2, 2), [40, 51], "u1")
    tifffile.imwrite(path, pixels, photometric="miniswhite", extrasamples=[1])
    assert run.load("in.tif")[0, 0].tolist() == [55, 51]


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("no_data", [0, -9999])
def test_sparse_tiles(run, path, tifffile, compression, no_data):
    """The picture is far larger than its file could otherwise hold."""
    tile = np.full((16, 16), 5, "f4")
    tiles = (tile if i in (0, 200) else None for i in range(132 * 132))
    options = {"extratags": [(42113, 2, 0, str(no_data))] * bool(no_data), "tile": (16, 16)}
    tifffile.imwrite(
        path, tiles, shape=(2100, 2100), dtype="f4", compression=compression, **options
    )
    expected = np.full((2100, 2100), no_data, "f4")
    expected[:16, :16] = expected[16:32, 68 * 16 : 69 * 16] = 5
    assert_array_equal(run.load("in.tif"), expected)


@pytest.mark.parametrize("rows", [4, 16])
def test_sparse_strips(run, path, tifffile, rows):
    tifffile.imwrite(path, RGB, rowsperstrip=rows)
    with tifffile.TiffFile(path) as file:
        offsets, sizes = file.pages[0].dataoffsets, file.pages[0].databytecounts
    retag(tifffile, path, StripOffsets=(0, *offsets[1:]), StripByteCounts=(0, *sizes[1:]))
    expected = RGB.copy()
    expected[:rows] = 0
    assert_array_equal(run.load("in.tif"), expected)


def test_a_table_of_tiles_that_is_too_short_is_not_sparse(run, path, tifffile):
    tifffile.imwrite(path, GREY, tile=(16, 16))
    with tifffile.TiffFile(path) as file:
        offsets, sizes = file.pages[0].dataoffsets, file.pages[0].databytecounts
    retag(tifffile, path, TileOffsets=offsets[:1], TileByteCounts=sizes[:1])
    assert "damaged" in unreadable(run)


def test_a_predictor_is_never_ignored(run, path):
    for bits, compression in [(12, 1), (12, 8), (4, 32773), (16, 1), (8, 32773)]:
        path.write_bytes(by_hand(grey_tags(bits, {259: compression, 317: 2}), bytes(600)))
        assert "predictor" in unreadable(run)


def tagged(tag, kind, value):
    return {"extratags": [(tag, kind, len(value), value)]}


LOSSES = [
    ("GeoTIFF", GREY, tagged(33550, 12, (30.0, 30.0, 0.0))),
    ("no-data", GREY, tagged(42113, 2, "-1")),
    ("GDAL metadata", GREY, tagged(42112, 2, "<GDALMetadata>")),
    ("RPCs", GREY, tagged(50844, 12, (1.0, 2.0))),
    ("shape", GREY, {"metadata": None, "description": '{"shape": [3, 4]}'}),
    ("ImageJ", GREY, tagged(50839, 1, b"IJIJ")),
    ("damaged XMP", GREY, tagged(700, 1, b"<x:xmpmeta")),
    ("damaged IPTC", GREY, tagged(33723, 7, b"\x1c\2\0\0\x20\0\4")),
    ("damaged Photoshop", GREY, tagged(34377, 1, b"8BIM\4\4\0\0\0\0\1\0")),
    ("Photoshop paths", GREY, tagged(34377, 1, b"8BIM\7\xd0\0\0\0\0\0\2ab")),
    ("Photoshop layers", GREY, tagged(37724, 7, b"Adobe Photoshop Document Data Block\0")),
    ("tag 65001", GREY, tagged(65001, 3, (0,))),
    ("look-up table", GREY, {"extratags": [(320, 3, 3, (1, 2, 3))]}),
    ("palette", RGB[..., 0], {"colormap": np.tile(np.arange(256, dtype="u2") * 257, (3, 1))}),
    ("bits beyond 8", RGB[..., 0], {"colormap": np.tile(np.arange(256, dtype="u2") * 99, (3, 1))}),
    ("YCbCr", RGB, {"photometric": "ycbcr", "subsampling": (1, 1)}),
    ("premultiplied", np.dstack([GREY] * 4), {"photometric": "rgb", "extrasamples": [1]}),
    ("12-bit", GREY // 16, {"bitspersample": 12}),
    ("white-is-zero", GREY, {"photometric": "miniswhite"}),
    ("not RGB", RGB, {"photometric": "minisblack", "planarconfig": "contig"}),
]


@pytest.mark.parametrize(("name", "array", "options"), LOSSES, ids=[row[0] for row in LOSSES])
def test_in_place_names_what_it_would_lose(run, path, tifffile, name, array, options):
    tifffile.imwrite(path, array, **options)
    assert name in refusal(run)


def test_losses_beyond_the_first_directory(run, path, tifffile):
    for name, options in [
        ("artist", tagged(315, 2, "Someone")),
        ("later pages' colour profile", {"iccprofile": SRGB[:-1] + b"x"}),
        ("lack of a colour profile", {}),
    ]:
        tifffile.imwrite(path, RGB, iccprofile=SRGB)
        tifffile.imwrite(path, RGB, append=True, **options)
        assert name in refusal(run)
    path.write_bytes(by_hand(grey_tags(more={34665: 10**6}), GREY.tobytes()))
    assert "would lose a part of its EXIF;" in refusal(run)
    tifffile.imwrite(path, STACK)
    path.write_bytes(path.read_bytes() + b"a note")
    assert "its trailing data" in refusal(run)
    path.write_bytes(by_hand(grey_tags(more={330: 10**6}), GREY.tobytes()))
    assert "damaged SubIFD" in refusal(run)


def test_plain_files_lose_nothing(run, path, tifffile, sitk):
    picture = Image.fromarray(RGB)
    writers = [
        lambda: picture.save(path),
        lambda: picture.save(path, compression="tiff_lzw", icc_profile=SRGB, tiffinfo={274: 6}),
        lambda: picture.save(path, save_all=True, append_images=[picture] * 2),
        lambda: cv2.imwrite(str(path), RGB),
        lambda: sitk.WriteImage(sitk.GetImageFromArray(STACK), path),
        lambda: tifffile.imwrite(path, STACK),
        lambda: tifffile.imwrite(path, np.stack([RGB] * 5), rowsperstrip=3, byteorder=">"),
        lambda: tifffile.imwrite(path, np.stack([RGB] * 5), bigtiff=True),
        lambda: tifffile.imwrite(path, STACK, tile=(16, 16), compression="zlib", predictor=True),
        lambda: tifffile.imwrite(path, GREY, **tagged(315, 2, "  ")),
    ]
    for write in writers:
        write()
        for shape in ([8, 9], [4, 4]):  # the second time, the file is our own
            run(f"resize in.tif --size {shape[1]}x{shape[0]} --fit stretch --in-place -o in.tif")
            assert list(tifffile.imread(path, key=0).shape[:2]) == shape


@pytest.mark.unsanitized("its limit is on the time of an ordinary build")
def test_many_subifds_take_linear_time(run, tifffile):
    for name, last in [("a.tif", 0), ("b.tif", 1)]:
        with tifffile.TiffWriter(run.folder / name) as writer:
            writer.write(np.zeros((6000, 2, 2), "u1"), subifds=1)
            levels = np.zeros((6000, 1, 2), "u1")
            levels[-1] = last
            writer.write(levels, subfiletype=1)
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    run("compare a.tif b.tif", status=1)
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before < 4


MEMBERS = {
    "2 later pages": ({}, {}),
    "2 thumbnails or pyramid levels": ({}, {"subfiletype": 1}),
    "2 masks": ({}, {"subfiletype": 4, "photometric": "mask"}),
    "2 pictures in SubIFDs": ({"subifds": 2}, {"subfiletype": 1}),
}


@pytest.mark.parametrize("name", MEMBERS)
def test_pictures_that_the_tensor_leaves_out(run, path, tifffile, name):
    def content(last, **options):
        first, later = MEMBERS[name]
        with tifffile.TiffWriter(file := io.BytesIO(), **options) as writer:
            writer.write(GREY, **first)
            writer.write(np.ones((8, 9), bool), **later)
            writer.write(np.full((4, 5), last), **later)
        return file.getvalue()

    path.write_bytes(content(True))
    assert name in refusal(run)
    for last, status in [(True, 0), (False, 1)]:
        (run.folder / "b.tif").write_bytes(content(last, bigtiff=True, byteorder=">"))
        run("compare in.tif b.tif", status=status)
