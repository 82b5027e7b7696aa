"""Missing samples get no weight, and NaN that is not declared spreads only as far as the taps."""

import numpy as np
import oracles
import pytest
import scipy.ndimage
from numpy.testing import assert_allclose, assert_array_equal

CASES = [("f4", np.nan), ("f8", np.nan), ("f4", -3.4e38), ("i2", -9999), ("u1", 0), ("i4", -1)]
TOLERANCES = {"f4": 2e-3, "f8": 1e-10}


def holed(rng, shape, dtype, missing):
    """The array, and where it was measured."""
    present = rng.random(shape) > 0.15
    present[..., 5:12] &= rng.random(shape)[..., 5:12] > 0.9
    return np.where(present, rng.uniform(100, 150, shape), missing).astype(dtype), present


def assert_masked(result, expected, present, missing):
    assert_array_equal(result[~present], np.array(missing, result.dtype))
    tolerance = TOLERANCES.get(result.dtype.str[1:], 0.501)
    assert_allclose(result[present], expected[present], rtol=0, atol=tolerance)


def renormalised(linear_filter, array, present):
    weights = linear_filter(present.astype(float))
    with np.errstate(invalid="ignore", divide="ignore"):
        return linear_filter(np.where(present, array, 0).astype(float)) / weights, weights


@pytest.mark.parametrize(("dtype", "missing"), CASES)
@pytest.mark.parametrize(
    ("border", "boundary"), [("clamp", "extend"), ("wrap", "wrap"), ("constant:7", "fill")]
)
@pytest.mark.parametrize("side", [5, 21])
def test_convolve_as_astropy(each, rng, dtype, missing, border, boundary, side):
    convolution = pytest.importorskip("astropy.convolution")
    array, present = holed(rng, (30, 40, 2), dtype, missing)
    kernel = rng.uniform(0.1, 1, (side, side))
    result = each.convolve(array, kernel, f"--normalize --border {border} --missing {missing}")
    expected = convolution.convolve(
        np.where(present, array, np.nan).astype(float), kernel[..., None], boundary, fill_value=7
    )
    assert_masked(result, expected, present, missing)


def test_a_masked_volume_keeps_its_level(each):
    volume = np.pad(np.full((8, 14, 14), 3, "f4"), 4, constant_values=np.nan)
    assert_allclose(each.convolve(volume, "gaussian:1", "--layout dhw --missing nan"), volume, 1e-6)


@pytest.mark.parametrize(("dtype", "missing"), CASES)
def test_other_kernels_spread_it(each, rng, dtype, missing):
    array, present = holed(rng, (30, 40), dtype, missing)
    kernel = np.array([[0, 0, 0], [1, 0, 2], [0, -2, 0]])
    result = each.convolve(array, kernel, f"--missing {missing}")
    clean = scipy.ndimage.convolve(~present * 1, abs(kernel), mode="nearest") == 0
    expected = oracles.convolve(np.where(present, array, 0), kernel)
    assert_masked(result, expected, clean, missing)


