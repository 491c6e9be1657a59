"""Going from screen to screen."""

from pathlib import Path
from urllib.parse import urlencode

import streamlit as st

from core.lab.opening import TECHNICIAN
from pages.session import current_store


def page_file(name: str) -> Path:
    return Path(__file__).parent.parent / f"{name}.py"


def go_to(name: str, **query: object) -> None:
    st.switch_page(page_file(name), query_params={key: str(value) for key, value in query.items()})


def go_button(label: str, name: str, primary: bool = False, **query: object) -> None:
    offered = name != "upload" or current_store().actor.may(TECHNICIAN)
    if offered and st.button(
        label, type="primary" if primary else "secondary", key=f"{label}{name}{query}"
    ):
        go_to(name, **query)


def address(name: str, **query: object) -> str:
    """A screen's address, for a link."""
    return f"{name}?{urlencode(query)}"
