"""Fixtures that run the executable as a user would."""

import contextlib
import functools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
OPERATIONS = ["convert", "resize", "convolve", "deconvolve", "warp", "encode", "residual"]
OPERATIONS += ["kmeans", "nearest"]
SUBCOMMANDS = [*OPERATIONS, "batch", "compare", "info", "devices"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In a parallel run, the tests that take gigabytes go one at a time."""
    for item in items:
        if item.get_closest_marker("heavy"):
            item.add_marker(pytest.mark.xdist_group("heavy"))


def executable():
    if "GPUPROC" in os.environ:
        return Path(os.environ["GPUPROC"]).resolve()
    bundled = ROOT / "bin" / "gpuproc"
    return bundled if bundled.exists() else ROOT / "build" / "gpuproc"


@functools.cache
def why_no_gpu():
    why = json.loads(subprocess.check_output([executable(), "devices", "--json"]))["cuda_error"]
    if why and os.environ.get("GPUPROC_REQUIRE_GPU", "") not in ("", "0"):
        pytest.fail(f"GPUPROC_REQUIRE_GPU is set, but there is no GPU: {why}", pytrace=False)
    return why


def all_shown(screen):
    """Of a terminal whose other end is closed. One read may come before the last bytes do."""
    shown = b""
    with contextlib.suppress(OSError):
        while more := os.read(screen, 1 << 16):
            shown += more
    os.close(screen)
    return shown


class Gpuproc:
    def __init__(self, folder, device):
        self.folder = folder
        self.device = device
        self.path = executable()
        self.env = {**os.environ, "GPUPROC_DEVICE": device}

    def __call__(self, command, *more, status=0, warns=False, **options):
        """Runs `command`, split at spaces, then `more`. Only errors and warnings are printed."""
        options.setdefault("env", self.env)
        options.setdefault("stdout", subprocess.PIPE)
        arguments = [self.path, *command.split(), *more]
        done = subprocess.run(arguments, cwd=self.folder, stderr=subprocess.PIPE, **options)
        assert done.returncode == status, done.stderr
        assert (done.stderr == b"") == (status < 2 and not warns), done.stderr
        return done

    def fails(self, status, command, *more, **options):
        """Returns the message, having checked that nothing was left behind."""
        before = set(self.folder.rglob("*"))
        done = self(command, *more, status=status, **options)
        assert set(self.folder.rglob("*")) == before
        assert not done.stdout
        return done.stderr.decode()

    def load(self, source, options="--scale 1"):
        """The samples that `resize` makes of a file."""
        self(f"resize {options} -o result.npy", source)
        return np.load(self.folder / "result.npy")

    def resize(self, array, options):
        np.save(self.folder / "input.npy", array)
        return self.load("input.npy", options)

    def file_for(self, value, name):
        """Saves an array; anything else already is an argument."""
        if not isinstance(value, np.ndarray):
            return value
        np.save(self.folder / name, value)
        return name

    def convolve(self, source, kernel, options=""):
        """`source` is an array or a file, and `kernel` an array or what --kernel takes."""
        arguments = self.file_for(kernel, "kernel.npy"), self.file_for(source, "input.npy")
        self(f"convolve {options} -o result.npy --report report.json --kernel", *arguments)
        return np.load(self.folder / "result.npy")

    def warp(self, source, options, *more):
        """Each of `source` and `more` is an array or an argument."""
        more = [self.file_for(value, f"operand{i}.npy") for i, value in enumerate(more)]
        source = self.file_for(source, "input.npy")
        self(f"warp -o result.npy --report report.json {options}", *more, source)
        return np.load(self.folder / "result.npy")

    def encode(self, source, options):
        self(f"encode -o result.npy {options}", self.file_for(source, "input.npy"))
        return np.load(self.folder / "result.npy")

    def residual(self, source, centroids, options, *more):
        more = [self.file_for(value, f"operand{i}.npy") for i, value in enumerate(more)]
        files = self.file_for(source, "input.npy"), self.file_for(centroids, "centroids.npy")
        self("residual -o result.npy", files[0], "--centroids", files[1], *options.split(), *more)
        return np.load(self.folder / "result.npy")

    def assign(self, source, centroids, options=""):
        """The residuals and the ids."""
        result = self.residual(source, centroids, f"--ids-out ids.npy {options}")
        return result, np.load(self.folder / "ids.npy")

    def options(self, subcommand):
        """The long ones that its --help lists."""
        text = self(f"{subcommand} --help").stdout.decode()
        return set(re.findall(r"(?:^  (?:-\w, )?|\[)(--[a-z-]+)", text, re.MULTILINE))

    def report(self):
        return json.loads((self.folder / "report.json").read_text())


@pytest.fixture
def run(tmp_path):
    """On the CPU, for what does not depend on the device."""
    return Gpuproc(tmp_path, "cpu")


@pytest.fixture(params=["cpu", "cuda"])
def each(request, tmp_path):
    """On each device."""
    if request.param == "cuda" and why_no_gpu():
        pytest.skip(f"no GPU: {why_no_gpu()}")
    return Gpuproc(tmp_path, request.param)


@pytest.fixture
def simulated(tmp_path):
    """With the CPU standing in for a GPU; see tests/simulated."""
    program = Gpuproc(tmp_path, "cuda")
    folder = program.path.parent
    program.path = (folder if folder.name == "bin" else folder / "tests") / "gpuproc-simulated"
    if not program.path.exists():
        pytest.skip("gpuproc-simulated was not built")
    return program


@pytest.fixture(params=["simulated", "cuda"])
def gpu(request, tmp_path):
    """On a simulated GPU, and on a real one. `decoder` is the option that has it decode JPEGs."""
    if request.param == "simulated":
        program = request.getfixturevalue("simulated")
    elif why := why_no_gpu():
        pytest.skip(f"no GPU: {why}")
    else:
        program = Gpuproc(tmp_path, "cuda")
    program.decoder = "--jpeg-decoder cuda"
    return program


@pytest.fixture
def rng():
    return np.random.default_rng(2026)


@pytest.fixture
def sample():
    return ROOT / "data" / "sample.jpg"


@pytest.fixture
def corpus():
    folder = Path(os.environ.get("GPUPROC_CORPUS", ROOT.parent / "shared" / "corpus")).resolve()
    if not folder.is_dir():
        pytest.skip("no corpus of public files; set GPUPROC_CORPUS")
    return folder / "formats"


@pytest.fixture
def volumes(corpus):
    return corpus.parent / "volumes"


@pytest.fixture
def sitk():
    return pytest.importorskip("SimpleITK")


@pytest.fixture
def tifffile():
    pytest.importorskip("imagecodecs")
    return pytest.importorskip("tifffile")


@pytest.fixture
def nibabel():
    return pytest.importorskip("nibabel")


@pytest.fixture
def transformix(run, sitk):
    """Applies an elastix file with both programs, and compares the results."""
    if not shutil.which("transformix"):
        pytest.skip("transformix is not installed")

    from test_transforms import assert_same_image

    def compare(source, parameters):
        (run.folder / "theirs").mkdir(exist_ok=True)
        command = ["transformix", "-in", source, "-tp", parameters, "-out", "theirs"]
        done = subprocess.run(command, cwd=run.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
        run("warp -o ours.mha", source, "--transform", parameters)
        assert_same_image(
            sitk, *(sitk.ReadImage(run.folder / name) for name in ("ours.mha", "theirs/result.mhd"))
        )

    return compare
