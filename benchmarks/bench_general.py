"""The general assay's untrained segmenter on real fields, beside a plain threshold."""

from collections import Counter

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu

from benchmarks.harness import print_table
from benchmarks.matching import Matches, dice, load_fields, match_objects
from core.segment.foreground import ForegroundSegmenter, choose_rule

SETS = (
    "wound-dic",
    "nuclei-dsb-fluorescence",
    "nuclei-dsb-stained",
    "nuclei-nih3t3",
    "nuclei-blend",
)


def otsu(image, truth):
    """scikit-image's threshold of the smoothed field, told by the truth which side to take."""
    grey = ndimage.gaussian_filter(image.grey, 1)
    above = grey > threshold_otsu(grey)
    return ndimage.label(max(above, ~above, key=lambda mask: dice(truth, mask)))[0]


def main():
    rows = []
    for name in SETS:
        kinds, overlaps, matches = Counter(), [], []
        for _, image, truth in load_fields(name):
            kinds[getattr(choose_rule(image), "kind", "blank")] += 1
            both = ForegroundSegmenter()(image), otsu(image, truth)
            overlaps.append([dice(truth, found) for found in both])
            matches.append([match_objects(truth, found) for found in both])
        scores = [sum(one, Matches()).f1 for one in zip(*matches, strict=True)]
        chosen = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
        rows.append(
            [name, chosen, *np.mean(overlaps, axis=0), *(["–"] * 2 if "wound" in name else scores)]
        )
    header = ["Set", "Rule chosen", "Dice", "Otsu's Dice", "Object F1", "Otsu's F1"]
    print_table("Untrained foreground", header, rows)
