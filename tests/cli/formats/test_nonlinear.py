"""B-spline grids, displacement fields and lists, against SimpleITK, transformix and ANTs."""

import subprocess

import numpy as np
import pytest
import scipy.ndimage
from scipy.spatial.transform import Rotation
from test_transforms import (
    ITK_FILTERS,
    KINDS,
    TILTED,
    assert_same_image,
    make_image,
    resampled,
    write_elastix,
)
from test_volumes import OBLIQUE


def spline(sitk, axes, order=3, seed=0):
    """On a tilted grid whose edges cross the image."""
    transform = sitk.BSplineTransform(axes, order)
    transform.SetTransformDomainOrigin((-13.1, -14.3, -12.7)[:axes])
    transform.SetTransformDomainPhysicalDimensions((27, 31, 29)[:axes])
    transform.SetTransformDomainMeshSize((3, 4, 2)[:axes])
    turn = Rotation.from_rotvec((0.1, -0.1, 0.2)).as_matrix() if axes == 3 else TILTED.T
    transform.SetTransformDomainDirection(turn.flatten())
    count = len(transform.GetParameters())
    transform.SetParameters(np.random.default_rng(seed).normal(0, 2, count))
    return transform


def field_image(sitk, axes, like=None):
    """On a coarse grid of its own that covers only part of the image, or on the grid of `like`."""
    shape = like.GetSize()[::-1] if like else (9, 11, 12)[-axes:]
    vectors = np.random.default_rng(7).normal(0, 9, (*shape, axes)).astype(np.float32)
    smooth = scipy.ndimage.gaussian_filter(vectors, (1.5,) * axes + (0,))
    field = sitk.GetImageFromArray(smooth, isVector=True)
    if like:
        field.CopyInformation(like)
    else:
        field.SetSpacing((2.25, 2.5, 3)[:axes])
        field.SetOrigin((-11.25, -13.5, -10.125)[:axes])
        field.SetDirection((OBLIQUE.T if axes == 3 else TILTED.T).flatten())
    return field


def as_transform(sitk, field):
    return sitk.DisplacementFieldTransform(sitk.Cast(field, sitk.sitkVectorFloat64))


def check(program, sitk, options, expected):
    program(f"warp in.mha {options} -o out.mha")
    assert_same_image(sitk, sitk.ReadImage(program.folder / "out.mha"), expected)


@pytest.mark.parametrize("extension", ["tfm", "mat", "h5"])
@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("axes", [2, 3])
def test_itks_b_splines(run, sitk, axes, order, extension):
    image, transform = make_image(run, sitk, axes), spline(sitk, axes, order)
    sitk.WriteTransform(transform, run.folder / f"t.{extension}")
    for name in ITK_FILTERS:
        options = f"--transform t.{extension} --filter {name} --border constant:-7"
        check(run, sitk, options, resampled(sitk, image, transform, name, fill=-7))


def test_a_b_spline_whose_edges_are_the_outer_pixels(run, sitk):
    image = sitk.GetImageFromArray(np.random.default_rng(1).random((33, 41), np.float32))
    sitk.WriteImage(image, run.folder / "in.mha")
    transform = sitk.BSplineTransform(2)
    transform.SetTransformDomainPhysicalDimensions((40, 32))
    transform.SetTransformDomainMeshSize((5, 4))
    transform.SetParameters(np.random.default_rng(2).normal(0, 1, len(transform.GetParameters())))
    sitk.WriteTransform(transform, run.folder / "t.tfm")
    check(run, sitk, "--transform t.tfm", resampled(sitk, image, transform))


@pytest.mark.parametrize("name", ["f.nii.gz", "f.nii", "f.mha", "f.mhd", "f.tfm", "f.h5"])
@pytest.mark.parametrize("own_grid", [False, True])
@pytest.mark.parametrize("axes", [2, 3])
def test_displacement_fields(run, sitk, axes, own_grid, name):
    image = make_image(run, sitk, axes)
    field = field_image(sitk, axes, None if own_grid else image)
    if name in ("f.tfm", "f.h5"):
        sitk.WriteTransform(as_transform(sitk, field), run.folder / name)
    else:
        sitk.WriteImage(field, run.folder / name)
        field = sitk.ReadImage(run.folder / name)
    check(run, sitk, f"--transform {name}", resampled(sitk, image, as_transform(sitk, field)))


