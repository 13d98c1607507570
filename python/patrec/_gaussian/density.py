"""One Gaussian density, and whitening."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base.density import IncrementalDensity, Sampling
from .._base.estimator import Estimator
from .._base.transformer import Transformer
from .._core import gaussian as native
from .._data.inputs import Features, FloatArray, Rows, as_numbers, column_order, read_numeric
from .._data.labels import is_keyed

Shrinkage: TypeAlias = float | Literal["auto"] | None
Columns: TypeAlias = int | str | Sequence[int | str] | np.ndarray[Any, Any]
E = TypeVar("E", bound=Estimator[Any])


def column_numbers(estimator: Estimator[Any], columns: Columns) -> list[int]:
    """Positions for columns that are given by position, or by their name in the fitted frame."""
    names = list(getattr(estimator, "feature_names_in_", []))
    numbers = []
    for column in np.atleast_1d(np.asarray(columns, dtype=object)):
        if isinstance(column, str) and column in names:
            numbers.append(names.index(column))
        elif isinstance(column, int | np.integer) and not isinstance(column, bool):
            width = estimator.n_features_in_
            numbers.append(int(column) + width if -width <= column < 0 else int(column))
        else:
            raise ValueError(f"columns must be positions, or names that the fit saw; got {column!r}")
    return numbers


def values_of(columns: Columns, values: Any) -> NDArray[Any]:
    """The values in the order of the columns. A mapping, or a Series with names, is matched by key."""
    wanted = np.atleast_1d(np.asarray(columns, dtype=object)).tolist()
    if is_keyed(values):
        by_key = dict(values.items())
        if isinstance(values, Mapping) or all(isinstance(key, str) for key in [*by_key, *wanted]):
            if absent := [column for column in wanted if column not in by_key]:
                raise ValueError(f"values is keyed by {list(by_key)}, and has none for column {absent[0]!r}")
            values = [by_key[column] for column in wanted]
    return as_numbers(values, "values").ravel()


def _names_of(values: Any) -> list[str] | None:
    """The index of a pandas object, if it holds names."""
    index = list(values.index) if hasattr(values, "iloc") else []
    return index if index and all(isinstance(name, str) for name in index) else None


def in_column_order(values: Any, names: list[str] | None, argument: str) -> Any:
    """A Series or a square frame that is labelled by column, in the order of `names`; all else as it is."""
    labels = _names_of(values)
    if labels is None or names is None:
        return values
    if not all(len(axis) == len(names) and set(axis) == set(names) for axis in values.axes):
        raise ValueError(f"{argument} is labelled {labels}, but the columns are {names}")
    return values.loc[names] if values.ndim == 1 else values.loc[names, names]


def matched_by_name(estimator: E, features: Features, *arguments: str) -> E:
    """A copy of the estimator with these arguments in the order of the columns."""
    matched = copy.copy(estimator)
    for name in arguments:
        setattr(matched, name, in_column_order(getattr(estimator, name), features.names, name))
    return matched


def imputed(estimator: Estimator[Any], X: Rows) -> FloatArray:
    """What the fitted model's `impute` gives, with the columns in the order that X has them."""
    model = estimator._fitted
    with estimator._running():
        features = estimator._read_more(X)
        filled: FloatArray = model.impute(features.data)
    fitted = list(getattr(estimator, "feature_names_in_", []))
    if not fitted or features.names is None or features.names == fitted:
        return filled
    return filled[:, column_order(fitted, features.names)]


