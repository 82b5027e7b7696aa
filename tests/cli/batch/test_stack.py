"""--stack and --channels."""

import io
import tempfile

import numpy as np
import profiles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pictures import assorted, fill, jpeg, noise, turned
from PIL import Image, ImageOps

CROP = "resize --crop 16x12+0+0 --threads 4 --report report.json"


@pytest.fixture
def files(tmp_path, rng):
    """Bytewise, d0-b comes before d0/, and d0a after."""
    made = assorted(rng, 120) | {
        n: jpeg(noise(rng, 30, 30)) for n in ("d0-b.jpg", "d0a.jpg", "Z.jpg")
    }
    fill(tmp_path / "in", made | {"labels.txt": b"cat"})
    return made


def rows(files, names):
    return np.stack([np.asarray(Image.open(io.BytesIO(files[name])))[:12, :16] for name in names])


def test_rows_are_in_bytewise_order(each, files):
    each(f"{CROP} -r in --stack -o all.npy")
    expected = io.BytesIO()
    np.save(expected, rows(files, sorted(files)))
    assert (each.folder / "all.npy").read_bytes() == expected.getvalue()
    assert each.report()["totals"]["rows"] == len(files)


def test_rows_are_in_the_order_given_and_go_to_a_pipe(run, files):
    names = list(files)[::-1]
    listed = "\n".join(f"in/{name}" for name in names).encode()
    piped = run(f"{CROP} --files-from - --stack -o -", input=listed).stdout
    assert_array_equal(np.load(io.BytesIO(piped)), rows(files, names))
    run(f"{CROP} --files-from - --stack -o all.raw", input=listed)
    assert (run.folder / "all.raw").read_bytes() == rows(files, names).tobytes()


def test_a_training_set_through_the_decoder(gpu, files, rng):
    fill(
        gpu.folder / "in", {"grey.jpg": jpeg(noise(rng, 40, 40, 1)), "e.jpg": files["Z.jpg"][:-99]}
    )
    options = f"--channels rgb --out-layout chw --dtype f32 --gain 1/255 {gpu.decoder}"
    gpu(f"{CROP} -r in --stack --drop-failed -o all.npy {options}", status=3)
    stack = np.load(gpu.folder / "all.npy")
    assert stack.shape == (len(files) + 1, 3, 12, 16)
    assert_allclose(stack[:-1], rows(files, sorted(files)).transpose(0, 3, 1, 2) / 255, atol=1e-6)
    assert gpu.report()["totals"]["gpu_decoded"] == len(files)


def test_a_failed_file_means_no_stack(run, files):
    fill(run.folder, {"in/d1/bad.jpg": b"", "all.npy": b"old"})
    message = run(f"{CROP} -r in --stack -o all.npy", status=3).stderr.decode()
    assert all(part in message for part in ("in/d1/bad.jpg", "all.npy was not", "--drop-failed"))
    assert (run.folder / "all.npy").read_bytes() == b"old"
    assert run.report()["totals"]["rows"] == 0


def test_drop_failed_closes_the_gaps_and_reports_each_row(run, files):
    fill(run.folder / "in", dict.fromkeys(["A.jpg", "d0/050.jpg", "d1/bad.jpg", "z.jpg"], b"no"))
    run(f"{CROP} -r in --stack --drop-failed -o all.npy", status=3)
    assert_array_equal(np.load(run.folder / "all.npy"), rows(files, sorted(files)))
    placed = {f["input"]: f["row"] for f in run.report()["files"] if f["row"] is not None}
    assert placed == {f"in/{name}": row for row, name in enumerate(sorted(files))}


def test_a_stack_among_its_inputs_is_not_one_of_them(run, files):
    inodes = []
    for more in ("", "", "--skip-existing"):
        run(f"{CROP} in --stack -o in/all.npy {more}")
        assert len(np.load(run.folder / "in" / "all.npy")) == 3
        inodes.append((run.folder / "in" / "all.npy").stat().st_ino)
    assert inodes[0] != inodes[1] == inodes[2]


def test_tensors_stack_in_pieces(run, rng):
    arrays = rng.random((3, 600, 500), np.float32)
    names = [run.file_for(array, f"{i}.npy") for i, array in enumerate(arrays)]
    run("resize --scale 1 --stack --max-memory 256K -o all.npy", *names)
    assert_array_equal(np.load(run.folder / "all.npy"), arrays)


@pytest.mark.parametrize(
    ("status", "arguments", "cause"),
    [
        (
            3,
            "in/Z.jpg in/d0/000.jpg -o all.npy",
            "stack has u8 30x30x3 from in/Z.jpg; resize --size",
        ),
        (3, "in/Z.jpg grey.jpg -o all.npy", "--channels makes them alike"),
        (3, "empty -o all.npy", "nothing to do"),
        (3, "--files-from list -o all.npy", "labels.txt: it is text"),
        (3, "in/Z.jpg -o /dev/full", "No space left"),
        (3, "a.npy --channels rgb -o all.npy", "--channels is for images"),
        (2, "in -o out/", "one file"),
        (2, "in -o all.png", "npy or raw"),
        (2, "a.npy -o a.npy", "--in-place"),
        (2, "in -o all.npy --report all.npy", "both name"),
    ],
)
def test_refusals(run, files, rng, status, arguments, cause):
    fill(run.folder, {"grey.jpg": jpeg(noise(rng, 30, 30, 1)), "list": b"in/Z.jpg\nin/labels.txt"})
    (run.folder / "empty").mkdir()
    np.save(run.folder / "a.npy", np.zeros((4, 4)))
    assert cause in run.fails(status, f"resize --scale 1 --stack {arguments}")


