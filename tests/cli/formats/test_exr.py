"""OpenEXR, with its own Python module on the other side."""

import json
import subprocess

import numpy as np
import profiles
import pytest
from containers import encoded, png_chunk, with_chunks
from numpy.testing import assert_allclose, assert_array_equal
from pictures import noise
from PIL import Image

OpenEXR = pytest.importorskip("OpenEXR")

LOSSLESS = ["NO", "RLE", "ZIPS", "ZIP", "PIZ"]


def save(run, channels, name="in.exr", compression="ZIP", **header):
    header = {"type": OpenEXR.scanlineimage, **header}
    header["compression"] = getattr(OpenEXR, f"{compression}_COMPRESSION")
    channels = {key: np.ascontiguousarray(value) for key, value in channels.items()}
    OpenEXR.File(header, channels).write(str(run.folder / name))


def load(path):
    """The channels and the header."""
    file = OpenEXR.File(str(path))
    return {name: each.pixels for name, each in file.channels().items()}, file.header()


def result(run, command, **options):
    run(f"{command} -o out.exr", **options)
    return load(run.folder / "out.exr")


def light(rng, channels=3, kind="f2", height=70, width=45):
    return (rng.random((height, width, channels)) ** 4 * 8).astype(kind)


@pytest.mark.parametrize("compression", [*LOSSLESS, "PXR24", "B44", "B44A"])
@pytest.mark.parametrize("kind", ["f2", "f4"])
def test_every_compression(run, rng, compression, kind):
    pixels = light(rng, 4, kind)
    pixels[20:50] = 0.5
    save(run, {"RGBA": pixels}, compression=compression)
    assert_array_equal(run.load("in.exr"), load(run.folder / "in.exr")[0]["RGBA"], strict=True)


def test_dwa_is_read_or_named(run, rng):
    save(run, {"RGB": light(rng)}, compression="DWAA")
    command = [run.path, "convert", "in.exr", "-o", "out.npy"]
    done = subprocess.run(command, cwd=run.folder, capture_output=True)
    if done.returncode:
        assert done.returncode == 3 and b"DWA" in done.stderr
    else:
        assert_allclose(
            np.load(run.folder / "out.npy"), load(run.folder / "in.exr")[0]["RGB"], 0.01
        )


def test_tiles(run, rng):
    tiles = OpenEXR.TileDescription()
    tiles.xSize, tiles.ySize = 16, 32
    pixels = light(rng)
    save(run, {"RGB": pixels}, type=OpenEXR.tiledimage, tiles=tiles)
    assert_array_equal(run.load("in.exr"), pixels)


@pytest.mark.parametrize("options", ["", "--compression 0", "--compression 9 --threads 3"])
@pytest.mark.parametrize("kind", ["f2", "f4", "u4"])
def test_a_tensor_is_written_as_it_is(run, rng, kind, options):
    bits = rng.integers(0, 120, (300, 21, 4 * np.dtype(kind).itemsize), "u1")
    bits[100:] = 1
    np.save(run.folder / "in.npy", bits.view(kind))
    assert_array_equal(
        result(run, f"convert in.npy {options}")[0]["RGBA"], bits.view(kind), strict=True
    )


def test_the_picture_is_the_display_window(run, rng):
    pixels = light(rng, height=40, width=10)
    windows = {"dataWindow": ((-3, 5), (6, 44)), "displayWindow": ((0, 0), (19, 29))}
    save(run, {"RGB": pixels}, **{key: tuple(np.array(box, "i4")) for key, box in windows.items()})
    expected = np.zeros((30, 20, 3), "f2")
    expected[5:, :7] = pixels[:25, 3:]
    assert_array_equal(run.load("in.exr"), expected)
    assert "outside the display window" in run.fails(3, "convert in.exr --flip x --in-place")


def test_a_glow_without_alpha_survives(each, rng):
    pixels = light(rng, 4, "f4", 8, 8)
    pixels[..., 3] = rng.integers(0, 2, (8, 8))
    save(each, {"RGBA": pixels})
    halved = result(each, "resize in.exr --scale 0.5 --filter box --gain 2")[0]["RGBA"]
    assert_allclose(halved, pixels.reshape(4, 2, 4, 2, 4).mean((1, 3)) * [2, 2, 2, 1], rtol=1e-6)


