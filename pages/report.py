"""Report: samples and groups side by side, verdicts, releases, and the files to take away."""

from functools import partial

import streamlit as st

from core.lab.releases import draft, list_releases
from core.lab.results import BatchResults, batch_results
from core.report import cards, judgements, sections
from core.report.downloads import PDF, downloads, file_name
from pages.session import current_store
from pages.widgets.batch import choose_batch, follow_analysis
from pages.widgets.exhibits import show_exhibits
from pages.widgets.groups import show_groups
from pages.widgets.protocols import show_protocol
from pages.widgets.releases import show_release, show_releases
from pages.widgets.results import show_counts, show_fractions
from pages.widgets.tabs import show_tabs
from pages.widgets.words import plain


def show_report(stored: BatchResults) -> None:
    results = stored.results
    with st.container(horizontal=True):
        for download in downloads(results):
            st.download_button(
                download.title,
                partial(download.make, draft(current_store(), results)),
                file_name(stored.batch.name, download.file),
                download.media_type,
                type="primary" if download is PDF else "secondary",
                on_click="ignore",
            )
    show_fractions(stored)
    for remark in (judgements.protocol_text(results), judgements.spot_check_text(results)):
        if remark:
            st.caption(plain(remark))
    left_out = sections.files_table(results), sections.left_out_table(results)
    show_exhibits([*left_out, sections.shares_chart(results), *judgements.exhibits(results)], {})
    show_counts(stored)
    show_exhibits([sections.sizes_table(results)], {})
    if model := results.setup.classifier:
        st.markdown(f"**Classifier: {plain(results.classifier_name)}**")
        st.caption(plain(" ".join(cards.card_text(model.card))))


batch = choose_batch("Report")
state = follow_analysis(batch)
if state.queued or not state.finished:
    for release in list_releases(current_store(), batch.id):
        show_release(batch.name, release)
    st.info("There are no results to report yet.")
else:
    stored = batch_results(current_store(), batch.id)
    tabs = {
        "Report": show_report,
        "Groups": show_groups,
        "Protocol": show_protocol,
        "Release": show_releases,
    }
    show_tabs("report", {title: partial(show, stored) for title, show in tabs.items()})
