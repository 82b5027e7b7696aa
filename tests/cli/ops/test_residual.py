"""`residual` against float64 NumPy and Faiss."""

import numpy as np
import pytest


def nearest(vectors, centroids, metric="l2"):
    book = centroids.astype(np.float64)
    rows = vectors.astype(np.float64).reshape(-1, book.shape[1])
    if metric == "ip":
        return np.array([(book * row).sum(1).argmax() for row in rows])
    return np.array([((book - row) ** 2).sum(1).argmin() for row in rows])


def assert_nearest(each, vectors, centroids, metric="l2"):
    result, ids = each.assign(vectors, centroids, f"--metric {metric}")
    assert ids.dtype == np.int64
    assert ids.shape == vectors.shape[:-1]
    assert (ids.ravel() == nearest(vectors, centroids, metric)).all()
    assert result.dtype == np.float32
    assert (result == vectors.astype("f4") - centroids.astype("f4")[ids]).all()
    return ids


@pytest.mark.parametrize("width", [1, 3, 128, 131, 1500])
@pytest.mark.parametrize(
    ("vector_type", "centroid_type", "id_type"),
    [("f4", "f4", "i8"), ("u1", "f2", "i4"), ("f2", "f4", "u2"), ("f8", "f8", ">i4")],
)
def test_given_ids(each, rng, width, vector_type, centroid_type, id_type):
    vectors = rng.uniform(0, 255, (77, width)).astype(vector_type)
    centroids = rng.uniform(0, 255, (9, width)).astype(centroid_type)
    ids = rng.integers(0, 9, 77).astype(id_type)
    arithmetic = np.promote_types(vector_type, "f4")
    wanted = (vectors.astype(arithmetic) - centroids.astype(arithmetic)[ids]).astype("f4")
    assert each.residual(vectors, centroids, "--ids", ids).tobytes() == wanted.tobytes()
    restored = each.residual(wanted, centroids, "--inverse --ids", ids)
    assert (restored == wanted + centroids.astype("f4")[ids]).all()
    half = each.residual(vectors, centroids, "--dtype f16 --ids", ids)
    assert half.tobytes() == wanted.astype("f2").tobytes()


def test_id_minus_one_gives_a_row_of_nan(each):
    result = each.residual(np.ones((2, 3), "f4"), np.ones((1, 3), "f4"), "--ids", np.array([0, -1]))
    assert (result[0] == 0).all()
    assert np.isnan(result[1]).all()


def test_operands_in_fortran_order(each, rng):
    vectors = np.asfortranarray(rng.normal(size=(4, 5, 6)).astype("f4"))
    centroids = np.asfortranarray(rng.normal(size=(7, 6)).astype("f4"))
    ids = np.asfortranarray(assert_nearest(each, vectors, centroids))
    assert (each.residual(vectors, centroids, "--ids", ids) == vectors - centroids[ids]).all()


@pytest.mark.parametrize("metric", ["l2", "ip"])
@pytest.mark.parametrize(
    ("rows", "count", "width"),
    [(1, 1, 1), (100, 1, 9), (3000, 2, 2), (700, 1000, 128), (99, 65, 1500), (500, 30000, 2)],
)
def test_the_nearest_centroid(each, rng, metric, rows, count, width):
    vectors, centroids = (rng.normal(size=(n, width)).astype("f4") for n in (rows, count))
    assert_nearest(each, vectors, centroids, metric)


@pytest.mark.parametrize("metric", ["l2", "ip"])
@pytest.mark.parametrize(("centre", "spread"), [(1e4, 1), (1e7, 9), (0, 1e-30), (0, 1e30)])
def test_far_from_the_origin_and_at_any_scale(each, rng, metric, centre, spread):
    vectors, centroids = rng.normal(centre, spread, (2, 500, 24)).astype("f4")
    assert_nearest(each, vectors, centroids, metric)


def test_clusters_far_from_each_other(each, rng):
    """No one centre brings both near the origin."""
    sides = rng.choice([-1e5, 1e5], (2, 400, 1))
    vectors, centroids = (rng.normal(size=(2, 400, 16)) + sides).astype("f4")
    assert_nearest(each, vectors, centroids)


