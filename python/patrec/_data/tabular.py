"""The base of estimators whose columns may hold categories: it encodes tables, and keeps the codebook."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, Literal, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.errors import warn
from .._base.estimator import Estimator
from .._network.network import BayesianNetwork
from .columns import GAP, UNKNOWN, Category, Codes, Column, find_categories, meaning, warn_if_respelled
from .frames import Table, as_array, has_named_columns
from .inputs import (
    Features,
    FloatArray,
    Rows,
    column_order,
    is_frame,
    is_sparse,
    read_weights,
    require_in_memory,
)

M = TypeVar("M", bound=_core.Model)

#: What a model wants of a column: "numbers"; "categories", whatever the values are; "codes", where
#: only text is encoded; or "any", where the column's type decides.
Role = Literal["numbers", "categories", "codes", "any"]
Names = Sequence[str] | None

# A number as people write it: with a decimal comma, grouped digits, a currency or a percent sign.
_WRITTEN_NUMBER = re.compile(r"[-+\u2212(<>$€£¥\s]*[.,]?\d[\d.,'\s]*([eE][+-]?\d+)?[-%$€£¥)\s]*")
_GAP_MARKS = frozenset(
    ["?", "-", "--", ".", "*", "na", "n/a", "n.a.", "nan", "null", "none", "missing", "#n/a"]
)
_SAMPLED_ROWS = 1000
_SUSPECT_MISSES = 20


class Tabular(Estimator[M]):
    """A plain numeric array holds codes. Any other table holds values, which are encoded here."""

    #: For each column, its categories, or None for numbers. Empty if no column has categories.
    _codebook: list[list[Category] | None]
    _wants_numbers: bool
    #: A network declares its own columns and states, so one among the densities reads every table.
    _network: BayesianNetwork | None = None

    def _densities(self) -> list[Any]:
        """The densities that this estimator fits to whole rows."""
        return []

    def _roles(self, names: Names, n_columns: int) -> list[Role]:
        raise NotImplementedError

    def _by_position(self, names: Names) -> Self:
        """An estimator like this one whose arguments give columns by position, as the core needs."""
        return self

    def _start(self, features: Features) -> M:
        return Estimator._start(self._by_position(features.names), features)

    def _adopt(self, model: M) -> Self:
        schema = model.schema()
        known, roles = schema["categories"], self._roles(schema["columns"] or None, model.n_features)
        self._wants_numbers = set(roles) == {"numbers"}
        self._codebook = _codebook_of(known, roles)
        self._network = copy.copy(_network_among(self._densities()))
        return super()._adopt(model)

    def _read_weighted(self, X: Rows, sample_weight: ArrayLike | None) -> Features:
        if network := _network_among(self._densities()):
            return network._read_training(X)
        require_in_memory(X, "X")
        if _is_numeric(X):
            return self._read_training(X)
        table = Table(X)
        roles = self._roles(table.names, table.n_columns)
        if table.n_columns == 0 or (is_frame(X) and set(roles) == {"numbers"}):
            return self._read_training(X)
        counted = _counted_rows(sample_weight, table.n_rows)
        is_typed = table.names is not None or as_array(X).dtype == object
        columns = [_in_role(table.column(j), role, is_typed) for j, role in enumerate(roles)]
        columns = [
            column if column.kind == "number" else column.without_unused(counted) for column in columns
        ]
        categories = [list(column.categories) for column in columns]
        has_codes = any(column.kind != "number" for column in columns)
        data = [column.values if column.kind == "number" else _with_gaps(column.values) for column in columns]
        return Features(data, table.n_rows, table.n_columns, table.names, categories if has_codes else None)

    def _read_query(self, X: Rows) -> Any:
        return self._read_more(X).data if self._codebook else super()._read_query(X)

    def _read_more(self, X: Rows) -> Features:
        if self._network:
            return self._network._read_training(X)
        if not self._codebook and (_is_numeric(X) or (self._wants_numbers and is_frame(X))):
            return super()._read_more(X)
        return self._encode(self._fitted_columns(X, Table.column_as_spelled), self._codebook)

    def _continue(self, X: Rows, sample_weight: ArrayLike | None = None) -> tuple[M, Features]:
        if not self.__sklearn_is_fitted__() or not self._codebook or self._network:
            return super()._continue(X, sample_weight)
        columns = self._fitted_columns(X, Table.column)
        counted = _counted_rows(sample_weight, len(columns[0].values))
        codebook = [
            None if known is None else extended(known, column.coded().without_unused(counted).categories)
            for column, known in zip(columns, self._codebook, strict=True)
        ]
        model = self._resumed()
        model.set_columns(model.schema()["columns"], [known or [] for known in codebook])
        return model, self._encode(columns, codebook)

    def _read_with_categories(self, X: Rows, categories: list[list[Category]]) -> Features:
        """Reads some training rows of a larger table, whose categories are given."""
        if _network_among(self._densities()):
            return self._read_weighted(X, None)
        table = Table(X)
        codebook = _codebook_of(categories, self._roles(table.names, table.n_columns))
        return self._encode([table.column(j) for j in range(table.n_columns)], codebook)

    def _fitted_columns(self, X: Rows, read: Callable[[Table, int], Column]) -> list[Column]:
        """The columns of X in the order of the fit."""
        if is_sparse(X):
            raise ValueError(f"this {type(self).__name__} was fitted on a table of values; X must be one too")
        table = Table(X)
        order: Sequence[int] = range(table.n_columns)
        if table.names is not None and hasattr(self, "feature_names_in_"):
            order = column_order(table.names, self.feature_names_in_.tolist())
        self._check_column_count(table.n_columns)
        return [read(table, j) for j in order]

    @staticmethod
    def _encode(columns: list[Column], codebook: list[list[Category] | None]) -> Features:
        data = [
            column.numbers() if known is None else _with_gaps(_matched(column, known))
            for column, known in zip(columns, codebook or [None] * len(columns), strict=True)
        ]
        return Features(data, len(data[0]), len(data))

    def _categories(self) -> list[NDArray[Any] | None]:
        """For each column, the values that its codes stand for, or None."""
        codebook = self._codebook if self._fitted and self._codebook else [None] * self.n_features_in_
        return [None if known is None else np.array(known, dtype=object) for known in codebook]

    def _decode(self, rows: FloatArray) -> NDArray[Any]:
        """Sampled rows with values in place of codes."""
        if not self._codebook:
            return rows
        decoded = rows.astype(object)
        for j, known in enumerate(self._codebook):
            if known is not None:
                codes = np.where(rows[:, j] < len(known), rows[:, j], -1).astype(np.intp)
                decoded[:, j] = np.array([*known, None], dtype=object)[codes]
        return decoded


def roles_of(density: Any, names: Names, n_columns: int) -> list[Role]:
    """What any density wants of its columns."""
    if isinstance(density, Tabular):
        return density._roles(names, n_columns)
    return ["numbers"] * n_columns


def by_position(density: Any, names: Names) -> Any:
    return density._by_position(names) if isinstance(density, Tabular) else density


def position_of(column: Any, names: Names, argument: str) -> int:
    """A column's position, from its name or else from its number."""
    if names is not None and str(column) in names:
        return names.index(str(column))
    if isinstance(column, Integral) and not isinstance(column, bool):
        return int(column)
    reason = "X has no column names" if names is None else "X has no such column"
    raise ValueError(f"{argument} names the column {column!r}, but {reason}")


