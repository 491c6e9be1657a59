"""What a person draws on an image. A mark names places, never ids, so it outlasts the outlines."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from core.records import Array

Kind: TypeAlias = Literal[
    "object", "background", "boundary", "erase",
    "remove", "add", "split", "merge",
    "leave field", "leave region", "sample",
]  # fmt: skip
STROKES = ("object", "background", "boundary", "erase")
CORRECTIONS = ("remove", "add", "split", "merge")
LEAVING = ("leave field", "leave region")
#: Kinds whose points run round an area.
LOOPS = ("add", "leave region", "sample")
MOST_STEPS = 200_000


@dataclass(frozen=True)
class Mark:
    kind: Kind
    points: tuple[tuple[float, float], ...] = ()  #: (x, y); the first pixel's centre is (0, 0)
    radius_px: float = 0.0  #: of a brush
    text: str = ""  #: the reason for leaving out, or a sample's name
    #: A pixel deep inside each object that a correction meant, which new outlines will also hold.
    anchors: tuple[tuple[int, int], ...] = ()

    def walk(self, spacing_px: float) -> Array:
        """(n, 2) places at even steps along the points, both ends included."""
        points = np.array(self.points, float)
        travelled = np.append(0, np.cumsum(np.hypot(*np.diff(points, axis=0).T)))
        steps = min(int(np.ceil(travelled[-1] / spacing_px)), MOST_STEPS)
        stops = np.linspace(0, travelled[-1], steps + 1)
        return np.column_stack([np.interp(stops, travelled, axis) for axis in points.T])
