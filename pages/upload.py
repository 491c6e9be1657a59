"""Upload: files or a folder into a new batch or an old one, and what makes a sample."""

from collections import Counter
from typing import Any

import streamlit as st

from core.analysis.naming import offered_rules, split_colours
from core.analysis.sample_result import reading_notes
from core.assays import ASSAY_NAMES, get_assay
from core.assays.exhibits import Table
from core.lab.batches import (
    Batch,
    Settings,
    last_settings,
    list_batches,
    reanalyse,
)
from core.lab.grouping import set_sample_rule
from core.lab.protocols import get_protocol, list_protocols
from core.lab.results import batch_results, image_names
from core.report.sections import files_table, pixel_size_text
from pages.session import current_store
from pages.widgets.batch import batch_title, follow_analysis, remember
from pages.widgets.components import mount
from pages.widgets.exhibits import show_table
from pages.widgets.groups import upload_sample_table
from pages.widgets.links import go_button
from pages.widgets.words import plain, shown_errors

NEW = "new"
store = current_store()


def imaging_inputs(settings: Settings, key: str) -> dict[str, Any]:
    size, *columns = st.columns(3)
    um_per_px = size.number_input(
        "Pixel size in µm",
        min_value=0.0001,
        value=settings.um_per_px,
        format="%.4f",
        placeholder="As the files say",
        help="Without one, here or in the files, sizes are given in pixels.",
        key=f"size {key}",
    )
    named = "A channel's name, or its number from 1."
    channel = columns[0].text_input(
        "Channel for outlines",
        settings.channel or "",
        placeholder="All",
        help=named,
        key=f"channel {key}",
    )
    found = {"um_per_px": um_per_px, "channel": channel.strip() or None}
    if get_assay(settings.assay).needs_colour:
        label, before = "Channels of red, green and blue", ",".join(settings.colours)
        typed = columns[1].text_input(
            label,
            before,
            placeholder="In the file's order",
            help="Such as 2,1,3.",
            key=f"colours {key}",
        )
        return found | {"colours": split_colours(typed)}
    label, before = "Channel for classes", settings.class_channel or ""
    typed = columns[1].text_input(
        label, before, placeholder="The same", help=f"{named} Or: all.", key=f"class channel {key}"
    )
    return found | {"class_channel": typed.strip() or None}


def ask_settings() -> dict[str, Any]:
    wished = st.query_params.get("assay") or last_settings(store).assay
    assay = st.radio(
        "What do the images show?",
        ASSAY_NAMES,
        index=ASSAY_NAMES.index(wished) if wished in ASSAY_NAMES else 0,
        format_func=lambda name: get_assay(name).title,
        horizontal=True,
    )
    left, right = st.columns(2)
    name = left.text_input("Name of the batch", placeholder="That of the folder")
    last = last_settings(store, assay)
    if offered := {one.id: one.protocol.name for one in list_protocols(store, assay)}:
        before = (
            last.protocol_id and get_protocol(store, last.protocol_id).protocol.name
            if isinstance(last, Batch)
            else None
        )
        usual = next((n for n, title in enumerate(offered.values()) if title == before), None)
        hint = "None: the settings below"
        if protocol := right.selectbox(
            "Protocol", offered, usual, offered.__getitem__, placeholder=hint
        ):
            return {"name": name, "assay": assay, "protocol": protocol}
    imaging = imaging_inputs(last, assay)
    crops = st.checkbox(f"Each file shows just one {get_assay(assay).noun}, near its centre")
    return vars(Settings(name, assay, "crops" if crops else "fields", **imaging))


def show_samples(batch: Batch) -> None:
    rules = offered_rules(image_names(store, batch.id))
    rules.setdefault(batch.sample_rule, "As chosen before")
    st.selectbox(
        "What makes a sample?",
        rules,
        index=list(rules).index(batch.sample_rule),
        format_func=rules.__getitem__,
        key=(key := f"rule {batch.id}"),
        on_change=lambda: set_sample_rule(store, batch.id, st.session_state[key]),
        help="A sample is one animal, patient or well. Each gets its own fraction.",
    )
    results = batch_results(store, batch.id).results
    objects: Counter[str] = Counter()
    first: dict[str, str] = {}
    for image in results.images:
        objects[image.sample] += len(image.result.ids)
        first.setdefault(image.sample, image.name)
    rows = tuple(
        (one.name, f"{one.images:,}", f"{objects[one.name]:,}", first.get(one.name, ""))
        for one in results.samples
    )
    show_table(Table("Samples", ("Sample", "Images", "Objects found", "First image"), rows))
    show_table(files_table(results))
    st.caption(plain(" ".join([pixel_size_text(results), *reading_notes(results.images)])))
    upload_sample_table(batch.id)


def change_settings(batch: Batch) -> None:
    with (
        st.expander("Change the pixel size or channels"),
        st.form(f"settings {batch.id}", border=False),
    ):
        imaging = imaging_inputs(batch, str(batch.id))
        if st.form_submit_button("Analyse again"):
            with shown_errors():
                reanalyse(store, batch.id, **imaging)
                st.rerun()


batches = {str(one.id): one for one in list_batches(store) if one.truth is None}
heading, choice = st.columns([2, 3], vertical_alignment="bottom")
heading.title("Upload", anchor=False)
batch = batches.get(st.query_params.get("batch", NEW))
st.session_state["target"] = str(batch.id) if batch else NEW
choice.selectbox(
    "Upload into",
    [NEW, *batches],
    format_func=lambda key: (
        "Into a new batch" if key == NEW else f"Into {batch_title(batches[key])}"
    ),
    key="target",
    on_change=lambda: st.query_params.update(batch=st.session_state["target"]),
    label_visibility="collapsed",
)

with st.container():
    target = {"batch": batch.id} if batch else {"settings": ask_settings()}
words = {
    "prompt": "Drop more images here" if batch else "Drop a folder, images or a ZIP file here",
    "hint": "Best with one subfolder per sample. The analysis starts by itself.",
}
if stored := mount("drop", "drop", target | words, "stored").stored:
    remember(stored["batch"])
    st.rerun()

if batch:
    state = follow_analysis(batch)
    if state.finished and not state.queued:
        with st.container(horizontal=True):
            go_button("See the results", batch.assay, primary=True, batch=batch.id)
            go_button("Check the outlines", "segment", batch=batch.id)
        show_samples(batch)
    change_settings(batch)
