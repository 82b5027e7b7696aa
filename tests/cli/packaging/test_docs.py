"""The examples in the docs and in --help run as they are written, and links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import oracles
import pytest
from conftest import ROOT, SUBCOMMANDS, Gpuproc, why_no_gpu
from pictures import assorted, fill
from PIL import Image
from test_like import by_its_rules

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# These build, install or test the project, or start a scheduler, as test_recipes.py does.
ELSEWHERE = ("./dev ", "cd dist", "pip install ", "sbatch ")


def examples_in(page):
    """Each block of shell, and the commands in tables."""
    text = page.read_text()
    blocks = re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    cells = re.findall(r"\| `(gpuproc [^`]*)` \|", text)
    return [block for block in blocks if not block.startswith(ELSEWHERE)] + cells


def write_tensors(folder, rng):
    vectors = rng.integers(0, 256, (50, 8))
    shapes = {"maps": (2, 5, 24, 32), "volume": (9, 20, 30), "psf": (3, 5, 5), "k": (3, 5)}
    shapes |= {"points": (40, 3), "B": (16, 3), "weights": (4, 4), "scan": (60, 80)}
    shapes |= {name: (30, 40, 2) for name in ["flow", "map"]}
    shapes |= {name: (6, 8) for name in ["centroids", "coarse", "fine"]}
    shapes |= {name: (50, 8) for name in ["base", "residuals", "queries"]}
    for name, shape in shapes.items():
        np.save(folder / f"{name}.npy", rng.random(shape, np.float32))
    np.save(folder / "ids.npy", rng.integers(0, 6, 50))
    np.save(folder / "atlas.npy", rng.integers(0, 6, (8, 10, 12), np.uint16))
    np.save(folder / "heights.npy", rng.choice(np.float32([-9999, 100, 120]), (20, 30)))
    np.savez(folder / "data.npz", points=vectors.astype("f4"), centroids=vectors[:6].astype("f4"))
    pytest.importorskip("safetensors.numpy").save_file({"w": vectors}, folder / "model.safetensors")
    for name in ["a", "b"]:
        np.save(folder / f"{name}.npy", vectors)
    fill(
        folder, {f"base.{kind}": oracles.vector_bytes(vectors, kind) for kind in ["fvecs", "u8bin"]}
    )
    fill(
        folder, {"data.bin": bytes(4 * 1000 * 128), "homography.txt": b"1 0.1 0\n0 1 0\n1e-4 0 1\n"}
    )
    subprocess.run(["zstd", "-q", folder / "scan.npy"], check=True)


def write_volumes(folder, rng, sitk):
    scan = sitk.GetImageFromArray(rng.integers(0, 200, (8, 12, 16), np.uint8))
    for name in ["moving.nii.gz", "labels.nii", "t1.nii"]:
        sitk.WriteImage(scan, folder / name)
    sitk.WriteTransform(sitk.AffineTransform(np.eye(3).ravel(), (1, 2, 0.5)), folder / "affine.mat")
    sitk.WriteTransform(sitk.BSplineTransform(3), folder / "Composite.h5")
    field = sitk.GetImageFromArray(rng.random((8, 12, 16, 3), np.float32), isVector=True)
    for name in ["1Warp.nii.gz", "1InverseWarp.nii.gz"]:
        sitk.WriteImage(field, folder / name)
    sitk.WriteImage(sitk.JoinSeries([scan] * 2), folder / "bold.nii.gz")
    motion = "Transform: TranslationTransform_double_3_3\nParameters: 1 2 0.5\n"
    (folder / "motion.txt").write_text(motion * 2)
    np.savetxt(folder / "flirt.mat", np.eye(4))
    (folder / "TransformParameters.1.txt").write_text(
        '(Transform "TranslationTransform")\n(FixedImageDimension 3)\n'
        "(TransformParameters 1 2 0.5)\n"
    )


def write_tiffs(folder, rng):
    tifffile = pytest.importorskip("tifffile")
    stack = rng.integers(0, 999, (4, 2, 12, 16), np.uint16)
    tifffile.imwrite(folder / "cells.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    place = [(33550, 12, 3, (30, 30, 0)), (33922, 12, 6, (0, 0, 0, 5e5, 4e6, 0))]
    for name in ["heights.tif", "grid.tif"]:
        tifffile.imwrite(folder / name, stack[0, 0], extratags=place)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Whatever an example names."""
    sitk = pytest.importorskip("SimpleITK")
    if not shutil.which("zstd"):
        pytest.skip("zstd is not installed")
    folder, rng = tmp_path_factory.mktemp("files"), np.random.default_rng(0)
    write_tensors(folder, rng)
    write_volumes(folder, rng, sitk)
    write_tiffs(folder, rng)
    Image.fromarray(rng.integers(0, 4, (30, 40), np.uint8)).convert("P").save(folder / "mask.png")
    picture = Image.open(ROOT / "data" / "sample.jpg").reduce(2)
    for name in ["photo.jpg", "small.jpg", "scan.png", "out.png", "golden.png"]:
        picture.save(folder / name)
    Image.open(folder / "small.jpg").save(folder / "reference.png")
    photos = assorted(rng, 4)
    for name in ["photos", "inputs"]:
        fill(folder / name, photos | {"d0/x.png": (folder / "scan.png").read_bytes()})
    for name in ["a", "b"]:
        fill(folder / "voc", {f"images/{name}.jpg": (folder / "photo.jpg").read_bytes()})
        fill(folder / "voc", {f"masks/{name}.png": (folder / "mask.png").read_bytes()})
    (folder / "commands.txt").write_text("resize photo.jpg --size 200 -o thumb.jpg\n")
    program = Gpuproc(folder, "cpu")
    program("convert inputs -r -o shard.tar")
    for name in ["out", "golden"]:
        program(f"resize inputs -r --size 224x224 --fit cover --format png -o {name}/")
    return folder


