"""Charts, tables and pictures as plain data, which screens and the PDF each draw their own way."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from core.estimate.intervals import Interval
from core.records import Array

HISTOGRAM_BINS = 24
#: More points than this only hide each other, and slow the page down.
MOST_POINTS = 2000
#: Pictures wider than this, or wider than high, have detail that needs room.
LARGE_FROM_PX = 120
NUMBER = re.compile(r"([-+–<\d\s.,%±()]|to)*")


@dataclass(frozen=True, eq=False)
class Series:
    """One set of points. A series named after a class is drawn in that class's colour."""

    name: str
    x: Array
    y: Array


@dataclass(frozen=True, eq=False)
class Chart:
    """`steps` draws histograms: its x are bin edges, one more than its y."""

    title: str
    kind: Literal["points", "lines", "steps"]
    x_title: str
    y_title: str
    series: tuple[Series, ...]
    caption: str = ""

    def drawn(self) -> list[Series]:
        """The series that have points; of a crowded scatter, an even share of each."""
        total = sum(len(series.y) for series in self.series)
        step = -(-total // MOST_POINTS) if self.kind == "points" else 1
        return [Series(s.name, s.x[::step], s.y[::step]) for s in self.series if len(s.y)]


@dataclass(frozen=True)
class Shares:
    """Per sample: a raw share and an estimate with its interval, where each is known."""

    title: str
    samples: tuple[str, ...]
    raw: tuple[float | None, ...]
    estimates: tuple[Interval | None, ...]
    caption: str = ""

    @property
    def highest(self) -> float:
        """How far the axis must reach."""
        highs = [interval.high for interval in self.estimates if interval]
        return max(0.05, *highs, *(raw or 0 for raw in self.raw))


@dataclass(frozen=True)
class Table:
    """Cells are finished text."""

    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    caption: str = ""

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold only numbers. The first holds names, whatever they look like."""
        return [
            column > 0 and all(NUMBER.fullmatch(row[column]) for row in self.rows)
            for column in range(len(self.header))
        ]


@dataclass(frozen=True, eq=False)
class Picture:
    """`pixels` is uint8, grey (height, width) or RGB (height, width, 3); it is drawn enlarged."""

    pixels: Array
    caption: str


@dataclass(frozen=True)
class Pictures:
    title: str
    pictures: tuple[Picture, ...]
    caption: str = ""

    @property
    def large(self) -> bool:
        shapes = (one.pixels.shape for one in self.pictures)
        return any(width > min(LARGE_FROM_PX, 1.1 * height) for height, width, *_ in shapes)


Exhibit: TypeAlias = Chart | Shares | Table | Pictures


def histogram(objects: pd.DataFrame, column: str, title: str, x_title: str) -> Chart:
    """The spread of one column of the objects' table, class by class."""
    known = objects[["class", column]].dropna()
    edges = np.histogram_bin_edges(known[column], HISTOGRAM_BINS)
    series = tuple(
        Series(str(name), edges, np.histogram(rows[column], edges)[0])
        for name, rows in known.groupby("class")
    )
    return Chart(title, "steps", x_title, "Objects", series)


def scatter(objects: pd.DataFrame, x: str, y: str, title: str, x_title: str, y_title: str) -> Chart:
    """Two columns of the objects' table against each other, class by class."""
    series = tuple(
        Series(str(name), rows[x].to_numpy(), rows[y].to_numpy())
        for name, rows in objects[["class", x, y]].dropna().groupby("class")
    )
    return Chart(title, "points", x_title, y_title, series)
