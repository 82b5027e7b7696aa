"""`compare` on folders, and what it gives to CI."""

import io
import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from pictures import assorted, contents, fill
from PIL import Image


def png(level, side=3):
    Image.new("L", (side, side), level).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def statuses(run):
    return {file["name"]: file["status"] for file in run.report()["files"]}


def test_every_outcome(run):
    odd = os.fsdecode(b'<"&\x1b\n\xff>.png')
    shared = {"same.png": png(1), ".gpuproc-1.tmp": png(1)}
    fill(
        run.folder / "out",
        shared
        | {"d/e.jpg": png(1), odd: png(1), "extra.png": png(1), "bad.png": b"", ".DS_Store": b"x"},
    )
    fill(
        run.folder / "golden",
        shared | {"d/e.jpg": png(2), odd: png(3), "lost.png": png(1), "bad.png": png(1)},
    )
    command = "compare out golden/ --diff out/failures --junit j.xml --report report.json"
    for _ in range(2):  # its own pictures are not read back
        done = run(command, status=3)
    assert done.stderr == b"gpuproc: out/bad.png: the file is empty\n"
    assert b"\x1b" not in done.stdout
    assert b"DIFFERENT extra.png: extra" in done.stdout
    assert b"DIFFERENT lost.png: missing" in done.stdout
    different = ['<"&\x1b\n\ufffd>.png', "d/e.jpg", "extra.png", "lost.png"]
    assert statuses(run) == dict.fromkeys(different, "different") | {
        ".DS_Store": "skipped",
        "bad.png": "failed",
        "same.png": "ok",
    }
    assert [run.report()["totals"][key] for key in ("ok", "different", "failed", "skipped")] == [
        1,
        4,
        1,
        1,
    ]
    assert contents(run.folder / "out" / "failures").keys() == {odd, "d/e.jpg.png"}

    (suite,) = ElementTree.parse(run.folder / "j.xml").getroot()
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == list("7411")
    assert {case.get("name"): [child.tag for child in case] for case in suite} == {
        ".DS_Store": ["skipped"],
        '<"&\ufffd\n\ufffd>.png': ["failure", "system-out"],
        "bad.png": ["error"],
        "d/e.jpg": ["failure", "system-out"],
        "extra.png": ["failure"],
        "lost.png": ["failure"],
        "same.png": [],
    }
    (run.folder / "out" / "bad.png").write_bytes(png(1))
    done = run("compare out golden --diff out/failures --report -", status=1, warns=True)
    assert json.loads(done.stdout)["totals"]["different"] == 4


def test_many_files_keep_their_order(run):
    files = {f"{i:04}.png": png(i % 7) for i in range(1100)}
    fill(run.folder / "a", files)
    fill(run.folder / "b", files | {"0512.png": png(9), "1099.png": png(9)})
    done = run("compare a b --threads 3 --report report.json", status=1)
    assert [line.split()[1] for line in done.stdout.splitlines()] == [b"0512.png:", b"1099.png:"]
    assert list(statuses(run)) == list(files)


@pytest.mark.heavy
def test_files_that_exceed_a_threads_share_of_memory_are_done_alone(run):
    for folder in "ab":
        image = png(0, 8200) + bytes(folder == "b")  # Copies would not be decoded.
        fill(run.folder / folder, dict.fromkeys(["1.png", "2.png"], image))
    run("compare a b --threads 2 --max-memory 200M")


@pytest.mark.heavy
def test_the_files_of_a_pair_must_fit_in_memory_together(run):
    image = png(0, 8200)  # 64.1 MiB of samples
    fill(run.folder, {"a.png": image, "b.png": image + b"\0"})  # Copies would not be decoded.
    np.lib.format.open_memmap(run.folder / "c.npy", "w+", "u1", (8200, 8200))
    for b, piped in [("b.png", b""), ("-", image)]:
        message = run.fails(3, f"compare a.png {b} --max-memory 100M", input=piped)
        assert "needs 129M of memory or more, but --max-memory is 100M" in message
    run("compare a.png b.png --max-memory 129M")
    run("compare a.png c.npy --max-memory 100M")  # which is streamed


def test_nothing_to_compare_is_no_success(run):
    fill(run.folder, {"a/notes.txt": b"x", "b/notes.txt": b"x"})
    assert "neither a nor b holds" in run.fails(3, "compare a b")


def test_other_extensions_pair_only_on_request(run):
    np.save(array := io.BytesIO(), np.ones((3, 3), "u1"))
    fill(run.folder / "a", dict.fromkeys(["x.png", "x.y.png", "two.png", "two.tif"], png(1)))
    fill(run.folder / "b", dict.fromkeys(["x.npy", "x.y.png", "two.npy"], array.getvalue()))
    run("compare a b --report report.json", status=1)
    assert statuses(run)["x.png"] == statuses(run)["x.npy"] == "different"
    run("compare a b --ignore-extension --report report.json", status=1)
    ambiguous = dict.fromkeys(["two.npy", "two.png", "two.tif"], "different")
    assert statuses(run) == ambiguous | {"x.png": "ok", "x.y.png": "ok"}


