"""The later frames of APNG and WebP, and the later pictures of a JPEG, as `compare` sees them."""

import io
import itertools
import resource
import struct
import zlib
from typing import NamedTuple

import numpy as np
import pytest
from containers import (
    GAIN_MAP_XMP,
    encoded,
    multi_picture,
    png_chunk,
    png_of,
    riff_chunk,
    webp_of,
    with_segments,
)
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps, ImageSequence

KEEP, CLEAR, RESTORE = range(3)


class Frame(NamedTuple):
    pixels: np.ndarray
    x: int = 0
    y: int = 0
    disposal: int = KEEP
    blends: bool = False


def rows_of(pixels):
    return b"".join(b"\0" + row.astype(row.dtype.newbyteorder(">")).tobytes() for row in pixels)


def apng(frames, fallback=None):
    """Each frame's data is split over two chunks."""
    first = frames[0].pixels if fallback is None else fallback
    numbers = (struct.pack(">I", n) for n in itertools.count())
    before, after = png_chunk(b"acTL", struct.pack(">II", len(frames), 0)), []
    for pixels, x, y, disposal, blends in frames:
        fields = struct.pack(">4I2H2B", *pixels.shape[1::-1], x, y, 1, 10, disposal, blends)
        control = png_chunk(b"fcTL", next(numbers) + fields)
        if fallback is None and len(before) == 20:
            before += control
            continue
        packed = zlib.compress(rows_of(pixels))
        after += [
            control,
            *(png_chunk(b"fdAT", next(numbers) + p) for p in (packed[:5], packed[5:])),
        ]
    colour_type = [0, 4, 2, 6][first.shape[2] - 1]
    shape = (*first.shape[1::-1], 8 * first.itemsize, colour_type)
    return png_of(*shape, rows_of(first), before, b"".join(after))


def webp_frame(frame):
    height, width = frame.pixels.shape[:2]
    fields = (frame.x // 2, frame.y // 2, width - 1, height - 1, 100)
    flags = bytes([frame.disposal + 2 * (not frame.blends)])
    still = encoded(Image.fromarray(frame.pixels), "WEBP", lossless=True, exact=True)
    return riff_chunk(
        b"ANMF", b"".join(n.to_bytes(3, "little") for n in fields) + flags + still[12:]
    )


def webp(frames, repeats=1):
    sides = b"".join((n - 1).to_bytes(3, "little") for n in frames[0].pixels.shape[1::-1])
    head = riff_chunk(b"VP8X", b"\x12\0\0\0" + sides) + riff_chunk(b"ANIM", bytes(6))
    return webp_of(head, b"".join(map(webp_frame, frames)) * repeats)


def shown_by_pillow(content):
    """Pillow restores the wrong pixels under a blended frame that it has shown, so each is sought
    in a newly opened file."""
    frames = []
    for index in range(Image.open(io.BytesIO(content)).n_frames):
        (image := Image.open(io.BytesIO(content))).seek(index)
        frames.append(Frame(np.array(image)))
    return frames


def compare(run, a, b, status, options=""):
    (run.folder / "a").write_bytes(a)
    (run.folder / "b").write_bytes(b)
    done = run(f"compare a b {options}", status=status)
    return (done.stdout + done.stderr).decode()


def changed(frames, index):
    pixels = frames[index].pixels.copy()
    pixels[-1, -1, 0] ^= 64
    return [*frames[:index], frames[index]._replace(pixels=pixels), *frames[index + 1 :]]


def patches(rng, disposals, alphas):
    """Overlapping patches, with every disposal before every kind of blending."""

    def pixels(height, width):
        colours = rng.integers(0, 256, (height, width, 3), np.uint8)
        alpha = rng.choice(np.uint8(alphas), (height, width, 1))
        return np.dstack([colours * (alpha > 0), alpha])

    kinds = list(itertools.product(disposals, (False, True))) * 3
    return [Frame(pixels(12, 16))] + [
        Frame(pixels(6, 8), *(2 * rng.integers(0, 4, 2)).tolist(), *kinds[i])
        for i in rng.permutation(len(kinds))
    ]


@pytest.mark.parametrize(("pack", "disposals"), [(apng, range(3)), (webp, range(2))])
def test_frames_are_composed_as_pillow_shows_them(run, rng, pack, disposals):
    content = pack(patches(rng, disposals, [0, 255]))
    whole = shown_by_pillow(content)
    compare(run, content, apng(whole), 0)
    for index in (1, len(whole) - 1):
        assert f"frame {index}" in compare(run, content, apng(changed(whole, index)), 1)
    compare(run, content, apng(whole[:-1]), 1)


@pytest.mark.parametrize(
    ("pack", "dtype", "channels"),
    [(apng, "u1", 4), (apng, "u2", 4), (apng, "u2", 2), (webp, "u1", 4)],
)
def test_partly_transparent_frames_go_over_the_canvas(run, rng, pack, dtype, channels):
    white = np.iinfo(dtype).max
    under, over = rng.integers(1, white, (2, 6, 8, channels), dtype)
    top = over[..., -1:] / white
    below = under[..., -1:] / white * (1 - top)
    colours = (over * top + under * below)[..., :-1] / (top + below)
    halves_up = 0.5 + 1e-9
    expected = (np.dstack([colours, (top + below) * white]) + halves_up).astype(dtype)
    content = pack([Frame(under), Frame(over, blends=True)])
    compare(run, content, apng([Frame(under), Frame(expected)]), 0)
    compare(run, content, apng([Frame(under), Frame(over)]), 1)


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *(("PNG", mode, {}) for mode in ("RGB", "RGBA", "L", "P")),
        ("WEBP", "RGBA", {"lossless": True}),
        ("WEBP", "RGBA", {"quality": 50}),
    ],
)
def test_animations_that_pillow_packs(run, rng, kind, mode, options):
    stack = np.tile(rng.integers(1, 3, (32, 32, 4), np.uint8) * 127, (4, 1, 1, 1))
    for i in range(4):
        stack[i, 4 * i : 4 * i + 4, 8:16] = 254
    images = [
        Image.fromarray(pixels).convert(mode.replace("P", "L")).convert(mode) for pixels in stack
    ]
    exif = Image.Exif()
    exif[0x112] = 6
    content = encoded(
        images[0], kind, save_all=True, append_images=images[1:], exif=exif, duration=100, **options
    )
    whole = [
        Frame(np.atleast_3d(np.array(ImageOps.exif_transpose(f).convert(mode.replace("P", "RGB")))))
        for f in ImageSequence.Iterator(Image.open(io.BytesIO(content)))
    ]
    compare(run, content, apng(whole), 0)
    compare(run, content, apng(changed(whole, 3)), 1)


