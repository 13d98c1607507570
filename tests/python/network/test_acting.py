import numpy as np
import pytest
from numpy.testing import assert_allclose

import patrec
from patrec import BayesianNetwork
from support.mixed_networks import enumerate_mixed, of_kind, random_mixed_network, some_evidence
from support.networks import chain_network, enumerate_joint, posterior_of, random_network


def confounded():
    net = BayesianNetwork()
    net.add("ill", ["no", "yes"], table=[0.8, 0.2])
    net.add("drug", ["no", "yes"], ["ill"], [[0.9, 0.1], [0.1, 0.9]])
    net.add_gaussian("pressure", ["ill", "drug"], [[120, 110], [160, 150]], variance=25)
    net.add_gaussian("strain", ["pressure"], 0, 0.1, 1)
    return net


def test_setting_a_variable_tells_nothing_of_its_causes():
    net = confounded()
    assert net.marginals({"drug": "yes"})["pressure"][0] == pytest.approx(110 + 40 * 0.18 / 0.26)
    treated = net.intervene({"drug": "yes"})
    assert treated.parents("drug") == []
    assert_allclose(treated.marginals()["pressure"], [118, 25 + 0.16 * 40**2])
    assert net.intervene({"drug": [0.5, 0.5]}).marginals()["pressure"][0] == pytest.approx(123)
    held = net.intervene({"pressure": 100}).marginals({"strain": 12})
    assert_allclose([held["ill"], held["pressure"]], [[0.8, 0.2], [100, 0]])
    assert net.parents("drug") == ["ill"]


@pytest.mark.parametrize("seed", range(20))
def test_partial_explanations_and_information_equal_enumeration(seed):
    rng = np.random.default_rng(seed)
    net = random_mixed_network(rng, 5, 4) if seed % 2 else random_network(rng)
    evidence = some_evidence(net, rng, share=0.3)
    joint = enumerate_mixed(net, evidence).joint if seed % 2 else enumerate_joint(net, evidence)
    names = of_kind(net, "discrete")

    axes = rng.permutation(len(names))[: rng.integers(1, 4)].tolist()
    best = net.most_probable(evidence, variables=[names[axis] for axis in axes])
    posterior = posterior_of(joint, axes)
    assert list(best) == [names[axis] for axis in axes]
    assert posterior[tuple(net.states(v).index(best[v]) for v in best)] == pytest.approx(posterior.max())

    def entropy(*axes):
        return -sum(p * np.log2(p) for p in posterior_of(joint, axes).ravel() if p > 0)

    others = [j for j, name in enumerate(names) if j != axes[0] and name not in evidence]
    bits = net.information(names[axes[0]], evidence)
    expected = {names[j]: entropy(j) + entropy(axes[0]) - entropy(j, axes[0]) for j in others}
    assert bits == pytest.approx(expected, abs=1e-10)
    assert list(bits.values()) == sorted(bits.values(), reverse=True)


def test_the_action_of_least_risk_is_chosen():
    net = BayesianNetwork()
    net.add("ill", ["no", "yes"], table=[0.15, 0.85])
    net.add_gaussian("marker", ["ill"], [0, 4], variance=1)
    terms = {"loss": [[0, 100, 20], [30, 0, 5]], "actions": ["wait", "treat", "test"]}
    decision = net.decide("ill", {"marker": [2, -1, 5, None]}, **terms)
    assert decision.label.tolist() == ["test", "wait", "treat", "test"]
    assert_allclose(decision.risk[[0, 3]], 7.25)
    assert net.decide("ill", {"marker": 2.0}, **terms).label.tolist() == ["test"]
    assert net.decide("ill", {"marker": [2]}, priors={"no": 0.9, "yes": 0.1}).label.tolist() == ["no"]
    assert net.decide("ill", {"marker": [2, 5]}, reject_cost=0.1).rejected.tolist() == [True, False]
    for labelled in ({"marker": [2], "ill": ["no"]}, np.array([[0, 2]])):
        assert_allclose(net.decide("ill", labelled, **terms).risk, 7.25)
    with pytest.raises(ValueError, match="'marker' is continuous"):
        net.decide("marker", {"ill": ["no"]})


def test_a_removed_variable_leaves_only_its_children_waiting():
    net = chain_network()
    net.remove("y")
    assert (net.variables, net.arcs) == (["x", "z", "w"], [("z", "w")])
    with pytest.raises(patrec.NotFittedError, match="'z' has no table"):
        net.marginals()
    net.set_table("z", [0.2, 0.8])
    assert_allclose(net.marginals()["w"], [0.58, 0.42])


def test_new_parents_may_come_later_in_the_network_but_make_no_cycle():
    net = confounded()
    with pytest.raises(ValueError, match="cycle"):
        net.set_parents("ill", ["drug"])
    net.set_parents("strain", [])
    net.set_parents("pressure", ["strain", "ill"])
    net.set_gaussian("strain", intercept=10, variance=4)
    net.set_gaussian("pressure", [20, 70], {"strain": 10}, 1)
    assert_allclose(net.marginals({"ill": "yes"})["pressure"], [170, 401])
    assert net.n_parameters == 1 + 2 + 2 + 6
