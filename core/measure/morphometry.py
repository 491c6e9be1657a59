"""Shape and staining of aligned sperm heads. No measure reads the background's level or colour."""

from itertools import pairwise

import numpy as np
from numba import njit

from core.imaging.filters import gaussian
from core.measure.alignment import (
    DOWN,
    HEIGHT,
    LANE,
    RADIUS,
    ROWS,
    SURROUNDINGS,
    WIDTH,
    AlignedHeads,
    quantiles,
)
from core.measure.regions import Regions
from core.records import Array

#: Where the width profile is read, from the tip (0) to the tail end (1).
STATIONS = np.arange(1, 10) / 10
WIDTH_PROFILE = tuple(f"width_at_{100 * station:.0f}_px" for station in STATIONS)
#: The profiles of staining average bands of this many rows.
BAND_ROWS = 5
#: The interior keeps clear of the blurred rim.
INTERIOR = RADIUS < 0.8
RIM = ~INTERIOR & (RADIUS < 1.2)
TEXTURE_ZONES = np.array([INTERIOR, RIM, SURROUNDINGS])
RINGS = np.array([(a <= RADIUS) & (b > RADIUS) for a, b in pairwise(np.linspace(0.3, 1.5, 9))])
QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
TEXTURE_SIGMAS = (1.0, 2.0, 4.0)
#: Keeps the logarithm of a perfectly smooth zone finite.
FAINTEST = 0.003
#: A row is no acrosome at the first share of the densest row's density, and wholly at the second.
ACROSOME_DENSITIES = (0.85, 0.7)


def head_shape(heads: AlignedHeads, regions: Regions) -> dict[str, Array]:
    """The indexes of computer-aided sperm morphometry, and the width profile."""
    length, width, area, cover = regions.length, regions.width, regions.area, heads.cover
    samples = np.maximum(cover.sum(axis=(1, 2)), 1e-6)
    chords = [_widths(*pair) for pair in zip(regions.outlines, heads.angles, strict=True)]
    profile = np.reshape(chords, (-1, len(STATIONS)))
    return {
        "perimeter_px": regions.perimeter,
        "ellipticity": length / width,
        "elongation": (length - width) / (length + width),
        "regularity": np.pi * length * width / (4 * area),
        "rugosity": 4 * np.pi * area / regions.perimeter**2,
        "taper": cover.sum(axis=2) @ DOWN**3 / samples,
        "asymmetry": np.abs(cover - cover[..., ::-1]).sum(axis=(1, 2)) / (2 * samples),
        "ellipse_misfit": np.abs(cover - (RADIUS <= 1)).sum(axis=(1, 2)) / samples,
        **dict(zip(WIDTH_PROFILE, profile.T, strict=True)),
    }


@njit(nogil=True, cache=True)
def _widths(outline: Array, angle: float) -> Array:
    """The chords across an outline at the `STATIONS` along the direction `angle`."""
    cosine, sine = np.cos(angle), np.sin(angle)
    tip, base = np.inf, -np.inf
    for i in range(len(outline)):
        along = outline[i, 0] * cosine + outline[i, 1] * sine
        tip, base = min(tip, along), max(base, along)
    widths = np.zeros(len(STATIONS))
    for i in range(len(outline)):
        ax, ay, bx, by = outline[i - 1, 0], outline[i - 1, 1], outline[i, 0], outline[i, 1]
        start, stop = ax * cosine + ay * sine, bx * cosine + by * sine
        for k in range(len(STATIONS)):
            station = tip + STATIONS[k] * (base - tip)
            if (start < station) != (stop < station):
                part = (station - start) / (stop - start)
                across = (ay + part * (by - ay)) * cosine - (ax + part * (bx - ax)) * sine
                # The outline crosses a station once on each side, in opposite directions.
                widths[k] += across if stop < start else -across
    return widths


def acrosome_share(heads: AlignedHeads) -> Array:
    """The share of each head that is pale and lies ahead of its densest part."""
    weights = heads.cover * (RADIUS < 0.9)
    rows = (heads.density * weights).sum(axis=2) / np.maximum(weights.sum(axis=2), 1e-6)
    # The running maximum makes rows behind the densest one count as dense.
    rising = np.maximum.accumulate(rows, axis=1)
    dense, pale = ACROSOME_DENSITIES
    paleness = (dense - rising / np.maximum(rising[:, -1:], 1e-6)) / (dense - pale)
    # The very tip is all rim, so it goes with the first row that has an interior.
    paleness = paleness[:, np.maximum(np.arange(len(DOWN)), np.argmax(DOWN > -0.8))]
    widths = heads.cover.sum(axis=2)
    return (paleness.clip(0, 1) * widths).sum(axis=1) / np.maximum(widths.sum(axis=1), 1e-6)


def staining_features(heads: AlignedHeads) -> Array:
    """(n, features) of the density in and around each head, the same for its mirror image."""
    density, count = heads.density, len(heads.density)
    blurs = [density, *(_blurred(density, sigma) for sigma in TEXTURE_SIGMAS)]
    details = [fine - coarse for fine, coarse in pairwise(blurs)]
    details += [density - density[..., ::-1], density - density[:, ::-1]]
    texture = [_zone_means(np.abs(detail), TEXTURE_ZONES) for detail in details]
    clutter = quantiles(np.abs(density[:, SURROUNDINGS]), QUANTILES[1:])

    # Tail and midpiece show in the two bands beyond each end.
    lane = density[..., LANE].clip(0, 2)
    ends = np.stack([lane.max(axis=2), lane.mean(axis=2)], axis=1)
    ends = ends.reshape(count, 2, ROWS // BAND_ROWS, BAND_ROWS).mean(axis=3)[..., [0, 1, -2, -1]]

    folded = (heads.unstretched + heads.unstretched[..., ::-1])[..., : WIDTH // 2 + 1] / 2
    blocks = folded.reshape(count, HEIGHT // BAND_ROWS, BAND_ROWS, 5, 2).mean(axis=(2, 4))
    return np.column_stack(
        [
            np.log(np.hstack([*texture, clutter]) + FAINTEST),
            quantiles(density[:, INTERIOR], QUANTILES),
            _zone_means(density, RINGS),
            *(part.reshape(count, np.prod(part.shape[1:])) for part in (ends, blocks)),
        ]
    )


def _zone_means(grids: Array, zones: Array) -> Array:
    return np.tensordot(grids, zones, ((1, 2), (1, 2))) / zones.sum(axis=(1, 2))


def _blurred(grids: Array, sigma: float) -> Array:
    return np.reshape([gaussian(grid, sigma) for grid in grids], grids.shape)
