"""The tables of a report, and any table as CSV."""

import codecs
from dataclasses import astuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute, csv

from core.analysis.results import Results
from core.analysis.sample_result import parts
from core.analysis.sample_table import Placing
from core.estimate.intervals import Interval

DECIMALS = 6
#: Arrow writes numbers from this size up with an exponent, unless their type is decimal.
EXPONENT_FROM = 1e10
#: A spreadsheet would run text that starts like this as a formula; an apostrophe stops it.
FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"
SAMPLE_COLUMNS = (
    *("sample", "images", "counted", "excluded", "raw_fraction", "abnormal_fraction"),
    *("ci_low", "ci_high", "basis", "verdict", "note"),
)


def samples_table(results: Results) -> pd.DataFrame:
    """One row per sample: the content of `samples.csv`."""
    later = ["group", "replicate", "repeat_of", "labelled", "spot_check", "covered_fraction"]
    shares = [
        f"share_{name}{end}" for name in parts(results.classes) for end in ("", "_low", "_high")
    ]
    taken = {*SAMPLE_COLUMNS, *later, *shares}
    classes = [kind.name + " (class)" * (kind.name in taken) for kind in results.classes]
    rows = [
        (
            *(sample.name, sample.images, sample.counted, sample.excluded),
            *_numbers(sample.fraction.raw, *_ends(sample.fraction.interval)),
            *(sample.fraction.basis, results.verdicts[sample.name].outcome, results.note(sample)),
            *sample.class_counts,
            *astuple(results.table.samples.get(sample.name, Placing())),
            *(sample.labelled, int(sample.objects.drawn.sum()), *_numbers(sample.covered)),
            *_numbers(*(end for share in sample.shares.values() for end in _ends(share.interval))),
        )
        for sample in results.samples
    ]
    return pd.DataFrame(rows, columns=[*SAMPLE_COLUMNS, *classes, *later, *shares])


def comparisons_table(results: Results) -> pd.DataFrame:
    """One row per figure and group: the content of `comparisons.csv`."""
    rows = [
        (
            *(row.figure, row.group, results.table.groups[0], row.samples),
            *_numbers(row.mean, *(astuple(row.difference) if row.difference else [None] * 4)),
            *(row.test, row.note),
        )
        for row in results.comparisons
    ]
    columns = "figure group control samples mean difference ci_low ci_high p test note"
    return pd.DataFrame(rows, columns=columns.split())


def _ends(interval: Interval | None) -> tuple[float | None, ...]:
    return (interval.estimate, interval.low, interval.high) if interval else (None,) * 3


def _numbers(*values: float | None) -> list[float]:
    return [np.nan if value is None else float(value) for value in values]


def csv_bytes(table: pd.DataFrame) -> bytes:
    columns = [_cells(column) for _, column in table.items()]
    header = _cells(pd.Series(table.columns)).to_pylist()
    sink = pa.BufferOutputStream()
    csv.write_csv(pa.table(columns, names=header), sink)
    content = sink.getvalue().to_pybytes()
    # Without the mark, Excel takes UTF-8 for a local code page.
    return content if content.isascii() else codecs.BOM_UTF8 + content


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind == "f":
        values = column.to_numpy(float).round(DECIMALS) + 0.0  # Adding zero turns -0 into 0.
        cells = pa.array(values, mask=~np.isfinite(values))
        return (
            cells.cast(pa.decimal256(60, DECIMALS))
            if (abs(values) >= EXPONENT_FROM).any()
            else cells
        )
    if column.dtype.kind in "iu":
        return pa.array(column)
    if column.dtype.kind == "b":
        return compute.if_else(pa.array(column), "True", "False")
    text = compute.replace_substring_regex(pa.array(column, pa.string()), FORMULA_START, r"'\1")
    return compute.if_else(compute.equal(text, ""), None, text)
