"""What the headers of NIfTI and MetaImage keep, and how operations update it."""

import struct

import numpy as np
import pytest
from test_volumes import OBLIQUE, SHORT, SHORTS, assert_same_place, itk_volume, meta

VOXELS = np.arange(8 * 6 * 4, dtype=np.float32).reshape(8, 6, 4)
SCANNER = np.vstack([np.column_stack([OBLIQUE * (1, 2, -3), (4, 5, 6)]), [0, 0, 0, 1]])
STANDARD = np.array([[-1.1, 0.1, 0, 40], [0, 2.1, 0, -25], [0, 0, 2.9, 10], [0, 0, 0, 1]])
TIMING = {"slice_start": 1, "slice_end": 3, "slice_code": 3, "slice_duration": 40}
TEXTS = {"descrip": b"TE=30;" + b"x" * 74, "aux_file": b"colours.lut"}
INTENT = {"intent_code": 3, "intent_p1": 12, "intent_p3": 0.5, "intent_name": b"t"}
RANGE = {"cal_min": -1, "cal_max": 80}
EULER = """#Insight Transform File V1.0
Transform: Euler3DTransform_double_3_3
Parameters: 0.3 -0.2 0.4 1 2 -1
FixedParameters: -3 -4 5 0
"""


def scan(nibabel, sform=4, qform=1, version=1, order="<", voxels=None):
    """With every field set."""
    kind = getattr(nibabel, f"Nifti{version}Image")
    voxels = np.stack([VOXELS] * 3, -1) if voxels is None else voxels
    image = kind(voxels, None, kind.header_class(endianness=order), dtype=voxels.dtype)
    image.set_sform(STANDARD, sform)
    image.set_qform(SCANNER, qform)
    header = image.header
    header.set_xyzt_units("micron", "msec")
    header.set_dim_info(1, 0, 2)
    header["pixdim"][4:6] = 1500, 7
    for field, value in {**TIMING, **TEXTS, **INTENT, **RANGE, "toffset": 250}.items():
        header[field] = value
    for code, content in (("comment", b"scanned twice"), (14, bytes(range(1, 41)))):
        header.extensions.append(nibabel.nifti1.Nifti1Extension(code, content))
    return image


def changed(nibabel, run, command, image, name="in.nii"):
    """The fields that the command changes, and the new header."""
    image.to_filename(run.folder / name)
    run(f"{command} {name} -o out.nii")
    old, new = (nibabel.load(run.folder / path).header for path in (name, "out.nii"))
    fields = {
        k for k in old if str(old[k].tolist()) != str(new[k].tolist()) and np.any(old[k] != new[k])
    }
    return fields | ({"extensions"} if old.extensions != new.extensions else set()), new


@pytest.mark.parametrize("codes", [(4, 1), (1, 2), (2, 0), (0, 1), (0, 0)])
@pytest.mark.parametrize(
    ("version", "order", "name"), [(1, "<", "in.nii"), (1, ">", "in.nii.gz"), (2, ">", "in.nii")]
)
def test_a_blur_changes_no_field(run, nibabel, codes, version, order, name):
    image = scan(nibabel, *codes, version, order)
    assert changed(nibabel, run, "convolve --kernel gaussian:1", image, name)[0] == set()
    run(f"convolve --kernel gaussian:1 --in-place {name}")
    run(f"compare {name} out.nii")
    kept = nibabel.load(run.folder / name).header.extensions
    assert [e.content for e in kept] == [e.content for e in image.header.extensions]


GRID = {"dim", "pixdim", "srow_x", "srow_y", "srow_z", "qoffset_x", "qoffset_y", "qoffset_z"}


@pytest.mark.parametrize(
    ("command", "dropped"),
    [
        ("resize --scale 2,2,1", []),
        ("resize --scale 2", TIMING),
        ("resize --crop 8x6x2", TIMING),
        ("warp --matrix 1,0,0,0.5;0,1,0,0;0,0,1,0", []),
        ("warp --matrix 1,0,0,0;0,1,0,0;0,0,1,0.5", TIMING),
        ("warp --rotate 10,20,30", [*TIMING, "dim_info"]),
        ("resize --scale 1 --gain 2", [*INTENT, *RANGE]),
        ("convolve --kernel=-1,0,1", [*INTENT, *RANGE]),
        ("resize --scale 1 --metadata none", [*TEXTS, "extensions"]),
    ],
)
def test_only_what_became_false_is_dropped(run, nibabel, command, dropped):
    fields, header = changed(nibabel, run, command, scan(nibabel))
    assert fields - GRID == set(dropped)
    assert not any(header.extensions if k == "extensions" else header[k] for k in dropped)


