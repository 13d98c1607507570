"""Neighbours, Parzen windows, histograms and maximum entropy."""
