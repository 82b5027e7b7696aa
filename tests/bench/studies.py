"""Figures of gpuproc alone, which have no target: where the FFT pays, what checking it costs, long
signals, scaling with threads, streaming, and PNG's levels."""

import argparse
import functools
import json
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from case import DIVISORS, Array, Case, random_array
from program import kernel_ms, peak_mib, save_inputs, scratch_folder, timed_report

REPEAT = 7
THREADS = (1, 2, 4, 8, 16)
CENTROIDS, WIDTH = 4096, 128

Study = Callable[[argparse.Namespace], dict[str, float]]


@dataclass(frozen=True)
class Shape:
    """One input, whose first axis is shorter on the CPU, and the commands to time on it."""

    shape: tuple[int, ...]
    dtype: str
    commands: Mapping[str, str]
    files: Mapping[str, tuple[int, ...]] = field(default_factory=dict)

    def __call__(self, options: argparse.Namespace) -> dict[str, float]:
        shape = (self.shape[0] // DIVISORS[options.device], *self.shape[1:])
        with scratch_folder() as folder:
            np.save(folder / "in.npy", random_array(shape, np.dtype(self.dtype)))
            for file, sides in self.files.items():
                array = np.random.default_rng(2).random(sides, np.float32)
                np.save(folder / file, array)
            times = {}
            for name, line in self.commands.items():
                words = [folder / word if word in self.files else word for word in line.split()]
                times[name] = kernel_ms(
                    options, [*words, folder / "in.npy"], folder / "out.npy", REPEAT
                )
        return times


def scaling(case: Case, options: argparse.Namespace) -> dict[str, float]:
    """Milliseconds on the CPU, by threads."""
    work = case.work(DIVISORS[options.device], False)
    with scratch_folder() as folder:
        arguments = save_inputs(folder, work, random_array(work.shape, np.dtype(work.dtype)))
        return {
            str(count): kernel_ms(
                argparse.Namespace(**{**vars(options), "threads": count}),
                arguments,
                folder / "out.npy",
                REPEAT,
            )
            for count in THREADS
            if count <= options.threads
        }


def streaming(times: int, options: argparse.Namespace) -> dict[str, float]:
    """Searches `times` as many vectors as residual-assign has, in bounded memory."""
    block = random_array(((1 << 20) // DIVISORS[options.device], WIDTH), np.dtype("f4"))
    with scratch_folder() as folder:
        np.save(folder / "book.npy", np.random.default_rng(2).random((CENTROIDS, WIDTH), "f4"))
        shape = (times * len(block), WIDTH)
        stored = np.lib.format.open_memmap(folder / "in.npy", "w+", block.dtype, shape)
        stored.reshape(times, *block.shape)[:] = block
        line = "residual in.npy --centroids book.npy --max-memory 512M --report report.json"
        where = [f"--device={options.device}", f"--threads={options.threads}"]
        mib = peak_mib([options.gpuproc, *line.split(), *where, "-o", "/dev/null"], folder)
        report = json.loads((folder / "report.json").read_text())
    return {
        "input MiB": times * block.nbytes / 2**20,
        **{name: report["files"][0][name] for name in ("read_ms", "kernel_ms")},
        "wall_ms": report["totals"]["wall_ms"],
        "peak MiB": mib,
    }


def png(options: argparse.Namespace) -> dict[str, float]:
    figures = {}
    with scratch_folder() as folder:
        out = folder / "out.png"
        for level in (0, 1, 3, 6, 9):
            line = ["resize", options.photographs / "Wood.jpg", "--scale=1"]
            reports = [
                timed_report(options, [*line, f"--compression={level}"], out, 1) for _ in range(3)
            ]
            figures[f"{level} ms"] = statistics.median(each["write_ms"] for each in reports)
            figures[f"{level} MB"] = out.stat().st_size / 1e6
    return figures


def checked_fft(options: argparse.Namespace) -> dict[str, float]:
    """The check's cost depends on how much of the data is faint beside what is bright."""
    random = np.random.default_rng(1)
    noise = random.random((2048, 2048), np.float32)
    stars = np.where(random.random(noise.shape) < 1e-4, np.float32(1e6), np.float32(0))
    spikes = noise.copy()
    spikes[::256, ::256] = 1e20
    inputs: dict[str, tuple[Array, str]] = {
        "noise direct": (noise, "direct"),
        "noise fft": (noise, "fft"),
        "noise": (noise, "auto"),
        "u16 noise": ((noise * 65535).astype(np.uint16), "auto"),
        "signed noise": (noise - 0.5, "auto"),
        "stars on a sky": (stars + noise, "auto"),
        "stars on zeros": (stars, "auto"),
        "half huge": (np.where(np.arange(2048) < 1024, np.float32(-3.4e38), noise), "auto"),
        "spikes": (spikes, "auto"),
    }
    times = {}
    with scratch_folder() as folder:
        for side in (31, 127):
            squares = (np.arange(side) - side // 2) ** 2
            moffat = (1 + np.add.outer(squares, squares) / 9) ** -2.5
            np.save(folder / "kernel.npy", (moffat / moffat.sum()).astype(np.float32))
            for name, (samples, method) in inputs.items():
                np.save(folder / "in.npy", samples)
                line = ["convolve", f"--kernel={folder}/kernel.npy", f"--method={method}"]
                times[f"{side} {name}"] = kernel_ms(
                    options, [*line, folder / "in.npy"], folder / "out.npy", REPEAT
                )
    return times


SIDES = (9, 13, 17, 21, 31)
SIGNAL = {"1,001 taps": "convolve --kernel gaussian:125", "zoom": "warp --zoom 1.1"}
STUDIES: dict[str, Study] = {
    "study/crossover": Shape(
        (8192, 8192),
        "f4",
        {
            f"{side} {method}": f"convolve --kernel {side}.npy --method {method}"
            for side in SIDES
            for method in ("direct", "fft")
        },
        {f"{side}.npy": (side, side) for side in SIDES},
    ),
    "study/checked-fft": checked_fft,
    "study/signal": Shape((1 << 26,), "f4", SIGNAL),
    "study/streaming": functools.partial(streaming, 1),
    "study/streaming-tenfold": functools.partial(streaming, 10),
    "study/png": png,
}


def run(options: argparse.Namespace, studies: Mapping[str, Study]) -> dict[str, dict[str, float]]:
    figures = {}
    for name, study in studies.items():
        figures[name] = study(options)
        listed = "; ".join(f"{what}: {value:.3f}" for what, value in figures[name].items())
        print(f"{name}: {listed}", flush=True)
    return figures
