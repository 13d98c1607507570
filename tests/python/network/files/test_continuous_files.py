import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from patrec import read_network, write_network
from support.mixed_networks import random_mixed_network

HUGIN = """\
node oven { states = ("gas" "wood"); }
continuous node fuel { label = "Fuel"; }
continuous node draught { }
continuous node heat { }
potential (oven) { data = (0.25 0.75); }
potential (fuel) { data = normal (2, 0.5); }
potential (draught |) { data = ( normal ( -1e0, 4 ) ); }
potential (heat | fuel oven draught) {
  data = ( normal (100 + 30 * fuel - draught, 9)   % oven=gas
           normal (-2.5 * draught + fuel * 1E+1 + -20, 0) );
}
"""
JSON = {
    "nodes": ["y", "x"],
    "arcs": [["x", "y"]],
    "cpds": {
        "x": {"coefficients": {"(Intercept)": [1]}, "variance": [4], "parents": []},
        "y": {"coefficients": {"x": [3], "(Intercept)": [-1]}, "variance": [0.5], "parents": ["x"]},
    },
}


def test_hugins_means_are_linear_in_the_parents_in_any_order(read_text):
    net = read_text("net", HUGIN)
    intercept, coefficients, variance = net.gaussian("heat")
    assert_array_equal([intercept, variance], [[100, -20], [9, 0]])
    assert_array_equal(coefficients, [[30, -1], [10, -2.5]])
    assert_allclose(net.marginals({"oven": "wood"})["heat"], [2.5, 75])


def test_json_holds_variances(read_text):
    net = read_text("json", json.dumps(JSON))
    assert net.variables == ["y", "x"]
    assert_allclose(net.marginals()["y"], [2, 36.5])


@pytest.mark.parametrize(("suffix", "n_discrete"), [("net", 4), ("net", 0), ("json", 0), ("json.gz", 0)])
def test_gaussians_read_back_exactly(tmp_path, suffix, n_discrete):
    net = random_mixed_network(np.random.default_rng(0), n_discrete, 12, 0)
    write_network(net, tmp_path / f"net.{suffix}")
    again = read_network(tmp_path / f"net.{suffix}")
    assert (again.variables, again.arcs) == (net.variables, net.arcs)
    for v in range(12):
        np.testing.assert_equal(again.gaussian(f"g{v}"), net.gaussian(f"g{v}"))


@pytest.mark.parametrize(
    ("suffix", "counts", "name"),
    [
        ("bif", (1, 1, 0), "g0"),
        ("xmlbif", (1, 1, 0), "g0"),
        ("json", (1, 1, 0), "d0"),
        ("net", (1, 1, 1), "l0"),
    ],
)
def test_a_format_refuses_by_name_what_it_cannot_hold(tmp_path, suffix, counts, name):
    with pytest.raises(ValueError, match=f"'{name}' cannot be written"):
        write_network(random_mixed_network(np.random.default_rng(0), *counts), tmp_path / f"net.{suffix}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("suffix", "old", "new", "message"),
    [
        ("net", "30 * fuel", "fuel * fuel", "line 8: .*not linear"),
        ("net", "30 * fuel", "30 * feul", "line 8: .*did you mean 'fuel'"),
        ("net", "(2, 0.5)", "(2, -0.5)", "line 6: .*'fuel'.*negative"),
        ("net", "(2, 0.5)", "(2,5, 0,5)", "line 6: the continuous 'fuel' needs"),
        ("net", "normal (100 + 30 * fuel - draught, 9)", "", "line 8: .*'heat'.* 2 times"),
        ("net", "potential (oven)", "potential (oven | fuel)", "'oven' has the continuous parent 'fuel'"),
        ("json", '"x": [3]', '"z": [3]', "coefficients of 'y'"),
        ("json", "[0.5]", '["0,5"]', "'y' needs one number"),
        ("json", '[["x", "y"]]', '[["y", "x"]]', "'arcs' and the parents"),
        ("json", '"nodes"', '"vertices"', "no list 'nodes'"),
    ],
)
def test_a_fault_is_named(read_text, suffix, old, new, message):
    with pytest.raises(ValueError, match=message):
        read_text(suffix, (HUGIN if suffix == "net" else json.dumps(JSON)).replace(old, new))
