"""Train the classifiers that come with Microtally.

    python -m models.build SMIDS [ASSAY ...]

SMIDS is that data set's folder, with the subfolders normal, abnormal and non_sperm.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from core.analysis.card import Card, Member
from core.analysis.examples import examples_from_folder, examples_from_generated
from core.analysis.model import Model
from core.analysis.model_file import save_model_file
from core.analysis.shipped import EXAMPLE_SEED, draw_fields, example_path, starter_path
from core.analysis.training import candidate_methods, train
from core.assays import ASSAY_NAMES, get_assay
from core.assays.fluorospheres import STARTER_CLASSES, starter_fields
from core.assays.recipe import Assay
from core.records import ObjectClass

SMIDS_CREDIT = (
    "Stained human sperm from SMIDS (Sperm Morphology Image Data Set, "
    "doi:10.17632/6xvdhc9fyb.1, CC BY 4.0), as labelled by its authors"
)
GAP_RULE_ORIGIN = (
    "The gap rule of Thibault et al. (2008), set by them on lamin-stained progeria cells: one "
    "large gap between a nucleus and its convex hull, or two small ones, make it abnormal"
)
EXAMPLE_DRAWS = 3


def example_model(assay: Assay) -> Model:
    seeds = range(EXAMPLE_SEED + 1, EXAMPLE_SEED + 1 + EXAMPLE_DRAWS)
    fields = (field for seed in seeds for _, field in draw_fields(assay, seed))
    drawn = {name for shares in assay.example.samples.values() for name in shares}
    classes = [kind for kind in assay.example.classes if kind.name in drawn]
    return train(assay, examples_from_generated(assay, fields, classes))


def sperm_starter(assay: Assay, smids: Path) -> Model:
    examples = examples_from_folder(assay, smids, ignore=["non_sperm"])
    return train(assay, replace(examples, origin=SMIDS_CREDIT))


def nuclei_starter(assay: Assay, smids: Path) -> Model:
    (rule,) = candidate_methods(assay, "gap-rule")
    classes = ObjectClass("normal", "normal"), ObjectClass("abnormal", "abnormal")
    fitted = rule.build(classes).fit(np.zeros((2, len(rule.reads))), np.arange(2))
    member = Member(
        rule.name, rule.reads, len(rule.reads), sharpness=1.0, weight=1.0, accuracy=None
    )
    card = Card(assay.name, rule.name, classes, (member,), GAP_RULE_ORIGIN, channels=1)
    return Model(card, {rule.name: fitted})


def fluorosphere_starter(assay: Assay, smids: Path) -> Model:
    return train(assay, examples_from_generated(assay, starter_fields(), STARTER_CLASSES))


STARTERS = {"sperm": sperm_starter, "nuclei": nuclei_starter, "fluorospheres": fluorosphere_starter}


def save(model: Model, path: Path) -> None:
    save_model_file(path, model.to_bytes())
    print(f"{path.name}: {model.card.verdict}", flush=True)


def main(smids: Path, names: Sequence[str]) -> None:
    for assay in map(get_assay, names):
        if assay.name in STARTERS:
            save(STARTERS[assay.name](assay, smids), starter_path(assay))
        save(example_model(assay), example_path(assay))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ASSAY_NAMES)
