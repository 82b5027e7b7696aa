"""Headers that promise too much are refused without the allocation, and resource limits hold."""

import gzip
import resource
import struct
import zlib

import numpy as np
import pytest
from pictures import fill, jpeg, saved
from PIL import Image


def png(side, packed=bytes(100)):
    parts = [
        b"IHDR" + struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0),
        b"IDAT" + packed,
        b"IEND",
    ]
    chunks = (struct.pack(">I", len(p) - 4) + p + struct.pack(">I", zlib.crc32(p)) for p in parts)
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def resized_jpeg(content, marker, new_marker=None):
    at = content.index(bytes([0xFF, marker]))
    frame = bytes([new_marker or marker]) + content[at + 2 : at + 5] + b"\xff\xdc" * 2
    return content[: at + 1] + frame + content[at + 9 :]


def tiff(side, compression, more=()):
    tags = {256: side, 257: side, 258: 8, 259: compression, 262: 1, 273: 8, 279: 9} | dict(more)
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, tags[tag]) for tag in sorted(tags))
    return b"II*\0\x08\0\0\0" + struct.pack("<H", len(tags)) + entries + bytes(1000)


def bmp(bits, compression):
    return struct.pack("<2s8xIIiiHHI20x", b"BM", 1078, 40, 20000, 20000, 1, bits, compression)


def nifti(side):
    header = bytearray(352)
    struct.pack_into(
        "<i36x8h14xhh2x8ff", header, 0, 348, 3, *[side] * 3, *[1] * 4, 2, 8, *[1] * 8, 352
    )
    header[344:347] = b"n+1"
    return bytes(header)


def npy(shape):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + bytes(100)


MHA = b"NDims = 3\nDimSize = 1500 1500 1500\nElementType = MET_UCHAR\n%bElementDataFile = LOCAL\n"
BASELINE = jpeg(np.zeros((8, 8, 3), "u1"))
SHORT = ("cannot hold", "but the file has", "cut short")

BOMBS = {
    "a.png": (png(60000), SHORT),
    "wide.png": (png(2**31 - 1), ("impossibly large",)),
    "real.png": (png(70000, bytes(600_000)), ("--max-pixels",)),
    "baseline.jpg": (resized_jpeg(BASELINE, 0xC0), SHORT),
    "progressive.jpg": (
        resized_jpeg(saved(Image.new("RGB", (8, 8)), progressive=True), 0xC2),
        SHORT,
    ),
    "arithmetic.jpg": (resized_jpeg(BASELINE, 0xC0, 0xC9), ("--max-pixels",)),
    "plain.tif": (tiff(60000, 1), SHORT),
    "lzw.tif": (tiff(60000, 5), SHORT),
    "tile.tif": (tiff(16, 8, {322: 60000, 323: 60000}), SHORT),
    "a.webp": (
        b"RIFF\x24\0\0\0WEBPVP8X\x0a\0\0\0\2\0\0\0\xff\xff\0\xff\x7f\0ANIM\6\0\0\0" + bytes(6),
        SHORT,
    ),
    "rgb.bmp": (bmp(24, 0) + bytes(10**6), SHORT),
    "runs.bmp": (bmp(8, 1) + bytes(2000), SHORT),
    "a.gif": (b"GIF89a\x20\x4e\x20\x4e" + bytes(100), SHORT),
    "a.tga": (struct.pack("<2xB9xHHBB", 10, 20000, 20000, 24, 0) + bytes(10**5), SHORT),
    "a.hdr": (b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 12000 +X 12000\n" + bytes(100), SHORT),
    "a.psd": (struct.pack(">4sH6xHIIHH", b"8BPS", 1, 3, 30000, 30000, 8, 3) + bytes(100), SHORT),
    "text.pgm": (b"P2 60000 60000 255 1 2 3", SHORT),
    "a.pbm": (b"P4 60000 60000\n" + bytes(100), SHORT),
    "a.pfm": (b"PF 20000 20000 -1\n" + bytes(100), SHORT),
    "a.nii": (nifti(1500), SHORT),
    "a.nii.gz": (gzip.compress(nifti(1500)), SHORT),
    "plain.mha": (MHA % b"" + bytes(100), SHORT),
    "packed.mha": (MHA % b"CompressedData = True\n" + zlib.compress(bytes(100)), SHORT),
    "a.npy": (npy((60000, 60000)), SHORT),
    "vast.npy": (npy((2**40, 2**40)), ("impossibly large",)),
    "axes.npy": (npy((1,) * 9), ("more than 8 axes",)),
    "header.npy": (b"\x93NUMPY\2\0\xff\xff\xff\xff{" + bytes(100), ("too long",)),
    "a.fbin": (struct.pack("<II", 2**31, 128) + bytes(100), SHORT),
    "a.fvecs": (struct.pack("<i", 2**31 - 1) + bytes(100), SHORT),
}


LIMITS_MEMORY = pytest.mark.unsanitized("a sanitizer's shadow memory exceeds the resource limit")


def capped():
    """The system kills it for a second of work, and refuses it 256 MB."""
    resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (1, 1))


