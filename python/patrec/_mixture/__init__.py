"""Mixtures fitted by EM."""
