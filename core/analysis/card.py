"""A classifier's card: what it rests on, and a true account of how good it is."""

from dataclasses import dataclass

import numpy as np

from core.estimate.intervals import Interval, wilson
from core.records import Array, ObjectClass

#: A model is of use if Cohen's kappa reaches this, and lies this many errors above chance.
LEAST_KAPPA, LEAST_Z = 0.15, 2.6
#: More labels are worth their time if the last doubling gained this much accuracy.
WORTHWHILE_GAIN = 0.01
FEW_LABELS = 10


@dataclass(frozen=True)
class Member:
    """A fitted method. Those of weight 0 were tried, and stay to explain the data."""

    method: str
    reads: tuple[str, ...]
    features: int
    sharpness: float
    weight: float
    accuracy: float | None  #: held out


@dataclass(frozen=True)
class ChannelChoice:
    """The channels that a model learnt from, as `Setup` names them; it asks for the same."""

    channel: str | None = None
    class_channel: str | None = None
    colours: tuple[str, ...] = ()


@dataclass(frozen=True)
class Card:
    """`confusion[true][predicted]` counts held-out objects; it is empty for a fixed rule."""

    assay: str
    method: str
    classes: tuple[ObjectClass, ...]
    members: tuple[Member, ...]
    origin: str
    channels: int
    um_per_px: float | None = None
    generated: bool = False
    labels: tuple[int, ...] = ()  #: per class
    confusion: tuple[tuple[int, ...], ...] = ()
    folds: int = 0
    groups: int = 0  #: kept whole in the folds; 0 if objects were dealt out one by one
    picked: bool = False  #: judged on labels that were not drawn at random
    learning_curve: tuple[tuple[int, float], ...] = ()  #: labels used, accuracy
    chosen: ChannelChoice = ChannelChoice()

    @property
    def matrix(self) -> Array:
        return np.array(self.confusion)

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.matrix) / self.matrix.sum())

    @property
    def accuracy_interval(self) -> Interval:
        return wilson(self.accuracy, self.matrix.sum())

    @property
    def baseline(self) -> float:
        """The accuracy of always answering the commonest class."""
        return float(self.matrix.sum(axis=1).max() / self.matrix.sum())

    @property
    def class_rates(self) -> Array:
        """(classes, 3): recall, precision and specificity; NaN where nothing was counted."""
        matrix = self.matrix
        right, true, called = np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0)
        others = matrix.sum() - true
        with np.errstate(invalid="ignore"):
            return np.column_stack([right / true, right / called, 1 - (called - right) / others])

    @property
    def useless(self) -> bool:
        """Whether held-out answers agree with the labels no better than guesses would."""
        if not self.confusion:
            return False
        count = self.matrix.sum()
        true, called = self.matrix.sum(axis=1) / count, self.matrix.sum(axis=0) / count
        chance = true @ called
        # Fleiss's variance of the agreement between independent raters.
        variance = max(chance + chance**2 - (true * called) @ (true + called), 0) / count
        gain = self.accuracy - chance
        return bool(gain <= max(LEAST_KAPPA * (1 - chance), LEAST_Z * np.sqrt(variance)))

    @property
    def verdict(self) -> str:
        """One sentence on how good the model is."""
        if not self.confusion:
            return "A fixed rule: it was not trained, and its error rates are unknown."
        interval = self.accuracy_interval
        figures = (
            f"right for {self.accuracy:.1%} ({interval.low:.1%} to {interval.high:.1%}) of "
            f"{self.matrix.sum():,} objects that it had not seen; always answering the commonest "
            f"class gives {self.baseline:.1%}."
        )
        if self.useless:
            return f"This model is no use: it does no better than guessing. It was {figures}"
        return f"This model was {figures}"

    @property
    def cautions(self) -> list[str]:
        """What a reader must know to weigh the figures, and what would improve them."""
        if not self.confusion:
            return []
        cautions = []
        if self.useless:
            cautions.append("Check that the labels follow something visible, or label more.")
        if self.generated:
            cautions.append(
                "It learnt from generated images: its figures say nothing of real ones."
            )
        if not self.groups:
            cautions.append(
                "These figures flatter the model: no whole sample could be held out, so it was "
                "tested on objects from the samples that it learnt from."
            )
        if self.picked:
            cautions.append(
                "Too few of the labels were drawn at random, so the figures may not hold for a "
                "whole sample and no fraction is corrected with them. Label more in the queue, "
                "which mixes in random objects."
            )
        if few := [
            c.name for c, n in zip(self.classes, self.labels, strict=True) if n < FEW_LABELS
        ]:
            cautions.append(f"Fewer than {FEW_LABELS} labels for: {', '.join(few)}.")
        return cautions

    @property
    def outlook(self) -> str:
        """What the learning curve says about labelling more."""
        if len(self.learning_curve) < 2 or self.useless:
            return ""
        (_, before), (_, now) = self.learning_curve[-2:]
        if now - before >= WORTHWHILE_GAIN:
            gain = f"{100 * (now - before):.1f} points"
            return f"More labels should help: the last doubling gained {gain}."
        return "More labels like these will help little: the last doubling gained under a point."
