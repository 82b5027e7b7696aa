"""Animations that go through whole, and single frames of them, against Pillow."""

import io
import itertools
import struct
import subprocess

import numpy as np
import pytest
from containers import chunks_of, encoded, png_chunk
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms
from test_gif import PALETTE, frame, gif
from test_photo_frames import CLEAR, Frame, apng, flat, patches, webp

KINDS = ["gif", "png", "webp"]
DELAYS = [40, 250, 0, 1230]


def moving_square(alpha=False):
    """With alpha, the first frame is opaque, and the square then leaves nothing behind."""
    frames = np.tile(PALETTE[np.arange(32) // 2], (4, 24, 1, 1))
    frames = np.concatenate([frames, np.full((4, 24, 32, 1), 255, np.uint8)], 3)
    frames[1:] *= not alpha
    for i, pixels in enumerate(frames):
        pixels[3 + 4 * i : 9 + 4 * i, 1 + 7 * i : 8 + 7 * i] = (250, 10 * i, 5, 255)
    return frames


def packed(kind, frames, plays=0, duration=DELAYS, **options):
    first, *later = (Image.fromarray(pixels) for pixels in frames)
    if kind != "gif" or plays != 1:
        options["loop"] = plays - (kind == "gif" and plays > 0)
    options = {"gif": {"disposal": 2}, "png": {}, "webp": {"lossless": True}}[kind] | options
    return encoded(first, kind, save_all=True, append_images=later, duration=duration, **options)


def played(content):
    """The frames as RGBA with no colour where they are transparent, the delays and the plays."""
    image = Image.open(io.BytesIO(content))
    loop = image.info.get("loop")
    frames, delays = [], []
    for index in range(image.n_frames):
        image.seek(index)
        pixels = np.array(image.convert("RGBA"))
        frames.append(pixels * (pixels[..., 3:] > 0))
        delays.append(image.info["duration"])
    plays = 1 if loop is None else loop + (image.format == "GIF" and loop > 0)
    return np.stack(frames), delays, plays


def through(run, content, kind, options="--scale 1"):
    (run.folder / "in").write_bytes(content)
    run(f"resize in {options} -o out.{kind}")
    return (run.folder / f"out.{kind}").read_bytes()


@pytest.mark.parametrize(("source", "target"), list(itertools.product(KINDS, KINDS)))
def test_every_frame_goes_from_any_format_to_any(each, source, target):
    frames = moving_square()
    for plays in (0, 1, 3):
        content = packed(source, frames[..., :3], plays)
        result = played(through(each, content, target, "--scale 2 --filter nearest"))
        assert_array_equal(result[0], frames.repeat(2, 1).repeat(2, 2))
        assert result[1:] == (DELAYS, plays)


@pytest.mark.parametrize("kind", KINDS)
def test_a_gpu_gives_the_same_file(run, simulated, kind):
    content = packed("png", moving_square(alpha=True))
    options = "--scale 0.7"
    assert through(simulated, content, kind, options) == through(run, content, kind, options)


@pytest.mark.parametrize("kind", KINDS)
def test_no_earlier_frame_shows_through(run, kind):
    frames = moving_square(alpha=True)
    result = through(run, packed("png", frames), kind)
    assert_array_equal(played(result)[0], frames)
    assert_array_equal(played(through(run, result, "png"))[0], frames)


@pytest.mark.parametrize(("pack", "disposals"), [(apng, range(3)), (webp, range(2))])
def test_frames_that_were_stored_in_parts(run, rng, pack, disposals):
    content = pack(patches(rng, disposals, [0, 255]))
    (run.folder / "whole.png").write_bytes(through(run, content, "png"))
    run("compare in whole.png")


def test_there_is_alpha_only_if_some_frame_shows_it(run):
    def mode(content):
        return Image.open(io.BytesIO(through(run, content, "png"))).mode

    assert mode(packed("png", moving_square())) == "RGB"
    assert (
        mode(apng([Frame(flat(9)), Frame(flat(8), disposal=CLEAR), Frame(flat(0, 2, 2))])) == "RGBA"
    )


@pytest.mark.parametrize("kind", KINDS)
def test_frames_that_are_alike_stay_frames(run, kind):
    frames, delays, _ = played(through(run, apng([Frame(flat(9))] * 3), kind))
    assert_array_equal(frames[..., :3], [flat(9)] * 3)
    assert delays == [100] * 3


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_an_apng_keeps_its_samples(run, rng, dtype, channels):
    frames = np.tile(rng.integers(0, np.iinfo(dtype).max, (9, 11, channels), dtype), (3, 1, 1, 1))
    frames[1, 2:5, 3:9, -1] ^= 1
    result = through(run, apng([*map(Frame, frames)]), "png")
    decoded = pytest.importorskip("imagecodecs").apng_decode(result)
    assert_array_equal(decoded.reshape(frames.shape), frames)


def with_delays(fractions):
    content = apng([Frame(flat(i % 256)) for i in range(len(fractions))])
    delays = (struct.pack(">HH", *fraction) for fraction in fractions)
    return content[:8] + b"".join(
        png_chunk(name.encode(), data[:20] + next(delays) + data[24:] if name == "fcTL" else data)
        for name, data in chunks_of(content)
    )


def test_an_apngs_delays_are_exact(run, rng):
    fractions = [(1, 30), (1001, 30000), (65535, 1), (1, 65535), (0, 1)]
    fractions += rng.integers(1, 65536, (200, 2)).tolist()
    chunks = chunks_of(through(run, with_delays(fractions), "png"))
    written = [struct.unpack_from(">HH", data, 20) for name, data in chunks if name == "fcTL"]
    assert [a / b for a, b in written] == [a / b for a, b in fractions]


@pytest.mark.parametrize(("kind", "delays"), [("gif", {30, 40}), ("webp", {33, 34})])
def test_rounded_delays_keep_the_length(run, kind, delays):
    written = played(through(run, with_delays([(1, 30)] * 30), kind))[1]
    assert (set(written), sum(written)) == (delays, 1000)


def test_a_fast_gif_avoids_the_delay_that_browsers_slow_down(run):
    assert set(played(through(run, with_delays([(1, 60)] * 9), "gif"))[1]) == {20}


def test_a_lossy_webp_stays_lossy(run, sample):
    photo = np.array(Image.open(sample).resize((96, 64)))
    frames = np.stack([photo] * 4)
    for i in range(4):
        frames[i, 21:40, 19 * i : 19 * i + 9] = 128
    content = packed("webp", frames, lossless=False, quality=95)
    for result in (
        through(run, content, "webp"),
        through(run, packed("png", frames), "webp", "--scale 1 --quality 95"),
    ):
        assert b"VP8L" not in result
        assert np.abs(played(result)[0][..., :3] - frames.astype(int)).mean((1, 2, 3)).max() < 5


@pytest.mark.parametrize("kind", KINDS)
def test_a_pipe_or_an_appended_file_gets_the_same_bytes(run, kind):
    expected = through(run, packed("png", moving_square()), kind)
    command = f"resize in --scale 1 --format {kind} -o -"
    assert run(command).stdout == expected
    for mode in ("wb", "ab"):
        with open(path := run.folder / mode, mode, buffering=0) as file:
            file.write(b"before")
            run(command, stdout=file)
            file.write(b"after")
        assert path.read_bytes() == b"before" + expected + b"after"


@pytest.mark.parametrize("kind", KINDS)
def test_in_place_keeps_the_whole(run, kind):
    frames = moving_square()[..., :3]
    (path := run.folder / f"a.{kind}").write_bytes(packed(kind, frames, 2))
    run(f"resize a.{kind} --scale 0.5 --filter box --in-place")
    result = played(path.read_bytes())
    assert_allclose(result[0][..., :3], frames.reshape(4, 12, 2, 16, 2, 3).mean((2, 4)), atol=0.5)
    assert result[1:] == (DELAYS, 2)
    assert "3 other frames" in run.fails(3, f"resize a.{kind} --scale 1 --frame 2 --in-place")


@pytest.mark.parametrize(("source", "target"), list(itertools.product(KINDS[1:], KINDS[1:])))
def test_an_animation_keeps_its_metadata_and_is_turned(run, source, target):
    exif = Image.Exif()
    exif.update({0x112: 6, 0x13B: "An artist"})
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    frames = moving_square()
    result = through(run, packed(source, frames, exif=exif, icc_profile=profile), target)
    assert_array_equal(played(result)[0], np.rot90(frames, -1, (1, 2)))
    image = Image.open(io.BytesIO(result))
    assert (image.info["icc_profile"], image.getexif()[0x13B]) == (profile, "An artist")
    assert image.getexif().get(0x112, 1) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_one_frame_is_a_still_picture(run, kind):
    frames = moving_square()[..., :3]
    content = packed(kind, frames)
    for index, expected in enumerate(frames):
        image = Image.open(io.BytesIO(through(run, content, kind, f"--scale 1 --frame {index}")))
        assert image.n_frames == 1
        assert_array_equal(image.convert("RGB"), expected)
    assert "no frame or page 4; it has 4" in run.fails(3, "resize in --scale 1 --frame 4 -o x.png")
    (run.folder / "still").write_bytes(encoded(Image.fromarray(frames[0]), kind))
    assert "it has 1" in run.fails(3, "resize still --scale 1 --frame 1 -o x.png")


@pytest.mark.parametrize("kind", ["gif", "png"])
def test_one_frame_gives_its_indices(run, kind):
    """Two of them have one colour, so the colours could not tell them apart."""
    masks = np.ones((3, 8, 8), np.uint8)
    masks[:, :2], masks[1:, 4:6, 3:], masks[2, 7, 7] = 2, 3, 0
    palette = bytes([0, 0, 0, 9, 9, 9, 9, 9, 9, 200, 0, 0])
    first, *later = (Image.fromarray(mask).convert("P") for mask in masks)
    for image in (first, *later):
        image.putpalette(palette)
    content = encoded(first, kind, save_all=True, append_images=later, optimize=False)
    (run.folder / "in").write_bytes(content)
    for index, mask in enumerate(masks):
        assert_array_equal(run.load("in", f"--scale 1 --labels --frame {index}"), mask)


def test_a_frame_over_one_with_another_palette_gives_colours(run):
    ones = np.ones((2, 2), np.uint8)
    content = gif((2, 2), frame(ones), frame(ones[:1], palette=PALETTE[::-1]))
    (run.folder / "in.gif").write_bytes(content)
    result = run.load("in.gif", "--scale 1 --filter nearest --frame 1")
    assert_array_equal(result[:, 0], PALETTE[[254, 1]])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("alpha", [False, True])
def test_an_animation_that_is_cut_short_fails(run, kind, alpha):
    content = through(run, packed("png", moving_square(alpha)), kind)
    for size in range(len(content) // 3, len(content) - 13, 17):
        if kind != "gif" or not content[size:].startswith(b"!\xf9"):  # It may lack its trailer.
            (run.folder / "cut").write_bytes(content[:size])
            assert "cut: " in run.fails(3, "resize cut --scale 1 -o cut.webp")


def test_all_frames_count_against_the_limit_on_pixels(run):
    (run.folder / "in").write_bytes(apng([Frame(flat(9))] * 5))
    assert "120 pixels" in run.fails(3, "resize in --scale 1 --max-pixels 119 -o out.png")


@pytest.mark.unsanitized("the sanitizer's own memory would count in the peak")
@pytest.mark.parametrize("kind", KINDS)
def test_memory_does_not_grow_with_the_frames(run, rng, kind):
    def peak(count):
        frames = [Frame(pixels) for pixels in rng.integers(0, 4, (2, 8, 8, 3), np.uint8) * 80]
        (run.folder / "in").write_bytes(apng(frames * (count // 2)))
        command = f"resize in --size 128x128 --filter nearest -o out.{kind}".split()
        timed = ["/usr/bin/time", "-f%M", run.path, *command]
        return int(
            subprocess.run(
                timed, cwd=run.folder, env=run.env, check=True, stderr=subprocess.PIPE
            ).stderr
        )

    assert peak(600) < peak(2) + 4000
