"""NIfTI and MetaImage, against ITK and nibabel."""

import gzip
import json
import os
import struct
import zlib

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

OBLIQUE = Rotation.from_euler("xyz", [15, -25, 140], degrees=True).as_matrix()
LPS = np.diag([-1, -1, 1, 1])
OUTPUTS = [
    "out.nii",
    "out.nii.gz",
    "out.mha",
    "out.mhd",
    "out.mha --compression 6",
    "out.mhd --compression 1",
]


def itk_volume(sitk, array, direction=OBLIQUE):
    image = sitk.GetImageFromArray(array)
    image.SetSpacing((0.7, 1.1, 2.5))
    image.SetOrigin((-31.5, 12.25, 400))
    image.SetDirection(direction.flatten())
    return image


def assert_same_place(a, b):
    assert a.GetSize() == b.GetSize()
    for get in ("GetSpacing", "GetOrigin", "GetDirection"):
        np.testing.assert_allclose(getattr(a, get)(), getattr(b, get)(), rtol=2e-6, atol=2e-6)


def affine_of(run, name):
    """In RAS."""
    info = json.loads(run("info --json", name).stdout)[0]
    placing = np.column_stack([np.array(info["direction"]) * info["spacing"], info["origin"]])
    return LPS @ np.vstack([placing, [0, 0, 0, 1]])


@pytest.mark.parametrize("output", OUTPUTS)
def test_public_volumes_keep_their_samples_and_place(run, sitk, volumes, output):
    paths = [p for p in volumes.glob("*/*") if p.name.endswith((".nii", ".gz", ".mha", ".mhd"))]
    assert len(paths) == 14
    for path in paths:
        run(f"resize --scale 1 -o {output}", path)
        original, copy = (sitk.ReadImage(p) for p in (path, run.folder / output.split()[0]))
        assert_same_place(copy, original)
        assert copy.GetPixelID() == original.GetPixelID()
        samples = [np.nan_to_num(sitk.GetArrayFromImage(image)) for image in (copy, original)]
        np.testing.assert_allclose(*samples, rtol=2e-7)


def test_nibabel_agrees_on_public_files(run, nibabel, volumes):
    for path in (volumes / "brain").glob("*.nii*"):
        run("resize --scale 1 -o out.nii.gz", path)
        original, copy = nibabel.load(path), nibabel.load(run.folder / "out.nii.gz")
        np.testing.assert_allclose(copy.get_fdata(), original.get_fdata(), rtol=2e-7)
        np.testing.assert_allclose(copy.affine, original.affine, atol=1e-5)
        assert np.array_equal(copy.get_qform(), original.get_qform())
        assert copy.header["qform_code"] == original.header["qform_code"]
        np.testing.assert_allclose(copy.header.get_zooms(), original.header.get_zooms(), rtol=1e-6)
        assert copy.header["sform_code"] == original.header["sform_code"]


@pytest.mark.parametrize("dtype", ["u1", "i1", "<u2", ">i2", ">u4", "<i4", ">i8", ">f4", "<f8"])
@pytest.mark.parametrize(("version", "name"), [(1, "in.nii"), (2, "in.nii"), (2, "in.nii.gz")])
def test_nifti_types_versions_and_byte_orders(run, nibabel, rng, dtype, version, name):
    array = rng.integers(0, 120, (5, 6, 7)).astype(dtype)
    affine = np.vstack([np.column_stack([OBLIQUE * (1, 2, 3), (4, 5, 6)]), [0, 0, 0, 1]])
    kind = getattr(nibabel, f"Nifti{version}Image")
    header = kind.header_class(endianness=">" if ">" in dtype else "<")
    header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"to be passed over"))
    kind(array, affine, header, dtype=dtype).to_filename(run.folder / name)
    for extension in ("nii", "mha"):
        run(f"resize --scale 1 {name} -o out.{extension}")
        result = run.load(f"out.{extension}")
        assert result.dtype == array.dtype.newbyteorder("<")
        assert np.array_equal(result, array.T)
        np.testing.assert_allclose(affine_of(run, f"out.{extension}"), affine, atol=1e-6)


