"""convolve against SciPy and NumPy in float64."""

import numpy as np
import oracles
import pytest
from PIL import Image
from scipy import ndimage

METHODS = ["direct", "fft-real", "fft-packed"]
BORDERS = ["clamp", "constant", "constant:-2.5", "reflect", "mirror", "wrap"]


def assert_near(result, expected, scale):
    """The documented bound is 1e-5 of the scale; ordinary data stays far inside it."""
    assert result.shape == expected.shape
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-6 * scale)


def outer(*factors):
    return np.prod(np.meshgrid(*factors, indexing="ij"), axis=0)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(
    ("layout", "shape", "size"),
    [
        ("w", (300,), (6,)),
        ("hw", (70, 150), (18, 5)),
        ("hw", (3, 2), (17, 20)),
        ("dhw", (4, 19, 21), (11, 4, 3)),
    ],
)
def test_borders(each, rng, method, border, layout, shape, size):
    array, kernel = rng.random(shape, np.float32), rng.normal(size=size)
    result = each.convolve(array, kernel, f"--layout {layout} --border {border} --method {method}")
    assert_near(result, oracles.convolve(array, kernel, border), np.abs(kernel).sum())


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(
    ("shape", "size"), [((90, 140), (8, 35)), ((5, 3), (300, 14)), ((6, 20, 9), (15, 4, 7))]
)
def test_separable_kernels(each, rng, border, shape, size):
    array = rng.random(shape, np.float32)
    kernel = outer(*(rng.normal(size=side) for side in size)).astype(np.float32)
    result = each.convolve(array, kernel, f"--layout {'dhw'[-len(shape) :]} --border {border}")
    assert each.report()["files"][0]["ops"][0]["method"] == "separable"
    assert_near(result, oracles.convolve(array, kernel, border), np.abs(kernel).sum())


@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize("anchor", [None, (0, 0), (3, 1)])
@pytest.mark.parametrize("correlate", [False, True])
def test_flip_and_anchor_follow_scipy(each, rng, method, anchor, correlate):
    array, kernel = rng.random((20, 30)), rng.normal(size=(5, 4))
    options = f"--method {method}" + " --correlate" * correlate
    options += f" --anchor {anchor[0]},{anchor[1]}" if anchor else ""
    origin = (anchor[1] - 2, anchor[0] - 2) if anchor else 0
    function = ndimage.correlate if correlate else ndimage.convolve
    expected = function(array, kernel, mode="nearest", origin=origin)
    assert_near(each.convolve(array, kernel, options), expected, np.abs(kernel).sum())


def disk(radius, rank):
    offsets = np.indices((2 * int(radius) + 1,) * rank) - int(radius)
    inside = (offsets**2).sum(axis=0) <= radius**2
    return inside / inside.sum()


def gaussian(array, sigma):
    return ndimage.gaussian_filter(array, sigma, mode="nearest")


@pytest.mark.parametrize(
    ("preset", "rank", "oracle"),
    [
        ("gaussian:1.3", 1, lambda a: gaussian(a, 1.3)),
        ("gaussian:4", 2, lambda a: gaussian(a, 4)),
        ("gaussian:0", 2, lambda a: a),
        ("gaussian:2,0,0.7", 3, lambda a: gaussian(a, (0.7, 0, 2))),
        ("box:3", 3, lambda a: ndimage.uniform_filter(a, 3, mode="nearest")),
        ("box:4,1", 2, lambda a: oracles.convolve(a, np.full((1, 4), 0.25))),
        ("disk:3.5", 2, lambda a: oracles.convolve(a, disk(3.5, 2))),
        ("disk:2", 3, lambda a: oracles.convolve(a, disk(2, 3))),
        ("sobel-x", 2, lambda a: ndimage.sobel(a, 1, mode="nearest")),
        ("sobel-y", 2, lambda a: ndimage.sobel(a, 0, mode="nearest")),
        ("sobel-x", 3, lambda a: np.stack([ndimage.sobel(s, 1, mode="nearest") for s in a])),
        ("laplacian", 2, lambda a: ndimage.laplace(a, mode="nearest")),
        ("sharpen", 2, lambda a: a - ndimage.laplace(a, mode="nearest")),
        ("unsharp:2,1.5", 2, lambda a: a + 1.5 * (a - gaussian(a, 2))),
        ("unsharp:1,0.5", 3, lambda a: a + 0.5 * (a - gaussian(a, 1))),
    ],
)
@pytest.mark.parametrize("method", ["auto", "fft"])
def test_presets(each, rng, preset, rank, oracle, method):
    array = rng.random((9, 40, 50)[-rank:])
    result = each.convolve(array, preset, f"--layout {'dhw'[-rank:]} --method {method}")
    assert_near(result, oracle(array), 4)


@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize("layout", ["hwc", "chw", "nhwc", "nchw", "hcw", "cwh", "ndhwc"])
def test_layouts(each, rng, layout, method):
    lengths = {"n": 2, "c": 7, "d": 3, "h": 20, "w": 45}
    array, kernel = rng.random([lengths[a] for a in layout], np.float32), rng.random((4, 3))
    spread = (kernel if layout.index("h") < layout.index("w") else kernel.T).reshape(
        [{"h": 4, "w": 3}.get(a, 1) for a in layout]
    )
    result = each.convolve(array, kernel, f"--layout {layout} --method {method}")
    assert_near(result, oracles.convolve(array, spread), kernel.sum())


