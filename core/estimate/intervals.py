"""The 95% interval of a counted share."""

from dataclasses import dataclass

import numpy as np

from core.records import Array

Z_95 = 1.959964


@dataclass(frozen=True)
class Interval:
    """An estimated share and its 95% limits, from 0 to 1."""

    estimate: float
    low: float
    high: float


def wilson(share: float, count: float) -> Interval:
    """Wilson's score interval for a share among `count` independent objects."""
    pull = Z_95**2 / count
    centre = (share + pull / 2) / (1 + pull)
    half = float(np.sqrt(pull * share * (1 - share) + pull**2 / 4)) / (1 + pull)
    return Interval(
        share, float(np.clip(centre - half, 0, share)), float(np.clip(centre + half, share, 1))
    )


def design_effect(values: Array, fields: Array) -> float:
    """How many times the variance of a mean grows because objects in one field are alike.

    Kish's 1 + (m - 1) ρ, from the products of deviations within each field. Never below 1.
    """
    deviations = values - values.mean()
    independent = deviations @ deviations
    totals = np.bincount(fields, deviations)
    shares = np.bincount(fields) / len(fields)
    # Deviations from the sample's own mean hide this share of the variance between fields.
    hidden = shares @ shares
    if independent == 0 or hidden > 0.99:
        return 1.0
    return max(1.0, float(totals @ totals / (1 - hidden) / independent) * (1 - 1 / len(values)))
