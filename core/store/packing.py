"""An image's result as bytes: a line of JSON, then its arrays in NumPy's `.npy` format."""

import io
from dataclasses import dataclass, fields
from typing import Any

import msgspec
import numpy as np
from numpy.lib.format import read_array, write_array

from core.analysis.pipeline import ImageResult, LeftOut
from core.measure.runs import Runs

ARRAYS = ("ids", "boxes", "exclusions", "measures", "probabilities", "conditions")


@dataclass(frozen=True)
class _Facts:
    """The plain values of an `ImageResult`. One that is added later needs a default."""

    columns: tuple[str, ...]
    um_per_px: float | None
    notes: tuple[str, ...]
    generated: bool
    field_px: int
    covered_px: int
    left_out: tuple[LeftOut, ...]
    pixel_size_source: str


def pack_result(result: ImageResult) -> bytes:
    facts = {field.name: getattr(result, field.name) for field in fields(_Facts)}
    stream = io.BytesIO()
    stream.write(
        msgspec.json.encode((result.mask.shape, ARRAYS, facts), enc_hook=np.generic.item) + b"\n"
    )
    for array in (result.mask.table, *(getattr(result, name) for name in ARRAYS)):
        write_array(stream, array, allow_pickle=False)
    return stream.getvalue()


def unpack_result(content: bytes) -> ImageResult:
    stream = io.BytesIO(content)
    header = tuple[tuple[int, int], tuple[str, ...], _Facts]
    shape, names, facts = msgspec.json.decode(stream.readline(), type=header)
    mask = Runs(shape, read_array(stream))
    arrays: dict[str, Any] = {name: read_array(stream) for name in names}
    return ImageResult(
        mask=mask, **arrays, **{field.name: getattr(facts, field.name) for field in fields(facts)}
    )
