"""Hidden Markov models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base.errors import warn
from .._base.options import with_options
from .._core import latent as native
from .._data.inputs import FloatArray, Rows, weighted_mean
from .._decision.terms import read_groups
from .latent import LatentDensity


@with_options
class HiddenMarkovModel(LatentDensity[native.HiddenMarkovModel]):
    """A Markov chain of hidden states, each with a density of any kind, fitted by Baum and Welch's EM.

    The rows with one key in `groups` are a sequence, in their order. Without `groups`, all rows are one.
    `score_samples` alone takes each row by itself, under the states mixed by `weights_`.

    Parameters
    ----------
    density : density
        To copy for each state, as in `Mixture`.
    n_states : int
    topology : {"full", "left-right"}
        In a "left-right" model, a sequence begins in state 0, and each state is followed by itself or by the
        next. It starts from equal parts of each sequence, and so draws no random numbers.
    tol : float, optional
        With a number, this is plain Baum-Welch. By default it is accelerated and, at the end, the allowed
        starts that were never seen share half a case, and so do such moves from each state.
    max_iter, n_init, random_state, n_jobs, verbose
        As in `Mixture`.
    warm_start : bool
        Whether `fit` goes on from the fitted parameters, or from those of `from_parameters`. A probability
        of 0 then stays 0, which gives any topology. No other falls below 1e-30.

    Examples
    --------
    >>> from patrec import HiddenMarkovModel, Poisson
    >>> calls = [[1], [0], [2], [1], [9], [12], [10]]
    >>> HiddenMarkovModel(Poisson(), 2, "left-right").fit(calls).predict(calls)
    array([0, 0, 0, 0, 1, 1, 1])
    """

    _kind = "hidden_markov_model"

    n_states: int = 2
    topology: str = "full"

    @classmethod
    def from_parameters(
        cls,
        start: ArrayLike,
        transitions: ArrayLike,
        densities: Sequence[Any],
        *,
        n_features: int | None = None,
    ) -> Self:
        """A model with a fitted density for each state. ``transitions[i][j]`` is the chance of j after i.

        `weights_` are the states' shares of the first 1,000 steps. `n_features` is needed only if no density
        has ``n_features_in_``.
        """
        make = native.HiddenMarkovModel.from_parameters
        return cls._made_of(make, densities, n_features, start=start, transitions=transitions)

    @property
    def start_(self) -> FloatArray:
        """The probability that a sequence begins in each state."""
        return self._model.start()

    @property
    def transitions_(self) -> FloatArray:
        """In row i and column j, the probability that state j follows i."""
        return self._model.transitions()

    @property
    def densities_(self) -> list[Any]:
        """The fitted density of each state."""
        return self._members()

    def fit(
        self,
        X: Rows,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fits the model; `y` is ignored. A sequence's rows have one weight, which counts it that often."""
        with self._turn():  # A warm start is an update.
            features = self._read_training(X, sample_weight)
            _check_ignored(y, features.n_rows, groups)
            keys = read_groups(groups, features.n_rows)
            model = self._start(features)
            with self._fitting():
                model.fit_groups(features.weighted(sample_weight), keys.codes if keys else None)
            return self._finish(model, features)

    def _on_sequences(
        self, method: str, X: Rows, groups: ArrayLike | None, sample_weight: ArrayLike | None = None
    ) -> Any:
        fitted = self._fitted
        features = fitted.reader.read(X)
        keys = read_groups(groups, features.n_rows)
        with self._running():
            return getattr(fitted.model, method)(
                features.weighted(sample_weight), keys.codes if keys else None
            )

    def score_sequences(self, X: Rows, groups: ArrayLike | None = None) -> FloatArray:
        """The log-likelihood of each sequence, in sorted order of the keys; -inf for an impossible one."""
        scores: FloatArray = self._on_sequences("score_sequences", X, groups)
        return scores

    def score(
        self,
        X: Rows,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> float:
        """The log-likelihood of the sequences, over their number of rows."""
        scores = self._on_sequences("score_in_sequences", X, groups)
        _check_ignored(y, len(scores), groups)
        return weighted_mean(scores, sample_weight)

    def predict(self, X: Rows, groups: ArrayLike | None = None) -> NDArray[np.int64]:
        """The state of each row on the likeliest path through its sequence, by Viterbi's algorithm."""
        states: NDArray[np.int64] = self._on_sequences("predict", X, groups)
        return states

    def predict_proba(self, X: Rows, groups: ArrayLike | None = None) -> FloatArray:
        """The probability of each state at each row, given its whole sequence."""
        posteriors: FloatArray = self._on_sequences("predict_proba", X, groups)
        return posteriors

    def bic(self, X: Rows, groups: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> float:
        """The Bayesian information criterion on these sequences; lower is better."""
        return float(self._on_sequences("bic", X, groups, sample_weight))


def _check_ignored(y: Any, n_rows: int, groups: Any) -> None:
    """Lengths, as hmmlearn takes them in this place, or keys must not be lost: that joins the sequences."""
    if y is None:
        return
    advice = "the second argument is y, which is ignored. Tell sequences apart by a key for each row:"
    values = np.asarray(y)
    if values.shape[:1] != (n_rows,):
        raise ValueError(f"{advice} groups=np.repeat(range(len(lengths)), lengths)")
    if groups is None and values.ndim == 1:
        firsts = values[np.flatnonzero(values[1:] != values[:-1]) + 1].tolist()
        if 0 < len(firsts) == len(set(firsts) - set(values[:1].tolist())) < n_rows - 1:
            warn(f"{advice} groups=...")
