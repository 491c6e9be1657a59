"""From files to pixels, channels and pixel size."""
