"""Two picture files are compared as pictures, less the regions that are left out."""

import numpy as np
import profiles
import pytest
from PIL import Image, ImageCms, PngImagePlugin
from scenes import render, save_pair
from test_compare import compare
from test_compare_measures import flip_map, shown, ssim_map


@pytest.mark.parametrize("a", ["L", "LA", "P", "RGB", "RGBA"])
@pytest.mark.parametrize("b", ["L", "P", "RGBA"])
def test_every_form_of_one_picture_is_equal(run, a, b):
    grey = render(1, mode="L")
    compare(run, *save_pair(run, grey.convert(a), grey.convert(b)), status=0)
    other = grey.copy()
    other.putpixel((9, 4), grey.getpixel((9, 4)) ^ 1)
    found = compare(run, *save_pair(run, other.convert(a), grey.convert(b)))
    assert (found["max_error"], found["max_error_at"][:2]) == (1, [4, 9])


def test_an_optimiser_may_lower_the_depth(run):
    grey = np.asarray(render(1, mode="L"))
    compare(run, *save_pair(run, grey, grey.astype("u2") * 257), status=0)
    assert compare(run, *save_pair(run, grey, grey.astype("u2") * 257 ^ 1))["max_error"] == 1
    bits = Image.fromarray(grey > 99)
    compare(run, *save_pair(run, bits, bits.convert("RGBA")), status=0)


def test_lost_alpha_and_lost_colour_are_differences(run):
    picture = render(1, mode="RGBA")
    compare(run, *save_pair(run, picture.convert("RGB"), picture))
    compare(run, *save_pair(run, picture.convert("LA"), picture))


def test_tensors_keep_their_shapes(run):
    found = compare(run, np.zeros((4, 4), "u1"), np.zeros((4, 4, 3), "u1"))
    assert found["summary"] == "shape 4x4 against 4x4x3"


def test_the_colour_space_counts_however_it_is_named(run):
    def chunk(name, data):
        info = PngImagePlugin.PngInfo()
        info.add(name, data)
        return {"pnginfo": info}

    little_cms = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    spaces = {
        "srgb": [
            {},
            {"icc_profile": profiles.SRGB},
            {"icc_profile": little_cms},
            chunk(b"sRGB", b"\0"),
            chunk(b"cICP", b"\1\x0d\0\1"),
        ],
        "p3": [{"icc_profile": profiles.P3}, chunk(b"cICP", b"\x0c\x0d\0\1")],
        "linear": [chunk(b"gAMA", (100000).to_bytes(4))],
    }
    files = [(space, tags) for space, ways in spaces.items() for tags in ways]
    for i, (_, tags) in enumerate(files):
        render(1, (20, 20)).save(run.folder / f"{i}.png", **tags)
    for i, (space, _) in enumerate(files):
        for j, (other, _) in enumerate(files[:i]):
            found = compare(run, f"{i}.png", f"{j}.png", "--max-flip 1", int(space != other))
            assert space == other or found["summary"].startswith("colour space ")


@pytest.fixture
def clock():
    """Two pictures that differ a little everywhere, and much where a clock is shown."""
    a, b = np.array(render(6, offset=0.3)), np.asarray(render(6))
    a[10:30, 100:140] ^= 128
    region = np.zeros(a.shape[:2], bool)
    region[10:30, 100:140] = True
    return a, b, region


def test_ignored_regions_do_not_count(run, clock):
    a, b, region = clock
    files = save_pair(run, a, b)
    errors = (a.astype(int) - b)[~region]
    for regions in ("--ignore 40x20+100+10", "--ignore 25x20+100+10 --ignore 30x20+110+10"):
        found = compare(run, *files, regions)
        assert (found["samples"], found["differing"]) == (errors.size, np.count_nonzero(errors))
        assert found["psnr"] == pytest.approx(10 * np.log10(255**2 / np.mean(errors**2)))
    files = save_pair(run, np.where(region[..., None], a, b), b)
    compare(run, *files, "--ignore 999x20+100+10 --min-ssim 1 --max-flip 0 --perceptual 0", 0)
    assert compare(run, *files, "--ignore 39x20+100+10")["differing"] == 20 * 3


def test_measures_leave_out_a_region(each, clock):
    a, b, region = clock
    found = compare(each, *save_pair(each, a, b), "--ignore 40x20+100+10 --min-ssim 1 --max-flip 0")
    a = np.where(region[..., None], b, a)
    scores = ssim_map(a, b, 255, channel_axis=-1)[1][5:-5, 5:-5]
    assert found["ssim"] == pytest.approx(scores[~region[5:-5, 5:-5]].mean(), abs=1e-5)
    errors = flip_map(shown(Image.fromarray(a)), shown(Image.fromarray(b)))
    assert found["flip"] == pytest.approx(errors[~region].mean(), abs=1e-4)


def test_a_mask_as_people_draw_it(run, clock):
    a, b, region = clock
    files = save_pair(run, a, b)
    expected = compare(run, *files, "--ignore 40x20+100+10")
    paints = {
        "white on opaque black": ((255, 255, 255, 255), (0, 0, 0, 255)),
        "red on a transparent ground": ((255, 0, 0, 128), (255, 255, 255, 0)),
        "black on a transparent ground": ((0, 0, 0, 255), (0, 0, 0, 0)),
    }
    masks = [np.where(region[..., None], *paint).astype("u1") for paint in paints.values()]
    for mask in [region, region.astype("u1"), *masks]:
        Image.fromarray(mask).save(run.folder / "mask.png")
        assert compare(run, *files, "--mask mask.png") == expected
    np.save(run.folder / "mask.npy", region)
    assert compare(run, *files, "--mask mask.npy") == expected


def test_bad_regions(run, clock):
    files = save_pair(run, *clock[:2])
    Image.new("L", (15, 11)).save(run.folder / "small.png")
    assert "--mask is 15x11x1, but this is 150x110x1" in run.fails(
        3, "compare --mask small.png", *files
    )
    assert "nothing to compare" in run.fails(3, "compare --ignore 150x110+0+0", *files)
    assert "none.png" in run.fails(3, "compare --mask none.png", *files)
    assert "WxH+X+Y" in run.fails(2, "compare --ignore 40x20", *files)
    assert "both name" in run.fails(2, "compare --mask small.png --diff small.png", *files)
