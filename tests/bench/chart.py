"""A bar chart of speed-ups, as SVG."""

import math
from collections.abc import Mapping
from html import escape

WIDTH, ROW, TOP = 720, 20, 52
PAR, OCTAVE = 250, 68  # where a speed-up of 1 lies, and the length of a doubling
TICKS = (0.5, 1, 2, 4, 8, 16, 32, 64)


def place(ratio: float) -> float:
    return round(PAR + OCTAVE * math.log2(min(max(ratio, TICKS[0]), TICKS[-1])), 1)


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(words)}</text>'


def draw(title: str, speedups: Mapping[str, float]) -> str:
    bottom = TOP + ROW * len(speedups)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 10}"'
        ' font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(WIDTH / 2, 20, "middle", title),
    ]
    for tick in TICKS:
        colour = "#222" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{place(tick):g} {TOP - 4}V{bottom}" stroke="{colour}"/>')
        parts.append(text(place(tick), TOP - 10, "middle", f"{tick}x"))
    for row, (name, ratio) in enumerate(speedups.items()):
        y = TOP + ROW * row + ROW / 2
        colour = "#2b6cb0" if ratio >= 1 else "#c05621"
        parts += [
            text(place(TICKS[0]) - 8, y + 4, "end", name),
            f'<path d="M{PAR} {y:g}H{place(ratio):g}" stroke="{colour}" stroke-width="14"/>',
            text(max(place(ratio), PAR) + 5, y + 4, "start", f"{ratio:.2f}x"),
        ]
    return "\n".join([*parts, "</svg>\n"])
