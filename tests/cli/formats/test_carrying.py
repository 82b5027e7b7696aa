"""What --metadata keeps and drops, with ExifTool as the writer and the reader of the tags."""

import hashlib
import io
import json
import re
import shutil
import struct
import subprocess
import zlib
from xml.etree import ElementTree

import numpy as np
import pytest
from containers import (
    ADOBE_XMP,
    encoded,
    multi_picture,
    png_chunk,
    segment,
    with_chunks,
    with_segments,
)
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

pytestmark = pytest.mark.skipif(not shutil.which("exiftool"), reason="ExifTool is not installed")

KINDS = ["jpg", "png", "webp", "tif"]
PICTURE = Image.fromarray(np.random.default_rng(3).integers(0, 256, (32, 48, 3), np.uint8))
JPG, PNG = encoded(PICTURE, "JPEG"), encoded(PICTURE, "PNG")
PREVIEW = encoded(PICTURE.reduce(4), "JPEG", comment="SECRET preview")
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
MORE_XMP = b"http://ns.adobe.com/xmp/extension/\0"

PUBLIC = {
    "EXIF:Artist": "Zoë Author",
    "EXIF:Copyright": "© 2020 Zoë",
    "EXIF:ImageDescription": "A heron",
    "EXIF:DateTimeOriginal": "2020:01:02 03:04:05",
    "EXIF:OffsetTimeOriginal": "+02:00",
    "EXIF:Make": "Maker",
    "EXIF:Model": "Model A",
    "EXIF:LensModel": "Lens B",
    "EXIF:FNumber": 2.8,
    "EXIF:ISO": 200,
    "XMP:Creator": "Zoë <&> Author",
    "XMP:Rights": 'All "rights"',
    "XMP:Subject": "birds",
    "XMP:Rating": 4,
    "XMP:CreateDate": "2020:01:02 03:04:05",
}
PRIVATE = {
    "EXIF:GPSLatitude": 48.5,
    "EXIF:GPSMapDatum": "SECRET datum",
    "EXIF:SerialNumber": "SECRET body",
    "EXIF:LensSerialNumber": "SECRET lens",
    "EXIF:OwnerName": "SECRET owner",
    "EXIF:ImageUniqueID": "SECRET id",
    "XMP:GPSLongitude": 2.25,
    "XMP:City": "SECRET city",
    "XMP:Location": "SECRET street",
    "XMP:LocationShownCity": "SECRET shown",
    "XMP:SerialNumber": "SECRET serial",
    "XMP:DocumentID": "SECRET document",
    "XMP:HistoryParameters": "SECRET history",
}
PUBLIC_IPTC = {"IPTC:By-line": "An Author", "IPTC:Caption-Abstract": "A caption"}
PRIVATE_IPTC = {"IPTC:City": "SECRET town", "IPTC:Sub-location": "SECRET lane"}


