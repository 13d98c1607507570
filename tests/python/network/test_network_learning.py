import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from patrec import (
    BayesClassifier,
    BayesianNetwork,
    ImpossibleEvidenceError,
    Independent,
    OutlierDetector,
    load,
    save,
)
from support.networks import (
    BINARY,
    chain_network,
    enumerate_joint,
    evidence_of,
    posterior_of,
    random_network,
    sample_codes,
    structure_of,
)


def pair_network(**options):
    net = BayesianNetwork(**options)
    net.add("a", BINARY)
    net.add("b", BINARY, ["a"])
    return net


def latent_class_network(hidden_table=None, table=None, **options):
    net = BayesianNetwork(**options)
    net.add("hidden", BINARY, table=hidden_table)
    for name in "abcd":
        net.add(name, BINARY, ["hidden"], table)
    return net


def latent_class_rows():
    truth = latent_class_network([0.3, 0.7], [[0.9, 0.1], [0.2, 0.8]])
    return truth, pd.DataFrame(truth.sample(5000, random_state=0)).drop(columns="hidden")


def assert_same_tables(first, second, **tolerance):
    for name in first.variables:
        assert_allclose(first.table(name), second.table(name), **tolerance)


def test_complete_rows_are_counted_with_priors_and_weights():
    data = {"a": [0, 0, 0, 1], "b": [0, 0, 1, 1]}
    assert_allclose(pair_network().fit(data, alpha=0).table("b"), [[2 / 3, 1 / 3], [0, 1]])
    assert_allclose(pair_network().fit(data, alpha=1.0).table("b"), [[3 / 5, 2 / 5], [1 / 3, 2 / 3]])
    assert_allclose(pair_network(equivalent_sample_size=4).fit(data).table("a"), [5 / 8, 3 / 8])
    net = pair_network()
    assert_allclose(net.fit(data, equivalent_sample_size=4).table("a"), [5 / 8, 3 / 8])
    assert_allclose(net.fit(data, alpha=50).fit(data).table("a"), [3 / 4, 1 / 4])
    weighted = pair_network().fit(data, sample_weight=[1, 2, 1, 0])
    assert_allclose(weighted.table("b"), [[3 / 4, 1 / 4], [1 / 2, 1 / 2]])


def test_a_state_that_a_row_never_saw_gets_half_a_case_or_a_twentieth_of_its_cases():
    net = pair_network().fit({"a": [0] * 100 + [1], "b": [0] * 100 + [1]})
    assert_allclose(net.table("a"), [100 / 101, 1 / 101])
    assert_allclose(net.table("b"), [[100 / 100.5, 0.5 / 100.5], [0.05 / 1.05, 1 / 1.05]])


def test_one_new_case_does_not_wipe_given_tables():
    case = {name: ["0"] for name in "xyzw"}
    net = chain_network()
    with pytest.raises(ValueError, match="sample_size"):
        net.partial_fit(case)
    assert_same_tables(net, chain_network(), rtol=0)
    net.set_params(sample_size=100).partial_fit(case)
    assert_allclose(net.table("y"), [[29 / 41, 12 / 41], [0.6, 0.4]])


def test_rows_with_gaps_still_count():
    data = {"a": [0] * 50 + [1] * 50, "b": [0] * 40 + [1] * 10 + [0] * 3 + [1] * 7 + [None] * 40}
    net = pair_network().fit(data)
    assert_allclose(net.table("a"), [0.5, 0.5])
    assert_allclose(net.table("b"), [[0.8, 0.2], [0.3, 0.7]])


@pytest.mark.parametrize("seed", range(6))
def test_em_ends_at_a_fixed_point_of_enumerated_em(seed):
    rng = np.random.default_rng(seed)
    truth = random_network(rng, size=5) if seed % 2 else random_network(rng, 7, 6, (3, 4))
    rows = sample_codes(truth, 40, seed, observed=0.7)
    net = structure_of(truth, alpha=0.5, tol=1e-13, max_iter=2000).fit(rows)
    joints = (enumerate_joint(net, evidence_of(net, row)) for row in rows)
    expected = sum(joint / joint.sum() for joint in joints)
    for name in net.variables:
        counts = 0.5 + len(rows) * posterior_of(
            expected, map(net.variables.index, [*net.parents(name), name])
        )
        assert_allclose(net.table(name), counts / counts.sum(-1, keepdims=True), atol=1e-5)


def test_weights_act_as_repeated_rows_in_em():
    rows = sample_codes(chain_network(), 200, 0, observed=0.6)
    weights = np.random.default_rng(0).integers(4, size=200)
    weighted = structure_of(chain_network()).fit(rows, sample_weight=weights)
    assert_same_tables(weighted, structure_of(chain_network()).fit(rows.repeat(weights, axis=0)), rtol=1e-9)


@pytest.mark.parametrize("placeholders", [(), ([0.5, 0.5], np.full((2, 2), 0.5))])
def test_a_hidden_variable_is_learned_from_a_random_start(placeholders):
    truth, rows = latent_class_rows()
    net = latent_class_network(*placeholders, random_state=0).fit(rows)
    assert np.all(np.diff(net.log_likelihood_history_) > -1e-12)
    assert net.score_samples(rows).mean() >= truth.score_samples(rows).mean()
    assert_allclose(np.sort(net.table("hidden")), [0.3, 0.7], atol=0.03)


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_given_tables_fix_the_meaning_of_hidden_states(order):
    truth, rows = latent_class_rows()
    net = latent_class_network([0.5, 0.5], np.array([[0.6, 0.4], [0.4, 0.6]])[order]).fit(rows)
    assert_allclose(net.table("a"), truth.table("a")[order], atol=0.03)


