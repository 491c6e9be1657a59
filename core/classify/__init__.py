"""Classifiers, with scikit-learn's estimator interface, and their validation."""
