"""The commands, as the manual describes them."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

from benchmarks.harness import ROOT
from core.assays import ASSAY_NAMES, get_assay
from core.estimate.intervals import wilson
from tests.helpers import pdf_text, run, write_files

SAMPLE_COLUMNS = (
    "sample images counted excluded raw_fraction abnormal_fraction ci_low ci_high "
    "basis verdict note"
)
OBJECT_COLUMNS = (
    "sample image object x y included exclusion class probability label "
    "area_px length_px width_px area_um2 length_um width_um"
)


def tables(folder):
    return (
        pd.read_csv(folder / name, dtype={"sample": str}) for name in ("samples.csv", "objects.csv")
    )


@pytest.fixture
def fields(sperm_fields, tmp_path):
    return write_files(tmp_path / "in", sperm_fields)


@pytest.mark.parametrize("assay", ASSAY_NAMES)
def test_each_example_is_analysed_to_its_known_truth(assay, tmp_path):
    folder, out = tmp_path / "example", tmp_path / "out"
    assert run("example", assay, folder).exit_code == 0
    model = [part for path in folder.glob("*.model") for part in ("--classifier", path)]
    assert run("analyse", assay, folder, "--out", out, *model).exit_code == 0
    samples, objects = tables(out)
    assert list(samples)[:11] == SAMPLE_COLUMNS.split()
    assert list(objects)[:16] == OBJECT_COLUMNS.split()
    assert objects["included"].sum() == samples["counted"].sum() > 0
    assert "Generated images" in pdf_text((out / "report.pdf").read_bytes())
    if model:
        both = samples.merge(pd.read_csv(folder / "truth.csv"), on="sample", suffixes=("", "_true"))
        assert set(both["basis"]) == {"model"}
        assert both["abnormal_fraction_true"].between(both["ci_low"], both["ci_high"]).all()


def test_boar_heads_get_no_estimate_but_sizes_and_advice(study, tmp_path):
    result = run("analyse", "sperm", study, "--out", tmp_path, "--um-per-px", 0.25, "--save-masks")
    assert result.exit_code == 1
    assert "human/cut.jpg: the file is damaged or truncated" in result.stderr
    samples, objects = tables(tmp_path)
    boar = samples.set_index("sample").loc["boar"]
    assert boar["basis"] == "none"
    assert boar[["abnormal_fraction", "ci_low", "ci_high"]].isna().all()
    assert 0 <= boar["raw_fraction"] <= 1
    assert "do not resemble" in boar["note"] and "spot check" in boar["note"]
    assert objects["length_um"].to_numpy() == pytest.approx(objects["length_px"] / 4, abs=1e-5)
    for name, rows in objects.groupby("image"):
        mask = tifffile.imread(tmp_path / "masks" / f"{name}.tif")
        assert np.bincount(mask.ravel())[rows["object"]].tolist() == rows["area_px"].tolist()


def test_threads_do_not_change_the_tables(fields, tmp_path):
    for jobs in (1, 2):
        run("analyse", "sperm", fields, "--out", tmp_path / str(jobs), "--jobs", jobs)
    for name in ("samples.csv", "objects.csv", "spot_check.csv"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()


def test_a_model_trained_on_sorted_crops_classifies_other_crops(tmp_path):
    example = get_assay("sperm").example
    for seed in range(5):
        field = example.draw(np.random.default_rng(seed), {"normal": 0.5, "abnormal": 0.5})
        for number, kind in enumerate(field.classes, 1):
            y, x = np.argwhere(field.labels == number).mean(axis=0).astype(int)
            folder = (
                tmp_path / ("test" if seed == 0 else "train") / {"normal": "good"}.get(kind, "bad")
            )
            folder.mkdir(parents=True, exist_ok=True)
            crop = field.image.pixels[max(y - 40, 0) : y + 40, max(x - 40, 0) : x + 40]
            Image.fromarray(crop).save(folder / f"{seed}-{number}.png")
    Image.new("RGB", (80, 80), "white").save(tmp_path / "test/bad/blank.png")
    model = tmp_path / "a.model"
    trained = run(
        "train", "sperm", tmp_path / "train", "--out", model, "--normal", "good", "--method", "glvq"
    )
    assert "Confusion matrix" in trained.stdout
    run(
        "analyse",
        "sperm",
        tmp_path / "test",
        "--crops",
        "--classifier",
        model,
        "--out",
        tmp_path / "out",
    )
    _, objects = tables(tmp_path / "out")
    assert len(objects) == len(list(tmp_path.glob("test/*/*")))
    assert np.mean(objects["class"] == objects["sample"]) > 0.8
    blank = objects.set_index("image").loc["bad/blank.png"]
    assert (blank["included"], blank["exclusion"]) == (False, "no outline")
    assert blank["class"] in ("good", "bad")


def test_a_segmenter_trained_on_saved_masks_finds_the_same_objects(fields, tmp_path):
    lessons, model = tmp_path / "lessons", tmp_path / "s.model"
    write_files(lessons / "images", {p.name: p.read_bytes() for p in fields.glob("A/*")})
    run("analyse", "sperm", lessons / "images", "--out", lessons, "--save-masks")
    assert (
        run("train-segmenter", "sperm", lessons, "--out", model, "--method", "perceptron").exit_code
        == 0
    )
    counts = []
    for options in ((), ("--segmenter", model)):
        run("analyse", "sperm", fields / "B", "--out", tmp_path / "out", *options)
        counts.append(next(tables(tmp_path / "out"))["counted"].item())
    assert counts[1] == pytest.approx(counts[0], rel=0.05)


def test_the_labelled_start_is_the_spot_check_and_picked_labels_do_not_sway_it(fields, tmp_path):
    out, labels = tmp_path / "out", tmp_path / "out" / "spot_check.csv"

    def analysed(table):
        table.to_csv(labels, sep=";", index=False, encoding="utf-8-sig")
        written = labels.read_bytes()
        assert run("analyse", "sperm", fields, "--out", out, "--labels", labels).exit_code == 0
        assert labels.read_bytes() == written
        return next(tables(out)).set_index("sample")

    run("analyse", "sperm", fields, "--out", out)
    draw = pd.read_csv(labels, dtype={"label": str})
    assert "class" not in draw and draw["label"].isna().all()
    a, b = (draw.index[draw["image"].str.startswith(name)] for name in "AB")
    draw.loc[a[:40], "label"] = ["Abnormal", "normal", "normal", "normal"] * 10
    draw.loc[b, "label"] = "normal"
    first = analysed(draw)
    assert first["basis"].tolist() == ["spot check", "count", "none"]
    assert first.loc["A", "ci_low"] < 0.25 < first.loc["A", "ci_high"]
    assert first.loc["B", "ci_high"] == pytest.approx(wilson(0, len(b)).high, abs=1e-6)

    draw.loc[a[41:80], "label"] = "abnormal"
    second = analysed(draw.sample(frac=1, random_state=0))
    assert second.loc["A", "abnormal_fraction"] == first.loc["A", "abnormal_fraction"]
    assert second.loc["A", ["spot_check", "labelled"]].tolist() == [40, 79]


def test_a_protocol_and_a_sample_table_give_verdicts_and_groups(fields, tmp_path):
    run("example", "sperm", tmp_path / "example")
    (tmp_path / "p.toml").write_text(
        'name = "Routine"\nassay = "sperm"\nclassifier = "example/example.model"\n'
        "least_count = 100\n[[limits]]\nat_most = 0.42\n"
    )
    (fields / "table.csv").write_text("sample,group\nB,dose\nA,control\nC,dose\n")
    options = "--protocol", tmp_path / "p.toml", "--samples", fields / "table.csv", "--xlsx"
    out = tmp_path / "out"
    assert (
        run("analyse", "sperm", fields, "--out", out, *options, "--lab", "Andrology").exit_code == 0
    )
    samples, _ = tables(out)
    assert samples["verdict"].tolist() == ["pass", "inconclusive", "fail"]
    assert "settle" in samples["note"][1]
    dose = pd.read_csv(out / "comparisons.csv").iloc[1]
    a, b, c = samples["abnormal_fraction"]
    assert dose["difference"] == pytest.approx((b + c) / 2 - a, abs=1e-5)
    pd.testing.assert_frame_equal(pd.read_excel(out / "report.xlsx"), samples, check_dtype=False)
    report = pdf_text((out / "report.pdf").read_bytes())
    assert all(words in report for words in ("Andrology", "rest on the 95% interval", "Page 1 of"))


def test_inspect_tells_the_true_depth_and_pixel_size(tmp_path):
    file = tmp_path / "a.tif"
    tifffile.imwrite(
        file, np.zeros((5, 7), np.uint16), imagej=True, resolution=(4, 4), metadata={"unit": "um"}
    )
    expected = {
        "width": 7,
        "height": 5,
        "channels": 1,
        "planes": 1,
        "dtype": "uint16",
        "um_per_px": 0.25,
    }
    assert json.loads(run("inspect", file).stdout) == [expected]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("inspect {}/notes.txt", "not an image"),
        ("analyse sperm {}/empty --out {}/out", "no files"),
        ("analyse sperm {}/text --out {}/out", "No file could be analysed"),
        ("analyse sperm {}/one --out {}/out --classifier {}/notes.txt", "not a Microtally model"),
        ("analyse sperm {}/one --out {}/out --um-per-px -1", "must be above 0"),
        ("train sperm {}/empty --out {}/out", "one subfolder of crops per class"),
        ("train sperm {} --out {}/out --method magic", "no method “magic”"),
        ("example sperm {}", "not empty"),
    ],
)
def test_with_nothing_done_the_status_is_2_and_the_cause_is_named(
    command, message, tmp_path, sperm_fields
):
    (tmp_path / "empty").mkdir()
    files = dict.fromkeys(("notes.txt", "text/notes.txt"), b"no picture")
    write_files(tmp_path, files | {"one/0.png": sperm_fields["A/0.png"]})
    result = run(*(word.replace("{}", str(tmp_path)) for word in command.split()))
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


def test_help_loads_no_heavy_library():
    probe = "import sys, core.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe], cwd=ROOT, check=False).returncode == 0


def test_after_set_up_no_analysis_compiles_anything(data):
    """In a new process, every kernel that real files need is one that set-up has used."""
    probe = """
import gc, sys
from pathlib import Path
from numba.core.dispatcher import Dispatcher
from core.analysis.order import Order, carry_out
from core.lab.set_up import compile_kernels
from core.report.pdf import report_pdf

def kernels():
    found = [one for one in gc.get_objects() if isinstance(one, Dispatcher)]
    return {(one.py_func, types) for one in found for types in one.signatures}

compile_kernels()
before = kernels()
for assay, folder in zip(sys.argv[1::2], sys.argv[2::2]):
    report_pdf(carry_out(Order(assay, Path(folder))))
sys.exit(kernels() - before or None)
"""
    folders = {
        "sperm": "unlabelled/sperm-boar",
        "nuclei": "unlabelled/nuclei-progeria",
        "tubules": "unlabelled/tubules-he",
        "general": "fields/wound-dic/images",
    }
    arguments = [part for assay, folder in folders.items() for part in (assay, data / folder)]
    ran = subprocess.run([sys.executable, "-c", probe, *arguments], cwd=ROOT, capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()
