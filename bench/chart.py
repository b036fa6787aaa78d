"""Draws ratios as an SVG dot plot, on a logarithmic scale so that gains and losses look alike."""

from html import escape
from math import log2

Panel = dict[str, dict[str, float]]  # by workload, then by column with the baseline first

WIDTH, LEFT, RIGHT, LINE = 820, 220, 790, 18
OCTAVES = 3  # on each side of the baseline; a ratio beyond that is drawn at the edge
COLOURS = {"glibc": "#999999", "mimalloc": "#0072b2", "tcmalloc": "#009e73", "jemalloc": "#cc79a7"}
COLOURS |= {"heaptrack": "#0072b2", "audit-sampled": "#e69f00"}
COLOURS |= {"mimalloc3": "#56b4e9", "huge_pages=0": "#e69f00"}
TENURE_COLOUR = "#d55e00"


def position(ratio: float) -> float:
    octave = max(-OCTAVES, min(OCTAVES, log2(ratio)))
    return LEFT + (RIGHT - LEFT) * (octave + OCTAVES) / (2 * OCTAVES)


def text(x: float, y: float, words: str, anchor: str = "start", weight: str = "normal") -> str:
    style = f'text-anchor="{anchor}" font-weight="{weight}"'
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" {style}>{escape(words)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, colour: str) -> str:
    return f'<path d="M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}" stroke="{colour}"/>'


def dot(x: float, y: float, column: str) -> str:
    colour, radius = (COLOURS[column], 4) if column in COLOURS else (TENURE_COLOUR, 5.5)
    return f'<circle cx="{x:.1f}" cy="{y:.0f}" r="{radius}" fill="{colour}" opacity="0.85"/>'


def draw_panel(title: str, panel: Panel, top: int) -> list[str]:
    baseline, *columns = max(panel.values(), key=len)
    shapes = [text(10, top, f"{title}: speed relative to {baseline}", weight="bold")]
    top += LINE
    for index, column in enumerate(reversed(columns)):
        x = RIGHT - 100.0 * (index + 1)
        shapes += [dot(x, top, column), text(x + 9, top, column)]
    bottom = top + LINE * (len(panel) + 1)
    for octave in range(-OCTAVES, OCTAVES + 1):
        x = position(2.0**octave)
        shapes.append(line(x, top + LINE / 2, x, bottom - LINE / 2, "#ddd" if octave else "#333"))
        shapes.append(text(x, bottom, f"{2.0**octave:g}x", "middle"))
    for index, (name, ratios) in enumerate(panel.items()):
        y = top + LINE * (index + 1)
        shapes += [text(LEFT - 12, y, name, "end"), line(LEFT, y, RIGHT, y, "#eee")]
        shapes += [
            dot(position(ratios[column]), y, column) for column in ratios if column != baseline
        ]
    return shapes


def draw(panels: dict[str, Panel]) -> str:
    shapes, top = [], LINE
    for title, panel in panels.items():
        shapes += draw_panel(title, panel, top)
        top += LINE * (len(panel) + 4)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{top}"'
            ' font-family="sans-serif" font-size="12">',
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
