"""Reading and writing files, against Pillow, OpenCV and NumPy."""

import io
import json
import struct

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms


def test_raw(run, rng):
    array = rng.random((6, 8)).astype("f2")
    array.tofile(run.folder / "in.dat")
    assert_array_equal(run.load("in.dat@f16:6x8"), array)
    piped = run("resize - --raw f16:6x8 --crop 2x3+0+0 -o -", input=array.tobytes())
    assert piped.stdout == array[:3, :2].tobytes()
    message = run.fails(3, "resize in.dat --raw f16:6x9 --scale 1 -o out.raw")
    assert "108 bytes, but the file has 96" in message
    assert "--raw" in run.fails(3, "resize in.dat --scale 1 -o out.raw")


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_png_round_trip(run, rng, dtype, channels):
    image = rng.integers(0, np.iinfo(dtype).max, (7, 9, channels), dtype)
    cv2.imwrite(str(run.folder / "in.png"), image)
    assert_array_equal(
        np.atleast_3d(run.load("in.png")),
        image[..., [2, 1, 0, 3][:channels] if channels > 1 else [0]],
    )
    run("resize in.png --scale 1 -o out.png")
    written = cv2.imread(str(run.folder / "out.png"), cv2.IMREAD_UNCHANGED)
    assert_array_equal(np.atleast_3d(written), image)


def test_a_16_bit_image_is_scaled_to_8_bits(run):
    Image.fromarray(np.array([[256, 32768]], np.uint16)).save(run.folder / "in.png")
    assert run.load("in.png").tolist() == [[256, 32768]]
    assert run.load("in.png", "--scale 1 --dtype u8").tolist() == [[1, 128]]
    assert run.load("in.png", "--scale 1 --dtype u8 --gain 0.5").tolist() == [[128, 255]]
    for name, expected in [("a.png", [256, 32768]), ("a.tif", [256, 32768]), ("a.webp", [1, 128])]:
        run(f"resize in.png --scale 1 --lossless -o {name}")
        assert np.atleast_3d(Image.open(run.folder / name))[0, :, 0].tolist() == expected
    run("resize in.png --scale 1 --quality 100 -o out.jpg")
    assert_allclose(np.asarray(Image.open(run.folder / "out.jpg")), [[1, 128]], atol=1)


def test_tensors_as_images(run, rng):
    planes = rng.random((3, 5, 6), np.float32)
    np.save(run.folder / "in.npy", planes)
    message = run.fails(3, "resize in.npy --layout chw --scale 1 -o out.png")
    assert "--dtype" in message
    assert "--gain" in message
    run("resize in.npy --layout chw --scale 1 --dtype u8 --gain 255 -o out.png")
    assert_array_equal(Image.open(run.folder / "out.png"), np.rint(planes * 255).transpose(1, 2, 0))
    assert "one image" in run.fails(3, "resize in.npy --layout nhw --scale 1 --dtype u8 -o x.png")


@pytest.mark.parametrize(("option", "quality", "chroma"), [("", 90, 2), ("--quality 95", 95, 0)])
def test_jpeg_agrees_with_pillow(run, sample, option, quality, chroma):
    original = Image.open(sample)
    assert_array_equal(run.load(sample), original)
    run(f"resize --scale 1 {option} -o out.jpg", sample)
    original.save(expected := io.BytesIO(), "JPEG", quality=quality, subsampling=chroma)
    assert_array_equal(Image.open(run.folder / "out.jpg"), Image.open(expected))


def test_alpha_goes_over_the_background_in_jpeg(run):
    Image.new("RGBA", (16, 16), (200, 0, 0, 128)).save(run.folder / "in.png")
    for option, expected in [("", (227, 127, 127)), ("--background blue", (100, 0, 127))]:
        run(f"resize in.png --scale 1 {option} -o out.jpg")
        assert_allclose(Image.open(run.folder / "out.jpg").getpixel((8, 8)), expected, atol=2)


