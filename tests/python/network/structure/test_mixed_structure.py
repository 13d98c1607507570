import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import patrec
from patrec import BayesianNetwork, NetworkClassifier, learn_network, structure_score
from support.data import data_path, frame
from support.mixed_networks import structural_distance

MIXED_ARCS = [("a", "x"), ("u", "x"), ("b", "y"), ("x", "y"), ("x", "z"), ("v", "z"), ("a", "b")]


def mixed_frame(n_rows, seed=0):
    """Made without the library."""
    rng = np.random.default_rng(seed)
    a = rng.random(n_rows) < 0.4
    b = np.where(rng.random(n_rows) < np.where(a, 0.8, 0.3), "high", "low")
    u, v, *noise = rng.normal(size=(5, n_rows))
    x = np.where(a, 2 + u, -u) + noise[0]
    y = x + np.where(b == "high", 2, 0.5) * noise[1]
    return pd.DataFrame({"z": x - 2 * v + noise[2], "y": y, "x": x, "v": v, "u": u, "b": b, "a": a})


def distance_from(net, arcs):
    return structural_distance(net.variables, net.arcs, arcs)


@pytest.mark.parametrize("observed", [1, 0.9])
def test_a_mixed_graph_is_recovered(observed):
    rows = mixed_frame(1000)
    net = learn_network(rows.where(np.random.default_rng(0).random(rows.shape) < observed))
    assert list(map(net.kind, "zxba")) == ["gaussian", "gaussian", "discrete", "discrete"]
    assert distance_from(net, MIXED_ARCS) == 0


def test_order_units_and_shifts_of_columns_change_no_arc():
    rows = mixed_frame(300)
    moved = rows.assign(x=rows["x"] * 1e-8, y=rows["y"] + 1e8, z=rows["z"] * -1e8).iloc[:, ::-1]
    assert set(learn_network(moved).arcs) == set(learn_network(rows).arcs)


def test_the_score_is_the_likelihood_less_the_price_of_the_parameters():
    rows = mixed_frame(500)
    net = learn_network(rows, alpha=0)
    assert net.n_parameters == 1 + 2 + 2 + 2 + 6 + 6 + 4
    expected = net.score_samples(rows).sum() - net.n_parameters * np.log(500) / 2
    assert structure_score(net, rows) == pytest.approx(expected)


def test_chance_seldom_passes_for_an_arc_among_many_gaussians():
    noise = np.random.default_rng(0).normal(size=(500, 40))
    assert len(learn_network(noise).arcs) <= 2 < len(learn_network(noise, gaussian_arc_cost=0).arcs)


def test_a_sparse_linear_graph_is_nearly_recovered():
    rng, truth = np.random.default_rng(0), BayesianNetwork()
    for v in range(40):
        parents = [f"x{j}" for j in rng.permutation(v)[: rng.integers(1, 4)]]
        slopes = rng.uniform(0.3, 1, len(parents)) * rng.choice([-1, 1], len(parents))
        truth.add_gaussian(f"x{v}", parents, 0, slopes, 1)
    assert distance_from(learn_network(truth.sample(2000, random_state=0)), truth.arcs) <= len(truth.arcs) / 5


def test_more_than_twenty_numbers_are_measurements_unless_continuous_says_otherwise():
    columns = {"few": np.arange(420) % 20, "many": np.arange(420) % 21}
    for continuous, kinds in [(None, ["discrete", "gaussian"]), (["few"], ["gaussian", "discrete"])]:
        net = learn_network(columns, continuous=continuous)
        assert list(map(net.kind, net.variables)) == kinds
    with pytest.raises(ValueError, match="'many' is continuous"):
        learn_network(columns, required_arcs=[("many", "few")])


def test_a_gaussian_tree_joins_the_strongest_correlations():
    steps = np.random.default_rng(0).normal(size=(500, 5))
    tree = learn_network(steps.cumsum(axis=1), method="chow-liu", root="x2")
    assert set(tree.arcs) == {("x2", "x1"), ("x1", "x0"), ("x2", "x3"), ("x3", "x4")}


def test_on_measurements_the_naive_and_the_full_structure_are_gaussian_classifiers():
    rows = mixed_frame(400)
    X, y = rows[["u", "x", "y"]], rows["a"]
    full = [("class", name) for name in X] + [("u", "x"), ("u", "y"), ("x", "y")]
    for structure, form in [("naive", "diag"), (full, "full")]:
        network = NetworkClassifier(structure, alpha=0).fit(X, y)
        gaussians = patrec.BayesClassifier(patrec.Gaussian(covariance_type=form)).fit(X, y)
        for cases in (X, X.assign(x=np.nan)):
            assert_allclose(network.predict_proba(cases), gaussians.predict_proba(cases), atol=1e-9)


@pytest.mark.parametrize("structure", ["tan", "augmented", "hill-climb"])
def test_a_classifier_of_a_mixed_table_gives_its_networks_posterior(structure):
    rows = mixed_frame(400)
    X = rows.drop(columns="a").mask(np.random.default_rng(0).random((400, 6)) < 0.1)
    classifier = NetworkClassifier(structure, target="a", alpha=0).fit(rows.drop(columns="a"), rows["a"])
    assert_allclose(classifier.predict_proba(X), classifier.network_.marginals_batch(X, "a")["a"], atol=1e-9)
    assert np.mean(classifier.decide(X).label == rows["a"]) > 0.8


@pytest.mark.parametrize(
    ("table", "families", "n_parameters"),
    [("gaussian_test", "CAB DB FADEG", 21), ("clgaussian_test", "DAH EBD FBC GADEF", 51)],
)
def test_graphs_are_bnlearns_on_its_test_tables(table, families, n_parameters):
    net = learn_network(frame(table))
    assert distance_from(net, [(parent, child) for child, *own in families.split() for parent in own]) == 0
    assert net.n_parameters == n_parameters


@pytest.mark.parametrize(("name", "bnlearns"), [("ecoli70", 23), ("magic-niab", 25)])
def test_graphs_are_no_further_from_the_truth_than_bnlearns(name, bnlearns):
    truth = patrec.read_network(data_path("networks", f"{name}.json"))
    found = [learn_network(truth.sample(2000, random_state=seed)) for seed in range(6)]
    assert np.mean([distance_from(net, truth.arcs) for net in found]) <= bnlearns


def test_a_column_of_noise_with_many_states_is_no_parent_in_a_tree():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = pd.DataFrame(rng.normal(size=(200, 6)) + y[:, None]).rename(columns=str)
    arcs = (
        NetworkClassifier().fit(X.assign(shop=rng.choice(list("abcdefghijklmnopqrst"), 200)), y).network_.arcs
    )
    assert "shop" not in dict(arcs)


def test_a_few_numbers_with_many_decimals_are_measurements():
    x, noise = np.random.default_rng(0).normal(size=(2, 18))
    net = learn_network({"x": x, "y": 2 * x + 0.1 * noise, "grade": np.arange(18) % 3 / 2})
    assert distance_from(net, [("x", "y")]) == 0
    assert list(map(net.kind, net.variables)) == ["gaussian", "gaussian", "discrete"]
