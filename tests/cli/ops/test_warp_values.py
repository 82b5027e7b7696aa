"""`warp` against SciPy and OpenCV, for each way of stating a transform."""

import cv2
import numpy as np
import oracles
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

FILTERS = ["nearest", "linear", "cubic", "bspline"]
BORDERS = ["constant", "constant:-0.75", "clamp", "reflect", "mirror", "wrap"]
LAYOUTS = {1: "w", 2: "hw", 3: "dhw"}


def random_matrix(rng, axes):
    return np.hstack(
        [np.eye(axes) + rng.uniform(-0.4, 0.4, (axes, axes)), rng.uniform(-9, 5, (axes, 1))]
    )


def homogeneous(matrix):
    return np.vstack([matrix, np.eye(matrix.shape[1])[-1]])


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("shape", [(150,), (70, 90), (19, 23, 37)])
def test_filters_and_borders(each, rng, shape, name, border):
    array = rng.random(shape, np.float32)
    backward = random_matrix(rng, len(shape))
    options = f"--layout {LAYOUTS[len(shape)]} --filter {name} --border {border} --inverse --matrix"
    expected = oracles.sample(array, oracles.positions(backward, shape), name, border)
    np.testing.assert_allclose(each.warp(array, options, backward), expected, rtol=0, atol=3e-6)
    assert each.report()["files"][0]["ops"][0]["method"] == name
    assert each.report()["exact"]


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (2, 3)])
def test_a_spline_on_a_tiny_image(each, rng, shape, border):
    array = rng.random(shape, np.float32)
    backward = np.array([[0.9, 0.2, -7.3], [-0.2, 0.9, -4.1]])
    padded = oracles.sample(array, np.indices(np.add(shape, 120)) - 60.0, "nearest", border)
    expected = oracles.sample(padded, oracles.positions(backward, (16, 16)) + 60, "bspline")
    result = each.warp(
        array, f"--filter bspline --border {border} --size 16x16 --inverse --matrix", backward
    )
    np.testing.assert_allclose(result, expected, rtol=0, atol=3e-6)


@pytest.mark.parametrize("name", FILTERS[1:])
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "i4", "f2", "f8"])
def test_types(each, rng, dtype, name):
    whole = dtype[0] != "f"
    high = min(np.iinfo(dtype).max, 30000) if whole else 1
    array = (rng.uniform(0.25, 0.75, (80, 100, 3)) * high).astype(dtype)
    backward = random_matrix(rng, 2)
    at = oracles.positions(backward, array.shape[:2])
    expected = np.dstack([oracles.sample(array[..., c], at, name, "reflect") for c in range(3)])
    result = each.warp(array, f"--filter {name} --border reflect --inverse --matrix", backward)
    assert result.dtype == array.dtype
    error = result - expected
    assert abs(error).max() <= (0.52 if whole else 5e-4 if dtype == "f2" else 2e-6)
    assert abs(error.mean()) < 0.01


@pytest.mark.parametrize("layout", ["nchw", "nhwc", "cwh", "hwn"])
@pytest.mark.parametrize("name", ["nearest", "bspline"])
def test_batches_channels_and_gains(each, rng, layout, name):
    lengths = {"n": 2, "c": 5, "h": 40, "w": 30}
    array = rng.random([lengths[letter] for letter in layout], np.float32)
    backward = random_matrix(rng, 2)
    gains = np.arange(1, 6 if "c" in layout else 2)
    options = (
        f"--layout {layout} --filter {name} --border constant:2 --gain {','.join(map(str, gains))}"
    )
    result = each.warp(array, f"{options} --inverse --matrix", backward)
    at = oracles.positions(backward, (40, 30))
    planes, results = (
        np.moveaxis(a, (layout.index("h"), layout.index("w")), (-2, -1)) for a in (array, result)
    )
    for index in np.ndindex(planes.shape[:-2]):
        expected = (
            oracles.sample(planes[index], at, name, "constant:2") * gains[index[-1] % len(gains)]
        )
        np.testing.assert_allclose(results[index], expected, rtol=0, atol=2e-5)


