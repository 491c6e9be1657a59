"""A batch's results, with each number leading to the objects behind it."""

import streamlit as st

from core.lab.results import BatchResults
from core.report import sections
from pages.widgets.exhibits import show_table
from pages.widgets.links import address
from pages.widgets.words import plain

#: More notes than this go into a table.
FEW_NOTES = 2


def show_fractions(batch: BatchResults) -> None:
    results = batch.results
    table = sections.main_table(results)

    def link(row: int, column: int) -> str | None:
        page = {"Counted": batch.batch.assay, "Excluded": "segment", "Images": "segment"}
        name = batch.batch.assay if column == 0 else page.get(table.header[column])
        return name and address(name, batch=batch.batch.id, sample=results.samples[row].name)

    show_table(table, link)
    notes = sections.notes_table(results)
    if notes and len(notes.rows) <= FEW_NOTES:
        for samples, note in notes.rows:
            st.info(f"**{plain(samples)}:** {plain(note)}")
    else:
        show_table(notes)


def show_counts(batch: BatchResults) -> None:
    def link(row: int, column: int) -> str | None:
        if not 0 < column <= len(batch.classes):
            return None
        sample, view = batch.results.samples[row].name, batch.classes[column - 1].id
        return address(batch.batch.assay, batch=batch.batch.id, sample=sample, view=view)

    show_table(sections.counts_table(batch.results), link)
