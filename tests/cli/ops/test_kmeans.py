"""`kmeans`, and `residual` with a product quantiser, against NumPy in float64 and Faiss."""

import os
import pty
import subprocess

import numpy as np
import oracles
import pytest
from conftest import all_shown
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.spatial.distance import cdist


def kmeans(run, vectors, options, *more, **settings):
    """The centroids, the ids, and each round's objective."""
    source = run.file_for(vectors, "input.npy")
    outputs = "-o centroids.npy --ids-out ids.npy --report report.json"
    run(f"kmeans {outputs} {options}", *more, source, **settings)
    [operation] = run.report()["files"][0]["ops"]
    found = np.load(run.folder / "centroids.npy"), np.load(run.folder / "ids.npy")
    return *found, operation["objectives"]


def blobs(rng, count, each, width, spread=20):
    centres = rng.random((count, width)) * spread
    return (np.repeat(centres, each, 0) + rng.random((count * each, width))).astype("f4")


def lloyd(vectors, centroids, rounds, metric):
    objectives = []
    for _ in range(rounds):
        wide = vectors.astype("f8"), centroids.astype("f8")
        distances = cdist(*wide, "sqeuclidean") if metric == "l2" else -wide[0] @ wide[1].T
        ids = distances.argmin(1)
        objectives.append(abs(distances.min(1).sum()))
        means = np.array([wide[0][ids == k].mean(0) for k in range(len(centroids))])
        if metric == "ip":
            means /= np.linalg.norm(means, axis=1, keepdims=True)
        centroids = means.astype(centroids.dtype)
    return centroids, objectives


@pytest.mark.parametrize("dtype", ["f4", "f8", "u1", "f2", "i2", "i4"])
@pytest.mark.parametrize("metric", ["l2", "ip"])
def test_rounds_are_lloyds(each, rng, dtype, metric):
    vectors = (rng.random((3000, 21)) * 200).astype(dtype)
    start = vectors[:40].astype("f8" if dtype in ("f8", "i4") else "f4")
    if metric == "ip":
        start /= np.linalg.norm(start, axis=1, keepdims=True)
    options = f"--rounds 4 --metric {metric} --init"
    centroids, ids, objectives = kmeans(each, vectors, options, each.file_for(start, "start.npy"))
    expected, expected_objectives = lloyd(vectors, start, 4, metric)
    assert centroids.dtype == start.dtype
    assert_allclose(centroids, expected, rtol=1e-6 if start.dtype == "f4" else 1e-13)
    assert_allclose(objectives, expected_objectives, rtol=1e-7)
    assert_array_equal(ids, each.assign(vectors, centroids, f"--metric {metric}")[1])


@pytest.mark.parametrize("kind", ["uniform", "ties", "far", "tiny", "blobs"])
@pytest.mark.parametrize("count", [130, 400])
def test_late_rounds_skip_no_nearer_centroid(run, simulated, rng, kind, count):
    """The CPU passes over centroids that have not moved. The simulated GPU never does."""
    vectors = {
        "uniform": rng.random((9000, 17)),
        "ties": rng.integers(0, 2, (9000, 16)) * (rng.random((9000, 16)) < 0.4),
        "far": rng.random((9000, 17)) + 3000,
        "tiny": rng.random((9000, 17)) * 1e-30,
        "blobs": blobs(rng, 90, 100, 32, 1.5),
    }[kind].astype("f4")
    options = f"--clusters {count} --rounds 30"
    expected = kmeans(simulated, vectors, options)
    for memory in ["", "--max-memory 4M"]:
        for ours, theirs in zip(kmeans(run, vectors, f"{options} {memory}"), expected, strict=True):
            assert_array_equal(ours, theirs)


def test_many_rounds_are_still_lloyds(run, rng):
    vectors = rng.random((8000, 16)).astype("f4")
    start = run.file_for(vectors[:160], "start.npy")
    centroids = kmeans(run, vectors, "--rounds 25 --init", start)[0]
    assert_allclose(centroids, lloyd(vectors, vectors[:160], 25, "l2")[0], rtol=1e-6)


