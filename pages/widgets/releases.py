"""Release a report, amend it, and download any that was released."""

import streamlit as st

from core.lab import releases
from core.lab.preferences import lab_name, set_lab_name
from core.lab.releases import Release
from core.lab.results import BatchResults
from core.report.downloads import ALL, EVIDENCE_FILE, file_name
from pages.session import current_store
from pages.widgets.words import local_time, plain, shown_errors


def show_releases(stored: BatchResults) -> None:
    store, batch = current_store(), stored.batch
    st.write(
        "A released report is frozen with all that it rests on. If anything changes later, you "
        "can release a numbered amendment; the original stays."
    )
    scope, who, lab = st.columns(3)
    names = [sample.name for sample in stored.results.samples]
    sample = scope.selectbox("Only one sample", names, None, placeholder="The whole batch")
    operator = who.text_input("Operator", store.actor.name, disabled=bool(store.actor.name))
    named = lab.text_input(
        "Lab", known := lab_name(store), disabled=bool(known and store.actor.name)
    )
    earlier = releases.latest_release(store, batch.id, sample)
    if earlier and earlier.fingerprint == releases.fingerprint(releases.scoped(stored, sample)):
        st.success("Released, and nothing has changed since.")
    else:
        reason = (
            st.text_input("The results have changed since their release. Why?") if earlier else ""
        )
        if st.button(
            f"Release amendment {earlier.number + 1}" if earlier else "Release", type="primary"
        ):
            with shown_errors(), st.spinner("Freezing the report…"):
                if named != known:
                    set_lab_name(store, named)
                releases.release(store, batch.id, sample, operator, reason)
                st.rerun()
    for release in releases.list_releases(store, batch.id):
        show_release(batch.name, release)


def show_release(batch: str, release: Release) -> None:
    what = release.sample or "the whole batch"
    with st.container(border=True):
        facts = f"{local_time(release.created_at)}, by {release.operator}. {release.reason}"
        st.markdown(f"**{release.title}: {plain(what)}** · {plain(facts)}")
        with st.container(horizontal=True):
            for name, path in release.files.items():
                st.download_button(
                    "What it rests on" if name == EVIDENCE_FILE else ALL[name].title,
                    path.read_bytes,
                    file_name(f"{batch} {release.sample or ''} {release.title}", name),
                    key=f"release {release.id} {name}",
                    on_click="ignore",
                )
