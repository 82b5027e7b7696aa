"""SSIM, FLIP, --perceptual and --shift, against the programs that define them."""

import numpy as np
import pytest
from PIL import Image
from scenes import render, save_pair
from scipy import ndimage
from test_compare import compare


def ssim_map(a, b, peak, **options):
    """The mean, and the score of each sample."""
    return pytest.importorskip("skimage.metrics").structural_similarity(
        np.asarray(a, "f8"),
        np.asarray(b, "f8"),
        data_range=peak,
        gaussian_weights=True,
        sigma=1.5,
        use_sample_covariance=False,
        full=True,
        **options,
    )


def flip_map(a, b, kind="LDR"):
    evaluate = pytest.importorskip("flip_evaluator").evaluate
    a, b = (np.ascontiguousarray(x, "f4") for x in (a, b))
    return evaluate(b, a, kind, applyMagma=False)[0][..., 0]


def shown(picture):
    return np.asarray(picture.convert("RGB")) / 255


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_ssim_is_scikit_images(each, mode):
    a, b = render(1, offset=0.6, mode=mode), render(1, mode=mode)
    expected = ssim_map(a, b, 255, channel_axis=None if mode == "L" else -1)[0]
    assert 0.5 < expected < 0.99
    files = save_pair(each, a, b)
    assert compare(each, *files, f"--min-ssim {expected + 1e-4}")["ssim"] == pytest.approx(
        expected, abs=1e-5
    )
    compare(each, *files, f"--min-ssim {expected - 1e-4}", 0)


@pytest.mark.parametrize(
    ("dtype", "level", "spread"),
    [("i2", -1000, 900), ("u2", 60000, 50), ("f4", 0, 1e-6), ("f8", 1e9, 3), ("i4", 0, 1e8)],
)
@pytest.mark.parametrize("shape", [(23, 31, 40), (33, 70), (400,)])
def test_ssim_of_volumes_and_signals(each, rng, shape, dtype, level, spread):
    smooth = ndimage.gaussian_filter(rng.normal(size=shape), 2)
    b = (level + spread * smooth / smooth.std()).astype(dtype)
    a = (b + spread * 0.3 * rng.normal(size=shape)).astype(dtype)
    # In float64, scikit-image itself loses the variances of data that lies so far from 0.
    lowered = [x.astype("f8") - (level - 1e4 if level > 1e6 else 0) for x in (a, b)]
    expected = ssim_map(*lowered, np.ptp(b.astype("f8")))[0]
    found = compare(each, a, b, f"--min-ssim 1 --layout {'dhw'[-len(shape) :]}")
    assert found["ssim"] == pytest.approx(expected, abs=1e-4)


def test_ssim_of_a_nifti_and_of_a_chw_tensor(run, rng, nibabel):
    b = rng.integers(0, 900, (20, 21, 22)).astype("i2")
    a = b + rng.integers(-300, 300, b.shape).astype("i2")
    for name, scan in (("a.nii.gz", a), ("b.nii.gz", b)):
        nibabel.save(nibabel.Nifti1Image(scan, np.eye(4)), run.folder / name)
    found = compare(run, "a.nii.gz", "b.nii.gz", "--min-ssim 1")
    assert found["ssim"] == pytest.approx(ssim_map(a, b, np.ptp(b))[0], abs=1e-5)
    found = compare(run, a[:3], b[:3], "--min-ssim 1 --layout chw --peak 1000")
    assert found["ssim"] == pytest.approx(ssim_map(a[:3], b[:3], 1000, channel_axis=0)[0], abs=1e-5)


def test_a_blank_scan_is_far_from_a_real_one(run, rng):
    for dtype, most in (("i2", 300), ("u2", 300), ("i4", 2000), ("f4", 1e-3)):
        scan = (rng.random((12, 30, 30)) * most).astype(dtype)
        assert compare(run, np.zeros_like(scan), scan, "--min-psnr 40")["psnr"] < 10
    camera = rng.integers(0, 600, (30, 30)).astype("u2")
    assert compare(run, *save_pair(run, camera * 0, camera), "--min-psnr 40")["psnr"] < 10


@pytest.mark.parametrize(("mode", "size"), [("RGB", (150, 110)), ("L", (301, 47)), ("RGB", (7, 5))])
def test_flip_is_nvidias(each, mode, size):
    a, b = render(2, size, 0.8, mode=mode), render(2, size, mode=mode)
    expected = flip_map(shown(a), shown(b)).mean()
    files = save_pair(each, a, b)
    found = compare(each, *files, f"--max-flip {expected - 1e-3}")
    assert found["flip"] == pytest.approx(expected, abs=1e-4)
    compare(each, *files, f"--max-flip {expected + 1e-3}", 0)


def test_flip_of_a_photograph_and_its_jpeg(each, sample):
    b = Image.open(sample).convert("RGB")
    b.save(each.folder / "a.jpg", quality=30)
    expected = flip_map(shown(Image.open(each.folder / "a.jpg")), shown(b)).mean()
    found = compare(each, "a.jpg", sample, "--max-flip 0")
    assert found["flip"] == pytest.approx(expected, abs=1e-4)


def test_flip_sees_a_translucent_picture_over_black_and_white(run):
    a, b = render(3, offset=1, mode="RGBA"), render(3, mode="RGBA")
    maps = []
    for ground in (0, 1):
        over = [np.asarray(x) / 255 for x in (a, b)]
        maps.append(flip_map(*(x[..., :3] * x[..., 3:] + ground * (1 - x[..., 3:]) for x in over)))
    found = compare(run, *save_pair(run, a, b), "--max-flip 0")
    assert found["flip"] == pytest.approx(np.maximum(*maps).mean(), abs=1e-4)