def _network_among(densities: list[Any]) -> BayesianNetwork | None:
    networks = [density for density in densities if isinstance(density, BayesianNetwork)]
    if any(network._model.schema() != networks[0]._model.schema() for network in networks[1:]):
        raise ValueError("the networks of all classes must have the same variables and states, in one order")
    return networks[0] if networks else None


def _codebook_of(categories: list[list[Category]], roles: list[Role]) -> list[list[Category] | None]:
    return [
        values if values or role == "categories" else None
        for values, role in zip(categories, roles, strict=False)
    ]


def _is_numeric(X: Rows) -> bool:
    return is_sparse(X) or (
        not has_named_columns(X) and not is_frame(X) and as_array(X).dtype.kind not in "OUST"
    )


def _counted_rows(sample_weight: ArrayLike | None, n_rows: int) -> NDArray[np.bool_] | None:
    return None if sample_weight is None else read_weights(sample_weight, n_rows) > 0


def _with_gaps(codes: NDArray[Any]) -> NDArray[Any]:
    """Codes as the core reads them, with NaN for a gap or an unknown value."""
    if len(codes) == 0 or codes.min() >= 0:
        return codes
    return np.append(
        np.arange(max(int(codes.max()) + 1, 0), dtype=np.float32), np.full(2, np.nan, dtype=np.float32)
    ).take(codes)


def _matched(column: Column, known: list[Category]) -> Codes:
    """An unseen category is a gap, but a whole column of them is usually spelled or encoded otherwise."""
    codes = column.match(known)
    if known and codes.max(initial=GAP) < 0 and np.count_nonzero(codes == UNKNOWN) >= _SUSPECT_MISSES:
        warn(
            f"{column.label} is ignored, as it holds none of its categories: it has values such as "
            f"{column.value_at(int(codes.argmin()))!r}, but was fitted on values such as {known[0]!r}"
        )
    return codes


def extended(known: list[Category], values: Sequence[Category]) -> list[Category]:
    codes = find_categories(values, known)
    return known + [value for value, code in zip(values, codes, strict=True) if code == UNKNOWN]


def _in_role(column: Column, role: Role, is_typed: bool) -> Column:
    """`is_typed` is false for an array of strings, where numbers are text too."""
    if role == "categories":
        return column.coded()
    if role == "numbers" or (role == "codes" and _holds_codes(column)):
        return Column(column.label, "number", column.numbers())
    if role == "any" and column.kind == "text":
        if not is_typed and all(type(meaning(value)) in (int, float) for value in column.categories):
            return Column(column.label, "number", column.numbers())
        _warn_if_numbers(column)
        warn_if_respelled(column)
    # Where categories were asked for, text that spells only numbers is taken to be meant so.
    if role == "codes" and column.kind == "text" and _stray_text(column) is not None:
        _warn_if_numbers(column)
    return column


def _holds_codes(column: Column) -> bool:
    return all(isinstance(value, int) and value >= 0 for value in column.categories)


def _stray_text(column: Column) -> Category | None:
    return next((value for value in column.categories if isinstance(meaning(value), str)), None)


def _warn_if_numbers(column: Column) -> None:
    observed = column.values[column.values >= 0]
    sampled = observed[np.linspace(0, len(observed) - 1, min(len(observed), _SAMPLED_ROWS)).astype(np.intp)]
    texts = [str(column.categories[code]) for code in sampled.tolist()]
    verdicts = [bool(_WRITTEN_NUMBER.fullmatch(text)) for text in texts if text.lower() not in _GAP_MARKS]
    if not verdicts or np.mean(verdicts) < 0.8:
        return
    culprit = _stray_text(column)
    cause = "they are stored as text" if culprit is None else f"it also holds values such as {culprit!r}"
    warn(
        f"{column.label} seems to hold numbers, but is modelled as {len(column.categories)} categories "
        f"because {cause}. Convert it to numbers (see decimal, thousands and na_values in read_csv), or give "
        "it a categorical type or the density Categorical()"
    )
