"""Classifiers, decisions and outliers."""
