import copy
import dataclasses
import inspect
import typing
import warnings
from xml.etree import ElementTree

import numpy as np
import pytest
import sklearn
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import patrec
from support.promises import each_entry, fitted, outputs, rows_for


@each_entry(lambda entry: entry.sklearn_checks)
def test_check_estimator(entry):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = check_estimator(
            entry.make(), expected_failed_checks=entry.inapplicable_checks, on_fail=None
        )
    failures = {
        one["check_name"]: repr(one["exception"])[:400] for one in results if one["status"] == "failed"
    }
    assert not failures
    assert any(one["status"] == "passed" for one in results)


@each_entry(lambda entry: entry.sklearn_checks and hasattr(entry.make(), "fit"))
def test_grid_search_over_a_pipeline_refits_the_same_model(entry):
    X, y = rows_for(entry)
    pipeline = Pipeline([("copy", FunctionTransformer(np.array)), ("model", entry.make())])
    scoring = None if hasattr(entry.make(), "score") else lambda model, X, y: outputs(model[-1], X).mean()
    search = GridSearchCV(pipeline, {"model__n_jobs": [1, 2]}, cv=2, scoring=scoring, error_score="raise")
    with warnings.catch_warnings():
        # A density of bounded support rightly scores some held-out rows at -inf.
        warnings.filterwarnings("ignore", "One or more of the test scores|invalid value")
        search.fit(X, y)
    np.testing.assert_array_equal(outputs(search.best_estimator_[-1], X), outputs(fitted(entry, X, y), X))


@each_entry(lambda entry: entry.sklearn_checks and is_classifier(entry.make()))
def test_metadata_routing_delivers_sample_weight(entry):
    X, y = rows_for(entry)
    weights = 1.0 + 4 * (y == 0)
    with sklearn.config_context(enable_metadata_routing=True):
        with pytest.raises(sklearn.exceptions.UnsetMetadataPassedError):
            Pipeline([("model", entry.make())]).fit(X, y, sample_weight=weights)
        pipeline = sklearn.clone(Pipeline([("model", entry.make().set_fit_request(sample_weight=True))]))
        pipeline.fit(X, y, sample_weight=weights)
    np.testing.assert_array_equal(outputs(pipeline[-1], X), outputs(fitted(entry, X, y, weights), X))


def test_a_notebook_shows_the_arguments_and_the_fit_as_text():
    model = patrec.GaussianNB(priors={"<b>": 0.5, "&": 0.5})
    assert "not fitted" in model._repr_html_()
    page = ElementTree.fromstring(model.fit([[0], [0], [1], [1]], ["<b>", "<b>", "&", "&"])._repr_html_())
    assert [part.text for part in page if part.text] == [
        repr(model),
        "fitted (columns: 1, classes: 2)",
        *model.notes_,
    ]


def test_public_names_hide_their_private_modules():
    assert repr(patrec.GaussianMixture) == "<class 'patrec.GaussianMixture'>"
    assert {getattr(patrec, name).__module__ for name in patrec.__all__ if name != "analysis"} == {"patrec"}


def test_the_annotations_of_public_classes_can_be_resolved():
    hints = {name: typing.get_type_hints(getattr(patrec, name)) for name in patrec.__all__}
    assert hints["MarginalEstimates"]["log_evidence"] is float


@each_entry()
def test_a_subclass_may_fix_arguments_and_add_its_own(entry):
    plain = entry.make()

    class Preset(type(plain)):
        def __init__(self, report=print):
            super().__init__(**entry.make().get_params(deep=False))
            self.report = report

    X, y = rows_for(entry, 60)
    model = fitted(entry, X, y, estimator=sklearn.clone(Preset()))
    np.testing.assert_array_equal(outputs(model, X), outputs(fitted(entry, X, y), X))


def test_a_copy_of_a_subclass_has_its_attributes_and_no_others():
    class Tagged(patrec.Gaussian):
        __slots__ = ("label",)

        def __init__(self, name):
            super().__init__(covariance_type="diag")
            self.label = name

    twin = copy.deepcopy(Tagged("mine"))
    assert (twin.label, vars(twin)) == ("mine", vars(Tagged("mine")))


@each_entry(with_storage_only=True)
def test_scikit_learn_before_1_6_is_told_the_same(entry):
    model, tags = entry.make(), sklearn.utils.get_tags(entry.make())
    assert type(model)._estimator_type == tags.estimator_type
    assert (model._estimator_type == "classifier") == hasattr(type(model), "classes_")
    assert model._more_tags()["allow_nan"] == tags.input_tags.allow_nan
    assert patrec.SVC(kernel="precomputed")._more_tags()["pairwise"]


@pytest.mark.parametrize(
    ("cls", "names"),
    [
        (patrec.BayesClassifier, "density priors loss"),
        (patrec.NaiveBayes, "densities priors loss"),
        (patrec.LinearSVC, "penalty loss"),
        (
            patrec.LinearDiscriminantAnalysis,
            "solver shrinkage priors n_components store_covariance tol covariance_estimator",
        ),
        (patrec.NearestNeighbors, ""),
    ],
)
def test_options_that_are_declared_again_keep_their_positions(cls, names):
    parameters = inspect.signature(cls).parameters.values()
    assert [one.name for one in parameters if one.kind is one.POSITIONAL_OR_KEYWORD] == names.split()
    with pytest.raises(TypeError, match=rf"{cls.__name__}.*'novel'"):
        cls(novel=1)


@each_entry()
def test_an_estimator_is_no_dataclass(entry):
    """Dask would take two fits with the same options for one."""
    assert not dataclasses.is_dataclass(entry.make())
