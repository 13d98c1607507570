"""Model files. The core stores the model; this adds the Python class and its arguments, as data."""

from __future__ import annotations

import copy
import io
import os
import sys
from collections.abc import Mapping
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.errors import ModelFileError
from .._base.estimator import Estimator, wrap
from .._compose.conversion import is_sklearn_pipeline
from .._compose.pipeline import Pipeline
from .._data.labelled import labelled
from .._data.labels import is_vast_integer
from .._data.names import are_positions
from .._mixture.gaussian import MixturePrior
from .._nonparametric.kd_tree import KDTree

Place: TypeAlias = str | os.PathLike[str] | IO[bytes] | io.IOBase

_SCALARS = (bool, int, float, str)


def save(model: Any, path: Place) -> None:
    """Writes a fitted model to a file that `load`, C++ and C read.

    The file holds data only. It replaces `path` in one step, or else leaves what was there. `path` may also
    be a file that is open in binary mode, which stays open. A model that holds a Python object of your own,
    such as a density or a function, is refused; pickle that one. A scikit-learn pipeline goes through
    `Pipeline.from_sklearn`.

    An open file is written from its position, and not atomically. Subclasses and labels such as `Decimal`
    count as your own objects. A `random_state` that is a generator comes back as None, and an option that is
    a labelled Series or frame as a dict.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import patrec
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "heights.patrec")
    ...     patrec.save(patrec.Gaussian().fit([[1.0], [3.0]]), path)
    ...     patrec.load(path).mean_
    array([2.])
    """
    if is_sklearn_pipeline(model):
        model = Pipeline.from_sklearn(model)
    if not isinstance(model, Estimator | KDTree):
        raise TypeError(
            f"save takes a patrec model and then a path; got a {_type_name(model)} as the model. "
            "Of a search, save its best_estimator_"
        )
    estimator = copy.copy(model._index if isinstance(model, KDTree) else model)
    if isinstance(estimator, Pipeline):
        estimator._check_rule()
    native, description = estimator._model, _describe(estimator, "the model")
    if isinstance(model, KDTree):
        description["kd_tree"] = {"sample_weight": model.sample_weight}
    if isinstance(path, str | bytes | os.PathLike):
        _core.save(native, description, path)
    else:
        write, content = _binary(path, "write"), _core.to_bytes(native, description)
        written = write(content)
        # An unbuffered file may take only a part, as on a full disk, and raises at the next attempt.
        while isinstance(path, io.RawIOBase) and written < len(content):
            written += write(memoryview(content)[written:])


def load(path: Place) -> Any:
    """Reads a model that `save` or the C++ library wrote. It runs no code from the file.

    `path` may also be a file that is open in binary mode, which is read to its end.

    Raises
    ------
    ModelFileError
        If the file is truncated, altered, of another kind or from a newer release; the message says which.
    """
    if isinstance(path, bytes) and path.count(b"\0"):
        raise TypeError("path holds the contents of a file, not its name; pass io.BytesIO(contents)")
    if isinstance(path, str | bytes | os.PathLike):
        native, description = _core.load(path)
        where = f"{os.fsdecode(path)}: "
    else:
        native, description = _core.from_bytes(bytes(_binary(path, "read")()))
        where = ""
    try:
        if description is None:
            return wrap(native)
        model = _rebuild(description, native)
        if "kd_tree" in description:
            return KDTree.__new__(KDTree)._adopt(model, description["kd_tree"]["sample_weight"])
        return model
    except (AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise ModelFileError(f"{where}the model file is invalid: {error!r}") from None


def _binary(file: object, method: str) -> Any:
    if isinstance(file, io.TextIOBase) or not hasattr(file, method):
        raise TypeError(
            f"path must be a path, or a file that is open in binary mode; got a {_type_name(file)}"
        )
    return getattr(file, method)


def _type_name(value: object) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}".removeprefix("builtins.")


def _refuse(where: str, value: object) -> ValueError:
    name = f"the function {value.__name__}" if hasattr(value, "__name__") else f"a {_type_name(value)}"
    return ValueError(f"{where} is {name}, and a model file holds only data; use pickle for this model")


def _public_class(name: str) -> Any:
    found = getattr(sys.modules["patrec"], name, None)
    return found if isinstance(found, type) and issubclass(found, Estimator) else None


def _describe(model: Estimator[Any], where: str) -> dict[str, Any]:
    if _public_class(type(model).__name__) is not type(model):
        raise _refuse(where, model)
    parameters = {}
    for name, value in model.get_params(deep=False).items():
        if hasattr(value, "iloc") and name in model._by_class:
            value = value.to_dict("index") if value.ndim == 2 else value.to_dict()
        parameters[name] = _encode(value, name, is_by_column=name in model._by_column())
    description: dict[str, Any] = {"class": type(model).__name__, "parameters": parameters}
    if model.__sklearn_is_fitted__():
        fitted = model._fitted
        if len(fitted.classes):
            description["classes"] = _encode(fitted.classes, "a class label")
        if fitted.reader.names and not fitted.reader.has_text_names:
            description["has_text_names"] = False
    return description


