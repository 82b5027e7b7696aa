"""`compare` on two files, against NumPy's arithmetic."""

import io
import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import fill
from PIL import Image, ImageOps
from test_png_rows import RGB, flipped, png_file

RING, TOLERATED, WORST = (0, 255, 255), (60, 120, 255), (255, 255, 0)


def compare(run, a, b, options="", status=1):
    """Each is an array or a file. Returns what the report says of them."""
    files = run.file_for(a, "a.npy"), run.file_for(b, "b.npy")
    run(f"compare --report report.json {options}", *files, status=status)
    (file,) = run.report()["files"]
    assert file["status"] == {0: "ok", 1: "different", 3: "failed"}[status]
    return file


def test_sizes_alphas_and_single_levels_are_differences(run):
    nudged = Image.new("RGB", (4, 4), "red")
    nudged.putpixel((3, 1), (255, 0, 1))
    pairs = {
        "shape 4x4x3 against 5x5x3": (
            Image.new("RGB", (4, 4), "red"),
            Image.new("RGB", (5, 5), "red"),
        ),
        "16 of 64 samples": (Image.new("RGBA", (4, 4), "black"), Image.new("RGBA", (4, 4))),
        "1 of 48 samples differ; largest error 1 at [1, 3, 2], which is x 3, y 1 "
        "(1 against 0); PSNR 64.94 dB": (
            nudged,
            Image.new("RGB", (4, 4), "red"),
        ),
    }
    for message, (a, b) in pairs.items():
        a.save(run.folder / "a.png")
        b.save(run.folder / "b.png")
        assert (
            run("compare a.png b.png", status=1)
            .stdout.decode()
            .startswith(f"DIFFERENT a.png: {message}")
        )


def test_identical_files_pass_in_silence(run, sample):
    for options in ("", "--min-psnr 40", "--min-psnr 1e9 --atol 0 --diff d.png"):
        assert run(f"compare {options}", sample, sample).stdout == b""
    assert list(run.folder.iterdir()) == []


def test_any_formats(run, rng):
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(rng.integers(0, 256, (150, 170, 3), "u1")).save(run.folder / "a.jpg", exif=exif)
    upright = ImageOps.exif_transpose(Image.open(run.folder / "a.jpg"))
    for name in ("b.bmp", "b.tif", "b.png"):
        upright.save(run.folder / name)
        compare(run, "a.jpg", name, status=0)
    array = np.asarray(upright)
    array.tofile(run.folder / "b.dat")
    compare(run, np.asfortranarray(array), "a.jpg", status=0)
    compare(run, "a.jpg", "b.dat@u8:170x150x3", status=0)
    compare(run, "a.jpg", array.transpose(2, 0, 1).copy(), "--layout chw", status=0)


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "f2", "f4", ">f8"])
def test_the_figures_are_numpys(run, rng, dtype):
    a, b = (rng.random((2, 30, 40, 50)) * 100).astype(dtype)
    peak = 255 if dtype == "u1" else np.ptp(b.astype("f8"))
    errors = abs(a.astype("f8") - b)
    file = compare(run, a, b, "--atol 20 --rtol 0.5")
    assert file["differing"] == (~np.isclose(a.astype("f8"), b.astype("f8"), 0.5, 20)).sum()
    assert (file["samples"], file["max_error"]) == (a.size, pytest.approx(errors.max()))
    index = np.unravel_index(errors.argmax(), a.shape)
    assert file["max_error_at"] == list(index)
    assert [file["a_value"], file["b_value"]] == pytest.approx([float(a[index]), float(b[index])])
    assert file["psnr"] == pytest.approx(10 * np.log10(peak**2 / np.mean(errors**2)))
    assert compare(run, a, b, "--peak 7")["psnr"] == pytest.approx(
        file["psnr"] + 20 * np.log10(7 / peak)
    )


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--atol 2", 0),
        ("--atol 1.99", 1),
        ("--rtol 0.02", 0),
        ("--atol 1 --rtol 0.01", 0),
        ("--max-differing 29", 0),
        ("--max-differing 28", 1),
        ("--max-differing 0.29%", 0),
        ("--max-differing 0.289%", 1),
        ("--min-psnr 67.4", 0),
        ("--min-psnr 67.5", 1),
        ("--min-psnr 60 --atol 0", 1),
        ("--min-psnr 60 --max-differing 28", 1),
        ("--min-psnr 70 --atol 2", 1),
        ("--min-psnr 60 --atol 2", 0),
    ],
)
def test_limits(run, options, status):
    b = np.full(10000, 100, "u1")
    a = np.where(np.arange(10000) < 29, b - 2, b)  # 67.49 dB
    compare(run, a, b, options, status)
    assert b"largest error 2 at [0]" in run(f"compare a.npy b.npy {options}", status=status).stdout


