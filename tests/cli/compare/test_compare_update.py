"""--update, and the difference pictures of earlier runs."""

import resource
import signal

import numpy as np
import pytest
from PIL import Image
from scenes import render


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture
def folders(run):
    out, golden = run.folder / "out", run.folder / "golden"
    (out / "deep").mkdir(parents=True)
    golden.mkdir()
    for seed, name in enumerate(["same.png", "changed.png", "deep/new.png"]):
        render(seed).save(out / name)
    render(0).save(golden / "same.png", compress_level=1)
    render(9).save(golden / "changed.png")
    return out, golden


def test_only_what_differs_is_copied(run, folders):
    out, golden = folders
    before = contents(golden)
    lines = run("compare out golden --update --report report.json").stdout.decode().splitlines()
    assert [line.split(":")[0] for line in lines] == ["UPDATED changed.png", "ADDED deep/new.png"]
    assert run.report()["totals"]["updated"] == 2
    assert contents(golden) == contents(out) | {"same.png": before["same.png"]}
    assert run("compare out golden").stdout == b""


def test_nothing_is_deleted(run, folders):
    out, golden = folders
    (out / "same.png").unlink()
    assert b"DIFFERENT same.png: missing" in run("compare out golden --update", status=1).stdout
    assert sorted(contents(golden)) == ["changed.png", "deep/new.png", "same.png"]


def test_a_pair_within_the_limits_stays(run, folders):
    before = contents(folders[1])["changed.png"]
    run("compare out golden --update --max-flip 1")
    assert contents(folders[1])["changed.png"] == before


def test_the_first_goldens(run, folders):
    run("compare out first/ --update")
    assert contents(run.folder / "first") == contents(folders[0])
    run("compare out/same.png one.png --update")
    assert (run.folder / "one.png").read_bytes() == (folders[0] / "same.png").read_bytes()


def test_a_damaged_result_never_becomes_a_golden(run, folders):
    out, golden = folders
    before = contents(golden)
    for name in ("changed.png", "deep/new.png"):
        (out / name).write_bytes((out / name).read_bytes()[:900])
    message = run("compare out golden --update", status=3).stderr.decode()
    assert "changed.png" in message
    assert "new.png" in message
    assert contents(golden) == before


def test_a_write_that_fails_leaves_the_golden_whole(run, folders):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    before = contents(folders[1])
    assert b"changed.png" in run("compare out golden --update", status=3, preexec_fn=limit).stderr
    assert contents(folders[1]) == before


def test_a_file_never_gets_another_formats_bytes(run):
    render(1).save(run.folder / "a.png")
    np.save(run.folder / "b.npy", np.asarray(render(2)))
    before = contents(run.folder)
    assert b"b.npy" in run("compare a.png b.npy --update", status=3).stderr
    assert contents(run.folder) == before


def test_a_header_brings_its_data(run, sitk, rng):
    scans = rng.integers(0, 99, (2, 4, 5, 6)).astype("i2")
    for folder, scan in zip(("out", "golden"), scans, strict=True):
        (run.folder / folder).mkdir()
        sitk.WriteImage(sitk.GetImageFromArray(scan), run.folder / folder / "scan.mhd")
    run("compare out golden --update")
    assert (
        sitk.GetArrayFromImage(sitk.ReadImage(run.folder / "golden/scan.mhd")) == scans[0]
    ).all()


def test_pictures_of_pairs_that_now_pass_do_not_linger(run, folders):
    run("compare out golden --diff failures/", status=1)
    assert list(contents(run.folder / "failures")) == ["changed.png"]
    Image.new("L", (9, 9)).save(run.folder / "failures/same.png")  # The user's own file stays.
    run("compare out golden --update")
    run("compare out golden --diff failures/")
    assert list(contents(run.folder / "failures")) == ["same.png"]
    run("compare out/same.png out/changed.png --diff d.png", status=1)
    run("compare out/same.png golden/same.png --diff d.png")
    assert not (run.folder / "d.png").exists()
