from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import patrec
from patrec import BayesianNetwork
from support.mixed_networks import enumerate_mixed, of_kind, random_mixed_network, some_evidence
from support.own_density import OwnNormal
from support.promises import stored_twins


def assert_marginals(found, expected, atol=1e-9):
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        assert_allclose(found[name], values, rtol=1e-8, atol=atol, err_msg=name)


@pytest.mark.parametrize("seed", range(40))
def test_queries_equal_enumeration_and_matrix_algebra(seed):
    rng = np.random.default_rng(seed)
    net = random_mixed_network(rng)
    evidence = some_evidence(net, rng, share=rng.uniform(0, 0.8))
    if seed % 2:
        evidence["d0"] = rng.random(len(net.states("d0")))
    exact = enumerate_mixed(net, evidence)
    discrete = of_kind(net, "discrete")

    assert_marginals(net.marginals(evidence), exact.marginals)
    for name in ("g2", "d1"):
        assert_marginals(net.marginals(evidence, name), {name: exact.marginals[name]})
    assert net.log_evidence(evidence) == pytest.approx(exact.log_evidence, abs=1e-8)
    assert_allclose(net.joint(discrete, evidence), exact.joint, atol=1e-9)

    best, at = net.most_probable(evidence), np.unravel_index(exact.joint.argmax(), exact.joint.shape)
    assert tuple(net.states(name).index(best[name]) for name in discrete) == at
    assert_allclose([best[name] for name in of_kind(net, "gaussian")], exact.means[at], atol=1e-8)


