import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import neighbors
from sklearn.model_selection import cross_val_score

from patrec import KNeighborsClassifier
from support.data import split

each_vote = pytest.mark.parametrize("weights", ["uniform", "distance"])


def overlapping_classes(n, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n)
    return rng.normal(size=(n, 2)) + y[:, None], y


@pytest.mark.parametrize(
    ("name", "errors"), [("vowel", 202), ("waveform", 125), ("synth", 150), ("zip", 113)]
)
def test_known_error_counts_of_the_nearest_neighbor_rule(name, errors):
    X, y, X_test, y_test = split(name)
    assert np.sum(KNeighborsClassifier(1).fit(X, y).predict(X_test) != y_test) == errors


def test_the_error_lies_within_cover_and_harts_bounds_and_falls_with_k():
    bayes_error = 0.239750
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=60_000)
    X = rng.normal(y, np.sqrt(0.5))[:, None]
    errors = [
        1 - KNeighborsClassifier(k).fit(X[:30_000], y[:30_000]).score(X[30_000:], y[30_000:])
        for k in (1, 5, 25, 201)
    ]
    assert bayes_error < errors[0] < bayes_error * (2 - 2 * bayes_error)
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] == pytest.approx(bayes_error, abs=0.008)


@each_vote
@pytest.mark.parametrize("k", [1, 2, 5, 11])
def test_tree_and_brute_force_agree_on_a_grid(k, weights):
    grid = np.indices((4, 4, 4)).reshape(3, -1).T
    y = np.random.default_rng(1).integers(3, size=64)
    queries = np.r_[grid, grid + 0.5]
    tree, brute = (
        KNeighborsClassifier(k, weights=weights, algorithm=name).fit(grid, y) for name in ("kd_tree", "brute")
    )
    assert_array_equal(tree.predict_proba(queries), brute.predict_proba(queries))
    assert_array_equal(tree.predict(queries), brute.predict(queries))


def test_a_tied_vote_goes_to_the_first_class():
    classifier = KNeighborsClassifier(2).fit([[0], [1], [5], [6], [7]], list("babbb"))
    assert classifier.predict([[0]]) == ["a"]


def test_only_coinciding_neighbors_vote_by_distance():
    classifier = KNeighborsClassifier(4, weights="distance").fit([[0], [0], [0], [1e-9]], [0, 1, 1, 2])
    assert_allclose(classifier.predict_proba([[0]]), [[1 / 3, 2 / 3, 0]])


@each_vote
@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
def test_quarter_weights_act_as_repeated_rows_under_four_times_k(algorithm, weights):
    X, y = overlapping_classes(500, 2)
    counts = np.random.default_rng(3).integers(7, size=400)
    weighted = KNeighborsClassifier(30, weights=weights, algorithm=algorithm).fit(
        X[:400], y[:400], counts / 4
    )
    repeated = KNeighborsClassifier(120, weights=weights).fit(
        X[:400].repeat(counts, 0), y[:400].repeat(counts)
    )
    assert_allclose(weighted.predict_proba(X[400:]), repeated.predict_proba(X[400:]), atol=1e-13)


@pytest.mark.parametrize("k", [1, 5, "auto"])
def test_weights_that_sum_to_one_count_as_their_effective_size(k):
    X, y = overlapping_classes(50, 4)

    def posteriors(weights):
        return KNeighborsClassifier(k).fit(X, y, weights).predict_proba(X + 0.1)

    assert_allclose(posteriors(np.full(50, 1 / 50)), posteriors(None), atol=1e-14)
    shares = np.random.default_rng(0).dirichlet(np.full(50, 3))
    assert_allclose(posteriors(shares), posteriors(shares / (shares @ shares)), atol=1e-12)