def test_a_matrix_goes_from_input_to_output_as_in_opencv(each, rng):
    image = cv2.GaussianBlur(rng.random((90, 120), np.float32), (0, 0), 3)
    forward = np.array([[0.9, 0.3, -5], [-0.2, 1.1, 12.5]])
    result = each.warp(image, "--matrix 0.9,0.3,-5;-0.2,1.1,12.5 --border clamp --size 100x70")
    expected = cv2.warpAffine(image, forward, (100, 70), borderMode=cv2.BORDER_REPLICATE)
    np.testing.assert_allclose(result, expected, atol=1e-3)
    np.savetxt(each.folder / "square.txt", 2 * homogeneous(forward))
    assert np.array_equal(
        each.warp(image, "--matrix square.txt --border clamp --size 100x70"), result
    )


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("scale", [1, -1e-9])
def test_a_homography(each, rng, name, scale):
    image = rng.random((130, 170), np.float32)
    forward = np.array([[1.1, 0.21, -20.3], [0.052, 0.93, 4.1], [0.0021, -0.0013, 1]])
    at = oracles.positions(np.linalg.inv(forward), image.shape)
    result = each.warp(image, f"--filter {name} --matrix", forward * scale)
    np.testing.assert_allclose(result, oracles.sample(image, at, name), rtol=0, atol=3e-6)


@pytest.mark.parametrize("border", ["constant", "wrap"])
@pytest.mark.parametrize("sign", [1, -1])
def test_nothing_shows_behind_a_horizon(each, rng, sign, border):
    image = rng.random((64, 64), np.float32)
    backward = np.array([[1, 0, -40.3], [0.1, -1, 9.1], [0, -1 / 32, 1]])
    with np.errstate(divide="ignore", invalid="ignore"):
        at = np.nan_to_num(oracles.positions(backward, image.shape), posinf=1e6, neginf=-1e6)
    expected = oracles.sample(image, at, border=border)
    assert expected[:32].any()
    assert expected[33:].any()
    expected[32:] = 0
    result = each.warp(image, f"--border {border} --inverse --matrix", sign * backward)
    np.testing.assert_allclose(result, expected, atol=1e-5)


@pytest.mark.parametrize("horizon", [30, 70])
def test_a_road_from_above_has_no_sky(run, horizon):
    """OpenCV's matrix has its positive divisors in the sky, wherever the photograph's centre is."""
    cv2 = pytest.importorskip("cv2")
    photograph = np.full((120, 160), 200, np.uint8)
    photograph[horizon:] = 100
    road = np.float32(
        [(70, horizon + 10), (90, horizon + 10), (120, horizon + 40), (40, horizon + 40)]
    )
    above = np.float32([(70, 20), (90, 20), (90, 70), (70, 70)])
    forward = cv2.getPerspectiveTransform(road, above)
    assert 200 in cv2.warpPerspective(photograph, forward, (160, 120), flags=cv2.INTER_NEAREST)
    assert set(run.warp(photograph, "--filter nearest --matrix", forward).flat) == {0, 100}


@pytest.mark.parametrize("tilt", [0, 1e-8])
def test_positions_far_from_the_origin_keep_their_precision(each, rng, tilt):
    """In float32 they would be out by a hundredth of a pixel."""
    image = rng.random((4, 400_000), np.float32)
    backward = np.array([[0.987654321, 0.1, 0.3], [3e-6, 0.5, 0.1], [tilt, 0, 1]])
    expected = oracles.sample(image, oracles.positions(backward, image.shape))
    np.testing.assert_allclose(
        each.warp(image, "--inverse --matrix", backward), expected, rtol=0, atol=1e-6
    )


def test_a_far_shift_wraps(each, rng):
    signal = rng.random(10, np.float32)
    result = each.warp(signal, "--translate 1000000000003.5 --border wrap")
    np.testing.assert_allclose(result, (np.roll(signal, 3) + np.roll(signal, 4)) / 2, atol=1e-7)


@pytest.mark.parametrize("zoom", [0.01, 0.2, 7])
def test_zoom_rotate_and_translate(each, rng, zoom):
    image = rng.random((200, 300), np.float32)
    forward = cv2.getRotationMatrix2D((149.5, 99.5), 25, zoom) + np.array([[0, 0, 3.5], [0, 0, -8]])
    at = oracles.positions(np.linalg.inv(homogeneous(forward)), image.shape)
    result = each.warp(
        image, f"--translate 3.5,-8 --rotate 25 --zoom {zoom} --border mirror --no-antialias"
    )
    np.testing.assert_allclose(
        result, oracles.sample(image, at, border="mirror"), rtol=0, atol=1e-6
    )


