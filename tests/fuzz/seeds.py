"""Writes small valid inputs for each fuzz target, in a folder of its name below the one given."""

import gzip
import io
import struct
import sys
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import nibabel
import numpy as np
import SimpleITK as sitk
import tifffile
from library_seeds import library_seeds
from PIL import Image, ImageCms, PngImagePlugin

PIXELS = np.random.default_rng(1).integers(0, 4, (17, 19, 4), np.uint8) * 85
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
IPTC = b"\x1c\2\x50\0\3Ann"
RESOURCES = b"".join(
    struct.pack(">4sH2xI", b"8BIM", number, len(content)) + content
    for number, content in [
        (1005, b"\0\x48\0\0\0\1\0\1" * 2),
        (1028, IPTC),
        (1039, b"ab"),
        (1058, b"II*\0\x08" + bytes(9)),
        (1060, b"<x/>"),
    ]
)
ELASTIX = """(Transform "EulerTransform")\n(NumberOfParameters 3)\n(TransformParameters 0.1 2 3)
(InitialTransformParametersFileName "NoInitialTransform")\n(HowToCombineTransforms "Compose")
(FixedImageDimension 2)\n(Size 5 6)\n(Index 0 0)\n(Spacing 1 1)\n(Origin 0 0)\n(Direction 1 0 0 1)
(CenterOfRotationPoint 1 2)\n(FinalBSplineInterpolationOrder 3)\n(ResultImagePixelType "short")"""
GRID = """(Transform "BSplineTransform")\n(GridSize 2 3)\n(GridIndex 0 1)\n(GridSpacing 4 4)
(GridOrigin -1 -5)\n(GridDirection 1 0 0 1)\n(BSplineTransformSplineOrder 1)
(TransformParameters 1 2 3 4 5 6 7 8 9 0 1 2)"""
PERSONAL = [
    "0010,0010  Patient's Name: A^B\nmore: text\n0018,0050  Slice Thickness: 2\r\nemail = c\n",
    '{"a": [NaN, {"PatientID": {"b": "\\"}"}, "c": 1}],\n "0010|0010": "d"}',
]
COMMANDS = [
    "convert --crop 3x2+1+0 --pad 9 --rotate 90 --flip y",
    "resize --like torchvision --size 5 --crop 7 --filter hamming",
    "resize --scale 50% --like pillow",
    "warp --lens 9,9,3,2,-0.1,0.1,0,0,0.01 --antialias --filter lanczos3 --field-out f.npy",
    "warp --zoom 0.01,0.5 --border mirror",
    "warp --flow f --map m --no-antialias",
    "resize --size 9x8 --fit pad --filter cubic --cubic-a -0.75 --background #123 --linear-light",
    "resize --scale 1/3,2 --crop 2x2+0+1 --coords asymmetric --nearest floor --no-antialias",
    "resize --size 4x4 --step 2,2 --offset 0.5,0 --gain 1,2,3,4 --bias 1 --dtype u16 --shard 0/2",
    "warp --rotate 9 --missing -9999 --missing nan --missing none --labels --filter linear",
    "convolve --kernel 1,2;3,4 --anchor 0,1 --border constant:2 --method fft --normalize",
    "convolve --kernel unsharp:1.5,2 --raw f32:3x4 --device cuda:0,1 --max-memory 1GiB",
    "convolve --kernel disk:3 --kernel gaussian:1,2 --kernel box:3 --layout hwc --out-layout hwc",
    "warp --rotate 30 --zoom 2 --translate 1,2 --expand --filter bspline --border wrap",
    "warp --matrix 1,0,0;0,1,0;0.1,0,1 --inverse --size 8x8",
    "convolve --kernel gaussian:fwhm=6mm,0.3um --kernel unsharp:2mm,1 --kernel 0.33,0.33,0.33",
    "encode --bands 4 --exponents -1,2.5",
    "encode --bands 3 --convention barf --window 1.5 --dtype u8 --grid 3x4",
    "kmeans --clusters 4 --subspaces 2 --rounds 3 --sample 9",
    "nearest --among b --top 10 --distances-out d.npy",
    "deconvolve --kernel gaussian:2 --method wiener --noise 0.1",
    "residual --centroids c --metric ip --ids-out i.npy --dtype u8",
]


