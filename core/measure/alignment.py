"""Sperm heads turned upright, with the tail end down, and stretched to a standard ellipse.

The 19 × 35 picture is that of Biehl et al. (2006), "Classification of boar sperm head images
using learning vector quantization", section 2.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from core.imaging.filters import bilinear
from core.measure.regions import Regions
from core.records import Array

HEIGHT, WIDTH = 35, 19
PICTURE_MEAN, PICTURE_DEVIATION = 100.0, 8.0
#: The picture with its surroundings. Nothing further from a head is ever looked at.
MARGIN_ROWS, MARGIN_COLUMNS = 10, 6
ROWS, COLUMNS = HEIGHT + 2 * MARGIN_ROWS, WIDTH + 2 * MARGIN_COLUMNS
PICTURE = np.s_[..., MARGIN_ROWS:-MARGIN_ROWS, MARGIN_COLUMNS:-MARGIN_COLUMNS]
#: Each sample's place, where the ellipse has radius 1.
DOWN = (np.arange(ROWS) - ROWS // 2) / (HEIGHT / 2)
ACROSS = (np.arange(COLUMNS) - COLUMNS // 2) / (WIDTH / 2)
RADIUS = np.hypot(DOWN[:, None], ACROSS)
SURROUNDINGS = (RADIUS > 1.25) & (RADIUS < 1.6)
ELLIPSE = RADIUS[PICTURE] <= 1
#: Half a portrait's height, in radii of the disc that has the head's area.
PORTRAIT_REACH = 1.65
#: A portrait's density levels off towards this, so that no one dense speck rules a distance.
DENSEST = 1.7
#: How many samples' worth of slope is added to a portrait. Grain differs from one piece of debris
#: to the next and would average out of a prototype; the slope that it brings does not.
INK_SAMPLES = 3.0
#: The samples on the left count against those on the right, most at the two ends.
LEAN = np.outer(DOWN**2, ACROSS)[PICTURE]
#: The strip along the axis in which a tail or midpiece lies, and its say on which end is which.
LANE = np.abs(ACROSS) < 0.7
TAIL_WEIGHT = 0.3


@dataclass(frozen=True, eq=False)
class AlignedHeads:
    """n heads. A density is the difference from the local background, as a share of the head's.

    So it averages 1 on the head and is 0 around it, be the head dark or bright.
    """

    density: Array  #: (n, ROWS, COLUMNS), in the frame of each head's own ellipse
    cover: Array  #: the share of each of these samples that lies on the head
    unstretched: Array  #: (n, HEIGHT, WIDTH) density, with one scale for both directions
    angles: Array  #: from the tip to the tail end, in radians from x towards y

    @property
    def ellipse_pictures(self) -> Array:
        """The paper's pictures. What is not head gets the mean of all heads, which is 100."""
        return _normalised(self.density[PICTURE], self.cover[PICTURE] * ELLIPSE)

    @property
    def portraits(self) -> Array:
        """Pictures that keep the head's proportions, with its outline and grain inked in.

        Each is mirrored to lean the same way: a head may lie on either face.
        """
        leans_left = (self.unstretched * LEAN).sum(axis=(1, 2), keepdims=True) < 0
        density = np.tanh(
            np.where(leans_left, self.unstretched[..., ::-1], self.unstretched) / DENSEST
        )
        down, across = np.gradient(density, axis=(1, 2))
        inked = density + INK_SAMPLES * np.sqrt(down**2 + across**2)
        return _normalised(inked, np.ones_like(inked))


def align_heads(grey: Array, regions: Regions) -> AlignedHeads:
    """Align every object of a float32 image."""
    xx, yy, xy = regions.covariances.T
    middle, half_gap = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    axes = 2 * np.sqrt(np.column_stack([middle + half_gap, middle - half_gap]))
    angle = np.arctan2(2 * xy, xx - yy) / 2
    pitches = 2 * axes / (HEIGHT, WIDTH)
    density, cover = np.empty((2, len(regions), ROWS, COLUMNS), np.float32)
    unstretched = np.empty((len(regions), HEIGHT, WIDTH), np.float32)
    for i, (top, left, bottom, right) in enumerate(regions.boxes):
        mask = np.zeros((bottom - top + 2, right - left + 2), np.float32)
        mask[1:-1, 1:-1] = regions.mask(i)
        (x, y), (row_px, column_px) = regions.centroids[i], pitches[i]
        pitch = 2 * PORTRAIT_REACH * np.sqrt(regions.area[i] / np.pi) / HEIGHT
        _sample(grey, x, y, angle[i], row_px, column_px, density[i])
        _sample(mask, x - left + 1, y - top + 1, angle[i], row_px, column_px, cover[i])
        _sample(grey, x, y, angle[i], pitch, pitch, unstretched[i])

    background = quantiles(density[:, SURROUNDINGS], [0.5])[..., None]
    density -= background
    contrast = _mean(density, cover)
    # An object with no contrast of its own must not magnify its surroundings without bound.
    least = np.abs(density).max(axis=(1, 2), keepdims=True) / 10 + 1e-30
    contrast = np.copysign(np.maximum(np.abs(contrast), least), contrast)
    density, unstretched = density / contrast, (unstretched - background) / contrast

    upside_down = _tail_evidence(density, cover) < 0
    for grid in (density, cover, unstretched):
        grid[upside_down] = grid[upside_down, ::-1, ::-1]
    return AlignedHeads(density, cover, unstretched, angle + np.pi * upside_down)


def quantiles(rows: Array, shares: Sequence[float]) -> Array:
    """(rows, shares) nearest-rank quantiles. On short rows, sorting beats `np.quantile` tenfold."""
    return np.sort(rows)[:, [round(share * (rows.shape[1] - 1)) for share in shares]]


def _mean(values: Array, weights: Array) -> Array:
    total = np.maximum(weights.sum(axis=(1, 2), keepdims=True), 1e-6)
    return (values * weights).sum(axis=(1, 2), keepdims=True) / total


def _normalised(density: Array, cover: Array) -> Array:
    """Grey levels, dense parts dark, with the paper's mean and deviation where covered."""
    grey = _mean(density, cover) - density
    deviation = np.maximum(np.sqrt(_mean(grey**2, cover)), 1e-3)
    return PICTURE_MEAN + PICTURE_DEVIATION * cover * grey / deviation


def _tail_evidence(density: Array, cover: Array) -> Array:
    """Positive if the lower end is the tail end: it is denser, it tapers, and a tail leaves it."""
    area = np.maximum(cover.sum(axis=(1, 2)), 1e-6)
    denser = (density * cover).sum(axis=2) @ DOWN / area
    taper = cover.sum(axis=2) @ DOWN**3 / area
    beyond = np.clip(density[..., LANE], 0, 1).max(axis=2)
    tail = beyond[:, DOWN > 1.2].mean(axis=1) - beyond[:, DOWN < -1.2].mean(axis=1)
    return denser + taper + TAIL_WEIGHT * tail


@njit(nogil=True, cache=True, fastmath=True)
def _sample(
    image: Array, x: float, y: float, angle: float, row_px: float, column_px: float, grid: Array
) -> None:
    """Fill a grid that is centred on x, y and whose rows advance in the direction `angle`."""
    rows, columns = grid.shape
    cosine, sine = np.cos(angle), np.sin(angle)
    for row in range(rows):
        for column in range(columns):
            down, across = (row - rows // 2) * row_px, (column - columns // 2) * column_px
            grid[row, column] = bilinear(
                image, x + down * cosine + across * sine, y + down * sine - across * cosine
            )
