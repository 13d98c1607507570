from __future__ import annotations

import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from .._base.estimator import Estimator
from .._data.labels import schema_values
from .._decision.classifier import Classifier
from ._parts import Part, Parts, whole_rows
from ._reader import Reader
from ._source import DaskSource

E = TypeVar("E", bound=Estimator[Any])


def fit(estimator: E, X: Any, y: Any = None, sample_weight: Any = None) -> E:
    """Fits an estimator to a Dask array or frame, and returns it.

    The result is that of ``estimator.fit`` from the same start, to rounding. Workers return statistics, and
    only a bounded sample of rows, for the start of EM or the calibration, travels to the client. Each step
    of EM computes X again, so ``persist`` it if it fits in the cluster's memory.

    Parameters
    ----------
    estimator : density or classifier
        One that has ``partial_fit``. Models that keep their rows are refused.
    X : Dask array or frame
    y, sample_weight : Dask array or series, or an array in memory, optional

    Notes
    -----
    - Nothing is kept on the workers between passes, so one that dies costs only its current tasks. X must
      give the same rows each time.
    - A mixture's "auto" works here, though not in ``partial_fit``. `GaussianMixtureClassifier` makes its
      passes once for each class; use it, and not `BayesClassifier` over a mixture.
    - Each task uses one thread, or the estimator's `n_jobs`.
    - Frames may hold text, and a category or a class may be absent from a partition.
    - An error names the partition, and the row within it.

    Examples
    --------
    >>> import dask.array as da
    >>> import patrec.dask
    >>> patrec.dask.fit(patrec.Gaussian(), da.arange(101, chunks=10).reshape(-1, 1)).mean_
    array([50.])
    """
    if not isinstance(estimator, Estimator):
        raise TypeError(f"the estimator must be one of patrec's; got a {type(estimator).__module__} one")
    if not hasattr(estimator, "partial_fit"):
        raise ValueError(
            f"{type(estimator).__name__} has no statistics that merge, so it cannot be fitted in parts; "
            "fit it on a sample in memory"
        )
    if isinstance(estimator, Classifier) and y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None")
    X = whole_rows(X)
    parts = Parts(X, y if isinstance(estimator, Classifier) else None, sample_weight, estimator.n_jobs)
    # A warm start, or a network's structure, makes this an update.
    with estimator._turn():
        reader = Reader.survey(copy.copy(estimator), X, parts)
        if isinstance(estimator, Classifier) and reader.classes is not None:
            model = estimator._prepare(reader.columns, reader.classes)
        else:
            model = estimator._start(reader.columns)
        with estimator._fitting():
            estimator._fit_parts(model, _ReadParts(parts, reader))
        return estimator._finish(model, reader.columns, reader.classes)


@dataclass(frozen=True)
class _ReadParts:
    parts: Parts
    reader: Reader

    def summary(self, model: Any) -> Any:
        return self.parts.reduce(partial(_summarise, model, self.reader), partial(_merge, model))

    def source(self) -> DaskSource:
        return DaskSource(self.parts, self.reader)

    def class_sources(self) -> tuple[list[Any], list[Any]]:
        labels = [] if self.reader.classes is None else schema_values(self.reader.classes)
        readers = [replace(self.reader, only_class=number) for number in range(len(labels))]
        return [DaskSource(self.parts, reader) for reader in readers], labels


def _summarise(model: Any, reader: Reader, part: Part) -> Any:
    if reader.classes is None:
        return model.summarise(reader.rows(part))
    return model.summarise(reader.rows(part), reader.labels(part).native())


def _merge(model: Any, first: Any, second: Any) -> Any:
    return model.merge_summaries(first, second)