@pytest.mark.parametrize("seed", range(8))
def test_batches_equal_single_queries(seed):
    rng = np.random.default_rng(seed)
    net = random_mixed_network(rng, n_discrete=4 + 4 * (seed % 3), n_gaussian=10, n_leaves=2)
    cases = [some_evidence(net, rng, share) for share in [0, 1, *rng.random(18)]]
    frame = pd.DataFrame(cases, columns=net.variables)
    marginals, best = net.marginals_batch(frame), net.most_probable_batch(frame, as_frame=True)
    for row, evidence in enumerate(cases):
        assert_marginals({name: values[row] for name, values in marginals.items()}, net.marginals(evidence))
        assert best.iloc[row].to_dict() == pytest.approx(net.most_probable(evidence), nan_ok=True)
    assert_allclose(net.score_samples(frame), list(map(net.log_evidence, cases)), atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_a_batch_of_gaussian_cases_that_mostly_observe_the_same_equals_matrix_algebra(seed):
    rng = np.random.default_rng(seed)
    net = random_mixed_network(rng, 0, 12, 0)
    frame = pd.DataFrame(net.sample(300, random_state=seed)).iloc[:, :5]
    frame.iloc[0] *= 1e12
    frame.iloc[[100, 299], [0, 3]] = np.nan
    batch = net.marginals_batch(frame)
    for row in (1, 99, 100, 298, 299):
        exact = enumerate_mixed(net, frame.iloc[row].dropna().to_dict()).marginals
        assert_marginals({name: values[row] for name, values in batch.items()}, exact)
    assert_array_equal(batch[frame.columns[1]][:, 0], frame.iloc[:, 1])


def test_a_batch_names_the_cases_that_break_an_exact_relation():
    net = BayesianNetwork()
    net.add_gaussian("x", intercept=0, variance=1)
    net.add_gaussian("twice", ["x"], 0, 2, 0)
    cases = {"x": np.arange(200.0), "twice": 2 * np.arange(200.0) + (np.arange(200) == 150)}
    with pytest.raises(patrec.ImpossibleEvidenceError, match="in row 150;"):
        net.marginals_batch(cases)
    cases["x"][np.arange(200) != 150] = np.nan
    found = net.marginals_batch(cases, on_impossible="nan")["x"]
    assert_array_equal(found[149:152], [[149, 0], [np.nan, np.nan], [151, 0]])


@pytest.mark.parametrize("seed", range(5))
def test_samples_follow_the_posterior(seed):
    rng = np.random.default_rng(seed)
    net = random_mixed_network(rng)
    evidence = some_evidence(net, rng)
    drawn = net.sample(20_000, random_state=seed, evidence=evidence)
    for name, exact in enumerate_mixed(net, evidence).marginals.items():
        if net.states(name):
            assert_allclose([np.mean(drawn[name] == state) for state in net.states(name)], exact, atol=0.02)
        else:
            assert drawn[name].mean() == pytest.approx(exact[0], abs=0.03 * abs(exact[1]) ** 0.5 + 1e-9)
            assert drawn[name].var() == pytest.approx(exact[1], rel=0.15, abs=1e-9)


def conditioned_in_fractions(slopes, variances, values):
    """The means and variances of x = slopes @ x + noise given some values, without any rounding."""
    exact = np.vectorize(Fraction, otypes=[object])
    effects = exact(np.eye(len(variances)))
    for i in range(len(variances)):
        effects[i] += exact(slopes[i]) @ effects
    mean, covariance = exact(np.zeros(len(variances))), effects * exact(variances) @ effects.T
    for i, value in values.items():
        if covariance[i, i]:
            gain = covariance[i] / covariance[i, i]
            mean, covariance = (
                mean + gain * (Fraction(value) - mean[i]),
                covariance - np.outer(gain, covariance[i]),
            )
    return np.column_stack([mean, covariance.diagonal()]).astype(float)


@pytest.mark.parametrize("seed", range(30))
def test_exact_relations_and_variances_over_24_orders_of_magnitude_stay_accurate(seed):
    rng = np.random.default_rng(seed)
    slopes = np.tril(rng.choice([-2, -1, -0.5, 0, 0, 0, 0, 0.75, 1, 3], (8, 8)), -1)
    variances = rng.choice([0, 1e-12, 1e-6, 1, 1e6, 1e12], 8)
    net = BayesianNetwork()
    for i, row in enumerate(slopes):
        net.add_gaussian(str(i), [str(j) for j in np.flatnonzero(row)], 0, row[row != 0], variances[i])
    evidence = some_evidence(net, rng)
    expected = conditioned_in_fractions(slopes, variances, {int(name): x for name, x in evidence.items()})
    found = np.array(list(net.marginals(evidence).values()))
    size = max(map(abs, evidence.values()), default=0)
    assert np.all(abs(found[:, 0] - expected[:, 0]) <= 1e-6 * np.sqrt(expected[:, 1]) + 1e-13 * size)
    assert_allclose(found[:, 1], expected[:, 1], rtol=1e-6, atol=1e-18)


def test_an_exact_sum_determines_its_last_term_and_refuses_a_contradiction():
    net = BayesianNetwork()
    net.add_gaussian("a", intercept=0, variance=1)
    net.add_gaussian("b", intercept=0, variance=3)
    net.add_gaussian("sum", ["a", "b"], 0, [1, 1], 0)
    assert_allclose(net.marginals({"sum": 4})["a"], [1, 0.75])
    assert_allclose(net.marginals({"sum": 0.3, "a": 0.1})["b"], [0.2, 0], atol=1e-15)
    density = stats.norm.logpdf(0.1) + stats.norm.logpdf(0.2, scale=3**0.5)
    assert net.log_evidence({"sum": 0.3, "a": 0.1, "b": 0.2}) == pytest.approx(density)
    with pytest.raises(patrec.ImpossibleEvidenceError, match=r"sum = 0\.4"):
        net.marginals({"sum": 0.4, "a": 0.1, "b": 0.2})


def test_a_value_that_one_state_gives_exactly_proves_that_state():
    net = BayesianNetwork()
    net.add("sensor", ["stuck", "fine"], table=[1e-9, 1 - 1e-9])
    net.add_gaussian("reading", ["sensor"], intercept=0, variance=[0, 1e-6])
    assert_array_equal(net.marginals({"reading": 0})["sensor"], [1, 0])
    assert_array_equal(net.marginals({"reading": 1e-4})["sensor"], [0, 1])
    assert net.log_evidence({"reading": 0}) == pytest.approx(np.log(1e-9))
    repaired = net.intervene({"sensor": "fine"})
    assert_array_equal(repaired.marginals({"reading": 0})["sensor"], [0, 1])
    assert_allclose(repaired.score_samples({"reading": [0, 1e-3]}), stats.norm.logpdf([0, 1e-3], scale=1e-3))


def test_a_measurement_far_in_the_tails_still_tells_the_states_apart():
    net = BayesianNetwork()
    net.add("side", ["left", "right"], table=[0.5, 0.5])
    net.add_gaussian("x", ["side"], intercept=[1e8, 1e8 + 2**-10], variance=1)
    posterior = net.marginals({"x": 1e8 + 1024})["side"]
    assert np.log(posterior[1] / posterior[0]) == pytest.approx(1 - 2**-21, abs=1e-8)


def test_a_long_chain_equals_the_kalman_filter():
    net, mean, variance, log_evidence = BayesianNetwork(), 0.0, 0.0, 0.0
    readings = {f"y{t}": y for t, y in enumerate(np.random.default_rng(0).normal(size=500))}
    for t, y in enumerate(readings.values()):
        net.add_gaussian(f"x{t}", [f"x{t - 1}"][:t], 0, [0.9][:t], 0.5)
        net.add_gaussian(f"y{t}", [f"x{t}"], 0, [1], 2)
        mean, variance = 0.9 * mean, 0.81 * variance + 0.5
        log_evidence -= 0.5 * (np.log(2 * np.pi * (variance + 2)) + (y - mean) ** 2 / (variance + 2))
        mean, variance = mean + variance / (variance + 2) * (y - mean), 2 * variance / (variance + 2)
    assert_allclose(net.marginals(readings)["x499"], [mean, variance])
    assert net.log_evidence(readings) == pytest.approx(log_evidence)


def test_a_switching_chain_that_is_too_long_is_refused_with_the_way_to_sample_it():
    net = BayesianNetwork()
    for t in range(60):
        net.add(f"s{t}", ["calm", "wild"], table=[0.7, 0.3])
        net.add_gaussian(f"x{t}", [f"s{t}", f"x{t - 1}"][: t + 1], 0, [1][:t], [1, 4])
    with pytest.raises(patrec.MemoryLimitError, match="likelihood_weighting"):
        net.marginals({"x59": 3})
    assert_allclose(net.marginals(variables="x3")["x3"], [0, 4 * 1.9], atol=1e-12)
    estimate = net.likelihood_weighting({"x59": 30}, "x29", n_samples=4000, random_state=0)
    assert estimate.marginals["x29"][0] == pytest.approx(15, abs=4 * estimate.standard_errors["x29"][0])


@pytest.mark.parametrize("make", [patrec.KernelDensity, patrec.Gaussian, OwnNormal])
def test_a_leaf_takes_any_density(make):
    rng = np.random.default_rng(0)
    densities = [make().fit(rng.normal(centre, size=(50, 1))) for centre in (0, 2)]
    net = BayesianNetwork()
    net.add("fault", ["no", "yes"], table=[0.8, 0.2])
    net.add_density("reading", ["fault"], {"yes": densities[1], "no": densities[0]})
    joint = [0.8, 0.2] * np.exp([density.score_samples(np.array([[1.5]]))[0] for density in densities])
    assert_marginals(net.marginals({"reading": 1.5}), {"fault": joint / joint.sum()})
    assert_allclose(net.score_samples({"reading": [1.5] * 300}), np.log(joint.sum()))
    with pytest.raises(ValueError, match="'reading' holds a density"):
        net.marginals(variables="reading")


def test_a_mixed_network_is_stored_whole():
    rng = np.random.default_rng(0)
    net = random_mixed_network(rng, n_leaves=2)
    evidence = some_evidence(net, rng) | {"l0": 0.5}
    for twin in stored_twins(net):
        assert list(map(twin.kind, twin.variables)) == list(map(net.kind, net.variables))
        assert_marginals(twin.marginals(evidence), net.marginals(evidence), atol=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: net.add("d", ["a"], ["x"]), "'x' is continuous.*reverse the arc"),
        (lambda net: net.add_gaussian("y", ["leaf"]), "'leaf' holds a density"),
        (
            lambda net: net.add_gaussian("y", ["s"], 0, variance=[1, -1]),
            "'y' given s = b must not be negative",
        ),
        (lambda net: net.add_gaussian("y", ["s"], [0, 1, 2], variance=1), r"intercept of 'y'.*\(2,\)"),
        (lambda net: net.add_gaussian("y", ["x"], 0, [1, 2], 1), r"coefficients of 'y'.*\['x'\]"),
        (lambda net: net.add_gaussian("y", intercept=np.nan, variance=1), "must be finite"),
        (lambda net: net.add_density("y", ["s"], [patrec.Gaussian()] * 3), "each of the 2 configurations"),
        (lambda net: net.marginals({"x": "high"}), "'x' is continuous"),
        (lambda net: net.marginals({"x": np.inf}), "finite"),
        (lambda net: net.marginals_batch({"x": [0, np.inf]}), "row 1"),
        (lambda net: net.joint(["s", "x"]), "discrete, but 'x' is Gaussian"),
        (lambda net: net.table("x"), "'x' is Gaussian"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, message):
    net = BayesianNetwork()
    net.add("s", ["a", "b"], table=[0.5, 0.5])
    net.add_gaussian("x", ["s"], [0, 1], variance=1)
    net.add_density("leaf", density=patrec.Gaussian.from_parameters([0], [[1]]))
    with pytest.raises(ValueError, match=message):
        call(net)
    assert_marginals(net.marginals(), {"s": [0.5, 0.5], "x": [0.5, 1.25]})
