"""Colour spaces. The oracles are Pillow's own copy of lcms2, and the standards' formulas."""

import io
import json
import struct

import numpy as np
import profiles
import pytest
from pictures import fill, noise, saved
from PIL import Image, ImageCms, PngImagePlugin

SPACES = {
    "p3": profiles.P3,
    "adobe": profiles.ADOBE,
    "linear": profiles.matrix(profiles.SRGB_XY, 1),
    "scanner": profiles.scanner(),
    "press": profiles.press(),
}


def mode_of(icc):
    return icc[16:20].decode().strip() if icc else "RGB"


def colours(rng, mode="RGB"):
    """Noise, with dark and with saturated rows, where rounding matters most."""
    samples = noise(rng, 128, 96, len(mode))
    samples[:16] //= 16
    samples[16:32] = samples[16:32] // 128 * 255
    samples[32:48, :, 1] = 0
    return Image.frombytes(mode, (128, 96), samples.tobytes())


def by_lcms(image, source, target=None):
    def opened(icc):
        return io.BytesIO(icc) if icc else ImageCms.createProfile("sRGB")

    converted = ImageCms.profileToProfile(
        image,
        opened(source),
        opened(target),
        ImageCms.Intent.RELATIVE_COLORIMETRIC,
        mode_of(target),
        flags=ImageCms.Flags.BLACKPOINTCOMPENSATION,
    )
    return np.asarray(converted).astype(int)


def shown(path):
    """In sRGB, as a viewer that knows only ICC profiles shows it."""
    image = Image.open(path)
    icc = image.info.get("icc_profile")
    return by_lcms(image, icc) if icc else np.asarray(image.convert("RGB")).astype(int)


def png_with(path, image, **chunks):
    info = PngImagePlugin.PngInfo()
    for name, content in chunks.items():
        info.add(name.encode(), content)
    image.save(path, pnginfo=info)


def from_light(light, xy):
    matrix = np.linalg.inv(profiles.to_xyz(profiles.SRGB_XY)) @ profiles.to_xyz(xy)
    return profiles.linear_to_srgb(light @ matrix.T) * 255


@pytest.mark.parametrize("target", [None, "adobe", "press"])
@pytest.mark.parametrize("source", [None, *SPACES])
def test_conversions_are_those_of_lcms2(each, rng, source, target):
    icc = SPACES.get(source)
    image = colours(rng, mode_of(icc))
    image.save(each.folder / "in.tif", icc_profile=icc)
    if target:
        (each.folder / "to.icc").write_bytes(SPACES[target])
    each(f"resize in.tif --scale 1 -o out.tif --colour {'to.icc' if target else 'srgb'}")
    result = Image.open(each.folder / "out.tif")
    expected = np.asarray(image) if source == target else by_lcms(image, icc, SPACES.get(target))
    assert np.abs(np.asarray(result).astype(int) - expected).max() <= 1
    assert result.info.get("icc_profile") == SPACES.get(target)


def test_16_bits_keep_their_precision_and_alpha(each, rng, tifffile):
    samples = rng.integers(0, 65536, (40, 50, 4), np.uint16)
    tifffile.imwrite(
        each.folder / "in.tif", samples, extrasamples=["unassalpha"], iccprofile=profiles.ADOBE
    )
    result = each.load("in.tif", "--scale 1 --colour srgb")
    expected = from_light((samples[..., :3] / 65535) ** (563 / 256), profiles.ADOBE_XY) * 257
    assert np.median(np.abs(result[..., :3] - expected)) < 1
    assert np.abs(result[..., :3] - expected).max() < 40  # the primaries have only 16 bits
    assert np.array_equal(result[..., 3], samples[..., 3])


@pytest.mark.parametrize("suffix", ["png", "webp", "tif", "jpg", "ppm", "gif"])
def test_a_picture_looks_the_same_in_every_format(run, suffix):
    image = Image.new("RGB", (16, 16), (200, 60, 60))
    image.save(run.folder / "in.png", icc_profile=profiles.P3)
    run(f"resize in.png --scale 0.5 -o out.{suffix}")
    assert np.abs(shown(run.folder / f"out.{suffix}") - (217, 42, 52)).max() <= 2
    kept = Image.open(run.folder / f"out.{suffix}").info.get("icc_profile")
    assert kept == (None if suffix in ("ppm", "gif") else profiles.P3)


def test_tensors_get_the_samples_as_stored(run, rng):
    for name in "p3", "press":
        image = colours(rng, mode_of(SPACES[name]))
        image.save(run.folder / "in.tif", icc_profile=SPACES[name])
        assert np.array_equal(run.load("in.tif"), image.convert("RGB"))


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_inks_go_through_their_profile(each, rng, suffix):
    colours(rng, "CMYK").save(each.folder / f"in.{suffix}", icc_profile=SPACES["press"])
    each(f"resize in.{suffix} --scale 1 -o out.png")
    assert np.abs(shown(each.folder / "out.png") - shown(each.folder / f"in.{suffix}")).max() <= 2


