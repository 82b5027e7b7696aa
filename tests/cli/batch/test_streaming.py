"""Pieces: the same bytes as in one, within --max-memory."""

import filecmp
import os
import pty
import re
import signal
import subprocess
import time

import numpy as np
import pytest
from conftest import all_shown
from oracles import vector_bytes
from PIL import Image

WHOLE = "--repeat 2"

IMAGE = (1500, 400, 3)
VOLUME = (120, 50, 60)
BATCH = (40, 3, 90, 100)
VECTORS = (30000, 24)
RESIDUAL = "residual --centroids centroids.npy"

COMMANDS = [
    (IMAGE, "resize --scale 0.37"),
    (IMAGE, "resize --scale 1.6 --filter cubic --dtype f16 --gain 1,2,3"),
    (IMAGE, "resize --size 500x2500 --fit pad --filter nearest"),
    (IMAGE, "resize --crop 300x900+50+400"),
    (IMAGE, "convolve --kernel gaussian:3 --border mirror"),
    (IMAGE, "convolve --kernel unsharp:2,1.5"),
    (IMAGE, "warp --rotate 4 --filter bspline"),
    (IMAGE, "warp --translate 3.5,-700 --filter cubic --border constant:9"),
    (IMAGE, "warp --zoom 1.3 --then convolve --kernel sharpen --then resize --scale 0.9"),
    (VOLUME, "resize --layout dhw --scale 1.3"),
    (VOLUME, "convolve --layout dhw --kernel gaussian:1"),
    (VOLUME, "warp --layout dhw --rotate 2,3,40"),
    (BATCH, "resize --layout nchw --scale 0.8 --out-layout nhwc"),
    (BATCH, "warp --layout nchw --rotate 180 --border wrap"),
    (IMAGE, "warp --lens 900,900,200,750,-0.05,0.01,0.001,0"),
    (IMAGE, "warp --zoom 0.7 --rotate 2 --filter lanczos3"),
    (VECTORS, "convolve --layout nw --kernel gaussian:1"),
    (VECTORS, "encode --bands 2"),
    (VECTORS, "encode --bands 9 --dtype i16 --gain 1000"),
    (VECTORS, f"{RESIDUAL} --ids ids.npy"),
    (VECTORS, f"{RESIDUAL} --ids ids.npy --then convolve --kernel box:9"),
    (VECTORS, f"{RESIDUAL} --ids-out found.npy"),
    (VECTORS, f"{RESIDUAL} --ids-out found.npy --then convolve --kernel box:9"),
    (VECTORS, f"{RESIDUAL} --ids-out found.npy --then resize --crop 24x25000"),
    (VECTORS, f"{RESIDUAL} --ids ids.npy --then {RESIDUAL} --ids-out found.npy"),
]


def save_inputs(run, rng, shape):
    source = rng.normal(size=shape).astype("f4")
    np.save(run.folder / "in.npy", source)
    np.save(run.folder / "centroids.npy", rng.normal(size=(50, VECTORS[1])).astype("f4"))
    np.save(run.folder / "ids.npy", rng.integers(-1, 50, VECTORS[0]))
    return source


def outputs(run, command, **options):
    """The bytes of what it wrote, and the number of pieces."""
    run(f"{command} -o out.npy --report report.json", **options)
    paths = [path for name in ("out.npy", "found.npy") if (path := run.folder / name).exists()]
    written = [path.read_bytes() for path in paths]
    for path in paths:
        path.unlink()
    return written, run.report()["files"][0]["pieces"]


def least_memory(run, command, **options):
    message = run.fails(3, f"{command} --max-memory 1K -o out.npy", **options)
    return re.search(r"needs (\d+[KMG]) of (GPU )?memory, but --max-memory is 1K", message)[1]


@pytest.mark.parametrize(("shape", "command"), COMMANDS)
def test_pieces_give_the_bytes_of_one(each, rng, shape, command):
    save_inputs(each, rng, shape)
    whole, pieces = outputs(each, f"{command} in.npy {WHOLE}")
    assert pieces == 1
    stored = (each.folder / "in.npy").read_bytes()
    for source, options in [("in.npy", {}), ("-", {"input": stored})]:
        written, pieces = outputs(each, f"{command} {source} --max-memory 2500K", **options)
        assert pieces > 1
        assert written == whole


