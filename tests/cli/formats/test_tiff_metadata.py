"""The inks and the metadata of TIFF and PSD, on their way to and from other formats."""

import io
import json
import shutil
import struct
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms
from test_formats import photoshop
from test_pnm_psd import resource
from test_tiff_loss import GREY, RGB, by_hand, grey_tags, retag

TURN = "warp in.tif --rotate 180"
PUBLIC = {
    "IFD0:Artist": "Ann",
    "IFD0:Copyright": "Ann 2020",
    "IFD0:ImageDescription": "A harbour",
    "IFD0:XPTitle": "Hafen",
    "ExifIFD:DateTimeOriginal": "2020:01:02 03:04:05",
    "ExifIFD:UserComment": "Grüße",
    "ExifIFD:FNumber": 2.8,
    "InteropIFD:InteropIndex": "R98",
    "XMP-dc:Title": "Boats",
    "IPTC:Keywords": "sea",
}
PRIVATE = {
    "IFD0:HostComputer": "secret host",
    "ExifIFD:SerialNumber": "secret number",
    "GPS:GPSLatitude": 48.5,
    "XMP-photoshop:City": "secret town",
}
IPTC = b"\x1c\2\x50\0\3Ann"


@pytest.fixture
def path(run):
    return run.folder / "in.tif"


@pytest.fixture
def exiftool(run):
    """Sets a file's tags, and returns all that it has."""
    if not shutil.which("exiftool"):
        pytest.skip("no exiftool")

    def call(name, tags=None, *options):
        if tags:
            edits = [f"-{tag}={value}" for tag, value in tags.items()]
            subprocess.run(
                ["exiftool", "-q", "-n", *options, *edits, run.folder / name], check=True
            )
        shown = subprocess.check_output(["exiftool", "-j", "-n", "-a", "-G1", run.folder / name])
        found = json.loads(shown)[0]
        assert "ExifTool:Warning" not in found
        return found

    return call


@pytest.mark.parametrize("options", [{}, {"compression": "lzw", "byteorder": ">"}])
def test_in_place_keeps_every_tag(run, path, tifffile, exiftool, options):
    tifffile.imwrite(path, GREY, **options)
    exiftool("in.tif", PUBLIC | PRIVATE)
    run(f"{TURN} -o public.tif")
    assert PUBLIC.items() <= exiftool("public.tif").items()
    assert not PRIVATE.keys() & exiftool("public.tif").keys()
    assert b"secret" not in (run.folder / "public.tif").read_bytes()
    run(f"{TURN} --metadata none -o bare.tif")
    assert not PUBLIC.keys() & exiftool("bare.tif").keys()
    run(f"{TURN} --in-place")
    assert (PUBLIC | PRIVATE).items() <= exiftool("in.tif").items()
    assert_array_equal(tifffile.imread(path), GREY[::-1, ::-1])
    size = path.stat().st_size
    for _ in range(2):
        run(f"{TURN} --in-place")
    assert path.stat().st_size == size


@pytest.mark.parametrize("order", ["II", "MM"])
def test_from_jpeg_and_back(run, tifffile, exiftool, order):
    """The JPEG's EXIF says how a TIFF's samples would be stored, which must count for nothing."""
    Image.fromarray(RGB).save(run.folder / "in.jpg")
    false = {"IFD0:BitsPerSample": "4 4 4", "IFD0:Compression": 6, "IFD0:Predictor": 2}
    exiftool("in.jpg", {"ExifByteOrder": order} | PUBLIC | PRIVATE | false)
    run("resize in.jpg --scale 1 --metadata all --dtype u16 -o out.tif")
    assert_array_equal(tifffile.imread(run.folder / "out.tif"), run.load("in.jpg") * np.uint16(257))
    run("resize out.tif --scale 1 --metadata all -o out.jpg")
    for name in ("out.tif", "out.jpg"):
        assert (PUBLIC | PRIVATE).items() <= exiftool(name).items()


def test_a_bigtiffs_tags_become_exif(run, path, exiftool):
    tags = {315: "Ann", 34665: {36867: "2020:01:02 03:04:05", 33437: 2.5}}
    Image.fromarray(RGB).save(path, tiffinfo=tags, big_tiff=True)
    run(f"{TURN} -o out.png")
    found = exiftool("out.png")
    assert (found["IFD0:Artist"], found["ExifIFD:FNumber"]) == ("Ann", 2.5)


@pytest.mark.parametrize("gap", [0, 2 << 20])
def test_a_maker_note_stays_where_its_offsets_expect_it(run, path, exiftool, gap):
    start = 8 + GREY.nbytes + gap
    note = struct.pack("<HHHII4x", 1, 9, 2, 8, start + 18) + b"An owner"
    exif = struct.pack("<HHHII4x", 1, 37500, 7, len(note), start)
    after = start + len(note)
    tags = [*grey_tags(more={34665: after}), (271, 2, 6, after + len(exif))]
    path.write_bytes(by_hand(tags, GREY.tobytes() + bytes(gap) + note + exif + b"Canon\0"))
    if gap:
        assert "its maker note" in run.fails(3, f"{TURN} --in-place")
    else:
        run(f"{TURN} --in-place")
        assert exiftool("in.tif")["Canon:OwnerName"] == "An owner"


