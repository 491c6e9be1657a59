"""A mask file of any size as `Runs`."""

from pathlib import Path

import numpy as np

from core.errors import ImageError
from core.imaging.files import open_scenes, read_image
from core.imaging.lazy import bands
from core.imaging.masks import read_mask
from core.measure.runs import ID, ROW, Runs


def read_outlines(file: Path | bytes) -> Runs:
    """By the rules of `read_mask`. A large grey TIFF is read band by band."""
    with open_scenes(file) as scenes:
        scene = scenes[0]
    plain = len(scenes) == scene.planes == scene.channels == 1 and "int" in scene.dtype
    if not (scene.on_disk and plain and (image := read_image(file)).channels == 1):
        return Runs.from_labels(read_mask(file))
    tables = []
    for rows in bands(image.shape):
        labels = image.pixels[rows][..., 0]
        if labels.min() < 0 or labels.max() > np.iinfo(np.int32).max:
            raise ImageError("its ids are negative or too high; number its objects from 1")
        tables.append(Runs.from_labels(labels).table)
        tables[-1][:, ROW] += rows.start
    table = np.concatenate(tables)
    if len(table) and (table[:, ID] == table[0, ID]).all():
        from core.segment.taught.runs import tidy

        return tidy(table, image.shape, 0.0, 0.0)  # Binary: each piece is an object.
    return Runs(image.shape, table)