@pytest.mark.parametrize(("shape", "command"), COMMANDS[:14:2] + COMMANDS[-5:])
def test_the_memory_that_it_asks_for_is_enough(run, rng, shape, command):
    save_inputs(run, rng, shape)
    whole, _ = outputs(run, f"{command} in.npy")
    size = least_memory(run, f"{command} in.npy")
    assert outputs(run, f"{command} in.npy --max-memory {size}")[0] == whole


@pytest.mark.parametrize(
    ("shape", "layout", "kernel"),
    [
        ((9000, 300), "hw", (17, 19)),
        ((30, 333, 310), "nhw", (21, 21)),
        ((900, 40, 50), "dhw", (7,) * 3),
    ],
)
@pytest.mark.parametrize("method", ["fft", "auto"])
def test_an_fft_keeps_its_tiles(each, rng, shape, layout, kernel, method):
    # Such small pieces repeat the work many times, which takes minutes under ThreadSanitizer.
    length = shape[0] // 3 if each.device == "cpu" else shape[0]
    save_inputs(each, rng, (length, *shape[1:]))
    np.save(each.folder / "kernel.npy", rng.normal(size=kernel))
    command = f"convolve in.npy --layout {layout} --kernel kernel.npy --method {method}"
    command += " --then convolve --kernel box:3"
    whole, _ = outputs(each, f"{command} {WHOLE}")
    written, pieces = outputs(each, f"{command} --max-memory {least_memory(each, command)}")
    assert pieces > 1
    assert written == whole


@pytest.mark.parametrize("extension", ["fvecs", "fbin", "raw"])
def test_vector_and_raw_files_in_pieces(each, rng, extension):
    source = save_inputs(each, rng, VECTORS)
    stored = source.tobytes() if extension == "raw" else vector_bytes(source, extension)
    described = "--raw f32:30000x24" if extension == "raw" else f"--in-format {extension}"
    (each.folder / "in.data").write_bytes(stored)
    command = f"convolve --kernel box:5 --then encode --bands 1 --gain 2 --format {extension} -o -"
    whole = each(f"{command} in.npy").stdout
    assert each(f"{command} in.data {described} --max-memory 300K").stdout == whole
    assert each(f"{command} - {described} --max-memory 300K", input=stored).stdout == whole


def test_ids_from_a_pipe_and_a_grid_in_pieces(each, rng):
    save_inputs(each, rng, VECTORS)
    command = f"{RESIDUAL} in.npy --then convolve --kernel box:5"
    ids = (each.folder / "ids.npy").read_bytes()
    piped = command.replace("in.npy", "in.npy --ids - --max-memory 300K")
    whole, _ = outputs(each, command.replace("in.npy", "in.npy --ids ids.npy"))
    assert outputs(each, piped, input=ids)[0] == whole
    grid = "encode --grid 37x41x13"
    assert outputs(each, f"{grid} --max-memory 100K")[0] == outputs(each, grid)[0]


def test_an_image_is_held_whole_at_its_own_end_only(each, rng):
    pixels = rng.integers(0, 256, (300, 400), "u1")
    Image.fromarray(pixels).save(each.folder / "small.png")
    each("resize small.png --scale 5 --filter nearest --max-memory 1M -o large.npy")
    each("resize large.npy --scale 0.2 --filter nearest --max-memory 1M -o back.png")
    assert (np.asarray(Image.open(each.folder / "back.png")) == pixels).all()
    assert "needs" in each.fails(3, "resize large.npy --scale 1 --max-memory 1M -o large.tif")


@pytest.mark.parametrize("command", ["warp --rotate 90", "convolve --kernel box:3 --border wrap"])
def test_what_cannot_be_split_says_how_much_it_needs(each, rng, command):
    save_inputs(each, rng, (1024, 1024))
    message = each.fails(3, f"{command} in.npy --max-memory 1M -o out.npy")
    assert "in.npy" in message
    assert 4096 <= int(re.search(r"needs (\d+)K", message)[1]) < 4500


