"""PNGs through a GPU's decoder and packer: the host's pixels, bytes and verdict on damage."""

import io
import json
import shutil
import zlib

import numpy as np
import pytest
from containers import png_chunk
from numpy.testing import assert_array_equal
from pictures import fill, jpeg, noise
from PIL import Image
from test_gpu_jpeg import REPORT, by_gpu, check_like_cpu
from test_packing import PICTURES, banded, smooth
from test_png_rows import KINDS, RGB, filtered, flipped, png_file, random_png

TO_SAMPLES = "resize in --scale 1 --format npy"


@pytest.fixture
def gpu(gpu):
    gpu.decoder = "--png-decoder cuda"
    return gpu


def by_pillow(samples, **options):
    file = io.BytesIO()
    Image.fromarray(samples).save(file, "PNG", **options)
    return file.getvalue()


def check_pixels(gpu, cases):
    """`cases` has each file's bytes and pixels. Returns the names that the GPU took."""
    fill(gpu.folder / "in", {name: content for name, (content, _) in cases.items()})
    gpu(f"{TO_SAMPLES} -o out/ {gpu.decoder} {REPORT}")
    for name, (_, expected) in cases.items():
        result = np.load((gpu.folder / "out" / name).with_suffix(".npy"))
        assert_array_equal(np.atleast_3d(result), expected, name)
    return by_gpu(gpu)


def test_every_kind_of_pixel_and_filter(gpu, rng):
    cases = {
        f"{kind}-{depth}-{transparent}-{size[1]}.png": random_png(
            rng, size, kind, depth, transparent
        )
        for kind, depth in KINDS
        for transparent in (False, True)
        for size in [(1, 1), (41, 37), (3, 24 * 8)]
    }
    cases["wide.png"] = random_png(rng, (3, 4500), RGB, 8, False)
    cases["tall.png"] = random_png(rng, (700, 2), RGB, 16, True)
    assert check_pixels(gpu, cases) == cases.keys()


def test_every_way_of_packing(gpu):
    samples = banded((240, 301, 3)).astype(np.uint8)
    rows = filtered(samples, 8, [4, 1, 4, 2, 3, 0])
    streams = {}
    for level, strategy in [(0, 0), (1, 0), (9, 0), *((6, s) for s in range(1, 5))]:
        packer = zlib.compressobj(level, strategy=strategy)
        streams[f"{level}-{strategy}.png"] = packer.compress(rows) + packer.flush()
    packer = zlib.compressobj()
    parts = [rows[at : at + 20001] for at in range(0, len(rows), 20001)]
    flushed = [packer.compress(part) + packer.flush(zlib.Z_SYNC_FLUSH) for part in parts]
    streams["flushed.png"] = b"".join(flushed) + packer.flush()
    cases = {
        name: (png_file(samples.shape, RGB, 8, each), samples) for name, each in streams.items()
    }
    # The codes of its noise have nearly one length, so a GPU may give those up.
    assert check_pixels(gpu, cases) >= {"0-0.png", "1-0.png", "9-0.png", "flushed.png"}


def test_the_longest_and_farthest_matches(gpu, rng):
    flat = np.zeros((900, 1000, 3), np.uint8)
    far = np.tile(rng.integers(0, 8, (100, 108, 3), np.uint8), (6, 1, 1))  # 32,500 bytes apart
    cases = {
        f"{name}.png": (png_file(s.shape, RGB, 8, zlib.compress(filtered(s, 8, [0]), 9)), s)
        for name, s in {"flat": flat, "far": far}.items()
    }
    assert check_pixels(gpu, cases) == cases.keys()


def test_what_the_gpu_cannot_take_goes_to_the_host(gpu, rng):
    samples = noise(rng, 9, 7)
    rows = filtered(samples, 8, [1])
    cases = {
        "usual.png": (by_pillow(samples), samples),
        "interlaced.png": random_png(rng, (9, 9), RGB, 8, False, interlaced=True),
        "long.png": random_png(rng, (1, 16385), RGB, 8, False),
        "spare-rows.png": (png_file(samples.shape, RGB, 8, zlib.compress(rows * 2)), samples),
        "spare-bytes.png": (
            png_file(samples.shape, RGB, 8, zlib.compress(rows) + b"more"),
            samples,
        ),
        "a-jpeg.png": (jpeg(flat := np.full((8, 8, 3), 128, np.uint8)), flat),
    }
    assert check_pixels(gpu, cases) == {"usual.png"}


def test_many_tiny_blocks_give_the_right_pixels_on_either_side(gpu):
    samples = smooth((2000, 10, 3), 3).astype(np.uint8)
    packer, rows = zlib.compressobj(), filtered(samples, 8, [2])
    parts = [rows[at : at + 31] for at in range(0, len(rows), 31)]
    stream = b"".join(packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH) for part in parts)
    check_pixels(
        gpu, {"a.png": (png_file(samples.shape, RGB, 8, stream + packer.flush()), samples)}
    )


