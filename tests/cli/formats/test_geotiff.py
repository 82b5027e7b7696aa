"""A GeoTIFF keeps its place and its no-data value. GDAL, through rasterio, is the oracle."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

rasterio = pytest.importorskip("rasterio")
Affine = rasterio.Affine

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

PLACE = Affine(30, 0, 500000, 0, -30, 4000000)
BANDS = np.arange(4 * 12 * 16, dtype="u2").reshape(4, 12, 16)
HALVE = "resize in.tif --scale 0.5"


def save(run, bands=BANDS, name="in.tif", tags=(), **options):
    count, height, width = bands.shape
    options = {"crs": "EPSG:32633", "transform": PLACE, **options}
    with rasterio.open(
        run.folder / name, "w", "GTiff", width, height, count, dtype=bands.dtype, **options
    ) as file:
        file.update_tags(**dict(tags))
        file.write(bands)


def opened(run, name="out.tif", mode="r"):
    return rasterio.open(run.folder / name, mode)


@pytest.mark.parametrize("raster", ["Area", "Point"])
@pytest.mark.parametrize("place", [PLACE, PLACE @ Affine.rotation(20)], ids=["north", "turned"])
@pytest.mark.parametrize(
    ("command", "to_input"),
    [
        (HALVE, Affine.scale(2)),
        ("resize in.tif --spacing 120", Affine.scale(4)),
        ("resize in.tif --crop 4x6+3+2", Affine.translation(3, 2)),
        ("resize in.tif --size 8x8 --fit pad", Affine.translation(0, -2) @ Affine.scale(2)),
        ("convolve in.tif --kernel gaussian:1", Affine.identity()),
        ("warp in.tif --rotate 90 --expand", Affine.translation(2, -2)),
    ],
)
def test_the_place_follows_the_grid(run, raster, place, command, to_input):
    save(run, transform=place, tags={"AREA_OR_POINT": raster}, endianness="big")
    run(f"{command} --in-place")
    with opened(run, "in.tif") as file:
        assert file.crs.to_epsg() == 32633
        assert file.tags()["AREA_OR_POINT"] == raster
        assert_allclose(file.transform, place @ to_input, rtol=0, atol=1e-7 * (place != PLACE))


def test_the_place_is_kept_unless_no_metadata_is_wanted(run):
    save(run, crs="+proj=laea +lat_0=52.5 +lon_0=10.25 +ellps=GRS80", nodata=7)
    run(f"{HALVE} -o out.tif")
    run(f"{HALVE} --metadata none -o none.tif")
    with opened(run, "in.tif") as old, opened(run) as new, opened(run, "none.tif") as bare:
        assert (new.crs, new.bounds, new.nodata) == (old.crs, old.bounds, 7)
        assert (bare.crs, bare.transform.is_identity, bare.nodata) == (None, True, 7)


@pytest.mark.parametrize(
    ("dtype", "missing"),
    [("f4", -9999), ("i2", -32768), ("f4", np.nan), ("f4", -3.4028234663852886e38), ("f4", 1e20)],
)
def test_no_data_is_never_mixed(run, dtype, missing):
    heights = np.full((1, 12, 16), 100, dtype)
    heights[:, :, :6] = missing
    save(run, heights, nodata=missing)
    run(f"{HALVE} -o out.tif")
    with opened(run) as file:
        result = file.read(1, masked=True)
    assert_array_equal(result.mask, np.tile(np.arange(8) < 3, (6, 1)))
    assert_allclose(result.compressed(), 100, rtol=1e-6)


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_bands_are_neither_colours_nor_alpha(run, count):
    save(run, BANDS[:count] // 4, nbits=12)
    run(f"{HALVE} --filter nearest --dtype u8 -o out.tif")
    with opened(run) as file:
        assert_array_equal(file.read(), BANDS[:count, 1::2, 1::2] // 4)
        assert [colour.name for colour in file.colorinterp[1:]] == ["undefined"] * (count - 1)


def test_an_orthophoto_keeps_its_alpha(run):
    save(run, BANDS.astype("u1"), photometric="rgb", alpha="yes", tiled=True, compress="deflate")
    run(f"{HALVE} --in-place")
    with opened(run, "in.tif") as file:
        assert [colour.name for colour in file.colorinterp] == ["red", "green", "blue", "alpha"]


def test_gdal_metadata_stays_while_it_is_true(run):
    save(run, tags={"SENSOR": "a<b & c"})
    with opened(run, "in.tif", "r+") as file:
        file.descriptions = ("blue", "green", "red", "nir")
        file.scales = [1e-4] * 4
        file.update_tags(1, STATISTICS_MEAN=5, WAVELENGTH=490)
    assert "calibration" in run.fails(3, f"{HALVE} --gain 2 --in-place")
    run(f"{HALVE} --in-place")
    with opened(run, "in.tif") as file:
        assert (file.descriptions[3], file.scales[3]) == ("nir", 1e-4)
        assert (file.tags()["SENSOR"], file.tags(1)) == ("a<b & c", {"WAVELENGTH": "490"})


def test_control_points_follow_the_grid(run):
    corners = [(0, 0), (12, 0), (4, 10)]
    points = [rasterio.control.GroundControlPoint(r, c, 10 + c, 50 - r) for r, c in corners]
    save(run, gcps=points, transform=None)
    assert "--spacing" in run.fails(3, "resize in.tif --spacing 2 -o out.tif")
    run("resize in.tif --crop 8x8+2+4 --then resize --scale 0.5 --in-place")
    with opened(run, "in.tif") as file:
        moved = [(point.row, point.col, point.x, point.y) for point in file.gcps[0]]
    assert moved == [((r - 4) / 2, (c - 2) / 2, 10 + c, 50 - r) for r, c in corners]


def test_rpcs_follow_the_grid(run):
    one, east, north = np.eye(20)[:3].tolist()
    model = rasterio.rpc.RPC(0, 1, 50, 1, one, north, 6, -5, 10, 1, one, east, 8, 7)
    save(run, rpcs=model, transform=None, crs=None)
    run("resize in.tif --crop 8x8+2+4 --then resize --scale 0.5,0.25 -o out.tif")
    found = []
    for name in ("in.tif", "out.tif"):
        with opened(run, name) as file, rasterio.transform.RPCTransformer(file.rpcs) as to_pixel:
            found.append(to_pixel.rowcol(10.3, 49.8, 0, op=float))
    assert_allclose(found[1], (np.array(found[0]) - [4, 2]) * [0.25, 0.5])


def test_warp_moves_the_picture_as_it_is_displayed(run):
    save(run, BANDS[:, :, :12])
    run("warp in.tif --rotate 90 --translate 0,2 --filter nearest -o out.tif")
    with opened(run) as file:
        assert_array_equal(file.read()[:, 2:], np.rot90(BANDS[:, :, :12], axes=(1, 2))[:, :-2])
        assert file.transform == PLACE


def test_a_reference_gives_its_grid_on_the_same_map(run):
    grid = PLACE @ Affine.translation(2, 3) @ Affine.scale(3)
    save(run)
    save(run, BANDS[:1, :3, :4], "grid.tif", transform=grid)
    save(run, BANDS, "other.tif", crs="EPSG:32634")
    run("warp in.tif --reference grid.tif --filter nearest -o out.tif")
    with opened(run) as file:
        assert_array_equal(file.read(), BANDS[:, 4::3, 3::3][:, :3, :4])
        assert file.transform == grid
    assert "projection" in run.fails(3, "warp in.tif --reference other.tif -o x.tif")
    assert b"projection" in run("compare in.tif other.tif", status=1).stdout


def test_overviews_are_still_a_loss(run):
    save(run)
    with opened(run, "in.tif", "r+") as file:
        file.build_overviews([2])
    assert "pyramid" in run.fails(3, f"{HALVE} --in-place")


def test_bands_become_a_picture_on_request(run):
    save(run)
    run("resize in.tif --scale 1 --channels rgb -o out.tif")
    with opened(run) as file:
        assert_array_equal(file.read(), BANDS[:3])
        assert (file.colorinterp[0].name, file.transform) == ("red", PLACE)


def test_a_maps_units_are_not_taken_for_millimetres(run):
    save(run)
    assert "millimetres" in run.fails(3, "convolve in.tif --kernel gaussian:30mm -o out.tif")


@pytest.mark.parametrize("options", [{"photometric": "palette"}, {}], ids=["marked", "grey"])
def test_a_map_with_a_palette_holds_classes(run, rng, options):
    colours = {0: (0, 0, 0, 0), 11: (0, 0, 255, 255), 90: (200, 200, 0, 255)}
    classes = rng.choice(np.uint8(list(colours)), (1, 12, 16))
    save(run, classes, nodata=0, compress="lzw", **options)
    with opened(run, "in.tif", "r+") as file:
        file.write_colormap(1, colours)
    assert b"labels, missing value 0" in run("info in.tif").stdout
    shown = [[colours[id][:3] for id in row] for row in classes[0]]
    assert_array_equal(run.load("in.tif", "--scale 1 --channels rgb"), shown)
    padded = run.load("in.tif", "--size 16x16 --fit pad --background 11")
    assert_array_equal(padded, np.pad(classes[0], ((2, 2), (0, 0)), constant_values=11))
    run(f"{HALVE} --in-place")
    with opened(run, "in.tif") as file:
        assert_array_equal(file.read(), classes[:, 1::2, 1::2])
        assert (file.nodata, file.transform) == (0, PLACE @ Affine.scale(2))
        assert {id: file.colormap(1)[id] for id in colours} == colours


@pytest.mark.parametrize("command", ["warp --rotate 20", "resize --size 9x20 --fit pad"])
def test_transparency_does_not_make_measurements_of_missing_samples(run, command):
    heights = np.full((1, 12, 16), 500, "i2")
    heights[:, 4:7] = -9999
    save(run, heights, nodata=-9999)
    command += " in.tif -o out.tif"
    assert "would become opaque" in run.fails(3, f"{command} --channels rgba")
    run(f"{command} --background transparent")
    with opened(run) as file:
        assert np.unique(file.read()).tolist() == [-9999, 500]


@pytest.mark.parametrize(
    ("name", "driver", "options", "sidecar"),
    [
        ("in.tif", "GTiff", {"tfw": "YES", "profile": "BASELINE"}, "in.tfw"),
        ("in.tif", "GTiff", {"tfw": "YES"}, "in.tfw"),
        ("in.jpg", "JPEG", {"worldfile": "YES"}, "in.wld"),
        ("in.png", "PNG", {}, "in.png.aux.xml"),
    ],
)
def test_a_place_beside_the_file_never_becomes_false(run, name, driver, options, sidecar):
    with rasterio.open(
        run.folder / name, "w", driver, 16, 12, 1, transform=PLACE, dtype="uint8", **options
    ) as file:
        file.write(BANDS[:1].astype("u1"))
    for command in ["resize --scale 0.5", "resize --crop 4x4+1+1", "warp --rotate 180"]:
        assert f"the place that {sidecar} gives it" in run.fails(3, f"{command} --in-place", name)
    run("convolve --kernel gaussian:1 --in-place", name)
    with opened(run, name) as file:
        assert (file.shape, file.transform) == ((12, 16), PLACE)
    run("resize --scale 0.5 --in-place --force", name)


@pytest.mark.parametrize(
    ("name", "sidecar"),
    [("a.b.tiff", "a.b.tfw"), ("A.TIF", "A.TFW"), ("A.TIF", "A.tfw"), ("a.tif", "a.tifw")],
)
def test_world_files_under_each_name(run, name, sidecar):
    save(run, name=name, crs=None, transform=None)
    (run.folder / sidecar).write_text("30\n0\n0\n-30\n500015\n3999985\n")
    with opened(run, name) as file:
        assert file.transform == PLACE
    assert sidecar in run.fails(3, "resize --scale 0.5 --in-place", name)


def test_overviews_beside_the_file_never_become_false(run):
    save(run)
    with rasterio.Env(TIFF_USE_OVR=True), opened(run, "in.tif", "r+") as file:
        file.build_overviews([2])
    assert "in.tif.ovr" in run.fails(3, "convolve in.tif --kernel gaussian:1 --in-place")


def test_statistics_beside_the_file_are_no_obstacle(run):
    save(run)
    with opened(run, "in.tif") as file:
        file.stats()
    assert (run.folder / "in.tif.aux.xml").exists()
    run(f"{HALVE} --in-place")
    with opened(run, "in.tif") as file:
        assert file.transform == PLACE @ Affine.scale(2)
