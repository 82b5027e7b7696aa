"""ITK, ANTs and elastix files, against SimpleITK and transformix."""

import shutil

import numpy as np
import pytest
import scipy.ndimage
from scipy.spatial.transform import Rotation
from test_volumes import OBLIQUE, assert_same_place

ITK_FILTERS = {"nearest": "sitkNearestNeighbor", "linear": "sitkLinear", "bspline": "sitkBSpline3"}
TILTED = Rotation.from_euler("z", 20, degrees=True).as_matrix()[:2, :2]
LUNG = "lung/3DCT_lung_baseline_small.mha"
RAMP = np.arange(9, dtype=np.float32)[None]
SLICE = "slice2d/CT_2D_head_moving.mha"


def assert_same_image(sitk, found, expected):
    assert_same_place(found, expected)
    found, expected = (sitk.GetArrayFromImage(image) for image in (found, expected))
    assert (expected != expected.flat[0]).mean() > 0.02
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * abs(expected).max())


def make_image(run, sitk, axes):
    samples = np.random.default_rng(axes).random((24, 30, 36)[-axes:], np.float32)
    image = sitk.GetImageFromArray(scipy.ndimage.gaussian_filter(samples, 0.5) * 900)
    image.SetSpacing((0.9, 1.2, 1.5)[:axes])
    image.SetDirection((OBLIQUE if axes == 3 else TILTED).flatten())
    middle = image.TransformContinuousIndexToPhysicalPoint(np.array(image.GetSize()) / 2)
    image.SetOrigin(-np.array(middle))
    sitk.WriteImage(image, run.folder / "in.mha")
    return image


def resampled(sitk, image, transform, name="linear", grid=None, fill=0):
    how = getattr(sitk, ITK_FILTERS[name])
    return sitk.Resample(image, grid or image, transform, how, fill, sitk.sitkFloat32)


def euler_zyx(sitk):
    transform = sitk.Euler3DTransform((1, 2, 3), 0.3, -0.4, 0.5, (1, -2, 0.5))
    transform.SetComputeZYX(True)
    return transform


def with_centre(transform):
    transform.SetCenter((1.5, -2, 3)[: transform.GetDimension()])
    return transform


KINDS = {
    "translation2": lambda s: s.TranslationTransform(2, (1.3, -2.1)),
    "translation3": lambda s: s.TranslationTransform(3, (1.3, -2.1, 0.7)),
    "euler2": lambda s: s.Euler2DTransform((1, 2), 0.4, (1.5, -1)),
    "euler3": lambda s: s.Euler3DTransform((1, 2, 3), 0.3, -0.4, 0.5, (1, -2, 0.5)),
    "euler3-zyx": euler_zyx,
    "similarity2": lambda s: s.Similarity2DTransform(1.2, -0.3, (1, 2), (3, -1)),
    "similarity3": lambda s: s.Similarity3DTransform(0.8, (1, 2, 2), 0.6, (1, 2, -1), (2, 0, 1)),
    "versor": lambda s: s.VersorTransform((2, 1, 2), 0.7, (1, 2, 3)),
    "versor-rigid": lambda s: s.VersorRigid3DTransform((2, -1, 2), 2.7, (1, 1, -2), (1, 2, 3)),
    "scale": lambda s: with_centre(s.ScaleTransform(3, (1.1, 0.7, 1.3))),
    "affine2": lambda s: s.AffineTransform((1.1, 0.2, -0.3, 0.9), (1, 2), (3, -2)),
    "affine3": lambda s: s.AffineTransform(
        (1.1, 0.2, 0, -0.3, 0.9, 0.1, 0.2, 0, 1), (1, 2, 0), (3, -2, 1)
    ),
}


