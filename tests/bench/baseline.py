"""The cases timed with two builds of gpuproc in turn, without the peers."""

import argparse
import functools
import json
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import command_cases
import folder_cases
import numpy as np
import photographs
import sweep
from case import DIVISORS, Case, random_array
from program import kernel_ms, save_inputs, scratch_folder

TOLERANCE = 1.05
PATIENCE = 3  # a case that looks slower gets up to this many times its rounds
CPU_SHARE = 256  # without a GPU, a folder has one in so many of its files for each thread

Wanted = Callable[[str], bool]


@dataclass(frozen=True)
class Trial:
    """A case whose inputs are ready. They last until the next trial is asked for."""

    name: str
    # Runs the case once with the given executable, and returns milliseconds.
    time: Callable[[str], float]
    runs: int = 1  # in each round


def time_kernel(
    options: argparse.Namespace, arguments: Sequence[str | Path], folder: Path, program: str
) -> float:
    chosen = argparse.Namespace(**{**vars(options), "gpuproc": program})
    return kernel_ms(chosen, arguments, folder / "out.npy", options.repeat)


def time_command(arguments: list[str], folder: Path, program: str) -> float:
    return command_cases.whole_ms({program: [program, *arguments]}, folder, 1)[program]


def time_folder(arguments: list[str], files: list[Path], root: Path, program: str) -> float:
    return folder_cases.time_gpuproc([program, *arguments], files, root) * 1e3


def folder_trials(options: argparse.Namespace, wanted: Wanted) -> Iterator[Trial]:
    on_gpu = options.device == "cuda"
    where = [f"--threads={options.threads}", "--device=auto" if on_gpu else "--device=cpu"]
    cases = [case for case in folder_cases.CASES if wanted(case.name)]
    for album in dict.fromkeys(case.album for case in cases):
        with scratch_folder() as root:
            files = photographs.make_linked(
                root / "in", album, options.photographs, options.threads
            )
            for case in cases:
                if case.album == album:
                    count = case.count if on_gpu else case.count * options.threads // CPU_SHARE
                    arguments = [*case.job.arguments.split(), *where]
                    time = functools.partial(time_folder, arguments, files[:count], root)
                    yield Trial(case.name, time)


def command_trials(options: argparse.Namespace, wanted: Wanted) -> Iterator[Trial]:
    for case in command_cases.CASES:
        if wanted(case.name):
            with scratch_folder() as folder:
                case.prepare(folder, options.photographs)
                time = functools.partial(time_command, case.on_cpu(options.threads), folder)
                yield Trial(case.name, time, case.runs)
    if wanted("command-version"):
        time = functools.partial(time_command, ["--version"], Path())
        yield Trial("command-version", time, command_cases.START_RUNS)


def kernel_trials(
    options: argparse.Namespace, cases: Sequence[Case], wanted: Wanted
) -> Iterator[Trial]:
    for case in cases:
        for name, odd in ((case.name, False), (f"odd/{case.name}", True)):
            if wanted(name):
                work = case.work(DIVISORS[options.device], odd)
                with scratch_folder() as folder:
                    source = random_array(work.shape, np.dtype(work.dtype))
                    arguments = save_inputs(folder, work, source)
                    yield Trial(name, functools.partial(time_kernel, options, arguments, folder))
    with scratch_folder() as folder:
        for name in sweep.by_input(filter(wanted, sweep.COMBINATIONS)):
            words = sweep.prepare(options.device, folder, name)[1]
            yield Trial(name, functools.partial(time_kernel, options, words, folder))


def least_times(options: argparse.Namespace, trial: Trial) -> tuple[float, float]:
    """Ours and the baseline's. A busy host only adds time, so the least is the steadiest."""
    ours: list[float] = []
    theirs: list[float] = []
    turns = [(options.gpuproc, ours), (options.baseline, theirs)]
    runs = options.rounds * trial.runs
    while len(ours) < runs or (len(ours) < PATIENCE * runs and min(ours) > TOLERANCE * min(theirs)):
        for program, times in turns:
            times.append(trial.time(program))
        turns.reverse()
    return min(ours), min(theirs)


def run(options: argparse.Namespace, cases: Sequence[Case], wanted: Wanted) -> bool:
    """Prints each ratio, and returns whether all are within the tolerance."""
    figures = {}
    for trials in (
        folder_trials(options, wanted),
        command_trials(options, wanted),
        kernel_trials(options, cases, wanted),
    ):
        for trial in trials:
            try:
                ms, baseline_ms = least_times(options, trial)
            except subprocess.CalledProcessError as error:
                if error.cmd[0] != options.baseline:
                    raise
                print(f"{trial.name}: SKIPPED, as the baseline cannot do it", flush=True)
                continue
            ratio = ms / baseline_ms
            figures[trial.name] = {"ms": ms, "baseline_ms": baseline_ms, "ratio": ratio}
            print(
                f"{trial.name}: {ratio:.3f} ({ms:.3f} ms, baseline {baseline_ms:.3f})", flush=True
            )
    if not figures:
        raise SystemExit("no case of such a name was timed")
    if options.json:
        options.json.write_text(json.dumps(figures, indent=1) + "\n")
    slower = [name for name, each in figures.items() if each["ratio"] > TOLERANCE]
    print(f"Over {TOLERANCE - 1:.0%} slower than the baseline: {len(slower)} of {len(figures)}")
    for name in slower:
        print(f"  {name}: {figures[name]['ratio']:.3f}")
    return not slower
