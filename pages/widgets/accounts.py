"""Accounts: an admin's list of them, and each person's own corner of the sidebar."""

import streamlit as st

from core.assays.exhibits import Table
from core.lab import accounts
from core.lab.accounts import SHORTEST_PASSWORD, Account
from core.lab.opening import ACCOUNT_ROLES, ADMIN
from pages.session import current_store
from pages.widgets.exhibits import show_table
from pages.widgets.words import plain, shown_errors

ROLES_HELP = (
    "A viewer reads and downloads. A technician also uploads, labels, trains and releases. "
    "An admin also has this screen."
)
PASSWORD = f"At least {SHORTEST_PASSWORD} characters"
LOG_OUT = '<form method="post" action="/logout"><button class="tally-link">Log out</button></form>'


def manage_accounts() -> None:
    store = current_store()
    known = {account.name: account for account in accounts.list_accounts(store)}
    if known:
        rows = tuple(
            (one.name, one.role, "revoked" if one.revoked else "active") for one in known.values()
        )
        show_table(Table("Accounts", ("Name", "Role", "State"), rows, ROLES_HELP))
    else:
        st.info(
            "There are no accounts, so Microtally answers only on this machine and asks nobody to "
            "log in. Once you add the first admin, everybody must log in."
        )
    left, right = st.columns(2, gap="large")
    with left, st.form("add account", clear_on_submit=True):
        name = st.text_input("Name of a new account")
        roles = ACCOUNT_ROLES if known else [ADMIN]
        role = st.selectbox("Its role", roles, len(roles) // 2)
        password = st.text_input("Its password", type="password", placeholder=PASSWORD)
        if st.form_submit_button("Add the account", type="primary"):
            with shown_errors():
                accounts.add_account(store, name, role, password)
                st.rerun()
    if known:
        with right, st.container(border=True):
            _change(known[st.selectbox("Account to change", known)])


def _change(account: Account) -> None:
    with st.form(f"change {account}", clear_on_submit=True, border=False):
        role = st.selectbox("Role", ACCOUNT_ROLES, ACCOUNT_ROLES.index(account.role))
        password = st.text_input("New password", type="password", placeholder="Unchanged")
        revoked = st.checkbox(
            "Revoked: it cannot log in, and its open tabs stop working", account.revoked
        )
        if st.form_submit_button("Save the changes"):
            with shown_errors():
                accounts.change_account(
                    current_store(),
                    account.name,
                    role=role,
                    revoked=revoked,
                    password=password or None,
                )
                st.rerun()


def own_account() -> None:
    store = current_store()
    if not store.actor.session:
        return
    with st.sidebar:
        with (
            st.popover(plain(store.actor.name), width="stretch"),
            st.form("password", clear_on_submit=True, border=False),
        ):
            st.caption(f"Your role: {store.actor.role}.")
            present = st.text_input("Your present password", type="password")
            password = st.text_input("Your new password", type="password", placeholder=PASSWORD)
            if st.form_submit_button("Change it and log out"):
                with shown_errors():
                    accounts.change_own_password(store, present, password)
                    st.rerun()
        st.html(LOG_OUT)
