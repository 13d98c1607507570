"""Class labels and group keys as numbers, and arguments that are keyed by label."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.errors import DataConversionWarning, warn
from .inputs import is_sparse
from .masks import is_masked
from .names import are_positions

_MOST_FRACTIONAL_LABELS = 20


class Encoded(NamedTuple):
    """The distinct values in sorted order, and each row's position among them."""

    classes: NDArray[Any]
    codes: NDArray[np.int32]

    def native(self) -> _core.Labels:
        return _core.Labels(schema_values(self.classes), self.codes)


def is_vast_integer(value: Any) -> bool:
    """Whether this is an integer beyond 64 bits, which the core would round."""
    return isinstance(value, int) and not -(2**63) <= value < 2**63


def schema_values(classes: NDArray[Any]) -> list[Any]:
    """Labels as the core keeps them: booleans, integers, floats and strings, and others as their text."""
    values = [str(value) for value in classes] if classes.dtype.kind in "mM" else classes.tolist()
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    return [
        value if isinstance(value, int | float | str) and not is_vast_integer(value) else str(value)
        for value in values
    ]


def as_column(values: ArrayLike, argument: str) -> NDArray[Any]:
    if is_masked(values):
        raise ValueError(f"{argument} has masked values; fill them in or drop their rows")
    if isinstance(values, list | tuple):
        # numpy would make tuples rows, a NaN among strings the string "nan", and some large integers floats.
        types = set(map(type, values))
        is_vast = types == {int} and max(values) >= 2**63 > min(values)
        if tuple in types or (str in types and types - {str, np.str_}) or is_vast:
            return np.fromiter(values, dtype=object, count=len(values))
    if is_sparse(values):
        raise ValueError(f"{argument} must be dense, one value a row")
    column = np.asarray(values)
    if column.ndim == 2 and column.shape[1] == 1:
        warn(
            f"A column-vector {argument} was passed when a 1d array was expected. Use {argument}.ravel().",
            DataConversionWarning,
        )
        return column[:, 0]
    if column.ndim != 1:
        raise ValueError(f"{argument} should be a 1d array, one value a row; got shape {column.shape}")
    return column


def encode(values: ArrayLike, argument: str) -> Encoded:
    column = as_column(values, argument)
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {argument} must hold sortable values")
    if column.dtype.kind in "fmM":
        gaps = ~np.isfinite(column)
        if gaps.any():
            _refuse_gap(argument, int(gaps.argmax()), column)
    if column.dtype.kind in "iub" or column.dtype.char in "fd":
        column = column.astype(column.dtype.newbyteorder("="), copy=False)
        labels = _core.Labels.encode(column[:, np.newaxis])
        return Encoded(np.array(labels.classes(), dtype=column.dtype), labels.codes)
    return _encode_objects(column, argument)


def _refuse_gap(argument: str, row: int, column: NDArray[Any]) -> None:
    found = "infinity" if column.dtype.kind == "f" and np.isinf(column[row]) else "NaN or a missing value"
    raise ValueError(f"Input {argument} contains {found} at row {row}; fill it in or drop the row")


def is_gap(value: Any) -> bool:
    # pandas' NA answers a comparison with itself.
    return value is None or (same := value == value) is False or (same is value and same is not True)


def _encode_objects(column: NDArray[Any], argument: str) -> Encoded:
    numbers: dict[Any, int] = {}
    codes = np.empty(len(column), dtype=np.int32)
    try:
        for begin in range(0, len(column), 65536):
            block = column[begin : begin + 65536].tolist()
            codes[begin : begin + 65536] = [numbers.setdefault(value, len(numbers)) for value in block]
        for value, number in numbers.items():
            if is_gap(value):
                _refuse_gap(argument, int((codes == number).argmax()), column)
        ordered = sorted(numbers)
    except TypeError as error:
        raise ValueError(f"the values of {argument} must be sortable, so all of one type: {error}") from None
    rank = np.argsort([numbers[value] for value in ordered]).astype(np.int32)
    return Encoded(np.fromiter(ordered, dtype=column.dtype, count=len(ordered)), rank[codes])


def refuse_measurements(classes: NDArray[Any], n_rows: float = math.inf) -> None:
    """Fractions may be labels, such as half stars, but not when they are many or hardly repeat."""
    if classes.dtype.kind not in "fO" or len(classes) <= min(_MOST_FRACTIONAL_LABELS, max(2, n_rows / 2)):
        return
    if any(isinstance(label, float | np.floating) and label % 1 for label in classes):
        raise ValueError(
            f"Unknown label type: y looks continuous, with {len(classes)} different values, some of them "
            "fractions. A classifier needs class labels; if these are, pass them as strings or integers."
        )


