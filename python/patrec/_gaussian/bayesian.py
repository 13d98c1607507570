"""A Gaussian with a conjugate prior on its parameters."""

from __future__ import annotations

from dataclasses import KW_ONLY

from numpy.typing import ArrayLike

from .._base.density import IncrementalDensity, Sampling
from .._base.options import with_options
from .._core import bayesian as native
from .._data.inputs import FloatArray
from .._data.labelled import (
    Matcher,
    as_square,
    by_entry,
)
from .density import Gaussian


@with_options
class BayesianGaussian(Sampling[native.BayesianGaussian], IncrementalDensity[native.BayesianGaussian]):
    """A Gaussian whose parameters have a posterior, and whose density is the posterior predictive.

    With a known `covariance`, the mean has a normal prior and the predictive is a Gaussian. Otherwise
    the prior is normal-inverse-Wishart and the predictive is a Student t. The default priors depend
    on no unit and are the same for every class, so that ``BayesClassifier(BayesianGaussian())`` is a
    quadratic discriminant for scarce data.

    Each covariance below is a matrix, a variance for each column, or one variance for all. Labelled
    arguments are matched by name to the frame that `fit` is given.

    Parameters
    ----------
    mean_prior : float or array of shape (n_features,), optional
        The centre of the prior on the mean; by default the mean of the rows of all classes.
    mean_prior_covariance : float or array, optional
        The covariance of that prior; only with a known `covariance`. By default it is vague.
    covariance : float or array, optional
        The covariance of the rows, when it is known.
    mean_precision_prior : float, optional
        The number of rows that `mean_prior` is worth, in the place of `mean_prior_covariance`.
        By default 0.01 when the covariance is unknown.
    covariance_prior : float or array, optional
        The scale matrix of the inverse-Wishart prior. By default the expected covariance is diagonal,
        with equal variances in units of each column's range.
    degrees_of_freedom_prior : float, optional
        Of that prior; above d - 1 for d columns. By default d + 2 with a `covariance_prior`, which is
        then the expected covariance, and d / 4 more without one.
    n_jobs : int, optional
        By default the cores that the process may use.

    Notes
    -----
    After n rows of mean x̄ and scatter S, in d columns:

    | | known `covariance` Σ | unknown covariance |
    |---|---|---|
    | prior | μ ~ N(m₀, S₀) | Σ ~ inverse-Wishart(f₀, Ψ₀), μ ~ N(m₀, Σ / κ₀) |
    | update | Sₙ⁻¹ = S₀⁻¹ + n Σ⁻¹ | κₙ = κ₀ + n, fₙ = f₀ + n, Ψₙ = Ψ₀ + S + (κ₀ n / κₙ)(x̄ - m₀)(x̄ - m₀)ᵀ |
    | `posterior_mean_` | mₙ = Sₙ (S₀⁻¹ m₀ + n Σ⁻¹ x̄) | mₙ = (κ₀ m₀ + n x̄) / κₙ |
    | `posterior_covariance_` | Sₙ | Ψₙ / (κₙ (fₙ - d - 1)) |
    | `map_` | N(mₙ, Σ) | N(mₙ, Ψₙ / (fₙ + d + 2)), the joint mode |
    | predictive | N(mₙ, Σ + Sₙ) | Student t about mₙ, with f = fₙ - d + 1 and scale Ψₙ (κₙ + 1) / (κₙ f) |

    By default S₀ is 100 (Σ + the variances of all rows), or Σ / κ₀ if κ₀ is given. Ψ₀ is max(f₀ - d - 1, 1)
    T, where T is diagonal, with equal variances in units of each column's range and the trace of the
    covariance of all rows in those units. It weighs as much as 1 + d / 4 rows, a weight that was chosen with
    the digits, MNIST, iris, wine and the Wisconsin breast-cancer data in view. Under it, a constant column is
    ignored. In a column where classes lie far apart (see `Gaussian`), the spread is that of a uniform law
    over the widest class's range, and m₀ is the class's own mean.

    - `partial_fit` revises default priors as rows arrive. Give every prior for a strictly Bayesian update.
    - A prior must be proper: for a nearly flat one give a large `mean_prior_covariance` or a small
      `mean_precision_prior`. A fit needs a row, so there is no prior predictive.
    - Scores integrate NaN out. A fit takes gaps only with a known covariance, at one matrix inversion for
      each pattern of them: with an unknown one the posterior has no closed form.
    - The covariance is always a full matrix: memory grows as d² and a fit as d³.

    Examples
    --------
    >>> from patrec import BayesianGaussian
    >>> model = BayesianGaussian(mean_prior=0, mean_prior_covariance=8, covariance=4)
    >>> model = model.fit([[1.2], [3.4], [2.2], [0.4], [2.8]])
    >>> model.posterior_mean_.round(3), model.posterior_covariance_.round(3)
    (array([1.818]), array([[0.727]]))
    """

    _kind = "bayesian_gaussian"

    mean_prior: ArrayLike | None = None
    mean_prior_covariance: ArrayLike | None = None
    covariance: ArrayLike | None = None
    _: KW_ONLY
    mean_precision_prior: float | None = None
    covariance_prior: ArrayLike | None = None
    degrees_of_freedom_prior: float | None = None

    def _by_column(self) -> dict[str, Matcher]:
        squares = dict.fromkeys(("mean_prior_covariance", "covariance", "covariance_prior"), as_square)
        return {"mean_prior": by_entry, **squares}

    def _input_tags(self) -> dict[str, bool]:
        return {"allow_nan": self.covariance is not None}

    @property
    def posterior_mean_(self) -> FloatArray:
        """The posterior mean of the mean, on which the predictive is centred."""
        return self._model.posterior_mean

    @property
    def posterior_covariance_(self) -> FloatArray:
        """The posterior covariance of the mean; infinite at up to 2 predictive degrees of freedom."""
        return self._model.posterior_covariance

    @property
    def map_(self) -> Gaussian:
        """The Gaussian at the mode of the posterior."""
        fitted = self._fitted
        return Gaussian._from_native(fitted.model.map(), fitted.reader.has_text_names)

    @property
    def predictive_scale_(self) -> FloatArray:
        """The scale matrix of the predictive; with a known `covariance`, its covariance."""
        return self._model.predictive_scale

    @property
    def predictive_degrees_of_freedom_(self) -> float:
        """The degrees of freedom of the predictive; infinite with a known `covariance`."""
        return self._model.predictive_degrees_of_freedom