def run_example(program, files, example):
    """In a copy of the files, with `gpuproc` and this Python on the path."""
    folder = shutil.copytree(files, program.folder / "work")
    if "labels.npy" not in example:  # A training set has every picture in a class's folder.
        shutil.copy(folder / "photo.jpg", folder / "photos")
    (program.folder / "gpuproc").symlink_to(program.path)
    path = os.pathsep.join(
        map(str, [program.folder, Path(sys.executable).parent, os.environ["PATH"]])
    )
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", example],
        cwd=folder,
        env=program.env | {"PATH": path, "GPUPROC_DEVICE": "auto"},
        capture_output=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, b""), example
    (program.folder / "gpuproc").unlink()
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if examples_in(p)], ids=lambda page: page.name)
def test_the_examples_of_a_page(request, run, files, page):
    for example in examples_in(page):
        simulate = "--device cuda" in example and why_no_gpu()
        program = request.getfixturevalue("simulated") if simulate else run
        shutil.rmtree(run_example(program, files, example))


@pytest.mark.parametrize("subcommand", SUBCOMMANDS)
def test_the_examples_of_help(run, files, subcommand):
    examples = run(f"{subcommand} --help").stdout.decode().partition("Examples:\n")[2].splitlines()
    assert examples
    for example in examples:
        shutil.rmtree(run_example(run, files, example))


def test_the_training_set_has_its_labels(run, files):
    examples = examples_in(ROOT / "docs" / "training-sets.md")
    [example] = [text for text in examples if "labels.npy" in text]
    folder = run_example(run, files, example)
    assert np.load(folder / "labels.npy").tolist() == [0, 0, 0, 1, 2]
    picture = np.asarray(by_its_rules(Image.open(files / "scan.png"), 256, 224))
    expected = (picture / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    row = np.load(folder / "train.npy")[2]
    np.testing.assert_allclose(row, expected.transpose(2, 0, 1), rtol=0, atol=1e-6)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
