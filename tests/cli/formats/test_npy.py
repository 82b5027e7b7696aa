"""NumPy's files, as it has ever written them."""

import json
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f2", "f4", "f8"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_npy_is_written_as_numpy_writes_it(run, rng, dtype):
    for shape in [(5,), (1000, 2, 3)]:
        run.resize((rng.random(shape) * 100).astype(dtype), "--scale 1")
        assert (run.folder / "result.npy").read_bytes() == (run.folder / "input.npy").read_bytes()


def test_every_version_order_and_type(run, rng):
    (run.folder / "in").mkdir()
    values = rng.integers(0, 100, (4, 5, 3))
    for dtype in ["?", *(order + kind for order in "<>" for kind in [*DTYPES, "u8"])]:
        for order, version in [("C", 1), ("F", 1), ("C", 2), ("F", 3)]:
            with open(run.folder / "in" / f"{dtype}{order}{version}.npy", "wb") as file:
                np.lib.format.write_array(file, values.astype(dtype, order), (version, 0))
    run("resize in --scale 1 -o out/")
    for path in (run.folder / "in").iterdir():
        original = np.load(path)
        dtype = {"b1": "u1", "u8": "i8"}.get(original.dtype.str[1:], original.dtype.str[1:])
        result = np.load(run.folder / "out" / path.name)
        assert_array_equal(result, original.astype(dtype), path.name, strict=True)


@pytest.mark.parametrize(
    "header",
    [
        "{'descr': '<i2', 'fortran_order': False, 'shape': (2L, 3L), }",
        "{'shape': (2, 3), 'fortran_order': False, 'descr': '<i2'}",
        '{"descr":"<i2","fortran_order":False,"shape":(2,3,)}',
    ],
)
def test_headers_of_python_2_and_of_other_writers(run, header):
    start = b"\x93NUMPY\1\0" + struct.pack("<H", len(header) + 1) + header.encode() + b"\n"
    (run.folder / "in.npy").write_bytes(start + struct.pack("<6h", *range(6)))
    assert run.load("in.npy").tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(4, "c8"), "complex"),
        (np.zeros(4, "O"), "object"),
        (np.zeros(4, [("a", "f4")]), "structured"),
        (np.array(["text"]), "'<U4'"),
        (np.zeros(4, "M8[s]"), "'<M8[s]'"),
        (np.array([1, 2**63], "u8"), "cannot hold 9223372036854775808"),
    ],
)
def test_what_is_not_plain_numbers(run, array, cause):
    np.save(run.folder / "in.npy", array)
    assert cause in run.fails(3, "resize in.npy --scale 1 -o out.npy")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_is_read_whatever_it_is_called(run, save):
    with open(run.folder / "in.npy", "wb") as file:
        save(file, np.arange(4.0))
    assert run.load("in.npy").tolist() == [0, 1, 2, 3]


def test_an_empty_batch_gives_an_empty_batch(each):
    images = np.zeros((0, 3, 8, 6), "f4")
    result = each.resize(images, "--layout nchw --size 4x2 --out-layout nhwc --dtype f16")
    assert (result.shape, result.dtype) == ((0, 2, 4, 3), "f2")
    assert each.convolve(np.asfortranarray(images), "box:3", "--layout nchw").shape == images.shape
    assert each.warp(images, "--layout nchw --rotate 90 --expand").shape == (0, 3, 6, 8)
    assert each.encode(np.zeros((5, 0, 3), "f4"), "").shape == (5, 0, 63)
    vectors, centroids = np.zeros((0, 4), "f4"), np.ones((2, 4), "f4")
    residuals, ids = each.assign(vectors, centroids)
    assert (residuals.shape, ids.shape, ids.dtype) == ((0, 4), (0,), "i8")
    assert each.residual(vectors, centroids, "--ids", ids).shape == (0, 4)


def test_empty_arrays_and_scalars_are_read_but_not_filtered(run):
    for shape in [(0,), (3, 0), ()]:
        np.save(run.folder / "in.npy", np.zeros(shape, "u1"))
        assert json.loads(run("info --json in.npy").stdout)[0]["shape"] == list(shape)
        run("compare in.npy in.npy")
        for command in ("resize --size 4", "encode"):
            message = run.fails(3, f"{command} in.npy -o out.npy")
            assert ("no samples" if shape else "scalar") in message
    np.save(run.folder / "in.npy", np.zeros((0, 4, 4, 3), "u1"))
    for extension in ("png", "tif", "nii"):
        assert "no samples" in run.fails(3, f"resize in.npy --scale 2 -o out.{extension}")
