"""make_wheel.py PREFIX VERSION OUTPUT: packs a relocatable installation as a wheel.

pip copies a wheel's data into the environment's own prefix, so the executable lands on the path
with no Python launcher to slow its start. auditwheel decides which systems the wheel is for.
"""

import platform
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from pyproject_metadata import StandardMetadata
from wheel.wheelfile import WheelFile

ROOT = Path(__file__).parents[1]


def write_metadata(folder: Path, version: str) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    project |= {"version": version, "dynamic": []}
    metadata = StandardMetadata.from_pyproject({"project": project}, ROOT)
    (folder / "licenses").mkdir(parents=True)
    (folder / "METADATA").write_bytes(bytes(metadata.as_rfc822()))
    for name in project["license-files"]:
        shutil.copy(ROOT / name, folder / "licenses")


def pack(tree: Path, name: str, system: str, folder: Path) -> Path:
    tag = f"py3-none-{system}"
    (tree / f"{name}.dist-info/WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: gpuproc\nRoot-Is-Purelib: false\nTag: {tag}\n"
    )
    path = folder / f"{name}-{tag}.whl"
    with WheelFile(path, "w") as wheel:
        wheel.write_files(str(tree))
    return path


def audited_platform(wheel: Path) -> str:
    report = subprocess.check_output([sys.executable, "-m", "auditwheel", "show", wheel], text=True)
    system = report.split('"')[1]
    if not system.startswith("manylinux"):
        sys.exit(report)
    return system


def main(prefix: str, version: str, output: str) -> None:
    name = f"gpuproc-{version}"
    with tempfile.TemporaryDirectory() as work:
        tree = Path(work, "tree")
        shutil.copytree(prefix, tree / f"{name}.data/data")
        write_metadata(tree / f"{name}.dist-info", version)
        draft = pack(tree, name, "linux_" + platform.machine(), Path(work))
        print(pack(tree, name, audited_platform(draft), Path(output)))


if __name__ == "__main__":
    main(*sys.argv[1:])
