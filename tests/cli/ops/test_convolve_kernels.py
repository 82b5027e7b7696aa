"""Kernels as people type and save them."""

import numpy as np
import pytest
from PIL import Image

KERNEL = np.array([[1, -2.5, 3], [0.25, 5, 60]])


def weights_of(run, kernel, shape=KERNEL.shape, options=""):
    """The response to an impulse on the anchor."""
    impulse = np.zeros(shape, np.float32)
    impulse[tuple(side // 2 for side in shape)] = 1
    layout = "dhw"[-len(shape) :]
    return run.convolve(impulse, kernel, f"--border constant --layout {layout} {options}")


def refusal(run, status, kernel, options=""):
    np.save(run.folder / "in.npy", np.ones((4, 4)))
    return run.fails(status, f"convolve in.npy -o out.npy {options} --kernel", kernel)


@pytest.mark.parametrize(
    "text",
    [
        "1 -2.5 3\n0.25 5 60\n",
        "1\t-2.5\t3\r\n.25\t5\t6e1",
        "1,-2.5,3\r0.25,5,60\r",
        "\ufeff1;-2.5;3\r\n0.25;+5;60\r\n",
        "  1,  -2.5,  3 ,\n\n\n1/4, 5, 60,\n\n",
        '"1","-2.5","3"\n"0.25","5","60"\n',
        "# made by numpy.savetxt\n1 -2.5 3 # top\n% middle\n// more\n0.25 5 60\n",
        "Edge kernel, version 2\n1,-2.5,3\n0.25,5,60\n",
        "My kernel,,\n,,\nleft,middle,right\n1,-2.5,3\n0.25,5,60\n,,\n",
        "1;-2,5;3\r\n0,25;5;6,0E+1\r\n",
        "sep=;\n1;-2.5;3\n0.25;5;60\n",
        "1\u00a0\u22122.5 3\n0.25 5 60\n",
    ],
)
def test_text_files(run, text):
    (run.folder / "k.txt").write_bytes(text.encode())
    np.testing.assert_array_equal(weights_of(run, "k.txt"), KERNEL)


@pytest.mark.parametrize(
    "rows", ["1,-2.5,3;0.25,5,60", "1 -2.5 3; 1/4 5 60;", " 1, -2.5, 3 ; .25, 5, 60"]
)
def test_inline_rows(run, rows):
    np.testing.assert_array_equal(weights_of(run, rows), KERNEL)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("0,25;0,5\n", 1, "decimal commas"),
        ("# blur\n0,25 0,5 0,25\n", 2, "decimal commas"),
        ("1\t2\n0,5\t1,5\n", 2, "decimal commas"),
        ('"0,25","0,5"\n', 1, "decimal commas"),
        ("0,25\n0,5\n0,25\n", 1, "decimal commas"),
        ("1 2 3\n\n4 5\n", 3, "has 2 values, but line 1 has 3"),
        ("1,2,3\n4,,6\n", 2, "empty cell"),
        ("1 2\n3 nan\n", 2, "finite"),
        ("inf 2\n3 4\n", 1, "finite"),
        ("1 2\r\n3 1e39\r\n", 2, "finite"),
        ("1,2\n#N/A,4\n", 2, "'#N/A' is not a number"),
        ("1 2\n3 four\n", 2, "'four' is not a number"),
        ("1 O\n3 4\n", 1, "not a row of numbers"),
    ],
)
def test_bad_text_names_the_line(run, text, line, cause):
    (run.folder / "k.csv").write_bytes(text.encode())
    message = refusal(run, 3, "k.csv")
    assert all(part in message for part in ("k.csv", f"line {line}", cause))


@pytest.mark.parametrize("content", [b"", b"\n \n", b"# only a comment\n", b"\xef\xbb\xbf"])
def test_an_empty_file(run, content):
    (run.folder / "k.txt").write_bytes(content)
    assert "empty" in refusal(run, 3, "k.txt")


@pytest.mark.parametrize(
    ("status", "kernel", "options", "cause"),
    [
        (2, "1,2;3", "", "row 2 has 1 value"),
        (2, "1,inf", "", "finite"),
        (2, "gausian:2", "", "did you mean --kernel gaussian?"),
        (2, "1,2;3,4", "--anchor 2,0", "x runs from 0 to 1"),
        (2, "gaussian:1", "--anchor 0,9", "y runs from 0 to 8"),
        (2, "sobel-x", "--normalize", "sum to zero"),
        (2, "0.1,0.2,-0.3", "--normalize", "sum to zero"),
        (3, "missing.txt", "", "No such file"),
        (3, "gaussian:1,2,3", "", "3 numbers for 2 axes"),
        (3, "box:3", "--anchor 1", "lacks a y"),
        (3, "disk:100000", "", "limit"),
    ],
)
def test_other_mistakes(run, status, kernel, options, cause):
    assert cause in refusal(run, status, kernel, options)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([[1, 2], [np.nan, 4]]), "x 0, y 1"),
        (np.ones((2, 2, 2, 2)), "more than 3 axes"),
        (np.ones((2, 2, 2)), "the kernel has 3 axes"),
    ],
)
def test_bad_arrays(run, array, cause):
    np.save(run.folder / "k.npy", array)
    assert cause in refusal(run, 3, "k.npy")


@pytest.mark.parametrize(
    "array", [KERNEL.astype("f2"), np.asfortranarray(KERNEL), KERNEL[None, None]]
)
def test_arrays(run, array):
    np.testing.assert_array_equal(weights_of(run, array), KERNEL)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_a_grey_image(run, rng, mode):
    pixels = rng.integers(0, 256, (4, 5), np.uint8)
    Image.fromarray(pixels).convert(mode).save(run.folder / "k.png")
    result = weights_of(run, "k.png", pixels.shape, "--normalize")
    np.testing.assert_allclose(result, pixels / pixels.sum(), rtol=1e-7)


def test_a_coloured_image_is_refused(run, sample):
    assert "must be grey" in refusal(run, 3, sample)


def test_a_saved_vector_serves_signals(run):
    np.savetxt(run.folder / "k.txt", [1, 2, 5])
    assert weights_of(run, "k.txt", (3,)).tolist() == [1, 2, 5]


def test_a_kernel_from_a_pipe(run):
    np.save(run.folder / "in.npy", np.uint8([0, 0, 1, 0, 0]))
    run("convolve in.npy --kernel - -o out.npy", input=b"1 2\n")
    assert np.load(run.folder / "out.npy").tolist() == [0, 1, 2, 0, 0]


@pytest.mark.parametrize("outputs", ["-o k.npy", "-o out.npy --report k.npy"])
def test_the_kernel_is_not_overwritten(run, sample, outputs):
    np.save(run.folder / "k.npy", KERNEL)
    assert "replace" in run.fails(2, f"convolve --kernel k.npy {outputs}", sample)
    np.testing.assert_array_equal(np.load(run.folder / "k.npy"), KERNEL)
