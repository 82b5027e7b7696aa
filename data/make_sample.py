"""Draws sample.jpg: smooth colour, hard edges, and rings that alias under a poor filter."""

from pathlib import Path

import numpy as np
from PIL import Image


def draw(width: int, height: int) -> Image.Image:
    y, x = np.indices((height, width)) / height
    picture = np.dstack([90 + 165 * y, 130 + 50 * y, 220 - 110 * y])
    radius = np.hypot(x - 0.85, y - 0.36)
    rings = 0.5 + 0.5 * np.cos(2200 * radius**2)
    sun = np.dstack([255 + 0 * rings, 150 + 100 * rings, 40 + 170 * rings])
    picture[radius < 0.27] = sun[radius < 0.27]
    for i, colour in enumerate([(110, 90, 140), (60, 80, 110), (25, 55, 60)]):
        ridge = 0.62 + 0.12 * i + 0.06 * np.sin((5 + i) * x + 2 * i) + 0.015 * np.sin(31 * x + i)
        picture[y > ridge] = colour
    return Image.fromarray(picture.round().astype(np.uint8))


if __name__ == "__main__":
    draw(2048, 1536).reduce(2).save(Path(__file__).with_name("sample.jpg"), quality=85)