def test_a_volume_turns_about_x_then_y_then_z(each, rng):
    volume = rng.random((30, 40, 50), np.float32)
    linear = Rotation.from_euler("xyz", [10, 20, 30], degrees=True).as_matrix() @ np.diag(
        [1, 2, 0.5]
    )
    centre = np.array([24.5, 19.5, 14.5])
    forward = homogeneous(np.column_stack([linear, np.add(centre, (1, 2, 3)) - linear @ centre]))
    expected = oracles.sample(volume, oracles.positions(np.linalg.inv(forward), volume.shape))
    result = each.warp(
        volume, "--layout dhw --rotate 10,20,30 --zoom 1,2,0.5 --translate 1,2,3 --no-antialias"
    )
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", FILTERS[1:])
@pytest.mark.parametrize("channels", [2, 4])
@pytest.mark.parametrize("border", ["constant", "constant:255", "mirror"])
def test_alpha_is_premultiplied(each, rng, name, channels, border):
    image = rng.integers(0, 256, (70, 80, channels), np.uint8)
    Image.fromarray(image).save(each.folder / "in.png")
    backward = random_matrix(rng, 2)
    at = oracles.positions(backward, image.shape[:2])
    alpha = oracles.sample(image[..., -1], at, name, border)
    squared = border.replace("255", "65025")
    result = each.warp(
        "in.png", f"--filter {name} --border {border} --dtype f32 --inverse --matrix", backward
    )
    np.testing.assert_allclose(result[..., -1], alpha, atol=1e-3)
    for c in range(channels - 1):
        colour = oracles.sample(image[..., c] * image[..., -1].astype(float), at, name, squared)
        np.testing.assert_allclose(
            result[..., c][alpha > 9], colour[alpha > 9] / alpha[alpha > 9], atol=0.05
        )


@pytest.mark.parametrize(("name", "spoilt"), [("nearest", 1), ("linear", 2), ("cubic", 4)])
def test_a_nan_reaches_only_the_outputs_that_weigh_it(each, name, spoilt):
    image = np.ones((20, 20), np.float32)
    image[9, 9] = np.nan
    rows, _ = np.nonzero(np.isnan(each.warp(image, f"--translate 0.25,1 --filter {name}")))
    assert rows.tolist() == [10] * spoilt


def test_a_nan_stays_local_in_a_spline(each):
    image = np.ones((80, 80), np.float32)
    image[40, 40] = np.nan
    result = each.warp(image, "--translate 0.5,0.5 --filter bspline --border mirror")
    assert np.isnan(result).sum() == 4**2
    np.testing.assert_allclose(result[~np.isnan(result)], 1, atol=1e-6)


def test_the_constant_is_exact_and_need_not_fit_the_input(each):
    image = np.full((70, 70), 9, np.uint8)
    for name in FILTERS:
        result = each.warp(
            image, f"--rotate 45 --zoom 0.3 --filter {name} --border constant:-0.3 --dtype f32"
        )
        assert result[0, 0] == np.float32(-0.3)
        assert abs(result[35, 35] - 9) < 1e-5


def test_nearest_rounds_ties_up(each):
    signal = np.arange(300, dtype=np.int32)
    result = each.warp(signal, "--matrix 0.1,0 --inverse --size 2000 --filter nearest")
    assert np.array_equal(result, (np.arange(2000) + 5) // 10)


@pytest.mark.parametrize("name", ["nearest", "linear"])
@pytest.mark.parametrize(
    ("layout", "shape", "shift"),
    [
        ("nhw", (70_000, 2, 3), "0.25,0"),
        ("hw", (4_300_000, 3), "0.25,0"),
        ("dhw", (4_300_000, 1, 3), "0.25,0,0"),
        ("nw", (4_300_000, 3), "0.25"),
    ],
)
def test_more_tiles_than_one_launch_holds(each, rng, name, layout, shape, shift):
    array = rng.integers(0, 64, shape, np.uint8) * 4
    result = each.warp(
        array, f"--layout {layout} --translate {shift} --filter {name} --border wrap"
    )
    assert np.array_equal(
        result, array if name == "nearest" else array // 4 * 3 + np.roll(array, 1, -1) // 4
    )
