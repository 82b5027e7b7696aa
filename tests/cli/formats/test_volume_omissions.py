"""What volumes and tensors hold beyond their samples, which --in-place must not lose."""

import gzip
import struct
import zlib

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from test_volumes import OBLIQUE, SHORT, SHORTS, itk_volume, meta

VOXELS = np.arange(4 * 6 * 8, dtype=np.int16).reshape(4, 6, 8)
AFFINE = np.vstack([np.column_stack([OBLIQUE * (1, 2, 3), (4, 5, 6)]), [0, 0, 0, 1]])


def lost(run, name, options=""):
    """What the refusal names, having checked that no file changed."""
    before = {path: path.read_bytes() for path in run.folder.iterdir()}
    message = run.fails(3, f"resize {name} --scale 2 {options} --in-place -o {name}")
    assert {path: path.read_bytes() for path in before} == before
    return message.split("would lose ")[1].split(";")[0]


def assert_replaced(run, name):
    """Twice, since gpuproc's own file must have nothing to lose either."""
    size = run.load(name).size
    for _ in range(2):
        run(f"resize {name} --scale 2 --in-place -o {name}")
    assert run.load(name).size >= 4 * size


@pytest.mark.parametrize(("name", "pack"), [("in.nii", bytes), ("in.nii.gz", gzip.compress)])
def test_what_surrounds_nifti_samples(run, nibabel, name, pack):
    image = nibabel.Nifti1Image(VOXELS, AFFINE)
    plain = image.to_bytes()
    late = plain[:108] + struct.pack("<f", 368) + plain[112:352] + b"a table of names" + plain[352:]
    for stored, loss in [
        (pack(late), "the bytes before its samples"),
        (pack(plain[:112] + struct.pack("<2f", 2, 1) + plain[120:]), "slope and intercept"),
        (pack(plain + bytes(9000) + b"more"), "data"),
        (pack(plain) + pack(b"more"), "data"),
        (pack(plain) + b"more", "trailing data"),
    ]:
        (run.folder / name).write_bytes(stored)
        assert loss in lost(run, name)
    (run.folder / name).write_bytes(pack(plain + bytes(99)) + bytes(99))
    assert_replaced(run, name)


def test_a_header_under_the_name_of_another_format(run, nibabel):
    (run.folder / "in.mha").write_bytes(nibabel.Nifti1Image(VOXELS, AFFINE).to_bytes())
    assert lost(run, "in.mha") == "its NIfTI header"


def scaled(run, nibabel, name, voxels, slope, intercept):
    plain = nibabel.Nifti1Image(voxels, AFFINE, dtype=voxels.dtype).to_bytes()
    (run.folder / name).write_bytes(
        plain[:112] + struct.pack("<2f", slope, intercept) + plain[120:]
    )
    return nibabel.load(run.folder / name).get_fdata().astype(np.result_type(voxels.dtype, "f4"))


@pytest.mark.parametrize(
    ("dtype", "value", "step", "intercept"),
    [
        ("i4", 0, 1, 1e20),
        ("i8", 2**60, 1, 0),
        ("f8", 1, 1e-12, 1e9),
        ("f4", 1, 1e-6, 99),
        ("i2", 0, 1, 1e9),
    ],
)
def test_compare_does_not_pass_bits_that_a_slope_drops(run, nibabel, dtype, value, step, intercept):
    a, b = (
        scaled(run, nibabel, name, np.full((2, 3, 4), stored, dtype), 2, intercept)
        for name, stored in [("a.nii", value), ("b.nii", value + step)]
    )
    assert (a == b).all()
    assert f"beyond {a.dtype}" in run.fails(3, "compare a.nii b.nii")
    run("compare b.nii b.nii")


@pytest.mark.parametrize("dtype", ["i2", "i4"])
def test_a_slope_that_drops_no_bits_is_compared(run, nibabel, dtype):
    values = scaled(run, nibabel, "a.nii", VOXELS.astype(dtype), 0.3, -1024)
    nibabel.Nifti1Image(values, AFFINE).to_filename(run.folder / "b.nii")
    run("compare a.nii b.nii")


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "f8"])
def test_a_slope_keeps_the_digits_of_wide_samples(run, nibabel, dtype):
    values = scaled(run, nibabel, "a.nii", VOXELS.astype(dtype) + 2**30, 0.5, 3)
    assert np.array_equal(run.load("a.nii"), values.T)


def test_a_gzip_comment(run, nibabel):
    packed = gzip.compress(nibabel.Nifti1Image(VOXELS, AFFINE).to_bytes())
    (run.folder / "in.nii.gz").write_bytes(
        packed[:3] + b"\20" + packed[4:10] + b"a\0" + packed[10:]
    )
    assert lost(run, "in.nii.gz") == "its gzip comment"


