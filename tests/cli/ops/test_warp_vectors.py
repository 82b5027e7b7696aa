"""The vectors and tensors in a volume keep their meaning, and turn with it."""

import numpy as np
import pytest
from scipy.linalg import polar
from scipy.spatial.transform import Rotation

LPS = np.diag([-1.0, -1, 1])
TURN = Rotation.from_euler("xyz", [20, -35, 50], degrees=True).as_matrix()
OBLIQUE = Rotation.from_euler("xyz", [15, -25, 140], degrees=True).as_matrix() * (1, 1, -1)
STRETCH = np.array([[1.2, 0.2, 0], [0, 0.9, 0], [0, 0, 1.1]])
TENSOR = np.array([[5.0, 1, 2], [1, 4, -1], [2, -1, 3]])
LOWER = np.tril_indices(3)


def save(run, nibabel, name, components, intent, direction=OBLIQUE, dtype="f4"):
    """The same components in every voxel, around the origin."""
    matrix = direction * (1, 1.5, 2)
    voxels = np.broadcast_to(np.array(components, dtype), (9, 9, 9, 1, len(components)))
    image = nibabel.Nifti1Image(voxels, nibabel.affines.from_matvec(matrix, matrix @ [-4, -4, -4]))
    image.header.set_intent(intent, (3,) if intent == "symmetric matrix" else ())
    image.to_filename(run.folder / name)


def middle(run, nibabel, name="out.nii"):
    return np.asarray(nibabel.load(run.folder / name).dataobj)[4, 4, 4, 0]


def write_transform(run, sitk, forward):
    backward = sitk.AffineTransform(np.linalg.inv(forward).flatten(), (0, 0, 0))
    sitk.WriteTransform(backward, run.folder / "a.tfm")
    return backward.GetInverse()


@pytest.mark.parametrize("name", ["out.nii", "out.mha"])
@pytest.mark.parametrize("intent", ["displacement vector", "vector"])
def test_itk_reads_the_same_vectors_after_a_resize(each, nibabel, sitk, name, intent):
    save(each, nibabel, "in.nii", (1, 2, 3), intent)
    each(f"resize --scale 2 in.nii -o {name}")
    found, expected = (sitk.ReadImage(each.folder / path)[3, 3, 3] for path in (name, "in.nii"))
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_a_tensor_stays_one(each, nibabel, sitk):
    save(each, nibabel, "in.nii", TENSOR[LOWER], "symmetric matrix")
    for name in ("out.nii", "out.mha"):
        each(f"resize --scale 1 in.nii -o {name}")
    assert nibabel.load(each.folder / "out.nii").header.get_intent()[:2] == (
        "symmetric matrix",
        (3,),
    )
    assert np.array_equal(middle(each, nibabel), TENSOR[LOWER])
    assert np.array_equal(
        sitk.ReadImage(each.folder / "out.mha")[0, 0, 0], TENSOR[np.triu_indices(3)]
    )


@pytest.mark.parametrize("options", ["", "--reference plain.nii", "--filter bspline"])
@pytest.mark.parametrize("intent", ["displacement vector", "vector"])
@pytest.mark.parametrize("forward", [TURN, TURN @ STRETCH], ids=["rigid", "affine"])
def test_vectors_turn_as_in_itk(each, nibabel, sitk, options, intent, forward):
    save(each, nibabel, "in.nii", (1, 2, 3), intent)
    save(each, nibabel, "plain.nii", (0,), "none", np.eye(3))
    transform = write_transform(each, sitk, forward)
    each(f"warp in.nii --transform a.tfm {options} -o out.nii")
    before, found = (sitk.ReadImage(each.folder / name)[4, 4, 4] for name in ("in.nii", "out.nii"))
    if intent == "vector":
        expected = polar(forward)[0] @ before
    else:
        expected = transform.TransformVector(before, (0, 0, 0))
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("direction", [OBLIQUE, np.eye(3)], ids=["own grid", "reference"])
def test_tensors_turn_on_the_voxel_axes(each, nibabel, sitk, direction):
    save(each, nibabel, "in.nii", TENSOR[LOWER], "symmetric matrix")
    save(each, nibabel, "grid.nii", (0,), "none", direction)
    write_transform(each, sitk, TURN @ STRETCH)
    each("warp in.nii --transform a.tfm --reference grid.nii -o out.nii")
    turn = direction.T @ LPS @ polar(TURN @ STRETCH)[0] @ LPS @ OBLIQUE
    np.testing.assert_allclose(middle(each, nibabel), (turn @ TENSOR @ turn.T)[LOWER], atol=1e-5)


