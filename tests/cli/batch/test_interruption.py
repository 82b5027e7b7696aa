"""Signals, kills and full disks at every rename and write, and inputs that change meanwhile."""

import json
import os
import re
import resource
import signal
import subprocess

import numpy as np
import pytest
from faults import RENAMES, WRITES, at_each_call, calls_of, stopped_at
from numpy.testing import assert_array_equal
from PIL import Image

FAULTS = [
    (RENAMES, "signal=INT"),
    (RENAMES, "signal=KILL"),
    (RENAMES, "error=ENOSPC"),
    (WRITES, "signal=TERM"),
    (WRITES, "signal=KILL"),
    (WRITES, "error=ENOSPC"),
    ("fsync", "error=EIO"),
    ("unlink,unlinkat", "signal=KILL"),
]


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(("calls", "fault"), FAULTS)
def test_a_header_always_describes_its_data(run, sitk, rng, calls, fault):
    old = rng.integers(0, 100, (4, 6, 8), np.int16)
    new = old.repeat(2, 0).repeat(2, 1).repeat(2, 2)
    header = run.folder / "x.mhd"
    command = "resize x.mhd --scale 2 --filter nearest --in-place -o x.mhd"

    def set_up():
        sitk.WriteImage(sitk.GetImageFromArray(old), header)

    for status, messages in at_each_call(run, command, calls, fault, set_up):
        found = sitk.GetArrayFromImage(sitk.ReadImage(header))
        is_new = found.shape == new.shape
        assert_array_equal(found, new if is_new else old)
        if fault != "signal=KILL":
            assert names(run.folder) == ["x.mhd", "x.raw"]
            assert is_new == (status == 0 or "1 of 1" in messages or "complete" in messages)


@pytest.mark.parametrize(("calls", "fault"), FAULTS[:6])
def test_residuals_never_lie_beside_stale_ids(run, calls, fault):
    def set_up():
        np.save(run.folder / "x.npy", np.float32([[1, 1], [9, 9]]))
        np.save(run.folder / "c.npy", np.float32([[0, 0], [10, 10]]))
        for name in ("r.npy", "ids.npy"):
            np.save(run.folder / name, [-7])

    command = "residual x.npy --centroids c.npy --ids-out ids.npy -o r.npy"
    for _ in at_each_call(run, command, calls, fault, set_up):
        residuals, ids = np.load(run.folder / "r.npy"), run.folder / "ids.npy"
        if fault != "signal=KILL":
            assert names(run.folder) == ["c.npy", "ids.npy", "r.npy", "x.npy"]
        found = (residuals.tolist(), np.load(ids).tolist() if ids.exists() else None)
        assert found[0] in ([-7], [[1, 1], [-1, -1]])
        assert found[1] in ([-7] if found[0] == [-7] else [0, 1], None)


def pictures(folder, count):
    folder.mkdir()
    for i in range(count):
        Image.new("L", (32, 32), i).save(folder / f"{i}.png")


@pytest.mark.parametrize(("calls", "fault"), FAULTS[:6])
def test_a_stack_never_lies_beside_a_stale_report(run, calls, fault):
    def set_up():
        pictures(run.folder / "in", 3)
        np.save(run.folder / "all.npy", [-7])
        (run.folder / "rows.json").write_text("old")

    command = "resize in --size 2x2 --threads 1 --stack --drop-failed --report rows.json -o all.npy"
    for _ in at_each_call(run, command, calls, fault, set_up):
        stack, report = np.load(run.folder / "all.npy"), run.folder / "rows.json"
        if fault == "signal=KILL" and not report.exists():
            continue
        if stack.tolist() == [-7]:
            assert report.read_text() == "old"
        else:
            assert stack[:, 0, 0].tolist() == [0, 1, 2]
            assert [file["row"] for file in json.loads(report.read_text())["files"]] == [0, 1, 2]


def test_no_stack_is_published_from_a_full_disk(run):
    pictures(run.folder / "in", 30)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (18_000, 18_000))

    message = run.fails(3, "resize in --scale 1 --stack --drop-failed -o all.npy", preexec_fn=limit)
    assert "cannot write all.npy: File too large" in message.splitlines()[-1]


def test_skipping_a_stack_keeps_its_rows(run):
    pictures(run.folder / "in", 3)
    command = "resize in --size 2x2 --stack --skip-existing --report report.json -o all.npy"
    for lost in (False, False, True):
        if lost:
            (run.folder / "report.json").unlink()
        run(command)
        assert [file["row"] for file in run.report()["files"]] == [0, 1, 2]


def widths(folder):
    return [Image.open(folder / name).width for name in names(folder)]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("calls", [RENAMES, WRITES])
