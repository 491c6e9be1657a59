"""The Segment screen, with a mouse and keys."""

import pytest
from playwright.sync_api import expect

from benchmarks.browser import upload
from benchmarks.canvas import Canvas
from core.lab.results import batch_results
from core.store.database import Store
from tests.two_kinds import BRIGHT, DIM, SHAPE, STROKES, field_png, square


@pytest.fixture
def batch(server):
    names = "all/A/1.png", "all/B/2.png", "all/B/3.png"
    return upload(server, "nuclei", {name: field_png(seed) for seed, name in enumerate(names)})


def stored_counts(server, batch):
    return [one.counted for one in batch_results(Store(server.data), batch).results.samples]


def test_painting_saving_and_applying_a_segmenter_changes_the_counts(page, server, batch):
    canvas = Canvas(page, f"/segment?batch={batch}", SHAPE)
    assert canvas.counted() == 8
    canvas.press("Teach")
    expect(page.get_by_role("status")).to_contain_text("Nothing is painted")
    for kind, *places in STROKES:
        canvas.draw(kind.title(), *places)
    expect(page.get_by_role("status")).to_contain_text("find 4 objects here, against 8")
    canvas.press("Save and apply to the batch")
    expect(page.get_by_text("4 counted in this image")).to_be_visible()
    expect(page.get_by_text("Learned from: Strokes in")).to_be_visible()
    expect(page.get_by_text("Analysing:")).to_have_count(0)
    assert stored_counts(server, batch) == [4, 8]

    with page.expect_download() as arrival:
        canvas.press("Export")
    page.get_by_role("combobox", name="Segmenter").click()
    page.get_by_role("option", name="Untrained").click()
    canvas.press("Apply to this batch")
    expect(page.get_by_text("8 counted in this image")).to_be_visible()
    page.get_by_text("Import a segmenter file").click()
    page.locator("input[type=file]").set_input_files(arrival.value.path())
    expect(page.get_by_test_id("stFileChip")).to_be_visible()
    page.wait_for_load_state("networkidle")
    canvas.press("Import")
    expect(page.get_by_text("Learned from: Strokes in")).to_be_visible()

    canvas.press("Teach")
    canvas.press("Train a careful one")
    expect(page.get_by_text("Careful segmenter:")).to_be_visible()
    canvas.press("Cancel")
    expect(page.get_by_text("Careful segmenter:")).to_have_count(0)


def test_corrections_show_at_once_and_survive_a_refresh(page, server, batch):
    canvas = Canvas(page, f"/segment?batch={batch}&sample=B", SHAPE)
    expect(page.get_by_text("Analysing:")).to_have_count(0)
    page.keyboard.press("ArrowRight")
    expect(page.get_by_text("2 of 2")).to_be_visible()
    x, y = BRIGHT[1]
    for tool, places, expected in [
        ("Remove", [BRIGHT[0]], 7),
        ("Add", square(200, 120, 12), 8),
        ("Split", [(x, y - 30), (x, y + 30)], 9),
        ("Merge", DIM[:2], 8),
    ]:
        canvas.draw(tool, *places)
        assert canvas.counted() == expected
    canvas.draw("Remove", (10, 10))
    expect(page.get_by_text("There is no object there to remove.")).to_be_visible()
    for keys, expected in (("Control+z", 9), ("Control+Shift+z", 8)):
        page.keyboard.press(keys)
        assert canvas.counted() == expected
    canvas.draw("Leave out a region", *square(*DIM[3], 30))
    page.keyboard.type("<b>smear</b>\n")
    assert canvas.counted() == 7

    page.reload()
    assert canvas.counted() == 7
    expect(page.get_by_text("2 of 2")).to_be_visible()
    canvas.move(DIM[3])
    expect(page.get_by_role("tooltip")).to_contain_text("Not counted, left out: <b>smear</b>")
    assert stored_counts(server, batch) == [8, 15]


def test_a_change_whose_answer_is_lost_is_sent_again_and_stored_once(page, batch):
    canvas = Canvas(page, f"/segment?batch={batch}", SHAPE)
    page.route("**/marks", lambda route: (route.fetch(), route.abort()), times=1)
    canvas.draw("Add", *square(200, 120, 12))
    assert canvas.counted() == 9
    expect(page.get_by_role("button", name="Undo: Added")).to_have_count(1)


def test_zooming_asks_for_the_visible_part_and_a_key_hides_the_outlines(page, batch):
    canvas = Canvas(page, f"/segment?batch={batch}", SHAPE)
    expect(page.get_by_text("Analysing:")).to_have_count(0)
    canvas.move((5, 5))
    with page.expect_request("**/pixels?*") as asked:
        page.mouse.wheel(0, -600)
    assert f"right={SHAPE[1]}" not in asked.value.url
    canvas.settle()
    coloured = """async (canvas) => {
      await new Promise(requestAnimationFrame);
      const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      return data.some((red, i) => i % 4 === 0 && Math.abs(red - data[i + 2]) > 50);
    }"""
    picture = page.get_by_label("The image", exact=True)
    assert picture.evaluate(coloured)
    page.keyboard.press("o")
    assert not picture.evaluate(coloured)
