"""Train a classifier on the labels of stored batches: the order, and the work itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from sqlalchemy import insert, select, update

from core.analysis.examples import Examples, gather
from core.analysis.groups import read_groups
from core.analysis.observation import Observation
from core.analysis.parallel import parallel_map
from core.analysis.pipeline import Setup, observe_objects
from core.analysis.samples import NO_CLASS
from core.analysis.setups import recording_channels
from core.analysis.training import AUTO, candidate_methods, check_labels, judged_rows, train
from core.assays import get_assay
from core.lab.audit import record
from core.lab.classes import LabClass, list_classes
from core.lab.gallery import Item, Objects
from core.lab.labels import count_labels
from core.lab.models import CLASSIFIER, insert_model
from core.lab.results import BatchResults, StoredImage, batch_results
from core.records import Progress
from core.store import schema
from core.store.database import Store

#: The share of a training job's time that measuring the labelled objects takes, roughly.
MEASURING = 0.3


@dataclass(frozen=True)
class Training:
    id: int
    state: str
    progress: float
    message: str
    model_id: int | None

    @property
    def under_way(self) -> bool:
        return self.state in ("queued", "running")


@dataclass(frozen=True, eq=False)
class _Labelled:
    image: StoredImage
    index: int
    item: Item
    group: str
    random: bool
    setup: Setup


def start_training(store: Store, assay: str, batch_ids: Sequence[int], method: str = AUTO) -> int:
    """Queue a training job, or say at once what the labels lack."""
    candidate_methods(get_assay(assay), method)
    counts = count_labels(store)
    labels = [class_id for batch_id in batch_ids for class_id in counts[batch_id].elements()]
    _labelled_classes(list_classes(store, assay), labels)
    job = {"kind": "train", "assay": assay, "order": {"batches": list(batch_ids), "method": method}}
    with store.writing() as db:
        for batch_id in batch_ids:
            record(db, store, "trained", batch_id, f"a classifier ({method})")
        return db.scalars(insert(schema.jobs).values(job).returning(schema.jobs.c.id)).one()


def latest_training(store: Store, assay: str) -> Training | None:
    jobs = schema.jobs
    query = select(*jobs.c["id", "state", "progress", "message", "model_id"]).filter_by(assay=assay)
    with store.reading() as db:
        row = db.execute(query.where(jobs.c.kind == "train").order_by(jobs.c.id.desc())).first()
    return Training(*row) if row else None


def cancel_training(store: Store, job_id: int) -> None:
    jobs = schema.jobs
    under_way = update(jobs).filter_by(id=job_id).where(jobs.c.state.in_(["queued", "running"]))
    with store.writing() as db:
        db.execute(under_way.values(state="cancelled"))


def run_training(
    store: Store, job_id: int, assay_name: str, batches: list[int], method: str, progress: Progress
) -> None:
    """Do a training job. Its model appears, whole, in the transaction that ends the job."""
    assay = get_assay(assay_name)
    results = [batch_results(store, batch_id) for batch_id in batches]
    labelled = [one for batch in results for one in _labelled(store, batch)]
    lab_classes = list_classes(store, assay_name, batches[0])
    classes = _labelled_classes(lab_classes, [one.item.label for one in labelled])
    origin = "Labels in " + ", ".join(f"“{batch.batch.name}”" for batch in results)
    examples = _examples(labelled, classes, origin, progress)
    model = train(
        assay,
        examples,
        method,
        progress=lambda done, step: progress(MEASURING + (1 - MEASURING) * done, step),
    )
    judged = [labelled[row].item for row in judged_rows(examples)[0]]
    row = {
        "file": store.files.add(recording_channels(model, results[0].results.setup).to_bytes()),
        "class_ids": [kind.id for kind in classes],
        "held_out": [[item.image, item.x, item.y] for item in judged],
        "trained_on": [[one.item.image, one.item.x, one.item.y] for one in labelled],
    }
    running = update(schema.jobs).filter_by(id=job_id, state="running")
    with store.writing() as db:
        if db.execute(running.values(progress=1.0)).rowcount:
            model_id = insert_model(db, assay_name, CLASSIFIER, "trained", **row)
            db.execute(running.values(state="done", message="", model_id=model_id))


def held_out_places(store: Store, model_id: int) -> list[list[int]]:
    """[image id, x, y] of each held-out object of a model, if it was trained here."""
    with store.reading() as db:
        return db.scalar(select(schema.models.c.held_out).filter_by(id=model_id)) or []


def _labelled_classes(classes: dict[int, LabClass], labels: Sequence[int | None]) -> list[LabClass]:
    """The classes that have labels, provided that a model can be learnt from them."""
    used, y = np.unique(np.array(labels, int), return_inverse=True)
    chosen = [classes[class_id] for class_id in used]
    check_labels([kind.name for kind in chosen], y)
    return chosen


def _labelled(store: Store, batch: BatchResults) -> list[_Labelled]:
    objects = Objects(batch)
    groups = [f"{batch.batch.id}/{image.sample}" for image in batch.images]
    if batch.batch.groups_file:
        table = store.files.path(batch.batch.groups_file).read_bytes()
        groups = read_groups(table, [image.name for image in batch.images])
    random = objects.labelled_at_random()
    return [
        _Labelled(
            batch.images[objects.image[row]],
            objects.index[row],
            objects.item(row),
            groups[objects.image[row]],
            random[row],
            batch.results.setup,
        )
        for row in np.flatnonzero(objects.labelled != NO_CLASS).tolist()
    ]


def _examples(
    labelled: list[_Labelled],
    classes: list[LabClass],
    origin: str,
    progress: Progress,
) -> Examples:
    by_image = [list(part) for _, part in groupby(labelled, key=lambda one: one.image)]

    def measure(part: list[_Labelled]) -> Observation:
        image = part[0].image
        ids = image.result.ids[[one.index for one in part]]
        return observe_objects(image.read(), part[0].setup, image.result.mask, ids)

    observations = []
    for observation in parallel_map(measure, by_image):
        observations.append(observation)
        progress(MEASURING * len(observations) / len(by_image), "Measuring the labelled objects")
    names: dict[int | None, str] = {kind.id: kind.name for kind in classes}
    return gather(
        observations,
        [names[one.item.label] for one in labelled],
        [kind.plain for kind in classes],
        origin,
        _joined_groups(labelled),
        [one.random for one in labelled],
    )


def _joined_groups(labelled: list[_Labelled]) -> list[str]:
    """Each object's group. Groups that share a file, as a batch uploaded twice does, are one."""
    parent: dict[str, str] = {}

    def root(node: str) -> str:
        while parent.setdefault(node, node) != node:
            node = parent[node]
        return node

    for one in labelled:
        parent[root(str(one.image.file.path))] = root(one.group)
    return [root(one.group) for one in labelled]
