import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import discriminant_analysis, naive_bayes
from sklearn.covariance import OAS
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.utils import estimator_checks

import patrec

WINE = load_wine(return_X_y=True)
IRIS = load_iris(return_X_y=True)
TWO_CLASSES = (IRIS[0][50:140], IRIS[1][50:140])
DIGITS = load_digits(return_X_y=True)


def fit_both(module, name, data, **options):
    return getattr(patrec, name)(**options).fit(*data), getattr(module, name)(**options).fit(*data)


def assert_same(ours, theirs, X, attributes, methods):
    for name in attributes:
        found, expected = np.asarray(getattr(ours, name)), np.asarray(getattr(theirs, name))
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype), name
        assert_allclose(found, expected, rtol=1e-7, atol=1e-9, err_msg=name)
    for name in methods:
        assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), rtol=1e-7, atol=1e-9, err_msg=name)


@pytest.mark.parametrize(
    ("data", "options"),
    [(WINE, {}), (WINE, {"priors": [0.2, 0.1, 0.7]}), (IRIS, {"n_components": 1}), (TWO_CLASSES, {})],
)
def test_lda(data, options):
    ours, theirs = fit_both(discriminant_analysis, "LinearDiscriminantAnalysis", data, **options)
    attributes = ["means_", "priors_", "xbar_", "coef_", "intercept_", "explained_variance_ratio_"]
    assert_same(ours, theirs, data[0], attributes, ["predict", "predict_proba", "decision_function"])
    signs = np.sign(ours.scalings_[0] * theirs.scalings_[0])
    assert_allclose(ours.scalings_ * signs, theirs.scalings_)
    projected = ours.transform(data[0])
    assert_allclose(projected * signs[: projected.shape[1]], theirs.transform(data[0]), atol=1e-10)
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())


def test_lda_with_more_classes_than_columns():
    data = (DIGITS[0][:, [20, 28, 36]], DIGITS[1])
    ours, theirs = fit_both(discriminant_analysis, "LinearDiscriminantAnalysis", data)
    assert_allclose(np.abs(ours.transform(data[0])), np.abs(theirs.transform(data[0])), atol=1e-10)


@pytest.mark.parametrize("data", [WINE, DIGITS])
@pytest.mark.parametrize("shrinkage", [0.3, "auto"])
def test_shrunk_lda(data, shrinkage):
    options = {"solver": "lsqr", "shrinkage": shrinkage}
    ours, theirs = fit_both(discriminant_analysis, "LinearDiscriminantAnalysis", data, **options)
    assert_same(ours, theirs, data[0], ["covariance_"], ["predict_proba"])


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (IRIS, {}),
        (TWO_CLASSES, {"priors": [0.1, 0.9]}),
        (DIGITS, {"reg_param": 0.2}),
        (DIGITS, {"solver": "eigen", "shrinkage": 0.2}),
        (WINE, {"solver": "eigen", "shrinkage": "auto"}),
    ],
)
def test_qda(data, options):
    name = "QuadraticDiscriminantAnalysis"
    ours, theirs = fit_both(discriminant_analysis, name, data, store_covariance=True, **options)
    attributes = ["means_", "priors_", "covariance_", "scalings_"]
    assert_same(ours, theirs, data[0], attributes, ["predict", "predict_proba", "decision_function"])
    for rotation, scaling, covariance in zip(
        ours.rotations_, ours.scalings_, theirs.covariance_, strict=True
    ):
        assert_allclose(rotation * scaling @ rotation.T, covariance, atol=1e-8)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (WINE, {"var_smoothing": 0}),
        (DIGITS, {"var_smoothing": 1e-9}),
        (IRIS, {"var_smoothing": 0.1, "priors": [0.2, 0.3, 0.5]}),
    ],
)
def test_naive_bayes(data, options):
    ours, theirs = fit_both(naive_bayes, "GaussianNB", data, **options)
    attributes = ["theta_", "var_", "class_prior_", "class_count_", "epsilon_"]
    assert_same(ours, theirs, data[0], attributes, ["predict_proba", "predict_joint_log_proba"])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (patrec.LinearDiscriminantAnalysis(n_components=3), "n_components cannot be larger"),
        (patrec.LinearDiscriminantAnalysis(solver="newton"), "solver"),
        (patrec.LinearDiscriminantAnalysis(shrinkage=0.1, covariance_estimator=OAS()), "cannot be combined"),
        (patrec.QuadraticDiscriminantAnalysis(covariance_estimator="oas"), "must have fit"),
        (patrec.QuadraticDiscriminantAnalysis(reg_param=2), "reg_param"),
        (patrec.QuadraticDiscriminantAnalysis(shrinkage="lots"), "shrinkage"),
        (patrec.GaussianNB(var_smoothing=-1), "var_smoothing"),
    ],
)
def test_arguments_that_cannot_be_honoured_raise(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*IRIS)


@pytest.mark.parametrize("transformer", [patrec.LinearDiscriminantAnalysis, patrec.Whitener])
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")  # The checks mix frames and arrays.
def test_transformers_name_their_outputs_and_give_frames(transformer, check):
    check(transformer.__name__, transformer())


@pytest.mark.parametrize("name", ["LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"])
@pytest.mark.parametrize("data", [WINE, DIGITS], ids=["wine", "digits"])
def test_a_covariance_estimator_gives_the_same_posteriors(name, data):
    ours, theirs = fit_both(discriminant_analysis, name, data, solver="eigen", covariance_estimator=OAS())
    assert_same(ours, theirs, data[0], ["means_"], ["predict_proba"])
    with pytest.raises(ValueError, match="all the rows at once"):
        ours.partial_fit(*data)


@pytest.mark.parametrize("preset", [patrec.LinearDiscriminantAnalysis, patrec.QuadraticDiscriminantAnalysis])
def test_discriminant_priors_are_divided_by_their_sum(preset):
    with pytest.warns(UserWarning, match="priors do not sum to 1"):
        assert_allclose(preset(priors=[1, 1, 2]).fit(*IRIS).priors_, [0.25, 0.25, 0.5])


@pytest.mark.parametrize("name", ["QuadraticDiscriminantAnalysis", "GaussianNB"])
def test_a_rare_flag_that_every_class_shows_keeps_scikit_learns_numbers(name):
    rng = np.random.default_rng(0)
    y = np.arange(2000) % 2
    X = np.c_[rng.normal(size=2000) + y, rng.random(2000) < np.where(y, 0.03, 0.3)]
    theirs = getattr(naive_bayes if name == "GaussianNB" else discriminant_analysis, name)().fit(X, y)
    assert_allclose(getattr(patrec, name)().fit(X, y).predict_proba(X), theirs.predict_proba(X), atol=1e-6)