def test_compare_does_not_pass_data_after_the_samples(run, nibabel):
    for name in "ab":
        stored = nibabel.Nifti1Image(VOXELS, AFFINE).to_bytes() + name.encode()
        (run.folder / f"{name}.nii.gz").write_bytes(gzip.compress(stored))
    done = run("compare a.nii.gz b.nii.gz", status=3)
    assert b"the data after its samples" in done.stderr


@pytest.mark.parametrize("name", ["in.nii", "in.nii.gz", "in.mha", "in.mhd"])
def test_plain_files_of_itk_lose_nothing(run, sitk, name):
    series = sitk.JoinSeries([itk_volume(sitk, VOXELS)] * 2, 0, 1.5)
    turns = [np.eye(3), *Rotation.random(6, random_state=1).as_matrix()]
    images = [
        itk_volume(sitk, VOXELS, turn * (1, 1, -1) ** np.array(i)) for i, turn in enumerate(turns)
    ]
    vectors = itk_volume(sitk, np.ones((2, 3, 4, 3), np.float32))
    for i, image in enumerate([*images, sitk.GetImageFromArray(VOXELS[0]), series, vectors]):
        (run.folder / "in.raw").unlink(missing_ok=True)  # It may not be the next header's data.
        sitk.WriteImage(image, run.folder / "first.mha")
        sitk.WriteImage(sitk.ReadImage(run.folder / "first.mha"), run.folder / name, i % 2 == 1)
        assert_replaced(run, name)


def test_plain_files_of_nibabel_lose_nothing(run, nibabel):
    half_turn = np.eye(4)
    half_turn[:3, :3] = Rotation.from_rotvec(np.array([1, 2, 2]) / 3 * (np.pi - 3e-3)).as_matrix()
    for affine in (np.eye(4), AFFINE, AFFINE + np.eye(4, k=1) / 4, half_turn):
        for voxels in (VOXELS[0], VOXELS, VOXELS[..., None]):
            nibabel.Nifti1Image(voxels, affine).to_filename(run.folder / "in.nii.gz")
            assert_replaced(run, "in.nii.gz")


DATA = "ElementDataFile = in.raw"
SAMPLES = SHORTS.tobytes()


@pytest.mark.parametrize(
    ("lines", "data", "loss"),
    [
        (["Offset = 1 2", "Position = 3 4", DATA], SAMPLES, "its Position"),
        (["# rescanned", DATA], SAMPLES, "the comments in its header"),
        ([DATA, "Note = late"], SAMPLES, "the lines after its ElementDataFile"),
        (["HeaderSize = 2", DATA], b"ab" + SAMPLES, "the bytes that its HeaderSize skips"),
        (["HeaderSize = -1", DATA], b"ab" + SAMPLES, "the bytes that its HeaderSize skips"),
        ([DATA], SAMPLES * 2, "its trailing data"),
        (["CompressedData = True", DATA], zlib.compress(SAMPLES * 2), "the data after its samples"),
        (["CompressedData = True", DATA], zlib.compress(SAMPLES) + b"x", "its trailing data"),
    ],
    ids=range(8),
)
def test_metaimage(run, lines, data, loss):
    (run.folder / "in.mhd").write_bytes(meta([*SHORT, *lines]))
    (run.folder / "in.raw").write_bytes(data)
    assert lost(run, "in.mhd") == loss


def test_metaimage_keys_at_their_defaults(run):
    idle = [
        "Color = 1 1 1 1",
        "ID = -1",
        "Comment =",
        "ElementSize = 1 2",
        "ElementSpacing = 1 2.0",
    ]
    (run.folder / "in.mhd").write_bytes(meta([*SHORT, *idle, "HeaderSize = 4", DATA, ""]))
    (run.folder / "in.raw").write_bytes(bytes(4) + SAMPLES + b"\n")
    assert_replaced(run, "in.mhd")


def test_npy(run):
    for dtype in ("bool", "uint64"):
        np.save(run.folder / "in.npy", SHORTS.astype(dtype))
        assert lost(run, "in.npy", "--filter nearest") == f"its dtype {dtype}"
    np.save(run.folder / "in.npy", np.asfortranarray(SHORTS))
    plain = (run.folder / "in.npy").read_bytes()
    assert_replaced(run, "in.npy")
    for extra in (b"'a': 1}", b"} # one"):
        (run.folder / "in.npy").write_bytes(plain.replace(b"}      ", extra))
        assert lost(run, "in.npy") == "the other entries of its header"


def test_the_distances_of_a_ground_truth(run):
    (run.folder / "in.ibin").write_bytes(struct.pack("<2I2i2f", 1, 2, 7, 3, 0.5, 1.5))
    assert lost(run, "in.ibin", "--filter nearest") == "its distances"
