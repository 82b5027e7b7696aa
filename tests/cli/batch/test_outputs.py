"""Several outputs of one input, and outputs that a template names."""

import json

import numpy as np
import pytest
from pictures import assorted, contents, fill
from PIL import Image

CHAINS = [
    "resize --size 24 --quality 50 --format jpg -o {}/small/",
    "convolve --kernel sharpen --then resize --scale 2 --format jpg -o {}/large/",
    "resize --size 8x8 --channels rgb --stack -o {}/all.npy",
    "convert --flip x --format png -o {}/flipped.tar",
]


@pytest.mark.parametrize("limits", ["", "--max-memory 256M"])
def test_also_gives_what_separate_runs_give(gpu, rng, limits):
    fill(gpu.folder / "in", assorted(rng, 40))
    for chain in CHAINS:
        gpu(f"{chain.format('apart')} in -r --device cpu")
    joined = " --also ".join(chain.format("together") for chain in CHAINS)
    gpu(f"{joined} in -r {gpu.decoder} {limits} --report report.json")
    assert contents(gpu.folder / "together") == contents(gpu.folder / "apart")
    assert gpu.report()["totals"]["ok"] == 40 * len(CHAINS)


def test_also_reads_a_pipe_and_every_frame(run):
    frames = [Image.new("RGB", (8, 6), (40 * i, 0, 0)) for i in range(3)]
    frames[0].save(run.folder / "a.gif", save_all=True, append_images=frames[1:])
    command = (
        "convert - -o b.gif --also resize --scale 2 -o c.webp --report - --also convert -o d.gif"
    )
    done = run(command, input=(run.folder / "a.gif").read_bytes())
    assert [file["output"] for file in json.loads(done.stdout)["files"]] == [
        "b.gif",
        "c.webp",
        "d.gif",
    ]
    assert [Image.open(run.folder / name).n_frames for name in ["b.gif", "c.webp", "d.gif"]] == [
        3
    ] * 3


def test_labels_hold_for_every_output(run):
    np.save(run.folder / "a.npy", np.array([[0, 100], [100, 0]], "u1"))
    run("convert a.npy --labels -o b.npy --also resize --scale 4 -o c.npy")
    assert set(np.load(run.folder / "c.npy").flat) == {0, 100}


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "in" / "x").mkdir(parents=True)
    for name in ["a.jpg", "x/a.v2.png"]:
        Image.new("RGB", (4, 4)).save(tmp_path / "in" / name)


@pytest.mark.parametrize(
    ("template", "names"),
    [
        ("out/{dir}/{stem}-small.webp", {"out/a-small.webp", "out/x/a.v2-small.webp"}),
        ("out/{ext}/{name}", {"out/jpg/a.jpg", "out/png/a.v2.png"}),
        ("out/{stem}-s", {"out/a-s.jpg", "out/a.v2-s.png"}),
        ("{dir}/{stem}-s.{ext}", {"in/a-s.jpg", "in/x/a.v2-s.png"}),
    ],
)
def test_templates(run, tree, template, names):
    run("convert in -r -o", template)
    made = {str(path.relative_to(run.folder)) for path in run.folder.rglob("*.*") if path.is_file()}
    assert made - {"in/a.jpg", "in/x/a.v2.png"} == names


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-o out/{steam}.png", "no field {steam}"),
        ("-o out/{ext}/../a.png", "would both become"),
        ("-o {dir}/{name}", "would replace the input"),
        ("-o out/ --also resize --scale 2 -o out/{dir}/{name}", "would both become"),
        ("-o out/ --also convert -o in/", "would replace the input"),
        ("-o out/ --also convert", "name the output"),
        ("--in-place --also convert -o out/", "--in-place"),
    ],
)
def test_refusals(run, tree, options, words):
    assert words in run.fails(2, f"convert in -r {options}")