def test_photoshops_resources(run, path, tifffile, exiftool):
    lasting = resource(1035, b"a web address") + resource(1037, struct.pack(">I", 30))
    resources = resource(1028, IPTC) + resource(1036, b"a preview") + lasting
    tifffile.imwrite(path, RGB, extratags=[(34377, 1, len(resources), resources)])
    run(f"{TURN} -o out.tif")
    assert b"address" not in (run.folder / "out.tif").read_bytes()
    run(f"{TURN} --in-place")
    assert Image.open(path).tag_v2[34377] == lasting
    for name in ("in.tif", "out.tif"):
        assert exiftool(name)["IPTC:By-line"] == "Ann"


@pytest.mark.parametrize("artists", [["Ann"] * 3, ["Ann", "", ""], ["Ann", "Ann", "Bob"]])
def test_no_page_gets_anothers_tags(run, path, tifffile, artists):
    for i, artist in enumerate(artists):
        tifffile.imwrite(path, GREY + i, append=True, extratags=[(315, 2, 0, artist)])
    if "Bob" in artists:
        assert "later pages' artist" in run.fails(3, f"{TURN} --in-place")
        run(f"{TURN} --frame 2 -o out.tif")
        assert Image.open(run.folder / "out.tif").tag_v2[315] == "Bob"
        artists = ["Ann", "", ""]
    run(f"{TURN} -o out.tif")
    with tifffile.TiffFile(run.folder / "out.tif") as file:
        assert [page.tags.valueof(315, "") for page in file.pages] == artists
        assert_array_equal(file.asarray(), [GREY[::-1, ::-1] + i for i in range(3)])


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}, {}])
def test_a_description_of_the_old_shape_is_updated(run, path, tifffile, options):
    tifffile.imwrite(path, np.stack([GREY] * 5), **options)
    run("resize in.tif --scale 0.5 --metadata all -o out.tif")
    assert 270 in Image.open(run.folder / "out.tif").tag_v2
    assert tifffile.imread(run.folder / "out.tif").shape == (5, *(side // 2 for side in GREY.shape))


def test_pixels_as_stored_keep_their_orientation(run, path, tifffile):
    tifffile.imwrite(path, np.stack([GREY] * 2), extratags=[(274, 3, 1, 6)], metadata=None)
    run(f"{TURN} --no-auto-orient --in-place")
    with tifffile.TiffFile(path) as file:
        assert [page.tags.valueof(274) for page in file.pages] == [6, 6]
        assert_array_equal(file.asarray(), [GREY[::-1, ::-1]] * 2)


def test_a_psds_metadata(run, exiftool):
    exif = Image.Exif()
    exif.update({274: 6, 315: "Ann"})
    xmp = (
        b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description'
        b' xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4"/></rdf:RDF>'
    )
    parts = {1005: struct.pack(">I4xI4x", 300 << 16, 300 << 16), 1028: IPTC}
    parts |= {1058: exif.tobytes()[6:], 1060: xmp}
    resources = b"MeSa" + resource(7000, b"ImageReady's")[4:]
    resources += b"".join(resource(*part) for part in parts.items())
    (run.folder / "in.psd").write_bytes(photoshop(RGB.transpose(2, 0, 1), 3, resources=resources))
    run("resize in.psd --scale 1 -o out.tif")
    found = exiftool("out.tif")
    names = "IFD0:Artist", "IPTC:By-line", "XMP-xmp:Rating", "IFD0:XResolution"
    assert [found[name] for name in names] == ["Ann", "Ann", 4, 300]
    assert_array_equal(Image.open(run.folder / "out.tif"), RGB)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_inks_are_kept_in_place(run, path, rng, tifffile, dtype):
    inks = rng.integers(0, np.iinfo(dtype).max, (6, 7, 4), dtype)
    tifffile.imwrite(path, inks, photometric="separated")
    for content in (path.read_bytes(), photoshop(~inks.transpose(2, 0, 1), 4)):
        path.write_bytes(content)
        run(f"{TURN} --in-place -o in.tif")
        with tifffile.TiffFile(path) as file:
            assert file.pages[0].photometric.name == "SEPARATED"
            assert_array_equal(file.asarray(), inks[::-1, ::-1], strict=True)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("photometric", [8, 9])
def test_lab_goes_through_its_profile(run, path, tifffile, dtype, photometric):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB"))
    Image.fromarray(RGB // 2 + 64).convert("LAB").save(file := io.BytesIO(), "TIFF")
    exact = ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), "LAB", "RGB")
    expected = np.array(exact.apply(Image.open(file)))
    file.seek(0)
    levels = tifffile.imread(file).view("u1") ^ np.uint8([0, 128, 128]) * (photometric == 9)
    if dtype == "u2":
        levels = levels * np.uint16([257 if photometric == 8 else 256, 256, 256])
    space = profile.tobytes().replace(b"abst", b"spac", 1)
    tifffile.imwrite(path, levels, photometric="rgb", iccprofile=space)
    retag(tifffile, path, PhotometricInterpretation=photometric)
    run("resize in.tif --scale 1 --dtype u8 -o out.png")
    assert_allclose(np.array(Image.open(run.folder / "out.png"), int), expected, atol=3)
    assert "Lab" in run.fails(3, f"{TURN} --in-place")
