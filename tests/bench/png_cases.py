"""Whole commands on PNG and .nii.gz, on a RAM disk. Only gpuproc's start-up is counted."""

import argparse
import filecmp
import functools
import gzip
import multiprocessing
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import libvips
import numpy as np
from case import ODD_SHARE, Array, installed, judge, skip
from photographs import LARGE
from PIL import Image
from png_files import Files, as_camera, by_opencv, photograph, screenshot
from program import scratch_folder

MOST_GROWTH = 1.05  # of a file, against the baseline's
MOST_DELAY = 1.1  # of auto, against the better device
CPU_SHARE = 128  # without a GPU, a folder has one in so many of its files for each thread
SHARES = (1 / 40, 1 / 8, 1 / 3)  # of a folder, on which auto is tried too
CHECKED = 4
SHARPEN = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], np.float32)
TWELVE_MEGAPIXELS = (LARGE.width, LARGE.height)
VOLUME = (256, 512, 512)

Figures = dict[str, float]


def halve(image: Array) -> Array:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def sharpen(image: Array) -> Array:
    return cv2.filter2D(image, -1, SHARPEN, borderType=cv2.BORDER_REPLICATE)


@dataclass(frozen=True)
class Folder:
    name: str
    files: Files
    count: int
    arguments: str
    # OpenCV's operation, or None to compare the files with copies that OpenCV has packed.
    opencv: Callable[[Array], Array] | None
    target: float  # times OpenCV's rate
    cpu_target: float = 0


HALVE = Folder("png-halve", Files(photograph), 4000, "resize --scale 0.5", halve, 6, 2.5)
COMPARE = Folder("png-compare", Files(photograph), 4000, "compare", None, 5)
CAMERA = Files(photograph, as_camera, TWELVE_MEGAPIXELS, ".jpg")
FOLDERS = [
    HALVE,
    COMPARE,
    *(
        replace(case, name=f"{case.name}-screenshots", files=Files(screenshot))
        for case in (HALVE, COMPARE)
    ),
    Folder("png-sharpen", CAMERA, 1000, "convolve --kernel sharpen", sharpen, 8),
]


def seconds_of(work: Callable[[], object], runs: int, out: Path | None = None) -> float:
    """The median. Each run starts without `out`, a folder."""
    times = []
    for _ in range(runs):
        if out:
            shutil.rmtree(out, ignore_errors=True)
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def check_growth(options: argparse.Namespace, arguments: list[str | Path]) -> bool:
    """Against the size of the file that the baseline writes, if there is one."""
    if not options.baseline:
        return True
    ours, theirs = (
        len(subprocess.check_output([program, *arguments, "--device=cpu", "-o-"]))
        for program in (options.gpuproc, options.baseline)
    )
    return judge("size against the baseline's", ours / theirs, most=MOST_GROWTH)


def opencv_one(case: Folder, root: Path, name: str) -> None:
    image = np.asarray(cv2.imread(str(root / "in" / name)))
    if case.opencv:
        cv2.imwrite(str((root / "peer" / name).with_suffix(".png")), case.opencv(image))
    else:
        assert np.array_equal(image, np.asarray(cv2.imread(str(root / "golden" / name))))