@pytest.mark.parametrize(("dtype", "missing"), CASES)
@pytest.mark.parametrize("name", ["box", "linear", "lanczos3"])
@pytest.mark.parametrize("sides", [(4, 10, 14), (12, 45, 61)])
def test_resize(each, rng, dtype, missing, name, sides):
    array, present = holed(rng, (12, 30, 42), dtype, missing)
    size = "x".join(map(str, sides[::-1]))
    result = each.resize(array, f"--layout dhw --size {size} --filter {name} --missing {missing}")
    expected, weights = renormalised(
        lambda a: oracles.definition(a, dict(enumerate(sides)), name), array, present
    )
    pairs = zip(array.shape, sides, strict=True)
    kept = present[np.ix_(*((2 * np.arange(out) + 1) * n // (2 * out) for n, out in pairs))]
    if name == "lanczos3":
        assert abs(result[kept].astype(float) - 125).max() < 100
        expected = np.where(weights > 0.251, expected, result)
    assert_masked(result, expected, kept, missing)


@pytest.mark.parametrize(("dtype", "missing"), CASES)
@pytest.mark.parametrize("name", ["linear", "cubic", "bspline"])
def test_warp(each, rng, dtype, missing, name):
    array, present = holed(rng, (30, 40), dtype, missing)
    options = f"--filter {name} --missing {missing} --inverse --matrix 0.93,0.2,-3.123;-0.2,1,2.345"
    result = each.warp(array, options)
    at = oracles.positions(np.array([[0.93, 0.2, -3.123], [-0.2, 1, 2.345]]), array.shape)
    border = "mirror" if name == "bspline" else "constant"
    expected, weights = renormalised(lambda a: oracles.sample(a, at, name, border), array, present)
    if name != "linear":
        expected = np.where(weights > 0.25, expected, oracles.sample(array, at, "nearest"))
    assert_masked(result, expected, oracles.sample(present, at, "nearest") > 0, missing)


def test_lobes_that_cancel_do_not_blow_up(each, rng):
    """An island off a coast, whose samples lie under the negative lobes."""
    for gap in range(8, 20):
        line = np.full(160, np.nan, "f4")
        line[84], line[84 + gap :] = 0, 1
        assert np.nanmax(abs(each.resize(line, "--size 20 --missing nan") - 0.5)) < 1


@pytest.mark.parametrize(
    ("command", "fill"),
    [
        ("resize --size 8x12 --fit pad", -9),
        ("resize --size 8x12 --fit pad --gain 1/2 --bias 2", -9),
        ("resize --size 8x12 --fit pad --background 7", 7),
        ("warp --translate 0,2", -9),
        ("warp --translate 0,2.2", -9),
        ("warp --translate 0,2.2 --border constant:0", 0),
        ("warp --translate 0,2.2 --filter bspline --background 7", 7),
    ],
)
def test_the_outside_is_missing_unless_a_fill_is_given(each, command, fill):
    np.save(each.folder / "in.npy", np.full((8, 8), 4, "i2"))
    each(f"{command} in.npy --missing -9 -o out.npy")
    result = np.load(each.folder / "out.npy")
    assert_array_equal(result[:2], fill)
    assert_array_equal(result[2:8], 4)


@pytest.mark.parametrize("dtype", ["i1", "i4", "f2", "f4", "f8"])
def test_a_result_never_becomes_the_missing_value(each, dtype):
    result = each.resize(np.array([4, 6, 5, 5], dtype), "--size 2 --filter box --missing 5")
    assert result[1] == 5
    assert 0 < abs(result[0] - 5) <= (1 if dtype[0] == "i" else 0.004)


@pytest.mark.parametrize(
    ("dtype", "missing", "options", "expected"),
    [
        ("i2", -9999, "--gain 0.5 --dtype f32", [-9999, 0, 50]),
        ("i2", -9999, "--dtype f16", [np.nan, 0, 100]),
        ("i2", -9999, "--dtype u8", [0, 1, 100]),
        ("u2", 65535, "--dtype u8 --gain 9", [255, 0, 254]),
        ("f4", np.nan, "--dtype i16", [0, 0, 100]),
        ("i2", -9999, "--dtype i32 --then convolve --kernel box:3", [-9999, 50, 67]),
    ],
)
def test_conversions_carry_it(each, dtype, missing, options, expected):
    array = np.array([missing, 0, 100], dtype)
    assert_array_equal(each.resize(array, f"--scale 1 --missing {missing} {options}"), expected)


def test_a_missing_coordinate_gives_nan(each):
    points = np.array([[1, 2], [-9, 3]], "i2")
    result = each.residual(points, np.ones((1, 2), "f4"), "--missing -9")
    assert_array_equal(result, [[0, 1], [np.nan, np.nan]])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("layout", ["w", "hw", "dhw"])
def test_bspline_spreads_nan_over_four_taps(each, layout, bad, dtype):
    axes = len(layout)
    array = np.full((40,) * axes, 100, dtype)
    array[(20,) * axes] = bad
    shift = ",".join(["0.3"] * axes)
    result = each.warp(
        array, f"--layout {layout} --filter bspline --border mirror --translate {shift}"
    )
    spoilt = np.zeros(array.shape, bool)
    spoilt[(slice(19, 23),) * axes] = True
    assert_array_equal(~np.isfinite(result), spoilt)
    assert_allclose(result[~spoilt], 100, rtol=1e-5)


def test_a_nan_hardly_changes_the_spline_beyond_its_taps(each, rng):
    array = rng.random((60, 70), "f4")
    clean = each.warp(array, "--filter bspline --translate 0.3,0.4")
    array[30, 30] = np.nan
    result = each.warp(array, "--filter bspline --translate 0.3,0.4")
    result[23:39, 23:39] = clean[23:39, 23:39]
    assert_allclose(result, clean, atol=2e-4)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_pieces_give_the_same_bytes(run, gpu, rng, dtype):
    array, _ = holed(rng, (4000, 500), dtype, np.nan)
    chain = (
        "--missing nan --scale 0.9 --then convolve --kernel gaussian:2 "
        "--then warp --translate 0.3,5.4 --filter bspline"
    )
    whole = run.resize(array, chain)
    assert gpu.resize(array, f"{chain} --max-memory 16M").tobytes() == whole.tobytes()
    assert run.resize(array, f"{chain} --max-memory 16M").tobytes() == whole.tobytes()


def test_refusals(run):
    np.save(run.folder / "in.npy", np.ones((4, 4), "f4"))
    command = "resize in.npy --scale 2 -o out.npy --missing"
    assert "expected a number" in run.fails(2, f"{command} null")
    assert "--missing none" in run.fails(3, f"{command} 0 --linear-light")
