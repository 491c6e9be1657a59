"""Released reports. Each is frozen with all that it rests on; a change makes an amendment."""

import hashlib
import io
import zipfile
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import msgspec
from sqlalchemy import func, insert, select

from core import __version__
from core.analysis.results import Heading, Results
from core.errors import MicrotallyError
from core.imaging.masks import write_mask
from core.lab.audit import record
from core.lab.batches import batch_state
from core.lab.models import get_model
from core.lab.preferences import lab_name
from core.lab.results import BatchResults, StoredImage, batch_results
from core.report.downloads import EVIDENCE_FILE, downloads
from core.report.tables import comparisons_table, csv_bytes, samples_table
from core.store import schema
from core.store.database import Store

DRAFT = "Draft: not released."


@dataclass(frozen=True)
class Release:
    id: int
    created_at: datetime
    sample: str | None  #: None for the whole batch
    number: int  #: 0 for the original, then the amendments
    operator: str
    reason: str
    fingerprint: str
    files: dict[str, Path]

    @property
    def title(self) -> str:
        return f"Amendment {self.number}" if self.number else "Release"


def list_releases(store: Store, batch_id: int) -> list[Release]:
    """Newest first."""
    query = (
        select(schema.releases).filter_by(batch_id=batch_id).order_by(schema.releases.c.id.desc())
    )
    with store.reading() as db:
        return [
            Release(
                *(
                    row.id,
                    row.created_at,
                    row.sample,
                    row.number,
                    row.operator,
                    row.reason,
                    row.fingerprint,
                ),
                {name: store.files.path(digest) for name, digest in row.files.items()},
            )
            for row in db.execute(query)
        ]


def latest_release(store: Store, batch_id: int, sample: str | None) -> Release | None:
    return next((one for one in list_releases(store, batch_id) if one.sample == sample), None)


def draft(store: Store, results: Results) -> Results:
    return replace(results, heading=Heading(lab_name(store), store.actor.name, DRAFT))


def scoped(batch: BatchResults, sample: str | None) -> Results:
    if sample is not None and sample not in (one.name for one in batch.results.samples):
        raise MicrotallyError(f"The batch has no sample “{sample}”.")
    return batch.results if sample is None else batch.results.only(sample)


def fingerprint(results: Results) -> str:
    """Changes whenever a result does, or a model, label or protocol behind one."""
    digest = hashlib.sha256(
        csv_bytes(samples_table(results)) + csv_bytes(comparisons_table(results))
    )
    model = results.setup.classifier
    roles = [kind.role for kind in results.classes]
    digest.update(
        msgspec.json.encode(
            [model and model.fingerprint, results.protocol, results.spot_check, roles]
        )
    )
    for image in results.images:
        digest.update(
            msgspec.json.encode([image.name, sorted(image.labels.items()), image.result.um_per_px])
        )
        digest.update(image.result.mask.table.tobytes() + image.result.exclusions.tobytes())
    return digest.hexdigest()


def release(
    store: Store, batch_id: int, sample: str | None, operator: str, reason: str = ""
) -> None:
    """Freeze the report of a batch or of one sample. After the first, each needs a `reason`."""
    operator, reason = store.actor.name or operator.strip(), reason.strip()
    batch, state = batch_results(store, batch_id), batch_state(store, batch_id)
    results, earlier = scoped(batch, sample), latest_release(store, batch_id, sample)
    number, present = earlier.number + 1 if earlier else 0, fingerprint(results)
    for problem, message in (
        (not operator, "A release needs the name of the person who answers for it."),
        (state.queued or state.finished < state.images, "Finish the analysis before you release."),
        (
            any(len(one.waiting) for one in results.samples),
            "Finish the spot check before you release.",
        ),
        (earlier and earlier.fingerprint == present, "Nothing has changed since the last release."),
        (earlier and not reason, "An amendment needs a reason."),
    ):
        if problem:
            raise MicrotallyError(message)
    status = f"Released on {datetime.now():%Y-%m-%d}."
    if earlier:
        status = f"Amendment {number}, released on {datetime.now():%Y-%m-%d}. Reason: {reason}"
    results = replace(results, heading=Heading(lab_name(store), operator, status))
    store.check_role()
    files = {one.file: store.files.add(one.make(results)) for one in downloads(results)}
    files[EVIDENCE_FILE] = store.files.add(_evidence(store, batch, results))

    table, scope = schema.releases, {"batch_id": batch_id, "sample": sample}
    row = {"number": number, "operator": operator, "reason": reason, "fingerprint": present}
    with store.writing() as db:
        if db.scalar(select(func.count()).select_from(table).filter_by(**scope)) != number:
            raise MicrotallyError("Someone else has just released this report.")
        db.execute(insert(table).values(files=files, **scope, **row))
        record(db, store, "released", batch_id, f"{sample or 'The batch'}: {status}")


def _evidence(store: Store, batch: BatchResults, results: Results) -> bytes:
    """The models, outlines, settings and draws. The images stay in the store, named by content."""
    images = [image for image in results.images if isinstance(image, StoredImage)]
    numbers = {image_id: n for n, image_id in enumerate(dict.fromkeys(i.id for i in images), 1)}
    manifest = {
        "microtally": __version__,
        "batch": batch.batch,
        "classes": results.classes,
        "protocol": results.protocol,
        "sample_table": results.table,
        "spot_check": results.spot_check,
        "drawn": {
            one.name: [
                (one.members[field].name, int(one.members[field].result.ids[index]))
                for field, index in zip(one.fields[one.drawn], one.indices[one.drawn], strict=True)
            ]
            for one in results.samples
        },
        "images": [
            {
                "name": i.name,
                "sample": i.sample,
                "sha256": i.file.path.name,
                "mask": f"masks/{numbers[i.id]}.tif",
            }
            for i in images
        ],
    }
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as bundle:
        bundle.writestr("manifest.json", msgspec.json.format(msgspec.json.encode(manifest)))
        for kind in ("classifier", "segmenter"):
            if model_id := getattr(batch.batch, f"{kind}_id"):
                bundle.write(get_model(store, model_id).path, f"{kind}.model")
        for image in {image.id: image for image in images}.values():
            write_mask(mask := io.BytesIO(), image.result.mask, image.result.um_per_px)
            bundle.writestr(f"masks/{numbers[image.id]}.tif", mask.getvalue())
    return archive.getvalue()
