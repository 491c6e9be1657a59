"""The one path from image files to sample results; training; model files."""
