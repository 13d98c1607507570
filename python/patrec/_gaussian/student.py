"""Student's t density."""

from __future__ import annotations

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .._base.column_law import ColumnLaw
from .._base.density import Sampling
from .._base.options import with_options
from .._core import latent as native
from .._data.inputs import FloatArray
from .._data.labelled import as_square, by_entry, columns_named_by


@with_options
class StudentT(ColumnLaw[native.StudentT], Sampling[native.StudentT]):
    """Student's multivariate t density, whose heavy tails take wild rows, so that those hardly move it.

    NaN is a gap. The scale is no narrower than the step in which a column was recorded nor, at a value that
    very many rows share, than the rows around it.

    Parameters
    ----------
    degrees_of_freedom : float or "auto"
        Few make heavy tails, and many a Gaussian. "auto" finds the likeliest from 1 to 1,000.
    covariance_type : {"full", "diag", "spherical"}
        The structure of the scale matrix.
    n_jobs : int, optional

    Examples
    --------
    >>> from patrec import StudentT
    >>> StudentT().fit([[0.9], [1.7], [2.0], [2.3], [3.1], [9999]]).location_.round(1)
    array([2.])
    """

    _kind = "student_t"
    _accepts: ClassVar = {"allow_nan": True}

    degrees_of_freedom: float | str = "auto"
    covariance_type: str = "full"

    @classmethod
    def from_parameters(cls, location: ArrayLike, scale: ArrayLike, degrees_of_freedom: float) -> Self:
        """A density with these parameters. `scale` is a matrix, a number for each column, or one for all.

        It stands for squares, as a covariance does. Labelled arguments name the columns.
        """
        columns = columns_named_by(location, scale)
        model = native.StudentT.from_parameters(
            {
                "location": np.atleast_1d(by_entry(location, columns, "location")),
                "scale": as_square(scale, columns, "scale"),
                "degrees_of_freedom": degrees_of_freedom,
            }
        )
        model.set_columns(columns.names)
        return cls._from_native(model, columns.has_text_names)

    @property
    def location_(self) -> FloatArray:
        """The centre."""
        return self._model.location()

    @property
    def scale_(self) -> FloatArray:
        """The scale matrix. With v > 2 degrees of freedom, the covariance is ``v / (v - 2)`` times this."""
        return self._model.scale()

    @property
    def degrees_of_freedom_(self) -> float:
        """As given, or as found."""
        return self._model.degrees_of_freedom()