@pytest.mark.parametrize("stray", [30, 1e6, 1e20])
def test_a_stray_centroid(each, rng, stray):
    vectors, centroids = rng.normal(size=(2, 600, 16)).astype("f4")
    centroids[7] = stray
    vectors[:50] = stray * (1 + vectors[:50])
    assert 7 in assert_nearest(each, vectors, centroids)


def test_the_expanded_square_would_cancel(each):
    _, ids = each.assign(np.full((20, 1), 10000, "f4"), np.array([[10001], [10000]], "f4"))
    assert (ids == 1).all()


@pytest.mark.parametrize("metric", ["l2", "ip"])
def test_of_duplicates_the_lowest_id_wins(each, rng, metric):
    distinct = rng.normal(size=(40, 32)).astype("f4")
    picks = rng.integers(0, 40, 3000)
    ids = assert_nearest(each, rng.normal(size=(600, 32)).astype("f4"), distinct[picks], metric)
    assert set(ids) <= set(np.unique(picks, return_index=True)[1])


def test_exact_ties_between_different_centroids(each, rng):
    assert_nearest(each, rng.integers(0, 3, (900, 6), "u1"), rng.integers(0, 3, (99, 6), "u1"))


@pytest.mark.parametrize("metric", ["l2", "ip"])
def test_a_vector_that_is_not_finite_has_no_centroid(each, metric):
    vectors = np.array([[1, 2], [np.nan, 0], [0, -np.inf], [3e38, 3e38]], "f4")
    result, ids = each.assign(
        vectors, np.array([[-9, -9], [1e30, 1e30]], "f4"), f"--metric {metric}"
    )
    assert ids.tolist() == [int(metric == "ip"), -1, -1, 1]
    assert ((ids < 0) == np.isnan(result).T).all()


@pytest.mark.heavy
def test_a_million_centroids(each, rng):
    """A matrix of every distance would take 8 GB."""
    centroids = rng.normal(size=(1_000_000, 8)).astype("f4")
    vectors = rng.normal(size=(2000, 8)).astype("f4")
    centroids[-1] = vectors[0]
    _, ids = each.assign(vectors, centroids, "--max-memory 128M")
    assert ids[0] == 999_999
    assert (ids[::50] == nearest(vectors[::50], centroids)).all()


@pytest.mark.parametrize("metric", ["l2", "ip"])
def test_faiss_agrees_away_from_ties(each, rng, metric):
    faiss = pytest.importorskip("faiss")
    vectors, centroids = (rng.normal(size=(n, 96)).astype("f4") for n in (5000, 2000))
    index = (faiss.IndexFlatL2 if metric == "l2" else faiss.IndexFlatIP)(96)
    index.add(centroids)
    distances, theirs = index.search(vectors, 2)
    clear = abs(distances[:, 0] - distances[:, 1]) > 1e-3
    assert clear.mean() > 0.99
    result, ids = each.assign(vectors, centroids, f"--metric {metric}")
    assert (ids[clear] == theirs[clear, 0]).all()
    assert (result == vectors - index.reconstruct_batch(ids)).all()


@pytest.mark.parametrize("half", [False, True])
def test_sift(each, corpus, half):
    """Its squared lengths are beyond float16."""
    folder = corpus.parent / "vectors"
    book = folder / "siftsmall_learn_256pts.fbin"
    centroids = np.fromfile(book, "f4", offset=8).reshape(256, 128)
    queries = folder / "siftsmall_query.fvecs"
    result, ids = each.assign(queries, centroids.astype("f2") if half else book)
    assert ids[:5].tolist() == [21, 32, 36, 57, 58]
    assert (ids == nearest(np.fromfile(queries, "f4").reshape(100, 129)[:, 1:], centroids)).all()
    assert (result.astype("f8") ** 2).sum() == 7_088_608


