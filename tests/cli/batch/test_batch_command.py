"""`gpuproc batch` gives what the same commands give one after another."""

import json
import shlex
import shutil
import signal
import subprocess

import numpy as np
import pytest
from pictures import contents, fill, jpeg, noise
from test_interface import validate


def answers(done):
    return [validate(line, "batch") for line in done.stdout.splitlines()]


def test_lines_with_their_own_options_share_the_decoder(gpu, rng):
    fill(gpu.folder / "in", {f"{i}.jpg": jpeg(noise(rng, 60, 60)) for i in range(40)})
    lines = [
        f"convert in/{i}.jpg --crop 20x20+{i}+3 --quality {50 + i // 3} -o out/{i}.jpg"
        for i in range(40)
    ]
    for line in lines:
        gpu(f"{line} --device cpu")
    (gpu.folder / "out").rename(gpu.folder / "apart")
    script = "".join(f"{line} {gpu.decoder} --report r{i}.json\n" for i, line in enumerate(lines))
    (gpu.folder / "script").write_text(script)
    assert [(a["line"], a["ok"]) for a in answers(gpu("batch script"))] == [
        (i + 1, 1) for i in range(40)
    ]
    assert contents(gpu.folder / "out") == contents(gpu.folder / "apart")
    assert json.loads((gpu.folder / "r39.json").read_text())["totals"]["gpu_decoded"] == 1


def test_lines_wait_for_the_files_that_they_need(run, rng):
    """Each line reads, writes and loads a few files at random, so every kind of conflict comes."""
    values = [float(i) for i in range(6)]
    for i, value in enumerate(values):
        np.save(run.folder / f"{i}.npy", np.full((1, 1), value))
    lines = []
    for _ in range(300):
        a, b, c = rng.choice(6, 3, replace=False)
        if rng.random() < 0.2 and 0 < values[a] * values[c] < 1e6:
            lines.append(f"convolve {a}.npy --kernel ./{c}.npy -o {b}.npy")
            values[b] = values[a] * values[c]
        else:
            lines.append(f"convert {a}.npy --bias 1 -o ./{b}.npy")
            values[b] = values[a] + 1
    lines += [
        "convert 0.npy -o new/a.npy",
        "convert new --threads 1 -o newer/",
        "compare newer/a.npy 0.npy",
    ]
    (run.folder / "script").write_text("\n".join(lines))
    run("batch script --threads 4")
    assert [np.load(run.folder / f"{i}.npy").item() for i in range(6)] == values


def test_a_bad_line_fails_alone(run, sample):
    shutil.copy(sample, run.folder / "a.jpg")
    bad = [
        "blur a.jpg",
        "convert gone.jpg -o x.png",
        "convert 'a.jpg",
        '["convert", null]',
        "convert a.jpg -o -",
        "convert a.jpg -o b.png > log",
        "batch -",
        "convert a.jpg -o a.jpg/b.npy --stack",
    ]
    lines = [
        line for i, own in enumerate(bad) for line in (own, f"convert a.jpg --crop 4 -o {i}.png")
    ]
    found = answers(run("batch -", input="\n".join(lines).encode(), status=3))
    assert [a["status"] for a in found[::2]] == [2, 3, 2, 2, 2, 2, 2, 3]
    assert all(a["error"] for a in found[::2])
    assert [(a["status"], a["ok"]) for a in found[1::2]] == [(0, 1)] * len(bad)


@pytest.mark.parametrize(
    ("encoding", "ending"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")],
)
def test_scripts_as_people_save_them(run, sample, encoding, ending):
    name = "it's \u00e9 $HOME *.jpg"
    shutil.copy(sample, run.folder / name)
    lines = [
        "# thumbnails",
        "",
        f"gpuproc resize {shlex.quote(name)} --size 8 -o a\\ b.png # small",
        json.dumps(["resize", name, "--size", 8, "-o", "c.png"]),
        'info --json "a b.png"',
    ]
    (run.folder / "script").write_bytes(ending.join(lines).encode(encoding))
    found = answers(run("batch script"))
    assert [a["line"] for a in found] == [3, 4, 5]
    assert json.loads(found[2]["stdout"])[0]["shape"][1] == 8
    assert (run.folder / "a b.png").read_bytes() == (run.folder / "c.png").read_bytes()


def test_each_line_is_answered_before_the_next_is_sent(run, sample):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [run.path, "batch", "-"], cwd=run.folder, env=run.env, text=True, **pipes
    ) as batch:
        for i in range(3):
            print(
                json.dumps(["resize", str(sample), "--size", 8, "-o", f"{i}.png"]),
                file=batch.stdin,
                flush=True,
            )
            assert json.loads(batch.stdout.readline())["status"] == 0
            assert (run.folder / f"{i}.png").exists()
    assert batch.returncode == 0


def test_an_interruption_says_which_lines_were_done(run, sample):
    (run.folder / "script").write_text(
        "".join(f"resize {sample} --size 900 -o out/{i}.png\n" for i in range(400))
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [run.path, "batch", "script"],
        cwd=run.folder,
        env=run.env,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **pipes,
    ) as batch:
        first = batch.stdout.readline()
        batch.send_signal(signal.SIGINT)
        found = [json.loads(line) for line in [first, *batch.stdout]]
    assert len(found) == 400
    assert {a["status"] for a in found} == {0, 130}
    assert {f"{a['line'] - 1}.png" for a in found if a["status"] == 0} == {
        p.name for p in (run.folder / "out").iterdir()
    }
