"""licences.py BUILD FOLDER [LIBRARY...]: copies the licences of what a package holds into FOLDER.

That is the code which is linked into the program, and the shared libraries that are named.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

LINKED_IN = ["libstb-dev", "libtiff-dev"]


def output(*command: str) -> str:
    return subprocess.check_output(command, text=True, stderr=subprocess.STDOUT)


def copy_debian_licence(package: str, folder: Path) -> None:
    text = Path("/usr/share/doc", package, "copyright").read_text()
    (folder / package).write_text(text)
    # Debian's notices point to these long licences, and do not quote them.
    for name in re.findall(r"common-licenses/(LGPL-[\d.]*\d|Apache-2\.0)", text):
        shutil.copyfile(Path("/usr/share/common-licenses", name), folder / name)


def copy_conda_licence(library: Path, folder: Path) -> None:
    prefix = library.parents[1]
    records = (json.loads(file.read_text()) for file in (prefix / "conda-meta").glob("*.json"))
    [record] = [r for r in records if str(library.relative_to(prefix)) in r["files"]]
    if re.search(r"(?<!L)GPL", record["license"]):
        sys.exit(f"{library} is under {record['license']}, and may not be packaged")
    name = f"{record['name']}-{record['version']}"
    shutil.copytree(
        Path(record["link"]["source"], "info/licenses"), folder / name, dirs_exist_ok=True
    )


def copy_cuda_licences(nvcc: str, folder: Path) -> None:
    [top] = re.findall(r"^#\$ TOP=(.*)", output(nvcc, "--dryrun", "-c", "none.cu"), re.MULTILINE)
    toolkit = Path(top)
    # NVIDIA's installer leaves the first, and its wheels the second.
    found = [*toolkit.glob("EULA.txt"), *toolkit.glob("**/nvidia_cuda_runtime*/**/License.txt")]
    if not found:
        sys.exit(f"{toolkit} has no EULA.txt, which must be passed on with the CUDA runtime")
    shutil.copyfile(found[0], folder / "cuda-runtime")
    header = next(toolkit.glob("**/cub/cub.cuh")).read_text()
    (folder / "cub").write_text(header[: header.index("#")])


def main(build: Path, folder: Path, *libraries: Path) -> None:
    folder.mkdir(parents=True)
    for package in LINKED_IN:
        copy_debian_licence(package, folder)
    for library in (library.resolve() for library in libraries):
        if (library.parents[1] / "conda-meta").is_dir():
            copy_conda_licence(library, folder)
        else:  # dpkg may know a library under /lib or under /usr/lib.
            owner = output("dpkg-query", "--search", "*" + str(library).removeprefix("/usr"))
            copy_debian_licence(owner.partition(":")[0], folder)
    if nvcc := re.search(r'[^\s"]*nvcc\b', (build / "compile_commands.json").read_text()):
        copy_cuda_licences(nvcc[0], folder)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
