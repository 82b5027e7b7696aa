"""JPEGs through a GPU's decoder: libjpeg-turbo's pixels, and its verdict on damage."""

import functools
import io
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import contents, fill, jpeg, noise, saved, turned
from PIL import Image, ImageOps

REPORT = "--report report.json"
PHOTOGRAPHS = Path("/usr/share/backgrounds/mate/nature")
EITHER_ORDER = pytest.mark.parametrize(
    "progressive", [False, True], ids=["baseline", "progressive"]
)


def by_gpu(gpu):
    return {Path(file["input"]).name for file in gpu.report()["files"] if file["gpu_decoded"]}


def check_pixels(gpu, files, options="", mode=None):
    """Against Pillow. Returns the names that the GPU took."""
    fill(gpu.folder / "in", files)
    gpu(f"resize in --scale 1 --format npy -o out/ {gpu.decoder} {REPORT} {options}")
    for name, content in files.items():
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
        result = np.load((gpu.folder / "out" / name).with_suffix(".npy"))
        assert_array_equal(result, image.convert(mode or image.mode), name)
    return by_gpu(gpu)


def check_like_cpu(gpu, command, status=0):
    ours = gpu(f"{command} -o out/ {gpu.decoder} {REPORT}", status=status)
    theirs = gpu(f"{command} -o cpu/ --device cpu", status=status)
    assert ours.stderr == theirs.stderr
    made, expected = contents(gpu.folder / "out"), contents(gpu.folder / "cpu")
    assert made.keys() == expected.keys()
    assert [name for name in made if made[name] != expected[name]] == []
    return made


@EITHER_ORDER
def test_every_sampling_at_tiny_and_odd_sizes(gpu, rng, progressive):
    sides = [1, 2, 3, 4, 5, 6, 8, 9, 15, 16, 17, 33]
    sizes = [(w, h) for w in sides for h in sides] + [(501, 375), (2049, 3), (3, 2049)]
    files = {
        f"{kind}-{w}x{h}.jpg": jpeg(
            noise(rng, w, h, 1 if kind == "grey" else 3), sampling, progressive=progressive
        )
        for kind, sampling in [("grey", "420"), *((s, s) for s in ("420", "422", "440", "444"))]
        for w, h in sizes
    }
    assert check_pixels(gpu, files) == files.keys()


def test_qualities_restarts_and_tables(gpu, rng, sample):
    photo = np.asarray(Image.open(sample))
    arrays = {"noise": noise(rng, 331, 203), "photo": photo, "flat": np.full_like(photo, 77)}
    files = {
        f"{name}-{quality}-{restart}-{optimize}.jpg": jpeg(array, "420", quality, restart, optimize)
        for name, array in arrays.items()
        for quality in (1, 50, 100)
        for restart in (0, 1, 7, 60000)
        for optimize in (False, True)
    }
    files["trailer.jpg"] = jpeg(photo) + rng.bytes(5000) + jpeg(photo)
    files["three.jpg"] = saved(Image.open(sample), qtables=[[n] * 64 for n in (3, 9, 30)])
    files["grey.jpg"] = jpeg(np.zeros((300, 301), np.uint8), optimize=True, restart=3)
    # No block of this noise ends early, so only restart markers bring its walks into step.
    endless = {name for name in files if name.startswith(("noise-100-0-", "noise-100-60000-"))}
    assert check_pixels(gpu, files) == files.keys() - endless


def test_flat_areas_are_walked_in_few_rounds_and_other_patterns_are_given_up(gpu, rng):
    page = np.full((2000, 3000, 3), 255, np.uint8)
    page[500:520, 300:2700] = noise(rng, 2400, 20)
    squares = np.kron(np.indices((250, 376)).sum(0) % 2 * 255, np.ones((8, 8))).astype(np.uint8)
    files = {f"{s}-{o}.jpg": jpeg(page, s, optimize=o) for s in ("420", "444") for o in (0, 1)}
    pattern = {"squares.jpg": jpeg(np.dstack([squares] * 3), optimize=True)}
    assert check_pixels(gpu, files | pattern) == files.keys()


@pytest.mark.parametrize(("channels", "mode"), [("grey", "L"), ("rgb", "RGB"), ("rgba", "RGBA")])
def test_orientations_and_channels(gpu, rng, channels, mode):
    files = {
        f"{orientation}-{count}.jpg": turned(
            Image.fromarray(noise(rng, 45, 27, count)), orientation
        )
        for orientation in range(1, 9)
        for count in (1, 3)
    }
    assert check_pixels(gpu, files, f"--channels {channels}", mode) == files.keys()


