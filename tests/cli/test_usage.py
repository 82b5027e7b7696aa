"""Arguments, help, exit statuses, `info` and `devices`."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from conftest import SUBCOMMANDS
from PIL import Image


def test_gnu_conventions(run, sample):
    shutil.copy(sample, run.folder / "-odd.jpg")
    run("resize -oa.npy --size=8x6 --bias -1 --dtype=f32 -- -odd.jpg")
    run("resize ./-odd.jpg --bias=-1 --output b.npy --size 8x6 --dtype f32")
    assert np.load(run.folder / "a.npy").shape == (6, 8, 3)
    assert (run.folder / "a.npy").read_bytes() == (run.folder / "b.npy").read_bytes()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "name a subcommand"),
        ("resise", "did you mean resize?"),
        ("device", "did you mean devices?"),
        ("resize --sizee 4x4", "did you mean --size?"),
        ("resize -size 4x4", "did you mean --size?"),
        ("resize --filter lanczos4", "did you mean lanczos3?"),
        ("resize --scale 2 --then blur", "unknown operation 'blur'"),
        ("resize --size", "needs a value"),
        ("resize --no-enlarge=yes", "takes no value"),
        ("resize --size 0x4", "--size '0x4'"),
        ("resize --size -4x4", "--size '-4x4'"),
        ("resize --size 4x4x4x4", "--size"),
        ("resize --size 99999999999999999999x4", "--size"),
        ("resize --scale 0", "--scale"),
        ("resize --crop 4x4+1", "--crop"),
        ("resize --gain 1/0", "finite"),
        ("resize --gain nan", "finite"),
        ("resize --threads 0", "from 1 to"),
        ("resize --layout hh", "at most once"),
        ("resize --raw f32", "DTYPE:SHAPE"),
        ("resize --device gpu", "expected auto, cpu"),
        ("resize --background purplish", "#rrggbb"),
        ("resize a -o b", "needs --size"),
        ("resize --size 4x4 --scale 2", "only one of"),
        ("resize --scale 2 --fit cover", "--fit needs --size"),
        ("resize --scale 2 --offset 1", "--offset needs --step"),
        ("resize --scale 2 --step 1 --coords asymmetric", "give one"),
        ("resize --scale 2 -o out.png", "name an input"),
        ("resize --scale 2 in.png", "with -o"),
        ("convolve a -o b", "needs --kernel"),
        ("convolve --kernel gaussian", "expected gaussian:SIGMA"),
        ("convolve --kernel gaussian:-1", "expected gaussian:SIGMA"),
        ("convolve --kernel box:2.5", "whole pixels"),
        ("convolve --kernel unsharp:2", "unsharp:SIGMA,AMOUNT"),
        ("convolve --kernel sharpen:2", "takes no numbers"),
        ("convolve --border reflct", "did you mean reflect?"),
        ("convolve --border constant:nan", "finite"),
        ("convolve --anchor -1,0", "--anchor"),
        ("convolve --kernel box:3 --method fft --exact a -o b", "--exact rules out --method fft"),
        ("warp a -o b", "needs --rotate"),
        ("warp --rotate 1,2 a -o b", "one angle, or three"),
        ("warp --rotate nan", "finite"),
        ("warp --zoom 1,0 a -o b", "singular"),
        ("warp --translate 1,2,3,4 a -o b", "at most three"),
        ("warp --rotate 1 --size 4x a -o b", "every side"),
        ("warp --rotate 1 --matrix 1,0 a -o b", "only one of"),
        ("warp --rotate 1 --inverse a -o b", "--inverse needs"),
        ("warp --inverse --transform t a -o b", "a --transform before it"),
        ("warp --rotate 1 --expand --size 4x4 a -o b", "give one"),
        ("warp --filter spline", "did you mean bspline?"),
        ("warp --matrix 1,2,0;2,4,0 a -o b", "singular"),
        ("warp --matrix 0.1,0.2,0;0.3,0.6,5 --inverse a -o b", "singular"),
        ("warp --matrix 1,0,1;0,1,1;1,1,2 a -o b", "singular"),
        ("warp --matrix 1,0,0,1,0,0 a -o b", "1 row of 6"),
        ("warp --matrix 1,0,0,0;0,1,0,0;0,0,1,0;0,1,0,1 a -o b", "for 2 axes only"),
        ("warp --compression 10", "from 0 to 9"),
        ("encode a --rescale -o b", "--rescale cannot go with encode"),
        ("info", "needs FILE"),
        ("devices extra", "unexpected argument"),
    ],
)
def test_wrong_usage(run, command, cause):
    message = run.fails(2, command)
    assert cause in message
    assert "--help" in message


@pytest.mark.parametrize("subcommand", SUBCOMMANDS)
def test_help(run, subcommand):
    assert re.search(rf"^  {subcommand}  ", run("--help").stdout.decode(), re.MULTILINE)
    text = run(f"{subcommand} --help").stdout.decode()
    assert text.startswith(f"Usage: gpuproc {subcommand} ")
    assert f"Examples:\n  gpuproc {subcommand}" in text


def test_without_a_gpu(run, sample):
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "GPUPROC_DEVICE": ""}
    devices = json.loads(run("devices --json", env=hidden).stdout)
    assert devices["gpus"] == []
    assert devices["cuda_error"] in run("devices", env=hidden).stdout.decode()
    command = "resize --size 8x8 -o out.png --report -"
    assert devices["cuda_error"] in run.fails(4, f"{command} --device cuda", sample, env=hidden)
    assert "CUDA" in run.fails(4, command, sample, env={**hidden, "GPUPROC_DEVICE": "cuda:0"})
    assert json.loads(run(command, sample, env=hidden).stdout)["device"]["kind"] == "cpu"


def test_a_gpu_that_is_not_there(run, sample):
    assert "cannot use CUDA" in run.fails(4, "resize --scale 2 --device cuda:999 -o o.png", sample)


def test_the_default_threads_follow_the_affinity_mask(run):
    core = min(os.sched_getaffinity(0))
    done = run("devices --json", preexec_fn=lambda: os.sched_setaffinity(0, {core}))
    assert json.loads(done.stdout)["cpu"]["threads"] == 1


def test_no_nvidia_library_is_needed_to_start(run):
    needed = re.findall(
        r"NEEDED.*\[(.*)\]", subprocess.check_output(["readelf", "-d", run.path], text=True)
    )
    assert "libc.so.6" in needed
    assert not [name for name in needed if name.startswith(("libcu", "libnv", "libnpp"))]


def test_info(run):
    Image.new("RGBA", (7, 5)).save(run.folder / "a.png")
    np.save(run.folder / "b.npy", np.zeros((2, 3, 9), np.float16))
    assert run("info a.png b.npy").stdout.decode().splitlines() == [
        "a.png: png 7x5, shape 5x7x4, u8, layout hwc, alpha",
        "b.npy: npy, shape 2x3x9, f16, layout unknown",
    ]
    missing, tensor = json.loads(run("info --json missing b.npy --layout chw", status=3).stdout)
    assert missing == {"input": "missing", "error": "No such file or directory"}
    expected = {
        "format": "npy",
        "shape": [2, 3, 9],
        "dtype": "f16",
        "layout": "chw",
        "spacing": None,
    }
    assert expected.items() <= tensor.items()
