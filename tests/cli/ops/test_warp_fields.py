"""--map, --flow, --lens and --field-out, against SciPy and OpenCV."""

import numpy as np
import oracles
import pytest
import scipy.ndimage
from PIL import Image

BORDERS = ["constant", "clamp", "reflect", "mirror", "wrap"]


def smooth_flow(rng, shape, size=30, dtype=np.float32):
    noise = rng.normal(0, size, (*shape, len(shape)))
    return scipy.ndimage.gaussian_filter(noise, (2,) * len(shape) + (0,)).astype(dtype)


def indices(shape):
    """With channels x, y, z."""
    return np.stack(np.indices(shape)[::-1], axis=-1)


def for_scipy(positions):
    return np.moveaxis(positions.astype(np.float64), -1, 0)[::-1]


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("name", ["nearest", "linear", "cubic", "bspline", "lanczos3"])
@pytest.mark.parametrize("shape", [(50, 70), (11, 20, 37)])
def test_maps_and_flows(each, rng, shape, name, border):
    source, flow = rng.random(shape, np.float32), smooth_flow(rng, shape)
    positions = indices(shape) + flow.astype(np.float64)
    expected = oracles.sample(source, for_scipy(positions), name, border)
    options = f"--layout {'dhw'[-len(shape) :]} --filter {name} --border {border}"
    np.testing.assert_allclose(each.warp(source, f"{options} --flow", flow), expected, atol=4e-6)
    result = each.warp(source, f"{options} --map", np.asfortranarray(positions[3:, 2:]))
    np.testing.assert_allclose(result, expected[3:, 2:], atol=4e-6)


def test_a_float64_map_keeps_its_precision(each, rng):
    source = rng.random((3, 90_000))
    positions = rng.random((20, 30, 2)) * (89_999, 2)
    expected = oracles.sample(source, for_scipy(positions))
    np.testing.assert_allclose(each.warp(source, "--map", positions), expected, rtol=0, atol=1e-10)
    result = each.warp(source.astype(np.float32), "--map", positions)
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-6)


def test_a_map_of_integers_and_a_batch_of_one(run, rng):
    source = rng.integers(0, 256, (9, 8, 3), np.uint8)
    positions = indices((9, 8))[None, ::-1].astype(np.int16)
    assert np.array_equal(run.warp(source, "--map", positions), source[::-1])


def test_opencvs_flow_files(run, rng, sample):
    cv2 = pytest.importorskip("cv2")
    picture = np.array(Image.open(sample))
    flow = smooth_flow(rng, picture.shape[:2])
    flow[10:20, 30:50] = 1e10  # Middlebury's mark for an unknown offset
    cv2.writeOpticalFlow(str(run.folder / "f.flo"), flow)
    at = for_scipy(indices(flow.shape[:2]) + np.where(flow < 1e9, flow, 0))
    for border in ("constant", "clamp"):
        result = run.warp(sample, f"--flow f.flo --border {border}")
        expected = oracles.sample(picture[..., 1], at, "linear", border)
        expected[10:20, 30:50] = 0
        np.testing.assert_allclose(result[..., 1], expected, atol=0.501)
    assert (run.warp(sample, "--flow f.flo --background #102030")[15, 40] == (16, 32, 48)).all()


@pytest.mark.parametrize("distortion", [(-0.3, 0.1, 0.004, -0.007), (0.2, -0.1, 0, 0.01, 0.05)])
def test_a_lens(each, rng, distortion):
    cv2 = pytest.importorskip("cv2")
    source = scipy.ndimage.gaussian_filter(rng.random((120, 160), np.float32), 1.5)
    camera = np.array([[150, 0, 81.3], [0, 145, 57.9], [0, 0, 1]])
    lens = ",".join(map(str, (150, 145, 81.3, 57.9, *distortion)))
    result = each.warp(source, f"--lens {lens}")
    maps = cv2.initUndistortRectifyMap(camera, distortion, None, camera, (160, 120), cv2.CV_32FC2)
    np.testing.assert_allclose(result, oracles.sample(source, for_scipy(maps[0])), atol=1e-5)
    # OpenCV's own result has positions in 32nds of a pixel.
    np.testing.assert_allclose(result, cv2.undistort(source, camera, distortion), atol=0.02)


@pytest.mark.parametrize(
    "options",
    [
        "--rotate 20 --expand",
        "--lens 60,60,30,20,-0.2,0.1,0,0",
        "--inverse --matrix 1,0,-40.3;0.1,-1,9.1;0,-0.03,1",
    ],
)
def test_a_saved_field_repeats_the_warp(run, rng, options):
    source = rng.random((64, 64), np.float32)
    result = run.warp(source, f"{options} --field-out f.npy")
    assert np.load(run.folder / "f.npy").shape == (*result.shape, 2)
    np.testing.assert_allclose(run.warp(source, "--flow f.npy"), result, atol=1e-5)


def test_labels_are_picked_or_voted_on(each, rng):
    labels = rng.choice(np.array([0, 3, 17, 2**40 + 1]), (30, 40))
    flow = smooth_flow(rng, labels.shape)
    at = for_scipy(indices(labels.shape) + flow.astype(np.float64))
    ids = np.unique(labels)
    for options, name in (("", "nearest"), ("--filter linear", "linear")):
        weights = [oracles.sample(1.0 * (labels == i), at, name, "clamp") for i in ids]
        result = each.warp(labels, f"--labels {options} --border clamp --flow", flow)
        assert np.array_equal(result, ids[np.argmax(np.round(weights, 9), axis=0)])


