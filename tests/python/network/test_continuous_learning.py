import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import patrec
from patrec import BayesianNetwork
from support.mixed_networks import of_kind, random_mixed_network, without_parameters
from support.promises import stored_twins


def dose_network(**options):
    net = BayesianNetwork(**options)
    net.add("sex", ["f", "m"], table=[0.4, 0.6])
    net.add_gaussian("age", intercept=50, variance=100)
    net.add_gaussian("weight", ["sex", "age"], [60, 75], [[0.1], [0.2]], [49, 81])
    net.add_gaussian("dose", ["age", "sex", "weight"], [1, 2], [[-0.1, 0.5], [0.1, 0.3]], [1, 4])
    return net


def rows_of(net, n_rows, observed=1.0):
    frame = pd.DataFrame(net.sample(n_rows, random_state=0))
    return frame.where(np.random.default_rng(0).random(frame.shape) < observed)


def parameters_of(net):
    parts = [values for name in of_kind(net, "gaussian") for values in net.gaussian(name)]
    return np.concatenate(
        [values.ravel() for values in parts + list(map(net.table, of_kind(net, "discrete")))]
    )


def test_complete_rows_give_least_squares_in_each_configuration():
    frame = rows_of(dose_network(), 500)
    fitted = without_parameters(dose_network()).fit(frame).gaussian("dose")
    for state, (_, rows) in enumerate(frame.groupby("sex")):
        design = rows[["age", "weight"]].assign(one=1).to_numpy()
        solution, squares, *_ = np.linalg.lstsq(design, rows["dose"], rcond=None)
        assert_allclose([*fitted.coefficients[state], fitted.intercept[state]], solution, rtol=1e-8)
        assert fitted.variance[state] == pytest.approx(squares[0] / len(rows))


@pytest.mark.parametrize("observed", [1, 0.8])
def test_shifts_and_units_change_no_posterior(observed):
    frame = rows_of(dose_network(), 300, observed)
    moved = frame.assign(age=frame["age"] + 1e8, weight=frame["weight"] * 1e-8, dose=frame["dose"] * 1e8)
    posteriors = [
        without_parameters(dose_network()).fit(rows).marginals_batch(rows.drop(columns="sex"))["sex"]
        for rows in (frame, moved)
    ]
    assert_allclose(*posteriors, atol=1e-5)


@pytest.mark.parametrize("observed", [1, 0.7])
def test_weights_act_as_repeated_rows(observed):
    frame = rows_of(dose_network(), 200, observed)
    weights = np.arange(200) % 3
    weighted = without_parameters(dose_network()).fit(frame, sample_weight=weights)
    repeated = without_parameters(dose_network()).fit(frame.loc[frame.index.repeat(weights)])
    assert_allclose(parameters_of(weighted), parameters_of(repeated), rtol=1e-6)


def test_parts_add_up_across_storage():
    frame = rows_of(dose_network(), 300)
    whole = without_parameters(dose_network()).fit(frame)
    for twin in stored_twins(without_parameters(dose_network()).partial_fit(frame[:100])):
        assert_allclose(parameters_of(twin.partial_fit(frame[100:])), parameters_of(whole), rtol=1e-9)


def test_given_parameters_count_as_their_sample_size():
    case = {"sex": ["f"], "age": [60.0], "weight": [66.0], "dose": [28.0]}
    with pytest.raises(ValueError, match="sample_size"):
        dose_network().partial_fit(case)
    net = dose_network(sample_size=99).partial_fit(case)
    assert_allclose(net.table("sex"), [0.406, 0.594])
    assert_allclose([net.gaussian("age").intercept, net.gaussian("age").variance], [50.1, 99.99])
    assert_allclose(net.gaussian("dose").coefficients, dose_network().gaussian("dose").coefficients)


@pytest.mark.parametrize("seed", range(3))
def test_em_ends_where_no_small_change_raises_the_likelihood(seed):
    truth = dose_network() if seed == 0 else random_mixed_network(np.random.default_rng(seed), 2, 4, 0)
    frame = rows_of(truth, 1000, observed=0.7)
    net = without_parameters(truth, alpha=0).fit(frame)
    top = net.score_samples(frame).mean()
    assert np.all(np.diff(net.log_likelihood_history_) > -1e-10)
    assert top == pytest.approx(net.log_likelihood_history_[-1], abs=1e-6)
    assert top > truth.score_samples(frame).mean()
    for name in of_kind(net, "gaussian"):
        law = net.gaussian(name)
        for field, factor in [(field, factor) for field in law._fields for factor in (0.98, 1.02)]:
            net.set_gaussian(name, **law._asdict() | {field: factor * getattr(law, field)})
            assert net.score_samples(frame).mean() < top + 1e-6
        net.set_gaussian(name, *law)


