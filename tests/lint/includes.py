"""Checks that the includes of the files named follow the layers, and form no cycle.

Run it in the project's root. It prints each fault, and exits 1 if there is one."""

import graphlib
import itertools
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

# From the top down. A folder may include those of lower layers, but not the others of its own.
LAYERS = [
    ["tests"],
    ["cli"],
    ["src/compare"],
    ["src/batch"],
    ["src/engine", "src/io"],
    ["src/ops", "src/formats", "src/colour"],
    ["src/registration"],
    ["src/core"],
    ["kernels"],
    ["kernels/base"],
]
DEPTHS = {Path(folder): depth for depth, layer in enumerate(LAYERS) for folder in layer}

# Within the kernels, a back end stands alone, and the arithmetic that both share knows neither.
FORBIDDEN = {
    "kernels/cpu": ["kernels/cuda"],
    "kernels/cuda": ["kernels/cpu"],
    "kernels/math": ["kernels/cpu", "kernels/cuda"],
}


class Include(NamedTuple):
    file: Path
    header: Path

    def __str__(self) -> str:
        return f"{self.file} includes {self.header}"


def includes_of(file: Path) -> Iterator[Include]:
    for header in re.findall(r'^\s*#\s*include\s*"(.+?)"', file.read_text(), re.MULTILINE):
        yield Include(file, Path(header))


def layer_folder(file: Path) -> Path | None:
    return next((folder for folder in file.parents if folder in DEPTHS), None)


def layer_faults(includes: list[Include]) -> Iterator[str]:
    for include in includes:
        user, used = map(layer_folder, include)
        if user is None or used is None or ".." in include.header.parts:
            yield f"outside the layers, or not named from the root: {include}"
        elif (user != used and DEPTHS[user] >= DEPTHS[used]) or any(
            include.file.is_relative_to(folder) and include.header.is_relative_to(other)
            for folder, others in FORBIDDEN.items()
            for other in others
        ):
            yield f"against the order of the layers: {include}"


def cycles(includes: list[Include], unit: Callable[[Path], object]) -> Iterator[str]:
    """The cycles between the units that files belong to, with one include for each link."""
    graph: dict[object, dict[object, Include]] = {}
    for include in includes:
        user, used = map(unit, include)
        if user != used:
            graph.setdefault(user, {}).setdefault(used, include)
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            # Its links are taken out, so that the next search finds another cycle.
            links = itertools.pairwise(reversed(error.args[1]))
            yield "".join(f"\n    {graph[user].pop(used)}" for user, used in links)


def folder_cycles(includes: list[Include]) -> Iterator[str]:
    """At each depth of the tree, where a folder stands for all that lies below it."""
    deepest = max((len(include.file.parent.parts) for include in includes), default=0)
    for depth in range(1, deepest + 1):
        yield from cycles(includes, lambda file: file.parent.parts[:depth])  # noqa: B023


def faults(files: list[Path]) -> Iterator[str]:
    includes = [include for file in sorted(files) for include in includes_of(file)]
    yield from layer_faults(includes)
    for cycle in dict.fromkeys(folder_cycles(includes)):
        yield f"a cycle between folders:{cycle}"
    for cycle in cycles(includes, lambda file: file.with_suffix("")):
        yield f"a cycle between files:{cycle}"


if __name__ == "__main__":
    sys.exit("\n".join(faults([Path(name) for name in sys.argv[1:]])) or 0)
