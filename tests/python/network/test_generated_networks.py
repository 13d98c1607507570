"""Networks too large to enumerate, beside pyAgrum and beside their own samples."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from patrec import BayesianNetwork
from support.networks import assert_marginals_equal_pyagrums, random_network, sample_codes


def tangled_network(size, **options):
    return random_network(np.random.default_rng(size), size, state_counts=(2, 2, 3), **options)


@pytest.mark.filterwarnings("ignore:builtin type:DeprecationWarning")
@pytest.mark.parametrize("size", [30, 70, 120])
def test_marginals_equal_pyagrums(size):
    assert_marginals_equal_pyagrums(tangled_network(size))


def test_the_priors_of_a_tangled_network_fit_in_little_memory():
    net = tangled_network(150, memory_limit=300_000)
    drawn = sample_codes(net, 4000, seed=0)
    for marginal, column in zip(net.marginals().values(), drawn.T, strict=True):
        assert_allclose(np.bincount(column, minlength=len(marginal)) / len(drawn), marginal, atol=0.04)


def test_booleans_from_read_csv_give_the_same_posteriors_as_text():
    net = BayesianNetwork()
    net.add("a", ["TRUE", "FALSE"], table=[0.3, 0.7])
    for name in "bc":
        net.add(name, ["TRUE", "FALSE"], ["a"], [[0.9, 0.1], [0.2, 0.8]])
    text = pd.DataFrame(net.sample(50, random_state=0)).drop(columns="a")
    text.loc[::3, "c"] = None
    parsed = pd.read_csv(io.StringIO(text.to_csv(index=False)))
    assert parsed["b"].dtype == bool
    assert_array_equal(net.marginals_batch(parsed, as_frame=True), net.marginals_batch(text, as_frame=True))
