"""The screens, in the order of the work."""

from pathlib import Path

import streamlit as st

from core.assays import ASSAY_NAMES, get_assay
from pages.widgets.links import page_file

STYLE = Path(__file__).with_name("widgets") / "app.css"


def show_page() -> None:
    def page(name: str, title: str) -> "st.Page":
        return st.Page(page_file(name), title=title, url_path=name, default=name == "home")

    menu = {
        "": [page("home", "Home"), page("upload", "Upload"), page("segment", "Segment")],
        "Assays": [page(name, get_assay(name).title) for name in ASSAY_NAMES],
        "Results": [page("train", "Train"), page("report", "Report")],
    }
    st.html(STYLE)
    st.navigation(menu, expanded=True).run()
