"""Report: the samples side by side, and the files to take away."""

from functools import partial

import streamlit as st

from core.lab.opening import current_store
from core.lab.results import batch_results
from core.report import cards, sections
from core.report.downloads import PDF, downloads
from pages.widgets.batch import choose_batch, wait_for_analysis
from pages.widgets.exhibits import show_exhibits
from pages.widgets.results import show_counts, show_fractions
from pages.widgets.words import plain

batch = choose_batch("Report")
wait_for_analysis(batch)
stored = batch_results(current_store(), batch.id)
results = stored.results

with st.container(horizontal=True):
    for download in downloads(results):
        st.download_button(
            download.title,
            partial(download.make, results),
            download.file_for(batch.name),
            download.media_type,
            type="primary" if download is PDF else "secondary",
            on_click="ignore",
        )
show_fractions(stored)
show_exhibits(
    [
        sections.files_table(results),
        sections.left_out_table(results),
        sections.shares_chart(results),
    ],
    results.colours,
)
show_counts(stored)
show_exhibits([sections.sizes_table(results)], results.colours)
if model := results.setup.classifier:
    st.markdown(f"**Classifier: {plain(results.classifier_name)}**")
    st.caption(plain(" ".join(cards.card_text(model.card))))
