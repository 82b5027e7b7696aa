"""By default, the headers of scans, stacks and maps lose the fields that identify someone."""

import json
import math
from xml.etree import ElementTree

import numpy as np
import pytest
from test_properties import hypothesis, quick, st

SECRET = "Zq^Xv"
VOXELS = np.arange(2 * 6 * 8, dtype="u1").reshape(2, 6, 8)
HARMLESS_TAGS = {"0008|0060": "MR", "0008|103e": "t1_mprage", "0018|0081": "2.3", "0028|1052": "0"}
# A name, an id, dates, an institution, a physician, a serial number, UIDs, comments, a private tag.
PERSONAL_TAGS = ["0010|0010", "0010|0020", "0010|0030", "0008|0020", "0008|0080", "0008|0090"]
PERSONAL_TAGS += ["0018|1000", "0020|000d", "0020|0052", "0020|4000", "0029|1010"]
PERSONAL_NAMES = ["PatientName", "patient_id", "Patient's Birth Date", "DeviceSerialNumber"]
PERSONAL_NAMES += ["InstitutionAddress", "SeriesInstanceUID", "Information|User|Email #1"]
PERSONAL_NAMES += ["ImageComments"]
HARMLESS_NAMES = ["EchoTime", "ImagePositionPatient", "PatientPosition", "Author", "größe"]

# As ImageJ lists a DICOM header. The comments go on over a second line.
LISTED = f"""IM0001
0008,0060  Modality: MR
0010,0010  Patient's Name: {SECRET}
0010,4000  Patient Comments: seen by
Doctor: {SECRET}
0018,0050  Slice Thickness: 2
0008,1140  >0008,1155  Referenced SOP Instance UID: {SECRET}
0028,1052  Rescale Intercept: -1024
"""
LISTED_SAFE = """IM0001
0008,0060  Modality: MR
0018,0050  Slice Thickness: 2
0028,1052  Rescale Intercept: -1024
"""
OME_NOTES = f"""<Experimenter ID="Experimenter:0" LastName="Curie" Email="{SECRET}"
 UserName="{SECRET}"/><Instrument ID="Instrument:0"><Microscope Model="M1"
 SerialNumber="{SECRET}"/></Instrument>"""
OME_ANNOTATIONS = f"""<StructuredAnnotations><MapAnnotation ID="Annotation:0"><Value>
<M K="Patient ID">{SECRET}</M><M K="stain">DAPI</M></Value></MapAnnotation>
<XMLAnnotation ID="Annotation:1"><Value><OriginalMetadata><Key>0010,0010 Patient's Name</Key>
<Value>{SECRET}</Value></OriginalMetadata></Value></XMLAnnotation>
<XMLAnnotation ID="Annotation:2"><Value><OriginalMetadata><Key>0018,0081 Echo Time</Key>
<Value>2.3</Value></OriginalMetadata></Value></XMLAnnotation>
<XMLAnnotation ID="Annotation:3"><Value><Case><PatientName>{SECRET}</PatientName></Case></Value>
</XMLAnnotation></StructuredAnnotations>"""


def leaks(path):
    return any(SECRET.encode(c) in path.read_bytes() for c in ("ascii", "utf-16-le", "utf-16-be"))


def blur(run, name):
    """Returns the default output, having checked that only `all` and --in-place keep the secret."""
    command = f"convolve --kernel box:3 {name}"
    for options, output, kept in [
        (f"-o safe-{name}", f"safe-{name}", False),
        (f"--metadata all -o all-{name}", f"all-{name}", True),
        ("--in-place", name, True),
    ]:
        run(f"{command} {options}")
        assert leaks(run.folder / output) == kept
    return run.folder / f"safe-{name}"


def save_ome(run, tifffile, change=lambda xml: xml):
    path = run.folder / "in.tif"
    tifffile.imwrite(path, VOXELS, ome=True, metadata={"axes": "ZYX"})
    xml = tifffile.tiffcomment(path).replace("<Image ", f"{OME_NOTES}<Image ")
    tifffile.tiffcomment(path, change(xml.replace("</OME>", f"{OME_ANNOTATIONS}</OME>")).encode())


def test_metaimage_keys(run, sitk):
    image = sitk.GetImageFromArray(VOXELS)
    personal = dict.fromkeys([*PERSONAL_TAGS, "PatientName"], SECRET)
    for key, value in {**HARMLESS_TAGS, **personal, "stain": "DAPI"}.items():
        image.SetMetaData(key, value)
    sitk.WriteImage(image, run.folder / "in.mha")
    result = sitk.ReadImage(blur(run, "in.mha"))
    assert {key: result.GetMetaData(key) for key in HARMLESS_TAGS} == HARMLESS_TAGS
    assert result.GetMetaData("stain") == "DAPI"