def flat(value, height=4, width=6):
    return np.full((height, width, 3), value, np.uint8)


def test_a_cleared_part_of_an_opaque_apng_is_not_black(run):
    cleared = apng([Frame(flat(9), disposal=CLEAR), Frame(flat(0, 2, 2))])
    compare(run, cleared, apng([Frame(flat(9)), Frame(flat(0))]), 1)


def test_the_first_frame_is_the_picture_and_the_fallback_comes_last(run):
    fallback, *frames = (Image.fromarray(flat(value)) for value in (10, 100, 200))
    content = encoded(
        fallback, "PNG", save_all=True, append_images=frames, default_image=True, duration=100
    )
    (run.folder / "in.png").write_bytes(content)
    run("resize in.png --scale 1 -o out.npy", warns=True)
    assert_array_equal(np.load(run.folder / "out.npy"), flat(100))
    frames = [Frame(flat(100)), Frame(flat(200))]
    compare(run, content, apng(frames, flat(10)), 0)
    assert "frame 2" in compare(run, content, apng(frames, flat(11)), 1)


def test_a_small_first_frame_lies_on_a_transparent_canvas(run):
    (run.folder / "in.png").write_bytes(apng([Frame(flat(100, 2, 2), 3, 1)], flat(10)))
    expected = np.zeros((4, 6, 4), np.uint8)
    expected[1:3, 3:5] = (100, 100, 100, 255)
    assert_array_equal(run.load("in.png"), expected)


def test_a_damaged_later_frame_fails(run, rng):
    frames = [Frame(pixels) for pixels in rng.integers(0, 256, (3, 16, 16, 4), np.uint8)]
    png, riff = apng(frames), webp(frames)
    last = png.rindex(b"fcTL") - 4
    start = riff.rindex(b"VP8L") + 13
    for good, bad in [
        (png, png[:-40] + bytes(8) + png[-32:]),
        (png, png[:last] + png[-12:]),
        (png, apng([*frames[:2], frames[2]._replace(x=1)])),
        (riff, riff[:start] + b"\xff" * (len(riff) - start)),
    ]:
        assert "damaged" in compare(run, good, bad, 3)


@pytest.mark.parametrize("kind", ["png", "webp"])
@pytest.mark.unsanitized("the time would be that of the sanitizer's allocator")
def test_time_is_linear_in_the_number_of_frames(run, kind):
    def capped():
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    count = 60_000
    for name, value in (("a", 1), ("b", 2)):
        frames = [Frame(flat(0, 2, 2)), Frame(flat(value, 2, 2))]
        content = apng(frames * (count // 2)) if kind == "png" else webp(frames, count // 2)
        (run.folder / name).write_bytes(content)
    run("compare a b", status=1, preexec_fn=capped)


@pytest.fixture
def jpegs(rng):
    return [
        encoded(Image.fromarray(p), "JPEG") for p in rng.integers(0, 256, (3, 32, 32, 3), np.uint8)
    ]


def test_every_picture_of_an_mpo_counts(run, rng):
    a, b, c, d = (Image.fromarray(p) for p in rng.integers(0, 256, (4, 32, 32, 3), np.uint8))
    content = encoded(a, "MPO", save_all=True, append_images=[b, c])
    compare(run, content, apng(shown_by_pillow(content)), 0)
    assert "frame 2" in compare(
        run, content, encoded(a, "MPO", save_all=True, append_images=[b, d]), 1
    )
    compare(run, content, encoded(a, "JPEG"), 1)
    compare(run, content, content[:-200], 3)


def test_a_gain_map_counts(run, rng, jpegs):
    maps = [Image.fromarray(p) for p in rng.integers(0, 256, (2, 8, 8), np.uint8)]

    def photo(index, gap=b"", **options):
        gain_map = with_segments(encoded(maps[index], "JPEG", **options), GAIN_MAP_XMP)
        return multi_picture(jpegs[0], gain_map, gap)

    compare(run, photo(0), photo(0, bytes(99), progressive=True), 0)
    compare(run, photo(0), photo(1), 1)
    assert "frame 1" in compare(run, photo(0, b"maker's data"), photo(1, b"maker's data"), 1)


def test_files_with_other_trailing_data_do_not_pass(run, jpegs):
    for still in (jpegs[0], *(encoded(Image.fromarray(flat(1)), kind) for kind in ("PNG", "WEBP"))):
        compare(run, still + b"one video", still + b"one video", 0)
        compare(run, still, still + bytes(9), 0)
        assert "trailing data" in compare(run, still + b"one video", still + b"another", 3)
