"""From pixels to objects."""
