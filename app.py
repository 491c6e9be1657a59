"""The app's entry point: its navigation, its routes, the login gate, and the job worker."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from starlette.middleware import Middleware

from core.lab.opening import open_store
from core.lab.serving import welcome
from core.lab.supervisor import running_worker
from pages.navigation import show_page
from pages.preparing import prepare_screens
from pages.routes import ERROR_HANDLERS, ROUTES
from pages.routes.guard import Guard
from pages.widgets.words import show_own_error, shown_errors


def main() -> None:
    st.set_page_config(
        page_title="Microtally", page_icon="🔬", layout="wide", initial_sidebar_state=200
    )
    with shown_errors():
        show_page()


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    host, port, tls = (
        st.get_option(f"server.{name}") for name in ("address", "port", "sslCertFile")
    )
    print(welcome(open_store(), host, port, bool(tls)), flush=True)
    threading.Thread(target=prepare_screens, args=(open_store(),), daemon=True).start()
    with running_worker(open_store()):
        yield


app = st.App(
    main,
    routes=ROUTES,
    middleware=[Middleware(Guard)],
    lifespan=lifespan,
    on_script_error=show_own_error,
    exception_handlers=ERROR_HANDLERS,
)
