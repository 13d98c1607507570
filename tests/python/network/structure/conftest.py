import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def draw_frame():
    """Rows of a -> c <- b, c -> d -> e and an unrelated f, made without the library."""

    def draw(n_rows, seed=0):
        rng = np.random.default_rng(seed)

        def noisy(values, n_states, noise):
            return np.where(rng.random(n_rows) < noise, rng.integers(n_states, size=n_rows), values)

        a, b, f = rng.integers(2, size=(3, n_rows))
        c = noisy(a + b, 3, 0.2)
        d = noisy(c, 3, 0.3)
        return pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "e": noisy(d % 2, 2, 0.3), "f": f})

    return draw


@pytest.fixture
def arcs_of():
    return lambda net: {(parent, name) for name in net.variables for parent in net.parents(name)}