@pytest.mark.parametrize("icc", [None, SPACES["press"][:400], bytes(200)])
def test_inks_without_a_sound_profile_take_the_plain_formula(each, rng, icc):
    image = colours(rng, "CMYK")
    image.save(each.folder / "in.tif", icc_profile=icc)
    each("resize in.tif --scale 1 -o out.png")
    assert np.array_equal(shown(each.folder / "out.png"), image.convert("RGB"))


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_inks_stay_inks_in_place(run, suffix):
    path = run.folder / f"in.{suffix}"
    Image.new("CMYK", (32, 32), (200, 10, 0, 90)).save(path, icc_profile=SPACES["press"])
    assert "its CMYK inks" in run.fails(3, f"resize {path.name} --scale 0.5 --gain 2 --in-place")
    run(f"resize {path.name} --scale 0.5 --in-place")
    result = Image.open(path)
    assert (result.mode, result.size) == ("CMYK", (16, 16))
    assert np.abs(np.asarray(result).astype(int) - (200, 10, 0, 90)).max() <= 2
    assert result.info["icc_profile"] == SPACES["press"]


def test_a_damaged_profile_is_left_behind(run, rng):
    image = colours(rng)
    image.save(run.folder / "in.tif", icc_profile=profiles.P3[:300])
    run("resize in.tif --scale 1 -o out.tif")
    result = Image.open(run.folder / "out.tif")
    assert "icc_profile" not in result.info
    assert np.array_equal(result, image)


@pytest.mark.parametrize("suffix", ["png", "tif", "ppm"])
def test_a_cameras_mark_of_adobe_rgb(run, suffix):
    exif = Image.Exif()
    exif[0x8769] = {0xA001: 0xFFFF, 0xA005: {1: "R03"}}
    image = Image.new("RGB", (16, 16), (200, 60, 60))
    (run.folder / "in.jpg").write_bytes(saved(image, exif=exif, quality=100))
    run(f"resize in.jpg --scale 0.5 --metadata none -o out.{suffix}")
    assert np.abs(shown(run.folder / f"out.{suffix}") - (231, 57, 56)).max() <= 2


def chromaticities(xy):
    return struct.pack(">8I", *(round(v * 1e5) for v in (0.3127, 0.3290, *xy)))


TAGGED = {
    "gamma": ({"gAMA": struct.pack(">I", 100000)}, lambda x: x, profiles.SRGB_XY),
    "primaries": (
        {"gAMA": struct.pack(">I", 55556), "cHRM": chromaticities(profiles.P3_XY)},
        lambda x: x**1.8,
        profiles.P3_XY,
    ),
    "cicp": (
        {"cICP": bytes([12, 13, 0, 1]), "gAMA": struct.pack(">I", 100000)},
        profiles.srgb_to_linear,
        profiles.P3_XY,
    ),
    "narrow": (
        {"cICP": bytes([9, 1, 0, 0])},
        lambda x: np.clip((x * 255 - 16) / 219, 0, 1) ** 2.4,
        profiles.BT2020_XY,
    ),
    "usual": (
        {"gAMA": struct.pack(">I", 45455), "cHRM": chromaticities(profiles.SRGB_XY)},
        profiles.srgb_to_linear,
        profiles.SRGB_XY,
    ),
}


@pytest.mark.parametrize("name", TAGGED)
def test_the_colour_chunks_of_png(run, rng, name):
    chunks, curve, xy = TAGGED[name]
    image = colours(rng)
    png_with(run.folder / "in.png", image, **chunks)
    expected = from_light(curve(np.asarray(image) / 255), xy)
    for suffix in "tif", "ppm":
        run(f"resize in.png --scale 1 -o out.{suffix}")
        assert np.abs(shown(run.folder / f"out.{suffix}") - expected).max() < 1.5
    run("resize in.png --scale 1 -o out.png")
    for chunk, content in chunks.items():
        assert chunk.encode() + content in (run.folder / "out.png").read_bytes()
    assert np.array_equal(Image.open(run.folder / "out.png"), image)


def test_hdr_is_brought_to_an_ordinary_screen(run):
    nits = np.array([[0, 1, 20, 100, 203, 1000, 4000]])
    power = (nits / 10000) ** (2610 / 16384)
    coded = ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)
    image = Image.fromarray(np.rint(coded * 65535).astype(np.uint16))
    png_with(run.folder / "in.png", image, cICP=bytes([9, 16, 0, 1]))
    run("resize in.png --scale 1 -o out.webp")
    result = shown(run.folder / "out.webp")[0, :, 1]
    assert np.abs(result[:4] - profiles.linear_to_srgb(nits[0, :4] / 203) * 255).max() <= 1
    assert 235 < result[4] < result[5] < result[6]


