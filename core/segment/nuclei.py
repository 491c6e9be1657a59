"""Nuclei without training."""

import numpy as np
from scipy import ndimage

from core.imaging.filters import gaussian
from core.records import Array, Image

LEAST_AREA_PX = 30


def segment_nuclei(image: Image) -> Array:
    """An int32 label image of the nuclei in a field."""
    smooth = gaussian(image.grey, 1.5)
    low, high = np.quantile(smooth, [0.05, 0.99])
    labels = ndimage.label(ndimage.binary_fill_holes(smooth > low + 0.3 * (high - low)))[0]
    return labels * (np.bincount(labels.ravel()) >= LEAST_AREA_PX)[labels]


def outline_nucleus(image: Image) -> Array:
    """The bool mask of a crop's nucleus."""
    labels = segment_nuclei(image)
    return labels == np.bincount(labels[labels > 0], minlength=2)[1:].argmax() + 1
