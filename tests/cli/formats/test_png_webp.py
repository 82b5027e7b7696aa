"""What still PNG and WebP files keep: chunks, texts, palettes and single bits."""

import io
import struct
import zlib

import numpy as np
import pytest
from containers import chunks_of, encoded, png_chunk, png_of, riff_chunk, webp_of, with_chunks
from numpy.testing import assert_array_equal
from PIL import Image, PngImagePlugin
from test_animations import through
from test_gif import PALETTE

PIXELS = np.random.default_rng(3).integers(0, 256, (16, 24, 3), np.uint8)
PNG = encoded(Image.fromarray(PIXELS), "PNG")
ALL = "--scale 0.5 --metadata all"
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-'
    b'syntax-ns#"><rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" dc:rights="Mine"/>'
    b"</rdf:RDF></x:xmpmeta>"
)
COLOUR_CHUNKS = {
    "sRGB": b"\1",
    "gAMA": struct.pack(">I", 100000),
    "cHRM": struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000),
    "cICP": b"\x09\x10\0\1",
    "mDCV": bytes(range(24)),
    "cLLI": bytes(range(8)),
}


def png_with(chunks, png=PNG):
    return with_chunks(png, *(png_chunk(name.encode(), data) for name, data in chunks))


def optional(png):
    return [chunk for chunk in chunks_of(png) if chunk[0][0].islower()]


def opened(content):
    (image := Image.open(io.BytesIO(content))).load()
    return image


def in_place(run, content, name="a.png"):
    (run.folder / name).write_bytes(content)
    run(f"resize {name} --scale 0.5 --in-place")
    return (run.folder / name).read_bytes()


def exif_of(**tags):
    exif = Image.Exif()
    exif.update({{"orientation": 0x112, "artist": 0x13B}[k]: v for k, v in tags.items()})
    return exif.tobytes()


def raw_profile(kind, block):
    text = f"\n{kind}\n{len(block):8}\n{block.hex(chr(10), -36)}\n"
    return "zTXt", f"Raw profile type {kind}\0\0".encode() + zlib.compress(text.encode())


def test_a_plain_png_gains_no_chunk(run):
    square = png_with([("pHYs", struct.pack(">IIB", 1, 1, 0))])
    assert optional(through(run, square, "png")) == []


@pytest.mark.parametrize("names", ["sRGB", "gAMA", "gAMA cHRM", "cICP mDCV cLLI"])
@pytest.mark.parametrize("policy", ["safe", "none"])
def test_colour_chunks_always_stay(run, names, policy):
    chunks = [(name, COLOUR_CHUNKS[name]) for name in names.split()]
    result = through(run, png_with(chunks), "png", f"--scale 1 --metadata {policy}")
    assert optional(result) == chunks
    assert_array_equal(opened(result), PIXELS)


@pytest.mark.parametrize("fields", [(11811, 11811, 1), (2834, 2834, 1), (3780, 7559, 1), (2, 3, 0)])
def test_the_resolution_stays(run, fields):
    chunks = [("pHYs", struct.pack(">IIB", *fields))]
    assert optional(in_place(run, png_with(chunks))) == chunks


def test_whole_dots_to_the_inch_are_found_again(run):
    content = encoded(Image.fromarray(PIXELS), "PNG", dpi=(300, 300))
    assert opened(through(run, content, "tif")).info["dpi"] == (300, 300)


def test_texts_of_every_kind_stay(run):
    info = PngImagePlugin.PngInfo()
    info.add_text("Author", "Zoë")
    info.add_text("Description", "long " * 999, zip=True)
    info.add_itxt("Title", "題名", zip=True)
    info.add_text("Größe", "")
    content = encoded(Image.fromarray(PIXELS), "PNG", pnginfo=info)
    content = content[:-12] + png_chunk(b"tEXt", b"Copyright\0after the pixels") + content[-12:]
    assert opened(in_place(run, content)).text == opened(content).text


def test_inflating_texts_is_bounded(run):
    bomb = ("zTXt", b"Comment\0\0" + zlib.compress(b"a" * (20 << 20)))
    (run.folder / "a.png").write_bytes(png_with([bomb] * 300))
    assert "overlong text" in run.fails(3, "resize a.png --scale 2 --in-place", timeout=20)


def test_a_damaged_chunk_is_left_out(run):
    bad = png_chunk(b"tEXt", b"Author\0A")[:-1] + b"?"
    others = png_with([("zTXt", b"Title\0\0not packed"), ("gAMA", b"\1")])
    result = through(run, with_chunks(others, bad), "png", ALL)
    assert optional(result) == []


@pytest.mark.parametrize("kind", ["exif", "APP1"])
def test_exif_that_imagemagick_spelt_out(run, kind):
    content = png_with([raw_profile(kind, exif_of(orientation=6, artist="A"))])
    result = opened(through(run, content, "webp"))
    assert_array_equal(result, np.rot90(PIXELS, -1))
    assert result.getexif()[0x13B] == "A"


