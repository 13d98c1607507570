"""Calibrated decisions, and the classifier for any table."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

import patrec
from datasets import clusters
from harness import Peer, Row, job
from labelled_tables import splits_of


def unchecked(ours: Any, theirs: Any) -> None:
    """The two are different models. bench/quality.py compares what they achieve."""


@job("calibration")
def calibration() -> Iterator[Row]:
    X, y = clusters(500_000, 32, 10)

    def fit(**options: Any) -> Callable[[], Any]:
        return lambda: patrec.QuadraticDiscriminantAnalysis(**options).fit(X, y)

    def decide(**options: Any) -> Callable[[], Any]:
        return partial(fit(**options)().decide, X)

    title, plain = "QDA 500k x 32, 10 classes", "calibration=None"
    yield Row(f"{title}: fit", fit(), [Peer(plain, partial(fit, calibration=None), 0.87)], unchecked)
    yield Row(f"{title}: fit, and decide one row", lambda: fit()().decide(X[:1]))
    yield Row(f"{title}: decide", decide(), [Peer(plain, partial(decide, calibration=None))], unchecked)


@job("automatic")
def automatic() -> Iterator[Row]:
    def boosting(X: np.ndarray, y: np.ndarray) -> Callable[[], Any]:
        from sklearn.ensemble import HistGradientBoostingClassifier

        return partial(HistGradientBoostingClassifier(random_state=0).fit, X, y)

    for table in ("wine", "credit", "spambase", "satimage", "digits", "letter"):
        for split in islice(splits_of(table, [2000], 1), 1):
            raw, numbers = split.form("raw")[0], split.form("numbers")[0]
            yield Row(
                f"AutoClassifier, {table}, {len(raw):,} x {raw.shape[1]}: fit",
                partial(patrec.AutoClassifier(random_state=0).fit, raw, split.y),
                [Peer("histogram boosting", partial(boosting, numbers, split.y), 1.5)],
                unchecked,
            )
