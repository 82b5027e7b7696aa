"""The frozen commands, each with what an independent oracle makes of it in float64."""

import functools
import itertools
from pathlib import Path

import cv2
import numpy as np
import oracles
import pytest
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation
from test_convolve_values import disk, gaussian
from test_deconvolve import richardson_lucy
from test_encode import CONVENTIONS
from test_encode import expected as encoded
from test_kmeans import lloyd
from test_residual import nearest

FOLDER = Path(__file__).resolve().parents[2] / "frozen"
MAIN_TYPES = ["u8", "u16", "f16", "f32"]
OTHER_TYPES = ["i8", "i16", "u32", "i32", "i64", "f64"]
BORDERS = ["clamp", "constant", "constant:0.75", "reflect", "mirror", "wrap"]
WARP_FILTERS = ["nearest", "linear", "cubic", "bspline"]
SLANT = "0.91,0.23,-3.137;-0.19,1.07,2.411"
TILT = "0.91,0.23,0.05,-3.137;-0.19,1.07,0.11,2.411;0.07,-0.03,0.97,0.313"

# A command's oracle takes the arrays that the command names, in order, as float64.
CASES = {}


def rows(text):
    return np.array([row.split(",") for row in text.split(";")], float)


def by_channel(function):
    return lambda a, *more: np.dstack([function(a[..., c], *more) for c in range(a.shape[-1])])


def premultiplied(function):
    def weighted(a):
        alpha = function(a[..., -1:])
        colours = function(a[..., :-1] * a[..., -1:])
        return np.dstack([np.divide(colours, alpha, out=0 * colours, where=alpha > 0), alpha])

    return weighted


def resized(width, height, name="lanczos3"):
    return lambda a: oracles.definition(a, {0: height, 1: width}, name)


def like_onnx(width, height, **attributes):
    return lambda a: oracles.onnx(a.astype("f4"), (height, width), **attributes)


def in_linear_light(function, white):
    def lit(a):
        coded = a / white
        mixed = function(
            np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
        )
        return white * np.where(
            mixed <= 0.0031308, mixed * 12.92, 1.055 * mixed ** (1 / 2.4) - 0.055
        )

    return lit


