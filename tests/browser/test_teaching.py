"""The gallery and the Train screen."""

import io
import pickle

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.browser import upload
from core.analysis.shipped import starter_path
from core.assays import get_assay
from core.lab.batches import list_batches
from core.lab.classes import list_classes
from core.lab.gallery import gallery_page
from core.lab.housekeeping import delete_batch
from core.lab.results import batch_results
from core.store.database import Store
from tests.helpers import screen_table, settle


@pytest.fixture
def batch(server, sperm_fields):
    return upload(server, "sperm", sperm_fields)


def open_gallery(page, batch):
    page.goto(f"/sperm?batch={batch}&tab=gallery")
    expect(page.locator(".tile")).to_have_count(32)


def stored_labels(server, batch):
    """Class names by place, straight from the data folder."""
    store = Store(server.data)
    results = batch_results(store, batch)
    return {
        f"{item.image}/{item.x}/{item.y}": kind.name
        for kind in list_classes(store, "sperm").values()
        for item in gallery_page(results, str(kind.id), None, 10**6).items
        if item.label
    }


def class_keys(page):
    return {text[1:]: text[0] for text in page.locator(".keys button").all_text_contents()}


def queue(server, batch):
    with server.client() as client:
        page = client.get(f"/api/batches/{batch}/gallery?view=queue&count=1000").json()
    return page["items"]


def test_a_burst_of_200_keys_gives_those_200_labels_after_a_refresh(page, server, batch):
    open_gallery(page, batch)
    places = ["{image}/{x}/{y}".format(**item) for item in queue(server, batch)[:200]]
    keys = class_keys(page)
    names = np.random.default_rng(0).choice(list(keys), 200).tolist()
    page.keyboard.type("".join(keys[name] for name in names))
    page.reload()
    expect(page.get_by_text("200 of")).to_contain_text("All saved")
    assert stored_labels(server, batch) == dict(zip(places, names, strict=True))


def test_labels_made_without_a_connection_arrive_later(page, server, batch):
    open_gallery(page, batch)
    page.route("**/api/labels", lambda route: route.abort())
    page.keyboard.type("121")
    expect(page.get_by_text("Your labels are kept here")).to_be_visible()
    assert stored_labels(server, batch) == {}
    page.goto("about:blank")
    page.unroute("**/api/labels")
    open_gallery(page, batch)
    assert len(stored_labels(server, batch)) == 3


def test_select_many_undo_and_the_field(page, server, batch):
    open_gallery(page, batch)
    tiles, keys = page.locator(".tile"), class_keys(page)
    places = [tile.get_attribute("data-place") for tile in tiles.all()]
    tiles.nth(2).click()
    tiles.nth(5).click(modifiers=["Shift"])
    tiles.nth(9).click(modifiers=["Control"])
    page.keyboard.press(keys["abnormal"])
    tiles.nth(3).click()
    page.keyboard.type(keys["normal"] + "z")
    expect(page.get_by_text("5 of")).to_contain_text("All saved")
    assert stored_labels(server, batch) == {places[n]: "abnormal" for n in (2, 3, 4, 5, 9)}

    page.keyboard.press("f")
    field = page.locator(".preview img[src*=field]")
    expect(field).to_have_js_property("complete", True)
    assert field.evaluate("picture => Math.max(picture.naturalWidth, picture.naturalHeight)") == 720


def test_from_no_labels_to_a_model_to_a_changed_report(page, server, batch):
    for other in list_batches(Store(server.data))[1:]:
        delete_batch(Store(server.data), other.id)
    page.goto(f"/sperm?batch={batch}&tab=classes")
    page.get_by_label("New class").fill("long")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.locator("input[value=long]").first).to_be_visible()
    page.get_by_role("tab", name="Results").click()
    before = screen_table(page, "Abnormal fraction")
    assert set(before["Basis"]) == {"none"}

    # This lab calls the longer half of its heads abnormal, which no starter could know.
    open_gallery(page, batch)
    results = batch_results(Store(server.data), batch)
    objects = results.results.objects.set_index(["image", "object"])
    is_long = objects["length_px"] > objects["length_px"].median()
    images, keys = {image.id: image for image in results.images}, class_keys(page)
    for item in queue(server, batch)[:160]:
        image = images[item["image"]]
        long = is_long[image.name, image.result.mask.at(item["x"], item["y"])]
        page.keyboard.press(keys["long" if long else "normal"])
    expect(page.get_by_text("160 of")).to_contain_text("All saved")

    page.get_by_role("button", name="Train on these labels").click()
    expect(page.get_by_text("so left out: abnormal")).to_be_visible()
    page.get_by_role("button", name="Train", exact=True).click()
    cell = page.get_by_role("button", name="Labelled long, called long")
    cell.click()
    expect(page.locator(".tally-pictures img")).to_have_count(int(cell.text_content()))
    page.get_by_role("button", name="Re-score it").click()
    page.get_by_role("button", name="Get the report").click()
    expect(page.get_by_text("Classifier: Version")).to_be_visible()
    after = screen_table(page, "Abnormal fraction").set_index("Sample")
    assert set(after["Basis"]) == {"model"}
    for sample, truth in is_long.groupby(objects["sample"]).mean().items():
        low, high = (
            float(end.strip("%")) for end in after.loc[sample, "95% interval"].split(" to ")
        )
        assert low <= 100 * truth <= high


def test_sorted_crops_of_one_class_and_foreign_model_files_get_messages(page, tmp_path):
    (tmp_path / "sorted" / "normal").mkdir(parents=True)
    for number in range(3):
        pixels = np.pad(np.full((20 + number, 24), 200, np.uint8), 12)
        Image.fromarray(pixels).save(tmp_path / "sorted" / "normal" / f"{number}.png")
    page.goto("/train?assay=nuclei")
    page.get_by_text("Upload a folder of sorted crops").click()
    page.locator("input[name=folder]").set_input_files(tmp_path / "sorted")
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.get_by_text("Only “normal” has labels")).to_be_visible()

    page.get_by_text("Import a model file").click()
    foreign = {
        "for the sperm assay, not for nuclei": starter_path(get_assay("sperm")).read_bytes(),
        "not a Microtally model file": pickle.dumps(io.BytesIO()),
    }
    for message, content in foreign.items():
        file = {"name": "x.model", "mimeType": "application/octet-stream", "buffer": content}
        with page.expect_response("**/upload_file/**"):
            page.get_by_test_id("stFileUploaderDropzoneInput").set_input_files(file)
        settle(page)
        page.get_by_role("button", name="Import", exact=True).click()
        expect(page.get_by_text(message)).to_be_visible()
