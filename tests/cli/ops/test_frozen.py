"""Exact results keep their bytes from release to release.

A line of tests/frozen/digests.txt is the 64-bit FNV-1a digest of a result's samples, its dtype and
shape, and the command that makes it. There KIND@DTYPE:SHAPE stands for generated data:

    noise   SplitMix64, seeded with the digest of that whole argument
    holes   the same, with a NaN at every 97th sample
    image   the same as noise, in a PNG
    ids     -1 to 7, over and over
"""

import functools
import shutil

import numpy as np
import pytest
from conftest import OPERATIONS
from frozen_cases import CASES, FOLDER
from PIL import Image

LINES = (FOLDER / "digests.txt").read_text().splitlines()


def digest(data):
    return functools.reduce(
        lambda value, byte: (value ^ byte) * 0x100000001B3 % 2**64, data, 0xCBF29CE484222325
    )


def draw(seed, count, low, high):
    z = np.uint64(seed) + np.arange(1, count + 1, dtype="u8") * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)]:
        z = (z ^ z >> np.uint64(shift)) * np.uint64(factor)
    return low + (z % np.uint64(high - low + 1)).astype("i8")


def generate(argument):
    kind, name, shape = argument.replace("@", ":").split(":")
    dtype = np.dtype(f"{name[0]}{int(name[1:]) // 8}")
    shape = [int(side) for side in shape.split("x")]
    seed, count = digest(argument.encode()), np.prod(shape)
    if kind == "ids":
        values = np.arange(count) % 9 - 1
    elif dtype.kind == "f":
        values = draw(seed, count, -(2**23), 2**23) / 2**23
    else:
        high = min(np.iinfo(dtype).max, 2**30)
        values = draw(seed, count, 0 if dtype.kind == "u" else -high - 1, high)
    samples = values.astype(dtype)
    if kind == "holes":
        samples.view(f"i{dtype.itemsize}")[::97] = -1
    return samples.reshape(shape)


def result_of(program, command):
    """With the arrays that the command names."""
    for transform in FOLDER.glob("*.tfm"):
        shutil.copy(transform, program.folder)
    words, arrays = command.split(), []
    for i, word in enumerate(words):
        if "@" in word:
            arrays.append(generate(word))
            if word.startswith("image"):
                words[i] = f"{i}.png"
                Image.fromarray(arrays[-1]).save(program.folder / words[i])
            else:
                words[i] = program.file_for(arrays[-1], f"{i}.npy")
    program("", *words, "-o", "result.npy", "--report", "report.json")
    assert program.report()["exact"]
    return np.load(program.folder / "result.npy"), arrays


def line_for(result, command):
    kind = f"{result.dtype.kind}{8 * result.itemsize}:{'x'.join(map(str, result.shape))}"
    return f"{digest(result.tobytes()):016x} {kind} {command}"


def assert_near(result, expected):
    """Within the documented accuracy, on the scale of the result."""
    assert result.shape == expected.shape
    error = (1e-3 if result.dtype == "f2" else 1e-5) * np.nanmax(abs(expected))
    if result.dtype.kind != "f":
        limits = np.iinfo(result.dtype)
        expected = np.nan_to_num(expected).clip(limits.min, limits.max)
        error = 1 if result.itemsize <= 2 else error
    np.testing.assert_allclose(result.astype("f8"), expected, rtol=0, atol=error)


@pytest.mark.parametrize("op", OPERATIONS)
def test_the_frozen_results(each, op):
    """Needs no oracle, so it runs wherever the program does."""
    lines = [line for line in LINES if line.split()[2] == op]
    assert lines
    commands = [line.split(" ", 2)[2] for line in lines]
    assert [line_for(result_of(each, command)[0], command) for command in commands] == lines


@pytest.mark.parametrize("command", CASES)
def test_what_is_frozen_is_right(run, command):
    result, arrays = result_of(run, command)
    with np.errstate(invalid="ignore"):
        assert_near(result, CASES[command](*(array.astype("f8") for array in arrays)))
    if (line := line_for(result, command)) not in LINES:
        pytest.fail(f"agrees with its oracle, but digests.txt lacks: {line}", pytrace=False)


def test_every_frozen_command_has_an_oracle():
    assert sorted(line.split(" ", 2)[2] for line in LINES) == sorted(CASES)