def test_nan_infinity_and_zero(run):
    a = np.array([np.nan, np.inf, -np.inf, 0.0], "f4")
    compare(run, a, np.array([-np.nan, np.inf, -np.inf, -0.0], "f4"), "--min-psnr 99 --atol 0", 0)
    b = np.array([1, -np.inf, np.nan, np.inf], "f4")
    assert compare(run, a, b, "--atol 1e30 --rtol 1e30")["differing"] == 4
    assert compare(run, a, b, "--min-psnr -1000")["max_error"] is None


def test_types(run):
    assert (
        "dtype u8 against f32"
        in compare(run, np.ones(3, "u1"), np.ones(3, "f4"), "--atol 9")["summary"]
    )
    compare(run, np.ones(3, "u1"), np.ones(3, "f4"), "--ignore-dtype", 0)
    large = np.array([2**63 - 1, -(2**63), 2**53 + 1])
    assert compare(run, large, large - [1, -1, 1])["differing"] == 3
    assert compare(run, large, large.astype("f8"), "--ignore-dtype")["differing"] == 2
    assert "shape 6 against 2x3" in compare(run, np.ones(6), np.ones((2, 3)), "--atol 9")["summary"]


@pytest.mark.parametrize("axes", [2, 3])
def test_another_place_in_space(run, rng, sitk, axes):
    volume = sitk.GetImageFromArray(rng.random((4, 5, 6, 2)[-axes - 1 :], "f4"), isVector=True)
    volume.SetOrigin((-211.123456789, 97.3, 1003.7)[:axes])
    volume.SetSpacing((0.7, 0.7, 2.3)[:axes])
    sitk.WriteImage(volume, run.folder / "b.nii.gz")
    sitk.WriteImage(volume, run.folder / "a.mha")
    compare(run, "a.mha", "b.nii.gz", status=0)
    compare(run, "a.mha", sitk.GetArrayFromImage(volume), status=0)
    changes = {
        "SetOrigin": np.add(volume.GetOrigin(), 0.01),
        "SetSpacing": np.add(volume.GetSpacing(), 0.001),
        "SetDirection": -np.eye(axes).ravel(),
    }
    for setter, value in changes.items():
        moved = sitk.Image(volume)
        getattr(moved, setter)(value.tolist())
        sitk.WriteImage(moved, run.folder / "a.mha")
        assert "another place" in compare(run, "a.mha", "b.nii.gz", "--atol 9")["summary"]


@pytest.mark.parametrize("order", "CF")
def test_tensors_stream_from_files_and_pipes(run, order):
    b = np.zeros((9000, 9000), "u1", order)  # more than the 64 MB that any one buffer is allowed
    a = b.copy(order)
    a[8998, 17] = 3
    assert compare(run, a, b, "--max-memory 1M")["max_error_at"] == [8998, 17]
    content = (run.folder / "a.npy").read_bytes()
    assert b"[8998, 17]" in run("compare - b.npy --max-memory 1M", input=content, status=1).stdout
    assert b"standard input" in run("compare - b.npy", input=content[:-1], status=3).stderr


def marks(picture, colour):
    """The x and y of the pixels of this colour in the map."""
    found = (np.asarray(picture)[42:554, 1072:1584] == colour).all(2)
    return np.argwhere(found[: picture.height - 42 - 120])[:, ::-1]


def test_one_pixel_of_a_large_picture_is_shown_and_ringed(run):
    b = np.full((1024, 2048, 3), (10, 200, 90), "u1")
    a = b.copy()
    a[400, 1000, 2] += 2
    a[800:, :40] += 1
    Image.fromarray(b).save(run.folder / "b.png")
    np.save(piped := io.BytesIO(), a)
    run("compare - b.png --atol 1 --diff d.png", input=piped.getvalue(), status=1)
    picture = Image.open(run.folder / "d.png")
    assert marks(picture, WORST).tolist() == [[250, 100]]
    assert marks(picture, RING).mean(0).tolist() == [250, 100]
    assert_array_equal(marks(picture, TOLERATED), np.mgrid[200:256, :10].reshape(2, -1).T[:, ::-1])
    assert picture.getpixel((544 + 50, 100)) == (10, 200, 90)


