"""Which device does what: auto, several GPUs, and memory that runs short."""

import io
import os

import numpy as np
import pytest
from pictures import assorted, contents, fill, jpeg, noise
from PIL import Image

# So costly on one core that one file is worth a GPU. Most of its time is arithmetic, since
# ThreadSanitizer would make as many loads from memory take minutes.
HEAVY = "warp --zoom 0.25 --filter lanczos3 --threads 1 --device auto --report report.json"


@pytest.fixture
def costly(tmp_path):
    """Enough pixels to be worth a decoder, but flat, and so quick to test with."""
    content = jpeg(np.full((1500, 2000, 3), 90, np.uint8))
    fill(tmp_path / "in", {f"{i:03}.jpg": content for i in range(120)})
    return "resize in --size 20x15 --filter nearest --threads 1 --device auto --report report.json"


def devices(program):
    return [file["device"] for file in program.report()["files"]]


def like_cpu(program, command, status=0):
    program(f"{command.replace('--device auto', '')} -o cpu/ --device cpu", status=status)
    program(f"{command} -o out/", status=status)
    assert contents(program.folder / "out") == contents(program.folder / "cpu")


def test_a_small_job_never_loads_the_driver(each, rng):
    fill(each.folder / "in", assorted(rng, 50))
    each.env.update(LD_DEBUG="libs", LD_DEBUG_OUTPUT=str(each.folder / "loader"))
    each("resize -r in --scale 0.5 -o out --device auto --report report.json")
    loaded = "".join(log.read_text() for log in each.folder.glob("loader.*"))
    assert "libjpeg" in loaded
    assert "libcuda" not in loaded
    assert devices(each) == ["cpu"] * 50


def test_a_small_job_does_not_wait_for_a_gpu(simulated, rng):
    fill(simulated.folder / "in", assorted(rng, 50))
    simulated.env["SIMULATED_START_MS"] = "100000"
    simulated("resize -r in --scale 0.5 -o out --device auto", timeout=50)
    assert len(contents(simulated.folder / "out")) == 50


@pytest.mark.heavy
def test_the_cpu_works_while_the_gpu_starts(gpu, costly):
    gpu.env["SIMULATED_START_MS"] = "100"
    for i in range(120, 120 if "simulated" in gpu.path.name else 1500):
        os.link(gpu.folder / "in" / "000.jpg", gpu.folder / "in" / f"{i:03}.jpg")
    gpu(f"{costly} -o out")
    assert (devices(gpu)[0], devices(gpu)[-1]) == ("cpu", "cuda:0")
    assert gpu.report()["totals"]["gpu_decoded"] > 0
    assert len(set(contents(gpu.folder / "out").values())) == 1


@pytest.mark.heavy
@pytest.mark.parametrize("setting", ["GPUS=0", "ERROR=1"])
def test_auto_does_without_what_is_missing(simulated, costly, setting, rng):
    """Only every eighth file is sampled for the estimate, so the others can be small."""
    fill(
        simulated.folder / "in",
        {f"{i:03}.jpg": jpeg(noise(rng, 16, 16)) for i in range(120) if i % 8},
    )
    simulated.env.update([f"SIMULATED_{setting}".split("=")])
    simulated(f"{costly} -o out")
    assert devices(simulated) == ["cpu"] * 120
    assert simulated.report()["device"]["note"]


@pytest.mark.heavy
def test_a_fast_job_is_not_divided_by_timing(simulated, costly):
    simulated.env["SIMULATED_START_MS"] = "100"
    simulated(f"{costly} --fast --shard 1/8 -o out")
    assert set(devices(simulated)) == {"cuda:0"}


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("setting", "device", "in_pieces"),
    [
        ("GPUS=1", "cuda:0", False),
        ("MEMORY=4000000", "cuda:0", True),
        ("LARGEST_BUFFER=9", "cpu", True),  # The CPU reads so large a JPEG in pieces.
    ],
)
def test_auto_with_little_gpu_memory(simulated, rng, setting, device, in_pieces):
    simulated.env.update([f"SIMULATED_{setting}".split("=")])
    fill(simulated.folder / "in", {"a.jpg": jpeg(noise(rng, 2300, 2200))})
    like_cpu(simulated, f"{HEAVY} in")
    (file,) = simulated.report()["files"]
    assert (file["device"], file["pieces"] > 1) == (device, in_pieces)


def test_a_gpu_that_was_asked_for_fails_aloud(simulated, sample):
    simulated.env["SIMULATED_LARGEST_BUFFER"] = "9"
    message = simulated.fails(3, "resize --scale 2 -o out.png", sample)
    assert "sample.jpg: the GPU is out of memory" in message