@pytest.mark.parametrize("count", [1, 2, 3, 4])
@pytest.mark.parametrize(("channels", "mode"), [("grey", "L"), ("rgb", "RGB"), ("rgba", "RGBA")])
def test_channels_as_pillow_converts_them(run, rng, count, channels, mode):
    image = Image.fromarray(noise(rng, 31, 17, count))
    image.save(run.folder / "a.png")
    expected = image.convert("RGBA")
    if mode != "RGBA":
        channels += " --background #3080c0"
        expected = Image.alpha_composite(Image.new("RGBA", image.size, "#3080c0"), expected)
    result = run.load("a.png", f"--scale 1 --channels {channels}")
    assert_allclose(result, np.asarray(expected.convert(mode), int), atol=1 - count % 2, rtol=0)


def test_channels_of_deep_float_and_turned_images(run, rng):
    deep = rng.integers(0, 65536, (5, 7), np.uint16)
    Image.fromarray(deep).save(run.folder / "deep.png")
    expected = np.dstack([deep] * 3 + [np.full_like(deep, 65535)])
    assert_array_equal(run.load("deep.png", "--scale 1 --channels rgba"), expected)
    radiance = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n" + bytes([128, 64, 32, 129])
    fill(run.folder, {"a.hdr": radiance, "a.jpg": turned(Image.fromarray(noise(rng, 9, 5)), 6)})
    assert_allclose(
        run.load("a.hdr", "--scale 1 --channels grey"), [[0.299 + 0.587 / 2 + 0.114 / 4]]
    )
    upright = ImageOps.exif_transpose(Image.open(run.folder / "a.jpg"))
    assert_array_equal(run.load("a.jpg", "--scale 1 --channels grey"), upright.convert("L"))


def test_a_colour_profile_does_not_follow_into_grey(run, rng):
    Image.fromarray(noise(rng, 8, 8)).save(run.folder / "a.jpg", icc_profile=profiles.P3)
    for channels, profile in (("rgba", profiles.P3), ("grey", None)):
        run(f"resize a.jpg --scale 1 --channels {channels} -o b.jpg")
        assert Image.open(run.folder / "b.jpg").info.get("icc_profile") == profile


def test_a_stack_of_nothing_but_subfolders_names_r(run, rng):
    fill(run.folder / "in", assorted(rng, 3))
    assert "-r descends" in run.fails(3, "resize --size 4x4 in --stack -o all.npy")


@pytest.fixture
def depths(tmp_path, rng):
    """One picture, from 0 to 1, in files of three depths."""
    levels = noise(rng, 16, 12, 1)
    Image.fromarray(levels).save(tmp_path / "8.png")
    Image.fromarray(levels * np.uint16(257)).save(tmp_path / "16.png")
    Image.fromarray(levels / np.float32(255)).save(tmp_path / "32.tif")
    return levels / 255


@pytest.mark.parametrize(
    ("options", "gain", "bias"),
    [
        ("--dtype f32 --gain 1/0.25 --bias -2", 4, -2),
        ("--dtype u8", 255, 0),
        ("--dtype u16", 65535, 0),
    ],
)
def test_rescale_makes_depths_alike(each, depths, options, gain, bias):
    each(
        f"resize 8.png 16.png 32.tif --size 16x14 --fit pad --rescale {options} --stack -o all.npy"
    )
    padded = np.pad(depths, [(1, 1), (0, 0)], constant_values=1)
    assert_allclose(np.load(each.folder / "all.npy"), [padded * gain + bias] * 3, rtol=0, atol=1e-6)


def test_a_stack_of_unlike_depths_is_on_the_scale_of_8_bits(run, depths):
    run(f"{CROP} 32.tif 16.png 8.png --stack -o all.npy --dtype f32")
    rows = np.load(run.folder / "all.npy")
    assert rows.max() > 200
    assert np.abs(rows - rows[2]).max() < 1e-3


def test_a_pipe_takes_the_scale_of_the_files(run, depths):
    piped = (run.folder / "8.png").read_bytes()
    run(f"{CROP} 16.png 32.tif - --stack -o all.npy --dtype f32", input=piped)
    assert np.abs(np.diff(np.load(run.folder / "all.npy"), axis=0)).max() < 0.1


def test_a_stack_on_a_ram_disk(run, rng):
    """There the rows go through a mapping, and still close up behind a file that fails."""
    rows = rng.integers(0, 256, (30, 111, 333), "u1")
    for i, row in enumerate(rows):
        np.save(run.folder / f"{i:02}.npy", row)
    (run.folder / "07.npy").write_bytes(b"damaged")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        run(f"convert . --stack --drop-failed --threads 4 -o {folder}/all.npy", status=3)
        np.testing.assert_array_equal(np.load(f"{folder}/all.npy"), np.delete(rows, 7, 0))
