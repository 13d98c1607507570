"""Gaussian densities and discriminants."""