@pytest.mark.parametrize("stops", [3, 12])
def test_flip_of_openexr(each, rng, stops):
    exr = pytest.importorskip("OpenEXR")
    b = (2 ** (shown(render(4)) * stops - 3)).astype("f4")
    a = (b * rng.uniform(0.7, 1.3, b.shape)).astype("f4")
    for name, light in (("a.exr", a), ("b.exr", b)):
        exr.File({"type": exr.scanlineimage}, {"RGB": light}).write(str(each.folder / name))
    found = compare(each, "a.exr", "b.exr", "--max-flip 0")
    assert found["flip"] == pytest.approx(flip_map(a, b, "HDR").mean(), abs=1e-4)
    assert "linear light; give --max-flip" in each.fails(3, "compare a.exr b.exr --perceptual")


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
@pytest.mark.parametrize("threshold", ["", "0", "0.03", "0.25"])
def test_perceptual_counts_as_pixelmatch(each, mode, threshold):
    pixelmatch = pytest.importorskip("pixelmatch").pixelmatch
    for seed in range(3):
        a, b = render(seed, offset=0.7 + seed, samples=3, mode=mode), render(seed, mode=mode)
        expected = pixelmatch(a, b, threshold=float(threshold or 0.1))
        files = save_pair(each, a, b)
        found = compare(each, *files, f"--max-differing {expected} --perceptual {threshold}", 0)
        assert (found["differing_pixels"], found["pixels"]) == (expected, 150 * 110)
    compare(each, *files, f"--perceptual {threshold} --max-differing {expected - 1}")


def test_perceptual_leaves_out_what_is_hidden(run):
    a, b = Image.new("RGBA", (9, 9), (255, 0, 0, 0)), Image.new("RGBA", (9, 9), (0, 255, 0, 0))
    files = save_pair(run, a, b)
    compare(run, *files, "--perceptual", 0)
    compare(run, *files, "--max-flip 0", 0)
    compare(run, *files)


def unmatched(a, b, shift, atol):
    """Counts the places where a pixel of either has no like one in the other."""
    windows = [
        np.lib.stride_tricks.sliding_window_view(
            np.pad(x.astype(int), [(shift, shift)] * 2 + [(0, 0)], "edge"),
            (2 * shift + 1,) * 2,
            (0, 1),
        )
        for x in (b, a)
    ]
    found = [
        (abs(window - x[..., None, None]) <= atol).all(2).any((2, 3))
        for window, x in zip(windows, (a, b), strict=True)
    ]
    return (~(found[0] & found[1])).sum()


@pytest.mark.parametrize(("shift", "atol"), [(1, 0), (2, 0), (1, 20), (5, 3)])
def test_shift(each, shift, atol):
    a, b = (np.asarray(render(5, offset=offset)) for offset in (1.5, 0))
    found = compare(each, *save_pair(each, a, b), f"--shift {shift} --atol {atol}")
    assert found["differing_pixels"] == unmatched(a, b, shift, atol)


def test_shift_forgives_a_line_that_moved_but_not_one_that_is_gone(run):
    blank = np.zeros((20, 20), "u1")
    line = blank.copy()
    line[3:17, 8] = 255
    compare(run, *save_pair(run, np.roll(line, 1, 1), line), "--shift 1", 0)
    compare(run, *save_pair(run, np.roll(line, 2, 1), line), "--shift 1")
    assert compare(run, *save_pair(run, blank, line), "--shift 1")["differing_pixels"] == 14


def test_a_nan_never_passes_a_measure(run, rng):
    b = rng.random((40, 40, 3), "f4")
    a = b.copy()
    a[0, 0, 0] = np.nan
    for limit in ("--min-ssim 0", "--max-flip 1", "--shift 1"):
        compare(run, a, b, f"{limit} --layout hwc")


def test_data_that_a_measure_cannot_take(run):
    np.save(run.folder / "a.npy", np.zeros((20, 20), "i2"))
    np.save(run.folder / "b.npy", np.ones((20, 20), "i2"))
    message = run.fails(3, "compare a.npy b.npy --layout hw --max-flip 0.1")
    assert "a.npy" in message
    assert "--min-ssim takes any data" in message
    for options in ("--min-ssim 2", "--max-flip -1", "--shift 17", "--perceptual --atol 1"):
        assert options.split()[0] in run.fails(2, f"compare a.npy b.npy {options}")


def test_the_figures_have_the_same_bits_on_a_gpu(gpu):
    for folder, offset in (("a", 0.7), ("b", 0)):
        (gpu.folder / folder).mkdir()
        for seed, mode in enumerate(["RGB", "RGBA", "L"] * 4):
            picture = render(seed, (200 + 37 * seed, 150), offset, mode=mode)
            picture.save(gpu.folder / folder / f"{seed}.{'png' if seed % 4 else 'tif'}")
    reports = []
    for options in ("--device cuda", "--device cpu", "--device cpu --threads 1 --max-memory 64M"):
        limits = "--min-ssim 1 --max-flip 0 --perceptual --shift 1 --ignore 30x30+50+50"
        gpu(f"compare a b --report report.json {limits} {options}", status=1)
        files = gpu.report()["files"]
        assert any(file["gpu_measured"] for file in files) == ("cuda" in options)
        reports.append([(file["ssim"], file["flip"], file["differing_pixels"]) for file in files])
    assert reports[0] == reports[1] == reports[2]
