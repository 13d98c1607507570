"""The base of estimators whose columns may hold categories."""

from __future__ import annotations

from typing import Any, ClassVar

from numpy.typing import ArrayLike

from .. import _core
from .._data.inputs import Features, Rows
from .._data.names import Names
from .._data.reader import RowReader, ValueReader, columns_of
from .._data.roles import Role, read_values
from .density import Density
from .estimator import Estimator
from .fitted import M


class Tabular(Estimator[M]):
    """A plain numeric array holds codes. Any other table holds values, which are encoded."""

    #: Whether every column is one of categories, whatever its values are.
    _wants_categories: ClassVar[bool] = False

    def _densities(self) -> list[Any]:
        """The densities that this estimator fits to whole rows."""
        return []

    def _roles(self, names: Names, n_columns: int) -> list[Role]:
        role: Role = "categories" if self._wants_categories else "codes"
        return [role] * n_columns

    def _declared_reader(self) -> RowReader | None:
        """A density that declares its own columns and categories, as a network does, reads every table."""
        readers = [one._declared_reader() for one in self._densities() if isinstance(one, Density)]
        declared = [reader for reader in readers if reader is not None]
        if any(reader.declaration() != declared[0].declaration() for reader in declared[1:]):
            raise ValueError(
                "the networks of all classes must have the same variables and states, in one order"
            )
        return declared[0] if declared else None

    def _takes_sparse(self) -> bool:
        if densities := self._densities():
            return all(isinstance(one, Density) and one._takes_sparse() for one in densities)
        return super()._takes_sparse()

    def _learns_categories(self) -> bool:
        return True

    def _read_training(self, X: Rows, sample_weight: ArrayLike | None = None) -> Features:
        if reader := self._declared_reader():
            return reader.read(X)
        return read_values(X, self._roles, sample_weight, self._takes_sparse())

    def _read_part(self, X: Rows, columns: Features) -> Features:
        if columns.categories is None or self._declared_reader():
            return self._read_training(X)
        codebook = self._codebook(columns.names, columns.categories)
        return ValueReader(type(self).__name__, columns, codebook).read(X)

    def _codebook(self, names: Names, categories: list[_core.Categories]) -> list[_core.Categories | None]:
        """A column that was never observed has no categories, and may still be meant for them."""
        roles = self._roles(names, len(categories))
        pairs = zip(categories, roles, strict=True)
        return [known if len(known) or role == "categories" else None for known, role in pairs]

    def _reader_of(self, model: M, has_text_names: bool) -> RowReader:
        if reader := self._declared_reader():
            return reader
        if not (categories := model.categories()):
            return super()._reader_of(model, has_text_names)
        codebook = self._codebook(model.columns() or None, categories)
        return ValueReader(type(self).__name__, columns_of(model, has_text_names), codebook)


def roles_of(density: Any, names: Names, n_columns: int) -> list[Role]:
    """What any density wants of its columns."""
    if isinstance(density, Tabular):
        return density._roles(names, n_columns)
    return ["numbers"] * n_columns
