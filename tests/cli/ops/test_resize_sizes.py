"""The output's size, crop and padding."""

import resource
import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image


@pytest.mark.parametrize(
    ("options", "width", "height"),
    [
        ("--size 30x70", 30, 70),
        ("--size 50x", 50, 15),
        ("--size x10", 33, 10),
        ("--size 1x", 1, 1),
        ("--size 40x40 --fit inside", 40, 12),
        ("--size 40x40 --fit outside", 133, 40),
        ("--size 40x40 --fit cover", 40, 40),
        ("--size 40x40 --fit pad", 40, 40),
        ("--size 400x400 --fit inside --no-enlarge", 100, 30),
        ("--size 50x400 --no-enlarge", 50, 30),
        ("--size 60x60 --fit cover --no-enlarge", 60, 30),
        ("--size 200x200 --fit pad --no-enlarge", 200, 200),
        ("--scale 0.35", 35, 11),  # 10.5 exactly, though not in binary
        ("--scale 1/3,2", 33, 60),
        ("--scale 2 --crop 150x", 150, 60),
    ],
)
def test_sides(run, options, width, height):
    assert run.resize(np.zeros((30, 100), np.uint8), options).shape == (height, width)


def test_sides_of_a_volume(run):
    volume = np.zeros((10, 20, 40), np.uint8)
    assert run.resize(volume, "--layout dhw --size 20x").shape == (5, 10, 20)
    assert run.resize(volume, "--layout dhw --size xx20").shape == (20, 40, 80)
    assert run.resize(volume, "--layout dhw --size 8x8x8 --fit inside").shape == (2, 4, 8)


def test_a_crop_is_a_slice_of_the_whole_result(each, rng):
    image = rng.integers(0, 256, (90, 130, 3), np.uint8)
    whole = each.resize(image, "--size 40x40 --fit outside")
    assert whole.shape == (40, 58, 3)
    assert_array_equal(each.resize(image, "--size 41x40 --fit cover"), whole[:, 8:49])
    assert_array_equal(each.resize(image, "--size 58x40 --crop 9x7+3+30"), whole[30:37, 3:12])
    assert_array_equal(each.resize(image, "--crop 9x7"), image[41:48, 60:69])


@pytest.mark.parametrize(
    ("option", "colour"),
    [
        ("", [255, 255, 255]),
        ("--background black", [0, 0, 0]),
        ("--background #f80", [255, 136, 0]),
        ("--background #102030", [16, 32, 48]),
        ("--background 114", [114, 114, 114]),
        ("--background 1,2,3", [1, 2, 3]),
    ],
)
def test_padding(run, rng, option, colour):
    image = rng.integers(0, 256, (20, 40, 3), np.uint8)
    expected = np.tile(np.uint8(colour), (15, 20, 1))
    expected[2:12] = run.resize(image, "--size 20x10")
    assert_array_equal(run.resize(image, f"--size 20x15 --fit pad {option}"), expected)


def test_padding_goes_through_the_gain(each):
    image = np.zeros((3, 2, 4), np.uint8)
    options = "--layout chw --size 8x6 --fit pad --dtype f32 --gain 1/255 --bias 0,1,2"
    result = each.resize(image, options)
    assert_allclose(result[:, 0, 0], [1, 2, 3], rtol=1e-6)
    assert_array_equal(result[:, 1, 0], [0, 1, 2])
    assert_array_equal(each.resize(image, f"{options} --crop 8x1+0+5"), result[:, 5:])


def test_padding_with_alpha(run):
    Image.new("LA", (4, 2), (9, 99)).save(run.folder / "in.png")
    pad = "--size 4x4 --fit pad"
    assert run.load("in.png", pad)[:2, 0].tolist() == [[255, 255], [9, 99]]
    assert run.load("in.png", f"{pad} --background transparent")[0, 0].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        ((8, 8), "--size 4", "--size must be WxH"),
        ((8,), "--size 4x4", "--size must be W for layout w"),
        ((8, 8, 8), "--size 4x4", "--layout"),
        ((8, 8, 8), "--size 4x4 --layout dhw", "WxHxD"),
        ((8, 8, 8), "--size 4x4x --layout dhw", "ambiguous"),
        ((8, 8), "--size 4x4 --layout nchw", "names 4 axes"),
        ((8, 8), "--size 4 --layout nh", "w, hw or dhw"),
        ((8, 8), "--crop 9x2", "width of 9, but there is only 8"),
        ((8, 8), "--crop 2x2+0+7", "height of 9"),
        ((8, 8), "--scale 1,2,3", "3 values"),
        ((8, 8), "--spacing 1", "voxel size"),
        ((8, 8, 3), "--scale 2 --gain 1,2", "--gain has 2 values for 3 channels"),
        ((8, 8, 3), "--size 9x4 --fit pad --background 1,2", "--background has 2 values"),
        ((8, 8, 3), "--scale 2 --out-layout hw", "leaves out"),
        ((8, 8), "--size 3000000x3000000", "MB free"),
        ((8, 8), "--size 100000000000x2", "of memory"),
        ((8, 8), "--size 1000000000000x1000000000000", "impossibly large"),
        ((8, 8), "--scale 1e12", "impossibly large"),
        ((0, 8), "--size 4x4", "no samples"),
        ((), "--scale 2", "scalar"),
    ],
)
def test_what_does_not_suit_the_input(run, shape, options, cause):
    np.save(run.folder / "in.npy", np.zeros(shape, np.uint8))
    message = run.fails(3, f"resize in.npy {options} -o new/out.npy")
    assert "in.npy" in message
    assert cause in message


def limit_processor_time():
    resource.setrlimit(resource.RLIMIT_CPU, (3, 3))


def test_an_output_larger_than_its_disk_is_refused_at_once(run):
    side = 520000
    if shutil.disk_usage(run.folder).free > 8 * side**2:
        pytest.skip("this disk has room for the output")
    np.save(run.folder / "in.npy", np.zeros((2, 2), np.float64))
    command = f"resize in.npy --size {side}x{side} --filter nearest -o out.npy"
    message = run.fails(3, command, preexec_fn=limit_processor_time)
    assert "cannot write out.npy: it takes 2163200 MB" in message


def test_a_huge_output_starts_to_flow_at_once(run):
    """Planning each of its many pieces must not go over a whole row."""
    np.save(run.folder / "in.npy", np.full((2, 2, 3), 7, np.uint8))
    command = "resize in.npy --size 520000x520000 --filter nearest --format raw --threads 2 -o -"
    with subprocess.Popen(
        [run.path, *command.split()],
        cwd=run.folder,
        env=run.env,
        stdout=subprocess.PIPE,
        preexec_fn=limit_processor_time,
    ) as process:
        start = process.stdout.read(1000)
        process.kill()
    assert start == bytes([7] * 1000)
