"""Labels are moved, and never mixed."""

import numpy as np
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


def test_an_id_is_not_scaled_to_a_pictures_depth(run):
    Image.fromarray(np.ones((2, 4), np.uint16)).save(run.folder / "in.png")
    assert run.load("in.png", "--labels --size 4x4 --fit pad --background 255")[0, 0] == 255


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("resize --scale 2 --filter cubic", "any --filter but nearest would mix"),
        ("resize --scale 2 --linear-light", "--linear-light would mix"),
        ("warp --rotate 9 --filter bspline", "any --filter but nearest would mix"),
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
