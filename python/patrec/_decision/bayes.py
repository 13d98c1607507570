"""Bayes' rule over any class densities."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.density import accepted_by_all, native_fitted, native_prototype, refuse_pipelines
from .._base.estimator import matched, wrap
from .._base.options import with_options
from .._base.tabular import Tabular, roles_of
from .._data.inputs import Features
from .._data.labels import encode, in_class_order, is_keyed, schema_values
from .._data.names import Names
from .._data.roles import Role
from .classifier import GenerativeClassifier, IncrementalClassifier
from .terms import read_terms


@with_options
class _Leading:
    density: Any


@with_options
class BayesClassifier(
    Tabular[_core.BayesClassifier],
    GenerativeClassifier[_core.BayesClassifier],
    IncrementalClassifier[_core.BayesClassifier],
    _Leading,
):
    """Fits a density to each class, and decides by Bayes' rule.

    Parameters
    ----------
    density : density or dict
        The density to copy for each class, or a dict of them by label. Any object with ``fit`` and
        ``score_samples`` serves.
    priors : sequence or mapping, optional
        In the order of `classes_`, or keyed by label. By default the class frequencies.
    loss : matrix or mapping, optional
        ``loss[k][i]`` is the cost of deciding ``i`` when the truth is ``k``. By default 0-1 loss.
    calibration : {"auto", None, "temperature"}
        "auto" makes `decide` use posteriors that held-out rows bear out. "temperature" fits one divisor of
        the log-likelihoods, which every method applies.
    n_jobs : int, optional
        The number of threads; by default the cores that the process may use.
    verbose : bool
        Shows the progress of a fit.

    Notes
    -----
    A density of your own is copied for each class and given float64 copies of its rows, NaN included. It must
    give the density of X itself: a pipeline would scale each class on its own, and is refused.

    If only some classes' densities ignore a constant column, they are densities over different spaces:
    `from_densities` refuses them, and a fit warns.

    Examples
    --------
    >>> from patrec import BayesClassifier, Gaussian
    >>> classifier = BayesClassifier(Gaussian()).fit([[0], [1], [4], [6]], ["low", "low", "high", "high"])
    >>> classifier.predict([[1.5], [3.0]]).tolist()
    ['low', 'high']
    """

    _kind = "bayes_classifier"

    priors: Any = None
    loss: Any = None

    @classmethod
    def from_densities(
        cls,
        densities: Sequence[Any] | Mapping[Any, Any],
        classes: ArrayLike | None = None,
        priors: Any = None,
        loss: Any = None,
        *,
        n_features: int | None = None,
    ) -> Self:
        """A classifier from densities that are already fitted, with equal priors by default.

        Until `calibrate` is called it is taken at its word: its posteriors are its own, and its rules for
        novelty and candidates come from draws of its densities.

        Parameters
        ----------
        densities : sequence, or dict by label
        classes : sequence, optional
            A label for each density; by default 0, 1, ... `classes_` is sorted, as always.
        priors, loss : optional
            Keyed by label or, if the labels are in sorted order, a list or matrix in that order.
        n_features : int, optional
            The number of columns, needed only if no density has ``n_features_in_``.
        """
        if isinstance(densities, Mapping):
            classes, densities = list(densities), list(densities.values())
        labels = encode(np.arange(len(densities)) if classes is None else classes, "classes")
        if not 0 < len(densities) == len(labels.codes) == len(labels.classes):
            raise ValueError(
                f"there are {len(densities)} densities, so classes must be as many different labels"
            )
        known = [density.n_features_in_ for density in densities if hasattr(density, "n_features_in_")]
        width = n_features or (known[0] if known else 0)
        order = np.argsort(labels.codes)
        natives = [native_fitted(densities[i], width) for i in order]
        if not width:
            raise ValueError("no density has n_features_in_, so from_densities needs n_features")
        _require_one_order(labels.classes, order, priors=priors, loss=loss)
        refuse_pipelines(densities)
        terms = read_terms(labels.classes, priors, loss)
        model = _core.BayesClassifier.from_densities(
            {"densities": natives}, schema_values(labels.classes), terms
        )
        classifier = cls(
            {label: densities[i] for label, i in zip(labels.classes.tolist(), order, strict=True)}, **terms
        )
        has_text_names = any(hasattr(density, "feature_names_in_") for density in densities)
        return classifier._adopt(model, labels.classes, has_text_names)

    def _densities(self) -> list[Any]:
        return list(self.density.values()) if isinstance(self.density, Mapping) else [self.density]

    def _roles(self, names: Names, n_columns: int) -> list[Role]:
        wanted = zip(*(roles_of(density, names, n_columns) for density in self._densities()), strict=True)
        return [roles[0] if len(set(roles)) == 1 else "numbers" for roles in wanted]

    def _input_tags(self) -> dict[str, bool]:
        return accepted_by_all(self._densities())

    def _for_classes(self, classes: NDArray[Any]) -> Self:
        if not isinstance(self.density, Mapping):
            return self
        return self._with(density=dict(enumerate(in_class_order(self.density, classes, "density"))))

    def _options_without(self, number: int, classes: NDArray[Any]) -> dict[str, Any]:
        options = super()._options_without(number, classes)
        if isinstance(self.density, Mapping):
            options["density"] = {label: self.density[label] for label in np.delete(classes, number).tolist()}
        return options

    def _matched(self, columns: Features) -> Self:
        if not isinstance(self.density, Mapping):
            return self._with(density=matched(self.density, columns))
        return self._with(density={label: matched(one, columns) for label, one in self.density.items()})

    def _options(self) -> dict[str, Any]:
        refuse_pipelines(self.density)
        return {"densities": [native_prototype(density) for density in self._densities()]}

    @classmethod
    def _parameters_of(cls, model: _core.BayesClassifier) -> dict[str, Any]:
        densities = [wrap(_core.restore(state)) for state in model.options()["densities"]]
        labels = model.schema()["labels"] or range(len(densities))
        density = densities[0] if len(densities) == 1 else dict(zip(labels, densities, strict=True))
        return super()._parameters_of(model) | {"density": density}


def _require_one_order(classes: NDArray[Any], order: NDArray[np.intp], **terms: Any) -> None:
    """Everywhere else a bare list follows `classes_`, so here it must mean the same in both orders."""
    for name, given in terms.items():
        if is_keyed(given) or np.shape(given) not in (order.shape, 2 * order.shape):
            continue
        if not np.array_equal(given, np.asarray(given)[np.ix_(*[order] * np.ndim(given))]):
            raise ValueError(
                f"{name} could follow the order of the densities or that of the sorted labels, "
                f"{classes.tolist()}; key it by label, or give the densities in sorted order"
            )
