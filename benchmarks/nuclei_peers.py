"""Nyxus and cp_measure on shape and co-occurrence texture. Run in their own environment.

Takes an `.npz` of `images` and `labels`; prints each peer's least processor seconds as JSON.
"""

import json
import sys
import timeit
from time import process_time

import numpy as np
from cp_measure.core.measureobjectsizeshape import get_feret, get_sizeshape
from cp_measure.core.measuretexture import get_texture
from nyxus import Nyxus

LEVELS = 32
#: The measures from which the shape indexes are formed, as far as Nyxus has them.
SHAPE = [
    *("AREA_PIXELS_COUNT", "PERIMETER", "MAJOR_AXIS_LENGTH", "MINOR_AXIS_LENGTH"),
    *("CONVEX_HULL_AREA", "SOLIDITY", "CIRCULARITY", "STAT_FERET_DIAM_MIN", "STAT_FERET_DIAM_MAX"),
    *("DIAMETER_INSCRIBING_CIRCLE", "DIAMETER_MIN_ENCLOSING_CIRCLE"),
]
TEXTURE = [
    f"GLCM_{name}_AVE"
    for name in (
        *("ASM", "CONTRAST", "CORRELATION", "VARIANCE", "HOM1", "SUMAVERAGE", "SUMVARIANCE"),
        *("SUMENTROPY", "ENTROPY", "DIFVAR", "DIFENTRO", "DIS"),
    )
] + ["GLCM_INFOMEAS1", "GLCM_INFOMEAS2"]

fields = np.load(sys.argv[1])
images, labels = fields["images"], fields["labels"]
nyxus = Nyxus(SHAPE + TEXTURE, coarse_gray_depth=LEVELS, n_feature_calc_threads=1)
scaled = images / images.max()


def with_nyxus():
    assert len(nyxus.featurize(images, labels)) == labels.max(axis=(1, 2)).sum()


def with_cp_measure():
    for image, mask in zip(scaled, labels, strict=True):
        get_sizeshape(mask, None, calculate_advanced=False, new_features=False)
        get_feret(mask, image)
        get_texture(mask, image, scale=1, gray_levels=LEVELS)


peers = {"Nyxus": with_nyxus, "cp_measure": with_cp_measure}
seconds = {
    name: min(timeit.repeat(work, timer=process_time, repeat=4, number=1))
    for name, work in peers.items()
}
print(json.dumps(seconds))
