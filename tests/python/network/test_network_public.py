import numpy as np
import pytest
from numpy.testing import assert_allclose

from patrec import BayesianNetwork, read_network
from support.data import data_path
from support.networks import (
    BINARY,
    assert_marginals_equal_pyagrums,
    coverage,
    leaf_evidence,
    sample_codes,
)


def public_network(name):
    return read_network(data_path("networks", f"{name}.bif.gz"))


@pytest.mark.filterwarnings("ignore:builtin type:DeprecationWarning")
@pytest.mark.parametrize(
    "name",
    [
        "asia",
        "cancer",
        "child",
        "insurance",
        "alarm",
        "hepar2",
        "win95pts",
        "andes",
        "pigs",
        "munin1",
        "munin",
        "link",
    ],
)
def test_marginals_equal_pyagrums(name):
    assert_marginals_equal_pyagrums(public_network(name))


@pytest.mark.parametrize("name", ["munin1", "link"])
def test_priors_of_the_hardest_networks_fit_in_little_memory(name):
    net = public_network(name).set_params(memory_limit=50_000_000)
    drawn = sample_codes(net, 4000, seed=0)
    for marginal, column in zip(net.marginals().values(), drawn.T, strict=True):
        assert_allclose(np.bincount(column, minlength=len(marginal)) / len(drawn), marginal, atol=0.04)


def test_published_marginals_of_a_markov_network():
    """Each factor becomes an observed child of its variables."""

    def numbers(suffix):
        return iter(data_path("network-files", f"promedus_34.uai{suffix}").read_text().split()[1:])

    words = numbers("")
    net = BayesianNetwork()
    for number in range(int(next(words))):
        net.add(str(number), range(int(next(words))))
        net.set_table(str(number), [0.5, 0.5])
    variables = net.variables
    scopes = [[next(words) for _ in range(int(next(words)))] for _ in range(int(next(words)))]
    findings = numbers(".evid")
    evidence = dict(zip(findings, findings, strict=True))
    for number, scope in enumerate(scopes):
        factor = np.array([float(next(words)) for _ in range(int(next(words)))])
        factor /= factor.max()
        net.add(f"factor {number}", BINARY, scope, np.column_stack([1 - factor, factor]))
        evidence[f"factor {number}"] = "1"
    published = np.array(list(numbers(".MAR"))[1:], dtype=float).reshape(-1, 3)[:, 1:]
    assert_allclose(list(net.marginals(evidence, variables).values()), published, atol=1e-6)


def test_answers_that_other_programs_give():
    ecoli = read_network(data_path("networks", "ecoli70.json"))
    assert_allclose(ecoli.marginals()["lacY"], [1.045856, 3.300158], atol=1e-6)
    assert_allclose(ecoli.marginals({"asnA": 4})["lacY"], [1.077226, 3.299655], atol=1e-6)

    asia = public_network("asia")
    assert asia.intervene({"bronc": "yes"}).marginals()["dysp"][0] == pytest.approx(0.8064828, abs=1e-7)
    assert asia.marginals({"bronc": "yes"})["dysp"][0] == pytest.approx(0.8079672, abs=1e-7)

    alarm = public_network("alarm")
    assert_allclose(
        alarm.intervene({"HR": "HIGH"}).marginals()["BP"], [0.375820, 0.162897, 0.461283], atol=1e-6
    )
    faults = [
        "HYPOVOLEMIA",
        "LVFAILURE",
        "ANAPHYLAXIS",
        "INSUFFANESTH",
        "PULMEMBOLUS",
        "INTUBATION",
        "KINKEDTUBE",
        "DISCONNECT",
    ]
    evidence = {"BP": "LOW", "HRBP": "LOW", "SAO2": "HIGH"}
    assert set(alarm.most_probable(evidence, variables=faults).values()) == {"FALSE", "NORMAL"}
    assert alarm.joint(faults, evidence).max() == pytest.approx(0.400850, abs=1e-6)
    assert alarm.most_probable(evidence)["DISCONNECT"] == "TRUE"
    bits = alarm.information("LVFAILURE", {"BP": "LOW", "HRBP": "HIGH", "SAO2": "LOW"})
    expected = {"HISTORY": 0.318799, "PCWP": 0.236617, "CVP": 0.236589}
    assert {name: bits[name] for name in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("memory_limit", [1, 2e9])
def test_the_samplers_intervals_hold_with_every_leaf_observed(memory_limit):
    shares = []
    for name in ["asia", "child", "insurance", "alarm", "hepar2", "win95pts", "andes", "pigs"]:
        net = public_network(name)
        evidence = leaf_evidence(net, 0)
        exact = net.marginals(evidence)
        net.set_params(memory_limit=memory_limit)
        shares.append(
            coverage(net.likelihood_weighting(evidence, n_samples=10_000, random_state=0), exact, evidence)
        )
    assert np.mean(shares) > 0.9
