"""What a benchmark case is."""

import functools
import importlib.util
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

DIVISORS = {"cuda": 1, "cpu": 16}  # of the work, by device
TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64"
ODD_SHARE = 0.7  # of a case's speed, that must remain at an odd size nearby

# Takes the case's input, already on the device, and returns the call to time. That call returns
# its output.
Peer = Callable[[Any], Callable[[], Any]]


@dataclass(frozen=True)
class Target:
    """Either `peer` times as fast as the fastest peer, or within `floor` times the floor."""

    peer: float | None = None
    floor: float | None = None
    # For a Work with a rival. Otherwise a CPU only has to match its peers.
    on_any_device: bool = False
    on_cpu: bool = True  # If not, the CPU's figures are only shown.

    def met(self, speedup: float, over_floor: float) -> bool:
        return speedup >= (self.peer or 1) and over_floor <= (self.floor or float("inf"))

    def __str__(self) -> str:
        return f"<= {self.floor}x floor" if self.floor else f">= {self.peer or 1:.3g}x peer"


@dataclass(frozen=True)
class Work:
    """One case at one size."""

    shape: tuple[int, ...]
    dtype: type[np.generic]
    arguments: list[str]
    # Raises unless gpuproc's output is right for this input.
    check: Callable[[Array, Array], None]
    # By device kind.
    peers: Callable[[str], Mapping[str, Peer]]
    # Arrays and texts that the arguments name.
    files: Mapping[str, Array | str] = field(default_factory=dict)
    # By name, other arguments with which gpuproc is its own peer.
    rivals: Mapping[str, list[str]] = field(default_factory=dict)
    # By device kind, peers whose results are too rough to race. Their times are shown all the same.
    inexact: Callable[[str], Mapping[str, Peer]] = lambda device: {}
    also_read: int = 0  # bytes beside the input, which count towards the floor


@dataclass(frozen=True)
class Case:
    name: str
    target: Target
    # From the batch's divisor, and whether to use the odd size nearby.
    work: Callable[[int, bool], Work]


def installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:  # its package is missing too
        return False


def skip(what: str, peer: str) -> None:
    """A skip is no miss, so it does not change the exit status."""
    print(f"{what}: SKIPPED, as {peer} is not installed", flush=True)


def judge(what: str, ratio: float, least: float = 0, most: float = float("inf")) -> bool:
    met = least <= ratio <= most
    target = f">= {least}" if least else f"<= {most}"
    print(f"  {what}: {ratio:.2f}x, target {target}x: {'met' if met else 'MISSED'}", flush=True)
    return met


def random_array(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Integers take their whole range, and floats lie in [0, 1)."""
    generator = np.random.default_rng(1)
    if dtype.kind == "f":
        return generator.random(shape, np.float32).astype(dtype, copy=False)
    count = math.prod(shape)
    return (
        generator.bit_generator.random_raw(count * dtype.itemsize // 8 + 1)
        .view(dtype)[:count]
        .reshape(shape)
    )


def on_host(array: Any) -> Array:
    """From PyTorch, CuPy or NumPy."""
    if hasattr(array, "cpu"):
        return np.asarray(array.cpu())
    return np.asarray(array.get() if hasattr(array, "get") else array)


def checked(peers: Mapping[str, Peer], check: Callable[[Array, Array], None]) -> dict[str, Peer]:
    """So that a peer is not timed on other work than ours."""

    def start(peer: Peer, source: Any) -> Callable[[], Any]:
        run = peer(source)
        check(on_host(source), on_host(run()))
        return run

    return {name: functools.partial(start, peer) for name, peer in peers.items()}
