"""An assay's classifiers side by side, and one of them in full."""

import numpy as np
import streamlit as st

from core.analysis.card import Card
from core.analysis.model import Model
from core.analysis.sources import MODEL_SUFFIX
from core.assays.exhibits import Table
from core.assays.recipe import Assay
from core.lab import models
from core.lab.batches import list_batches, reanalyse
from core.lab.models import StoredModel
from core.lab.training import held_out_places
from core.report import cards
from core.report.sections import UNKNOWN, limits, percent
from pages.session import current_store
from pages.widgets.batch import batch_title
from pages.widgets.components import mount
from pages.widgets.exhibits import show_exhibits, show_figures, show_table
from pages.widgets.links import go_to
from pages.widgets.words import local_time, plain, shown_errors

MOST_SHOWN = 120


def show_versions(assay: Assay) -> None:
    store = current_store()
    default = models.default_classifier(store, assay.name)
    stored = {str(one.id): one for one in models.list_models(store, assay.name)}
    loaded = {key: models.named_classifier(store, one) for key, one in stored.items()}
    if stored:
        st.divider()
        wished = st.query_params.get("model")
        st.session_state["model"] = wished if wished in stored else next(iter(stored))
        key = st.columns([2, 3])[0].selectbox(
            "Classifier",
            stored,
            format_func=lambda key: stored[key].name + " (default)" * (stored[key].id == default),
            key="model",
            on_change=lambda: st.query_params.update(model=st.session_state["model"]),
        )
        _show_model(assay, stored[key], loaded[key], stored[key].id == default)
        rows = tuple(
            _summary(one, loaded[key].card, one.id == default) for key, one in stored.items()
        )
        header = "Version", "Made", "Labels", "Held-out accuracy", "95% interval", "Commonest class"
        caption = (
            "Each was tested on its own labels, so compare only versions taught on like images."
        )
        show_table(Table("Versions", header, rows, caption))
    with st.expander("Import a model file"), st.form("import", clear_on_submit=True, border=False):
        file = st.file_uploader("A classifier that Microtally exported")
        if st.form_submit_button("Import") and file:
            with shown_errors():
                added = models.import_classifier(store, assay.name, file.name, file.getvalue())
                st.query_params["model"] = str(added)
                st.rerun()


def _summary(stored: StoredModel, card: Card, default: bool) -> tuple[str, ...]:
    figures = (UNKNOWN,) * 4
    if card.confusion:
        rates = percent(card.accuracy), limits(card.accuracy_interval), percent(card.baseline)
        figures = (f"{sum(card.labels):,}", *rates)
    name = stored.name + " (default)" * default + ": no use" * card.useless
    return name, local_time(stored.created_at), *figures


def _show_model(assay: Assay, stored: StoredModel, model: Model, default: bool) -> None:
    card = model.card
    origin, verdict, *cautions = cards.card_text(card)
    (st.error if card.useless else st.success if card.confusion else st.info)(plain(verdict))
    st.markdown("\n".join(f"- {plain(line)}" for line in (origin, *cautions, card.outlook) if line))
    _offer_uses(assay, stored, card, default)
    if card.confusion:
        _confusion(stored, model)
        shown = [
            cards.rates_table(card),
            cards.methods_table(card, assay),
            cards.learning_curve(card),
        ]
        show_exhibits(shown, {})


def _offer_uses(assay: Assay, stored: StoredModel, card: Card, default: bool) -> None:
    store = current_store()
    batches = {one.id: one for one in list_batches(store, assay.name)}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if batches:
            current = [str(number) for number in batches].count(st.session_state.get("batch", ""))
            number = st.selectbox(
                "Batch to re-score",
                batches,
                list(batches).index(int(st.session_state["batch"])) if current else 0,
                format_func=lambda number: batch_title(batches[number]),
                width=420,
            )
            if st.button(
                "Re-score it",
                type="secondary" if card.useless else "primary",
                disabled=batches[number].classifier_id == stored.id,
            ):
                reanalyse(store, number, classifier_id=stored.id)
                go_to(assay.name, batch=number)
        st.button(
            "Make it the default",
            disabled=default,
            help="New batches get the default. Earlier ones keep their classifier.",
            on_click=models.make_default,
            args=(store, stored.id),
        )
        name = f"{assay.name}-{stored.name.lower().replace(' ', '-')}{MODEL_SUFFIX}"
        st.download_button(
            "Export", lambda: models.export_classifier(store, stored), name, on_click="ignore"
        )


@st.fragment
def _confusion(stored: StoredModel, model: Model) -> None:
    """Each cell opens its objects, if their images are here."""
    card, places = model.card, held_out_places(current_store(), stored.id)
    table = cards.confusion_table(card)
    if not places or model.held_out is None:
        show_table(table)
        return
    st.markdown(f"**{table.title}**")
    data = {"classes": [kind.name for kind in card.classes], "counts": card.confusion}
    cell = mount("matrix", f"matrix {stored.id}", data, "cell").cell
    st.caption(f"{table.caption} Click a number to see its objects.")
    if cell:
        label, answer = cell
        held_out = model.held_out
        rows = np.flatnonzero(
            (held_out.truth == label) & (held_out.probabilities.argmax(1) == answer)
        )
        names = data["classes"]
        more = f" The first {MOST_SHOWN} are shown." * (len(rows) > MOST_SHOWN)
        st.markdown(plain(f"Labelled {names[label]}, and the model said {names[answer]}.{more}"))
        show_figures(
            [
                (
                    "api/images/{}/crop?x={}&y={}".format(*places[row]) + f"&v={model.fingerprint}",
                    f"{held_out.probabilities[row, answer]:.0%} sure",
                )
                for row in rows[:MOST_SHOWN]
            ]
        )
