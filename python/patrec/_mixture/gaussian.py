"""Gaussian mixtures by maximum likelihood or maximum a posteriori, and the classifier made of them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.errors import warn
from .._base.fitted import M
from .._base.options import with_options
from .._base.parts import Parts
from .._data.inputs import Features, FloatArray, Rows
from .._data.labelled import (
    Matcher,
    as_square,
    by_entry,
    by_row,
    columns_named_by,
    each,
)
from .._data.partial_labels import encode_partly
from .._decision.classifier import GenerativeClassifier, IncrementalClassifier
from .._gaussian.density import Columns, column_numbers, values_of
from .base import FittedByEm, GaussianMixtureBase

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
        Its scale, to suit the covariance type; by default that of the data over ``K ** (2 / d)``. If that
        is degenerate, each variance first gains min(d / N, 1) times that of its column.

    Notes
    -----
    The defaults are Fraley and Raftery's. A component with n rows of mean x and scatter S gets a weight in
    proportion to ``n + weight_concentration - 1`` and, with m the `mean` and k its precision::

        mean = (n x + k m) / (n + k)
        covariance = (scale + S + k n / (k + n) (x - m)(x - m)') / (degrees_of_freedom + n + d + 2)

    Diagonal and spherical variances have inverse-gamma priors, with half the degrees and half the scale.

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


def _matched_prior(prior: Any, columns: Features, argument: str) -> Any:
    if not isinstance(prior, MixturePrior):
        return prior
    mean = by_entry(prior.mean, columns, f"{argument}.mean")
    covariance = as_square(prior.covariance, columns, f"{argument}.covariance")
    is_same = mean is prior.mean and covariance is prior.covariance
    return prior if is_same else replace(prior, mean=mean, covariance=covariance)


def _storage_of(covariance_type: str) -> str:
    try:
        return _core.mixture.storage_of(covariance_type)
    except ValueError as error:
        raise ValueError(f"covariance_type: {error}") from None


def _matched_spreads(spreads: Any, columns: Features, argument: str, covariance_type: str) -> Any:
    """Covariances or precisions in the shape of the fitted attributes. Spherical ones have no columns."""
    if spreads is None or covariance_type == "auto":
        return spreads
    covariance_type = _storage_of(covariance_type)
    if covariance_type == "spherical":
        return list(spreads.values()) if isinstance(spreads, Mapping) else spreads
    match = (
        as_square if covariance_type == "tied" else by_row if covariance_type == "diag" else each(as_square)
    )
    return match(spreads, columns, argument)


@with_options
class _PointEstimate(FittedByEm[M]):
    """What the mixture by maximum likelihood or maximum a posteriori shares with its classifier."""

    _: KW_ONLY
    prior: MixturePrior | str | None = None
    max_components: int = 10
    criterion: str = "bic"
    noise: bool = False

    def _options(self) -> dict[str, Any]:
        return _to_native(super()._options())

    def _by_column(self) -> dict[str, Matcher]:
        return super()._by_column() | {"prior": _matched_prior}

    @classmethod
    def _parameters_of(cls, model: M) -> dict[str, Any]:
        return _to_arguments(super()._parameters_of(model))


@with_options
class GaussianMixture(
    GaussianMixtureBase[_core.mixture.GaussianMixture], _PointEstimate[_core.mixture.GaussianMixture]
):
    """A mixture of Gaussians, fitted by EM.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" chooses from 1 to `max_components` by the `criterion`.
    covariance_type : {"full", "tied", "diag", "spherical", "EII", ..., "VVV", "auto"}
        The fourteen families of mclust say whether volume, shape and orientation are Equal, Vary or are
        the Identity's; "full" is "VVV", "tied" "EEE", "diag" "VVI" and "spherical" "VII". "auto" tries
        all fourteen, and calls those four by their words. Spheres, "EVE", "VVE", "EEV" and "VEV" depend on
        the columns' units.
    tol : float, optional
        Plain EM stops when a step gains less, in nats a row. By default accelerated EM runs until
        what is left to gain is negligible.
    reg_covar : float, optional
        Added to every variance. By default no component has less variance than ``step**2 / 12`` in a column
        whose values lie a whole number of steps apart, and otherwise only degenerate ones are regularised.
    max_iter : int
        The most steps in one run, beyond those that the "auto" start takes.
    n_init : int
        The number of runs, of which the best is kept.
    init_params : {"auto", "kmeans", "k-means++", "random", "random_from_data"}
        "auto" takes the best of 4 to 10 short runs, from k-means in standardised columns, in whitened ones
        and in those with valleys. Any start sees at most 16,384 rows (fewer beyond 64 columns, but 32 for
        each component), so a very rare cluster needs `means_init`.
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
    criterion : {"bic", "icl"}
        What "auto" chooses by. ICL also penalises overlap, and so counts clusters where BIC counts bells.
    noise : bool
        Adds a component that is uniform over the box of the rows, and falls off beyond it. `predict` labels
        its rows -1, and it is the last column of `predict_proba`. `partial_fit` refuses it.
    learning_decay : float
        In `partial_fit`, a batch counts for its share of all rows so far to this power, in (0.5, 1].
    n_jobs : int, optional
        The number of threads; by default what OpenMP allows.

    Notes
    -----
    **Stopping.** By default every third step starts from an extrapolation of the moments (SQUAREM), and is
    kept only if it raises the objective. The run ends when, twice in succession, both the gain of three steps
    and the gain that their rate projects are below 2e-8 nats a row for each free parameter. It also ends when
    sixty steps together gain under 0.05 nats for each, a tenth of what chance alone gives.

    **Starts.** "kmeans" works in the columns' own units. "k-means++" and "random_from_data" take the rows
    nearest to each of K rows, spread out or random, and "random" broad components near the middle. With
    `means_init`, the rest of the start comes from the rows nearest to each mean. "auto" makes two more runs
    if there are wild rows, which then start as one component or as the noise: those that lie beyond the
    middle four fifths of a column by twice its width, or in a component under a tenth of the heaviest.

    **Degenerate components.** Covariances are repaired as a `Gaussian`'s are, and the likelihood can fall at
    that step. A component that ends empty, or held up for want of rows, takes half of the largest and EM runs
    again, up to three times, as long as fewer then fail. Starts are compared by their failures, and then by
    their likelihood as if each component were as wide as a step, as the rows around a value that is ten times
    as common as its neighbours, as the way from a value of ten rows to the next, or, if it holds one value,
    as the column. So a heap of zeros at the edge of a column earns no component under "auto"; give
    `n_components` for that.

    **Streams.** `partial_fit` keeps its first rows, in memory only, and fits them afresh as they grow, until
    it has 100 for each component, or 10 (d + 1) for each matrix if that is more, within a million cells.
    Until then components can change places, and there are no more than rows. The first batch must observe
    every column. A later batch that is unlike all components has them found afresh. `partial_fit` serves
    "auto" only after `fit`. It takes a mixture from `from_parameters`, `marginal`, `condition` or `adapt` for
    a stream that has had enough rows. Between batches, `learning_decay`, `reg_covar`, `tol` and `max_iter`
    may change, but not in a classifier.

    Examples
    --------
    >>> from patrec import GaussianMixture
    >>> model = GaussianMixture(2, random_state=0).fit([[0], [1], [2], [20], [22]])
    >>> sorted(model.means_.round(6).tolist())
    [[1.0], [21.0]]
    """

    _kind = "gaussian_mixture"

    _: KW_ONLY
    weights_init: ArrayLike | None = None
    precisions_init: ArrayLike | None = None
    fixed: Fixed = None

    def _by_column(self) -> dict[str, Matcher]:
        spreads = partial(_matched_spreads, covariance_type=self.covariance_type)
        return super()._by_column() | {"precisions_init": spreads}

    @classmethod
    def from_parameters(
        cls, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike, covariance_type: str = "full"
    ) -> Self:
        """A mixture with these parameters, in the shapes of the fitted attributes.

        For one column, `means` and `covariances` may each be a number for each component. A frame of
        `means` names the columns, and labelled `covariances` are matched to it by name.
        """
        columns = columns_named_by(*([means] if np.ndim(means) == 2 else []))
        if np.ndim(means) == 1 and np.size(means) == np.size(weights):
            means = np.reshape(means, (-1, 1))
            if np.ndim(covariances) <= 1 and (storage := _storage_of(covariance_type)) != "spherical":
                covariances = np.reshape(covariances, (-1, 1, 1) if storage == "full" else (-1, 1))
        given = {
            "weights": weights,
            "means": by_row(means, columns, "means"),
            "covariances": _matched_spreads(covariances, columns, "covariances", covariance_type),
            "covariance_type": covariance_type,
        }
        model = _core.mixture.GaussianMixture.from_parameters(given)
        model.set_columns(columns.names)
        return cls._derived(model, columns.has_text_names)

    @classmethod
    def _derived(
        cls, model: _core.mixture.GaussianMixture, has_text_names: bool, n_jobs: int | None = None
    ) -> Self:
        mixture = cls(
            len(model.weights),
            covariance_type=model.covariance_type,
            noise=model.options()["noise"],
            n_jobs=n_jobs,
        )
        return mixture._adopt(model, None, has_text_names)

    def fit(
        self,
        X: Rows,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        initial_labels: ArrayLike | None = None,
    ) -> Self:
        """Fits the mixture to the rows of X; `y` is ignored. A weight counts as that many rows.

        With `initial_labels`, EM starts with an M step from those groups, which become the components in
        sorted order. A row that is labelled -1, or has a gap for its label, starts in none.
        """
        if initial_labels is None:
            return super().fit(X, y, sample_weight)
        with self._turn():
            features = self._read_training(X, sample_weight)
            model = self._start(features)
            codes = encode_partly(initial_labels, -1, "initial_labels").codes
            with self._fitting():
                model.fit_from_labels(features.weighted(sample_weight), codes)
            return self._finish(model, features)

    def fit_predict(
        self,
        X: Rows,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        initial_labels: ArrayLike | None = None,
    ) -> NDArray[np.int64]:
        """Fits the mixture, and gives the most probable component of each row."""
        with self._turn():
            return self.fit(X, y, sample_weight, initial_labels).predict(X)

    @property
    def noise_weight_(self) -> float:
        """What `weights_` leave to the noise component; 0 without one."""
        return self._model.noise_weight

    @property
    def log_likelihood_history_(self) -> FloatArray:
        """The mean log-likelihood of the training rows before each step."""
        return self._model.log_likelihood_history

    @property
    def n_parameters_(self) -> int:
        """The number of parameters, as BIC and AIC count them."""
        return self._model.n_parameters

    @property
    def candidates_(self) -> list[dict[str, Any]]:
        """The models among which "auto" chose; empty without it.

        Each has `n_components`, `covariance_type`, `log_likelihood`, `n_parameters`, `bic`, `icl`,
        `converged`, `collapsed` and `adjusted`. One has collapsed, and is not eligible, if a component is
        singular with under a fifth of the rows, holds one point, or has under two rows for each column of its
        own matrix; unless it lies ten deviations from the others, or there is a prior. If its start has, it
        is not run to the end. If `adjusted`, the likelihood and the criteria leave out what components gain
        from repeated values, and so differ from `score` and the method `bic`.
        """
        return self._model.candidates()

    def bic(self, X: Rows, sample_weight: ArrayLike | None = None) -> float:
        """The Bayesian information criterion on these rows; lower is better.

        Weights that add up to less than the number of rows are taken as shares of that number.
        """
        return self._criterion("bic", X, sample_weight)

    def aic(self, X: Rows, sample_weight: ArrayLike | None = None) -> float:
        """Akaike's information criterion on these rows; lower is better."""
        return self._criterion("aic", X, sample_weight)

    def icl(self, X: Rows, sample_weight: ArrayLike | None = None) -> float:
        """BIC less twice the log of each row's highest responsibility; lower is better."""
        return self._criterion("icl", X, sample_weight)

    def _criterion(self, name: str, X: Rows, sample_weight: ArrayLike | None) -> float:
        fitted = self._fitted
        if fitted.model.rests_on_floor():
            warn(
                f"a component holds one value of a column, so this {name} owes much to the variance "
                "floor; choose with n_components='auto', which leaves that out, or give reg_covar or a prior"
            )
        with self._running():
            return float(getattr(fitted.model, name)(fitted.reader.read(X).weighted(sample_weight)))

    def marginal(self, columns: Columns) -> Self:
        """The mixture of these columns, given by number or name, in this order."""
        fitted = self._fitted
        numbers = column_numbers(fitted.reader.names, fitted.reader.count, columns)
        return self._derived(fitted.model.marginal(numbers), fitted.reader.has_text_names, self.n_jobs)

    def condition(self, columns: Columns, values: ArrayLike) -> Self:
        """The mixture of the other columns, given the values of these."""
        fitted = self._fitted
        numbers = column_numbers(fitted.reader.names, fitted.reader.count, columns)
        given = fitted.model.condition(numbers, values_of(columns, values))
        return self._derived(given, fitted.reader.has_text_names, self.n_jobs)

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
        fitted = self._fitted
        moved = {parameters} if isinstance(parameters, str) else set(parameters)
        if not moved.issubset(_PARAMETER_NAMES):
            raise ValueError(f"parameters must be among {_PARAMETER_NAMES}; got {parameters!r}")
        if not isinstance(relevance, Real):
            raise ValueError(f"relevance must be a finite number above 0; got {relevance!r}")
        rows = fitted.reader.read(X).weighted(sample_weight)
        with self._running():
            adapted = fitted.model.adapt(
                rows, float(relevance), *(name in moved for name in _PARAMETER_NAMES)
            )
        return self._derived(adapted, fitted.reader.has_text_names, self.n_jobs)


@with_options
class GaussianMixtureClassifier(
    _PointEstimate[_core.mixture.GaussianMixtureClassifier],
    GenerativeClassifier[_core.mixture.GaussianMixtureClassifier],
    IncrementalClassifier[_core.mixture.GaussianMixtureClassifier],
):
    """Bayes' rule over a Gaussian mixture for each class, which `densities_` holds.

    "auto" chooses for each class. A class with fewer rows than components gets one for each row.

    Parameters
    ----------
    n_components, covariance_type, tol, reg_covar, max_iter, n_init, init_params, random_state
        As in `GaussianMixture`.
    prior, max_components, criterion, noise, learning_decay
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

    _kind = "gaussian_mixture_classifier"

    def _fit_parts(self, model: _core.mixture.GaussianMixtureClassifier, parts: Parts) -> None:
        model.fit_sources(*parts.class_sources())

    @property
    def n_iter_(self) -> int:
        """The most steps that the mixture of any class took."""
        return max(int(density.n_iter_) for density in self.densities_ if density is not None)
