"""What `resize` computes, against independent oracles, on each device."""

import cv2
import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage

# Down, up, one of each, steep, and by whole factors.
SIZES = [(37, 29), (260, 171), (31, 150), (2, 3), (303, 166)]


@pytest.fixture
def plane(rng):
    return rng.random((83, 101), np.float32)


@pytest.mark.parametrize("name", oracles.PILLOW_FILTERS)
def test_antialiased_agrees_with_pillow(each, plane, name):
    for width, height in SIZES:
        result = each.resize(plane, f"--size {width}x{height} --filter {name}")
        assert_allclose(result, oracles.pillow(plane, width, height, name), rtol=0, atol=1e-6)


def test_mitchell(each, plane):
    for width, height in SIZES[:2]:
        result = each.resize(plane, f"--size {width}x{height} --filter mitchell")
        expected = oracles.definition(plane, {0: height, 1: width}, "mitchell")
        assert_allclose(result, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "mode"),
    [
        ("--filter linear", cv2.INTER_LINEAR),
        ("--filter cubic --cubic-a -0.75", cv2.INTER_CUBIC),
    ],
)
def test_unantialiased_agrees_with_opencv(each, plane, options, mode):
    for width, height in SIZES:
        result = each.resize(plane, f"--size {width}x{height} --no-antialias {options}")
        # OpenCV's positions are float32.
        expected = cv2.resize(plane, (width, height), interpolation=mode)
        assert_allclose(result, expected, rtol=0, atol=2e-5)


@pytest.mark.parametrize(
    "coords", ["half-pixel", "pytorch-half-pixel", "align-corners", "asymmetric"]
)
@pytest.mark.parametrize("name", ["linear", "cubic"])
def test_coordinates_agree_with_onnx(each, plane, coords, name):
    for width, height in [(37, 150), (1, 29)]:
        options = f"--no-antialias --filter {name} --cubic-a=-0.75 --coords {coords}"
        expected = oracles.onnx(
            plane,
            (height, width),
            mode=name,
            coordinate_transformation_mode=coords.replace("-", "_"),
        )
        result = each.resize(plane, f"--size {width}x{height} {options}")
        assert_allclose(result, expected, rtol=0, atol=3e-5)


@pytest.mark.parametrize(
    ("rule", "mode"),
    [
        ("round-up", "round_prefer_ceil"),
        ("round-down", "round_prefer_floor"),
        ("floor", "floor"),
        ("ceil", "ceil"),
    ],
)
def test_nearest_agrees_with_onnx(each, rng, rule, mode):
    # Ratios that are powers of two keep ONNX's float32 ties exact.
    array = rng.random((8, 16), np.float32)
    for coords in ("half-pixel", "asymmetric"):
        result = each.resize(
            array, f"--size 8x32 --filter nearest --nearest {rule} --coords {coords}"
        )
        rules = {"nearest_mode": mode, "coordinate_transformation_mode": coords.replace("-", "_")}
        assert_array_equal(result, oracles.onnx(array, (32, 8), mode="nearest", **rules))


