"""Lanczos, and filters that widen where a warp shrinks."""

import numpy as np
import oracles
import pytest
import scipy.ndimage
from PIL import Image


def checkerboard(*shape):
    return (np.indices(shape).sum(0) % 2).astype(np.float32)


@pytest.mark.parametrize("name", ["linear", "cubic", "lanczos3"])
@pytest.mark.parametrize("zoom", [0.5, 0.75, 0.2])
def test_a_zoom_is_pillows_resize(each, rng, zoom, name):
    """Away from the edges, where Pillow has no border."""
    image = rng.random((120, 180, 3), np.float32)
    result = each.warp(image, f"--zoom {zoom} --expand --filter {name}")
    expected = oracles.pillow(image, round(180 * zoom), round(120 * zoom), name)
    np.testing.assert_allclose(result[4:-4, 4:-4], expected[4:-4, 4:-4], atol=1e-6)


@pytest.mark.parametrize("border", ["constant:0.3", "clamp", "mirror", "wrap"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(90,), (31, 40), (9, 12, 14)])
def test_each_axis_of_the_input_widens_by_its_own_shrinking(each, rng, shape, dtype, border):
    axes = len(shape)
    source = rng.random(shape).astype(dtype)
    turn = np.linalg.qr(rng.normal(size=(axes, axes)))[0]
    factors = np.array([2.3, 0.6, 1.4][:axes])
    linear = factors[:, None] * turn
    centre = (np.array(shape[::-1]) - 1) / 2
    backward = np.column_stack([linear, centre - linear @ centre + 0.1])
    options = f"--layout {'dhw'[-axes:]} --antialias --filter cubic --border {border}"
    widening = np.maximum(factors, 1)[::-1].reshape(-1, *(1,) * axes)
    expected = oracles.sample(source, oracles.positions(backward, shape), "cubic", border, widening)
    result = each.warp(source, f"{options} --inverse --matrix", backward)
    np.testing.assert_allclose(result, expected, rtol=0, atol=5 * np.finfo(dtype).eps + 1e-13)


@pytest.mark.parametrize("name", ["linear", "bspline"])
@pytest.mark.parametrize("zoom", [0.31, 0.11, 0.013])
def test_a_zoom_does_not_alias(each, zoom, name):
    command = f"--zoom {zoom} --rotate 10 --filter {name} --border wrap"
    assert abs(each.warp(checkerboard(200, 200), command) - 0.5).max() < 0.01
    assert abs(each.warp(checkerboard(200, 200), f"{command} --no-antialias") - 0.5).max() > 0.4


def test_a_steep_zoom_keeps_things_in_their_places(each):
    y, x = np.indices((803, 1001), np.float32)
    result = each.warp(np.dstack([x, y]), "--zoom 0.05 --size 40x30")
    expected = (np.indices((30, 40))[::-1].transpose(1, 2, 0) - (19.5, 14.5)) * 20 + (500, 401)
    np.testing.assert_allclose(result, expected, atol=0.1)


def test_only_a_zoom_that_shrinks_widens_by_default(run, rng):
    image = rng.random((40, 50), np.float32)
    for options in ("--matrix 0.4,0,0;0,0.4,0", "--zoom 1.3 --rotate 9", "--zoom 0.4 --labels"):
        assert np.array_equal(
            run.warp(image, options), run.warp(image, f"{options} --no-antialias")
        )


@pytest.mark.parametrize("as_map", [False, True])
def test_a_homography_or_a_map_widens_only_where_it_shrinks(each, as_map):
    board = checkerboard(900, 900)
    backward = np.array([[0.5, 0, 20.2], [0, 0.5, 20.1], [0, -0.008, 1]])
    at = oracles.positions(backward, (100, 80))
    how = (
        ("--map", at[::-1].transpose(1, 2, 0))
        if as_map
        else ("--inverse", "--size=80x100", "--matrix", backward)
    )
    plain, result = (each.warp(board, options, *how) for options in ("", "--antialias"))
    np.testing.assert_allclose(result[:10], plain[:10], atol=1e-5)
    assert abs(plain[80:] - 0.5).max() > 0.4
    assert abs(result[80:] - 0.5).max() < 0.01


def test_hidden_colours_and_missing_values_stay_out(each, rng):
    pixels = np.zeros((64, 64, 4), np.uint8)
    pixels[...] = (0, 255, 0, 0)
    pixels[::2] = (200, 0, 0, 255)
    Image.fromarray(pixels).save(each.folder / "in.png")
    assert (each.warp("in.png", "--zoom 0.25 --expand")[2:-2, 2:-2] == (200, 0, 0, 128)).all()

    holes = scipy.ndimage.binary_dilation(rng.random((64, 64)) < 0.02)
    result = each.warp(np.where(holes, -9, 7).astype(np.int16), "--zoom 0.4 --missing -9")
    assert set(result.flat) == {-9, 7}


@pytest.mark.parametrize(
    ("status", "options", "cause"),
    [
        (2, "--antialias --no-antialias", "only one of"),
        (2, "--antialias --filter nearest", "nearest has no width"),
        (3, "--antialias --labels", "would mix them"),
        (3, "--filter lanczos3 --labels", "would mix them"),
    ],
)
def test_options_that_cannot_widen(run, sample, status, options, cause):
    assert cause in run.fails(status, f"warp --zoom 0.5 {options} -o out.npy", sample)
