"""One Gaussian density, and whitening."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base.column_law import ColumnLaw
from .._base.density import IncrementalDensity, Sampling
from .._base.estimator import Estimator
from .._base.options import with_options
from .._base.transformer import InvertibleTransformer
from .._core import gaussian as native
from .._data.inputs import FloatArray, Rows, as_numbers
from .._data.labelled import (
    Matcher,
    as_square,
    by_entry,
    columns_named_by,
)
from .._data.labels import is_keyed
from .._data.reader import columns_of

Shrinkage: TypeAlias = float | Literal["auto"] | None
Columns: TypeAlias = int | str | Sequence[int | str] | np.ndarray[Any, Any]


def column_numbers(names: Iterable[str] | None, width: int, columns: Columns) -> list[int]:
    """Positions for columns that are given by position, or by their name in the fitted frame."""
    names = [] if names is None else list(names)
    numbers = []
    for column in np.atleast_1d(np.asarray(columns, dtype=object)):
        if isinstance(column, str) and column in names:
            numbers.append(names.index(column))
        elif isinstance(column, int | np.integer) and not isinstance(column, bool):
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


def imputed(estimator: Estimator[Any], X: Rows) -> FloatArray:
    """What the fitted model's `impute` gives, with the columns in the order that X has them."""
    fitted = estimator._fitted
    features = fitted.reader.read(X)
    with estimator._running():
        filled: FloatArray = fitted.model.impute(features.data)
    return filled if features.order is None else filled[:, np.argsort(features.order)]