def test_two_workers_on_one_gpu(gpu, rng):
    files = assorted(rng, 600)
    files["d0/300.jpg"] = files["d0/300.jpg"][:-200]
    png = io.BytesIO()
    Image.fromarray(noise(rng, 40, 30)).save(png, "PNG")
    fill(gpu.folder / "in", files | {f"d1/{i}.png": png.getvalue() for i in range(0, 600, 50)})
    gpu("resize -r in --size 31x17 -o cpu/ --device cpu", status=3)
    options = f"--device cuda:0,0 {gpu.decoder} --png-decoder cpu --threads 5 --report report.json"
    gpu(f"resize -r in --size 31x17 -o out/ {options}", status=3)
    assert contents(gpu.folder / "out") == contents(gpu.folder / "cpu")
    assert gpu.report()["totals"]["gpu_decoded"] == 599
    inputs = [file["input"] for file in gpu.report()["files"]]
    assert inputs == sorted(inputs)


def test_all_gpus_get_work(gpu, rng):
    gpu.env["SIMULATED_GPUS"] = "3"
    fill(gpu.folder / "in", {f"{i}.jpg": jpeg(noise(rng, 300, 200)) for i in range(300)})
    gpu.env["GPUPROC_DEVICE"] = "cuda:all"
    like_cpu(gpu, "resize in --scale 0.5 --threads 1 --jpeg-decoder cpu --report report.json")
    count = gpu("devices").stdout.count(b"cuda:")
    assert set(devices(gpu)) == {f"cuda:{i}" for i in range(count)}


@pytest.mark.parametrize(
    "command",
    [
        "resize in/0.jpg --scale 0.5 -o out.png",
        "resize in --scale 0.5 --threads 32 --jpeg-decoder cuda -o out/",
        "convolve in --kernel disk:9 --method fft --threads 3 --jpeg-decoder cpu -o out/",
        "compare in in --min-ssim 0.9 --threads 3",
        "kmeans in/0.jpg --clusters 4 -o out.npy",
        "batch commands.txt",
    ],
)
def test_a_later_gpu_leaves_the_first_alone(simulated, rng, command):
    """The simulation aborts when a thread uses a GPU that nothing has opened."""
    fill(simulated.folder / "in", {f"{i}.jpg": jpeg(noise(rng, 60, 40)) for i in range(40)})
    lines = [f"resize in/{i}.jpg --scale 0.5 -o {i}.png\n" for i in range(40)]
    (simulated.folder / "commands.txt").write_text("".join(lines))
    simulated.env |= {"SIMULATED_GPUS": "2", "GPUPROC_DEVICE": "cuda:1"}
    # With many threads, the main one sometimes gets no file and only frees the others' buffers.
    for _ in range(10 if "--threads 32" in command else 1):
        assert simulated(command).stderr == b""


def test_a_gpu_that_is_not_there(simulated, sample):
    assert "no GPU 1" in simulated.fails(4, "resize --scale 1 --device cuda:0,1 -o o.png", sample)


def test_a_file_too_large_for_a_share_of_memory_is_done_alone(each, rng):
    files = assorted(rng, 40) | {"d1/020 large.jpg": jpeg(np.zeros((5000, 5000, 3), np.uint8))}
    fill(each.folder / "in", files)
    each("resize -r in --size 20x20 --filter nearest --threads 2 --max-memory 130M -o out")
    assert contents(each.folder / "out").keys() == files.keys()


def test_a_cap_on_memory_with_the_decoder(gpu, rng):
    files = assorted(rng, 90) | {"d1/020 large.jpg": jpeg(np.zeros((5000, 5000, 3), np.uint8))}
    fill(gpu.folder / "in", files)
    options = "--size 20x20 --filter nearest --threads 2 --max-memory 130M"
    gpu(f"resize -r in {options} --device cpu -o cpu")
    gpu(f"resize -r in {options} {gpu.decoder} -o out --report report.json")
    assert contents(gpu.folder / "out") == contents(gpu.folder / "cpu")
    assert gpu.report()["totals"]["gpu_decoded"] == 90


def test_cores_hand_over_to_the_decoder(simulated, rng):
    """The few files that are sampled are large, so this small job is scheduled as a large one."""
    large, small = jpeg(np.zeros((2000, 2000), np.uint8)), assorted(rng, 3200).values()
    files = {f"{i:04}.jpg": content if i % 200 else large for i, content in enumerate(small)}
    fill(simulated.folder / "in", files)
    simulated.env.update(GPUPROC_DEVICE="auto", SIMULATED_START_MS="20")
    like_cpu(simulated, "resize in --size 8x8 --filter nearest --threads 4 --report report.json")
    assert set(devices(simulated)) == {"cpu", "cuda:0"}
