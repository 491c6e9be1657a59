"""The peer: from a file to classified sperm heads, as one would script it in scikit-image."""

import numpy as np
from skimage import color, filters, io, measure, morphology, transform, util

HEIGHT, WIDTH = 35, 19
PROPERTIES = ("area", "perimeter", "feret_diameter_max", "eccentricity", "solidity")


def read_grey(path):
    pixels = util.img_as_float32(io.imread(path))
    return color.rgb2gray(pixels) if pixels.ndim == 3 else pixels


def find_heads(grey, tail_px):
    """Dark heads by Otsu's threshold. An opening of radius `tail_px` takes the tails off."""
    smooth = filters.gaussian(grey, 1)
    disc = morphology.disk(tail_px, decomposition="sequence")
    mask = morphology.opening(smooth < filters.threshold_otsu(smooth), disc)
    return morphology.remove_small_objects(measure.label(mask), max_size=10 * tail_px**2)


def classify_heads(path, tail_px, prototypes):
    """A row per head: its measures, and the nearest of the (n, 665) prototypes."""
    grey, rows = read_grey(path), []
    for head in measure.regionprops(find_heads(grey, tail_px)):
        frame = (
            transform.AffineTransform(translation=(-(WIDTH // 2), -(HEIGHT // 2)))
            + transform.AffineTransform(
                scale=(head.axis_minor_length / WIDTH, head.axis_major_length / HEIGHT),
                rotation=-head.orientation,
            )
            + transform.AffineTransform(translation=head.centroid[::-1])
        )
        picture = transform.warp(grey, frame, output_shape=(HEIGHT, WIDTH), clip=False)
        if picture[: HEIGHT // 2].mean() < picture[HEIGHT // 2 :].mean():
            picture = picture[::-1, ::-1]
        picture = 100 + 8 * (picture - picture.mean()) / (picture.std() or 1)
        nearest = np.square(prototypes - picture.ravel()).sum(axis=1).argmin()
        rows.append([*(head[name] for name in PROPERTIES), nearest])
    return rows
