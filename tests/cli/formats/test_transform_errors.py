"""Transform files that cannot be applied as they are."""

import struct

import numpy as np
import pytest
from test_transforms import write_elastix

AFFINE = "Transform: AffineTransform_double_2_2\nParameters: 1 0 0 1 0.5 0\nFixedParameters: 0 0\n"

GRID = "FixedParameters: 4 4 0 0 1 1 1 0 0 1\n"
SPLINE = f"Transform: BSplineTransform_double_2_2\n{GRID}Parameters:{' 0.5' * 32}\n"
FIELD = SPLINE.replace("BSpline", "DisplacementField")
ELASTIX_SPLINE = {
    "Transform": "BSplineTransform",
    "GridSize": (4, 4),
    "TransformParameters": (1,) * 32,
}


def refusal(run, name="t"):
    np.save(run.folder / "in.npy", np.ones((8, 8), np.float32))
    return run.fails(3, "warp in.npy -o out.npy --transform", name)


def mat(name, *values):
    return struct.pack(
        f"<5i{len(name) + 1}s{len(values)}d", 0, len(values), 1, 0, len(name) + 1, name, *values
    )


MAT = mat(b"AffineTransform_double_2_2", 1, 0, 0, 1, 0, 0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (AFFINE.replace("1 0 0 1", "1 2 2 4"), "singular"),
        (AFFINE.replace("0.5 0", "0.5"), "takes 6 parameters, but there are 5"),
        (AFFINE.replace("0.5", "0,5"), "line 2: the Parameters are not all finite"),
        (AFFINE.replace("0.5", "nan"), "finite"),
        (AFFINE.replace("FixedParameters: 0 0\n", ""), "takes 2 fixed parameters"),
        (AFFINE + "Parameters: 1 0 0 1 0 0\n", "line 4"),
        (AFFINE + "Offset: 1 2\n", "not 'Offset'"),
        (AFFINE.replace("Affine", "BSpline"), "takes 10 fixed parameters, but there are 2"),
        (SPLINE.replace(": 0.5", ":"), "a grid of 4x4 takes 32 parameters, but there are 31"),
        (FIELD.replace(": 4 4", ": 4 5"), "a grid of 4x5 takes 40 parameters, but there are 32"),
        (SPLINE.replace(": 4 4", ": 8 2"), "whole numbers from 4, not 2"),
        (SPLINE.replace("2_2", "2_2_5"), "of order 5"),
        (FIELD.replace("1 1 1 0", "0 1 1 0"), "spacing has a 0"),
        (FIELD.replace(": 0.5", ": 1e300"), "positions are not all finite"),
        ("Transform: CompositeTransform_double_2_2\n" + SPLINE * 17, "up to 16 B-spline grids"),
        (AFFINE.replace("Affine", "ThinPlateSplineKernel"), "KernelTransform is not supported"),
        (
            AFFINE.replace("Affine", "ScaleSkewVersor3D"),
            "ScaleSkewVersor3DTransform is not supported",
        ),
        (AFFINE.replace("2_2", "4_4"), "in 4 dimensions"),
        (AFFINE.replace("_double_2_2", ""), "is not a class"),
        ("Transform: CompositeTransform_double_2_2\n", "holds no transform"),
        ("Transform: CompositeTransform_double_3_3\n" + AFFINE, "mixes transforms of 3 and 2"),
        ("1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n", "--matrix"),
        (AFFINE.encode("utf-16")[:-1], "UTF-16"),
        (b"\x89HDF\r\n\x1a\n" + bytes(99), "the HDF5 file is damaged"),
        (b"MATLAB 5.0 MAT-file" + bytes(99), "MATLAB 5"),
        (MAT, "cut short"),
        ((MAT + mat(b"fixed", 0, 0))[:-1], "cut short"),
        (MAT + mat(b"fixed", 0, np.inf), "finite"),
        ('(Transform "EulerTransform"\n', "line 1"),
        ('(Transform "EulerTransform)\n', "quote"),
        ('(Transform "EulerTransform") (Size 1 1)\n', "a line of its own"),
        ("(Size 1 1)\n(Size 2 2)\n", "line 2: Size is given twice"),
        ("(Size 1 1)\n", "no (Transform"),
        ("TransformParameters = [1, 2]\n", "no Transform ="),
        ('Transform = "EulerTransform\n', "line 1: a quote is not closed"),
        ('Transform = """EulerTransform"""', "triple quotes"),
        ("#\r\nTransform =\r\nSize = 1", "line 2: expected a value"),
        ("Transform = 1\nTransform = 2\n\n", "line 2: Transform is given twice"),
        ("Transform = 1\nSize 1", "line 2: expected = after 'Size'"),
        ("TransformParameters = 1 2", "a list goes between"),
        ("TransformParameters = [1,\n2 3]", "line 2: the array lacks a comma"),
        ("TransformParameters = [1, 2", "lacks a comma or its ]"),
        ("TransformParameters = [[1], [2]]", "not '[1], [2]]'"),
        ("[Transform]\n", "expected a key, not '[Transform]'"),
    ],
)
def test_bad_files(run, content, cause):
    (run.folder / "t").write_bytes(content if isinstance(content, bytes) else content.encode())
    message = refusal(run)
    assert "--transform 't'" in message
    assert cause in message


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"Transform": "RecursiveBSplineTransform"}, "GridSize is missing"),
        (
            ELASTIX_SPLINE | {"GridSize": (4, 5)},
            "a grid of 4x5 takes 40 parameters, but there are 32",
        ),
        (ELASTIX_SPLINE | {"BSplineTransformSplineOrder": 4}, "must be 1, 2 or 3"),
        (ELASTIX_SPLINE | {"UseCyclicTransform": "true"}, "cyclic"),
        ({"Transform": "DeformationFieldTransform"}, "DeformationFieldFileName is missing"),
        (
            {"Transform": "DeformationFieldTransform", "DeformationFieldFileName": "deep.txt"},
            "deep.txt: not a displacement field",
        ),
        ({"Transform": "AffineLogTransform"}, "not supported"),
        ({"Transform": "File"}, "TransformFileName is missing"),
        ({"TransformParameters": None}, "TransformParameters is missing"),
        ({"NumberOfParameters": 6}, "NumberOfParameters is 6, but there are 3"),
        (
            {"CenterOfRotationPoint": None, "CenterOfRotation": (4, 4)},
            "CenterOfRotationPoint is missing",
        ),
        (
            {
                "UseBinaryFormatForTransformationParameters": "true",
                "TransformParameters": "odd.dat",
            },
            "odd.dat: the binary parameters are cut short",
        ),
        ({"MovingImageDimension": 3}, "must be equal"),
        ({"Size": (4, 0)}, "Size must be whole"),
        ({"Size": None}, "Size is missing"),
        ({"Spacing": (1, 1, 1)}, "Spacing must be 2"),
        ({"Direction": (1, 1, 1, 1)}, "Direction is singular"),
        (
            {"FinalBSplineInterpolationOrder": 5},
            "order 5, which is not supported; choose a --filter",
        ),
        ({"ResampleInterpolator": "FinalRayCastInterpolator"}, "FinalRayCastInterpolator"),
        ({"Resampler": "MyResampler"}, "MyResampler"),
        ({"ResultImagePixelType": "float16"}, '"float16" is not supported'),
        ({"MovingInternalImagePixelType": "short"}, "cannot hold f32"),
        ({"UseDirectionCosines": "yes"}, "expected false or true"),
        ({"InitialTransformParametersFileName": "gone.txt"}, "'gone.txt', which is neither"),
        ({"InitialTransformParametersFileName": ""}, "is empty"),
        ({"InitialTransformParametersFileName": "./t"}, "loops"),
        (
            {"InitialTransformParametersFileName": "back.txt"},
            "back.txt: t: the chain of transforms loops",
        ),
        ({"InitialTransformParametersFileName": "deep.txt"}, "'deep.txt' has 3"),
        (
            {"InitialTransformParametersFileName": "spline.txt"},
            "spline.txt: GridSize is missing",
        ),
        (
            {"InitialTransformParametersFileName": "deep.txt", "HowToCombineTransforms": "Mix"},
            "Compose or Add",
        ),
        ({"InitialTransformParameterFileName": "deep.txt"}, "different files"),
    ],
)
def test_bad_elastix_settings(run, changes, cause):
    write_elastix(run.folder / "t", **changes)
    write_elastix(run.folder / "back.txt", InitialTransformParametersFileName="t")
    write_elastix(run.folder / "deep.txt", 3)
    write_elastix(run.folder / "spline.txt", Transform="BSplineTransform")
    (run.folder / "odd.dat").write_bytes(bytes(23))
    assert cause in refusal(run)


