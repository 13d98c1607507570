"""Gaussian mixtures by maximum likelihood or maximum a posteriori, and the classifier made of them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.errors import warn
from .._data.inputs import FloatArray, Rows, Seed
from .._decision.classifier import GenerativeClassifier, IncrementalClassifier
from .._gaussian.density import Columns, column_numbers, in_column_order, values_of
from .base import Mixture

Fixed: TypeAlias = str | Collection[str] | Mapping[str, bool | Sequence[int]] | None

_PARAMETER_NAMES = ("weights", "means", "covariances")


@dataclass(frozen=True, kw_only=True)
class MixturePrior:
    """A conjugate prior for `GaussianMixture`. The defaults are weak, and scale with the data.

    Parameters
    ----------
    weight_concentration : float
        Of the symmetric Dirichlet prior on the weights; at least 1.
    mean : array of shape (d,), optional
        By default the mean of the data.
    mean_precision : float
        The number of rows that `mean` is worth.
    degrees_of_freedom : float, optional
        Of the inverse-Wishart prior on each covariance; by default d + 2.
    covariance : array of shape (d, d) or (d,), or float, optional
        Its scale, to suit the covariance type; by default that of the data over ``K ** (2 / d)``.

    Examples
    --------
    >>> from patrec import GaussianMixture, MixturePrior
    >>> prior = MixturePrior(mean=[0], mean_precision=2)
    >>> GaussianMixture(prior=prior).fit([[3], [5]]).means_.tolist()
    [[2.0]]
    """

    weight_concentration: float = 1.0
    mean: ArrayLike | None = None
    mean_precision: float = 0.01
    degrees_of_freedom: float | None = None
    covariance: ArrayLike | None = None


def _to_native(options: dict[str, Any]) -> dict[str, Any]:
    prior = options["prior"]
    if isinstance(prior, MixturePrior):
        options["prior"] = vars(prior)
    elif isinstance(prior, Mapping):
        raise ValueError(
            "prior must be None, 'auto' or a MixturePrior; wrap the mapping as MixturePrior(**prior)"
        )
    if isinstance(options.get("fixed"), set | frozenset):
        options["fixed"] = list(options["fixed"])
    elif isinstance(options.get("fixed"), Mapping):
        for name, held in options["fixed"].items():
            if np.ndim(held) > 0 and np.asarray(held).dtype == bool:
                raise ValueError(
                    f"fixed[{name!r}] must list component numbers, not a mask; "
                    f"write {np.flatnonzero(held).tolist()}"
                )
    return options


def _to_arguments(options: dict[str, Any]) -> dict[str, Any]:
    if options["prior"] is not None:
        options["prior"] = MixturePrior(**options["prior"])
    if "fixed" in options:
        options["fixed"] = {name: held for name, held in options["fixed"].items() if held is not None} or None
    return options


class GaussianMixture(Mixture[_core.mixture.GaussianMixture]):
    """A mixture of Gaussians, fitted by EM.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" chooses from 1 to `max_components` by BIC.
    covariance_type : {"full", "tied", "diag", "spherical", "auto"}
        "auto" chooses by BIC.
    tol : float, optional
        Plain EM stops when a step gains less, in nats a row. By default accelerated EM runs until
        what is left to gain is negligible.
    reg_covar : float, optional
        Added to every variance. By default only degenerate covariances are regularised.
    max_iter : int
        The most steps in one run, beyond those that the "auto" start takes.
    n_init : int
        The number of runs, of which the best is kept.
    init_params : {"auto", "kmeans", "k-means++", "random", "random_from_data"}
        "auto" takes the best of short runs from k-means in standardised and whitened columns.
    weights_init, means_init, precisions_init : array, optional
        Parts of the start, in the shapes of the fitted attributes. A frame's columns are matched by name.
    random_state : int or numpy generator, optional
    warm_start : bool
        Whether `fit` goes on from the fitted parameters.
    verbose : bool or int
        Shows the progress of a fit.
    verbose_interval : int
        Accepted for scikit-learn's sake; it has no effect.
    prior : MixturePrior or "auto", optional
        With a prior EM finds the posterior's mode, and no component can collapse. "auto" is
        ``MixturePrior()``.
    fixed : sequence or mapping, optional
        Which of "weights", "means" and "covariances" keep their initial values. A mapping such as
        ``{"means": [0]}`` holds them in some components only.
    max_components : int
        The most components that "auto" tries.
    learning_decay : float
        In `partial_fit`, a batch counts for its share of all rows so far to this power, in (0.5, 1].
    n_jobs : int, optional
        The number of threads; by default what OpenMP allows.

    Examples
    --------
    >>> from patrec import GaussianMixture
    >>> model = GaussianMixture(2, random_state=0).fit([[0], [1], [2], [20], [22]])
    >>> sorted(model.means_.round(6).tolist())
    [[1.0], [21.0]]
    """

    _kind = "gaussian_mixture"

    def __init__(
        self,
        n_components: int | str = 1,
        *,
        covariance_type: str = "full",
        tol: float | None = None,
        reg_covar: float | None = None,
        max_iter: int = 1000,
        n_init: int = 1,
        init_params: str = "auto",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        random_state: Seed = None,
        warm_start: bool = False,
        verbose: bool | int = 0,
        verbose_interval: int = 10,
        prior: MixturePrior | str | None = None,
        fixed: Fixed = None,
        max_components: int = 10,
        learning_decay: float = 0.6,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.prior = prior
        self.fixed = fixed
        self.max_components = max_components
        self.learning_decay = learning_decay
        self.n_jobs = n_jobs

    def _options(self) -> dict[str, Any]:
        return _to_native(super()._options())

    def _matched_to(self, names: list[str]) -> Self:
        matched = super()._matched_to(names)
        if isinstance(prior := self.prior, MixturePrior):
            matched.prior = replace(
                prior,
                mean=in_column_order(prior.mean, names, "prior.mean"),
                covariance=in_column_order(prior.covariance, names, "prior.covariance"),
            )
        return matched

    @classmethod
    def _parameters_of(cls, model: _core.mixture.GaussianMixture) -> dict[str, Any]:
        return _to_arguments(super()._parameters_of(model))

    @classmethod
    def from_parameters(
        cls, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike, covariance_type: str = "full"
    ) -> Self:
        """A mixture with these parameters, in the shapes of the fitted attributes.

        For one column, `means` and `covariances` may each be a number for each component.
        """
        if np.ndim(means) == 1 and np.size(means) == np.size(weights):
            means = np.reshape(means, (-1, 1))
            if np.ndim(covariances) <= 1 and covariance_type != "spherical":
                covariances = np.reshape(covariances, (-1, 1, 1) if covariance_type == "full" else (-1, 1))
        given = {
            "weights": weights,
            "means": means,
            "covariances": covariances,
            "covariance_type": covariance_type,
        }
        return cls._derived(_core.mixture.GaussianMixture.from_parameters(given))

    @classmethod
    def _derived(cls, model: _core.mixture.GaussianMixture, n_jobs: int | None = None) -> Self:
        return cls(len(model.weights), covariance_type=model.covariance_type, n_jobs=n_jobs)._adopt(model)

    @property
    def log_likelihood_history_(self) -> FloatArray:
        """The mean log-likelihood of the training rows before each step."""
        return self._fitted.log_likelihood_history

    @property
    def n_parameters_(self) -> int:
        """The number of parameters, as BIC and AIC count them."""
        return self._fitted.n_parameters

    @property
    def candidates_(self) -> list[dict[str, Any]]:
        """The models among which "auto" chose; empty without it.

        Each has `n_components`, `covariance_type`, `log_likelihood`, `n_parameters`, `bic`,
        `converged`, `collapsed` and `adjusted`. One that collapsed is not eligible. If `adjusted`,
        `log_likelihood` and `bic` leave out what two-valued columns and variance floors add, and so
        differ from what `score` and the method `bic` give.
        """
        return self._fitted.candidates()

    def bic(self, X: Rows, sample_weight: ArrayLike | None = None) -> float:
        """The Bayesian information criterion on these rows; lower is better."""
        model = self._fitted
        self._warn_of_floor("bic")
        with self._running():
            return model.bic(self._read_more(X).weighted(sample_weight))

    def aic(self, X: Rows, sample_weight: ArrayLike | None = None) -> float:
        """Akaike's information criterion on these rows; lower is better."""
        model = self._fitted
        self._warn_of_floor("aic")
        with self._running():
            return model.aic(self._read_more(X).weighted(sample_weight))

    def _warn_of_floor(self, criterion: str) -> None:
        if self._fitted.rests_on_floor():
            warn(
                f"a component holds one value of a column, so this {criterion} owes much to the variance "
                "floor; choose with n_components='auto', which leaves that out, or give reg_covar or a prior"
            )

    def marginal(self, columns: Columns) -> Self:
        """The mixture of these columns, given by number or name, in this order."""
        return self._derived(self._fitted.marginal(column_numbers(self, columns)), self.n_jobs)

    def condition(self, columns: Columns, values: ArrayLike) -> Self:
        """The mixture of the other columns, given the values of these."""
        return self._derived(
            self._fitted.condition(column_numbers(self, columns), values_of(columns, values)), self.n_jobs
        )

    def adapt(
        self,
        X: Rows,
        relevance: float = 16.0,
        *,
        parameters: str | Collection[str] = ("means",),
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """A copy moved towards a little new data, as a speaker's model from a background model.

        Parameters
        ----------
        X : array or frame of shape (n_rows, n_features)
        relevance : float
            A component that explains n of the rows moves ``n / (n + relevance)`` of the way.
        parameters : collection of str
            Which of "weights", "means" and "covariances" move.
        sample_weight : array of shape (n_rows,), optional
        """
        model = self._fitted
        moved = {parameters} if isinstance(parameters, str) else set(parameters)
        if not moved.issubset(_PARAMETER_NAMES):
            raise ValueError(f"parameters must be among {_PARAMETER_NAMES}; got {parameters!r}")
        if not isinstance(relevance, Real):
            raise ValueError(f"relevance must be a finite number above 0; got {relevance!r}")
        rows = self._read_more(X).weighted(sample_weight)
        with self._running():
            adapted = model.adapt(rows, float(relevance), *(name in moved for name in _PARAMETER_NAMES))
        return self._derived(adapted, self.n_jobs)


class GaussianMixtureClassifier(
    GenerativeClassifier[_core.mixture.GaussianMixtureClassifier],
    IncrementalClassifier[_core.mixture.GaussianMixtureClassifier],
):
    """Bayes' rule over a Gaussian mixture for each class, which `densities_` holds.

    "auto" chooses for each class. A class with fewer rows than components gets one for each row.

    Parameters
    ----------
    n_components, covariance_type, tol, reg_covar, max_iter, n_init, init_params, random_state
        As in `GaussianMixture`.
    prior, max_components, learning_decay
        As in `GaussianMixture`: `prior` is on each mixture's parameters.
    priors, loss, calibration, n_jobs, verbose
        As in `BayesClassifier`: `priors` are the probabilities of the classes.

    Examples
    --------
    >>> from patrec import GaussianMixtureClassifier
    >>> X = [[0], [1], [10], [11], [4], [5], [6], [7]]
    >>> y = ["outer"] * 4 + ["inner"] * 4
    >>> GaussianMixtureClassifier(2, random_state=0).fit(X, y).predict([[0.4], [5.5], [12]]).tolist()
    ['outer', 'inner', 'outer']
    """

    _accepts: ClassVar = {"allow_nan": True}

    _kind = "gaussian_mixture_classifier"

    def __init__(
        self,
        n_components: int | str = 1,
        *,
        covariance_type: str = "full",
        tol: float | None = None,
        reg_covar: float | None = None,
        max_iter: int = 1000,
        n_init: int = 1,
        init_params: str = "auto",
        random_state: Seed = None,
        prior: MixturePrior | str | None = None,
        max_components: int = 10,
        learning_decay: float = 0.6,
        priors: Any = None,
        loss: Any = None,
        calibration: str | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.random_state = random_state
        self.prior = prior
        self.max_components = max_components
        self.learning_decay = learning_decay
        self.priors = priors
        self.loss = loss
        self.calibration = calibration
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _options(self) -> dict[str, Any]:
        return _to_native(super()._options())

    @classmethod
    def _parameters_of(cls, model: _core.mixture.GaussianMixtureClassifier) -> dict[str, Any]:
        return _to_arguments(super()._parameters_of(model))

    @property
    def n_iter_(self) -> int:
        """The most steps that the mixture of any class took."""
        return max(int(density.n_iter_) for density in self.densities_ if density is not None)
