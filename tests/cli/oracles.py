"""Other people's resizers, and the documented definitions in float64."""

import itertools

import numpy as np
import scipy.ndimage
import scipy.signal
from PIL import Image

PILLOW_FILTERS = {
    "box": Image.Resampling.BOX,
    "linear": Image.Resampling.BILINEAR,
    "cubic": Image.Resampling.BICUBIC,
    "lanczos3": Image.Resampling.LANCZOS,
}


def pillow(image, width, height, name="lanczos3"):
    """Each channel as a float image."""
    if image.ndim == 3:
        return np.dstack(
            [pillow(image[..., c], width, height, name) for c in range(image.shape[2])]
        )
    plane = Image.fromarray(image.astype(np.float32))
    return np.asarray(plane.resize((width, height), PILLOW_FILTERS[name]), np.float64)


def onnx(array, shape, **attributes):
    """ONNX Runtime's Resize."""
    import onnxruntime
    from onnx import TensorProto, helper

    graph = helper.make_graph(
        [helper.make_node("Resize", ["x", "", "", "sizes"], ["y"], **attributes)],
        "resize",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, array.shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, shape)],
        [helper.make_tensor("sizes", TensorProto.INT64, [len(shape)], shape)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    return session.run(None, {"x": array})[0]


def mitchell_netravali(x, b, c):
    near = (12 - 9 * b - 6 * c) * x**3 + (-18 + 12 * b + 6 * c) * x**2 + 6 - 2 * b
    far = (-b - 6 * c) * x**3 + (6 * b + 30 * c) * x**2 - (12 * b + 48 * c) * x + 8 * b + 24 * c
    return np.where(x < 1, near, np.where(x < 2, far, 0)) / 6


KERNELS = {
    "box": lambda x: (x > -0.5) & (x <= 0.5),
    "linear": lambda x: np.maximum(1 - abs(x), 0),
    "cubic": lambda x: mitchell_netravali(abs(x), 0, 0.5),
    "mitchell": lambda x: mitchell_netravali(abs(x), 1 / 3, 1 / 3),
    "lanczos3": lambda x: np.where(abs(x) < 3, np.sinc(x) * np.sinc(x / 3), 0),
}


def definition(array, sides, name="lanczos3"):
    """Antialiased and half-pixel, as a matrix for each axis in the dictionary `sides`."""
    array = array.astype(np.float64)
    for axis, out in sides.items():
        size = array.shape[axis]
        if out == size:
            continue
        twice = (2 * np.arange(size) + 1) * out - (2 * np.arange(out)[:, None] + 1) * size
        weights = KERNELS[name](twice / (2 * max(size, out))).astype(np.float64)
        weights /= weights.sum(1, keepdims=True)
        array = np.moveaxis(np.tensordot(weights, array, (1, axis)), 0, axis)
    return array


NUMPY_BORDERS = {"clamp": "edge", "reflect": "symmetric", "mirror": "reflect", "wrap": "wrap"}


def convolve(array, kernel, border="clamp"):
    """Of equal rank. scipy.ndimage's reflect is wrong for kernels larger than the array."""
    widths = [((side - 1) // 2, side // 2) for side in kernel.shape]
    array = array.astype(np.float64)
    if border in NUMPY_BORDERS:
        padded = np.pad(array, widths, NUMPY_BORDERS[border])
    else:
        padded = np.pad(array, widths, constant_values=float(border.partition(":")[2] or 0))
    return scipy.signal.fftconvolve(padded, kernel.astype(np.float64), "valid")


SCIPY_BORDERS = {"clamp": "nearest", "constant": "grid-constant", "wrap": "grid-wrap"}
SPLINE_ORDERS = {"nearest": 0, "linear": 1, "bspline": 3}


def positions(backward, shape):
    """Where a matrix on x, y, z, 1 sends each output, slowest axis first."""
    axes = len(shape)
    points = np.tensordot(backward, [*np.indices(shape)[::-1], np.ones(shape)], 1)
    return (points[:axes] / (points[axes] if len(points) > axes else 1))[::-1]


def sample(array, at, name="linear", border="constant", widening=1):
    """SciPy's splines. Any other filter is made of SciPy's nearest samples, and may be widened by
    a factor for each axis."""
    mode, _, value = border.partition(":")
    options = {"mode": SCIPY_BORDERS.get(mode, mode), "cval": float(value or 0)}
    array = array.astype(np.float64)
    if name in SPLINE_ORDERS and np.all(widening == 1):
        return scipy.ndimage.map_coordinates(array, at, order=SPLINE_ORDERS[name], **options)
    reach = int(np.ceil(np.max(widening) * {"linear": 1, "cubic": 2, "lanczos3": 3}[name]))
    total = weights = 0
    for offset in itertools.product(range(1 - reach, reach + 1), repeat=array.ndim):
        taps = np.array([np.floor(along) + step for along, step in zip(at, offset, strict=True)])
        weight = KERNELS[name]((taps - at) / widening).prod(0)
        total += weight * scipy.ndimage.map_coordinates(array, taps, order=0, **options)
        weights += weight
    return total / weights


VECTOR_TYPES = {
    "fvecs": "<f4",
    "bvecs": "u1",
    "ivecs": "<i4",
    "fbin": "<f4",
    "u8bin": "u1",
    "i8bin": "i1",
    "ibin": "<i4",
}


def vector_bytes(rows, extension):
    rows = rows.astype(VECTOR_TYPES[extension])
    if extension.endswith("bin"):
        return np.array(rows.shape, "<u4").tobytes() + rows.tobytes()
    return b"".join(len(row).to_bytes(4, "little") + row.tobytes() for row in rows)


def keep_alpha(pixels, linear_filter):
    """Each neighbour differs from a pixel by as much as its share of that pixel's alpha allows."""
    colours, alpha = pixels[..., :-1].astype(float), pixels[..., -1:].astype(float)
    differences = linear_filter(colours * alpha) - colours * linear_filter(alpha)
    flat = colours * linear_filter(np.ones_like(alpha))
    return np.dstack([np.where(alpha > 0, flat + differences / np.maximum(alpha, 1), 0), alpha])
