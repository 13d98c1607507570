"""scikit-learn's naive Bayes classifiers for discrete features."""

from __future__ import annotations

from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data.inputs import FloatArray
from .._data.tabular import Names, Role, Tabular
from .._decision.classifier import GenerativeClassifier, IncrementalClassifier
from .densities import by_column

C = TypeVar("C", bound=_core.discrete.CountClassifier)


class _CountClassifier(GenerativeClassifier[C], IncrementalClassifier[C]):
    def __init__(
        self,
        *,
        alpha: ArrayLike = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        priors: Any = None,
        loss: Any = None,
        calibration: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.priors = priors
        self.loss = loss
        self.calibration = calibration
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on the real-valued blobs of scikit-learn's checks
        return tags

    @property
    def class_count_(self) -> FloatArray:
        """The total weight of each class."""
        return self._fitted.class_weights

    @property
    def class_log_prior_(self) -> FloatArray:
        """The logarithms of `priors_`."""
        with np.errstate(divide="ignore"):
            return np.log(self.priors_)


class _ColumnCountClassifier(_CountClassifier[_core.discrete.CountClassifier]):
    @property
    def feature_count_(self) -> FloatArray:
        """The weighted total of each column, a row for each class."""
        return self._fitted.feature_count

    @property
    def feature_log_prob_(self) -> FloatArray:
        """The log probability of each column, a row for each class."""
        return self._fitted.feature_log_prob


class MultinomialNB(_ColumnCountClassifier):
    """Naive Bayes for counts of events, such as words, dense or sparse.

    Parameters
    ----------
    alpha : float or array of shape (n_features,)
        The pseudo-count of each column.
    force_alpha : bool
        If false, an `alpha` below 1e-10 is raised to that.
    fit_prior : bool
        If false, the priors are equal instead of the class frequencies.
    class_prior : array of shape (n_classes,), optional
        scikit-learn's name for the priors.
    priors, loss, calibration, n_jobs
        As for `BayesClassifier`.

    Examples
    --------
    >>> from patrec import MultinomialNB
    >>> MultinomialNB().fit([[3, 0], [1, 4]], ["ham", "spam"]).predict([[0, 2]]).tolist()
    ['spam']
    """

    _kind = "multinomial_nb"
    _accepts: ClassVar = {"sparse": True, "positive_only": True}


class BernoulliNB(_ColumnCountClassifier):
    """Naive Bayes for features that are present or absent, dense or sparse. Gaps are integrated out.

    Parameters
    ----------
    binarize : float or None
        Values above this count as present. With None, they must lie from 0 to 1.
    alpha, force_alpha, fit_prior, class_prior, priors, loss, calibration, n_jobs
        As for `MultinomialNB`.

    Examples
    --------
    >>> from patrec import BernoulliNB
    >>> BernoulliNB().fit([[1, 0], [0, 1]], ["ham", "spam"]).predict([[float("nan"), 1]]).tolist()
    ['spam']
    """

    _kind = "bernoulli_nb"

    def __init__(
        self,
        *,
        alpha: ArrayLike = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        priors: Any = None,
        loss: Any = None,
        calibration: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior)
        self.binarize = binarize
        self.priors, self.loss, self.calibration, self.n_jobs = priors, loss, calibration, n_jobs

    def _input_tags(self) -> dict[str, bool]:
        return {"allow_nan": True, "sparse": True, "positive_only": self.binarize is None}


class CategoricalNB(Tabular[_core.discrete.CategoricalNB], _CountClassifier[_core.discrete.CategoricalNB]):
    """Naive Bayes for category codes 0, 1, 2, ... or text. Gaps and unseen categories are integrated out.

    Parameters
    ----------
    min_categories : int or array of shape (n_features,), optional
        Makes room for codes that the training rows lack.
    alpha, force_alpha, fit_prior, class_prior, priors, loss, calibration, n_jobs
        As for `MultinomialNB`.

    Examples
    --------
    >>> from patrec import CategoricalNB
    >>> CategoricalNB().fit([[0, 1], [1, 0]], ["ham", "spam"]).predict([[1, 7]]).tolist()
    ['spam']
    """

    _kind = "categorical_nb"
    _accepts: ClassVar = {
        "allow_nan": True,
        "categorical": True,
        "positive_only": True,
        "sparse": True,
        "string": True,
    }

    def __init__(
        self,
        *,
        alpha: ArrayLike = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        min_categories: ArrayLike | None = None,
        priors: Any = None,
        loss: Any = None,
        calibration: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior)
        self.min_categories = min_categories
        self.priors, self.loss, self.calibration, self.n_jobs = priors, loss, calibration, n_jobs

    def _roles(self, names: Names, n_columns: int) -> list[Role]:
        return ["codes"] * n_columns

    @property
    def categories_(self) -> list[NDArray[Any] | None]:
        """For each column of text, the values that its codes stand for; None for the others."""
        return self._categories()

    @property
    def n_categories_(self) -> NDArray[np.int64]:
        """The number of categories of each column."""
        return self._fitted.n_categories

    @property
    def category_count_(self) -> list[FloatArray]:
        """For each column, the weight of each class and category."""
        return by_column(self._fitted.feature_count, self.n_categories_)

    @property
    def feature_log_prob_(self) -> list[FloatArray]:
        """For each column, the log probability of each category, a row for each class."""
        return by_column(self._fitted.feature_log_prob, self.n_categories_)
