"""From a dropped folder to a PDF and tables whose numbers are the screen's and the command's."""

import io

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from benchmarks.browser import upload
from core.assays import get_assay
from core.imaging.pictures import generated_png
from tests.helpers import download, pdf_text, run, screen_table, settle

DROP_FILES = """async ([zone, files]) => {
  const dataTransfer = {items: files.map(([name, bytes]) => ({webkitGetAsEntry: () => ({
    isFile: true, fullPath: "/" + name,
    file: (done) => done(new File([new Uint8Array(bytes)], name))})}))};
  zone.ondrop({dataTransfer, type: "drop", preventDefault() {}});
}"""


def test_upload_to_report_agrees_with_the_command_line(page, study, tmp_path):
    page.goto("/upload?assay=sperm")
    page.locator("input[name=folder]").set_input_files(study)
    expect(page.get_by_role("table", name="Files not analysed")).to_contain_text("truncated")
    page.get_by_role("button", name="See the results").click()
    page.get_by_role("button", name="Get the report").click()
    samples, objects = download(page, "Samples (CSV)"), download(page, "Objects (CSV)")
    report = pdf_text(download(page, "PDF report"))
    screen = screen_table(page, "Abnormal fraction").set_index("Sample")

    assert run("analyse", "sperm", study, "--out", tmp_path).exit_code == 1
    assert samples == (tmp_path / "samples.csv").read_bytes()
    assert objects == (tmp_path / "objects.csv").read_bytes()
    table = pd.read_csv(io.BytesIO(samples), index_col="sample")
    assert list(table.index) == list(screen.index) == ["boar", "human"]
    assert table["counted"].min() > 10
    for name, row in table.iterrows():
        assert screen.loc[name, "Counted"] == str(row["counted"])
        assert screen.loc[name, "Uncorrected"] == f"{row['raw_fraction']:.1%}"
        assert " ".join([name, *screen.loc[name]]) in report


def test_the_example_ends_in_fractions_beside_the_truth(page):
    page.goto("/")
    page.get_by_role("button", name="Sperm heads example").click()
    page.get_by_role("button", name="Get the report").click()
    report = pdf_text(download(page, "PDF report"))
    screen = screen_table(page, "Abnormal fraction")
    assert len(screen) == 3
    for _, row in screen.iterrows():
        low, high = (float(limit.strip("%")) for limit in row["95% interval"].split(" to "))
        assert low <= float(row["Known truth"].strip("%")) <= high
        assert " ".join(row) in report
    assert "Generated images" in report

    page.reload()
    assert screen_table(page, "Abnormal fraction").equals(screen)


def test_hostile_names_stay_text(page, sperm_fields):
    names = ["007", "1E5", "<b>x", "=1+1", "![x](y)", "a,b", "样本 :smile: $x$"]
    picture = list(next(iter(sperm_fields.values())))
    page.goto("/upload?assay=sperm")
    page.get_by_label("Name of the batch").fill("**<i>[a](b)")
    page.keyboard.press("Enter")
    settle(page)
    files = [(f"{name}/1.png", picture) for name in names]
    page.evaluate(DROP_FILES, [page.locator(".zone").element_handle(), files])
    page.get_by_role("button", name="See the results").click()
    assert set(screen_table(page, "Abnormal fraction")["Sample"]) == set(names)
    ticks = page.locator(".js-plotly-plot").first.locator(".ytick")
    expect(ticks).to_have_count(len(names))
    assert set(ticks.all_text_contents()) == set(names)
    page.goto("/")
    expect(page.get_by_role("link", name="**<i>[a](b)")).to_be_visible()


def test_beads_with_no_expected_colours_lead_to_the_classes(server, page):
    example = get_assay("fluorospheres").example
    field = example.draw(np.random.default_rng(0), {"red": 1.0}).image
    batch = upload(server, "fluorospheres", {"A/1.png": generated_png(field)})
    page.goto(f"/fluorospheres?batch={batch}&tab=results")
    page.get_by_role("button", name="Name the expected classes").click()
    page.get_by_text("New class").wait_for()
    assert page.get_by_role("tab", name="Classes").get_attribute("aria-selected") == "true"
