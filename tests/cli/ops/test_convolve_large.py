"""Large kernels under the default method: each output is right for its own terms."""

import numpy as np
import pytest
import scipy.signal
from PIL import Image
from scipy import ndimage

SHAPE = (150, 700)


def moffat(side):
    y, x = np.indices((side, side)) - side // 2
    weights = (1 + (x * x + y * y) / 9) ** -2.5
    return (weights / weights.sum()).astype("f4")


def slanted_gaussian():
    y, x = np.indices((21, 21)) - 10
    return np.exp(-(x * x + x * y + y * y) / 4).astype("f4")


KERNELS = {
    "moffat": moffat(21),
    "tails": slanted_gaussian(),
    "ring": (moffat(21) < 1e-3).astype("f4"),
    "zero-sum": moffat(21) - moffat(21).mean(),
}

SCENES = {
    "noise": lambda u: u,
    "signed": lambda u: u - 0.5,
    "flat": lambda u: 0 * u + 100,
    "stars": lambda u: np.where(u > 0.9998, 1e6 * u, 1e-3),
    "zeros": lambda u: np.where(u > 0.9998, 1e6 * u, 0),
    "outliers": lambda u: np.where(u > 0.9999, 1e20, 100),
    "no-data": lambda u: np.where(np.arange(SHAPE[1]) < 300, -1e35, u),
    "tiny": lambda u: 1e-30 * u,
    "shade": lambda u: np.where(np.arange(SHAPE[1]) % 256 < 128, 1, 1 / 30) + 0 * u,
    "ramp": lambda u: u * 10.0 ** np.linspace(-15, 15, SHAPE[1]),
}


def assert_right_for_its_terms(result, array, kernel, tolerance=1e-4, floor=1e-44):
    def summed(a, k):
        padded = np.pad(a.astype("f8"), [(side // 2,) for side in k.shape], "edge")
        # Unlike ndimage, this leaves out no weight for being small.
        return scipy.signal.convolve2d(padded, k.astype("f8"), "valid")

    assert (
        abs(result - summed(array, kernel)) <= tolerance * summed(abs(array), abs(kernel)) + floor
    ).all()


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("scene", SCENES)
def test_each_output_is_right_for_its_own_terms(each, rng, scene, kernel):
    array = SCENES[scene](rng.random(SHAPE)).astype("f4")
    assert_right_for_its_terms(each.convolve(array, KERNELS[kernel]), array, KERNELS[kernel])
    assert method_of(each) == "fft"


def test_only_some_tiles_of_a_batch_need_care(each, rng):
    array = 1 + rng.random((11, 40, 50), "f4")
    array[[1, 2, 4, 7, 8], 5, 5] = 1e20
    result = each.convolve(array, moffat(21), "--layout nhw")
    for got, image in zip(result, array, strict=True):
        assert_right_for_its_terms(got, image, moffat(21))


def test_faint_wings_are_not_lost_to_a_separable_core(each):
    core = np.exp(-(np.arange(-7, 8.0) ** 2) / 2)
    kernel = np.outer(core, core) + 1e-8
    array = np.zeros((40, 40), "f4")
    array[20, 20] = 1e9
    assert_right_for_its_terms(each.convolve(array, kernel), array, kernel)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_what_is_not_finite_reaches_only_the_outputs_that_weigh_it(each, rng, value, dtype):
    array = rng.random(SHAPE, dtype)
    array[70, 300] = array[20:60, 500:] = value
    expected = ndimage.convolve(array, KERNELS["ring"], "f8", "nearest")
    np.testing.assert_allclose(each.convolve(array, KERNELS["ring"]), expected, rtol=1e-4)


def test_half_a_picture_of_no_data_is_quick(each, rng):
    array = rng.random((1024, 2048), "f4")
    array[:, :1024] = -3.4e38
    np.save(each.folder / "in.npy", array)
    np.save(each.folder / "k.npy", moffat(63))
    each("convolve in.npy --kernel k.npy -o out.npy", timeout=15)
    result = np.load(each.folder / "out.npy")
    np.testing.assert_allclose(result[:, :990], -3.4e38, rtol=1e-4)
    assert ((result[:, 1055:] > 0) & (result[:, 1055:] < 1)).all()


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2"])
def test_short_integers_are_the_rounded_sums_however_the_work_is_divided(each, rng, dtype):
    limits = np.iinfo(dtype)
    array = rng.integers(limits.min, limits.max, (900, 700), dtype, endpoint=True)
    result = each.convolve(array, moffat(31))
    assert each.report()["exact"]
    sums = scipy.signal.fftconvolve(
        np.pad(array, 15, "edge").astype("f8"), moffat(31).astype("f8"), "valid"
    )
    assert (abs(result - sums) <= 0.5 + 1e-7 * abs(sums)).all()
    assert (each.convolve(array[:200, :333], moffat(31))[:185, :318] == result[:185, :318]).all()


@pytest.mark.parametrize(
    "options", ["--dtype u8 --then resize --scale 0.5", "--gain 1.7", "--dtype f16"]
)
def test_any_run_that_ends_in_16_bits_or_fewer_is_exact(each, rng, options):
    Image.fromarray(rng.integers(0, 256, (60, 80, 4), "u1")).save(each.folder / "in.png")
    each(f"convolve in.png --kernel disk:9 {options} -o out.npy --report report.json")
    assert each.report()["exact"]
    each(f"convolve in.png --kernel disk:9 --method direct {options} -o direct.npy")
    assert (
        abs(
            np.load(each.folder / "out.npy").astype("f8") - np.load(each.folder / "direct.npy")
        ).max()
        <= 1
    )


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-5), ("f8", 1e-12)])
def test_a_long_kernel_on_a_signal_takes_the_fft(each, rng, dtype, tolerance):
    signal, kernel = rng.random(300_000, dtype), rng.random(100_001, dtype)
    result = each.convolve(signal, kernel)
    assert method_of(each) == "fft"
    expected = scipy.signal.fftconvolve(
        np.pad(signal, 50_000, "edge").astype("f8"), kernel.astype("f8"), "valid"
    )
    np.testing.assert_allclose(result, expected, rtol=tolerance)


