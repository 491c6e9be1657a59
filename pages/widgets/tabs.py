"""Tabs of which only the open one is drawn. The address remembers which it is."""

from collections.abc import Callable, Mapping

import streamlit as st


def show_tabs(
    screen: str, tabs: Mapping[str, Callable[[], object]], first: str | None = None
) -> None:
    """`tabs` gives each title the function that draws it."""
    titles = {_slug(title): title for title in tabs}
    key = f"tab of {screen}"
    wished = titles.get(st.query_params.get("tab", ""), first or next(iter(tabs)))
    if st.session_state.get(key) not in tabs:
        st.session_state[key] = wished
    for title, tab in zip(tabs, st.tabs(list(tabs), key=key, on_change="rerun"), strict=True):
        if tab.open:
            st.query_params["tab"] = _slug(title)
            with tab:
                tabs[title]()


def tab_button(label: str, screen: str, title: str, primary: bool = False) -> None:
    st.button(
        label,
        type="primary" if primary else "secondary",
        on_click=lambda: st.session_state.update({f"tab of {screen}": title}),
    )


def _slug(title: str) -> str:
    return title.lower().replace(" ", "-")
