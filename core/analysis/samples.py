"""A sample's abnormal fraction, on the best basis that its objects and labels allow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from core.analysis.model import Model
from core.estimate.drift import find_drift
from core.estimate.intervals import Interval, design_effect, wilson
from core.estimate.mixture import fit_mixture, share_interval
from core.records import Array, ObjectClass

Basis = Literal["count", "model", "none"]
#: The class number of an object that has no label, or no prediction.
NO_CLASS = -1

TEACH = "Label some objects from this lab's images and train a classifier on them."


@dataclass(frozen=True, eq=False)
class Counted:
    """The counted objects of one sample. Class numbers start with the model's classes."""

    predicted: Array
    labelled: Array
    probabilities: Array
    conditions: Array
    fields: Array  #: each object's image, numbered from 0
    generated: bool


@dataclass(frozen=True)
class Fraction:
    """The abnormal share. `raw` goes by predicted class; `note` says why there is no estimate."""

    raw: float | None
    interval: Interval | None
    basis: Basis
    note: str = ""


class _NoEstimate(Exception):
    """Its message says why not, and what to do."""


def estimate_fraction(
    objects: Counted, classes: Sequence[ObjectClass], model: Model | None
) -> Fraction:
    if not len(objects.predicted):
        return Fraction(None, None, "none", "No objects were counted.")
    roles = np.array([kind.role for kind in classes] + [""])  # the last is NO_CLASS's
    if classes and "abnormal" not in roles:
        note = "No class has the role abnormal. Name the expected classes to get a fraction."
        return Fraction(None, None, "none", note)
    called = roles[objects.predicted]
    judged = np.isin(called, ("normal", "abnormal"))
    raw = float(np.mean(called[judged] == "abnormal")) if judged.any() else None
    try:
        if (objects.labelled != NO_CLASS).all():
            return Fraction(raw, _by_count(roles[objects.labelled], objects.fields), "count")
        return Fraction(raw, _by_model(objects, roles[:-1], model), "model")
    except _NoEstimate as reason:
        return Fraction(raw, None, "none", str(reason))


def _by_count(roles: Array, fields: Array) -> Interval:
    judged = roles != "ignore"
    if not judged.any():
        raise _NoEstimate("Every object is of an ignored class.")
    abnormal = (roles[judged] == "abnormal").astype(float)
    return wilson(float(abnormal.mean()), len(abnormal) / design_effect(abnormal, fields[judged]))


def _by_model(objects: Counted, roles: Array, model: Model | None) -> Interval:
    if model is None:
        raise _NoEstimate(f"There is no classifier yet. {TEACH}")
    if (objects.predicted == NO_CLASS).any():
        raise _NoEstimate("Grey images cannot be classified by colour; sizes are given.")
    if model.card.generated and not objects.generated:
        raise _NoEstimate(f"The classifier knows only generated images. {TEACH}")
    if model.card.useless:
        raise _NoEstimate("The classifier does no better than guessing. Train a better one.")
    if (reference := model.reference) is None:
        raise _NoEstimate(f"The classifier's error rates are unknown. {TEACH}")

    known = len(model.card.classes)
    # A label rules out every other class. One that the model lacks leaves those of its role.
    allowed = np.vstack([np.eye(known), roles[known:, None] == roles[:known], np.ones(known)])
    if unknown := {roles[n] for n in set(objects.labelled) - {NO_CLASS}} - set(roles[:known]):
        raise _NoEstimate(
            f"Some labels have the role {unknown.pop()}, which none of the classifier's classes "
            "has. Train a classifier with these labels."
        )
    likelihoods = reference.likelihoods(objects.probabilities) * allowed[objects.labelled]
    shares = fit_mixture(likelihoods)
    if drift := find_drift(objects.conditions, objects.probabilities, shares, reference):
        raise _NoEstimate(
            f"These objects do not resemble the classifier's training data: they are "
            f"{' and '.join(drift[:3])}. {TEACH}"
        )
    part, whole = roles[:known] == "abnormal", roles[:known] != "ignore"
    if not part.any() or (part == whole).all():
        raise _NoEstimate("The classifier needs both a normal and an abnormal class.")
    if (shares @ whole) * len(likelihoods) < 0.5:
        raise _NoEstimate("Every object seems to be of an ignored class.")
    return share_interval(likelihoods, shares, part, whole, objects.fields, reference)
