"""`compare` reads every frame, and passes no file that it read only in part."""

import io
import struct

import numpy as np
import pytest
from pictures import fill
from PIL import Image
from test_compare import WORST, compare

KINDS = ["gif", "png", "webp"]


def frames(count=4):
    return np.arange(count, dtype="u1")[:, None, None, None] * 40 + np.zeros((6, 8, 3), "u1")


def save(run, name, arrays, **options):
    first, *rest = map(Image.fromarray, arrays)
    first.save(run.folder / name, save_all=True, append_images=rest, lossless=True, **options)
    return name


@pytest.mark.parametrize("kind", KINDS)
def test_figures_and_limits_cover_all_frames(run, kind):
    a, b = frames(), frames()
    a[1, 0, 0, 0] += 3
    a[2, 4, 5, 1] += 9
    files = save(run, f"a.{kind}", a), save(run, f"b.{kind}", b)
    found = compare(run, *files, "--junit j.xml")
    assert [found[key] for key in ("frame", "a_frames", "b_frames")] == [2, 4, 4]
    assert [found[key] for key in ("differing", "max_error", "max_error_at")] == [2, 9, [4, 5, 1]]
    assert found["samples"] in (a.size, a.size // 3 * 4)  # a canvas may have alpha
    assert found["psnr"] == pytest.approx(10 * np.log10(255**2 * found["samples"] / (9 + 81)))
    assert "in frame 2 at [4, 5, 1]" in found["summary"]
    assert found["summary"] in (run.folder / "j.xml").read_text()
    for options, status in [
        ("max-differing 1", 1),
        ("max-differing 2", 0),
        ("atol 8", 1),
        ("atol 9", 0),
    ]:
        compare(run, *files, f"--{options}", status)
    assert compare(run, files[0], files[0], status=0)["frame"] is None


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("counts", "lacking"), [((2, 4), "A"), ((4, 3), "B")])
def test_another_number_of_frames_is_a_difference(run, kind, counts, lacking):
    files = [save(run, f"{count}.{kind}", frames(count)) for count in counts]
    found = compare(run, *files, "--atol 255 --diff d.png")
    assert (found["a_frames"], found["b_frames"], found["frame"]) == (*counts, min(counts))
    assert f"{lacking} lacks frame {min(counts)}" in found["summary"]
    assert (run.folder / "d.png").exists()


@pytest.mark.parametrize("kind", KINDS)
def test_durations_and_loop_counts_are_compared(run, kind):
    def animation(kind, name, duration=(50, 60, 70, 80), plays=3):
        loop = plays - 1 if kind == "gif" and plays else plays  # A GIF counts the repeats.
        return save(run, f"{name}.{kind}", frames(), duration=list(duration), loop=loop)

    for options, summary, frame in [
        ({"duration": (40, 60, 70, 80)}, "duration 40 ms against 50 ms", 0),
        ({"duration": (50, 60, 70, 900)}, "duration 900 ms against 80 ms in frame 3", 3),
        ({"plays": 2}, "loop count 2 against 3", 0),
        ({"plays": 0}, "loop count 0 against 3", 0),
    ]:
        found = compare(run, animation(kind, "a", **options), animation(kind, "b"), "--atol 255")
        assert (found["summary"], found["frame"]) == (summary, frame)
    compare(run, animation(kind, "a"), animation("png", "b"), status=0)


def test_timing_counts_only_between_animations(run):
    compare(
        run,
        save(run, "a.png", frames()[:1]),
        save(run, "b.gif", frames()[:1], duration=90),
        status=0,
    )
    once = save(run, "once.png", frames(), duration=90, loop=1)
    compare(run, once, save(run, "no_count.gif", frames(), duration=90), status=0)


