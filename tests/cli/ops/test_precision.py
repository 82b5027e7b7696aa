"""f64, i32, u32 and i64 are computed in float64, and copied exactly."""

import numpy as np
import oracles
import pytest
import scipy.ndimage
from numpy.testing import assert_allclose, assert_array_equal

BORDERS = ["clamp", "constant:0.1", "reflect", "mirror", "wrap"]
LAYOUTS = {1: "w", 2: "hw", 3: "dhw"}
SHAPES = [(90,), (37, 75), (9, 14, 41)]


def assert_precise(result, expected):
    assert result.dtype == np.float64
    assert_allclose(result, expected, rtol=0, atol=1e-12)


def rows(matrix):
    return ";".join(",".join(map(repr, row)) for row in matrix.tolist())


@pytest.fixture
def huge_ids(rng):
    return 2**62 + rng.integers(0, 1000, (6, 8))


@pytest.mark.parametrize("name", oracles.KERNELS)
@pytest.mark.parametrize(
    ("shape", "sides"),
    [((500,), (3,)), ((40, 30), (17, 71)), ((9, 14, 11), (20, 5, 23)), ((5, 6, 7), (9, 6, 8))],
)
def test_resize(each, rng, name, shape, sides):
    array = rng.random(shape)
    size = "x".join(map(str, sides[::-1]))
    result = each.resize(array, f"--layout {LAYOUTS[len(shape)]} --size {size} --filter {name}")
    assert_precise(result, oracles.definition(array, dict(enumerate(sides)), name))


def test_resize_beyond_the_range_of_float32(each):
    assert_allclose(each.resize(np.full((8, 8), 3.8e43), "--scale 0.5"), 3.8e43, rtol=1e-15)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_convolve(each, rng, shape, border):
    array, kernel = rng.random(shape), rng.random((3, 20, 6)[-len(shape) :]) - 0.4
    result = each.convolve(array, kernel, f"--layout {LAYOUTS[len(shape)]} --border {border}")
    assert_precise(result, oracles.convolve(array, kernel, border))


def test_gaussian_and_unsharp(each, rng):
    array = rng.random((20, 30, 50))
    blurred = scipy.ndimage.gaussian_filter(array, 2, mode="constant", cval=0.1)
    options = "--layout dhw --border constant:0.1"
    assert_precise(each.convolve(array, "gaussian:2", options), blurred)
    assert_precise(each.convolve(array, "unsharp:2,0.7", options), array + 0.7 * (array - blurred))


def test_a_nearly_separable_kernel_keeps_its_own_weights(each, rng):
    array = rng.random((30, 30))
    kernel = np.outer(rng.random(5), rng.random(5)).astype(np.float32)
    assert_precise(each.convolve(array, kernel), oracles.convolve(array, kernel))


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("name", ["linear", "cubic", "bspline"])
@pytest.mark.parametrize("shape", [(90,), (37, 45), (31, 33, 35)])
def test_warp(each, rng, shape, name, border):
    array, axes = rng.random(shape), len(shape)
    backward = np.eye(axes, axes + 1) + rng.uniform(-0.1, 0.1, (axes, axes + 1))
    backward[:, -1] = -2.3
    options = f"--layout {LAYOUTS[axes]} --filter {name} --border {border} --inverse --matrix"
    result = each.warp(array, options, rows(backward))
    # SciPy pads by too little for float64.
    margin = 40
    mode = oracles.NUMPY_BORDERS.get(border)
    padded = np.pad(array, margin, mode) if mode else np.pad(array, margin, constant_values=0.1)
    at = oracles.positions(backward, shape) + margin
    assert_precise(result, oracles.sample(padded, at, name, "mirror"))


def test_homography(each, rng):
    array = rng.random((40, 50))
    backward = np.array([[0.9, 0.1, 1.3], [-0.1, 1.1, 0.7], [1e-3, -2e-3, 1]])
    result = each.warp(array, "--inverse --matrix", rows(backward))
    assert_precise(result, oracles.sample(array, oracles.positions(backward, array.shape)))


def test_a_tiny_shift_is_not_a_copy(each):
    result = each.warp(np.arange(9.0), "--translate 1e-8")
    assert_precise(result[1:], np.arange(1, 9) - 1e-8)


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8"])
def test_integers_round_once(each, rng, dtype):
    array = rng.integers(0, 2**31, (20, 30)).astype(dtype)
    result = each.resize(array, "--size 13x9 --filter linear")
    assert result.dtype == dtype
    assert abs(result - oracles.definition(array, {0: 9, 1: 13}, "linear")).max() <= 0.50001


