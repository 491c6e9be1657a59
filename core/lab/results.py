"""A stored batch as `Results`: the same record that the command line builds."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from sqlalchemy import Row, select

from core.analysis.areas import ids_at
from core.analysis.drawn_regions import split_by_region
from core.analysis.marks import Mark
from core.analysis.naming import Naming, at_time, shared_root
from core.analysis.pipeline import ImageResult
from core.analysis.protocol import Protocol, departed
from core.analysis.results import Results
from core.analysis.sample_result import AnalysedImage
from core.analysis.sources import Duplicate, Refusal, natural_order
from core.lab.batches import Batch, batch_setup, get_batch
from core.lab.classes import LabClass, list_classes
from core.lab.image_files import ImageFile
from core.lab.labels import batch_labels
from core.lab.marks import batch_marks
from core.lab.models import get_model
from core.lab.protocols import get_protocol
from core.lab.segmenters import segmenter_name
from core.lab.spot_checks import read_check
from core.store import schema
from core.store.database import Store
from core.store.packing import unpack_result

#: How many batches' results stay in memory.
CACHED_BATCHES = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredImage(AnalysedImage):
    id: int
    version: int
    file: ImageFile

    @property
    def picture_version(self) -> str:
        """Changes whenever a picture of it could, also from one data folder to another."""
        return f"{self.file.path.name[:12]}-{self.version}"


@dataclass(frozen=True, eq=False)
class BatchResults:
    """`images` are those of `results`, and `classes` its classes, with what the store adds."""

    batch: Batch
    results: Results
    images: list[StoredImage]
    classes: list[LabClass]


def named_images(store: Store, batch: Batch) -> list[tuple[str, str, Row[Any]]]:
    """Each image's path within the folder that was uploaded, its sample, and its row; in order."""
    with store.reading() as db:
        rows = db.execute(select(schema.images).filter_by(batch_id=batch.id)).all()
    root = shared_root([row.name for row in rows])
    naming = Naming(
        root.removesuffix("/") or batch.name, batch.sample_rule, batch.sample_table.files
    )
    return [
        (name := row.name.removeprefix(root), naming.sample(name, row.time_point, row.slide), row)
        for row in sorted(rows, key=lambda row: natural_order(row.name))
    ]


def image_names(store: Store, batch_id: int) -> list[str]:
    return [name for name, _, _ in named_images(store, get_batch(store, batch_id))]


def batch_results(store: Store, batch_id: int) -> BatchResults:
    """What is known now. An image with no up-to-date result is listed as not analysed."""
    return _batch_results(store, batch_id, store.state)


@lru_cache(maxsize=1)
def _batch_results(store: Store, batch_id: int, state: object) -> BatchResults:
    """Until something is written, screens share one record, with all that it has worked out."""
    batch = get_batch(store, batch_id)
    setup, named = batch_setup(store, batch), named_images(store, batch)
    with store.reading() as db:
        labels, check = batch_labels(db, batch_id), read_check(db, batch_id)
        known = batch_labels(db, batch_id, up_to=check.last_label if check else 0)
        learnt = db.scalar(select(schema.models.c.trained_on).filter_by(id=batch.classifier_id))
    places = defaultdict(list)
    for image_id, *point in learnt or ():
        places[image_id].append(point)
    stored = _stored_results(store, batch_id, batch.revision, sum(r.version for *_, r in named))
    all_classes, regions = (
        list_classes(store, batch.assay, batch_id),
        batch_marks(store, batch_id, ["sample"]),
    )

    images: list[StoredImage] = []
    refusals, duplicates = [], []
    originals: dict[object, str] = {}
    for name, sample, row in named:
        if row.revision != batch.revision or row.refusal or row.id not in stored:
            cause = row.refusal if row.revision == batch.revision else None
            refusals.append(Refusal(sample, name, cause or "its analysis has not finished"))
            continue
        file, result = ImageFile.of(store, row), stored[row.id]
        original = originals.setdefault((sample, file.content), name)
        if original != name and not setup.crops:
            duplicates.append(Duplicate(sample, name, original))
            continue
        image = StoredImage(
            *(sample, name, result, partial(file.read, setup)),
            labels={number: all_classes[i].name for number, i in labels[row.id].items()},
            known=known[row.id].keys(),
            trained=set(ids_at(result.mask, np.array(places[row.id])).tolist()) - {0}
            if places[row.id]
            else (),
            id=row.id,
            version=row.version,
            file=file,
        )
        images += _by_region(image, regions[row.id], row.time_point) if regions[row.id] else [image]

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
        segmenter_name=segmenter_name(store, batch.segmenter_id),
        truth=batch.truth or {},
        spot_check=check.plan if check else None,
        protocol=_protocol(store, batch),
        table=batch.sample_table,
        compare=batch.compare,
    )
    return BatchResults(batch, results, images, classes)


def _by_region(
    image: StoredImage, regions: Sequence[Mark], time_point: int | None
) -> Iterator[StoredImage]:
    for name, result in split_by_region(image.result, regions).items():
        ids = set(result.ids.tolist())
        yield replace(
            image,
            sample=at_time(name, time_point) if name else image.sample,
            result=result,
            labels={number: label for number, label in image.labels.items() if number in ids},
            known=ids.intersection(image.known),
            trained=ids.intersection(image.trained),
        )


def _protocol(store: Store, batch: Batch) -> Protocol | None:
    if not batch.protocol_id:
        return None
    stored = get_protocol(store, batch.protocol_id)
    return departed(stored.protocol, stored.departures(batch))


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
