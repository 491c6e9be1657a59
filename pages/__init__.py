"""One short file per screen."""
