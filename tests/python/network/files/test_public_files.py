"""Networks as other programs and people saved them."""

import numpy as np
import pytest

from patrec import read_network, write_network
from support.data import data_path

# The published numbers of variables and arcs.
NETWORKS = {
    "alarm": (37, 46),
    "andes": (223, 338),
    "asia": (8, 8),
    "cancer": (5, 4),
    "child": (20, 25),
    "hepar2": (70, 123),
    "insurance": (27, 52),
    "link": (724, 1125),
    "munin": (1041, 1397),
    "munin1": (186, 273),
    "pigs": (441, 592),
    "win95pts": (76, 112),
}
FILES = {
    "agrum_brain_tumor.bif": (6, 6),
    "agrum_reader2.bif": (2, 0),
    "agrum_sprinkler.bif": (4, 4),
    "bnlearn_child.net": (20, 25),
    "course_aima_alarm.xml": (5, 4),
    "genie_brain_tumor.xdsl": (6, 6),
    "genie_hepar2.xdsl": (70, 123),
    "genie_noisymax.xdsl": (5, 4),
    "genie_noisyor.xdsl": (5, 4),
    "genie_venture.xdsl": (2, 1),
    "hugin_asia.net": (8, 8),
    "hugin_chest_clinic.net": (8, 8),
    "hugin_golf.net": (8, 9),
    "javabayes_alarm.bif": (37, 46),
    "javabayes_asia.bif": (8, 8),
    "javabayes_car.bif": (18, 17),
    "javabayes_dog.bif": (5, 4),
    "javabayes_hailfinder.bif": (56, 66),
    "merlin_cancer.uai": (5, 5),
    "merlin_chestclinic.uai": (8, 8),
    "samiam_cancer.net": (5, 5),
    "spec_dog.xml": (5, 4),
}
REFUSED = {
    "javabayes_dog.xml": "line 1: the XML is not well-formed",
    "jt_asia.uai": "not the conditional tables",
    "merlin_pedigree1.uai": "not the conditional tables",
    "promedus_34.uai": "not the conditional tables",
}


def network(name):
    return read_network(data_path(f"networks/{name}.bif.gz"))


def saved(name):
    return read_network(data_path(f"network-files/{name}"))


def size_of(net):
    return len(net.variables), sum(len(net.parents(name)) for name in net.variables)


@pytest.mark.parametrize("name", NETWORKS)
def test_repository_networks_read_whole(name):
    assert size_of(network(name)) == NETWORKS[name]


@pytest.mark.parametrize("name", FILES)
def test_saved_files_read_whole_and_survive_writing(tmp_path, assert_same, name):
    net = saved(name)
    assert size_of(net) == FILES[name]
    for suffix in ["bif", "xmlbif"]:
        write_network(net, tmp_path / f"net.{suffix}")
        assert_same(net, read_network(tmp_path / f"net.{suffix}"))


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_no_bayesian_network_is_refused(name):
    with pytest.raises(ValueError, match=REFUSED[name]):
        saved(name)


def test_one_network_is_the_same_in_two_formats(assert_same):
    assert_same(saved("genie_hepar2.xdsl"), network("hepar2"), atol=2e-7)
    assert_same(saved("bnlearn_child.net"), network("child"))
    assert_same(saved("genie_brain_tumor.xdsl"), saved("agrum_brain_tumor.bif"))


@pytest.mark.parametrize("name", ["bnlearn_bins", "bnlearn_spaces"])
def test_bnlearns_bif_equals_its_hugin_file(name):
    bif, hugin = saved(f"{name}.bif"), saved(f"{name}.net")
    for variable in hugin.variables:
        np.testing.assert_allclose(bif.table(variable), hugin.table(variable))


def test_hugins_continuous_nodes_are_gaussians():
    law = saved("hugin_continuous.net").gaussian("GaussianVar0")
    np.testing.assert_array_equal([law.intercept, law.variance], [[9.84575, -16.8341], [0.235409, 1.17688]])


def test_javabayes_tables_equal_those_of_the_xmlbif_specification():
    bif, xml = saved("javabayes_dog.bif"), saved("spec_dog.xml")
    assert [name.replace("_", "-") for name in bif.variables] == list(xml.variables)
    for ours, theirs in zip(bif.variables, xml.variables, strict=True):
        assert [name.replace("_", "-") for name in bif.parents(ours)] == list(xml.parents(theirs))
        np.testing.assert_array_equal(bif.table(ours), xml.table(theirs))


def test_uai_tables_equal_hugins():
    uai, hugin = saved("merlin_chestclinic.uai"), saved("hugin_asia.net")
    for number, name in enumerate("SBLATEXD"):
        np.testing.assert_array_equal(uai.table(str(number)), hugin.table(name))


def test_a_noisy_or_fails_only_if_every_cause_does():
    table = saved("genie_noisyor.xdsl").table("LungCancer")
    for states in np.ndindex(2, 2, 2, 2):
        failures = np.where(states, 1, [0.39, 0.75, 0.85, 0.96])
        assert table[states][1] == pytest.approx(0.99 * failures.prod(), rel=1e-14)


def test_a_noisy_max_with_every_parent_at_its_weakest_is_the_leak():
    table = saved("genie_noisymax.xdsl").table("LungCancer")
    np.testing.assert_allclose(table[2, 1, 1, 1], [0.005, 0.015, 0.98], rtol=1e-12)
    assert table[2, 1, 1, 2, 2] == pytest.approx(0.65 * 0.98)
