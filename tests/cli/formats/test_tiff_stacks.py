"""ImageJ, OME and shaped TIFFs keep their axes and calibration. tifffile is the oracle."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

SIZES = {"T": 2, "Z": 6, "C": 4, "Y": 8, "X": 10, "S": 3}
HALVE = "resize in.tif --scale 0.5 --filter nearest"
IMAGEJ = {"spacing": 0.3, "unit": "um", "finterval": 2.5}
OME = {"PhysicalSizeX": 0.1, "PhysicalSizeY": 0.1, "PhysicalSizeZ": 0.3, "TimeIncrement": 2.5}


def halved(array, axes):
    return array[tuple(slice(1, None, 2) if a in "ZYX" else slice(None) for a in axes)]


@pytest.fixture
def save(run, rng, tifffile):
    def save(kind, axes, dtype="u2", metadata=(), name="in.tif", **options):
        array = (rng.random([SIZES[a] for a in axes]) * 250).astype("u1" if "S" in axes else dtype)
        own = {"imagej": IMAGEJ, "ome": OME, "shaped": {}}[kind]
        if kind == "imagej":
            options = {"imagej": True, "resolution": (10, 10), **options}
        tifffile.imwrite(
            run.folder / name,
            array,
            ome=kind == "ome",
            metadata={"axes": axes, **own, **dict(metadata)},
            **{"photometric": "rgb" if "S" in axes else "minisblack", **options},
        )
        return array

    return save


@pytest.fixture
def opened(run, tifffile):
    files = []

    def opened(name="out.tif"):
        files.append(tifffile.TiffFile(run.folder / name))
        return files[-1]

    yield opened
    for file in files:
        file.close()


def info(run, name, *more, **options):
    return json.loads(run("info --json", name, *more, **options).stdout)[0]


def elements(file, name):
    return ElementTree.fromstring(file.ome_metadata).findall(f".//{{*}}{name}")


def describe(run, tifffile, change):
    path = run.folder / "in.tif"
    tifffile.tiffcomment(path, change(tifffile.tiffcomment(path)).encode())


STACKS = [
    *[("imagej", axes) for axes in ["YX", "ZYX", "CYX", "TYX", "TZCYX", "TZYXS"]],
    *[("ome", axes) for axes in ["YX", "ZCYX", "CZTYX", "ZTCYX", "ZTYXS", "TZCYXS"]],
    *[("shaped", axes) for axes in ["ZYX", "CZYX", "ZTCYX", "ZYXS"]],
]


@pytest.mark.parametrize(("kind", "axes"), STACKS)
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_stack_keeps_its_kind_and_axes_in_place(run, save, opened, kind, axes, compression):
    array = save(kind, axes, compression=compression)
    if "C" not in axes or "S" not in axes:
        layout = axes.translate(str.maketrans("TZCYXS", "ndchwc"))
        assert info(run, "in.tif")["layout"] == layout
        assert_array_equal(run.load("in.tif", f"--scale 1 --layout {layout}"), array)
    run(f"{HALVE} --in-place")
    file = opened("in.tif")
    assert (file.series[0].kind, file.series[0].axes) == (kind, axes)
    assert_array_equal(file.asarray(), halved(array, axes), strict=True)
    depth = 0.6 if "Z" in axes else 0.3
    if kind == "imagej":
        assert file.imagej_metadata.items() >= {**IMAGEJ, "spacing": depth}.items()
        assert file.pages[0].tags["XResolution"].value == (5, 1)
    if kind == "ome":
        pixels = elements(file, "Pixels")[0]
        assert [pixels.get(key) for key in OME] == ["0.2", "0.2", str(depth), "2.5"]


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_a_blur_crosses_slices_and_never_channels(run, save, opened, kind):
    array = save(kind, "ZCYX", "f4")
    np.save(run.folder / "psf.npy", np.ones((3, 3, 3), "f4"))
    run("convolve in.tif --kernel psf.npy --normalize --border wrap -o out.tif")
    expected = ndimage.uniform_filter(array, (3, 1, 3, 3), mode="wrap")
    assert_allclose(opened().asarray(), expected, rtol=1e-5)
    assert_allclose(info(run, "out.tif")["spacing"], [1e-4, 1e-4, 3e-4])
    assert "contradicts" in run.fails(2, f"{HALVE} --layout nchw -o x.tif")


def test_channels_are_neither_colours_nor_alpha(run, save):
    array = save("imagej", "CYX")
    assert not info(run, "in.tif")["alpha"]
    assert_array_equal(run.load("in.tif", "--scale 1 --dtype u8"), array)
    assert "for alpha" in run.fails(3, "resize in.tif --scale 1 -o out.png")


def test_imagej_finds_the_planes_straight_after_the_first(run, save, opened):
    array = save("imagej", "TZCYX")
    run(f"{HALVE} -o out.tif")
    start = opened().pages[0].dataoffsets[0]
    assert (
        (run.folder / "out.tif").read_bytes()[start:].startswith(halved(array, "TZCYX").tobytes())
    )


@pytest.mark.parametrize("byteorder", "<>")
def test_imagej_labels_tables_and_ranges(run, save, opened, byteorder):
    extras = {
        "Labels": [f"z{z} c{c} \u00b5" for z in range(6) for c in range(4)],
        "LUTs": [np.full((3, 256), c, "u1") for c in range(4)],
        "Ranges": tuple(float(i) for i in range(8)),
        "Info": "63x oil",
        "mode": "composite",
    }
    save("imagej", "ZCYX", metadata={**extras, "min": 1, "xorigin": 4}, byteorder=byteorder)
    run("resize in.tif --scale 1 --gain 2 -o out.tif")
    assert not {"Ranges", "min"} & opened().imagej_metadata.keys()
    run(f"{HALVE} --in-place")
    said = opened("in.tif").imagej_metadata
    assert said["Labels"] == [label for label in extras["Labels"] if label[1] in "135"]
    assert (said["min"], said["xorigin"]) == (1, 2)
    for key in ("LUTs", "Ranges", "Info", "mode"):
        assert_array_equal(said[key], extras[key])


def test_an_overlay_lasts_until_the_picture_moves(run, save, opened):
    save("imagej", "YX", metadata={"Overlays": [b"Iout" + bytes(60)]})
    assert "overlay" in run.fails(3, "warp in.tif --rotate 180 --in-place")
    run("convolve in.tif --kernel gaussian:1 --in-place")
    assert opened("in.tif").imagej_metadata["Overlays"] == b"Iout" + bytes(60)


DICOM_LINES = {
    "modality": "0008,0060  Modality: CT",
    "thickness": "0018,0050  Slice Thickness: 5",
    "position": "0020,0032  Image Position (Patient): 1\\2\\3",
    "orientation": "0020,0037  Image Orientation (Patient): 1\\0\\0\\0\\1\\0",
    "rows": "0028,0010  Rows: 8",
    "spacing": "0028,0030  Pixel Spacing: 0.1\\0.1",
    "prose": "Checked against 0028,0030 by eye",
    "own": "Stain: none",
    "slope": "0028,1053  Rescale Slope: 1",
}


@pytest.mark.parametrize(("policy", "line_end"), [("safe", "\n"), ("all", "\r\n"), ("all", "\r")])
@pytest.mark.parametrize(
    ("command", "dropped"),
    [
        ("convolve --kernel gaussian:1", ""),
        ("resize --scale 0.5,0.5,1", "position rows spacing"),
        ("resize --scale 0.5", "thickness position rows spacing"),
        ("convert --flip x", "position orientation rows spacing"),
        ("resize --scale 1 --gain 2", "slope"),
    ],
)
def test_imagej_loses_the_dicom_tags_that_are_false(
    run, save, opened, command, dropped, policy, line_end
):
    def listed(without):
        return "".join(line + line_end for key, line in DICOM_LINES.items() if key not in without)

    save("imagej", "ZYX", metadata={"Info": listed([]), "Labels": [listed([])] * SIZES["Z"]})
    run(f"{command} in.tif --metadata {policy} -o out.tif")
    said = opened().imagej_metadata
    assert {said["Info"], *said["Labels"]} == {listed(dropped.split())}
    if dropped:
        assert "DICOM tags" in run.fails(3, f"{command} in.tif --in-place")
    else:
        run(f"{command} in.tif --in-place")


def test_an_inverting_table_leaves_the_values_alone(run, save, opened):
    array = save("imagej", "ZYX", "u1", photometric="miniswhite")
    assert_array_equal(run.load("in.tif"), array)
    run(f"{HALVE} --in-place")
    assert opened("in.tif").pages[0].photometric.name == "MINISWHITE"


@pytest.mark.parametrize(("dtype", "kind"), [("f32", "imagej"), ("f64", "ome"), ("f16", "shaped")])
def test_types_that_imagej_lacks(run, save, opened, dtype, kind):
    array = save("imagej", "ZCYX")
    run(f"{HALVE} --dtype {dtype} -o out.tif")
    assert (opened().series[0].kind, opened().series[0].axes) == (kind, "ZCYX")
    assert_array_equal(opened().asarray(), halved(array, "ZCYX"))
    if kind == "ome":
        assert elements(opened(), "Pixels")[0].get("PhysicalSizeZ") == "0.6"
        assert "ImageJ" in run.fails(3, f"{HALVE} --dtype {dtype} --in-place")


def test_the_rest_of_the_ome_xml_stays(run, save, opened):
    names = ["DAPI", "GFP <\u00b5>", "a&b", "c"]
    units = {"PhysicalSizeX": 110, "PhysicalSizeXUnit": "nm"}
    plane = {"DeltaT": list(range(24)), "PositionX": [7] * 24}
    save("ome", "ZCYX", metadata={"Channel": {"Name": names}, "Plane": plane, **units})
    assert_allclose(info(run, "in.tif")["spacing"], [110e-6, 1e-4, 3e-4])
    assert "planes' times" in run.fails(3, f"{HALVE} --in-place")
    assert "stage positions" in run.fails(3, "resize in.tif --crop 4x4x6+2+0+0 --in-place")
    run("resize in.tif --scale 0.5,0.5,1 --dtype f32 --in-place")
    file = opened("in.tif")
    assert [channel.get("Name") for channel in elements(file, "Channel")] == names
    assert [(p.get("DeltaT"), p.get("PositionX")) for p in elements(file, "Plane")][-1] == (
        "23",
        "7",
    )
    pixels = elements(file, "Pixels")[0].attrib
    assert pixels.items() >= {**units, "PhysicalSizeX": "220", "Type": "float"}.items()


def test_ome_planes_in_any_directories(run, save, opened, tifffile):
    array = save("ome", "ZYX")
    order = [3, 0, 5, 1, 4, 2]
    data = "".join(f'<TiffData IFD="{ifd}" FirstZ="{z}"/>' for z, ifd in enumerate(order))
    describe(run, tifffile, lambda xml: re.sub("<TiffData[^>]*>", data, xml))
    run("resize in.tif --scale 1 -o out.tif")
    assert_array_equal(opened().asarray(), array[order])
    assert len(elements(opened(), "TiffData")) == 1


@pytest.mark.parametrize(
    ("data", "warning"),
    [
        (
            '<TiffData PlaneCount="3"/><TiffData FirstZ="3" PlaneCount="3">'
            '<UUID FileName="b.tif">urn:uuid:b</UUID></TiffData>',
            b"one file of an OME data set",
        ),
        ('<TiffData IFD="0" PlaneCount="5"/>', b"does not fit"),
        ('<TiffData IFD="0" PlaneCount="3"/>' * 2, b"does not fit"),
        ("<TiffData>", b"damaged"),
    ],
)
def test_ome_that_does_not_describe_the_pages_is_reported(run, save, tifffile, data, warning):
    array = save("ome", "ZYX")
    describe(run, tifffile, lambda xml: re.sub("<TiffData[^>]*>", data, xml))
    assert warning in run(f"{HALVE} -o out.npy", warns=True).stderr
    assert_array_equal(np.load(run.folder / "out.npy"), halved(array, "TYX"))
    assert "OME" in run.fails(3, f"{HALVE} --in-place")


@pytest.mark.parametrize(
    ("axes", "shape"),
    [
        ("YX", (6, 8)),
        ("YXS", (6, 8, 3)),
        ("ZYX", (4, 6, 8)),
        ("TZYX", (3, 4, 6, 8)),
        ("TZCYX", (2, 4, 3, 6, 8)),
    ],
)
def test_every_position_of_an_ome_file_is_done(run, rng, opened, tifffile, axes, shape):
    positions = rng.integers(0, 256, (3, *shape), "u1")
    photometric = "rgb" if "S" in axes else "minisblack"
    with tifffile.TiffWriter(run.folder / "in.tif", ome=True) as file:
        for well, stack in zip("ABC", positions, strict=True):
            notes = {"axes": axes, "Name": well, "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
            file.write(stack, photometric=photometric, metadata=notes)
    assert "layout" in run.fails(2, f"{HALVE} --layout dhw -o out.tif")
    run(f"{HALVE} --in-place")
    result = opened("in.tif")
    assert [series.name for series in result.series] == list("ABC")
    assert result.ome_metadata.count('PhysicalSizeX="1"') == 3
    for series, stack in zip(result.series, positions, strict=True):
        assert series.axes == axes
        assert_array_equal(series.asarray(), halved(stack, axes))


def save_images(run, tifffile, images, name="in.tif", **options):
    with tifffile.TiffWriter(run.folder / name, ome=True, **options) as file:
        for index, (array, notes) in enumerate(images):
            photometric = "rgb" if "S" in notes["axes"] else "minisblack"
            file.write(array, photometric=photometric, metadata={"Name": f"<{index}>", **notes})


@pytest.mark.parametrize(
    ("shape", "dtype", "notes"),
    [
        ((4, 8, 8), "u1", {"axes": "ZYX"}),
        ((6, 6, 6), "u1", {"axes": "ZYX"}),
        ((4, 6, 6), "u2", {"axes": "ZYX"}),
        ((4, 6, 6), "u1", {"axes": "ZYX", **OME}),
        ((10, 4, 3), "u1", {"axes": "YXS"}),
        ((2, 4, 3, 6, 6), "f4", {"axes": "TZCYX"}),
    ],
)
@pytest.mark.parametrize("metadata", ["safe", "none"])
def test_unlike_ome_images_are_each_done(
    each, rng, opened, tifffile, shape, dtype, notes, metadata
):
    images = [
        (rng.integers(0, 256, (4, 6, 6), "u1"), {"axes": "ZYX"}),
        (rng.integers(0, 256, shape).astype(dtype), notes),
        (rng.integers(0, 256, (4, 6, 6), "u1"), {"axes": "CYX"}),
    ]
    save_images(each, tifffile, images)
    each(f"{HALVE} --metadata {metadata} -o out.tif")
    result = opened()
    assert result.is_ome
    for series, (array, own) in zip(result.series, images, strict=True):
        assert (series.axes, series.dtype) == (own["axes"], array.dtype)
        assert_array_equal(series.asarray(), halved(array, own["axes"]))
    names = [image.get("Name") for image in elements(result, "Image")]
    assert names == (["<0>", "<1>", "<2>"] if metadata == "safe" else [None] * 3)
    assert len({image.get("ID") for image in elements(result, "Image")}) == 3
    depths = [pixels.get("PhysicalSizeZ") for pixels in elements(result, "Pixels")]
    assert depths == [None, "0.6" if "PhysicalSizeZ" in notes else None, None]


@pytest.fixture
def positions(run, rng, tifffile):
    """Two stacks of different depths."""
    stacks = [rng.random((depth, 9, 8), np.float32) for depth in (5, 7)]
    save_images(run, tifffile, [(stack, {"axes": "ZYX"}) for stack in stacks], byteorder=">")
    return stacks


def test_a_kernel_with_slices_crosses_those_of_each_ome_image(run, rng, opened, positions):
    kernel = rng.random((3, 3, 3), np.float32)
    np.save(run.folder / "k.npy", kernel)
    run("convolve in.tif --kernel k.npy --border clamp -o out.tif")
    for series, stack in zip(opened().series, positions, strict=True):
        assert_allclose(series.asarray(), ndimage.convolve(stack, kernel, mode="nearest"), 1e-5)


def test_ome_images_whose_pages_take_turns(run, opened, tifffile, positions):
    pages = np.concatenate(positions)
    orders = iter([[11, 8, 6, 4, 2], [0, 1, 3, 5, 7, 9, 10]])

    def listed(_):
        return "".join(f'<TiffData IFD="{i}" FirstZ="{z}"/>' for z, i in enumerate(next(orders)))

    describe(run, tifffile, lambda xml: re.sub("<TiffData[^>]*>", listed, xml))
    run("resize in.tif --scale 1 -o out.tif")
    assert_array_equal(opened().asarray(series=0), pages[[11, 8, 6, 4, 2]])
    assert_array_equal(opened().asarray(series=1), pages[[0, 1, 3, 5, 7, 9, 10]])


def test_where_unlike_ome_images_cannot_all_be_kept(run, opened, tifffile, positions):
    assert b"OME images differ" in run("convert in.tif -o out.npy", warns=True).stderr
    assert_array_equal(np.load(run.folder / "out.npy"), positions[0])
    assert "as f16" in run.fails(3, "convert in.tif --dtype f16 -o out.tif")
    assert "later pages" in run.fails(3, f"{HALVE} --in-place")
    save_images(run, tifffile, [(stack, {"axes": "ZYX"}) for stack in positions[::-1]], "b.tif")
    assert "picture 2 of 2" in run.fails(3, "resize b.tif --crop 4x4x7+0+0+0 -o out.tif")
    assert not (run.folder / "out.tif").exists()
    run(f"{HALVE} --in-place --force")
    assert [series.shape for series in opened("in.tif").series] == [(3, 5, 4), (4, 5, 4)]


def test_the_time_grows_with_the_ome_images_alone(run, opened, tifffile):
    """The XML has 20 MB, so reading it again for each image would take minutes."""
    notes = {"axes": "YX", "Description": "x" * 5000}
    save_images(run, tifffile, [(np.ones((2 + i % 2, 2), "u1"), notes) for i in range(4000)])
    run("convert in.tif --flip x -o out.tif", timeout=30)
    assert len(elements(opened(), "Image")) == len(opened().pages) == 4000


def test_a_later_ome_image_is_compared(run, tifffile, positions):
    positions[1][-1, -1, -1] += 1
    save_images(run, tifffile, [(stack, {"axes": "ZYX"}) for stack in positions], "b.tif")
    run("compare in.tif b.tif", status=1)


def test_a_later_ome_image_that_does_not_fit_is_reported(run, opened, tifffile, positions):
    describe(run, tifffile, lambda xml: xml.replace('SizeZ="7"', 'SizeZ="8"'))
    assert b"do not fit" in run("convert in.tif -o out.tif", warns=True).stderr
    assert_array_equal([series.asarray() for series in opened().series], positions[:1])


def test_a_page_of_a_later_ome_image_has_its_calibration(run, tifffile):
    page = np.ones((4, 4), "u1")
    images = [(page, {"axes": "YX", "PhysicalSizeX": s, "PhysicalSizeY": s}) for s in (1, 4)]
    save_images(run, tifffile, images)
    run("convert in.tif --frame 1 -o out.tif")
    assert_allclose(info(run, "out.tif")["spacing"][:2], [0.004, 0.004])


@pytest.mark.parametrize("shape", [(8, 6), (8, 6, 3)])
def test_unnamed_axes_are_kept_and_compared(run, opened, tifffile, shape):
    options = {"photometric": "rgb" if len(shape) == 3 else "minisblack"}
    array = np.arange(10 * np.prod(shape), dtype="u2").reshape(2, 5, *shape)
    notes = {"id": 2**62 + 1, "crop": {"shape": [1, 2], "axes": "AB"}}
    tifffile.imwrite(run.folder / "in.tif", array, metadata=notes, **options)
    tifffile.imwrite(run.folder / "b.tif", array.reshape(5, 2, *shape), **options)
    run("compare in.tif b.tif", status=1)
    if len(shape) == 2:
        run(f"{HALVE} --layout dchw -o out.tif")
        assert_array_equal(opened().asarray(), array[1, :, 1::2, 1::2][None])
    run(f"{HALVE} --in-place")
    assert_array_equal(opened("in.tif").asarray(), array[:, :, 1::2, 1::2])
    assert opened("in.tif").shaped_metadata[0].items() >= notes.items()


def test_a_volume_goes_to_tiff_and_back_with_its_spacing(run, rng, opened, nibabel):
    array = rng.integers(0, 999, (5, 6, 7, 2), "i2")
    image = nibabel.Nifti1Image(array, np.diag([0.5, 0.8, 2.5, 1]))
    image.header.set_zooms((0.5, 0.8, 2.5, 1.5))
    nibabel.save(image, run.folder / "in.nii")
    run("resize in.nii --scale 1 -o out.tif")
    assert opened().series[0].axes == "TZYX"
    assert_array_equal(opened().asarray(), array.T)
    assert opened().imagej_metadata.items() >= {"unit": "mm", "spacing": 2.5}.items()
    assert_allclose(opened().pages[0].resolution, [2, 1.25], rtol=1e-6)
    run("compare in.nii out.tif")
    run("resize out.tif --scale 1 -o back.nii")
    assert_allclose(nibabel.load(run.folder / "back.nii").header.get_zooms(), [0.5, 0.8, 2.5, 1.5])


def test_a_stack_keeps_its_spacing_as_a_metaimage(run, save, sitk):
    array = save("ome", "ZCYX")
    run("resize in.tif --scale 1 -o out.mha")
    image = sitk.ReadImage(run.folder / "out.mha")
    assert_allclose(image.GetSpacing(), [1e-4, 1e-4, 3e-4])
    assert_array_equal(sitk.GetArrayFromImage(image), np.moveaxis(array, 1, -1))


def test_warp_moves_by_pixels_and_turns_the_specimen_rigidly(run, save, opened):
    array = save("imagej", "ZYX")
    run("warp in.tif --translate 2,1,1 --filter nearest --in-place")
    assert_array_equal(opened("in.tif").asarray()[1:, 1:, 2:], array[:-1, :-1, :-2])
    run("warp in.tif --rotate 90,0,0 --expand -o out.tif")
    assert opened().series[0].shape == (3, 18, 10)
    assert opened().imagej_metadata["spacing"] == 0.3


def test_without_metadata_the_axes_and_calibration_remain(run, save, opened):
    save("ome", "ZCYX", metadata={"Name": "patient"})
    run(f"{HALVE} --metadata none -o out.tif")
    assert b"patient" not in (run.folder / "out.tif").read_bytes()
    assert opened().series[0].axes == "ZCYX"
    assert elements(opened(), "Pixels")[0].get("PhysicalSizeX") == "0.2"


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_one_page_has_its_stacks_calibration(run, save, opened, kind):
    array = save(kind, "ZYX")
    run(f"{HALVE} --frame 3 -o out.tif")
    assert_array_equal(opened().asarray(), halved(array[3], "YX"))
    assert (opened().imagej_metadata["unit"], opened().pages[0].resolution) == ("um", (5, 5))


@pytest.mark.parametrize(("name", "kind"), [("out.tif", "imagej"), ("out.ome.tif", "ome")])
def test_an_array_with_time_and_slices(run, rng, opened, name, kind):
    np.save(run.folder / "in.npy", array := rng.random((2, 3, 5, 6), "f4"))
    run(f"resize in.npy --layout ndhw --scale 1 -o {name}")
    assert (opened(name).series[0].kind, opened(name).series[0].axes) == (kind, "TZYX")
    assert_array_equal(opened(name).asarray(), array)


@pytest.mark.parametrize(
    ("kernel", "sigma"), [("gaussian:0.3um", (1, 3, 3)), ("gaussian:1,1,0", (0, 1, 1))]
)
def test_a_sigma_for_a_calibrated_stack(run, save, opened, kernel, sigma):
    array = save("imagej", "ZYX", "f4")
    run(f"convolve in.tif --kernel {kernel} --border wrap -o out.tif")
    assert_allclose(
        opened().asarray(), ndimage.gaussian_filter(array, sigma, mode="wrap"), atol=0.5
    )


def test_a_kernel_that_adds_up_gives_floats(run, save, opened):
    array = save("imagej", "ZYX", metadata={"max": 250})
    np.save(run.folder / "psf.npy", psf := np.full((3, 3, 3), 100, "f4"))
    run("convolve in.tif --kernel psf.npy --border wrap -o out.tif")
    expected = ndimage.convolve(array.astype("f4"), psf, mode="wrap")
    assert_array_equal(opened().asarray(), expected, strict=True)
    assert "max" not in opened().imagej_metadata