@LIMITS_MEMORY
@pytest.mark.parametrize("name", BOMBS)
def test_a_header_that_promises_too_much(run, name):
    content, causes = BOMBS[name]
    (run.folder / name).write_bytes(content)
    for command in ("resize --scale 0.5 -o out.npy", "info", f"compare {name}"):
        message = run.fails(3, f"{command} {name}", preexec_fn=capped, timeout=5)
        assert name in message
        assert any(cause in message for cause in causes), message


@LIMITS_MEMORY
@pytest.mark.parametrize("shape", [(60000, 60000), (10**9, 1), (10**10,), (10**6, 999, 999, 3)])
def test_a_pipe_that_promises_too_much(run, shape):
    for command in ("resize - --scale 0.5 -o /dev/null", "encode - -o /dev/null", "info -"):
        message = run.fails(3, command, input=npy(shape), preexec_fn=capped, timeout=5)
        assert "out of memory" not in message


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp", "a.bmp", "a.gif", "a.ppm"])
def test_the_flag_moves_the_limit(run, name):
    Image.new("RGB", (40, 25)).save(run.folder / name)
    for command in ("resize --scale 1 -o out.npy", "info", f"compare {name}"):
        message = run.fails(3, f"{command} {name} --max-pixels 999")
        assert "1000 pixels, more than the limit of 999; --max-pixels" in message
        run(f"{command} {name} --max-pixels 1e3")


def test_the_limit_holds_on_a_gpu(gpu):
    Image.new("RGB", (40, 25)).save(gpu.folder / "a.jpg")
    assert "--max-pixels" in gpu.fails(
        3, f"resize a.jpg --scale 1 -o b.png --max-pixels 999 {gpu.decoder}"
    )


def test_the_limits_on_kernels_and_chains(run, sample):
    assert "limit" in run.fails(3, "convolve --kernel disk:100000 -o out.png", sample)
    chain = "resize --scale 1" + " --then resize --scale 1" * 15
    assert "at most 16" in run.fails(2, f"{chain} --then resize --scale 1 -o out.png", sample)
    run(f"{chain} -o out.png", sample)


def limited(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


MEMORY_LIMITS = {"ulimit -v": resource.RLIMIT_AS, "ulimit -d": resource.RLIMIT_DATA}


def limited_memory(run, limit, spare):
    """The executable's own mappings, which are large with CUDA, count against `ulimit -v`."""
    own = run.path.stat().st_size if limit == "ulimit -v" else 0
    return limited(MEMORY_LIMITS[limit], own + spare)


@LIMITS_MEMORY
@pytest.mark.parametrize("limit", MEMORY_LIMITS)
@pytest.mark.parametrize("threads", [2, 64])
def test_a_job_streams_within_a_resource_limit(run, rng, limit, threads):
    data = rng.integers(0, 256, (6000, 4000), np.uint8).astype("f4")
    np.save(run.folder / "in.npy", data)
    command = f"resize in.npy --scale 0.5 --filter box --threads {threads} -o out.npy"
    run(command, preexec_fn=limited_memory(run, limit, 24 << 20))
    expected = data.reshape(3000, 2, 2000, 2).mean((1, 3))
    np.testing.assert_array_equal(np.load(run.folder / "out.npy"), expected)


@LIMITS_MEMORY
@pytest.mark.parametrize("limit", MEMORY_LIMITS)
def test_a_job_beyond_a_resource_limit_says_what_it_needs(run, limit):
    np.lib.format.open_memmap(run.folder / "in.npy", "w+", "f4", (8000, 8000))
    command = "warp in.npy --rotate 90 -o out.npy"
    message = run.fails(3, command, preexec_fn=limited_memory(run, limit, 128 << 20))
    assert "of memory, but there is only" in message


@LIMITS_MEMORY
@pytest.mark.parametrize("limit", MEMORY_LIMITS)
def test_folders_are_done_within_a_resource_limit(run, limit):
    picture = saved(Image.new("RGB", (3000, 3000), "grey"))
    fill(run.folder / "in", {f"{i}.jpg": picture for i in range(8)})
    for command in (
        "resize in --scale 1 --format ppm -o out/",
        "compare in out --ignore-extension",
    ):
        run(f"{command} --threads 16", preexec_fn=limited_memory(run, limit, 160 << 20))


def test_compare_keeps_within_the_limit_on_open_files(run):
    picture = saved(Image.new("RGB", (500, 500)))
    fill(run.folder / "in", {f"{i}.jpg": picture for i in range(200)})
    run("compare in in --threads 64", preexec_fn=limited(resource.RLIMIT_NOFILE, 16))
