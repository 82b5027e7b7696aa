"""Folders of pictures for the tests of batches."""

import io

import cv2
import numpy as np
from PIL import Image

SAMPLINGS = {
    "420": cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420,
    "422": cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422,
    "440": cv2.IMWRITE_JPEG_SAMPLING_FACTOR_440,
    "444": cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
    "411": cv2.IMWRITE_JPEG_SAMPLING_FACTOR_411,
}


def noise(rng, width, height, channels=3):
    return rng.integers(0, 256, (height, width, channels), np.uint8).squeeze(
        2 if channels == 1 else ()
    )


def jpeg(array, sampling="420", quality=90, restart=0, optimize=False, progressive=False):
    """By OpenCV, which has samplings that Pillow lacks."""
    settings = {
        cv2.IMWRITE_JPEG_QUALITY: quality,
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR: SAMPLINGS[sampling],
        cv2.IMWRITE_JPEG_RST_INTERVAL: restart,
        cv2.IMWRITE_JPEG_OPTIMIZE: int(optimize),
        cv2.IMWRITE_JPEG_PROGRESSIVE: int(progressive),
    }
    return cv2.imencode(".jpg", array, [n for pair in settings.items() for n in pair])[1].tobytes()


def saved(image, **options):
    """By Pillow."""
    file = io.BytesIO()
    image.save(file, "JPEG", **options)
    return file.getvalue()


def turned(image, orientation, **options):
    exif = Image.Exif()
    exif[0x112] = orientation
    return saved(image, exif=exif, **options)


def fill(folder, files):
    """`files` maps relative names to bytes."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def assorted(rng, count):
    """JPEGs of many sizes, in a few folders."""
    return {
        f"d{i % 3}/{i:03}.jpg": jpeg(noise(rng, *rng.integers(20, 90, 2))) for i in range(count)
    }


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }
