"""`nearest`, against brute force in float64."""

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist


def nearest(run, queries, base, options, **settings):
    files = run.file_for(queries, "queries.npy"), run.file_for(base, "base.npy")
    outputs = "-o ids.npy --distances-out distances.npy --report report.json"
    run(f"nearest {outputs} {options}", files[0], "--among", files[1], **settings)
    return np.load(run.folder / "ids.npy"), np.load(run.folder / "distances.npy")


def check(run, queries, base, top, metric="l2", options=""):
    wide = queries.astype("f8"), base.astype("f8")
    distances = cdist(*wide, "sqeuclidean") if metric == "l2" else -wide[0] @ wide[1].T
    expected = distances.argsort(1, kind="stable")[:, :top]
    ids, found = nearest(run, queries, base, f"--top {top} --metric {metric} {options}")
    assert ids.dtype == "i8"
    assert_array_equal(ids, expected)
    sign = 1 if metric == "l2" else -1
    assert_allclose(found, sign * np.take_along_axis(distances, expected, 1), rtol=1e-7)


@pytest.mark.parametrize("metric", ["l2", "ip"])
@pytest.mark.parametrize(("top", "width"), [(1, 128), (10, 3), (100, 100), (1024, 33)])
def test_the_top_is_exact(each, rng, metric, top, width):
    queries, base = (rng.normal(size=(count, width)).astype("f4") for count in (150, 20000))
    check(each, queries, base, top, metric)


@pytest.mark.parametrize("metric", ["l2", "ip"])
def test_of_equals_the_lowest_id_comes_first(each, rng, metric):
    queries, base = (rng.integers(0, 3, (count, 5), "u1") for count in (70, 9000))
    check(each, queries, base, 300, metric)
    check(each, queries, base, 300, metric, "--max-memory 256K")


@pytest.mark.parametrize("dtypes", [("f8", "f8"), ("f4", "f8"), ("f8", "f4"), ("i4", "i2")])
def test_wide_types(each, rng, dtypes):
    queries, base = (3e4 + 99 * rng.random((count, 19)) for count in (40, 3000))
    base[1::2] = base[::2] + 1e-7 * rng.normal(size=(1500, 19))
    check(each, queries.astype(dtypes[0]), base.astype(dtypes[1]), 20)


def test_hard_bases(each, rng):
    queries = rng.random((33, 16), "f4")
    base = rng.random((8000, 16), "f4")
    approaching = base + np.linspace(50, 0, 8000, dtype="f4")[:, None]
    stray = np.concatenate([base, np.full((1, 16), 1e30, "f4")])
    for rows in (approaching, base + np.float32(1e5), base[:50]):
        check(each, queries, rows, 50)
    assert_array_equal(*(nearest(each, queries, x, "--top 9")[0] for x in (stray, base)))


def test_a_base_and_lists_that_are_larger_than_memory(gpu, rng):
    queries, base = (rng.random((count, 24), "f4") for count in (700, 30000))
    for device in ("cpu", "cuda"):
        check(gpu, queries, base, 64, options=f"--max-memory 1M --device {device}")
        assert gpu.report()["files"][0]["pieces"] > 20


def test_every_way_to_give_the_base(run, rng):
    queries, base = (rng.integers(0, 256, (count, 8), "u1") for count in (9, 500))
    expected = nearest(run, queries, base, "--top 5")[0]
    np.savetxt(run.folder / "base.csv", base, "%d", ",")
    np.savez_compressed(run.folder / "base.npz", vectors=base)
    run.file_for(np.asfortranarray(base), "fortran.npy")
    for kind in ("bvecs", "fbin"):
        (run.folder / f"base.{kind}").write_bytes(oracles.vector_bytes(base, kind))
    for name in ("base.csv", "base.npz:vectors", "fortran.npy", "base.bvecs", "base.fbin"):
        assert_array_equal(nearest(run, queries, name, "--top 5")[0], expected)
    piped = (run.folder / "base.npy").read_bytes()
    assert_array_equal(nearest(run, queries, "-", "--top 5", input=piped)[0], expected)
    assert_array_equal(nearest(run, queries[0], base, "--top 5")[0], expected[0])


def test_the_corpus_to_ivecs(each, corpus):
    folder = corpus.parent / "vectors"
    files = folder / "siftsmall_query.fvecs", folder / "siftsmall_learn_256pts.fbin"
    each("nearest --top 100 -o ids.ivecs --distances-out d.fvecs", files[0], "--among", files[1])
    queries = np.fromfile(files[0], "f4").reshape(-1, 129)[:, 1:]
    distances = cdist(
        queries, np.fromfile(files[1], "f4", offset=8).reshape(-1, 128), "sqeuclidean"
    )
    ids = distances.argsort(1, kind="stable")[:, :100]
    assert (each.folder / "ids.ivecs").read_bytes() == oracles.vector_bytes(ids, "ivecs")
    expected = oracles.vector_bytes(np.take_along_axis(distances, ids, 1), "fvecs")
    assert (each.folder / "d.fvecs").read_bytes() == expected


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("x.npy --among x.npy --top 301 -o o.npy", 3, "--top 301 is more than its 300 vectors"),
        ("x.npy --among x.npy --top 1025 -o o.npy", 2, "1024"),
        ("x.npy --among bad.npy -o o.npy", 3, "--among bad.npy: row 299 has inf in column 0"),
        ("bad.npy --among x.npy -o o.npy", 3, "bad.npy: row 299 has inf"),
        ("narrow.npy --among x.npy -o o.npy", 3, "the queries have width 2"),
        ("x.npy --among x.npy -o o.bvecs", 3, "ids up to 299 need a wide enough integer type"),
        ("x.npy --among x.npy -o o.npy --distances-out d.ivecs", 2, "fvecs or fbin"),
        ("x.npy --among none.npy -o o.npy", 3, "none.npy"),
        ("narrow.npy --among x.npy -o x.npy", 2, "x.npy"),
        ("x.npy -o o.npy", 2, "needs --among"),
    ],
)
def test_bad_input(run, options, status, message):
    vectors = np.ones((300, 4), "f4")
    run.file_for(vectors, "x.npy")
    run.file_for(vectors[:, :2], "narrow.npy")
    vectors[299, 0] = np.inf
    run.file_for(vectors, "bad.npy")
    assert message in run.fails(status, f"nearest {options}")