def test_a_field_with_the_displacement_intent_is_in_ras(run, sitk, nibabel):
    image = make_image(run, sitk, 3)
    sitk.WriteImage(field_image(sitk, 3), run.folder / "lps.nii")
    lps = nibabel.load(run.folder / "lps.nii")
    ras = nibabel.Nifti1Image(lps.get_fdata() * (-1, -1, 1), lps.affine, lps.header)
    ras.header.set_intent("displacement vector")
    nibabel.save(ras, run.folder / "ras.nii")
    transform = as_transform(sitk, sitk.ReadImage(run.folder / "lps.nii"))
    check(run, sitk, "--transform ras.nii", resampled(sitk, image, transform))


@pytest.mark.parametrize("axes", [2, 3])
def test_any_chain_is_one_resampling(each, sitk, axes):
    image = make_image(each, sitk, axes)
    parts = [
        spline(sitk, axes),
        KINDS[f"affine{axes}"](sitk),
        as_transform(sitk, field_image(sitk, axes)),
        spline(sitk, axes, 2, seed=5),
        KINDS[f"euler{axes}"](sitk),
    ]
    for i, part in enumerate(parts):
        sitk.WriteTransform(part, each.folder / f"{i}.tfm")
    chain = sitk.CompositeTransform(parts[::-1])
    sitk.WriteTransform(chain, each.folder / "all.tfm")
    sitk.WriteTransform(sitk.CompositeTransform(parts[:1:-1]), each.folder / "rest.tfm")
    for names in ("0 1 2 3 4", "all", "0 1 rest"):
        options = " ".join(f"--transform {name}.tfm" for name in names.split())
        check(each, sitk, options, resampled(sitk, image, chain))


@pytest.mark.parametrize("name", ["linear", "bspline"])
def test_float64_keeps_its_precision(each, sitk, name):
    image = sitk.Cast(make_image(each, sitk, 3), sitk.sitkFloat64) / 7
    sitk.WriteImage(image, each.folder / "in.mha")
    sitk.WriteTransform(spline(sitk, 3), each.folder / "t.tfm")
    each(f"warp in.mha --transform t.tfm --filter {name} -o out.npy")
    expected = sitk.Resample(image, spline(sitk, 3), getattr(sitk, ITK_FILTERS[name]))
    found = np.load(each.folder / "out.npy")
    np.testing.assert_allclose(found, sitk.GetArrayFromImage(expected), rtol=0, atol=1e-7)


def write_spline(path, axes, order=3, seed=0, **changes):
    """Its support ends within the output."""
    size = (7, 6, 8)[:axes]
    turn = Rotation.from_rotvec((0.1, -0.1, 0.2)).as_matrix() if axes == 3 else TILTED
    settings = {
        "Transform": "BSplineTransform",
        "TransformParameters": tuple(
            np.random.default_rng(seed).normal(0, 2, axes * np.prod(size))
        ),
        "CenterOfRotationPoint": None,
        "GridSize": size,
        "GridIndex": (0,) * axes,
        "GridSpacing": (7.3, 8.1, 6.2)[:axes],
        "GridOrigin": (-21.7, -23.3, -22.9)[:axes],
        "GridDirection": turn,
        "BSplineTransformSplineOrder": order,
    }
    write_elastix(path, axes, **settings | changes)


@pytest.mark.parametrize("kind", ["BSplineTransform", "RecursiveBSplineTransform"])
@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("axes", [2, 3])
def test_elastix_b_splines(run, sitk, transformix, axes, order, kind):
    make_image(run, sitk, axes)
    write_spline(run.folder / "t.txt", axes, order, Transform=kind)
    transformix("in.mha", "t.txt")


@pytest.mark.parametrize(
    "changes",
    [
        {"GridIndex": (1, -1)},
        {"UseDirectionCosines": "false", "Direction": TILTED, "GridDirection": None},
        # The support's edges fall on pixels.
        {"GridDirection": None, "GridSpacing": (4, 4), "GridOrigin": (-12, -12)}
        | {"Spacing": (1, 1), "Origin": (-20, -18)},
    ],
)
def test_elastix_grid_settings(run, sitk, transformix, changes):
    make_image(run, sitk, 2)
    write_spline(run.folder / "t.txt", 2, **changes)
    transformix("in.mha", "t.txt")


def test_elastix_parameters_in_a_binary_file(run, sitk, transformix):
    make_image(run, sitk, 2)
    np.random.default_rng(3).normal(0, 2, 84).tofile(run.folder / "t.txt.dat")
    binary = {"UseBinaryFormatForTransformationParameters": "true", "NumberOfParameters": 84}
    write_spline(run.folder / "t.txt", 2, TransformParameters="t.txt.dat", **binary)
    transformix("in.mha", "t.txt")