@pytest.mark.parametrize("order", "<>")
def test_nifti_extensions_and_db_name(run, nibabel, order):
    image = nibabel.Nifti1Image(VOXELS, np.eye(4), nibabel.Nifti1Header(endianness=order))
    image.header["db_name"] = SECRET
    fields = {"EchoTime": 2.3, "Dims": {"Flip": [9]}}
    with_name = {"PatientName": SECRET, **fields, "PatientID": [SECRET]}
    for code, content in [
        (8, f"<XCEDE><subject>{SECRET}</subject></XCEDE>".encode()),
        (0, json.dumps(with_name, indent=1).encode()),
        (6, f"TE = 2.3;\0\nPatientName = '{SECRET}';\0\nTR = 9;\0\n".encode()),
        (14, bytes(range(1, 41))),
        (2, b"\x10\0\x10\0PN\6\0" + SECRET.encode() + b" "),
    ]:
        image.header.extensions.append(nibabel.nifti1.Nifti1Extension(code, content))
    image.to_filename(run.folder / "in.nii")
    kept = nibabel.load(blur(run, "in.nii")).header.extensions
    assert kept.get_codes() == [0, 6, 14]
    assert json.loads(kept[0].get_content()) == fields
    assert kept[1].get_content() == b"TE = 2.3;\0\nTR = 9;\0\n"
    assert kept[2].get_content() == bytes(range(1, 41))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_imagej_info_labels_and_properties(run, tifffile, order, line_end):
    listed, expected = (text.replace("\n", line_end) for text in (LISTED, LISTED_SAFE))
    metadata = {"axes": "ZYX", "Info": listed, "Labels": [listed, "größe"], "patient": SECRET}
    metadata |= {"Properties": {"PatientID": SECRET, "stain": "DAPI"}, "mouse": 7}
    tifffile.imwrite(run.folder / "in.tif", VOXELS, imagej=True, byteorder=order, metadata=metadata)
    with tifffile.TiffFile(blur(run, "in.tif")) as file:
        found = file.imagej_metadata
    assert (found["Info"], found["Labels"], found["mouse"]) == (expected, [expected, "größe"], 7)
    assert found["Properties"] == {"PatientID": "", "stain": "DAPI"}


def test_ome_attributes_and_annotations(run, tifffile):
    save_ome(run, tifffile)
    root = ElementTree.fromstring(tifffile.tiffcomment(blur(run, "in.tif")))
    assert root.find("{*}Experimenter").attrib == {"ID": "Experimenter:0", "LastName": "Curie"}
    assert root.find(".//{*}Microscope").attrib == {"Model": "M1"}
    assert [(m.get("K"), m.text) for m in root.findall(".//{*}M")] == [("stain", "DAPI")]
    assert [[part.text for part in pair] for pair in root.findall(".//{*}OriginalMetadata")] == [
        ["0010,0010 Patient's Name", None],
        ["0018,0081 Echo Time", "2.3"],
    ]


@pytest.mark.parametrize("output", ["out.tif", "out.png", "out.jpg", "out.nii", "out.mha"])
@pytest.mark.parametrize("fits", [True, False], ids=["whole", "contradicted"])
def test_ome_xml_reaches_no_output_as_a_description(run, tifffile, output, fits):
    save_ome(run, tifffile, lambda xml: xml if fits else xml.replace('SizeX="8"', 'SizeX="9"'))
    frame = "--frame 0" if output.endswith(("png", "jpg")) else ""
    run(f"convert in.tif {frame} -o {output}", warns=not fits and not frame)
    assert not leaks(run.folder / output)


def test_geotiff_items(run):
    geotiff = pytest.importorskip("test_geotiff")
    geotiff.save(run, tags={"EXIF_SerialNumber": SECRET, "crop": "wheat"})
    with geotiff.opened(run, blur(run, "in.tif").name) as file:
        assert file.tags()["crop"] == "wheat"
        assert file.transform == geotiff.PLACE


def without_personal(value):
    if isinstance(value, dict):
        return {k: without_personal(v) for k, v in value.items() if k not in PERSONAL_NAMES}
    return [without_personal(item) for item in value] if isinstance(value, list) else value


NAMES = st.sampled_from(PERSONAL_NAMES + HARMLESS_NAMES)
LEAVES = st.sampled_from([None, 1.5, 10**30, math.nan, "PatientName", 'a "patient": b'])
VALUES = st.recursive(
    LEAVES | st.text('{}[],:="\\ \n', max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=4),
)


@quick
@hypothesis.given(fields=st.dictionaries(NAMES, VALUES), indent=st.sampled_from([None, 0, 2]))
def test_json_loses_its_personal_members_and_nothing_else(run, tifffile, fields, indent):
    fields = {"shape": list(VOXELS.shape), "axes": "ZYX", **fields}
    description = json.dumps(fields, indent=indent).replace("{\n", "{", 1)
    tifffile.imwrite(run.folder / "in.tif", VOXELS, description=description, metadata=None)
    run("convert in.tif -o out.tif")
    found = json.loads(tifffile.tiffcomment(run.folder / "out.tif"))
    assert json.dumps(found) == json.dumps(without_personal(fields))
