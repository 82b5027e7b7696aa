"""Decoding PNG: every kind of pixel and filter, large files by rows, and damage."""

import struct
import subprocess
import zlib

import numpy as np
import pytest
from containers import png_chunk
from numpy.testing import assert_array_equal
from PIL import Image

GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
CHANNELS = {GREY: 1, RGB: 3, PALETTE: 1, GREY_ALPHA: 2, RGBA: 4}
KINDS = [
    *((kind, depth) for kind in (GREY, PALETTE) for depth in (1, 2, 4, 8)),
    *((kind, depth) for kind in (RGB, GREY_ALPHA, RGBA) for depth in (8, 16)),
    (GREY, 16),
]
ADAM7 = [
    (0, 0, 8, 8),
    (4, 0, 8, 8),
    (0, 4, 4, 8),
    (2, 0, 4, 4),
    (0, 2, 2, 4),
    (1, 0, 2, 2),
    (0, 1, 1, 2),
]


def filtered(samples, depth, filters):
    """The rows as the standard defines them, with the filters taken in turn."""
    height, _, channels = samples.shape
    rows = samples.astype(">u2" if depth == 16 else "u1").reshape(height, -1).view(np.uint8)
    if depth < 8:
        bits = np.unpackbits(rows[..., None], axis=2)[..., -depth:]
        rows = np.packbits(bits.reshape(height, -1), axis=1)
    step = max(channels * depth // 8, 1)
    padded = np.pad(rows.astype(np.int16), ((1, 0), (step, 0)))
    a, b, c = padded[1:, :-step], padded[:-1, step:], padded[:-1, :-step]
    paeth = np.choose(np.argmin([abs(a + b - c - each) for each in (a, b, c)], axis=0), [a, b, c])
    types = np.resize(filters, height)[:, None]
    guesses = np.choose(types, [0, a, b, (a + b) // 2, paeth])
    return np.hstack([types, rows - guesses]).astype(np.uint8).tobytes()


def png_file(shape, kind, depth, stream, before=b"", after=b"", interlaced=False, chunk=8192):
    header = struct.pack(">IIBB2xB", shape[1], shape[0], depth, kind, interlaced)
    data = b"".join(png_chunk(b"IDAT", stream[i : i + chunk]) for i in range(0, len(stream), chunk))
    start = b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", header)
    return start + before + data + after + png_chunk(b"IEND", b"")


def load(run, content, options="--scale 1"):
    (run.folder / "in.png").write_bytes(content)
    return np.atleast_3d(run.load("in.png", options))


def random_png(rng, size, kind, depth, transparent, interlaced=False):
    """A file with every filter, and its pixels."""
    white = 2**depth - 1
    samples = rng.integers(0, white + 1, (*size, CHANNELS[kind]))
    samples[1::3, ::2] = key = samples[0, 0]
    expected = samples * (255 // white if depth < 8 else 1)
    before = b""
    if kind == PALETTE:
        colours = rng.integers(0, 256, (white + 1, 4), np.uint8)
        colours[-1] = 0, 0, 0, 255  # which is left out of the file
        before = png_chunk(b"PLTE", colours[:-1, :3].tobytes())
        before += png_chunk(b"tRNS", colours[:-1, 3].tobytes()) * transparent
        expected = colours[samples[..., 0], : 3 + transparent]
    elif transparent and kind in (GREY, RGB):
        before = png_chunk(b"tRNS", key.astype(">u2").tobytes())
        expected = np.dstack([expected, (samples != key).any(axis=2) * max(white, 255)])
    passes = [samples[y::down, x::across] for x, y, across, down in ADAM7]
    parts = [part for part in passes if part.size] if interlaced else [samples]
    rows = b"".join(filtered(part, depth, rng.integers(0, 5, 41)) for part in parts)
    return png_file(size, kind, depth, zlib.compress(rows), before, b"", interlaced, 7), expected


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("transparent", [False, True])
@pytest.mark.parametrize(("kind", "depth"), KINDS)
def test_every_kind_of_pixel_and_filter(run, rng, kind, depth, transparent, interlaced):
    for size in [(1, 1), (3, 2), (41, 37)]:
        content, expected = random_png(rng, size, kind, depth, transparent, interlaced)
        assert_array_equal(load(run, content), expected)


@pytest.mark.parametrize("filters", [[4], [1, 2], [2, 2, 0], [3]])
@pytest.mark.parametrize("levels", [4, 256])
def test_runs_of_few_filters_and_ties(run, rng, levels, filters):
    samples = rng.integers(0, levels, (300, 400, 4))
    stream = zlib.compress(filtered(samples, 8, filters), 1)
    assert_array_equal(load(run, png_file(samples.shape, RGBA, 8, stream)), samples)


@pytest.fixture(scope="module")
def photo():
    """Its file is large enough to be mapped, and it has flat, smooth and noisy parts."""
    rng = np.random.default_rng(8)
    blots = Image.fromarray(rng.integers(0, 256, (200, 140, 3), np.uint8))
    samples = np.array(blots.resize((1301, 1903), Image.Resampling.BILINEAR))
    samples[:200] = 9, 99, 199
    samples[900:] ^= rng.integers(0, 128, samples[900:].shape, np.uint8)
    return samples


@pytest.fixture(scope="module")
def rows(photo):
    return filtered(photo, 8, [4, 4, 1, 4, 2, 3, 4, 4, 4, 4, 0])


@pytest.fixture(scope="module")
def stream(rows):
    return zlib.compress(rows, 1)


@pytest.mark.parametrize(
    ("level", "strategy", "chunk"),
    [
        (0, 0, 1 << 30),
        (6, 0, 8192),
        (1, zlib.Z_FIXED, 65536),
        (1, zlib.Z_RLE, 100),
        (1, zlib.Z_HUFFMAN_ONLY, 1 << 30),
    ],
)
def test_a_picture_and_its_file_can_be_larger_than_the_cap(
    run, photo, rows, level, strategy, chunk
):
    packer = zlib.compressobj(level, strategy=strategy)
    content = png_file(photo.shape, RGB, 8, packer.compress(rows) + packer.flush(), chunk=chunk)
    assert len(content) > 4 << 20
    assert_array_equal(load(run, content, "--scale 1 --max-memory 2M"), photo)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "command",
    ["resize --scale 0.3", "resize --crop 700x900+300+500", "warp --rotate 30 --expand"],
)
def test_pieces_give_what_the_whole_does(run, photo, stream, command, threads):
    (run.folder / "in.png").write_bytes(png_file(photo.shape, RGB, 8, stream))
    np.save(run.folder / "in.npy", photo)
    run(f"{command} in.png -o rows.npy --threads {threads}")
    run(f"{command} in.npy -o whole.npy --repeat 2")
    assert_array_equal(np.load(run.folder / "rows.npy"), np.load(run.folder / "whole.npy"))


@pytest.mark.parametrize(
    "options",
    [
        "--size 5x3 --threads 1",
        "--size 900x4 --linear-light --dtype f32 --threads 3",
        "--size 7x9 --crop 5x3+1+4 --then convolve --kernel sharpen",
    ],
)
@pytest.mark.parametrize("channels", [3, 4])
def test_a_steep_shrink_by_rows_gives_what_the_whole_does(run, photo, channels, options):
    samples = np.tile(np.dstack([photo, photo[::-1, :, 0]])[..., :channels], (2, 1, 1))
    Image.fromarray(samples).save(run.folder / "in.png", compress_level=0)
    run(f"resize in.png {options} -o rows.npy --max-memory 8M")
    run(f"resize in.png {options} -o whole.npy --repeat 2")
    assert_array_equal(np.load(run.folder / "rows.npy"), np.load(run.folder / "whole.npy"))


def test_what_follows_the_pixels_is_known_before_them(run, photo, stream):
    exif = Image.Exif()
    exif[0x112] = 6
    after = png_chunk(b"eXIf", exif.tobytes()[6:]) + png_chunk(b"tEXt", b"Title\0Late")
    (run.folder / "in.png").write_bytes(png_file(photo.shape, RGB, 8, stream, after=after))
    run("resize in.png --scale 1 --metadata all -o out.png")
    result = Image.open(run.folder / "out.png")
    assert_array_equal(result, np.rot90(photo, -1))
    assert result.info["Title"] == "Late"


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at:][1:]


DAMAGE = {
    "IDAT: CRC error": lambda pack, stream, rows: flipped(pack(stream), -13),
    "IEND: CRC error": lambda pack, stream, rows: flipped(pack(stream), -1),
    "the file is cut short": lambda pack, stream, rows: pack(stream)[:-5000],
    "cut short": lambda pack, stream, rows: pack(stream)[:-12],
    "data is cut short": lambda pack, stream, rows: pack(stream[:-2]),
    "incorrect data check": lambda pack, stream, rows: pack(flipped(stream, -1)),
    "not enough image data": lambda pack, stream, rows: pack(zlib.compress(rows[:-1], 0)),
    "unknown filter": lambda pack, stream, rows: pack(
        zlib.compress(rows[:-3904] + b"\5" * 3904, 0)
    ),
    "ABCD: a critical": lambda pack, stream, rows: pack(stream, after=png_chunk(b"ABCD", b"")),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_at_the_end_is_found_by_every_path(run, photo, rows, stream, cause):
    def pack(data, **more):
        return png_file(photo.shape, RGB, 8, data, **more)

    (run.folder / "in.png").write_bytes(content := DAMAGE[cause](pack, stream, rows))
    (run.folder / "padded.png").write_bytes(content + b"\0")
    for command in [
        "resize in.png --scale 0.5 --threads 3 -o out.ppm",
        "resize in.png --crop 10x10+0+0 --threads 8 -o out.png",
        "resize in.png --crop 10x10+0+0 -o - --format png",
        "resize in.png --scale 1 --in-place",
        "compare in.png padded.png",
    ]:
        message = run.fails(3, command)
        assert "in.png: damaged PNG: " in message
        assert cause in message
    assert (run.folder / "in.png").read_bytes() == content


def test_what_libpng_forgives_is_read(run, rng):
    samples = rng.integers(0, 256, (5, 6, 3))
    stream = zlib.compress(filtered(samples, 8, [1]) + b"spare rows") + b"spare bytes"
    after = flipped(png_chunk(b"tEXt", b"a\0b"), -1) + png_chunk(b"IDAT", b"stray")
    content = png_file(samples.shape, RGB, 8, stream, png_chunk(b"IDAT", b""), after)
    assert_array_equal(load(run, content), samples)


@pytest.mark.parametrize("crop", ["10x10+0+0", "10x10+0+500", "10x10+0+990"])
@pytest.mark.parametrize("output", ["out.png", "- --format png"])
@pytest.mark.parametrize("row", [0, 700, 999])
def test_the_checks_of_depth_see_what_a_crop_leaves_out(run, crop, output, row):
    samples = np.full((1000, 300), 3, np.uint16)
    samples[row, 200] = 40000
    Image.fromarray(samples).save(run.folder / "dark.png")
    np.save(run.folder / "dark.npy", samples)
    samples[:] = 0
    samples[row, 200] = 3
    Image.fromarray(samples).save(run.folder / "mask.png")
    options = f"--crop {crop} --dtype u8 -o {output}"
    assert "up to only 3" in run.fails(3, f"resize mask.png {options}")
    for name in ("dark.png", "dark.npy"):
        assert "label 40000" in run.fails(3, f"resize {name} --labels {options}")
    run(f"resize dark.png {options}")


@pytest.mark.heavy
@pytest.mark.unsanitized(reason="it measures memory")
@pytest.mark.parametrize("size", [8, 256, 2048])
def test_a_huge_picture_becomes_a_thumbnail_in_little_memory(run, size):
    side, packer = 25000, zlib.compressobj(1, wbits=-15)
    rows = (b"\1" + bytes([200, 100, 50]) + bytes(3 * side - 3)) * 100
    blocks = packer.compress(rows) + packer.flush(zlib.Z_FULL_FLUSH)
    checksum = 1
    for _ in range(side // 100):
        checksum = zlib.adler32(rows, checksum)
    stream = b"\x78\1" + blocks * (side // 100) + packer.flush() + checksum.to_bytes(4, "big")
    (run.folder / "in.png").write_bytes(png_file((side, side), RGB, 8, stream))
    command = [run.path, "resize", "in.png", "--size", f"{size}x{size}", "-o", "out.png"]
    timed = ["time", "-f%M", *command]
    done = subprocess.run(timed, cwd=run.folder, env=run.env, capture_output=True, check=True)
    assert int(done.stderr) < 200_000
    assert Image.open(run.folder / "out.png").getcolors() == [(size * size, (200, 100, 50))]
