"""What JPEG, PNG and WebP files hold beyond their picture, which --in-place must not lose."""

import io
import struct

import numpy as np
import pytest
from containers import (
    ADOBE_XMP,
    GAIN_MAP_XMP,
    encoded,
    multi_picture,
    png_chunk,
    png_of,
    riff_chunk,
    segment,
    webp_of,
    with_chunks,
    with_segments,
)
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms, PngImagePlugin

PIXELS = np.random.default_rng(3).integers(0, 256, (16, 24, 3), np.uint8)
PICTURE = Image.fromarray(PIXELS)
OTHER = Image.fromarray(255 - PIXELS)
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
CMYK = SRGB[:16] + b"CMYK" + SRGB[20:]
JPG, PNG, WEBP = (encoded(PICTURE, kind) for kind in ("JPEG", "PNG", "WEBP"))
GAIN_MAP = with_segments(encoded(OTHER.convert("L").reduce(2), "JPEG"), GAIN_MAP_XMP)
VIDEO = b"\0\0\0\x18ftypmp42" + bytes(range(256))
SRGB_CHUNKS = [
    png_chunk(b"sRGB", b"\0"),
    png_chunk(b"gAMA", struct.pack(">I", 45455)),
    png_chunk(b"cHRM", struct.pack(">8I", 31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000)),
]


def exif(**tags):
    block = Image.Exif()
    for name, value in tags.items():
        block[{"orientation": 0x112, "artist": 0x13B, "software": 0x131}[name]] = value
    return block.tobytes()


def text(key, value, **options):
    info = PngImagePlugin.PngInfo()
    info.add_text(key, value, **options)
    return info


def jfif(unit, across, down, thumbnail=b"\0\0"):
    body = b"JFIF\0\1\1" + struct.pack(">BHH", unit, across, down) + thumbnail
    return JPG[:2] + segment(0xE0, body) + JPG[20:]


