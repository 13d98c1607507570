"""Options that are declared once, as annotated class attributes, from which the constructor is made."""

from __future__ import annotations

import inspect
from dataclasses import MISSING, field, make_dataclass
from typing import Any, NamedTuple, TypeVar, dataclass_transform

T = TypeVar("T")


class _Option(NamedTuple):
    annotation: Any
    default: Any
    is_keyword_only: bool


_DECLARED: dict[type, dict[str, _Option]] = {}
_COLLECTED: dict[type, dict[str, _Option]] = {}


@dataclass_transform(eq_default=False)
def with_options(cls: type[T]) -> type[T]:
    """Gives a class the constructor of a dataclass: the options of its bases, last base first, then its own.

    An option that is declared again keeps its place. So positional options that must come before inherited
    ones go in a base that is listed last. The class itself must not become a dataclass: Dask, for one,
    would hash and rebuild it from its fields alone, without its fit.
    """
    own = _DECLARED[cls] = {}
    is_keyword_only = False
    for name, annotation in inspect.get_annotations(cls).items():
        is_keyword_only = is_keyword_only or name == "_"
        if not name.startswith("_"):
            own[name] = _Option(annotation, vars(cls).get(name, MISSING), is_keyword_only)
    fields = [
        (name, option.annotation, field(default=option.default, kw_only=option.is_keyword_only))
        for name, option in options_of(cls).items()
    ]
    namespace = {"__doc__": cls.__name__, "__post_init__": getattr(cls, "__post_init__", None)}
    namespace = {name: value for name, value in namespace.items() if value}
    made = vars(make_dataclass(cls.__name__, fields, namespace=namespace, repr=False, eq=False))["__init__"]
    made.__annotations__ = {name: annotation for name, annotation, _ in fields} | {"return": "None"}
    made.__module__ = cls.__module__
    cls.__init__ = made  # type: ignore[method-assign]
    return cls


def options_of(cls: type) -> dict[str, _Option]:
    """The options that a class and its bases declare. A user's subclass may fix some, and add arguments."""
    if cls not in _COLLECTED:
        bases = reversed(cls.__mro__)
        _COLLECTED[cls] = {name: one for base in bases for name, one in _DECLARED.get(base, {}).items()}
    return _COLLECTED[cls]