def test_a_change_of_channels_converts_first(run):
    ramp = np.arange(256, dtype=np.uint8)[None]
    Image.fromarray(ramp).save(run.folder / "in.png", icc_profile=profiles.grey(1))
    for options in "--channels rgb -o out.png", "-o out.webp":
        run(f"resize in.png --scale 1 {options}")
        expected = profiles.linear_to_srgb(ramp / 255)[..., None] * 255
        assert np.abs(shown(run.folder / options.split()[-1]) - expected).max() < 0.6


def test_another_profile_of_srgb_changes_no_sample(run, rng):
    image = colours(rng)
    image.save(run.folder / "in.png", icc_profile=profiles.SRGB)
    assert np.array_equal(run.load("in.png", "--scale 1 --colour srgb"), image)


def test_a_palette_is_converted_in_place_of_its_indices(run):
    image = Image.fromarray(np.eye(4, dtype=np.uint8))
    image.putpalette([0, 0, 0, 200, 60, 60])
    image.save(run.folder / "in.png", icc_profile=profiles.P3)
    run("resize in.png --scale 1 --filter nearest -o out.gif")
    assert np.array_equal(Image.open(run.folder / "out.gif"), np.eye(4))
    assert np.abs(shown(run.folder / "out.gif")[0, 0] - (217, 42, 52)).max() <= 1


@pytest.mark.parametrize("gamma", [1, 461 / 256, None])
def test_linear_light_takes_the_pictures_own_curve(each, rng, gamma):
    image = colours(rng)
    image.save(each.folder / "in.png", icc_profile=profiles.matrix(profiles.P3_XY, gamma))
    coded = np.asarray(image) / 255
    light = coded**gamma if gamma else profiles.srgb_to_linear(coded)
    mean = light.reshape(48, 2, 64, 2, 3).mean(axis=(1, 3))
    expected = (mean ** (1 / gamma) if gamma else profiles.linear_to_srgb(mean)) * 255
    result = each.load("in.png", "--scale 0.5 --filter box --linear-light")
    assert np.abs(result - expected).max() < 0.6


def test_a_folder_of_many_profiles_is_the_same_on_a_gpu(gpu, rng):
    spaces = [None, *(profiles.matrix(profiles.P3_XY, 1 + i / 16) for i in range(20))]
    files = {f"{i}.jpg": saved(colours(rng), icc_profile=spaces[i % 21]) for i in range(63)}
    fill(gpu.folder / "in", files)
    gpu(f"resize in --scale 1 --colour srgb --format png -o gpu/ {gpu.decoder}")
    gpu("resize in --scale 1 --colour srgb --format png -o cpu/ --device cpu")
    for i in range(63):
        result = gpu.folder / f"gpu/{i}.png"
        assert result.read_bytes() == (gpu.folder / f"cpu/{i}.png").read_bytes()
        assert np.abs(shown(result) - shown(gpu.folder / f"in/{i}.jpg")).max() <= 1


@pytest.mark.parametrize(
    ("status", "options", "message"),
    [
        (3, "in.png --colour missing.icc -o out.png", "--colour missing.icc: No such file"),
        (3, "in.png --colour in.npy -o out.png", "not an ICC profile"),
        (3, "in.png --colour press.icc -o out.png", "cannot hold the CMYK of --colour"),
        (3, "in.npy --colour srgb -o out.npy", "--colour is for pictures"),
        (2, "in.png --colour press.icc --channels rgb -o out.tif", "not those of --channels"),
        (2, "in.png --colour srgb --labels -o out.png", "would change the numbers of --labels"),
    ],
)
def test_what_cannot_be_converted(run, rng, status, options, message):
    colours(rng).save(run.folder / "in.png")
    np.save(run.folder / "in.npy", noise(rng, 8, 8))
    (run.folder / "press.icc").write_bytes(SPACES["press"])
    assert message in run.fails(status, f"resize --scale 0.5 {options}")


def test_info_says_what_a_picture_is(run, rng):
    exif = Image.Exif()
    exif[0x13B] = "someone"
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    colours(rng).save(run.folder / "a.jpg", icc_profile=srgb, exif=exif, dpi=(300, 150))
    colours(rng, "CMYK").save(run.folder / "b.tif")
    colours(rng).save(run.folder / "c.gif", save_all=True, append_images=[colours(rng)])
    a, b, c = json.loads(run("info --json a.jpg b.tif c.gif").stdout)
    assert (a["colour_space"], a["metadata"]) == ("sRGB built-in", ["EXIF"])
    assert (a["resolution"], a["resolution_unit"]) == ([300, 150], "inch")
    assert (b["colour_model"], b["shape"], b["frames"]) == ("CMYK", [96, 128, 3], 1)
    assert c["frames"] == 2
    assert b"sRGB built-in, 300x150 pixels per inch, EXIF" in run("info a.jpg").stdout
