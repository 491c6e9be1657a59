"""What makes a batch's samples, and how they are grouped."""

from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import update

from core.analysis.sample_table import SampleTable, read_sample_table
from core.lab.audit import record
from core.lab.results import batch_results, image_names
from core.store import schema
from core.store.database import Store


def set_sample_rule(store: Store, batch_id: int, rule: str) -> None:
    _change(store, batch_id, sample_rule=rule)


def set_sample_table(store: Store, batch_id: int, table: SampleTable) -> None:
    _change(store, batch_id, sample_table=msgspec.to_builtins(table))


def set_compared(store: Store, batch_id: int, figures: Sequence[str]) -> None:
    _change(store, batch_id, compare=list(figures))


def import_sample_table(store: Store, batch_id: int, name: str, content: bytes) -> None:
    table = read_sample_table(content, name)
    samples = [sample.name for sample in batch_results(store, batch_id).results.samples]
    table.check(image_names(store, batch_id), samples)
    set_sample_table(store, batch_id, table)


def _change(store: Store, batch_id: int, **values: Any) -> None:
    with store.writing() as db:
        db.execute(update(schema.batches).filter_by(id=batch_id).values(values))
        record(db, store, "changed the samples or groups", batch_id)
