"""Classifiers that also learn from rows without a label."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.estimator import wrap
from .._base.options import with_options
from .._data.inputs import Features, FloatArray, Rows, weighted_mean
from .._data.labels import is_gap, read_labels, refuse_measurements, require_comparable, schema_values
from .._data.partial_labels import encode_partly
from .._data.reader import RowReader
from .._decision.classifier import GenerativeClassifier
from .._decision.terms import read_groups, read_terms

_Native = _core.latent.SemiSupervisedClassifier


@with_options
class SemiSupervisedClassifier(GenerativeClassifier[_Native]):
    """A generative classifier that also learns from rows without a label, by EM from its fit to the others.

    Both fits are tried on five folds of the labels. `notes_` says so unless the unlabelled rows lower the
    error. If they raise it by more than a standard error, they are left out, with a warning.

    Parameters
    ----------
    classifier : generative classifier
        Such as `GaussianClassifier`, `NaiveBayes` or `BayesClassifier`. A `GaussianClassifier` keeps what its
        "auto" chose on the labelled rows.
    unlabeled : label
        Marks a row without a label, as a gap does.
    tol : float, optional
        Plain EM stops when a step gains less, in nats a row. By default accelerated EM runs until what is
        left to gain is negligible.
    max_iter : int
    priors, loss, calibration
        As in `BayesClassifier`. Those that are left at their defaults are the classifier's own.
    n_jobs : int, optional
    verbose : bool

    Examples
    --------
    >>> from patrec import GaussianClassifier, SemiSupervisedClassifier
    >>> X, y = [[0.1], [1.0], [2.2], [7.3], [8.0], [9.4]], ["low", "low", None, None, "high", "high"]
    >>> model = SemiSupervisedClassifier(GaussianClassifier("tied")).fit(X, y)
    >>> model.classifier_.means_.round(1).tolist()
    [[8.2], [1.1]]
    """

    _kind = "semi_supervised_classifier"

    classifier: Any
    unlabeled: Any = -1
    _: KW_ONLY
    tol: float | None = None
    max_iter: int = 300

    def _inner(self) -> GenerativeClassifier[Any]:
        if not isinstance(self.classifier, GenerativeClassifier):
            raise ValueError(
                "classifier must be one of patrec's generative classifiers, such as GaussianClassifier(), "
                f"NaiveBayes() or BayesClassifier(density); got {self.classifier!r}"
            )
        return self.classifier

    def _input_tags(self) -> dict[str, bool]:
        return self._inner()._input_tags()

    def _takes_sparse(self) -> bool:
        return self._inner()._takes_sparse()

    def _read_training(self, X: Rows, sample_weight: ArrayLike | None = None) -> Features:
        return self._inner()._read_training(X, sample_weight)

    def _reader_of(self, model: _Native, has_text_names: bool) -> RowReader:
        return self._inner()._reader_of(model.classifier(), has_text_names)

    def _for_classes(self, classes: NDArray[Any]) -> Self:
        return self._with(classifier=self._inner()._for_classes(classes))

    def _matched(self, columns: Features) -> Self:
        return self._with(classifier=self._inner()._matched(columns))

    def _options(self) -> dict[str, Any]:
        mark = None if is_gap(self.unlabeled) else schema_values(np.array([self.unlabeled], dtype=object))
        return super()._options() | {"classifier": self._inner()._build(), "unlabeled": mark}

    def _decision_options(self, classes: NDArray[Any]) -> dict[str, Any]:
        terms = self._inner()._decision_options(classes)
        terms |= {
            name: own for name, own in read_terms(classes, self.priors, self.loss).items() if own is not None
        }
        return terms if self.calibration == "auto" else terms | {"calibration": self.calibration}

    @classmethod
    def _parameters_of(cls, model: _Native) -> dict[str, Any]:
        parameters = super()._parameters_of(model)
        marks = parameters["unlabeled"]
        return parameters | {
            "classifier": wrap(_core.restore(parameters["classifier"])),
            "unlabeled": None if marks is None else np.asarray(marks).item(),
        }

    def fit(
        self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Fits the classifier to all rows. Labelled rows with one key in `groups` are held out together."""
        features = self._read_training(X, sample_weight)
        labels = read_labels(y, type(self).__name__) if y is None else encode_partly(y, self.unlabeled, "y")
        refuse_measurements(labels.classes, int(np.sum(labels.codes >= 0)))
        keys = read_groups(groups, features.n_rows)
        model = self._prepare(features, labels.classes)
        with self._fitting():
            model.fit_partly_labelled(
                features.weighted(sample_weight), labels.native(), keys.codes if keys else None
            )
        return self._finish(model, features, labels.classes)

    def score(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the labelled rows that `predict` labels rightly."""
        predicted, truth = self.predict(X), encode_partly(y, self.unlabeled, "y")
        if len(truth.codes) != len(predicted):
            raise ValueError(f"X has {len(predicted)} rows, but y has {len(truth.codes)} labels")
        require_comparable(truth.classes, predicted)
        known = truth.codes >= 0
        weights = None if sample_weight is None else np.broadcast_to(sample_weight, known.shape)[known]
        return weighted_mean(predicted[known] == truth.classes[truth.codes[known]], weights)

    @property
    def classifier_(self) -> Any:
        """The fitted classifier, for its parameters. It has no calibration, priors or loss of its own."""
        fitted = self._fitted
        return wrap(fitted.model.classifier(), fitted)

    @property
    def uses_unlabeled_(self) -> bool:
        """Whether the fit that was kept learned from unlabelled rows."""
        return len(self._model.log_likelihood_history) > 0

    @property
    def held_out_errors_(self) -> dict[str, float] | None:
        """The shares of held-out labels that were missed, "labeled_only" and "with_unlabeled".

        None if every row has a label, or none can be held out.
        """
        return self._model.held_out_errors()

    @property
    def log_likelihood_history_(self) -> FloatArray:
        """The mean log-likelihood of all rows, and of the labels that they have, before each step of EM."""
        return self._model.log_likelihood_history

    @property
    def n_iter_(self) -> int:
        """The number of fits, the first of which saw the labelled rows alone."""
        return len(self._model.log_likelihood_history) + 1
