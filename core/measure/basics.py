"""Shape and shading that make sense for any object, at any magnification and exposure."""

import numpy as np

from core.measure.intensity import mean_intensities
from core.measure.outline import polygon_area, polygon_length
from core.measure.regions import Regions
from core.records import Array, Image

SHAPES = ("aspect_ratio", "eccentricity", "circularity", "solidity", "convexity", "filled_share")
SHADING = ("contrast", "unevenness", "graininess", "tint")
#: The tint is of so many channels; an image with fewer repeats its last.
TINT_CHANNELS = 3


def basic_shapes(regions: Regions) -> dict[str, Array]:
    """`SHAPES` by name. A disc has eccentricity 0, and 1 for all the others."""
    xx, yy, xy = regions.covariances.T
    mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    outlined, hull = (
        np.array([polygon_area(one) for one in curves])
        for curves in (regions.outlines, regions.hulls)
    )
    hull_length = np.array([polygon_length(one) for one in regions.hulls])
    return {
        "aspect_ratio": regions.length / regions.width,
        "eccentricity": np.sqrt(2 * spread / (mean + spread)),
        "circularity": 4 * np.pi * outlined / regions.perimeter**2,
        "solidity": outlined / hull,
        "convexity": np.minimum(hull_length / regions.perimeter, 1),
        "filled_share": np.minimum(regions.area / outlined, 1),
    }


def basic_shading(image: Image, regions: Regions) -> dict[str, Array]:
    """`SHADING` by name, each relative to how far an object stands out from its background."""
    grey, inside = image.grey, regions.labels > 0
    owners, levels = regions.labels[inside] - 1, grey[inside].astype(float)

    def means(values: Array) -> Array:
        return np.bincount(owners, values, len(regions)) / regions.area

    level = means(levels)
    deviation = np.sqrt(means((levels - level[owners]) ** 2))
    rows, columns = np.nonzero(inside)
    steps = abs(levels - grey[np.maximum(rows - 1, 0), columns])
    steps += abs(levels - grey[rows, np.maximum(columns - 1, 0)])
    above = np.nan_to_num(mean_intensities(image.pixels, regions))
    height = above.mean(axis=1)
    scale = abs(above).mean(axis=1) + deviation + 1e-30
    tinted = above[:, np.minimum(np.arange(TINT_CHANNELS), image.channels - 1)]
    return {
        "contrast": height / (abs(level) + abs(level - height) + 1e-30),
        "unevenness": deviation / scale,
        # Slopes are taken over the length of the object, not of a pixel.
        "graininess": np.log1p(means(steps) * np.sqrt(regions.area) / scale),
        "tint": (tinted - height[:, None]) / scale[:, None],
    }