def add_resize_filters():
    for dtype, (width, height) in itertools.product(MAIN_TYPES, [(23, 17), (83, 61), (19, 67)]):
        command = f"resize noise@{dtype}:41x53x3 --size {width}x{height} --filter"
        for name in oracles.KERNELS:
            CASES[f"{command} {name}"] = resized(width, height, name)
        y, x = ((2 * np.arange(n) + 1) * side // (2 * n) for n, side in [(height, 41), (width, 53)])
        CASES[f"{command} nearest"] = lambda a, y=y, x=x: a[y][:, x]
    for dtype in OTHER_TYPES:
        CASES[f"resize noise@{dtype}:41x53 --size 23x67"] = resized(23, 67)
    for dtype in ["u8", "f32"]:
        CASES[f"resize noise@{dtype}:900x700 --size 5x7"] = resized(5, 7)
        CASES[f"resize noise@{dtype}:48x64x3 --scale 1/2 --filter box"] = resized(32, 24, "box")
        CASES[f"resize noise@{dtype}:20x30x64 --layout hwc --size 13x9"] = resized(13, 9)
        CASES[f"resize noise@{dtype}:500 --size 77"] = lambda a: oracles.definition(a, {0: 77})
        CASES[f"resize noise@{dtype}:2x5x20x30 --layout nchw --scale 2 --filter linear"] = (
            lambda a: oracles.definition(a, {2: 40, 3: 60}, "linear")
        )
        for depth in [5, 19]:
            CASES[f"resize noise@{dtype}:11x20x30 --layout dhw --size 41x9x{depth}"] = (
                lambda a, depth=depth: oracles.definition(a, {0: depth, 1: 9, 2: 41})
            )


def add_resize_positions():
    for coords in ["half-pixel", "pytorch-half-pixel", "align-corners", "asymmetric"]:
        for name in ["linear", "cubic"]:
            options = f"--no-antialias --filter {name} --cubic-a -0.75 --coords {coords}"
            CASES[f"resize noise@f32:11x13 --size 7x29 {options}"] = like_onnx(
                7, 29, mode=name, coordinate_transformation_mode=coords.replace("-", "_")
            )
    options = "--no-antialias --filter linear --coords pytorch-half-pixel"
    CASES[f"resize noise@f32:11x13 --size 1x29 {options}"] = like_onnx(
        1, 29, mode="linear", coordinate_transformation_mode="pytorch_half_pixel"
    )
    ties = {"round-up": "round_prefer_ceil", "round-down": "round_prefer_floor"}
    for rule in [*ties, "floor", "ceil"]:
        CASES[f"resize noise@u8:8x16 --size 8x32 --filter nearest --nearest {rule}"] = like_onnx(
            8, 32, mode="nearest", nearest_mode=ties.get(rule, rule)
        )
    CASES["resize noise@u8:41x53x3 --size 23x17 --filter linear --no-antialias"] = lambda a: (
        cv2.resize(a, (23, 17))
    )
    at = np.meshgrid(np.arange(30) * 0.625 + 0.3, np.arange(20) * 1.75 - 3.25, indexing="ij")
    CASES[
        "resize noise@f32:20x30 --size 20x30 --step 1.75,5/8 --offset -3.25,0.3 --filter linear"
    ] = lambda a: oracles.sample(a, at, "linear", "clamp")


def add_resize_pictures():
    photo, small = "resize image@u8:40x60x3 --size 24x24 --fit", resized(24, 16)
    CASES[f"{photo} inside"] = small
    CASES[f"{photo} outside"] = resized(36, 24)
    CASES[f"{photo} cover"] = lambda a: resized(36, 24)(a)[:, 6:30]
    CASES[f"{photo} pad --background 114"] = lambda a: np.pad(
        small(a), [(4, 4), (0, 0), (0, 0)], constant_values=114
    )
    CASES[f"{photo} inside --dtype f32 --gain 1/255,1/128,1/64 --bias -0.5 --out-layout chw"] = (
        lambda a: (small(a) / [255, 128, 64] - 0.5).transpose(2, 0, 1)
    )
    CASES["resize image@u16:40x60 --size 24x16 --dtype u8"] = lambda a: small(a) / 257
    CASES["resize image@u16:40x60 --size 24x16 --dtype f32 --rescale --gain 1/0.229 --bias -2"] = (
        lambda a: small(a) / 65535 / 0.229 - 2
    )
    CASES["resize holes@f32:40x60 --crop 20x30+3+4"] = lambda a: a[4:34, 3:23]
    CASES["resize holes@f32:40x60 --scale 1 --dtype i8 --gain 200"] = lambda a: a * 200
    for channels, (width, height) in itertools.product([2, 4], [(23, 17), (83, 61)]):
        CASES[f"resize image@u8:41x53x{channels} --size {width}x{height} --filter linear"] = (
            premultiplied(resized(width, height, "linear"))
        )
    for dtype, white in [("u8", 255), ("u16", 65535)]:
        CASES[f"resize noise@{dtype}:41x53x3 --size 23x67 --filter linear --linear-light"] = (
            in_linear_light(resized(23, 67, "linear"), white)
        )


PRESETS = {
    "gaussian:0.5": lambda a: gaussian(a, 0.5),
    "gaussian:4": lambda a: gaussian(a, 4),
    "box:3": lambda a: ndimage.uniform_filter(a, 3, mode="nearest"),
    "disk:2.5": lambda a: oracles.convolve(a, disk(2.5, a.ndim)),
    "unsharp:2,1.5": lambda a: a + 1.5 * (a - gaussian(a, 2)),
    "sobel-x": lambda a: ndimage.sobel(a, 1, mode="nearest"),
    "sobel-y": lambda a: ndimage.sobel(a, 0, mode="nearest"),
    "laplacian": lambda a: ndimage.laplace(a, mode="nearest"),
    "sharpen": lambda a: a - ndimage.laplace(a, mode="nearest"),
}


def add_convolve():
    for dtype, (name, oracle) in itertools.product(MAIN_TYPES, PRESETS.items()):
        CASES[f"convolve noise@{dtype}:37x45x3 --kernel {name}"] = by_channel(oracle)
    for dtype in OTHER_TYPES:
        CASES[f"convolve noise@{dtype}:37x45 --kernel gaussian:4"] = PRESETS["gaussian:4"]
    for dtype, border in itertools.product(["u8", "f32"], BORDERS):
        command = f"convolve noise@{dtype}:37x45 --border {border} --kernel"
        CASES[f"{command} noise@u8:4x5 --normalize"] = lambda a, k, border=border: oracles.convolve(
            a, k / k.sum(), border
        )
        CASES[f"{command} box:7"] = lambda a, border=border: oracles.convolve(
            a, np.full((7, 7), 1 / 49), border
        )
    for shape, size in [("37x45", "16x16"), ("37x45", "35x21"), ("900", "601")]:
        CASES[f"convolve noise@f32:{shape} --kernel noise@f32:{size} --exact"] = oracles.convolve
    for dtype in ["i16", "f32"]:
        volume = f"convolve noise@{dtype}:11x20x30 --layout dhw --kernel"
        for name in ["gaussian:4", "disk:2.5", "unsharp:2,1.5"]:
            CASES[f"{volume} {name}"] = PRESETS[name]
    grey = "convolve noise@f32:37x45 --kernel"
    CASES[f"{grey} gaussian:40,1"] = lambda a: gaussian(a, (1, 40))
    CASES[f"{grey} noise@f32:5x4 --correlate --anchor 3,1"] = lambda a, k: ndimage.correlate(
        a, k, mode="nearest", origin=(-1, 1)
    )
    CASES[f"{grey} 0.3,0.6,-0.9;0.1,0.2,-0.3"] = lambda a: oracles.convolve(
        a, np.outer([0.3, 0.1], [1, 2, -3])
    )
    CASES["convolve noise@u8:37x45 --kernel sobel-x --dtype i16"] = PRESETS["sobel-x"]
    for dtype in ["f16", "f32"]:
        CASES[f"convolve holes@{dtype}:37x45 --kernel laplacian"] = PRESETS["laplacian"]
    for dtype, name in itertools.product(["u8", "u16", "f16"], ["sobel-x", "sobel-y", "laplacian"]):
        command = f"convolve noise@{dtype}:37x45x3 --kernel {name} --dtype {dtype}"
        CASES[command] = by_channel(PRESETS[name])
    CASES["convolve holes@f16:37x45 --kernel laplacian --dtype f16"] = PRESETS["laplacian"]
    large = by_channel(lambda a: oracles.convolve(a, disk(9, 2)))
    for dtype in ["u8", "u16", "i16", "f16"]:
        CASES[f"convolve noise@{dtype}:37x45x3 --kernel disk:9"] = large
    CASES["convolve image@u8:37x45x4 --kernel disk:9"] = premultiplied(large)
    CASES["convolve noise@u16:9000 --kernel gaussian:200"] = lambda a: gaussian(a, 200)
    image = "convolve image@u8:37x45x4 --kernel"
    CASES[f"{image} gaussian:4"] = premultiplied(by_channel(PRESETS["gaussian:4"]))
    CASES[f"{image} sharpen"] = lambda a: oracles.keep_alpha(a, by_channel(PRESETS["sharpen"]))


def warped(backward, name="linear", border="constant"):
    return lambda a: oracles.sample(a, oracles.positions(backward, a.shape), name, border)


def undo(forward):
    return np.linalg.inv(np.vstack([forward, np.eye(forward.shape[1])[-1]]))


def like_itk(interpolator, names=("affine",)):
    def resample(a):
        sitk = pytest.importorskip("SimpleITK")
        parts = [sitk.ReadTransform(FOLDER / f"{name}.tfm") for name in names]
        transform = sitk.CompositeTransform(parts[::-1])
        image = sitk.Resample(sitk.GetImageFromArray(a), transform, getattr(sitk, interpolator))
        return sitk.GetArrayFromImage(image)

    return resample


def add_warp():
    slant, tilt = f"--inverse --matrix {SLANT}", f"--layout dhw --inverse --matrix {TILT}"
    homography = f"{SLANT};0.0021,-0.0013,1"
    for name in WARP_FILTERS:
        for dtype in [*MAIN_TYPES, "i16", "f64"]:
            CASES[f"warp noise@{dtype}:50x70x3 {slant} --filter {name}"] = by_channel(
                warped(rows(SLANT), name)
            )
        for border in BORDERS:
            CASES[f"warp noise@f32:50x70 {slant} --filter {name} --border {border}"] = warped(
                rows(SLANT), name, border
            )
        for dtype in ["i16", "f32"]:
            CASES[f"warp noise@{dtype}:11x20x30 {tilt} --filter {name}"] = warped(rows(TILT), name)
        CASES[f"warp noise@f32:300 --inverse --matrix 0.937,1.21 --filter {name}"] = warped(
            rows("0.937,1.21"), name
        )
        CASES[f"warp noise@f32:50x70 --matrix {homography} --filter {name}"] = warped(
            np.linalg.inv(rows(homography)), name
        )
    for name, itk in [
        ("nearest", "NearestNeighbor"),
        ("linear", "Linear"),
        ("bspline", "BSpline3"),
    ]:
        CASES[f"warp noise@f32:11x20x30 --layout dhw --transform affine.tfm --filter {name}"] = (
            like_itk(f"sitk{itk}")
        )
        for dtype, *chain in [("f32", "spline"), ("i16", "spline"), ("f64", "affine", "spline")]:
            files = " ".join(f"--transform {part}.tfm" for part in chain)
            CASES[f"warp noise@{dtype}:11x20x30 --layout dhw {files} --filter {name}"] = like_itk(
                f"sitk{itk}", chain
            )
    CASES[f"warp noise@i64:50x70 {slant} --filter nearest"] = warped(rows(SLANT), "nearest")
    CASES[f"warp image@u8:50x70x4 {slant} --border mirror"] = premultiplied(
        by_channel(warped(rows(SLANT), border="mirror"))
    )
    CASES["warp noise@u8:50x70x3 --rotate 90 --expand"] = np.rot90
    motion = cv2.getRotationMatrix2D((34.5, 24.5), 25, 1.2) + np.array([[0, 0, 3.5], [0, 0, -8]])
    for dtype in ["u8", "f32"]:
        CASES[f"warp noise@{dtype}:50x70 --rotate 25 --zoom 1.2 --translate 3.5,-8"] = warped(
            undo(motion)
        )
    turn = Rotation.from_euler("xyz", [10, 20, 30], degrees=True).as_matrix()
    centre = np.array([14.5, 9.5, 5])
    CASES["warp noise@f32:11x20x30 --layout dhw --rotate 10,20,30"] = warped(
        undo(np.column_stack([turn, centre - turn @ centre]))
    )


def flowed(name):
    return lambda a, flow: oracles.sample(
        a, np.indices(a.shape) + np.moveaxis(flow, -1, 0)[::-1], name
    )


def undistorted(a):
    camera = np.array([[60, 0, 34.1], [0, 62, 25.3], [0, 0, 1]])
    y, x = np.indices(a.shape)
    rays = np.dstack([x, y, np.ones(a.shape)]).reshape(-1, 3) @ np.linalg.inv(camera).T
    at = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), camera, (-0.2, 0.05, 0.01, -0.02))[0]
    return oracles.sample(a, at.T[::-1].reshape(2, *a.shape))


