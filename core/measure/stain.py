"""How a stain is spread over a redrawn nucleus: its levels, its rim and its grain."""

import numpy as np
from numba import njit

from core.imaging.filters import gaussian
from core.records import Array

#: Blurs, in reference pixels. What each takes away from the one before is the grain of its size.
GRAIN_SIGMAS = (1.0, 2.0, 4.0, 8.0)
#: Shells run from just outside the outline to the core, by the share of a blur that is nucleus.
SHELLS = 9
SHELL_SIGMA = 4.0
#: The last shell is the core, where that share is within 1% of its highest.
CORE = 0.99
STAIN_FEATURES = (
    "stain_variation",
    "stain_skew",
    "stain_tails",
    "stain_offset",
    "rim_over_core",
    "edge_sharpness",
    *(f"shell_{shell}_{part}" for shell in range(SHELLS) for part in ("level", "spread", "slope")),
    *(
        f"grain_{sigma:.0f}_{part}"
        for sigma in GRAIN_SIGMAS
        for part in ("strength", "skew", "tails", "peaks", "pits")
    ),
)
#: Added to spreads before their logarithm is taken; 1 is the nucleus's mean contrast.
FLOOR = 1e-3


def stain_features(patch: Array, mask: Array) -> list[float]:
    """`STAIN_FEATURES` of a float32 patch whose background is 0 and whose mean in `mask` is 1."""
    depth = gaussian(mask.astype(np.float32), SHELL_SIGMA)
    grain, finer, reached = [], patch, 0.0
    for sigma in GRAIN_SIGMAS:
        coarser = gaussian(finer, np.sqrt(sigma**2 - reached**2))
        detail = finer - coarser
        spread, skew, tails = _moments(detail, mask)
        grain += [np.log(spread + FLOOR), skew, tails, *_extremes(detail, mask, spread)]
        finer, reached = coarser, sigma
    shells = _shells(patch, depth, float(depth.max()))
    levels, slopes = shells[:, 0], shells[:, 2]
    rim_over_core = max(levels[SHELLS // 2 + 1 : -1].mean(), FLOOR) / max(levels[-1], 0.05)
    edge = np.exp(slopes[SHELLS // 2 - 1 : SHELLS // 2 + 1].mean())
    return [*_moments(patch, mask), _offset(patch, mask), rim_over_core, edge, *shells.flat, *grain]


@njit(nogil=True, cache=True, fastmath=True)
def _moments(image: Array, mask: Array) -> tuple[float, float, float]:
    """Deviation, skewness, and the logarithm of the kurtosis."""
    values, inside = image.ravel(), mask.ravel()
    count = total = second = third = fourth = 0.0
    for i in range(len(values)):
        count, total = count + inside[i], total + inside[i] * np.float64(values[i])
    mean = total / count
    for i in range(len(values)):
        off = inside[i] * (values[i] - mean)
        second, third, fourth = (
            second + off * off,
            third + off * off * off,
            fourth + (off * off) ** 2,
        )
    variance = second / count + FLOOR**2
    kurtosis = max(fourth / count / variance**2, 1.0)
    return np.sqrt(second / count), third / count / variance**1.5, np.log(kurtosis)


@njit(nogil=True, cache=True)
def _extremes(detail: Array, mask: Array, beyond: float) -> tuple[float, float]:
    """log(1 + count) of the peaks and of the pits that stand out by more than `beyond`."""
    peaks = pits = 0
    for y in range(1, detail.shape[0] - 1):
        above, row, below, inside = detail[y - 1], detail[y], detail[y + 1], mask[y]
        for x in range(detail.shape[1] - 2):
            others = (
                above[x],
                above[x + 1],
                above[x + 2],
                row[x],
                row[x + 2],
                below[x],
                below[x + 1],
                below[x + 2],
            )
            here, counts = row[x + 1], inside[x + 1] & (abs(row[x + 1]) > beyond + FLOOR)
            peaks += counts & (here > 0) & (here > max(others))
            pits += counts & (here < 0) & (here < min(others))
    return np.log1p(peaks), np.log1p(pits)


@njit(nogil=True, cache=True, fastmath=True)
def _shells(patch: Array, depth: Array, deepest: float) -> Array:
    """Per shell: the mean level, and the logarithms of its deviation and of the mean slope."""
    sums, core = np.zeros((SHELLS, 4)), CORE * deepest
    for y in range(1, patch.shape[0] - 1):
        for x in range(1, patch.shape[1] - 1):
            if depth[y, x] > 0.02:
                shell, level = int(min(depth[y, x] / core, 1.0) * (SHELLS - 1)), patch[y, x]
                dx, dy = patch[y, x + 1] - patch[y, x - 1], patch[y + 1, x] - patch[y - 1, x]
                sums[shell, 0] += 1
                sums[shell, 1] += level
                sums[shell, 2] += level * level
                sums[shell, 3] += np.sqrt(dx * dx + dy * dy) / 2
    shells = np.empty((SHELLS, 3))
    for shell in range(SHELLS):
        count = max(sums[shell, 0], 1.0)
        shells[shell, 0] = mean = sums[shell, 1] / count
        shells[shell, 1] = np.log(np.sqrt(max(sums[shell, 2] / count - mean**2, 0.0)) + FLOOR)
        shells[shell, 2] = np.log(sums[shell, 3] / count + FLOOR)
    return shells


@njit(nogil=True, cache=True, fastmath=True)
def _offset(patch: Array, mask: Array) -> float:
    """From the mask's centroid to the stain's, in radii of the disc of the same area."""
    area = mass = area_x = area_y = mass_x = mass_y = 0.0
    for y in range(patch.shape[0]):
        for x in range(patch.shape[1]):
            if mask[y, x]:
                stain = max(patch[y, x], FLOOR)
                area, area_x, area_y = area + 1, area_x + x, area_y + y
                mass, mass_x, mass_y = mass + stain, mass_x + stain * x, mass_y + stain * y
    apart = np.hypot(mass_x / mass - area_x / area, mass_y / mass - area_y / area)
    return apart / np.sqrt(area / np.pi)
