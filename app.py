"""The app's entry point: its navigation, its routes, and the job worker that runs beside it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from starlette.middleware import Middleware

from core.lab.opening import current_store
from core.lab.supervisor import running_worker
from pages.navigation import show_page
from pages.routes import ERROR_HANDLERS, ROUTES
from pages.routes.guard import Guard


def main() -> None:
    st.set_page_config(page_title="Microtally", page_icon="🔬", layout="wide")
    show_page()


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    with running_worker(current_store()):
        yield


app = st.App(
    main,
    routes=ROUTES,
    middleware=[Middleware(Guard)],
    lifespan=lifespan,
    exception_handlers=ERROR_HANDLERS,
)
