"""FITS, with Astropy as the writer, the reader and the judge of world coordinates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pictures import noise
from PIL import Image

fits = pytest.importorskip("astropy.io.fits")
WCS = pytest.importorskip("astropy.wcs").WCS

SKY = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 83.6, "CRVAL2": 22.0}
PLACED = {**SKY, "CRPIX1": 20.5, "CRPIX2": 31.0}
STEPS = {"CDELT1": -1e-3, "CDELT2": 2e-3}
TURN = {"PC1_1": 0.8, "PC1_2": -0.6, "PC2_1": 0.6, "PC2_2": 0.8}
MATRIX = {"CD1_1": -8e-4, "CD1_2": 6e-4, "CD2_1": 6e-4, "CD2_2": 8e-4}
SIP = {"CTYPE1": "RA---TAN-SIP", "CTYPE2": "DEC--TAN-SIP", "A_ORDER": 3, "B_ORDER": 3}
SIP |= {"A_2_0": 2e-4, "A_1_2": 1e-5, "B_0_2": -3e-4, "B_1_1": 1e-4}
SYSTEMS = {
    "steps": PLACED | STEPS,
    "angle": PLACED | STEPS | {"CROTA2": 25.0},
    "pc": PLACED | STEPS | TURN,
    "cd": PLACED | MATRIX,
    "sip": PLACED | MATRIX | SIP,
    "second": PLACED | STEPS | {key + "A": value for key, value in (PLACED | MATRIX).items()},
    "defaults": SKY | {key: value / 1000 for key, value in TURN.items()},
}


def save(run, data, cards=None, name="in.fits"):
    fits.PrimaryHDU(data, fits.Header(cards or {})).writeto(run.folder / name, overwrite=True)


def result(run, command):
    run(f"{command} -o out.fits")
    with fits.open(run.folder / "out.fits", memmap=False) as units:
        units.verify("exception")
        assert (run.folder / "out.fits").stat().st_size % 2880 == 0
        return units[0].data, units[0].header


@pytest.mark.parametrize("kind", ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "u8", "f4", "f8"])
def test_every_type_keeps_its_values(run, rng, kind):
    low = 0 if kind[0] == "u" else -100
    data = rng.uniform(low, 120, (3, 5, 7)).astype(kind)
    save(run, data)
    assert_array_equal(run.load("in.fits"), data.astype(kind.replace("u8", "i8")), strict=True)
    written = result(run, "convert in.fits")[0]
    assert_array_equal(written, data)
    assert written.dtype.name == np.dtype(kind.replace("u8", "i8")).name


def test_a_scale_gives_floats_and_blanks_are_missing(run):
    unit = fits.PrimaryHDU(np.array([[2, 4, -99, 8]], "i2"))
    unit.header["BLANK"] = -99
    unit.writeto(run.folder / "whole.fits")
    assert run.convolve("whole.fits", np.full((1, 3), 1 / 3)).tolist() == [[3, 3, -99, 8]]
    assert result(run, "convert whole.fits --flip x")[1]["BLANK"] == -99
    unit.header.update(BSCALE=0.5, BZERO=10)
    content = unit.header.tostring().encode() + unit.data.astype(">i2").tobytes().ljust(2880, b"\0")
    (run.folder / "in.fits").write_bytes(content)
    assert_array_equal(run.load("in.fits"), np.array([[11, 12, np.nan, 14]], "f4"), strict=True)
    assert "BSCALE" in run.fails(3, "convert in.fits --flip x --in-place")


def test_nan_is_missing(run, rng):
    from astropy.convolution import convolve

    data = rng.random((20, 20), "f4")
    data[5:8, 9] = np.nan
    save(run, data)
    kernel = np.full((3, 3), 1 / 9)
    expected = convolve(data, kernel, boundary="extend", preserve_nan=True)
    assert_allclose(run.convolve("in.fits", kernel), expected, atol=1e-6)


@pytest.mark.parametrize("coding", ["RICE_1", "GZIP_2", "HCOMPRESS_1"])
@pytest.mark.parametrize("kind", ["u2", "i4", "f4"])
def test_compressed_tiles(run, rng, coding, kind):
    data = rng.uniform(0, 60000, (40, 50)).astype(kind)
    unit = fits.CompImageHDU(data, fits.Header({"OBJECT": "M1"}), compression_type=coding)
    unit.writeto(run.folder / "in.fits.fz")
    written, header = result(run, "convert in.fits.fz")
    assert_array_equal(written, fits.getdata(run.folder / "in.fits.fz"))
    assert header["OBJECT"] == "M1"


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_star_stays_where_it_is_in_the_sky(run, system):
    save(run, np.zeros((60, 48), "f4"), SYSTEMS[system])
    before = WCS(fits.getheader(run.folder / "in.fits"))
    header = result(run, "resize in.fits --size 24x20 --then convert --crop 12x9+3+5")[1]
    x, y = np.array([[0, 11, 4], [0, 2, 8]])
    expected = before.all_pix2world((x + 3 + 0.5) * 2 - 0.5, (y + 5 + 0.5) * 3 - 0.5, 0)
    assert_allclose(WCS(header).all_pix2world(x, y, 0), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize(
    "command",
    [
        "convert --flip x",
        "convert --flip y --crop 30x40+5+9",
        "convert --rotate 90",
        "convert --rotate 180",
        "convert --rotate 270 --then resize --size 30x16 --filter linear --no-antialias",
        "warp --translate 2.5,-4",
        "warp --rotate 25 --zoom 1.3,1.1 --expand",
        "warp --matrix 1,0.2,-3;0.1,0.9,1",
    ],
)
def test_the_sky_follows_every_affine_move(run, system, command):
    """Each pixel holds its own position, which a linear filter takes to the output exactly."""
    save(run, np.mgrid[:60, :48].astype("f8"), SYSTEMS[system])
    (rows, columns), header = result(run, f"{command} in.fits")
    y, x = np.array(rows.shape)[:, None] // 2 + [[-4, 5, 3], [-5, -3, 5]]
    for key in " A" if system == "second" else " ":
        before = WCS(fits.getheader(run.folder / "in.fits"), key=key, naxis=2)
        expected = before.all_pix2world(columns[y, x], rows[y, x], 0)
        after = WCS(header, key=key, naxis=2).all_pix2world(x, y, 0)
        assert_allclose(after, expected, rtol=0, atol=1e-9)


def test_the_planes_of_a_cube_stay_apart(run, rng):
    cube = rng.random((6, 8, 4), "f4")
    save(run, cube, PLACED | STEPS | {"CTYPE3": "FREQ", "CRVAL3": 1e9, "CDELT3": 1e6, "CRPIX3": 1})
    data, header = result(run, "resize in.fits --scale 0.5 --filter box")
    assert_allclose(data, cube.reshape(6, 4, 2, 2, 2).mean((2, 4)), atol=1e-6)
    assert header["CDELT3"] == 1e6
    data, header = result(run, "resize in.fits --layout dhw --scale 0.5")
    assert (data.shape, header["CDELT3"], header["CRPIX3"]) == ((3, 4, 2), 2e6, 0.75)


def test_a_header_keeps_what_stays_true(run):
    cards = {"OBJECT": "M1", "BUNIT": "K", "BAYERPAT": "RGGB", "SITELAT": 48.5, "LONG": "x" * 99}
    save(run, np.ones((8, 8), "f4"), cards | SYSTEMS["cd"] | {"DATAMAX": 1, "HISTORY": "flat"})
    everything = {*cards, "HISTORY", "CD1_1"}
    for command, dropped in {
        "convolve in.fits --kernel gaussian:1": {"SITELAT"},
        "convert in.fits --metadata all": set(),
        "convert in.fits --metadata none": everything - {"BUNIT", "CD1_1"},
        "convert in.fits --gain 2": {"SITELAT", "BUNIT"},
        "resize in.fits --scale 2": {"SITELAT", "BAYERPAT"},
        "convert in.fits --flip x": {"SITELAT", "BAYERPAT"},
        "warp in.fits --lens 9,9,4,4,0.1,0,0,0": {"SITELAT", "BAYERPAT", "CD1_1"},
    }.items():
        header = result(run, command)[1]
        assert everything - set(header) == dropped, command
        assert "DATAMAX" not in header and header.get("LONG", "x" * 99) == "x" * 99
    assert "world coordinates" in run.fails(3, "warp in.fits --lens 9,9,4,4,0.1,0,0,0 --in-place")
    run("convolve in.fits --kernel gaussian:1 --in-place")


def test_extensions(run):
    table = fits.BinTableHDU.from_columns([fits.Column("a", "E", array=[1])])
    units = [fits.PrimaryHDU(header=fits.Header({"TELESCOP": "T", "OBJECT": "any"})), table]
    for i, (name, version) in enumerate([("SCI", 1), ("ERR", 1), ("SCI", 2)]):
        units.append(
            fits.ImageHDU(
                np.full((2, 2), i, "f4"), fits.Header({"OBJECT": "M1"}), name, ver=version
            )
        )
    fits.HDUList(units).writeto(run.folder / "in.fits")
    assert b"only its main image" in run("convert in.fits -o first.npy", warns=True).stderr
    assert np.load(run.folder / "first.npy")[0, 0] == 0
    assert run.load("in.fits:SCI,2")[0, 0] == 2
    data, header = result(run, "convert in.fits:ERR")
    assert (data[0, 0], header["TELESCOP"], header["OBJECT"], header.count("OBJECT")) == (
        1,
        "T",
        "M1",
        1,
    )
    message = run.fails(3, "convert in.fits --gain 2 --in-place")
    assert "2 other images" in message and "its tables" in message


@pytest.mark.parametrize("channels", [1, 3])
def test_a_picture_is_the_same_way_up_in_both(run, rng, channels):
    pixels = noise(rng, 7, 5, channels)
    Image.fromarray(pixels).save(run.folder / "in.png")
    data = result(run, "convert in.png")[0]
    assert_array_equal(data, pixels[::-1] if channels == 1 else pixels[::-1].transpose(2, 0, 1))
    run("convert out.fits -o back.png")
    assert_array_equal(Image.open(run.folder / "back.png"), pixels)
    run("compare out.fits in.png")
    if channels == 1:
        assert_array_equal(Image.open(run.folder / "out.fits"), pixels)
        save(run, pixels, {"ROWORDER": "TOP-DOWN"})
        run("compare in.fits in.png")


def test_bad_files(run):
    save(run, np.zeros((50, 50), "u2"))
    whole = (run.folder / "in.fits").read_bytes()
    for content, cause in [
        (whole[:4000], "takes 5000 bytes"),
        (whole[:500], "cut short"),
        (whole.replace(b"  16 /", b"  17 /"), "damaged"),
    ]:
        (run.folder / "bad.fits").write_bytes(content)
        assert cause in run.fails(3, "convert bad.fits -o out.npy")
    (run.folder / "unpadded.fits").write_bytes(whole[: 2880 + 5000])
    assert run.load("unpadded.fits").shape == (50, 50)
    fits.PrimaryHDU().writeto(run.folder / "empty.fits")
    assert "holds no image" in run.fails(3, "convert empty.fits -o out.npy")


@pytest.mark.unsanitized(reason="it measures memory")
def test_a_cube_may_be_larger_than_memory(run):
    cube = np.arange(24_000_000, dtype="f4").reshape(-1, 300, 400) % 7
    save(run, cube)
    assert_array_equal(result(run, "convert in.fits --gain 2 --max-memory 32M")[0], cube * 2)


def test_counts_are_not_taken_for_srgb(run):
    save(run, np.array([[100, 30000]], "u2"))
    run("convert in.fits -o out.exr")
    assert run.load("out.exr").tolist() == [[100, 30000]]
