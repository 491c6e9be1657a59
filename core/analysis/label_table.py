"""`spot_check.csv`: objects to label, and a person's labels read back from it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from core.analysis.draws import SpotCheck
from core.analysis.examples import USUAL_ROLES
from core.analysis.results import Results
from core.analysis.sample_result import AnalysedImage
from core.analysis.user_tables import Row, keyword, read_table
from core.assays.colours import class_colours
from core.records import ObjectClass, Role

SPOT_CHECK_FILE = "spot_check.csv"
COLUMNS = ("image", "object", "label")
#: Labels that any classifier takes besides its own classes.
ROLE_LABELS: dict[str, Role] = {**USUAL_ROLES, "abnormal": "abnormal", "ignore": "ignore"}
#: An object that lies further than this from a row's x and y is not the one that was labelled.
MOVED_PX = 3.0


def spot_check_table(results: Results) -> pd.DataFrame:
    """Each sample's counted objects in their random order, without the model's answers."""
    starts = dict(zip(results.images, results.starts.tolist(), strict=False))
    rows = [np.empty(0, int)]
    for sample in results.samples:
        first = np.array([starts[image] for image in sample.members], int)
        rows.append((first[sample.fields] + sample.indices)[np.argsort(sample.keys, kind="stable")])
    table = results.objects[[*COLUMNS, "x", "y"]].iloc[np.concatenate(rows)]
    return table.round({"x": 0, "y": 0})


def read_labels(content: bytes, name: str) -> list[Row]:
    """The rows of a label table that have a label."""
    return [row for row in read_table(content, name, COLUMNS) if row["label"]]


def with_labels(results: Results, rows: list[Row]) -> Results:
    """The labelled start of each sample's order is its spot check; other labels are corrections."""
    images = {image.name: image for image in results.images}
    classes = {keyword(kind.name): kind for kind in results.classes}
    labels: dict[str, dict[int, str]] = {name: {} for name in images}
    for row in rows:
        if (image := images.get(row.path("image"))) is None:
            raise row.error(f"no image {row['image']} was analysed")
        word = keyword(row["label"])
        if word not in classes:
            if results.setup.classifier and word not in ROLE_LABELS:
                names = dict.fromkeys(
                    [*(kind.name for kind in results.classes), "normal", "abnormal", "debris"]
                )
                raise row.error(f"“{row['label']}” is no class. Use one of: {', '.join(names)}")
            classes[word] = ObjectClass(row["label"], ROLE_LABELS.get(word, "abnormal"))
        name = classes[word].name
        if labels[image.name].setdefault(_object_id(row, image), name) != name:
            raise row.error("this object has another label further up")
    return replace(
        results,
        classes=tuple(classes.values()),
        colours=class_colours(classes.values()),
        images=[replace(image, labels=labels[image.name]) for image in results.images],
        spot_check=SpotCheck(),
    )


def _object_id(row: Row, image: AnalysedImage) -> int:
    try:
        number = int(keyword(row["object"]))
        x, y = (float(row[axis].replace(",", ".") or "nan") for axis in "xy")
    except ValueError as error:
        raise row.error("object, x and y must be numbers, with no thousands separator") from error
    (found,) = np.nonzero(image.result.ids == number)
    if not len(found):
        raise row.error(f"{image.name} has no object “{row['object']}”")
    if np.hypot(*(image.result.measures[found[0], :2] - (x, y))) > MOVED_PX:
        raise row.error(
            f"object {row['object']} is no longer at that x and y. Use the segmenter and channel "
            "that the table was made with"
        )
    return number