@pytest.mark.parametrize("second", ["Compose", "Add"])
@pytest.mark.parametrize("first", ["Compose", "Add"])
@pytest.mark.parametrize("axes", [2, 3])
def test_elastix_chains(run, sitk, transformix, axes, first, second):
    make_image(run, sitk, axes)
    initial = "InitialTransformParametersFileName"
    write_elastix(run.folder / "0.txt", axes)
    write_spline(run.folder / "1.txt", axes, HowToCombineTransforms=first, **{initial: "0.txt"})
    write_spline(
        run.folder / "2.txt", axes, 2, 1, HowToCombineTransforms=second, **{initial: "1.txt"}
    )
    write_elastix(run.folder / "3.txt", axes, HowToCombineTransforms=first, **{initial: "2.txt"})
    transformix("in.mha", "3.txt")


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"DeformationFieldInterpolationOrder": 1},
        {"DeformationFieldInterpolationOrder": 1, "UseDirectionCosines": "false"},
    ],
)
@pytest.mark.parametrize("axes", [2, 3])
def test_elastix_deformation_fields(run, sitk, transformix, axes, changes):
    make_image(run, sitk, axes)
    sitk.WriteImage(field_image(sitk, axes), run.folder / "field.mhd")
    own = {"TransformParameters": None, "NumberOfParameters": 0}
    own |= {"Transform": "DeformationFieldTransform", "DeformationFieldFileName": "field.mhd"}
    write_elastix(run.folder / "t.txt", axes, **own | changes)
    transformix("in.mha", "t.txt")


def test_a_registration_by_elastix_in_a_folder_that_was_moved(run, sitk, transformix):
    moving = sitk.SmoothingRecursiveGaussian(make_image(run, sitk, 2), 1.5)
    sitk.WriteImage(moving, run.folder / "in.mha")
    sitk.WriteImage(resampled(sitk, moving, spline(sitk, 2)), run.folder / "fixed.mha")
    (run.folder / "made").mkdir()
    command = ["elastix", "-f", "fixed.mha", "-m", "in.mha", "-out", "made"]
    for kind in ("EulerTransform", "AffineTransform", "BSplineTransform"):
        (run.folder / f"{kind}.txt").write_text(f"""
            (Transform "{kind}")
            (Registration "MultiResolutionRegistration")
            (Metric "AdvancedMeanSquares")
            (Optimizer "AdaptiveStochasticGradientDescent")
            (ImageSampler "Full")
            (HowToCombineTransforms "Compose")
            (FixedImagePyramid "FixedSmoothingImagePyramid")
            (MovingImagePyramid "MovingSmoothingImagePyramid")
            (NumberOfResolutions 1)
            (MaximumNumberOfIterations 30)
            (AutomaticScalesEstimation "true")
            (FinalGridSpacingInVoxels 8)
            (ResultImagePixelType "float")
        """)
        command += ["-p", f"{kind}.txt"]
    subprocess.run(command, cwd=run.folder, check=True, capture_output=True)
    (run.folder / "made").rename(run.folder / "moved")
    expected = sitk.ReadImage(run.folder / "moved/result.2.mhd")
    run("warp in.mha --transform moved/TransformParameters.2.txt -o out.mha")
    found = sitk.GetArrayFromImage(sitk.ReadImage(run.folder / "out.mha"))
    np.testing.assert_allclose(
        found, sitk.GetArrayFromImage(expected), rtol=0, atol=found.max() / 1e4
    )


SYN = "--transform ants_1Warp.nii.gz --transform ants_0GenericAffine.mat --reference fixed.nii.gz"
ELASTIX = "--transform TransformParameters.2.txt"


@pytest.mark.parametrize(
    ("folder", "arguments", "reference"),
    [
        ("ants3d", f"moving.nii.gz {SYN} --dtype f32", "ref_syn_linear"),
        ("ants3d", f"labels.nii.gz {SYN} --labels", "ref_syn_labels_nn"),
        ("ants3d", f"labels.nii.gz {SYN} --labels --filter linear", "ref_syn_labels_genericlabel"),
        (
            "ants3d",
            "fixed.nii.gz --transform ants_0GenericAffine.mat --inverse --dtype f32 "
            "--transform ants_1InverseWarp.nii.gz --reference moving.nii.gz",
            "ref_inverse_linear",
        ),
        (
            "ants3d",
            "moving.nii.gz --transform ants_Composite.h5 --reference fixed.nii.gz --dtype f32",
            "ref_h5_linear",
        ),
        ("elastix2d", f"moving.nii.gz {ELASTIX} --dtype f32", "transformix_bspline_f32"),
        ("elastix2d", f"labels.nii.gz {ELASTIX} --labels", "transformix_bspline_labels"),
        *(
            (
                "itk3d",
                f"moving.nii.gz --transform affine_bspline.{kind} --reference fixed.nii.gz "
                "--dtype f32",
                "ref_linear_f32",
            )
            for kind in ("tfm", "h5")
        ),
    ],
)
def test_public_registrations(each, sitk, volumes, folder, arguments, reference):
    folder = volumes / "nonlinear" / folder
    words = [folder / word if "." in word else word for word in arguments.split()]
    each("warp -o out.nii.gz", *words)
    found = sitk.GetArrayFromImage(sitk.ReadImage(each.folder / "out.nii.gz"))
    expected = sitk.GetArrayFromImage(sitk.ReadImage(folder / f"{reference}.nii.gz"))
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * abs(expected).max())


