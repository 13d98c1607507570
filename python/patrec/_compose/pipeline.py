"""Steps, a classifier and a decision rule as one model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self, cast

from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.estimator import wrap
from .._base.fitted import Fitted
from .._base.options import with_options
from .._base.transformer import Transformer
from .._data.inputs import Features, FloatArray, Rows
from .._data.reader import RowReader, in_fitted_order
from .._decision.classifier import Classifier, PosteriorClassifier
from .._decision.terms import read_actions, read_terms
from .._svm.margin import MarginClassifier, OnlyWithPosteriors
from .conversion import parts_of_sklearn, unfitted

_LIMITS = ("reject_threshold", "reject_cost", "reject_log_density", "reject_novelty", "coverage")


@with_options
class Pipeline(PosteriorClassifier[_core.Pipeline]):
    """Steps, a classifier and a decision rule, which are fitted, saved and run as one, also in C++ and C.

    Its claims come from rows that were held out of every step that learns, so one that reads the labels
    does not flatter them. For that, the first `decide` or `save` refits it on up to ten folds.

    Rows must be dense. Columns of categories go round the steps, each of which must then work by column, as
    `Standardizer` and `RankTransformer` do. Gaps pass through those, and an LDA step fills them in.

    Log densities and novelty are those of the steps' outputs, so a projection hides what it drops. To catch
    gross errors all the same, a row is also novel if the first step that learns gets a value ten ranges
    beyond those of its fit. A column's range counts as at least the median of all.

    Parameters
    ----------
    steps : list
        Any of `Standardizer`, `Normalizer`, `RankTransformer`, `Whitener`, `AffineMap` and
        `LinearDiscriminantAnalysis`, and then a classifier. `fit` leaves them as they are; see `steps_`. For
        `set_params` each is named by its class, in lower case, unless it is given as ``(name, step)``.
    reject_threshold, reject_cost, reject_log_density, reject_novelty, coverage, actions
        What `decide` uses for each term that it gets as None. `set_params` changes them without a refit.
    priors, loss, calibration
        By default the classifier's. As for any classifier, `predict` follows the priors and the loss. It
        gives classes, so with `actions` only `decide` applies the loss.
    n_jobs, verbose
        For all the steps.

    Examples
    --------
    >>> import patrec
    >>> X, y = [[0, 100], [1, 300], [2, 200], [8, 900], [9, 700], [10, 800]] * 2, list("aaabbb") * 2
    >>> model = patrec.Pipeline([patrec.Standardizer(), patrec.GaussianNB()], reject_cost=0.4).fit(X, y)
    >>> model.decide([[1, 200], [5, 500]]).rejected.tolist()
    [False, True]
    """

    _kind = "pipeline"
    _live: ClassVar[tuple[str, ...]] = ("priors", "loss", "actions", *_LIMITS)

    steps: Sequence[Any]
    _: KW_ONLY
    reject_threshold: float | None = None
    reject_cost: float | None = None
    reject_log_density: float | None = None
    reject_novelty: float | None = None
    coverage: float | None = None
    actions: Sequence[Any] | None = None

    predict_proba = OnlyWithPosteriors(PosteriorClassifier.predict_proba)
    predict_log_proba = OnlyWithPosteriors(PosteriorClassifier.predict_log_proba)

    @classmethod
    def from_sklearn(cls, fitted: Any, **rule: Any) -> Self:
        """Converts a fitted scikit-learn pipeline that ends in a patrec classifier, without a refit.

        Its steps may be `StandardScaler`, `MinMaxScaler`, `MaxAbsScaler`, `RobustScaler`, `Normalizer`,
        `PCA`, `TruncatedSVD`, "passthrough", a pipeline of those, and patrec's steps that read no labels.
        Any other is refused by name, as is a scaler that clips, or a component that is only rounding noise.
        `rule` is as for the constructor.

        The arithmetic is in float64, so float32 rows may break ties otherwise than they did. Scalers and
        projections become an `AffineMap`, which a later `fit` leaves as it is. The claims are the
        classifier's own, and its novelty sees only what the steps keep.
        """
        steps, last = parts_of_sklearn(fitted)
        pipeline = cls([*map(unfitted, steps), unfitted(last)], **rule)
        first = steps[0] if steps else last
        parts = {"steps": [step._model for step in steps], "classifier": last._model}
        with pipeline._running():
            model = _core.Pipeline.from_fitted(parts)
        pipeline._adopt(model, last.classes_, first._fitted.reader.has_text_names)._mark_as_set(*cls._live)
        pipeline._check_rule()
        return pipeline

    @property
    def steps_(self) -> list[Any]:
        """The fitted steps, and then the fitted classifier, which has no priors, loss or calibration."""
        fitted = self._fitted
        return [wrap(part, fitted) for part in fitted.model.parts()]

    @property
    def decision_function(self) -> Callable[[Rows], FloatArray]:
        """That of an SVM at the end, on the steps' outputs."""
        if not isinstance(last := self._last(), MarginClassifier):
            raise AttributeError("decision_function needs an SVM as the last step; use predict_proba")

        def decision_function(X: Rows) -> FloatArray:
            fitted = self._scoring()
            machine: Any = unfitted(last)._adopt(fitted.model.parts()[-1], fitted.classes)
            with in_fitted_order():
                scores: FloatArray = machine.decision_function(
                    self._applied(fitted, fitted.model.transform, X)
                )
            return scores

        return decision_function

    def _named(self) -> list[tuple[str, Any]]:
        """As scikit-learn's `make_pipeline` names them. What is no list has none, and fails in `fit`."""
        entries = self.steps if isinstance(self.steps, list | tuple) else []
        pairs = [one if _is_named(one) else (type(one).__name__.lower(), one) for one in entries]
        counts = Counter(name for name, _ in pairs)
        numbers = [sum(name == other for other, _ in pairs[: j + 1]) for j, (name, _) in enumerate(pairs)]
        return [
            (name if counts[name] == 1 else f"{name}-{number}", step)
            for (name, step), number in zip(pairs, numbers, strict=True)
        ]

    def _parts(self) -> tuple[list[Transformer[Any]], Classifier[Any]]:
        if not (named := self._named()):
            raise ValueError(f"steps must be a list that ends in a classifier; got {self.steps!r}")
        *steps, last = (step for _, step in named)
        for step in steps:
            if not isinstance(step, Transformer):
                raise ValueError(
                    f"{step!r} cannot be a step of a patrec Pipeline. Use patrec's steps, or fit a pipeline "
                    "in scikit-learn and call Pipeline.from_sklearn"
                )
        if not isinstance(last, Classifier):
            raise ValueError(f"a Pipeline must end in a patrec classifier; got {last!r}")
        return steps, last

    def _last(self) -> Any:
        """For what must not fail, however wrong the steps are."""
        named = self._named()
        return named[-1][1] if named else None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments; with `deep`, also each step, and its own as ``step__argument``."""
        params = super().get_params(deep)
        for name, step in self._named() if deep else ():
            inner = step.get_params() if isinstance(step, Transformer | Classifier) else {}
            params |= {name: step} | {f"{name}__{key}": value for key, value in inner.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Sets arguments. The terms of the rule apply at once, and the rest from the next fit."""
        if "steps" in params:
            self.steps = params.pop("steps")
        if replaced := {name: params.pop(name) for name, _ in self._named() if name in params}:
            self.steps = [(name, replaced.get(name, step)) for name, step in self._named()]
        for name, step in self._named():
            keys = [key for key in params if key.startswith(f"{name}__")]
            if keys:
                step.set_params(**{key.removeprefix(f"{name}__"): params.pop(key) for key in keys})
        return super().set_params(**params)

    def _input_tags(self) -> dict[str, bool]:
        parts = [step for _, step in self._named() if isinstance(step, Transformer | Classifier)]
        for step in parts[:-1]:
            if not (isinstance(step, Transformer) and step._works_by_column()):
                return {"allow_nan": step._input_tags().get("allow_nan", False)}
        tags = parts[-1]._input_tags() if parts else {}
        return {name: tags[name] for name in ("allow_nan", "string") if name in tags}

    def _wants_posteriors(self) -> bool:
        return hasattr(self._last(), "predict_proba")

    def _can_decide(self) -> bool:
        return self._wants_posteriors() or self._calibration() is not None

    def _default_actions(self) -> Sequence[Any] | None:
        return self.actions

    def _calibration(self) -> str | None:
        return self._parts()[1].calibration if self.calibration == "auto" else self.calibration

    def _decision_options(self, classes: NDArray[Any]) -> dict[str, Any]:
        own = read_terms(classes, self.priors, self.loss if self.actions is None else None)
        given = {name: term for name, term in own.items() if term is not None}
        return self._parts()[1]._decision_options(classes) | given | {"calibration": self._calibration()}

    def _rule(self, classes: NDArray[Any]) -> dict[str, Any]:
        rule = {name: getattr(self, name) for name in _LIMITS}
        if self.actions is None:
            return rule
        return rule | read_terms(classes, None, self.loss, read_actions(self.actions))

    def _check_rule(self) -> None:
        """Raises what `decide` would, whatever its rows."""
        with self._running():
            self._model.check_rule()

    def _follow(self, draft: Fitted[_core.Pipeline], changed: frozenset[str]) -> None:
        super()._follow(draft, changed | {"loss"})
        draft.model.set_rule(self._rule(draft.classes))

    def _read_training(self, X: Rows, sample_weight: ArrayLike | None = None) -> Features:
        steps, last = self._parts()
        if all(step._works_by_column() for step in steps):
            return last._read_training(X, sample_weight)
        return super()._read_training(X, sample_weight)

    def _reader_of(self, model: _core.Pipeline, has_text_names: bool) -> RowReader:
        last = model.parts()[-1]
        if not model.works_by_column or not last.categories():
            return super()._reader_of(model, has_text_names)
        reader: RowReader = wrap(last)._reader_of(last, has_text_names)
        return reader

    def _options(self) -> dict[str, Any]:
        steps, last = self._parts()
        return {"steps": [step._build() for step in steps], "classifier": last._build()}

    def _prepare(self, features: Features, classes: NDArray[Any]) -> _core.Pipeline:
        steps, last = self._parts()
        # Only then can the classifier's options name the columns of X.
        keeps_columns = all(step._works_by_column() for step in steps)
        options = {
            "steps": [
                step._prepare(Features(None, 0, 0), classes)
                if isinstance(step, Classifier)
                else step._build()
                for step in steps
            ],
            "classifier": last._prepare(features, classes)
            if keeps_columns
            else last._for_classes(classes)._build(),
            "rule": self._rule(classes),
        }
        model = cast(_core.Pipeline, _core.restore({"kind": self._kind, "options": options}))
        model.set_columns(features.names, features.categories)
        model.set_decision_options(self._decision_options(classes))
        return model

    @classmethod
    def _parameters_of(cls, model: _core.Pipeline) -> dict[str, Any]:
        options = model.options()
        steps = [wrap(_core.restore(state)) for state in (*options["steps"], options["classifier"])]
        rule = {
            name: term for name, term in options["rule"].items() if name in cls._live and term is not None
        }
        return model.decision_options() | rule | {"steps": steps}


def _is_named(entry: Any) -> bool:
    return isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[0], str)
