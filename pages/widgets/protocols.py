"""Judge a batch by a protocol, and save a batch's routine as one."""

from typing import Any

import streamlit as st

from core.analysis.protocol import FRACTION, MEDIAN, Limit, Protocol, figure_words
from core.lab import protocols
from core.lab.results import BatchResults
from core.report.judgements import protocol_text
from pages.session import current_store
from pages.widgets.words import plain, shown_errors

RESTS_ON = {"interval": "the 95% interval", "estimate": "the estimate alone"}


def show_protocol(stored: BatchResults) -> None:
    store, batch = current_store(), stored.batch
    offered = {one.id: one for one in protocols.list_protocols(store, batch.assay)}
    if batch.protocol_id:
        offered.setdefault(batch.protocol_id, protocols.get_protocol(store, batch.protocol_id))
    st.write(
        "A protocol saves this batch's pixel size, channels, samples and models for later "
        "batches, with the limits by which each sample passes or fails."
    )
    if offered:
        choices = [None, *offered]
        chosen = st.columns(2)[0].selectbox(
            "This batch's protocol",
            choices,
            choices.index(batch.protocol_id),
            format_func=lambda number: offered[number].protocol.name if number else "None",
            key=f"protocol {batch.id} {batch.protocol_id}",
        )
        if chosen != batch.protocol_id:
            with shown_errors():
                protocols.apply_protocol(store, batch.id, chosen)
                st.rerun()
        st.caption(plain(protocol_text(stored.results)))
    usual = Protocol("", batch.assay, least_count=200, limits=())
    _edit(stored, offered[batch.protocol_id].protocol if batch.protocol_id else usual)


def _edit(stored: BatchResults, protocol: Protocol) -> None:
    key = f"{stored.batch.id} {stored.batch.protocol_id}"
    with st.container(border=True):
        name, least, check = st.columns([2, 1, 1])
        typed = name.text_input("Name of the protocol", protocol.name, key=f"name {key}")
        rules: dict[str, Any] = {
            "least_count": least.number_input(
                "Least count per sample", 0, None, protocol.least_count, 50, key=f"least {key}"
            ),
            "spot_check": check.number_input(
                "Size of a spot check",
                0,
                None,
                protocol.spot_check,
                10,
                key=f"check {key}",
                help="0 leaves it open.",
            ),
            "limits": _limits(stored, protocol, key),
            "compare": [*protocol.compare, *stored.batch.compare],
        }
        rests, agree = st.columns(2, vertical_alignment="bottom")
        rules["rests_on"] = rests.radio(
            "A verdict rests on",
            RESTS_ON,
            list(RESTS_ON).index(protocol.rests_on),
            RESTS_ON.__getitem__,
            f"rests {key}",
            horizontal=True,
        )
        rules["repeats_must_agree"] = agree.checkbox(
            "Repeat slides must agree", protocol.repeats_must_agree, f"agree {key}"
        )
        if st.button("Save and apply", type="primary"):
            with shown_errors():
                protocols.save_protocol(current_store(), stored.batch.id, typed, rules)
                st.rerun()


def _limits(stored: BatchResults, protocol: Protocol, key: str) -> list[dict[str, Any]]:
    """A row for each limit, and always an empty one more."""
    figures = list(dict.fromkeys([*stored.results.figures, *(one.of for one in protocol.limits)]))
    saved: list[Limit | None] = list(protocol.limits)
    limits: list[dict[str, Any]] = []
    for row in range(len(figures)):
        before = saved[row] if row < len(saved) else None
        what, *ends = st.columns([2, 1, 1])
        figure = what.selectbox(
            "Limit on" if row == 0 else f"Limit {row + 1} on",
            figures,
            figures.index(before.of) if before else 0 if row == 0 else None,
            format_func=figure_words,
            key=f"of {key} {row}",
            placeholder="Nothing more",
        )
        scale, unit = (1, "") if (figure or FRACTION).startswith(MEDIAN) else (100, " (%)")
        limit: dict[str, Any] = {}
        for column, end in zip(ends, ("at_least", "at_most"), strict=True):
            value = getattr(before, end, None)
            value = column.number_input(
                end.replace("_", " ").capitalize() + unit,
                value=None if value is None else scale * float(value),
                key=f"{end} {key} {row}",
                format="%g",
                placeholder="No limit",
            )
            if value is not None:
                limit[end] = round(value / scale, 9)
        if figure and limit:
            limits.append({"of": figure, **limit})
        elif row >= len(saved):
            break
    return limits
