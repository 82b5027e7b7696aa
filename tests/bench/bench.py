"""Times gpuproc beside its peers and the memory floor, and prints the ratios."""

import argparse
import filecmp
import functools
import json
import math
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import baseline
import camera_case
import chart
import command_cases
import compare_cases
import convolve_cases
import dataset_cases
import deformation_cases
import folder_cases
import heavy_cases
import numpy as np
import photograph_cases
import png_cases
import resize_cases
import studies
import sweep
import vector_cases
import warp_cases
import wide_cases
from case import DIVISORS, ODD_SHARE, Case, Peer, Target, Work, random_array, skip
from program import kernel_ms, save_inputs, scratch_folder, timed_report
from timing import CpuTimer, CudaTimer, Timer, speedup, take_turns

CASES = [
    *resize_cases.CASES,
    *convolve_cases.CASES,
    *warp_cases.CASES,
    *deformation_cases.CASES,
    *wide_cases.CASES,
    *vector_cases.CASES,
]
PHOTOGRAPHS = Path("/usr/share/backgrounds/mate/nature")


@dataclass
class Result:
    name: str
    ms: float
    odd_ms: float
    odd_share: float
    floor_ms: float
    peers_ms: dict[str, float]
    inexact_ms: dict[str, float]

    @property
    def speedup(self) -> float:
        return speedup({"gpuproc": self.ms, **self.peers_ms})


@dataclass
class Times:
    race: dict[str, float]
    inexact: dict[str, float]
    least_ms: float  # gpuproc's, over all the timer's rounds, so that two sizes compare fairly
    moved: int  # bytes read and written


def time_work(
    options: argparse.Namespace, timer: Timer, work: Work, peers: Mapping[str, Peer]
) -> Times:
    """Checks the result first."""
    source = random_array(work.shape, np.dtype(work.dtype))
    with scratch_folder() as folder:
        out, golden = folder / "out.npy", folder / "cpu.npy"
        arguments = save_inputs(folder, work, source)
        report = timed_report(options, arguments, out, options.repeat)
        result = np.load(out, mmap_mode="r")
        work.check(source, result)
        if options.device != "cpu" and report["exact"]:
            subprocess.check_call([options.gpuproc, *arguments, "--device=cpu", "-o", golden])
            if not filecmp.cmp(out, golden, shallow=False):
                raise AssertionError(f"{work.arguments}: the GPU's bytes differ from the CPU's")
        resident = timer.resident(source) if peers else None

        def time_peer(peer: Peer) -> float:
            try:
                return timer.median_ms(peer(resident), options.repeat)
            except ImportError as error:
                skip("a peer", str(error.name))
                return math.inf

        rivals = {
            "gpuproc": functools.partial(kernel_ms, options, arguments, out, options.repeat),
            **{name: functools.partial(time_peer, peer) for name, peer in peers.items()},
        }
        for name, other in work.rivals.items():
            words = save_inputs(folder, replace(work, arguments=other), source)
            rivals[name] = functools.partial(kernel_ms, options, words, out, options.repeat)
        race = take_turns(rivals, timer.rounds, report["kernel_ms"])
        again = [rivals["gpuproc"]() for _ in range(timer.rounds - 1)]
        inexact = work.inexact(options.device) if peers else {}
        return Times(
            {name: ms for name, ms in race.items() if ms < math.inf},
            {name: time_peer(peer) for name, peer in inexact.items()},
            min([report["kernel_ms"], *again]),
            source.nbytes + result.nbytes + work.also_read,
        )


def measure(options: argparse.Namespace, case: Case, timer: Timer, gb_per_s: float) -> Result:
    odd, work = (case.work(DIVISORS[options.device], is_odd) for is_odd in (True, False))
    at_odd = time_work(options, timer, odd, {})
    usual = time_work(options, timer, work, work.peers(options.device))
    share = (at_odd.moved / at_odd.least_ms) / (usual.moved / usual.least_ms)
    ms = usual.race.pop("gpuproc")
    return Result(
        case.name,
        ms,
        at_odd.least_ms,
        share,
        usual.moved / gb_per_s / 1e6,
        usual.race,
        usual.inexact,
    )


