"""Home: the batches and their state, and examples to try."""

import streamlit as st

from core.assays import ASSAY_NAMES, get_assay
from core.assays.exhibits import Table
from core.lab.batches import BatchState, batch_states, list_batches
from core.lab.housekeeping import delete_batch, restore_batch
from core.lab.labels import count_labels
from core.lab.opening import TECHNICIAN
from core.lab.uploads import load_example
from pages.session import current_store
from pages.widgets.batch import batch_title
from pages.widgets.exhibits import show_table
from pages.widgets.links import address, go_button, go_to
from pages.widgets.words import local_time

REFRESH_SECONDS = 2
store = current_store()


def state_words(state: BatchState) -> str:
    if state.queued or state.stopped:
        return (
            f"{'Analysing' if state.queued else 'Stopped'}: {state.finished:,} of {state.images:,}"
        )
    if not state.images:
        return "Empty"
    return f"Done; {state.refused:,} refused" if state.refused else "Done"


def show_batches() -> None:
    store = current_store()
    batches, states, labels = list_batches(store), batch_states(store), count_labels(store)
    rows = tuple(
        (
            *(batch.name, get_assay(batch.assay).title, local_time(batch.created_at)),
            f"{states.get(batch.id, BatchState()).images:,}",
            f"{labels[batch.id].total():,}",
            state_words(states.get(batch.id, BatchState())),
            "Add images" * (store.actor.may(TECHNICIAN) and batch.truth is None),
            "Report",
        )
        for batch in batches
    )

    def link(row: int, column: int) -> str | None:
        page = {0: batches[row].assay, 6: "upload", 7: "report"}.get(column)
        return page and address(page, batch=batches[row].id)

    header = "Batch", "Assay", "Uploaded", "Images", "Labels", "State", "", ""
    show_table(Table("Batches", header, rows) if rows else None, link)


def offer_bin() -> None:
    actions = {
        "Delete": (list_batches(store), delete_batch),
        "Bring back": (list_batches(store, deleted=True), restore_batch),
    }
    if not any(batches for batches, _ in actions.values()):
        return
    with st.expander("Delete a batch, or bring one back"):
        st.caption("A deleted batch stays in the bin until an admin empties it.")
        for verb, (batches, action) in actions.items():
            titles = {batch.id: batch_title(batch) for batch in batches}
            with st.container(horizontal=True, vertical_alignment="bottom"):
                chosen = st.selectbox(
                    f"Batch to {verb.lower()}", titles, None, titles.__getitem__, width=480
                )
                st.button(verb, disabled=not chosen, on_click=action, args=(store, chosen))


st.title("Microtally", anchor=False)
st.write(
    "Upload microscope images and get each sample's abnormal fraction, how sure that figure is, "
    "and the objects that it rests on."
)
if store.actor.may(TECHNICIAN):
    go_button("Upload images", "upload", primary=True)
    st.markdown("**Or try an example:** generated images, whose truth is known.")
    with st.container(horizontal=True):
        for assay in map(get_assay, ASSAY_NAMES):
            if st.button(f"{assay.title} example"):
                with st.spinner("Drawing the images…"):
                    go_to(assay.name, batch=load_example(store, assay.name))

busy = any(state.queued for state in batch_states(store).values())
st.fragment(show_batches, run_every=REFRESH_SECONDS if busy else None)()
if store.actor.may(TECHNICIAN):
    offer_bin()
