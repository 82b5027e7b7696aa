"""Pictures between 8 and 16 bits."""

import cv2
import numpy as np
import pytest
from PIL import Image

IDS = np.array([[0, 3, 15, 255]], np.uint16)


@pytest.mark.parametrize("suffix", ["png", "tif", "ppm"])
def test_8_bits_become_16_on_the_full_scale(each, rng, suffix):
    samples = rng.integers(0, 256, (9, 7, 3), np.uint8)
    cv2.imwrite(each.folder / "in.png", samples)
    each(f"resize in.png --scale 1 --dtype u16 -o out.{suffix}")
    result = cv2.imread(each.folder / f"out.{suffix}", cv2.IMREAD_UNCHANGED)
    assert np.array_equal(result, samples.astype(int) * 257)
    assert np.array_equal(each.load("in.png", "--scale 1 --dtype u16"), samples[..., ::-1])


@pytest.mark.parametrize("output", ["--dtype u8 -o out.png", "--dtype u8 -o out.npy", "-o out.jpg"])
@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_a_16_bit_mask_is_not_wiped_out(run, suffix, output):
    cv2.imwrite(run.folder / f"in.{suffix}", IDS)
    message = run.fails(3, f"resize in.{suffix} --scale 1 {output}")
    assert "--labels" in message
    assert "--rescale" in message


def test_the_two_ways_to_narrow_a_mask(run):
    cv2.imwrite(run.folder / "in.png", IDS)
    assert np.array_equal(run.load("in.png", "--scale 1 --dtype u8 --labels"), IDS)
    assert run.load("in.png", "--scale 1 --dtype u8 --rescale").tolist() == [[0, 0, 0, 1]]


@pytest.mark.parametrize(("peak", "expected"), [(0, 0), (386, 2)])
def test_a_black_or_dim_picture_is_no_mask(run, peak, expected):
    cv2.imwrite(run.folder / "in.png", np.full((2, 2), peak, np.uint16))
    assert np.all(run.load("in.png", "--scale 1 --dtype u8") == expected)


def test_labels_are_never_scaled(run):
    cv2.imwrite(run.folder / "in.png", IDS.astype(np.uint8))
    run("resize in.png --scale 1 --labels --dtype u16 -o out.png")
    assert np.array_equal(Image.open(run.folder / "out.png"), IDS)
    assert "would change its labels" in run.fails(3, "resize in.png --scale 1 --labels -o out.jpg")


@pytest.mark.parametrize("name", ["in.png", "in.npy"])
def test_a_label_that_does_not_fit_is_refused(each, name):
    cv2.imwrite(each.folder / "in.png", IDS + 1)
    np.save(each.folder / "in.npy", IDS + 1)
    message = each.fails(3, f"resize {name} --scale 1 --labels --dtype u8 -o out.npy")
    assert "its label 256 does not fit in u8" in message


@pytest.mark.parametrize("order", ["8.png 16.png", "16.png 8.png"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", 51),
        ("--dtype f32", 51),
        ("--dtype f32 --gain 1/255", 0.2),
        ("--dtype f32 --rescale", 0.2),
    ],
)
def test_a_stack_is_on_one_scale(run, order, options, expected):
    cv2.imwrite(run.folder / "8.png", np.full((4, 4, 3), 51, np.uint8))
    cv2.imwrite(run.folder / "16.png", np.full((4, 4, 3), 51 * 257, np.uint16))
    run(f"resize {order} --scale 0.5 --stack -o out.npy {options}")
    assert np.allclose(np.load(run.folder / "out.npy"), np.full((2, 2, 2, 3), expected), rtol=1e-6)


def test_a_stack_of_one_depth_keeps_it(run):
    cv2.imwrite(run.folder / "16.png", np.full((4, 4), 999, np.uint16))
    run("resize 16.png --scale 1 --stack --dtype f32 -o out.npy")
    assert np.all(np.load(run.folder / "out.npy") == 999)
