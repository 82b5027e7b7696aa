"""What --in-place may lose, and what a new file takes over from the one that it replaces."""

import os
import resource
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

NOBODY = 65534
ARTIST = 0x13B
ORIENTATION = 0x112

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


def photograph(path, sample, tags):
    exif = Image.Exif()
    exif.update(tags)
    Image.open(sample).resize((64, 48)).save(path, exif=exif)
    return path


def is_refused(run, path, options, loss):
    before = path.read_bytes()
    message = run.fails(3, f"{options} {path.name} --in-place -o {path.name}")
    assert f"{path.name}: --in-place would lose" in message
    assert loss in message
    assert path.read_bytes() == before
    run(f"{options} {path.name} --in-place --force -o {path.name}")
    return path.read_bytes() != before


@pytest.mark.parametrize(
    "options",
    [
        "resize --size 4000x4000 --fit inside --no-enlarge",
        "resize --scale 1 --channels rgb --dtype u8 --gain 1",
        "warp --rotate 0 --then convolve --kernel 1",
        "resize --scale 1 --force",
    ],
)
def test_a_file_that_would_not_change_is_not_rewritten(run, sample, options):
    path = photograph(run.folder / "a.jpg", sample, {ARTIST: "someone", ORIENTATION: 6})
    before = path.read_bytes(), path.stat().st_ino
    run(f"{options} a.jpg --in-place -o a.jpg --report report.json")
    assert (path.read_bytes(), path.stat().st_ino) == before
    assert run.report()["files"][0]["error"] == "it would not change"


@pytest.mark.parametrize(
    "options",
    [
        "resize --scale 1 --quality 30",
        "resize --scale 1 --channels grey",
        "resize --scale 1 --bias 9",
        "resize --crop 63x48+0+0",
        "warp --rotate 180",
        "warp --translate 1,0",
        "convolve --kernel 0.5",
    ],
)
def test_any_other_file_is(run, sample, options):
    path = photograph(run.folder / "a.jpg", sample, {})
    run(f"{options} a.jpg -o expected.jpg")
    run(f"{options} a.jpg --in-place")
    assert path.read_bytes() == (run.folder / "expected.jpg").read_bytes()


def test_a_result_with_the_same_bytes_leaves_the_file_alone(run):
    np.save(path := run.folder / "flat.npy", np.full((8, 8), 5, np.uint8))
    before = path.stat().st_ino
    run("convolve flat.npy --kernel box:3 --in-place -o flat.npy")
    assert path.stat().st_ino == before


def test_a_gpu_decoder_follows_the_same_rule(gpu, sample):
    (folder := gpu.folder / "in").mkdir()
    tagged = photograph(folder / "tagged.jpg", sample, {ARTIST: "someone"})
    tagged.write_bytes(tagged.read_bytes() + b"a video")
    Image.open(sample).resize((16, 12)).save(small := folder / "small.jpg")
    plain = photograph(folder / "plain.jpg", sample, {ARTIST: "someone"})
    before = tagged.read_bytes(), small.read_bytes()
    command = f"resize in --size 32x32 --fit inside --no-enlarge --in-place -o in {gpu.decoder}"
    gpu(f"{command} --report report.json", status=3, env={**gpu.env, "TMPDIR": str(gpu.folder)})
    assert (tagged.read_bytes(), small.read_bytes()) == before
    assert Image.open(plain).size == (32, 24)
    assert Image.open(plain).getexif()[ARTIST] == "someone"
    assert gpu.report()["totals"]["gpu_decoded"] == 1


def test_lossless_samples_are_not_replaced_by_lossy_ones(run, sample):
    picture = Image.open(sample).resize((64, 48))
    picture.save(path := run.folder / "a.webp", lossless=True)
    run("resize a.webp --crop 32x32+0+0 --in-place")
    assert Image.open(path).tobytes() == picture.crop((0, 0, 32, 32)).tobytes()
    for name, loss in (("a.jpg", "its exact samples"), ("a.gif", "its exact colours")):
        picture.save(run.folder / name, "PNG")
        assert loss in run.fails(3, f"resize {name} --scale 0.5 --in-place -o {name}")


@pytest.mark.parametrize(
    ("mode", "name", "loss"),
    [("RGBA", "a.ppm", "its alpha"), ("I;16", "a.jpg", "u16"), ("RGB", "a.ppm", "colour profile")],
)
def test_a_misnamed_file_loses_what_its_name_cannot_hold(run, mode, name, loss):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    options = {"icc_profile": profile} if mode == "RGB" else {}
    Image.new(mode, (8, 8)).save(run.folder / name, "png", **options)
    assert is_refused(run, run.folder / name, "resize --scale 0.5", loss)