@pytest.mark.parametrize(
    ("sform", "qform", "origin"), [(1, 1, 5), (2, 1, 9), (4, 0, 5), (0, 2, 9), (0, 0, 0)]
)
def test_sform_or_qform_as_itk_chooses(run, nibabel, sform, qform, origin):
    image = nibabel.Nifti1Image(np.zeros((2, 2, 2), np.uint8), None)
    image.set_sform(nibabel.affines.from_matvec(np.eye(3), (0, 0, 5)), sform)
    image.set_qform(nibabel.affines.from_matvec(np.eye(3), (0, 0, 9)), qform)
    image.to_filename(run.folder / "in.nii")
    assert affine_of(run, "in.nii")[2, 3] == origin


def test_every_handedness_and_half_turn_is_written(run, sitk, nibabel):
    near_half_turn = Rotation.from_rotvec(np.array([1, 2, 2]) / 3 * (np.pi - 3e-4)).as_matrix()
    turns = [*Rotation.create_group("O").as_matrix(), OBLIQUE, LPS[:3, :3] @ near_half_turn]
    for direction in (turn * (1, 1, flip) for turn in turns for flip in (1, -1)):
        original = itk_volume(sitk, np.zeros((2, 3, 4), np.int16), direction)
        sitk.WriteImage(original, run.folder / "in.mha")
        run("resize --scale 1 in.mha -o out.nii")
        assert_same_place(sitk.ReadImage(run.folder / "out.nii"), original)
        copy = nibabel.load(run.folder / "out.nii")
        np.testing.assert_allclose(copy.get_qform(), copy.get_sform(), atol=2e-3)


def test_a_sheared_sform_is_used_and_kept(run, nibabel):
    affine = np.array([[1, 0.3, 0, 4], [0, 2, 0.5, 5], [0, 0, 3, 6], [0, 0, 0, 1]])
    nibabel.Nifti1Image(np.zeros((2, 2, 2), np.uint8), affine).to_filename(run.folder / "in.nii")
    run("resize --scale 1 in.nii -o out.nii")
    copy = nibabel.load(run.folder / "out.nii")
    np.testing.assert_allclose(copy.affine, affine, atol=1e-6)
    assert copy.header["qform_code"] == 0


def test_a_long_side_needs_nifti_2(run, nibabel, rng):
    array = rng.integers(0, 256, (2, 40000), np.uint8)
    run("resize --scale 1 -o out.nii", run.file_for(array, "in.npy"))
    copy = nibabel.load(run.folder / "out.nii")
    assert isinstance(copy, nibabel.Nifti2Image)
    assert np.array_equal(copy.dataobj, array.T)


@pytest.mark.parametrize("extension", ["nii", "mha"])
def test_components_and_colours(run, sitk, rng, sample, extension):
    field = itk_volume(sitk, rng.random((4, 5, 6, 2), np.float32))
    sitk.WriteImage(field, run.folder / f"in.{extension}")
    run(f"resize --scale 1 in.{extension} -o out.nii --report /dev/null")
    run("resize --scale 1 out.nii -o out.mha")
    for name in ("out.nii", "out.mha"):
        copy = sitk.ReadImage(run.folder / name)
        assert_same_place(copy, field)
        assert np.array_equal(sitk.GetArrayFromImage(copy), sitk.GetArrayFromImage(field))
    run(f"resize --scale 1 -o photo.{extension}", sample)
    run(f"resize --scale 1 photo.{extension} -o photo.png")
    photo = np.asarray(Image.open(sample))
    assert np.array_equal(
        sitk.GetArrayFromImage(sitk.ReadImage(run.folder / f"photo.{extension}")), photo
    )
    assert np.array_equal(Image.open(run.folder / "photo.png"), photo)