def saved(kind: str, modes: str, **options: Any) -> Iterator[bytes]:
    exif = Image.Exif()
    exif[0x112] = 6
    for mode in modes.split():
        image = Image.fromarray(PIXELS).convert("RGB" if "A" not in mode else "RGBA").convert(mode)
        later = {"append_images": [image.rotate(90)]} if options.get("save_all") else {}
        image.save(file := io.BytesIO(), kind, exif=exif, **later, **options)
        yield file.getvalue()


def pngs_with_chunks() -> Iterator[bytes]:
    info = PngImagePlugin.PngInfo()
    info.add_text("Author", "Zoë")
    info.add_itxt("Title", "題", "ja", "題名", zip=True)
    info.add_itxt("XML:com.adobe.xmp", "<x/>")
    info.add_text("Raw profile type exif", "\nexif\n 8\n49492a0008000000\n", zip=True)
    for name, size in ((b"gAMA", 4), (b"cICP", 4), (b"sRGB", 1), (b"sBIT", 3), (b"bKGD", 1)):
        info.add(name, b"\1" * size)
    info.add(b"prVt", b"a", after_idat=True)
    yield from saved("PNG", "P RGB", pnginfo=info, dpi=(300, 72))
    yield from saved("PNG", "P", save_all=True, transparency=b"\0\x80", blend=1)


def unpacked_pngs() -> Iterator[bytes]:
    """With their rows in the open, and no checksums. Any of these bytes can name a filter."""
    rows = np.random.default_rng(3).integers(0, 5, 900, np.uint8).tobytes()
    for kind, depth, key in [(0, 2, 2), (0, 16, 2), (2, 8, 6), (3, 4, 3), (4, 8, 0), (6, 16, 0)]:
        for interlace in (0, 1):
            header = struct.pack(">IIBB2xB", 5, 19, depth, kind, interlace)
            chunks = {b"IHDR": header, b"PLTE": rows[:12], b"tRNS": rows[:key], b"rows": rows}
            yield bytes(8) + b"".join(
                struct.pack(">I", len(body)) + name + body + bytes(4)
                for name, body in chunks.items()
            )


def deflated() -> Iterator[bytes]:
    """Every kind of block and of wrapper, and enough blocks for the threads to find some."""
    rng = np.random.default_rng(2)
    words = [rng.integers(0, 9, size, np.uint8).tobytes() * (1 + size % 7) for size in range(1, 60)]
    text = b"".join(words[i] for i in rng.integers(0, len(words), 1500))
    skewed = rng.geometric(0.4, 20_000).astype(np.uint8).tobytes()
    yield zlib.compress(text[:300], 0)
    for data, strategy in [(text, 0), (text[:3000], zlib.Z_FIXED), (skewed, zlib.Z_HUFFMAN_ONLY)]:
        for memory in (1, 9):
            packer = zlib.compressobj(9, zlib.DEFLATED, 15, memory, strategy)
            yield packer.compress(data) + packer.flush()
    member = gzip.compress(text[:2000], mtime=0)
    header = member[:3] + b"\x1e" + member[4:10] + b"\2\0abname\0comment\0"
    yield header + struct.pack("<H", zlib.crc32(header) & 0xFFFF) + member[10:] + member


def gifs() -> Iterator[bytes]:
    yield from saved("GIF", "P RGBA", save_all=True, disposal=[3, 2], loop=0, comment="a")
    xmp = b"XMP DataXMP<x/>\1" + bytes(range(255, -1, -1))
    for extension in (xmp, b"ICCRGBG1012\2ab", b"ImageMagick\1a"):
        yield next(saved("GIF", "P"))[:-1] + b"!\xff\x0b" + extension + b"\0;"


