"""Every chart, as inline SVG with no script. NaN is a gap."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike, NDArray

from oxyloop.html.axes import Scale, Ticker, extent, numbers
from oxyloop.html.pages import ENVIRONMENT
from sim.world import Array

# These stay apart for the commonest colour blindness.
PALETTE = BLUE, ORANGE, GREEN, PURPLE, RED, GREY = (
    "#0b69b0",
    "#e08a00",
    "#11936f",
    "#a259b5",
    "#c9302c",
    "#7b8794",
)
WIDE_PX, HALF_PX = 960, 470
LEFT_PX, RIGHT_PX, TOP_PX, TICKS_PX, STRIP_PX = 64, 32, 8, 24, 20
CHARACTER_PX = 7


class Line(NamedTuple):
    label: str
    y: ArrayLike
    x: ArrayLike | None = None
    """0, 1, 2... unless given."""
    colour: str = ""
    dashed: bool = False


class Dots(NamedTuple):
    label: str
    y: ArrayLike
    x: ArrayLike | None = None
    colour: str = ""


class Ribbon(NamedTuple):
    """The area between two curves."""

    label: str
    low: ArrayLike
    high: ArrayLike
    x: ArrayLike | None = None
    colour: str = ""


class Band(NamedTuple):
    """A range of y, across the whole chart."""

    label: str
    low: float
    high: float
    colour: str = GREEN


class Span(NamedTuple):
    """A stretch of x, in a strip under the chart."""

    start: float
    end: float
    label: str
    colour: str


class Mark(NamedTuple):
    """Ready to draw. Its kind is a row of the table of styles in chart.html."""

    kind: str
    label: str
    colour: str
    path: str


Layer = Line | Dots | Ribbon | Band


def chart(
    title: str,
    layers: Sequence[Layer],
    *,
    x_label: str = "",
    y_label: str = "",
    x_range: tuple[float, float] | None = None,
    y_range: tuple[float, float] | None = None,
    x_ticks: Ticker = numbers,
    strips: Mapping[str, Iterable[Span]] | None = None,
    width: int = WIDE_PX,
    height: int = 240,
) -> Markup:
    """Layers are drawn in order. Charts of one width and x_range line up when stacked."""
    x_range = x_range or extent([_x(layer) for layer in layers if not isinstance(layer, Band)])
    y_range = y_range or extent([values for layer in layers for values in _ys(layer)], margin=0.05)
    across, up = Scale(*x_range, LEFT_PX, width - RIGHT_PX), Scale(*y_range, TOP_PX + height, TOP_PX)
    colours = cycle(PALETTE)
    marks = [_mark(layer, layer.colour or next(colours), across, up) for layer in layers]
    rows, bottom_px = [], up.start_px
    for name, spans in (strips or {}).items():
        marks += _strip(spans, across, bottom_px + 6)
        rows.append((bottom_px + 13, name))
        bottom_px += STRIP_PX
    grid = [(float(up(value)), label) for value, label in numbers(*y_range)]
    return _draw(title, marks, across, x_ticks, x_label, y_label, grid, rows, up.start_px, bottom_px, width)


def bars(
    title: str,
    categories: Sequence[str],
    series: Mapping[str, ArrayLike],
    *,
    x_label: str = "",
    intervals: Mapping[str, tuple[ArrayLike, ArrayLike]] | None = None,
    stacked: bool = False,
    colours: Sequence[str] = PALETTE,
    width: int = WIDE_PX,
) -> Markup:
    """Horizontal bars. Each series has a value for each category, and may have their lows and highs."""
    intervals = intervals or {}
    values = np.nan_to_num(np.array(list(series.values()), float))
    ends = values.cumsum(axis=0) if stacked else values
    starts = ends - values
    left_px = min(width / 2, 16 + CHARACTER_PX * max(map(len, categories), default=0))
    limits = extent([ends, 0, *(np.array(pair) for pair in intervals.values())], 0 if stacked else 0.03)
    across = Scale(*limits, left_px, width - RIGHT_PX)
    row_px = 14 * (1 if stacked else len(series)) + 10
    tops = TOP_PX + row_px * np.arange(len(categories), dtype=float) + 5
    marks = []
    for place, (label, colour) in enumerate(zip(series, cycle(colours))):
        y = tops + (0 if stacked else 14 * place)
        boxes = map(_box, across(starts[place]), across(ends[place]), y, y + 13)
        marks.append(Mark("solid", label, colour, "".join(boxes)))
        if label in intervals:
            whiskers = zip(*across(np.array(intervals[label])), y + 6.5, strict=True)
            lines = (_path(np.array([low, high]), np.array([at, at])) for low, high, at in whiskers)
            marks.append(Mark("line", "", "currentColor", "".join(lines)))
    rows = list(zip(tops - 5 + row_px / 2, categories, strict=True))
    bottom_px = TOP_PX + row_px * len(categories)
    return _draw(title, marks, across, numbers, x_label, "", [], rows, bottom_px, bottom_px, width)


def runs(values: NDArray[np.generic]) -> list[tuple[int, int]]:
    """The start and end of each stretch of equal values."""
    edges = (np.flatnonzero(values[1:] != values[:-1]) + 1).tolist()
    return list(zip([0, *edges], [*edges, len(values)], strict=True)) if len(values) else []


def _draw(
    title: str,
    marks: Sequence[Mark],
    across: Scale,
    x_ticks: Ticker,
    x_label: str,
    y_label: str,
    grid: Sequence[tuple[float, str]],
    rows: Sequence[tuple[float, str]],
    plot_bottom_px: float,
    bottom_px: float,
    width: int,
) -> Markup:
    return Markup(
        ENVIRONMENT.get_template("chart.html").render(
            title=title,
            marks=marks,
            legend={mark.label: mark for mark in marks if mark.label and mark.path}.values(),
            left=across.start_px,
            right=across.end_px,
            top=TOP_PX,
            plot_bottom=plot_bottom_px,
            bottom=bottom_px,
            x_ticks=[(float(across(value)), label) for value, label in x_ticks(across.low, across.high)],
            x_label=x_label,
            y_label=y_label,
            grid=grid,
            rows=rows,
            width=width,
            height=bottom_px + TICKS_PX + (18 if x_label else 0),
        )
    )


def _ys(layer: Layer) -> list[ArrayLike]:
    return [layer.y] if isinstance(layer, Line | Dots) else [layer.low, layer.high]


def _x(layer: Line | Dots | Ribbon) -> Array:
    return np.asarray(np.arange(np.size(_ys(layer)[0])) if layer.x is None else layer.x, float)


def _mark(layer: Layer, colour: str, across: Scale, up: Scale) -> Mark:
    if isinstance(layer, Band):
        return Mark("area", layer.label, colour, _box(*across[2:], *up([layer.low, layer.high])))
    x = _x(layer)
    shown = ~((x < across.low) | (x > across.high))
    x, ys = across(x[shown]), [up(np.asarray(values, float)[shown]) for values in _ys(layer)]
    if isinstance(layer, Dots):
        points = np.unique(np.column_stack([x, *ys]).round(), axis=0)
        path = "".join(f"M{x:g} {y:g}h0" for x, y in points[np.isfinite(points).all(axis=1)])
        return Mark("dots", layer.label, colour, path)
    if isinstance(layer, Ribbon):
        x, top, bottom = _columns(x, ys[1], ys[0])
        known = np.isfinite(top + bottom)
        outlines = (
            _path(np.r_[x[a:b], x[a:b][::-1]], np.r_[top[a:b], bottom[a:b][::-1]]) + "z"
            for a, b in runs(known)
            if known[a]
        )
        return Mark("area", layer.label, colour, "".join(outlines))
    (y,) = ys
    columns, top, bottom = _columns(x, y, y)
    if len(columns) < len(x):
        x, y = columns.repeat(2), np.column_stack([top, bottom]).ravel()
    return Mark("dashed" if layer.dashed else "line", layer.label, colour, _path(x, y))


def _columns(x: Array, top: Array, bottom: Array) -> tuple[Array, Array, Array]:
    """A long series as its extremes in each column of pixels, so that a one-second dip in a month shows."""
    if len(x) <= 4 * WIDE_PX or not (np.diff(x) >= 0).all():
        return x, top, bottom
    starts = np.flatnonzero(np.diff(x.round(), prepend=-1))
    return x[starts], np.fmin.reduceat(top, starts), np.fmax.reduceat(bottom, starts)


def _path(x: Array, y: Array) -> str:
    known = np.isfinite(x + y)
    # "h0" makes a lone point visible.
    return "".join(
        "M" + " ".join(map("{:.1f},{:.1f}".format, x[a:b], y[a:b])) + "h0" for a, b in runs(known) if known[a]
    )


def _box(left: float, right: float, top: float, bottom: float) -> str:
    return f"M{left:.1f},{top:.1f}H{right:.1f}V{bottom:.1f}H{left:.1f}z"


def _strip(spans: Iterable[Span], across: Scale, top_px: float) -> list[Mark]:
    """Each span is at least a pixel wide. Labels that come later are drawn on top."""
    covered: dict[tuple[str, str], NDArray[np.bool_]] = {}
    for start, end, label, colour in spans:
        if end < across.low or start > across.high:
            continue
        left, right = across([start, end]).round().astype(int)
        pixels = covered.setdefault((label, colour), np.zeros(int(across.end_px) + 1, bool))
        pixels[left : max(right, left + 1)] = True
    return [
        Mark("solid", *key, "".join(_box(a, b, top_px, top_px + 14) for a, b in runs(pixels) if pixels[a]))
        for key, pixels in covered.items()
    ]