def add_deformations():
    for name in [*WARP_FILTERS, "lanczos3"]:
        CASES[f"warp noise@f32:50x70 --flow noise@f32:50x70x2 --filter {name}"] = flowed(name)
    CASES["warp noise@f32:11x20x30 --layout dhw --flow noise@f32:11x20x30x3"] = flowed("linear")
    for dtype in ["u8", "f32"]:
        CASES[f"warp noise@{dtype}:50x70 --lens 60,62,34.1,25.3,-0.2,0.05,0.01,-0.02"] = undistorted
        for name in ["linear", "lanczos3"]:
            at = oracles.positions(undo(cv2.getRotationMatrix2D((34.5, 24.5), 25, 0.6)), (50, 70))
            CASES[f"warp noise@{dtype}:50x70x3 --rotate 25 --zoom 0.6 --filter {name}"] = (
                by_channel(functools.partial(oracles.sample, at=at, name=name, widening=1 / 0.6))
            )


def add_encode():
    for name in CONVENTIONS:
        CASES[f"encode noise@f32:50x3 --convention {name}"] = lambda x, name=name: encoded(x, name)
    for dtype in ["u8", "u16", "f16", "f64"]:
        CASES[f"encode noise@{dtype}:50x3 --bands 4"] = lambda x: encoded(x, bands=4)
    CASES["encode holes@f32:100x3"] = CASES["encode noise@f32:50x3 --dtype f16"] = encoded
    CASES["encode noise@f32:50x2 --bands 40"] = lambda x: encoded(x, bands=40)
    CASES["encode noise@f32:50x3 --exponents 0,8"] = lambda x: encoded(x, exponents=(0, 8))
    window = (1 - np.cos(np.pi * np.clip(3.3 - np.arange(10), 0, 1))) / 2
    CASES["encode noise@f32:50x3 --convention barf --window 3.3"] = lambda x: encoded(
        x, "barf", weights=window
    )
    centres = np.meshgrid(*((np.arange(side) + 0.5) / side * 2 - 1 for side in (13, 7)))
    CASES["encode --grid 13x7"] = lambda: encoded(np.dstack(centres))
    CASES["encode noise@f32:50x3 --fourier noise@f32:16x3"] = lambda x, b: np.hstack(
        [wave(2 * np.pi * x @ b.T) for wave in (np.sin, np.cos)]
    )


