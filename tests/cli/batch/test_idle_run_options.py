"""An option of a run that cannot take effect is an error, and so is a run with nothing to do."""

import numpy as np
import pytest
from PIL import Image


@pytest.fixture(autouse=True)
def inputs(tmp_path):
    for name in ("mixed/a.jpg", "mixed/b.png", "pngs/a.png", "nested/deeper/a.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 6)).save(tmp_path / name)
    for name in ("shards/0.tar", "shards/1.tar", "empty.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "empty").mkdir()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("pngs -o a/ -o b/", "-o is given twice, as 'a/' and as 'b/'"),
        ("pngs --scale 3 -o a/", "--scale is given twice"),
        ("pngs --gain 2 --then convolve --kernel sharpen --gain 3 -o a/", "--gain is given twice"),
        ("pngs/a.png --lossless -o x.jpg", "--lossless cannot go with jpeg"),
        ("mixed --lossless -o out/", "mixed/a.jpg: --lossless"),
        ("pngs/a.png --lossless --quality 50 -o x.webp", "not for lossless webp"),
        ("pngs --quality 50 -o out/", "not for png"),
        ("pngs --quality 50 --stack -o x.npy", "not for npy"),
        ("pngs/a.png --compression 9 -o x.jpg", "not for .jpg"),
        ("pngs/a.png --compression 9 -o x.webp", "not for lossy .webp"),
        ("pngs/a.png --compression 9 -o x.nii", "not for .nii"),
        ("pngs/a.png --background black -o x.png", "--background has no effect"),
        ("pngs/a.png --force -o x.png", "--force needs --in-place"),
        ("pngs/a.png --skip-existing -o -", "--skip-existing"),
        ("pngs/a.png --layout chw -o x.npy", "contradicts the file, whose axes are hwc"),
        ("pngs --layout dhw -o out/", "contradicts the file"),
        ("pngs/a.png --raw u8:4 --in-format fvecs -o x.npy", "both say what the files are"),
    ],
)
def test_refused(run, arguments, cause):
    assert cause in run.fails(2, f"resize --scale 2 {arguments}")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("convolve pngs --kernel sharpen --fast -o out/", "--fast needs resize"),
        ("warp pngs --rotate 9 --border clamp --background white -o out/", "unless a --border"),
        ("warp pngs --rotate 9 --border constant:0 --background red -o out/", "unless a --border"),
        ("convolve pngs --kernel box:3 --background red -o out/", "--background has no effect"),
        ("compare pngs pngs --layout chw", "contradicts the file"),
        ("info pngs/a.png --layout chw", "contradicts the file"),
        ("resize - --scale 2 --in-place", "give -o"),
        ("resize pngs --scale 2 --in-place --format jpg", "name the output"),
        ("encode --grid 4x4 --raw u8:4 -o x.npy", "--grid reads none"),
    ],
)
def test_refused_for_the_operation(run, command, cause):
    assert cause in run.fails(2, command, env={**run.env, "GPUPROC_DEVICE": "auto"})


def test_a_pipe_is_refused_once_its_format_is_known(run):
    data = (run.folder / "mixed" / "a.jpg").read_bytes()
    assert "--lossless" in run.fails(2, "resize - --scale 2 --lossless -o -", input=data)


@pytest.mark.parametrize(
    "arguments",
    [
        "mixed --quality 50 --compression 9 --background black -o out/",
        "pngs --lossless --scale 2 -o out/ -o out/",
        "pngs/a.png --compression 0 --layout nhwc -o x.npy",
    ],
)
def test_an_option_that_one_file_obeys_or_that_restates_is_taken(run, arguments):
    run(f"resize --scale 2 {arguments}")
    results = [*run.folder.glob("out/*"), *run.folder.glob("x.npy")]
    shapes = {np.shape(np.load(x) if x.suffix == ".npy" else Image.open(x)) for x in results}
    assert shapes == {(12, 16, 3)}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("shards", "every file is skipped; shards/0.tar is an archive; name it as an input"),
        ("nested", "nested/deeper is a folder; -r descends into it"),
        ("empty", "holds no files"),
        ("--files-from empty.txt", "the list is empty"),
    ],
)
def test_nothing_to_do(run, arguments, cause):
    assert cause in run.fails(3, f"resize --scale 2 {arguments} -o out/")


def test_a_shard_or_a_finished_job_may_have_nothing_to_do(run):
    for options in ("--shard 0/2", "--shard 1/2", "--skip-existing"):
        run(f"resize pngs --scale 2 {options} -o out/")
    assert [path.name for path in run.folder.glob("out/*")] == ["a.png"]