def exiftool(*arguments):
    command = ["exiftool", "-q", "-q", "-n", *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout


def write_tags(tags, *paths):
    exiftool("-overwrite_original", *(f"-{name}={value}" for name, value in tags.items()), *paths)


def read_tags(*paths):
    return json.loads(exiftool("-j", "-G", "-a", "-u", "-all", "-warning", *paths))


def picked(tags, wanted):
    return {name: tags.get(name) for name in wanted}


def searchable(path):
    """A file's bytes, with what its chunks hold compressed or in hexadecimal."""
    content = path.read_bytes()
    for packed in re.finditer(rb"(?s)zTXt[^\0]*\0\0|iTXt[^\0]*\0\x01\0[^\0]*\0[^\0]*\0", content):
        content += zlib.decompressobj().decompress(content[packed.end() :])
    for digits in re.findall(rb"\d\n((?:[0-9a-f]{2}\n?){8,})", content):
        content += bytes.fromhex(digits.decode())
    return content


def carried(run, content, options="", name="a.jpg", output="b.jpg"):
    """The output's path."""
    (run.folder / name).write_bytes(content)
    run(f"resize {name} --scale 0.5 {options} -o {output}")
    return run.folder / output


def packet(body, attributes=""):
    return (
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><r:RDF xmlns:r="{RDF}"><r:Description r:about="" '
        f'xmlns:d="http://purl.org/dc/elements/1.1/" {attributes}>{body}</r:Description></r:RDF>'
        "</x:xmpmeta>"
    ).encode()


AUTHOR = "<d:creator><r:Seq><r:li>An Author</r:li></r:Seq></d:creator>"


def with_xmp(xmp):
    return with_segments(JPG, segment(0xE1, ADOBE_XMP + xmp))


def data_set(number, value):
    return struct.pack(">BBBH", 0x1C, 2, number, len(value)) + value


def resource(number, body):
    return b"8BIM" + struct.pack(">HHI", number, 0, len(body)) + body + bytes(len(body) % 2)


def with_resources(*resources):
    return with_segments(JPG, segment(0xED, b"Photoshop 3.0\0" + b"".join(resources)))


def exif_of(first, photo=None):
    exif = Image.Exif()
    exif.update(first)
    if photo:
        exif[0x8769] = photo
    return exif.tobytes()


def with_exif(block):
    return with_segments(JPG, segment(0xE1, block))


@pytest.fixture(scope="module")
def tagged(tmp_path_factory):
    """A folder with one file of each kind, named after its kind, which is stored on its side."""
    folder = tmp_path_factory.mktemp("tagged")
    paths = {kind: folder / f"{kind}.{kind}" for kind in KINDS}
    for path in paths.values():
        PICTURE.save(path, dpi=(300, 300))
    (preview := tmp_path_factory.mktemp("preview") / "preview.jpg").write_bytes(PREVIEW)
    stale = {
        **{f"{group}:Orientation": 6 for group in ("EXIF", "XMP")},
        **{f"{group}:ExifImageWidth": 48 for group in ("EXIF", "XMP")},
        **{"EXIF:XResolution": 300, "EXIF:YResolution": 300, "EXIF:ResolutionUnit": 2},
    }
    write_tags({**PUBLIC, **PRIVATE, **PUBLIC_IPTC, **PRIVATE_IPTC, **stale}, *paths.values())
    write_tags({"ThumbnailImage<": preview}, paths["jpg"], paths["png"], paths["webp"])
    for path in paths.values():
        assert b"SECRET body" in searchable(path)
    assert b"SECRET town" in searchable(paths["png"])
    assert PREVIEW in searchable(paths["jpg"])
    return folder


def converted(run, tagged, kind, options=""):
    """For each kind of input: that kind, the output's tags and its bytes."""
    run(f"resize --scale 0.5 --format {kind} {options} -o out/", tagged)
    paths = [run.folder / "out" / f"{source}.{kind}" for source in KINDS]
    for source, tags, path in zip(KINDS, read_tags(*paths), paths, strict=True):
        assert Image.open(path).size == (16, 24)
        assert "ExifTool:Warning" not in tags, source
        yield source, tags, searchable(path)


def dots_per_inch(tags):
    if "PNG:PixelsPerUnitX" in tags:
        return round(tags["PNG:PixelsPerUnitX"] * 0.0254)
    if tags.get("JFIF:ResolutionUnit"):
        return round(tags["JFIF:XResolution"] * (2.54 if tags["JFIF:ResolutionUnit"] == 2 else 1))
    scale = {2: 1, 3: 2.54}.get(tags.get("EXIF:ResolutionUnit"), 0)
    return round(tags.get("EXIF:XResolution", 0) * scale)


@pytest.mark.parametrize("kind", KINDS)
def test_the_default_keeps_credits_and_leaks_nothing(run, tagged, kind):
    for source, tags, content in converted(run, tagged, kind):
        assert picked(tags, PUBLIC) == PUBLIC, source
        if source != "webp" and kind != "webp":
            assert picked(tags, PUBLIC_IPTC) == PUBLIC_IPTC, source
        elif source != "webp":
            assert tags["XMP:Description"] == "A caption"
        assert dots_per_inch(tags) == 300
        assert tags["EXIF:ExifImageWidth"] == 16
        assert tags.get("EXIF:Orientation", 1) == tags.get("XMP:Orientation", 1) == 1
        assert not [name for name in tags if "GPS" in name]
        assert b"SECRET" not in content, source


@pytest.mark.parametrize("kind", KINDS)
def test_all_changes_only_what_became_stale(run, tagged, kind):
    for source, tags, content in converted(run, tagged, kind, "--metadata all"):
        wanted = {**PUBLIC, **PRIVATE}
        if "webp" not in (source, kind):
            wanted |= {**PUBLIC_IPTC, **PRIVATE_IPTC}
        assert picked(tags, wanted) == wanted, source
        assert dots_per_inch(tags) == 300
        assert tags["EXIF:ExifImageWidth"] == tags["XMP:ExifImageWidth"] == 16
        assert tags.get("EXIF:Orientation", 1) == tags["XMP:Orientation"] == 1
        assert b"SECRET preview" not in content


@pytest.mark.parametrize("kind", KINDS)
def test_none_gives_the_file_that_an_untagged_picture_gives(run, tagged, kind):
    for source in KINDS:
        np.save(run.folder / "bare.npy", run.load(tagged / f"{source}.{source}"))
        options = f"resize --scale 1 {'--quality 90' if kind in ('jpg', 'webp') else ''}"
        run(f"{options} --metadata none -o tagged.{kind}", tagged / f"{source}.{source}")
        run(f"{options} bare.npy -o bare.{kind}")
        written = [(run.folder / f"{name}.{kind}").read_bytes() for name in ("tagged", "bare")]
        assert written[0] == written[1], source


def test_in_place_keeps_everything(run, tagged):
    shutil.copytree(tagged, run.folder / "in")
    run("resize in --scale 0.5 --in-place")
    for tags in read_tags(run.folder / "in"):
        assert picked(tags, {**PUBLIC, **PRIVATE}) == {**PUBLIC, **PRIVATE}
        assert tags["Composite:ImageSize"] == "16 24"


@pytest.mark.parametrize("policy", ["safe", "all", "none"])
def test_an_orientation_that_was_not_applied_stays(run, tagged, policy):
    for kind in KINDS:
        run(f"resize --scale 1 --no-auto-orient --metadata {policy} --format {kind} -o o/", tagged)
    found = [(t["EXIF:Orientation"], t["Composite:ImageSize"]) for t in read_tags(run.folder / "o")]
    assert found == [(6, "48 32")] * 16


@pytest.mark.parametrize("policy", ["safe", "all", "none"])
def test_an_oblong_resolution_turns_with_the_picture(run, policy):
    xmp = packet("", 'xmlns:t="http://ns.adobe.com/tiff/1.0/" t:XResolution="200/1"')
    exif = exif_of({0x112: 6, 0x11A: 200.0, 0x11B: 100.0, 0x128: 2})
    content = encoded(PICTURE, "JPEG", exif=exif, xmp=xmp, dpi=(200, 100))
    outputs = [carried(run, content, f"--metadata {policy}", output=f"b.{kind}") for kind in KINDS]
    for tags in read_tags(*outputs):
        assert dots_per_inch(tags) == 100
        assert tags.get("EXIF:XResolution", 100) == tags.get("XMP:XResolution", 100) == 100
        assert tags.get("EXIF:YResolution", 200) == tags.get("JFIF:YResolution", 200) == 200


@pytest.mark.parametrize("dpi", [72.5, 0.25, 254000])
def test_a_resolution_that_jfif_cannot_hold_goes_into_exif(run, dpi):
    output = carried(run, encoded(PICTURE, "TIFF", dpi=(dpi, dpi)), name="a.tif")
    assert Image.open(output).getexif()[0x11A] == dpi
    assert Image.open(output).info["jfif_unit"] == 0


def test_jfifs_resolution_reaches_webp_beside_other_exif(run):
    content = encoded(PICTURE, "JPEG", dpi=(150, 150), exif=exif_of({0x13B: "A"}, {0x8827: 100}))
    for policy in ("safe", "all"):
        (tags,) = read_tags(carried(run, content, f"--metadata {policy}", output="b.webp"))
        assert (dots_per_inch(tags), tags["EXIF:Artist"], tags["EXIF:ISO"]) == (150, "A", 100)


def test_xmp_is_filtered_by_namespace_in_any_form(run):
    xmp = packet(
        """<d:creator><r:Seq><r:li r:parseType="Resource"><r:value>An Author</r:value>
        <dc:title>SECRET qualifier</dc:title></r:li></r:Seq></d:creator><!-- SECRET comment -->
        <d:title e:GPSLatitude="SECRET"><r:Alt><r:li xml:lang="x-default">A title</r:li></r:Alt>
        </d:title><dc:rights>SECRET impostor</dc:rights><d:coverage>SECRET place</d:coverage>
        <City xmlns="http://ns.adobe.com/photoshop/1.0/"><![CDATA[SECRET]]></City>""",
        'xmlns:dc="urn:SECRET" xmlns:e="http://ns.adobe.com/exif/1.0/" e:GPSAltitude="SECRET" '
        'e:FNumber="4/1"',
    ).replace(b'about=""', b'about="uuid:SECRET"')
    output = carried(run, with_xmp(xmp))
    assert b"SECRET" not in output.read_bytes()
    wanted = {"XMP:Creator": "An Author", "XMP:Title": "A title", "XMP:FNumber": 4}
    assert picked(read_tags(output)[0], wanted) == wanted
    assert Image.open(carried(run, with_xmp(xmp), "--metadata all")).info["xmp"] == xmp


@pytest.mark.parametrize(
    ("command", "orientation", "stays"),
    [
        ("resize --size 17x", 1, True),
        ("convolve --kernel box:3", 1, True),
        ("resize --scale 0.5 --no-auto-orient", 6, True),
        ("resize --scale 0.5", 6, False),
        ("resize --size 20x20 --fit cover", 1, False),
        ("convert --flip x", 1, False),
        ("warp --translate 3,0", 1, False),
    ],
)
def test_regions_stay_only_while_they_are_true(run, command, orientation, stays):
    names = (
        'xmlns:m="http://www.metadataworkinggroup.com/schemas/regions/" '
        'xmlns:g="http://ns.google.com/photos/1.0/panorama/" g:CroppedAreaLeftPixels="7"'
    )
    xmp = packet(AUTHOR + '<m:Regions r:parseType="Resource"><m:Name>A</m:Name></m:Regions>', names)
    PICTURE.save(run.folder / "a.jpg", xmp=xmp, exif=exif_of({0x112: orientation}))
    run(f"{command} a.jpg --metadata all -o b.jpg")
    kept = Image.open(run.folder / "b.jpg").info["xmp"]
    assert (b"An Author" in kept, b"Regions" in kept, b"Cropped" in kept) == (True, stays, stays)
    if stays:
        run(f"{command} a.jpg --in-place")
    else:
        assert "its face regions" in run.fails(3, f"{command} a.jpg --in-place")


def test_rewritten_xmp_keeps_unknown_structures(run):
    body = '<u:a r:parseType="Resource"><dc:b u:c="1&#10;&quot;">x &amp; y</dc:b></u:a>'
    names = 'xmlns:u="urn:u" xmlns:dc="urn:other" xmlns:t="http://ns.adobe.com/tiff/1.0/"'
    xmp = packet(body + "<t:ImageWidth>48</t:ImageWidth>", names)
    xmp = xmp.replace(b'about=""', b'about="uuid:1"')
    output = carried(run, with_xmp(xmp), "--metadata all")
    trees = (xmp.replace(b">48<", b">24<"), Image.open(output).info["xmp"])
    nodes = [
        [(e.tag, e.attrib, (e.text or "").strip()) for e in ElementTree.fromstring(tree).iter()]
        for tree in trees
    ]
    assert nodes[0] == nodes[1]


def test_xmp_does_not_point_to_what_the_output_lacks(run):
    names = (
        'xmlns:h="http://ns.adobe.com/hdr-gain-map/1.0/" h:Version="1.0" '
        'xmlns:g="http://ns.google.com/photos/1.0/camera/" g:MotionPhoto="1" g:BurstID="kept" '
        'xmlns:c="http://ns.google.com/photos/1.0/container/" c:Directory="x" '
        'xmlns:p="http://ns.google.com/photos/1.0/depthmap/" p:Data="AAAA"'
    )
    output = carried(run, with_xmp(packet(AUTHOR, names)), "--metadata all")
    assert {name for name in read_tags(output)[0] if "XMP:" in name} == {
        "XMP:Creator",
        "XMP:BurstID",
    }
    assert b"hdr-gain-map" not in output.read_bytes()
    assert "would lose its depth map" in run.fails(3, "resize a.jpg --scale 0.5 --in-place")


def test_xmp_that_is_too_long_for_a_segment_is_extended(run):
    (source := run.folder / "a.jpg").write_bytes(JPG)
    wanted = {"XMP:Description": "é" * 40000, "XMP:Creator": "An Author"}
    write_tags({**wanted, "XMP:City": "SECRET" * 12000}, source)
    assert MORE_XMP in source.read_bytes()
    for kind in ("png", "jpg"):
        output = carried(run, source.read_bytes(), output=f"b.{kind}")
        assert picked(read_tags(output)[0], wanted) == wanted
        assert b"SECRET" not in searchable(output)
    segments = [body for _, body in Image.open(output).applist]
    pieces = [body[len(MORE_XMP) :] for body in segments if body.startswith(MORE_XMP)]
    digest = hashlib.md5(b"".join(piece[40:] for piece in pieces)).hexdigest().upper().encode()
    assert [piece[:32] for piece in pieces] == [digest] * 2
    assert b"An Author" in Image.open(output).info["xmp"]
    run("resize a.jpg --scale 0.5 --in-place")
    assert read_tags(source)[0]["XMP:City"] == "SECRET" * 12000


@pytest.mark.parametrize("policy", ["safe", "all"])
def test_other_blocks_that_are_too_long_for_a_segment_leave_a_good_file(run, policy):
    iptc = b"".join(data_set(25, b"keyword %05d" % i) for i in range(4000))
    content = with_chunks(
        PNG,
        png_chunk(b"eXIf", exif_of({0x10E: "x" * 70000, 0x13B: "An Author"})[6:]),
        png_chunk(b"iTXt", b"Comment\0\0\0\0\0" + "é".encode() * 40000),
        raw_profile("iptc", iptc),
    )
    output = carried(run, content, f"--metadata {policy}", name="a.png")
    (tags,) = read_tags(output)
    assert (tags["EXIF:Artist"], len(tags["IPTC:Keywords"])) == ("An Author", 4000)
    comments = [body.decode() for name, body in Image.open(output).applist if name == "COM"]
    assert "".join(comments) == "é" * 40000
    assert np.asarray(Image.open(output)).shape == (16, 24, 3)


def raw_profile(kind, block):
    text = f"\n{kind}\n{len(block):8}\n{block.hex()}\n".encode()
    return png_chunk(b"zTXt", f"Raw profile type {kind}\0\0".encode() + zlib.compress(text))


def text(keyword, value):
    return png_chunk(b"tEXt", f"{keyword}\0{value}".encode("latin-1"))


def test_imagemagicks_texts_are_filtered(run):
    iptc = data_set(116, b"A notice") + data_set(90, b"SECRET")
    content = with_chunks(
        PNG,
        raw_profile("APP1", exif_of({0x13B: "An Author"}, {0xA431: "SECRET"})),
        raw_profile("xmp", packet(AUTHOR + "<d:coverage>SECRET</d:coverage>")),
        raw_profile("8bim", resource(0x404, iptc) + resource(0x40C, PREVIEW)),
        raw_profile("app12", b"SECRET camera"),
        text("exif:GPSLatitude", "SECRET"),
        text("exif:BodySerialNumber", "SECRET"),
        text("exif:Orientation", "6"),
        text("exif:Model", "Model A"),
        text("parameters", "SECRET"),
    )
    output = carried(run, content, name="a.png", output="b.png")
    wanted = {"EXIF:Artist": "An Author", "XMP:Creator": "An Author", "PNG:ExifModel": "Model A"}
    wanted["IPTC:CopyrightNotice"] = "A notice"
    assert picked(read_tags(output)[0], wanted) == wanted
    assert b"SECRET" not in searchable(output)
    run("resize a.png --scale 0.5 --in-place")
    (tags,) = read_tags(run.folder / "a.png")
    assert tags["IPTC:City"] == tags["PNG:ExifGPSLatitude"] == tags["PNG:Parameters"] == "SECRET"
    assert "PNG:ExifOrientation" not in tags
    assert b"SECRET preview" not in searchable(run.folder / "a.png")


@pytest.mark.parametrize(
    ("date", "expected"),
    [
        ("Thu, 02 Jan 2020 03:04:05 +0130", "2020:01:02 03:04:05+01:30"),
        ("2 Jan 2020 03:04:05 GMT", "2020:01:02 03:04:05+00:00"),
        ("2020:01:02 03:04:05", "2020:01:02 03:04:05"),
        ("2020-01-02T03:04:05Z", "2020:01:02 03:04:05Z"),
    ],
)
def test_a_pngs_texts_become_xmp(run, date, expected):
    texts = {"Author": "Zoë", "Copyright": "© Zoë", "Title": "T", "Description": "D\1"}
    content = with_chunks(
        PNG, *(text(*pair) for pair in texts.items()), text("Creation Time", date)
    )
    outputs = [carried(run, content, name="a.png", output=f"b.{k}") for k in ("jpg", "webp", "tif")]
    wanted = {"XMP:Creator": "Zoë", "XMP:Rights": "© Zoë", "XMP:Title": "T", "XMP:Description": "D"}
    wanted["XMP:CreateDate"] = expected
    assert [picked(tags, wanted) for tags in read_tags(*outputs)] == [wanted] * 3


def test_iptc_becomes_xmp_where_that_does_not_say_it_already(run):
    sets = [(80, b"Other"), (116, b"\xa9 Zo\xeb"), (25, b"a"), (25, "é".encode())]
    sets += [(55, b"20200102"), (60, b"030405-0500")]
    iptc = resource(0x404, b"".join(data_set(*pair) for pair in sets))
    empty = '<d:rights><r:Alt><r:li xml:lang="x-default"/></r:Alt></d:rights>'
    content = with_segments(with_resources(iptc), segment(0xE1, ADOBE_XMP + packet(AUTHOR + empty)))
    wanted = {"XMP:Creator": "An Author", "XMP:Rights": "© Zoë", "XMP:Subject": ["a", "é"]}
    wanted["XMP:DateCreated"] = "2020:01:02 03:04:05-05:00"
    assert picked(read_tags(carried(run, content, output="b.webp"))[0], wanted) == wanted


def test_a_comment_goes_everywhere(run):
    content = encoded(PICTURE, "JPEG", comment="Zoë's")
    outputs = [carried(run, content, output=f"b.{kind}") for kind in (*KINDS, "gif")]
    for tags in read_tags(*outputs):
        assert [value for name, value in tags.items() if name.endswith("Comment")] == ["Zoë's"]


def test_a_jpegs_own_segments_stay_only_under_all(run):
    others = [segment(0xE5, b"SECRET maker"), segment(0xFE, b"\1SECRET"), segment(0xFE, b"Zo\xeb")]
    url, preview = resource(0x40B, b"SECRET url"), resource(0x40C, PREVIEW)
    content = with_segments(with_resources(url, preview), *others)
    assert b"SECRET" not in carried(run, content).read_bytes()
    assert read_tags(run.folder / "b.jpg")[0]["File:Comment"] == "Zoë"
    run("resize a.jpg --scale 0.5 --in-place")
    replaced = (run.folder / "a.jpg").read_bytes()
    assert [replaced.count(part) for part in (*others, url, b"Zo", PREVIEW)] == [1, 1, 1, 1, 1, 0]
    (run.folder / "a.jpg").write_bytes(with_resources(resource(2000, bytes(range(26)))))
    assert "its Photoshop paths" in run.fails(3, "resize a.jpg --crop 9x9 --in-place")


def test_a_cameras_large_preview_is_dropped_in_place(run):
    content = multi_picture(JPG, PREVIEW)
    entry = struct.pack(">2I", 0, len(PREVIEW))
    content = content.replace(entry, struct.pack(">2I", 0x10001, len(PREVIEW)))
    replaced = carried(run, content, "--in-place", output="a.jpg").read_bytes()
    assert replaced == carried(run, JPG).read_bytes()


@pytest.mark.parametrize("lead", [b"\xff", b"\0", b"LN\xb8\2"])
def test_so_is_a_preview_whose_length_a_maker_note_gives(run, lead):
    def camera_file(length):
        note = b"maker" + struct.pack(">I", length)
        return with_exif(exif_of({}, {0x927C: note})) + bytes(9) + lead + PREVIEW[1:]

    replaced = carried(run, camera_file(len(PREVIEW)), "--in-place", output="a.jpg")
    assert b"SECRET" not in replaced.read_bytes()
    replaced.write_bytes(camera_file(7))
    assert "would lose" in run.fails(3, "resize a.jpg --scale 0.5 --in-place")


def test_a_cameras_maker_note_stays_readable(run, corpus):
    shutil.copyfile(corpus / "jpeg" / "flower.jpg", path := run.folder / "a.jpg")
    thumbnail = exiftool("-b", "-ThumbnailImage", path)
    run("resize a.jpg --scale 0.5 -o safe.jpg")
    run("resize a.jpg --scale 0.5 --metadata all -o all.webp")
    (before,) = read_tags(path)
    run("resize a.jpg --scale 0.5 --in-place")
    notes = {name: value for name, value in before.items() if name.startswith("MakerNotes:")}
    assert len(notes) > 50
    for tags in read_tags(path, run.folder / "all.webp"):
        assert picked(tags, notes) == notes
        assert "ExifTool:Warning" not in tags
    assert thumbnail[-200:] not in path.read_bytes()
    assert not notes.keys() & read_tags(run.folder / "safe.jpg")[0].keys()


@pytest.mark.parametrize("policy", ["safe", "all", "none"])
def test_the_mark_of_adobe_rgb_stays_only_on_its_own_samples(run, policy):
    (source := run.folder / "a.jpg").write_bytes(JPG)
    write_tags(
        {"EXIF:ColorSpace": 0xFFFF, "InteropIndex": "R03", "XMP:ICCProfileName": "A"}, source
    )
    run(f"resize a.jpg --scale 1 --metadata {policy} -o same.jpg")
    run(f"resize a.jpg --scale 1 --metadata {policy} --colour srgb -o converted.jpg")
    same, changed = read_tags(run.folder / "same.jpg", run.folder / "converted.jpg")
    marked = (same.get("EXIF:ColorSpace"), same.get("EXIF:InteropIndex")) == (0xFFFF, "R03")
    assert marked or "Adobe" in same["ICC_Profile:ProfileDescription"]
    assert changed.get("EXIF:InteropIndex") != "R03"
    assert "XMP:ICCProfileName" not in changed


GOOD_EXIF = exif_of({0x13B: "An Author"}, {0xA431: "SECRET"})
LAUGHS = b'<!DOCTYPE x [<!ENTITY a "SECRET">]>' + packet("<d:title>&a;</d:title>")
DAMAGED = {
    "exif-header": with_exif(b"Exif\0\0XX" + GOOD_EXIF[8:]),
    "exif-cut": with_exif(GOOD_EXIF[:-3]),
    "xmp-cut": with_xmp(packet("<d:title>SECRET</d:title>")[:-30]),
    "xmp-entities": with_xmp(LAUGHS),
    "xmp-deep": with_xmp(packet("<d:title>" * 2000 + "SECRET" + "</d:title>" * 2000)),
    "xmp-orphan": with_segments(JPG, segment(0xE1, MORE_XMP + bytes(40) + b"SECRET")),
    "iptc-cut": with_resources(resource(0x404, data_set(120, b"SECRET caption")[:-2])),
    "resource-cut": with_resources(resource(0x404, data_set(120, b"SECRET caption"))[:-4]),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_block_is_left_out_of_a_good_picture(run, name):
    expected = np.asarray(Image.open(carried(run, JPG)))
    for policy in ("safe", "all"):
        output = carried(run, DAMAGED[name], f"--metadata {policy}")
        assert_array_equal(Image.open(output), expected)
        assert b"SECRET" not in output.read_bytes()
    assert "would lose its" in run.fails(3, "resize a.jpg --scale 0.5 --in-place")


def test_directories_that_loop_keep_their_good_tags(run):
    entries = struct.pack("<HHI4sHHII", 0x13B, 2, 4, b"Ann", 0x8769, 4, 1, 8)
    content = with_exif(b"Exif\0\0II*\0\x08\0\0\0\2\0" + entries + b"\x08\0\0\0")
    for policy in ("safe", "all"):
        output = carried(run, content, f"--metadata {policy}")
        assert dict(Image.open(output).getexif()) == {0x13B: "Ann"}


def test_the_gpu_writes_the_same_file(gpu, tagged):
    command = "resize --scale 2 --metadata all --report report.json"
    gpu(f"{command} {gpu.decoder} -o gpu.jpg", tagged / "jpg.jpg")
    assert gpu.report()["totals"]["gpu_decoded"] == 1
    gpu(f"{command} --device cpu -o cpu.jpg", tagged / "jpg.jpg")
    assert (gpu.folder / "gpu.jpg").read_bytes() == (gpu.folder / "cpu.jpg").read_bytes()


def test_a_cmyk_jpeg_keeps_its_inks_and_its_resolution_in_place(run, corpus):
    flat = encoded(Image.new("CMYK", (32, 32), (200, 0, 90, 30)), "JPEG", dpi=(300, 300))
    ycck = (corpus / "jpeg" / "pil_sample_cmyk.jpg").read_bytes()
    for content in (flat, ycck):
        (path := run.folder / "a.jpg").write_bytes(content)
        run("warp a.jpg --rotate 180 --quality 100 --in-place")
        before, after = Image.open(io.BytesIO(content)), Image.open(path)
        assert after.mode == "CMYK"
        assert_allclose(np.asarray(after), np.asarray(before, int)[::-1, ::-1], atol=2)
        assert after.info["dpi"] == before.info["dpi"]