def test_a_chain_quantises_twice(each, rng):
    vectors, coarse, fine = rng.normal(size=(3, 200, 8)).astype("f4")
    more = f"--then residual --centroids {each.file_for(fine, 'fine.npy')} --ids-out second.ivecs"
    result, first = each.assign(vectors, coarse, more)
    second = np.fromfile(each.folder / "second.ivecs", "i4").reshape(200, 2)[:, 1]
    assert (first == nearest(vectors, coarse)).all()
    assert (second == nearest(vectors - coarse[first], fine)).all()
    assert (result == vectors - coarse[first] - fine[second]).all()


@pytest.fixture
def files(run):
    arrays = {
        "v": np.zeros((5, 4), "f4"),
        "c": np.zeros((3, 4), "f4"),
        "ids": np.zeros(5, "i8"),
        "wide": np.zeros((3, 7), "f4"),
        "none": np.zeros((0, 4), "f4"),
        "cube": np.zeros((2, 3, 4), "f4"),
        "holed": np.array([[0, 0, 0, 0], [0, np.nan, 0, 0]], "f4"),
        "few": np.zeros(4, "i4"),
        "high": np.array([0, 1, 2, 3, 0]),
        "low": np.array([0, -2, 0, 0, 0]),
        "wraps": np.array([0, 0, 0, 0, 2**32]),
        "reals": np.zeros(5, "f4"),
    }
    for name, array in arrays.items():
        np.save(run.folder / f"{name}.npy", array)
    (run.folder / "empty.fvecs").touch()
    (run.folder / "cut.npy").write_bytes((run.folder / "ids.npy").read_bytes()[:-3])
    return run


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("wide.npy --ids-out found.npy", ["v.npy", "width 4", "wide.npy", "width 7"]),
        ("none.npy", ["none.npy", "no centroids", "0x4"]),
        ("empty.fvecs", ["empty.fvecs", "empty"]),
        ("cube.npy", ["cube.npy", "width 8"]),
        ("holed.npy", ["holed.npy", "centroid 1 is not finite"]),
        ("missing.npy", ["missing.npy", "No such file"]),
        ("c.npy --ids few.npy", ["few.npy", "4 ids", "5 vectors"]),
        ("c.npy --ids high.npy", ["high.npy", "row 3 has id 3", "3 centroids"]),
        ("c.npy --ids low.npy", ["low.npy", "row 1 has id -2"]),
        ("c.npy --ids wraps.npy", ["wraps.npy", "row 4 has id 4294967296"]),
        ("c.npy --ids reals.npy", ["reals.npy", "not f32"]),
        ("c.npy --ids cut.npy", ["cut.npy", "40 bytes", "37"]),
        ("c.npy --ids-out /dev/full", ["/dev/full", "No space"]),
    ],
)
def test_bad_input_is_named_with_its_numbers(files, arguments, words):
    message = files.fails(3, f"residual v.npy -o out.npy --centroids {arguments}")
    assert all(word in message for word in words), message


def test_no_ids_are_left_if_the_residuals_cannot_be_written(files):
    command = "residual v.npy --centroids c.npy --ids-out found.npy -o /dev/full"
    assert "No space" in files.fails(3, command)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-o out.npy", "needs --centroids"),
        ("--centroids c.npy --inverse -o out.npy", "needs --ids"),
        ("--centroids c.npy --metric cosine -o out.npy", "l2 or ip"),
        ("--centroids c.npy --ids ids.npy --ids-out found.npy -o out.npy", "without --ids"),
        ("--centroids c.npy --ids-out found.png -o out.npy", "ivecs"),
        ("--centroids c.npy --ids-out ./out.npy -o out.npy", "both name"),
        ("--centroids c.npy --ids-out v.npy -o out.npy", "replace"),
        ("--centroids c.npy --ids-out c.npy -o out.npy", "replace"),
        ("--centroids c.npy --ids ids.npy -o ids.npy", "replace"),
        ("--centroids c.npy --ids-out found.npy cube.npy -o out/", "one input"),
    ],
)
def test_wrong_usage(files, arguments, cause):
    assert cause in files.fails(2, f"residual v.npy {arguments}")