@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f2", "f8"])
def test_types_round_and_saturate(each, rng, dtype, method):
    limits = np.finfo("f2") if dtype[0] == "f" else np.iinfo(dtype)
    low, high = max(float(limits.min), -1e9), min(float(limits.max), 1e9)
    array = rng.uniform(*((0, 1) if dtype[0] == "f" else (low, high)), (30, 40)).astype(dtype)
    kernel = np.array([[0.1, -0.3, 0], [0.2, 1.4, -0.2], [0, -0.3, 0.1]])
    result = each.convolve(array, kernel, f"--method {method}")
    assert result.dtype == dtype
    expected = oracles.convolve(array, kernel).clip(limits.min, limits.max)
    bound = {"f2": 1e-3, "f8": 1e-6}.get(dtype, 0.5 + 1e-6 * high)
    np.testing.assert_allclose(result.astype(np.float64), expected, rtol=0, atol=bound)


def test_whole_weights_on_bytes_are_exact(each, rng):
    array = rng.integers(0, 256, (40, 50), np.uint8)
    kernel = outer([3, 10, 3], [7, 0, -7])
    expected = ndimage.convolve(array.astype(np.int64), kernel, mode="nearest")
    np.testing.assert_array_equal(each.convolve(array, kernel, "--dtype f32"), expected)


def test_a_long_sum_does_not_drift(each):
    array = np.full((8, 8), 0.7, np.float32)
    np.testing.assert_allclose(each.convolve(array, "disk:150", "--exact"), array, rtol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_many_tiles_with_shorter_ones_at_the_edges(each, rng, method):
    side = 127 if method != "direct" else 9
    array, kernel = rng.random((1900, 1950, 3), np.float32), rng.random((side, side))
    result = each.convolve(array, kernel, f"--method {method} --border wrap")
    assert_near(result, oracles.convolve(array, kernel[..., None], "wrap"), kernel.sum())


@pytest.mark.parametrize("method", ["direct", "fft"])
def test_long_signals(each, rng, method):
    array, kernel = rng.random((2, 100_003), np.float32), rng.normal(size=700)
    result = each.convolve(array, kernel, f"--layout nw --border mirror --method {method}")
    assert_near(result, oracles.convolve(array, kernel[None], "mirror"), np.abs(kernel).sum())


@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize(("layout", "shape"), [("nhw", (70_000, 2, 3)), ("hw", (2_200_000, 2))])
def test_more_than_a_grid_can_count(each, rng, method, layout, shape):
    array, kernel = rng.random(shape, np.float32), rng.random((3, 3))
    result = each.convolve(array, kernel, f"--layout {layout} --method {method}")
    expected = ndimage.convolve(array, kernel[(None,) * (len(shape) - 2)], np.float64, "nearest")
    assert_near(result, expected, kernel.sum())


@pytest.mark.parametrize("method", METHODS)
def test_a_blur_weights_colours_by_alpha(each, rng, method):
    pixels = rng.integers(0, 256, (60, 70, 4), np.uint8)
    pixels[..., 3] |= 64
    pixels[:, 35:, 3] = 0
    Image.fromarray(pixels).save(each.folder / "in.png")
    kernel = disk(3, 2)[..., None]
    alpha = oracles.convolve(pixels[..., 3:], kernel)
    colours = oracles.convolve(pixels[..., :3] * pixels[..., 3:].astype(float), kernel)
    expected = np.dstack([np.divide(colours, alpha, 0 * colours, where=alpha > 1e-6), alpha])
    result = each.convolve("in.png", "disk:3", f"--method {method}")
    np.testing.assert_allclose(result, expected, rtol=0, atol=0.55)


def test_a_chain_with_a_gain(each, rng):
    array = rng.random((40, 60, 3), np.float32)
    options = "--gain 2,3,4 --bias 1 --out-layout chw"
    np.save(each.folder / "a.npy", array)
    each(f"resize --crop 50x30+0+0 --then convolve --kernel gaussian:1 {options} a.npy -o b.npy")
    expected = gaussian(array[:30, :50].astype(np.float64), (1, 1, 0)) * [2, 3, 4] + 1
    assert_near(np.load(each.folder / "b.npy"), expected.transpose(2, 0, 1), 4)


def test_a_folder_of_mixed_sizes_shares_plans_and_spectra(each, rng):
    kernel = rng.random((23, 23))
    np.save(each.folder / "k.npy", kernel)
    (each.folder / "in").mkdir()
    sides = [5, 30, 100, 200, 400]
    arrays = [rng.random((h, w), np.float32) for h in sides for w in sides] * 2
    for i, array in enumerate(arrays):
        np.save(each.folder / f"in/{i:02}.npy", array)
    each("convolve in --kernel k.npy -o out/")
    for i, array in enumerate(arrays):
        result = np.load(each.folder / f"out/{i:02}.npy")
        assert_near(result, oracles.convolve(array, kernel), kernel.sum())
