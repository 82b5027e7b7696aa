"""Timing peers and the memory floor on each kind of device."""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import cv2
import numpy as np
from case import Array, installed


class Timer(Protocol):
    def resident(self, array: Array) -> Any:
        """The array, where the device's peers want it."""

    def median_ms(self, run: Callable[[], Any], repeat: int) -> float:
        """After a warm-up."""

    def copy_gb_per_s(self) -> float:
        """Bytes read plus bytes written, in a large copy."""


class CudaTimer:
    def __init__(self) -> None:
        import torch

        self.torch = torch
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False

    def resident(self, array: Array) -> Any:
        return self.torch.from_numpy(array).cuda()

    def median_ms(self, run: Callable[[], Any], repeat: int) -> float:
        # The calls are queued back to back, so that Python's time does not count against a peer.
        cuda = self.torch.cuda
        events = [cuda.Event(enable_timing=True) for _ in range(repeat + 1)]
        for _ in range(3):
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
        times = []
        for _ in range(repeat + 1):
            start = time.perf_counter()
            run()
            times.append((time.perf_counter() - start) * 1e3)
        return statistics.median(times[1:])

    def copy_gb_per_s(self) -> float:
        source = np.ones((self.threads, (1 << 29) // self.threads), np.uint8)
        target = np.empty_like(source)
        with ThreadPoolExecutor(self.threads) as pool:
            ms = self.median_ms(lambda: list(pool.map(np.copyto, target, source)), 5)
        return 2 * source.nbytes / ms / 1e6