@pytest.mark.parametrize(
    "extension", ["jpg", "png", "bmp", "tga", "gif", "ppm", "hdr", "npy", "tif", "webp"]
)
def test_a_file_cut_short_fails(run, sample, extension):
    name = f"in.{extension}"
    image = Image.open(sample).resize((200, 150))
    if extension == "npy":
        np.save(run.folder / name, image)
    elif extension == "hdr":
        cv2.imwrite(str(run.folder / name), np.float32(image) / 255)
    else:
        image.save(run.folder / name)
    whole = (run.folder / name).read_bytes()
    assert run.load(name).shape == (150, 200, 3)
    for length in (0, 9, 20, len(whole) // 2, len(whole) - 100):
        (run.folder / name).write_bytes(whole[:length])
        assert name in run.fails(3, f"resize {name} --scale 1 -o out.npy", timeout=30)


def test_jpeg_damage(run, sample):
    whole = sample.read_bytes()
    stray = whole.replace(b"\xff\xdb", b"stray\xff\xdb", 1)  # libjpeg warns of these
    for harmless in (whole + b"trailing bytes", whole[:-2], stray):
        (run.folder / "in.jpg").write_bytes(harmless)
        assert_array_equal(run.load("in.jpg"), Image.open(sample))
    Image.open(sample).save(progressive := io.BytesIO(), "JPEG", progressive=True)
    scans = progressive.getvalue()
    for damaged in (whole[: len(whole) // 2] + b"\xff\xd9", scans[: scans.rindex(b"\xff\xda")]):
        (run.folder / "in.jpg").write_bytes(damaged)
        assert "damaged" in run.fails(3, "resize in.jpg --scale 1 -o out.png")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM"])
def test_content_decides_the_format(run, sample, kind):
    image = Image.open(sample).resize((30, 20))
    for name in ("in.PNG", "in.jpg", "in.npy", "in"):
        image.save(run.folder / name, kind)
        assert_array_equal(run.load(name), Image.open(run.folder / name).convert("RGB"))
    assert json.loads(run("info --json in.jpg").stdout)[0]["format"] == kind.lower().replace(
        "ppm", "pnm"
    )
    run("resize in --scale 1 -o OUT.WebP")
    assert Image.open(run.folder / "OUT.WebP").format == "WEBP"


@pytest.mark.parametrize("level", [0, 1, 6, 9])
def test_png_compression(run, sample, level):
    run(f"resize --scale 1 --compression {level} -o out.png", sample)
    Image.open(run.folder / "out.png").verify()
    assert_array_equal(Image.open(run.folder / "out.png"), Image.open(sample))
    Image.open(sample).save(theirs := io.BytesIO(), "PNG", compress_level=level)
    assert 0.5 < (run.folder / "out.png").stat().st_size / theirs.tell() < 1.3


def test_a_palette_png_with_transparency(run):
    image = Image.fromarray(np.array([[0, 1, 2, 3]], np.uint8), "P")
    image.putpalette(range(10, 130, 10))
    image.save(run.folder / "in.png", transparency=bytes([0, 7, 200]))
    expected = [[10, 20, 30, 0], [40, 50, 60, 7], [70, 80, 90, 200], [100, 110, 120, 255]]
    assert run.load("in.png").tolist() == [expected]


def test_grey_with_alpha(run):
    Image.new("LA", (16, 16), (100, 51)).save(run.folder / "in.png")
    flat = 100 * 0.2 + 255 * 0.8
    expected = {"png": [100, 51], "tif": [100, 51], "webp": [100, 100, 100, 51]}
    for extension, pixel in (expected | {"jpg": flat, "pgm": flat, "ppm": [flat] * 3}).items():
        run(f"resize in.png --scale 0.5 {'--lossless' * (extension == 'webp')} -o out.{extension}")
        assert_array_equal(np.asarray(Image.open(run.folder / f"out.{extension}"))[4, 4], pixel)


@pytest.mark.parametrize("space", ["CMYK", "YCCK"])
def test_a_cyan_jpeg(run, space):
    imagecodecs = pytest.importorskip("imagecodecs")
    adobe_cyan = np.full((16, 16, 4), (0, 255, 255, 255), np.uint8)
    content = imagecodecs.jpeg8_encode(adobe_cyan, 95, colorspace="CMYK", outcolorspace=space)
    assert content[content.index(b"Adobe") + 11] == {"CMYK": 0, "YCCK": 2}[space]
    (run.folder / "in.jpg").write_bytes(content)
    assert_allclose(run.load("in.jpg")[8, 8], (0, 255, 255), atol=2)


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP"])
def test_an_animation_gives_its_first_frame_and_a_warning(run, kind):
    first, second = (Image.new("RGB", (8, 6), colour) for colour in ("red", "blue"))
    first.save(run.folder / "in", kind, save_all=True, append_images=[second], lossless=True)
    warning = "it is an animation, and only its first frame is used"
    done = run("resize in --scale 1 --channels rgb -o out.npy --report report.json", warns=True)
    assert done.stderr.decode() == f"gpuproc: in: warning: {warning}\n"
    assert run.report()["files"][0]["warning"] == warning
    assert_array_equal(np.load(run.folder / "out.npy"), first)
    assert json.loads(run("info in --json").stdout)[0]["frames"] == 2
    assert "1 later frame" in run.fails(3, "resize in --scale 2 --in-place --format tif -o in")


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L"])
def test_webp_agrees_with_pillow(run, rng, sample, mode):
    image = Image.open(sample).resize((61, 40)).convert(mode)
    if mode == "RGBA":
        image.putalpha(Image.fromarray(rng.integers(0, 3, (40, 61), np.uint8) * 127))
    image.save(run.folder / "in.png")
    run("resize in.png --scale 1 --lossless -o exact.webp")
    assert_array_equal(Image.open(run.folder / "exact.webp").convert(mode), image)
    for quality in (30, 90):
        run(f"resize in.png --scale 1 --quality {quality} -o out.webp")
        assert_array_equal(run.load("out.webp"), Image.open(run.folder / "out.webp"))
        image.save(theirs := io.BytesIO(), "WEBP", quality=quality)
        assert (run.folder / "out.webp").stat().st_size == pytest.approx(theirs.tell(), rel=0.1)
    assert "16383, not 16384" in run.fails(3, "resize in.png --size 16384x1 -o wide.webp")


def photoshop(planes, mode, layers=b"", runs=False, resources=b""):
    head = struct.pack(">4sH6xHIIHHI", b"8BPS", 1, *planes.shape, planes.itemsize * 8, mode, 0)
    rows = [row.astype(row.dtype.newbyteorder(">")).tobytes() for plane in planes for row in plane]
    if runs:
        rows = [
            bytes([len(row) - 1]) + row if len(set(row)) > 1 else bytes([257 - len(row), row[0]])
            for row in rows
        ]
        rows.insert(0, np.array([len(row) for row in rows], ">u2").tobytes())
    sections = b"".join(struct.pack(">I", len(part)) + part for part in (resources, layers))
    return head + sections + struct.pack(">H", runs) + b"".join(rows)


@pytest.mark.parametrize("runs", [False, True])
def test_psd(run, rng, runs):
    planes = rng.integers(0, 256, (4, 4, 5), np.uint8)
    planes[:, 0] = 9
    resources = b"8BIM\3\xe8\2ab\0\0\0\0\1x\0" + b"8BIM\4\x0f\0\0"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    resources += struct.pack(">I", len(profile)) + profile
    for mode in (1, 4, 3):
        (run.folder / "in.psd").write_bytes(photoshop(planes[:mode], mode, b"", runs, resources))
        image = Image.open(run.folder / "in.psd")
        assert_array_equal(run.load("in.psd"), image.convert("RGB") if mode == 4 else image)
    run("resize in.psd --scale 1 -o out.jpg")
    assert Image.open(run.folder / "out.jpg").info["icc_profile"] == image.info["icc_profile"]
    over_white = np.full((4, 2, 2), np.reshape([65535, 52428, 55705, 13107], (4, 1, 1)), np.uint16)
    for layers, pixel in [(1, [65535, 52428, 55705]), (-1, [65535, 0, 16385, 13107])]:
        content = photoshop(over_white, 3, struct.pack(">Ih", 2, layers), runs)
        (run.folder / "in.psd").write_bytes(content)
        assert run.load("in.psd")[1, 1].tolist() == pixel
    (run.folder / "in.psd").write_bytes(photoshop(over_white // 2, 3, runs=runs))
    assert_array_equal(run.load("in.psd")[0, 0], over_white[:, 0, 0] // 2)  # too dark for that
    (run.folder / "in.psd").write_bytes(content[:-1])
    assert "cut short" in run.fails(3, "resize in.psd --scale 1 -o x.png")


def bitmap(bits, compression, rows, os2=False):
    """4x3, with colour i being (i, 2i, 3i)."""
    palette = b"".join(bytes([3 * i, 2 * i, i, 0][: 4 - os2]) for i in range(16))
    fields = (
        struct.pack("<IHHHH", 12, 4, 3, 1, bits)
        if os2
        else struct.pack("<IiiHHI20x", 40, 4, 3, 1, bits, compression)
    )
    return struct.pack("<2s8xI", b"BM", 14 + len(fields + palette)) + fields + palette + rows


@pytest.mark.parametrize(
    "content",
    [
        bitmap(8, 1, b"\0\3\1\2\x0f\0\1\4\0\0" + b"\0\2\2\1" + b"\2\5\0\1"),
        bitmap(4, 2, b"\0\3\x12\xf0\1\x40\0\0" + b"\0\2\2\1" + b"\2\x55\0\1"),
        bitmap(4, 0, b"\x12\xf4\0\0" + bytes(4) + b"\0\x55\0\0", os2=True),
    ],
)
def test_bmp_runs_jumps_and_old_palettes(run, content):
    (run.folder / "in.bmp").write_bytes(content)
    indices = np.array([[0, 0, 5, 5], [0, 0, 0, 0], [1, 2, 15, 4]])
    assert_array_equal(run.load("in.bmp"), indices[..., None] * [1, 2, 3])
    (run.folder / "in.bmp").write_bytes(content[:-3])
    assert "cut short" in run.fails(3, "resize in.bmp --scale 1 -o x.png")


def test_a_grey_bmp_stays_grey_and_a_mirrored_tga_is_turned(run, rng):
    grey = rng.integers(0, 256, (3, 5), np.uint8)
    Image.fromarray(grey).save(run.folder / "in.bmp")
    assert_array_equal(run.load("in.bmp"), grey)
    head = struct.pack("<2xB9xHHBB", 3, 5, 3, 8, 0x30)
    (run.folder / "in.tga").write_bytes(head + grey.tobytes())
    assert_array_equal(run.load("in.tga"), grey[:, ::-1])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"P5 # a comment\n3 1\n15\n\x00\x05\x0f", [[0, 85, 255]]),
        (b"P5\n2 1\n1023\n\x01\x00\x03\xff\n", [[16400, 65535]]),
        (b"P5\r\n2 1\r\n255\r\n\x07\x08", [[7, 8]]),
        (b"P5\r2 1\r255\r\n\x08", [[10, 8]]),
        (b"P1\n3 2\n01 0 # one\r\n110", [[255, 0, 255], [0, 0, 255]]),
        (b"P4 9 2\n\x80\x80\x7f\x00", [[0, *[255] * 7, 0], [255, *[0] * 7, 255]]),
        (b"P2\r\n2 1\r\n65535\r\n256\r\n32768\r\n", [[256, 32768]]),
        (b"P3 1 1 3 0 1 3", [[[0, 85, 255]]]),
        (b"Pf\n1 2\n1.0\n" + struct.pack(">2f", 1.5, -2), [[-2], [1.5]]),
        (b"PF\n1 1\n-4e-3\n" + struct.pack("<3f", 1, 2, 3), [[[1, 2, 3]]]),
    ],
)
def test_pnm_and_pfm(run, content, expected):
    (run.folder / "in").write_bytes(content)
    assert run.load("in").tolist() == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"P2 2 1 9 1", "after 1 of its 2"),
        (b"P2 2 1 9 1 10", "sample 1 is not a number from 0 to 9"),
        (b"P5 2 1 255\nabcd", "2 bytes follow"),
        (b"P5 0 1 255\n", "empty shape"),
        (b"P5 1 1 0\na", "maximum"),
        (b"Pf 1 1 x\nabcd", "scale"),
    ],
)
def test_damaged_pnm(run, content, cause):
    (run.folder / "in").write_bytes(content)
    assert cause in run.fails(3, "resize in --scale 1 -o out.npy")