def tiffs() -> Iterator[bytes]:
    yield from saved("TIFF", "1 L LA P PA RGBA CMYK YCbCr LAB F I;16", save_all=True)
    for compression in ("jpeg", "tiff_lzw", "packbits", "tiff_adobe_deflate"):
        yield from saved("TIFF", "RGB", compression=compression, icc_profile=PROFILE)
    yield from saved("TIFF", "1", compression="group4")
    tags = {315: "Someone", 700: b"<x/>", 33723: IPTC, 34377: RESOURCES, 34853: {1: "N"}}
    tags[34665] = {36867: "2020:01:02", 37500: bytes(20), 40965: {1: "R03"}}
    for big in (False, True):
        picture = Image.fromarray(PIXELS).convert("P")
        picture.save(file := io.BytesIO(), "TIFF", tiffinfo=tags, dpi=(2, 3), big_tiff=big)
        yield file.getvalue()
    planes = PIXELS.transpose(2, 0, 1).astype("u2")
    variants: list[dict[str, Any]] = [{"tile": (16, 16)}, {"bigtiff": True}, {"byteorder": ">"}]
    for options in variants:
        file = io.BytesIO()
        tifffile.imwrite(file, planes, photometric="rgb", planarconfig="separate", **options)
        yield file.getvalue()
    layouts: list[dict[str, Any]] = [
        {"truncate": True},
        {"truncate": True, "imagej": True},
        {"subifds": 1, "resolution": (2, 2), "extratags": [(42113, 2, 0, "7")]},
        {"photometric": "miniswhite", "planarconfig": "separate", "extrasamples": [1, 0]},
    ]
    for options in layouts:
        with tifffile.TiffWriter(file := io.BytesIO(), imagej=options.pop("imagej", False)) as tiff:
            tiff.write(planes[:3], **{"photometric": "minisblack", **options})
            if "subifds" in options:
                tiff.write(planes[:3, ::2], photometric="minisblack", subfiletype=1)
        yield file.getvalue()
    sparse = iter([np.ones((16, 16), "u1"), None])
    tifffile.imwrite(file := io.BytesIO(), sparse, shape=(16, 32), dtype="u1", tile=(16, 16))
    yield file.getvalue()


def tiff_headers() -> Iterator[bytes]:
    extras = {"Labels": ["a"] * 4, "Ranges": (0.0, 1.0), "Overlays": [b"Iout"], "xorigin": 1}
    extras |= {"Info": PERSONAL[0], "Properties": {"PatientID": "1", "note": PERSONAL[1]}}
    keys = (34735, 3, 12, (1, 1, 0, 2, 1025, 0, 1, 2, 3072, 0, 1, 32633))
    items = '<GDALMetadata><Item name="STATISTICS_MEAN" sample="0">1</Item></GDALMetadata>'
    kinds: list[dict[str, Any]] = [
        {"imagej": True, "metadata": {"axes": "ZCYX", "unit": "um", "finterval": 2, **extras}},
        {"ome": True, "metadata": {"axes": "CZYX", "Plane": {"PositionX": [1] * 4}}},
        {"ome": True, "metadata": {"axes": "CZYX", "MapAnnotation": {"PatientID": "1"}}},
        {"metadata": {"axes": "ZTYX", "note": {"shape": [1]}}},
        {"extratags": [keys, (33550, 12, 3, (2, 2, 0)), (33922, 12, 6, (0,) * 6)]},
        {"extratags": [(34264, 12, 16, np.eye(4).ravel()), (42112, 2, 0, items)]},
        {"extratags": [(33922, 12, 12, tuple(range(12))), (50844, 12, 92, (1,) * 92)]},
    ]
    for options in kinds:
        tifffile.imwrite(file := io.BytesIO(), np.ones((2, 2, 3, 5), "u1"), **options)
        yield file.getvalue()
    for last in (2, 5):
        with tifffile.TiffWriter(file := io.BytesIO(), ome=True) as tiff:
            for depth in (2, last):
                tiff.write(np.ones((depth, 3, 5), "u1"), metadata={"axes": "ZYX"})
        yield file.getvalue()


