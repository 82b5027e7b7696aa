"""What the readers of GIF, BMP, TGA, HDR, PSD, PNM and PFM say that they leave out."""

import struct

import numpy as np
import pytest
from PIL import Image
from test_bmp import bmp
from test_formats import photoshop
from test_gif import frame, gif
from test_pnm_psd import ONE_LAYER, resource
from test_tga_hdr import PIXEL, hdr, tga

RGBA = np.arange(16, dtype=np.uint8).reshape(2, 2, 4) * 16
RGB, PACKED, INDICES = RGBA[..., :3], RGBA[..., :2], RGBA[..., :1] % 2
PLANES = RGBA.transpose(2, 0, 1)
DOT = frame(INDICES[..., 0])
LIGHT = PIXEL * 4, "-Y 2 +X 2"

LOSSES = {
    "gif": [
        (gif((2, 2), DOT, DOT, DOT), "2 later frames"),
        (gif((2, 2), DOT) + b"more", "trailing data"),
        (gif((2, 2), DOT, b"!\xfe\3h\0i\0"), "a comment that is not text"),
        (gif((2, 2), DOT, b"!\xfe\x20hi"), "its damaged end"),
        (gif((2, 2), b"!\xff\x0bXMP DataXMP\1x\0", DOT), "its extension blocks"),
        (gif((2, 2), b"!\1\2hi\0", DOT), "its text overlay"),
        (gif((2, 2), DOT, frame(np.zeros((3, 3), np.uint8))), "pixels outside its canvas"),
        (gif((2, 2), DOT, aspect=113), "its pixel aspect ratio"),
    ],
    "bmp": [
        (bmp(RGB) + b"more", "trailing data"),
        (bmp(INDICES, palette=b"abc\0def\0"), "lose its palette;"),
        (bmp(RGB, palette=b"abc\0"), "lose its spare palette;"),
        (bmp(PACKED), "its packing in 16 bits"),
        (bmp(RGBA, 56, (0xFF0000, 0xFF00, 0xFF)), "spare bits"),
        (bmp(RGB, 108, more=struct.pack("<2I", 0, 1 << 29)), "its colour space"),
    ],
    "tga": [
        (tga(RGB, 10) + b"more", "trailing data"),
        (tga(RGB, name=b"name"), "its image ID"),
        (tga(INDICES, 1, palette=RGB[0]), "its palette"),
        (tga(RGB, attributes=0, author=b"someone"), "lose its extension area;"),
        (tga(RGBA, attributes=2), "attribute bits"),
        (tga(PACKED), "attribute bits"),
    ],
    "hdr": [
        (hdr(*LIGHT) + b"more", "trailing data"),
        (hdr(*LIGHT, b"EXPOSURE=2.5\n"), "its exposure"),
        (hdr(*LIGHT, b"# a room\n"), "its comments"),
        (hdr(*LIGHT, b"VIEW=-vtv\n"), "its header's variables"),
    ],
    "psd": [
        (photoshop(PLANES[:3], 3) + b"more", "trailing data"),
        (photoshop(PLANES[:3], 3, ONE_LAYER), "its layers"),
        (photoshop(PLANES, 1), "2 extra channels"),
        (photoshop(PLANES[:3], 3, resources=resource(2000, b"path")), "its Photoshop resources"),
    ],
    "pnm": [
        (b"P5 2 2 255\nabcd" * 2, "its later pictures"),
        (b"P5 # a scan\n2 2 255\nabcd", "its comments"),
        (b"P2 2 2 255 1 2 # a scan\n 3 4", "its comments"),
        (b"P5 2 2 255\nabcd#more", "trailing data"),
        (b"P5 2 2 100\nabcd", "its maximum value of 100"),
        (b"Pf 2 2 -0.25\n" + bytes(16), "its scale of 0.25"),
    ],
}


def in_place(kind):
    """TIFF holds any samples. A TGA has no signature to outweigh that name."""
    told = "--in-format tga" if kind.lower() == "tga" else ""
    return f"resize in.tif {told} --scale 0.5 --in-place -o in.tif"


@pytest.mark.parametrize(
    ("kind", "content", "loss"),
    [(kind, *case) for kind, cases in LOSSES.items() for case in cases],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_holds_more_is_not_replaced(run, kind, content, loss):
    (run.folder / "in.tif").write_bytes(content)
    assert loss in run.fails(3, in_place(kind))
    assert (run.folder / "in.tif").read_bytes() == content


@pytest.mark.parametrize(
    ("kind", "modes"),
    [("BMP", "1 L RGB RGBA"), ("TGA", "L LA RGB RGBA"), ("PPM", "1 L RGB I;16 F")],
)
def test_a_plain_file_is_replaced(run, kind, modes):
    for mode in modes.split():
        Image.fromarray(RGBA).convert(mode).save(run.folder / "in.tif", kind)
        run(in_place(kind))
        assert run.load("in.tif").shape[:2] == (1, 1)


@pytest.mark.parametrize("kind", LOSSES)
def test_compare_does_not_pass_trailing_data(run, kind):
    content = next(content for content, loss in LOSSES[kind] if loss == "trailing data")
    (run.folder / f"a.{kind}").write_bytes(content)
    (run.folder / f"b.{kind}").write_bytes(content[:-1] + b"!")
    assert "trailing data" in run(f"compare a.{kind} b.{kind}", status=3).stderr.decode()
    run(f"compare a.{kind} a.{kind}")
