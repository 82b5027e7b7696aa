"""Every file of the public corpus, against a decoder that is not ours."""

import json

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

WARNED = {"dispose_none.gif", "anim.webp", "multipage.tiff"}


def by_pillow(path):
    """Pillow's mode decides the channels, with two rules from docs/formats.md."""
    image = ImageOps.exif_transpose(Image.open(path))
    if image.mode in ("I", "F"):
        return np.asarray(image)
    grey = image.mode in ("1", "L", "LA") and path.suffix != ".gif"
    if path.suffix == ".bmp" and image.mode == "P":
        grey = not np.ptp(np.reshape(image.getpalette(), (-1, 3)), axis=1).any()
    alpha = image.has_transparency_data
    if path.suffix in (".bmp", ".gif"):
        alpha = np.asarray(image.convert("RGBA"))[..., 3].min() < 255
    expected = np.asarray(image.convert(("L" if grey else "RGB") + ("A" if alpha else "")))
    if path.suffix == ".gif" and alpha:  # a GIF has no colour where it is transparent
        return expected * (expected[..., 3:] > 0)
    return expected


def by_bmp_rule(path):
    """Pillow widens 5 and 6 bits by rounding down; the usual way repeats the high bits."""
    expected = by_pillow(path)
    if "565" not in path.name:
        return expected
    bits = np.array([5, 6, 5])
    high = expected >> 8 - bits
    return high << 8 - bits | high >> 2 * bits - 8


def by_libpng(path):
    """Pillow would cut 16 bits to 8."""
    return pytest.importorskip("imagecodecs").png_decode(path.read_bytes())


def by_opencv(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[..., ::-1]


def by_tifffile(path):
    with pytest.importorskip("tifffile").TiffFile(path) as file:
        page = file.pages[0]
        if page.photometric.name not in ("MINISBLACK", "RGB") or path.name in WARNED:
            return by_pillow(path)
        samples = np.stack([page.asarray() for page in file.pages])
        samples = np.moveaxis(samples, 1, -1) if page.axes[0] == "S" else samples
        if page.extrasamples == (1,):  # stored multiplied by alpha
            colours, alpha = samples[..., :-1], samples[..., -1:]
            white = np.iinfo(samples.dtype).max
            straight = np.rint(colours * float(white) / np.where(alpha, alpha, white))
            colours[...] = np.minimum(straight, white)
        return samples[0] if len(samples) == 1 else samples


def by_numpy(path):
    return np.load(path)


ORACLES = dict.fromkeys(
    ["gif", "jpeg", "jpeg-orientation", "photos", "pnm", "tga", "webp"], by_pillow
) | {"bmp": by_bmp_rule, "hdr": by_opencv, "npy": by_numpy, "png": by_libpng, "tiff": by_tifffile}


def test_no_kind_is_left_out(corpus):
    assert {path.name for path in corpus.iterdir()} == {*ORACLES, "licenses", "SOURCES.md"}


@pytest.mark.filterwarnings("ignore:Reading `.npy`")
@pytest.mark.parametrize("kind", ORACLES)
def test_the_samples_are_an_independent_decoders(run, corpus, kind):
    paths = sorted((corpus / kind).iterdir())
    warned = {path.name for path in paths} & WARNED
    (run.folder / "in").mkdir()
    for i, path in enumerate(paths):  # stems repeat
        (run.folder / "in" / f"{i:03}{path.suffix}").symlink_to(path)
    done = run("resize in --scale 1 --format npy -o out/ --report -", warns=bool(warned))
    for path, file in zip(paths, json.loads(done.stdout)["files"], strict=True):
        result = np.load(run.folder / file["output"])
        expected = ORACLES[kind](path)
        assert result.shape == expected.shape, path.name
        assert_array_equal(result, expected, path.name)
        assert bool(file["warning"]) == (path.name in warned)
