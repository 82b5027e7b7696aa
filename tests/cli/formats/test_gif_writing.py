"""GIF as an output, and what a GIF says beside its pixels, against Pillow."""

import io

import numpy as np
import pytest
from containers import encoded
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms
from test_animations import played, through
from test_gif import PALETTE, frame, gif
from test_photo_frames import Frame, apng

DOTS = frame(np.eye(4, dtype=np.uint8))
RAMP = bytes([1, *range(255, -1, -1), 0])


def as_gif(run, pixels, options="--scale 1"):
    content = encoded(pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels), "PNG")
    return Image.open(io.BytesIO(through(run, content, "gif", options)))


def squared_error(a, b):
    return np.square(np.asarray(a, float) - np.asarray(b)).mean()


@pytest.mark.parametrize("colours", [1, 2, 3, 255, 256])
def test_colours_that_fit_are_exact(run, colours):
    indices = np.arange(23 * 31).reshape(23, 31) % colours
    assert_array_equal(as_gif(run, PALETTE[indices]).convert("RGB"), PALETTE[indices])
    assert_array_equal(as_gif(run, indices.astype("u1")).convert("L"), indices)


def test_more_colours_come_nearer_than_by_pillows_methods(run, rng, sample):
    photo = Image.open(sample).resize((400, 300))
    noise = Image.fromarray(rng.integers(0, 256, (200, 200, 3), np.uint8))
    for picture in (photo, noise):
        theirs = (picture.quantize(256, method, dither=0).convert("RGB") for method in range(3))
        ours = as_gif(run, picture).convert("RGB")
        assert squared_error(ours, picture) < min(squared_error(t, picture) for t in theirs)


def test_alpha_is_cut_at_half_and_costs_one_colour(run):
    grey, alpha = np.mgrid[:256, :256].astype("u1")
    result = np.array(as_gif(run, np.dstack([grey, alpha])).convert("RGBA"))
    assert_array_equal(result[..., 3], 255 * (alpha >= 128))
    assert np.abs(result[:, -1, 0] - np.arange(256)).sum() == 1


def test_indices_go_with_their_palette(run):
    indices = np.uint8([[0, 3], [15, 255]])
    content = gif((2, 2), frame(indices, transparent=15))
    for kind in ("png", "gif"):
        content = through(run, content, kind, "--scale 2 --filter nearest")
        image = Image.open(io.BytesIO(content))
        assert_array_equal(image, indices := indices.repeat(2, 0).repeat(2, 1))
        assert image.getpalette() == PALETTE.ravel().tolist()
        assert image.info["transparency"] == 15


def test_bare_canvas_has_the_transparent_index(run):
    content = gif((2, 1), frame(np.uint8([[7]]), transparent=9))
    (run.folder / "in.gif").write_bytes(content)
    assert run.load("in.gif", "--scale 1 --labels").tolist() == [[7, 9]]


def test_still_parts_do_not_flicker_and_few_colours_are_exact_again(run, rng):
    frames = np.tile(rng.integers(0, 256, (40, 40, 3), np.uint8), (3, 1, 1, 1))
    frames[1, ::2] = rng.integers(0, 99, (20, 40, 3))
    frames[2] = frames[1, -1]
    frames[2, 0] = frames[1, 0]
    result = played(through(run, apng([*map(Frame, frames)]), "gif"))[0][..., :3]
    assert_array_equal(result[1, 1::2], result[0, 1::2])
    assert_array_equal(result[2], frames[2])


def test_frames_with_all_256_colours_are_exact(run):
    frames = np.stack([PALETTE[np.arange(512).reshape(16, 32) % 256]] * 2)
    frames[1, ::2] = frames[1, ::2, ::-1]
    frames[1, 1:8:2] = frames[1, 1:8:2, ::-1]
    result = played(through(run, apng([*map(Frame, frames)]), "gif"))[0]
    assert_array_equal(result[..., :3], frames)


def test_a_folder_of_gifs_gives_pngs_unless_told(run):
    (run.folder / "in").mkdir()
    (run.folder / "in" / "a.gif").write_bytes(gif((4, 4), DOTS))
    for options, name in (("", "a.png"), ("--format gif", "a.gif")):
        run(f"resize in --scale 2 {options} -o out/")
        assert Image.open(run.folder / "out" / name).format == name[2:].upper()


def test_in_place_keeps_comments_and_extensions(run):
    comment = "© Zoë ".encode() * 60
    halves = (comment[:240], comment[240:])
    xmp = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"></x:xmpmeta>'
    extensions = [b"!\xff\x0bXMP DataXMP" + xmp + RAMP, b"!\xff\x0bImageMagick\x07gamma=1\0"]
    blocks = b"!\xfe" + b"".join(bytes([len(half)]) + half for half in halves) + b"\0"
    (path := run.folder / "a.gif").write_bytes(gif((4, 4), *extensions, DOTS, blocks))
    run("resize a.gif --scale 0.5 --in-place")
    assert (Image.open(path).size, Image.open(path).info["comment"]) == ((2, 2), comment)
    assert all(extension in path.read_bytes() for extension in extensions)


def test_a_gifs_profile_is_read(run):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    parts = (profile[at : at + 255] for at in range(0, len(profile), 255))
    extension = b"!\xff\x0bICCRGBG1012" + b"".join(bytes([len(p)]) + p for p in parts) + b"\0"
    result = through(run, gif((4, 4), extension, DOTS), "png")
    assert Image.open(io.BytesIO(result)).info["icc_profile"] == profile


def test_labels_without_a_palette_keep_their_ids(run, rng):
    ids = rng.choice(np.uint8([0, 3, 15, 255]), (9, 12))
    assert_array_equal(as_gif(run, ids, "--scale 1 --labels"), ids)