@pytest.mark.parametrize(
    "command",
    [
        "resize --spacing 0.5,2,1 --filter linear --no-antialias",
        "resize --crop 9x9x5+11+3+2",
        "convolve --kernel box:3",
        "warp --zoom 1 --size 50x13x17",
    ],
)
def test_operations_leave_a_volume_where_it_was(run, sitk, command):
    """Each voxel holds its own coordinates, and away from the edges still must."""
    grid = itk_volume(sitk, np.zeros((20, 30, 40), np.uint8))

    def coordinates(image):
        place = image.GetSize(), image.GetOrigin(), image.GetSpacing(), image.GetDirection()
        return sitk.PhysicalPointSource(sitk.sitkVectorFloat32, *place)

    sitk.WriteImage(coordinates(grid), run.folder / "in.mha")
    run(f"{command} in.mha -o out.nii.gz")
    result = sitk.ReadImage(run.folder / "out.nii.gz")
    if "--spacing" in command:
        np.testing.assert_allclose(result.GetSpacing(), (0.5, 2, 1), rtol=1e-6)
    margin = 6 if command.startswith("warp") else 2
    inner = np.s_[2:-2, 2:-2, margin:-margin]
    found, expected = (
        sitk.GetArrayFromImage(image)[inner] for image in (result, coordinates(result))
    )
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_repeated_slice_keeps_a_thickness(run):
    run("resize --scale 1 --layout dhw -o in.nii", run.file_for(np.ones((1, 3, 3)), "in.npy"))
    run("resize --size 5x5x4 --coords align-corners in.nii -o out.nii")
    assert np.diag(affine_of(run, "out.nii")).tolist() == [-0.5, -0.5, 0.25, 1]


def test_a_series_is_a_batch(each, volumes):
    series = each.load(volumes / "brain/functional.nii")
    assert (series.shape, series.dtype) == ((20, 3, 21, 17), np.float32)
    result = each.warp(volumes / "brain/functional.nii", "--translate 2,0,0")  # half a voxel
    np.testing.assert_allclose(result[..., 1:], (series[..., 1:] + series[..., :-1]) / 2, rtol=1e-6)


def meta(lines, data=b""):
    return "\n".join(["NDims = 2", "DimSize = 3 2", *lines, ""]).encode() + data


SHORTS = np.arange(1, 7, dtype=">i2").reshape(2, 3)
SHORT = ["ElementType = MET_SHORT", "ElementByteOrderMSB = True"]


@pytest.mark.parametrize(
    ("header", "data"),
    [
        (meta([*SHORT, "ElementDataFile = LOCAL"]).replace(b"\n", b"\r\n") + SHORTS.tobytes(), b""),
        (
            b"\xef\xbb\xbf" + meta([*SHORT, "ElementDataFile=my data.bin"])[:-1],
            SHORTS.tobytes() + b"\n",
        ),
        (
            meta([*SHORT, "HeaderSize = 3", "ElementDataFile = my data.bin"]),
            b"abc" + SHORTS.tobytes(),
        ),
        (
            meta([*SHORT, "HeaderSize = -1", "ElementDataFile = my data.bin"]),
            b"a" + SHORTS.tobytes(),
        ),
        (
            meta([*SHORT, "CompressedData = true", "ElementDataFile = my data.bin"]),
            zlib.compress(SHORTS.tobytes()),
        ),
    ],
)
def test_metaimage_as_other_tools_write_it(run, header, data):
    (run.folder / "scan").mkdir()
    (run.folder / "scan/in.mhd").write_bytes(header)
    (run.folder / "scan/my data.bin").write_bytes(data)
    assert np.array_equal(run.load("scan/in.mhd"), SHORTS)


@pytest.mark.parametrize(
    "lines",
    [
        ["ElementSpacing: 2 3", "Offset := 4 5"],
        ["TransformMatrix = 0 1 1 0", "Orientation = 1 0 0 1", "Offset = 1 2", "Position = 3 4"],
        ["Origin = 1 2", "Offset = 3 4", "Rotation = 0 1 1 0", "Orientation = 1 0 0 1"],
        ["ImagePosition = 1 2", "Origin = 3 4"],
        ["BinaryDataByteOrderMSB = True", "ElementByteOrderMSB = False"],
        ["TransformMatrix =", "  0 1", "  -1 0", "ElementSpacing = 2", "3"],
    ],
)
def test_metaimage_keys_as_itk_reads_them(run, sitk, lines):
    lines = ["ElementType = MET_SHORT", *lines, "ElementDataFile = LOCAL"]
    header = meta(lines)
    for text in (header, header.replace(b" = ", b": ").replace(b"\nElementD", b"\n  ElementD")):
        (run.folder / "in.mha").write_bytes(text + SHORTS.tobytes())
        run("resize --scale 1 in.mha -o out.mha")
        original, copy = (sitk.ReadImage(run.folder / name) for name in ("in.mha", "out.mha"))
        assert_same_place(copy, original)
        assert np.array_equal(sitk.GetArrayFromImage(copy), sitk.GetArrayFromImage(original))


