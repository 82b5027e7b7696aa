"""One JPEG to a thumbnail, beside libvips as a library. Only gpuproc's start-up is counted."""

import argparse
import functools
import statistics
import subprocess
import timeit
from collections.abc import Callable

import command_cases
import libvips
import photographs
from case import installed, judge, skip
from program import scratch_folder

MANY_CORES = 16


def run(
    name: str, album: photographs.Album, target: float, cores: int, options: argparse.Namespace
) -> tuple[dict[str, float], bool]:
    """The target is for so many cores. The programs take turns."""
    if not installed("pyvips"):
        skip(name, "pyvips")
        return {}, True
    with scratch_folder() as root:
        photographs.make_one(root / "in.jpg", album, options.photographs)
        command = [options.gpuproc, "resize", "--size=1024x768", f"--threads={options.threads}"]
        shrink = functools.partial(libvips.thumbnail, (1024, 768))
        ways: dict[str, Callable[[], object]] = {
            "gpuproc": functools.partial(
                subprocess.check_call, [*command, root / "in.jpg", "-o", root / "ours.jpg"]
            ),
            "libvips": functools.partial(
                libvips.convert, shrink, root / "in.jpg", root / "peer.jpg"
            ),
        }
        turns = [
            {who: timeit.timeit(way, number=1) for who, way in ways.items()}
            for _ in range(7 * options.rounds)
        ]
        command_cases.check_photograph(root)
    ms = {who: statistics.median(turn[who] for turn in turns) * 1e3 for who in ways}
    print(f"{name}: {ms['gpuproc']:.1f} ms, libvips {ms['libvips']:.1f} ms")
    if options.threads != cores:
        print(f"  not judged: its target is for {cores} cores")
        return ms, True
    return ms, judge("against libvips", ms["libvips"] / ms["gpuproc"], target)


CASES: dict[str, Callable[[argparse.Namespace], tuple[dict[str, float], bool]]] = {
    name: functools.partial(run, name, album, target, cores)
    for name, album, target, cores in [
        ("photograph", photographs.FINE, 6, MANY_CORES),
        ("photograph-tenfold", photographs.HUGE, 1, 2),
    ]
}