@pytest.mark.parametrize(
    ("output", "white"),
    [("a.png --dtype u8", 255), ("a.png", 65535), ("a.ppm", 65535), ("a.webp", 255)],
)
def test_light_becomes_srgb_in_a_picture_of_levels(each, rng, output, white):
    cv2 = pytest.importorskip("cv2")
    pixels = light(rng)
    save(each, {"RGB": pixels})
    each(f"convert in.exr -o {output}")
    shown = cv2.imread(str(each.folder / output.split()[0]), cv2.IMREAD_UNCHANGED)[..., ::-1]
    assert_allclose(
        shown, profiles.linear_to_srgb(pixels.astype("f8")) * white, atol=0.52 + white / 3e4
    )


def test_alpha_is_divided_out_for_png_and_multiplied_in_from_it(each, rng):
    pixels = noise(rng, 30, 20, 4)
    pixels[..., 3] |= 16
    Image.fromarray(pixels).save(each.folder / "in.png")
    stored = result(each, "convert in.png")[0]["RGBA"]
    alpha = pixels[..., 3:] / 255
    assert stored.dtype == "f2"
    assert_allclose(
        stored,
        np.dstack([profiles.srgb_to_linear(pixels[..., :3] / 255) * alpha, alpha]),
        2e-3,
        1e-7,
    )
    each("convert out.exr --dtype u8 -o back.png")
    assert_array_equal(Image.open(each.folder / "back.png"), pixels)


@pytest.mark.parametrize("mode", ["L", "P", "CMYK"])
def test_other_pictures_become_light(run, rng, mode):
    picture = Image.fromarray(noise(rng, 16, 16)).convert(mode)
    picture.save(run.folder / "in.tif")
    (stored,) = result(run, "resize in.tif --scale 1 --filter nearest")[0].values()
    shown = np.asarray(picture if mode == "L" else picture.convert("RGB"))
    assert_allclose(stored, profiles.srgb_to_linear(shown / 255), 2e-3, 2e-5)


def test_wide_colours_are_kept_beyond_the_range(run, rng):
    pixels = noise(rng, 16, 16)
    Image.fromarray(pixels).save(run.folder / "in.png", icc_profile=profiles.P3)
    to_srgb = np.linalg.inv(profiles.to_xyz(profiles.SRGB_XY)) @ profiles.to_xyz(profiles.P3_XY)
    expected = profiles.srgb_to_linear(pixels / 255) @ to_srgb.T
    assert expected.min() < -0.05 and expected.max() > 1.05
    assert_allclose(result(run, "convert in.png")[0]["RGB"], expected, atol=1.5e-3)


@pytest.mark.parametrize(
    "header",
    [
        {"chromaticities": (*profiles.BT2020_XY, 0.3127, 0.329)},
        {"colorInteropID": "lin_rec2020_scene"},
    ],
)
def test_primaries_are_kept_or_converted(run, rng, header):
    pixels = light(rng, kind="f4")
    save(run, {"RGB": pixels}, **header)
    channels, kept = result(run, "convert in.exr --flip y")
    assert_array_equal(channels["RGB"], pixels[::-1])
    assert_allclose(kept["chromaticities"][:6], profiles.BT2020_XY, atol=1e-6)
    to_srgb = np.linalg.inv(profiles.to_xyz(profiles.SRGB_XY)) @ profiles.to_xyz(profiles.BT2020_XY)
    channels, converted = result(run, "convert in.exr --colour srgb --metadata all")
    assert_allclose(channels["RGB"], pixels @ to_srgb.T, atol=3e-3)
    assert not set(header) & set(converted)
    run("convert in.exr --dtype u8 -o a.png")
    assert_allclose(
        Image.open(run.folder / "a.png"), profiles.linear_to_srgb(pixels @ to_srgb.T) * 255, atol=4
    )


@pytest.mark.parametrize("between", ["a.pfm", "a.tif", "a.npy", "a.jxl"])
def test_floats_pass_through_other_formats(run, rng, between):
    pixels = light(rng, kind="f4")
    save(run, {"RGB": pixels})
    run(f"convert in.exr -o {between}")
    assert_array_equal(run.load(between), pixels)
    assert_array_equal(result(run, f"convert {between}")[0]["RGB"], pixels)


