"""Naive Bayes for tables of mixed columns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.density import accepted_by_all, native_factor, refuse_pipelines
from .._base.estimator import matched, wrap
from .._base.options import with_options
from .._base.tabular import Tabular
from .._data.inputs import Features, FloatArray, Rows
from .._data.names import Names, position_of
from .._data.roles import Role
from .._decision.classifier import GenerativeClassifier, IncrementalClassifier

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


@with_options
class _Leading:
    densities: Any = None


@with_options
class NaiveBayes(Tabular[_Native], GenerativeClassifier[_Native], IncrementalClassifier[_Native], _Leading):
    """Naive Bayes for a table of numbers, text and gaps. Gaps and unseen categories are integrated out.

    Parameters
    ----------
    densities : density, dict or list, optional
        By default numbers are Gaussian, and text, booleans and categorical types are `Categorical`. One
        density serves all columns of numbers, or with `Categorical` all columns. A dict by column name or
        position, or a list with an entry for each column, chooses by column; None means the default.
    priors, loss, calibration, n_jobs, verbose
        As for `BayesClassifier`.

    Notes
    -----
    How a table is read, here and by the other models of categories:

    - None, NaN, `pd.NA`, a null, a masked cell, blank text and the text "nan" are gaps.
    - Spaces around text, and how its accents are encoded (as of Unicode 14), are ignored. Case is not, and
      draws a warning.
    - A value finds its category by spelling and then by meaning: 1, 1.0 and "1" are one, and so are True and
      "TRUE". Texts that pad a number differently, such as "7" and "007", are not. Integers stay exact.
    - The categories are the values in training rows of positive weight, and `partial_fit` adds to them. Any
      other is a gap; a column with 20 such values and no known one draws a warning.
    - In a plain numeric array, a `Categorical` column holds codes 0, 1, 2, ... In a frame it holds values.
    - A text column of which four fifths look like numbers draws a warning, as a decimal comma or a stray "?"
      is the usual cause. With more than 20 different numbers, a value that is none is an error. If they are
      categories, use a categorical type or name `Categorical()`. In an array of strings, a column that spells
      only numbers is numbers. Dates, lists and complex numbers are errors.
    - The first batch of `partial_fit` settles which columns are categorical.

    A value that its density rules out in every class counts as a gap. Give a `Histogram` an `alpha`, or one
    empty bin rules a class out. `set_params` does not reach inside `densities`. A column has at most
    1,000,000 categories, and a model at most 100,000,000 counts.

    Examples
    --------
    >>> from patrec import NaiveBayes
    >>> table = {"age": [23, 31, 58, 64], "plan": ["basic", "basic", "plus", None]}
    >>> model = NaiveBayes().fit(table, ["left", "left", "stayed", "stayed"])
    >>> model.predict({"age": [None], "plan": ["plus"]}).tolist()
    ['stayed']
    """

    _kind = "naive_bayes"

    priors: Any = None
    loss: Any = None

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
        refuse_pipelines(self.densities)
        return {"densities": [None if one is None else native_factor(one) for one in self._listed()]}

    def _matched(self, columns: Features) -> Self:
        listed = self._listed(columns.names, columns.n_columns)
        if isinstance(self.densities, Mapping | list | tuple):
            return self._with(densities=[matched(one, columns.part([j])) for j, one in enumerate(listed)])
        if self.densities is None:
            return self
        # One density serves many columns. If its options are labelled, each column gets a copy with its own.
        serves_all = _role_under(self.densities, "any") == "categories"
        own = [
            matched(self.densities, columns.part([j])) if serves_all or not known else None
            for j, known in enumerate(columns.categories or [()] * columns.n_columns)
        ]
        return self if all(one is None or one is self.densities for one in own) else self._with(densities=own)

    @classmethod
    def _parameters_of(cls, model: _Native) -> dict[str, Any]:
        listed = [None if one is None else wrap(_core.restore(one)) for one in model.options()["densities"]]
        densities = listed if len(listed) > 1 else next(iter(listed), None)
        return super()._parameters_of(model) | {"densities": densities}

    def _takes_sparse(self) -> bool:
        return False

    def _input_tags(self) -> dict[str, bool]:
        given = self.densities.values() if isinstance(self.densities, Mapping) else self._listed()
        tags = accepted_by_all([density for density in given if density is not None])
        return tags | {"allow_nan": True, "sparse": False, "string": True}

    @property
    def categories_(self) -> list[NDArray[Any] | None]:
        """For each column, the values that its codes stand for; None for a column of numbers."""
        return self._fitted.reader.categories()

    @property
    def column_densities_(self) -> list[list[Any]]:
        """For each class, the fitted density of each column; None where there were no rows to fit."""
        fitted = self._fitted
        by_class = [fitted.model.column_densities(number) for number in range(len(fitted.classes))]
        return [[wrap(native, fitted) for native in natives] for natives in by_class]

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
        fitted = self._fitted
        classes, reader = fitted.classes, fitted.reader
        with self._running():
            first, second, prior, contributions = fitted.model.explain(
                reader.read(X).data, _class_number(label, classes), _class_number(against, classes)
            )
        columns = np.array(reader.names, dtype=object) if reader.names else np.arange(reader.count)
        return Explanation(classes[first], classes[second], prior, contributions, columns)


def _class_number(label: Any, classes: NDArray[Any]) -> int | None:
    if label is None:
        return None
    labels = list(classes)
    if label not in labels:
        raise ValueError(f"{label!r} is not one of the classes {classes.tolist()}")
    return labels.index(label)


def _role_under(density: Any, otherwise: Role) -> Role:
    if density is None:
        return "any"
    return "categories" if isinstance(density, Tabular) and density._wants_categories else otherwise