def test_raw_files_count_but_a_headers_data_file_does_not(run):
    for folder, value in [("a", 1.0), ("b", 1.001)]:
        np.save(run.folder / "in.npy", np.full((2, 2), value, "f4"))
        run(f"resize in.npy --scale 1 -o {folder}/v.mhd")
    run("compare a b --atol 0.01")
    fill(run.folder, {"a/x.raw": b"abcd", "b/x.raw": b"abce"})
    run("compare a b --report report.json", status=1)
    assert statuses(run) == {"v.mhd": "different", "v.raw": "skipped", "x.raw": "different"}
    assert b"--raw" in run("compare a b --atol 0.01", status=3).stderr


def test_a_picture_that_cannot_be_written_is_an_error(run):
    fill(run.folder, {"a/d/x.png": png(1), "b/d/x.png": png(2), "failures/d": b"a file"})
    done = run("compare a b --diff failures/", status=3)
    assert b"cannot write failures/d/x.png" in done.stderr
    assert b"DIFFERENT d/x.png" in done.stdout


def test_goldens_from_a_gpu_hold_without_one(gpu, rng):
    fill(gpu.folder / "in", assorted(rng, 9))
    command = "warp in -r --rotate 5 --then resize --size 32x32 --fit cover --exact --format png"
    gpu(f"{command} {gpu.decoder} -o golden/")
    gpu(f"{command} --device cpu -o out/")
    gpu("compare out/ golden/ --diff failures/ --junit results.xml")
    assert not (gpu.folder / "failures").exists()
    gpu(f"{command.replace('5', '5.1')} --device cpu -o out/")
    gpu("compare out/ golden/ --diff failures/", status=1)
    assert contents(gpu.folder / "failures").keys() == contents(gpu.folder / "golden").keys()


def metaimage(data_file):
    return b"NDims = 2\nDimSize = 2 2\nElementType = MET_UCHAR\nElementDataFile = %b\n" % data_file


def test_a_data_file_is_found_under_any_spelling(run):
    for folder, last in [("a", b"\4"), ("b", b"\5")]:
        files = {"h/v.mhd": metaimage(b"./../data/v.dat"), "data/v.dat": b"\1\2\3" + last}
        fill(run.folder / folder, files)
    run("compare a b --atol 1 --report report.json")
    assert statuses(run) == {"h/v.mhd": "ok", "data/v.dat": "skipped"}


def test_system_calls_grow_as_the_number_of_headers(run):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")

    def calls(count):
        for i in range(count):
            files = {"result.mhd": metaimage(b"result.raw"), "result.raw": b"1234"}
            fill(run.folder / "a" / str(i), files)
        command = ["strace", "-f", "-o", "log", run.path, "compare", "a", "a", "--threads", "1"]
        env = run.env | {"ASAN_OPTIONS": "detect_leaks=0"}  # that check cannot run under a tracer
        subprocess.run(command, cwd=run.folder, env=env, check=True)
        return len((run.folder / "log").read_bytes().splitlines())

    few = calls(20)
    assert calls(200) < 11 * few


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("weights.pt", b"PK\3\4\0\0"),
        ("bright.dat", b"\xf0\xf1\xf2"),
        ("timing.csv", b"1,2\n3,"),
        ("timing.tsv", b"1\t2\n3\t"),
    ],
)
def test_what_a_run_skips_is_skipped_and_counted(run, name, content):
    for folder, last in [("a", b"4"), ("b", b"5")]:
        fill(run.folder / folder, {"x.png": png(1), name: content + last})
    run("compare a b --report report.json")
    assert statuses(run) == {"x.png": "ok", name: "skipped"}
    (run.folder / "a" / name).unlink()
    run("compare a b --report report.json")
    assert statuses(run) == {"x.png": "ok", name: "skipped"}


@pytest.mark.parametrize("name", ["photo.jp2", "photo"])
def test_a_format_that_is_only_recognised_is_not_skipped(run, name):
    for folder in "ab":
        fill(run.folder / folder, {"x.png": png(1), name: b"\0\0\0\x0cjP  \r\n\x87\n"})
    assert "not supported" in run.fails(3, "compare a b")


def test_notes_and_litter_are_skipped(run):
    litter = [".DS_Store", "._x.png", "._x.raw", "Thumbs.db", ".git/objects/ab", "paper.pdf"]
    notes = {
        "README": "caf\xe9\n".encode(),
        "notes.txt": b"caf\xe9",
        "run.json": b"{}",
        "done": b"",
    }
    fill(run.folder / "a", {"x.png": png(1)} | dict.fromkeys(litter, b"\0\5\26\7") | notes)
    fill(run.folder / "b", {"x.png": png(1)})
    run("compare a b --report report.json")
    assert statuses(run) == dict.fromkeys([*litter, *notes], "skipped") | {"x.png": "ok"}


def test_a_hidden_raw_file_counts(run):
    fill(run.folder, {"a/x.png": png(1), "b/x.png": png(1), "a/.v.raw": b"1", "b/.v.raw": b"2"})
    assert b"DIFFERENT .v.raw" in run("compare a b", status=1).stdout


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("y.png", os.mkfifo, "not a regular file"),
        ("results", lambda path: path.symlink_to("unmounted"), "No such file"),
    ],
)
def test_what_cannot_be_opened_is_not_skipped(run, name, make, cause):
    for folder in "ab":
        make(fill(run.folder / folder, {"x.png": png(1)}) / name)
    assert f"a/{name}: {cause}" in run.fails(3, "compare a b", timeout=20)
