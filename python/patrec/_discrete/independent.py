"""The product of densities over groups of columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Self

from .. import _core
from .._base.density import Density, IncrementalDensity, Sampling, accepted_by_all, native_factor
from .._base.estimator import matched, wrap
from .._base.options import with_options
from .._base.tabular import Tabular, roles_of
from .._data.inputs import Features
from .._data.names import Names, position_of
from .._data.roles import Role

_Native = _core.discrete.Independent


@with_options
class Independent(Tabular[_Native], Sampling[_Native], IncrementalDensity[_Native]):
    """The product of any densities over groups of columns.

    A part that cannot take gaps is fitted to, and scores, only the rows in which its whole group is observed.
    In a class that never observes a column, categories are uniform, a Poisson has the whole table's rate, and
    any other part is fitted to points that are spread evenly over the column's range.

    Parameters
    ----------
    parts : list of (density, columns)
        Columns go by name or position, alone or in a list. Every column belongs to exactly one part.
    n_jobs : int, optional

    Examples
    --------
    >>> from patrec import Categorical, Independent, Poisson
    >>> table = {"plan": ["basic", "plus", "plus"], "calls": [5, 0, 0]}
    >>> density = Independent([(Categorical(), "plan"), (Poisson(), "calls")]).fit(table)
    >>> density.densities_[1].rates_
    array([2.])
    """

    _kind = "independent"

    parts: Sequence[tuple[Any, Any]]

    def _groups(self, names: Names) -> list[tuple[Any, list[int]]]:
        """The parts, with columns by position."""
        parts: Any = self.parts
        if not isinstance(parts, list | tuple) or any(
            not isinstance(part, list | tuple) or len(part) != 2 for part in parts
        ):
            raise ValueError(f"parts must be a list of (density, columns) pairs; got {parts!r}")
        return [
            (density, [position_of(column, names, "parts") for column in _listed(columns)])
            for density, columns in parts
        ]

    def _matched(self, columns: Features) -> Self:
        groups = self._groups(columns.names)
        if columns.names and any(isinstance(one, Density) and one._declared_reader() for one, _ in groups):
            raise ValueError("a network in a product reads its states' positions, so X must be a plain array")
        return self._with(parts=[(matched(one, columns.part(own)), own) for one, own in groups])

    def _roles(self, names: Names, n_columns: int) -> list[Role]:
        # A column that is left over is read as it comes, so that the core can say that it has no part.
        role_at: dict[int, Role] = {}
        for density, columns in self._groups(names):
            role_at.update(
                zip(columns, roles_of(density, _names_at(names, columns), len(columns)), strict=True)
            )
        return [role_at.get(j, "codes") for j in range(n_columns)]

    def _options(self) -> dict[str, Any]:
        groups = self._groups(None)
        return {"parts": [{"density": native_factor(one), "columns": columns} for one, columns in groups]}

    @classmethod
    def _parameters_of(cls, model: _Native) -> dict[str, Any]:
        names = model.columns()
        return {
            "parts": [
                (
                    wrap(_core.restore(part["density"])),
                    [names[j] if names else int(j) for j in part["columns"]],
                )
                for part in model.options()["parts"]
            ]
        }

    def _takes_sparse(self) -> bool:
        return False

    def _input_tags(self) -> dict[str, bool]:
        return accepted_by_all([density for density, _ in self.parts]) | {"allow_nan": True, "sparse": False}

    @property
    def densities_(self) -> list[Any]:
        """The fitted density of each part; None if one of its columns was never observed."""
        fitted = self._fitted
        return [wrap(native, fitted) for native in fitted.model.part_densities()]


def _listed(columns: Any) -> Iterable[Any]:
    return columns if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]


def _names_at(names: Names, columns: list[int]) -> Names:
    return None if names is None else [names[j] if 0 <= j < len(names) else "" for j in columns]
