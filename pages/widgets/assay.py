"""The body that every assay's screen shares: fractions, the gallery, and the assay's own panel."""

import streamlit as st

from core.assays import get_assay
from core.assays.exhibits import Table
from core.lab.classes import list_classes
from core.lab.gallery import QUEUE
from core.lab.labels import lost_labels
from core.lab.opening import current_store
from core.lab.results import BatchResults, batch_results
from core.report import sections
from pages.widgets.batch import choose_batch, wait_for_analysis
from pages.widgets.classes import edit_classes
from pages.widgets.components import mount
from pages.widgets.exhibits import show_exhibits, show_table
from pages.widgets.links import go_button
from pages.widgets.results import show_counts, show_fractions

TABS = {"results": "Results", "gallery": "Gallery", "measures": "Measures", "classes": "Classes"}
VIEWS = {
    QUEUE: {
        "title": "To label",
        "hint": "Press a class's key. The least sure objects come first, mixed with random ones; "
        "the model's answer is hidden so that it cannot sway you.",
        "empty": "Every object has a label.",
    }
}


def show_assay(name: str) -> None:
    assay = get_assay(name)
    batch = choose_batch(assay.title, name)
    wait_for_analysis(batch)
    stored = batch_results(current_store(), batch.id)
    results = stored.results
    classes = [
        one for one in list_classes(current_store(), name, batch.id).values() if not one.removed
    ]

    asked = "gallery" if "sample" in st.query_params else "results"
    st.session_state.setdefault("tab", TABS.get(st.query_params.get("tab", asked), TABS[asked]))
    tabs = dict(zip(TABS, st.tabs(list(TABS.values()), key="tab", on_change="rerun"), strict=True))
    # Only the open tab is drawn, and the address remembers which it is.
    st.query_params["tab"] = shown = next(key for key, tab in tabs.items() if tab.open)
    with tabs[shown]:
        if shown == "results":
            _show_results(stored)
        elif shown == "gallery":
            _show_gallery(stored, [vars(kind) for kind in classes])
        elif shown == "classes":
            edit_classes(batch, classes)
        elif findings := results.findings:
            show_exhibits([sections.sizes_table(results), *assay.panel(findings)], results.colours)
        else:
            st.info("No objects were counted.")


def _show_results(stored: BatchResults) -> None:
    batch, results = stored.batch, stored.results
    show_fractions(stored)
    with st.container(horizontal=True):
        go_button("Get the report", "report", primary=True, batch=batch.id)
        st.button(
            f"Label {results.setup.assay.plural}",
            on_click=lambda: st.session_state.update(tab=TABS["gallery"]),
        )
        go_button("Check the outlines", "segment", batch=batch.id)
    show_table(sections.files_table(results))
    show_exhibits([sections.shares_chart(results)], results.colours)
    show_counts(stored)
    if lost := lost_labels(current_store(), batch.id):
        rows = tuple((one.image, str(one.x), str(one.y), one.class_name) for one in lost)
        caption = "They are kept, and count again once an object is outlined at their place."
        show_table(
            Table("Labels that lost their objects", ("Image", "x", "y", "Label"), rows, caption)
        )


def _show_gallery(stored: BatchResults, classes: list[dict[str, object]]) -> None:
    batch = stored.batch
    if not classes:
        st.info("Add the classes that you want to tell apart, under Classes.")
        return
    gallery = st.container()
    choice, onwards = st.columns([2, 3], vertical_alignment="bottom")
    names = list(dict.fromkeys(image.sample for image in stored.images))
    wished = st.query_params.get("sample")
    sample = choice.selectbox(
        "Only one sample",
        names,
        names.index(wished) if wished in names else None,
        placeholder="All samples",
    )
    with onwards:
        go_button("Train on these labels", "train", batch=batch.id)
    data = {
        "name": f"{batch.id} {batch.created_at}",
        "batch": batch.id,
        "revision": sum(image.version for image in stored.images),
        "sample": sample,
        "view": st.query_params.get("view", QUEUE),
        "views": VIEWS,
        "classes": classes,
        "byClass": True,
    }
    with gallery:
        mount("gallery", f"gallery {batch.id}", data)