@pytest.mark.parametrize(("cut", "size"), [(-1001, 2878999), (None, 2880001)])
def test_a_pipe_of_the_wrong_length_leaves_no_output(each, rng, cut, size):
    save_inputs(each, rng, VECTORS)
    stored = ((each.folder / "in.npy").read_bytes() + b"x" * (cut is None))[:cut]
    for command in (f"{RESIDUAL} --ids-out found.npy", "resize --crop 24x9000+0+0"):
        message = each.fails(3, f"{command} - --max-memory 1M -o out.npy", input=stored)
        assert f"takes 2880000 bytes, but the file has {size}" in message


def test_an_input_without_end(run):
    assert "120 bytes, but many more" in run.fails(3, "encode /dev/zero@f32:10x3 -o out.npy")


def test_a_late_bad_id_leaves_the_old_output(each, rng):
    save_inputs(each, rng, VECTORS)
    np.save(each.folder / "ids.npy", np.arange(VECTORS[0]) // 29999 * 50)
    (each.folder / "out.npy").write_text("old")
    message = each.fails(3, f"{RESIDUAL} in.npy --ids ids.npy --max-memory 300K -o out.npy")
    assert "row 29999 has id 50" in message
    assert (each.folder / "out.npy").read_text() == "old"


def test_in_place_in_pieces(run, rng):
    save_inputs(run, rng, IMAGE)
    run("convolve in.npy --kernel box:5 -o out.npy")
    run("convolve in.npy --kernel box:5 --max-memory 500K --in-place -o in.npy")
    assert filecmp.cmp(run.folder / "in.npy", run.folder / "out.npy", shallow=False)


def test_an_output_that_no_disk_could_hold(run):
    assert "free" in run.fails(3, "encode --grid 1000000x100000 --bands 100 -o out.npy")


@pytest.mark.parametrize("size", ["512", "12Q", "-1M", "M", "nan", "1e30G"])
def test_a_wrong_size(run, size):
    assert "such as 512M" in run.fails(2, f"encode --grid 2x2 --max-memory {size} -o out.npy")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_nothing(run, number):
    command = "encode - --raw f32:300000x3 --max-memory 1M -o out.npy"
    with subprocess.Popen(
        [run.path, *command.split()],
        cwd=run.folder,
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        process.stdin.write(bytes(2_000_000))
        process.stdin.flush()
        assert len(list(run.folder.iterdir())) == 1
        process.send_signal(number)
        assert process.wait() == -number
    assert not list(run.folder.iterdir())


def test_a_run_that_is_killed_while_it_writes_keeps_the_old_file(run):
    (run.folder / "out.npy").write_text("old")
    command = "encode - --raw f32:300000x3 --max-memory 1M -o out.npy"
    with subprocess.Popen(
        [run.path, *command.split()], cwd=run.folder, stdin=subprocess.PIPE
    ) as process:
        process.stdin.write(bytes(2_000_000))
        process.stdin.flush()
        process.kill()
    (partial,) = run.folder.glob(".gpuproc-*.tmp")
    assert partial.stat().st_size > 0
    assert (run.folder / "out.npy").read_text() == "old"


def test_a_long_run_shows_progress_on_a_terminal(run):
    screen, terminal = pty.openpty()
    command = "encode - --raw f32:300000x3 --max-memory 1M -o /dev/null"
    with subprocess.Popen(
        [run.path, *command.split()], stdin=subprocess.PIPE, stderr=terminal
    ) as process:
        os.close(terminal)
        for _ in range(4):
            process.stdin.write(bytes(900000))
            process.stdin.flush()
            time.sleep(0.4)
    shown = all_shown(screen)
    assert process.returncode == 0
    assert re.search(rb"\r *\d+% \[#+ *\] \d+:\d\d left", shown)
    assert shown.endswith(b"\r\033[K")
