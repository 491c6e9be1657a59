"""What comes with Microtally: starter models, and generated examples with their own models."""

import csv
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from core.analysis.sources import MODEL_SUFFIX, TRUTH_FILE
from core.assays.recipe import Assay, GeneratedField
from core.imaging.pictures import generated_png
from core.locations import APP_FOLDER

MODELS_FOLDER = APP_FOLDER / "models"
#: The example classifiers learn from fields drawn with other seeds.
EXAMPLE_SEED = 0


def starter_path(assay: Assay) -> Path:
    """The assay's starter classifier. Not every assay has one."""
    return MODELS_FOLDER / f"{assay.name}-starter{MODEL_SUFFIX}"


def example_path(assay: Assay) -> Path:
    return MODELS_FOLDER / f"{assay.name}-example{MODEL_SUFFIX}"


def draw_fields(assay: Assay, seed: int) -> Iterator[tuple[str, GeneratedField]]:
    """The example's fields, each with its sample's name."""
    example = assay.example
    for number, (sample, shares) in enumerate(example.samples.items()):
        for field in range(example.fields_per_sample):
            yield sample, example.draw(np.random.default_rng([seed, number, field]), shares)


def write_example(assay: Assay, folder: Path) -> dict[str, float]:
    """Write generated slides, their truth and their classifier. Returns the true fractions."""
    counts: dict[str, Counter[str]] = {}
    for number, (sample, field) in enumerate(draw_fields(assay, EXAMPLE_SEED)):
        counts.setdefault(sample, Counter()).update(field.classes)
        file = folder / sample / f"generated-{number % assay.example.fields_per_sample + 1:02}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(generated_png(field.image))

    classes, truth = assay.example.classes, {}
    with (folder / TRUTH_FILE).open("w", newline="", encoding="utf-8") as stream:
        table = csv.writer(stream)
        table.writerow(["sample", "abnormal_fraction", *(kind.name for kind in classes)])
        for sample, drawn in counts.items():
            abnormal = sum(drawn[kind.name] for kind in classes if kind.role == "abnormal")
            if judged := sum(drawn[kind.name] for kind in classes if kind.role != "ignore"):
                truth[sample] = round(abnormal / judged, 6)
            table.writerow([sample, truth.get(sample), *(drawn[kind.name] for kind in classes)])
    if example_path(assay).exists():
        shutil.copyfile(example_path(assay), folder / f"example{MODEL_SUFFIX}")
    return truth
