"""The gallery: objects by class, and the queues in which they are labelled."""

from typing import Any

import streamlit as st

from core.lab.classes import present_classes
from core.lab.gallery import QUEUE
from core.lab.opening import TECHNICIAN
from core.lab.results import BatchResults
from pages.session import current_store
from pages.widgets.components import mount
from pages.widgets.links import go_button

TO_LABEL = {
    "title": "To label",
    "hint": "Press a class's key. The least sure objects come first, mixed with random ones; "
    "the model's answer is hidden so that it cannot sway you.",
    "empty": "Every object has a label.",
}


def mount_gallery(stored: BatchResults, view: str, views: dict[str, Any], **more: Any) -> None:
    store, batch = current_store(), stored.batch
    data = {
        "name": f"{batch.id} {batch.created_at} {store.actor.name}",
        "batch": batch.id,
        "revision": sum(image.version for image in stored.images),
        "sample": None,
        "view": view,
        "views": views,
        "classes": [vars(kind) for kind in present_classes(store, batch.assay, batch.id)],
        "readOnly": not store.actor.may(TECHNICIAN),
    }
    mount("gallery", f"gallery {batch.id} {list(views)}", data | more, "finished")


def show_gallery(stored: BatchResults) -> None:
    batch = stored.batch
    if not present_classes(current_store(), batch.assay):
        st.info("Add the classes that you want to tell apart, under Classes.")
        return
    gallery = st.container()
    choice, onwards = st.columns([2, 3], vertical_alignment="bottom")
    names = [sample.name for sample in stored.results.samples]
    wished = st.query_params.get("sample")
    first = names.index(wished) if wished in names else None
    sample = choice.selectbox("Only one sample", names, first, placeholder="All samples")
    with onwards:
        go_button("Train on these labels", "train", batch=batch.id)
    with gallery:
        view = st.query_params.get("view", QUEUE)
        mount_gallery(stored, view, {QUEUE: TO_LABEL}, sample=sample, byClass=True)