def bitmaps() -> Iterator[bytes]:
    yield from saved("BMP", "1 L P RGB RGBA")
    for bits, kind in ((8, 1), (4, 2)):
        head = struct.pack("<2sI4xIIiiHHI20x", b"BM", 0, 62, 40, 5, 3, 1, bits, kind)
        yield head + bytes(range(8)) + b"\2\1\0\3\1\0\1\0\0\0\0\2\1\1\1\1\0\1"
    for size, bits, masks in (
        (56, 16, (15, 240, 3840, 61440)),
        (124, 32, (1023, 1023 << 10, 0, 0)),
    ):
        info = struct.pack("<IiiHHI20x4I", size, 2, -2, 1, bits, 3, *masks).ljust(size, b"\0")
        yield struct.pack("<2s8xI", b"BM", 14 + size) + info + bytes(range(16))


def targas() -> Iterator[bytes]:
    yield from saved("TGA", "P LA RGBA", rle=True)
    for bits in (16, 32):
        picture = struct.pack("<2xB9xHHBB8B", 2, 2, 1, bits, 0x28, *range(8))
        extension = struct.pack("<H484xI4xB", 495, 20, 4)
        yield picture + extension + struct.pack("<I4x18s", len(picture), b"TRUEVISION-XFILE.")


def documents() -> Iterator[bytes]:
    for mode, rows in ((3, bytes(range(17))), (4, b"\1" + b"\0\2" * 10 + b"\xff\7" * 10)):
        head = struct.pack(">4sH6xHIIHH2I", b"8BPS", 1, mode + 1, 2, 2, 8, mode, 0, len(RESOURCES))
        yield head + RESOURCES + bytes(5) + rows


def volumes() -> Iterator[bytes]:
    for kind in (nibabel.Nifti1Image, nibabel.Nifti2Image):
        content = kind(PIXELS[:3, :2].astype("i2"), np.eye(4)).to_bytes()  # type: ignore[no-untyped-call]
        yield from (content, gzip.compress(content))
        image = kind(PIXELS[:3, :2], np.eye(4))  # type: ignore[no-untyped-call]
        image.set_qform(np.eye(4), 1)  # type: ignore[no-untyped-call]
        image.header.extensions.append(nibabel.nifti1.Nifti1Extension(6, PERSONAL[1].encode()))
        yield from (image.to_bytes(), gzip.compress(image.to_bytes() + b"more"))


def by_itk(writer: Any, things: list[Any], names: list[str], *more: bool) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        for thing in things:
            for name in names:
                writer(thing, f"{folder}/{name}", *more)
                yield Path(folder, name).read_bytes()


def arrays() -> Iterator[bytes]:
    for array in (PIXELS[:2, :2], np.asfortranarray(PIXELS[:2, :3], ">u8"), PIXELS[:0] > 0):
        np.save(file := io.BytesIO(), array)
        yield file.getvalue()


def blocks() -> list[bytes]:
    """EXIF, XMP, IPTC and texts."""
    exif = Image.Exif()
    exif.update({0x112: 6, 0x11A: 72.0, 0x11B: 96.0, 0x13B: "a name", 0x8825: {1: "N"}})
    exif[0x8769] = {0x927C: b"a maker note", 0xA001: 2, 0xA002: 6, 0xA005: {1: "R03"}}
    tiff = bytearray(exif.tobytes()[6:])
    link = 10 + 12 * len(exif)
    tiff[link : link + 4] = struct.pack(">I", len(tiff))
    tiff += struct.pack(">HHHIIHHII4x", 2, 0x201, 4, 1, len(tiff) + 30, 0x202, 4, 1, 7) + b"preview"
    xmp = b"""<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><r:Description
xmlns:t="http://ns.adobe.com/tiff/1.0/" t:Orientation="3"><t:Artist><r:Seq><r:li xml:lang="en">a&lt;
</r:li></r:Seq></t:Artist><b xmlns="urn:a" c="d"/></r:Description></r:RDF>"""
    iptc = b"\x1c\2P\0\2\xe9a\x1c\0027\0\x0820200102\x1c\2<\x80\1\x0b030405+0100"
    resources = b"8BIM\4\4\0\0" + struct.pack(">I", len(iptc)) + iptc
    texts = (
        f"Creation Time\0002 Jan 2020\0Comment\0a\0Raw profile type 8bim\0\n\n{len(resources)}\n"
    )
    return [bytes(tiff), xmp + b"\0" + xmp, iptc, f"{texts}{resources.hex()}\0".encode()]