def test_precision_is_lost_only_on_request(run, rng):
    np.save(path := run.folder / "points.npy", rng.random((5, 3)))
    assert is_refused(run, path, "encode --bands 1", "precision of its f64")
    np.save(path, rng.random((5, 3)))
    run("encode --bands 1 --dtype f32 points.npy --in-place")


@pytest.mark.parametrize(
    ("dtype", "options", "narrows"),
    [
        ("f8", "convolve --kernel gaussian:1 --method fft", False),
        ("i8", "resize --scale 0.5", True),
        ("i8", "resize --scale 1 --bias 1", True),
        ("f8", "convolve --kernel gaussian:1", False),
        ("i4", "resize --scale 1 --bias 1", False),
        ("i8", "resize --scale 2 --filter nearest --dtype i64 --then warp --rotate 90", False),
    ],
)
def test_wide_samples_are_not_replaced_by_way_of_a_narrower_type(run, dtype, options, narrows):
    np.save(path := run.folder / "ids.npy", ids := 614454277 + np.eye(6, dtype=dtype))
    run("warp ids.npy --rotate 180 --then resize --scale 2 --filter nearest --in-place")
    assert np.array_equal(np.load(path), ids.repeat(2, 0).repeat(2, 1))
    if narrows:
        assert is_refused(run, path, options, "the precision of its")
    else:
        run(f"{options} ids.npy --in-place")
        rounding = 1e-5 if "fft" in options else 0  # Float32 would lose 5.
        assert -rounding <= np.load(path).min() - ids.min() <= 1


def test_a_header_does_not_take_over_another_file(run, sitk):
    sitk.WriteImage(sitk.Image(4, 4, sitk.sitkUInt8), run.folder / "x.mhd", useCompression=True)
    (run.folder / "x.raw").write_text("precious")
    assert "x.raw, which is not its" in run.fails(3, "resize x.mhd --scale 2 --in-place -o x.mhd")
    assert (run.folder / "x.raw").read_text() == "precious"


def test_a_file_that_cannot_be_written_costs_only_itself(run):
    (folder := run.folder / "in").mkdir()
    for name in ("a.bmp", "b.png"):
        Image.new("RGB", (8, 8)).save(folder / name)
    env = {**run.env, "TMPDIR": str(run.folder)}
    done = run("resize in --scale 0.5 --in-place --force", status=3, env=env)
    assert b"in/a.bmp: --in-place cannot write bmp" in done.stderr
    assert {x.name: Image.open(x).width for x in folder.iterdir()} == {"a.bmp": 8, "b.png": 4}


def test_a_data_file_is_not_replaced_under_its_header(run, sitk):
    sitk.WriteImage(sitk.Image(4, 4, sitk.sitkUInt8), run.folder / "x.mhd")
    assert "its header" in run.fails(3, "resize x.mhd --scale 2 --in-place -o x.raw")
    assert (run.folder / "x.raw").stat().st_size == 16


def test_standard_input_is_an_input_too(run, sample):
    path = photograph(run.folder / "a.jpg", sample, {})
    path.write_bytes(path.read_bytes() + b"a video")
    for status, more in [(2, ""), (3, "--in-place")]:
        with open(path, "rb") as file:
            assert "--in-place" in run.fails(
                status, f"resize - --scale 2 -o a.jpg {more}", stdin=file
            )


@needs_root
def test_the_owner_the_mode_and_the_attributes_are_kept(run, sample):
    path = photograph(run.folder / "a.jpg", sample, {})
    os.chown(path, NOBODY, 42)
    path.chmod(0o2750)
    try:
        os.setxattr(path, "user.xdg.tags", b"holiday")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    run("resize a.jpg --scale 0.5 --in-place -o a.jpg")
    status = path.stat()
    assert Image.open(path).size == (32, 24)
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (NOBODY, 42, 0o2750)
    assert os.getxattr(path, "user.xdg.tags") == b"holiday"


@pytest.mark.parametrize("arguments", ["a.jpg --in-place --force", "b.jpg"])
def test_a_read_only_file_is_not_replaced(run, sample, arguments):
    for name in ("b.jpg", "a.jpg"):
        path = photograph(run.folder / name, sample, {})
    path.chmod(0o444)
    assert "a.jpg: it is read-only" in run.fails(3, f"resize {arguments} --scale 0.5 -o a.jpg")
    assert Image.open(path).size == (64, 48)


