"""The batch that a screen is about, and how its analysis is getting on."""

import streamlit as st

from core.assays import get_assay
from core.lab.batches import (
    Batch,
    BatchState,
    batch_state,
    cancel_analysis,
    list_batches,
    resume_analysis,
)
from pages.session import current_store
from pages.widgets.links import go_button
from pages.widgets.words import local_time

POLL_SECONDS = 0.5


def batch_title(batch: Batch) -> str:
    return f"{batch.name} · {local_time(batch.created_at)} · no. {batch.id}"


def remember(batch_id: int) -> None:
    """The session takes the batch to the next screen, and the address through a refresh."""
    st.session_state["batch"] = st.query_params["batch"] = str(batch_id)


def choose_batch(title: str, assay: str | None = None) -> Batch:
    """Head a screen with its title and the choice of batch. With no batch, the screen ends here."""
    batches = {str(batch.id): batch for batch in list_batches(current_store(), assay)}
    heading, choice = st.columns([2, 3], vertical_alignment="bottom")
    heading.title(title, anchor=False)
    if not batches:
        kind = f" of {get_assay(assay).plural}" if assay else ""
        st.info(f"There is no batch{kind} yet. Upload images, or load an example from Home.")
        go_button("Upload images", "upload", primary=True, **({"assay": assay} if assay else {}))
        st.stop()
    wishes = st.query_params.get("batch"), st.session_state.get("batch"), next(iter(batches))
    st.session_state["batch choice"] = next(wish for wish in wishes if wish in batches)
    chosen = choice.selectbox(
        "Batch",
        list(batches),
        format_func=lambda number: batch_title(batches[number]),
        key="batch choice",
        on_change=lambda: remember(st.session_state["batch choice"]),
        label_visibility="collapsed",
    )
    remember(int(chosen))
    return batches[chosen]


def follow_analysis(batch: Batch) -> BatchState:
    """Show an unfinished analysis, and draw the screen again when it ends."""
    state = batch_state(current_store(), batch.id)
    if state.queued:
        _progress(batch.id)
    elif state.stopped:
        st.warning(f"The analysis was stopped after {state.finished:,} of {state.images:,} images.")
        st.button("Analyse the rest", on_click=resume_analysis, args=(current_store(), batch.id))
    return state


def wait_for_analysis(batch: Batch) -> None:
    """End the screen here while images are being analysed, or if there are none."""
    state = follow_analysis(batch)
    if not state.images:
        st.info("This batch has no images.")
        go_button("Upload images", "upload", primary=True, batch=batch.id)
    if state.queued or not state.finished:
        st.stop()


@st.fragment(run_every=POLL_SECONDS)
def _progress(batch_id: int) -> None:
    state = batch_state(current_store(), batch_id)
    if not state.queued:
        st.rerun()
    bar, stop = st.columns([6, 1], vertical_alignment="bottom")
    bar.progress(
        state.finished / state.images, f"Analysing: {state.finished:,} of {state.images:,} images"
    )
    stop.button("Stop", on_click=cancel_analysis, args=(current_store(), batch_id))
