"""`--like` against Pillow and torchvision themselves, and what a training set needs beside it."""

import csv
import io

import numpy as np
import PIL
import pytest
from pictures import fill, noise
from PIL import Image

pytestmark = pytest.mark.skipif(int(PIL.__version__.split(".")[0]) < 13, reason="needs Pillow 13")

FILTERS = ["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos", "mks2013", "mks2021"]
MODES = ["L", "LA", "RGB", "RGBA", "CMYK", "P", "1"]


def save_random(folder, rng, index, longest=150):
    mode = MODES[index % len(MODES)]
    width, height = rng.integers(1, longest, 2)
    if mode == "P":
        image = Image.frombytes("P", (width, height), rng.bytes(width * height))
        image.putpalette(rng.bytes(768))
    else:
        image = Image.frombytes(mode, (width, height), rng.bytes(width * height * 4))
    path = folder / f"{index}.{'tif' if mode == 'CMYK' else 'png'}"
    image.save(path)
    return path


def samples(image):
    return np.asarray(image.convert("L") if image.mode == "1" else image)


@pytest.mark.parametrize("name", FILTERS)
def test_pillow(each, rng, name):
    lines, expected = [], []
    for i in range(42):
        path = save_random(each.folder, rng, i)
        size = [
            int(rng.choice([side, *rng.integers(1, [5, 200, 200])]))
            for side in Image.open(path).size
        ]
        options = f"--like pillow --filter {name} --size {size[0]}x{size[1]}"
        lines.append(f"resize {path.name} {options} -o {i}.npy")
        expected.append(samples(Image.open(path).resize(size, Image.Resampling[name.upper()])))
    each("batch -", input="\n".join(lines).encode())
    for i, line in enumerate(lines):
        np.testing.assert_array_equal(
            np.load(each.folder / f"{i}.npy"), expected[i], line, strict=True
        )


@pytest.mark.parametrize("size", [(3, 2), (400, 1), (1, 400), (1700, 1300)])
def test_pillow_at_steep_ratios(each, rng, size):
    image = Image.frombytes("RGBA", (1100, 900), rng.bytes(1100 * 900 * 4))
    image.save(each.folder / "a.png", compress_level=0)
    result = each.load("a.png", f"--like pillow --size {size[0]}x{size[1]}")
    np.testing.assert_array_equal(result, image.resize(size))


def by_its_rules(image, size, crop):
    """What Resize and CenterCrop are documented to do, for where torchvision is not installed."""
    short = min(image.size)
    image = image.resize([size * side // short for side in image.size], Image.Resampling.BILINEAR)
    left, top = (round((s - crop) / 2) if s >= crop else -((crop - s) // 2) for s in image.size)
    return image.crop((left, top, left + crop, top + crop))


def by_torchvision(image, size, crop):
    transforms = pytest.importorskip("torchvision.transforms")
    return transforms.CenterCrop(crop)(transforms.Resize(size)(image))


@pytest.mark.parametrize("oracle", [by_its_rules, by_torchvision])
def test_torchvision(each, rng, oracle):
    lines, expected = [], []
    for i in range(70):
        path = save_random(each.folder, rng, i, 90)
        size, crop = rng.integers(1, 50, 2).tolist()
        lines.append(
            f"resize {path.name} --like torchvision --size {size} --crop {crop} -o {i}.npy"
        )
        expected.append(oracle(Image.open(path).convert("RGB"), size, crop))
    each("batch -", input="\n".join(lines).encode())
    for i, line in enumerate(lines):
        np.testing.assert_array_equal(
            np.load(each.folder / f"{i}.npy"), expected[i], line, strict=True
        )


def test_a_training_set_decoded_on_a_gpu(gpu, rng):
    turned = Image.Exif()
    turned[0x112] = 6
    names = [f"{kind}/{i}.jpg" for kind in ["=cat", "dog"] for i in range(5)]
    for i, name in enumerate(names):
        file = io.BytesIO()
        Image.fromarray(noise(rng, 40 + 3 * i, 70 - 4 * i)).save(file, "JPEG", exif=turned)
        fill(gpu.folder / "in", {name: file.getvalue()})
    fill(gpu.folder / "in", {"ant/cut.jpg": b"\xff\xd8\xff"})
    mean, std = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
    options = "--rescale --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225 --out-layout chw"
    gpu(
        f"resize in -r --like torchvision --size 32 --crop 28 {options} {gpu.decoder} --stack "
        "--drop-failed -o x.npy --index x.csv",
        status=3,
    )
    crops = np.stack([by_its_rules(Image.open(gpu.folder / "in" / name), 32, 28) for name in names])
    result = np.load(gpu.folder / "x.npy")
    assert result.dtype == np.float32
    np.testing.assert_allclose(
        result, ((crops / 255 - mean) / std).transpose(0, 3, 1, 2), atol=1e-6
    )
    rows = list(csv.reader((gpu.folder / "x.csv").read_text().splitlines()))
    assert rows[0] == ["row", "path", "class", "class_id"]
    assert rows[1:] == [
        [str(i), f"in/{name}", *(["'=cat", "0"] if i < 5 else ["dog", "2"])]
        for i, name in enumerate(names)
    ]


def test_masks_follow_their_pictures(run, rng):
    mask = Image.frombytes("P", (61, 47), rng.integers(0, 20, 61 * 47, "u1").tobytes())
    mask.putpalette(rng.bytes(768))
    mask.save(run.folder / "m.png")
    result = run.load("m.png", "--like torchvision --labels --size 32 --crop 32")
    np.testing.assert_array_equal(result, mask.resize((41, 32)).crop((4, 0, 36, 32)))


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--like pillow --filter mitchell", 2, "has no --filter mitchell"),
        ("--like torchvision --fit cover", 2, "has no --fit"),
        ("--like pillow", 3, "for 8-bit pictures"),
        ("--std 0", 2, "above 0"),
        ("--mean 1 --gain 2", 2, "--gain"),
        ("--mean 1,2,3", 3, "--mean has 3 values for 1 channel"),
        ("--index a.csv", 2, "--index needs --stack"),
    ],
)
def test_refusals(run, options, status, words):
    Image.new("I;16", (9, 9)).save(run.folder / "deep.png")
    assert words in run.fails(status, f"resize deep.png --size 4 {options} -o a.npy")


@pytest.mark.parametrize("name", ["hamming", "mks2013", "mks2021"])
@pytest.mark.parametrize("size", [(17, 11), (90, 70)])
def test_its_other_filters_serve_floats_too(each, rng, name, size):
    image = rng.random((40, 50), "f4")
    expected = Image.fromarray(image).resize(size, Image.Resampling[name.upper()])
    result = each.resize(image, f"--filter {name} --size {size[0]}x{size[1]}")
    np.testing.assert_allclose(result, expected, atol=1e-6)


@pytest.mark.parametrize(("channels", "key"), [(1, 1), (3, (1, 0, 1))])
def test_a_transparent_colour_is_only_a_colour_to_pillow(each, rng, channels, key):
    Image.fromarray(noise(rng, 30, 20, channels) % 2).save(each.folder / "in.png", transparency=key)
    each("resize in.png --like pillow --size 45x12 -o out.png")
    written = Image.open(each.folder / "out.png")
    assert written.tobytes() == Image.open(each.folder / "in.png").resize((45, 12)).tobytes()
    assert written.info["transparency"] == key
