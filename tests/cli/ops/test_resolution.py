"""A resolution is kept, and a page whose pixels are not square keeps its shape."""

import numpy as np
import pytest
from PIL import Image

FAX = (204, 98)


def result_of(run, command, dpi):
    """Of a page of 2 x 3 inches, with a disc of 1 inch in the middle."""
    y, x = np.ogrid[: 3 * dpi[1], : 2 * dpi[0]]
    disc = np.hypot((x + 0.5) / dpi[0] - 1, (y + 0.5) / dpi[1] - 1.5) < 0.5
    Image.fromarray(disc.astype(np.uint8) * 255).save(run.folder / "in.tif", dpi=dpi)
    run(f"{command} in.tif -o out.tif")
    with Image.open(run.folder / "out.tif") as image:
        return np.array(image), tuple(map(float, image.info["dpi"]))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("resize --scale 0.37", FAX),
        ("resize --size 333x", FAX),
        ("resize --size 200x200 --fit pad --background black", FAX),
        ("resize --size 200x200 --fit cover", FAX),
        ("resize --size 408x612", (204, 204)),
        ("resize --scale 1,2", (204, 196)),
        ("convolve --kernel box:3", FAX),
        ("warp --rotate 180", FAX),
        ("warp --rotate -90 --expand", FAX[::-1]),
        ("warp --matrix 0,1,0;1,0,0 --expand", FAX[::-1]),
        ("warp --rotate 30 --expand", FAX),
        ("warp --rotate 80 --zoom 0.9", FAX),
    ],
)
def test_a_disc_on_a_fax_stays_round(run, command, expected):
    pixels, dpi = result_of(run, command, FAX)
    assert dpi == pytest.approx(expected)
    y, x = np.nonzero(pixels > 127)
    narrowest, widest = np.linalg.eigvalsh(np.cov(x / dpi[0], y / dpi[1])) ** 0.5
    assert widest / narrowest < 1.02


def test_a_fax_turns_by_the_angle_on_paper(run):
    pixels, dpi = result_of(run, "warp --rotate 30 --expand", FAX)
    sin, cos = 0.5, 0.75**0.5
    inches = np.divide(pixels.shape[::-1], dpi)
    assert inches == pytest.approx([2 * cos + 3 * sin, 2 * sin + 3 * cos], abs=0.02)


def test_square_pixels_stay_square_when_stretched(run):
    assert result_of(run, "resize --size 50x300", (72, 72))[1] == (72, 72)


def test_rows_of_features_have_no_resolution(run):
    Image.new("L", (2, 8)).save(run.folder / "in.tif", dpi=FAX)
    run("encode in.tif --bands 1 -o out.tif")
    with Image.open(run.folder / "out.tif") as image:
        assert image.info.get("dpi", (1, 1)) == (1, 1)