def test_a_chain_has_a_limit(run):
    write_elastix(run.folder / "0")
    for i in range(1, 65):
        write_elastix(run.folder / str(i), InitialTransformParametersFileName=str(i - 1))
    assert "more than 64 files" in refusal(run, "64")
    run("warp in.npy -o out.npy --transform 63")


def test_wrong_dimensions(run):
    write_elastix(run.folder / "t", 3)
    assert "in.npy: the transform is for 3 dimensions, but layout hw has 2" in refusal(run)
    (run.folder / "flat").write_text(AFFINE)
    assert "before it have 2" in run.fails(
        3, "warp in.npy -o out.npy --transform flat --transform t"
    )


@pytest.mark.parametrize(("first", "second"), [("true", "false"), ("false", "true")])
def test_files_that_disagree_on_directions(run, sample, first, second):
    write_elastix(run.folder / "a", UseDirectionCosines=first)
    write_elastix(run.folder / "b", UseDirectionCosines=second)
    message = run.fails(3, "warp -o out.npy --transform a --transform b", sample)
    assert f"'b': its UseDirectionCosines is {second}" in message


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ((8, 8), "'f.nii': its shape 8x8 has 1 component for 2 dimensions"),
        ((8, 8, 8, 1, 2), "'f.nii': its shape 2x8x8x8 has 2 components for 3 dimensions"),
        ((8, 8, 8, 3), "'f.nii': it is a series of 3 volumes"),
        ((8, 8, 1, 1, 3), "'f.nii' has vectors of 3 components, but layout hw has 2"),
        ((8, 8, 1, 1, 2), "'f.nii': its positions are not all finite: one at y = 4"),
    ],
)
def test_bad_displacement_fields(run, nibabel, shape, cause):
    values = np.zeros(shape, np.float32)
    values[3, 4] = np.inf if "finite" in cause else 0
    nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), run.folder / "f.nii")
    assert cause in refusal(run, "f.nii")