@pytest.mark.parametrize(("name", "order"), [("linear", 1), ("nearest", 0)])
def test_step_and_offset_follow_mnn(each, plane, name, order):
    result = each.resize(plane, f"--size 70x150 --step 1.75,5/8 --offset -3.25,0.3 --filter {name}")
    y, x = np.meshgrid(np.arange(150) * 0.625 + 0.3, np.arange(70) * 1.75 - 3.25, indexing="ij")
    expected = ndimage.map_coordinates(plane.astype(float), [y, x], order=order, mode="nearest")
    assert_allclose(result, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2"])
def test_integers_are_within_a_level_and_unbiased(each, rng, dtype):
    limits = np.iinfo(dtype)
    image = rng.integers(limits.min, limits.max, (301, 403, 3), dtype, endpoint=True)
    for width, height in [(131, 97), (700, 450)]:
        exact = oracles.definition(image, {0: height, 1: width}).clip(limits.min, limits.max)
        result = each.resize(image, f"--size {width}x{height}")
        assert result.dtype == dtype
        assert abs(result - exact).max() < 0.55
        assert abs((result - exact).mean()) < 0.01


def test_bytes_are_within_a_level_on_the_harshest_input(each, rng):
    """Black and white noise, at the longest window that has fixed-point weights."""
    image = rng.integers(0, 2, (1060, 4000), np.uint8) * 255
    exact = oracles.definition(image, {0: 100}).clip(0, 255)
    assert abs(each.resize(image, "--size 4000x100") - exact).max() < 0.75


@pytest.mark.parametrize(
    ("dtype", "error"), [("f2", 1e-3), ("f4", 1e-6), ("f8", 1e-6), ("u4", 1e-6), ("i8", 1e-6)]
)
def test_other_dtypes(each, rng, dtype, error):
    scale = 1 if dtype[0] == "f" else 1e9
    image = ((1 + rng.random((40, 50))) * scale).astype(dtype)
    result = each.resize(image, "--size 77x21 --filter cubic")
    assert result.dtype == dtype
    exact = oracles.definition(image, {0: 21, 1: 77}, "cubic")
    assert_allclose(result, exact, rtol=0, atol=2 * scale * error)


@pytest.mark.parametrize(
    "layout",
    ["w", "nw", "nwc", "wc", "chw", "nhwc", "nchw", "hcw", "whn", "dhw", "ncdhw", "ndhwc", "wdh"],
)
def test_layouts(each, rng, layout):
    lengths = {"n": 2, "c": 7, "d": 9, "h": 14, "w": 21}
    array = rng.random([lengths[letter] for letter in layout], np.float32)
    for target in ({"w": 10, "h": 19, "d": 4}, {"w": 30, "h": 5, "d": 13}):
        letters = [letter for letter in "whd" if letter in layout]
        size = "x".join(str(target[letter]) for letter in letters)
        exact = oracles.definition(array, {layout.index(a): target[a] for a in letters})
        result = each.resize(array, f"--layout {layout} --size {size}")
        assert_allclose(result, exact, rtol=0, atol=2e-6)


def test_the_layout_does_not_change_the_samples(each, rng):
    image = rng.integers(0, 256, (90, 120, 3), np.uint8)
    planar = each.resize(image.transpose(2, 0, 1), "--layout chw --size 41x33")
    assert_array_equal(planar, each.resize(image, "--size 41x33 --out-layout chw"))


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize(("size", "name"), [((14011, 11), "cubic"), ((6761, 3), "linear")])
def test_rows_of_several_tiles(each, rng, channels, size, name):
    image = rng.random((6, 8243, channels), np.float32)
    result = each.resize(image, f"--layout hwc --size {size[0]}x{size[1]} --filter {name}")
    assert_allclose(result, oracles.definition(image, {0: size[1], 1: size[0]}, name), atol=2e-6)


def test_long_sums_do_not_drift(each):
    signal = np.full(3_000_000, 0.7, np.float32)
    assert_allclose(each.resize(signal, "--size 2 --filter box"), 0.7, rtol=3e-6)
    assert_allclose(each.resize(signal[:, None], "--size 1x2 --filter box"), 0.7, rtol=3e-6)


@pytest.mark.parametrize("size", [(30, 20), (120, 80)])
def test_a_nan_reaches_only_the_outputs_over_it(each, size):
    image = np.ones((40, 60), np.float32)
    image[17, 23] = 0
    touched = oracles.definition(image, {0: size[1], 1: size[0]}, "linear") < 1 - 1e-9
    for poison in (np.nan, np.inf):
        image[17, 23] = poison
        result = each.resize(image, f"--size {size[0]}x{size[1]} --filter linear")
        assert_array_equal(result, np.where(touched, poison, 1))


def test_conversion_rounds_and_saturates(each):
    values = np.array([np.nan, -np.inf, -1, 0.5, 1.5, 2.5, 254.51, 1e20], np.float32)
    assert each.resize(values, "--scale 1 --dtype u8").tolist() == [0, 0, 0, 0, 2, 2, 255, 255]
    labels = np.array([614454277, -(2**40)])
    assert each.resize(labels, "--scale 1 --dtype i32").tolist() == [614454277, -(2**31)]


def test_gain_and_bias_per_channel(each, rng):
    image = rng.integers(0, 256, (30, 40, 3), np.uint8)
    expected = oracles.pillow(image, 20, 15) * [1 / 255, 2, -1] + 0.5
    options = "--size 20x15 --dtype f32 --gain 1/255,2,-1 --bias 0.5"
    assert_allclose(each.resize(image, options), expected, rtol=1e-5)
    planar = each.resize(image.transpose(2, 0, 1), f"--layout chw {options}")
    assert_allclose(planar.transpose(1, 2, 0), expected, rtol=1e-5)


@pytest.mark.parametrize("channels", [2, 4])
def test_alpha_is_premultiplied(each, rng, channels):
    image = rng.integers(60, 256, (40, 50, channels), np.uint8)
    Image.fromarray(image).save(each.folder / "in.png")
    for width, height in [(21, 17), (75, 90)]:
        alpha = oracles.pillow(image[..., -1:], width, height, "linear")
        colours = oracles.pillow(
            image[..., :-1] * image[..., -1:].astype(float), width, height, "linear"
        )
        result = each.load("in.png", f"--size {width}x{height} --filter linear")
        assert_allclose(result, np.dstack([colours / alpha, alpha]), rtol=0, atol=0.501)
    # In a tensor the last channel is like the others.
    plain = each.resize(image, "--size 21x17 --filter linear")
    assert_allclose(plain, oracles.pillow(image, 21, 17, "linear"), rtol=0, atol=0.55)


def test_linear_light(each, rng):
    image = rng.integers(0, 65536, (30, 40, 3), np.uint16)
    coded = image / 65535
    linear = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
    mixed = oracles.definition(linear, {0: 13, 1: 55}, "linear")
    expected = np.where(mixed <= 0.0031308, mixed * 12.92, 1.055 * mixed ** (1 / 2.4) - 0.055)
    result = each.resize(image, "--size 55x13 --filter linear --linear-light")
    assert_allclose(result, expected * 65535, rtol=0, atol=0.55)


def test_a_chain_equals_its_steps_through_files(each, rng):
    image = rng.integers(0, 256, (60, 80, 3), np.uint8)
    first, second = "--size 33x25", "--scale 2 --filter cubic"
    chained = each.resize(image, f"{first} --then resize {second}")
    assert_array_equal(chained, each.resize(each.resize(image, first), second))
    # With --dtype, nothing is rounded between the steps.
    chained = each.resize(image, f"{first} --then resize {second} --dtype u8")
    between = each.resize(image, f"{first} --dtype f32")
    assert_array_equal(chained, each.resize(between, f"{second} --dtype u8"))
