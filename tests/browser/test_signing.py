"""From a spot check to a released report, in the browser."""

import io

import pandas as pd
from playwright.sync_api import expect

from benchmarks.browser import upload
from tests.helpers import download, pdf_text, screen_table, settle


def test_spot_check_protocol_groups_and_release(page, server, sperm_fields):
    batch = upload(server, "sperm", sperm_fields)
    page.goto(f"/sperm?batch={batch}")
    expect(page.get_by_text("beside the training data").first).to_be_visible()
    page.get_by_role("button", name="Do a spot check").click()
    page.get_by_role("button", name="Start the spot check").click()
    page.get_by_alt_text("An outlined field").click(position={"x": 20, "y": 20})
    page.get_by_role("button", name="1 missed: next field").click()
    page.get_by_role("button", name="None missed: start labelling").click()
    expect(page.get_by_text("120 to go")).to_be_visible()
    assert ".png" not in page.locator(".root").inner_text()
    keys = {text[1:]: text[0] for text in page.locator(".keys button").all_text_contents()}
    page.keyboard.type((keys["abnormal"] + 3 * keys["normal"]) * 30)
    expect(page.get_by_text("The spot check is finished")).to_be_visible()
    expect(page.get_by_text("and 1 missed")).to_be_visible()

    page.goto(f"/report?batch={batch}&tab=protocol")
    for label, text in (
        ("Name of the protocol", "Routine"),
        ("Least count", "100"),
        ("At most (%)", "70"),
    ):
        page.get_by_label(label).first.fill(text)
        page.keyboard.press("Tab")
        settle(page)
    page.get_by_role("button", name="Save and apply").click()
    expect(page.get_by_text("abnormal fraction at most 70.0%")).to_be_visible()

    page.get_by_role("tab", name="Groups").click()
    page.get_by_text("Use a sample table").click()
    table = {
        "name": "t.csv",
        "mimeType": "text/csv",
        "buffer": b"Sample;Group\nA;control\nB;dose\nC;dose",
    }
    with page.expect_response("**/upload_file/**"):
        page.get_by_test_id("stFileUploaderDropzoneInput").set_input_files(table)
    settle(page)
    page.get_by_role("button", name="Use it").click()
    groups = screen_table(page, "Groups against control: abnormal fraction")

    page.get_by_role("tab", name="Report").click()
    screen = screen_table(page, "Abnormal fraction:")
    assert set(screen["Basis"]) == {"spot check"} and set(screen["Verdict"]) == {"pass"}
    samples = pd.read_csv(io.BytesIO(download(page, "Samples (CSV)")))
    workbook = pd.read_excel(io.BytesIO(download(page, "Excel workbook")))
    pd.testing.assert_frame_equal(workbook, samples, check_dtype=False)
    assert [f"{share:.1%}" for share in samples["abnormal_fraction"]] == list(screen["Abnormal"])

    page.get_by_role("tab", name="Release").click()
    page.get_by_label("Operator").fill("Technician 1")
    page.keyboard.press("Tab")
    settle(page)
    page.get_by_role("button", name="Release", exact=True).click()
    expect(page.get_by_text("nothing has changed since")).to_be_visible()
    settle(page)
    released = download(page, "PDF report")
    for row in [*screen.to_numpy(), groups.to_numpy()[1, :4]]:
        assert " ".join(row) in pdf_text(released)
    assert "Operator: Technician 1" in pdf_text(released)

    page.goto(f"/sperm?batch={batch}&tab=gallery")
    page.locator(".tile").first.wait_for()
    page.keyboard.press(keys["abnormal"])
    expect(page.get_by_text("121 of")).to_contain_text("All saved")
    page.goto(f"/report?batch={batch}&tab=release")
    expect(page.get_by_role("button", name="Release amendment 1")).to_be_visible()
    assert download(page, "PDF report") == released
