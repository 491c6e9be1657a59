"""Shape and staining of aligned sperm heads. No measure reads the background's level or colour."""

from itertools import pairwise

import numpy as np

from core.imaging.filters import gaussian
from core.measure.alignment import ACROSS, DOWN, HEIGHT, RADIUS, ROWS, SURROUNDINGS, WIDTH, AlignedHeads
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
RINGS = np.linspace(0.3, 1.5, 9)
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
    widths = cover.sum(axis=2)
    profile = np.reshape([_at_stations(row) for row in widths], (-1, len(STATIONS)))
    profile *= 2 * heads.axes[:, 1:] / WIDTH
    return {
        "perimeter_px": regions.perimeter,
        "ellipticity": length / width,
        "elongation": (length - width) / (length + width),
        "regularity": np.pi * length * width / (4 * area),
        "rugosity": 4 * np.pi * area / regions.perimeter**2,
        "taper": widths @ DOWN**3 / samples,
        "asymmetry": np.abs(cover - cover[..., ::-1]).sum(axis=(1, 2)) / (2 * samples),
        "ellipse_misfit": np.abs(cover - (RADIUS <= 1)).sum(axis=(1, 2)) / samples,
        **dict(zip(WIDTH_PROFILE, profile.T, strict=True)),
    }


def _at_stations(widths: Array) -> Array:
    rows = np.arange(len(widths))
    # A row counts towards the length in proportion, until it is three samples wide.
    reach = np.minimum(widths / 3, 1)
    tip = np.maximum.accumulate(reach)
    base = np.maximum.accumulate(reach[::-1])
    first, last = len(rows) - tip.sum() - 0.5, base.sum() - 0.5
    return np.interp(first + STATIONS * (last - first), rows, widths)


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
    zones = (INTERIOR, RIM, SURROUNDINGS)
    blurs = [density, *(_blurred(density, sigma) for sigma in TEXTURE_SIGMAS)]
    details = [fine - coarse for fine, coarse in pairwise(blurs)]
    details += [density - density[..., ::-1], density - density[:, ::-1]]
    texture = [np.abs(detail[:, zone]).mean(axis=1) for detail in details for zone in zones]
    clutter = np.quantile(np.abs(density[:, SURROUNDINGS]), QUANTILES[1:], axis=1)

    # Tail and midpiece show in the two bands beyond each end.
    lane = density[..., np.abs(ACROSS) < 0.7].clip(0, 2)
    ends = np.stack([lane.max(axis=2), lane.mean(axis=2)], axis=1)
    ends = ends.reshape(count, 2, ROWS // BAND_ROWS, BAND_ROWS).mean(axis=3)[..., [0, 1, -2, -1]]

    folded = (heads.unstretched + heads.unstretched[..., ::-1])[..., : WIDTH // 2 + 1] / 2
    blocks = folded.reshape(count, HEIGHT // BAND_ROWS, BAND_ROWS, 5, 2).mean(axis=(2, 4))
    return np.column_stack(
        [
            *np.log(np.array([*texture, *clutter]) + FAINTEST),
            *np.quantile(density[:, INTERIOR], QUANTILES, axis=1),
            *(density[:, (RADIUS >= a) & (RADIUS < b)].mean(axis=1) for a, b in pairwise(RINGS)),
            *(part.reshape(count, np.prod(part.shape[1:])) for part in (ends, blocks)),
        ]
    )


def _blurred(grids: Array, sigma: float) -> Array:
    return np.reshape([gaussian(grid, sigma) for grid in grids], grids.shape)
