"""Tubules."""

from pages.widgets.assay import show_assay

show_assay("tubules")
