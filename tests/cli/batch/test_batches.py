"""Many files: finding them, naming their outputs, dividing the job and resuming it."""

import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import threading
import time

import numpy as np
import pytest
from conftest import all_shown
from pictures import assorted, contents, fill, jpeg, noise
from PIL import Image

SHRINK = "resize --size 16x12 --threads 4"


@pytest.fixture
def tree(tmp_path, rng):
    files = assorted(rng, 30)
    fill(tmp_path / "in", files)
    return files


@pytest.fixture
def picture(rng):
    return jpeg(noise(rng, 32, 24))


def statuses(run):
    return {file["input"]: file["status"] for file in run.report()["files"]}


def test_a_tree_is_mirrored_and_each_file_is_as_it_would_be_alone(run, tree):
    run(f"{SHRINK} -r in -o out --report report.json")
    made = contents(run.folder / "out")
    assert made.keys() == tree.keys()
    assert list(statuses(run)) == [f"in/{name}" for name in sorted(tree)]
    for name in tree:
        assert run(f"{SHRINK} in/{name} -o -").stdout == made[name]


def test_without_r_subfolders_are_skipped(run, tree):
    run(f"{SHRINK} in -o out --report report.json", status=3)
    assert statuses(run) == {f"in/d{i}": "skipped" for i in range(3)}


def test_what_is_not_an_image_is_skipped_and_counted(run, picture):
    litter = {".DS_Store": b"\0\0\0\1Bud1", "notes.txt": b"hello", "._a.jpg": b"\0\5\x16\7"}
    fill(run.folder / "in", {"a.jpg": picture, ".gpuproc-1-2.tmp": picture[:99]} | litter)
    os.mkfifo(run.folder / "in" / "fifo.jpg")
    run(f"{SHRINK} in -o out --report report.json")
    assert list(contents(run.folder / "out")) == ["a.jpg"]
    assert run.report()["totals"]["skipped"] == 4


def test_an_output_folder_inside_the_input_is_not_read_back(run, tree):
    for _ in range(2):
        run(f"{SHRINK} -r in -o in/d1/small")
        assert contents(run.folder / "in/d1/small").keys() == tree.keys()


def test_links_are_followed_and_loops_end(run, picture):
    fill(run.folder, {"in/a/1.jpg": picture, "elsewhere/2.jpg": picture})
    for link, target in {"a/up": "..", "a/here": ".", "b": "../elsewhere", "self": "self"}.items():
        (run.folder / "in" / link).symlink_to(target)
    run(f"{SHRINK} -r in -o out --report report.json", timeout=20)
    assert list(contents(run.folder / "out")) == ["a/1.jpg", "b/2.jpg"]
    assert run.report()["totals"]["skipped"] == 3


def test_odd_names(each, picture):
    odd = [b"a b", b"new\nline", b"\"quo'tes\\", b"\xff\xfe", b"\x1b[31m", b"-dash", b"%s%n"]
    names = [os.fsdecode(name + b"/" + name + b".jpg") for name in odd]
    fill(each.folder / "in", dict.fromkeys(names, picture))
    each(f"{SHRINK} -r in -o out --report report.json")
    assert contents(each.folder / "out").keys() == set(names)
    assert len(json.loads((each.folder / "report.json").read_bytes().decode())["files"]) == len(odd)
    listed = b"\0".join(os.fsencode(f"in/{name}") for name in names)
    each(f"{SHRINK} --files-from - -o listed", input=listed)
    assert contents(each.folder / "listed" / "in") == contents(each.folder / "out")


@pytest.mark.parametrize(
    "text",
    [
        b"in/d0/000.jpg\nin/d1/001.jpg\n",
        b"in/d0/000.jpg\0./in//d1/001.jpg\0",
        b"\xef\xbb\xbfin/d0/000.jpg\r\n\r\nin/d2/../d1/001.jpg",
        b".\nin\nin/d0\nin/d0/000.jpg\nlist\nin/d1/001.jpg\n",
    ],
)
def test_a_list_of_files(run, tree, text):
    (run.folder / "list").write_bytes(text)
    run(f"{SHRINK} --files-from list -o out")
    assert list(contents(run.folder / "out")) == ["in/d0/000.jpg", "in/d1/001.jpg"]


