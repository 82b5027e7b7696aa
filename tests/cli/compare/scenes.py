"""Pictures as a renderer makes them: gradients, and shapes with anti-aliased edges."""

import numpy as np
from PIL import Image, ImageDraw


def render(seed, size=(150, 110), offset=0.0, samples=4, mode="RGB"):
    """Two machines differ by a small `offset` in pixels, or by their `samples` along an axis."""
    rng = np.random.default_rng(seed)
    large = (size[0] * samples, size[1] * samples)
    picture = Image.linear_gradient("L").resize(large).convert("RGBA")
    if "A" in mode:
        picture.putalpha(0)
    draw = ImageDraw.Draw(picture)
    for shape in range(14):
        corners = (rng.random((3, 2)) * size + offset) * samples
        colour = (*rng.integers(0, 256, 3).tolist(), 255 if shape % 3 else 120)
        draw.polygon([tuple(corner) for corner in corners], colour)
    return picture.convert(mode).resize(size, Image.Resampling.BOX)


def save_pair(run, a, b, extension="png"):
    names = f"a.{extension}", f"b.{extension}"
    for picture, name in zip((a, b), names, strict=True):
        picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
        picture.save(run.folder / name)
    return names
