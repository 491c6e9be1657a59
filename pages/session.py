"""The store as the person at this browser may use it."""

from contextvars import ContextVar

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from core.errors import NotAllowed
from core.lab.accounts import find_actor, has_accounts
from core.lab.opening import Actor, Store, open_store

COOKIE = "microtally_session"
LOCAL = Actor(local=True)
#: Set by the guard, for routes.
REQUEST_ACTOR: ContextVar[Actor] = ContextVar("actor")


def identify(token: str | None) -> Actor | None:
    """While there are no accounts this is `LOCAL`; the guard sees that it truly is."""
    store = open_store()
    if actor := token and find_actor(store, token):
        return actor
    return None if has_accounts(store) else LOCAL


def current_store() -> Store:
    """Asked anew by each screen, fragment and callback, since an open tab outlives its login."""
    in_script = get_script_run_ctx(suppress_warning=True)
    actor = identify(st.context.cookies.get(COOKIE)) if in_script else REQUEST_ACTOR.get()
    if actor is None:
        raise NotAllowed("Your login has ended. Reload the page to log in again.")
    return open_store().used_by(actor)
