"""The body that every assay's screen shares: fractions, the gallery, and the assay's own panel."""

from functools import partial

import streamlit as st

from core.assays import get_assay
from core.assays.exhibits import Table
from core.lab.labels import lost_labels
from core.lab.results import BatchResults, batch_results
from core.report import judgements, sections
from pages.session import current_store
from pages.widgets.batch import choose_batch, wait_for_analysis
from pages.widgets.classes import edit_classes
from pages.widgets.exhibits import show_exhibits, show_table
from pages.widgets.gallery import show_gallery
from pages.widgets.links import go_button
from pages.widgets.results import show_counts, show_fractions
from pages.widgets.spot_check import show_spot_check
from pages.widgets.tabs import show_tabs, tab_button


def show_assay(name: str) -> None:
    batch = choose_batch(get_assay(name).title, name)
    wait_for_analysis(batch)
    stored = batch_results(current_store(), batch.id)
    tabs = {
        "Results": _show_results,
        "Spot check": show_spot_check,
        "Gallery": show_gallery,
        "Measures": _show_measures,
        "Classes": lambda stored: edit_classes(stored.batch),
    }
    first = "Gallery" if "sample" in st.query_params else None
    show_tabs(name, {title: partial(show, stored) for title, show in tabs.items()}, first)


def _show_results(stored: BatchResults) -> None:
    batch, results = stored.batch, stored.results
    show_fractions(stored)
    unknown = [one for one in results.samples if one.counted and one.estimator.basis == "none"]
    needs_check = bool(unknown) and not results.counts_only
    with st.container(horizontal=True):
        if needs_check and any(one.lacks_abnormal for one in unknown):
            tab_button("Name the expected classes", batch.assay, "Classes", primary=True)
        elif needs_check:
            tab_button("Do a spot check", batch.assay, "Spot check", primary=True)
        go_button("Get the report", "report", primary=not needs_check, batch=batch.id)
        tab_button(f"Label {results.setup.assay.plural}", batch.assay, "Gallery")
        go_button("Check the outlines", "segment", batch=batch.id)
    shown = (
        sections.files_table(results),
        sections.shares_chart(results),
        judgements.shares_table(results),
    )
    show_exhibits(shown, results.colours)
    show_counts(stored)
    if drifted := {one.name: one for one in unknown if one.estimator.drift}:
        name = st.columns(2)[0].selectbox("How a sample differs from the training data", drifted)
        show_exhibits(judgements.drift_charts(results, [drifted[name]]), {}, "drift")
    if lost := lost_labels(current_store(), batch.id):
        rows = tuple((one.image, str(one.x), str(one.y), one.class_name) for one in lost)
        caption = "They are kept, and count again once an object is outlined at their place."
        show_table(
            Table("Labels that lost their objects", ("Image", "x", "y", "Label"), rows, caption)
        )


def _show_measures(stored: BatchResults) -> None:
    results = stored.results
    if results.findings:
        show_exhibits([sections.sizes_table(results), *results.panel], results.colours)
    else:
        st.info("No objects were counted.")
