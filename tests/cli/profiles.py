"""ICC profiles for the tests, written from the specification (ICC.1:2001-04)."""

import itertools
import struct

import numpy as np

D50 = np.array([0.9642, 1, 0.8249])
BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
SRGB_XY = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
P3_XY = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
ADOBE_XY = (0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
BT2020_XY = (0.708, 0.292, 0.170, 0.797, 0.131, 0.046)


def srgb_to_linear(x):
    return np.where(x <= 0.04045, x / 12.92, ((np.maximum(x, 0) + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(x):
    x = np.clip(x, 0, 1)
    return np.where(x <= 0.0031308, x * 12.92, 1.055 * x ** (1 / 2.4) - 0.055)


def to_xyz(xy):
    """From linear RGB with these primaries and a D65 white, to XYZ under D50."""
    x, y = np.reshape(xy, (3, 2)).T
    corners = np.array([x / y, np.ones(3), (1 - x - y) / y])
    white = np.array([0.3127, 0.3290, 1 - 0.3127 - 0.3290]) / 0.3290
    adapt = np.linalg.inv(BRADFORD) @ np.diag(BRADFORD @ D50 / (BRADFORD @ white)) @ BRADFORD
    return adapt @ (corners * np.linalg.solve(corners, white))


def fixed(values):
    return np.rint(np.asarray(values) * 65536).astype(">i4").tobytes()


def words(values):
    return np.rint(np.clip(values, 0, 1) * 65535).astype(">u2").tobytes()


def curve(gamma):
    """A power, or a table of sRGB's curve for None."""
    if gamma:
        return b"curv" + struct.pack(">IIH2x", 0, 1, round(gamma * 256))
    return b"curv" + struct.pack(">II", 0, 1024) + words(srgb_to_linear(np.linspace(0, 1, 1024)))


def assemble(kind, space, connection, tags):
    tags = {b"wtpt": b"XYZ \0\0\0\0" + fixed(D50), **tags}
    table, body = struct.pack(">I", len(tags)), b""
    for name, content in tags.items():
        table += name + struct.pack(">II", 132 + 12 * len(tags) + len(body), len(content))
        body += content + bytes(-len(content) % 4)
    head = struct.pack(">III", 128 + len(table) + len(body), 0, 0x02200000)
    head += kind + space + connection + bytes(12) + b"acsp" + bytes(28) + fixed(D50)
    return head.ljust(128, b"\0") + table + body


def matrix(xy, gamma=None):
    tags = {}
    for letter, column in zip("rgb", to_xyz(xy).T, strict=True):
        tags[f"{letter}XYZ".encode()] = b"XYZ \0\0\0\0" + fixed(column)
        tags[f"{letter}TRC".encode()] = curve(gamma)
    return assemble(b"mntr", b"RGB ", b"XYZ ", tags)


def grey(gamma):
    return assemble(b"mntr", b"GRAY", b"XYZ ", {b"kTRC": curve(gamma)})


def table(inputs, side, function):
    """A lut16Type with straight curves."""
    nodes = function(np.array(list(itertools.product(np.linspace(0, 1, side), repeat=inputs))))
    outputs = nodes.shape[1]
    head = b"mft2" + struct.pack(">IBBBx", 0, inputs, outputs, side) + fixed(np.eye(3))
    return (
        head
        + struct.pack(">HH", 2, 2)
        + words([0, 1] * inputs)
        + words(nodes)
        + words([0, 1] * outputs)
    )


def to_lab(light, xy):
    """As version 2 codes it, from 0 to 1."""
    ratio = light @ to_xyz(xy).T / D50
    x, y, z = np.where(ratio > (6 / 29) ** 3, np.cbrt(ratio), ratio * 841 / 108 + 4 / 29).T
    lab = [(116 * y - 16) * 2.55, 500 * (x - y) + 128, 200 * (y - z) + 128]
    return np.transpose(lab) * 256 / 65535


def from_lab(coded, xy):
    lightness, a, b = coded.T * 65535 / 256
    y = (lightness / 2.55 + 16) / 116
    f = np.transpose([y + (a - 128) / 500, y, y - (b - 128) / 200])
    return np.where(f > 6 / 29, f**3, (f - 4 / 29) * 108 / 841) * D50 @ np.linalg.inv(to_xyz(xy)).T


def scanner():
    """RGB by a table, which no matrix could stand in for."""
    forwards = table(3, 9, lambda rgb: to_lab(rgb**1.8 * (0.8 + 0.2 * rgb[:, [1, 2, 0]]), P3_XY))
    return assemble(b"scnr", b"RGB ", b"Lab ", {b"A2B0": forwards, b"A2B1": forwards})


def press():
    """CMYK with impure inks, and a black that is not black."""
    absorbed = np.array([[0.95, 0.55, 0.12], [0.15, 0.95, 0.7], [0.02, 0.1, 0.95], [0.96] * 3])

    def printed(inks):
        return to_lab(np.prod(1 - inks[:, :, None] * absorbed, axis=1) ** 1.2, SRGB_XY)

    def separated(lab):
        inks = 1 - linear_to_srgb(from_lab(lab, SRGB_XY))
        return np.column_stack([inks, inks.min(axis=1) ** 2])

    forwards, backwards = table(4, 5, printed), table(3, 9, separated)
    tags = {b"A2B0": forwards, b"A2B1": forwards, b"B2A0": backwards, b"B2A1": backwards}
    return assemble(b"prtr", b"CMYK", b"Lab ", tags)


SRGB = matrix(SRGB_XY)
P3 = matrix(P3_XY)
ADOBE = matrix(ADOBE_XY, 563 / 256)