def test_xmp_and_iptc_that_imagemagick_spelt_out(run):
    iptc = b"\x1c\2\0\0\2\0\4\x1c\2\x50\0\x09An author"
    texts = opened(
        in_place(run, png_with([raw_profile("xmp", XMP), raw_profile("iptc", iptc)]))
    ).text
    assert texts["XML:com.adobe.xmp"].encode() == XMP
    assert bytes.fromhex(texts["Raw profile type iptc"].split("\n", 3)[3]) == iptc


def test_other_chunks_keep_their_side_of_the_pixels(run):
    before = [("sBIT", b"\5\6\5"), ("bKGD", b"\0\1\0\2\0\3"), ("tIME", b"\7\xea\1\1\0\0\0")]
    content = png_with([*before, ("prVt", b"before")])
    content = content[:-12] + png_chunk(b"prVt", b"after") + content[-12:]
    result = in_place(run, content)
    assert optional(result) == optional(content)
    assert [name for name, _ in chunks_of(result)[-4:]] == ["prVt", "IDAT", "prVt", "IEND"]
    assert optional(through(run, content, "png")) == []


def test_chunks_that_depend_on_the_pixels_follow_them(run):
    chunks = png_chunk(b"sBIT", b"\3") + png_chunk(b"bKGD", b"\0\2")
    content = png_of(2, 2, 4, 0, b"\0\x1f" * 2, chunks)
    result = through(run, content, "png", f"{ALL} --channels rgba")
    assert optional(result) == [("sBIT", b"\3\3\3\x08"), ("bKGD", b"\0\x22" * 3)]


@pytest.mark.parametrize(("size", "depth"), [(2, 1), (3, 2), (16, 4), (17, 8), (256, 8)])
def test_indices_go_with_their_palette(run, rng, size, depth):
    indices = rng.integers(0, size, (7, 13), np.uint8)
    (image := Image.fromarray(indices)).putpalette(PALETTE[:size].tobytes())
    content = encoded(image, "PNG", transparency=b"\xff\x07")
    result = through(run, content, "png", "--scale 3 --filter nearest")
    assert_array_equal(opened(result), indices.repeat(3, 0).repeat(3, 1))
    chunks = dict(chunks_of(result))
    assert (chunks["IHDR"][8], chunks["tRNS"]) == (depth, b"\xff\x07")
    assert chunks["PLTE"] == PALETTE[:size].tobytes()
    assert_array_equal(run.load("in", "--scale 1 --labels"), indices)


def test_an_index_beyond_the_palette_extends_it(run):
    content = png_of(2, 1, 8, 3, b"\0\1\4", png_chunk(b"PLTE", b"abcdef"))
    result = through(run, content, "png", "--scale 1 --labels")
    assert np.array(opened(result)).tolist() == [[1, 4]]
    assert dict(chunks_of(result))["PLTE"] == b"abcdef" + bytes(9)


def test_single_bits_stay_so_until_they_are_mixed(run, rng):
    bits = rng.integers(0, 2, (9, 13)).astype(bool)
    content = encoded(Image.fromarray(bits), "PNG")
    moved = opened(through(run, content, "png", "--crop 11x9+2+0"))
    assert moved.mode == "1"
    assert_array_equal(moved, bits[:, 2:])
    assert opened(through(run, content, "png", "--scale 0.7")).mode == "L"
    grey = encoded(Image.fromarray(bits).convert("L"), "PNG")
    assert opened(through(run, grey, "png")).mode == "L"


@pytest.mark.parametrize("kind", ["png", "webp"])
def test_unturned_pixels_keep_their_orientation(run, kind):
    content = encoded(Image.fromarray(PIXELS), kind, exif=exif_of(orientation=6), lossless=True)
    result = opened(through(run, content, kind, "--scale 1 --no-auto-orient"))
    assert_array_equal(result, PIXELS)
    assert result.getexif()[0x112] == 6


@pytest.mark.parametrize("lossless", [False, True])
@pytest.mark.parametrize("channels", [3, 4])
def test_a_webp_keeps_its_chunks_and_its_kind_of_coding(run, lossless, channels):
    picture = Image.fromarray(PIXELS[..., [0, 1, 2, 0][:channels]])
    content = encoded(picture, "WEBP", exif=exif_of(artist="A"), xmp=XMP, lossless=lossless)
    result = in_place(run, webp_of(content[12:], unknown := riff_chunk(b"PSAI", b"odd")), "a.webp")
    image = opened(result)
    assert (image.mode, image.getexif()[0x13B], image.info["xmp"]) == (picture.mode, "A", XMP)
    assert result == webp_of(result[12:])
    assert result.endswith(unknown)
    assert (b"VP8L" in result) == lossless


def test_a_lossless_webp_keeps_the_colours_under_transparent_pixels(run):
    pixels = np.dstack([PIXELS, PIXELS[..., 0] // 128 * 255])
    content = encoded(Image.fromarray(pixels), "WEBP", lossless=True, exact=True)
    assert_array_equal(opened(through(run, content, "webp", "--crop 8x8+0+0")), pixels[:8, :8])
