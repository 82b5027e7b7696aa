"""Signals so long that they are planned and computed a section at a time."""

import numpy as np
import pytest
import scipy.ndimage
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

LONG = 4_300_003
CAP = "--max-memory 16M"


@pytest.fixture(scope="module")
def signal():
    return np.random.default_rng(3).random(LONG, np.float32)


def by_pillow(rows, width, height):
    return np.asarray(Image.fromarray(rows).resize((width, height), Image.Resampling.BICUBIC))


@pytest.mark.parametrize(
    ("length", "size"), [(1_200_000, 800_000), (1_200_007, 500_009), (LONG, 9001)]
)
@pytest.mark.parametrize("layout", ["w", "hw", "wh"])
def test_resizing_needs_memory_only_for_a_section(each, signal, length, size, layout):
    row = signal[:length]
    expected = by_pillow(row[None], size, 1)[0]
    shaped, sizes = {
        "w": (row, size),
        "hw": (row[None], f"{size}x1"),
        "wh": (row[:, None], f"1x{size}"),
    }[layout]
    result = each.resize(shaped, f"--size {sizes} --filter cubic --cubic-a -0.5 {CAP}")
    assert_allclose(result.ravel(), expected, atol=2e-6)


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("u1", "--size 200003"),
        ("u1", "--size 2003"),
        ("f4", "--size 450000 --filter linear --no-antialias --gain 3"),
        ("f8", "--size 120000"),
    ],
)
def test_sections_have_the_bytes_of_one_table(each, signal, dtype, options):
    """So many signals share a table that it is kept whole."""
    row = (signal[:600_000] * 255).astype(dtype)
    many = np.tile(row, (64 * 4 // row.itemsize**2 + 8, 1))
    expected = each.resize(many, f"--layout nw {options}")[-1]
    assert_array_equal(each.resize(row, f"{options} {CAP}"), expected)


def test_each_channel_keeps_its_own_gain(each, signal):
    pair = signal[:2_000_000].reshape(2, -1)
    expected = by_pillow(pair, 700_001, 2) * [[2], [-3]]
    options = f"--size 700001 --filter cubic --cubic-a -0.5 --gain 2,-3 {CAP}"
    assert_allclose(each.resize(pair, f"--layout cw {options}"), expected, atol=1e-5)
    assert_allclose(each.resize(pair.T.copy(), f"--layout wc {options}").T, expected, atol=1e-5)


def test_picking_cropping_and_padding(each, signal):
    assert_array_equal(each.resize(signal, f"--crop 4000000+77 {CAP}"), signal[77:4_000_077])
    thirds = each.resize(signal[:4_200_000], f"--size 1400000 --filter nearest {CAP}")
    assert_array_equal(thirds, signal[1:4_200_000:3])
    tall = (signal[:3_000_000] * 255).astype(np.uint8).reshape(3, -1, 1)
    padded = each.resize(
        tall, f"--layout chw --size 1x3000000 --fit pad --background #010203 {CAP}"
    )
    expected = np.broadcast_to(np.uint8([1, 2, 3])[:, None, None], (3, 3_000_000, 1)).copy()
    expected[:, 1_000_000:2_000_000] = tall
    assert_array_equal(padded, expected)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("border", "mode"), [("clamp", "nearest"), ("mirror", "mirror"), ("constant", "constant")]
)
def test_convolving_streams(each, signal, dtype, border, mode):
    kernel = np.array([1, -2, 3, 4, 0.5])
    result = each.convolve(signal.astype(dtype), kernel, f"--border {border} {CAP}")
    assert each.report()["files"][0]["pieces"] > 4
    assert_allclose(
        result, scipy.ndimage.convolve1d(signal.astype("f8"), kernel, mode=mode), atol=2e-6
    )


def test_a_long_kernel_streams_too(each, signal):
    levels = (signal * 255).astype(np.uint8)
    result = each.convolve(levels, "box:1001", "--max-memory 32M")
    expected = scipy.ndimage.uniform_filter1d(levels.astype("f8"), 1001, mode="nearest")
    assert np.abs(result - expected).max() <= 0.5001


@pytest.mark.parametrize(("dtype", "error"), [("f4", 1e-6), ("f8", 1e-8)])
@pytest.mark.parametrize(
    ("border", "mode"), [("constant", "grid-constant"), ("reflect", "reflect")]
)
def test_warping_streams(each, signal, dtype, error, border, mode):
    result = each.warp(signal.astype(dtype), f"--matrix 1.6,70000 --border {border} {CAP}")
    assert each.report()["files"][0]["pieces"] > 4
    positions = (np.arange(LONG) - 70000) / 1.6
    expected = scipy.ndimage.map_coordinates(signal.astype("f8"), [positions], order=1, mode=mode)
    assert_allclose(result, expected, atol=error)


def test_labels_are_voted_on_in_sections(each, signal):
    labels = (signal * 9).astype(np.uint8)
    result = each.warp(labels, f"--matrix 1,7.25 --labels --filter linear {CAP}")
    assert_array_equal(result[8:], labels[1:-7])


@pytest.mark.parametrize(
    ("border", "mode"), [("clamp", "nearest"), ("reflect", "reflect"), ("constant", "constant")]
)
def test_a_kernel_far_taller_than_the_image(each, rng, border, mode):
    volume = rng.random((7, 9, 11), np.float32)
    result = each.convolve(volume, "gaussian:100", f"--layout dhw --border {border} --exact")
    expected = scipy.ndimage.gaussian_filter(volume.astype("f8"), 100, mode=mode)
    assert_allclose(result, expected, rtol=1e-5)
