from dataclasses import replace
from functools import partial

import numpy as np

from patrec import BayesianGaussianMixture, GaussianMixture, GaussianMixtureClassifier

from . import Entry


def mixture(estimator, name, **arguments):
    make = partial(estimator, n_components=3, random_state=0, **arguments)
    return Entry(
        f"{estimator.__name__}-{name}",
        make,
        shift=True,
        units=name != "spherical",
        make_for_weights=lambda X, y: make(means_init=np.array([X[y == c].mean(axis=0) for c in range(3)])),
        sklearn_checks=False,
    )


ENTRIES = [
    *(
        Entry(estimator.__name__, partial(estimator, random_state=0), shift=True, units=True)
        for estimator in (GaussianMixture, BayesianGaussianMixture, GaussianMixtureClassifier)
    ),
    *(
        mixture(estimator, name, covariance_type=name)
        for estimator in (GaussianMixture, BayesianGaussianMixture)
        for name in ("full", "tied", "diag", "spherical")
    ),
    mixture(GaussianMixture, "prior", prior="auto"),
    mixture(GaussianMixture, "VEE", covariance_type="VEE"),
    replace(mixture(GaussianMixture, "noise", noise=True), in_parts=False),
    Entry(
        "GaussianMixtureClassifier-auto",
        partial(GaussianMixtureClassifier, "auto", max_components=2, tol=1e-3, random_state=0),
        shift=True,
        units=True,
        weights=False,  # The starts are drawn from the rows, and cannot be given.
        sklearn_checks=False,
    ),
]
