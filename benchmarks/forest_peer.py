"""The recipe of ilastik and Trainable Weka, from scikit-image and scikit-learn.

Multiscale features, a forest of 50 trees, a boundary class and a watershed. It gets the same
three classes as our segmenters, and shrinks large objects up to three times, as a user would.
"""

import numpy as np
from scipy import ndimage
from skimage.feature import graycomatrix, graycoprops, multiscale_basic_features
from skimage.measure import regionprops_table
from skimage.segmentation import watershed
from skimage.transform import downscale_local_mean
from sklearn.ensemble import RandomForestClassifier

OBJECT_PX, MOST_SHRINK = 24, 3
TRAINING_IMAGES, TRAINING_PIXELS = 48, 60_000
#: Seeds and objects under these shares of the median area are dropped.
LEAST_SEED, LEAST_OBJECT = 0.02, 0.2
PROPERTIES = (
    *("area", "perimeter", "solidity", "eccentricity", "extent", "feret_diameter_max"),
    *("axis_major_length", "axis_minor_length", "moments_hu"),
    *("intensity_mean", "intensity_std", "intensity_min", "intensity_max"),
)
TEXTURES = ("contrast", "homogeneity", "energy", "correlation", "entropy")


class ForestPeer:
    def __init__(self, lessons):
        from core.segment.taught import BACKGROUND  # Not above: a timed script imports this file.

        rng = np.random.default_rng(0)
        area = np.median(np.concatenate([lesson.areas for lesson in lessons]))
        self.factor = int(np.clip(round(np.sqrt(4 * area / np.pi) / OBJECT_PX), 1, MOST_SHRINK))
        self.area = area / self.factor**2
        lessons = lessons[:: -(-len(lessons) // TRAINING_IMAGES)]
        rows, classes = [], []
        for lesson in lessons:
            features = self.features(lesson.image)
            middle = slice(self.factor // 2, None, self.factor)
            codes = lesson.codes[middle, middle][: features.shape[0], : features.shape[1]].ravel()
            # Half from anywhere and half from in and around objects: outlines stay unbiased.
            near = ndimage.maximum_filter(codes.reshape(features.shape[:2]) > BACKGROUND, 13)
            for where in (np.arange(len(codes)), np.flatnonzero(near)):
                if len(where):
                    where = rng.choice(where, TRAINING_PIXELS // 2 // len(lessons))
                    rows.append(features.reshape(len(codes), -1)[where])
                    classes.append(codes[where])
        self.forest = RandomForestClassifier(50, max_depth=12, max_samples=0.5, random_state=0)
        self.forest.fit(np.vstack(rows), np.concatenate(classes))

    def features(self, image):
        height, width = (size - size % self.factor for size in image.shape)
        pixels = image.pixels[:height, :width].astype(np.float32)
        small = downscale_local_mean(pixels, (self.factor, self.factor, 1))
        low, high = np.percentile(small, [1, 99.8])
        return multiscale_basic_features(
            (small - low) / (high - low), sigma_min=1, sigma_max=16, channel_axis=-1, workers=1
        )

    def segment(self, image):
        features = self.features(image)
        shares = self.forest.predict_proba(features.reshape(-1, features.shape[2]))
        background, core, _ = shares.T.reshape(3, *features.shape[:2])
        seeds = _without_small(ndimage.label(core > 0.5)[0], LEAST_SEED * self.area)
        labels = watershed(-core, seeds, mask=background < 0.5)
        labels = _without_small(labels, LEAST_OBJECT * self.area)
        labels = labels.repeat(self.factor, 0).repeat(self.factor, 1)
        return np.pad(labels, [(0, size % self.factor) for size in image.shape], "edge")


def object_measures(mask, grey):
    """What CellProfiler Analyst's forest would read of one object: its shape and its texture."""
    table = regionprops_table(mask.astype(np.uint8), grey, PROPERTIES)
    levels = (1 + 30 * grey / grey.max()).astype(np.uint8) * mask
    pairs = graycomatrix(levels, [1, 3], np.arange(4) * np.pi / 4, 32, True)[1:, 1:]
    texture = [graycoprops(pairs, one).mean(axis=1) for one in TEXTURES]
    return np.concatenate([*table.values(), *texture])


def _without_small(labels, least):
    return labels * (np.bincount(labels.ravel()) >= least)[labels]
