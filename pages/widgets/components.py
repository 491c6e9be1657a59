"""Components in plain JavaScript, each a `.js` and a `.css` file beside this one."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

FOLDER = Path(__file__).parent


def mount(name: str, key: str, data: dict[str, Any], *events: str) -> Any:
    """Show a component. Each of its `events` draws the screen again, and is in the result once."""
    callbacks = {f"on_{event}_change": lambda: None for event in events}
    return _registered(name)(key=key, data=data, **callbacks)


@cache
def _registered(name: str) -> Callable[..., Any]:
    """A component's script is `shared.js`, any parts named `<name>_*.js`, and `<name>.js`."""

    def joined(suffix: str) -> str:
        parts = sorted(FOLDER.glob(f"{name}_*{suffix}"))
        files = [FOLDER / f"shared{suffix}", *parts, FOLDER / f"{name}{suffix}"]
        return "\n".join(file.read_text("utf-8") for file in files)

    return st.components.v2.component(f"microtally_{name}", js=joined(".js"), css=joined(".css"))
