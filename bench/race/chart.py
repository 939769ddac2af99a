"""Draws leads as bars on a logarithmic scale: to the right of 1×, horolog is ahead."""
import math
from pathlib import Path
from xml.etree import ElementTree

from race.report import two_digits
from race.results import Result

WIDTH, LABEL_WIDTH, VALUE_WIDTH, ROW_HEIGHT, TOP = 960, 310, 290, 20, 76
AHEAD, BEHIND, INK, GRID = "#1b7f79", "#c8553d", "#222222", "#dddddd"


def draw(caption: str, bars: list[tuple[str, Result]], path: Path) -> None:
    """Each bar is a title and a result in nanoseconds. One that has no lead keeps its row and its figures."""
    powers = [math.log2(result.lead or 1) for _, result in bars]
    low, high = math.floor(min(-1, *powers)), math.ceil(max(1, *powers))
    bottom = TOP + ROW_HEIGHT * len(bars)
    svg = ElementTree.Element("svg", {
        "xmlns": "http://www.w3.org/2000/svg", "width": str(WIDTH), "height": str(bottom + 12),
        "font-family": "sans-serif", "font-size": "12", "fill": INK,
    })

    def add(tag: str, text: str | None = None, **attributes: object) -> None:
        named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
        ElementTree.SubElement(svg, tag, named).text = text

    def x_of(lead: float) -> int:
        return round(LABEL_WIDTH + (math.log2(lead) - low) / (high - low) * (WIDTH - LABEL_WIDTH - VALUE_WIDTH))

    add("rect", width="100%", height="100%", fill="white")
    add("text", caption, x=12, y=22, font_size=15)
    add("text", "The best peer's figure divided by horolog's: above 1×, horolog is ahead", x=12, y=42)
    for power in range(low, high + 1):
        x = x_of(2.0**power)
        add("line", x1=x, x2=x, y1=TOP - 4, y2=bottom, stroke=INK if power == 0 else GRID)
        add("text", f"{2.0**power:g}×", x=x, y=TOP - 10, text_anchor="middle")
    for index, (title, result) in enumerate(bars):
        lead = result.lead or 1
        y = TOP + ROW_HEIGHT * index
        left, right = sorted((x_of(1), x_of(lead)))
        add("text", title, x=LABEL_WIDTH - 10, y=y + 14, text_anchor="end")
        add("rect", x=left, y=y + 3, width=max(right - left, 1), height=14, fill=AHEAD if lead >= 1 else BEHIND)
        verdict = f"{two_digits(lead)}×" if result.lead else "in noise"
        figures = f"{two_digits(result.ours)} ns, {result.peer} {two_digits(result.theirs)} ns"
        add("text", f"{verdict}: {figures}", x=right + 6, y=y + 14)
    ElementTree.indent(svg)
    ElementTree.ElementTree(svg).write(path, encoding="utf-8")
