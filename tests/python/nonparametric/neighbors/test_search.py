"""Both algorithms against a direct sort of all distances."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import patrec
from patrec import KDTree, NearestNeighbors
from support.neighbors import assert_finds_true_neighbors, both_algorithms, direct_sort


def awkward_rows(rng, n, d):
    """Rows on which a tree's pruning or a single-precision filter could go wrong."""
    X = rng.normal(size=(n, d))
    kind = rng.integers(6)
    if kind == 1:
        return np.round(X)
    if kind == 2:
        return X * 10.0 ** rng.integers(-6, 7, size=d)
    if kind == 3:
        return X + 1e7 * rng.integers(3, size=(n, 1))
    if kind == 4:
        return X[rng.integers(min(n, 5), size=n)]
    if kind == 5:
        return X * np.where(rng.random((n, 1)) < 0.02, 1e25, 1)
    return X


@both_algorithms
@pytest.mark.parametrize("p", [1, 2, np.inf])
def test_random_shapes_match_a_direct_sort(algorithm, p):
    rng = np.random.default_rng(0)
    for _ in range(80):
        n, queries = int(2 ** rng.uniform(0, 11)), int(2 ** rng.uniform(0, 6))
        X = awkward_rows(rng, n + queries, rng.choice([1, 2, 3, 7, 16, 33]))
        k = int((n + 1) ** rng.random())
        model = NearestNeighbors(algorithm=algorithm, p=p).fit(X[:n])
        distances, rows = model.kneighbors(X[n:], k)
        # Column by column, so that the sums round as the library's do.
        keys = np.zeros((queries, n))
        for gap in np.abs(X[n:, None] - X[:n]).transpose(2, 0, 1):
            keys = np.maximum(keys, gap) if p == np.inf else keys + gap**p
        expected_keys, expected_rows = direct_sort(keys, k)
        assert_array_equal(rows, expected_rows)
        assert_array_equal(distances, np.sqrt(expected_keys) if p == 2 else expected_keys)


def wide_rows_near_a_subspace(rng, n, rank=12):
    return rng.normal(size=(n, rank)) @ rng.normal(size=(rank, 173)) + 0.3 * rng.normal(size=(n, 173))


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X,
        lambda X: X + 1e9,
        lambda X: X * 1e-120,
        lambda X: np.round(X / 8),
        lambda X: X[np.arange(len(X)) % 7],
        lambda X: X[:, np.arange(173) % 9],
        lambda X: X * np.where(np.arange(len(X)) % 401 == 200, 1e18, 1)[:, None],
        np.zeros_like,
    ],
    ids=["plain", "shifted", "tiny", "ties", "seven rows", "low rank", "outliers", "constant"],
)
def test_sketches_of_wide_rows_lose_no_neighbor(change):
    X = change(wide_rows_near_a_subspace(np.random.default_rng(0), 4250))
    rows, queries = X[:4203], X[4203:]
    model = NearestNeighbors(algorithm="brute").fit(rows)
    distances = cdist(queries, rows)
    for count, k in [(47, 5), (1, 3), (7, 200)]:
        assert_allclose(
            model.kneighbors(queries[:count], k)[0], np.sort(distances[:count])[:, :k], rtol=1e-13
        )
    # A tree measures without any filter, so it gives the ties and the rim of a radius exactly.
    tree = NearestNeighbors(algorithm="kd_tree").fit(rows)
    assert_array_equal(model.kneighbors(queries), tree.kneighbors(queries))
    radii = tree.kneighbors(queries, 9)[0][:, -1]
    assert (
        model.radius_neighbors_graph(queries, radii) != tree.radius_neighbors_graph(queries, radii)
    ).nnz == 0


def test_queries_far_outside_sketched_rows():
    rng = np.random.default_rng(1)
    X = wide_rows_near_a_subspace(rng, 4100)
    queries = rng.normal(size=(40, 173)) * 10.0 ** np.arange(0, 80, 2)[:, None]
    found = [NearestNeighbors(algorithm=name).fit(X).kneighbors(queries) for name in ("brute", "kd_tree")]
    assert_array_equal(*found)


