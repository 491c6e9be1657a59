"""Charts, drawn straight onto the PDF's page. Lengths are in points."""

from collections.abc import Mapping

import numpy as np
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable

from core.assays.colours import BLUE, GREY, series_colours
from core.assays.exhibits import Chart, Shares
from core.records import Array
from core.report.lettering import draw_text, shortened, text_width

INK, GRID = "#333333", "#e3e3e3"
TEXT_SIZE = 7
ROW_HEIGHT = 14
LEGEND_LINE = 10
ROUND_CAP = 1


def ticks(low: float, high: float) -> Array:
    """About five round values whose span includes `low` and `high`."""
    span = (high - low) or abs(high) or 1.0
    steps = 10.0 ** np.floor(np.log10(span / 5)) * np.array([1, 2, 5, 10])
    step = steps[np.argmax(span / steps <= 6)]
    first = np.floor(low / step)
    return np.arange(first, max(np.ceil(high / step), first + 1) + 1) * step + 0.0


def legend_places(names: list[str], width: float) -> list[tuple[str, float, int]]:
    """Each entry's text, x and line."""
    places, x, line = [], 0.0, 0
    for name in names:
        text = shortened(name, TEXT_SIZE, width - 20)
        needed = text_width(text, TEXT_SIZE) + 20
        if x + needed > width:
            x, line = 0, line + 1
        places.append((text, x, line))
        x += needed
    return places


class Legend(Flowable):
    def __init__(self, colours: Mapping[str, str], width: float) -> None:
        self.colours, self.places = colours, legend_places(list(colours), width)
        self.width, self.height = width, LEGEND_LINE * (self.places[-1][2] + 1)

    def draw(self) -> None:
        for (text, x, line), colour in zip(self.places, self.colours.values(), strict=True):
            y = self.height - LEGEND_LINE * (line + 1) + 2
            self.canv.setFillColor(colour)
            self.canv.setStrokeColor(GREY)
            self.canv.setLineWidth(0.3)
            self.canv.rect(x, y - 0.5, 6, 6, fill=1)
            self.canv.setFillColor(INK)
            draw_text(self.canv, x + 9, y, text, TEXT_SIZE)


class Plot(Flowable):
    """A `Chart` that has at least one point."""

    LEFT, BOTTOM, RIGHT, TOP = 40, 24, 12, 6

    def __init__(self, chart: Chart, colours: Mapping[str, str], width: float) -> None:
        self.chart, self.series = chart, chart.drawn()
        self.colours = series_colours([series.name for series in self.series], colours)
        self.width, self.height = width, 0.6 * width

    def draw(self) -> None:
        canvas, chart = self.canv, self.chart
        xs, ys = (np.concatenate([getattr(s, axis) for s in self.series]) for axis in "xy")
        across = ticks(np.nanmin(xs), np.nanmax(xs))
        up = ticks(0 if chart.kind == "steps" else np.nanmin(ys), np.nanmax(ys))
        right, top = self.width - self.RIGHT, self.height - self.TOP

        def place(x: Array, y: Array) -> tuple[Array, Array]:
            return (
                np.interp(x, across[[0, -1]], [self.LEFT, right]),
                np.interp(y, up[[0, -1]], [self.BOTTOM, top]),
            )

        columns, rows = place(across, up)
        _grid(canvas, columns, rows)
        for x, value in zip(columns, across, strict=True):
            draw_text(canvas, x, self.BOTTOM - 9, f"{value:,.6g}", TEXT_SIZE, 0.5)
        for y, value in zip(rows, up, strict=True):
            draw_text(canvas, self.LEFT - 3, y - 2, f"{value:,.6g}", TEXT_SIZE, 1)
        draw_text(canvas, (self.LEFT + right) / 2, 4, chart.x_title, TEXT_SIZE, 0.5)
        canvas.rotate(90)
        draw_text(canvas, (self.BOTTOM + top) / 2, -7, chart.y_title, TEXT_SIZE, 0.5)
        canvas.rotate(-90)

        canvas.setLineCap(ROUND_CAP)
        canvas.setLineWidth(2.4 if chart.kind == "points" else 1.2)
        for series in self.series:
            x, y = series.x, series.y
            if chart.kind == "steps":
                x, y = np.repeat(x, 2), np.r_[0, np.repeat(y, 2), 0]
            points = np.column_stack(place(x, y))
            points = points[np.isfinite(points).all(axis=1)]
            # A line of no length, with round caps, is a dot at a tenth of a circle's cost.
            ends = (points, points) if chart.kind == "points" else (points[:-1], points[1:])
            canvas.setStrokeColor(self.colours[series.name], 0.65 if chart.kind == "points" else 1)
            canvas.lines(np.hstack(ends).round(1).tolist())


class SharesPlot(Flowable):
    """The samples `rows` of a `Shares`, one below the other."""

    BOTTOM, RIGHT = 14, 16
    KEY = {"Estimate and 95% interval": BLUE, "Uncorrected": GREY}

    def __init__(self, shares: Shares, rows: range, width: float) -> None:
        self.shares, self.rows = shares, rows
        self.width, self.height = width, ROW_HEIGHT * len(rows) + self.BOTTOM + 4

    def draw(self) -> None:
        canvas, shares = self.canv, self.shares
        names = [shortened(shares.samples[row], TEXT_SIZE, self.width / 3) for row in self.rows]
        left = max(text_width(name, TEXT_SIZE) for name in names) + 10
        across = ticks(0, shares.highest)
        scale = (self.width - self.RIGHT - left) / across[-1]
        _grid(canvas, left + scale * across, np.array([self.BOTTOM, self.height - 4]))
        for share in across:
            draw_text(canvas, left + scale * share, 4, f"{100 * share:.3g}%", TEXT_SIZE, 0.5)
        for number, (row, name) in enumerate(zip(self.rows, names, strict=True)):
            y = self.height - 4 - ROW_HEIGHT * (number + 0.5)
            canvas.setFillColor(INK)
            draw_text(canvas, left - 6, y - 2.5, name, TEXT_SIZE, 1)
            if interval := shares.estimates[row]:
                canvas.setStrokeColor(BLUE)
                canvas.setFillColor(BLUE)
                canvas.setLineWidth(1.5)
                canvas.line(left + scale * interval.low, y, left + scale * interval.high, y)
                canvas.circle(left + scale * interval.estimate, y, 2.6, fill=1, stroke=0)
            if (raw := shares.raw[row]) is not None:
                canvas.setStrokeColor(GREY)
                canvas.setLineWidth(1.2)
                canvas.line(left + scale * raw, y - 4.5, left + scale * raw, y + 4.5)


def _grid(canvas: Canvas, columns: Array, rows: Array) -> None:
    canvas.setStrokeColor(GRID)
    canvas.setLineWidth(0.5)
    canvas.grid(columns.tolist(), rows.tolist())
    canvas.setFillColor(INK)
