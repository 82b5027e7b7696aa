"""Alpha under gains and under kernels that do not average."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

KERNELS = [
    "unsharp:1,1",
    "sharpen",
    "sobel-x",
    "laplacian",
    "1,1,1",
    "0.3,-0.7,0.1;0.2,1.9,-0.4",
    "unsharp:40,0.7",
]


def save(program, pixels, name="in.png"):
    Image.fromarray(pixels).save(program.folder / name)
    return name


@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("channels", [2, 4])
def test_hidden_colours_do_not_show(each, rng, channels, kernel, method):
    pixels = rng.integers(0, 256, (32, 32, channels), np.uint8)
    pixels[..., -1] = 0
    pixels[8:24, 8:24, :-1] = 100
    pixels[8:24, 8:24, -1] = rng.integers(1, 256, (16, 16))
    options = f"--dtype f32 --method {method}"
    result = each.convolve(save(each, pixels), kernel, options)
    flat = each.convolve(np.full((1, 1), 100.0), kernel, options).item()
    assert_allclose(result[8:24, 8:24, :-1], flat, atol=0.05)
    assert_array_equal(result[..., -1], pixels[..., -1])
    assert not result[:8].any()


@pytest.mark.parametrize("border", ["clamp", "constant:9"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_opaque_alpha_changes_no_bit(each, rng, kernel, border):
    colours = rng.integers(0, 256, (30, 40, 3), np.uint8)
    options = f"--dtype f32 --border {border}"
    expected = each.convolve(save(each, colours), kernel, options)
    pixels = np.dstack([colours, np.full((30, 40), 255, np.uint8)])
    assert_array_equal(each.convolve(save(each, pixels), kernel, options)[..., :3], expected)


@pytest.mark.parametrize("sigma", [4, 40, 100])
def test_a_border_of_the_pictures_own_value_changes_nothing(each, sigma):
    name = save(each, np.full((30, 40, 4), 200, np.uint8))
    assert (each.convolve(name, f"gaussian:{sigma}", "--border constant:200") == 200).all()


@pytest.mark.parametrize("kernel", KERNELS)
def test_an_evenly_translucent_picture_is_filtered_in_full(each, rng, kernel):
    pixels = rng.integers(0, 256, (30, 40, 4), np.uint8)
    pixels[..., 3] = 77
    result = each.convolve(save(each, pixels), kernel, "--dtype f32")
    assert_allclose(
        result[..., :3], each.convolve(pixels[..., :3], kernel, "--dtype f32"), atol=0.01
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--gain -1 --bias 255", [245, 235, 225, 51]),
        ("--gain 2 --dtype f32", [20, 40, 60, 51]),
        ("--gain 1,2,3 --bias 1", [11, 41, 91, 51]),
        ("--gain 1,1,1,2 --bias 1", [11, 21, 31, 102]),
        ("--gain 2 --bias 0,0,0,9", [20, 40, 60, 60]),
        ("--gain 255 --bias 1 --dtype f32 --rescale", [11, 21, 31, 0.2]),
        ("--gain 1/255 --dtype f32", [10 / 255, 20 / 255, 30 / 255, 0.2]),
        ("--gain 100 --dtype u16", [1000, 2000, 3000, 51 * 257]),
    ],
)
@pytest.mark.parametrize(
    "op",
    [
        "resize --scale 1",
        "resize --scale 2",
        "resize --size 6x9 --fit pad --background 10,20,30,51",
        "warp --rotate 30 --background 10,20,30,51",
        "convolve --kernel box:3",
        "convolve --kernel sharpen",
    ],
)
def test_a_gain_reaches_alpha_only_with_a_number_for_it(each, op, options, expected):
    save(each, np.full((6, 6, 4), [10, 20, 30, 51], np.uint8))
    each(f"{op} in.png {options} -o out.npy")
    result = np.load(each.folder / "out.npy")
    assert_allclose(result, np.broadcast_to(expected, result.shape), rtol=1e-5)


def test_a_gain_reaches_every_channel_of_a_tensor(each):
    result = each.resize(np.full((2, 2, 4), 5, np.uint8), "--scale 1 --gain -1 --bias 255")
    assert (result == 250).all()