@pytest.mark.parametrize("shape", [(), (1,), (99999,), (30000, 3), (7, 8, 9), (2, 3, 4, 5, 6)])
def test_any_shape_is_drawn(run, shape):
    a = np.zeros(shape, "f4")
    b = a.copy()
    b.flat[b.size // 2] = np.nan
    assert compare(run, a, b, "--diff out")["diff"] == "out/a.npy.png"
    assert len(marks(Image.open(run.folder / "out" / "a.npy.png"), WORST)) > 0
    compare(run, a, np.zeros((0, 2), "f4"), "--diff other.png")
    assert Image.open(run.folder / "other.png").width == 1072


@pytest.mark.parametrize(
    ("status", "arguments", "cause"),
    [
        (2, "a.png", "two files"),
        (2, "a.png b.png a.png", "two files"),
        (2, "a.png .", "two folders"),
        (2, "- -", "standard input"),
        (2, "a.png b.png --atol -1", "0 or more"),
        (2, "a.png b.png --atol nan", "expected a number"),
        (2, "a.png b.png --max-differing 1.5", "count or a percentage"),
        (2, "a.png b.png --diff b.png", "would replace b.png"),
        (2, "a.png b.png --report ./a.png", "would replace a.png"),
        (2, "a.png b.png --junit - --report -", "both name"),
        (2, "a.png b.png --diff d.jpg", "PNG"),
        (2, ". . --diff d.png", "need a folder"),
        (2, ". . --diff .", "of its own"),
        (3, "a.png missing.png", "missing.png: No such file"),
        (3, ". missing/", "missing/: No such file"),
        (3, "a.png a.png --junit /dev/full", "No space left"),
    ],
)
def test_refusals(run, status, arguments, cause):
    Image.new("L", (2, 2)).save(run.folder / "a.png")
    Image.new("L", (2, 2), 1).save(run.folder / "b.png")
    assert cause in run.fails(status, f"compare {arguments}")


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("compare a.bin a.bin --ignore-extension", "--ignore-extension"),
        ("compare a.bin@u8:4 a.bin@u8:4 --raw f32:1", "--raw"),
        ("compare a.bin a.bin --raw u8:4 --in-format png", "--in-format"),
        ("info a.bin@u8:4 --raw f32:1", "--raw"),
        ("info a.bin@u8:4 --in-format png", "--in-format"),
    ],
)
def test_an_option_without_effect_is_refused(run, command, option):
    (run.folder / "a.bin").write_bytes(b"1234")
    assert option in run.fails(2, command)
    run("compare a.bin@u8:4 a.bin --raw u8:4")


@pytest.mark.parametrize(("suffix", "frames"), [("png", 1), ("png", 3), ("gif", 3), ("jpg", 1)])
def test_copies_are_reported_as_equal_files_are(run, rng, suffix, frames):
    images = [Image.fromarray(rng.integers(0, 256, (9, 7, 3), np.uint8)) for _ in range(frames)]
    more = {"save_all": True, "append_images": images[1:]} if frames > 1 else {}
    names = f"a.{suffix}", f"b.{suffix}"
    images[0].save(run.folder / names[0], **more)
    content = (run.folder / names[0]).read_bytes()
    reports = []
    for padding in (b"", b"\0"):
        (run.folder / names[1]).write_bytes(content + padding)
        reports.append(compare(run, *names, status=0))
    assert reports[0] == reports[1]
    assert reports[0]["b_frames"] == frames
    for name in names:
        (run.folder / name).write_bytes(content[:12])
    compare(run, *names, status=3)


def test_copies_are_checked_but_not_decoded(run):
    content = png_file((90, 70), RGB, 8, b"no Deflate stream")
    fill(run.folder, {"a.png": content, "b.png": content, "padded.png": content + b"\0"})
    assert compare(run, "a.png", "b.png", status=0)["samples"] == 90 * 70 * 3
    compare(run, "a.png", "padded.png", status=3)
    for cause, damaged in {"CRC error": flipped(content, -20), "cut short": content[:-20]}.items():
        fill(run.folder, {"a.png": damaged, "b.png": damaged})
        assert cause in run.fails(3, "compare a.png b.png")


def test_copies_are_not_held(run):
    Image.new("RGB", (2000, 2000), "red").save(run.folder / "a.png")
    (run.folder / "b.png").write_bytes((run.folder / "a.png").read_bytes())
    assert compare(run, "a.png", "b.png", "--max-memory 2M", status=0)["samples"] == 12_000_000


def test_copies_with_pages_of_several_sizes_are_read_in_full(run):
    pages = [Image.new("L", (side, side)) for side in (2, 3)]
    pages[0].save(run.folder / "a.tif", save_all=True, append_images=pages[1:])
    content = (run.folder / "a.tif").read_bytes()
    for name in ("a.tif", "-"):
        done = run(f"compare {name} a.tif --in-format tif --report -", input=content)
        (file,) = json.loads(done.stdout)["files"]
        assert (file["samples"], file["a_frames"]) == (13, 2)
