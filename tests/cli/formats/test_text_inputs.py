"""Kernels, matrices, transforms and file lists, however they were saved."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

SHIFT = """#Insight Transform File V1.0
#Transform 0
Transform: AffineTransform_double_2_2
Parameters: 1.0 0 0 1 -1.0 0
FixedParameters: 0 0
"""
ELASTIX = """// Größe
(Transform "TranslationTransform")
(NumberOfParameters 2)
(TransformParameters -1.0 0.0)
(FixedImageDimension 2)
(Size 4 3)
(FinalBSplineInterpolationOrder 1)
(ResultImagePixelType "float")
"""

# Each moves the picture a pixel to the right.
TEXTS = {
    "convolve in.npy --border constant --kernel": "# Größe\n0 0 0\n0 0 1.0\n0 0 0\n",
    "warp in.npy --matrix": "1.0,0,1\n0,1,0\n",
    "warp in.npy --transform": SHIFT,
    "warp in.npy --filter linear --transform": ELASTIX,
    "warp --translate 1.0,0 --files-from": "größe/😀/in.npy\n",
}


def spellings(text):
    windows = text.replace("\n", "\r\n")
    yield from (text.encode(), windows.encode(), text.rstrip().encode())
    yield from (text.replace("\n", ending).encode() for ending in ("\r", " \t\n"))
    yield ("\n \t\n" + text.replace("\n", "\n\n")).encode()
    yield from (("\ufeff" + windows).encode(code) for code in ("utf-8", "utf-16-le", "utf-16-be"))


def check(run, command, content):
    picture = np.arange(1, 13, dtype="f4").reshape(3, 4)
    (run.folder / "größe" / "😀").mkdir(parents=True, exist_ok=True)
    for name in ("in.npy", "größe/😀/in.npy"):
        np.save(run.folder / name, picture)
    (run.folder / "text").write_bytes(content)
    run(f"{command} text -o out/ --report report.json")
    (file,) = run.report()["files"]
    assert_array_equal(
        np.load(run.folder / file["output"]), np.pad(picture, [(0, 0), (1, 0)])[:, :4]
    )


@pytest.mark.parametrize("command", TEXTS)
def test_line_ends_marks_and_encodings(run, command):
    for content in spellings(TEXTS[command]):
        check(run, command, content)


def test_a_locale_with_decimal_commas_changes_nothing(run):
    if not shutil.which("localedef") or not Path("/usr/share/i18n/locales/de_DE").exists():
        pytest.skip("no sources for locales")
    subprocess.check_call(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", run.folder / "de_DE"])
    run.env |= {"LOCPATH": str(run.folder), "LC_ALL": "de_DE"}
    assert subprocess.check_output(["locale", "decimal_point"], env=run.env) == b",\n"
    for command, text in TEXTS.items():
        check(run, command, text.encode("utf-16"))


@pytest.mark.parametrize(
    "names",
    [
        "a.npy".encode("utf-16-le"),
        "./".encode("utf-16-le"),
        "a.npy\r\n".encode("utf-16-le"),
        "a.npy".encode("utf-16-be"),
        "a.npy\n".encode("utf-32"),
        b"a.npy\0\0",
    ],
)
def test_a_list_with_stray_nuls_touches_nothing(run, names):
    """A list that holds "/" is given without -r, so that a failure here stays in its folder."""
    np.save(run.folder / "a.npy", np.ones((4, 4)))
    (run.folder / "list").write_bytes(names)
    recursive = "" if b"/" in names else "-r"
    message = run.fails(3, f"resize --files-from list {recursive} --scale 0.5 -o out/")
    assert "--files-from list" in message
    assert "NUL" in message


def test_names_between_nuls_may_be_one_letter(run):
    (run.folder / "0").mkdir()
    np.save(run.folder / "0" / "a.npy", np.ones((4, 4)))
    run("resize --files-from - -r --scale 0.5 -o out/", input=b"0\0")
    assert np.load(run.folder / "out" / "0" / "a.npy").shape == (2, 2)
