"""Scoring found objects against a labelled set of fields."""

from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd
from PIL import Image as Picture
from scipy.optimize import linear_sum_assignment

from benchmarks.harness import DATA
from core.imaging.files import read_image
from core.measure.regions import measure_regions

MATCH_IOU = 0.5


@dataclass(frozen=True)
class Matches:
    """Counts of objects. They add up over fields: `sum(per_field, Matches())`."""

    hits: int = 0
    false: int = 0
    missed: int = 0

    def __add__(self, other):
        return Matches(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def precision(self):
        return self.hits / max(self.hits + self.false, 1)

    @property
    def recall(self):
        return self.hits / max(self.hits + self.missed, 1)

    @property
    def f1(self):
        return 2 * self.hits / max(2 * self.hits + self.false + self.missed, 1)


def load_fields(name, data=DATA, part=slice(None)):
    """Yield (stem, Image, int32 mask) for the set `fields/<name>`, or a slice of it."""
    folder = data / "fields" / name
    masks = {path.stem: path for path in (folder / "masks").iterdir()}
    for path in sorted((folder / "images").iterdir())[part]:
        with Picture.open(masks[path.stem]) as mask:
            yield path.stem, read_image(path), np.array(mask).astype(np.int32)


def load_box_fields(name, data=DATA, part=slice(None)):
    """Yield (stem, Image, boxes) for a set with a `boxes.csv`; see `match_boxes`."""
    folder = data / "fields" / name
    boxes = pd.read_csv(folder / "boxes.csv", index_col="file")[["x0", "y0", "x1", "y1"]]
    for path in sorted((folder / "images").iterdir())[part]:
        yield path.stem, read_image(path), boxes.loc[[path.name]].to_numpy()


def edge_ids(labels, margin=0):
    """Ids of the objects that touch the image's edge, or come within `margin` pixels of it."""
    depth = margin + 1
    rim = (labels[:depth], labels[-depth:], labels[:, :depth], labels[:, -depth:])
    return np.setdiff1d(np.concatenate([side.ravel() for side in rim]), [0])


def matched_pairs(truth, found):
    """(n, 2) ids, true then found, of the pairs with IoU above a half, which are unique."""
    both = (truth > 0) & (found > 0)
    stride = int(found.max()) + 1
    keys, shared = np.unique(
        truth[both].astype(np.int64) * stride + found[both], return_counts=True
    )
    true_ids, found_ids = np.divmod(keys, stride)
    union = np.bincount(truth.ravel())[true_ids] + np.bincount(found.ravel())[found_ids] - shared
    return np.column_stack([true_ids, found_ids])[shared > MATCH_IOU * union]


def match_objects(truth, found, clear_of_edge=True, margin=0):
    """Match two label images.

    With `clear_of_edge`, an object at the edge is neither a hit, a miss nor a false find, and
    nor is the object that it matches.
    """
    pairs = matched_pairs(truth, found)
    true_edge, found_edge = (
        edge_ids(labels, margin) if clear_of_edge else [] for labels in (truth, found)
    )
    hits = ~np.isin(pairs[:, 0], true_edge) & ~np.isin(pairs[:, 1], found_edge)
    false = np.setdiff1d(found[found > 0], [*pairs[:, 1], *found_edge])
    missed = np.setdiff1d(truth[truth > 0], [*pairs[:, 0], *true_edge])
    return Matches(int(hits.sum()), len(false), len(missed))


def match_boxes(boxes, found):
    """Match (n, 4) boxes of x0, y0, x1, y1 one to one with the objects whose centres they hold."""
    x, y = measure_regions(found).centroids.T[..., None]
    x0, y0, x1, y1 = boxes.T
    holds = (x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1)
    hits = int(holds[linear_sum_assignment(holds, maximize=True)].sum())
    return Matches(hits, len(x) - hits, len(boxes) - hits)


def dice(truth, found):
    """Overlap of the foregrounds of two label images; 1 if both are empty."""
    truth, found = truth > 0, found > 0
    total = truth.sum() + found.sum()
    return float(2 * (truth & found).sum() / total) if total else 1.0