def method_of(each):
    return each.report()["files"][0]["ops"][0]["method"]


WIDE_SCENES = {**SCENES, "huge": lambda u: 1e305 * (u - 0.5), "minute": lambda u: 1e-290 * u}


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("scene", WIDE_SCENES)
def test_float64_outputs_are_right_for_their_own_terms(each, rng, scene, kernel):
    array = WIDE_SCENES[scene](rng.random(SHAPE)).astype("f8")
    weights = KERNELS[kernel].astype("f8") * (1 + 1e-8 * rng.random((21, 21)))
    assert_right_for_its_terms(each.convolve(array, weights), array, weights, 1e-10, 1e-320)
    assert method_of(each) == "fft"
    assert not each.report()["exact"]


def test_an_fft_on_request_keeps_the_digits_of_float64(each, rng):
    array, weights = 1 + 1e-8 * rng.random((40, 50)), rng.random((3, 3))
    assert_right_for_its_terms(each.convolve(array, weights, "--method fft"), array, weights, 1e-13)
    assert method_of(each) == "fft"


@pytest.mark.parametrize("options", ["--exact", "--dtype f16"])
def test_float64_stays_direct_where_only_that_is_exact(each, rng, options):
    each.convolve(rng.random((40, 50)), KERNELS["ring"], options)
    assert method_of(each) == "direct"
    assert each.report()["exact"]


@pytest.mark.parametrize(("dtype", "most"), [("i4", 2**31), ("u4", 1000), ("i8", 2**50)])
def test_wide_integers_get_the_bytes_of_direct_sums(each, rng, dtype, most):
    array = rng.integers(0, most, SHAPE, dtype)
    weights = rng.multinomial(1024, np.full(400, 1 / 400)).reshape(20, 20) / 1024  # Some sums tie.
    result = each.convolve(array, weights)
    assert method_of(each) == "fft"
    assert each.report()["exact"]
    np.testing.assert_array_equal(result, each.convolve(array, weights, "--method direct"))
    assert (
        abs(result - ndimage.convolve(array, weights, "f8", "nearest")) <= 0.5 + 1e-14 * most
    ).all()


def test_a_gain_can_bring_faint_float64_detail_into_bytes(each, rng):
    array, weights = 1e-9 * rng.random(SHAPE), moffat(21).astype("f8")
    result = each.convolve(array, weights, "--gain 2e11 --dtype u8")
    assert method_of(each) == "fft"
    assert each.report()["exact"]
    assert abs(result - 2e11 * ndimage.convolve(array, weights, mode="nearest")).max() < 0.501


def test_missing_float64_samples_get_no_weight_in_an_fft(each, rng):
    array, weights = rng.random(SHAPE), moffat(21).astype("f8")
    array[rng.random(SHAPE) < 0.1] = array[20:90, 500:] = np.nan
    known = ~np.isnan(array)
    sums, shares = (
        ndimage.convolve(a, weights, mode="nearest") for a in (np.nan_to_num(array), 1.0 * known)
    )
    result = each.convolve(array, weights, "--missing nan")
    assert method_of(each) == "fft"
    np.testing.assert_allclose(result, sums / np.where(known, shares, np.nan), rtol=1e-10)
