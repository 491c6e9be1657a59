"""An image's result as bytes: a line of JSON, then its arrays in NumPy's `.npy` format."""

import io
import json

from numpy.lib.format import read_array, write_array

from core.analysis.pipeline import ImageResult
from core.measure.runs import Runs

ARRAYS = ("ids", "boxes", "exclusions", "measures", "probabilities", "conditions")
FACTS = ("columns", "um_per_px", "notes", "generated")


def pack_result(result: ImageResult) -> bytes:
    facts = {name: getattr(result, name) for name in FACTS}
    stream = io.BytesIO()
    stream.write(
        json.dumps({"shape": result.mask.shape, "arrays": ARRAYS, **facts}).encode() + b"\n"
    )
    for array in (result.mask.table, *(getattr(result, name) for name in ARRAYS)):
        write_array(stream, array, allow_pickle=False)
    return stream.getvalue()


def unpack_result(content: bytes) -> ImageResult:
    stream = io.BytesIO(content)
    facts = json.loads(stream.readline())
    facts = {name: tuple(fact) if isinstance(fact, list) else fact for name, fact in facts.items()}
    mask = Runs(facts.pop("shape"), read_array(stream))
    arrays = {name: read_array(stream) for name in facts.pop("arrays")}
    return ImageResult(mask=mask, **arrays, **facts)
