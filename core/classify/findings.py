"""Classes as sets of findings, with one output for each finding.

`vacuoles+germ cell loss` teaches both outputs, so a rare combination needs few labels of its own.
"""

from collections.abc import Sequence

import numpy as np

from core.classify.logistic import MeasuresLogistic
from core.records import Array, ObjectClass

Findings = Sequence[Sequence[bool]]
#: Two classes, of which the second has the one finding.
ONE_FINDING = ((False,), (True,))


def findings_of(classes: Sequence[ObjectClass]) -> Findings:
    """For each class, which findings it has. The first normal class has none.

    A class with the same findings as an earlier one gets an output of its own.
    """
    plain = next((kind for kind in classes if kind.role == "normal"), None)
    sets: list[set[str]] = []
    for number, kind in enumerate(classes):
        words = {part.strip().casefold() for part in kind.name.split("+")} - {""}
        words = set() if kind is plain else words or {kind.name}
        sets.append(words | {f"+{number}"} if words in sets else words)
    names = sorted(set().union(*sets))
    return tuple(tuple(name in words for name in names) for words in sets)


def telling_findings(findings: Findings, classes: Array) -> Array:
    """(classes, outputs): the findings that some of these classes have and some lack."""
    table = np.array(findings, bool)[classes]
    return table[:, table.any(axis=0) & ~table.all(axis=0)]


class FindingsLogistic(MeasuresLogistic):
    """A logistic regression for each finding. A class scores the sum of its findings' log odds."""

    def __init__(self, findings: Findings = ONE_FINDING, C: float = 0.3) -> None:
        self.findings = findings
        self.C = C

    def _fit(self, X: Array, y: Array) -> None:
        table = telling_findings(self.findings, self.classes_)
        fits = [MeasuresLogistic(self.C).fit(X, present[y]) for present in table.T]
        self.centre_, self.scale_ = fits[0].centre_, fits[0].scale_
        self.weights_ = table @ np.array([fit.weights_[1] - fit.weights_[0] for fit in fits])
        self.offsets_ = table @ np.array([fit.offsets_[1] - fit.offsets_[0] for fit in fits])
