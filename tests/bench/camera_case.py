"""What EXIF and a Display P3 profile cost in a folder of photographs."""

import argparse
import io
import struct
from pathlib import Path

import folder_cases
import numpy as np
import photographs
from PIL import Image, ImageCms
from program import scratch_folder

NAME = "folder-camera"
FILES = 4000
THUMBNAILS = ["resize", "--size", "1024x768", "--device=auto"]
TARGETS = {"kept": 0.9, "--colour srgb": 0.8}  # of the rate on files with neither
P3_PRIMARIES = {
    b"rXYZ": (0.51512, 0.24120, -0.00105),
    b"gXYZ": (0.29198, 0.69225, 0.04189),
    b"bXYZ": (0.15710, 0.06657, 0.78407),
}


def display_p3() -> bytes:
    """It is sRGB with other primaries."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for tag, xyz in P3_PRIMARIES.items():
        at = struct.unpack_from(">I", profile, profile.index(tag) + 4)[0] + 8
        struct.pack_into(">3i", profile, at, *(round(value * 65536) for value in xyz))
    return bytes(profile)


def camera_segments() -> bytes:
    """The APP segments of a phone's photograph, with a location and a maker note."""
    exif = Image.Exif()
    exif.update({0x10F: "Maker", 0x110: "Model", 0x112: 1, 0x132: "2026:01:02 03:04:05"})
    exif[0x8769] = {0x829A: 0.01, 0x829D: 1.8, 0x8827: 100, 0x9003: "2026:01:02 03:04:05"}
    exif[0x8769] |= {0x927C: np.random.default_rng(1).bytes(12000), 0xA431: "12345"}
    exif[0x8825] = {1: "N", 2: (51.0, 30.0, 1.0), 3: "E", 4: (0.0, 7.0, 2.0)}
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, "JPEG", exif=exif, icc_profile=display_p3())
    whole = file.getvalue()
    return whole[whole.index(b"\xff\xe1") : whole.rindex(b"\xff\xdb\x00\x43\x00")]


def tagged_copies(files: list[Path], folder: Path) -> list[Path]:
    folder.mkdir()
    segments = camera_segments()
    copies = [folder / file.name for file in files]
    for i, copy in enumerate(copies):
        if i < photographs.DISTINCT:
            content = files[i].read_bytes()
            copy.write_bytes(content[:2] + segments + content[2:])
        else:
            copy.hardlink_to(copies[i % photographs.DISTINCT])
    return copies


def run(options: argparse.Namespace) -> tuple[dict[str, float], bool]:
    """Returns files a second, and whether they meet the targets. A baseline does the plain ones."""
    arguments = [*THUMBNAILS, f"--threads={options.threads}"]
    with scratch_folder() as root:
        album = photographs.LARGE
        plain = photographs.make_linked(root / "in", album, options.photographs, options.threads)
        tagged = tagged_copies(plain[:FILES], root / "tagged")
        ways = {
            "plain": ([options.baseline or options.gpuproc, *arguments], plain[:FILES]),
            "kept": ([options.gpuproc, *arguments], tagged),
            "--colour srgb": ([options.gpuproc, *arguments, "--colour", "srgb"], tagged),
        }
        rates = dict.fromkeys(ways, 0.0)
        for _ in range(options.rounds):
            for name, (command, files) in ways.items():
                seconds = folder_cases.time_gpuproc(command, files, root)
                rates[name] = max(rates[name], FILES / seconds)
                with Image.open(root / "out" / files[0].name) as result:
                    assert ("icc_profile" in result.info) == (name == "kept")
                    assert bool(result.getexif()) == (name != "plain")
    print(f"{NAME}: {FILES} files, {rates['plain']:.0f} a second without metadata")
    shares = {name: rates[name] / rates["plain"] for name in TARGETS}
    for name, share in shares.items():
        verdict = "met" if share >= TARGETS[name] else "MISSED"
        print(f"  {name} {rates[name]:.0f}/s, {share:.0%}; target {TARGETS[name]:.0%}: {verdict}")
    return rates, all(shares[name] >= target for name, target in TARGETS.items())
