"""`encode` against float64 NumPy, written as each convention's own code lays out its columns."""

from fractions import Fraction

import numpy as np
import pytest

TOLERANCE = 3e-7
CONVENTIONS = ["nerf", "mipnerf", "barf", "pytorch3d", "nerfstudio", "tcnn"]


def expected(x, convention="nerf", bands=10, with_input=None, weights=1, exponents=None):
    x = x.astype(np.float64)
    base = {"barf": np.pi, "tcnn": np.pi, "nerfstudio": 2 * np.pi}.get(convention, 1)
    angles = base * x[..., None] * 2.0 ** np.linspace(*(exponents or (0, bands - 1)), bands)
    waves = np.stack([np.sin(angles), np.cos(angles)]) * weights  # [s]...[c][k]
    order = {"nerf": "ksc", "mipnerf": "skc", "barf": "csk", "tcnn": "cks"}.get(convention, "sck")
    waves = np.einsum(f"s...ck->...{order}", waves).reshape(*x.shape[:-1], -1)
    if with_input is None:
        with_input = convention not in ("nerfstudio", "tcnn")
    parts = [x, waves] if convention in ("nerf", "mipnerf", "barf") else [waves, x]
    return np.concatenate(parts, -1) if with_input else waves


def assert_near(result, wanted, tolerance=TOLERANCE):
    assert result.shape == wanted.shape
    assert abs(result - wanted).max() <= tolerance


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_the_stated_accuracy_over_the_stated_range(each, rng, convention):
    x = (rng.uniform(-1, 1, (20000, 3)) * 10.0 ** rng.uniform(-8, 4, (20000, 3))).astype("f4")
    x[0] = 1e4, -1e4, 0
    result = each.encode(x, f"--convention {convention} --bands 16")
    assert result.dtype == np.float32
    assert_near(result, expected(x, convention, 16))


@pytest.mark.parametrize("convention", CONVENTIONS)
@pytest.mark.parametrize("with_input", [True, False])
def test_the_input_can_be_kept_or_left_out(each, rng, convention, with_input):
    x = rng.normal(size=(5, 7, 2)).astype("f4")
    flag = "--include-input" if with_input else "--no-include-input"
    result = each.encode(x, f"--convention {convention} --bands 3 {flag}")
    assert_near(result, expected(x, convention, 3, with_input))


@pytest.mark.parametrize("convention", CONVENTIONS)
@pytest.mark.parametrize(
    "bands, least, most", [(10, 0, 8), (1, 2, 5), (40, -3.5, 12.25), (3, 1, 1)]
)
def test_exponents_space_the_frequencies(each, rng, convention, bands, least, most):
    x = rng.normal(size=(300, 3)).astype("f4")
    options = f"--convention {convention} --bands {bands} --exponents {least},{most}"
    assert_near(each.encode(x, options), expected(x, convention, bands, exponents=(least, most)))


def test_whole_exponents_give_the_default_bands(each, rng):
    x = rng.normal(size=(300, 3))
    assert_near(each.encode(x, "--exponents 0,9"), each.encode(x, ""), 0)


@pytest.mark.parametrize("exponents", ["8", "8,0", "0,8,9", "0,", "0,200", "a,b"])
def test_bad_exponents_are_refused(run, exponents):
    assert "MIN,MAX" in run.fails(2, f"encode --grid 4 --exponents {exponents} -o out.npy")


def test_one_band_of_a_half(each):
    x = np.array([[0.5]], "f4")
    assert_near(each.encode(x, "--bands 1"), np.array([[0.5, 0.479426, 0.877583]]), 1e-6)
    result = each.encode(x, "--bands 1 --convention tcnn")
    assert result.tobytes() == np.array([1, 0], "f4").tobytes()


@pytest.mark.parametrize("shape", [(3,), (1, 1), (9, 200), (3, 5000), (2, 3, 4, 5, 6)])
@pytest.mark.parametrize("convention", ["nerf", "tcnn"])
def test_any_width_and_rank(each, rng, shape, convention):
    x = rng.normal(size=shape).astype("f4")
    assert_near(each.encode(x, f"--convention {convention}"), expected(x, convention))


