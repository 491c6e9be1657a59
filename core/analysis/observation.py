"""Everything measured on one outlined image. Training and analysis both start from this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.assays.recipe import Assay
from core.errors import ModelError
from core.measure.conditions import LENGTHS, measure_conditions
from core.measure.regions import Regions
from core.records import Array, Image

#: A crop with no outline is judged by a central disc of this share of its shorter side.
FALLBACK_DIAMETER = 0.5


@dataclass(frozen=True, eq=False)
class Observation:
    """Rows are objects. `values` holds measures and features; `exported` names the measures."""

    values: Mapping[str, Array]
    exported: tuple[str, ...]
    conditions: Array
    um_per_px: float | None
    channels: int
    generated: bool

    def __len__(self) -> int:
        return len(self.conditions)

    def select(self, rows: Array | Sequence[int]) -> "Observation":
        values = {name: value[rows] for name, value in self.values.items()}
        return replace(self, values=values, conditions=self.conditions[rows])

    def at_pixel_size(self, um_per_px: float | None) -> "Observation":
        """As if imaged at another pixel size; unchanged unless both sizes are known."""
        if not (um_per_px and self.um_per_px):
            return self
        return replace(self.enlarged(self.um_per_px / um_per_px), um_per_px=um_per_px)

    def enlarged(self, factor: float) -> "Observation":
        """With every length `factor` times as many pixels."""
        values = {name: value * factor ** length_power(name) for name, value in self.values.items()}
        conditions = self.conditions.copy()
        conditions[:, LENGTHS] += np.log(factor)
        return replace(self, values=values, conditions=conditions)

    def matrix(self, names: Sequence[str]) -> Array:
        """The named values side by side, as a classifier's X, with nothing that is not finite."""
        if unknown := [name for name in names if name not in self.values]:
            raise ModelError(f"the model reads “{unknown[0]}”, which this version does not measure")
        columns = [self.values[name].reshape(len(self), -1) for name in names]
        return np.nan_to_num(np.hstack(columns, dtype=np.float32), copy=False, posinf=0, neginf=0)


def join_observations(parts: Sequence[Observation]) -> Observation:
    """The objects of several parts of one image."""
    values = {name: np.concatenate([one.values[name] for one in parts]) for name in parts[0].values}
    conditions = np.concatenate([one.conditions for one in parts])
    return replace(parts[0], values=values, conditions=conditions)


def length_power(name: str) -> int:
    """2 for the name of an area in pixels, 1 for a length, and 0 for anything else."""
    return name.endswith("_px") + name.endswith("area_px")


def observe(assay: Assay, image: Image, regions: Regions) -> Observation:
    description = assay.describe(image, regions)
    sizes = {"area_px": regions.area, "length_px": regions.length, "width_px": regions.width}
    measures = {**sizes, **description.measures}
    return Observation(
        values={**measures, **description.features},
        exported=tuple(measures),
        conditions=measure_conditions(image, regions),
        um_per_px=image.um_per_px,
        channels=image.channels,
        generated=image.generated,
    )


def crop_labels(assay: Assay, image: Image) -> tuple[Array, bool]:
    """A label image with a crop's one object, and whether that is an outline or the fallback."""
    mask = assay.outline_crop(image)
    if mask.any():
        return mask.astype(np.int32), True
    height, width = image.shape
    y, x = np.ogrid[:height, :width]
    radius = FALLBACK_DIAMETER * min(height, width) / 2
    return (np.hypot(y - height // 2, x - width // 2) <= radius).astype(np.int32), False
