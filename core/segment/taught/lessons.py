"""What a segmenter learns from: images with brush strokes or with complete masks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from core.errors import TrainingError
from core.measure.runs import Runs
from core.records import Array, Image
from core.segment.taught.runs import LABEL, connected, object_areas

#: Paint codes. BOUNDARY goes along an object's outline, above all where it touches another.
UNKNOWN, BACKGROUND, OBJECT, BOUNDARY = range(4)
#: The rim that a mask implies is this share of the object's inscribed radius.
RIM_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Lesson:
    """An image with either `paint` or a `mask`, both (height, width).

    `paint` holds paint codes and may leave most pixels UNKNOWN. `mask` is complete: an id for
    each object, or booleans, and 0 for background. Lessons of one `group` are held out together.
    """

    image: Image
    paint: Array | None = None
    mask: Array | None = None
    name: str = "an image"
    group: str | None = None

    def __post_init__(self) -> None:
        given = [marks for marks in (self.paint, self.mask) if marks is not None]
        if len(given) != 1:
            raise ValueError("a lesson has either paint or a mask")
        if given[0].shape != self.image.shape:
            found, expected = (" × ".join(map(str, x.shape[::-1])) for x in (given[0], self.image))
            raise TrainingError(f"{self.name} is {expected} pixels, but its mask is {found}.")
        if self.paint is not None and not 0 <= self.paint.min() <= self.paint.max() <= BOUNDARY:
            raise ValueError(f"paint codes run from {UNKNOWN} to {BOUNDARY}")

    @cached_property
    def runs(self) -> Runs:
        """The objects of a mask, or the object strokes of paint, numbered from 1."""
        marks = self.codes == OBJECT if self.mask is None else self.mask
        if marks.dtype == bool:
            return connected(marks)
        table = Runs.from_labels(np.maximum(marks, 0)).table
        table[:, LABEL] = np.unique(table[:, LABEL], return_inverse=True)[1] + 1
        return Runs(self.image.shape, table)

    @cached_property
    def objects(self) -> Array:
        """The `runs` as a label image."""
        return self.runs.labels().astype(np.uint16 if len(self.areas) < 2**16 else np.int32)

    @cached_property
    def areas(self) -> Array:
        """The number of pixels in each of the objects."""
        return object_areas(self.runs)

    @cached_property
    def painted(self) -> tuple[Array, ...]:
        """The flat indices of the pixels painted as background, as object and as boundary."""
        sites = np.flatnonzero(self.codes > UNKNOWN)
        codes = self.codes.ravel()[sites]
        return tuple(sites[codes == code] for code in (BACKGROUND, OBJECT, BOUNDARY))

    @cached_property
    def codes(self) -> Array:
        """The paint, or that which the mask implies: uint8 paint codes."""
        if self.paint is not None:
            return self.paint.astype(np.uint8, copy=False)
        codes = np.full(self.image.shape, BACKGROUND, np.uint8)
        for number, box in enumerate(ndimage.find_objects(self.objects), 1):
            # The image's edge is no outline, so the margin stops there.
            box = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box)
            inside = self.objects[box] == number
            codes[box][inside] = np.where(_core(inside)[inside], OBJECT, BOUNDARY)
        return codes


def _core(inside: Array) -> Array:
    """An object without its rim, in one piece: a bleb gets no core, and so stays attached."""
    if inside.all():
        return inside
    depth = ndimage.distance_transform_edt(inside)
    pieces, _ = ndimage.label(depth > min(RIM_SHARE * depth.max() + 0.5, 0.99 * depth.max()))
    return pieces == pieces.flat[depth.argmax()]