def test_the_field_that_transformix_saves(run, sitk, volumes):
    folder = volumes / "nonlinear/elastix2d"
    files = folder / "moving.nii.gz", "--transform", folder / "TransformParameters.2.txt"
    run("warp -o out.nii --field-out field.nii.gz", *files)
    expected = sitk.ReadImage(folder / "transformix_deformationField.nii.gz")
    assert_same_image(sitk, sitk.ReadImage(run.folder / "field.nii.gz"), expected)


@pytest.mark.parametrize("name", ["field.nii.gz", "field.nii", "field.mha"])
@pytest.mark.parametrize("axes", [2, 3])
def test_saving_a_chain_as_one_field(run, sitk, axes, name):
    image = make_image(run, sitk, axes)
    grid = field_image(sitk, axes)
    sitk.WriteImage(grid, run.folder / "grid.mha")
    chain = sitk.CompositeTransform([KINDS[f"affine{axes}"](sitk), spline(sitk, axes)])
    sitk.WriteTransform(chain, run.folder / "t.tfm")
    expected = resampled(sitk, image, chain, grid=grid)
    check(run, sitk, f"--transform t.tfm --reference grid.mha --field-out {name}", expected)
    placing = grid.GetSize(), grid.GetOrigin(), grid.GetSpacing(), grid.GetDirection()
    field = sitk.TransformToDisplacementField(chain, sitk.sitkVectorFloat32, *placing)
    assert_same_image(sitk, sitk.ReadImage(run.folder / name), field)
    check(run, sitk, f"--transform {name} --reference grid.mha", expected)


@pytest.mark.parametrize("deformed", [False, True])
def test_a_list_has_a_transform_for_each_volume(each, sitk, deformed):
    first = make_image(each, sitk, 3)
    frames = [first, 900 - first, first * 0.5]
    sitk.WriteImage(sitk.JoinSeries(frames), each.folder / "series.mha")
    motions = [KINDS[kind](sitk) for kind in ("euler3", "affine3", "translation3")]
    text = ""
    for motion in motions:
        sitk.WriteTransform(motion, each.folder / "one.tfm")
        text += (each.folder / "one.tfm").read_text()
    (each.folder / "list.tfm").write_text(text)
    sitk.WriteTransform(spline(sitk, 3), each.folder / "s.tfm")
    each(f"warp series.mha {'--transform s.tfm' * deformed} --transform list.tfm -o out.npy")
    for found, frame, motion in zip(np.load(each.folder / "out.npy"), frames, motions, strict=True):
        chain = sitk.CompositeTransform([motion, spline(sitk, 3)][: 1 + deformed])
        expected = sitk.GetArrayFromImage(resampled(sitk, frame, chain))
        np.testing.assert_allclose(found, expected, rtol=0, atol=0.01)


@pytest.mark.parametrize("name", ["nearest", "linear", "bspline", "lanczos3"])
def test_sharing_positions_changes_no_byte(each, sitk, name):
    first = make_image(each, sitk, 3)
    second = 900 - first
    sitk.WriteImage(sitk.JoinSeries([first, second]), each.folder / "series.mha")
    (each.folder / "scans").mkdir()
    sitk.WriteImage(first, each.folder / "scans/0.mha")
    sitk.WriteImage(second, each.folder / "scans/1.mha")
    sitk.WriteImage(second[2:, 1:, :-3], each.folder / "scans/2.mha")
    chain = sitk.CompositeTransform([spline(sitk, 3), KINDS["affine3"](sitk)])
    sitk.WriteTransform(chain, each.folder / "t.tfm")
    warp = f"warp --transform t.tfm --reference in.mha --filter {name}"
    each(f"{warp} series.mha -o series.npy")
    each(f"{warp} scans --format npy -o all/")
    for i in range(3):
        each(f"{warp} scans/{i}.mha -o alone.npy")
        alone = np.load(each.folder / "alone.npy")
        assert alone.any()
        assert np.array_equal(np.load(each.folder / f"all/{i}.npy"), alone)
        assert i == 2 or np.array_equal(np.load(each.folder / "series.npy")[i], alone)


