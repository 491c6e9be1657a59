"""The spot check: fix its size, search two fields for missed objects, then label blind."""

import streamlit as st

from core.lab import spot_checks
from core.lab.gallery import SPOT_CHECK
from core.lab.results import BatchResults
from core.lab.spot_checks import LEAST_SIZE, MOST_SIZE, USUAL_SIZE, StoredCheck
from core.lab.viewing import search_area, view_image
from core.report.judgements import spot_check_text
from pages.session import current_store
from pages.widgets.components import mount
from pages.widgets.gallery import mount_gallery
from pages.widgets.links import go_button
from pages.widgets.results import show_fractions

BLIND = {
    "title": "Spot check",
    "hint": "Press a class's key for every object; one that you cannot judge is debris. The "
    "model's answer and the object's sample are hidden.",
    "empty": "Every drawn object has a label.",
    "finishes": True,
}


def show_spot_check(stored: BatchResults) -> None:
    check = spot_checks.get_check(current_store(), stored.batch.id)
    samples = stored.results.samples
    if check is None:
        _plan(stored)
    elif check.fields:
        _search(stored, check)
    elif any(len(sample.waiting) for sample in samples):
        mount_gallery(stored, SPOT_CHECK, {SPOT_CHECK: BLIND})
    else:
        _finished(stored, check)


def _plan(stored: BatchResults) -> None:
    results = stored.results
    st.write(
        f"Label a few {results.setup.assay.plural} of each sample, drawn at random. That gives a "
        "fraction which holds however wrong the classifier is, and the labels teach the next one."
    )
    usual = (
        max(results.protocol.spot_check, LEAST_SIZE)
        if results.protocol and results.protocol.spot_check
        else USUAL_SIZE
    )
    how, amount = st.columns([1, 1, 1])[:2]
    if (
        how.radio("Fix its size by", ["a count", "the interval's width"], horizontal=True)
        == "a count"
    ):
        size = amount.number_input("Objects per sample", LEAST_SIZE, MOST_SIZE, usual, 10)
    else:
        size = spot_checks.size_for_width(amount.number_input("At most ± points", 2, 25, 10) / 100)
    total = sum(min(size, sample.counted - sample.labelled) for sample in results.samples)
    st.caption(
        f"{size} per sample makes {total:,} labels. The size is fixed now: stopping when the "
        "figure looks right would bias it."
    )
    fields = [] if results.setup.crops else list({image.id for image in stored.images})
    st.button(
        "Start the spot check",
        type="primary",
        disabled=not total,
        on_click=spot_checks.start_spot_check,
        args=(current_store(), stored.batch.id, size, fields),
    )


def _search(stored: BatchResults, check: StoredCheck) -> None:
    store, assay = current_store(), stored.results.setup.assay
    versions = {image.id: image.picture_version for image in stored.images}
    areas = {i: search_area(view_image(store, i).result) for i in check.fields if i in versions}
    st.write(
        f"First, search these random fields. Click each {assay.noun} that has **no outline**: "
        "those that are never found tend to be the abnormal ones."
    )
    fields = [{"image": i, "version": versions[i], "box": box} for i, (box, _) in areas.items()]
    if done := mount("misses", f"misses {stored.batch.id}", {"fields": fields}, "done").done:
        outlined = sum(count for _, count in areas.values())
        misses = dict(zip(areas, done["points"], strict=True))
        spot_checks.record_misses(store, stored.batch.id, misses, outlined)
        st.rerun()


def _finished(stored: BatchResults, check: StoredCheck) -> None:
    batch, size = stored.batch, check.plan.size or 0
    st.success("The spot check is finished.")
    show_fractions(stored)
    st.caption(spot_check_text(stored.results))
    with st.container(horizontal=True):
        go_button("Get the report", "report", primary=True, batch=batch.id)
        go_button("Train on these labels", "train", batch=batch.id)
        if size < MOST_SIZE and any(one.labelled < one.counted for one in stored.results.samples):
            with st.popover("Label more"):
                more = st.number_input(
                    "More objects per sample", 1, MOST_SIZE - size, min(size, MOST_SIZE - size)
                )
                st.caption("The report will say that the spot check was enlarged.")
                enlarged = current_store(), batch.id, size + more
                st.button("Enlarge it", on_click=spot_checks.enlarge_spot_check, args=enlarged)