@pytest.mark.parametrize("shape", [(9, 9, 9), (9, 9)])
@pytest.mark.parametrize("motion", ["rotate", "matrix"])
def test_a_field_that_points_outwards_still_does(each, sitk, shape, motion):
    axes = len(shape)
    kind = sitk.sitkVectorFloat32
    field = sitk.PhysicalPointSource(kind, shape, [-8] * axes, [2] * axes, np.eye(axes).flatten())
    sitk.WriteImage(field, each.folder / "in.nii")
    turn = np.linalg.qr(TURN[:axes, :axes])[0]
    rows = np.column_stack([turn, 4 - turn @ np.full(axes, 4)])
    matrix = ";".join(",".join(map(str, row)) for row in rows)
    angles = "20,-35,50" if axes == 3 else "25"
    each(f"warp in.nii --{motion}={angles if motion == 'rotate' else matrix} -o out.nii")
    found, inner = sitk.ReadImage(each.folder / "out.nii"), (slice(2, -2),) * axes
    np.testing.assert_allclose(
        *(sitk.GetArrayFromImage(i)[inner] for i in (found, field)), atol=1e-4
    )


def test_integers_are_rounded_once_and_the_fill_is_not_turned(each, nibabel, sitk):
    save(each, nibabel, "in.nii", (100, 200, 300), "vector", dtype="i2")
    write_transform(each, sitk, TURN)
    found = each.warp("in.nii", "--transform a.tfm --border constant:7")
    assert found.dtype == np.int16
    assert np.array_equal(found[:, 4, 4, 4], np.rint(TURN @ (100, 200, 300)))
    assert (found[:, 0, 0, 0] == 7).all()


def test_channels_that_no_file_calls_vectors_are_not_turned(run, nibabel, sitk):
    sitk.WriteImage(
        sitk.GetImageFromArray(np.ones((9, 9, 9, 3), "f4") * np.float32([1, 2, 3])),
        run.folder / "in.mha",
    )
    run("resize --scale 1 in.mha -o converted.nii")
    save(run, nibabel, "plain.nii", (1, 2, 3), "none")
    save(run, nibabel, "unsigned.nii", (1, 2, 3), "vector", dtype="u2")
    for name in ("in.mha", "converted.nii", "plain.nii", "unsigned.nii"):
        run(f"warp --rotate 20,30,40 {name} -o out.nii")
        np.testing.assert_allclose(middle(run, nibabel), (1, 2, 3), rtol=1e-6)


def test_a_homography_is_refused(run, sitk):
    sitk.WriteImage(sitk.GetImageFromArray(np.ones((9, 9, 2), "f4"), True), run.folder / "in.nii")
    assert "cannot turn" in run.fails(3, "warp in.nii --matrix 1,0,0;0,1,0;0.01,0,1 -o out.nii")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_masked_field_turns(each, nibabel, sitk, dtype):
    voxels = np.full((9, 9, 9, 1, 3), np.nan, dtype)
    voxels[3:6, 3:6, 3:6] = 1, 2, 3
    image = nibabel.Nifti1Image(voxels, nibabel.affines.from_matvec(np.eye(3), [-4] * 3))
    image.header.set_intent("vector")
    image.to_filename(each.folder / "in.nii")
    write_transform(each, sitk, TURN)
    found = each.warp("in.nii", "--transform a.tfm --filter bspline --border constant:0")
    np.testing.assert_allclose(found[:, 4, 4, 4], TURN @ (1, 2, 3), rtol=1e-5)
    assert np.isnan(found[:, 4, 4, 1]).all()