def test_bands_beyond_the_bits_of_one_phase(each, rng):
    """Doubling a float is exact, and NumPy's sine reduces any argument correctly."""
    x = rng.uniform(-2, 2, (50, 2)).astype("f4")
    assert_near(each.encode(x, "--bands 70"), expected(x, bands=70))
    tiny = np.array([[3e-30]], "f4")
    turns = np.array([float(Fraction(float(tiny[0, 0])) * 2**k / 2 % 1) for k in range(130)])
    result = each.encode(tiny, "--bands 130 --convention tcnn")
    assert_near(result[0, ::2], np.sin(2 * np.pi * turns))


@pytest.mark.parametrize("dtype", ["u1", "i2", "f2", "f8"])
def test_any_input_keeps_its_precision_in_the_angles(each, rng, dtype):
    x = rng.uniform(0, 200, (300, 3)).astype(dtype)
    result = each.encode(x, "--bands 16 --no-include-input")
    assert_near(result, expected(x, bands=16, with_input=False))


def test_other_outputs_are_conversions_of_float32(each, rng):
    x = rng.normal(size=(1000, 3)).astype("f4")
    plain = each.encode(x, "")
    assert each.encode(x, "--dtype f16").tobytes() == plain.astype("f2").tobytes()
    assert (each.encode(x, "--dtype i8 --gain 16") == np.rint(plain * 16)).all()


def test_a_value_that_is_not_finite_spoils_only_its_own_columns(each):
    x = np.array([[np.nan, 1], [2, -np.inf]], "f4")
    with np.errstate(invalid="ignore"):
        wanted = expected(x, bands=2)
    np.testing.assert_allclose(each.encode(x, "--bands 2"), wanted, rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize("alpha", [-1, 0, 0.3, 2.5, 4, 99])
def test_the_window(each, rng, alpha):
    x = rng.normal(size=(100, 3)).astype("f4")
    weights = (1 - np.cos(np.pi * np.clip(alpha - np.arange(6), 0, 1))) / 2
    result = each.encode(x, f"--convention barf --bands 6 --window {alpha}")
    assert_near(result, expected(x, "barf", 6, weights=weights))


@pytest.mark.parametrize("sides", [(7,), (5, 3), (1, 1), (6, 5, 3)])
def test_a_grid_is_the_cell_centres_with_x_first(each, sides):
    each(f"encode --grid {'x'.join(map(str, sides))} -o grid.npy")
    centres = [(np.arange(side) + 0.5) / side * 2 - 1 for side in sides]
    cells = np.stack(np.meshgrid(*centres[::-1], indexing="ij")[::-1], -1)
    assert_near(np.load(each.folder / "grid.npy"), expected(cells))


def test_a_grid_has_a_layout_and_a_name(run):
    run("encode --grid 4x3 --bands 1 --out-layout chw -o out/")
    assert np.load(run.folder / "out" / "grid.npy").shape == (6, 3, 4)


@pytest.mark.parametrize(("width", "features"), [(1, 1), (2, 256), (50, 7), (3, 9000)])
def test_fourier_features(each, rng, width, features):
    x = rng.normal(size=(40, width)).astype("f4")
    matrix = (rng.normal(size=(features, width)) * 10).astype("f4")
    angles = 2 * np.pi * x.astype("f8") @ matrix.astype("f8").T
    wanted = np.concatenate([np.sin(angles), np.cos(angles), x], 1)
    name = each.file_for(matrix, "B.npy")
    assert_near(each.encode(x, f"--fourier {name}"), wanted[:, : 2 * features])
    assert_near(each.encode(x, f"--fourier {name} --include-input"), wanted)


def test_a_fourier_matrix_of_another_width(run):
    np.save(run.folder / "x.npy", np.zeros((5, 3), "f4"))
    np.save(run.folder / "B.npy", np.zeros((3, 64), "f4"))
    message = run.fails(3, "encode x.npy --fourier B.npy -o out.npy")
    assert "x.npy" in message
    assert "3 values, but --fourier is 3x64" in message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("x.npy --convention nerv", "nerf"),
        ("x.npy --bands -1", "--bands"),
        ("x.npy --bands 0 --convention tcnn", "no columns"),
        ("x.npy --include-input --no-include-input", "contradicts"),
        ("x.npy --fourier B.npy --bands 3", "its own frequencies"),
        ("x.npy --window nan", "--window"),
        ("x.npy --grid 4x4", "takes no file"),
        ("--grid 4x4 --then encode --grid 2x2", "comes first"),
        ("--grid 4x", "every side"),
        ("", "name an input"),
    ],
)
def test_wrong_usage(run, arguments, cause):
    assert cause in run.fails(2, f"encode {arguments} -o out.npy")
