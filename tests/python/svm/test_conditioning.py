"""Kernels on which pairwise steps zigzag. The oracles are a linear programme and the duality gap."""

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.metrics.pairwise import pairwise_kernels

from patrec import SVC

pytestmark = pytest.mark.filterwarnings("error")


def noisy_sides(rng, rows, cols):
    X = rng.normal(3, 1, (rows, cols))
    return X, rng.random(rows) < 1 / (1 + np.exp(3 - X[:, 0]))


def test_a_quartic_kernel_on_one_column():
    """It is linear in x**4, and at this C the penalty is negligible."""
    X, y = noisy_sides(np.random.default_rng(1), 400, 1)
    side = 2 * y - 1
    constraints = -np.c_[side * X[:, 0] ** 4, side, np.eye(400)]
    bounds = [(None, None)] * 2 + [(0, None)] * 400
    least = linprog(np.r_[0, 0, np.ones(400)], constraints, -np.ones(400), bounds=bounds).fun
    model = SVC(kernel="poly", degree=4, C=100, gamma=1.0).fit(X, y)
    assert np.maximum(0, 1 - side * model.decision_function(X)).sum() == pytest.approx(least, rel=1e-3)


@pytest.mark.parametrize(
    ("rows", "units", "options"),
    [
        (1200, [1, 1], {"kernel": "poly", "degree": 4, "gamma": 1.0, "coef0": 1, "C": 10}),
        (600, [1, 10, 0.1, 3], {"kernel": "poly", "degree": 3, "gamma": 0.3, "C": 1}),
        (1500, [1, 1e3, 1e-2, 30, 1], {"kernel": "linear", "C": 100}),
        (900, [1, 1], {"kernel": "rbf", "gamma": 0.02, "C": 1e8}),
        (500, [1, 1], {"kernel": "rbf", "gamma": 1.0, "C": 1e6}),
    ],
)
def test_the_duality_gap_closes(rows, units, options):
    X, y = noisy_sides(np.random.default_rng(2), rows, len(units))
    X *= units
    model = SVC(**options).fit(X, y)
    terms = {name: getattr(model, name) for name in ("gamma", "degree", "coef0")}
    multipliers = model.dual_coef_[0]
    outputs = (
        pairwise_kernels(X, model.support_vectors_, model.kernel, filter_params=True, **terms) @ multipliers
    )
    norm = multipliers @ outputs[model.support_]
    primal = norm / 2 + model.C * np.maximum(0, 1 - (2 * y - 1) * (outputs + model.intercept_)).sum()
    assert np.abs(multipliers).max() <= model.C
    assert abs(multipliers.sum()) < 1e-9 * model.C
    assert primal == pytest.approx(np.abs(multipliers).sum() - norm / 2, rel=1e-3)