def low_grey(depth):
    return png_of(8 // depth * 2, 2, depth, 0, b"\0\x1b\xe4" * 2)


# The name of a case ends with its extension; its value is the file and what the refusal names.
REFUSED = {
    **{
        f"{name}.{extension}": (encoded(PICTURE, kind, **options), loss)
        for extension, kind in (("jpg", "JPEG"), ("png", "PNG"), ("webp", "WEBP"))
        for name, options, loss in (("wrong-profile", {"icc_profile": CMYK}, "its colour profile"),)
    },
    "second-exif.jpg": (
        with_segments(JPG, *(segment(0xE1, exif(orientation=n)) for n in (1, 6))),
        "its EXIF",
    ),
    "iptc.jpg": (with_segments(JPG, segment(0xED, b"Photoshop 3.0\x008BIM\4\4")), "its IPTC"),
    "late-comment.jpg": (JPG[:-2] + segment(0xFE, b"hello") + JPG[-2:], "its comment"),
    "credentials.jpg": (with_segments(JPG, segment(0xEB, b"JP\0\1")), "its APP11 segment"),
    "thermal.jpg": (with_segments(JPG, segment(0xE1, b"FLIR\0\1")), "its thermal picture"),
    "half-a-profile.jpg": (
        with_segments(JPG, segment(0xE2, b"ICC_PROFILE\0\1\2" + SRGB)),
        "its colour profile",
    ),
    "mpo.jpg": (encoded(PICTURE, "MPO", save_all=True, append_images=[OTHER]), "1 later picture"),
    "ultra-hdr.jpg": (multi_picture(JPG, GAIN_MAP), "its gain map"),
    "apple.jpg": (
        multi_picture(JPG, with_segments(JPG, segment(0xE1, ADOBE_XMP + b"<HDRGainMap:x/>"))),
        "its gain map",
    ),
    "motion.jpg": (JPG + VIDEO, "its trailing data"),
    "progressive-motion.jpg": (
        encoded(PICTURE, "JPEG", progressive=True, restart_marker_blocks=1) + VIDEO,
        "its trailing data",
    ),
    "samsung.jpg": (JPG + bytes(64) + b"Image_UTC_Data1SEFT\xff\xd9", "its trailing data"),
    "hdr-motion.jpg": (multi_picture(JPG, GAIN_MAP) + VIDEO, "its gain map, its trailing data"),
    **{
        f"{name.decode()}.png": (with_chunks(PNG, png_chunk(name, body)), loss)
        for name, body, loss in (
            (b"iTXt", b"Title\0\0\0fr\0Titre\0Un", "the language of its text"),
            (b"oFFs", bytes(range(9)), "its oFFs chunk"),
            (b"mkTS", b"Fireworks layers", "its mkTS chunk"),
            (b"PLTE", b"abc", "its suggested palette"),
            (b"tRNS", b"a", "its damaged transparency"),
            (b"iCCP", b"name\0\0not packed", "its colour profile"),
            (b"npTc", b"nine patches", "its npTc chunk"),
        )
    },
    "palette.png": (encoded(PICTURE.quantize(), "PNG"), "its palette"),
    "grey2.png": (low_grey(2), "its 2-bit values"),
    "grey4.png": (low_grey(4), "its 4-bit values"),
    "fallback.png": (
        encoded(PICTURE, "PNG", save_all=True, append_images=[OTHER], default_image=True),
        "its fallback picture",
    ),
    "trailer.png": (PNG + b"PK\3\4", "its trailing data"),
    "signed.webp": (webp_of(WEBP[12:], riff_chunk(b"C2PA", b"odd")), "its C2PA chunk"),
    "undeclared-exif.webp": (
        webp_of(WEBP[12:], riff_chunk(b"EXIF", exif(orientation=6))),
        "its EXIF",
    ),
    "undeclared-profile.webp": (
        webp_of(WEBP[12:], riff_chunk(b"ICCP", SRGB)),
        "its colour profile",
    ),
    "trailer.webp": (WEBP + VIDEO, "its trailing data"),
}

ACCEPTED = {
    **{
        f"{name}.{extension}": encoded(PICTURE, kind, **options) + padding
        for extension, kind in (("jpg", "JPEG"), ("png", "PNG"), ("webp", "WEBP"))
        for name, options, padding in (
            ("plain", {}, b""),
            ("profile", {"icc_profile": SRGB}, b""),
            ("turned", {"exif": exif(orientation=3, software="A", artist="B")}, b""),
            ("padded", {}, bytes(100) + b"\n"),
        )
    },
    "progressive.jpg": encoded(PICTURE, "JPEG", progressive=True, restart_marker_blocks=1),
    "rgb.jpg": encoded(PICTURE, "JPEG", keep_rgb=True),
    "xmp.jpg": encoded(PICTURE, "JPEG", xmp=b"<x/>"),
    "comment.jpg": encoded(PICTURE, "JPEG", comment="hello"),
    "dpi.jpg": encoded(PICTURE, "JPEG", dpi=(300, 300)),
    "aspect.jpg": jfif(0, 2, 1),
    "thumbnail.jpg": jfif(0, 1, 1, b"\1\1abc"),
    "jfxx.jpg": with_segments(JPG, segment(0xE0, b"JFXX\0\x10" + JPG)),
    "exif-thumbnail.jpg": with_segments(
        JPG, segment(0xE1, b"Exif\0\0II*\0\x08\0\0\0\0\0\x0e\0\0\0" + bytes(6))
    ),
    "cmyk.jpg": encoded(PICTURE.convert("CMYK"), "JPEG"),
    "square.jpg": jfif(0, 72, 72),
    "filled.jpg": with_segments(JPG, segment(0xEF, bytes(50))) + b"\xff" * 9,
    "unended.jpg": JPG[:-2],
    "signed.jpg": encoded(PICTURE, "JPEG", comment="Lavc59.37.100"),
    "srgb.png": with_chunks(PNG, *SRGB_CHUNKS),
    "signed.png": encoded(PICTURE, "PNG", pnginfo=text("Software", "A")),
    "square.png": with_chunks(PNG, png_chunk(b"pHYs", struct.pack(">IIB", 1, 1, 0))),
    "all-bits.png": with_chunks(PNG, png_chunk(b"sBIT", b"\x08" * 3)),
    "keyed.png": encoded(PICTURE, "PNG", transparency=(1, 2, 3)),
    "deep.png": encoded(Image.fromarray(PIXELS[..., 0].astype("u2")), "PNG"),
    "alpha.webp": encoded(Image.fromarray(PIXELS[..., [0, 1, 2, 0]]), "WEBP"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_in_place_refuses_and_names_the_loss(run, name):
    content, loss = REFUSED[name]
    (run.folder / name).write_bytes(content)
    message = run.fails(3, f"resize {name} --scale 0.5 --in-place -o {name}")
    assert f"would lose {loss}" in message
    assert (run.folder / name).read_bytes() == content


@pytest.mark.parametrize("name", ACCEPTED)
def test_in_place_takes_a_file_that_loses_nothing_and_then_its_own_result(run, name):
    (run.folder / name).write_bytes(ACCEPTED[name])
    for size in ((12, 8), (6, 4)):
        run(f"resize {name} --scale 0.5 --in-place -o {name}")
        assert Image.open(run.folder / name).size == size


@pytest.mark.parametrize("name", ["thermal.jpg", "ultra-hdr.jpg", "motion.jpg"])
def test_force_accepts_the_loss(run, name):
    (run.folder / name).write_bytes(REFUSED[name][0])
    run(f"resize {name} --scale 0.5 --in-place --force -o {name}")
    assert sorted(Image.open(run.folder / name).size) == [8, 12]


def test_a_jpeg_that_is_decoded_by_rows_is_refused_too(run):
    content = encoded(PICTURE.resize((4000, 3000)), "JPEG") + VIDEO
    (run.folder / "a.jpg").write_bytes(content)
    command = "resize a.jpg --scale 0.5 --max-memory 24MiB --in-place -o a.jpg"
    assert "its trailing data" in run.fails(3, command)
    assert (run.folder / "a.jpg").read_bytes() == content


def test_a_png_with_a_very_long_chunk_is_read(run):
    xmp = png_chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + b"x" * 9_000_000)
    (run.folder / "a.png").write_bytes(with_chunks(PNG, xmp))
    assert_array_equal(run.load("a.png"), PIXELS)


def test_a_pngs_profile_outweighs_its_other_colour_chunks(run):
    content = with_chunks(encoded(PICTURE, "PNG", icc_profile=SRGB), *SRGB_CHUNKS)
    (run.folder / "a.png").write_bytes(content)
    run("resize a.png --scale 1 -o b.png")
    expected = Image.open(io.BytesIO(content)).info["icc_profile"]
    assert Image.open(run.folder / "b.png").info.get("icc_profile") == expected


def test_exif_whose_prefix_ends_with_a_filler_turns_the_picture(run):
    block = b"Exif\0\xff" + exif(orientation=6)[6:]
    (run.folder / "a.jpg").write_bytes(with_segments(JPG, segment(0xE1, block)))
    assert_array_equal(run.load("a.jpg"), np.rot90(Image.open(io.BytesIO(JPG)), -1))
