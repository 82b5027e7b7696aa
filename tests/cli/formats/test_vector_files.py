"""The .fvecs and .fbin families."""

import json

import numpy as np
import pytest
from oracles import VECTOR_TYPES, vector_bytes

COPY = "resize --scale 1"


@pytest.mark.parametrize("extension", VECTOR_TYPES)
@pytest.mark.parametrize("shape", [(1, 1), (700, 101), (3, 150_001)])
def test_reading_and_writing(run, rng, extension, shape):
    rows = rng.integers(0, 120, shape).astype(VECTOR_TYPES[extension])
    stored = vector_bytes(rows, extension)
    (run.folder / f"in.{extension}").write_bytes(stored)
    assert run.load(f"in.{extension}").tobytes() == rows.tobytes()
    assert run(f"{COPY} result.npy --format {extension} -o -").stdout == stored
    assert run(f"{COPY} - --in-format {extension} -o -", input=stored).stdout == stored


def test_the_public_files(run, corpus):
    files = sorted((corpus.parent / "vectors").glob("siftsmall_*"))
    described = json.loads(run("info --json", *files).stdout)
    assert [(file["format"], file["dtype"], file["shape"]) for file in described] == [
        ("ivecs", "i32", [100, 100]),
        ("fbin", "f32", [256, 128]),
        ("fvecs", "f32", [100, 128]),
    ]
    for file in files:
        assert run(f"{COPY} -o -", file).stdout == file.read_bytes()


def test_a_row_count_that_spells_a_signature(run):
    rows = np.ones((int.from_bytes(b"BM", "little"), 2), "f4")
    (run.folder / "in.fbin").write_bytes(vector_bytes(rows, "fbin"))
    assert (run.load("in.fbin") == rows).all()


def test_leading_axes_become_rows(run):
    run("encode --grid 4x3 --bands 1 -o grid.npy")
    run("encode --grid 4x3 --bands 1 -o grid.fvecs")
    rows = np.load(run.folder / "grid.npy").reshape(12, 6)
    assert (run.folder / "grid.fvecs").read_bytes() == vector_bytes(rows, "fvecs")


def test_a_dtype_is_widened_but_never_narrowed_unasked(run):
    rows = np.array([[1, 255]], "u1")
    np.save(run.folder / "bytes.npy", rows)
    assert run(f"{COPY} bytes.npy --format fvecs -o -").stdout == vector_bytes(rows, "fvecs")
    assert "--dtype u8" in run.fails(3, "encode bytes.npy -o out.bvecs")
    assert "--dtype f32" in run.fails(3, "encode bytes.npy --dtype f16 -o out.fbin")


def test_in_a_folder_the_result_takes_the_format_that_holds_it(run):
    (run.folder / "in").mkdir()
    for extension in ("bvecs", "u8bin"):
        (run.folder / "in" / f"a.{extension}").write_bytes(vector_bytes(np.eye(2), extension))
    run("encode in -o out")
    assert sorted(path.name for path in (run.folder / "out").iterdir()) == ["a.fbin", "a.fvecs"]


@pytest.mark.parametrize("shape", [(3, 2), (900, 100)])
def test_ground_truth_with_distances_after_the_ids(run, rng, shape):
    ids = rng.integers(1, 10**6, shape).astype("i4")
    stored = vector_bytes(ids, "ibin") + rng.random(shape, "f4").tobytes()
    other = stored[:-4] + np.float32(7).tobytes()
    (run.folder / "a.ibin").write_bytes(stored)
    (run.folder / "b.ibin").write_bytes(other)
    np.testing.assert_array_equal(run.load("a.ibin"), ids, strict=True)
    assert run(f"{COPY} - --in-format ibin -o -", input=stored).stdout == vector_bytes(ids, "ibin")
    run("compare a.ibin b.ibin", status=1)
    run("compare a.ibin b.ibin --atol 7")
    for piped, status in [(stored, 0), (other, 1), (vector_bytes(ids, "ibin"), 1), (other[:-1], 3)]:
        run("compare a.ibin - --in-format ibin", input=piped, status=status)


ROWS = np.ones((9, 5), "f4")
FVECS = vector_bytes(ROWS, "fvecs")
FBIN = vector_bytes(ROWS, "fbin")


@pytest.mark.parametrize(
    ("extension", "stored", "words"),
    [
        ("fbin", FVECS, ["laid out as .fvecs", "width 5"]),
        ("fvecs", FBIN, ["laid out as .fbin", "9 rows of 5"]),
        ("fvecs", FVECS[:-5], ["24 bytes each", "211", "8 rows and 19 bytes"]),
        ("fbin", FBIN[:-4], ["9x5", "180 bytes", "176"]),
        ("fbin", FBIN + b"x", ["180 bytes", "181"]),
        ("fvecs", FVECS[:48] + b"\6" + FVECS[49:], ["row 2 has width 6", "has 5"]),
        ("fvecs", b"\xff" * 8, ["width is -1"]),
        ("fvecs", b"\1", ["1 bytes"]),
        ("fbin", b"\1" * 7, ["7 bytes"]),
        ("fbin", b"\xff" * 12, ["4294967295x4294967295"]),
        ("ibin", FBIN[:8] + np.arange(45, dtype="i8").tobytes(), ["int64"]),
        ("ibin", FBIN + FBIN[8:-4], ["180 bytes", "356"]),
    ],
    ids=range(12),
)
def test_a_damaged_file(run, extension, stored, words):
    (run.folder / f"in.{extension}").write_bytes(stored)
    from_file = run.fails(3, f"encode in.{extension} -o out.npy")
    from_pipe = run.fails(3, f"encode - --in-format {extension} -o out.npy", input=stored)
    assert f"in.{extension}" in from_file
    assert all(word in from_file and word in from_pipe for word in words), from_file + from_pipe
