"""AVIF, HEIC and JPEG XL. The other side is the newer libraries in Pillow, pillow-heif and
imagecodecs."""

import io
import json
import shutil
import struct
import subprocess

import numpy as np
import profiles
import pytest
from containers import png_chunk, with_chunks
from numpy.testing import assert_allclose, assert_array_equal
from pictures import noise
from PIL import Image, ImageCms, ImageOps
from test_carrying import PRIVATE, PUBLIC, picked, read_tags, write_tags

codecs = pytest.importorskip("imagecodecs")
heif = pytest.importorskip("pillow_heif")

WRITTEN = ["avif", "jxl"]


@pytest.fixture
def photo(sample):
    return Image.open(sample).resize((161, 107))


def decoded(path):
    decode = codecs.avif_decode if path.suffix == ".avif" else codecs.jpegxl_decode
    return decode(path.read_bytes())


def psnr(a, b, peak=255):
    error = np.mean((np.asarray(a, "f8") - np.asarray(b, "f8")) ** 2)
    return 10 * np.log10(peak**2 / error) if error else np.inf


def info(run, name):
    return json.loads(run(f"info --json {name}").stdout)[0]


def save_heic(path, picture, **options):
    heif.from_pillow(picture).save(path, **options)


def tool(run, *command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    subprocess.run(command, cwd=run.folder, check=True, capture_output=True)


def in_srgb(pixels, profile):
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    return ImageCms.profileToProfile(
        Image.fromarray(pixels), source, ImageCms.createProfile("sRGB"), 1
    )


@pytest.mark.parametrize("kind", WRITTEN)
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_lossless_input_stays_exact(run, rng, kind, channels):
    pixels = noise(rng, 37, 29, channels)
    Image.fromarray(pixels).save(run.folder / "in.png")
    run(f"convert in.png -o a.{kind}")
    run(f"convert a.{kind} --flip x --in-place")
    assert_array_equal(run.load(f"a.{kind}"), pixels[:, ::-1])
    theirs = decoded(run.folder / f"a.{kind}")
    assert_array_equal(
        theirs if theirs.shape == pixels.shape else theirs[..., ::3].squeeze(), pixels[:, ::-1]
    )


@pytest.mark.parametrize("kind", WRITTEN)
def test_quality(run, photo, kind):
    photo.save(run.folder / "in.jpg", quality=98, subsampling=0)
    source = Image.open(run.folder / "in.jpg")
    sizes, scores = [], []
    for options in ("--quality 30", "", "--quality 98"):
        run(f"convert in.jpg {options} -o a.{kind}")
        sizes.append((run.folder / f"a.{kind}").stat().st_size)
        scores.append(psnr(decoded(run.folder / f"a.{kind}"), source))
        assert psnr(run.load(f"a.{kind}"), decoded(run.folder / f"a.{kind}")) > 44
    assert sizes == sorted(sizes) and scores == sorted(scores) and scores[1] > 32
    run(f"convert in.jpg --lossless -o a.{kind}")
    assert_array_equal(decoded(run.folder / f"a.{kind}"), source)


@pytest.mark.parametrize("output", ["a.avif", "a.avif --quality 60", "a.jxl", "a.jxl --quality 60"])
def test_the_threads_do_not_change_the_bytes(run, sample, output):
    Image.open(sample).resize((1100, 700)).save(run.folder / "in.png", compress_level=1)
    results = set()
    for threads in (1, 2, 5):
        run(f"convert in.png --threads {threads} -o {output}")
        results.add((run.folder / output.split()[0]).read_bytes())
    assert len(results) == 1


@pytest.mark.parametrize("bits", [10, 12])
def test_deep_avif_is_scaled_and_keeps_its_bits(run, rng, bits):
    levels = rng.integers(0, 1 << bits, (20, 30, 3), "u2")
    (run.folder / "a.avif").write_bytes(codecs.avif_encode(levels, 100, bitspersample=bits))
    assert_allclose(run.load("a.avif"), levels * (65535 / ((1 << bits) - 1)), atol=0.51)
    run("convert a.avif --flip y --in-place")
    assert_array_equal(decoded(run.folder / "a.avif"), levels[::-1])


@pytest.mark.parametrize("kind", ["u2", "f2", "f4"])
def test_jxl_holds_deep_samples(run, rng, kind):
    pixels = (rng.random((20, 30, 3)) * 60000).astype(kind)
    np.save(run.folder / "in.npy", pixels)
    run("convert in.npy -o a.jxl")
    assert_array_equal(decoded(run.folder / "a.jxl"), pixels, strict=True)
    assert_array_equal(run.load("a.jxl"), pixels, strict=True)


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
@pytest.mark.parametrize("options", [{}, {"chroma": 444}, {"tile_size": 64}])
def test_heic(run, photo, mode, options):
    picture = photo.convert(mode)
    if mode == "RGBA":
        picture.putalpha(photo.convert("L"))
    save_heic(run.folder / "IMG.HEIC", picture, quality=90, **options)
    ours = run.load("IMG.HEIC")
    assert psnr(ours, heif.open_heif(run.folder / "IMG.HEIC")) > 38 and psnr(ours, picture) > 30
    assert "cannot write heic" in run.fails(3, "convert IMG.HEIC --flip x --in-place")


def test_deep_heic(run, photo):
    levels = np.asarray(photo).astype("u2") * 257
    heif.from_bytes("RGB;16", photo.size, levels.tobytes()).save(
        run.folder / "a.heic", quality=-1, chroma=444
    )
    ours = run.load("a.heic")
    assert ours.dtype == "u2" and psnr(ours, levels, 65535) > 45


def test_a_heic_with_several_pictures(run, photo):
    file = heif.from_pillow(photo.resize((80, 64)))
    file.add_from_pillow(photo)
    file.save(run.folder / "a.heic", primary_index=1)
    assert b"primary" in run("convert a.heic -o a.png", warns=True).stderr
    assert Image.open(run.folder / "a.png").size == photo.size
    assert run.load("a.heic", "--scale 1 --frame 1").shape == (64, 80, 3)


def test_a_folder_from_a_phone(run, photo):
    (run.folder / "in").mkdir()
    exif = Image.Exif()
    exif.update({0x112: 6, 0x10F: "Maker", 0x8825: {1: "N", 2: (48.0, 30.0, 0.0)}})
    save_heic(run.folder / "in" / "IMG_1.HEIC", photo, exif=exif.tobytes(), icc_profile=profiles.P3)
    (run.folder / "in" / "IMG_1.MOV").write_bytes(b"\0\0\0\x14ftypqt  \0\0\0\0qt  ")
    (run.folder / "in" / "IMG_1.AAE").write_text("<?xml version='1.0'?><plist/>")
    run("convert in --format jpg -o out/")
    (path,) = (run.folder / "out").iterdir()
    written = Image.open(path)
    assert psnr(ImageOps.exif_transpose(written), photo.rotate(-90, expand=True)) > 26
    assert written.info["icc_profile"] == profiles.P3
    assert written.getexif()[0x10F] == "Maker" and 0x8825 not in written.getexif()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(run, rng, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    stored = noise(rng, 12, 8)
    Image.fromarray(stored).save(run.folder / "in.png", exif=exif)
    upright = ImageOps.exif_transpose(Image.open(run.folder / "in.png"))
    for kind in WRITTEN:
        run(f"convert in.png --no-auto-orient -o a.{kind}")
        assert_array_equal(run.load(f"a.{kind}"), upright)
        assert_array_equal(run.load(f"a.{kind}", "--scale 1 --no-auto-orient"), stored)
    assert_array_equal(decoded(run.folder / "a.jxl"), upright)
    assert_array_equal(ImageOps.exif_transpose(Image.open(run.folder / "a.avif")), upright)
    Image.fromarray(stored).save(run.folder / "b.avif", exif=exif, quality=100, subsampling="4:4:4")
    assert_allclose(run.load("b.avif"), upright, atol=3)


def test_an_avif_is_cropped_as_it_says(run, rng):
    pixels = noise(rng, 32, 24)
    Image.fromarray(pixels).save(run.folder / "in.png")
    tool(run, "avifenc", "--lossless", "--crop", "4,6,20,10", "--irot", "1", "in.png", "a.avif")
    assert_array_equal(run.load("a.avif"), np.rot90(pixels[6:16, 4:24]))


@pytest.mark.parametrize("kind", WRITTEN)
@pytest.mark.parametrize("options", ["", "--quality 97"])
@pytest.mark.parametrize("profile", [profiles.P3, profiles.ADOBE], ids=["p3", "adobe"])
def test_a_profile_goes_with_the_picture(run, photo, kind, options, profile):
    photo.save(run.folder / "in.png", icc_profile=profile)
    run(f"convert in.png {options} -o a.{kind}")
    run(f"convert a.{kind} -o back.png")
    back = Image.open(run.folder / "back.png")
    assert psnr(back, photo) > 36
    shown = in_srgb(np.asarray(back), back.info["icc_profile"])
    assert psnr(shown, in_srgb(np.asarray(photo), profile)) > 34


def test_a_lossy_jxl_is_given_in_the_space_of_its_profile(run, photo):
    photo.save(run.folder / "in.png", icc_profile=profiles.matrix(profiles.ADOBE_XY, 1.4))
    tool(run, "cjxl", "-d", "0.3", "in.png", "a.jxl")
    assert psnr(run.load("a.jxl"), photo) > 36


@pytest.mark.parametrize("kind", WRITTEN)
def test_code_points(run, rng, kind):
    pixels = noise(rng, 16, 16)
    Image.fromarray(pixels).save(run.folder / "plain.png")
    plain = (run.folder / "plain.png").read_bytes()
    for codes, name in {(9, 16): "cICP 9/16/0/1 (HDR)", (12, 13): "cICP 12/13/0/1"}.items():
        (run.folder / "in.png").write_bytes(
            with_chunks(plain, png_chunk(b"cICP", bytes([*codes, 0, 1])))
        )
        run(f"convert in.png -o a.{kind}")
        assert info(run, f"a.{kind}")["colour_space"] == name
        assert_array_equal(decoded(run.folder / f"a.{kind}"), pixels)
    run(f"convert a.{kind} -o back.png")
    profile = Image.open(run.folder / "back.png").info["icc_profile"]
    assert_allclose(in_srgb(pixels, profile), in_srgb(pixels, profiles.P3), atol=3)


@pytest.mark.skipif(not shutil.which("exiftool"), reason="ExifTool is not installed")
@pytest.mark.parametrize("kind", WRITTEN)
def test_metadata(run, photo, kind):
    photo.save(run.folder / "in.jpg", dpi=(300, 300))
    write_tags(PUBLIC | PRIVATE, run.folder / "in.jpg")
    run(f"convert in.jpg --metadata all -o all.{kind}")
    run(f"convert all.{kind} -o safe.{kind}")
    run(f"convert all.{kind} --flip x --in-place")
    everything, safe = read_tags(run.folder / f"all.{kind}", run.folder / f"safe.{kind}")
    assert picked(everything, PUBLIC | PRIVATE) == PUBLIC | PRIVATE
    assert picked(safe, PUBLIC | PRIVATE) == PUBLIC | dict.fromkeys(PRIVATE)
    assert b"SECRET" not in (run.folder / f"safe.{kind}").read_bytes()
    assert info(run, f"safe.{kind}")["resolution"] == [300, 300]


def test_a_jxl_made_from_a_jpeg(run, photo):
    exif = Image.Exif()
    exif[0x13B] = "An Author" * 30
    photo.save(run.folder / "in.jpg", exif=exif, subsampling=0)
    tool(run, "cjxl", "in.jpg", "a.jxl")
    run("convert a.jxl -o a.png")
    written = Image.open(run.folder / "a.png")
    assert psnr(written, Image.open(run.folder / "in.jpg")) > 38
    assert written.getexif()[0x13B] == exif[0x13B]
    assert "JPEG" in run.fails(3, "convert a.jxl --flip x --in-place")


@pytest.mark.parametrize("kind", WRITTEN)
def test_animations(run, rng, kind):
    pixels = rng.integers(0, 256, (3, 20, 30, 4), "u1")
    frames = [Image.fromarray(frame) for frame in pixels]
    frames[0].save(
        run.folder / "in.png", save_all=True, append_images=frames[1:], duration=[40, 70, 500]
    )
    run(f"convert in.png -o a.{kind}")
    assert_array_equal(decoded(run.folder / f"a.{kind}"), pixels)
    run(f"compare a.{kind} in.png")
    run(f"convert a.{kind} -o back.png")
    run("compare back.png in.png")
    assert_array_equal(run.load(f"a.{kind}", "--scale 1 --frame 2"), pixels[2])
    assert b"first frame" in run(f"convert a.{kind} -o a.jpg", warns=True).stderr
    assert "--max-pixels" in run.fails(3, f"convert a.{kind} --max-pixels 1000 -o b.png")


@pytest.mark.parametrize("plays", [1, 3])
def test_an_avif_keeps_its_loop_count(run, rng, plays):
    pixels = rng.integers(0, 256, (2, 20, 30, 4), "u1")
    first, second = map(Image.fromarray, pixels)
    first.save(
        run.folder / "in.png", save_all=True, append_images=[second], duration=50, loop=plays
    )
    run("convert in.png -o a.avif")
    assert_array_equal(decoded(run.folder / "a.avif"), pixels)
    run("compare a.avif in.png")
    # ISO 14496-12: an edit list with this flag repeats for the duration of its track.
    content = (run.folder / "a.avif").read_bytes()
    flags, _, once = struct.unpack_from(">IIQ", content, content.rindex(b"elst") + 4)
    [whole] = struct.unpack_from(">Q", content, content.rindex(b"tkhd") + 32)
    assert (flags & 1, once, whole) == (plays > 1, 100, 100 * plays)


@pytest.mark.parametrize("kind", [*WRITTEN, "heic"])
def test_bad_files_and_limits(run, photo, kind):
    photo.save(run.folder / "in.png")
    if kind == "heic":
        save_heic(run.folder / "a.heic", photo)
    else:
        run(f"convert in.png -o a.{kind}")
    assert "--max-pixels" in run.fails(3, f"convert a.{kind} --max-pixels 999 -o out.png")
    whole = (run.folder / f"a.{kind}").read_bytes()
    for size in (40, len(whole) // 2, len(whole) - 9):
        (run.folder / f"bad.{kind}").write_bytes(whole[:size])
        assert f"bad.{kind}: " in run.fails(3, f"convert bad.{kind} -o out.png")
    (run.folder / f"long.{kind}").write_bytes(whole + b"a video follows")
    assert "trailing data" in run.fails(3, f"compare a.{kind} long.{kind}")


@pytest.mark.parametrize(
    ("variable", "content", "package"),
    [
        ("AVIF", b"\0\0\0\x10ftypavif\0\0\0\0", "libavif"),
        ("HEIF", b"\0\0\0\x10ftypheic\0\0\0\0", "libheif"),
        ("JXL", b"\xff\x0a..", "libjxl"),
        ("EXR", b"v/1\1....", "libopenexr"),
        ("FITS", b"SIMPLE  = T", "libcfitsio"),
        ("HDF5", b"\x89HDF\r\n\x1a\n", "libhdf5"),
        ("ARCHIVE", b"PK\3\4" + bytes(22) + b"\5\0\0\0a.npy", "libarchive"),
    ],
)
def test_a_missing_library_names_its_package(run, variable, content, package):
    (run.folder / "in").write_bytes(content)
    without = {**run.env, f"GPUPROC_{variable}": "/nowhere.so"}
    assert f"install the package {package}" in run.fails(3, "convert in -o out.npy", env=without)