@pytest.mark.parametrize(("count", "width"), [(32, 128), (200, 16), (7, 2)])
def test_the_start_finds_every_cluster_and_it_stops_early(each, rng, count, width):
    vectors = blobs(rng, count, 100, width, 20 if width > 2 else 200)
    for seed in range(3):
        _, ids, objectives = kmeans(each, vectors, f"--clusters {count} --seed {seed}")
        assert (ids[::100] == ids.reshape(count, 100).T).all()
        assert len(set(ids)) == count
        assert len(objectives) == 2


def test_the_objective_falls_and_is_as_good_as_faisss(run, corpus):
    faiss = pytest.importorskip("faiss")
    source = corpus.parent / "vectors" / "siftsmall_query.fvecs"
    vectors = np.fromfile(source, "f4").reshape(-1, 129)[:, 1:].copy()
    centroids, _, objectives = kmeans(run, source, "--clusters 8")
    assert objectives == sorted(objectives, reverse=True)
    theirs = faiss.Kmeans(128, 8, niter=20, min_points_per_centroid=1)
    theirs.train(vectors)
    errors = [cdist(vectors, c, "sqeuclidean").min(1).sum() for c in (centroids, theirs.centroids)]
    assert errors[0] < 1.03 * errors[1]


@pytest.mark.parametrize("options", ["--clusters 50", "--subspaces 4 --clusters 30 --sample 25000"])
def test_the_same_bytes_however_it_runs(gpu, rng, options):
    vectors = blobs(rng, 20, 2000, 32, 2)
    gpu.file_for(np.asfortranarray(vectors), "fortran.npy")
    (gpu.folder / "x.fvecs").write_bytes(oracles.vector_bytes(vectors, "fvecs"))
    options += " --rounds 5"
    expected = kmeans(gpu, vectors, f"{options} --device cpu")
    assert expected[0].tobytes() != kmeans(gpu, vectors, f"{options} --seed 1")[0].tobytes()
    piped = {"input": (gpu.folder / "input.npy").read_bytes()}
    for source, way, settings in [
        (vectors, "", {}),
        ("x.fvecs", "--max-memory 2M", {}),
        ("x.fvecs", "--max-memory 2M --device cpu --threads 1", {}),
        ("fortran.npy", "--device cpu --threads 5 --repeat 2", {}),
        ("-", "--device cpu", piped),
    ]:
        found = kmeans(gpu, source, f"{options} {way}", **settings)
        assert found[0].tobytes() == expected[0].tobytes()
        assert_array_equal(found[1], expected[1])
        assert found[2] == expected[2]
        assert gpu.report()["files"][0]["pieces"] > 1 or "memory" not in way


def test_empty_clusters_are_split(each, rng):
    vectors = rng.random((2000, 8), "f4")
    start = each.file_for(np.zeros((20, 8), "f4"), "start.npy")
    _, ids, objectives = kmeans(each, vectors, "--init", start)
    assert np.bincount(ids, minlength=20).min() > 30
    assert objectives[-1] < 1.05 * kmeans(each, vectors, "--clusters 20")[2][-1]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_fewer_different_vectors_than_clusters(each, rng, dtype):
    vectors = np.tile(rng.random((5, 6)).astype(dtype), (77, 1))
    centroids, ids, objectives = kmeans(each, vectors, "--clusters 9", warns=True)
    assert_allclose(centroids[ids], vectors, rtol=1e-14)
    assert len(objectives) < 6
    assert "fewer different vectors" in each.report()["files"][0]["warning"]


def test_float64_far_from_the_origin(each, rng):
    vectors = blobs(rng, 5, 50, 3, 30).astype("f8") + 1e10
    centroids, ids, _ = kmeans(each, vectors, "--clusters 5")
    assert_allclose(centroids[ids[::50]], vectors.reshape(5, 50, 3).mean(1), rtol=0, atol=1e-4)


def test_a_sample_is_spread_over_the_file(run, rng):
    vectors = blobs(rng, 10, 500, 4, 100)
    _, ids, _ = kmeans(run, vectors, "--clusters 10 --sample 60")
    assert (ids[::500] == ids.reshape(10, 500).T).all()


