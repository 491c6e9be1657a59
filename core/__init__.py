"""Microtally without its screens: microscope images in, abnormal fractions out."""