def test_gains_and_fills(each, rng):
    array = 60000 + rng.random((2, 4))
    result = each.resize(array, "--size 4x4 --fit pad --background 0.1 --gain 0.3 --bias -18000.1")
    padded = np.pad(array, [(1, 1), (0, 0)], constant_values=0.1)
    assert_allclose(result, padded * 0.3 - 18000.1, rtol=0, atol=1e-11)


@pytest.mark.parametrize("kernel", ["gaussian:1", "sobel-x", "unsharp:1,2"])
def test_alpha_is_treated_as_in_float32(each, rng, tifffile, kernel):
    pixels = rng.uniform(0.2, 1, (12, 40, 4))
    pixels[3:5, 7:9, 3] = 0
    results = []
    for dtype in ("f4", "f8"):
        path = each.folder / "in.tif"
        tifffile.imwrite(path, pixels.astype(dtype), photometric="rgb", extrasamples=["unassalpha"])
        results.append(
            [
                each.convolve("in.tif", kernel, "--border constant:0.3"),
                each.load("in.tif", "--scale 0.5"),
                each.warp("in.tif", "--rotate 10 --border constant:0.3"),
            ]
        )
    for narrow, wide in zip(*results, strict=True):
        assert_allclose(wide, narrow, atol=1e-4)


def test_the_identity_kernel_copies(each, rng, huge_ids):
    days = 60000 + rng.random((32, 32)) * 1e-3
    for kernel in ("1", "box:1", "0,0,0;0,1,0;0,0,0"):
        assert_array_equal(each.convolve(days, kernel), days)
        assert_array_equal(each.convolve(huge_ids, kernel), huge_ids)
    shifted = each.convolve(huge_ids, "0,0,1", "--border wrap")
    assert_array_equal(shifted, np.roll(huge_ids, 1, 1))


def test_copies_stay_exact_in_a_chain(each, huge_ids):
    chain = "--then warp --rotate 180 --then convolve --kernel 1 --then resize --scale 1"
    for ids, dtype in ((huge_ids, "i64"), (huge_ids.astype("u4") + 614454277, "u32")):
        result = each.resize(ids, f"--scale 2 --filter nearest --dtype {dtype} {chain}")
        assert_array_equal(result, ids.repeat(2, 0).repeat(2, 1)[::-1, ::-1])


def test_a_chain_stays_wide(each, rng):
    array = rng.integers(0, 2**31, (20, 30)).astype("i4")
    result = each.resize(array, "--scale 2 --dtype f64 --then resize --scale 0.5")
    larger = oracles.definition(array, {0: 40, 1: 60})
    assert_allclose(result, oracles.definition(larger, {0: 20, 1: 30}), rtol=0, atol=1e-4)


@pytest.mark.parametrize("metric", ["l2", "ip"])
@pytest.mark.parametrize("width", [2, 19])
def test_residual(each, rng, metric, width):
    centroids, vectors = 5e6 + rng.random((70, width)), 5e6 + rng.random((200, width))
    vectors[7, 1] = np.nan
    result, ids = each.assign(vectors, centroids, f"--metric {metric} --dtype f64")
    scores = ((vectors[:, None] - centroids) ** 2).sum(2)
    nearest = (scores if metric == "l2" else -vectors @ centroids.T).argmin(1)
    nearest[7] = -1
    assert_array_equal(ids, nearest)
    assert_array_equal(result, np.where(ids[:, None] < 0, np.nan, vectors - centroids[ids]))


def test_float32_residuals_add_up_to_precise_vectors(each, rng):
    centroids, vectors = 5e6 + rng.random((3, 2)), 5e6 + rng.random((20, 2))
    residuals, ids = each.assign(vectors, centroids)
    assert residuals.dtype == np.float32
    result = each.residual(residuals, centroids, "--inverse --dtype f64 --ids", ids)
    assert_allclose(result, vectors, rtol=0, atol=1e-7)


def test_encode_reads_all_of_a_float64(each, rng):
    points = 5e6 + rng.random((20, 1))
    result = each.encode(points, "--convention nerf --bands 1")
    assert_allclose(result[:, -2:], np.hstack([np.sin(points), np.cos(points)]), atol=1e-6)


def test_in_place_loses_nothing(run, rng):
    array = rng.random((8, 8))
    np.save(run.folder / "a.npy", array)
    run("resize a.npy --scale 0.5 --in-place")
    assert_precise(np.load(run.folder / "a.npy"), oracles.definition(array, {0: 4, 1: 4}))
    assert "precision" in run.fails(3, "resize a.npy --scale 0.5 --linear-light --in-place")
