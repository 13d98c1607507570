"""Each family of models as a classifier, so that one check serves them all."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import patrec
from stresses import CASES

N_STATES = 4


@dataclass
class Family:
    #: Given the number of columns, an unfitted classifier.
    make: Callable[[int], Any]
    #: Whether it reads codes, not real numbers.
    discrete: bool = False
    #: Whether a fit copies its rows.
    keeps_rows: bool = False

    def rows(self, n_rows, n_columns, n_classes):
        """Classes that lie well apart, in turn, and their labels."""
        rng = np.random.default_rng(0)
        y = np.arange(n_rows) % n_classes
        X = rng.integers(N_STATES, size=(n_classes, n_columns), dtype=np.int8)[y]
        if self.discrete:
            return np.where(rng.random(X.shape) < 0.02, np.int8(0), X), y
        return X + rng.uniform(-0.2, 0.2, X.shape), y

    def fit(self, X, y):
        return self.make(X.shape[1]).fit(X, y)


def chain(n_variables):
    """A network whose tables are yet to be learned."""
    return patrec.BayesianNetwork.from_variables(
        (
            {"name": f"x{j}", "states": range(N_STATES), "parents": [f"x{j - 1}"][:j]}
            for j in range(n_variables)
        ),
        alpha=0.1,
    )


def gaussian_chain(n_variables):
    return patrec.BayesianNetwork.from_variables(
        {"name": f"x{j}", "variance": None, "parents": [f"x{j - 1}"][:j]} for j in range(n_variables)
    )


def mixture(estimator):
    return patrec.BayesClassifier(estimator(2, covariance_type="diag", max_iter=3, random_state=0))


class OneSequenceEach(patrec.BayesClassifier):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y, sample_weight=sample_weight, groups=y)


def latent(estimator, density, size):
    return OneSequenceEach(estimator(density, size, max_iter=3, n_init=1, random_state=0))


FAMILIES = {
    "lda": Family(lambda _: patrec.LinearDiscriminantAnalysis()),
    "qda": Family(lambda _: patrec.GaussianClassifier(shrinkage=0.5)),
    "gaussian-nb": Family(lambda _: patrec.GaussianNB()),
    "bayesian": Family(lambda _: patrec.BayesClassifier(patrec.BayesianGaussian())),
    "mixture": Family(lambda _: mixture(patrec.GaussianMixture)),
    "variational": Family(lambda _: mixture(patrec.BayesianGaussianMixture)),
    "student": Family(lambda _: patrec.BayesClassifier(patrec.StudentT(covariance_type="diag"))),
    "latent-classes": Family(
        lambda _: latent(patrec.Mixture, patrec.Categorical(alpha=0.1), "auto"), discrete=True
    ),
    "hidden-markov": Family(lambda _: latent(patrec.HiddenMarkovModel, patrec.Gaussian("diag"), 2)),
    "pipeline": Family(lambda _: patrec.Pipeline([patrec.Standardizer(), patrec.GaussianNB()])),
    "semi-supervised": Family(lambda _: patrec.SemiSupervisedClassifier(patrec.GaussianNB())),
    "categorical-nb": Family(lambda _: patrec.CategoricalNB(), discrete=True),
    "multinomial-nb": Family(lambda _: patrec.MultinomialNB(), discrete=True),
    "knn-tree": Family(lambda _: patrec.KNeighborsClassifier(1, algorithm="kd_tree"), keeps_rows=True),
    "knn-brute": Family(lambda _: patrec.KNeighborsClassifier(1, algorithm="brute"), keeps_rows=True),
    "parzen": Family(lambda _: patrec.ParzenClassifier(0.5), keeps_rows=True),
    "histogram": Family(lambda _: patrec.NaiveBayes(patrec.Histogram(5, bounds=(-1, 4), alpha=0.1))),
    "maxent": Family(lambda _: patrec.NaiveBayes(patrec.MaxEntropy()), keeps_rows=True),
    "svc": Family(lambda _: patrec.SVC(), keeps_rows=True),
    "linear-svc": Family(lambda _: patrec.LinearSVC(random_state=0), keeps_rows=True),
    "network": Family(lambda n_columns: patrec.BayesClassifier(chain(n_columns)), discrete=True),
    "gaussian-network": Family(lambda n_columns: patrec.BayesClassifier(gaussian_chain(n_columns))),
    "structure": Family(lambda _: patrec.NetworkClassifier(), discrete=True, keeps_rows=True),
}


def for_families(check_name, names=tuple(FAMILIES)):
    """Registers a check of one family as a case for each."""

    def register(check):
        CASES.update({f"{check_name}/{name}": functools.partial(check, FAMILIES[name]) for name in names})
        return check

    return register


def scores(model, X):
    return model.predict_log_proba(X) if hasattr(model, "predict_log_proba") else model.decision_function(X)
