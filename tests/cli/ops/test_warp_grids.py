"""The size and place of `warp`'s output, and options that do not fit the input."""

import numpy as np
import pytest
from PIL import Image


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ("--rotate 30", (50, 100)),
        ("--rotate 30 --expand", (94, 112)),
        ("--rotate -150 --expand", (94, 112)),
        ("--rotate 360 --expand", (50, 100)),
        ("--zoom 1.1 --expand", (55, 110)),
        ("--zoom 1e-4 --expand", (1, 1)),
        ("--matrix 1,0.5,900;0,1,0 --expand", (50, 125)),
        ("--size 7x9", (9, 7)),
    ],
)
def test_sizes(run, options, shape):
    assert run.warp(np.ones((50, 100), np.float32), options).shape == shape


@pytest.mark.parametrize(
    ("options", "area"),
    [
        ("--rotate 30", 5000),
        ("--matrix 2,0.5,900;0,1,-70", 10000),
        ("--matrix 1,0,0;0,1,0;0.01,0,1", 1901),
    ],
)
def test_expanding_loses_nothing(run, options, area):
    result = run.warp(np.ones((50, 100), np.float32), f"{options} --expand")
    assert result.sum() == pytest.approx(area, rel=0.01)


def test_a_size_keeps_the_centre_when_turning_and_otherwise_the_corner(each, rng):
    image = rng.integers(1, 256, (6, 8), np.uint8)
    assert np.array_equal(
        each.warp(image, "--rotate 180 --size 12x8"), np.pad(image[::-1, ::-1], ((1, 1), (2, 2)))
    )
    assert np.array_equal(each.warp(image, "--translate -2,-1 --size 4x3"), image[1:4, 2:6])
    assert np.array_equal(each.warp(image, "--zoom -1,1"), image[:, ::-1])


def test_a_reference_without_geometry_gives_its_size(run):
    volume = np.ones((2, 5, 6, 7), np.float32)
    assert run.warp(volume, "--layout ndhw --reference", np.zeros((3, 4, 9))).shape == (2, 3, 4, 9)
    assert run.warp(volume, "--layout cdhw --reference", np.zeros((1, 3, 4, 9))).shape == (
        2,
        3,
        4,
        9,
    )
    Image.new("RGB", (9, 4)).save(run.folder / "reference.png")
    assert run.warp(volume[0, 0], "--reference reference.png").shape == (4, 9)


def test_a_chain_equals_its_steps(each, sample):
    each("warp --rotate 1.5 -o turned.png", sample)
    each("convolve --kernel sharpen turned.png -o steps.npy")
    each("warp --rotate 1.5 --then convolve --kernel sharpen -o chain.npy", sample)
    assert (each.folder / "chain.npy").read_bytes() == (each.folder / "steps.npy").read_bytes()


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        ((8,), "--rotate 5", "nothing to turn"),
        ((8, 8), "--rotate 1,2,3", "one angle for layout hw"),
        ((8, 8, 8), "--layout dhw --rotate 5", "three angles"),
        ((8, 8), "--translate 1", "--translate needs 2 numbers"),
        ((8, 8), "--zoom 1,2,3", "--zoom needs 2 numbers"),
        ((8, 8), "--size 4", "--size needs 2 numbers"),
        (
            (8, 8, 8),
            "--layout dhw --matrix 1,0,0;0,1,0",
            "is for 2 dimensions, but layout dhw has 3",
        ),
        ((8, 8), "--zoom 1e-9", "too extreme"),
        ((8, 8), "--translate 1e30,0", "too extreme"),
        ((8, 8), "--zoom 1e30 --expand", "impossibly large"),
        ((8, 8), "--size 9999999x9999999", "MB free"),
        ((8, 8), "--matrix 1,0,0;0,1,0;-0.3,0,1 --expand", "horizon"),
        ((8, 8), "--reference signal.npy", "does not have the 2 dimensions"),
    ],
)
def test_options_that_do_not_fit_the_input(run, shape, options, cause):
    np.save(run.folder / "in.npy", np.ones(shape, np.float32))
    np.save(run.folder / "signal.npy", np.ones(5))
    message = run.fails(3, f"warp in.npy -o out.npy {options}")
    assert "in.npy" in message
    assert cause in message


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("--matrix", "1 2 0\n2 4 0\n", "singular"),
        ("--matrix", "1 0 0 0 1 0\n", "1 row of 6"),
        ("--reference", "notes\n", "not an image"),
    ],
)
def test_bad_operand_files(run, sample, option, text, cause):
    (run.folder / "operand.txt").write_text(text)
    message = run.fails(3, f"warp {option} operand.txt -o out.png", sample)
    assert f"{option} 'operand.txt'" in message
    assert cause in message


@pytest.mark.parametrize("name", ["affine.mat", "affine.tfm", "TransformParameters.0.txt"])
def test_a_transform_given_as_a_matrix_is_told_where_it_goes(run, sample, name):
    (run.folder / name).write_text("Parameters: 1 0 0 1 0 0\n")
    assert "goes to --transform" in run.fails(3, f"warp --matrix {name} -o out.png", sample)
    (run.folder / name).write_text("1 0 0\n0 1 0\n")
    run(f"warp --matrix {name} -o out.png", sample)