@pytest.mark.parametrize(
    ("mode", "kind", "colours"),
    [
        ("CMYK", "tif", [(0, 0, 0, 255), (200, 100, 50, 255)]),
        ("CMYK", "jpg", [(0, 0, 0, 255), (200, 100, 50, 255)]),
        ("LAB", "tif", [(255, 0, 127), (255, 0, 126)]),
    ],
)
def test_other_stored_colours_with_the_same_rgb_do_not_pass(run, mode, kind, colours):
    for name, colour in zip("ab", colours, strict=True):
        Image.frombytes(mode, (8, 8), bytes(colour) * 64).save(run.folder / f"{name}.{kind}")
    Image.fromarray(run.load(f"a.{kind}")).save(run.folder / "rgb.png")
    for files in (f"a.{kind} rgb.png", f"rgb.png b.{kind}", f"a.{kind} a.{kind}"):
        run(f"compare {files}")
    assert f"compare its {mode}".lower() in run.fails(3, f"compare a.{kind} b.{kind}").lower()


@pytest.mark.parametrize("piped", [False, True])
def test_the_picture_shows_the_worst_frame(run, piped):
    a = frames()
    a[2, 0, 0] = 255
    save(run, "a.png", a)
    save(run, "b.png", frames())
    content = (run.folder / "a.png").read_bytes()
    run(f"compare {'-' if piped else 'a.png'} b.png --diff d.png", status=1, input=content)
    picture = Image.open(run.folder / "d.png")
    colours = {colour: count for count, colour in picture.getcolors()}
    assert colours[(80, 80, 80)] > picture.width * picture.height / 3
    assert WORST in colours


def test_pages_of_other_shapes_and_types(run):
    cover, page = np.zeros((6, 8), "u1"), np.zeros((3, 4), "u1")
    save(run, "b.tif", [cover, page])
    for last, summary in [
        (page + 1, "12 of 60 samples differ; largest error 1 in frame 1"),
        (page.T, "shape 4x3 against 3x4 in frame 1"),
        (page.astype("f4"), "dtype f32 against u8 in frame 1"),
    ]:
        found = compare(run, save(run, "a.tif", [cover, last]), "b.tif", "--diff d.png")
        assert (found["summary"][: len(summary)], found["frame"]) == (summary, 1)


def test_a_jpegs_second_picture_counts(run):
    save(run, "a.jpg", frames()[[0, 1]], format="MPO")
    save(run, "b.jpg", frames()[[0, 2]], format="MPO")
    assert compare(run, "a.jpg", "b.jpg")["frame"] == 1


def test_a_damaged_later_frame_is_an_error(run):
    content = (run.folder / save(run, "a.png", frames())).read_bytes()
    (run.folder / "a.png").write_bytes(content[: content.rindex(b"fdAT") + 10])
    assert "a.png" in run.fails(3, "compare a.png a.png")


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF"])
def test_unread_data_passes_only_with_the_same_bytes(run, kind):
    Image.new("RGB", (8, 6)).save(file := io.BytesIO(), kind)
    plain = file.getvalue()
    fill(run.folder, {"plain": plain, "one": plain + b"tail 1", "two": plain + b"tail 2"})
    run("compare one -", input=plain + b"tail 1")
    for files in ("one two", "one plain", "plain one"):
        assert "one: cannot compare" in run.fails(3, f"compare {files} --atol 9")
    Image.new("RGB", (8, 6), "red").save(run.folder / "red", kind)
    run("compare one red", status=1)


def test_extra_bytes_in_a_data_file_count(run):
    header = b"NDims = 2\nDimSize = 2 2\nElementType = MET_UCHAR\nElementDataFile = v.raw\n"
    for folder, data in [("a", b"12345"), ("b", b"12345"), ("c", b"12346")]:
        fill(run.folder / folder, {"v.mhd": header, "v.raw": data})
    run("compare a b")
    assert "a/v.mhd: cannot compare" in run.fails(3, "compare a c")


def test_the_distances_after_ids_count(run):
    count = 100_000  # too many to come with a pipe's header
    ids = struct.pack("<II", count, 1) + np.arange(1, count + 1, dtype="<i4").tobytes()
    files = {f"{i}.ibin": ids + np.full(count, i, "<f4").tobytes() for i in (1, 2)}
    fill(run.folder, files)
    run("compare - 1.ibin --in-format ibin", input=files["1.ibin"])
    run("compare - 1.ibin --in-format ibin", input=files["2.ibin"], status=1)
    assert compare(run, "1.ibin", "2.ibin", "--diff d.png")["frame"] == 1