@with_options
class Gaussian(ColumnLaw[native.Gaussian], Sampling[native.Gaussian], IncrementalDensity[native.Gaussian]):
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
        By default the cores that the process may use.

    Notes
    -----
    Every estimate, here and in the Gaussian classifiers, starts from the weighted maximum-likelihood one, so
    a covariance divides by the total weight. Input must be dense.

    Shrinkage s replaces S by ``(1 - s) S + s T``, where T is diagonal and has the trace of S in units of each
    column's range. The range, unlike the deviation, does not magnify a column that is rarely other than zero.
    Where classes lie so far apart that it is over ten times the widest class's own, twice the latter takes
    its place. Shrinkage does not change a spherical covariance.

    These repairs depend on no unit:

    - As one class or component among others, it is no narrower than the step s in which a column was
      recorded: a variance below s² / 12 is raised to that.
    - A class is scarce if no option regularises its full covariances, and it has for each at most min(9d/8 +
      2, 5d/4) different rows, and under 32 times as many with their copies. Rows with under 1e-5 of the
      weight of the class's heaviest do not count. Copies in other Dask chunks, or from before a load,
      count as different. Then every covariance of n < 3d rows in the classifier borrows min(d - n/3, n) more.
      They are uncorrelated and have the variances within all the classes, widened in a column with steps that
      seldom leaves one end of its range.
    - A column that is constant, or varies only by float64 rounding, is ignored: its variance is 0, it counts
      in no density or distance, and samples repeat its value. `from_parameters` likewise ignores a column
      whose variance and covariances are all 0.
    - A class's variance that is under 1e-20 of the column's over all rows gets 1e-6 of the latter added.
    - If the other columns explain all but 1e-11 of one, 1e-6 of each column's variance over all rows is added
      to the diagonal, but at least 1e-9 and at most 1e-3 of the class's own.

    Deviations outside about 1e-154 to 1e154 are refused, as are full covariances of more than 2^30 entries in
    all. `partial_fit` gives the result of one fit, to rounding. It refuses ``shrinkage="auto"``, and gaps
    under a full covariance.

    **Gaps**, here and in Gaussian classifiers and mixtures. `mahalanobis` is the distance in the observed
    columns, `whiten` and LDA's `transform` are those of the imputed row, and LDA's `decision_function` gives
    log posteriors. Under a full covariance, m gaps cost a row about m³/6 + md more multiplications, and the
    first gap makes the model keep its precision matrix. A fit then takes at most 1,000 steps of EM, with any
    shrinkage in each; "auto" chooses from a short run.

    - A column that no row observes is an error or, in `partial_fit`, ignored until one does.
    - A class or component that observes a column once or never gets the variance of all rows there, and no
      correlation; if never, their mean too.
    - So does one that mostly lacks the column. That fades out by 2 (s + 1) values, if its rows observe s
      columns; for a diagonal covariance, by four.
    - With no more complete rows than columns (in a mixture, under twice as many), correlations are damped as
      if by d more rows, in the part of each column that the others leave unexplained, and `notes_` says so.
      From 8 d rows on, that waits until the others explain 99.9% of a column.

    A prior, held covariances and the single steps of `partial_fit` are left alone. The likelihood can fall
    under these remedies, and a component of a handful of rows may circle until `max_iter`.

    Examples
    --------
    >>> from patrec import Gaussian
    >>> g = Gaussian().fit([[1.2], [3.4], [2.2], [0.4], [2.8]])
    >>> g.mean_.round(3), g.covariance_.round(3)
    (array([2.]), array([[1.168]]))
    """

    _kind = "gaussian"
    _accepts: ClassVar = {"allow_nan": True}
    _adjustable = ("shrinkage",)

    covariance_type: str = "full"
    shrinkage: Shrinkage = None
    mean: ArrayLike | None = None

    @classmethod
    def from_parameters(cls, mean: ArrayLike, covariance: ArrayLike) -> Self:
        """A fitted Gaussian. `covariance` is a matrix, a variance for each column, or one for all.

        A Series for `mean` names the columns, and a labelled `covariance` is matched to it by name.
        """
        columns = columns_named_by(mean, covariance)
        centre = np.atleast_1d(as_numbers(by_entry(mean, columns, "mean"), "mean"))
        if centre.ndim != 1:
            raise ValueError(f"mean must have one entry for each column; got shape {centre.shape}")
        spread = as_numbers(as_square(covariance, columns, "covariance"), "covariance")
        model = native.Gaussian.from_parameters(centre, spread)
        model.set_columns(columns.names)
        return cls._from_native(model, columns.has_text_names)

    def _by_column(self) -> dict[str, Matcher]:
        return {"mean": by_entry}

    @property
    def mean_(self) -> FloatArray:
        """The mean, of shape (n_features,)."""
        return self._model.mean

    @property
    def covariance_(self) -> FloatArray:
        """The covariance, of shape (n_features, n_features) whatever its type."""
        return self._model.covariance

    @property
    def variances_(self) -> FloatArray:
        """The diagonal of `covariance_`."""
        return self._model.variances

    @property
    def shrinkage_(self) -> float:
        """The amount of shrinkage that was used."""
        return self._model.shrinkage

    def mahalanobis(self, X: Rows) -> FloatArray:
        """The Mahalanobis distance of each row from the mean, in the columns it observes; not its square."""
        fitted = self._fitted
        return self._applied(fitted, fitted.model.mahalanobis, X)

    def impute(self, X: Rows) -> FloatArray:
        """The rows, with each NaN replaced by its mean given the rest of its row."""
        return imputed(self, X)

    def whiten(self, X: Rows) -> FloatArray:
        """The centred rows on the eigenvectors, largest eigenvalue first, each over its deviation."""
        fitted = self._fitted
        return self._applied(fitted, fitted.model.whiten, X)

    def linear_transform(self, A: ArrayLike) -> Self:
        """The law of ``X @ A``. A vector is one column."""
        model = self._model
        matrix = as_numbers(by_entry(A, columns_of(model), "A"), "A")
        return self._from_native(model.linear_transform(matrix[:, None] if matrix.ndim == 1 else matrix))

    def marginal(self, columns: Columns) -> Self:
        """The law of these columns, in this order. Columns are positions or names."""
        fitted = self._fitted
        numbers = column_numbers(fitted.reader.names, fitted.reader.count, columns)
        return self._from_native(fitted.model.marginal(numbers), fitted.reader.has_text_names)

    def condition(self, columns: Columns, values: ArrayLike) -> Self:
        """The law of the other columns, given that these columns have these values."""
        fitted, given = self._fitted, values_of(columns, values)
        numbers = column_numbers(fitted.reader.names, fitted.reader.count, columns)
        return self._from_native(fitted.model.condition(numbers, given), fitted.reader.has_text_names)

    def ellipsoid_volume(self, radius: float = 1.0) -> float:
        """The volume of the points within this Mahalanobis distance of the mean."""
        return self._model.ellipsoid_volume(radius)


@with_options
class Whitener(InvertibleTransformer[native.Whitener]):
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
        By default the cores that the process may use.

    Notes
    -----
    NaN is refused, and so is a map of more than 2^30 entries. Float32 rows of 32 columns or more may be
    multiplied in float32, after centring.

    With no more rows than varying columns, at least 100 columns and no shrinkage, as for eigenfaces, it works
    from the n x n products of the rows. Give `n_components` there: by default the map is still d x d, and all
    but n - 1 of its outputs are zero. A direction counts as empty if its shares of the columns' variances add
    up to under 1e-6.

    Examples
    --------
    >>> from patrec import Whitener
    >>> Whitener().fit_transform([[0.0], [10.0]]).round(3)
    array([[-1.],
           [ 1.]])
    """

    _kind = "whitener"

    n_components: int | None = None
    method: str = "pca"
    shrinkage: Shrinkage = None

    def _n_outputs(self) -> int:
        return len(self.components_)

    @property
    def mean_(self) -> FloatArray:
        """The mean, of shape (n_features,)."""
        return self._model.mean

    @property
    def components_(self) -> FloatArray:
        """A row for each output: `transform` is ``(X - mean_) @ components_.T``."""
        return self._model.components

    @property
    def explained_variance_(self) -> FloatArray:
        """The eigenvalues that were kept, descending."""
        return self._model.explained_variance