def test_layers(run, rng):
    planes = rng.random((9, 6, 5), "f4")
    names = (
        [f"View.Combined.{c}" for c in "RGB"]
        + [f"View.Normal.{c}" for c in "XYZ"]
        + ["View.Depth.Z"]
    )
    ids = rng.integers(0, 2**32, (6, 5), "u4")
    save(run, {**dict(zip(names, planes, strict=False)), "id": ids})
    listed = json.loads(run("info --json in.exr").stdout)
    assert [each["input"][7:] for each in listed] == [
        "View.Combined",
        "View.Depth.Z",
        "View.Normal",
        "id",
    ]
    assert_array_equal(result(run, "convert in.exr", warns=True)[0]["RGB"], np.dstack(planes[:3]))
    assert_array_equal(run.load("in.exr:View.Normal"), np.dstack(planes[3:6]))
    assert_array_equal(run.load("in.exr:id"), ids, strict=True)
    assert list(result(run, "convert in.exr:View.Depth.Z")[0]) == ["View.Depth.Z"]
    assert "3 other layers" in run.fails(3, "convert in.exr --flip x --in-place")
    save(run, {**dict(zip(names, planes, strict=False)), "id": ids + 1}, "other.exr")
    assert b"in 'id'" in run("compare in.exr other.exr", status=1).stdout


def test_parts_and_channels_of_two_types(run, rng):
    colours, alpha, depth = light(rng), light(rng, 1, "f4")[..., 0], light(rng, 1, "f4")[..., 0]
    beauty = {**{c: colours[..., i].copy() for i, c in enumerate("RGB")}, "A": alpha.copy()}
    parts = [OpenEXR.Part({}, {"Z": depth.copy()}, "depth"), OpenEXR.Part({}, beauty, "beauty")]
    OpenEXR.File(parts).write(str(run.folder / "in.exr"))
    assert_array_equal(run.load("in.exr:beauty"), np.dstack([colours, alpha]), strict=True)
    assert_array_equal(run.load("in.exr:depth.Z"), depth)


def test_attributes(run, rng):
    private = {"latitude": 48.5, "File": "/home/someone/scene.blend"}
    public = {"owner": "Zoë", "comments": "A heron", "pixelAspectRatio": 2.0}
    save(run, {"RGB": light(rng)}, worldToCamera=np.eye(4, dtype="f4") * 3, **private, **public)
    header = result(run, "convert in.exr")[1]
    assert {key: header.get(key) for key in {**public, **private}} == {
        **public,
        **dict.fromkeys(private),
    }
    run("convert in.exr --gain 2 --in-place")
    header = load(run.folder / "in.exr")[1]
    assert {key: header[key] for key in {**public, **private}} == {**public, **private}
    assert_array_equal(header["worldToCamera"], np.eye(4) * 3)


def test_bad_files_and_types(run, rng):
    save(run, {"RGB": light(rng)})
    whole = (run.folder / "in.exr").read_bytes()
    for content in (whole[:100], whole[:-20], whole[:900] + bytes(len(whole) - 900)):
        (run.folder / "bad.exr").write_bytes(content)
        assert "damaged" in run.fails(3, "convert bad.exr -o out.npy")
    assert "--max-pixels" in run.fails(3, "convert in.exr --max-pixels 99 -o out.npy")
    np.save(run.folder / "in.npy", np.zeros((4, 4)))
    assert "--dtype f32" in run.fails(3, "convert in.npy -o out.exr")


def test_hdr_keeps_its_highlights(run):
    levels = np.array([[[100] * 3, [148] * 3, [220] * 3]], "u1")
    plain = encoded(Image.fromarray(levels), "PNG")
    (run.folder / "in.png").write_bytes(
        with_chunks(plain, png_chunk(b"cICP", bytes([9, 16, 0, 1])))
    )
    root = (levels / 255) ** (32 / 2523)
    luminance = 10000 * ((root - 107 / 128) / (2413 / 128 - 2392 / 128 * root)) ** (16384 / 2610)
    assert_allclose(result(run, "convert in.png")[0]["RGB"], luminance / 203, 3e-3)
