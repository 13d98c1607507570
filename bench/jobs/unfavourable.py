"""Jobs that suit patrec badly."""

import importlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import patrec
from datasets import clusters
from harness import Peer, Row, job


def fit_row(title: str, module: str, name: str, arguments: dict[str, Any], *data: Any, margin: float) -> Row:
    """Both libraries' class of one name. patrec's score must be within `margin` of the peer's, or better."""

    def scikit_learn() -> Callable[[], Any]:
        return partial(getattr(importlib.import_module(f"sklearn.{module}"), name)(**arguments).fit, *data)

    return Row(
        title,
        partial(getattr(patrec, name)(**arguments).fit, *data),
        [Peer("scikit-learn", scikit_learn)],
        agree=lambda ours, theirs: np.testing.assert_array_less(
            theirs.score(*data) - margin, ours.score(*data)
        ),
    )


def mixtures_of_noise() -> Row:
    """EM takes from 200 to 800 steps here, as the seed falls, so four seeds are timed."""
    noise, _ = clusters(20_000, 10, 1)

    def fits(module: str) -> Callable[[], Any]:
        mixture = importlib.import_module(module).GaussianMixture
        return lambda: np.mean([mixture(5, random_state=seed).fit(noise).lower_bound_ for seed in range(4)])

    return Row(
        "Default mixture of 5 on pure noise, 20k x 10",
        fits("patrec"),
        [Peer("scikit-learn", partial(fits, "sklearn.mixture"))],
        agree=lambda ours, theirs: np.testing.assert_array_less(theirs, ours),
        calls=4,
    )


@job("unfavourable")
def unfavourable() -> Iterator[Row]:
    yield mixtures_of_noise()
    X, y = clusters(4000, 50, 2, spread=0.2)
    kernel = (1 + X @ X.T / 50) ** 2
    yield fit_row(
        "SVC with a precomputed kernel, 4k rows",
        "svm",
        "SVC",
        {"kernel": "precomputed"},
        kernel,
        y,
        margin=0.002,
    )