@pytest.mark.parametrize("extension", ["tfm", "mat"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_itk_transform(run, sitk, kind, extension):
    transform = KINDS[kind](sitk)
    image = make_image(run, sitk, transform.GetDimension())
    sitk.WriteTransform(transform, run.folder / f"t.{extension}")
    for name in ITK_FILTERS:
        run(
            f"warp in.mha --transform t.{extension} --filter {name} --border constant:-7 -o out.mha"
        )
        expected = resampled(sitk, image, transform, name, fill=-7)
        assert_same_image(sitk, sitk.ReadImage(run.folder / "out.mha"), expected)


def test_composites_lists_and_inverses(run, sitk):
    image = make_image(run, sitk, 3)
    first, second = KINDS["affine3"](sitk), KINDS["euler3"](sitk)
    chain = sitk.CompositeTransform([second.GetInverse(), first])
    for name, transform in (("first.mat", first), ("second.tfm", second), ("chain.txt", chain)):
        sitk.WriteTransform(transform, run.folder / name)
    for options in (
        "--transform chain.txt",
        "--transform first.mat --transform second.tfm --inverse",
    ):
        run(f"warp in.mha {options} -o out.mha")
        assert_same_image(
            sitk, sitk.ReadImage(run.folder / "out.mha"), resampled(sitk, image, chain)
        )


def test_a_volume_turns_and_moves_in_physical_space(run, sitk):
    image = make_image(run, sitk, 3)
    centre = image.TransformContinuousIndexToPhysicalPoint((17.5, 14.5, 11.5))
    forward = sitk.Euler3DTransform(centre, *np.radians([10, 20, 30]), (1, 2, 3))
    forward.SetComputeZYX(True)
    run("warp in.mha --rotate 10,20,30 --translate 1,2,3 --expand --border clamp -o out.mha")
    result = sitk.ReadImage(run.folder / "out.mha")
    backward = sitk.AffineTransform(forward.GetMatrix(), (1, 2, 3), centre).GetInverse()
    expected = sitk.GetArrayFromImage(resampled(sitk, image, backward, grid=result))
    assert (expected > 0).sum() == pytest.approx(24 * 30 * 36, rel=0.01)
    np.testing.assert_allclose(
        sitk.GetArrayFromImage(result)[expected > 0], expected[expected > 0], atol=1e-3
    )


@pytest.mark.parametrize("name", ["linear", "bspline"])
@pytest.mark.parametrize(
    ("source", "transform", "reference"),
    [
        (LUNG, "derived/lung_euler.tfm", LUNG),
        (LUNG, "derived/lung_affine.mat", "lung/3DCT_lung_followup_mask.mha"),
        (SLICE, "derived/chain2d/composite.tfm", SLICE),
        ("brain/someones_anatomy.nii.gz", "brain/affine-RAS.itk.tfm", "brain/someones_epi.nii.gz"),
        (
            "brain/someones_epi.nii.gz",
            "brain/from-scanner_to-bold_mode-image.tfm",
            "brain/someones_anatomy.nii.gz",
        ),
        ("brain/anatomical.nii", "derived/anatomical_to_spm_reference.tfm", "brain/functional.nii"),
    ],
)
def test_public_itk_files(run, sitk, volumes, source, transform, reference, name):
    source, transform, reference = (volumes / path for path in (source, transform, reference))
    run(
        f"warp --filter {name} --dtype f32 -o out.nii.gz",
        source,
        "--transform",
        transform,
        "--reference",
        reference,
    )
    grid = sitk.ReadImage(reference)
    grid = grid[:, :, :, 0] if grid.GetDimension() == 4 else grid
    expected = resampled(sitk, sitk.ReadImage(source), sitk.ReadTransform(transform), name, grid)
    assert_same_image(sitk, sitk.ReadImage(run.folder / "out.nii.gz"), expected)


def test_an_ants_file_of_floats(run, sitk, volumes):
    path = volumes / "brain/ds-005_sub-01_from-T1_to-OASIS_affine.mat"
    transform = sitk.ReadTransform(path)
    image = make_image(run, sitk, 3)
    grid = sitk.Image(image)
    grid.SetOrigin(transform.GetInverse().TransformPoint(image.GetOrigin()))
    sitk.WriteImage(grid, run.folder / "grid.mha")
    run("warp in.mha --reference grid.mha -o out.mha --transform", path)
    assert_same_image(
        sitk, sitk.ReadImage(run.folder / "out.mha"), resampled(sitk, image, transform, grid=grid)
    )


def test_spms_own_result(each, volumes):
    reference = volumes / "brain/resampled_anat_moved.nii"
    transform = volumes / "derived/anatomical_to_spm_reference.tfm"
    result = each.warp(
        volumes / "brain/anatomical.nii",
        "--dtype f32 --transform",
        transform,
        "--reference",
        reference,
    )
    expected = each.load(reference)
    assert np.nanmedian(abs(result - expected)) < 0.01


@pytest.mark.parametrize(
    "name",
    [
        "ITK-Transform.tfm",
        "TransformParameters-Size-5x6.txt",
        "TransformParameters-link-to-ITK-tfm-file.txt",
        "TransformParametersWithInitialTransformParameterFile.txt",
    ],
)
def test_elastixs_own_tiny_files(each, volumes, name):
    before, after = (volumes / f"tiny/2D_2x2_square_object_at_({at}).mhd" for at in ("2,1", "1,3"))
    result = each.warp(before, "--transform", volumes / "tiny" / name)
    assert np.array_equal(result, each.load(after))
    assert result.dtype == "f4"  # Two of the files ask for shorts, which cannot hold that.


@pytest.mark.parametrize(
    ("source", "name"),
    [
        *(
            (LUNG, f"lung/TransformParameters_3DCT_lung.NC.{kind}.ASGD.001.txt")
            for kind in ("translation", "euler", "affine")
        ),
        (LUNG, "lung/TransformParameters_3DCT_lung.affine.inverse.txt"),
        (LUNG, "lung/transformparameters.3DCT_lung.affine.txt"),
        ("slice2d/moving.mhd", "slice2d/TransformParameters.0.txt"),
        (SLICE, "derived/chain2d/TransformParameters.1.txt"),
    ],
)
def test_public_elastix_files(run, transformix, volumes, source, name):
    for path in (volumes / name).parent.glob("*.txt"):
        text = path.read_text().replace('Type "short"', 'Type "float"').replace('"nii"', '"mhd"')
        (run.folder / path.name).write_text(text)
    transformix(volumes / source, (volumes / name).name)


def write_elastix(path, axes=2, **changes):
    """A value of None leaves a key out."""
    settings = {
        "Transform": "EulerTransform",
        "TransformParameters": (0.2, 1.3, -0.7) if axes == 2 else (0.2, -0.3, 0.4, 1.3, -0.7, 1),
        "CenterOfRotationPoint": (1, -2, 3)[:axes],
        "InitialTransformParametersFileName": "NoInitialTransform",
        "FixedImageDimension": axes,
        "MovingImageDimension": axes,
        "FixedInternalImagePixelType": "float",
        "MovingInternalImagePixelType": "float",
        "Size": (40, 37, 33)[:axes],
        "Spacing": (1.1, 0.8, 1.3)[:axes],
        "Origin": (-20.3, -18.1, -19.7)[:axes],
        "UseDirectionCosines": "true",
        "ResampleInterpolator": "FinalBSplineInterpolator",
        "ResultImagePixelType": "float",
    } | changes
    if settings["TransformParameters"]:
        settings.setdefault("NumberOfParameters", len(settings["TransformParameters"]))
    lines = []
    for key, value in settings.items():
        if value is not None:
            words = f'"{value}"' if isinstance(value, str) else " ".join(map(str, np.ravel(value)))
            lines.append(f"({key} {words})\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(lines))


CHAINED = {"InitialTransformParametersFileName": "initial.txt"}


@pytest.mark.parametrize(
    ("axes", "changes"),
    [
        (2, {"ResampleInterpolator": None, "UseDirectionCosines": None}),
        (2, {"FinalBSplineInterpolationOrder": 0, "DefaultPixelValue": -1000}),
        (2, {"FinalBSplineInterpolationOrder": 1}),
        (3, {"ComputeZYX": "true"}),
        (2, {"Index": (4, -3), "Direction": TILTED.T}),
        (3, {"Direction": Rotation.from_rotvec((0.1, 0.2, 0.3)).as_matrix()}),
        (2, {"UseDirectionCosines": "false", "Direction": TILTED}),
        (2, CHAINED),
        (3, CHAINED | {"HowToCombineTransforms": "Compose"}),
        (3, CHAINED | {"HowToCombineTransforms": "Add"}),
    ],
)
def test_elastix_settings(run, sitk, transformix, axes, changes):
    make_image(run, sitk, axes)
    initial = (*(np.eye(axes) + 0.1 * np.tri(axes)).flat, *(1, 2, -1)[:axes])
    write_elastix(
        run.folder / "initial.txt", axes, Transform="AffineTransform", TransformParameters=initial
    )
    write_elastix(run.folder / "t.txt", axes, **changes)
    transformix("in.mha", "t.txt")


@pytest.mark.parametrize("kind", ["similarity2", "similarity3", "euler3-zyx"])
@pytest.mark.parametrize(
    ("name", "interpolator"), [("linear", "Linear"), ("nearest", "NearestNeighbor")]
)
@pytest.mark.parametrize("itk_keys", [False, True])
def test_elastix_parts_that_debians_transformix_lacks(
    run, sitk, kind, name, interpolator, itk_keys
):
    transform = KINDS[kind](sitk)
    image = make_image(run, sitk, transform.GetDimension())
    own = {
        "TransformParameters": transform.GetParameters(),
        "CenterOfRotationPoint": transform.GetCenter(),
        "ComputeZYX": "true",
    }
    itks = {
        "TransformParameters": None,
        "CenterOfRotationPoint": None,
        "ITKTransformParameters": transform.GetParameters(),
        "ITKTransformFixedParameters": transform.GetFixedParameters(),
    }
    write_elastix(
        run.folder / "t.txt",
        transform.GetDimension(),
        Transform="EulerTransform" if "euler" in kind else "SimilarityTransform",
        ResampleInterpolator=f"Final{interpolator}Interpolator",
        **(itks if itk_keys else own),
    )
    run("warp in.mha --transform t.txt --reference in.mha -o out.mha")
    assert_same_image(
        sitk, sitk.ReadImage(run.folder / "out.mha"), resampled(sitk, image, transform, name)
    )


def shift(by, **changes):
    bare = dict.fromkeys(["CenterOfRotationPoint", "Size", "Spacing", "Origin"])
    return bare | {"Transform": "TranslationTransform", "TransformParameters": (by, 0)} | changes


def test_flags_come_before_the_elastix_file(run):
    ramp = np.tile(np.arange(8, dtype=np.int16) * 100, (2, 1))
    changes = {
        "FinalBSplineInterpolationOrder": 0,
        "DefaultPixelValue": 9,
        "ResultImagePixelType": "float",
    }
    write_elastix(run.folder / "t.txt", **shift(1.25, Size=(8, 1), **changes))
    result = run.warp(ramp, "--transform t.txt")
    assert (result.dtype, result.tolist()) == (np.float32, [[100, 200, 300, 400, 500, 600, 700, 9]])
    result = run.warp(
        ramp, "--transform t.txt --filter linear --border constant --dtype i16 --size 9x2"
    )
    assert result.dtype == np.int16
    assert result.tolist() == [[125, 225, 325, 425, 525, 625, 700, 0, 0]] * 2
    assert run.warp(ramp, "--transform t.txt --border wrap")[0, -1] == 0
    assert run.warp(ramp, "--transform t.txt --then resize --scale 2").dtype == np.float32


@pytest.mark.parametrize(
    "name", ["first.txt", "moved/first.txt", "/gone/first.txt", "C:\\gone\\first.txt"]
)
def test_finding_an_initial_transform(run, name):
    write_elastix(run.folder / "out/last.txt", **shift(1, InitialTransformParametersFileName=name))
    write_elastix(run.folder / "out/first.txt", **shift(2))
    assert run.warp(RAMP, "--transform out/last.txt")[0, 0] == 3
    write_elastix(run.folder / "first.txt", **shift(5))
    assert run.warp(RAMP, "--transform out/last.txt")[0, 0] == 3


def write_chain(folder, by, first, last, name):
    write_elastix(folder / first, **shift(by))
    write_elastix(folder / last, **shift(0, InitialTransformParametersFileName=name))


@pytest.mark.parametrize(
    ("first", "last", "name"),
    [
        ("0.txt", "1.txt", "./0.txt"),
        ("out/0.txt", "out/1.txt", "out/0.txt"),
        ("out/rigid/0.txt", "out/rigid/1.txt", "./out/rigid//0.txt"),
        ("init/0.txt", "1.txt", "init/0.txt"),
    ],
)
def test_from_the_folder_of_another_registration(run, first, last, name):
    write_chain(run.folder, 5, first, last, name)
    write_chain(run.folder / "b", 2, first, last, name)
    assert run.warp(RAMP, f"--transform b/{last}")[0, 0] == 2
    assert run.warp(RAMP, f"--transform {last}")[0, 0] == 5


def test_an_itk_file_is_looked_for_beside_too(run):
    for folder, by in ((run.folder, 5), (run.folder / "b", 2)):
        write_elastix(folder / "t.txt", **shift(0, Transform="File", TransformFileName="t.tfm"))
        (folder / "t.tfm").write_text(
            f"Transform: TranslationTransform_double_2_2\nParameters: {by} 0\n"
        )
    assert run.warp(RAMP, "--transform b/t.txt")[0, 0] == 2


@pytest.mark.parametrize("absolute", [False, True])
def test_a_copied_folder_whose_original_has_changed(run, absolute):
    name = f"{run.folder}/out/0.txt" if absolute else "out/0.txt"
    write_chain(run.folder, 2, "out/0.txt", "out/1.txt", name)
    shutil.copytree(run.folder / "out", run.folder / "kept")
    assert run.warp(RAMP, "--transform kept/1.txt")[0, 0] == 2
    write_elastix(run.folder / "out/0.txt", **shift(5))
    message = run.fails(3, "warp input.npy -o out.npy --transform kept/1.txt")
    assert f"could mean 'kept/0.txt' or '{name}'" in message


def test_stages_in_folders_of_their_own(run):
    for folder, by in ((run.folder, 5), (run.folder / "b", 2)):
        write_chain(folder, by, "rigid/0.txt", "affine/0.txt", "rigid/0.txt")
    assert run.warp(RAMP, "--transform affine/0.txt")[0, 0] == 5
    message = run.fails(3, "warp input.npy -o out.npy --transform b/affine/0.txt")
    assert f"could mean 'rigid/0.txt' or '{run.folder}/b/rigid/0.txt'" in message


def test_a_link_into_another_registration(run):
    write_chain(run.folder, 5, "0.txt", "1.txt", "0.txt")
    write_chain(run.folder / "b", 2, "0.txt", "1.txt", "0.txt")
    (run.folder / "link.txt").symlink_to("b/1.txt")
    run.file_for(RAMP, "in.npy")
    assert "/b/0.txt', which differ" in run.fails(3, "warp in.npy -o out.npy --transform link.txt")


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *((f"{sign}int{bits}",) * 2 for sign in ("", "u") for bits in (8, 16, 32)),
        *((name, name) for name in ("float32", "float64", "int64")),
        *((name, "int64") for name in ("uint64", "unsigned long", "long_long")),
    ],
)
def test_elastix_type_names(run, name, dtype):
    types = {"ResultImagePixelType": name, "MovingInternalImagePixelType": "float32"}
    write_elastix(run.folder / "t.txt", **shift(2, FinalBSplineInterpolationOrder=1, **types))
    result = run.warp(RAMP.astype("i1" if name == "int8" else "u1"), "--transform t.txt")
    assert (result.dtype, result.tolist()) == (dtype, [[2, 3, 4, 5, 6, 7, 8, 0, 0]])


TOML = """CenterOfRotationPoint = [1, -2]
InitialTransformParameterFileName = "C:\\new\\first.toml"
Origin = [-10.5, -9]
Size = [20, 17]
Transform = "EulerTransform"
TransformParameters = [-0.25, 1.5e-01, 2]
UseDirectionCosines = true

# Resampler specific
DefaultPixelValue = 1000
ResultImagePixelType = "float32"
"""
EDITED_TOML = """# Transform: rigid
"CenterOfRotationPoint"=[ +1,-2, ] # millimetres
InitialTransformParameterFileName = 'first.toml'
Note = "a \\" # b"
Empty = []
\tOrigin = [
    -10.5, # x
    -9
]
Size = [20, 17]
Transform = ["EulerTransform"]
TransformParameters = [-0.25, "0.15", 2.0]
ResultImagePixelType = 'float'
DefaultPixelValue = 1_000"""


@pytest.mark.parametrize("text", [TOML, EDITED_TOML.replace("\n", "\r\n")], ids=["own", "edited"])
def test_elastix_toml(run, sitk, text):
    image = make_image(run, sitk, 2)
    (run.folder / "last.toml").write_text(text)
    (run.folder / "first.toml").write_text(
        'Transform = "TranslationTransform"\nTransformParameters = [3, 1]\n'
    )
    run("warp in.mha --transform last.toml -o out.mha")
    grid = sitk.Image(20, 17, sitk.sitkFloat32)
    grid.SetOrigin((-10.5, -9))
    chain = [sitk.Euler2DTransform((1, -2), -0.25, (0.15, 2)), sitk.TranslationTransform(2, (3, 1))]
    expected = resampled(sitk, image, sitk.CompositeTransform(chain), "bspline", grid, 1000)
    assert_same_image(sitk, sitk.ReadImage(run.folder / "out.mha"), expected)


def test_text_as_editors_save_it(run):
    texts = [
        '\n// by hand\n\t( Transform\t"TranslationTransform" )  // (a "note"\n'
        "(TransformParameters 2 0)",
        "#Insight Transform File V1.0\n\nTransform:  TranslationTransform_float_2_2 \n"
        "Parameters: 2e0\t0\n",
    ]
    for text in texts:
        (run.folder / "t").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
        assert run.warp(RAMP, "--transform t")[0, 0] == 2