@pytest.mark.parametrize(
    "dim", [(4, 4, 5, 6, 0, 1, 1, 1), (7, 4, 5, 6, 0, 0, 0, 0), (5, 4, 5, 2, 0, 3, 0, 0)]
)
def test_nifti_axes_of_length_zero(run, sitk, nibabel, dim):
    image = nibabel.Nifti1Image(np.arange(120, dtype=np.int16).reshape(4, 5, 6), np.eye(4))
    image.header.set_intent("vector" if dim[5] > 1 else "none")
    whole = image.to_bytes()
    (run.folder / "in.nii").write_bytes(whole[:40] + struct.pack("<8h", *dim) + whole[56:])
    expected = sitk.GetArrayFromImage(sitk.ReadImage(run.folder / "in.nii"))
    assert np.array_equal(
        run.load("in.nii"), np.moveaxis(expected, -1, 0) if dim[5] > 1 else expected
    )


def nifti(run, patch=None):
    """A small file, with a field replaced."""
    array = np.random.default_rng(1).integers(0, 999, (9, 9, 9), np.int16)
    whole = run(
        "resize --scale 1 --layout dhw --format nii -o -", run.file_for(array, "in.npy")
    ).stdout
    if not patch:
        return whole
    at, form, *values = patch
    return whole[:at] + struct.pack(form, *values) + whole[at + struct.calcsize(form) :]


def test_an_empty_sform_gives_way_to_the_qform(run):
    (run.folder / "in.nii").write_bytes(nifti(run, (268, "<15f", 4, 5, 6, *[0] * 12)))
    assert affine_of(run, "in.nii")[:3, 3].tolist() == [4, 5, 6]


def test_gzip_in_pieces_from_a_pipe_and_under_another_name(run):
    whole = nifti(run)
    pieces = b"".join(gzip.compress(whole[i : i + 300]) for i in range(0, len(whole), 300))
    assert gzip.decompress(run("resize --scale 1 - -o -", input=pieces).stdout) == whole
    (run.folder / "zipped.nii").write_bytes(pieces)
    assert np.array_equal(run.load("zipped.nii"), np.load(run.folder / "in.npy"))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda run: nifti(run)[:-1], "takes 1458 bytes, but the file has 1457"),
        (lambda run: gzip.compress(nifti(run))[:-9], "cut short"),
        (lambda run: gzip.compress(nifti(run))[:-8] + bytes(8), "damaged"),
        (lambda run: gzip.compress(nifti(run)[:-2]), "the compressed data has 1456"),
        (lambda run: gzip.compress(nifti(run)[:99]), "header is cut short"),
        (lambda run: gzip.compress(nifti(run, (42, "<3h", 30000, 30000, 30000))), "cannot hold"),
        (lambda run: nifti(run, (42, "<h", -4)), "dimensions are damaged"),
        (lambda run: nifti(run, (44, "<h", 0)), "dimensions are damaged"),
        (lambda run: nifti(run, (40, "<h", 9)), "dimensions are damaged"),
        (lambda run: nifti(run, (70, "<h", 32)), "datatype 32"),
        (lambda run: nifti(run, (108, "<f", 1e30)), "beyond the file's end"),
        (
            lambda run: nifti(run, (252, "<2h7f", 0, 1, *[np.nan] * 7)),
            "sform is singular or not finite",
        ),
        (lambda run: nifti(run, (344, "3s", b"ni1")), ".hdr and .img"),
        (lambda _: meta([*SHORT, "ElementDataFile = LOCAL"], bytes(11)), "the file has 11"),
        (lambda _: meta([*SHORT, "ElementDataFile = gone.raw"]), "gone.raw: No such file"),
        (lambda _: meta([*SHORT, "ElementDataFile = ."]), "not a regular file"),
        (lambda _: meta([*SHORT, "ElementDataFile = LIST", "a.raw"]), "a list of files"),
        (lambda _: meta(SHORT), "ElementDataFile"),
        (lambda _: meta([*SHORT, "Offset 1 2", "ElementDataFile = LOCAL"]), "lacks its ="),
        (lambda _: meta(["ElementType = MET_STRING", "ElementDataFile = LOCAL"]), "MET_STRING"),
        (lambda _: meta([*SHORT, "BinaryData = False", "ElementDataFile = LOCAL"]), "as text"),
        (lambda _: meta([*SHORT, "ElementSpacing = 1 0", "ElementDataFile = LOCAL"]), "has a 0"),
        (
            lambda _: meta([*SHORT, "Offset = 1,5 2,5", "ElementDataFile = LOCAL"]),
            "Offset must be 2",
        ),
    ],
)
def test_damaged_volumes(run, damage, cause):
    (run.folder / "bad").write_bytes(damage(run))
    message = run.fails(3, "resize --scale 1 bad -o out.npy")
    assert "bad: " in message
    assert cause in message