def test_listed_names_never_leave_the_output_folder(run, tree):
    top = run.folder
    run.folder = top / "in" / "d0"
    listed = f"../d1/001.jpg\n../../in/d2/002.jpg\n{top}/in/d1/004.jpg\nmissing.txt"
    done = run(f"{SHRINK} --files-from - -o ../../out", input=listed.encode(), status=3)
    assert list(contents(top / "out")) == ["004.jpg", "d1/001.jpg", "in/d2/002.jpg"]
    assert done.stderr == b"gpuproc: missing.txt: No such file or directory\n"
    assert contents(top / "in") == tree


@pytest.mark.parametrize(
    ("status", "arguments", "cause"),
    [
        (3, "--files-from missing -o out", "--files-from missing: No such file"),
        (3, "--files-from wide -o out", "UTF-16"),
        (2, "--files-from list -o out --report list", "report would replace"),
        (2, "--files-from - - -o out", "both an input and the list"),
        (2, "-r in/d0 in/d0 -o out --shard 0/99", "would both become"),
        (2, "-r clash -o out", "needs as a folder"),
        (2, "in/d0 -o new/../in/d0", "does not exist"),
        (2, "in/d0 -o in/d0 --in-place --skip-existing", "cannot tell"),
        (2, "linked -o linked --in-place", "lead to one file"),
        (2, "in/d0/000.jpg linked/a.jpg -o crossed --in-place", "another input"),
        (2, "in -o out --shard 2/2", "from 0"),
        (2, "in -o out --fast --exact", "forbids"),
        (2, "in -o out --drop-failed", "needs --stack"),
        (2, "in -o out --jpeg-decoder cuda", "--device cpu"),
        (2, "in -o out --device cuda:0,", "cuda:all"),
    ],
)
def test_refused_before_any_work(run, tree, picture, status, arguments, cause):
    lists = {"list": b"in/d0/000.jpg", "wide": "in/d0/000.jpg\n".encode("utf-16-le")}
    fill(
        run.folder, lists | dict.fromkeys(["clash/a", "clash/a.jpg/b.jpg", "linked/a.jpg"], picture)
    )
    (run.folder / "linked" / "b.jpg").symlink_to("a.jpg")
    (run.folder / "crossed").mkdir()
    (run.folder / "crossed" / "000.jpg").symlink_to("../linked/a.jpg")
    assert cause in run.fails(status, f"{SHRINK} {arguments}")


def test_a_tree_in_place(run, tree):
    run(f"{SHRINK} -r in -o out")
    run(f"{SHRINK} -r in -o in --in-place")
    assert contents(run.folder / "in") == contents(run.folder / "out")


def test_pipes_among_the_inputs_are_read_in_order(run, tree, picture):
    def feed():
        for name in ("first.jpg", "second.jpg"):
            (run.folder / name).write_bytes(picture)

    for name in ("first.jpg", "second.jpg"):
        os.mkfifo(run.folder / name)
    threading.Thread(target=feed, daemon=True).start()
    run(f"{SHRINK} in/d0 first.jpg in/d1 second.jpg -o out", timeout=20)
    assert len(contents(run.folder / "out")) == 22


def shard_of(name, count):
    value = 0xCBF29CE484222325
    for byte in name.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return (value ^ value >> 32) % count


def test_the_shards_together_equal_one_run(run, tree):
    run(f"{SHRINK} -r in -o whole")
    made = {}
    for k, spelling in enumerate(["in", "./in/", run.folder / "in"]):
        run(f"{SHRINK} -r --shard {k}/3 -o part{k}", spelling)
        part = contents(run.folder / f"part{k}")
        assert part.keys() == {name for name in tree if shard_of(name, 3) == k}
        made |= part
    assert made == contents(run.folder / "whole")


def test_skip_existing_leaves_what_is_there(run, tree):
    fill(run.folder / "out", {"d0/000.jpg": b"mine"})
    run(f"{SHRINK} -r in -o out --skip-existing --report report.json")
    assert contents(run.folder / "out")["d0/000.jpg"] == b"mine"
    assert [run.report()["totals"][key] for key in ("ok", "skipped")] == [29, 1]


@pytest.fixture
def long_job(run, rng):
    """Its command, with the right outputs in whole/."""
    fill(run.folder / "in", {f"{i:02}.jpg": jpeg(noise(rng, 200, 150)) for i in range(60)})
    command = "resize in --scale 2 --format png --compression 9 --threads 3"
    run(f"{command} -o whole/")
    return command