def test_a_start_that_rules_rows_out_is_named_and_changes_nothing():
    net = latent_class_network([0.5, 0.5], np.eye(2))
    with pytest.raises(ImpossibleEvidenceError, match="EM starts"):
        net.fit(latent_class_rows()[1])
    assert_array_equal(net.table("a"), np.eye(2))


def test_em_warns_when_it_stops_early():
    with pytest.warns(UserWarning, match="did not converge"):
        latent_class_network(max_iter=2, random_state=0).fit(latent_class_rows()[1])


def test_a_variable_that_the_data_says_nothing_about_keeps_its_table():
    net = chain_network()
    with pytest.warns(UserWarning, match="nothing about 1 .* 'w'"):
        net.fit(pd.DataFrame(net.sample(100, random_state=0)).drop(columns="w"))
    assert_array_equal(net.table("w"), chain_network().table("w"))


def test_partial_fits_add_up_across_a_pickle():
    rows = sample_codes(chain_network(), 300, 0)
    first = chain_network(alpha=1.0, sample_size=0).partial_fit(rows[:100])
    both = pickle.loads(pickle.dumps(first)).partial_fit(rows[100:])
    assert_same_tables(both, chain_network(alpha=1.0).fit(rows), rtol=1e-14)
    with pytest.raises(ValueError, match="row 0 has a gap"):
        both.partial_fit({"x": ["0"]})


def test_a_network_is_a_class_density():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(chain_network().sample(600, random_state=0))[["w", "x", "z", "y"]]
    labels = np.where((rows["x"] == rows["y"]) ^ (rng.random(600) < 0.1), "same", "other")
    rows = rows.mask(rng.random(rows.shape) < 0.1)
    classifier = BayesClassifier(structure_of(chain_network(), alpha=1.0)).fit(rows, labels)
    by_class = [chain_network(alpha=1.0).fit(rows[labels == label]) for label in classifier.classes_]
    joint = np.exp([net.score_samples(rows) for net in by_class]).T * [
        np.mean(labels == c) for c in classifier.classes_
    ]
    assert_allclose(classifier.predict_proba(rows), joint / joint.sum(1, keepdims=True))
    assert_same_tables(classifier.densities_[1], by_class[1])
    assert_allclose(
        pickle.loads(pickle.dumps(classifier)).predict_proba(rows), classifier.predict_proba(rows)
    )
    given = BayesClassifier.from_densities(
        by_class, priors=[np.mean(labels == c) for c in classifier.classes_]
    )
    assert_allclose(given.predict_proba(rows), classifier.predict_proba(rows))


def test_class_networks_may_differ_in_arcs_but_not_in_states(tmp_path):
    apart = BayesianNetwork.from_variables([{"name": name, "states": BINARY} for name in "ab"])
    rows, labels = {"b": [0, 1, 0, 1], "a": [0, 1, 1, 0]}, ["tied", "tied", "free", "free"]
    classifier = BayesClassifier({"tied": pair_network(alpha=0), "free": apart}).fit(rows, labels)
    save(classifier, tmp_path / "classifier")
    apart.add("c", BINARY)
    for model in (classifier, load(tmp_path / "classifier")):
        assert_allclose(
            model.predict_proba({"a": ["1", "1"], "b": ["1", None]}), [[1 / 3, 2 / 3], [0.5, 0.5]]
        )
    with pytest.raises(ValueError, match="same variables and states"):
        classifier.fit(rows, labels)


def test_a_network_finds_outliers():
    rows = {"b": [0] * 20 + [1] * 20, "a": [0] * 21 + [1] * 19}
    detector = OutlierDetector(pair_network(), contamination=0.05).fit(rows)
    assert detector.predict({"a": ["0", "0"], "b": ["1", "0"]}).tolist() == [-1, 1]


def test_a_network_inside_a_product_takes_only_positions():
    product = Independent([(pair_network(alpha=0), [0, 1])])
    rows = np.array([[0, 0], [1, 1]])
    assert_allclose(product.fit(rows).score_samples(rows), -np.log(2))
    with pytest.raises(ValueError, match="positions"):
        product.fit(pd.DataFrame(rows, columns=["a", "b"]))


@pytest.mark.parametrize("make", [chain_network, pair_network])
def test_a_saved_network_opens_whole(make, tmp_path):
    net = make(alpha=0.5, memory_limit=1e6)
    save(net, tmp_path / "network")
    rows = np.random.default_rng(0).integers(-1, 2, size=(50, len(net.variables)))
    opened = load(tmp_path / "network")
    assert opened.get_params() == net.get_params()
    assert_same_tables(opened.fit(rows), net.fit(rows), rtol=0)


def test_a_new_case_leaves_given_zeros_and_rare_states_alone():
    table = [[1, 0], [1e-8, 1 - 1e-8]]
    net = pair_network(sample_size=1000)
    net.set_table("a", [0.999, 0.001])
    net.set_table("b", table)
    for _ in range(2):
        assert_allclose(net.partial_fit({"a": ["0"], "b": ["0"]}).table("b"), table)
