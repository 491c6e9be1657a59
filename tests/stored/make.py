"""Keep a small data folder and its model files, as this version writes them, for later versions.

    python -m tests.stored.make FOLDER

Run it once for each new format, and never again for that format.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from core.analysis.sample_table import Placing, SampleTable
from core.assays import get_assay
from core.imaging.pictures import generated_png
from core.lab import accounts, brush, protocols, releases, spot_checks
from core.lab.batches import reanalyse
from core.lab.gallery import SPOT_CHECK, gallery_page
from core.lab.grouping import set_sample_table
from core.lab.labels import NewLabel, add_labels
from core.lab.marking import add_mark
from core.lab.marks import StoredMark
from core.lab.models import get_model
from core.lab.results import batch_results
from core.lab.training import latest_training, start_training
from core.lab.worker import train_next
from core.store.backup import back_up
from core.store.database import Store
from tests.helpers import analyse_all, analysed_batch, class_ids

PASSWORD = "a password for this test only"


def fill(store):
    example, files, truths = get_assay("sperm").example, {}, []
    for number, sample in enumerate(("control", "größe")):
        field = example.draw(np.random.default_rng(number), {"normal": 0.5, "abnormal": 0.5})
        grey = field.image.pixels[..., 1:2] // 8 * 8  # This packs well.
        files[f"{sample}/1.png"] = generated_png(replace(field.image, pixels=grey))
        truths.append(field)
    batch = analysed_batch(store, files)
    spot_checks.start_spot_check(store, batch, 20, [])
    items = gallery_page(batch_results(store, batch), SPOT_CHECK, None, 99).items
    for item in items:
        field = truths[item.image - 1]
        name = field.classes[field.labels[item.y, item.x] - 1]
        add_labels(store, [NewLabel(item.image, item.x, item.y, class_ids(store)[name])])
    start_training(store, "sperm", [batch], "lvq1")
    train_next(store)
    classifier = latest_training(store, "sperm").model_id
    reanalyse(store, batch, classifier_id=classifier)
    analyse_all(store)

    marks = [("object", ((i.x - 3, i.y), (i.x + 3, i.y)), "") for i in items if i.image == 1]
    marks += [("background", ((5, y), (900, y)), "") for y in (4, 10)]
    marks += [("leave region", ((0, 0), (3, 0), (3, 3)), "A bubble")]
    for number, (kind, points, text) in enumerate(marks):
        add_mark(store, 1, StoredMark(kind, points, 3, text, token=str(number)))
    segmenter = brush.save_instant(store, batch)
    set_sample_table(
        store, batch, SampleTable({name: Placing(name) for name in ("control", "größe")})
    )
    protocols.save_protocol(store, batch, "Routine", {"limits": [{"at_most": 0.9}]})
    releases.release(store, batch, None, "Operator")
    accounts.add_account(store, "admin", "admin", PASSWORD)
    return classifier, segmenter


if __name__ == "__main__":
    target = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        models = fill(store)
        back_up(store, target / "data.zip")
        for name, model in zip(("classifier", "segmenter"), models, strict=True):
            (target / f"{name}.model").write_bytes(get_model(store, model).path.read_bytes())