def test_an_interrupted_run_in_place_can_go_on(run, calls, threads):
    folder = run.folder / "in"
    options = f"--scale 0.5 --in-place --threads {threads}"
    command = f"resize in {options} --report report.json -o in"
    resumed = 0
    for status, messages in at_each_call(
        run, command, calls, "signal=INT", lambda: pictures(folder, 7)
    ):
        assert status == -signal.SIGINT
        done = [file["status"] == "ok" for file in run.report()["files"]]
        assert widths(folder) == [16 if each else 32 for each in done]
        if any(done) and not all(done):
            assert f"interrupted with {sum(done)} of 7 files done" in messages
            run(f"resize {options} --files-from", re.search(r"--files-from (\S+)", messages)[1])
            assert widths(folder) == [16] * 7
            resumed += 1
    assert resumed


@pytest.mark.parametrize("stale", [False, True])
def test_an_interrupted_run_says_how_to_go_on(run, stale):
    def set_up():
        pictures(run.folder / "in", 3)
        if stale:
            pictures(run.folder / "out", 3)

    command = "resize in --scale 0.5 --threads 1 -o out"
    status, messages = next(at_each_call(run, command, RENAMES, "signal=TERM", set_up))
    assert status == -signal.SIGTERM
    assert "interrupted with 1 of 3 files done" in messages
    assert ("--skip-existing" in messages) == (not stale)


def test_files_that_failed_in_place_are_listed(run):
    pictures(run.folder / "in", 2)
    (run.folder / "in" / "bad\n.png").write_text("not yet a picture")
    env = {**run.env, "TMPDIR": str(run.folder)}
    message = run("resize in --scale 0.5 --in-place", status=3, env=env).stderr.decode()
    Image.new("L", (32, 32)).save(run.folder / "in" / "bad\n.png")
    run("resize --scale 0.5 --in-place --files-from", re.search(r"--files-from (\S+)", message)[1])
    assert widths(run.folder / "in") == [16] * 3


def test_an_original_is_replaced_only_by_data_on_the_disk(run):
    pictures(run.folder / "in", 1)
    calls = calls_of(run, "resize in --scale 0.5 --in-place -o in", f"fsync,{RENAMES}")
    temporary = re.search(r"\.gpuproc-[\w-]+\.tmp", calls[-1])[0]
    assert "rename" in calls[-1]
    assert any("fsync" in call and temporary in call for call in calls[:-1])


def test_a_reader_that_goes_away_leaves_nothing_and_no_message(run, sample):
    reader, writer = os.pipe()
    os.close(reader)
    command = [run.path, "resize", sample, "--scale=1", "-o-", "--report=report.json"]
    done = subprocess.run(command, cwd=run.folder, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")
    assert names(run.folder) == ["report.json"]


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_an_input_that_is_cut_short_meanwhile_fails_alone(run, rng, name):
    pictures(run.folder / "in", 1)
    path = run.folder / "in" / name
    Image.fromarray(rng.integers(0, 256, (1500, 1500, 3), np.uint8)).save(
        path, quality=100 if name == "a.jpg" else None, subsampling=0
    )
    assert path.stat().st_size > 4 << 20
    command = f"resize in/{name} in/0.png --scale 0.5 --threads 1 -o out/"
    with stopped_at(run, command, "mmap", path=path) as result:
        path.write_bytes(b"")
    assert result == [3, f"gpuproc: in/{name}: it changed while it was being read\n"]
    assert names(run.folder / "out") == ["0.png"]


@pytest.mark.parametrize(
    "command", ["resize x.npy --scale 1 -o y.npy", "compare x.npy same.npy --threads 1"]
)
def test_a_streamed_input_is_never_a_mixture(run, command):
    for name in ("x.npy", "same.npy"):
        np.save(run.folder / name, np.zeros((1024, 1024), np.float32))
    os.utime(run.folder / "x.npy", (0, 0))
    with (
        stopped_at(run, f"{command} --max-memory 512K", "pread64", 2, "x.npy") as result,
        open(run.folder / "x.npy", "r+b") as file,
    ):
        file.seek(1024)
        file.write(b"\x01" * 1024)
    assert result[0] == 3
    assert "x.npy: it changed while it was being read" in result[1]
    assert names(run.folder) == ["same.npy", "x.npy"]


def test_a_newer_file_is_not_replaced_by_the_result_of_an_older(run):
    pictures(run.folder / "in", 2)
    with stopped_at(run, "resize in/0.png --scale 0.5 --in-place -o in", "write") as result:
        (run.folder / "in" / "1.png").rename(run.folder / "in" / "0.png")
    assert result[0] == 3
    assert widths(run.folder / "in") == [32]
