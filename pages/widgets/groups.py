"""Put samples into groups, by typing or from a table, and compare the groups."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from core.analysis.protocol import FRACTION, figure_words
from core.analysis.sample_table import Placing, SampleTable, typed_table
from core.lab.grouping import import_sample_table, set_compared, set_sample_table
from core.lab.results import BatchResults
from core.report import judgements
from pages.session import current_store
from pages.widgets.exhibits import show_exhibits
from pages.widgets.words import shown_errors


def show_groups(stored: BatchResults) -> None:
    results, batch = stored.results, stored.batch
    table = results.table
    if len(table.groups) > 1:
        _choose(stored)
        show_exhibits(judgements.comparison_tables(results), {})
    else:
        st.write("Type each sample's group into the table to compare the groups with the control.")
    show_exhibits([judgements.repeats_table(results)], {})

    names = [sample.name for sample in results.samples]
    rows = [(name, *vars(table.samples.get(name, Placing())).values()) for name in names]
    with st.form(f"groups {batch.id} {hash(tuple(rows))}", border=False):
        edited = st.data_editor(
            pd.DataFrame(rows, columns=["Sample", "Group", "Replicate", "Repeat of"]),
            hide_index=True,
            placeholder="",
            disabled=["Sample"],
            column_config={
                "Replicate": st.column_config.TextColumn(
                    help="Samples with the same replicate are paired."
                ),
                "Repeat of": st.column_config.SelectboxColumn(
                    options=["", *names], help="The sample of which this is a second slide."
                ),
            },
        )
        if st.form_submit_button("Save the groups", type="primary"):
            with shown_errors():
                typed = typed_table(edited.fillna("").itertuples(index=False))
                set_sample_table(
                    current_store(), batch.id, replace(typed, files=table.files, order=table.order)
                )
                st.rerun()
    upload_sample_table(batch.id)


def upload_sample_table(batch_id: int) -> None:
    with (
        st.expander("Use a sample table"),
        st.form("sample table", clear_on_submit=True, border=False),
    ):
        file = st.file_uploader(
            "A CSV file with the column sample, and any of file, group, replicate and repeat\\_of"
        )
        with st.container(horizontal=True):
            use, forget = st.form_submit_button("Use it"), st.form_submit_button("Use no table")
        with shown_errors():
            if use and file:
                import_sample_table(current_store(), batch_id, file.name, file.getvalue())
                st.rerun()
            if forget:
                set_sample_table(current_store(), batch_id, SampleTable())
                st.rerun()


def _choose(stored: BatchResults) -> None:
    store, batch, table = current_store(), stored.batch, stored.results.table
    left, right = st.columns(2)
    control = left.selectbox("Control", table.groups, key=f"control {batch.id} {table.groups}")
    others = [figure for figure in stored.results.figures if figure != FRACTION]
    before = [figure for figure in batch.compare if figure in others]
    figures = right.multiselect(
        "Also compare", others, before, format_func=figure_words, key=f"compare {batch.id} {before}"
    )
    with shown_errors():
        if control != table.groups[0]:
            set_sample_table(store, batch.id, replace(table, order=(control,)))
            st.rerun()
        if figures != before:
            set_compared(store, batch.id, figures)
            st.rerun()