def annotated(jpeg: bytes) -> bytes:
    exif, xmp, iptc, _ = blocks()
    digest = b"0" * 32
    segments = [
        (0xE1, b"Exif\0\0" + exif),
        (0xE1, b"http://ns.adobe.com/xap/1.0/\0" + digest),
        (
            0xE1,
            b"http://ns.adobe.com/xmp/extension/\0" + digest + struct.pack(">I4x", len(xmp)) + xmp,
        ),
        (0xED, b"Photoshop 3.0\x008BIM\4\4\0\0" + struct.pack(">I", len(iptc)) + iptc),
        (0xFE, b"\xe9"),
    ]
    packed = (struct.pack(">BBH", 0xFF, code, len(body) + 2) + body for code, body in segments)
    return jpeg[:2] + b"".join(packed) + jpeg[2:]


def archive() -> bytes:
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as tar:
        member, link = tarfile.TarInfo("a/../\u00e9.png"), tarfile.TarInfo("b.png")
        member.size, link.type, link.linkname = 3, tarfile.LNKTYPE, "\u00e9.png"
        tar.addfile(member, io.BytesIO(b"abc"))
        tar.addfile(link)
    return file.getvalue()[:4096]


def seeds() -> dict[str, list[bytes]]:
    itk: Any = sitk
    volume = [itk.GetImageFromArray(PIXELS[:2, :3])]
    motions = [itk.Euler3DTransform(), itk.AffineTransform(2), itk.Similarity3DTransform()]
    field = itk.DisplacementFieldTransform(itk.Image([2, 3], itk.sitkVectorFloat64))
    deformations = [itk.BSplineTransform(2), itk.BSplineTransform(3, 2), field]
    jpegs = [*saved("JPEG", "L RGB"), *saved("JPEG", "RGB", optimize=True, restart_marker_blocks=1)]
    return {
        "carry": [bytes([i]) + block for i, block in enumerate(blocks() * 2)],
        "redact": [text.encode() for text in PERSONAL],
        "jpeg": [
            annotated(jpegs[1]) + jpegs[0],
            *jpegs,
            *saved("JPEG", "RGB CMYK", progressive=True, icc_profile=PROFILE),
            *saved("MPO", "L", save_all=True, comment="a", xmp=b"hdr-gain-map", dpi=(2, 3)),
        ],
        "scan": [
            *jpegs,
            *saved("JPEG", "RGB", subsampling=1, quality=100),
            *saved("JPEG", "L RGB", progressive=True),
            *saved("JPEG", "RGB", progressive=True, restart_marker_blocks=1),
        ],
        "png": [
            *saved("PNG", "1 P LA I;16"),
            *pngs_with_chunks(),
            *saved("PNG", "RGB", save_all=True, icc_profile=PROFILE),
            *saved("PNG", "P RGBA", save_all=True, default_image=True, blend=1, disposal=2),
            *saved("PNG", "LA", save_all=True, blend=1, disposal=1, dpi=(2, 3)),
        ],
        "tiff": [*tiffs(), *tiff_headers()],
        "webp": [
            *saved("WEBP", "RGB RGBA", icc_profile=PROFILE),
            *saved("WEBP", "RGBA", save_all=True, lossless=True),
            *saved("WEBP", "RGB RGBA", save_all=True, xmp=b"<x/>"),
        ],
        "pnm": [*saved("PPM", "1 L RGB I F"), b"P1 2 1 01", b"P3 #\n1 1 999 1 2 3\nP5 1 1 255\na"],
        "bmp": [*bitmaps()],
        "psd": [*documents()],
        "gif": [*gifs()],
        "tga": [*targas()],
        "hdr": [
            cv2.imencode(".hdr", PIXELS[:3, :width, :3].astype("f4"))[1].tobytes()
            for width in (3, 19)
        ],
        "nifti": [*volumes()],
        "metaimage": [
            seed
            for packed in (False, True)
            for seed in by_itk(itk.WriteImage, volume, ["a.mha", "a.mhd"], packed)
        ]
        + [
            b"NDims = 1\nDimSize = 1\nComment = a\nElementSize = 2\nElementSpacing = 1\n"
            b"0028|0030 = 1\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n1"
        ],
        "inflate": [*deflated()],
        "scanlines": [*unpacked_pngs()],
        "npy": [*arrays()],
        "vectors": [
            struct.pack("<iffiff", 2, 1, 2, 2, 3, 4),
            struct.pack("<IIff", 1, 2, 3, 4),
            struct.pack("<IIif", 1, 1, 3, 4),
        ],
        "signatures": [
            next(tiffs()),
            b"\0\0\0\x14ftypmif1\0\0\0\0avif",
            b"PK\3\4" + bytes(22) + b"\5\0\0\0a.npy",
        ],
        "table": [
            b'\xef\xbb\xbfx,y\r\n"1",1/9 # one\n\n-2e3,0.5,\n',
            b"0,5;1\n2;3,25\n",
            b"1 2\t3",
            b'Title\n=====\n"","V1","V2"\n"a ""b""",1,nan\n"2",\xe2\x80\x933,4\n',
            b"\t0\t1\n0\t1.5\t2\n1\t3\t4\n",
        ],
        "transform": [
            ELASTIX.encode(),
            GRID.encode(),
            b"1 0 0 2\n0 1 0 3\n0 0 1 4\n0 0 0 1\n" * 2,
            b"PIEH" + np.array([2, 3, *range(12)], "<i4").tobytes(),
            *by_itk(itk.WriteTransform, deformations, ["a.tfm", "a.mat"]),
            *by_itk(itk.WriteTransform, [itk.CompositeTransform(deformations[::2])], ["a.tfm"]),
            b'Transform = "TranslationTransform" # a\nTransformParameters = [1_0,\n 2e0]\r\n'
            b'\'Size\' = [5, 6,]\nUseDirectionCosines = true\nA = "\\\\b\\""',
            *by_itk(itk.WriteTransform, motions, ["a.tfm", "a.mat"]),
            *by_itk(itk.WriteTransform, [itk.CompositeTransform(motions[::2])], ["a.tfm"]),
        ],
        "names": [b"a.jpg\r\n\nb c.png\n", b"a\0b\0", "a.jpg\r\n\U0001f600".encode("utf-16")],
        "script": [
            b'resize \'a b.jpg\' -o "c\\"" # d\r\n["convert", 1.5]\n',
            "a\\ b\n".encode("utf-16"),
        ],
        "template": [b"out/{dir}/{stem}-s.{ext}\na/b.nii.gz", b"{dir}/../{name}\nb.png"],
        "tar": [archive(), gzip.compress(archive())],
        "cgroup": [
            b"0::/a/b\n30 20 0:1 / /my\\040groups rw shared:2 - cgroup2 none rw\n",
            b"3:cpu,memory:/a/b\n31 20 0:4 /a /cg rw - cgroup cgroup rw,cpu,memory\n",
        ],
        "arguments": [command.replace(" ", "\n").encode() for command in COMMANDS],
    }


if __name__ == "__main__":
    for target, contents in (seeds() | library_seeds()).items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for i, content in enumerate(contents):
            (folder / f"seed-{i}").write_bytes(content)
