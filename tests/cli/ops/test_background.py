"""--background, in resize's padding and in warp's corners."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage

FILLS = [
    "resize --size 24x40 --fit pad",
    "warp --rotate 30 --expand",
    "warp --rotate 30 --expand --filter nearest --border constant",
]


def corner_and_centre(program, command, output="out.png"):
    program(f"{command} -o {output}")
    path = program.folder / output
    pixels = np.load(path) if output.endswith("npy") else np.array(Image.open(path))
    return pixels[0, 0].tolist(), pixels[pixels.shape[0] // 2, pixels.shape[1] // 2].tolist()


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize(
    ("mode", "options", "corner", "centre"),
    [
        ("RGB", "white", [255, 255, 255], [90, 90, 90]),
        ("RGB", "#ff8000", [255, 128, 0], [90, 90, 90]),
        ("RGBA", "black", [0, 0, 0, 255], [90, 90, 90, 255]),
        ("L", "red", 76, 90),
        ("RGB", "transparent", [0, 0, 0, 0], [90, 90, 90, 255]),
        ("RGB", "10,20,30,51", [10, 20, 30, 51], [90, 90, 90, 255]),
        ("L", "transparent", [0, 0], [90, 255]),
        ("L", "#ff000080", [76, 128], [90, 255]),
        ("RGB", "transparent --gain -1 --bias 255", [255, 255, 255, 0], [165, 165, 165, 255]),
        ("RGB", "transparent --channels rgb", [255, 255, 255], [90, 90, 90]),
        ("RGB", "#00000033 --channels grey", 204, 90),
    ],
)
def test_the_colour(each, fill, mode, options, corner, centre):
    Image.new("L", (24, 16), 90).convert(mode).save(each.folder / "in.png")
    assert corner_and_centre(each, f"{fill} in.png --background {options}") == (corner, centre)


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
@pytest.mark.parametrize(
    ("colour", "expected"),
    [("transparent", [255] * 3), ("#ff000033", [255, 204, 204]), ("255,0,0,51", [255, 204, 204])],
)
def test_without_alpha_it_goes_over_white(run, fill, mode, colour, expected):
    Image.new(mode, (24, 16)).save(run.folder / "in.png")
    corner, centre = corner_and_centre(run, f"{fill} in.png --background {colour}", "out.ppm")
    assert (corner, centre) == (expected, expected if mode == "RGBA" else [0, 0, 0])


def test_a_picture_that_needs_no_padding_gets_alpha_too(run):
    Image.new("RGB", (8, 8), (1, 2, 3)).save(run.folder / "in.png")
    options = "--size 4x4 --fit pad --background transparent --dtype f32 --rescale"
    assert_allclose(run.load("in.png", options)[0, 0], [1 / 255, 2 / 255, 3 / 255, 1], rtol=1e-6)


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize(
    ("dtype", "name", "number", "expected"),
    [
        ("u1", "in.png", "114,114,114", 114),
        ("u2", "in.png", "114,114,114", 114 * 257),
        ("u2", "in.png", "114", 114 * 257),
        ("u2", "in.png", "30000", 30000),
        ("f4", "in.tif", "114", 114 / 255),
        ("f4", "in.tif", "1", 1),
        ("f4", "in.tif", "0.5", 0.5),
        ("f4", "in.tif", "-9999", -9999),
        ("u2", "in.npy", "114", 114),
        ("f4", "in.npy", "114", 114),
    ],
)
def test_the_scale_of_numbers(run, fill, dtype, name, number, expected):
    samples = np.zeros((16, 24), dtype)
    if name == "in.npy":
        np.save(run.folder / name, samples)
    else:
        Image.fromarray(samples).save(run.folder / name)
    corner, _ = corner_and_centre(run, f"{fill} {name} --background {number}", "out.npy")
    assert corner == pytest.approx(expected)


@pytest.mark.parametrize(("name", "order"), [("nearest", 0), ("linear", 1), ("bspline", 3)])
@pytest.mark.parametrize("layout", ["hwc", "chw"])
def test_each_channel_blends_with_its_own_fill(each, rng, name, order, layout):
    planes = rng.integers(0, 256, (5, 20, 30), np.uint8)
    fills = [1.5, 300, -7, 0, 99]
    options = f"--layout {layout} --out-layout chw --dtype f32 --filter {name} --inverse"
    result = each.warp(
        planes if layout == "chw" else planes.transpose(1, 2, 0).copy(),
        f"{options} --matrix 1.31,0.23,-6.137;-0.19,1.47,-2.411 --background 1.5,300,-7,0,99",
    )
    matrix = [[1.47, -0.19, -2.411], [0.23, 1.31, -6.137]]
    for plane, fill, got in zip(planes.astype(float), fills, result, strict=True):
        expected = ndimage.affine_transform(
            plane, matrix, order=order, mode="grid-constant", cval=fill
        )
        assert_allclose(got, expected, atol=0.01)


def test_an_edge_is_weighted_by_alpha(each):
    Image.new("RGBA", (4, 4), (0, 0, 200, 255)).save(each.folder / "in.png")
    result = each.warp("in.png", "--translate 0.5,0 --background 240,0,0,85")
    assert_array_equal(result[2, :2], [[60, 0, 150, 170], [0, 0, 200, 255]])


def test_a_border_keeps_the_corners_where_the_background_has_other_work(run):
    Image.new("LA", (24, 16)).save(run.folder / "in.png")
    command = "warp in.png --rotate 30 --expand --border constant:255 --background 50"
    assert corner_and_centre(run, command, "out.pgm") == (255, 50)


@pytest.mark.parametrize(
    ("command", "inks"),
    [
        (FILLS[0], [0, 0, 0, 0]),
        (f"{FILLS[0]} --background transparent", [0, 0, 0, 0]),
        (f"{FILLS[0]} --background 200,100,0", [0, 128, 255, 55]),
        (FILLS[1], [0, 0, 0, 255]),
        (f"{FILLS[1]} --border constant:255", [0, 0, 0, 0]),
        (f"{FILLS[1]} --background red", [0, 255, 255, 0]),
        (f"{FILLS[2]} --background 114", [0, 0, 0, 141]),
        ("convolve --kernel 0,0,1 --border constant:55", [0, 0, 0, 200]),
    ],
)
def test_a_colour_becomes_inks(each, command, inks):
    Image.new("CMYK", (24, 16), (1, 2, 3, 4)).save(each.folder / "in.tif")
    assert corner_and_centre(each, f"{command} in.tif --in-place", "in.tif") == (inks, [1, 2, 3, 4])
