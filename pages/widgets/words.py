"""Text on the screen. Streamlit reads it as Markdown, so users' own words go through here."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import streamlit as st

from core.errors import MicrotallyError

WORD_JOINER = "\u2060"


def plain(text: str) -> str:
    """Markdown that shows exactly this text."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(text.split()))
    # Icons, arrows and web links are looked for after the escapes have been read.
    return re.sub(r"\\[:@](?=\S)|\\[-<>](?=\\)|\bwww(?=\\\.)", rf"\g<0>{WORD_JOINER}", escaped)


def local_time(stored: datetime) -> str:
    return f"{stored.replace(tzinfo=UTC).astimezone():%Y-%m-%d %H:%M}"


def show_own_error(error: Exception) -> bool:
    """Show an error whose message is for the user. False if it is not such a one."""
    if isinstance(error, MicrotallyError):
        st.error(plain(str(error)))
    return isinstance(error, MicrotallyError)


@contextmanager
def shown_errors() -> Iterator[None]:
    """Show what the user can put right as a message, and skip the rest of the block."""
    try:
        yield
    except MicrotallyError as error:
        show_own_error(error)
