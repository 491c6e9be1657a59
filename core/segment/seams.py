"""Separating nuclei that lie side by side, with no neck but a notch at each end of their seam."""

from itertools import combinations

import numpy as np
from scipy import ndimage

from core.measure.gaps import find_gaps
from core.measure.outline import trace_outline
from core.records import Array
from core.segment.pieces import tally

#: Each side of a seam has this share of a typical nucleus's area, so a lobed one stays whole.
LEAST_SIDE = 0.55
#: An object with a lower `ellipse_misfit` is one oval; a side with a higher one is no nucleus.
PLAIN_MISFIT, GREATEST_MISFIT = 0.008, 0.08
#: In radii.
LEAST_NOTCH, LONGEST_SEAM = 0.1, 2.6


def split_at_seams(labels: Array, radius: float) -> Array:
    """Int32 labels in which each pair of nuclei of about `radius` has become two objects."""
    labels, least_area = labels.copy(), LEAST_SIDE * np.pi * radius**2
    sums, boxes = tally(labels, labels.astype(np.float32)), ndimage.find_objects(labels)
    suspects = np.flatnonzero((sums.area > 2 * least_area) & (sums.misfit > PLAIN_MISFIT))
    for unused, label in enumerate(suspects, len(sums.area)):
        window = labels[boxes[label - 1]]
        mask = window == label
        y, x = np.indices(mask.shape)
        best, second = GREATEST_MISFIT, np.zeros_like(mask)
        for start, end in combinations(_notches(mask, LEAST_NOTCH * radius), 2):
            if 0 < abs(end - start) < LONGEST_SEAM * radius:
                side = mask & (((x + 1j * y - start) / (end - start)).imag > 0)
                halves = tally(mask.astype(np.int32) + side, mask.astype(np.float32))
                if side.any() and halves.area[1:].min() > least_area:
                    misfit = halves.misfit[1:].max()
                    best, second = (misfit, side) if misfit < best else (best, second)
        window[second] = unused
    return labels


def _notches(mask: Array, least_depth: float) -> list[complex]:
    """The deepest point, as x + iy, of each gap in the hull that is deep enough."""
    outline = trace_outline(mask)[0]
    points, notches = outline @ [1, 1j], []
    for start, end in find_gaps(outline)[1]:
        arc = points.take(np.arange(start, end + 1), mode="wrap")
        chord = arc[-1] - arc[0]
        depth = np.abs(((arc - arc[0]) / chord).imag * abs(chord))
        if depth.max() > least_depth:
            notches.append(arc[depth.argmax()])
    return notches