def test_damage_gets_the_hosts_verdict(gpu, rng):
    samples = banded((40, 61, 3)).astype(np.uint8)
    rows = filtered(samples, 8, [4, 1])
    fixed = zlib.compressobj(strategy=zlib.Z_FIXED)
    streams = [zlib.compress(rows), zlib.compress(rows, 0), fixed.compress(rows) + fixed.flush()]

    def pack(stream, **more):
        return png_file(samples.shape, RGB, 8, stream, **more)

    files = {
        "sound": pack(streams[0]),
        "checksum": pack(flipped(streams[0], -1)),
        "chunk": flipped(pack(streams[0]), -13),
        "end": flipped(pack(streams[0]), -1),
        "critical": pack(streams[0], after=png_chunk(b"ABCD", b"")),
        "short": pack(zlib.compress(rows[:-1])),
        "filter": pack(zlib.compress(rows[:-184] + b"\5" * 184)),
        "empty": pack(b""),
    }
    for i in range(90):
        stream = bytearray(streams[i % 3])
        stream[rng.integers(0, 70 if i % 2 else len(stream))] ^= 1 << rng.integers(8)
        files[f"flipped-{i}"] = pack(stream)
    for i in range(12):
        files[f"cut-{i}"] = pack(streams[i % 3][: rng.integers(len(streams[0]))])
        files[f"random-{i}"] = pack(b"\x78\1" + bytes([2 + 2 * (i % 2)]) + rng.bytes(3000))
    fill(gpu.folder / "in", {f"{name}.png": content for name, content in files.items()})
    assert "sound.npy" in check_like_cpu(gpu, TO_SAMPLES, status=3)
    assert gpu.report()["totals"]["failed"] > 100


@pytest.mark.parametrize(
    "command", [TO_SAMPLES, "resize in --scale 1.5", "resize in --scale 2 --filter nearest"]
)
def test_the_corpus_gives_the_cpus_files(gpu, corpus, command):
    (gpu.folder / "in").mkdir()
    for file in (corpus / "png").rglob("*.png"):
        shutil.copy(file, gpu.folder / "in")
    assert len(check_like_cpu(gpu, command)) > 100
    assert len(by_gpu(gpu)) > 80


def test_pictures_of_both_formats_stay_on_the_gpu_together(gpu, rng):
    files = {
        f"{name}.png": by_pillow(PICTURES[name]()) for name in ("text", "dither", "photograph")
    }
    for i in range(40):
        samples = smooth((*rng.integers(1, 150, 2), 3), i % 5).astype(np.uint8)
        files[f"{i}.png" if i % 4 else f"{i}.jpg"] = (by_pillow if i % 4 else jpeg)(samples)
    exif = Image.Exif()
    exif.update({0x112: 6, 0x13B: "An artist"})
    files["turned.png"] = by_pillow(samples, exif=exif, dpi=(300, 150))
    fill(gpu.folder / "in", files)
    check_like_cpu(gpu, "convolve in --kernel sharpen")
    assert all(file["gpu_decoded"] and file["gpu_encoded"] for file in gpu.report()["files"])


@pytest.mark.parametrize("level", [0, 6])
def test_other_levels_are_packed_on_the_host(gpu, rng, level):
    fill(gpu.folder / "in", {"a.png": by_pillow(noise(rng, 40, 30))})
    check_like_cpu(gpu, f"resize in --scale 2 --compression {level}")
    (file,) = gpu.report()["files"]
    assert (file["gpu_decoded"], file["gpu_encoded"]) == (True, False)


def test_each_format_has_its_own_option(gpu, rng):
    fill(gpu.folder / "in", {"a.png": by_pillow(noise(rng, 9, 9)), "b.jpg": jpeg(noise(rng, 9, 9))})
    for png, other, taken in [("cuda", "cpu", "a.png"), ("cpu", "cuda", "b.jpg")]:
        gpu(f"{TO_SAMPLES} -o out/ --png-decoder {png} --jpeg-decoder {other} {REPORT}")
        assert by_gpu(gpu) == {taken}
    assert "--png-decoder" in gpu.fails(2, f"{TO_SAMPLES} -o no/ {gpu.decoder} --device cpu")


def test_compare_finds_the_same_on_either_device(gpu, rng):
    outputs, golden = {}, {}
    for i in range(60):
        samples = smooth((*rng.integers(8, 90, 2), 3), 3).astype(np.uint8)
        golden[f"{i}.png"] = by_pillow(samples, compress_level=0)
        samples[i % 8, 3] += i % 3 == 0
        outputs[f"{i}.png"] = by_pillow(samples[: -1 if i == 7 else None])
    outputs["a.jpg"], golden["a.jpg"] = jpeg(samples), jpeg(samples, optimize=True)
    on_gpu = set(outputs)
    outputs["copy.png"] = golden["copy.png"] = golden["missing.png"] = golden["0.png"]
    outputs["damaged.png"], golden["damaged.png"] = flipped(outputs["1.png"], -17), golden["1.png"]
    outputs["more.png"], golden["more.png"] = outputs["1.png"] + b"unread", golden["1.png"]
    fill(gpu.folder / "out", outputs)
    fill(gpu.folder / "golden", golden)
    found = {}
    for device in ("cpu", "cuda"):
        shutil.rmtree(gpu.folder / "diff", ignore_errors=True)
        done = gpu(f"compare out golden --diff diff/ --report - --device {device}", status=3)
        files = json.loads(done.stdout)["files"]
        decoded = {file["name"] for file in files if file.pop("gpu_decoded")}
        assert decoded == (on_gpu if device == "cuda" else set())
        pictures = {path.name: path.read_bytes() for path in (gpu.folder / "diff").iterdir()}
        found[device] = files, done.stderr, pictures
    assert found["cuda"] == found["cpu"]
    assert len(pictures) == 21


def test_compare_says_when_there_is_no_gpu(simulated, sample):
    simulated.env["SIMULATED_GPUS"] = "0"
    assert "cannot use CUDA" in simulated.fails(4, "compare", sample, sample)
    simulated("compare --device auto", sample, sample)
