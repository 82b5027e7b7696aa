"""`convert`, and the spellings that people try first."""

import io

import numpy as np
import pytest
from pictures import noise
from PIL import Image

EDITS = {
    "--flip x": lambda a: a[:, ::-1],
    "--flip y": lambda a: a[::-1],
    "--rotate 90": np.rot90,
    "--rotate 180": lambda a: np.rot90(a, 2),
    "--rotate 270": lambda a: np.rot90(a, 3),
    "--rotate -90": lambda a: np.rot90(a, -1),
    "--crop 12x9+3+5 --rotate 90": lambda a: np.rot90(a[5:14, 3:15]),
    "--rotate 90 --crop 12x9+3+5": lambda a: np.rot90(a)[5:14, 3:15],
    "--crop 10": lambda a: a[5:15, 10:20],
    "--pad 35x4 --flip x": lambda a: np.pad(
        a[:, ::-1], [(0, 0), (3, 2), (0, 0)], constant_values=255
    ),
    "--flip x --then convert --flip x": lambda a: a,
    "": lambda a: a,
}


@pytest.mark.parametrize("options", EDITS)
def test_edits_go_in_the_order_typed(each, rng, options):
    image = rng.integers(0, 256, (20, 30, 3), "u1")
    Image.fromarray(image).save(each.folder / "a.png")
    each(f"convert a.png {options} -o b.png")
    np.testing.assert_array_equal(Image.open(each.folder / "b.png"), EDITS[options](image))


def test_a_tensor_needs_no_layout_and_keeps_its_bits(each, rng):
    tensor = rng.integers(-(2**62), 2**62, (5, 6, 7))
    np.save(each.folder / "a.npy", tensor)
    each("convert a.npy -o b.raw")
    assert (each.folder / "b.raw").read_bytes() == tensor.tobytes()


def test_a_large_pipe_is_flipped(run, rng):
    volume = rng.random((40, 300, 200), "f4")
    done = run(
        "convert - --raw f32:40x300x200 --layout dhw --flip z --format npy -o -",
        input=volume.tobytes(),
    )
    np.testing.assert_array_equal(np.load(io.BytesIO(done.stdout)), volume[::-1])


def test_a_turned_volume_keeps_its_centre_and_its_voxels(run, rng, nibabel):
    volume = rng.random((8, 6, 4), "f4")
    nibabel.save(nibabel.Nifti1Image(volume, np.diag([1.0, 2, 3, 1])), run.folder / "a.nii")
    run("convert a.nii --rotate 90 -o b.nii")
    turned = nibabel.load(run.folder / "b.nii")
    np.testing.assert_array_equal(turned.dataobj, np.rot90(volume, -1))
    assert turned.header.get_zooms() == (2, 1, 3)
    np.testing.assert_allclose(turned.affine @ [2.5, 3.5, 0, 1], [3.5, 5, 0, 1])


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ("--scale 50%", (40, 20)),
        ("--scale 12.5%,200%", (10, 80)),
        ("--size 20", (20, 10)),
        ("--size 20 --fit cover", (20, 20)),
        ("--size 20x30 --fit contain", (20, 30)),
        ("--size 20\u00d730 --filter bicubic --color srgb", (20, 30)),
    ],
)
def test_forgiving_sizes(run, options, size):
    Image.new("RGB", (80, 40)).save(run.folder / "a.png")
    run(f"resize a.png {options} -o b.png")
    assert Image.open(run.folder / "b.png").size == size


def test_progressive(each, rng):
    image = Image.fromarray(np.asarray(noise(rng, 600, 500)))
    image.save(each.folder / "a.png")
    each("convert a.png --progressive -o b.jpg --also convert -o c.jpg")
    progressive, baseline = (Image.open(each.folder / name) for name in ["b.jpg", "c.jpg"])
    assert progressive.info.get("progressive")
    assert not baseline.info.get("progressive")
    np.testing.assert_array_equal(progressive, baseline)
    assert "--progressive is for JPEG" in each.fails(2, "convert a.png --progressive -o d.png")


@pytest.mark.parametrize("word", ["blur", "crop", "rotate", "flip", "thumbnail"])
def test_a_first_guess_shows_a_command_that_works(run, sample, word):
    shown = run.fails(2, f"{word} a.jpg").split("use gpuproc ")[1].split(" -o OUT")[0]
    run(shown.replace("IN", str(sample)).replace("800x600", "80x60"), "-o", "b.png")


def test_an_unknown_kernel_shows_what_to_type(run, sample):
    assert "--kernel gaussian:2" in run.fails(2, "convolve --kernel blur -o b.png", sample)
    assert "gaussian:SIGMA" in run.fails(2, "convolve --kernel cartoon -o b.png", sample)


def test_info_on_a_folder(run):
    (run.folder / "in" / "deep").mkdir(parents=True)
    (run.folder / "in" / "notes.txt").write_text("hello")
    for name in ["a.png", "deep/b.png"]:
        Image.new("L", (3, 2)).save(run.folder / "in" / name)
    assert [line.split(b":")[0] for line in run("info in -r").stdout.splitlines()] == [
        b"in/a.png",
        b"in/deep/b.png",
    ]
