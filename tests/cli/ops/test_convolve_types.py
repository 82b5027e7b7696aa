"""The output of `convolve` holds the answer, and a sigma may have a unit."""

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

BAR = np.uint8(200) * (np.indices((8, 12))[1] // 4 == 1)
EDGES = ndimage.sobel(BAR.astype("f8"), 1, mode="nearest")


@pytest.mark.parametrize("where", ["-o out.tif", "--in-place"])
def test_a_gradient_keeps_its_sign_and_size(run, where):
    tifffile.imwrite(run.folder / "in.tif", BAR)
    run(f"convolve in.tif --kernel sobel-x {where}")
    result = tifffile.imread(run.folder / ("out.tif" if "-o" in where.split() else "in.tif"))
    assert result.dtype == "f4"
    assert (result == EDGES).all()
    assert (result.min(), result.max()) == (-800, 800)


@pytest.mark.parametrize(
    "dtype, kernel, options, expected",
    [
        ("u1", "1,2,1", "", "f4"),
        ("f2", "1,2,1", "", "f4"),
        ("i2", "0.1,0.8", "", "f4"),
        ("u1", "0.3,0.3,0.3", "", "f4"),
        ("u1", "0.3312,0.3312,0.3312", "", "f4"),
        ("i4", "1,2,1", "", "f8"),
        ("f8", "1,2,1", "", "f8"),
        ("u1", "1,2,1", "--normalize", "u1"),
        ("u1", "0.33,0.33,0.33", "", "u1"),
        ("u1", "0.111,0.111,0.111;0.111,0.111,0.111;0.111,0.111,0.111", "", "u1"),
        ("u1", "1/3,1/3,1/3", "", "u1"),
        ("u1", "sharpen", "", "u1"),
        ("u1", "unsharp:1,2", "", "u1"),
        ("u1", "sobel-x", "--dtype i16", "i2"),
        ("u1", "sobel-x", "--bias 128", "u1"),
        ("u1", "1,2,1", "--gain 0.25", "u1"),
    ],
)
def test_the_type_follows_the_sum_of_the_weights(run, dtype, kernel, options, expected):
    assert run.convolve(BAR.astype(dtype), kernel, options).dtype == expected


@pytest.mark.parametrize("then", ["", "--then resize --scale 1"])
@pytest.mark.parametrize("dtype, grey", [("u1", 128), ("u2", 32768)])
def test_a_gradient_is_centred_where_no_sign_can_be_held(run, dtype, grey, then):
    Image.fromarray((BAR // 10).astype(dtype)).save(run.folder / "in.png")
    run(f"convolve in.png --kernel sobel-x {then} -o out.png")
    assert (np.asarray(Image.open(run.folder / "out.png")) == grey + EDGES / 10).all()


@pytest.mark.parametrize("options, grey", [("--dtype u8", 0), ("--gain 1", 0), ("--bias 100", 100)])
def test_options_take_the_place_of_centring(run, options, grey):
    Image.fromarray(BAR // 10).save(run.folder / "in.png")
    run(f"convolve in.png --kernel sobel-x {options} -o out.png")
    assert (np.asarray(Image.open(run.folder / "out.png")) == (grey + EDGES / 10).clip(0)).all()


def test_centring_leaves_alpha_alone(run):
    Image.new("RGBA", (9, 7), (10, 20, 30, 77)).save(run.folder / "in.png")
    run("convolve in.png --kernel laplacian --in-place")
    assert (np.asarray(Image.open(run.folder / "in.png")) == (128, 128, 128, 77)).all()


def test_nothing_saturates_between_operations(run):
    Image.fromarray(BAR).save(run.folder / "in.png")
    run("convolve in.png --kernel 4 --then convolve --kernel 1/4 -o out.png")
    assert (np.asarray(Image.open(run.folder / "out.png")) == BAR).all()
    run("convolve in.png --kernel sobel-x --then resize --scale 2 --filter nearest -o out.npy")
    assert (np.load(run.folder / "out.npy")[::2, ::2] == EDGES).all()


SPACING = np.array([0.5, 1, 2.5])


@pytest.mark.parametrize(
    "kernel, millimetres, amount",
    [
        ("gaussian:2mm", 2, None),
        ("gaussian:1500um", 1.5, None),
        ("gaussian:1500\u00b5m", 1.5, None),
        ("gaussian:fwhm=6mm", 6 / np.sqrt(8 * np.log(2)), None),
        ("gaussian:fwhm=3", 3 / np.sqrt(8 * np.log(2)) * SPACING, None),
        ("gaussian:1mm,0,0.4cm", np.array([1, 0, 4]), None),
        ("unsharp:2mm,1.5", 2, 1.5),
    ],
)
def test_a_sigma_may_be_a_length(run, rng, kernel, millimetres, amount):
    volume = rng.random((20, 18, 16), "f4")
    nibabel.save(nibabel.Nifti1Image(volume, np.diag([*SPACING, 1])), run.folder / "in.nii")
    run(f"convolve in.nii --kernel {kernel} -o out.nii")
    blurred = ndimage.gaussian_filter(volume.astype("f8"), millimetres / SPACING, mode="nearest")
    expected = volume + amount * (volume - blurred) if amount else blurred
    np.testing.assert_allclose(
        nibabel.load(run.folder / "out.nii").get_fdata(), expected, atol=1e-5
    )


def test_a_resolution_is_not_a_spacing(run):
    Image.fromarray(BAR).save(run.folder / "in.png", dpi=(300, 300))
    message = run.fails(3, "convolve in.png --kernel gaussian:2mm -o out.png")
    assert "in.png: gaussian:2mm needs the distance between samples" in message


@pytest.mark.parametrize("kernel", ["gaussian:2,2,4mm", "gaussian:2km", "box:3mm", "unsharp:2,1mm"])
def test_a_misplaced_unit_is_refused(run, kernel):
    assert "expected" in run.fails(2, f"convolve in.nii --kernel {kernel} -o out.nii")
