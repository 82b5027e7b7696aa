"""Times gpuproc's kernels beside their peers and the memory floor, and prints the ratios."""

import argparse
import filecmp
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

import command_cases
import convolve_cases
import folder_cases
import numpy as np
import resize_cases
import sweep
import vector_cases
import warp_cases
from case import ODD_SHARE, Array, Case, Target, Work, random_array
from timing import CpuTimer, CudaTimer, Timer

CASES = [*resize_cases.CASES, *convolve_cases.CASES, *warp_cases.CASES, *vector_cases.CASES]
CPU_DIVISOR = 16
COMMAND_REPEAT = 10
PHOTOGRAPHS = Path("/usr/share/backgrounds/mate/nature")


@dataclass
class Result:
    name: str
    ms: float
    odd_ms: float
    odd_share: float
    floor_ms: float
    peers_ms: dict[str, float]


def time_gpuproc(options: argparse.Namespace, work: Work, source: Array) -> tuple[float, int]:
    """Checks the result, and returns the median time and the bytes read and written."""
    with tempfile.TemporaryDirectory() as name:
        source_file, out, golden = (Path(name) / f"{stem}.npy" for stem in ("in", "out", "cpu"))
        np.save(source_file, source)
        for file, array in work.files.items():
            np.save(Path(name) / file, array)
        arguments = [Path(name) / word if word in work.files else word for word in work.arguments]
        command = [options.gpuproc, *arguments, source_file, f"--threads={options.threads}"]
        timed = ["--device", options.device, f"--repeat={options.repeat}", "--report=-", "-o", out]
        report = json.loads(subprocess.check_output([*command, *timed]))
        result = np.load(out, mmap_mode="r")
        work.check(source, result)
        if options.device != "cpu" and report["exact"]:
            subprocess.check_call([*command, "--device=cpu", "-o", golden])
            if not filecmp.cmp(out, golden, shallow=False):
                raise AssertionError(f"{work.arguments}: the GPU's bytes differ from the CPU's")
        return report["files"][0]["kernel_ms"], source.nbytes + result.nbytes


def measure(options: argparse.Namespace, case: Case, timer: Timer, gb_per_s: float) -> Result:
    divisor = CPU_DIVISOR if options.device == "cpu" else 1
    odd = case.work(divisor, True)
    odd_ms, odd_bytes = time_gpuproc(options, odd, random_array(odd.shape, np.dtype(odd.dtype)))
    work = case.work(divisor, False)
    source = random_array(work.shape, np.dtype(work.dtype))
    ms, moved = time_gpuproc(options, work, source)
    resident = timer.resident(source)
    peers = {
        name: timer.median_ms(peer(resident), options.repeat)
        for name, peer in work.peers(options.device).items()
    }
    share = (odd_bytes / odd_ms) / (moved / ms)
    return Result(case.name, ms, odd_ms, share, moved / gb_per_s / 1e6, peers)


def show(result: Result, target: Target) -> bool:
    """Prints one case, and returns whether it met its target."""
    over_floor = result.ms / result.floor_ms
    print(f"{result.name}: {result.ms:.3f} ms, {over_floor:.2f}x the floor ({result.floor_ms:.3f})")
    print(f"  odd size {result.odd_ms:.3f} ms, {result.odd_share:.0%} of the speed")
    for name, ms in sorted(result.peers_ms.items(), key=lambda peer: peer[1]):
        print(f"  {name} {ms:.3f} ms: gpuproc is {ms / result.ms:.2f}x as fast")
    if not result.peers_ms:
        print("  not judged: no peer is installed", flush=True)
        return True
    speedup = min(result.peers_ms.values()) / result.ms
    met = target.met(speedup, over_floor) and result.odd_share >= ODD_SHARE
    print(
        f"  target {target}, odd size >= {ODD_SHARE:.0%}: {'met' if met else 'MISSED'}", flush=True
    )
    return met


def race(options: argparse.Namespace, case: command_cases.Command) -> dict[str, float]:
    """Whole processes on the CPU. Returns each one's time, or nothing if the peer is missing."""
    if not shutil.which(case.peer):
        print(f"{case.name}: not judged: {case.peer} is not installed", flush=True)
        return {}
    timer = CpuTimer(options.threads)
    with tempfile.TemporaryDirectory() as name:
        ours, theirs = case.prepare(Path(name), options.threads)
        commands = {
            "gpuproc": [Path(options.gpuproc).resolve(), *ours, "--device=cpu"],
            case.peer: theirs,
        }
        times = {
            program: timer.median_ms(
                functools.partial(subprocess.check_output, command, cwd=name),
                min(options.repeat, COMMAND_REPEAT),
            )
            for program, command in commands.items()
        }
        case.check(Path(name))
    speedup = times[case.peer] / times["gpuproc"]
    print(f"{case.name}: {times['gpuproc']:.0f} ms for the whole process")
    print(f"  {case.peer} {times[case.peer]:.0f} ms: gpuproc is {speedup:.2f}x as fast")
    print(f"  target >= {case.target}x peer: {'met' if speedup >= case.target else 'MISSED'}")
    return times


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="parts of the names of cases (default: all)")
    parser.add_argument("--gpuproc", required=True, help="the executable")
    parser.add_argument("--device", choices=["cuda", "cpu"], help="default: cuda if there is a GPU")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeat", type=int, default=31)
    parser.add_argument(
        "--photographs", type=Path, default=PHOTOGRAPHS, help="for the folder cases"
    )
    parser.add_argument("--json", type=Path, help="also write the figures here")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    devices = json.loads(subprocess.check_output([options.gpuproc, "devices", "--json"]))
    options.device = options.device or ("cuda" if devices["gpus"] else "cpu")
    on_gpu = options.device == "cuda"
    if on_gpu and not devices["gpus"]:
        sys.exit(f"no GPU: {devices['cuda_error']}")

    def wanted(case: str) -> bool:
        return not options.cases or any(part in case for part in options.cases)

    # These come before this process opens the GPU, since they count gpuproc's own start.
    folders, all_met = folder_cases.run(
        options, [case for case in folder_cases.CASES if on_gpu and wanted(case.name)]
    )
    timer: Timer = CudaTimer() if on_gpu else CpuTimer(options.threads)
    gb_per_s = timer.copy_gb_per_s()
    name = devices["gpus"][0]["name"] if on_gpu else f"{devices['cpu']['name']} x{options.threads}"
    print(f"{name}, copying at {gb_per_s:.0f} GB/s", flush=True)
    results = []
    for case in CASES:
        if wanted(case.name):
            results.append(measure(options, case, timer, gb_per_s))
            all_met &= show(results[-1], case.target if on_gpu else Target())
    swept = sweep.run(options, timer, list(filter(wanted, sweep.COMBINATIONS)))
    all_met &= not any(sweep.speedup(times) < 1 for times in swept.values())
    commands = {}
    for command in command_cases.CASES:
        if not on_gpu and wanted(command.name) and (times := race(options, command)):
            commands[command.name] = times
            all_met &= times[command.peer] >= command.target * times["gpuproc"]
    if options.json:
        figures = {
            "device": name,
            "copy_gb_per_s": gb_per_s,
            "cases": list(map(asdict, results)),
            "sweep_ms": swept,
            "commands_ms": commands,
            "folders_files_per_s": folders,
        }
        options.json.write_text(json.dumps(figures, indent=1) + "\n")
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
