"""libvips as a library, so that its start-up is left out."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

# From pyvips and a file's name to the result, which is not yet computed.
Work = Callable[[Any, str], Any]


def thumbnail(size: tuple[int, int], pyvips: Any, file: str) -> Any:
    """It has libjpeg shrink the picture while decoding, so it is not exact."""
    return pyvips.Image.thumbnail(file, size[0], height=size[1], size="force")


def blur(pyvips: Any, file: str) -> Any:
    """Its radius is 7, where ours is 16."""
    return pyvips.Image.new_from_file(file, access="sequential").gaussblur(4)


def convert(work: Work, source: Path, target: Path) -> None:
    import pyvips

    pyvips.cache_set_max(0)
    image = work(pyvips, str(source))
    if target.suffix == ".png":
        image.pngsave(str(target), compression=1)
    else:
        image.jpegsave(str(target), Q=90, subsample_mode="on")