def test_rows_that_fall_short_of_k_are_named():
    X, y = overlapping_classes(50, 4)
    with pytest.raises(ValueError, match="scale the weights"):
        KNeighborsClassifier().fit(X, y, np.r_[1, np.full(49, 1e-3)]).predict(X)
    with pytest.raises(ValueError, match="n_neighbors = 51 .*n_samples = 50"):
        KNeighborsClassifier(51).fit(X, y).predict(X)


def relative_closeness(distances):
    return np.exp(-distances / distances.max(axis=1, keepdims=True))


def test_a_function_of_the_distances_gives_the_votes():
    X, y = overlapping_classes(600, 8)
    ours = KNeighborsClassifier(7, weights=relative_closeness).fit(X[:300], y[:300])
    theirs = neighbors.KNeighborsClassifier(7, weights=relative_closeness).fit(X[:300], y[:300])
    for queries in (X[300:], X[300:301], None):
        assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries), atol=1e-14)
    assert_array_equal(pickle.loads(pickle.dumps(ours)).predict_proba(X), ours.predict_proba(X))


def test_a_vote_function_combines_with_sample_weights():
    X, y = overlapping_classes(200, 9)
    mass = np.random.default_rng(0).integers(1, 9, size=200) / 4
    given, built_in = (KNeighborsClassifier(weights=w).fit(X, y, mass) for w in (np.reciprocal, "distance"))
    assert_allclose(given.predict_proba(X + 0.1), built_in.predict_proba(X + 0.1), atol=1e-14)


@each_vote
def test_precomputed_distances_act_as_their_metric(weights):
    X, y = overlapping_classes(150, 12)
    distances, mass = cdist(X, X[:100], "cityblock"), np.random.default_rng(0).integers(4, size=100)
    np.fill_diagonal(distances, 1e-16)
    arguments = {"weights": weights, "calibration": "temperature"}
    given = KNeighborsClassifier("auto", metric="precomputed", **arguments).fit(
        distances[:100], y[:100], mass
    )
    direct = KNeighborsClassifier("auto", p=1, **arguments).fit(X[:100], y[:100], mass)
    given = pickle.loads(pickle.dumps(given))
    assert_array_equal(given.predict_proba(distances[100:]), direct.predict_proba(X[100:]))
    assert_array_equal(given.predict_proba(None), direct.predict_proba(None))
    assert_array_equal(given.kneighbors(distances[-1:]), direct.kneighbors(X[-1:]))
    assert_array_equal(given.kneighbors(), direct.kneighbors())


def test_precomputed_distances_are_cross_validated_and_checked():
    X, y = overlapping_classes(60, 13)
    given = KNeighborsClassifier(metric="precomputed")
    assert_array_equal(cross_val_score(given, cdist(X, X), y), cross_val_score(KNeighborsClassifier(), X, y))
    with pytest.raises(ValueError, match="square"):
        given.fit(np.abs(X), y)
    with pytest.raises(ValueError, match="Negative values"):
        given.fit(-cdist(X, X), y)


def test_no_votes_leave_the_priors():
    classifier = KNeighborsClassifier(1, weights=lambda d: d < 1).fit([[0], [1], [2], [3]], [0, 1, 1, 1])
    assert_allclose(classifier.predict_proba([[0], [9]]), [[1, 0], [0.25, 0.75]])


@pytest.mark.parametrize(
    ("k", "function", "message"),
    [(3, np.negative, "not negative"), (3, np.ravel, "a vote for each"), ("auto", np.exp, "'auto' needs")],
)
def test_unusable_vote_functions_are_named(k, function, message):
    X, y = overlapping_classes(20, 10)
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(k, weights=function).fit(X, y).predict(X)


