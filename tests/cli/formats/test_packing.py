"""Our own Deflate packer: others read what it writes, and its bytes never change."""

import gzip
import hashlib
import io
import zlib

import cv2
import numpy as np
import pytest
from frozen_cases import FOLDER
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms
from test_frozen import draw

FROZEN = dict(line.split()[::-1] for line in (FOLDER / "packed.txt").read_text().splitlines())


def uniform(shape, high, seed=1):
    return draw(seed, np.prod(shape), 0, high).reshape(shape)


def smooth(shape, grain):
    y, x, c = np.indices(shape)
    return (x * (c + 2) + y * y // 64) // 8 + uniform(shape, grain)


def tiled(shape, tile, kinds, high):
    """A few tiles in a random order, as the letters of a text are."""
    tiles = uniform((kinds, *tile, shape[2]), high, 2) * (255 // high)
    y, x = np.indices(shape[:2])
    return tiles[
        uniform(shape[:2], kinds - 1)[y // tile[0], x // tile[1]], y % tile[0], x % tile[1]
    ]


def banded(shape):
    parts = [smooth(shape, 7), np.full(shape, 31), uniform(shape, 255), tiled(shape, (9, 5), 20, 3)]
    return np.choose((np.arange(shape[0]) * 4 // shape[0])[:, None, None], parts)


# Together they take every search and every type of block, in one band and in several.
PICTURES = {
    "photograph": lambda: smooth((401, 601, 3), 7).astype("u1"),
    "deep": lambda: (smooth((300, 301, 3), 3) * 37).astype("u2"),
    "deep-grey": lambda: tiled((300, 500, 1), (1, 3), 90, 255).astype("u2") * 257,
    "text": lambda: tiled((450, 450, 4), (12, 7), 40, 3).astype("u1"),
    "dither": lambda: tiled((300, 333, 3), (1, 2), 4, 255).astype("u1"),
    "mask": lambda: tiled((700, 900, 1), (5, 9), 3, 1).astype("u1") // 85,
    "noise": lambda: uniform((400, 350, 4), 255).astype("u1"),
    "flat": lambda: np.full((1000, 601, 2), 77, "u1"),
    "mixed": lambda: banded((640, 700, 3)).astype("u1"),
    "wide": lambda: smooth((15, 14001, 3), 1).astype("u1"),
    "tiny": lambda: uniform((2, 3, 1), 255).astype("u1"),
}


def chunks(content):
    at = 8
    while at < len(content):
        size = int.from_bytes(content[at : at + 4], "big")
        yield content[at + 4 : at + 8], content[at + 8 : at + 8 + size]
        at += 12 + size


def check_png(content, samples):
    """With zlib, with libpng through OpenCV, and with Pillow."""
    rows = zlib.decompress(b"".join(data for name, data in chunks(content) if name == b"IDAT"))
    assert len(rows) == samples.nbytes + len(samples)
    order = {1: [0], 2: [0, 3], 3: [2, 1, 0], 4: [2, 1, 0, 3]}[samples.shape[2]]
    by_libpng = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    assert_array_equal(np.atleast_3d(by_libpng)[..., order], samples)
    by_pillow = np.atleast_3d(Image.open(io.BytesIO(content)))
    if by_pillow.shape == samples.shape:  # It makes RGBA of 16-bit grey with alpha.
        assert_array_equal(by_pillow, samples >> 8 * (samples.itemsize - by_pillow.itemsize))


def pack(program, samples, suffix, options=""):
    np.save(program.folder / "in.npy", samples)
    program(f"resize in.npy --layout hwc --scale 1 -o out.{suffix} --report report.json {options}")
    return (program.folder / f"out.{suffix}").read_bytes()


def check_frozen(name, content):
    digest = hashlib.sha256(content).hexdigest()
    if FROZEN.get(name) != digest:
        pytest.fail(f"packed.txt lacks: {digest} {name}", pytrace=False)


@pytest.mark.parametrize("name", PICTURES)
def test_a_png_keeps_its_bytes(run, name):
    samples = PICTURES[name]()
    content = pack(run, samples, "png", "--threads 1")
    check_png(content, samples)
    check_frozen(f"{name}.png", content)
    for options in ("--threads 5", "--max-memory 3M"):
        assert pack(run, samples, "png", options) == content


@pytest.mark.parametrize("name", [name for name in PICTURES if name not in ("tiny", "deep-grey")])
def test_a_gpu_gives_those_bytes(gpu, name):
    check_frozen(f"{name}.png", pack(gpu, PICTURES[name](), "png"))
    assert gpu.report()["files"][0]["gpu_encoded"]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", ["deep", "mask", "mixed"])
def test_a_volume_and_a_tiff_keep_their_bytes(run, tifffile, name, threads):
    samples = PICTURES[name]()
    content = pack(run, samples, "nii.gz", f"--threads {threads}")
    assert gzip.decompress(content) == pack(run, samples, "nii")
    check_frozen(f"{name}.nii.gz", content)
    content = pack(run, samples, "tif", f"--threads {threads} --compression 1")
    with tifffile.TiffFile(io.BytesIO(content)) as tiff:
        assert_array_equal(tiff.asarray(), samples.squeeze())
        places = zip(tiff.pages[0].dataoffsets, tiff.pages[0].databytecounts, strict=True)
        check_frozen(f"{name}.strips", b"".join(content[at : at + size] for at, size in places))


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_round_trips_at_odd_sizes(run, rng, channels, dtype):
    for level in (0, 1, 1, 1, 1, 6):
        shape = (*rng.integers(1, rng.choice([4, 60, 500], 2)), channels)
        samples = (smooth(shape, int(rng.choice([0, 2, 99]))) * rng.choice([1, 259])).astype(dtype)
        content = pack(run, samples, "png", f"--compression {level}")
        check_png(content, samples)
        assert_array_equal(np.atleast_3d(run.load("out.png")), samples)


def test_a_profile_is_packed_too(run, sample):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.open(sample).save(run.folder / "in.png", icc_profile=profile)
    run("resize in.png --scale 0.1 -o out.png")
    assert Image.open(run.folder / "out.png").info["icc_profile"] == profile
    packed = dict(chunks((run.folder / "out.png").read_bytes()))[b"iCCP"]
    assert packed.startswith(b"ICC profile\0\0\x78\x01")