def test_a_turn_in_the_plane_keeps_the_slices(run, nibabel):
    fields, header = changed(nibabel, run, "warp --matrix 0,1,0,0;1,0,0,0;0,0,1,0", scan(nibabel))
    assert (fields, header.get_dim_info()) == ({"dim_info"}, (None, None, 2))


@pytest.mark.parametrize(
    ("command", "step", "first"),
    [
        ("resize --scale 2,0.5,1", (0.5, 2, 1), (-0.25, 0.5, 0)),
        ("resize --crop 3x3x3+4+2+1", (1, 1, 1), (4, 2, 1)),
        ("warp --zoom 1 --size 10x6x8", (1, 1, 1), (-1, 0, -2)),
    ],
)
def test_each_form_is_updated_in_its_own_space(run, nibabel, command, step, first):
    header = changed(nibabel, run, command, scan(nibabel))[1]
    to_old = nibabel.affines.from_matvec(np.diag(step).astype(float), first)
    assert (header["sform_code"], header["qform_code"]) == (4, 1)
    np.testing.assert_allclose(header.get_sform(), STANDARD @ to_old, atol=1e-5)
    np.testing.assert_allclose(header.get_qform(), SCANNER @ to_old, atol=1e-5)


def test_a_reference_gives_its_forms_and_nothing_else(run, nibabel):
    reference = nibabel.Nifti1Image(np.zeros((5, 5, 5), "u1"), None)
    reference.set_sform(np.diag([2, 2, 2, 1]), 3)
    reference.set_qform(STANDARD * np.eye(4), 2)
    reference.header.set_xyzt_units("mm")
    reference.header["descrip"] = b"template"
    reference.to_filename(run.folder / "reference.nii")
    fields, header = changed(nibabel, run, "warp --reference reference.nii", scan(nibabel))
    assert not fields & {*TEXTS, *INTENT, *RANGE, "toffset", "extensions"}
    assert (header.get_xyzt_units(), header.get_zooms()[3]) == (("mm", "msec"), 1500)
    for get in ("get_sform", "get_qform"):
        np.testing.assert_equal(getattr(header, get)(True), getattr(reference, get)(True))


@pytest.mark.parametrize(("shape", "intent"), [((4, 4, 4, 1, 2), 0), ((4, 4, 4, 1, 1), 1001)])
def test_the_axes_and_the_intent_stay_as_they_were(run, nibabel, shape, intent):
    image = nibabel.Nifti1Image(np.ones(shape, "f4"), SCANNER)
    image.header["intent_code"] = intent
    assert changed(nibabel, run, "convolve --kernel box:3", image)[0] == set()


@pytest.mark.parametrize("intent", ["label", "neuroname"])
@pytest.mark.parametrize("command", ["resize --spacing 0.7", "warp --transform euler.tfm"])
def test_a_label_intent_implies_labels(run, nibabel, rng, intent, command):
    image = nibabel.Nifti1Image(rng.choice(np.int16([0, 17, 53, 2035]), (9, 9, 9)), np.eye(4))
    image.header.set_intent(intent)
    (run.folder / "euler.tfm").write_text(EULER)
    assert changed(nibabel, run, command, image)[1].get_intent()[0] == intent
    assert np.unique(run.load("out.nii")).tolist() == [0, 17, 53, 2035]


def test_declared_labels_are_not_written_with_loss(run, nibabel):
    image = nibabel.Nifti1Image(np.eye(8, dtype="u1") * 17, np.eye(4))
    image.header.set_intent("label")
    nibabel.save(image, run.folder / "in.nii")
    assert "would change its labels" in run.fails(3, "resize in.nii --scale 2 -o out.jpg")


@pytest.mark.parametrize("role", ["in.nii", "reference.nii"])
@pytest.mark.parametrize(
    ("codes", "shear", "pixdim"),
    [
        ((0, 1), 0, (1, 1, 1)),
        ((1, 0), 0, (-2, 2, 2)),
        ((0, 1), 0, (2, -2, 2)),
        ((1, 1), 0.3, (2, 2, 2)),
    ],
    ids=["scaled sform", "negative with a qform", "negative with an sform", "sheared sform"],
)
def test_a_transform_means_what_it_does_in_itk(run, nibabel, sitk, rng, role, codes, shear, pixdim):
    image = nibabel.Nifti1Image(rng.random((9, 10, 11), "f4"), np.diag([2, 2, 2, 1]))
    for name in ("in.nii", "reference.nii"):
        image.to_filename(run.folder / name)
    image.set_qform(image.affine, codes[0])
    image.set_sform(image.affine + np.eye(4, k=1) * shear, codes[1])
    plain = image.to_bytes()
    (run.folder / role).write_bytes(plain[:80] + struct.pack("<3f", *pixdim) + plain[92:])
    (run.folder / "euler.tfm").write_text(EULER)
    run("warp in.nii --reference reference.nii --transform euler.tfm -o out.nii")
    moving, fixed, found = (
        sitk.ReadImage(run.folder / f"{name}.nii") for name in ("in", "reference", "out")
    )
    expected = sitk.Resample(moving, fixed, sitk.ReadTransform(run.folder / "euler.tfm"))
    assert_same_place(found, expected)
    assert np.count_nonzero(sitk.GetArrayFromImage(expected)) > 20
    np.testing.assert_allclose(*map(sitk.GetArrayFromImage, (found, expected)), atol=1e-5)