def less_nearest(metric="l2"):
    def subtract(x, book):
        residuals = x - book[nearest(x, book, metric)]
        return np.where(np.isfinite(x).all(1, keepdims=True), residuals, np.nan)

    return subtract


def add_residual():
    for dtype, metric in itertools.product(MAIN_TYPES, ["l2", "ip"]):
        vectors = f"noise@{dtype}:200x37 --centroids noise@{dtype}:150x37"
        CASES[f"residual {vectors} --metric {metric}"] = less_nearest(metric)
    CASES["residual holes@f32:200x37 --centroids noise@f16:150x37"] = less_nearest()
    CASES["residual noise@u8:500x1 --centroids noise@u8:99x1"] = less_nearest()  # many ties
    given = "residual noise@f32:200x37 --centroids noise@f32:8x37 --ids ids@i32:200"
    for option, sign in [("", -1), (" --dtype f16", -1), (" --inverse", 1)]:
        CASES[given + option] = lambda x, book, ids, sign=sign: (
            x + sign * np.vstack([book, book[0] * np.nan])[ids.astype(int)]
        )


def add_measurements():
    def around_holes(function, nearest):
        def weighted(a):
            mean = function(np.nan_to_num(a)) / function(np.isfinite(a) * 1.0)
            return np.where(np.isnan(nearest(a)), np.nan, mean)

        return weighted

    def elected(a):
        weights = np.array([resized(9, 40, "linear")(a == label) for label in range(-1, 8)])
        return (weights >= weights.max(0) - 1e-9).argmax(0) - 1

    for dtype in ["f32", "f64"]:
        holes = f"holes@{dtype}:30x45 --missing nan"
        CASES[f"resize {holes} --size 15x10"] = around_holes(
            resized(15, 10), lambda a: a[1::3, 1::3]
        )
        CASES[f"convolve {holes} --kernel gaussian:0.5"] = around_holes(
            PRESETS["gaussian:0.5"], lambda a: a
        )
    CASES["resize ids@i32:23x31 --labels --filter linear --size 9x40"] = elected
    CASES["residual noise@f64:200x37 --centroids noise@f64:150x37 --dtype f64"] = less_nearest()


