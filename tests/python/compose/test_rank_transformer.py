"""Normal scores, against SciPy's ranks."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from patrec import RankTransformer

rng = np.random.default_rng
X = np.c_[rng(0).lognormal(size=200), rng(1).integers(4, size=200), np.ones(200), rng(2).normal(size=200)]
X[::7, 3] = np.nan


def normal_scores(table):
    ranks = stats.rankdata(table, axis=0, nan_policy="omit")
    return stats.norm.ppf((ranks - 0.5) / np.isfinite(table).sum(axis=0))


@pytest.mark.parametrize("table", [X, X * 1e-200, X * 1e200, X.astype(np.float32), X[1:2]], ids=range(5))
def test_scores_are_normal_quantiles_of_mid_ranks(table):
    np.testing.assert_allclose(RankTransformer().fit_transform(table), normal_scores(table), atol=1e-6)


def test_a_long_column_is_thinned_but_keeps_its_order_and_its_ties():
    column = np.r_[np.zeros(5000), rng(0).lognormal(sigma=3, size=15_000)][:, None]
    model = RankTransformer().fit(column)
    scores = model.transform(column)
    assert len(pickle.dumps(model)) < column.nbytes / 10
    assert (np.diff(scores[np.argsort(column[:, 0]), 0]) >= 0).all()
    np.testing.assert_allclose(stats.norm.cdf(scores), stats.norm.cdf(normal_scores(column)), atol=0.01)


def test_a_weight_counts_as_that_many_rows():
    weights = rng(0).integers(4, size=200)
    expected = RankTransformer().fit(X.repeat(weights, axis=0)).transform(X)
    np.testing.assert_allclose(
        RankTransformer().fit(X, sample_weight=weights).transform(X), expected, atol=1e-12
    )


def test_values_beyond_the_training_rows_get_the_nearest_score():
    scores = RankTransformer().fit([[1], [2], [4]]).transform([[-1e300], [1e300]])
    np.testing.assert_allclose(scores[:, 0], stats.norm.ppf([1 / 6, 5 / 6]))


def test_the_inverse_gives_back_the_values_and_columns_keep_their_names():
    table = pd.DataFrame(X, columns=list("abcd"))
    model = pickle.loads(pickle.dumps(RankTransformer().fit(table)))
    np.testing.assert_allclose(model.inverse_transform(model.transform(table)), X, atol=1e-9)
    assert model.get_feature_names_out().tolist() == list("abcd")


@pytest.mark.parametrize(
    ("options", "table", "message"), [({"n_quantiles": 1}, X, "n_quantiles"), ({}, [[np.inf]], "infinity")]
)
def test_bad_input_is_refused(options, table, message):
    with pytest.raises(ValueError, match=message):
        RankTransformer(**options).fit(table)
