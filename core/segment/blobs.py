"""Dark and bright blobs at every scale, by the determinant of the Hessian (Lindeberg 1998).

A line curves in one direction only, so tails and fibres give next to no response.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from core.imaging.filters import gaussian, shrink
from core.records import Array

#: Variances, in squared pixels of an octave, of its two levels; and of the octave as it arrives.
LEVEL_VARIANCES = (1.5, 3.0)
OCTAVE_VARIANCE = (LEVEL_VARIANCES[-1] + 0.25) / 4
#: An octave with a shorter side than this holds no blob.
LEAST_SIDE_PX = 7
MIRROR_PX = 2
#: Blobs are ranked by contrast times this power of the radius: a head before its nucleus.
SIZE_POWER = 0.4
#: Blobs below this share of the best rank are dropped.
LEAST_RANK = 0.05


@dataclass(frozen=True, eq=False)
class Blobs:
    """The local maxima at one scale. `radius` is that of the disc which responds best."""

    radius: float
    centres: Array  #: (n, 2): x, y
    contrasts: Array  #: of such a disc, in the image's units; negative if it is dark


def find_blobs(grey: Array) -> list[Blobs]:
    """Blobs of a float32 image from a radius of 3.5 pixels upwards, in steps of √2."""
    scales = []
    step, variance = 1, 0.0
    while min(grey.shape) >= 2 * LEAST_SIDE_PX:
        grey, step = shrink(grey, 2), 2 * step
        for wanted in LEVEL_VARIANCES:
            grey, variance = gaussian(grey, np.sqrt(wanted - variance)), wanted
            # Its mirror image makes a whole blob of one that the edge cuts.
            peaks = _peaks(np.pad(grey, MIRROR_PX, "reflect"))
            centres = (peaks[:, :2] - MIRROR_PX + 0.5) * step - 0.5
            # At its best scale, a disc of contrast 1 curves by 1 / (e × variance).
            scales.append(
                Blobs(step * np.sqrt(2 * wanted), centres, peaks[:, 2] * np.exp(1) * wanted)
            )
        variance = OCTAVE_VARIANCE
    return scales


def rank_blobs(scales: list[Blobs]) -> Array:
    """Rows of x, y, radius, contrast and rank, with a column for each blob that stands out."""
    ranks = [np.abs(blobs.contrasts) * blobs.radius**SIZE_POWER for blobs in scales]
    best = max((rank.max(initial=0) for rank in ranks), default=0)
    parts = [np.empty((5, 0))]
    for blobs, rank in zip(scales, ranks, strict=True):
        kept = np.flatnonzero(rank > LEAST_RANK * best)
        radii = np.full(len(kept), blobs.radius)
        parts.append(np.array([*blobs.centres[kept].T, radii, blobs.contrasts[kept], rank[kept]]))
    return np.hstack(parts)


@njit(nogil=True, cache=True, fastmath=True)
def _peaks(smooth: Array) -> Array:
    """Rows of x, y and signed mean curvature at the maxima of the Hessian's determinant."""
    height, width = smooth.shape
    determinant = np.zeros((height, width), np.float32)
    for y in range(1, height - 1):
        above, row, below, out = smooth[y - 1], smooth[y], smooth[y + 1], determinant[y, 1:]
        for x in range(width - 2):
            twice = row[x + 1] + row[x + 1]
            xy = np.float32(0.25) * (below[x + 2] - below[x] - above[x + 2] + above[x])
            out[x] = (row[x] + row[x + 2] - twice) * (above[x + 1] + below[x + 1] - twice) - xy * xy
    peaks = np.empty((height * width // 4 + 1, 3))
    count = 0
    highest = np.zeros(width, np.bool_)
    for y in range(MIRROR_PX, height - MIRROR_PX):
        above, row, below = determinant[y - 1], determinant[y], determinant[y + 1]
        for x in range(width - 2):
            # Of equal neighbours, the first is the peak.
            before = max(above[x], above[x + 1], above[x + 2], row[x], np.float32(0))
            after = max(row[x + 2], below[x], below[x + 1], below[x + 2])
            highest[x] = (row[x + 1] > before) & (row[x + 1] >= after)
        for x in range(MIRROR_PX, width - MIRROR_PX):
            if highest[x - 1]:
                bend = 2 * smooth[y, x] - smooth[y, x - 1] - smooth[y, x + 1]
                peaks[count, 0], peaks[count, 1] = x, y
                peaks[count, 2] = np.sqrt(row[x]) if bend > 0 else -np.sqrt(row[x])
                count += 1
    return peaks[:count]