def like_pillow(size, name):
    resampling = Image.Resampling[name.upper()]
    return lambda a: np.asarray(Image.fromarray(a.astype("u1")).resize(size, resampling), "f8")


def add_everyday():
    for name in [
        "nearest",
        "box",
        "bilinear",
        "hamming",
        "bicubic",
        "lanczos",
        "mks2013",
        "mks2021",
    ]:
        for shape, (w, h) in [("41x53x3", (30, 57)), ("61x23x4", (29, 20))]:
            options = f"--like pillow --filter {name} --size {w}x{h}"
            CASES[f"resize image@u8:{shape} {options}"] = like_pillow((w, h), name)
    CASES["resize image@u8:41x53x3 --like torchvision --size 30 --crop 27"] = lambda a: like_pillow(
        (38, 30), "bilinear"
    )(a)[2:29, 6:33]
    CASES["convert noise@f32:41x53x3 --crop 20x9+3+5 --rotate 90 --flip x"] = lambda a: np.rot90(
        a[5:14, 3:23]
    )[:, ::-1]
    CASES["convert noise@u8:41x53x3 --rescale --dtype f32"] = lambda a: a / 255


def add_heavy_jobs():
    for kind in ["f32", "f64", "u8"]:
        vectors, others = f"noise@{kind}:900x19", f"noise@{kind}:12x19"
        CASES[f"kmeans {vectors} --init {others} --rounds 3"] = lambda a, start: lloyd(
            a, start, 3, "l2"
        )[0]
        search = f"nearest {others} --among {vectors} --top 40"
        CASES[search] = lambda a, base: (
            ((a[:, None] - base) ** 2).sum(2).argsort(1, kind="stable")[:, :40]
        )
        CASES[f"{search} --metric ip"] = lambda a, base: (-a @ base.T).argsort(1, "stable")[:, :40]
    psf = "1,2,0;3,9,1;0,1,1"
    for border in ["reflect", "constant"]:
        CASES[f"deconvolve noise@u16:41x53 --kernel {psf} --rounds 5 --border {border}"] = (
            functools.partial(richardson_lucy, psf=rows(psf), rounds=5, border=border)
        )


def add_chains():
    blurred = by_channel(PRESETS["gaussian:0.5"])
    chain = (
        f"--size 30x20 --then convolve --kernel gaussian:0.5 --then warp --inverse --matrix {SLANT}"
    )
    for source in ["noise@f32:41x53x3", "noise@u8:41x53x3 --dtype f32"]:
        CASES[f"resize {source} {chain}"] = lambda a: by_channel(warped(rows(SLANT)))(
            blurred(resized(30, 20)(a))
        )


add_resize_filters()
add_resize_positions()
add_resize_pictures()
add_convolve()
add_warp()
add_deformations()
add_encode()
add_residual()
add_measurements()
add_everyday()
add_heavy_jobs()
add_chains()
