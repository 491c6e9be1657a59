"""Train the classifiers that come with Microtally.

    python -m models.build SMIDS [ASSAY ...]

SMIDS is that data set's folder, with the subfolders normal, abnormal and non_sperm.
"""

import sys
from dataclasses import replace
from pathlib import Path

from core.analysis.examples import examples_from_folder, examples_from_generated
from core.analysis.model import Model
from core.analysis.shipped import EXAMPLE_SEED, draw_fields, example_path, starter_path
from core.analysis.training import train
from core.assays import get_assay
from core.assays.recipe import Assay

SMIDS_CREDIT = (
    "Stained human sperm from SMIDS (Sperm Morphology Image Data Set, "
    "doi:10.17632/6xvdhc9fyb.1, CC BY 4.0), as labelled by its authors"
)
EXAMPLE_DRAWS = 3


def example_model(assay: Assay) -> Model:
    seeds = range(EXAMPLE_SEED + 1, EXAMPLE_SEED + 1 + EXAMPLE_DRAWS)
    fields = (field for seed in seeds for _, field in draw_fields(assay, seed))
    return train(assay, examples_from_generated(assay, fields, assay.example.classes))


def sperm_starter(assay: Assay, smids: Path) -> Model:
    examples = examples_from_folder(assay, smids, ignore=["non_sperm"])
    return train(assay, replace(examples, origin=SMIDS_CREDIT))


STARTERS = {"sperm": sperm_starter}


def main(smids: Path, names: list[str]) -> None:
    for assay in map(get_assay, names):
        for path, model in (
            (starter_path(assay), STARTERS[assay.name](assay, smids)),
            (example_path(assay), example_model(assay)),
        ):
            path.write_bytes(model.to_bytes())
            print(f"{path.name}: {model.card.verdict}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(STARTERS))