def test_the_colours_of_a_turned_photograph(run):
    pixels = np.zeros((20, 30, 3), "u1")
    pixels[:5] = 200, 30, 90
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(pixels).save(run.folder / "photo.png", exif=exif)
    palette, ids, _ = kmeans(run, "photo.png", "--clusters 2 --dtype u8")
    assert_array_equal(palette[ids], np.rot90(pixels, -1))


def test_vector_files_are_written(run, rng):
    centroids, ids, _ = kmeans(run, rng.random((99, 6)), "--clusters 4")
    run("kmeans input.npy --clusters 4 -o c.fvecs --ids-out i.ivecs")
    assert (run.folder / "c.fvecs").read_bytes() == oracles.vector_bytes(centroids, "fvecs")
    assert (run.folder / "i.ivecs").read_bytes() == oracles.vector_bytes(ids[:, None], "ivecs")


@pytest.mark.parametrize(("dtype", "width"), [("f4", 32), ("f4", 12), ("u1", 32), ("f8", 20)])
def test_a_product_quantiser_encodes_and_decodes(each, rng, dtype, width):
    vectors = (rng.random((900, width)) * 99).astype(dtype)
    book, codes, _ = kmeans(each, vectors, "--subspaces 4 --clusters 16")
    assert (book.shape, codes.shape) == ((4, 16, width // 4), (900, 4))
    for part, columns in enumerate(np.split(vectors, 4, 1)):
        assert_array_equal(codes[:, part], cdist(columns, book[part]).argmin(1))
    decoded = book[np.arange(4), codes].reshape(900, width)
    residuals, ids = each.assign(vectors, book)
    assert_array_equal(ids, codes)
    assert_array_equal(residuals, (vectors - decoded).astype("f4"))
    restored = each.residual(residuals, book, "--inverse --ids", codes.astype("u1"))
    assert_allclose(restored, vectors, atol=1e-4)
    np.savetxt(each.folder / "codes.csv", codes, "%d", ",")
    for given in ("ids.npy", "codes.csv"):
        each(f"residual --centroids centroids.npy --ids {given} --inverse -o decoded.npy")
        assert_array_equal(np.load(each.folder / "decoded.npy"), decoded.astype("f4"))


def test_faiss_takes_the_quantiser_as_it_is(run, rng):
    faiss = pytest.importorskip("faiss")
    vectors = rng.random((2000, 32), "f4")
    book, codes, _ = kmeans(run, vectors, "--subspaces 8 --rounds 3")
    theirs = faiss.ProductQuantizer(32, 8, 8)
    faiss.copy_array_to_vector(book.ravel(), theirs.centroids)
    assert (theirs.compute_codes(vectors) == codes).mean() > 0.999


@pytest.mark.parametrize("clusters", [2, 30])
@pytest.mark.parametrize(("dtype", "apart"), [("f4", 20), ("f4", 3000), ("f8", 1e6), ("f2", 99)])
def test_searching_tight_clusters(each, rng, clusters, dtype, apart):
    centres = rng.random((clusters, 24)) * apart
    book, vectors = (
        (centres[np.arange(count) % clusters] + rng.random((count, 24))).astype(dtype)
        for count in (1500, 4000)
    )
    vectors[7, 3] = np.nan
    expected = cdist(vectors, book, "sqeuclidean").argmin(1)
    expected[7] = -1
    assert_array_equal(each.assign(vectors, book)[1], expected)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("x.npy --clusters 51", 3, "x.npy: 51 clusters are more than its 50 vectors"),
        (
            "x.npy --subspaces 4 --clusters 3",
            3,
            "4 subspaces do not divide the vectors' width",
        ),
        ("nan.npy --clusters 3", 3, "nan.npy: row 48 has nan in column 2, which is not finite"),
        ("nan.npy --clusters 3 --sample 5 --ids-out i.npy", 3, "row 48 has nan"),
        ("x.npy --clusters 3 --missing 1", 3, "row 0 has 1 in column 0, which is the missing"),
        ("line.npy --clusters 3", 3, "the shape Nx1"),
        ("empty.npy --clusters 1", 3, "there are no vectors"),
        ("x.npy --init nan.npy", 3, "--init nan.npy: centroid 48 is not finite"),
        ("x.npy --init x.npy --clusters 3", 3, "it has 50 centroids, but --clusters is 3"),
        ("x.npy --init line.npy", 3, "have width 9"),
        ("x.npy", 2, "needs --clusters"),
        ("x.npy --clusters 9 --sample 8", 2, "more than the --sample"),
        ("x.npy --subspaces 2 --metric ip", 2, "trained by distance"),
        ("x.npy --clusters 3 --gain 2", 2, "--gain"),
        ("x.npy --clusters 3 --then encode --bands 1", 2, "--then cannot go with kmeans"),
    ],
)
def test_bad_input(run, options, status, message):
    vectors = np.ones((50, 6), "f4")
    run.file_for(vectors, "x.npy")
    vectors[48, 2] = np.nan
    run.file_for(vectors, "nan.npy")
    run.file_for(np.ones(9), "line.npy")
    run.file_for(np.ones((0, 6)), "empty.npy")
    assert message in run.fails(status, f"kmeans {options} -o out.npy")


