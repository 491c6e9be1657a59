"""`samples.csv` and `objects.csv`."""

import codecs

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute, csv

from core.analysis.results import Results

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
    rows = []
    for sample in results.samples:
        fraction, interval = sample.fraction, sample.fraction.interval
        limits = (interval.estimate, interval.low, interval.high) if interval else (None,) * 3
        counts = sample.name, sample.images, sample.counted, sample.excluded
        rows.append(
            (*counts, fraction.raw, *limits, fraction.basis, "", sample.note, *sample.class_counts)
        )
    names = [kind.name + " (class)" * (kind.name in SAMPLE_COLUMNS) for kind in results.classes]
    table = pd.DataFrame(rows, columns=[*SAMPLE_COLUMNS, *names])
    return table.astype(dict.fromkeys(SAMPLE_COLUMNS[4:8], float))


def samples_csv(results: Results) -> bytes:
    return _csv(samples_table(results))


def objects_csv(results: Results) -> bytes:
    return _csv(results.objects)


def _csv(table: pd.DataFrame) -> bytes:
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
