"""scikit-learn's naive Bayes classifiers for discrete features."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.options import with_options
from .._base.tabular import Tabular
from .._data.inputs import FloatArray
from .._data.labelled import Matcher, by_entry
from .._data.labels import in_class_order_if_labelled
from .._decision.classifier import GenerativeClassifier, IncrementalClassifier
from .._decision.terms import terms_without
from .densities import by_column

C = TypeVar("C", bound=_core.discrete.CountClassifier)


@with_options
class _CountClassifier(GenerativeClassifier[C], IncrementalClassifier[C]):
    _: KW_ONLY
    alpha: ArrayLike = 1.0
    force_alpha: bool = True
    fit_prior: bool = True
    class_prior: ArrayLike | None = None

    _adjustable = ("alpha", "force_alpha", "fit_prior", "class_prior")
    _by_class = (*GenerativeClassifier._by_class, "class_prior")

    def _by_column(self) -> dict[str, Matcher]:
        return {"alpha": by_entry}

    def _for_classes(self, classes: NDArray[Any]) -> Self:
        return self._with(class_prior=in_class_order_if_labelled(self.class_prior, classes, "class_prior"))

    def _options_without(self, number: int, classes: NDArray[Any]) -> dict[str, Any]:
        prior = terms_without(number, classes, self.class_prior, None)["priors"]
        return super()._options_without(number, classes) | {"class_prior": prior}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on the real-valued blobs of scikit-learn's checks
        return tags

    @property
    def class_count_(self) -> FloatArray:
        """The total weight of each class."""
        return self._model.class_weights

    @property
    def class_log_prior_(self) -> FloatArray:
        """The logarithms of `priors_`."""
        with np.errstate(divide="ignore"):
            return np.log(self.priors_)


class _ColumnCountClassifier(_CountClassifier[_core.discrete.CountClassifier]):
    @property
    def feature_count_(self) -> FloatArray:
        """The weighted total of each column, a row for each class."""
        return self._model.feature_count

    @property
    def feature_log_prob_(self) -> FloatArray:
        """The log probability of each column, a row for each class."""
        return self._model.feature_log_prob


@with_options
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


@with_options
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

    _: KW_ONLY
    binarize: float | None = 0.0

    def _input_tags(self) -> dict[str, bool]:
        return {"allow_nan": True, "sparse": True, "positive_only": self.binarize is None}


@with_options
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

    _: KW_ONLY
    min_categories: ArrayLike | None = None

    def _by_column(self) -> dict[str, Matcher]:
        return super()._by_column() | {"min_categories": by_entry}

    @property
    def categories_(self) -> list[NDArray[Any] | None]:
        """For each column of text, the values that its codes stand for; None for the others."""
        return self._fitted.reader.categories()

    @property
    def n_categories_(self) -> NDArray[np.int64]:
        """The number of categories of each column."""
        return self._model.n_categories

    @property
    def category_count_(self) -> list[FloatArray]:
        """For each column, the weight of each class and category."""
        model = self._model
        return by_column(model.feature_count, model.n_categories)

    @property
    def feature_log_prob_(self) -> list[FloatArray]:
        """For each column, the log probability of each category, a row for each class."""
        model = self._model
        return by_column(model.feature_log_prob, model.n_categories)