def test_what_volumes_cannot_hold(run):
    np.save(run.folder / "in.npy", np.zeros((4, 4), np.float16))
    assert "--dtype f32" in run.fails(3, "resize --scale 1 in.npy -o out.nii")
    assert "stores this as hw" in run.fails(
        3, "resize --scale 1 --dtype f32 --out-layout wh in.npy -o out.mha"
    )
    assert "two files" in run.fails(2, "resize --scale 1 in.npy --format mhd -o -")


def test_a_folder_of_volumes(run, volumes):
    run("resize --scale 0.5 --format nii.gz -o flat/ --report report.json", volumes / "slice2d")
    assert sorted(os.listdir(run.folder / "flat")) == [
        f"{stem}.nii.gz" for stem in ("CT_2D_head_fixed", "CT_2D_head_moving", "moving")
    ]
    assert run.report()["totals"]["skipped"] == 2
    run("resize --scale 1 --format mhd flat/moving.nii.gz -o pair/")
    assert sorted(os.listdir(run.folder / "pair")) == ["moving.mhd", "moving.raw"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("resize --scale 2 a.mhd -o b.mhd", "replace the input b.raw"),
        ("resize --scale 2 a.mhd -o b.raw", "replace the input b.raw"),
        ("resize --scale 2 b.raw@i16:2x3 -o b.mhd", "replace the input b.raw"),
        ("resize --scale 2 a.mhd -o c.mhd --report c.raw", "both name c.raw"),
        ("resize --scale 2 a.mhd -o c.mhd --report b.raw", "replace the input b.raw"),
        (
            "warp --reference a.mhd in.npy -o b.mhd",
            "its data file b.raw: an output would replace it",
        ),
    ],
)
def test_a_data_file_is_never_lost(run, command, cause):
    (run.folder / "a.mhd").write_bytes(meta([*SHORT, "ElementDataFile = b.raw"]))
    (run.folder / "b.raw").write_bytes(SHORTS.tobytes())
    np.save(run.folder / "in.npy", SHORTS)
    assert cause in run.fails(2, command)
    assert (run.folder / "b.raw").read_bytes() == SHORTS.tobytes()


def test_a_header_is_not_written_without_its_data(run):
    (run.folder / "out.raw").mkdir()
    assert "out.raw" in run.fails(3, "resize --scale 1 -o out.mhd", run.file_for(SHORTS, "in.npy"))


@pytest.mark.parametrize("name", ["out.png", "out.nii.gz", "out.mha"])
def test_compression_changes_only_the_size(run, sample, name):
    sizes = []
    for level in (0, 9):
        run(f"resize --scale 1 --compression {level} -o {name}", sample)
        sizes.append((run.folder / name).stat().st_size)
        assert np.array_equal(run.load(name), Image.open(sample))
    assert sizes[1] < 0.9 * sizes[0]
