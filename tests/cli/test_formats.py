"""Reading and writing files, against Pillow, OpenCV and NumPy."""

import io
import json
import struct

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps

DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f2", "f4", "f8"]
MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


def like(result, image):
    """Pillow's samples, with the result's channels."""
    return np.asarray(image.convert(MODES[result.shape[2] if result.ndim == 3 else 1]))


@pytest.mark.parametrize("dtype", DTYPES)
def test_npy_is_written_as_numpy_writes_it(run, rng, dtype):
    for shape in [(5,), (1000, 2, 3)]:
        run.resize((rng.random(shape) * 100).astype(dtype), "--scale 1")
        assert (run.folder / "result.npy").read_bytes() == (run.folder / "input.npy").read_bytes()


def test_npy_variants(run, rng):
    array = rng.random((4, 5, 3))
    for variant in (array.astype(">f4"), np.asfortranarray(array), array > 0.5):
        assert_array_equal(run.resize(variant, "--scale 1"), variant)
    for version in [(2, 0), (3, 0)]:
        with open(run.folder / "in.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)
        assert_array_equal(run.load("in.npy"), array)


@pytest.mark.parametrize(
    ("dtype", "cause"),
    [("c8", "complex"), ("O", "object"), ("u8", "'<u8'"), ([("a", "f4")], "structured")],
)
def test_npy_that_is_not_numbers(run, dtype, cause):
    np.save(run.folder / "in.npy", np.zeros(4, dtype))
    assert cause in run.fails(3, "resize in.npy --scale 1 -o out.npy")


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


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(each, sample, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    name = "in.jpg" if orientation % 3 else "in.png"
    Image.open(sample).resize((40, 20)).save(each.folder / name, exif=exif)
    each(f"resize {name} --scale 1 -o out.png")
    result = Image.open(each.folder / "out.png")
    assert_array_equal(result, ImageOps.exif_transpose(Image.open(each.folder / name)))
    assert 0x112 not in result.getexif()


def test_the_icc_profile_is_kept(run):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.new("RGB", (8, 8)).save(run.folder / "a.jpg", icc_profile=profile)
    run("resize a.jpg --scale 2 -o b.png")
    run("resize b.png --scale 2 -o c.jpg")
    assert Image.open(run.folder / "c.jpg").info["icc_profile"] == profile


@pytest.mark.parametrize("extension", ["jpg", "png", "bmp", "tga", "gif", "ppm", "hdr", "npy"])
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
    for harmless in (whole + b"trailing bytes", whole[:-2]):
        (run.folder / "in.jpg").write_bytes(harmless)
        assert_array_equal(run.load("in.jpg"), Image.open(sample))
    Image.open(sample).save(progressive := io.BytesIO(), "JPEG", progressive=True)
    scans = progressive.getvalue()
    for damaged in (whole[: len(whole) // 2] + b"\xff\xd9", scans[: scans.rindex(b"\xff\xda")]):
        (run.folder / "in.jpg").write_bytes(damaged)
        assert "damaged" in run.fails(3, "resize in.jpg --scale 1 -o out.png")


def test_content_decides_the_format(run, sample):
    (run.folder / "in.png").write_bytes(sample.read_bytes())
    assert json.loads(run("info --json in.png").stdout)[0]["format"] == "jpeg"
    Image.open(sample).save(run.folder / "in.jpg", "WEBP")
    assert "webp" in run.fails(3, "resize in.jpg --scale 1 -o out.png")


def test_psd(run, rng):
    planes = rng.integers(0, 256, (3, 4, 5), np.uint8)
    header = struct.pack(">4sH6xHIIHH3IH", b"8BPS", 1, 3, 4, 5, 8, 3, 0, 0, 0, 0)
    (run.folder / "in.psd").write_bytes(header + planes.tobytes())
    assert_array_equal(run.load("in.psd"), Image.open(run.folder / "in.psd"))


def test_pnm_is_scaled_from_its_maximum(run):
    (run.folder / "in.pgm").write_bytes(b"P5 # a comment\n3 1\n15\n\x00\x05\x0f")
    assert run.load("in.pgm").tolist() == [[0, 85, 255]]
    (run.folder / "in.pgm").write_bytes(b"P5\n2 1\n1023\n\x01\x00\x03\xff")
    assert run.load("in.pgm").tolist() == [[16400, 65535]]


@pytest.mark.parametrize("pattern", ["jpeg*/*", "photos/*", "tga/*", "gif/*", "bmp/*", "pnm/*.ppm"])
def test_public_images_agree_with_pillow(run, corpus, pattern):
    paths = [path for path in sorted(corpus.glob(pattern)) if "rle.bmp" not in path.name]
    assert paths
    for path in paths:
        result = run.load(path)
        expected = like(result, ImageOps.exif_transpose(Image.open(path)))
        if path.suffix == ".gif":  # the colour under full transparency is no part of a GIF
            result, expected = (
                a * (a[..., 3:] > 0).all(2, keepdims=True) for a in (result, expected)
            )
        # Decoders widen 5- and 6-bit colours differently.
        assert_allclose(result, expected, rtol=0, atol="565" in path.name, err_msg=path.name)


def test_public_pngs_agree_with_opencv(run, corpus):
    paths = sorted(corpus.glob("png/*.png"))
    assert paths
    run("resize --scale 1 --format npy -o out/", corpus / "png")
    for path in paths:
        result = np.atleast_3d(np.load(run.folder / "out" / f"{path.stem}.npy"))
        expected = np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
        # OpenCV gives BGR, widens grey with alpha to BGRA, and drops a grey image's tRNS.
        order = {1: [0], 2: [0, 3], 3: [2, 1, 0], 4: [2, 1, 0, 3]}[result.shape[2]]
        order = order[: expected.shape[2]]
        assert_array_equal(result[..., : len(order)], expected[..., order], path.name)


def test_public_hdr_and_npy(run, corpus):
    for path in [corpus / "hdr" / "image1.hdr", corpus / "hdr" / "rgbr4x4.hdr"]:
        assert_array_equal(run.load(path), cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[..., ::-1])
    assert run.load(corpus / "npy" / "win64python2.npy").tolist() == [1, 1]
    path = corpus / "npy" / "chessboard_RGB_U8.npy"
    assert_array_equal(run.load(path), np.load(path))
