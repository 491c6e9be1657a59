"""Microtally without its screens: microscope images in, abnormal fractions out."""

__version__ = "0.1.0"