def keys_of(path):
    lines = path.read_bytes().split(b"ElementDataFile")[0].decode().splitlines()
    return dict(line.split(" = ", 1) for line in lines)


KEYS = {
    "Modality": "MET_MOD_CT",
    "AnatomicalOrientation": "LP",
    "ElementSize": "1 4",
    "ElementToIntensityFunctionOffset": "-1024",
    "Comment": "rescanned: twice",
    "0018|0060": "120",
    "0028|0030": "1\\2",
}


@pytest.mark.parametrize(
    ("command", "dropped"),
    [
        ("convolve --kernel box:3", []),
        ("resize --scale 2", ["ElementSize", "0028|0030"]),
        ("resize --scale 1 --bias 5", ["ElementToIntensityFunctionOffset"]),
        ("warp --reference in.mha", ["ElementSize", "0028|0030", "AnatomicalOrientation"]),
        ("resize --scale 1 --metadata none", ["Comment", "0018|0060", "0028|0030"]),
    ],
)
def test_metaimage_keys(run, sitk, command, dropped):
    lines = [*(f"{k} = {v}" for k, v in KEYS.items()), "ElementSpacing = 1 2", "ElementMax = 6"]
    header = meta([*SHORT, *lines, "ElementDataFile = LOCAL"])
    (run.folder / "in.mha").write_bytes(header + SHORTS.tobytes())
    run(f"{command} in.mha -o out.mhd")
    found = keys_of(run.folder / "out.mhd")
    assert {k: found[k] for k in [*KEYS, "ElementMax"] if k in found} == {
        k: v for k, v in KEYS.items() if k not in dropped
    }
    assert sitk.ReadImage(run.folder / "out.mhd").HasMetaDataKey("0018|0060") != ("none" in command)
    run("resize --scale 2 in.mha --in-place")
    assert keys_of(run.folder / "in.mha")["0018|0060"] == "120"


@pytest.mark.parametrize(("scale", "kept"), [("2,2,1", True), ("1,1,2", False)])
def test_the_slice_thickness_lasts_until_the_slices_change(run, sitk, scale, kept):
    image = sitk.Image([4, 4, 4], sitk.sitkUInt8)
    image.SetMetaData("0018|0050", "1")
    sitk.WriteImage(image, run.folder / "in.mha")
    run(f"resize in.mha --scale {scale} -o out.mha")
    assert sitk.ReadImage(run.folder / "out.mha").HasMetaDataKey("0018|0050") == kept


def test_what_both_formats_can_say(run, nibabel, sitk):
    image = scan(nibabel)
    image.header["descrip"] = b"TE=30\nHeaderSize = 9"
    image.to_filename(run.folder / "in.nii")
    run("resize --scale 1 in.nii -o out.mha")
    copy = sitk.ReadImage(run.folder / "out.mha")
    assert_same_place(copy, sitk.ReadImage(run.folder / "in.nii"))
    assert copy.GetMetaData("ITK_FileNotes") == "TE=30 HeaderSize = 9"
    assert b"scanned twice" not in (run.folder / "out.mha").read_bytes()

    copy.SetMetaData("0010|0010", "X^Y")
    sitk.WriteImage(copy, run.folder / "named.mha")
    run("resize --scale 1 named.mha -o back.nii")
    header = nibabel.load(run.folder / "back.nii").header
    assert (header["descrip"], header["toffset"]) == (b"TE=30 HeaderSize = 9", 0.25)
    assert b"X^Y" not in (run.folder / "back.nii").read_bytes()
    for source, output in (("in.nii", "bare.mha"), ("named.mha", "bare.nii")):
        run(f"resize --scale 1 --metadata none {source} -o {output}")
        assert b"TE=30" not in (run.folder / output).read_bytes()