@pytest.mark.parametrize("content", [SPLINE, FIELD])
def test_only_linear_transforms_are_inverted(run, sample, content):
    (run.folder / "t").write_text(content)
    message = run.fails(3, "warp -o out.npy --transform t --inverse", sample)
    assert "--transform 't': --inverse cannot invert a B-spline grid or a" in message


def test_a_list_needs_as_many_volumes(run):
    (run.folder / "t").write_text(AFFINE * 2)
    (run.folder / "three").write_text(AFFINE * 3)
    assert "a list of 2 transforms, one for each volume of a series, but" in refusal(run)
    message = run.fails(3, "warp in.npy -o out.npy --transform t --transform three")
    assert "'three': it is a list of 3 transforms, but the list before it has 2" in message


FLIRT = "1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n"


@pytest.mark.parametrize(
    ("content", "options", "status", "cause"),
    [
        (FLIRT, "", 2, "needs --reference"),
        (FLIRT, "--reference in.npy --transform deep.txt", 3, "cannot be chained"),
        (FLIRT[:24], "--reference in.npy", 3, "ends after 3"),
        (FLIRT.replace("0 1 0 0", "0 1 0"), "--reference in.npy", 3, "line 2: a row"),
        (FLIRT.replace("0 0 0 1", "0 1 0 1"), "--reference in.npy", 3, "must be 0 0 0 1"),
    ],
)
def test_bad_fsl_matrices(run, content, options, status, cause):
    np.save(run.folder / "in.npy", np.ones((4, 8, 8), np.float32))
    (run.folder / "t.mat").write_text(content)
    write_elastix(run.folder / "deep.txt", 3)
    assert cause in run.fails(status, f"warp in.npy -o out.npy --transform t.mat {options}")


def test_a_missing_hdf5_library_is_named(run):
    (run.folder / "t").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(99))
    run.env["GPUPROC_HDF5"] = "absent.so"
    assert "install the package libhdf5" in refusal(run)


def test_an_output_does_not_replace_a_file_of_the_chain(run, sample):
    write_elastix(run.folder / "first.txt")
    write_elastix(run.folder / "t", InitialTransformParametersFileName="first.txt")
    assert "would replace it" in run.fails(
        2, "warp --transform t -o o.npy --report first.txt", sample
    )
