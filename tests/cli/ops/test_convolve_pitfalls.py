"""Where convolutions commonly go wrong, and how a method is chosen."""

import numpy as np
import oracles
import pytest
from PIL import Image
from scipy import ndimage

METHODS = ["direct", "fft-real", "fft-packed"]


@pytest.mark.parametrize("method", METHODS)
def test_an_even_kernel_is_flipped_about_its_anchor(each, method):
    result = each.convolve(np.uint8([0, 0, 1, 0, 0]), "1,2", f"--method {method} --dtype u8")
    assert result.tolist() == [0, 1, 2, 0, 0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e37])
@pytest.mark.parametrize("separable", [False, True])
def test_one_wild_sample_stays_under_the_kernel(each, rng, method, value, separable):
    array = rng.random((80, 90), np.float32)
    array[10, 40] = value
    kernel = np.outer([1, 2, 0, 1], [1, 0, 1, 3, 1]) if separable else rng.integers(-1, 3, (6, 5))
    expected = ndimage.convolve(array, kernel, np.float64, "mirror")
    result = each.convolve(array, kernel, f"--method {method} --border mirror")
    assert np.count_nonzero(~(np.abs(result) < 1e3)) == np.count_nonzero(kernel)
    np.testing.assert_allclose(result, expected, rtol=1e-6, atol=2e-5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("border", ["clamp", "constant:1", "reflect", "mirror", "wrap"])
def test_the_border_repeats_as_far_as_needed(each, method, border):
    options = f"--method {method} --border {border} --dtype u16"
    assert (each.convolve(np.ones((2, 3), np.uint16), np.ones((17, 17)), options) == 289).all()


def test_a_huge_blur_of_a_tiny_image_is_quick(each):
    np.save(each.folder / "in.npy", np.full((2, 3), 77, np.uint8))
    each("convolve in.npy --kernel gaussian:50000 -o out.npy", timeout=30)
    assert (np.load(each.folder / "out.npy") == 77).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("opaque", [True, False])
def test_a_gradient_keeps_alpha(each, rng, method, opaque):
    pixels = rng.integers(0, 256, (20, 30, 4), np.uint8)
    pixels[..., 3] |= 255 * opaque
    Image.fromarray(pixels).save(each.folder / "in.png")
    result = each.convolve("in.png", "sobel-x", f"--dtype i16 --method {method}")
    sobel = np.array([[1, 0, -1], [2, 0, -2], [1, 0, -1]])[..., None]
    expected = oracles.keep_alpha(pixels, lambda a: ndimage.convolve(a, sobel, mode="nearest"))
    expected = expected.clip(-(2**15), 2**15 - 1)
    np.testing.assert_allclose(result, expected, rtol=0, atol=0 if opaque else 0.55)


@pytest.mark.parametrize(
    ("kernel", "options", "method"),
    [
        (15, "", "direct"),
        (16, "", "direct"),
        (17, "", "fft"),
        (17, "--exact", "direct"),
        (17, "--method direct", "direct"),
        (3, "--method fft-real", "fft-real"),
        ("gaussian:30", "", "separable"),
        ("1,2,1;2,4,2;1,2,1", "", "separable"),
        ("1,2,1;2,4,2;1,2,1.00001", "", "direct"),
    ],
)
def test_the_method_follows_the_kernel_alone(each, rng, kernel, options, method):
    kernel = rng.random((kernel, kernel)) if isinstance(kernel, int) else kernel
    each.convolve(np.ones((9, 9), np.float32), kernel, options)
    assert each.report()["files"][0]["ops"][0]["method"] == method
    assert each.report()["exact"] == (not method.startswith("fft"))


def test_an_fft_does_not_depend_on_the_threads(run, rng):
    array = rng.random((700, 900), np.float32)
    one, five = (run.convolve(array, "disk:12", f"--threads {n}") for n in (1, 5))
    assert one.tobytes() == five.tobytes()


def test_without_cufft(each, sample):
    each.env["GPUPROC_CUFFT"] = str(each.folder / "missing.so")
    if each.env["GPUPROC_DEVICE"] == "cuda":
        message = each.fails(4, "convolve --kernel disk:20 -o out.png", sample)
        assert all(part in message for part in ("cuFFT", "--device cpu", "--method direct"))
    direct = each.convolve(sample, "disk:20", "--method direct")
    automatic = each.convolve(sample, "disk:20", "--device auto")
    assert each.report()["device"]["kind"] == "cpu"
    assert np.abs(automatic.astype(int) - direct).max() <= 1


@pytest.mark.heavy
def test_over_two_billion_samples(each):
    side = 46341
    array = np.lib.format.open_memmap(each.folder / "in.npy", "w+", np.uint8, (side, side))
    array[-6:] = np.random.default_rng(1).integers(0, 60, (6, side))
    array.flush()
    each("convolve in.npy --kernel 1,0;1,2 --repeat 2 -o out.npy")  # in one piece
    expected = ndimage.convolve(array[-8:], [[1, 0], [1, 2]], mode="nearest")
    np.testing.assert_array_equal(np.load(each.folder / "out.npy", mmap_mode="r")[-8:], expected)
    for name in ("in.npy", "out.npy"):
        (each.folder / name).unlink()
