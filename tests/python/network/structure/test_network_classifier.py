import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn.metrics import mutual_info_score
from sklearn.naive_bayes import CategoricalNB

from patrec import MemoryLimitError, NetworkClassifier, analysis, learn_network
from support.data import data_path

GIVEN = [("a", "class"), ("b", "class"), ("class", "d"), ("a", "d"), ("d", "e")]


@pytest.fixture
def problem(draw_frame):
    frame = draw_frame(1500)
    return frame.drop(columns="c"), frame["c"]


def whole_joint(net):
    operands = []
    for name in net.variables:
        operands += [net.table(name), [net.variables.index(v) for v in [*net.parents(name), name]]]
    return np.einsum(*operands, range(len(net.variables)))


@pytest.mark.parametrize("structure", ["tan", "naive", "augmented", "hill-climb", GIVEN])
def test_likelihoods_equal_enumeration_with_and_without_gaps(problem, structure):
    X, y = problem
    classifier = NetworkClassifier(structure).fit(X, y)
    joint = whole_joint(classifier.network_)
    likelihood = joint / joint.reshape(-1, 3).sum(axis=0)
    cases = X[:250].mask(np.random.default_rng(0).random((250, 5)) < 0.15)
    expected = [
        likelihood[tuple(slice(None) if np.isnan(v) else int(v) for v in row)].reshape(-1, 3).sum(axis=0)
        for row in cases.to_numpy()
    ]
    np.testing.assert_allclose(
        classifier.predict_joint_log_proba(cases), np.log(expected * (np.bincount(y) / len(y))), atol=1e-11
    )


def test_the_naive_structure_is_categorical_naive_bayes(problem):
    X, y = problem
    expected = CategoricalNB(alpha=0.5).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(NetworkClassifier("naive", alpha=0.5).fit(X, y).predict_proba(X), expected)


def test_the_tree_has_the_most_information_given_the_class(problem, arcs_of):
    X, y = problem
    information = sum(
        len(rows) / len(X) * np.array([[mutual_info_score(rows[u], rows[v]) for v in X] for u in X])
        for _, rows in X.groupby(y)
    )
    tree = zip(*minimum_spanning_tree(np.triu(10 - information, 1)).nonzero(), strict=True)
    expected = {frozenset(X.columns[list(ends)]) for ends in tree} | {frozenset(["class", v]) for v in X}
    assert set(map(frozenset, arcs_of(NetworkClassifier().fit(X, y).network_))) == expected


@pytest.mark.parametrize("structure", ["tan", "augmented"])
def test_exclusive_or_is_learned(structure):
    X = np.array(list(itertools.product(["off", "on"], repeat=3)) * 20)
    y = np.where(X[:, 0] == X[:, 2], "same", "other")
    assert NetworkClassifier(structure).fit(X, y).score(X, y) == 1


def test_a_network_gives_its_arcs(draw_frame, arcs_of):
    frame = draw_frame(3000)
    net = learn_network(frame)
    classifier = NetworkClassifier(net, target="c").fit(frame.drop(columns="c"), frame["c"])
    assert arcs_of(classifier.network_) == arcs_of(net)


def test_an_unseen_value_counts_as_a_gap(problem):
    X, y = problem
    classifier = NetworkClassifier().fit(X, y)
    unseen = classifier.predict_proba(X[:9].assign(d=7))
    np.testing.assert_array_equal(unseen, classifier.predict_proba(X[:9].assign(d=np.nan)))


def test_the_bayes_error_equals_enumeration(problem):
    classifier = NetworkClassifier(alpha=1e-9).fit(*problem)
    error = analysis.bayes_error(classifier, n_samples=20_000)
    expected = 1 - whole_joint(classifier.network_).max(axis=-1).sum()
    assert abs(error.value - expected) < 4 * error.standard_error < 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"structure": "forest"}, "structure must be .*tan"),
        ({"structure": [("class", "label")]}, "in structure: .*'label'"),
        ({"structure": [("label", "a")]}, "pass its name as target"),
        ({"structure": [("a", "b")]}, "no arc of structure touches the class"),
        ({"structure": [("class", "a"), ("a", "class")]}, "cycle"),
        ({"target": "a"}, "a feature is named 'a'"),
        ({"max_parents": 2}, "apply to hill climbing alone"),
    ],
)
def test_impossible_arguments_are_named(problem, options, message):
    with pytest.raises(ValueError, match=message):
        NetworkClassifier(**options).fit(*problem)


def test_a_tree_beats_naive_bayes_on_votes_with_real_gaps():
    frame = pd.read_csv(data_path("tables/housevotes.csv"))
    X, y = frame.drop(columns="label"), frame["label"]
    tree, naive = (NetworkClassifier(s).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) for s in ["tan", "naive"])
    assert tree > naive > 0.85


def test_a_column_in_another_coding_is_pointed_out():
    classifier = NetworkClassifier().fit({"vote": [0, 1, 0, 1]}, ["a", "b", "a", "b"])
    with pytest.warns(UserWarning, match=r"'vote'.*only values that the fit never saw, such as 'n'"):
        classifier.predict({"vote": ["n", "y"]})


def test_the_memory_limit_bounds_the_inference_that_gaps_need():
    rng = np.random.default_rng(0)
    X, y = rng.integers(4, size=(200, 8)).astype(float), np.arange(200) % 2
    arcs = [(f"x{j}", "class") for j in range(8)]
    roomy = NetworkClassifier(arcs, memory_limit=np.inf).fit(X, y)
    np.testing.assert_allclose(roomy.predict_proba(np.full((1, 8), np.nan))[0], roomy.priors_)
    tight = NetworkClassifier(memory_limit=1e3).fit(X, y)
    assert tight.network_.memory_limit == tight.densities_[0].memory_limit == 1000
    X[::2, :6] = np.nan
    for structure in (arcs, "hill-climb"):
        with pytest.raises(MemoryLimitError, match="memory_limit"):
            NetworkClassifier(structure, memory_limit=100).fit(X, y)
    with pytest.raises(ValueError, match="memory_limit must be"):
        NetworkClassifier(memory_limit=0).fit(X, y)


def test_a_tree_beats_naive_bayes_on_features_that_repeat_one_another_with_gaps():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    weak, strong = y ^ (rng.random((2, 2000)) < [[0.35], [0.1]])
    X = np.column_stack([strong, *(weak ^ (rng.random((7, 2000)) < 0.02))]).astype(float)
    X[rng.random(X.shape) < 0.1] = np.nan
    tree, naive = (
        NetworkClassifier(one).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) for one in ("tan", "naive")
    )
    assert tree > 0.84 > 0.75 > naive