def test_outputs_that_cannot_hold_centroids(run, rng):
    run.file_for(rng.random((50, 6), "f4"), "x.npy")
    for name in ("out.png", "out.bvecs", "out.nii"):
        assert "x.npy" in run.fails(3, f"kmeans x.npy --clusters 3 -o {name}")


def test_progress_shows_on_a_terminal(run, rng):
    run.file_for(rng.random((60000, 64), "f4"), "x.npy")
    screen, terminal = pty.openpty()
    command = [
        run.path,
        *["kmeans", "x.npy", "--clusters", "2000", "--threads", "1", "-o", "c.npy"],
    ]
    with subprocess.Popen(command, cwd=run.folder, env=run.env, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"%" not in shown and process.poll() is None:
            shown += os.read(screen, 99)
        process.terminate()
    assert b"%" in shown + all_shown(screen)


@pytest.mark.parametrize("width", [48, 128, 160])
def test_rounds_follow_centroids_that_change_their_scale(gpu, rng, width):
    """A GPU packs the vectors again only then. Here the furthest centroid creeps outwards."""
    rows = 3000 if "simulated" in gpu.path.name else 30000  # The first is slow under sanitizers.
    vectors = rng.random((rows, width)).astype("f4")
    vectors[: rows // 10, 0] = 1 / np.linspace(1e-3, 1, rows // 10)
    start = gpu.file_for(vectors[-rows // 30 :], "start.npy")
    expected = kmeans(gpu, vectors, "--rounds 12 --device cpu --init", start)
    for ours, theirs in zip(
        kmeans(gpu, vectors, "--rounds 12 --init", start), expected, strict=True
    ):
        assert_array_equal(ours, theirs)


def test_seeds_have_the_odds_of_being_drawn_one_at_a_time(run, rng):
    """Each subspace is a trial. Its rows lie on a line, with enough repeats to fill the lists."""
    places, trials, count = np.repeat(np.arange(40.0) ** 1.5, 3), 600, 24
    vectors = np.tile(places[:, None], trials).astype("f4")
    seeds = kmeans(run, vectors, f"--subspaces {trials} --clusters {count} --rounds 0")[0][..., 0]
    assert all(len(set(trial)) == count for trial in seeds)

    def one_at_a_time():
        chosen = [rng.choice(places)]
        while len(chosen) < count:
            weights = abs(places[:, None] - chosen).min(1) ** 4
            chosen.append(rng.choice(places, p=weights / weights.sum()))
        return chosen

    def gaps(all_seeds):
        return np.array([[abs(s[k] - s[:k]).min() for k in range(1, count)] for s in all_seeds])

    ours, theirs = gaps(seeds), gaps(np.array([one_at_a_time() for _ in range(trials)]))
    assert (abs(ours.mean(0) - theirs.mean(0)) < 6 * theirs.std(0) / np.sqrt(trials)).all()