def read_labels(y: ArrayLike | None, owner: str, classes: ArrayLike | None = None) -> Encoded:
    """Encodes training labels, against `classes` where those are given."""
    if y is None:
        raise ValueError(f"{owner} requires y to be passed, but the target y is None")
    found = encode(y, "y")
    if classes is None:
        refuse_measurements(found.classes, len(found.codes))
        return found
    return _numbered_by(found, encode(classes, "classes").classes)


def read_further_labels(
    y: ArrayLike | None, owner: str, known: NDArray[Any] | None, classes: ArrayLike | None
) -> Encoded:
    """Encodes a batch against `classes`, or else against the known labels and its own."""
    if known is None or classes is not None:
        labels = read_labels(y, owner, classes)
        if known is not None and not set(known.tolist()) <= set(labels.classes.tolist()):
            raise ValueError(
                f"`classes={classes!r}` is not the same as on last call to partial_fit, was: {known!r}. "
                "It may grow, and remove_class drops a class"
            )
        return labels
    found = read_labels(y, owner) if y is None else encode(y, "y")
    if set(found.classes.tolist()) <= set(known.tolist()):
        return _numbered_by(found, known)
    require_comparable(found.classes, known)
    refuse_measurements(found.classes, len(found.codes))
    return _numbered_by(found, encode(np.concatenate([known, found.classes]), "y").classes)


def _numbered_by(found: Encoded, known: NDArray[Any]) -> Encoded:
    position = {label: number for number, label in enumerate(known.tolist())}
    unknown = [label for label in found.classes.tolist() if label not in position]
    if unknown:
        raise ValueError(f"The target label(s) {unknown} in y do not exist in the initial classes {known}")
    numbers = np.array([position[label] for label in found.classes.tolist()], dtype=np.int32)
    return Encoded(known, numbers[found.codes])


def warn_of_lookalikes(classes: NDArray[Any], owner: str) -> None:
    """Labels that differ only in case, outer spaces or Unicode form are usually one class, typed two ways."""
    spellings: dict[str, list[str]] = {}
    for label in classes.tolist() if classes.dtype.kind in "OUT" else []:
        if isinstance(label, str):
            text = unicodedata.normalize("NFC", label).strip()
            # "a" and "A" are rightly two classes in character recognition.
            spellings.setdefault(text if len(text) == 1 else text.casefold(), []).append(label)
    alike = [" and ".join(map(ascii, labels)) for labels in spellings.values() if len(labels) > 1]
    if alike:
        more = f"; and {len(alike) - 5} more" if len(alike) > 5 else ""
        warn(
            f"{owner}: these labels differ only in case, surrounding spaces or Unicode form, and are fitted "
            f"as separate classes: {'; '.join(alike[:5])}{more}. If they are one class, spell them alike."
        )


def require_comparable(truth: NDArray[Any], classes: NDArray[Any]) -> None:
    """Text never equals a number, so every row would silently count as an error."""
    given, fitted = truth[:1].tolist(), classes[:1].tolist()
    if given and fitted and isinstance(given[0], str) != isinstance(fitted[0], str):
        raise ValueError(
            f"y has labels such as {given[0]!r}, but the fitted classes are such as {fitted[0]!r}"
        )


def is_keyed(values: Any) -> bool:
    """Whether this is a mapping, or a pandas object, whose index counts as its keys."""
    return isinstance(values, Mapping) or hasattr(values, "iloc")


def in_class_order(values: Any, classes: NDArray[Any], argument: str) -> Any:
    """A list in the order of `classes` if the values are keyed by label; otherwise the values."""
    if isinstance(values, str):
        raise ValueError(
            f"{argument} must have a number for each class, in order or by label; got {values!r}"
        )
    if not is_keyed(values):
        return values
    by_label = dict(values.items())
    absent = [label for label in classes if label not in by_label]
    if absent or len(by_label) != len(classes):
        raise ValueError(f"{argument} is keyed by {list(by_label)}, but the classes are {classes.tolist()}")
    return [by_label[label] for label in classes]


def in_class_order_if_labelled(values: Any, classes: NDArray[Any], argument: str) -> Any:
    """As `in_class_order`, for an option of scikit-learn's, where a series without labels is a list."""
    if not is_keyed(values):
        return values
    by_label = dict(values.items())
    if by_label.keys() != set(classes.tolist()) and are_positions(list(map(str, by_label))):
        return list(by_label.values())
    return in_class_order(by_label, classes, argument)