@pytest.mark.parametrize("as_leaf", [False, True])
def test_a_hidden_parent_makes_a_mixture(as_leaf):
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.normal(0, 1, 300), rng.normal(6, 0.5, 700)])
    net = BayesianNetwork()
    net.add("group", ["a", "b"])
    net.add_density("x", ["group"], patrec.Gaussian()) if as_leaf else net.add_gaussian("x", ["group"])
    mixture = patrec.GaussianMixture(2, random_state=0).fit(x[:, None])
    assert_allclose(net.fit({"x": x}).score_samples({"x": x}), mixture.score_samples(x[:, None]), atol=0.01)


def test_a_hidden_gaussian_is_a_common_factor():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 1)) * [1, 2, -1] + rng.normal(size=(2000, 3))
    net = BayesianNetwork()
    net.add_gaussian("factor")
    for name in "abc":
        net.add_gaussian(name, ["factor"])
    columns = dict(zip("abc", rows.T, strict=True))
    # One factor can give three variables any covariance that has these signs.
    assert net.fit(columns).score_samples(columns).mean() == pytest.approx(
        patrec.Gaussian().fit(rows).score_samples(rows).mean(), abs=1e-5
    )


def test_a_leaf_is_fitted_to_the_rows_of_each_configuration():
    frame = rows_of(dose_network(), 200)
    net = BayesianNetwork()
    net.add("sex", ["f", "m"])
    net.add_density("dose", ["sex"], patrec.KernelDensity(0.5))
    net.fit(frame[["sex", "dose"]])
    for density, (_, rows) in zip(net.densities("dose"), frame.groupby("sex"), strict=True):
        alone = patrec.KernelDensity(0.5).fit(rows[["dose"]].to_numpy())
        assert_allclose(density.score_samples([[25], [30]]), alone.score_samples([[25], [30]]))


def test_a_configuration_with_few_rows_or_none_calls_no_ordinary_case_impossible():
    rng = np.random.default_rng(0)
    x = rng.normal(size=103)
    frame = pd.DataFrame({"s": ["a"] * 100 + ["b", "b", "c"], "x": x, "y": 2 * x + rng.normal(size=103)})
    net = BayesianNetwork()
    net.add("s", list("abcd"))
    net.add_gaussian("x")
    net.add_gaussian("y", ["s", "x"])
    assert "do not occur" in net.fit(frame).notes_[0]
    assert np.all(net.score_samples({"s": list("abcd"), "x": [0.5] * 4, "y": [1.5] * 4}) > -15)


def test_collinear_and_constant_columns_fit():
    x = np.random.default_rng(0).normal(size=100)
    columns = {"x": x, "copy": 3 * x + 1, "constant": np.full(100, 7.0), "y": x + x[::-1]}
    net = BayesianNetwork()
    for name in columns:
        net.add_gaussian(name, net.variables)
    assert np.isfinite(net.fit(columns).score_samples(columns)).all()
    assert_allclose(net.marginals({"copy": 4})["x"], [1, 0], atol=1e-9)


def test_a_mixed_network_is_a_class_density():
    frame = rows_of(dose_network(), 300, observed=0.9)
    labels = np.arange(300) % 2
    classifier = patrec.BayesClassifier(without_parameters(dose_network())).fit(frame, labels)
    by_class = [without_parameters(dose_network()).fit(frame[labels == label]) for label in (0, 1)]
    joint = np.exp([net.score_samples(frame) for net in by_class]).T
    assert_allclose(classifier.predict_proba(frame), joint / joint.sum(axis=1, keepdims=True), atol=1e-4)


@pytest.mark.parametrize("observed", [1, 0.8])
@pytest.mark.parametrize("n_equal", [3, 100])
def test_equal_values_get_the_variance_of_one_usual_row_but_precise_ones_keep_theirs(observed, n_equal):
    rng = np.random.default_rng(0)
    x = np.concatenate([np.zeros(n_equal), rng.normal(0, 10, 500), rng.normal(5, 0.1, 500)])
    x[3:][rng.random(len(x) - 3) > observed] = np.nan
    net = BayesianNetwork()
    net.add("group", ["equal", "wide", "precise"])
    net.add_gaussian("x", ["group"])
    net.add_gaussian("echo", ["x"])
    groups = np.repeat(net.states("group"), [n_equal, 500, 500])
    net.fit({"group": groups, "x": x, "echo": rng.normal(size=len(x))})
    assert_allclose(net.gaussian("x").variance, [50 / n_equal, 100, 0.01], rtol=0.25)
