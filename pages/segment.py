"""Segment: look over the outlines, correct them, or teach better ones with a brush."""

import streamlit as st

from core.lab.brush import ready_brush
from core.lab.segmenters import segmenter_name
from pages.session import current_store
from pages.widgets.batch import choose_batch, follow_analysis
from pages.widgets.components import mount
from pages.widgets.links import go_button
from pages.widgets.segmenters import follow_careful, show_segmenters

batch = choose_batch("Segment")
# A container of its own keeps the canvas in its place on the page as progress comes and goes.
with st.container():
    state = follow_analysis(batch)
    follow_careful(batch)
if not state.images:
    st.info("This batch has no images.")
    go_button("Upload images", "upload", primary=True, batch=batch.id)
    st.stop()

image = st.query_params.get("image", "")
data = {
    "batch": batch.id,
    "image": int(image) if image.isdecimal() and len(image) < 16 else None,
    "sample": st.query_params.get("sample", ""),
    "version": f"{batch.revision} {state}",
    "crops": batch.content != "fields",
    "segmenter": segmenter_name(current_store(), batch.segmenter_id) or "the untrained segmenter",
}
events = mount("canvas", f"canvas {batch.id}", data, "shown", "saved")
for name, value in (events.get("shown") or {}).items():
    if value:
        st.query_params[name] = value
    else:
        st.query_params.pop(name, None)
if batch.content == "fields":
    ready_brush()
    show_segmenters(batch)