@both_algorithms
def test_rows_far_from_the_origin(algorithm):
    line = 1e9 + np.array([[0.0], [1], [2]])
    assert_array_equal(
        NearestNeighbors(algorithm=algorithm).fit(line).kneighbors([[1e9 + 1.9]], 3)[1], [[2, 1, 0]]
    )
    X = np.random.default_rng(4).normal(size=(1100, 16)) + 1e8
    assert_finds_true_neighbors(X[:1000], X[1000:], 5, algorithm)


@both_algorithms
@pytest.mark.parametrize("scale", [2.0**-900, 2.0**900])
def test_squares_neither_overflow_nor_underflow(algorithm, scale):
    X = np.random.default_rng(5).normal(size=(220, 3))
    distances, rows = NearestNeighbors(algorithm=algorithm).fit(X[:200] * scale).kneighbors(X[200:] * scale)
    expected = direct_sort(cdist(X[200:], X[:200]), 5)
    assert_array_equal(rows, expected[1])
    assert_allclose(distances / scale, expected[0], rtol=1e-14)


def test_the_filter_keeps_neighbors_that_single_precision_cannot_tell_apart():
    rng = np.random.default_rng(6)
    directions = rng.normal(size=(3000, 200))
    shell = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    assert_finds_true_neighbors(shell * (1 + 1e-9 * rng.random((3000, 1))), 1e-9 * shell[:20], 5, "brute")


@both_algorithms
def test_a_distant_query_among_near_ones(algorithm):
    X = np.random.default_rng(7).normal(size=(300, 3))
    model = NearestNeighbors(algorithm=algorithm).fit(X)
    distances, rows = model.kneighbors([[1e40, 0, 0], [1e300, 0, 0], *X[:20]], 2)
    assert_array_equal(distances[:2], [[1e40, 1e40], [np.inf, np.inf]])
    assert_array_equal(rows[:, 0], [0, 0, *range(20)])


@both_algorithms
@pytest.mark.parametrize("p", [1, 2, 3, 4, np.inf])
def test_ties_on_a_grid_go_to_the_lower_row(algorithm, p):
    grid = np.random.default_rng(8).permutation(np.indices((6, 6, 6)).reshape(3, -1).T)
    assert_finds_true_neighbors(grid, grid, 30, algorithm, p)


@both_algorithms
def test_training_rows_are_left_out_of_their_own_answers(algorithm):
    X = np.random.default_rng(9).integers(3, size=(200, 2))
    all_distances = cdist(X, X)
    np.fill_diagonal(all_distances, np.inf)
    model = NearestNeighbors(algorithm=algorithm, radius=1).fit(X)
    assert_array_equal(model.kneighbors(), direct_sort(all_distances, 5))
    for rows, distances in zip(model.radius_neighbors(return_distance=False), all_distances, strict=True):
        assert_array_equal(rows, np.flatnonzero(distances <= 1))


@both_algorithms
@pytest.mark.parametrize("p", [1, 1.5, 2, 3, np.inf])
def test_a_radius_includes_its_rim(algorithm, p):
    X = np.random.default_rng(10).normal(size=(900, 3))
    model = NearestNeighbors(algorithm=algorithm, p=p).fit(X)
    all_distances, all_rows = model.kneighbors(X[:8] + 0.1, 900)
    for count in [1, 17, 300, 900]:
        radius = all_distances[0, count - 1]
        distances, rows = model.radius_neighbors(X[:8] + 0.1, radius, sort_results=True)
        unsorted = model.radius_neighbors(X[:8] + 0.1, radius, return_distance=False)
        for query, inside in enumerate(all_distances <= radius):
            assert_array_equal(distances[query], all_distances[query, inside])
            assert_array_equal(rows[query], all_rows[query, inside])
            assert_array_equal(unsorted[query], np.sort(rows[query]))


def test_many_queries_in_several_batches_keep_their_order():
    rng = np.random.default_rng(11)
    X = rng.random((40_000, 2))
    picked = rng.integers(len(X), size=300_000)
    tree = KDTree(X)
    assert_array_equal(tree.query(X[picked], return_distance=False)[:, 0], picked)
    radii = np.where(picked == picked[-1], 2.0, 0.0)
    assert_array_equal(tree.query_radius(X[picked], radii, count_only=True), np.where(radii, len(X), 1))


