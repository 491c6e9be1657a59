"""A trained classifier with its card, and its file."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from core.analysis.card import Card
from core.analysis.model_file import pack, unpack
from core.analysis.observation import Observation
from core.assays.recipe import Assay
from core.classify.base import Classifier
from core.classify.validation import Blend
from core.errors import ModelError
from core.estimate.reference import Reference
from core.measure.conditions import CONDITIONS
from core.records import Array, ObjectClass

FINGERPRINT_LENGTH = 8


@dataclass(frozen=True, eq=False)
class Model:
    """`held_out` has the objects of the card's confusion matrix; a fixed rule has none."""

    card: Card
    classifiers: Mapping[str, Classifier]
    held_out: Reference | None = None
    fingerprint: str = ""  #: the start of its file's SHA-256, once it has a file

    def probabilities(self, observation: Observation) -> Array:
        """(objects, classes). The observation must be at the card's pixel size."""
        if not len(observation):
            return np.empty((0, len(self.card.classes)))
        members = [member for member in self.card.members if member.weight]
        scores = []
        for member in members:
            X = observation.matrix(member.reads)
            if X.shape[1] != member.features:
                raise ModelError(f"the model reads {member.features} values, not {X.shape[1]}")
            scores.append(self.classifiers[member.method].class_scores(X))
        sharpness, weights = np.array([(m.sharpness, m.weight) for m in members]).T
        return Blend(sharpness, weights).probabilities(np.array(scores))

    @cached_property
    def reference(self) -> Reference | None:
        """The held-out results, if they are fit to correct a fraction with."""
        return None if self.card.picked or self.card.useless else self.held_out

    def with_classes(self, classes: Sequence[ObjectClass]) -> "Model":
        """The same model under a lab's own names and roles."""
        return replace(self, card=replace(self.card, classes=tuple(classes)))

    def to_bytes(self) -> bytes:
        arrays = {
            f"{method}/{name}": array
            for method, classifier in self.classifiers.items()
            for name, array in classifier.state().items()
        }
        if self.held_out:
            arrays |= {
                f"held_out/{f.name}": getattr(self.held_out, f.name) for f in fields(Reference)
            }
        return pack("classifier", self.card, arrays)


def read_model(content: bytes, assay: Assay) -> Model:
    """The classifier in a file's content, checked through and through."""
    card, arrays = unpack(content, "classifier", Card)
    if card.assay != assay.name:
        raise ModelError(f"it is a model for the {card.assay} assay, not for {assay.name}")
    methods = {method.name: method for method in assay.methods}
    if unknown := [member.method for member in card.members if member.method not in methods]:
        raise ModelError(f"it uses the method “{unknown[0]}”, which this version does not have")

    def below(prefix: str) -> dict[str, Array]:
        return {k.partition("/")[2]: v for k, v in arrays.items() if k.startswith(f"{prefix}/")}

    try:
        _check_card(card)
        classifiers = {
            member.method: methods[member.method]
            .build(card.classes)
            .restore(below(member.method), len(card.classes), member.features)
            for member in card.members
        }
        held_out = _checked(Reference(**below("held_out")), card) if card.confusion else None
    except (ModelError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"the model file is damaged ({error})") from error
    fingerprint = hashlib.sha256(content).hexdigest()[:FINGERPRINT_LENGTH]
    return Model(card, classifiers, held_out, fingerprint)


def _check_card(card: Card) -> None:
    classes = len(card.classes)
    if classes < 2 or len({kind.name.casefold() for kind in card.classes}) < classes:
        raise ModelError("its classes are not two or more different ones")
    numbers = np.array([(member.weight, member.sharpness) for member in card.members]).reshape(
        -1, 2
    )
    if not (
        np.isfinite(numbers).all() and numbers.min() >= 0 and np.isclose(numbers[:, 0].sum(), 1)
    ):
        raise ModelError("its methods' weights do not add up to 1")
    if card.um_per_px is not None and not 0 < card.um_per_px < np.inf:
        raise ModelError("its pixel size is not positive")
    if card.confusion and (card.matrix.shape != (classes, classes) or len(card.labels) != classes):
        raise ModelError("its confusion matrix does not fit its classes")


def _checked(held_out: Reference, card: Card) -> Reference:
    count, classes = card.matrix.sum(), len(card.classes)
    for name, shape, kind, low, high in (
        ("probabilities", (count, classes), "f", 0, 1.001),
        ("truth", (count,), "i", 0, classes - 1),
        ("conditions", (count, len(CONDITIONS)), "f", -1e6, 1e6),
        ("groups", (count,), "i", 0, count),
    ):
        array = getattr(held_out, name)
        if array.shape != shape or array.dtype.kind != kind:
            raise ModelError(f"its held-out {name} do not fit its card")
        if not low <= array.min() <= array.max() <= high:
            raise ModelError(f"its held-out {name} are out of range")
    return held_out