def test_what_the_gpu_cannot_take_goes_to_libjpeg(gpu, rng, sample):
    image = Image.open(sample)
    files = {
        "baseline.jpg": saved(image),
        "progressive.jpg": saved(image, progressive=True),
        "grey.jpg": saved(image.convert("L")),
        "cmyk.jpg": saved(image.convert("CMYK")),
        "411.jpg": jpeg(np.asarray(image), "411"),
        "coarse.jpg": saved(image, qtables=[[300] * 64]),
        "wide.jpg": jpeg(noise(rng, 16385, 2)),
        "no end.jpg": saved(image)[:-2] + b"\xff\xff\xd9",
    }
    taken = check_pixels(gpu, files, "--channels rgb", "RGB")
    assert taken == {"baseline.jpg", "progressive.jpg", "grey.jpg"}


def test_a_file_without_its_last_scan_goes_to_libjpeg(gpu, sample):
    whole = saved(Image.open(sample), progressive=True)
    unrefined = whole[: whole.rindex(b"\xff\xda")] + b"\xff\xd9"
    fill(gpu.folder / "in", {"whole.jpg": whole, "unrefined.jpg": unrefined})
    assert len(check_like_cpu(gpu, "resize in --scale 1 --format npy")) == 2
    assert by_gpu(gpu) == {"whole.jpg"}


def test_progressive_files_of_any_quality_among_others(gpu, rng, sample):
    photo = np.asarray(Image.open(sample))
    page = np.full((1500, 1600, 3), 255, np.uint8)  # It has runs of the longest kind.
    page[:20] = noise(rng, 1600, 20)
    files = {
        f"{name}-{quality}-{restart}-{order}.jpg": jpeg(array, "420", quality, restart, True, order)
        for name, array in {"noise": noise(rng, 331, 203), "photo": photo}.items()
        for quality in (1, 50, 97)
        for restart in (0, 1, 7)
        for order in (False, True)
    }
    files["page.jpg"] = jpeg(page, progressive=True)
    files["finest.jpg"] = jpeg(noise(rng, 200, 99) // 128 * 255, "444", 100, progressive=True)
    files["trailer.jpg"] = jpeg(photo, progressive=True) + rng.bytes(5000)
    assert check_pixels(gpu, files) >= {name for name in files if "False" not in name}


# Each scan has its components, its first and last coefficient, and its shift before and after.
SCRIPTS = {
    "bands": "0 1 2: 0 0 0 0; 0: 1 8 0 0; 1: 1 63 0 0; 2: 1 63 0 0; 0: 9 63 0 0;",
    "chroma together": "0: 0 0 0 0; 1 2: 0 0 0 1; 0: 1 63 0 0; 1: 1 63 0 0; 2: 1 63 0 0;"
    "1 2: 0 0 1 0;",
    "luma and one": "0 2: 0 0 0 0; 1: 0 0 0 0; 2: 1 63 0 0; 1: 1 63 0 0; 0: 1 63 0 0;",
    "luma and other": "2: 0 0 0 0; 0 1: 0 0 0 0; 2: 1 63 0 0; 1: 1 63 0 0; 0: 1 63 0 0;",
    "many bits": "0 1 2: 0 0 0 2; 0: 63 63 0 0; 0: 1 62 0 3; 1: 1 63 0 1; 2: 1 63 0 0; 0: 1 9 3 2;"
    "0: 10 62 3 2; 0: 1 62 2 1; 0 1 2: 0 0 2 1; 0: 5 62 1 0; 0: 1 4 1 0; 1: 1 63 1 0;"
    "0 1 2: 0 0 1 0;",
}


def test_other_orders_of_scans(gpu, sample):
    if not shutil.which("jpegtran"):
        pytest.skip("jpegtran is not installed")
    photo = np.asarray(Image.open(sample))[:201, :231]
    files = {}
    for name, script in SCRIPTS.items():
        (gpu.folder / "script").write_text(script)
        for sampling, rows in (("420", "0"), ("422", "1"), ("444", "2")):
            command = ["jpegtran", "-scans", gpu.folder / "script", "-restart", rows]
            files[f"{name}-{rows}.jpg"] = subprocess.check_output(
                command, input=jpeg(photo, sampling)
            )
    assert check_pixels(gpu, files) == files.keys()


def with_segments(content, change):
    """`change` takes a header segment's marker and body, and returns the new body."""
    made, at, marker = content[:2], 2, 0
    while marker != 0xDA:
        marker, length = content[at + 1], int.from_bytes(content[at + 2 : at + 4], "big")
        body = bytes(change(marker, bytearray(content[at + 4 : at + 2 + length])))
        made += bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2, "big") + body
        at += 2 + length
    return made + content[at:]