def _rebuild(description: dict[str, Any], native: _core.Model | None) -> Any:
    cls = _public_class(description["class"])
    if cls is None or (native is not None and native.kind != cls._kind):
        raise ValueError(f"it names the class {description['class']!r}, which does not hold such a model")
    model = cls(**{name: _decode(value) for name, value in description["parameters"].items()})
    if native is None:
        return model
    classes = None
    if isinstance(native, _core.Classifier):
        classes = _decode(description["classes"])
        if classes.shape != native.priors.shape:
            raise ValueError("its labels do not match its classes")
    return model._restore(native, classes, bool(description.get("has_text_names", True)))


def _encode(value: Any, where: str, is_by_column: bool = False) -> Any:
    """Scalars and lists stand for themselves; anything else becomes a mapping that says what it is.

    A series or a frame counts as an array, unless its labels may name columns.
    """
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0 and value.dtype.kind in "biufU":
        value = value.item()
    if is_vast_integer(value):
        return {"integer": hex(value)}
    if value is None or isinstance(value, _SCALARS):
        return value
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None  # The native options keep the seed that the fit drew from it.
    if isinstance(value, Estimator):
        value = copy.copy(value)
        fitted = value._model.state() if value.__sklearn_is_fitted__() else None
        return {"estimator": _describe(value, where), "model": fitted}
    if isinstance(value, list):
        return [_encode(item, where, is_by_column) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), where, is_by_column)}
    if isinstance(value, set | frozenset):
        return {"set": _encode(sorted(value, key=repr), where)}
    if isinstance(value, MixturePrior):
        return {"mixture_prior": _encode(vars(value), where, is_by_column)}
    if isinstance(value, slice | range):
        return {type(value).__name__: _encode([value.start, value.stop, value.step], where)}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, Mapping):
        return {"dict": [_encode([key, item], where, is_by_column) for key, item in value.items()]}
    if is_by_column and (found := labelled(value)):
        keys, rows = _distinct(found.keys), found.rows and _distinct(found.rows)
        if not (are_positions(keys) and are_positions(rows or ())):
            entries = found.entries if rows is None else np.array(found.entries)
            return {"labelled": _encode(entries, where), "keys": keys, "rows": rows}
    if hasattr(value, "__array__") and np.ndim(value) > 0:
        return _encode_array(np.asarray(value), where)
    raise _refuse(where, value)


def _distinct(labels: list[str]) -> list[str]:
    """Labels that repeat can name no columns, and give way to positions."""
    return labels if len(set(labels)) == len(labels) else list(map(str, range(len(labels))))


def _encode_array(array: NDArray[Any], where: str) -> dict[str, Any]:
    if array.dtype.kind in "biuf":
        return {"array": array}
    is_time = array.dtype.kind in "mM"
    items = (array.astype(np.int64) if is_time else array).ravel().tolist()
    # A string's width is left out, since it could make a small file ask for a vast array.
    dtype = array.dtype.str if is_time else array.dtype.kind if array.dtype.kind in "US" else "O"
    return {"items": _encode(items, where), "dtype": dtype, "shape": list(array.shape)}


def _decode(value: Any) -> Any:
    match value:
        case list():
            return [_decode(item) for item in value]
        case {"estimator": description, "model": state}:
            return _rebuild(description, None if state is None else _core.restore(state))
        case {"tuple": items}:
            return tuple(_decode(items))
        case {"integer": digits}:
            return int(digits, 16)
        case {"set": items}:
            return set(_decode(items))
        case {"mixture_prior": fields}:
            return MixturePrior(**_decode(fields))
        case {"slice": bounds}:
            return slice(*bounds)
        case {"range": bounds}:
            return range(*bounds)
        case {"bytes": digits}:
            return bytes.fromhex(digits)
        case {"dict": pairs}:
            return dict(_decode(pairs))
        case {"labelled": entries, "keys": keys, "rows": None}:
            return dict(zip(keys, _decode(entries), strict=True))
        case {"labelled": entries, "keys": keys, "rows": rows}:
            columns = zip(keys, _decode(entries).tolist(), strict=True)
            return {key: dict(zip(rows, column, strict=True)) for key, column in columns}
        case {"array": array}:
            return np.array(array)
        case {"items": items, "dtype": dtype, "shape": shape} if (
            dtype in ("U", "S", "O") or np.dtype(dtype).kind in "mM"
        ):
            return np.fromiter(_decode(items), dtype=object).astype(dtype).reshape(shape)
        case dict():
            raise ValueError(f"an argument has the unknown form {sorted(value)}")
    return value