def opencv_rate(options: argparse.Namespace, case: Folder, root: Path, names: list[str]) -> float:
    """A process for each core, after a warm-up."""
    (root / "peer").mkdir()
    one = functools.partial(opencv_one, case, root)
    names = names[: max(len(names) // 10, 6 * options.threads)]
    with multiprocessing.get_context("spawn").Pool(
        options.threads, cv2.setNumThreads, (1,)
    ) as pool:
        pool.map(one, names[: options.threads], 1)
        return len(names) / seconds_of(lambda: pool.map(one, names, 1), 1)


def prepare(options: argparse.Namespace, case: Folder, root: Path, count: int) -> list[str]:
    if not case.opencv:
        replace(case.files, save=by_opencv).make(options, root / "golden", count)
    return [file.name for file in case.files.make(options, root / "in", count)]


def rate(options: argparse.Namespace, case: Folder, root: Path, way: str) -> float:
    """Files a second, for the folder as it is now."""
    command: list[str | Path] = [options.gpuproc, *case.arguments.split(), root / "in"]
    command += ["--format=png", "-o", f"{root}/out/"] if case.opencv else [root / "golden"]
    command += [f"--threads={options.threads}", f"--device={way}"]
    command += ["--png-decoder=cuda"] if case.opencv and way == "cuda" else []
    seconds = seconds_of(lambda: subprocess.check_call(command), options.rounds, root / "out")
    return len(list((root / "in").iterdir())) / seconds


def check_outputs(options: argparse.Namespace, case: Folder, root: Path, names: list[str]) -> bool:
    """Ours are near OpenCV's, have the CPU's bytes, and are small enough."""
    arguments: list[str | Path] = [*case.arguments.split(), "--format=png"]
    small = True
    for name in names[:CHECKED]:
        ours, theirs = ((root / side / name).with_suffix(".png") for side in ("out", "peer"))
        assert cv2.PSNR(np.asarray(Image.open(ours)), np.asarray(Image.open(theirs))) > 30, name
        on_cpu = [options.gpuproc, *arguments, root / "in" / name, "--device=cpu", "-o-"]
        assert ours.read_bytes() == subprocess.check_output(on_cpu), name
        small &= check_growth(options, [*arguments, root / "in" / name])
    return small


def check_auto(options: argparse.Namespace, case: Folder, root: Path, names: list[str]) -> bool:
    """On smaller and smaller parts of the folder, which it uses up."""
    met = True
    for share in sorted(SHARES, reverse=True):
        count = round(len(names) * share)
        for name in names[count:]:
            for side in ("in", "golden"):
                (root / side / name).unlink(missing_ok=True)
        cpu, cuda, auto = (rate(options, case, root, way) for way in ("cpu", "cuda", "auto"))
        what = f"auto's time on {count} files (cpu {count / cpu:.2f} s, cuda {count / cuda:.2f} s)"
        met &= judge(what, max(cpu, cuda) / auto, most=MOST_DELAY)
    return met


def run_folder(case: Folder, options: argparse.Namespace) -> tuple[Figures, bool]:
    on_gpu = options.device == "cuda"
    count = case.count if on_gpu else case.count * options.threads // CPU_SHARE
    ways = ("cpu", "cuda", "auto") if on_gpu else ("cpu",)
    width, height = case.files.size
    with scratch_folder() as root:
        odd = replace(case, files=replace(case.files, size=(width - 1, height + 1)))
        prepare(argparse.Namespace(**{**vars(options), "distinct": 24}), odd, root, count)
        rates = {"odd size": rate(options, case, root, ways[-1])}
    with scratch_folder() as root:
        names = prepare(options, case, root, count)
        rates |= {way: rate(options, case, root, way) for way in ways}
        rates["OpenCV"] = opencv_rate(options, case, root, names)
        size = statistics.mean((root / "in" / name).stat().st_size for name in names) / 1000
        shown = ", ".join(f"{name} {each:.0f}" for name, each in rates.items())
        print(f"{case.name}: {count} files of {size:.0f} KB, a second: {shown}")
        met = not case.opencv or check_outputs(options, case, root, names)
        met &= judge("odd size", rates["odd size"] / rates[ways[-1]], ODD_SHARE)
        if case.cpu_target:
            met &= judge("the CPU against OpenCV", rates["cpu"] / rates["OpenCV"], case.cpu_target)
        if on_gpu:
            met &= judge("auto against OpenCV", rates["auto"] / rates["OpenCV"], case.target)
            met &= judge(
                "auto's time", max(rates["cpu"], rates["cuda"]) / rates["auto"], most=MOST_DELAY
            )
            met &= check_auto(options, case, root, names)
    return rates, met


def run_blur(name: str, files: Files, options: argparse.Namespace) -> tuple[Figures, bool]:
    if not installed("pyvips"):
        skip(name, "pyvips")
        return {}, True
    with scratch_folder() as root:
        (source,) = files.make(options, root / "in", 1)
        arguments: list[str | Path] = ["convolve", "--kernel", "gaussian:4", source]
        command = [
            options.gpuproc,
            *arguments,
            f"--threads={options.threads}",
            "-o",
            root / "ours.png",
        ]
        peer = functools.partial(libvips.convert, libvips.blur, source, root / "peer.png")
        ms = {
            "gpuproc": seconds_of(lambda: subprocess.check_call(command), 3 * options.rounds) * 1e3,
            "libvips": seconds_of(peer, 3 * options.rounds) * 1e3,
        }
        ours, theirs = (np.asarray(Image.open(root / f"{who}.png")) for who in ("ours", "peer"))
        assert cv2.PSNR(ours, theirs) > 30
        print(f"{name}: {ms['gpuproc']:.0f} ms, libvips {ms['libvips']:.0f} ms")
        met = judge("against libvips", ms["libvips"] / ms["gpuproc"], 3)
        return ms, check_growth(options, arguments) and met


def scan_like() -> Array:
    """Smooth tissue with noise, in a cylinder of the scanner's view."""
    random = np.random.default_rng(1)
    coarse = random.normal(0, 300, (VOLUME[0] // 16, 32, 32)).astype(np.float32)
    y, x = np.ogrid[-1 : 1 : VOLUME[1] * 1j, -1 : 1 : VOLUME[2] * 1j]
    volume = np.empty(VOLUME, np.int16)
    for z, plane in enumerate(volume):
        tissue = cv2.resize(coarse[z // 16], plane.shape, interpolation=cv2.INTER_CUBIC)
        noise = 12 * random.standard_normal(plane.shape, np.float32)
        plane[:] = np.where(x * x + y * y < 1, tissue + noise, -2048)
    return volume


def run_volume(options: argparse.Namespace) -> tuple[Figures, bool]:
    warp = [
        "warp",
        "--matrix",
        "1.03,-.11,.07,20;.12,.96,-.09,-9;-.06,.1,1.02,-12",
        "--filter=bspline",
    ]
    with scratch_folder() as root:
        np.save(root / "in.npy", scan_like())
        convert = ["resize", "--scale=1", "--layout=dhw", "in.npy", "-o", "in.nii"]
        subprocess.check_call([options.gpuproc, *convert], cwd=root)
        packed = gzip.compress((root / "in.nii").read_bytes(), 1)  # as nibabel does
        (root / "in.nii.gz").write_bytes(packed)
        ms = {}
        for kind in ("nii", "nii.gz"):
            command = [options.gpuproc, *warp, f"--threads={options.threads}", root / f"in.{kind}"]
            work = functools.partial(subprocess.check_call, [*command, "-o", root / f"out.{kind}"])
            ms[kind] = seconds_of(work, 2 * options.rounds + 1) * 1e3
        (root / "unpacked").write_bytes(gzip.decompress((root / "out.nii.gz").read_bytes()))
        assert filecmp.cmp(root / "unpacked", root / "out.nii", shallow=False)
        size = len(packed) / 1e6
        print(f"gzip-volume: {size:.0f} MB in {ms['nii.gz']:.0f} ms, plain {ms['nii']:.0f} ms")
        met = judge("time against the plain file's", ms["nii.gz"] / ms["nii"], most=3)
        return ms, check_growth(options, [*warp, root / "in.nii.gz", "--format=nii.gz"]) and met


CASES: dict[str, Callable[[argparse.Namespace], tuple[Figures, bool]]] = {
    **{case.name: functools.partial(run_folder, case) for case in FOLDERS},
    **{
        name: functools.partial(run_blur, name, Files(draw, size=TWELVE_MEGAPIXELS))
        for name, draw in [("png-blur", photograph), ("png-blur-screenshot", screenshot)]
    },
    "gzip-volume": run_volume,
}