def test_unusual_headers(gpu, sample):
    def wide_steps(marker, body):
        if marker != 0xDB:
            return body
        return bytes([body[0] | 0x10]) + np.array(body[1:], ">u2").tobytes()

    def other_ids(marker, body):
        if places := {0xC0: slice(6, 15, 3), 0xDA: slice(1, 7, 2)}.get(marker):
            body[places] = b"RGB"
        return body

    def halved_grey(marker, body):
        return body[:7] + b"\x22" + body[8:] if marker == 0xC0 else body

    photo = np.asarray(Image.open(sample))
    files = {
        "steps.jpg": with_segments(jpeg(photo), wide_steps),
        "ids.jpg": with_segments(jpeg(photo, "444"), other_ids),
        "grey.jpg": with_segments(jpeg(photo[..., 0]), halved_grey),
        "extended.jpg": jpeg(photo).replace(b"\xff\xc0", b"\xff\xc1", 1),
        "thumbnail.jpg": saved(Image.open(sample), comment=jpeg(photo[:9, :9])),
    }
    assert "thumbnail.jpg" in check_pixels(gpu, files)


@EITHER_ORDER
def test_a_truncated_file_fails_wherever_it_ends(gpu, rng, sample, progressive):
    photo = np.asarray(Image.open(sample))
    coded = functools.partial(jpeg, progressive=progressive)
    wholes = [coded(photo), coded(photo, "444", restart=5), coded(photo[..., 0]), coded(photo * 0)]
    files = {}
    for i, whole in enumerate(wholes):
        files[f"{i}.jpg"] = whole
        last_restart = max(whole.rfind(bytes([0xFF, 0xD0 + n])) for n in range(8))
        cuts = [*rng.integers(700, len(whole) - 4, 20), len(whole) - 4, max(last_restart, 700)]
        for cut in cuts:
            files[f"{i}-{cut}.jpg"] = whole[:cut]
            files[f"{i}-{cut}-ended.jpg"] = whole[:cut] + b"\xff\xd9"
    fill(gpu.folder / "in", files)
    made = check_like_cpu(gpu, "resize in --scale 0.5", status=3)
    assert made.keys() == by_gpu(gpu) == {f"{i}.jpg" for i in range(len(wholes))}


@EITHER_ORDER
def test_damage_within_a_scan_gets_libjpegs_verdict(gpu, rng, sample, progressive):
    photo = np.asarray(Image.open(sample))
    files = {}
    for restart in (0, 4):
        whole = jpeg(photo, restart=restart, progressive=progressive)
        for at in rng.integers(700, len(whole) - 1200, 15):
            middles = {
                "hole": b"",
                "zeros": bytes(1024),
                "ones": b"\xff\0" * 512,
                "marker": b"\xff\xd3",
            }
            for name, middle in middles.items():
                files[f"{restart}-{at}-{name}.jpg"] = whole[:at] + middle + whole[at + 1024 :]
    fill(gpu.folder / "in", files)
    check_like_cpu(gpu, "resize in --scale 1 --format npy", status=3)
    assert gpu.report()["totals"]["failed"] > len(files) / 2


@pytest.mark.parametrize(
    "command",
    [
        "resize --size 200x200 --fit inside",
        "resize --size 64x64 --fit pad --format npy --dtype f16 --gain 1/255 --out-layout chw",
        "warp --rotate 7 --then resize --scale 0.3 --then convolve --kernel sharpen --format png",
    ],
)
def test_the_corpus_and_photographs_give_the_cpus_files(gpu, corpus, command):
    folder = gpu.folder / "in"
    for part in ("jpeg", "jpeg-orientation", "photos"):
        shutil.copytree(corpus / part, folder / part)
    for photograph in sorted(PHOTOGRAPHS.glob("*.jpg"))[:2]:
        shutil.copy(photograph, folder)
    made = check_like_cpu(gpu, f"{command} -r in")
    assert len(made) > len(by_gpu(gpu)) > len(made) / 2