def test_missing_values_get_no_weight(each, rng):
    source = rng.random((30, 40), np.float32)
    missing = rng.random(source.shape) < 0.2
    flow = smooth_flow(rng, source.shape)
    at = for_scipy(indices(source.shape) + flow.astype(np.float64))
    weight = oracles.sample(1.0 * ~missing, at)
    expected = oracles.sample(source * ~missing, at) / np.maximum(weight, 1e-30)
    expected[oracles.sample(1.0 * ~missing, at, "nearest") == 0] = -9
    result = each.warp(np.where(missing, np.float32(-9), source), "--missing -9 --flow", flow)
    np.testing.assert_allclose(result, expected, atol=1e-5)


@pytest.mark.parametrize("intent", ["vector", "displacement vector", "symmetric matrix"])
def test_components_turn_with_their_neighbourhood(each, rng, nibabel, intent):
    """The field is quadratic, so central differences give its exact Jacobian."""
    shape, count = (9, 10, 11), 6 if intent == "symmetric matrix" else 3
    values = rng.normal(0, 1, (*shape, 1, count)).astype(np.float32)
    image = nibabel.Nifti1Image(values, np.eye(4))
    image.header.set_intent(intent, (3,) * (count == 6))
    nibabel.save(image, each.folder / "in.nii")
    x, y, z = np.indices(shape)
    positions = np.stack([x + 0.03 * y * z, y - 0.02 * x * x + 1, z + 0.2 * x - 1], axis=-1)
    np.save(each.folder / "map.npy", positions.transpose(2, 1, 0, 3))
    each("warp in.nii --map map.npy --border clamp -o out.nii")
    inner = (slice(1, -1),) * 3
    found = nibabel.load(each.folder / "out.nii").get_fdata()[inner][..., 0, :]

    at = np.moveaxis(positions, -1, 0)
    moved = [oracles.sample(values[..., 0, c], at, "linear", "clamp") for c in range(count)]
    moved = np.stack(moved, axis=-1)[inner]
    motion = np.linalg.inv(np.stack(np.gradient(positions, axis=(0, 1, 2)), axis=-1))[inner]
    left, _, right = np.linalg.svd(motion)
    turn = left @ right
    if count == 6:
        matrices = moved[..., [[0, 1, 3], [1, 2, 4], [3, 4, 5]]]
        expected = (turn @ matrices @ turn.swapaxes(-1, -2))[(..., *np.tril_indices(3))]
    else:
        lps = np.diag([-1, -1, 1])
        expected = ((lps @ turn @ lps if intent == "vector" else motion) @ moved[..., None])[..., 0]
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("status", "options", "cause"),
    [
        (3, "--map three.npy", "--map 'three.npy': its shape 8x8x3 has 3 components for 2"),
        (3, "--flow first.npy", "--flow 'first.npy': its shape 2x8x8 has 8 components"),
        (3, "--flow deep.npy", "'deep.npy' has vectors of 3 components, but layout hw has 2"),
        (3, "--map nan.npy", "--map 'nan.npy': its positions are not all finite: one at y = 5"),
        (3, "--flow huge.npy", "--flow 'huge.npy': its positions are not all finite"),
        (3, "--flow short.flo", "--flow 'short.flo': the .flo file's header says 8x8"),
        (3, "--map short.flo", "goes to --flow"),
        (3, "--transform good.npy", "offsets in pixels go to --flow"),
        (3, "--map good.npy --reference small.npy", "not the size of 'good.npy'"),
        (2, "--flow good.npy --inverse", "--inverse cannot invert --flow good.npy"),
        (2, "--map good.npy --size 4x4", "gives the output's size"),
        (2, "--map good.npy --flow good.npy", "only one of"),
        (2, "--lens 1,1,0,0,0.1", "FX,FY,CX,CY"),
        (2, "--lens 1,0,0,0,0,0,0,0", "positive focal lengths"),
        (3, "--lens 9,9,4,4,0.1,0,0,0 --expand", "--expand needs one linear transform"),
        (2, "--rotate 3 --field-out f.png", "end the name with nii"),
        (2, "--flow good.npy --field-out good.npy", "would replace it"),
    ],
)
def test_bad_fields(run, status, options, cause):
    good = np.zeros((8, 8, 2), np.float32)
    shapes = {"in": (8, 8), "three": (8, 8, 3), "first": (2, 8, 8), "deep": (2, 8, 8, 3)}
    for name, shape in (shapes | {"good": good.shape, "small": (4, 8)}).items():
        np.save(run.folder / f"{name}.npy", np.zeros(shape, np.float32))
    np.save(run.folder / "huge.npy", np.full(good.shape, 1e300))
    good[5, 3, 1] = np.nan
    np.save(run.folder / "nan.npy", good)
    (run.folder / "short.flo").write_bytes(b"PIEH" + np.int32([8, 8]).tobytes() + bytes(504))
    assert cause in run.fails(status, f"warp in.npy -o out.npy {options}")
