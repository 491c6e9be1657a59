"""Run an assay's kernels once, so that no user's click waits for compiling."""

import numpy as np

from core.analysis.examples import examples_from_generated
from core.analysis.model import Model
from core.analysis.observation import observe
from core.analysis.pipeline import Setup, analyse_image
from core.analysis.shipped import EXAMPLE_SEED, draw_fields
from core.assays.recipe import Assay
from core.classify.crop_network import CropNetwork
from core.measure.regions import Regions, measure_regions
from core.records import PIXEL_TYPES, Image

#: Objects enough for any method to be fitted on.
FEW = 12


def try_model(assay: Assay, model: Model) -> None:
    """Classify a plain disc, which raises `ModelError` if the model does not fit the assay."""
    model.probabilities(observe(assay, *_disc()))


def warm_up(assay: Assay) -> None:
    _, field = next(draw_fields(assay, EXAMPLE_SEED))
    analyse_image(field.image, Setup(assay)).mask.labels()
    disc, _ = _disc()
    for dtype in PIXEL_TYPES:
        analyse_image(Image.from_array(disc.pixels.astype(dtype)), Setup(assay, crops=True))
    if assay.methods:
        classes = assay.example.classes
        few = examples_from_generated(assay, [field], classes).observation.select(
            np.arange(FEW) % 4
        )
        for method in assay.methods:
            X = few.matrix(method.reads)
            classifier = method.build(classes)
            if isinstance(classifier, CropNetwork):
                classifier.set_params(lessons=1)
            classifier.fit(X, np.arange(FEW) % 2).predict(X)


def _disc() -> tuple[Image, Regions]:
    y, x = np.ogrid[-32:32, -32:32]
    inside = np.hypot(x, y) < 16
    pixels = np.where(inside[..., None], (200, 120, 60), 10).astype(np.uint8)
    return Image.from_array(pixels), measure_regions(inside)
