"""Inputs, outputs, folders and the report."""

import io
import json
import os
import resource
import shutil
import stat

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image


@pytest.fixture
def photos(tmp_path, sample):
    folder = tmp_path / "photos"
    folder.mkdir()
    image = Image.open(sample)
    shutil.copy(sample, folder / "a.JPEG")
    shutil.copy(sample, folder / "no extension")
    image.resize((50, 90)).save(folder / "b.png")
    image.resize((64, 48)).save(folder / "c.bmp")
    (folder / "notes.txt").write_text("not a picture")
    return folder


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_folder(each, photos):
    report = json.loads(each("resize photos --size 32x32 --fit inside -o a/b --report -").stdout)
    out = each.folder / "a" / "b"
    assert {name: Image.open(out / name).size for name in names(out)} == {
        "a.JPEG": (32, 24),
        "b.png": (18, 32),
        "c.png": (32, 24),
        "no extension.jpg": (32, 24),
    }
    assert [file["status"] for file in report["files"]] == ["ok"] * 4 + ["skipped"]
    assert report["device"]["kind"] == each.env["GPUPROC_DEVICE"]
    each("resize photos/c.bmp --size 32x32 --fit inside -o alone.png")
    assert (out / "c.png").read_bytes() == (each.folder / "alone.png").read_bytes()


def test_a_bad_file_costs_only_itself(run, photos):
    (photos / "b.jpg").write_text("<html>Not found</html>")
    (photos / "empty.jpg").touch()
    done = run("resize photos missing.png --scale 0.5 -o out/ --report r.json", status=3)
    lines = done.stderr.decode().splitlines()
    assert [line.split(": ")[1] for line in lines] == [
        "photos/b.jpg",
        "photos/empty.jpg",
        "missing.png",
    ]
    assert names(run.folder / "out") == ["a.JPEG", "b.png", "c.png", "no extension.jpg"]
    report = json.loads((run.folder / "r.json").read_text())
    assert [report["totals"][key] for key in ("ok", "failed", "skipped")] == [4, 3, 1]
    assert report["files"][-1]["error"] == "No such file or directory"


def test_the_report_has_its_fields(each, sample):
    done = each("resize --scale 2 --then resize --crop 9x9 --repeat 3 -o o.npy --report -", sample)
    report = json.loads(done.stdout)
    assert (report["schema"], report["exact"]) == (1, True)
    assert each("--version").stdout.decode() == f"gpuproc {report['version']}\n"
    assert report["device"]["name"]
    assert 0 <= report["totals"]["startup_ms"] < report["totals"]["wall_ms"]
    (file,) = report["files"]
    assert (file["input"], file["output"], file["error"]) == (str(sample), "o.npy", None)
    assert min(file["read_ms"], file["kernel_ms"], file["write_ms"]) > 0
    copies = report["device"]["kind"] == "cuda"
    assert (file["upload_ms"] > 0, file["download_ms"] > 0) == (copies, copies)
    assert [(op["op"], op["method"]) for op in file["ops"]] == [
        ("resize", "separable"),
        ("resize", "copy"),
    ]
    first = file["ops"][0]
    moved = np.asarray(Image.open(sample)).nbytes * 5
    assert first["gb_per_s"] == pytest.approx(moved / first["kernel_ms"] / 1e6, rel=0.01)


def test_repeats_and_threads_do_not_change_the_result(run, sample):
    options = "--size 300x400 --fit pad --out-layout chw"
    once = run.load(sample, f"{options} --threads 1")
    assert_array_equal(run.load(sample, f"{options} --threads 7 --repeat 4"), once)


def test_odd_names_keep_the_report_and_the_terminal_safe(run, photos):
    (photos / os.fsdecode(b'\x1b[2J"\n\xff.png')).touch()
    done = run("resize photos --scale 0.1 -o out --report -", status=3)
    assert json.loads(done.stdout)["files"][0]["input"] == 'photos/\x1b[2J"\n\ufffd.png'
    assert done.stderr == b'gpuproc: photos/\\x1b[2J"\\x0a\\xff.png: the file is empty\n'


def test_pipes(run, sample):
    piped = run("resize - --size 40x30 -o -", input=sample.read_bytes()).stdout
    assert Image.open(io.BytesIO(piped)).format == "JPEG"
    piped = run("resize - --size 40x30 --format npy -o -", input=sample.read_bytes()).stdout
    assert_array_equal(np.load(io.BytesIO(piped)), run.load(sample, "--size 40x30"))


def test_a_fifo_is_written_not_replaced(run, sample):
    fifo = run.folder / "fifo"
    os.mkfifo(fifo)
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        run("resize --size 4x4 --format raw -o fifo", sample)
        assert len(reader.read()) == 48
    assert stat.S_ISFIFO(fifo.stat().st_mode)


def test_replacing_keeps_links_and_permissions(run, sample):
    target = run.folder / "target.png"
    target.touch(0o640)
    (run.folder / "link.png").symlink_to(target)
    run("resize --size 4x4 -o link.png", sample)
    assert Image.open(target).size == (4, 4)
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


@pytest.mark.parametrize(
    "name", ["out.png", "out.jpg", "out.npy", "out.tif", "out.webp", "out.ppm"]
)
def test_a_failed_write_keeps_the_old_file(run, sample, name):
    (run.folder / name).write_text("old")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    message = run.fails(3, f"resize --scale 1 -o {name}", sample, preexec_fn=limit)
    assert f"cannot write {name}: File too large" in message
    assert (run.folder / name).read_text() == "old"


def test_a_full_device(run, sample):
    assert "No space left" in run.fails(3, "resize --size 4x4 -o /dev/full", sample)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("photos -o photos", "--in-place"),
        ("photos/b.png -o ./photos/../photos/b.png", "--in-place"),
        ("photos/b.png -o out.png --report photos/b.png", "report would replace"),
        ("photos/b.png -o out.png --report ./out.png", "both name"),
        ("photos/b.png -o - --report -", "standard output"),
        ("photos other/c.gif -o out", "photos/c.bmp and other/c.gif would both become out/c.png"),
        ("photos/b.png b.jpg --format webp -o out/", "would both become out/b.webp"),
        ("photos -o out.png", "need a folder"),
        ("- -o out/", "standard input"),
        ("photos/b.png -o out.xyz", "cannot write .xyz"),
        ("photos/b.png -o out.bmp", "cannot write .bmp"),
        ("photos/b.png -o out.jpg --format png", "contradicts"),
    ],
)
def test_refused_before_any_work(run, photos, arguments, cause):
    before = (photos / "b.png").read_bytes()
    assert cause in run.fails(2, f"resize --scale 2 {arguments}")
    assert (photos / "b.png").read_bytes() == before


def test_in_place(run, photos):
    run("resize photos/b.png --scale 2 --in-place -o photos/")
    assert Image.open(photos / "b.png").size == (100, 180)
