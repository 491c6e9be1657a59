"""Any objects or regions."""

from pages.widgets.assay import show_assay

show_assay("general")