def test_k_and_the_votes_change_without_a_refit():
    X, y = overlapping_classes(100, 11)
    classifier = KNeighborsClassifier("auto").fit(X, y)
    for k, weights in [(30, "uniform"), (30, "distance"), (4, relative_closeness), (1, None)]:
        refitted = KNeighborsClassifier(k, weights=weights).fit(X, y)
        classifier.set_params(n_neighbors=k, weights=weights)
        assert_array_equal(classifier.predict_proba(X + 0.1), refitted.predict_proba(X + 0.1))
    with pytest.raises(ValueError, match="call fit again"):
        classifier.set_params(n_neighbors="auto").predict(X)
    assert classifier.fit(X, y).leave_one_out_errors_.size == 30


@each_vote
@pytest.mark.parametrize("is_weighted", [False, True])
def test_leave_one_out_errors_equal_those_of_refitting(weights, is_weighted):
    X, y = overlapping_classes(70, 5)
    X[:15] = X[15:30]
    mass = np.random.default_rng(6).integers(1, 9, size=70) / 4 if is_weighted else np.ones(70)
    expected = np.zeros(9)
    for row, label, weight in zip(X, y, mass, strict=True):
        others = (row != X).any(axis=1)
        for k in range(1, 10):
            refitted = KNeighborsClassifier(k, weights=weights).fit(X[others], y[others], mass[others])
            expected[k - 1] += weight * (refitted.predict([row])[0] != label) / mass.sum()
    chosen = KNeighborsClassifier("auto", weights=weights, max_neighbors=9).fit(X, y, mass)
    assert_allclose(chosen.leave_one_out_errors_, expected, rtol=1e-12)
    assert chosen.n_neighbors_ == np.argmin(expected.round(12)) + 1
    fixed = KNeighborsClassifier(chosen.n_neighbors_, weights=weights).fit(X, y, mass)
    assert_array_equal(chosen.predict_proba(X + 0.1), fixed.predict_proba(X + 0.1))


def test_k_is_chosen_quickly_among_heavy_duplicates():
    X = np.arange(200_000)[:, None] % 4
    classifier = KNeighborsClassifier("auto").fit(X + (X > 1), X[:, 0] // 2)
    assert classifier.n_neighbors_ == 1
    assert not classifier.leave_one_out_errors_.any()


def test_priors_loss_and_rejection_act_on_the_votes():
    X, y = overlapping_classes(400, 7)
    classifier = KNeighborsClassifier(9, calibration=None).fit(X[:300], y[:300])
    votes = np.eye(3)[y[classifier.kneighbors(X[300:], return_distance=False)]].sum(axis=1)
    priors, loss = np.array([0.7, 0.2, 0.1]), np.array([[0, 1, 2], [3, 0, 1], [7, 2, 0]])
    posterior = votes * priors / np.bincount(y[:300])
    posterior /= posterior.sum(axis=1, keepdims=True)
    decision = classifier.decide(X[300:], priors=priors, loss=loss, reject_threshold=0.3)
    assert_allclose(decision.posterior, posterior, atol=1e-14)
    assert_array_equal(decision.label, np.argmin(posterior @ loss, axis=1))
    assert_array_equal(decision.rejected, 1 - posterior.max(axis=1) > 0.3)


def test_a_group_pools_its_votes():
    classifier = KNeighborsClassifier(2, calibration=None).fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    assert_allclose(classifier.decide([[0], [0], [3]], groups=[7, 7, 7]).posterior, [[2 / 3, 1 / 3]])


def test_weights_that_leave_one_voter_draw_a_warning():
    X, y = np.arange(6.0)[:, None], [0, 1, 0, 1, 0, 1]
    with pytest.warns(UserWarning, match="only the nearest row votes"):
        model = KNeighborsClassifier(3).fit(X, y, sample_weight=np.full(6, 250))
    assert_array_equal(model.predict(X), y)


@pytest.mark.parametrize("k", [3, 4, 10])
def test_shares_of_votes_meet_their_thresholds_exactly(k):
    for votes in range(1, k):
        model = KNeighborsClassifier(k).fit(np.arange(k)[:, None], np.arange(k) < votes)
        assert model.predict_proba([[0]]).tolist() == [[(k - votes) / k, votes / k]]