class Gaussian(Sampling[native.Gaussian], IncrementalDensity[native.Gaussian]):
    """A multivariate normal density, fitted by maximum likelihood.

    Degenerate data is regularised, and `notes_` says how.

    Parameters
    ----------
    covariance_type : {"full", "diag", "spherical"}
    shrinkage : float from 0 to 1, or "auto", optional
        Pulls the covariance towards equal variances in units of each column's range. "auto" is
        Ledoit and Wolf's amount.
    mean : array of shape (n_features,), optional
        The mean, when it is known. A Series is matched by name to the frame that `fit` is given.
    n_jobs : int, optional
        By default the threads that OpenMP allows.

    Examples
    --------
    >>> from patrec import Gaussian
    >>> g = Gaussian().fit([[1.2], [3.4], [2.2], [0.4], [2.8]])
    >>> g.mean_.round(3), g.covariance_.round(3)
    (array([2.]), array([[1.168]]))
    """

    _accepts: ClassVar = {"allow_nan": True}

    _kind = "gaussian"

    def __init__(
        self,
        covariance_type: str = "full",
        shrinkage: Shrinkage = None,
        mean: ArrayLike | None = None,
        *,
        n_jobs: int | None = None,
    ) -> None:
        self.covariance_type = covariance_type
        self.shrinkage = shrinkage
        self.mean = mean
        self.n_jobs = n_jobs

    @classmethod
    def from_parameters(cls, mean: ArrayLike, covariance: ArrayLike) -> Self:
        """A fitted Gaussian. `covariance` is a matrix, a variance for each column, or one for all.

        A Series for `mean` names the columns, and a labelled `covariance` is matched to it by name.
        """
        centre = np.atleast_1d(as_numbers(mean, "mean"))
        if centre.ndim != 1:
            raise ValueError(f"mean must have one entry for each column; got shape {centre.shape}")
        names = _names_of(mean) or _names_of(covariance)
        spread = as_numbers(in_column_order(covariance, names, "covariance"), "covariance")
        model = native.Gaussian.from_parameters(centre, spread)
        if names:
            model.set_columns(names, None)
        return cls._from_native(model)

    def _start(self, features: Features) -> native.Gaussian:
        return Estimator._start(matched_by_name(self, features, "mean"), features)

    @property
    def mean_(self) -> FloatArray:
        """The mean, of shape (n_features,)."""
        return self._fitted.mean

    @property
    def covariance_(self) -> FloatArray:
        """The covariance, of shape (n_features, n_features) whatever its type."""
        return self._fitted.covariance

    @property
    def variances_(self) -> FloatArray:
        """The diagonal of `covariance_`."""
        return self._fitted.variances

    @property
    def shrinkage_(self) -> float:
        """The amount of shrinkage that was used."""
        return self._fitted.shrinkage

    def mahalanobis(self, X: Rows) -> FloatArray:
        """The Mahalanobis distance of each row from the mean, in the columns it observes; not its square."""
        return self._applied_to(X, self._fitted.mahalanobis)

    def impute(self, X: Rows) -> FloatArray:
        """The rows, with each NaN replaced by its mean given the rest of its row."""
        return imputed(self, X)

    def whiten(self, X: Rows) -> FloatArray:
        """The centred rows on the eigenvectors, largest eigenvalue first, each over its deviation."""
        return self._applied_to(X, self._fitted.whiten)

    def linear_transform(self, A: ArrayLike) -> Self:
        """The law of ``X @ A``. A vector is one column."""
        matrix = as_numbers(A, "A")
        return self._from_native(
            self._fitted.linear_transform(matrix[:, None] if matrix.ndim == 1 else matrix)
        )

    def marginal(self, columns: Columns) -> Self:
        """The law of these columns, in this order. Columns are positions or names."""
        return self._from_native(self._fitted.marginal(column_numbers(self, columns)))

    def condition(self, columns: Columns, values: ArrayLike) -> Self:
        """The law of the other columns, given that these columns have these values."""
        given = values_of(columns, values)
        return self._from_native(self._fitted.condition(column_numbers(self, columns), given))

    def ellipsoid_volume(self, radius: float = 1.0) -> float:
        """The volume of the points within this Mahalanobis distance of the mean."""
        return self._fitted.ellipsoid_volume(radius)


class Whitener(Transformer[native.Whitener]):
    """The affine map after which the training rows have mean zero and unit covariance.

    Without shrinkage, a direction in which they do not vary comes last and maps to zero.

    Parameters
    ----------
    n_components : int, optional
        Keeps only the axes of greatest variance. By default there is an output for each column.
    method : {"pca", "zca"}
        "pca" gives coordinates on the eigenvectors. "zca" turns those back to the original columns,
        which leaves the rows as near to what they were as whitening can.
    shrinkage : float from 0 to 1, or "auto", optional
        As for `Gaussian`.
    n_jobs : int, optional
        By default the threads that OpenMP allows.

    Examples
    --------
    >>> from patrec import Whitener
    >>> Whitener().fit_transform([[0.0], [10.0]]).round(3)
    array([[-1.],
           [ 1.]])
    """

    _kind = "whitener"

    def __init__(
        self,
        n_components: int | None = None,
        method: str = "pca",
        shrinkage: Shrinkage = None,
        *,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.shrinkage = shrinkage
        self.n_jobs = n_jobs

    def fit(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Finds the mean and axes of X; `y` is ignored. A weight counts as that many rows."""
        features = self._read_training(X)
        model = self._start(features)
        with self._fitting():
            model.fit(features.weighted(sample_weight))
        return self._finish(model)

    def fit_transform(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> Any:
        """Fits to X, and whitens it."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def inverse_transform(self, X: Rows) -> FloatArray:
        """The rows that these whitened ones came from, less what the dropped axes held."""
        model = self._fitted
        with self._running():
            return model.inverse_transform(read_numeric(X).data)

    def _transform(self, X: Rows) -> FloatArray:
        return self._fitted.transform(self._read_query(X))

    def _n_outputs(self) -> int:
        return len(self.components_)

    @property
    def mean_(self) -> FloatArray:
        """The mean, of shape (n_features,)."""
        return self._fitted.mean

    @property
    def components_(self) -> FloatArray:
        """A row for each output: `transform` is ``(X - mean_) @ components_.T``."""
        return self._fitted.components

    @property
    def explained_variance_(self) -> FloatArray:
        """The eigenvalues that were kept, descending."""
        return self._fitted.explained_variance