def check_resumes(run, command):
    whole = contents(run.folder / "whole")

    def named():
        return {k: v for k, v in contents(run.folder / "out").items() if not k.endswith(".tmp")}

    before = named()
    assert len(before) < len(whole)
    assert before.items() <= whole.items()
    run(f"{command} -o out/ --skip-existing --report report.json")
    assert named() == whole
    assert run.report()["totals"]["skipped"] == len(before)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_job_leaves_only_whole_files_and_resumes(run, long_job, number):
    with subprocess.Popen(
        [run.path, *long_job.split(), "-o", "out/"],
        cwd=run.folder,
        env=run.env,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(list(run.folder.glob("out/*.png"))) < 3 and process.poll() is None:
            time.sleep(0.001)
        process.send_signal(number)
    assert process.returncode == -number
    assert number == signal.SIGKILL or not list(run.folder.glob("out/.*"))
    check_resumes(run, long_job)


def test_writes_that_fail_leave_only_whole_files_and_resume(run, long_job):
    sizes = sorted(map(len, contents(run.folder / "whole").values()))

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (sizes[30], sizes[30]))

    assert b"File too large" in run(f"{long_job} -o out/", status=3, preexec_fn=limit).stderr
    assert not list(run.folder.glob("out/.*"))
    check_resumes(run, long_job)


def test_a_full_disk_leaves_only_whole_files_and_resumes(run, long_job):
    (run.folder / "small").mkdir()
    inside = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=3m none small"
    if not shutil.which("unshare") or subprocess.run([*inside, mount], cwd=run.folder).returncode:
        pytest.skip("cannot mount a small disk here")
    script = f"{mount} && '{run.path}' {long_job} -o small; s=$?; cp -r small out; exit $s"
    done = subprocess.run([*inside, script], cwd=run.folder, env=run.env, capture_output=True)
    assert done.returncode == 3
    assert b"No space left" in done.stderr
    check_resumes(run, long_job)


def test_progress_on_a_terminal(run, tree, picture):
    os.mkfifo(run.folder / "slow.jpg")
    screen, terminal = pty.openpty()
    command = [run.path, *f"{SHRINK} in/d0 slow.jpg in/d1 -o out".split()]
    with subprocess.Popen(command, cwd=run.folder, env=run.env, stderr=terminal) as process:
        with open(run.folder / "slow.jpg", "wb") as pipe:
            time.sleep(0.6)
            pipe.write(picture)
        process.wait()
    os.close(terminal)
    shown = all_shown(screen).decode()
    assert re.search(r"52% \[#+ +\] 11/21, [\d.]+ files/s, 0:\d\d left", shown)
    assert re.search(r"\r\x1b\[K21 written, 0 failed, 0 skipped", shown)


@pytest.mark.unsanitized("the sanitizer's own memory would count in the peak")
def test_memory_grows_only_by_the_names(run, picture):
    def peak(count):
        fill(run.folder / f"in{count}", {f"{i}.jpg": picture for i in range(count)})
        command = f"{SHRINK} in{count} -o out{count} --report report.json --device cpu"
        timed = ["/usr/bin/time", "-f%M", run.path, *command.split()]
        return int(subprocess.run(timed, cwd=run.folder, capture_output=True, check=True).stderr)

    few, many = 5000, 25000
    assert (peak(many) - peak(few)) * 1024 / (many - few) < 500


@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_fast_decodes_smaller_but_keeps_the_size_and_place(run, sample, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    Image.open(sample).resize((1609, 1201)).save(run.folder / "a.jpg", exif=exif, quality=95)
    for options in ("--size 100x100 --fit cover", "--scale 0.15", "--size 400x", "--scale 0.9"):
        exact = run.load("a.jpg", options).astype(int)
        fast = run.load("a.jpg", f"{options} --fast --report report.json")
        assert (fast.shape, run.report()["exact"]) == (exact.shape, False)
        assert (
            (0 < np.abs(fast - exact).mean() < 1) if "0.9" not in options else (fast == exact).all()
        )


def test_workers_keep_within_the_limit_on_open_files(run, picture):
    fill(run.folder / "in", {f"{i}.jpg": picture for i in range(200)})

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16))

    run("resize --size 8x8 in --threads 64 --format mhd -o out/", preexec_fn=limit)
    assert len(list(run.folder.glob("out/*.mhd"))) == 200
