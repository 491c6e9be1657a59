"""Pictures of stored images and objects, for the browser."""

import threading
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from cachetools import LRUCache, cached
from PIL import ImageDraw
from PIL.Image import fromarray
from sqlalchemy import select

from core.analysis.draws import draw_keys
from core.analysis.pictures import UNCLASSIFIED_COLOUR, crop_side, object_crop, outlined
from core.analysis.pipeline import ALL_CHANNELS, ImageResult, Setup
from core.assays import get_assay
from core.errors import MicrotallyError
from core.imaging.display import Box, display_range, square_around, within
from core.lab.batches import Batch, get_batch
from core.lab.image_files import ImageFile
from core.lab.marks import StoredMark, image_marks
from core.records import Array, Image
from core.store import schema
from core.store.database import Store
from core.store.packing import unpack_result

#: Decoded images stay in memory up to this many bytes, since one gives many crops.
CACHED_BYTES = 150_000_000
#: What an image that is read piece by piece counts as.
LAZY_BYTES = CACHED_BYTES // 8
#: An object "in its field" is shown with this many crop sides of the field around it.
FIELD_SIDES = 8
#: A field that is searched for missed objects is cut down to this many crop sides.
SEARCHED_SIDES, LEAST_SEARCHED_PX = 30, 800
SEARCHED_PX, FOUND_COLOUR = 1400, "#00b386"


@dataclass(frozen=True, eq=False)
class Viewed:
    image: Image
    levels: tuple[float, float]
    result: ImageResult


@dataclass(frozen=True, eq=False)
class Field:
    """A stored image as it stands, analysed or not. Its file is only read when needed."""

    id: int
    batch: Batch
    file: ImageFile
    version: int
    current: bool  #: the result or refusal is up to date
    waiting: bool  #: for the worker
    refusal: str | None
    result: ImageResult | None
    marks: list[StoredMark]

    @cached_property
    def decoded(self) -> tuple[Image, tuple[float, float]]:
        """The file's image, and the levels that are shown as black and white."""
        return _decoded(self.file, self.batch.assay, self.batch.channel, self.batch.colours)

    @property
    def image(self) -> Image:
        """As the analysis sees it."""
        image = self.decoded[0]
        return replace(image, um_per_px=self.batch.um_per_px or image.um_per_px)


def open_field(store: Store, image_id: int) -> Field:
    images = schema.images
    waiting = select(schema.jobs.c.id).filter_by(image_id=image_id).exists().label("waiting")
    with store.reading() as db:
        row = db.execute(select(images, waiting).where(images.c.id == image_id)).first()
        marks = image_marks(db, image_id)
    if row is None:
        raise MicrotallyError(f"There is no image {image_id}.")
    batch = get_batch(store, row.batch_id)
    return Field(
        *(image_id, batch, ImageFile.of(store, row), row.version),
        current=row.revision == batch.revision,
        waiting=row.waiting,
        refusal=row.refusal,
        result=_result(store, image_id, row.version) if row.version and not row.refusal else None,
        marks=marks,
    )


def view_image(store: Store, image_id: int) -> Viewed:
    """An analysed image in the channels that it is classified in."""
    field = open_field(store, image_id)
    if field.result is None:
        raise MicrotallyError(f"Image {image_id} has not been analysed.")
    batch = field.batch
    channel = batch.class_channel or (None if batch.colours else batch.channel)
    channel = None if channel and channel.casefold() == ALL_CHANNELS else channel
    return Viewed(*_decoded(field.file, batch.assay, channel, batch.colours), field.result)


def search_area(result: ImageResult) -> tuple[Box, int]:
    """The part of a field that a person can search for missed objects, and its outlined ones."""
    shape, side = result.mask.shape, max(SEARCHED_SIDES * crop_side([result]), LEAST_SEARCHED_PX)
    box = 0, 0, *shape
    if max(shape) > side and len(result.ids):
        top, left, bottom, right = result.boxes[
            draw_keys([""], 0 * result.ids, result.boxes).argmin()
        ].tolist()
        box = within(square_around((top, left, bottom, right), side), shape)
    return box, len(np.unique(result.mask.labels(box, _step(box)))[1:])


def searched_picture(viewed: Viewed) -> Array:
    """The search area, with every outline in one colour, which gives no class away."""
    box, colours = (
        search_area(viewed.result)[0],
        dict.fromkeys(viewed.result.ids.tolist(), FOUND_COLOUR),
    )
    zoom = SEARCHED_PX / max(box[2] - box[0], box[3] - box[1])
    return outlined(viewed.image, viewed.result.mask, colours, box, zoom, 4, viewed.levels)


def _step(box: Box) -> int:
    return 1 + max(box[2] - box[0], box[3] - box[1]) // (2 * SEARCHED_PX)


def crop_picture(viewed: Viewed, x: int, y: int, side: int, size: int, outline: bool) -> Array:
    """The object at a pixel, in a square picture."""
    colour = UNCLASSIFIED_COLOUR if outline else None
    index = _index_at(viewed.result, x, y)
    return object_crop(viewed.image, viewed.result, index, side, size, colour, viewed.levels)


def field_picture(viewed: Viewed, x: int, y: int, side: int, size: int) -> Array:
    """The object at a pixel, framed among its neighbours."""
    result = viewed.result
    index = _index_at(result, x, y)
    box = within(square_around((y, x, y, x), FIELD_SIDES * side), viewed.image.shape)
    zoom = size / max(box[2] - box[0], box[3] - box[1])
    picture = fromarray(outlined(viewed.image, result.mask, {}, box, zoom, levels=viewed.levels))
    top, left, bottom, right = (result.boxes[index] - [*box[:2], *box[:2]]) * zoom
    # Light on dark shows on any background.
    for colour, gap, width in (("black", 15, 7), (UNCLASSIFIED_COLOUR, 13, 3)):
        frame = left - gap, top - gap, right + gap, bottom + gap
        ImageDraw.Draw(picture).rounded_rectangle(frame, gap, outline=colour, width=width)
    return np.asarray(picture)


def _index_at(result: ImageResult, x: int, y: int) -> int:
    """The object at a pixel or, as outlines may have changed since, the nearest to it."""
    if not len(result.ids):
        raise MicrotallyError("This image has no objects any more.")
    if found := result.mask.at(x, y):
        return int(np.searchsorted(result.ids, found))
    return int(np.argmin(np.hypot(*(result.measures[:, :2] - (x, y)).T)))


def _weight(kept: tuple[Image, tuple[float, float]]) -> int:
    """An image beyond the limit is kept alone, or each pan would decode it again."""
    arrays = [image.pixels for image in (kept[0], kept[0].original) if image]
    sizes = (one.nbytes if isinstance(one, np.ndarray) else LAZY_BYTES for one in arrays)
    return min(sum(sizes), CACHED_BYTES)


@cached(
    LRUCache(CACHED_BYTES, getsizeof=_weight),
    # The crops of one image are asked for together; all but one request wait for its decoding.
    condition=threading.Condition(),
)
def _decoded(
    file: ImageFile, assay: str, channel: str | None, colours: tuple[str, ...]
) -> tuple[Image, tuple[float, float]]:
    image = file.read(Setup(get_assay(assay), channel=channel, colours=colours))
    return image, display_range(image)


@lru_cache(maxsize=64)
def _result(store: Store, image_id: int, version: int) -> ImageResult:
    with store.reading() as db:
        stored = select(schema.results.c.content).filter_by(image_id=image_id)
        return unpack_result(db.scalars(stored).one())
