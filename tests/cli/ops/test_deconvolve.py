"""`deconvolve`, against SciPy in float64."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage, signal

PADDINGS = {
    "reflect": "symmetric",
    "mirror": "reflect",
    "clamp": "edge",
    "wrap": "wrap",
    "constant": "constant",
}


def deconvolve(run, image, psf, options=""):
    files = run.file_for(image, "input.npy"), run.file_for(psf, "psf.npy")
    run(f"deconvolve -o result.npy --report report.json {options}", files[0], "--kernel", files[1])
    return np.load(run.folder / "result.npy")


def blur(image, psf, border="reflect", back=False):
    """The middle of an even side is at half its length."""
    pads = [(side - 1 - side // 2, side // 2)[:: -1 if back else 1] for side in psf.shape]
    padded = np.pad(image, pads, PADDINGS[border])
    return signal.fftconvolve(padded, np.flip(psf) if back else psf, "valid")


def richardson_lucy(image, psf, rounds=20, border="reflect"):
    psf = psf / psf.sum(dtype="f8")
    estimate = np.ones(image.shape)
    for _ in range(rounds):
        estimate *= blur(image / blur(estimate, psf, border), psf, border, back=True)
    return estimate


def bell(shape, sigmas, tilt=0.0):
    """With a tilt it is neither separable nor symmetric."""
    axes = np.meshgrid(*(np.arange(side) - side // 2 for side in shape), indexing="ij")
    squares = sum((axis / sigma) ** 2 for axis, sigma in zip(axes, sigmas, strict=True))
    lean = tilt * np.tanh(axes[0] * axes[-1] / 4 + axes[-1] / 2)
    psf = np.exp(-squares / 2) * (1 + lean)
    return psf / psf.sum()


def specimen(rng, shape):
    """Beads over a smooth glow, which reach the edges."""
    glow = ndimage.gaussian_filter(rng.random(shape), 4)
    return 20 + 100 * (glow - glow.min()) / np.ptp(glow) + 900 * (rng.random(shape) < 0.004)


def assert_near(found, expected, share):
    assert_allclose(found, expected, rtol=0, atol=share * np.nanmax(abs(expected)))


@pytest.mark.parametrize("border", PADDINGS)
@pytest.mark.parametrize(
    ("shape", "psf"),
    [
        ((900,), bell((12,), [2], 0.5)),
        ((70, 90), bell((9, 9), [1.5, 1])),
        ((70, 90), bell((6, 7), [1.5, 1], 0.5)),
        ((70, 90), bell((19, 22), [2, 3], 0.5)),
        ((20, 33, 41), bell((9, 7, 7), [2, 1, 1], 0.5)),
        ((20, 33, 41), bell((9, 7, 7), [2, 1, 1])),
        ((20, 9, 11), bell((7, 1, 1), [2, 1, 1])),
        ((141, 12, 10), bell((42, 4, 6), [9, 1, 1.5], 0.5)),
        ((6, 7, 8), bell((10, 15, 12), [2, 3, 2], 0.5)),
    ],
)
def test_richardson_lucy(each, rng, shape, psf, border):
    image = blur(specimen(rng, shape), psf).astype("f4")
    found = deconvolve(each, image, 7 * psf, f"--border {border} --layout {'dhw'[-psf.ndim :]}")
    assert found.dtype == "f4"
    assert_near(found, richardson_lucy(image, psf, 20, border), 1e-4)


@pytest.mark.parametrize("noise", [0.01, 1e-3])
@pytest.mark.parametrize(
    ("shape", "psf"),
    [
        ((900,), bell((15,), [2], 0.5)),
        ((70, 90), bell((13, 14), [1.5, 2], 0.5)),
        ((20, 24, 28), bell((9, 7, 7), [1.3, 1, 1])),
    ],
)
def test_wiener(each, rng, shape, psf, noise):
    image = blur(specimen(rng, shape), psf).astype("f4")
    mirrored = np.pad(image.astype("f8"), [(0, side) for side in shape], "symmetric")
    axes = tuple(range(psf.ndim))
    padded = np.pad(psf, [(0, a - b) for a, b in zip(mirrored.shape, psf.shape, strict=True)])
    transfer = np.fft.fftn(np.roll(padded, [-(side // 2) for side in psf.shape], axes))
    restored = np.fft.ifftn(np.fft.fftn(mirrored) * transfer.conj() / (abs(transfer) ** 2 + noise))
    options = f"--method wiener --noise {noise} --layout {'dhw'[-psf.ndim :]}"
    expected = restored.real[tuple(slice(side) for side in shape)]
    assert_near(deconvolve(each, image, psf, options), expected, 1e-4)


@pytest.mark.parametrize("method", ["richardson-lucy", "wiener"])
@pytest.mark.parametrize("tilt", [0, 0.6])
def test_edges_do_not_ring(run, method, tilt):
    """The scene goes on beyond the picture, and is much brighter on one side."""
    y, x = np.mgrid[:140, :140]
    scene = 50 + 4.0 * x + y
    psf = bell((17, 17), [2, 2], tilt)
    picture, truth = blur(scene, psf)[30:-30, 30:-30], scene[30:-30, 30:-30]
    assert_near(deconvolve(run, picture, psf, f"--method {method}"), truth, 0.025)
    ringing = deconvolve(run, picture, psf, f"--method {method} --border wrap")
    assert abs(ringing - truth).max() > 0.15 * truth.max()


@pytest.mark.parametrize("psf", [bell((9, 9), [1, 1]), bell((25, 25), [2, 2], 0.5)])
def test_darkness_and_negative_samples(each, rng, psf):
    beads = np.zeros((120, 130))
    beads[[30, 90], [40, 100]] = 1e4
    clean = blur(beads, psf).astype("f4")
    for image in (clean, clean * np.float32(1e-20), clean + rng.normal(0, 1, beads.shape)):
        found = deconvolve(each, image, psf)
        assert (found >= 0).all()
        assert found.sum() == pytest.approx(np.maximum(image, 0).sum(), rel=0.01)
        assert found[30, 40] > 2 * image[30, 40]
    assert deconvolve(each, clean, psf)[55:65].max() < 1e-2
    assert not deconvolve(each, -abs(clean), psf).any()


def test_a_dark_volume_with_beads(each, rng):
    psf = bell((13, 13, 13), [2, 1.5, 1.5], 0.5)
    beads = np.zeros((40, 90, 100))
    beads[[10, 28], [20, 70], [30, 80]] = 1e4, 10
    clean = np.maximum(blur(beads, psf), 0).astype("f4")
    for image in (clean, rng.poisson(100 * clean).astype("f4")):
        found = deconvolve(each, image, psf, "--layout dhw")
        for half in (np.s_[:, :45], np.s_[:, 45:]):
            assert found[half].sum() == pytest.approx(image[half].sum(), rel=0.01)
        assert found[28, 70, 80] > 2 * 10 * psf.max() * image.sum() / beads.sum()


def test_a_volumes_channels_are_kept_apart(each, rng):
    psf = bell((8, 7, 6), [2, 1, 1], 0.5)
    volumes = (specimen(rng, (2, 11, 21, 140, 3)) * [1, 1e-6, 1e6]).astype("f4")
    found = deconvolve(each, volumes, psf, "--layout ndhwc --rounds 5")
    for image, channel in np.ndindex(2, 3):
        own = np.s_[image, ..., channel]
        assert_near(found[own], richardson_lucy(volumes[own], psf, 5), 1e-4)


def test_a_volumes_missing_samples_spoil_nothing(each):
    volume = np.full((12, 30, 35), 5000, "f4")
    volume[:3, 13:17, :4] = np.nan
    assert_near(
        deconvolve(each, volume, bell((7, 7, 7), [1, 1, 1], 0.5), "--layout dhw"), volume, 1e-4
    )


def test_missing_samples_stay_missing_and_spoil_nothing(each):
    image = np.full((60, 70), 5000, "f4")
    image[20:24, 30:33] = np.nan
    assert_near(deconvolve(each, image, "gaussian:1.5"), image, 1e-4)
    marked = np.nan_to_num(image, nan=-9999).astype("i2")
    assert_near(deconvolve(each, marked, "gaussian:1.5", "--missing -9999"), marked, 1e-4)


@pytest.mark.parametrize(("dtype", "missing"), [("f4", "nan"), ("i2", "-9999")])
def test_wiener_keeps_a_hole_from_spreading(each, rng, dtype, missing):
    psf = bell((9, 9), [1.2, 1.2])
    whole = blur(specimen(rng, (90, 100)), psf).astype(dtype)
    hole = np.zeros(whole.shape, bool)
    hole[20:24, 30:33] = True
    expected = deconvolve(each, whole, psf, "--method wiener")
    options = f"--method wiener --missing {missing}"
    found = deconvolve(each, np.where(hole, float(missing), whole).astype(dtype), psf, options)
    assert_array_equal(found[hole], float(missing))
    assert np.isfinite(found[~hole]).all()
    far = ~ndimage.binary_dilation(hole, iterations=20)
    assert_near(found[far], expected[far], 1e-3)
    flat = deconvolve(each, np.where(hole, float(missing), 505).astype(dtype), psf, options)
    assert_near(flat[~hole], 500, 1e-4)


@pytest.mark.parametrize("method", ["richardson-lucy", "wiener"])
def test_a_picture_keeps_its_type_and_its_alpha(each, rng, method):
    pixels = rng.integers(0, 256, (40, 50, 4), "u1")
    pixels[..., 3] = 255
    pixels[:9, :, 3] = 0
    results = []
    for hidden in (0, 255):
        pixels[:9, :, :3] = hidden
        Image.fromarray(pixels).save(each.folder / "in.png")
        each(f"deconvolve in.png --kernel gaussian:1 --method {method} -o out.png")
        results.append(np.asarray(Image.open(each.folder / "out.png")))
    assert_array_equal(results[0][..., 3], pixels[..., 3])
    assert_array_equal(results[0][9:], results[1][9:])


def test_a_hyperstack_keeps_its_calibration(each, rng, tifffile):
    psf = bell((5, 7, 7), [1, 1.2, 1.2], 0.5)
    stack = specimen(rng, (2, 9, 3, 24, 28)).astype("u2")
    place = {"spacing": 0.3, "unit": "um", "finterval": 2.0}
    saved = {"imagej": True, "resolution": (10, 10)}
    tifffile.imwrite(each.folder / "in.tif", stack, **saved, metadata={"axes": "TZCYX", **place})
    tifffile.imwrite(
        each.folder / "psf.tif", psf.astype("f4"), **saved, metadata={"axes": "ZYX", **place}
    )
    each("deconvolve in.tif --kernel psf.tif -o out.tif")
    with tifffile.TiffFile(each.folder / "out.tif") as file:
        found = file.asarray()
        assert (found.dtype, file.series[0].axes) == ("f4", "TZCYX")
        assert file.imagej_metadata["spacing"] == pytest.approx(0.3)
        assert file.imagej_metadata["finterval"] == 2
        assert file.pages[0].resolution == pytest.approx((10, 10))
    for time, channel in np.ndindex(2, 3):
        assert_near(found[time, :, channel], richardson_lucy(stack[time, :, channel], psf), 1e-4)


@pytest.mark.parametrize("finer", [2, 1.5, 0.75])
def test_a_psf_is_resampled_to_the_images_spacing(run, rng, nibabel, finer):
    psf = bell((15, 15, 15), [1.8, 1.6, 1.4])
    image = blur(specimen(rng, (24, 24, 24)), psf).astype("f4")
    own = bell([2 * int(7 * finer) + 1] * 3, np.multiply([1.8, 1.6, 1.4], finer)).astype("f4")
    for name, samples, spacing in (("in.nii", image, 2), ("psf.nii", own, 2 / finer)):
        nibabel.save(
            nibabel.Nifti1Image(samples.T, np.diag([spacing] * 3 + [1])), run.folder / name
        )
    assert_near(deconvolve(run, "in.nii", "psf.nii"), richardson_lucy(image, psf), 0.04)
    nibabel.save(nibabel.Nifti1Image(own, np.diag([1e-3] * 3 + [1])), run.folder / "psf.nii")
    assert "0.001 mm" in run.fails(3, "deconvolve in.nii --kernel psf.nii -o out.nii")


@pytest.mark.parametrize("psf", [bell((9, 7, 7), [1.5, 1, 1], 0.5), np.ones((5, 3, 3))])
def test_blocks_leave_no_seams(each, rng, psf):
    image = blur(specimen(rng, (700, 40, 44)), psf / psf.sum()).astype("f4")
    whole = deconvolve(each, image, psf, "--layout dhw")
    assert each.report()["files"][0]["pieces"] == 1
    budget = "20M" if psf.size > 256 else "8M"
    found = deconvolve(each, image, psf, f"--layout dhw --max-memory {budget} --threads 2")
    assert each.report()["files"][0]["pieces"] > 1
    assert_near(found, whole, 1e-4)


def test_exact_results_have_the_same_bytes(gpu, rng):
    image, psf = specimen(rng, (600, 200)).astype("f4"), bell((7, 45), [1, 5], 0.5)
    results = set()
    for way in ("", "--device cpu", "--device cpu --threads 1 --max-memory 1M"):
        results.add(deconvolve(gpu, image, psf, f"--exact --rounds 5 {way}").tobytes())
        assert gpu.report()["exact"]
    assert len(results) == 1


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--kernel zero.npy", 3, "zero.npy': the PSF sums to zero"),
        ("--kernel sobel-x", 3, "the PSF sums to zero"),
        ("--kernel nan.npy", 3, "not a finite"),
        ("--kernel deep.npy", 3, "the kernel has 3 axes"),
        ("--kernel unsharp:1,1", 2, "unsharp is no blur"),
        ("--kernel box:3 --labels", 3, "labels"),
        ("--kernel box:3 --noise 0.1", 2, "--noise is for --method wiener"),
        ("--kernel box:3 --method wiener --rounds 3", 2, "takes no --rounds"),
        ("--kernel box:3 --border constant:9", 2, "can only be 0"),
        ("", 2, "needs --kernel"),
    ],
)
def test_bad_input(run, options, status, message):
    run.file_for(np.ones((9, 9), "u1"), "x.npy")
    for name, psf in {"zero": np.zeros(3), "nan": [1, np.nan], "deep": np.ones((3, 3, 3))}.items():
        np.save(run.folder / f"{name}.npy", psf)
    assert message in run.fails(status, f"deconvolve x.npy {options} -o out.npy")


@pytest.mark.parametrize("operation", ["convolve", "deconvolve"])
def test_plain_pages_are_slices_under_a_kernel_that_has_slices(run, rng, tifffile, operation):
    stack, psf = rng.random((7, 12, 10), "f4"), rng.random((3, 3, 5), "f4")
    for name, pages in [("in.tif", stack), ("psf.tif", psf)]:
        tifffile.imwrite(run.folder / name, pages, metadata=None, photometric="minisblack")
    np.save(run.folder / "in.npy", stack)
    run(f"{operation} in.npy --layout dhw --kernel psf.tif -o expected.npy")
    run(
        f"convolve in.tif --kernel box:3 -o flat.npy --also {operation} --kernel psf.tif -o out.tif"
    )
    expected = np.load(run.folder / "expected.npy")
    np.testing.assert_array_equal(tifffile.imread(run.folder / "out.tif"), expected)
