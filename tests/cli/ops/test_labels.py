"""Labels are moved, and never mixed."""

import numpy as np
import oracles
import pytest
from numpy.testing import assert_array_equal
from PIL import Image


@pytest.fixture
def ids(rng):
    return rng.choice(np.array([3, 17, 484682470], np.uint32), (12, 16))


def test_resize_takes_the_nearest_and_pads_with_0(each, ids):
    result = each.resize(ids, "--labels --size 32x28 --fit pad")
    assert result.dtype == ids.dtype
    assert_array_equal(result, np.pad(ids.repeat(2, 0).repeat(2, 1), [(2, 2), (0, 0)]))


@pytest.mark.parametrize(
    ("options", "fill"), [("", 0), ("--background 255", 255), ("--border constant:9", 9)]
)
def test_warp_takes_the_nearest(each, ids, options, fill):
    result = each.warp(ids, f"--labels --translate 1.7,0 {options}")
    assert_array_equal(result, np.pad(ids[:, :-2], [(0, 0), (2, 0)], constant_values=fill))


def test_an_elastix_file_changes_neither_type_nor_fill(run, ids):
    (run.folder / "t.txt").write_text(
        """(Transform "TranslationTransform")
        (NumberOfParameters 2)
        (TransformParameters -1.7 0)
        (FixedImageDimension 2)
        (MovingImageDimension 2)
        (MovingInternalImagePixelType "short")
        (Size 16 12)
        (Spacing 1 1)
        (Origin 0 0)
        (ResampleInterpolator "FinalBSplineInterpolator")
        (FinalBSplineInterpolationOrder 3)
        (DefaultPixelValue -1000)
        (ResultImagePixelType "short")
        """
    )
    result = run.warp(ids, "--labels --transform t.txt")
    assert result.dtype == ids.dtype
    assert_array_equal(result, np.pad(ids[:, :-2], [(0, 0), (2, 0)]))


def test_a_chain_keeps_wide_ids(each, ids):
    options = "--labels --scale 2 --dtype u32 --then resize --scale 0.5"
    assert_array_equal(each.resize(ids, options), ids)


LABELS = {
    "u1": [0, 7, 255],
    "i1": [-128, -1, 5],
    "i2": [-300, 0, 2035],
    "u4": [0, 484682470, 2**32 - 1],
    "i8": [-(2**62), 2**62, 2**62 + 1, 2**62 + 2],
    "f4": [-2, -1, 17],
}


def elected(array, linear_filter):
    labels = np.unique(array)
    weights = np.array([linear_filter(array == label) for label in labels])
    return labels[(weights >= weights.max(0) - 1e-9).argmax(0)]


@pytest.mark.parametrize("dtype", LABELS)
@pytest.mark.parametrize(
    ("layout", "shape", "sides"),
    [("w", (60,), (30,)), ("hw", (24, 30), (6, 47)), ("dhw", (8, 12, 9), (4, 24, 2))],
)
def test_resize_votes(each, rng, dtype, layout, shape, sides):
    array = rng.choice(np.array(LABELS[dtype], dtype), shape)
    size = "x".join(map(str, sides[::-1]))
    result = each.resize(array, f"--labels --filter linear --layout {layout} --size {size}")
    assert result.dtype == dtype
    expected = elected(array, lambda a: oracles.definition(a, dict(enumerate(sides)), "linear"))
    assert_array_equal(result, expected)


@pytest.mark.parametrize("dtype", LABELS)
@pytest.mark.parametrize("layout", ["w", "hw", "dhw"])
@pytest.mark.parametrize("tilt", [0, 0.13])
def test_warp_votes(each, rng, dtype, layout, tilt):
    axes = len(layout)
    array = rng.choice(np.array(LABELS[dtype], dtype), (15,) * axes)
    backward = np.eye(axes, axes + 1) + tilt
    backward[:, -1] = -1.5
    options = f"--labels --filter linear --layout {layout} --inverse --matrix"
    result = each.warp(array, options, ";".join(",".join(map(str, row)) for row in backward))
    at = oracles.positions(backward, array.shape) + 9
    assert_array_equal(result, elected(np.pad(array, 9), lambda a: oracles.sample(a, at)))


def test_missing_labels_have_no_vote(each):
    line = np.array([9, 9, 9, 9, 4, 9, 9, 9, 9, 1, 9, 1], "u1")
    assert_array_equal(
        each.resize(line, "--labels --filter linear --size 4 --missing 9"), [9, 4, 9, 9]
    )


def test_one_vote_over_a_whole_picture_is_quick(each):
    array = np.zeros((2000, 2000), "u1")
    array[:, 850:] = 2
    array[900:1200] = 1
    result = each.resize(array, "--labels --filter linear --size 1x1")
    assert_array_equal(
        result, elected(array, lambda a: oracles.definition(a, {0: 1, 1: 1}, "linear"))
    )


def test_an_id_is_not_scaled_to_a_pictures_depth(run):
    Image.fromarray(np.ones((2, 4), np.uint16)).save(run.folder / "in.png")
    assert run.load("in.png", "--labels --size 4x4 --fit pad --background 255")[0, 0] == 255


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("resize --scale 2 --filter cubic", "any --filter but nearest and linear would mix"),
        ("resize --scale 2 --linear-light", "--linear-light would mix"),
        ("warp --rotate 9 --filter bspline", "any --filter but nearest and linear would mix"),
        ("convolve --kernel box:3", "convolve would mix"),
        ("resize --size 9x20 --fit pad --background white", "must be one id"),
        ("warp --rotate 9 --background 1,2,3", "must be one id"),
        ("resize --size 9x20 --fit pad --background 256", "cannot hold the id 256"),
        ("warp --rotate 9 --border constant:-1", "cannot hold the id -1"),
    ],
)
def test_refusals(run, command, cause):
    Image.new("L", (8, 8)).save(run.folder / "in.png")
    assert cause in run.fails(3, f"{command} in.png --labels -o out.png")


@pytest.mark.parametrize("command", ["resize --scale 0.2", "warp --rotate 20"])
def test_a_mask_in_colours_holds_no_vote(run, command):
    colours = np.eye(3, dtype="u1") * 255
    Image.fromarray(np.tile(colours, (30, 10, 1))).save(run.folder / "in.png")
    command += " in.png --labels -o out.npy"
    assert "its labels are colours" in run.fails(3, f"{command} --filter linear")
    run(command)
    middle = np.load(run.folder / "out.npy")[3]
    assert_array_equal(np.sort(middle[len(middle) // 2]), [0, 0, 255])
