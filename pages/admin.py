"""Admin: accounts, protocols, the bin, the disk and the audit log."""

from functools import partial

import pandas as pd
import streamlit as st

from core.assays import get_assay
from core.assays.exhibits import Table
from core.lab import audit, housekeeping, protocols
from core.lab.batches import list_batches
from core.lab.opening import ADMIN
from core.lab.preferences import lab_name, set_lab_name
from core.lab.releases import list_releases
from core.report.downloads import file_name
from core.report.tables import csv_bytes
from pages.session import current_store
from pages.widgets.accounts import manage_accounts
from pages.widgets.batch import batch_title
from pages.widgets.exhibits import show_table
from pages.widgets.tabs import show_tabs
from pages.widgets.words import local_time, plain, shown_errors

SHOWN_ENTRIES = 300
store = current_store()


def show_protocols() -> None:
    with st.form("lab", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("The lab's name, as on reports", lab_name(store), width=420)
        if st.form_submit_button("Save"):
            set_lab_name(store, name)
    st.caption(
        "A protocol is made from a batch, under Report. Its export serves `analyse --protocol`."
    )
    for stored in protocols.list_protocols(store):
        protocol = stored.protocol
        with st.container(horizontal=True, border=True, vertical_alignment="center"):
            facts = f"{get_assay(protocol.assay).title}, saved {local_time(stored.created_at)}"
            st.markdown(f"**{plain(protocol.name)}** · {facts}", width="stretch")
            content, name = (
                partial(protocols.export_protocol, store, stored),
                file_name(protocol.name, "protocol.zip"),
            )
            st.download_button(
                "Export", content, name, key=f"export {stored.id}", on_click="ignore"
            )
            st.button(
                "Retire",
                f"retire {stored.id}",
                on_click=protocols.retire_protocol,
                args=(store, stored.id),
            )
    with st.expander("Import a protocol"), st.form("import", clear_on_submit=True, border=False):
        file = st.file_uploader("An exported ZIP file, or a protocol's TOML file")
        if st.form_submit_button("Import") and file:
            with shown_errors():
                protocols.import_protocol(store, file.name, file.getvalue())
                st.rerun()


def show_disk() -> None:
    use = housekeeping.disk_use(store)
    sizes = {
        "Images, models and reports": use.files,
        "Database": use.database,
        "Of that, in the bin": use.bin,
        "Free": use.free,
    }
    for column, (label, size) in zip(st.columns(4), sizes.items(), strict=True):
        column.metric(label, f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB")
    st.markdown(
        f"The data folder is {plain(str(store.folder))}. To back it up, also while people work:"
    )
    st.code(f'microtally backup FILE.zip --data "{store.folder}"', None)
    binned = list_batches(store, deleted=True)
    st.markdown("**The bin**" if binned else "The bin is empty.")
    for batch in binned:
        released = " It has released reports." * bool(list_releases(store, batch.id))
        st.markdown(f"- {plain(batch_title(batch))}.{released}")
    if binned:
        with st.popover("Empty the bin"):
            st.write("Their images, labels and released reports will be gone for good.")
            arguments = store, [batch.id for batch in binned]
            st.button(
                "Erase for good", type="primary", on_click=housekeeping.empty_bin, args=arguments
            )


def show_log() -> None:
    header = "When", "Who", "Did", "Times", "Batch", "Detail"

    def rows(most: int | None) -> tuple[tuple[str, ...], ...]:
        return tuple(
            (
                local_time(e.created_at),
                e.who or "(on the server)",
                e.action,
                str(e.times),
                e.batch,
                e.detail,
            )
            for e in audit.read_log(store, most)
        )

    show_table(
        Table("Audit log", header, rows(SHOWN_ENTRIES), f"The latest {SHOWN_ENTRIES} entries.")
    )
    st.download_button(
        "The whole log (CSV)",
        lambda: csv_bytes(pd.DataFrame(list(rows(None)), columns=header)),
        "audit.csv",
        on_click="ignore",
    )


store.check_role(ADMIN)
st.title("Admin", anchor=False)
show_tabs(
    "admin",
    {
        "Accounts": manage_accounts,
        "Protocols": show_protocols,
        "Disk and bin": show_disk,
        "Audit log": show_log,
    },
)
