"""Small inputs that other tools get wrong, on each device."""

import numpy as np
import pytest
from PIL import Image


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ([0, 100], "--size 4 --filter linear", [0, 25, 75, 100]),
        ([0, 100], "--size 4 --filter linear --coords asymmetric", [0, 50, 100, 100]),
        (range(5), "--size 3 --filter nearest", [0, 2, 4]),
        (range(10), "--size 1 --filter linear --no-antialias", [4.5]),
        (range(10), "--size 1 --filter linear --no-antialias --coords pytorch-half-pixel", [0]),
    ],
)
def test_positions(each, values, options, expected):
    assert each.resize(np.array(values, np.float32), options).tolist() == expected


def test_shrinking_does_not_alias(each):
    result = each.resize(np.array([255, 0, 0, 0] * 8, np.uint8), "--size 8 --filter linear")
    assert result[1:-1].tolist() == [64] * 6


def test_positions_are_exact(each):
    options = "--size 22 --filter nearest --coords asymmetric --nearest floor"
    assert each.resize(np.arange(26), options).tolist() == [i * 26 // 22 for i in range(22)]


def test_transparent_colour_does_not_bleed(each):
    pixels = np.array([[[255, 0, 0, 255], [0, 255, 0, 0]]], np.uint8)
    Image.fromarray(pixels).save(each.folder / "in.png")
    assert each.load("in.png", "--size 1x1").tolist() == [[[255, 0, 0, 128]]]


def test_nearest_and_cropping_leave_pixels_untouched(each, rng):
    pixels = rng.integers(0, 256, (9, 9, 4), np.uint8)
    pixels[::2, :, 3] = 0
    Image.fromarray(pixels).save(each.folder / "in.png")
    assert (each.load("in.png", "--size 3x3 --filter nearest") == pixels[1::3, 1::3]).all()
    assert (each.load("in.png", "--crop 4x5+2+3") == pixels[3:8, 2:6]).all()


def test_nearest_copies_wide_samples(each):
    labels = np.array([2**62 + 1, -(2**62) - 1])
    assert each.resize(labels, "--scale 2 --filter nearest").tolist() == labels.repeat(2).tolist()


@pytest.mark.parametrize(("option", "grey"), [("", 127.5), ("--linear-light", 187.5)])
def test_a_halved_checkerboard(each, option, grey):
    board = (np.indices((32, 32)).sum(0) % 2 * 255).astype(np.uint8)
    assert abs(each.resize(board, f"--scale 0.5 {option}")[3:-3, 3:-3] - grey).max() <= 0.5


SIDE = 46341  # its square is just over 2**31


@pytest.mark.heavy
def test_an_input_of_over_two_billion_samples(each, rng):
    last_rows = rng.integers(0, 256, (6, SIDE), np.uint8)
    with open(each.folder / "huge.raw", "wb") as sparse:
        sparse.seek((SIDE - len(last_rows)) * SIDE)
        sparse.write(last_rows.tobytes())
    source = f"huge.raw@u8:{SIDE}x{SIDE}"
    result = each.load(source, f"--size {SIDE // 3}x{SIDE // 3} --filter box --repeat 2")
    assert abs(result[-2:] - last_rows.reshape(2, 3, -1, 3).mean((1, 3))).max() < 0.51
    assert not result[:-2].any()
    assert (each.load(source, f"--crop {SIDE}x6+0+{SIDE - 6}") == last_rows).all()
    for name in ("huge.raw", "result.npy"):
        (each.folder / name).unlink()


@pytest.mark.heavy
def test_an_output_of_over_two_billion_samples(each, rng):
    small = rng.integers(0, 256, (19, 19), np.uint8)  # 19 divides the side
    np.save(each.folder / "in.npy", small)
    crop = f"--then resize --crop 2x{SIDE}+{SIDE - 2}+0 --repeat 2"  # every row, in one piece
    result = each.load("in.npy", f"--size {SIDE}x{SIDE} --filter box {crop}")
    assert (small[:, -1].repeat(SIDE // 19) == result.T).all()
