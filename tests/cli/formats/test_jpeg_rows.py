"""Large JPEGs on the CPU, which are decoded and encoded beside the kernels, a piece at a time."""

import io
import itertools

import numpy as np
import pytest
from pictures import jpeg, noise, saved, turned
from PIL import Image, ImageOps

WIDTH, HEIGHT = 1301, 1903


@pytest.fixture(scope="module")
def photo():
    blots = np.random.default_rng(8).integers(0, 256, (HEIGHT // 9, WIDTH // 9, 3), np.uint8)
    return Image.fromarray(blots).resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR)


def decoded(content):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "command",
    [
        "resize --scale 0.3",
        "resize --crop 700x900+300+500 --then resize --scale 2",
        "convolve --kernel gaussian:1",
        "warp --rotate 30 --expand",
    ],
)
def test_the_file_is_what_pillow_makes_of_the_whole(run, photo, command, threads):
    (run.folder / "in.jpg").write_bytes(content := saved(photo))
    run(f"{command} in.jpg -o out.jpg --threads {threads} --report report.json")
    assert run.report()["files"][0]["pieces"] > 1
    np.save(run.folder / "in.npy", decoded(content))
    run(f"{command} in.npy -o whole.npy --repeat 2")
    expected = saved(Image.fromarray(np.load(run.folder / "whole.npy")), quality=90)
    assert np.array_equal(decoded((run.folder / "out.jpg").read_bytes()), decoded(expected))


def test_pieces_need_not_be_whole_rows(run, photo):
    (run.folder / "in.jpg").write_bytes(content := saved(photo))
    run("resize in.jpg --scale 1 --gain 1 --bias 0 --max-memory 3M -o out.jpg --report report.json")
    assert run.report()["files"][0]["pieces"] > 1
    expected = saved(Image.fromarray(decoded(content)), quality=90)
    assert np.array_equal(decoded((run.folder / "out.jpg").read_bytes()), decoded(expected))


@pytest.mark.parametrize(("orientation", "progressive"), [(1, True), (3, False), (6, False)])
def test_any_order_of_storage(run, photo, orientation, progressive):
    content = turned(photo, orientation, progressive=progressive)
    (run.folder / "in.jpg").write_bytes(content)
    assert np.array_equal(run.load("in.jpg"), decoded(content))


def test_a_picture_can_be_larger_than_the_cap(run, photo):
    (run.folder / "in.jpg").write_bytes(content := saved(photo))
    assert np.array_equal(run.load("in.jpg", "--scale 1 --max-memory 2M"), decoded(content))


def test_a_change_of_channels_streams_too(run, photo):
    (run.folder / "in.jpg").write_bytes(content := saved(photo))
    grey = Image.fromarray(decoded(content)).convert("L")
    assert np.array_equal(run.load("in.jpg", "--scale 1 --channels grey --max-memory 2M"), grey)


@pytest.mark.parametrize("work", ["--scale 1", "--crop 100x100+0+0"])
@pytest.mark.parametrize("output", ["out.jpg", "- --format jpg", "in.jpg --in-place --quality 80"])
def test_damage_near_the_end_leaves_nothing(run, photo, work, output):
    (run.folder / "in.jpg").write_bytes(content := saved(photo)[:-5000])
    assert "in.jpg: damaged" in run.fails(3, f"resize in.jpg {work} --threads 3 -o {output}")
    assert (run.folder / "in.jpg").read_bytes() == content


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_each_sampling_and_restart_interval_gives_libjpegs_pixels(run, rng, photo, threads):
    array = np.asarray(photo)
    page = np.full_like(array, 255)
    page[900:920] = array[:20]
    pictures = [array[:999], array[:700, :, 0], page, noise(rng, 1025, 513), array[:, :65]]
    for picture, (sampling, restart, quality) in itertools.product(
        pictures, [("420", 0, 92), ("420", 5, 30), ("422", 82, 75), ("440", 0, 1), ("444", 1, 100)]
    ):
        content = jpeg(picture, sampling, quality, restart, optimize=bool(restart))
        (run.folder / "in.jpg").write_bytes(content)
        assert np.array_equal(
            run.load("in.jpg", f"--scale 1 --threads {threads}"), decoded(content)
        )
        part = run.load("in.jpg", f"--crop 60x35+3+{16 * threads + 303} --threads {threads}")
        assert np.array_equal(part, decoded(content)[16 * threads + 303 :][:35, 3:63])


@pytest.mark.parametrize("quality", [1, 50, 90, 91, 100])
def test_the_scan_has_libjpegs_bytes(run, rng, photo, quality):
    array = np.asarray(photo)
    sizes = [(64, 1), (71, 9), (128, 16), (137, 23), (257, 31), (1301, 999)]
    pictures = [array[:h, :w] for w, h in sizes] + [
        array[:333, :, 1],
        noise(rng, 520, 300) // 128 * 255,
    ]
    for picture in pictures:
        np.save(run.folder / "in.npy", picture)
        ours = run(f"resize in.npy --scale 1 --quality {quality} --threads 5 --format jpg -o -")
        theirs = saved(
            Image.fromarray(picture),
            quality=quality,
            subsampling=2 * (quality < 91 and picture.ndim == 3),
        )
        assert ours.stdout.split(b"\xff\xda")[-1] == theirs.split(b"\xff\xda")[-1]


@pytest.mark.parametrize("threads", [1, 4])
def test_a_flaw_that_libjpeg_passes_over_gives_its_pixels(run, photo, threads):
    whole = jpeg(np.asarray(photo), restart=40)
    late = whole.rindex(b"\xff\xd3")
    for content in (
        whole[:late] + b"\xff\xff" + whole[late:],
        whole[:late] + b"spare" + whole[late:],
    ):
        (run.folder / "in.jpg").write_bytes(content)
        assert np.array_equal(run.load("in.jpg", f"--scale 1 --threads {threads}"), decoded(whole))
