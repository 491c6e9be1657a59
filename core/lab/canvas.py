"""What the Segment screen shows: a batch's images, one image's outlines, and one object."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from core.analysis.areas import ids_at
from core.analysis.corrections import corrected
from core.analysis.drawn_regions import region_names
from core.analysis.marks import LEAVING, STROKES
from core.analysis.naming import at_time
from core.analysis.overlay import overlay_png
from core.analysis.painting import is_large, preview_box
from core.analysis.pictures import EXCLUDED_COLOUR, UNCLASSIFIED_COLOUR
from core.analysis.pipeline import EXCLUSIONS, INCLUDED, ImageResult
from core.analysis.results import UNCLASSIFIED
from core.analysis.sample_result import predicted_classes
from core.errors import ImageError
from core.imaging.display import Box
from core.lab.batches import get_batch
from core.lab.brush import preview
from core.lab.classes import list_classes
from core.lab.labels import batch_labels, lost_labels
from core.lab.marks import StoredMark, batch_marks
from core.lab.models import get_model
from core.lab.results import named_images
from core.lab.viewing import Field
from core.measure.regions import measure_regions
from core.store.database import Store

NOT_COUNTED = "not counted"
PREVIEW_COLOUR = "#00d0ff"
#: An object's outline is traced on a grid of at most this many pixels a side.
TRACED_PX = 400


@dataclass(frozen=True)
class Entry:
    id: int
    name: str
    samples: list[str]  #: its own, then those drawn on it
    painted: bool
    refused: bool


@dataclass(frozen=True)
class Lost:
    """A label whose object is gone."""

    image: int
    x: int
    y: int
    class_name: str


@dataclass(frozen=True)
class Listing:
    images: list[Entry]
    lost: list[Lost]


@dataclass(frozen=True)
class LegendRow:
    name: str
    colour: str
    objects: int


@dataclass(frozen=True)
class FieldState:
    width: int  #: 0 if the file cannot be read
    height: int
    um_per_px: float | None
    large: bool
    version: int
    waiting: bool
    refusal: str | None
    counted: int | None
    legend: list[LegendRow]
    marks: list[StoredMark]


@dataclass(frozen=True)
class ObjectFacts:
    id: int
    class_name: str
    labelled: bool
    probability: float | None
    area_px: float | None
    length_px: float | None
    width_px: float | None
    exclusion: str
    region: str
    outline: list[list[float]]


def list_images(store: Store, batch_id: int) -> Listing:
    named = named_images(store, get_batch(store, batch_id))
    marks, entries = batch_marks(store, batch_id, (*STROKES, "sample")), []
    for name, sample, row in named:
        drawn = [at_time(one.text, row.time_point) for one in marks[row.id] if one.kind == "sample"]
        painted = len(marks[row.id]) > len(drawn)
        entries.append(Entry(row.id, name, [sample, *drawn], painted, bool(row.refusal)))
    ids = {row.name: row.id for *_, row in named}
    lost = [
        Lost(ids[one.image], one.x, one.y, one.class_name) for one in lost_labels(store, batch_id)
    ]
    return Listing(entries, lost)


def field_state(store: Store, field: Field) -> FieldState:
    refusal, shape, um_per_px = field.refusal, (0, 0), None
    try:
        shape, um_per_px = field.image.shape, field.image.um_per_px
    except ImageError as error:
        refusal = str(error)
    kinds = Counter(_shown_as(store, field).values())
    legend = [LegendRow(*kind, count) for kind, count in kinds.items()]
    legend.sort(key=lambda row: (row.colour == EXCLUDED_COLOUR, row.name))
    return FieldState(
        *(shape[1], shape[0], um_per_px, is_large(shape), field.version, field.waiting, refusal),
        counted=int((field.result.exclusions == INCLUDED).sum()) if field.result else None,
        legend=legend,
        marks=field.marks,
    )


def outlines_png(store: Store, field: Field, box: Box, size: tuple[int, int]) -> bytes | None:
    if field.result is None:
        return None
    colours = {number: colour for number, (_, colour) in _shown_as(store, field).items()}
    return overlay_png(field.result.mask, colours, box, size)


def preview_png(
    store: Store, field: Field, box: Box, size: tuple[int, int]
) -> tuple[bytes, int, Box]:
    """The strokes' outlines, with the corrections; how many they are; and the part they cover."""
    window = preview_box(field.image.shape, (box[1] + box[3]) / 2, (box[0] + box[2]) / 2)
    mask = corrected(preview(store, field, window), field.marks)
    colours = dict.fromkeys(np.unique(mask.table[:, 3]).tolist(), PREVIEW_COLOUR)
    return overlay_png(mask, colours, box, size, wash=PREVIEW_COLOUR), len(colours), window


def object_at(store: Store, field: Field, x: int, y: int) -> ObjectFacts | None:
    result = field.result
    if result is None or not (number := int(ids_at(result.mask, (x, y))[0])):
        return None
    index = int(np.searchsorted(result.ids, number))
    (name, _), labelled = _classes(store, field, result)[index]
    probability = None if labelled else result.probabilities[index].max(initial=0)
    sizes = dict(zip(result.columns, result.measures[index].tolist(), strict=True))
    reason = region_names(result, field.marks, LEAVING)[index]
    top, left, bottom, right = box = tuple(result.boxes[index].tolist())
    step = math.ceil(max(bottom - top, right - left) / TRACED_PX)
    outlines = measure_regions(result.mask.labels(box, step) == number).outlines
    return ObjectFacts(
        *(number, name, labelled, float(probability) if probability else None),
        *(sizes["area_px"], sizes["length_px"], sizes["width_px"]),
        exclusion=EXCLUSIONS[result.exclusions[index]] + f": {reason}" * bool(reason),
        region=region_names(result, field.marks)[index],
        outline=(outlines[0] * step + (left, top)).round(1).tolist() if outlines else [],
    )


def _shown_as(store: Store, field: Field) -> dict[int, tuple[str, str]]:
    """Each object's line of the legend, by id: a name and a colour."""
    if (result := field.result) is None:
        return {}
    rows = zip(result.ids.tolist(), result.exclusions, _classes(store, field, result), strict=True)
    return {
        number: kind if exclusion == INCLUDED else (NOT_COUNTED, EXCLUDED_COLOUR)
        for number, exclusion, (kind, _) in rows
    }


def _classes(store: Store, field: Field, result: ImageResult) -> list[tuple[tuple[str, str], bool]]:
    """For each object: its class's name and colour, and whether a person gave it.

    One image is read here, where `batch_results` would read all after every correction.
    """
    batch = field.batch
    kinds = {one.id: (one.name, one.colour) for one in list_classes(store, batch.assay).values()}
    # An outdated result may be another classifier's.
    known = get_model(store, batch.classifier_id).class_ids if batch.classifier_id else ()
    by_number = dict(enumerate(known if field.current else ()))
    with store.reading() as db:
        labels = batch_labels(db, batch.id)[field.id]
    predicted = predicted_classes(result.probabilities).tolist()
    unknown = UNCLASSIFIED, UNCLASSIFIED_COLOUR
    return [
        (kinds.get(labels.get(number) or by_number.get(answer, 0), unknown), number in labels)
        for number, answer in zip(result.ids.tolist(), predicted, strict=True)
    ]
