"""Scripts keep working from release to release: options and JSON fields are only ever added.

A line of tests/frozen/options.txt is a subcommand, or `run` for every operation, then an option and
values that it takes. The schemas in docs/schemas/ hold the fields.
"""

import json
import re

import numpy as np
import pytest
from conftest import OPERATIONS, ROOT, SUBCOMMANDS
from pictures import fill, jpeg, noise
from PIL import Image

FROZEN = [line.split() for line in (ROOT / "tests/frozen/options.txt").read_text().splitlines()]


def frozen_options(subcommand):
    owners = [subcommand, "run"] if subcommand in OPERATIONS else [subcommand]
    return [line[1:] for line in FROZEN if line[0] in owners]


@pytest.mark.parametrize("subcommand", SUBCOMMANDS)
def test_the_frozen_options_are_taken(run, subcommand):
    """Options are parsed in order, so --help is reached only if those before it are good."""
    for option, *values in frozen_options(subcommand):
        words = [word for value in values for word in (option, value)] or [option]
        assert run(subcommand, *words, "--help").stdout.startswith(b"Usage: gpuproc ")


@pytest.mark.parametrize("subcommand", SUBCOMMANDS)
def test_every_option_is_frozen(run, subcommand):
    frozen = {line[0] for line in frozen_options(subcommand) if line[0].startswith("--")}
    assert run.options(subcommand) == frozen


def test_the_subcommands(run):
    assert re.findall(r"^  (\w+)  ", run("--help").stdout.decode(), re.MULTILINE) == SUBCOMMANDS


def closed(schema):
    """The published schemas leave room for later fields; today's must all be in them."""
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if schema.get("type") == "object" else {}
    return {key: closed(value) for key, value in schema.items()} | extra


def validate(text, name):
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads((ROOT / "docs" / "schemas" / f"{name}.json").read_text())
    jsonschema.validate(document := json.loads(text), closed(schema))
    return document


@pytest.mark.parametrize(
    "file", sorted((ROOT / "tests/frozen/json").glob("*/*.json")), ids=lambda file: file.name
)
def test_what_earlier_releases_wrote_is_valid(file):
    assert validate(file.read_text(), file.stem.partition("-")[0])


@pytest.fixture
def mixed(tmp_path, rng):
    good = jpeg(noise(rng, 40, 30))
    fill(tmp_path / "a", {"good.jpg": good, "cut.jpg": good[:400], "notes.txt": b"hello"})
    fill(tmp_path / "b", {"good.jpg": good, "cut.jpg": good, "extra.jpg": good})


def check_reports(program, options):
    command = f"resize a --size 8x8 --then convolve --kernel sharpen {options} --report - -o"
    for output in ["out/", "all.npy --stack --drop-failed"]:
        report = validate(program(f"{command} {output}", status=3).stdout, "report")
        assert [file["status"] for file in report["files"]] == ["failed", "ok", "skipped"]


def test_the_report(run, mixed):
    check_reports(run, "")


def test_the_report_of_a_gpu(gpu, mixed):
    check_reports(gpu, gpu.decoder)


def test_the_report_of_compare(run, mixed):
    for value, folder in enumerate("ab"):
        Image.new("L", (3, 2), value).save(run.folder / folder / "other.png")
    report = validate(run("compare a b --diff d/ --report -", status=3).stdout, "compare")
    assert {file["status"] for file in report["files"]} == {"ok", "different", "failed", "skipped"}


def test_info_and_devices(run, sample):
    np.save(run.folder / "v.npy", np.zeros((5, 6, 7), "f4"))
    run("resize v.npy --layout dhw --scale 1 -o v.nii")
    assert len(validate(run("info --json v.npy v.nii gone", sample, status=3).stdout, "info")) == 4
    assert validate(run("devices --json").stdout, "devices")["cpu"]["threads"] >= 1
