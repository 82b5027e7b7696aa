"""Small inputs that other tools get wrong in a warp."""

import numpy as np
import pytest
from PIL import Image


@pytest.mark.parametrize("name", ["nearest", "linear", "cubic", "bspline"])
@pytest.mark.parametrize("degrees", [90, 180, -90, 450])
def test_right_angles_are_permutations(each, rng, name, degrees):
    image = rng.integers(-(2**62), 2**62, (13, 11))
    result = each.warp(image, f"--rotate {degrees} --expand --filter {name}")
    assert np.array_equal(result, np.rot90(image, degrees // 90))


def test_a_right_angle_keeps_hidden_colours_and_nans(each, rng):
    image = rng.integers(0, 3, (13, 11, 4), np.uint8)
    Image.fromarray(image).save(each.folder / "in.png")
    assert np.array_equal(each.warp("in.png", "--rotate 90 --expand"), np.rot90(image))
    bits = rng.integers(0x7F700000, 0x7FFFFFFF, (3, 4, 5), np.uint32)
    result = each.warp(bits.view(np.float32), "--layout dhw --rotate 0,0,90 --expand")
    assert np.array_equal(result.view(np.uint32), np.rot90(bits, -1, (1, 2)))


def test_positions_are_not_snapped(each):
    result = each.warp(np.float32([0, 255]), "--matrix 1,0.01 --inverse")
    assert result[0] == pytest.approx(2.55, abs=2e-5)


def test_a_spline_overshoots_and_bytes_saturate(each):
    edge = np.uint8([0, 0, 0, 255, 255, 255])
    options = "--matrix 1,0.4 --inverse --filter bspline --border mirror"
    expected = [3.87, -21.26, 97.49, 282.06, 249.20, 251.13]
    np.testing.assert_allclose(each.warp(edge, f"{options} --dtype f32"), expected, atol=0.005)
    assert each.warp(edge, options).tolist() == [4, 0, 97, 255, 249, 251]


def test_nearest_keeps_large_labels(each):
    labels = np.full((9, 9), 614454277, np.int32)
    result = each.warp(labels, "--rotate 20 --filter nearest --border constant:2000000001")
    assert set(result.flat) == {614454277, 2000000001}


def mapped_point(each, transform, point, first):
    """Reads it off a ramp for each axis, whose index 0 is at `first`."""
    axes = len(point)
    (each.folder / "t.tfm").write_text(f"#Insight Transform File V1.0\n#Transform 0\n{transform}\n")
    ramps = np.moveaxis(np.indices((50,) * axes, np.float32)[::-1], 0, -1) + first
    numbers = lambda value: " ".join([str(value)] * axes)  # noqa: E731
    header = (
        f"NDims = {axes}\nDimSize = {numbers(50)}\nOffset = {numbers(first)}\n"
        f"ElementNumberOfChannels = {axes}\nElementType = MET_FLOAT\nElementDataFile = LOCAL\n"
    )
    (each.folder / "ramps.mha").write_bytes(header.encode() + ramps.tobytes())
    return each.warp("ramps.mha", "--transform t.tfm")[tuple(p - first for p in point[::-1])]


def test_a_matrix_acts_about_its_centre(each):
    text = "Transform: AffineTransform_double_2_2\nParameters: 2 0 0 2 0 0\nFixedParameters: 5 5"
    assert mapped_point(each, text, (0, 0), -10).tolist() == [-5, -5]


@pytest.mark.parametrize(
    ("zyx", "expected"),
    [(0, (13.986290, 25.948756, 35.347509)), (1, (14.370383, 25.824477, 35.302756))],
)
def test_the_order_of_euler_angles(each, zyx, expected):
    text = "Transform: Euler3DTransform_double_3_3\nParameters: .1 .2 .3 4 5 6\n"
    text += f"FixedParameters: 1 2 3 {zyx}"
    np.testing.assert_allclose(mapped_point(each, text, (10, 20, 30), 0), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("transform", "options", "dice"),
    [
        ("lung/TransformParameters_3DCT_lung.NC.euler.ASGD.001.txt", "", 0.909),
        ("lung/TransformParameters_3DCT_lung.NC.affine.ASGD.001.txt", "", 0.952),
        ("derived/lung_euler.tfm", "", 0.909),
        ("derived/lung_affine.mat", "", 0.952),
        ("derived/lung_affine.tfm", "--inverse", 0.516),
    ],
)
def test_a_registration_goes_the_right_way(each, volumes, transform, options, dice):
    fixed = volumes / "lung/3DCT_lung_baseline_mask.mha"
    arguments = fixed, "--transform", volumes / transform, *options.split()
    moved = (
        each.warp(
            volumes / "lung/3DCT_lung_followup_mask.mha", "--filter nearest --reference", *arguments
        )
        > 0
    )
    baseline = each.load(fixed) > 0
    assert 2 * (moved & baseline).sum() / (moved.sum() + baseline.sum()) == pytest.approx(
        dice, abs=6e-4
    )


@pytest.mark.heavy
def test_over_two_to_the_31_samples(each):
    side = 46341
    image = np.lib.format.open_memmap(each.folder / "in.npy", "w+", np.uint8, (side, side))
    image[-40:, -40:] = (
        np.arange(40, dtype=np.uint8) * 4 + np.arange(40, dtype=np.uint8)[:, None] * 2
    )
    image.flush()
    each("warp in.npy --translate 0.5,0.5 --repeat 2 -o out.npy")  # in one piece
    result = np.load(each.folder / "out.npy", mmap_mode="r")
    assert np.array_equal(result[-39:, -39:], image[-39:, -39:] - 3)
    for name in ("in.npy", "out.npy"):
        (each.folder / name).unlink()
