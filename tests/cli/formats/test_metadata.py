"""EXIF orientation and ICC profiles, in every format that has them."""

import io
import json
import struct
import zlib

import numpy as np
import profiles
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms, ImageOps

KINDS = ["jpg", "png", "tif", "webp"]
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def tag(orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    return exif


@pytest.mark.parametrize("kind", KINDS)
def test_all_eight_orientations(each, sample, kind):
    (each.folder / "in").mkdir()
    stored = Image.open(sample).resize((400, 200))
    stored.save(each.folder / f"plain.{kind}")
    for orientation in range(1, 9):
        stored.save(each.folder / "in" / f"{orientation}.{kind}", exif=tag(orientation))
    each("resize in --scale 1 --format png -o whole/")
    each("resize in --size 100x200 --fit inside -o small/")
    for orientation in range(1, 9):
        decoded = Image.fromarray(np.asarray(Image.open(each.folder / f"plain.{kind}")))
        decoded.info["exif"] = tag(orientation).tobytes()
        whole = Image.open(each.folder / "whole" / f"{orientation}.png")
        assert_array_equal(whole, ImageOps.exif_transpose(decoded))
        small = Image.open(each.folder / "small" / f"{orientation}.{kind}")
        assert small.size == ((100, 200) if orientation > 4 else (100, 50))
        assert 0x112 not in small.getexif()


def test_exif_after_a_pngs_pixels(run):
    Image.new("L", (4, 2)).save(file := io.BytesIO(), "PNG")
    body = b"eXIf" + tag(6).tobytes()[6:]
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    (run.folder / "in.png").write_bytes(file.getvalue()[:-12] + chunk + file.getvalue()[-12:])
    assert run.load("in.png").shape == (4, 2)
    assert json.loads(run("info --json in.png").stdout)[0]["shape"] == [4, 2]


def profile_of(run, name):
    return Image.open(run.folder / name).info.get("icc_profile")


def test_the_profile_goes_from_any_format_to_any(run):
    for kind in KINDS:
        Image.new("RGB", (8, 8)).save(run.folder / f"{kind}.{kind}", icc_profile=SRGB)
    header = struct.pack("<IiiHH40x4s52xII4x", 124, 1, 1, 1, 24, b"DEBM", 128, len(SRGB))
    (run.folder / "bmp.bmp").write_bytes(
        struct.pack("<2s8xI", b"BM", 138) + header + bytes(4) + SRGB
    )
    for kind in KINDS:
        run(f"warp . --rotate 3 --then resize --scale 2 --format {kind} -o {kind}/")
        for source in [*KINDS, "bmp"]:
            assert profile_of(run, f"{kind}/{source}.{kind}") == SRGB


def test_a_profile_that_no_longer_describes_the_pixels_is_dropped(run):
    grey, cmyk = profiles.grey(1.8), profiles.press()
    for mode, profile, command, kept in [
        ("L", grey, "resize --scale 1 -o out.tif", True),
        ("L", grey, "resize --scale 1 -o out.webp", False),
        ("L", grey, "resize --scale 1 --channels rgb -o out.jpg", False),
        ("L", SRGB, "resize --scale 1 -o out.jpg", False),
        ("RGB", SRGB, "resize --scale 1 --channels rgba -o out.png", True),
        ("RGB", SRGB, "resize --scale 1 --channels grey -o out.tif", False),
        ("RGB", SRGB, "encode --bands 0 --dtype u8 -o out.png", False),
        ("CMYK", cmyk, "resize --scale 1 -o out.tif", False),
    ]:
        for source in ("in.jpg", "in.tif"):
            Image.new(mode, (8, 8)).save(run.folder / source, icc_profile=profile)
            run(command, source)
            assert profile_of(run, command.split()[-1]) == (profile if kept else None), command
