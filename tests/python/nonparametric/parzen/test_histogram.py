import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from patrec import BayesClassifier, Histogram, OutlierDetector

UNEVEN = [[0, 0.1, 0.5, 1], [-1, 0.3, 2]]


def centres_of(edges):
    middles = [(e[1:] + e[:-1]) / 2 for e in edges]
    return np.stack(np.meshgrid(*middles, indexing="ij"), axis=-1).reshape(-1, len(edges))


@pytest.mark.parametrize(
    ("options", "numpy_options"),
    [
        ({"bins": 7}, {"bins": 7}),
        ({"bins": (3, 40)}, {"bins": (3, 40)}),
        ({"bins": 5, "bounds": (0, 2)}, {"bins": 5, "range": [(0, 2)] * 2}),
        ({"bins": UNEVEN}, {"bins": UNEVEN}),
        ({"bins": [0, 0.5, 1]}, {"bins": [[0, 0.5, 1]] * 2}),
    ],
)
def test_equals_the_density_of_numpy(options, numpy_options):
    rng = np.random.default_rng(0)
    rows, weights = np.round(rng.uniform(size=(500, 2)), 1), rng.uniform(size=500)
    expected, edges = np.histogramdd(rows, weights=weights, density=True, **numpy_options)
    model = Histogram(**options).fit(rows, sample_weight=weights)
    for ours, theirs in zip(model.edges_, edges, strict=True):
        assert_array_equal(ours, theirs)
    assert_allclose(np.exp(model.score_samples(centres_of(edges))), expected.ravel())
    assert_array_equal(model.cells_, np.argwhere(expected))
    assert model.counts_.sum() == pytest.approx(weights.sum())
    assert_array_equal(model.score_samples([[-2, 0.5], [0.5, 3]]), -np.inf)


def test_whole_numbers_that_cannot_be_counts_for_the_columns_are_edges():
    model = Histogram([1, 2, 4]).fit([[1], [2], [3], [4]])
    assert_allclose(np.exp(model.score_samples([[1], [2], [4]])), [1 / 4, 3 / 8, 3 / 8])


def test_the_default_follows_scotts_rule():
    x = np.random.default_rng(1).normal(size=5000)
    assert_allclose(Histogram().fit(x[:, None]).edges_[0], np.histogram_bin_edges(x, "scott"))


def test_alpha_is_added_to_every_cell_in_scores_and_samples():
    model = Histogram([0, 1, 2, 4], alpha=1).fit([[0.5]] * 5)
    assert_allclose(np.exp(model.score_samples([[0.5], [1.5], [3]])), [6 / 8, 1 / 8, 1 / 16])
    counts, _ = np.histogram(model.sample(20000, random_state=0), [0, 0.5, 1, 2, 3, 4])
    assert_allclose(counts / 20000, [3 / 8, 3 / 8, 1 / 8, 1 / 16, 1 / 16], atol=0.01)


def test_a_grid_of_more_cells_than_memory_holds_fits():
    rows = np.random.default_rng(2).uniform(size=(50, 400))
    model = Histogram(10, bounds=(0, 1)).fit(rows)
    assert_allclose(model.score_samples(rows), 400 * np.log(10) - np.log(50))


def test_classes_share_one_grid():
    model = BayesClassifier(Histogram(2)).fit([[0], [1], [1], [3], [4]], [0, 0, 1, 1, 1])
    assert_allclose(model.predict_proba([[1.9], [2.1]]), [[2 / 3, 1 / 3], [0, 1]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": 0}, "bins must be from 1"),
        ({"bins": 10**9}, "bins must be from 1"),
        ({"bins": 2.5}, "bins"),
        ({"bins": "many"}, "bins"),
        ({"bins": [0.0, 5.0, 4.0]}, "strictly increasing"),
        ({"bins": [[0, 9]] * 3}, "3 columns but X has 2"),
        ({"bins": [0.0, 2.5]}, "row 1, column 1, outside the bins"),
        ({"bins": [0.0, 9.0], "bounds": (0, 9)}, "cannot be combined"),
        ({"bounds": (1, 9)}, "row 0, column 0, outside the bounds"),
        ({"alpha": -1}, "alpha"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        Histogram(**options).fit([[0.0, 1.0], [2.0, 3.0]])


def test_weights_that_sum_to_one_leave_scotts_rule_its_sample_size():
    x = np.random.default_rng(0).normal(size=(200, 1))
    weighted = Histogram().fit(x, sample_weight=np.full(200, 1 / 200))
    assert weighted.edges_[0].tolist() == Histogram().fit(x).edges_[0].tolist()


def test_counts_mixed_with_edges_are_named():
    with pytest.raises(ValueError, match="a number for every column or edges for every column"):
        Histogram([3, [-9, 0, 9]]).fit(np.eye(2))


def test_the_outlier_threshold_leaves_out_each_row_and_its_copies():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(99, 2))[np.r_[:99, :5]]
    density = Histogram(5, bounds=(-4, 4), alpha=0.5)
    left_out = [density.fit(X[(row != X).any(axis=1)]).score_samples([row])[0] for row in X[:99]]
    detector = OutlierDetector(density, contamination=0.2).fit(X)
    assert detector.offset_ == pytest.approx(np.sort(left_out)[19], rel=1e-12)
