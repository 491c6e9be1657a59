"""Add, rename and remove classes, and give each its role."""

import streamlit as st

from core.lab.batches import Batch
from core.lab.classes import add_class, present_classes, remove_class, rename_class, set_role
from core.records import ROLES
from pages.session import current_store
from pages.widgets.words import shown_errors

ROLE_WORDS = {"normal": "Normal", "abnormal": "Abnormal", "ignore": "Ignored (debris)"}
COLUMNS = (3, 3, 1.2)


def edit_classes(batch: Batch) -> None:
    store = current_store()
    st.caption(
        "The fraction is the share of abnormal classes among those not ignored. Names hold for "
        "all batches of this assay; roles for this batch and for new ones. A removed class "
        "comes back, with its labels, when you add its name again."
    )
    for kind in present_classes(store, batch.assay, batch.id):
        name, role, remove = st.columns(COLUMNS, vertical_alignment="bottom")
        # Keys hold the stored value, so that a change made in another tab is shown, not undone.
        typed = name.text_input("Name", kind.name, key=f"name {kind}", label_visibility="collapsed")
        chosen = role.selectbox(
            "Role",
            ROLES,
            ROLES.index(kind.role),
            format_func=ROLE_WORDS.__getitem__,
            key=f"role {batch.id} {kind}",
            label_visibility="collapsed",
        )
        remove.button(
            "Remove", key=f"remove {kind.id}", on_click=remove_class, args=(store, kind.id)
        )
        with shown_errors():
            if chosen != kind.role:
                set_role(store, kind.id, chosen, batch.id)
                st.rerun()
            if " ".join(typed.split()) != kind.name:
                rename_class(store, kind.id, typed)
                st.rerun()
    with st.form("new class", clear_on_submit=True, border=False):
        name, role, add = st.columns(COLUMNS, vertical_alignment="bottom")
        typed = name.text_input("New class")
        chosen = role.selectbox("Its role", ROLES, 1, format_func=ROLE_WORDS.__getitem__)
        if add.form_submit_button("Add"):
            with shown_errors():
                add_class(store, batch.assay, typed, chosen)
                st.rerun()
