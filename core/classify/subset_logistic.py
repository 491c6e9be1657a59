"""The shape, texture and combined models of Thibault et al. (2008)."""

from collections.abc import Sequence

import numpy as np

from core.classify.best_subset import PENALTY, best_subset
from core.classify.logistic import CLIP_DEVIATIONS, MeasuresLogistic
from core.records import Array

SHAPE_FOLDS = 10
#: What a class says about a finding. Debris says nothing, and takes no part in the search.
ABSENT, PRESENT, UNKNOWN = 0, 1, -1


class SubsetLogistic(MeasuresLogistic):
    """Logistic regression on the shape indexes and texture features that a search picks.

    X has `shape_columns` shape indexes, then texture features; either part may be missing.
    `shape_finding[k]` and `texture_finding[k]` say whether class k has that finding, and each
    part's subset is the one that best tells its own finding: in ten folds for shape, and for
    texture by leave-one-out after k-means balancing. With `search` off, all columns are used.
    """

    shapes = {**MeasuresLogistic.shapes, "chosen_": ("features",)}

    def __init__(
        self,
        shape_columns: int = 0,
        shape_finding: Sequence[int] = (ABSENT, PRESENT),
        texture_finding: Sequence[int] = (ABSENT, PRESENT),
        search: bool = True,
        C: float = 1 / PENALTY,
    ) -> None:
        self.shape_columns = shape_columns
        self.shape_finding = shape_finding
        self.texture_finding = texture_finding
        self.search = search
        self.C = C

    def _fit(self, X: Array, y: Array) -> None:
        deviation = X.std(axis=0, dtype=float)
        standard = (X - X.mean(axis=0, dtype=float)) / np.where(deviation > 0, deviation, np.inf)
        shape, texture = np.hsplit(
            standard.clip(-CLIP_DEVIATIONS, CLIP_DEVIATIONS), [self.shape_columns]
        )
        has_shape, has_texture = (
            np.asarray(finding)[self.classes_][y]
            for finding in (self.shape_finding, self.texture_finding)
        )
        kept = balanced_rows(texture, y, has_texture) if texture.size else np.arange(len(y))
        self.chosen_ = np.concatenate(
            [
                self._choose(shape, has_shape, SHAPE_FOLDS),
                self._choose(texture[kept], has_texture[kept], len(kept)),
            ]
        )
        # Only the texture model itself learns from the balanced rows alone.
        rows = slice(None) if self.shape_columns else kept
        super()._fit(X[rows] * self.chosen_, y[rows])

    def _choose(self, X: Array, finding: Array, folds: int) -> Array:
        if not (self.search and X.size and PRESENT in finding and ABSENT in finding):
            return np.ones(X.shape[1], bool)
        known = finding != UNKNOWN
        return best_subset(X[known], finding[known] == PRESENT, folds)


def balanced_rows(X: Array, y: Array, finding: Array) -> Array:
    """Rows that leave a finding about as often present as absent.

    Each class on the commoner side is cut down to the rows nearest to its k-means centres.
    """
    from sklearn.cluster import KMeans

    counts = [np.count_nonzero(finding == state) for state in (ABSENT, PRESENT)]
    if min(counts) in (0, max(counts)):
        return np.arange(len(y))
    keep = finding != np.argmax(counts)
    for crowded in np.unique(y[~keep]):
        rows = np.flatnonzero(y == crowded)
        wanted = max(round(len(rows) * min(counts) / max(counts)), 1)
        clusters = KMeans(min(wanted, len(np.unique(X[rows], axis=0))), random_state=0)
        keep[rows[clusters.fit_transform(X[rows]).argmin(axis=0)]] = True
    return np.flatnonzero(keep)