@pytest.mark.parametrize(("name", "dtype"), [("a.pnm", "u1"), ("a.pnm", "u2"), ("a.pfm", "f4")])
def test_pnm_and_pfm_are_written(run, rng, name, dtype):
    for shape in [(4, 5), (4, 5, 3)]:
        array = (rng.random(shape) * 999).astype("u2").astype(dtype)
        np.save(run.folder / "in.npy", array)
        run(f"resize in.npy --scale 1 -o {name}")
        written = cv2.imread(str(run.folder / name), cv2.IMREAD_UNCHANGED)
        assert_array_equal(np.atleast_3d(written)[..., ::-1], np.atleast_3d(array), strict=True)
    assert "--channels grey" in run.fails(3, "resize in.npy --scale 1 --dtype u8 -o a.pgm")


def tiff_with(*tags):
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags)
    return b"II*\0\x08\0\0\0" + struct.pack("<H", len(tags)) + entries + bytes(4)


LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 12345\n"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("x.jpg", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC"),
        ("x.HEIC", b"\0\0\0\x18ftypmif1\0\0\0\0miafavif", "AVIF"),
        ("x", b"\0\0\0\x14ftypcrx \0\0\0\1crx ", "camera RAW"),
        ("x.tif", b"II*\0\x10\0\0\0CR\2\0", "camera RAW"),
        ("x.tif", tiff_with((254, 1), (271, 0), (330, 99)), "camera RAW"),
        ("x.tif", tiff_with(*[(1000 + i, 0) for i in range(99)], (50706, 0x401)), "camera RAW"),
        ("x.NEF", tiff_with((256, 1)), "camera RAW"),
        ("x", b"FUJIFILMCCD-RAW 0201", "camera RAW"),
        ("x", b"\xff\x0a\xfa", "JPEG XL"),
        ("x", b"P7\nWIDTH 1\n", "PAM"),
        ("x", b"v/1\1\2\0\0\0", "OpenEXR"),
        ("x", bytes(128) + b"DICM", "DICOM"),
        *((name, LFS, "git lfs pull") for name in ("x.png", "x.npy", "x.fvecs", "x.raw")),
        ("x.jpg", b"", "empty"),
        ("x.jpg", b"<!DOCTYPE html>", "named as jpeg"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named_and_fails_in_a_folder(run, name, content, cause):
    (run.folder / "in").mkdir()
    (run.folder / "in" / name).write_bytes(content)
    message = run.fails(3, "resize in --scale 1 -o out/")
    assert f"in/{name}: " in message
    assert cause in message
