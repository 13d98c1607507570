"""The variational Gaussian mixture."""

from __future__ import annotations

from dataclasses import KW_ONLY

from numpy.typing import ArrayLike

from .. import _core
from .._base.options import with_options
from .._data.inputs import FloatArray
from .._data.labelled import (
    Matcher,
    as_square,
    by_entry,
)
from .base import GaussianMixtureBase


@with_options
class BayesianGaussianMixture(GaussianMixtureBase[_core.mixture.BayesianGaussianMixture]):
    """A variational posterior over Gaussian mixtures, which empties the components it does not need.

    `score_samples` and `sample` use the posterior predictive density, a mixture of Student
    distributions. `weights_` and `means_` are posterior means, and `covariances_` the inverses of the
    expected precisions. `predict_proba` gives the variational responsibilities, and `lower_bound_` is summed
    over the rows, without its constant terms. Gaps are hidden variables, whose entropy it includes.

    Parameters
    ----------
    n_components : int
        The most components that the fit may use.
    covariance_type : {"full", "tied", "diag", "spherical"}
    tol : float, optional
        Plain steps stop when one changes the lower bound, which is summed over the rows, by less. By
        default accelerated steps run until what is left to gain is negligible.
    reg_covar, max_iter, n_init, init_params, random_state, warm_start, verbose, verbose_interval
        As in `GaussianMixture`.
    weight_concentration_prior_type : {"dirichlet_process", "dirichlet_distribution"}
    weight_concentration_prior : float, optional
        Lower values favour fewer components. By default ``1 / n_components``.
    mean_precision_prior : float, optional
        The number of rows that `mean_prior` is worth; by default 1.
    mean_prior : array of shape (d,), optional
        By default the mean of the data.
    degrees_of_freedom_prior : float, optional
        Of the Wishart prior on each precision; by default d.
    covariance_prior : array of shape (d, d) or (d,), or float, optional
        Its inverse scale, to suit the covariance type; by default the covariance of the data.
    means_init : array of shape (n_components, d), optional
        Starts each component from the rows that are nearest to its mean.
    learning_decay, n_jobs
        As in `GaussianMixture`.

    Examples
    --------
    >>> import numpy as np
    >>> from patrec import BayesianGaussianMixture
    >>> X = np.random.default_rng(0).normal([[0], [10]] * 300)
    >>> model = BayesianGaussianMixture(n_components=5, random_state=0).fit(X)
    >>> int((model.weights_ > 0.05).sum())
    2
    """

    _kind = "bayesian_gaussian_mixture"

    _: KW_ONLY
    weight_concentration_prior_type: str = "dirichlet_process"
    weight_concentration_prior: float | None = None
    mean_precision_prior: float | None = None
    mean_prior: ArrayLike | None = None
    degrees_of_freedom_prior: float | None = None
    covariance_prior: ArrayLike | None = None

    def _by_column(self) -> dict[str, Matcher]:
        return super()._by_column() | {"mean_prior": by_entry, "covariance_prior": as_square}

    @property
    def weight_concentration_(self) -> FloatArray | tuple[FloatArray, FloatArray]:
        """The Dirichlet parameters or, for a Dirichlet process, the two beta parameters of each stick."""
        rows = self._model.weight_concentration
        return (rows[0], rows[1]) if len(rows) == 2 else rows.reshape(-1)

    @property
    def mean_precision_(self) -> FloatArray:
        """The number of rows that each component's mean is worth."""
        return self._model.mean_precision

    @property
    def degrees_of_freedom_(self) -> FloatArray | float:
        """Of each precision's Wishart posterior; one number if the covariance is tied."""
        model = self._model
        freedom = model.degrees_of_freedom
        return float(freedom[0]) if model.covariance_type == "tied" else freedom

    @property
    def weight_concentration_prior_(self) -> float:
        """`weight_concentration_prior`, or its default."""
        return float(self._model.prior()["weight_concentration"])

    @property
    def mean_precision_prior_(self) -> float:
        """`mean_precision_prior`, or its default."""
        return float(self._model.prior()["mean_precision"])

    @property
    def mean_prior_(self) -> FloatArray:
        """`mean_prior`, or its default."""
        mean: FloatArray = self._model.prior()["mean"]
        return mean

    @property
    def degrees_of_freedom_prior_(self) -> float:
        """`degrees_of_freedom_prior`, or its default."""
        return float(self._model.prior()["degrees_of_freedom"])

    @property
    def covariance_prior_(self) -> FloatArray | float:
        """`covariance_prior`, or its default."""
        model = self._model
        scale: FloatArray = model.prior()["covariance"]
        return float(scale[0]) if model.covariance_type == "spherical" else scale