def show(result: Result, target: Target | None) -> bool:
    """Prints one case, and returns whether it met its target."""
    over_floor = result.ms / result.floor_ms
    print(f"{result.name}: {result.ms:.3f} ms, {over_floor:.2f}x the floor ({result.floor_ms:.3f})")
    print(f"  odd size {result.odd_ms:.3f} ms, {result.odd_share:.0%} of the speed")
    for name, ms in sorted(result.peers_ms.items(), key=lambda peer: peer[1]):
        print(f"  {name} {ms:.3f} ms: gpuproc is {ms / result.ms:.2f}x as fast")
    for name, ms in result.inexact_ms.items():
        print(f"  {name}, inexact, {ms:.3f} ms: gpuproc is {ms / result.ms:.2f}x as fast")
    if not target:
        return True
    if not result.peers_ms:
        skip(result.name, "any peer")
        return True
    met = target.met(result.speedup, over_floor) and result.odd_share >= ODD_SHARE
    print(
        f"  target {target}, odd size >= {ODD_SHARE:.0%}: {'met' if met else 'MISSED'}", flush=True
    )
    return met


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="how the cases' names start (default: all)")
    parser.add_argument("--gpuproc", required=True, type=os.path.abspath, help="the executable")
    parser.add_argument(
        "--baseline", type=os.path.abspath, help="another gpuproc, to time in place of the peers"
    )
    parser.add_argument(
        "--rounds", type=int, default=3, help="of a whole command, or of each case with --baseline"
    )
    parser.add_argument(
        "--distinct", type=int, help="files in a folder; the rest are links (default: all)"
    )
    parser.add_argument("--device", choices=["cuda", "cpu"], help="default: cuda if there is a GPU")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeat", type=int, default=31)
    parser.add_argument(
        "--photographs", type=Path, default=PHOTOGRAPHS, help="to cut the JPEGs from"
    )
    parser.add_argument("--json", type=Path, help="also write the figures here")
    parser.add_argument("--chart", type=Path, help="draw the speed-ups here, as SVG")
    options = parser.parse_args()
    if options.baseline and options.chart:
        parser.error("--chart draws the peers, which --baseline leaves out")
    return options


def main() -> int:
    options = parse_options()
    devices = json.loads(subprocess.check_output([options.gpuproc, "devices", "--json"]))
    options.device = options.device or ("cuda" if devices["gpus"] else "cpu")
    on_gpu = options.device == "cuda"
    if on_gpu and not devices["gpus"]:
        sys.exit(f"no GPU: {devices['cuda_error']}")

    def wanted(case: str) -> bool:
        return not options.cases or any(case.startswith(start) for start in options.cases)

    # These come before this process opens the GPU, since they count gpuproc's own start.
    whole = {
        **photograph_cases.CASES,
        **png_cases.CASES,
        **compare_cases.CASES,
        **({camera_case.NAME: camera_case.run} if on_gpu else {}),
        **(dataset_cases.CASES if on_gpu else {}),
        **(heavy_cases.ON_GPU if on_gpu else heavy_cases.ON_CPU),
    }
    outcomes = {name: run(options) for name, run in whole.items() if wanted(name)}
    all_met = all(met for _, met in outcomes.values())
    if options.baseline:
        done = options.cases and all(
            any(name.startswith(start) for name in outcomes) for start in options.cases
        )
        return 0 if (done or baseline.run(options, CASES, wanted)) and all_met else 1

    folders, folders_met = folder_cases.run(
        options, [case for case in folder_cases.CASES if on_gpu and wanted(case.name)]
    )
    all_met &= folders_met
    timer: Timer = CudaTimer() if on_gpu else CpuTimer(options.threads)
    gb_per_s = timer.copy_gb_per_s()
    name = devices["gpus"][0]["name"] if on_gpu else f"{devices['cpu']['name']} x{options.threads}"
    print(f"{name}, copying at {gb_per_s:.0f} GB/s", flush=True)
    results = []
    for case in CASES:
        if wanted(case.name):
            results.append(measure(options, case, timer, gb_per_s))
            has_target = on_gpu or case.target.on_any_device
            target = case.target if has_target else Target() if case.target.on_cpu else None
            all_met &= show(results[-1], target)
    swept = sweep.run(options, timer, list(filter(wanted, sweep.COMBINATIONS)))
    all_met &= not any(speedup(times) < sweep.LEAST_SPEEDUP for times in swept.values())
    commands = {}
    for command in command_cases.CASES:
        if not on_gpu and wanted(command.name):
            commands[command.name] = command_cases.race(options, command)
            all_met &= command_cases.show(command, commands[command.name])
    start_ms = command_cases.time_start(options) if wanted("command-version") else 0
    all_met &= start_ms < command_cases.START_MS
    scalings: dict[str, studies.Study] = {
        f"scaling/{case.name}": functools.partial(studies.scaling, case) for case in CASES
    }
    every_study = {**studies.STUDIES, **({} if on_gpu else scalings)}
    studied = studies.run(options, {key: run for key, run in every_study.items() if wanted(key)})
    if options.chart:
        own = {case.name for case in CASES if case.work(DIVISORS["cpu"], False).rivals}
        bars = {
            result.name: result.speedup
            for result in results
            if result.peers_ms and result.name not in own
        }
        bars |= {key: speedup(each["ms"]) for key, each in commands.items() if len(each["ms"]) > 1}
        options.chart.write_text(chart.draw(f"Speed-up over the fastest peer: {name}", bars))
    if options.json:
        figures = {
            "device": name,
            "copy_gb_per_s": gb_per_s,
            "cases": list(map(asdict, results)),
            "sweep_ms": swept,
            "commands": commands,
            "version_ms": start_ms or None,
            "studies": studied,
            "folders_files_per_s": folders,
            "whole_commands": {name: each for name, (each, _) in outcomes.items()},
        }
        options.json.write_text(json.dumps(figures, indent=1) + "\n")
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
