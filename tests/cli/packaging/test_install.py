"""What Meson installs, and the packages that are made of it."""

import os
import pty
import re
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT, SUBCOMMANDS, executable

pytestmark = pytest.mark.heavy


def output(*command, **options):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def build():
    if not (executable().parent / "meson-info").is_dir():
        pytest.skip("gpuproc is not in the folder where it was built")
    return executable().parent


@pytest.fixture(scope="module")
def installed(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    output("meson", "install", "-C", build, "--no-rebuild", "--destdir", folder)
    return next(folder.rglob("bin/gpuproc")).parents[1]


@pytest.fixture(scope="module")
def packages(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    for tool in ["dpkg-shlibdeps", "patchelf"]:
        output(tool, "--version")
    kinds = ["tarball", "deb", "wheel"]
    env = os.environ | {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
    paths = output(ROOT / "packaging/package.sh", build, folder, *kinds, env=env).splitlines()
    return dict(zip(kinds, paths, strict=True))


def check_prefix(run, prefix):
    """It runs every subcommand, and has its documents."""
    spy = run.folder / "spy" / "gpuproc"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$1" >>"$0.log"\nexec "{prefix}/bin/gpuproc" "$@"\n')
    spy.chmod(0o755)
    env = {"PATH": f"{spy.parent}:/usr/bin:/bin"}
    output(ROOT / "packaging/every_subcommand.sh", run.folder / "results", env=env)
    assert set(spy.with_suffix(".log").read_text().split()) == set(SUBCOMMANDS)
    for name in ["CHANGELOG.md", "LICENSE", "NOTICE.md", "README.md", "docs/schemas/report.json"]:
        assert (prefix / "share/doc/gpuproc" / name).read_text() == (ROOT / name).read_text()


def check_relocated(run, prefix):
    """It also brings its libraries and their licences."""
    check_prefix(run, prefix)
    found = re.findall(r"(\S+)\.so\S* => (.*) \(", output("ldd", prefix / "bin" / "gpuproc"))
    foreign = {name for name, path in found if not path.startswith(str(prefix))}
    assert {"libc"} <= foreign <= {"libc", "libm", "libresolv", "libgcc_s"}
    folder = prefix / "share/doc/gpuproc/licenses"
    licences = " ".join(os.listdir(folder))
    for name in ["tiff", "stb", "jpeg", "png", "webp", "zlib", "deflate", "zstd", "lzma", "cjson"]:
        assert name in licences
    assert "LGPL-2" in licences  # for libexif
    if ".nv_fatbin" in output("readelf", "--sections", "--wide", run.path):
        assert "End User License Agreement" in (folder / "cuda-runtime").read_text()
        assert "Redistributions in binary form" in (folder / "cub").read_text()


def test_meson_install(run, installed):
    check_prefix(run, installed)


def test_the_tarball(run, packages):
    (prefix := run.folder / "moved here").mkdir()
    output("tar", "-x", "-f", packages["tarball"], "-C", prefix, "--strip-components=1")
    check_relocated(run, prefix)


def test_the_wheel(run, packages):
    assert "-py3-none-manylinux_" in packages["wheel"]
    output(sys.executable, "-m", "venv", "--without-pip", prefix := run.folder / "an environment")
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin/python"]
    output(*pip, "install", "--no-index", packages["wheel"])
    check_relocated(run, prefix)
    output(*pip, "uninstall", "--yes", "gpuproc")
    assert not [path for path in prefix.rglob("*gpuproc*") if path.is_file()]


def test_the_deb_depends_on_its_libraries(run, packages):
    output("dpkg-deb", "--extract", packages["deb"], run.folder / "root")
    check_prefix(run, run.folder / "root" / "usr")
    depends = re.findall(
        r"(?:^|, )([^ ,\n]+)", output("dpkg-deb", "-f", packages["deb"], "Depends")
    )
    provided = {os.path.basename(file) for file in output("dpkg", "-L", *depends).splitlines()}
    needed = re.findall(r"NEEDED.*\[(.*)\]", output("readelf", "-d", run.path))
    assert {"libc.so.6"} < set(needed) <= provided


def test_the_man_page_has_every_option(run, installed):
    page = installed / "share/man/man1/gpuproc.1"
    text = re.sub(".\b", "", output("mandoc", "-Tascii", "-Werror,stop", page))
    for subcommand in SUBCOMMANDS:
        assert run.options(subcommand) <= set(re.findall(r"--[a-z-]+", text))
    assert 'gpuproc convolve scan.png --kernel "1,2,1;2,4,2;1,2,1"' in text


# What is typed before the tab key, and the word that it must then end with.
COMPLETIONS = {
    "convo": "convolve",
    "--ver": "--version",
    "resize --no-en": "--no-enlarge",
    "resize --recu": "--recursive",
    "resize a.png --filter lan": "lanczos3",
    "resize --filter=mit": "--filter=mitchell",
    "resize --scale 2 pho": "photo.jpg",
    "resize --size pho": "pho",
    "resize -o pho": "photo.jpg",
    "resize --then wa": "warp",
    "resize --then warp --filter b": "bspline",
    "resize --then=warp --rot": "--rotate",
    "resize --then warp --no-en": "--no-en",
    "convolve --kernel sha": "sharpen",
    "convolve --kernel gau": "gaussian:",
    "convolve --kernel pho": "photo.jpg",
    "compare --min-p": "--min-psnr",
    "compare --then": "--then",
    "devices pho": "pho",
}

SHELLS = {
    "bash": ("--norc", "source '{}/bash-completion/completions/gpuproc'"),
    "zsh": ("-f", "fpath+=('{}/zsh/site-functions'); autoload compinit; compinit -uD"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_completion_at_a_terminal(installed, tmp_path, shell):
    (tmp_path / "photo.jpg").touch()
    flag, setup = SHELLS[shell]
    lines = [
        setup.format(installed / "share"),
        'gpuproc() { printf "%s\\n" "${@: -1}" >>.words; }',
        *(f"gpuproc {typed}\t" for typed in COMPLETIONS),
        "exit\n",
    ]
    screen, terminal = pty.openpty()
    os.write(screen, "\n".join(lines).encode())
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TERM": "dumb"}
    streams = {"stdin": terminal, "stderr": terminal, "start_new_session": True}
    output(shell, flag, "-i", cwd=tmp_path, env=env, timeout=60, **streams)
    os.close(screen)
    os.close(terminal)
    words = [word.rstrip("=") for word in (tmp_path / ".words").read_text().split()]
    assert dict(zip(COMPLETIONS, words, strict=True)) == COMPLETIONS


def test_completion_in_fish(installed, tmp_path):
    (tmp_path / "photo.jpg").touch()
    script = "source $argv[1]; for typed in $argv[2..]; echo (complete -C $typed)[1]; end"
    file = installed / "share/fish/vendor_completions.d/gpuproc.fish"
    lines = [f"gpuproc {typed}" for typed in COMPLETIONS]
    offers = output("fish", "--no-config", "-c", script, file, *lines, cwd=tmp_path).splitlines()
    words = [o.split("\t")[0] or line.split()[-1] for o, line in zip(offers, lines, strict=True)]
    assert dict(zip(COMPLETIONS, words, strict=True)) == COMPLETIONS
