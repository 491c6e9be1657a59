"""The screens, in the order of the work."""

from pathlib import Path

import streamlit as st

from core.assays import ASSAY_NAMES, get_assay
from core.lab.opening import ADMIN, TECHNICIAN
from pages.session import current_store
from pages.widgets.accounts import own_account
from pages.widgets.links import page_file

STYLE = Path(__file__).with_name("widgets") / "app.css"


def show_page() -> None:
    def page(name: str, title: str) -> "st.Page":
        return st.Page(page_file(name), title=title, url_path=name, default=name == "home")

    actor = current_store().actor
    upload = [page("upload", "Upload")] * actor.may(TECHNICIAN)
    menu = {
        "": [page("home", "Home"), *upload, page("segment", "Segment")],
        "Assays": [page(name, get_assay(name).title) for name in ASSAY_NAMES],
        "Lab": [
            page("train", "Train"),
            page("report", "Report"),
            *[page("admin", "Admin")] * actor.may(ADMIN),
        ],
    }
    own_account()
    st.html(STYLE)
    st.navigation(menu, expanded=True).run()