@pytest.mark.parametrize(
    ("codes", "moved", "difference"),
    [
        ((4, 1), "sform", "another sform, by up to 3 mm"),
        ((1, 1), "qform", "another qform, by up to 3 mm"),
        ((4, 1), "sform_code", "sform_code 4 against 2"),
        ((1, 0), "qform_code", "qform_code 0 against 2"),
        ((1, 0), "qform", None),
    ],
)
def test_compare_sees_either_form(run, nibabel, codes, moved, difference):
    image = scan(nibabel, *codes, voxels=VOXELS)
    image.header.set_xyzt_units("mm")
    image.to_filename(run.folder / "a.nii")
    if moved.endswith("code"):
        image.header[moved] = 2
    else:
        affine = {"sform": STANDARD, "qform": SCANNER}[moved] + 3 * np.eye(4, k=3)
        getattr(image, f"set_{moved}")(affine, int(image.header[f"{moved}_code"]))
    nibabel.Nifti1Image(VOXELS, None, image.header).to_filename(run.folder / "b.nii")
    done = run("compare a.nii b.nii", status=1 if difference else 0)
    assert (difference or "") in done.stdout.decode()


@pytest.mark.parametrize("name", ["out.mha", "out.nii"])
@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.3, 4.7, 2.4), (500, 1.1, 2.5)])
def test_spacing_is_exact_about_the_same_centre(run, sitk, rng, name, spacing):
    image = itk_volume(sitk, rng.random((9, 14, 23), np.float32))
    sitk.WriteImage(image, run.folder / "in.mha")
    option = ",".join(map(str, spacing))
    run(f"resize in.mha --spacing {option} --filter linear --no-antialias -o {name}")
    found = sitk.ReadImage(run.folder / name)
    assert found.GetSpacing() == (spacing if name == "out.mha" else tuple(np.float32(spacing)))
    centres = (
        i.TransformContinuousIndexToPhysicalPoint([(side - 1) / 2 for side in i.GetSize()])
        for i in (found, image)
    )
    np.testing.assert_allclose(*centres, atol=1e-4)
    expected = sitk.Resample(image, found)
    np.testing.assert_allclose(*map(sitk.GetArrayFromImage, (found, expected)), atol=1e-4)


def test_spacing_widens_the_filter_by_its_own_step(run, sitk, rng):
    row = rng.random(10).astype("f4")
    sitk.WriteImage(sitk.GetImageFromArray(row[None]), run.folder / "in.mha")
    weights = np.maximum(1 - abs(np.arange(10) - np.c_[[1.5, 4.5, 7.5]]) / 3, 0)
    found = run.load("in.mha", "--spacing 3,1 --filter linear")
    np.testing.assert_allclose(found[0], weights @ row / weights.sum(1), rtol=1e-6)
    assert np.array_equal(run.load("in.mha", "--spacing 0.98,1 --no-enlarge")[0], row)


def shift_file(result_type, fill=0):
    return f"""(Transform "TranslationTransform")
(NumberOfParameters 3)
(TransformParameters 0.7 0.4 0.9)
(FixedImageDimension 3)
(MovingImageDimension 3)
(DefaultPixelValue {fill})
(ResultImagePixelType "{result_type}")
"""


@pytest.mark.parametrize(
    ("dtype", "value", "result_type", "fill", "expected"),
    [
        ("u4", 614454277, "short", 0, "u4"),
        ("f4", 0.9, "short", 0, "f4"),
        ("u2", 50000, "short", 0, "u2"),
        ("u2", 50000, "short", -1000, "i4"),
        ("i4", 2**24 + 1, "float", 0, "i4"),
        ("u1", 200, "short", -1000, "i2"),
        ("i2", -7, "float", 0, "f4"),
    ],
)
def test_an_elastix_type_must_hold_the_input(
    run, nibabel, dtype, value, result_type, fill, expected
):
    voxels = np.full((5, 5, 5), value, dtype)
    nibabel.Nifti1Image(voxels, np.eye(4)).to_filename(run.folder / "in.nii")
    (run.folder / "shift.txt").write_text(shift_file(result_type, fill))
    found = run.warp("in.nii", "--transform shift.txt --filter nearest")
    assert found.dtype == expected
    assert np.unique(found).tolist() == sorted([fill, voxels.item(0)])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_nan_in_a_nifti_is_missing(run, nibabel, dtype):
    voxels = np.full((9, 9, 9), np.nan, dtype)
    voxels[2:7, 2:7, 2:7] = 3
    nibabel.Nifti1Image(voxels, np.eye(4)).to_filename(run.folder / "in.nii.gz")
    np.testing.assert_allclose(run.convolve("in.nii.gz", "gaussian:1"), voxels, rtol=1e-6)
