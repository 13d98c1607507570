"""`likelihood_weighting`. A `memory_limit` of 1 leaves it nothing exact to draw from."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import patrec
from patrec import BayesianNetwork
from support.mixed_networks import random_mixed_network, some_evidence
from support.networks import coverage, leaf_evidence, noisy_or_network, random_network


@pytest.mark.parametrize("memory_limit", [1, 2e9])
def test_a_rare_cause_is_found(memory_limit):
    net = BayesianNetwork(memory_limit=memory_limit)
    net.add("fraud", ["no", "yes"], table=[1 - 1e-6, 1e-6])
    for i in range(8):
        net.add(f"flag{i}", ["off", "on"], ["fraud"], [[0.95, 0.05], [0.1, 0.9]])
    estimate = net.likelihood_weighting({f"flag{i}": "on" for i in range(8)}, random_state=0)
    assert estimate.marginals["fraud"][1] == pytest.approx(0.99991, abs=2e-4)
    assert estimate.log_evidence == pytest.approx(np.log(1e-6 * 0.9**8 + 0.05**8), abs=1e-3)


@pytest.mark.parametrize("kind", ["discrete", "mixed", "noisy-or"])
def test_intervals_hold_the_exact_answer(kind):
    shares = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        if kind == "mixed":
            net = random_mixed_network(rng, 10, 12, 2)
        else:
            net = random_network(rng, 30) if kind == "discrete" else noisy_or_network(rng, 14, 30)
        evidence = some_evidence(net, rng) if kind == "mixed" else leaf_evidence(net, seed)
        exact, log_evidence = net.marginals(evidence), net.log_evidence(evidence)
        net.set_params(memory_limit=1)
        estimate = net.likelihood_weighting(evidence, n_samples=5000, random_state=seed)
        assert estimate.log_evidence == pytest.approx(log_evidence, abs=0.15)
        assert all(estimate.standard_errors[name].max() < 0.05 for name in exact if net.states(name))
        shares.append(coverage(estimate, exact, evidence))
    assert np.mean(shares) > 0.9


def test_findings_of_too_many_causes_for_exact_inference_agree_with_gibbs_sampling():
    rng = np.random.default_rng(0)
    net = noisy_or_network(rng, 60, 180)
    evidence = leaf_evidence(net, 0)
    with pytest.raises(patrec.MemoryLimitError):
        net.marginals(evidence)
    causes = net.variables[:60]
    logs = np.log([net.table(name)[..., int(state)].ravel() for name, state in evidence.items()])
    # For each finding, what each cause adds to the number of its cell.
    strides = np.zeros((180, 60), dtype=int)
    for row, name in enumerate(evidence):
        strides[row, list(map(causes.index, net.parents(name)))] = [16, 8, 4, 2, 1]
    states, cells, chances = np.zeros((60, 300), dtype=int), np.zeros((180, 300), dtype=int), np.zeros(60)
    for sweep, power in enumerate(np.minimum(np.linspace(0.3, 2, 100), 1)):
        for j in range(60):
            rows = np.flatnonzero(strides[:, j])
            step = strides[rows, j, None]
            off = cells[rows] - step * states[j]
            gain = (logs[rows[:, None], off + step] - logs[rows[:, None], off]).sum(axis=0)
            chance = 1 / (1 + 9 * np.exp(-power * gain))
            states[j] = rng.random(300) < chance
            cells[rows] = off + step * states[j]
            chances[j] += chance.mean() * (sweep >= 60) / 40
    estimate = net.likelihood_weighting(evidence, causes, n_samples=30_000, random_state=0)
    assert_allclose([estimate.marginals[name][1] for name in causes], chances, atol=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_an_explanation_that_loopy_propagation_overlooks_is_found(seed):
    """All ten are alike, with odds of 1.1 each for the first state. Propagation is sure of that state."""
    net = BayesianNetwork(memory_limit=1)
    for i in range(10):
        net.add(f"x{i}", ["0", "1"], table=[1.1 / 2.1, 1 / 2.1])
        for j in range(i):
            net.add(
                f"alike{i}{j}",
                ["0", "1"],
                [f"x{i}", f"x{j}"],
                [[0.1, 0.9], [0.8, 0.2], [0.8, 0.2], [0.1, 0.9]],
            )
    evidence = {name: "1" for name in net.variables if name.startswith("alike")}
    estimate = net.likelihood_weighting(evidence, "x0", n_samples=20_000, random_state=seed)
    error = estimate.standard_errors["x0"][1]
    assert estimate.marginals["x0"][1] == pytest.approx(1 / (1 + 1.1**10), abs=min(3 * error, 0.03))


def test_weights_too_uneven_to_tell_their_error_are_refused():
    """Parity checks tell loopy propagation nothing."""
    rng, net = np.random.default_rng(0), BayesianNetwork(memory_limit=1)
    parity = np.indices((2,) * 5).sum(axis=0) % 2
    for i in range(40):
        net.add(f"bit{i}", ["0", "1"], table=[0.5, 0.5])
    for i in range(60):
        parents = [f"bit{j}" for j in rng.permutation(40)[:5]]
        net.add(f"check{i}", ["0", "1"], parents, np.abs(np.stack([1 - parity, parity], axis=-1) - 0.001))
    with pytest.raises(ValueError, match="too uneven to tell their own error"):
        net.likelihood_weighting(leaf_evidence(net, 0), n_samples=5000, random_state=0)


def test_threads_do_not_change_the_bits():
    net = noisy_or_network(np.random.default_rng(0), 20, 40).set_params(memory_limit=1)
    one, two = (
        net.set_params(n_jobs=n_jobs).likelihood_weighting(
            leaf_evidence(net, 0), n_samples=8000, random_state=0
        )
        for n_jobs in (1, 2)
    )
    np.testing.assert_equal(vars(one), vars(two))


def test_a_rare_cause_is_found_among_too_many_switches_to_tabulate():
    net = BayesianNetwork()
    net.add("fault", ["no", "yes"], table=[1 - 1e-7, 1e-7])
    net.add_gaussian("x0", ["fault"], [0, 12], variance=1)
    for t in range(1, 31):
        net.add(f"s{t}", ["down", "up"], table=[0.5, 0.5])
        net.add_gaussian(f"x{t}", [f"s{t}", f"x{t - 1}"], [-0.01, 0.01], [1], 0.01)
    estimate = net.likelihood_weighting({"x30": 12}, "fault", n_samples=5000, random_state=0)
    assert estimate.marginals["fault"][1] == pytest.approx(1)
    assert estimate.log_evidence == pytest.approx(np.log(1e-7 / np.sqrt(2 * np.pi * 1.303)), abs=0.05)
