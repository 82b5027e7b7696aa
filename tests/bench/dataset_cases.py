"""Training sets, tar shards, a second output and `batch`, each against its own yardstick."""

import argparse
import multiprocessing
import shutil
import subprocess
import tarfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import photographs
from case import ODD_SHARE, Array, installed, judge, skip
from photographs import FINE, SMALL, Album
from program import scratch_folder

Outcome = tuple[dict[str, float], bool]
LOADER_FILES = 16_000
LOADER_BATCH = 100
RECIPE = "resize --like torchvision --size 256 --crop 224 --stack -r"


@contextmanager
def album_folder(options: argparse.Namespace, album: Album) -> Iterator[Path]:
    """A scratch folder with the album in in/all."""
    with scratch_folder() as root:
        (root / "in").mkdir()
        distinct = options.distinct or album.count
        photographs.make_linked(
            root / "in/all", album, options.photographs, options.threads, distinct
        )
        yield root


def rates_of(
    options: argparse.Namespace, root: Path, count: int, commands: Mapping[str, str]
) -> dict[str, float]:
    """Files a second for whole processes, which take turns. Each writes below out/NAME."""
    rates = dict.fromkeys(commands, 0.0)
    for _ in range(options.rounds):
        for name, command in commands.items():
            shutil.rmtree(root / "out" / name, ignore_errors=True)
            words = [options.gpuproc, *command.split(), f"--threads={options.threads}"]
            start = time.perf_counter()
            subprocess.check_call([*words, "--device=auto"], cwd=root, stdout=subprocess.DEVNULL)
            rates[name] = max(rates[name], count / (time.perf_counter() - start))
    return rates


def show(case: str, rates: Mapping[str, float]) -> None:
    print(f"{case}: " + ", ".join(f"{name} {rate:.0f} files/s" for name, rate in rates.items()))


def loader_rate(folder: Path, threads: int) -> None:
    """Saves the rate of torchvision's loader, without its start, and the rows that it gave."""
    import torch
    from torchvision import datasets, transforms

    steps = [transforms.Resize(256), transforms.CenterCrop(224), transforms.PILToTensor()]
    files = datasets.ImageFolder(folder, transforms.Compose(steps))
    some = torch.utils.data.Subset(files, range(LOADER_FILES))
    loader = torch.utils.data.DataLoader(
        some,
        LOADER_BATCH,
        num_workers=threads,
        persistent_workers=True,
        multiprocessing_context="fork",
    )
    rows: Array = np.concatenate([batch.numpy()[:5] for batch, _ in loader])
    start = time.perf_counter()
    for _ in loader:
        pass
    np.savez(
        folder.parent / "loader.npz", rate=LOADER_FILES / (time.perf_counter() - start), rows=rows
    )


def training_set(options: argparse.Namespace) -> Outcome:
    command = {"gpuproc": f"{RECIPE} in -o out/gpuproc/all.npy"}
    with album_folder(options, replace(SMALL, width=499, height=376)) as root:
        odd = rates_of(options, root, SMALL.count, command)["gpuproc"]
    with album_folder(options, SMALL) as root:
        rates = rates_of(options, root, SMALL.count, command) | {"odd size": odd}
        if installed("torchvision"):
            process = multiprocessing.get_context("spawn").Process(
                target=loader_rate, args=(root / "in", options.threads)
            )
            process.start()
            process.join()
            theirs = np.load(root / "loader.npz")
            ours = np.load(root / "out/gpuproc/all.npy", "r")[:LOADER_FILES]
            compared = ours[np.arange(LOADER_FILES) % LOADER_BATCH < 5]
            assert np.array_equal(compared.transpose(0, 3, 1, 2), theirs["rows"])
            rates["torchvision"] = float(theirs["rate"])
    show("dataset-torchvision", rates)
    met = judge("odd size", odd / rates["gpuproc"], ODD_SHARE)
    if "torchvision" not in rates:
        skip("the peer of dataset-torchvision", "torchvision")
        return rates, met
    return rates, judge("against its loader", rates["gpuproc"] / rates["torchvision"], 8) and met


def shards(options: argparse.Namespace) -> Outcome:
    work = "resize --size 224x224"
    with album_folder(options, SMALL) as root:
        subprocess.check_call(
            ["tar", "-C", "in/all", "--hard-dereference", "-cf", "in.tar", "."], cwd=root
        )
        commands = {
            "folder": f"{work} in/all -o out/folder/",
            "tar": f"{work} in.tar -o out/tar/0.tar",
        }
        rates = rates_of(options, root, SMALL.count, commands)
        with tarfile.open(root / "out/tar/0.tar") as archive:
            for _, member in zip(range(200), archive, strict=False):
                file = archive.extractfile(member)
                assert file is not None
                assert file.read() == (root / "out/folder" / member.name).read_bytes()
    show("dataset-tar", rates)
    return rates, judge("against a folder", rates["tar"] / rates["folder"], 0.8)


def second_output(options: argparse.Namespace) -> Outcome:
    work = "resize in/all --size 1024x768 -o out"
    commands = {
        "one": f"{work}/one/",
        "two": f"{work}/two/a/ --also resize --size 256x192 -o out/two/b/",
    }
    with album_folder(options, FINE) as root:
        rates = rates_of(options, root, FINE.count, commands)
        alone = [options.gpuproc, "resize", "in/all/000007.jpg", "--size=256x192", "-o-"]
        assert (
            subprocess.check_output(alone, cwd=root) == (root / "out/two/b/000007.jpg").read_bytes()
        )
    show("dataset-also", rates)
    return rates, judge("against one output", rates["two"] / rates["one"], 1 / 1.25)


def batch(options: argparse.Namespace) -> Outcome:
    def work(i: int) -> str:
        return f"convert --crop 2048x1536+{i % 1900}+{i * 7 % 1400} --then resize --size 1024x768"

    with album_folder(options, FINE) as root:
        lines = [
            f"{work(i)} in/all/{i:06}.jpg -o out/batch/{i:06}.jpg\n" for i in range(FINE.count)
        ]
        (root / "script").write_text("".join(lines))
        commands = {"folder": f"{work(7)} in/all -o out/folder/", "batch": "batch script"}
        rates = rates_of(options, root, FINE.count, commands)
        assert len({(root / "out" / name / "000007.jpg").read_bytes() for name in commands}) == 1
    show("dataset-batch", rates)
    return rates, judge("against a folder", rates["batch"] / rates["folder"], 0.77)


CASES: dict[str, Callable[[argparse.Namespace], Outcome]] = {
    "dataset-torchvision": training_set,
    "dataset-tar": shards,
    "dataset-also": second_output,
    "dataset-batch": batch,
}
