import gzip
import os

import numpy as np
import pytest

from patrec import BayesianNetwork, read_network, write_network

FORMATS = ["bif", "xmlbif", "net"]


def parent_and_child(name="a", states=("x", "y")):
    net = BayesianNetwork()
    net.add(name, states=list(states), table=np.full(len(states), 1 / len(states)))
    net.add("b", states=["no", "yes"], parents=[name], table=[[0.25, 0.75]] * len(states))
    return net


@pytest.mark.parametrize("suffix", [*FORMATS, "bif.gz", "XML"])
def test_doubles_read_back_exactly(tmp_path, assert_same, suffix):
    rng = np.random.default_rng(0)
    net = BayesianNetwork()
    net.add("a", states=["x", "y"], table=[0.123456789012, 1 - 0.123456789012])
    net.add("b", states=["x", "y", "z"], table=[5e-324, 1e-17, 1])
    net.add("c", states=list("pqrstuv"), parents=["b", "a"], table=rng.dirichlet(np.ones(7), size=(3, 2)))
    write_network(net, tmp_path / f"net.{suffix}")
    again = read_network(tmp_path / f"net.{suffix}")
    assert again.table("a")[0] == 0.123456789012
    assert_same(net, again)


@pytest.mark.parametrize("suffix", FORMATS)
def test_names_stay_text(tmp_path, assert_same, suffix):
    states = [
        "<5",
        "5-12",
        "Asy/Patch",
        "élevé",
        "(0, 5]",
        "a b",
        "x; }",
        "// no",
        "/*",
        "50%",
        "&amp;",
        "table",
    ]
    net = parent_and_child("variable", states)
    write_network(net, tmp_path / f"net.{suffix}")
    assert_same(net, read_network(tmp_path / f"net.{suffix}"))


@pytest.mark.parametrize(
    ("suffix", "name", "state"),
    [("bif", "light on|off", " a "), ("xmlbif", "</NAME>", 'a "b" \\n'), ("net", "_a1", ' a "b" \\n\\')],
)
def test_what_only_some_formats_hold_reads_back(tmp_path, assert_same, suffix, name, state):
    net = parent_and_child(name, [state, "y"])
    write_network(net, tmp_path / f"net.{suffix}")
    assert_same(net, read_network(tmp_path / f"net.{suffix}"))


@pytest.mark.parametrize(
    ("suffix", "name", "state", "message"),
    [
        ("bif", "a", '5"', "state '5\"' of variable 'a' cannot be written"),
        ("xmlbif", "a", "x ", "state 'x ' of variable 'a' cannot be written"),
        ("xmlbif", "a\x01", "x", "variable 'a.x01' cannot be written"),
        ("net", "light-on", "x", "variable 'light-on' cannot be written"),
        ("net", "a", "x\ny", "state 'x.ny' of variable 'a' cannot be written"),
        ("xdsl", "a", "x", "suffix of 'net.xdsl' is none of"),
    ],
)
def test_a_refusal_names_the_cause_and_keeps_the_old_file(tmp_path, suffix, name, state, message):
    path = tmp_path / f"net.{suffix}"
    path.write_text("old")
    with pytest.raises(ValueError, match=message):
        write_network(parent_and_child(name, [state, "y"]), path)
    assert path.read_text() == "old"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("no space left")

    path = tmp_path / "net.bif"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space left"):
        write_network(parent_and_child(), path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_states_that_are_not_text_are_written_by_name(tmp_path):
    write_network(parent_and_child(states=[1, 2]), tmp_path / "net.bif.gz")
    assert b"{ 1, 2 }" in gzip.decompress((tmp_path / "net.bif.gz").read_bytes())


def test_a_read_only_file_is_not_replaced(tmp_path):
    path = tmp_path / "net.bif"
    path.write_text("kept")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        write_network(parent_and_child(), path)
    assert path.read_text() == "kept"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "net.bif")
    with pytest.raises(ValueError, match="not a regular file"):
        write_network(parent_and_child(), tmp_path / "net.bif")
    assert (tmp_path / "net.bif").is_fifo()
