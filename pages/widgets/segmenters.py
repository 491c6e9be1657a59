"""An assay's segmenters: their cards, and which one a batch uses."""

import streamlit as st

from core.analysis.sources import MODEL_SUFFIX
from core.lab import segmenters
from core.lab.batches import Batch, reanalyse
from core.lab.brush import CAREFUL, latest_careful
from core.lab.models import StoredModel
from core.lab.training import cancel_training
from core.segment.taught import INSTANT
from pages.session import current_store
from pages.widgets.batch import POLL_SECONDS
from pages.widgets.words import local_time, plain, shown_errors

UNTRAINED = 0
KINDS = {INSTANT: "instant", CAREFUL: "careful"}


def follow_careful(batch: Batch) -> None:
    """Show a careful segmenter's training and, to whoever watched it, how it ended."""
    store = current_store()
    if (job := latest_careful(store, batch.id)) is None:
        return
    if job.under_way:
        st.session_state["careful job"] = job.id
        _progress(batch)
    elif st.session_state.get("careful job") != job.id:
        return
    elif job.state == "failed":
        st.error(plain(job.message))
    elif job.model_id and job.model_id != batch.segmenter_id:
        with st.container(horizontal=True, vertical_alignment="center"):
            name = segmenters.segmenter_name(store, job.model_id)
            st.markdown(f"The careful segmenter is saved as **{name}**.", width="content")
            st.button("Apply it", type="primary", on_click=_apply, args=(batch, job.model_id))
            st.button("Not now", on_click=st.session_state.pop, args=("careful job", None))


def show_segmenters(batch: Batch) -> None:
    store, in_use = current_store(), batch.segmenter_id or UNTRAINED
    stored = {one.id: one for one in segmenters.list_segmenters(store, batch.assay)}
    default = segmenters.default_segmenter(store, batch.assay) or UNTRAINED
    options = [*stored, UNTRAINED]

    def title(number: int) -> str:
        name = stored[number].name if number else "Untrained"
        return name + " · in use here" * (number == in_use) + " · default" * (number == default)

    st.subheader("Segmenters", anchor="segmenters")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        imported = st.session_state.get("imported segmenter")
        chosen = st.selectbox(
            "Segmenter",
            options,
            options.index(imported if imported in stored else in_use),
            format_func=title,
            key=f"segmenter {batch.id} {in_use} {imported}",
            label_visibility="collapsed",
            width=340,
        )
        st.button(
            "Apply to this batch",
            disabled=chosen == in_use,
            help="The images are outlined again. Corrections and labels are kept.",
            on_click=_apply,
            args=(batch, chosen or None),
        )
        st.button(
            "Make it the default",
            disabled=chosen == default,
            help="New batches of this assay get the default. Earlier ones keep their segmenter.",
            on_click=segmenters.set_default_segmenter,
            args=(store, batch.assay, chosen or None),
        )
        if chosen:
            name = f"{batch.assay}-segmenter-{stored[chosen].version}{MODEL_SUFFIX}"
            st.download_button("Export", stored[chosen].path.read_bytes, name, on_click="ignore")
    lines = _card(stored[chosen]) if chosen else ["It comes with the assay, and needs no strokes."]
    st.markdown("\n".join(f"- {plain(line)}" for line in lines))
    with (
        st.expander("Import a segmenter file"),
        st.form("import segmenter", clear_on_submit=True, border=False),
    ):
        file = st.file_uploader("One that Microtally exported, or that train-segmenter wrote")
        if st.form_submit_button("Import") and file:
            with shown_errors():
                added = segmenters.import_segmenter(store, batch.assay, file.name, file.getvalue())
                st.session_state["imported segmenter"] = added
                st.rerun()


def _apply(batch: Batch, model_id: int | None) -> None:
    for key in ("careful job", "imported segmenter"):
        st.session_state.pop(key, None)
    reanalyse(current_store(), batch.id, segmenter_id=model_id)


def _card(stored: StoredModel) -> list[str]:
    model = segmenters.open_segmenter(stored)
    card, segmenter = model.card, model.segmenter
    kind = f"{KINDS[segmenter.method]}, " if segmenter.method in KINDS else ""
    scale = segmenter.um_per_px
    size = f"{segmenter.object_px * (scale or 1):,.0f} {'µm' if scale else 'pixels'}"
    return [
        f"Added {local_time(stored.created_at)} ({kind}method {segmenter.method}).",
        f"Learned from: {card.origin}, {card.images:,} image{'s' * (card.images != 1)}.",
        f"It looks for {'regions' if segmenter.regions else f'objects about {size} across'}, "
        f"in {', '.join(segmenter.channel_names)}.",
        " ".join([card.verdict, *card.cautions]),
    ]


@st.fragment(run_every=POLL_SECONDS)
def _progress(batch: Batch) -> None:
    job = latest_careful(current_store(), batch.id)
    if job is None or not job.under_way:
        st.rerun()
    bar, stop = st.columns([6, 1], vertical_alignment="bottom")
    bar.progress(job.progress, plain(f"Careful segmenter: {job.message or 'waiting to start'}"))
    stop.button("Cancel", on_click=cancel_training, args=(current_store(), job.id))