@pytest.mark.parametrize("flips", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_fsl_matrices(run, nibabel, rng, flips):
    """FSL counts in voxels times their size, with x mirrored where the axes are right-handed."""
    shapes, sizes = [(20, 24, 18), (17, 21, 19)], [(1.5, 1, 2), (1.25, 1.5, 1.75)]
    samples = scipy.ndimage.gaussian_filter(rng.random(shapes[0], np.float32), 1)
    scalings = []
    for name, shape, size, flip in zip(("in", "ref"), shapes, sizes, flips, strict=True):
        affine = nibabel.affines.from_matvec(OBLIQUE * size * (flip, 1, 1), rng.normal(0, 9, 3))
        nibabel.save(
            nibabel.Nifti1Image(np.resize(samples, shape), affine), run.folder / f"{name}.nii"
        )
        scalings.append(np.diag((*size, 1)))
        if np.linalg.det(affine) > 0:
            scalings[-1][0] = -size[0], 0, 0, size[0] * (shape[0] - 1)
    flirt = nibabel.affines.from_matvec(Rotation.from_rotvec((0.1, 0, 0.2)).as_matrix(), (1, -2, 3))
    np.savetxt(run.folder / "in2ref.mat", flirt, delimiter="  ", newline="  \n")
    np.savetxt(run.folder / "ref2in.mat", np.linalg.inv(flirt))
    backward = np.linalg.inv(flirt @ scalings[0]) @ scalings[1]
    expected = scipy.ndimage.affine_transform(
        samples, backward, 0, shapes[1], order=1, mode="nearest"
    )
    for options in ("in2ref.mat", "ref2in.mat --inverse"):
        run(f"warp in.nii --reference ref.nii --border clamp --transform {options} -o out.nii")
        result = nibabel.load(run.folder / "out.nii")
        np.testing.assert_allclose(result.get_fdata(), expected, atol=1e-5)
        np.testing.assert_allclose(result.affine, affine, atol=1e-5)


@pytest.mark.parametrize(
    ("source", "field", "output"),
    [
        ("in.nii", "f.nii", "out.nii"),
        ("in.mha", "f.mhd", "out.mhd"),
        ("in.mhd", "f.mha", "out.nii.gz"),
    ],
)
@pytest.mark.parametrize("options", ["", "--transform t.tfm --filter cubic --antialias"])
def test_volumes_and_fields_larger_than_memory(each, sitk, rng, source, field, output, options):
    image = sitk.GetImageFromArray(rng.random((900, 24, 32), np.float32))
    image[5, 6, 700] = np.nan
    image.SetOrigin((-16, -12, -450))
    sitk.WriteImage(image, each.folder / source)
    sitk.WriteImage(field_image(sitk, 3, image), each.folder / field)
    sitk.WriteTransform(spline(sitk, 3), each.folder / "t.tfm")
    command = (
        f"warp {source} --transform {field} {options} --reference {source} --report report.json"
    )
    each(f"{command} -o whole.{output} --field-out whole.npy")
    each(f"{command} -o {output} --field-out pieces.npy --max-memory 2500K")
    assert each.report()["files"][0]["pieces"] > 2
    whole, pieces = (sitk.ReadImage(each.folder / name) for name in (f"whole.{output}", output))
    assert sitk.GetArrayFromImage(whole).any()
    assert sitk.Hash(whole) == sitk.Hash(pieces)
    assert np.array_equal(*(np.load(each.folder / f"{name}.npy") for name in ("whole", "pieces")))


def test_a_public_list_of_motions(run, sitk, volumes):
    path = volumes / "brain/hmc-itk.tfm"
    entries = path.read_text().split("#Transform ")[1:]
    frame = make_image(run, sitk, 3)
    sitk.WriteImage(sitk.JoinSeries([frame] * len(entries)), run.folder / "series.mha")
    run("warp series.mha -o out.npy --transform", path)
    for found, entry in zip(np.load(run.folder / "out.npy"), entries, strict=True):
        (run.folder / "one.tfm").write_text(f"#Insight Transform File V1.0\n#Transform {entry}")
        expected = resampled(sitk, frame, sitk.ReadTransform(run.folder / "one.tfm"))
        np.testing.assert_allclose(found, sitk.GetArrayFromImage(expected), rtol=0, atol=0.01)