def test_the_report_of_a_chain_that_stays_on_the_gpu(gpu, sample):
    fill(gpu.folder / "in", {f"{i}.jpg": sample.read_bytes() for i in range(3)})
    chain = "resize --scale 0.5 --then convolve --kernel sharpen"
    gpu(f"{chain} in --format png -o out/ {gpu.decoder} {REPORT}")
    report = gpu.report()
    assert (report["exact"], report["device"]["kind"]) == (True, "cuda")
    assert (report["totals"]["on_gpu"], report["totals"]["gpu_decoded"]) == (3, 3)
    for file in report["files"]:
        assert file["device"] == "cuda:0"
        assert [op["op"] for op in file["ops"]] == ["resize", "convolve"]
        times = [file[f"{stage}_ms"] for stage in ("read", "upload", "download", "write")]
        assert min(times + [op["kernel_ms"] for op in file["ops"]]) > 0


@pytest.mark.parametrize("quality", [1, 60, 90, 91, 100])
def test_the_gpu_encodes_libjpegs_bytes(gpu, rng, sample, quality):
    sides = [1, 2, 7, 8, 9, 16, 17, 24, 26]
    sizes = [(w, h) for w in sides for h in sides] + [(501, 203), (3001, 5)]
    files = {f"{w}x{h}x{c}.jpg": jpeg(noise(rng, w, h, c), "444") for w, h in sizes for c in (1, 3)}
    files["extremes.jpg"] = jpeg(noise(rng, 99, 99) // 128 * 255, "444", 100)
    files["squares.jpg"] = jpeg(
        np.kron(noise(rng, 9, 9, 1) // 128 * 255, np.ones((8, 8), np.uint8))
    )
    files["profile.jpg"] = saved(Image.open(sample), icc_profile=rng.bytes(70000))
    fill(gpu.folder / "in", files)
    check_like_cpu(gpu, f"resize in --scale 1 --quality {quality}")
    assert all(file["gpu_encoded"] for file in gpu.report()["files"])


def test_what_the_gpu_cannot_encode_goes_to_libjpeg(gpu, rng):
    fill(gpu.folder / "in", {"a.jpg": jpeg(noise(rng, 830, 830), "444", 100)})
    for options in ("--scale 1 --quality 100", "--size 16385x2"):
        check_like_cpu(gpu, f"resize in {options}")
        assert not gpu.report()["files"][0]["gpu_encoded"]


def test_the_gpu_encodes_what_had_alpha(gpu, rng):
    fill(gpu.folder / "in", {"a.jpg": jpeg(noise(rng, 80, 60))})
    check_like_cpu(gpu, "resize in --size 64x64 --fit pad --channels rgba --background #ff000080")
    assert gpu.report()["files"][0]["gpu_encoded"]


def test_ids_go_with_pictures_that_the_gpu_decodes(gpu, rng):
    fill(gpu.folder / "in", {f"{i}.jpg": jpeg(noise(rng, 20, 10)) for i in range(5)})
    np.save(gpu.folder / "c.npy", rng.random((4, 3), np.float32) * 255)
    np.save(gpu.folder / "ids.npy", rng.integers(0, 4, (10, 20)))
    for options in ("", "--ids ids.npy"):
        check_like_cpu(gpu, f"residual in --centroids c.npy --format npy {options}")
        assert gpu.report()["totals"]["gpu_decoded"] == 5


def test_a_decoder_that_is_wrong_is_not_used(simulated, sample):
    simulated.env["SIMULATED_ERROR"] = "1"
    message = simulated.fails(4, "resize --scale 1 -o out.png --jpeg-decoder cuda", sample)
    assert "libjpeg's pixels" in message


@EITHER_ORDER
def test_any_flipped_bit_gives_the_cpus_result(gpu, rng, sample, progressive):
    files = {}
    for restart in (0, 3):
        whole = jpeg(
            np.asarray(Image.open(sample))[:96, :128], restart=restart, progressive=progressive
        )
        for at in {*range(20, 160), *rng.integers(177, len(whole), 400)}:
            flipped = whole[at] ^ 1 << rng.integers(8)
            files[f"{restart}-{at}.jpg"] = whole[:at] + bytes([flipped]) + whole[at + 1 :]
    fill(gpu.folder / "in", files)
    made = check_like_cpu(gpu, "resize in --scale 1 --format raw", status=3)
    assert len(made) > len(by_gpu(gpu)) > len(files) / (10 if progressive else 4)


@pytest.mark.parametrize(("quality", "fits"), [(90, True), (100, False)])
def test_the_gpu_encodes_what_the_host_decoded(gpu, rng, quality, fits):
    Image.fromarray(noise(rng, 830, 830)).save(gpu.folder / "a.png")
    command = f"resize a.png --scale 1 --quality {quality} --format jpg -o -"
    assert gpu(f"{command} --report report.json").stdout == gpu(f"{command} --device cpu").stdout
    assert gpu.report()["files"][0]["gpu_encoded"] == fits
