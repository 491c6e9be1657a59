"""A stored batch as `Results`: the same record that the command line builds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from sqlalchemy import select

from core.analysis.naming import at_time, sample_of, shared_root
from core.analysis.pipeline import ImageResult
from core.analysis.results import AnalysedImage, Results
from core.analysis.sources import Duplicate, Refusal, natural_order
from core.lab.batches import Batch, batch_setup, get_batch
from core.lab.classes import LabClass, list_classes
from core.lab.labels import batch_labels
from core.lab.models import get_model
from core.store import schema
from core.store.database import Store
from core.store.packing import unpack_result

#: How many batches' results stay in memory.
CACHED_BATCHES = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredImage(AnalysedImage):
    id: int
    version: int
    file: Path


@dataclass(frozen=True, eq=False)
class BatchResults:
    """`images` are those of `results`, and `classes` its classes, with what the store adds."""

    batch: Batch
    results: Results
    images: list[StoredImage]
    classes: list[LabClass]


def image_names(store: Store, batch_id: int) -> list[str]:
    """The paths of a batch's images, within the folder that was uploaded."""
    with store.reading() as db:
        names = db.scalars(select(schema.images.c.name).filter_by(batch_id=batch_id)).all()
    root = shared_root(names)
    return [name.removeprefix(root) for name in names]


def batch_results(store: Store, batch_id: int) -> BatchResults:
    """What is known now. An image with no up-to-date result is listed as not analysed."""
    batch = get_batch(store, batch_id)
    setup = batch_setup(store, batch)
    with store.reading() as db:
        rows = db.execute(select(schema.images).filter_by(batch_id=batch_id)).all()
        labels = batch_labels(db, batch_id)
    rows = sorted(rows, key=lambda row: natural_order(row.name))
    stored = _stored_results(store, batch_id, batch.revision, sum(row.version for row in rows))
    all_classes = list_classes(store, batch.assay, batch_id)
    root = shared_root([row.name for row in rows])

    images, refusals, duplicates = [], [], []
    originals: dict[tuple[str, str, int], str] = {}
    for row in rows:
        name = row.name.removeprefix(root)
        sample = sample_of(name, batch.sample_rule, root.removesuffix("/") or batch.name)
        sample = at_time(sample, row.time_point)
        if row.revision != batch.revision or row.refusal or row.id not in stored:
            cause = row.refusal if row.revision == batch.revision else None
            refusals.append(Refusal(sample, name, cause or "its analysis has not finished"))
            continue
        original = originals.setdefault((sample, row.file, row.file_index), name)
        if original != name and not setup.crops:
            duplicates.append(Duplicate(sample, name, original))
            continue
        file = store.files.path(row.file)
        named = {number: all_classes[i].name for number, i in labels[row.id].items()}
        read = partial(setup.read, file, row.file_index)
        images.append(
            StoredImage(
                sample, name, stored[row.id], read, named, id=row.id, version=row.version, file=file
            )
        )

    model = get_model(store, batch.classifier_id) if batch.classifier_id else None
    used = sorted({class_id for of_image in labels.values() for class_id in of_image.values()})
    classes = [all_classes[i] for i in dict.fromkeys([*(model.class_ids if model else ()), *used])]
    results = Results(
        title=batch.name,
        setup=setup,
        classes=tuple(kind.plain for kind in classes),
        colours={kind.name: kind.colour for kind in classes},
        images=images,
        refusals=refusals,
        duplicates=duplicates,
        classifier_name=model.name if model else "",
        truth=batch.truth or {},
    )
    return BatchResults(batch, results, images, classes)


@lru_cache(maxsize=CACHED_BATCHES)
def _stored_results(
    store: Store, batch_id: int, revision: int, versions: int
) -> Mapping[int, ImageResult]:
    """By image id. `versions` is only there to outdate the cache when a result is stored."""
    query = (
        select(schema.results).join(schema.images).filter_by(batch_id=batch_id, revision=revision)
    )
    with store.reading() as db:
        return {row.image_id: unpack_result(row.content) for row in db.execute(query)}
