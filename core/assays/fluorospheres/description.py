"""What is measured on each bead."""

import numpy as np
from numba import njit

from core.assays.recipe import Description
from core.measure.colour import chromaticity, measure_colours
from core.measure.depth import object_depth
from core.measure.regions import Regions
from core.records import Array, Image

#: Outlines at half of the peak lie a little inside the beads, so touching beads leave a gap.
#: A bead is clumped if another comes within so many radii, plus a pixel, of its centre.
CLUMP_RADII = 1.35
LEAST_SATURATED_PIXELS = 2


def describe(image: Image, regions: Regions) -> Description:
    """Size, brightness in the file's units, and colour of every bead."""
    colours = measure_colours(image, regions, object_depth(regions.labels))
    radii = np.sqrt(regions.area / np.pi)
    strongest = np.arange(len(regions)), colours.brightness[:, : image.channels].argmax(axis=1)
    red, green = chromaticity(colours.rgb).T
    measures = {
        "diameter_px": 2 * radii,
        "brightness": colours.brightness[strongest],
        "background_level": colours.background[strongest],
        "clumped": _has_neighbour(regions.labels, regions.centroids, CLUMP_RADII * radii + 1),
        "saturated": (colours.saturated >= LEAST_SATURATED_PIXELS).astype(int),
    }
    features = {"dyes": colours.dyes, "dye_roots": np.sqrt(colours.dyes), "rgb": colours.pixels}
    # Colours that an image lacks are not exported, but stay, so that all images train together.
    by_colour = measures if image.channels > 1 else features
    by_colour.update(chromaticity_r=red, chromaticity_g=green)
    for channel, levels in enumerate(colours.brightness.T):
        (by_colour if channel < image.channels else features)[f"brightness_{channel + 1}"] = levels
    return Description(measures, features)


@njit(nogil=True, cache=True)
def _has_neighbour(labels: Array, centres: Array, reaches: Array) -> Array:
    found = np.zeros(len(centres), np.int64)
    height, width = labels.shape
    for i in range(len(centres)):
        x, y, reach = centres[i, 0], centres[i, 1], reaches[i]
        for row in range(max(int(y - reach), 0), min(int(y + reach) + 1, height)):
            for column in range(max(int(x - reach), 0), min(int(x + reach) + 1, width)):
                label = labels[row, column]
                if label and label != i + 1 and (row - y) ** 2 + (column - x) ** 2 <= reach**2:
                    found[i] = 1
    return found
