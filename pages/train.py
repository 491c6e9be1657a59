"""Train: from labels to a classifier, with a true account of how good it is."""

import streamlit as st

from core.analysis.training import AUTO
from core.assays import ASSAY_NAMES, get_assay
from core.assays.recipe import Assay
from core.lab.batches import Settings, list_batches
from core.lab.classes import present_classes
from core.lab.labels import count_labels
from core.lab.training import cancel_training, latest_training, start_training
from pages.session import current_store
from pages.widgets.batch import POLL_SECONDS, batch_title
from pages.widgets.components import mount
from pages.widgets.links import go_button
from pages.widgets.versions import show_versions
from pages.widgets.words import plain, shown_errors

store = current_store()


def choose_assay() -> Assay:
    batches = {str(batch.id): batch.assay for batch in list_batches(store)}
    wishes = (
        st.query_params.get("assay"),
        batches.get(st.query_params.get("batch") or st.session_state.get("batch", "")),
        *batches.values(),
    )
    names = [name for name in ASSAY_NAMES if get_assay(name).methods]
    heading, choice = st.columns([2, 3], vertical_alignment="bottom")
    heading.title("Train", anchor=False)
    st.session_state["assay"] = next(name for name in (*wishes, *names) if name in names)
    name = choice.selectbox(
        "Assay",
        names,
        format_func=lambda name: get_assay(name).title,
        key="assay",
        on_change=lambda: st.query_params.update(assay=st.session_state["assay"]),
        label_visibility="collapsed",
    )
    st.query_params["assay"] = name
    return get_assay(name)


def order_training(assay: Assay) -> None:
    counts = count_labels(store)
    batches = {batch.id: batch for batch in list_batches(store, assay.name) if counts[batch.id]}
    chosen: list[int] = []
    if batches:
        # Generated images would spoil a model for real ones.
        real = [number for number, batch in batches.items() if batch.truth is None]
        chosen = st.multiselect(
            "Learn from the labels in",
            batches,
            real or list(batches),
            format_func=lambda number: batch_title(batches[number]),
            key=f"batches {list(batches)}",
        )
        classes = present_classes(store, assay.name)
        totals = {kind.name: sum(counts[number][kind.id] for number in chosen) for kind in classes}
        have = ", ".join(f"{total:,} {name}" for name, total in totals.items() if total)
        lack = ", ".join(name for name, total in totals.items() if not total)
        st.caption(
            plain(f"Labels: {have or 'none'}." + f" No labels, so left out: {lack}." * bool(lack))
        )
    else:
        st.info(f"No {assay.plural} are labelled yet. Label some, or upload sorted crops.")
        go_button(f"Label {assay.plural}", assay.name, primary=True, tab="gallery")

    with st.expander("Upload a folder of sorted crops"):
        data = {
            "settings": vars(Settings("", assay.name, "sorted crops")),
            "prompt": "Drop a folder with one subfolder per class",
            "hint": "Each file shows one object. A class called normal is normal and debris is "
            "ignored. An optional groups.csv (file,group) keeps a donor's files together.",
            "folderOnly": True,
        }
        mount("drop", f"crops {assay.name}", data, "stored")
    if batches:
        titles = {AUTO: "Try several and keep the best"} | {m.name: m.title for m in assay.methods}
        with st.container(horizontal=True):
            pressed = st.button("Train", type="primary")
            method = st.popover("Advanced").selectbox(
                "Method", titles, format_func=titles.__getitem__
            )
        if pressed:
            with shown_errors():
                start_training(store, assay.name, chosen, method)
                st.rerun()


@st.fragment(run_every=POLL_SECONDS)
def follow_training(assay: Assay) -> None:
    job = latest_training(store, assay.name)
    if job is None or not job.under_way:
        st.query_params.pop("model", None)
        st.rerun()
    bar, stop = st.columns([6, 1], vertical_alignment="bottom")
    bar.progress(job.progress, plain(job.message or "Starting"))
    stop.button("Cancel", on_click=cancel_training, args=(store, job.id))


assay = choose_assay()
latest = latest_training(store, assay.name)
# One block, so that what follows keeps its place, and so its state, whatever is shown here.
with st.container():
    if latest and latest.under_way:
        follow_training(assay)
    else:
        if latest and latest.state == "failed":
            st.error(plain(latest.message))
        elif latest and latest.state == "cancelled":
            st.caption("The last training was cancelled; no model was made.")
        order_training(assay)
show_versions(assay)
