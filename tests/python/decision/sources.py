"""A classifier of each family, and sources of rows that they are fitted on and then judged by."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest

import patrec
from support.own_density import OwnNormal

rng = np.random.default_rng

ON_NUMBERS = {
    "lda": patrec.LinearDiscriminantAnalysis,
    "qda": patrec.QuadraticDiscriminantAnalysis,
    "gaussian-nb": patrec.GaussianNB,
    "chosen": partial(patrec.GaussianClassifier, "auto"),
    "distance": patrec.MinimumDistanceClassifier,
    "student": lambda **terms: patrec.BayesClassifier(patrec.BayesianGaussian(), **terms),
    "mixture": partial(patrec.GaussianMixtureClassifier, n_components=2, random_state=0),
    "naive": patrec.NaiveBayes,
    "knn": patrec.KNeighborsClassifier,
    "parzen": patrec.ParzenClassifier,
    "svc": partial(patrec.SVC, random_state=0),
    "linear-svc": partial(patrec.LinearSVC, random_state=0),
    "own": lambda **terms: patrec.BayesClassifier(OwnNormal(), **terms),
    "auto": partial(patrec.AutoClassifier, random_state=0),
}
ON_COUNTS = {
    "categorical": partial(patrec.CategoricalNB, min_categories=4),
    "bernoulli": patrec.BernoulliNB,
    "multinomial": patrec.MultinomialNB,
    "network": patrec.NetworkClassifier,
}
CLASSIFIERS = ON_NUMBERS | ON_COUNTS
TAKE_GAPS = ("lda", "qda", "gaussian-nb", "mixture", "naive", "auto", "categorical", "bernoulli", "network")
STREAMS = ("lda", "qda", "gaussian-nb", "student", "naive", "categorical", "bernoulli", "multinomial")


def each(*names, but=()):
    return pytest.mark.parametrize("name", [name for name in names or CLASSIFIERS if name not in but])


@dataclass
class Source:
    """Normal classes of unit variance, cut into four levels for a classifier of counts."""

    name: str = "lda"
    classes: int = 3
    columns: int = 6
    spread: float = 0.7
    shares: tuple | None = None

    def rows_of(self, y, seed):
        centres = self.spread * rng(99).normal(size=(self.classes, self.columns))
        X = centres[y] + rng(seed).normal(size=(len(y), self.columns))
        return np.digitize(X, [-0.7, 0, 0.7]).astype(float) if self.name in ON_COUNTS else X

    def draw(self, n, seed=0):
        if self.shares is None:
            y = np.arange(n) % self.classes
        else:
            y = rng(seed).permutation(
                np.repeat(range(self.classes), np.rint(n * np.array(self.shares)).astype(int))
            )
        return self.rows_of(y, seed + 1000), y


def with_gaps(X, share, seed=0):
    return np.where(rng(seed).random(X.shape) < share, np.nan, X)


def overclaim(decision, truth):
    """How far the real error lies above the claimed one."""
    return np.mean(decision.label != truth) - decision.risk.mean()


def covered(decision, truth):
    return decision.candidates[np.arange(len(truth)), truth].mean()
