"""Timing peers and the memory floor on each kind of device."""

import math
import statistics
import timeit
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import cv2
import numpy as np
from case import Array, installed

CLOSE = 1.5  # a peer within this factor of gpuproc, or faster, is timed again
LEAST_RUNS = 3


class Timer(Protocol):
    rounds: int

    def resident(self, array: Array) -> Any:
        """The array, where the device's peers want it."""

    def median_ms(self, run: Callable[[], Any], repeat: int) -> float:
        """After a warm-up. Slow work is repeated less often; see runs_within."""

    def copy_gb_per_s(self) -> float:
        """Bytes read plus bytes written, in a large copy."""


def runs_within(budget_ms: float, ms: float, repeat: int) -> int:
    """How often to time work that takes `ms`, so that slow peers do not take minutes."""
    return min(repeat, max(int(budget_ms / ms), LEAST_RUNS))


def take_turns(
    rivals: Mapping[str, Callable[[], float]], rounds: int, ours: float | None = None
) -> dict[str, float]:
    """Each one's least time. A shared host's speed swings, so a close race is run several times.
    `ours` is gpuproc's first time, if that is known."""
    times = {
        name: ours if ours and name == "gpuproc" else timed() for name, timed in rivals.items()
    }
    close = [name for name, ms in times.items() if ms < CLOSE * times["gpuproc"]]
    for name in close * (rounds - 1) * (len(close) > 1):
        times[name] = min(times[name], rivals[name]())
    return times


def speedup(times: Mapping[str, float]) -> float:
    """Over the fastest peer."""
    others = [ms for name, ms in times.items() if name != "gpuproc"]
    return min(others, default=math.nan) / times["gpuproc"]


class CudaTimer:
    rounds = 1
    budget_ms = 100

    def __init__(self) -> None:
        import torch

        self.torch = torch
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False

    def resident(self, array: Array) -> Any:
        return self.torch.from_numpy(array).cuda()

    def median_ms(self, run: Callable[[], Any], repeat: int) -> float:
        ms = self.queued_ms(run, 1)
        return self.queued_ms(run, runs_within(self.budget_ms, ms, repeat))

    def queued_ms(self, run: Callable[[], Any], repeat: int) -> float:
        # The calls are queued back to back, so that Python's time does not count against a peer.
        cuda = self.torch.cuda
        events = [cuda.Event(enable_timing=True) for _ in range(repeat + 1)]
        for _ in range(2):
            run()
        events[0].record()
        for event in events[1:]:
            run()
            event.record()
        cuda.synchronize()
        return float(
            statistics.median(events[i].elapsed_time(events[i + 1]) for i in range(repeat))
        )

    def copy_gb_per_s(self) -> float:
        source = self.torch.rand(1 << 28, device="cuda")
        target = self.torch.empty_like(source)
        return float(2 * source.nbytes / self.median_ms(lambda: target.copy_(source), 20) / 1e6)


class CpuTimer:
    rounds = 4
    budget_ms = 1000

    def __init__(self, threads: int) -> None:
        self.threads = threads
        cv2.setNumThreads(threads)
        if installed("torch"):
            import torch

            torch.set_num_threads(threads)
        if installed("faiss"):
            import faiss

            faiss.omp_set_num_threads(threads)

    def resident(self, array: Array) -> Any:
        return array

    def median_ms(self, run: Callable[[], Any], repeat: int) -> float:
        times = [timeit.timeit(run, number=1) * 1e3]
        while len(times) <= runs_within(self.budget_ms, min(times), repeat):
            times.append(timeit.timeit(run, number=1) * 1e3)
        return statistics.median(times[1:])

    def copy_gb_per_s(self) -> float:
        source = np.ones((self.threads, (1 << 29) // self.threads), np.uint8)
        target = np.empty_like(source)
        with ThreadPoolExecutor(self.threads) as pool:
            ms = self.median_ms(lambda: list(pool.map(np.copyto, target, source)), 5)
        return 2 * source.nbytes / ms / 1e6
