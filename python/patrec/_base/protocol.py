"""scikit-learn's estimator protocol, spoken without importing scikit-learn until it asks."""

from __future__ import annotations

import inspect
import reprlib
from typing import Any, ClassVar, Self

_ROUTED_METHODS = ("fit", "partial_fit", "score")
_DEFAULTS_OF_CLASS: dict[type, dict[str, Any]] = {}


def parameter_defaults(cls: type) -> dict[str, Any]:
    if cls not in _DEFAULTS_OF_CLASS:
        named = [
            p
            for p in inspect.signature(cls).parameters.values()
            if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        ]
        _DEFAULTS_OF_CLASS[cls] = {p.name: p.default for p in named}
    return _DEFAULTS_OF_CLASS[cls]


def _has_parameters(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


class SklearnProtocol:
    """Parameters, tags and metadata routing."""

    #: "classifier", "density_estimator", "outlier_detector" or None. scikit-learn before 1.6 reads this name.
    _estimator_type: ClassVar[str | None] = None
    #: The fields of scikit-learn's InputTags that differ from their defaults, such as allow_nan.
    _accepts: ClassVar[dict[str, bool]] = {}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments; with `deep`, also those of nested estimators as ``outer__inner``."""
        params = {name: getattr(self, name) for name in sorted(parameter_defaults(type(self)))}
        for name, value in list(params.items()):
            if deep and _has_parameters(value):
                params.update({f"{name}__{inner}": item for inner, item in value.get_params().items()})
        return params

    def set_params(self, **params: Any) -> Self:
        """Sets constructor arguments, for the next fit. `partial_fit` applies them or raises."""
        known = sorted(parameter_defaults(type(self)))
        nested: dict[str, dict[str, Any]] = {}
        for key, value in params.items():
            name, _, inner = key.partition("__")
            if name not in known:
                raise ValueError(
                    f"Invalid parameter {name!r} for estimator {self}. Valid parameters are: {known}."
                )
            if inner:
                nested.setdefault(name, {})[inner] = value
            else:
                setattr(self, name, value)
        for name, inner_params in nested.items():
            if not _has_parameters(getattr(self, name)):
                raise ValueError(f"{name} is {getattr(self, name)!r}, which has no parameters to set")
            getattr(self, name).set_params(**inner_params)
        return self

    def __repr__(self) -> str:
        brief = reprlib.Repr()
        brief.maxother = 200
        changed = [
            f"{name}={brief.repr(getattr(self, name))}"
            for name, default in sorted(parameter_defaults(type(self)).items())
            if repr(getattr(self, name)) != repr(default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def _input_tags(self) -> dict[str, bool]:
        """Overridden where what is accepted depends on the parameters."""
        return self._accepts

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags, TransformerTags

        is_classifier = self._estimator_type == "classifier"
        return Tags(
            estimator_type=self._estimator_type,
            target_tags=TargetTags(required=is_classifier),
            transformer_tags=TransformerTags() if hasattr(self, "transform") else None,
            classifier_tags=ClassifierTags() if is_classifier else None,
            input_tags=InputTags(**self._input_tags()),
        )

    def _more_tags(self) -> dict[str, Any]:
        """The tags as scikit-learn before 1.6 asks for them."""
        accepts = self._input_tags()
        return {
            "requires_y": self._estimator_type == "classifier",
            "allow_nan": accepts.get("allow_nan", False),
            "pairwise": accepts.get("pairwise", False),
            "requires_positive_X": accepts.get("positive_only", False),
            "X_types": [
                "2darray",
                *(kind for kind in ("sparse", "categorical", "string") if accepts.get(kind)),
            ],
        }

    def _metadata_of(self, method: str) -> list[str]:
        if not hasattr(self, method):
            return []
        return [
            name
            for name in inspect.signature(getattr(self, method)).parameters
            if name in ("sample_weight", "classes", "groups")
        ]

    def get_metadata_routing(self) -> Any:
        """What this estimator asks scikit-learn's meta-estimators to pass on to it."""
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if hasattr(self, "_metadata_request"):
            return get_routing_for_object(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method in _ROUTED_METHODS:
            for name in self._metadata_of(method):
                # Groups that are meant for a splitter must not need a refusal here.
                getattr(request, method).add_request(param=name, alias=False if name == "groups" else None)
        return request

    def _request_metadata(self, method: str, aliases: dict[str, bool | str | None]) -> Self:
        request = self.get_metadata_routing()
        for name, alias in aliases.items():
            if name not in self._metadata_of(method):
                raise TypeError(f"{type(self).__name__}.{method} takes no metadata named {name!r}")
            getattr(request, method).add_request(param=name, alias=alias)
        self._metadata_request: Any = request
        return self

    def set_fit_request(self, **aliases: bool | str | None) -> Self:
        """Asks scikit-learn's metadata routing for arguments of `fit`, such as ``sample_weight=True``."""
        return self._request_metadata("fit", aliases)

    def set_partial_fit_request(self, **aliases: bool | str | None) -> Self:
        """As `set_fit_request`, for `partial_fit`."""
        return self._request_metadata("partial_fit", aliases)

    def set_score_request(self, **aliases: bool | str | None) -> Self:
        """As `set_fit_request`, for `score`."""
        return self._request_metadata("score", aliases)
