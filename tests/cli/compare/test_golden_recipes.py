"""The recipes for golden tests, in a small project whose renderer first agrees and then changes."""

import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from conftest import ROOT
from scenes import render

RECIPES = ROOT / "recipes" / "golden"


class Project:
    def __init__(self, run):
        self.folder = run.folder
        (run.folder / "bin").mkdir()
        (run.folder / "bin/gpuproc").symlink_to(run.path)
        self.env = run.env | {"PATH": f"{run.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        script = run.folder / "render.sh"
        script.write_text('#!/bin/sh\nmkdir -p "$1" && cp "$(dirname "$0")/sky.png" "$1"\n')
        script.chmod(0o755)
        self.draw(1)

    def draw(self, seed):
        render(seed).save(self.folder / "sky.png")

    def passes(self, *command):
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True)
        print(done.stdout.decode(), done.stderr.decode())
        return done.returncode == 0

    def go_through_a_change(self, test, update, page):
        assert not self.passes(*test)  # There is no golden yet.
        assert self.passes(*update)
        assert self.passes(*test)
        self.draw(2)
        assert not self.passes(*test)
        assert "pixels look different" in (self.folder / page).read_text()
        assert self.passes(*update)
        assert self.passes(*test)


@pytest.fixture
def project(run):
    return Project(run)


def test_pytest(project):
    shutil.copy(RECIPES / "conftest.py", project.folder)
    (project.folder / "test_sky.py").write_text(
        "from pathlib import Path\n"
        "def test_sky(golden):\n"
        "    golden(Path('sky.png'), '--perceptual')\n"
    )
    test = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
    project.go_through_a_change(test, [*test, "--update-goldens"], "golden-failures/sky.png.html")


def test_meson(project):
    if not shutil.which("meson"):
        pytest.skip("Meson is not installed")
    shutil.copy(RECIPES / "meson.build", project.folder)
    assert project.passes("meson", "setup", "build")
    project.go_through_a_change(
        ["meson", "test", "-C", "build"],
        ["meson", "compile", "-C", "build", "update-goldens"],
        "build/report.html",
    )


def service(project, name, schema):
    """The file, once it has passed the service's own schema. The services cannot run here."""
    pytest.importorskip("check_jsonschema")
    check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", schema]
    assert project.passes(*check, RECIPES / name)
    return pytest.importorskip("yaml").safe_load((RECIPES / name).read_text())


def check_script(project, lines, artefacts):
    test = ["bash", "-e", "-c", "\n".join(lines)]
    update = ["bash", "-e", "-c", "\n".join(lines) + " --update"]
    project.go_through_a_change(test, update, "report.html")
    assert all((project.folder / path).exists() for path in artefacts)


def test_github_actions(project):
    steps = service(project, "github-actions.yml", "github-workflows")["jobs"]["golden"]["steps"]
    check_script(project, [step["run"] for step in steps[2:-1]], steps[-1]["with"]["path"].split())


def test_gitlab_ci(project):
    job = service(project, "gitlab-ci.yml", "gitlab-ci")["golden"]
    check_script(project, job["script"], job["artifacts"]["paths"])
    results = ElementTree.parse(project.folder / job["artifacts"]["reports"]["junit"])
    assert [case.get("name") for case in results.iter("testcase")] == ["sky.png"]
