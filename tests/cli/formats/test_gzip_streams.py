"""Large gzipped volumes, which are inflated as they are needed, and on several threads."""

import gzip
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.fixture(scope="module")
def scan():
    """Slices that repeat parts of the last, empty ones, and some that cannot be packed."""
    rng = np.random.default_rng(5)
    samples = rng.normal(300, 40, (260, 100, 150)).astype(np.int16)
    samples[:, :20] = samples[0, :20]
    samples[90:150] = 0
    samples[170:200] = rng.integers(-32768, 32768, samples[170:200].shape)
    return samples


def nifti(nibabel, samples, order="<"):
    header = nibabel.Nifti1Header(endianness=order)
    header.set_data_dtype(samples.dtype)
    return nibabel.Nifti1Image(samples.T, np.eye(4), header).to_bytes()


def packed(content, level=1, memory=8, strategy=0, flush=zlib.Z_NO_FLUSH):
    packer = zlib.compressobj(level, zlib.DEFLATED, 31, memory, strategy)
    parts = (content[at : at + 100_000] for at in range(0, len(content), 100_000))
    return b"".join(packer.compress(part) + packer.flush(flush) for part in parts) + packer.flush()


PACKERS = {
    "usual": packed,
    "small blocks": lambda content: packed(content, 4, memory=1),
    "fixed": lambda content: packed(content, strategy=zlib.Z_FIXED),
    "flushed": lambda content: packed(content, flush=zlib.Z_SYNC_FLUSH),
    "members": lambda content: packed(content[:1_500_001]) + packed(content[1_500_001:]),
}


@pytest.mark.parametrize("packer", PACKERS)
def test_any_stream_on_any_threads(run, nibabel, scan, packer):
    (run.folder / "in.nii.gz").write_bytes(PACKERS[packer](nifti(nibabel, scan)))
    for threads in (1, 3, 8):
        assert_array_equal(run.load("in.nii.gz", f"--scale 1 --threads {threads}"), scan)


def test_blocks_within_stored_blocks_mislead_no_thread(run, nibabel, scan):
    inner = np.frombuffer(packed(scan.tobytes())[:3_000_000], np.uint8).reshape(30, 1000, 100)
    (run.folder / "in.nii.gz").write_bytes(packed(nifti(nibabel, inner), 0))
    assert_array_equal(run.load("in.nii.gz", "--scale 1 --threads 4"), inner)


@pytest.mark.parametrize("order", "<>")
def test_a_volume_can_be_larger_than_the_cap(run, nibabel, scan, order):
    (run.folder / "in.nii.gz").write_bytes(packed(nifti(nibabel, scan, order)))
    assert_array_equal(run.load("in.nii.gz", "--scale 1 --max-memory 5M"), scan)


def test_a_late_nan_is_still_a_mask(run, nibabel, scan):
    samples = scan[:80].astype(np.float32)
    samples[-1, 50, 50] = np.nan
    (run.folder / "in.nii").write_bytes(content := nifti(nibabel, samples))
    (run.folder / "in.nii.gz").write_bytes(gzip.compress(content, 1))
    options = "--scale 0.5 --threads 4"
    assert_array_equal(run.load("in.nii.gz", options), run.load("in.nii", options))


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("at", [1_000_000, -300_000, -6, -2])
def test_damage_beyond_a_crop_is_found(run, nibabel, scan, at, threads):
    content = bytearray(packed(nifti(nibabel, scan)))
    command = f"resize in.nii.gz --crop 4x4x4+0+0+0 --threads {threads} -o out.nii"
    (run.folder / "in.nii.gz").write_bytes(content[:at])
    assert "in.nii.gz: the compressed data is cut short" in run.fails(3, command)
    content[at] ^= 16
    (run.folder / "in.nii.gz").write_bytes(content)
    assert "in.nii.gz: the compressed data is damaged" in run.fails(3, command)
