"""The data folder: database, migrations and files named by their content."""