@pytest.fixture
def as_nobody(run):
    """In a folder that anyone can reach. The program is started through an open descriptor."""
    with tempfile.TemporaryDirectory() as folder, open(run.path, "rb") as program:
        run.folder = Path(folder)
        run.folder.chmod(0o777)
        yield {
            "user": NOBODY,
            "group": NOBODY,
            "extra_groups": [],
            "executable": f"/proc/self/fd/{program.fileno()}",
            "pass_fds": [program.fileno()],
            "env": {**run.env, "ASAN_OPTIONS": "detect_leaks=0"},
        }


@needs_root
def test_another_users_file_does_not_change_hands(run, sample, as_nobody):
    path = photograph(run.folder / "a.jpg", sample, {})
    path.chmod(0o666)
    command = "resize a.jpg --scale 0.5 --in-place -o a.jpg"
    assert "belongs to another user" in run.fails(3, command, **as_nobody)
    assert (path.stat().st_uid, Image.open(path).size) == (0, (64, 48))
    run(f"{command} --force", **as_nobody)
    assert Image.open(path).size == (32, 24)


@needs_root
def test_reserved_blocks_are_not_free(run, as_nobody):
    disk = os.statvfs(run.folder)
    reserved = (disk.f_bfree - disk.f_bavail) * disk.f_frsize
    if reserved < 1 << 30:
        pytest.skip("this disk reserves too little for root")
    side = int((disk.f_bavail * disk.f_frsize + reserved / 2) ** 0.5)
    np.save(run.folder / "a.npy", np.zeros((2, 2), np.uint8))

    def limit():  # It spares the disk if the check is wrong.
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    command = f"resize a.npy --size {side}x{side} --filter nearest -o b.npy"
    assert "its disk has only" in run.fails(3, command, preexec_fn=limit, **as_nobody)


def test_a_dangling_link_is_followed(run, sample):
    (run.folder / "out").mkdir()
    (run.folder / "out" / "link.png").symlink_to("../other.png")
    (run.folder / "other.png").symlink_to("store/real.png")
    run("resize --size 4x4 -o out/link.png", sample)
    assert (run.folder / "out" / "link.png").is_symlink()
    assert Image.open(run.folder / "store" / "real.png").size == (4, 4)


@pytest.mark.parametrize(
    ("links", "arguments"),
    [
        ({"out/a/x.png": "../../old.png", "out/b/x.png": "../../old.png"}, "in -r -o out"),
        ({"out/a/x.png": "../../new.png", "out/b/x.png": "../../new.png"}, "in -r -o out"),
        ({"out/a/x.png": "../b/x.png"}, "in -r -o out"),
        ({"out/a/y.png": "gone", "out/b": "a"}, "in -r -o out"),
        ({"r.json": "old.png"}, "in/a/x.png -o old.png --report r.json"),
        ({"r.json": "out/a/x.png"}, "in -r -o out --report r.json"),
    ],
)
def test_outputs_that_lead_to_one_file_are_refused(run, links, arguments):
    for name in ("in/a/x.png", "in/b/x.png", "old.png"):
        (run.folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4)).save(run.folder / name)
    for name, target in links.items():
        (run.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (run.folder / name).symlink_to(target)
    message = run.fails(2, f"resize --scale 2 {arguments}")
    assert "lead to one file" in message or "both name" in message


def with_closed(run, command, *descriptors):
    def close():
        for descriptor in descriptors:
            os.close(descriptor)

    arguments = [run.path, *command.split()]
    return subprocess.run(arguments, cwd=run.folder, env=run.env, preexec_fn=close).returncode


@pytest.mark.parametrize("closed", [(2,), (0, 1, 2)])
def test_a_message_does_not_land_in_an_output(run, closed):
    (run.folder / "in").mkdir()
    Image.new("L", (64, 64), 7).save(run.folder / "in" / "a.png")
    (run.folder / "in" / "b.png").write_text("damaged")
    Image.new("L", (64, 64), 9).save(run.folder / "in" / "c.png")
    command = "resize in --scale 1 --stack --drop-failed --report report.json -o all.npy"
    assert with_closed(run, command, *closed) == 3
    assert [np.unique(row).tolist() for row in np.load(run.folder / "all.npy")] == [[7], [9]]
    assert run.report()["totals"]["rows"] == 2


@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_a_picture_does_not_land_in_the_report(run, sample, output):
    shutil.copy(sample, run.folder / "a.jpg")
    assert with_closed(run, f"resize a.jpg --scale 0.1 -o {output} --report report.json", 1) == 3
    assert run.report()["totals"]["failed"] == 1
