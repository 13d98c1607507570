"""Files that pass between pyAgrum and patrec."""

import re

import numpy as np
import pytest

from patrec import BayesianNetwork, read_network, write_network

pyagrum = pytest.importorskip("pyagrum")


@pytest.fixture
def theirs():
    """Parents of equal size hide a wrong order, and so do parents in the order of their numbers."""
    pyagrum.initRandom(1)
    return pyagrum.fastBN("c[3];a;b;d[3];b->c;d->c;a->c;a->d<-b")


def saved(theirs, folder, suffix):
    path = folder / f"net.{suffix}"
    pyagrum.saveBN(theirs, str(path))
    return path


def assert_equal_tables(ours, theirs, name_of=str):
    assert len(ours.variables) == theirs.size()
    for name in ours.variables:
        axes = [name_of(member) for member in (name, *reversed(ours.parents(name)))]
        np.testing.assert_allclose(
            ours.table(name), theirs.cpt(axes[0]).reorganize(axes).toarray(), atol=2e-6
        )


@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net"])
def test_formats_in_which_it_keeps_the_order_read_rightly(theirs, tmp_path, suffix):
    assert_equal_tables(read_network(saved(theirs, tmp_path, suffix)), theirs)


def signed(path, program):
    path.write_text(re.sub(r'app="[^"]*"', f'app="{program}"', path.read_text()))
    return path


@pytest.mark.parametrize("program", ["aGrUM 1.13.2", "aGrUM 3.3.1"])
def test_xdsl_of_a_known_release_reads_rightly(theirs, tmp_path, program):
    assert_equal_tables(read_network(signed(saved(theirs, tmp_path, "xdsl"), program)), theirs)


@pytest.mark.parametrize("program", ["aGrUM 3.10.0", "aGrUM"])
def test_xdsl_of_an_unknown_release_needs_its_order_named(theirs, tmp_path, program):
    path = signed(saved(theirs, tmp_path, "xdsl"), program)
    with pytest.raises(ValueError, match=r"'d' is ambiguous: an unknown release.*table_order='pyagrum'"):
        read_network(path)
    assert_equal_tables(read_network(path, table_order="pyagrum"), theirs)


@pytest.mark.parametrize("spaces", ["   ", " ", "\t"])
def test_uai_needs_its_order_named(theirs, tmp_path, spaces):
    path = saved(theirs, tmp_path, "uai")
    path.write_text("# edited\n" + path.read_text().replace("   #", spaces + "#"))
    with pytest.raises(ValueError, match=r"line 6: .*'0' is ambiguous.*table_order='pyagrum'.*bifxml"):
        read_network(path)
    ours = read_network(path, table_order="pyagrum")
    assert_equal_tables(ours, theirs, lambda number: theirs.variable(int(number)).name())


@pytest.mark.parametrize("suffix", ["uai", "xdsl"])
def test_single_parents_leave_no_doubt(tmp_path, suffix):
    path = signed(saved(pyagrum.fastBN("a->b->c"), tmp_path, suffix), "aGrUM 99")
    assert len(read_network(path).arcs) == 2


def test_a_standard_file_with_comments_like_its_own_can_be_read(read_text, assert_same, samples):
    commented = samples["uai"].replace("3 1 2 0", "3 1 2 0   # wet")
    assert_same(read_text("uai", commented, table_order="standard"), read_text("uai", samples["uai"]))
    with pytest.raises(ValueError, match="table_order must be"):
        read_text("uai", commented, table_order="agrum")


@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net"])
def test_it_reads_what_is_written(tmp_path, read_text, samples, suffix):
    net = read_text("bif", samples["bif"])
    write_network(net, tmp_path / f"net.{suffix}")
    assert_equal_tables(net, pyagrum.loadBN(str(tmp_path / f"net.{suffix}")))


def test_it_reads_unusual_names_from_xmlbif(tmp_path):
    states = ["<5", "5-12", "élevé", "a & b"]
    net = BayesianNetwork()
    net.add("age group", states, table=[0.1, 0.2, 0.3, 0.4])
    write_network(net, tmp_path / "net.bifxml")
    loaded = pyagrum.loadBN(str(tmp_path / "net.bifxml"))
    assert list(loaded.variable("age group").labels()) == states


def test_its_tables_are_read_by_their_labels(theirs, tmp_path):
    net = read_network(saved(theirs, tmp_path, "bif"))
    for name in net.variables:
        net.set_table(name, None)
        net.set_table(name, theirs.cpt(name).topandas())
    assert_equal_tables(net, theirs)


def test_its_unquoted_intervals_are_read_from_hugin_files(tmp_path):
    theirs = pyagrum.fastBN("size[-1e-9,0,1.5,3]->grade[-1,1]")
    dose = pyagrum.DiscretizedVariable("dose", "", [0, 2.5, 4, 8])
    dose.setEmpirical(True)
    theirs.addArc(theirs.add(dose), theirs.idFromName("grade"))
    theirs.generateCPTs()
    ours = read_network(saved(theirs, tmp_path, "net"))
    assert {name: tuple(ours.states(name)) for name in ours.variables} == {
        name: theirs.variable(name).labels() for name in theirs.names()
    }
    assert ours.states("dose") == ["(0;2.5[", "[2.5;4[", "[4;8)"]
    assert_equal_tables(ours, theirs)
