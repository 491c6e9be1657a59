"""A sample's shares, on the best basis that its objects and labels allow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from core.analysis.model import Model
from core.estimate.drift import Shift, find_drift
from core.estimate.intervals import Interval, counted_interval
from core.estimate.mixture import fit_mixture, share_interval, surprising
from core.estimate.spot_check import Scored, spot_check_interval
from core.records import Array, ObjectClass

Basis = Literal["count", "spot check", "model", "none"]
#: The class number of an object that has no label, or no prediction.
NO_CLASS = -1
#: A smaller spot check is valid too, but says less than a model that fits the sample.
LEAST_PREFERRED_DRAW = 10

SPOT_CHECK = "Do a spot check to get a fraction."
Share = Callable[[Array], Interval | None]


@dataclass(frozen=True, eq=False)
class Counted:
    """The counted objects of one sample. Class numbers start with the model's classes."""

    predicted: Array
    labelled: Array
    probabilities: Array
    conditions: Array
    fields: Array  #: each object's image, numbered from 0
    generated: bool
    drawn: Array  #: marks those of a finished spot check
    known: Array  #: marks those that had a label before it
    trained: Array  #: marks those that the model learnt from


@dataclass(frozen=True)
class Fraction:
    """A share among the objects that are not ignored. `raw` goes by predicted class."""

    raw: float | None
    interval: Interval | None
    basis: Basis


@dataclass(frozen=True, eq=False)
class Estimator:
    """One sample's basis, from which the share of any classes follows.

    `note` says why there is no estimate, and `drift` how the sample differs from the model's data.
    """

    basis: Basis
    share: Share
    predicted: Array  #: the number of objects in each class that is not ignored
    note: str = ""
    drift: tuple[Shift, ...] = ()

    def fraction(self, part: Array) -> Fraction:
        """The share of the classes marked in `part`."""
        total = self.predicted.sum()
        interval = self.share(part)
        raw = float(self.predicted @ part / total) if total else None
        return Fraction(raw, interval, self.basis if interval else "none")


class _NoEstimate(Exception):
    """Its message says why not, and what to do."""

    def __init__(self, note: str, drift: Sequence[Shift] = ()) -> None:
        self.note, self.drift = note, tuple(drift)


def estimator(objects: Counted, classes: Sequence[ObjectClass], model: Model | None) -> Estimator:
    roles = np.array([kind.role for kind in classes], str)
    whole = roles != "ignore"
    predicted = np.bincount(objects.predicted + 1, minlength=len(classes) + 1)[1:] * whole
    try:
        if not len(objects.predicted):
            raise _NoEstimate("No objects were counted.")
        if (objects.labelled != NO_CLASS).all():
            return Estimator("count", _by_count(objects, whole), predicted)
        drawn = whole[objects.labelled[objects.drawn]].sum()
        try:
            if drawn < LEAST_PREFERRED_DRAW:
                return Estimator("model", _by_model(objects, roles, model), predicted)
        except _NoEstimate:
            if not drawn:
                raise
        return Estimator("spot check", _by_spot_check(objects, whole), predicted)
    except _NoEstimate as reason:
        return Estimator("none", lambda part: None, predicted, reason.note, reason.drift)


def _by_count(objects: Counted, whole: Array) -> Share:
    judged = whole[objects.labelled]
    if not judged.any():
        raise _NoEstimate("Every object is of an ignored class.")
    return lambda part: counted_interval(part[objects.labelled[judged]], objects.fields[judged])


def _by_spot_check(objects: Counted, whole: Array) -> Share:
    probabilities = np.nan_to_num(objects.probabilities)
    # A model that has learnt the drawn objects would look better on them than on the rest.
    if objects.trained[objects.drawn].any():
        probabilities = probabilities[:, :0]
    scored = probabilities.shape[1]
    debris = probabilities @ ~whole[:scored]
    judged = Scored(1 - debris, whole[objects.labelled])

    def share(part: Array) -> Interval | None:
        probability = probabilities @ part[:scored] / np.maximum(1 - debris, 1e-12)
        asked = Scored(probability, part[objects.labelled])
        return spot_check_interval(asked, judged, objects.drawn, objects.known, objects.fields)

    return share


def _by_model(objects: Counted, roles: Array, model: Model | None) -> Share:
    if model is None:
        raise _NoEstimate(f"There is no classifier yet. {SPOT_CHECK}")
    if (objects.predicted == NO_CLASS).any():
        raise _NoEstimate("Grey images cannot be classified by colour; sizes are given.")
    if model.card.generated and not objects.generated:
        raise _NoEstimate(f"The classifier knows only generated images. {SPOT_CHECK}")
    if model.card.useless:
        raise _NoEstimate(f"The classifier does no better than guessing. {SPOT_CHECK}")
    if (reference := model.reference) is None:
        raise _NoEstimate(f"The classifier's error rates are unknown. {SPOT_CHECK}")

    known = len(model.card.classes)
    others = np.unique(objects.labelled[objects.labelled >= known])
    if unknown := set(roles[others]) - set(roles[:known]):
        raise _NoEstimate(
            f"Some labels have the role {unknown.pop()}, which none of the classifier's classes "
            f"has. Train a classifier with these labels. {SPOT_CHECK}"
        )
    # A label rules out every other class. One that the model lacks leaves those of its role.
    allowed = np.vstack([np.eye(known), roles[known:, None] == roles[:known], np.ones(known)])
    unaided = reference.likelihoods(objects.probabilities)
    likelihoods = unaided * allowed[objects.labelled]
    shares = fit_mixture(likelihoods)
    if drift := find_drift(objects.conditions, objects.probabilities, shares, reference):
        words = list(dict.fromkeys(shift.words for shift in drift))[:3]
        listed = ", ".join(words[:-1]) + " and " * (len(words) > 1) + words[-1]
        raise _NoEstimate(
            f"These objects do not resemble the classifier's training data: they are {listed}. "
            f"{SPOT_CHECK} Its labels also teach the next classifier.",
            drift,
        )
    whole = roles[:known] != "ignore"
    if (shares @ whole) * len(likelihoods) < 0.5:
        raise _NoEstimate(f"Every object seems to be of an ignored class. {SPOT_CHECK}")
    # Corrections were picked for being errors, so the rest holds fewer errors than the fit expects.
    # The scores alone are then still valid, and the interval takes in theirs.
    fits = [(likelihoods, shares)]
    if surprising(unaided, allowed[objects.labelled], shares):
        fits.append((unaided, fit_mixture(unaided)))

    def share(part: Array) -> Interval | None:
        by_role = (part == (roles == "abnormal")).all()
        part = part[:known]
        if not part.any() or (part == whole).all() or (len(others) and not by_role):
            return None
        found = [share_interval(*fit, part, whole, objects.fields, reference) for fit in fits]
        return Interval(found[0].estimate, min(i.low for i in found), max(i.high for i in found))

    return share
