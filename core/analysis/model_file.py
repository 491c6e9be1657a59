"""The container of every model file: a format number, a card, and arrays.

It is an uncompressed `joblib.dump` of plain values. It holds no class instance, so it outlives
refactoring and library upgrades, and reading it runs no code.
"""

import io
import os
import pickle
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

import joblib
import msgspec
import numpy as np

from core.errors import ModelError
from core.records import Array

FORMAT = 1
PROGRAM = "Microtally"
MAX_MODEL_BYTES = 200_000_000

Kind = Literal["classifier", "segmenter"]
CardType = TypeVar("CardType")


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        raise pickle.UnpicklingError(f"{module}.{name} is code, not data")


def pack(kind: Kind, card: object, arrays: Mapping[str, Array]) -> bytes:
    """A model file's content. `card` is a dataclass of plain values and further dataclasses."""
    archive, file = io.BytesIO(), io.BytesIO()
    np.savez(archive, allow_pickle=False, **arrays)
    # The trip through JSON leaves no shared objects, so equal models give equal bytes.
    plain_card = msgspec.json.decode(msgspec.json.encode(card))
    content = {"program": PROGRAM, "format": FORMAT, "kind": kind, "card": plain_card}
    joblib.dump(content | {"arrays": archive.getvalue()}, file, protocol=4)
    return file.getvalue()


def unpack(
    content: bytes, kind: Kind, card_type: type[CardType]
) -> tuple[CardType, dict[str, Array]]:
    """A file's card, checked against its dataclass, and its arrays, whose shapes are unchecked."""
    if len(content) > MAX_MODEL_BYTES:
        raise ModelError(f"it is over the limit of {MAX_MODEL_BYTES // 10**6} MB for a model file")
    try:
        plain = _PlainUnpickler(io.BytesIO(content)).load()
    except Exception:  # Unpickling foreign bytes can raise anything.
        plain = None
    if not isinstance(plain, dict) or plain.get("program") != PROGRAM:
        raise ModelError(
            "it is not a Microtally model file, or it is cut short. "
            "Models from other programs cannot be used; train one from the same images"
        )
    if plain.get("format") != FORMAT:
        raise ModelError("it was made by a newer Microtally; upgrade to use it")
    if plain.get("kind") != kind:
        raise ModelError(f"it is a {plain.get('kind')}, and a {kind} is needed here")
    try:
        with np.load(io.BytesIO(plain["arrays"]), allow_pickle=False) as archive:
            if any(entry.compress_type != zipfile.ZIP_STORED for entry in archive.zip.infolist()):
                raise ValueError("its arrays are compressed")
            return msgspec.convert(plain["card"], card_type), dict(archive)
    except Exception as error:
        raise ModelError(f"the model file is damaged ({error})") from error


def save_model_file(path: Path, content: bytes) -> None:
    """Write the file whole or not at all, so that a kill cannot spoil an earlier one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