def test_a_table_of_duplicates():
    X = np.repeat([[0.0, 0], [1, 1]], 100_000, axis=0)
    rows = KDTree(X).query(X[::2] + 0.25, 3, return_distance=False)
    assert_array_equal(rows, np.repeat([[0, 1, 2], [100_000, 100_001, 100_002]], 50_000, axis=0))


def test_the_automatic_choice_follows_the_data_and_not_its_width():
    rng = np.random.default_rng(12)
    plane = rng.normal(size=(10_000, 2)) @ rng.normal(size=(2, 60))
    assert NearestNeighbors().fit(plane).algorithm_ == "kd_tree"
    assert NearestNeighbors().fit(rng.normal(size=(10_000, 3))).algorithm_ == "kd_tree"
    assert NearestNeighbors().fit(rng.normal(size=(10_000, 60))).algorithm_ == "brute"
    cloud = rng.normal(size=(10_030, 14))
    assert NearestNeighbors().fit(cloud).algorithm_ == "brute"
    assert_finds_true_neighbors(cloud[30:], cloud[:30], 5, "auto")


def test_rows_of_weight_zero_are_never_found_and_the_others_keep_their_numbers():
    model = NearestNeighbors(n_neighbors=2).fit([[0], [1], [2], [4]], sample_weight=[1, 0, 3, 1])
    assert_array_equal(model.kneighbors([[1.1]], return_distance=False), [[2, 0]])
    assert_array_equal(model.kneighbors_graph([[1.1]]).toarray(), [[1, 0, 1, 0]])


@both_algorithms
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_cell_is_named(algorithm, value):
    X = np.random.default_rng(13).normal(size=(500, 3))
    model = NearestNeighbors(algorithm=algorithm).fit(X)
    X[317, 1] = value
    for call in [model.fit, model.kneighbors, model.radius_neighbors, KDTree]:
        with pytest.raises(ValueError, match="row 317"):
            call(X)


@pytest.mark.parametrize("weights", [None, [1, 2, 3, 4]])
def test_a_tree_goes_through_a_model_file(tmp_path, weights):
    X = np.random.default_rng(0).normal(size=(4, 2))
    tree = KDTree(X, sample_weight=weights, p=1)
    patrec.save(tree, tmp_path / "tree")
    loaded = patrec.load(tmp_path / "tree")
    assert_array_equal(loaded.query(X, 3), tree.query(X, 3))
    assert_array_equal(loaded.kernel_density(X, 1), tree.kernel_density(X, 1))


def test_kernel_sums_refuse_a_metric_that_has_no_window():
    with pytest.raises(ValueError, match="this tree has 'minkowski'"):
        KDTree(np.eye(3), p=3).kernel_density(np.eye(3), 1)


def test_more_neighbors_than_rows():
    model = NearestNeighbors().fit(np.eye(4))
    with pytest.raises(ValueError, match=r"n_neighbors = 5 .* \(n_samples = 4\)"):
        model.kneighbors(np.eye(4))
    with pytest.raises(ValueError, match="other indexed rows"):
        model.kneighbors(n_neighbors=4)
    with pytest.raises(ValueError, match="lower it"):
        model.kneighbors(np.eye(4), 10**15)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_neighbors": 0}, "n_neighbors must be at least 1"),
        ({"radius": -1}, "radius must be at least 0"),
        ({"p": 0.5}, "p must be at least 1"),
        ({"metric": "yule"}, "metric must be.*for another metric"),
        ({"metric": np.hypot}, "metric cannot be"),
        ({"algorithm": "fast"}, "algorithm must be"),
        ({"metric": "mahalanobis"}, "needs either the covariance or its inverse"),
        ({"metric": "mahalanobis", "metric_params": {"V": np.eye(3)}}, r"shape \(2, 2\)"),
        ({"metric": "mahalanobis", "metric_params": {"V": np.ones((2, 2))}}, "positive definite"),
        ({"metric": "mahalanobis", "metric_params": {"VI": -np.eye(2)}}, "positive semi-definite"),
        ({"metric_params": {"q": [1, 2]}}, "got 'q'"),
    ],
)
def test_impossible_arguments_are_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        NearestNeighbors(**arguments).fit(np.eye(2))
