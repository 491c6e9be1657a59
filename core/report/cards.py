"""A classifier's card as exhibits."""

import numpy as np

from core.analysis.card import Card
from core.assays.exhibits import Chart, Series, Table
from core.assays.recipe import Assay
from core.report.sections import percent

RATES = ("Recall", "Precision", "Specificity")


def card_text(card: Card) -> list[str]:
    """What the model rests on, how good it is, and what to beware of."""
    kept = f", keeping each of {card.groups} samples or groups whole" if card.groups else ""
    tested = f" Tested in {card.folds} folds{kept}." if card.folds else ""
    return [f"{card.origin}.{tested}", card.verdict, *card.cautions]


def confusion_table(card: Card) -> Table:
    return Table(
        "Confusion matrix",
        ("Label", *(kind.name for kind in card.classes)),
        tuple(
            (kind.name, *(f"{count:,}" for count in counts))
            for kind, counts in zip(card.classes, card.confusion, strict=True)
        ),
        "Rows are labels; columns are the model's answers for objects that it had not seen.",
    )


def rates_table(card: Card) -> Table:
    return Table(
        "Class by class",
        ("Class", "Role", "Labels", *RATES),
        tuple(
            (
                kind.name,
                kind.role,
                f"{labels:,}",
                *(percent(None if np.isnan(r) else r) for r in rates),
            )
            for kind, labels, rates in zip(card.classes, card.labels, card.class_rates, strict=True)
        ),
        "Recall: how much of the class was found. Precision: how often that answer was right. "
        "Specificity: how much of the rest was kept out of it.",
    )


def methods_table(card: Card, assay: Assay) -> Table:
    titles = {method.name: method.title for method in assay.methods}
    members = sorted(card.members, key=lambda member: (-member.weight, -(member.accuracy or 0)))
    return Table(
        "Methods tried",
        ("Method", "Held-out accuracy", "Share in the model"),
        tuple(
            (titles[one.method], percent(one.accuracy), f"{one.weight:.0%}" if one.weight else "–")
            for one in members
        ),
        "The model is the best method, or the mean of the best few. Its own figure comes from "
        "objects that took no part in that choice, so it can be lower than the best one here.",
    )


def learning_curve(card: Card) -> Chart | None:
    if len(card.learning_curve) < 2:
        return None
    labels, accuracy = np.array(card.learning_curve).T
    series = (Series("Logistic regression", labels, 100 * accuracy),)
    return Chart(
        "Would more labels help?", "lines", "Labels", "Held-out accuracy (%)", series, card.outlook
    )
