"""Naive Bayes for tables of mixed columns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.density import accepted_by_all, native_factor
from .._base.estimator import wrap
from .._data.inputs import Features, FloatArray, Rows
from .._data.tabular import Names, Role, Tabular, position_of
from .._decision.classifier import GenerativeClassifier, IncrementalClassifier
from .densities import Categorical

_Native = _core.discrete.NaiveBayes


@dataclass(frozen=True)
class Explanation:
    """Why each row favours one class over another, in natural-log odds.

    Attributes
    ----------
    label, against : arrays of shape (n_rows,)
        The two classes that are compared.
    prior : array of shape (n_rows,)
        The log ratio of their priors.
    contributions : array of shape (n_rows, n_features)
        Each column's log-likelihood ratio: positive if it speaks for `label`, and 0 for a gap.
    columns : array of shape (n_features,)
        The names of the columns, or their positions.
    """

    label: NDArray[Any]
    against: NDArray[Any]
    prior: FloatArray
    contributions: FloatArray
    columns: NDArray[Any]

    @property
    def log_odds(self) -> FloatArray:
        """log P(label | x) - log P(against | x)."""
        total: FloatArray = self.prior + self.contributions.sum(axis=1)
        return total


class NaiveBayes(Tabular[_Native], GenerativeClassifier[_Native], IncrementalClassifier[_Native]):
    """Naive Bayes for a table of numbers, text and gaps. Gaps and unseen categories are integrated out.

    Parameters
    ----------
    densities : density, dict or list, optional
        By default numbers are Gaussian, and text, booleans and categorical types are `Categorical`. One
        density serves all columns of numbers, or with `Categorical` all columns. A dict by column name or
        position, or a list with an entry for each column, chooses by column; None means the default.
    priors, loss, calibration, n_jobs, verbose
        As for `BayesClassifier`.

    Examples
    --------
    >>> from patrec import NaiveBayes
    >>> table = {"age": [23, 31, 58, 64], "plan": ["basic", "basic", "plus", None]}
    >>> model = NaiveBayes().fit(table, ["left", "left", "stayed", "stayed"])
    >>> model.predict({"age": [None], "plan": ["plus"]}).tolist()
    ['stayed']
    """

    _kind = "naive_bayes"

    def __init__(
        self,
        densities: Any = None,
        priors: Any = None,
        loss: Any = None,
        *,
        calibration: str | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.densities = densities
        self.priors = priors
        self.loss = loss
        self.calibration = calibration
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _listed(self, names: Names = None, n_columns: int | None = None) -> list[Any]:
        """The densities as the core takes them: none, one for all columns, or one for each."""
        if isinstance(self.densities, list | tuple):
            if n_columns not in (None, len(self.densities)):
                raise ValueError(
                    f"densities has {len(self.densities)} entries, but X has {n_columns} columns"
                )
            return list(self.densities)
        if not isinstance(self.densities, Mapping):
            return [] if self.densities is None else [self.densities]
        if n_columns is None:
            raise ValueError(
                "densities is a dict by column, so it has a meaning only once the model is fitted"
            )
        chosen = {position_of(column, names, "densities"): one for column, one in self.densities.items()}
        for position in chosen.keys() - range(n_columns):
            raise ValueError(f"densities names column {position}, but X has {n_columns} columns")
        return [chosen.get(j) for j in range(n_columns)]

    def _roles(self, names: Names, n_columns: int) -> list[Role]:
        densities = self._listed(names, n_columns)
        if isinstance(self.densities, Mapping | list | tuple):
            return [_role_under(density, "numbers") for density in densities]
        return [_role_under(self.densities, "any")] * n_columns

    def _options(self) -> dict[str, Any]:
        return {"densities": [None if one is None else native_factor(one) for one in self._listed()]}

    def _start(self, features: Features) -> _Native:
        listed = NaiveBayes(self._listed(features.names, features.n_columns))
        return Tabular._start(listed, features)

    @classmethod
    def _parameters_of(cls, model: _Native) -> dict[str, Any]:
        listed = [None if one is None else wrap(_core.restore(one)) for one in model.options()["densities"]]
        densities = listed if len(listed) > 1 else next(iter(listed), None)
        return super()._parameters_of(model) | {"densities": densities}

    def _input_tags(self) -> dict[str, bool]:
        given = self.densities.values() if isinstance(self.densities, Mapping) else self._listed()
        tags = accepted_by_all([density for density in given if density is not None])
        return tags | {"allow_nan": True, "sparse": False, "string": True}

    @property
    def categories_(self) -> list[NDArray[Any] | None]:
        """For each column, the values that its codes stand for; None for a column of numbers."""
        return self._categories()

    @property
    def column_densities_(self) -> list[list[Any]]:
        """For each class, the fitted density of each column; None where there were no rows to fit."""
        model = self._fitted
        by_class = [model.column_densities(number) for number in range(len(self.classes_))]
        return [[None if native is None else wrap(native) for native in natives] for natives in by_class]

    def explain(self, X: Rows, label: Any = None, against: Any = None) -> Explanation:
        """Splits the log odds of one class against another into the priors' part and each column's.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
        label : optional
            By default each row's decided class or, where that is `against`, the most probable other one.
        against : optional
            By default the most probable class other than `label`.
        """
        model = self._fitted
        with self._running():
            first, second, prior, contributions = model.explain(
                self._read_query(X), self._class_number(label), self._class_number(against)
            )
        columns = getattr(self, "feature_names_in_", np.arange(self.n_features_in_))
        return Explanation(self.classes_[first], self.classes_[second], prior, contributions, columns)

    def _class_number(self, label: Any) -> int | None:
        if label is None:
            return None
        labels = list(self.classes_)
        if label not in labels:
            raise ValueError(f"{label!r} is not one of the classes {self.classes_.tolist()}")
        return labels.index(label)


def _role_under(density: Any, otherwise: Role) -> Role:
    if density is None:
        return "any"
    return "categories" if isinstance(density, Categorical) else otherwise
