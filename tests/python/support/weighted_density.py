import numpy as np


class OwnLaplace:
    """A user's density that takes weights, with the mean for its centre."""

    def fit(self, X, sample_weight=None):
        self.centre = np.average(X, axis=0, weights=sample_weight)
        self.scale = np.average(abs(X - self.centre), axis=0, weights=sample_weight) + 1e-3
        return self

    def score_samples(self, X):
        return (-abs(X - self.centre) / self.scale - np.log(2 * self.scale)).sum(axis=1)
