"""Results as tables, charts and a PDF."""
