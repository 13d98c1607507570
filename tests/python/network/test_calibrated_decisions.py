"""A fitted network's decisions, against the errors that they make on new rows."""

import io
import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal

import patrec
import patrec.dask
from patrec import BayesianNetwork

ECHOES = [f"echo {i}" for i in range(5)]


def naive_network(kind="gaussian", **options):
    net = BayesianNetwork(**options)
    net.add("ill", [0, 1])
    for name in ECHOES:
        if kind == "gaussian":
            net.add_gaussian(name, ["ill"])
        elif kind == "density":
            net.add_density(name, ["ill"], patrec.KernelDensity())
        else:
            net.add(name, [0, 1], ["ill"])
    return net


def echoes(rows, seed, kind="gaussian", gaps=0.0):
    """Five readings of one signal, which a naive network counts five times."""
    rng = default_rng(seed)
    ill = rng.random(rows) < 0.4
    readings = (ill + rng.normal(size=rows))[:, None] + rng.normal(0, 0.2, (rows, 5))
    readings = (readings > 0.5).astype(float) if kind == "discrete" else readings
    return np.c_[ill, np.where(rng.random((rows, 5)) < gaps, np.nan, readings)]


def shortfall(net, rows):
    decision = net.decide("ill", rows)
    return np.mean(decision.label != rows[:, 0]) - decision.risk.mean()


def own_posterior(net, rows):
    return net.marginals_batch(np.c_[np.full(len(rows), np.nan), rows[:, 1:]], "ill")["ill"]


def reloaded(net):
    file = io.BytesIO()
    patrec.save(net, file)
    return patrec.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("kind", ["gaussian", "density", "discrete"])
def test_the_risk_holds_however_much_a_case_observes(kind, gaps):
    net = naive_network(kind).fit(echoes(2000, 0, kind, gaps))
    for hidden in [0, 0.5, 0.8]:
        assert abs(shortfall(net, echoes(6000, 1, kind, hidden))) < 0.04
    net.set_params(calibration=None)
    assert shortfall(net, echoes(6000, 1, kind)) > 0.12


def in_batches(net, rows):
    for batch in np.array_split(rows, 7):
        net.partial_fit(batch)
    return net


WAYS = {
    "a table larger than the sample": lambda rows: naive_network().fit(rows),
    "batches": lambda rows: in_batches(naive_network(), rows),
    "dask": lambda rows: patrec.dask.fit(naive_network(), da.from_array(rows, chunks=(3000, 6))),
    "a few rows after a load": lambda rows: reloaded(naive_network().fit(rows[5:])).partial_fit(rows[:5]),
    "most rows after a load": lambda rows: reloaded(naive_network().fit(rows[:9])).partial_fit(rows[9:]),
    "weights": lambda rows: naive_network().fit(rows[:3000], sample_weight=1 + np.arange(3000) % 50),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_to_fit_is_tried(way):
    assert abs(shortfall(WAYS[way](echoes(10_000, 0)), echoes(6000, 1))) < 0.04


def test_a_table_of_counts_is_tried_as_its_rows_are():
    cells, counts = np.unique(echoes(5000, 0, "discrete"), axis=0, return_counts=True)
    net = naive_network("discrete").fit(cells, sample_weight=counts)
    assert abs(shortfall(net, echoes(6000, 1, "discrete"))) < 0.04


@pytest.mark.parametrize("copies", [1, 3])
def test_a_table_that_was_learned_by_heart_does_not_vouch_for_itself(copies):
    net = BayesianNetwork.from_variables(
        [{"name": "ill", "states": [0, 1], "parents": ECHOES}]
        + [{"name": name, "states": range(6)} for name in ECHOES[:2]]
        + [{"name": name, "states": range(8)} for name in ECHOES[2:]]
    )
    rows = default_rng(0).integers([2, 6, 6, 8, 8, 8], size=(600, 6)).astype(float)
    net.fit(np.repeat(rows, copies, axis=0))
    assert own_posterior(net, rows).max(axis=1).mean() > 0.9
    assert net.decide("ill", rows).risk.mean() > 0.4


def test_a_network_that_rows_bear_out_keeps_its_word():
    rng = default_rng(0)
    ill = rng.random(3000) < 0.4
    rows = np.c_[ill, ill[:, None] + rng.normal(size=(3000, 5))]
    net = naive_network().fit(rows)
    assert_allclose(net.decide("ill", rows).posterior, own_posterior(net, rows), atol=1e-12)


def test_a_few_rows_vouch_for_nothing_and_do_not_overrule_given_tables():
    rows = np.array([[0, 0, 0, 0, 0, 0], [1, 1, 1, 1, 1, 1]] * 3, float)
    net = naive_network("discrete").fit(rows)
    assert net.decide("ill", rows).risk.min() > 0.02
    net.set_table("ill", [0.5, 0.5])
    net.set_params(sample_size=1000).partial_fit(rows)
    assert_allclose(net.decide("ill", rows).posterior, own_posterior(net, rows), atol=1e-12)


def test_a_very_rare_state_is_calibrated_and_still_decided():
    def table(ill, seed):
        rng = default_rng(seed)
        return np.c_[ill, (5 * ill + rng.normal(size=len(ill)))[:, None] + rng.normal(0, 0.2, (len(ill), 5))]

    net = naive_network().fit(table(np.arange(200_000) % 4000 == 1, 0))
    well = table(np.zeros(50_000), 2)
    assert net.decide("ill", table(np.ones(500), 1)).label.mean() > 0.6
    assert net.decide("ill", well).label.sum() < 8 < 40 < np.sum(own_posterior(net, well)[:, 1] > 0.5)


def test_a_state_that_the_sample_lacks_keeps_its_posterior_and_the_others_are_calibrated():
    def table(rows, seed):
        cells = np.c_[echoes(rows, seed), np.zeros((rows, 8))]
        cells[::1500, :6] = 2
        cells[::1500, 1:6] += 8 + default_rng(seed).normal(size=cells[::1500, 1:6].shape)
        return cells

    net = BayesianNetwork()
    net.add("ill", [0, 1, 2])
    for name in ECHOES:
        net.add_gaussian(name, ["ill"])
    for flag in range(8):
        net.add(f"never raised {flag}", [0, 1])
    net.fit(table(30_000, 0))
    rows = table(6000, 1)
    assert abs(shortfall(net, rows)) < 0.04
    assert_allclose(
        reloaded(net).decide("ill", rows).posterior[:, 2], own_posterior(net, rows)[:, 2], atol=1e-12
    )


def test_a_few_labels_among_many_rows_are_all_tried():
    rows = echoes(10_000, 0)
    rows[40:, 0] = np.nan
    assert shortfall(naive_network(tol=1e-3).fit(rows), echoes(4000, 1)) < 0.08


def test_a_few_rows_after_a_load_do_not_overrule_many():
    rng = default_rng(0)
    ill = rng.random(5000) < 0.1
    rows = np.c_[ill, ill[:, None] + rng.normal(size=(5000, 5))]
    net = reloaded(naive_network().fit(rows)).partial_fit(rows[ill][:30])
    assert_allclose(net.decide("ill", rows).posterior, own_posterior(net, rows), atol=1e-12)


def test_the_search_for_arcs_is_held_out_too():
    rows = default_rng(0).integers(2, size=(80, 100)).astype(float)
    net = patrec.learn_network(rows, method="chow-liu")
    assert net.decide("x0", rows).risk.mean() > 0.39


def test_the_order_of_the_rows_changes_nothing():
    rows, cases = echoes(600, 0), echoes(100, 1, gaps=0.5)
    first, second = (naive_network().fit(given).decide("ill", cases) for given in (rows, rows[::-1]))
    assert_allclose(first.posterior, second.posterior, atol=1e-9)


def test_a_network_inside_a_classifier_is_not_tried():
    rows = echoes(400, 0)
    model = patrec.BayesClassifier(naive_network()).fit(rows, np.arange(400) % 2)
    net = model.densities_[0]
    assert_allclose(net.decide("ill", rows).posterior, own_posterior(net, rows), atol=1e-12)


def test_an_impossible_case_is_named():
    net = naive_network("discrete", alpha=0).fit([[0.0] * 6, [1.0] * 6])
    with pytest.raises(patrec.ImpossibleEvidenceError, match="row 0; score_samples"):
        net.decide("ill", [[0.0, 0, 1, 0, 0, 0]])


def test_an_edit_ends_the_calibration_and_queries_never_had_it():
    rows = echoes(500, 0)
    net = naive_network().fit(rows)
    assert_array_equal(
        own_posterior(net, rows), own_posterior(naive_network(calibration=None).fit(rows), rows)
    )
    net.set_table("ill", [0.5, 0.5])
    assert_allclose(net.decide("ill", rows).posterior, own_posterior(net, rows), atol=1e-12)


def test_priors_reweigh_the_calibrated_posterior():
    rows = echoes(500, 0)
    net = naive_network().fit(rows)
    odds = [np.divide(*net.decide("ill", rows, priors=[p, 1 - p]).posterior.T) for p in (0.5, 0.8)]
    assert_allclose(odds[1], 4 * odds[0])


def test_the_file_holds_the_calibration_and_no_row():
    rows = echoes(500, 0)
    net, cases = naive_network().fit(rows), echoes(200, 1, gaps=0.4)
    stored = pickle.dumps(net)
    assert sum(value.tobytes() in stored for value in rows[:, 1]) <= 2  # The least and the greatest.
    for copy in [pickle.loads(stored), reloaded(net)]:
        assert_array_equal(copy.decide("ill", cases).posterior, net.decide("ill", cases).posterior)


def test_a_temperature_is_refused():
    with pytest.raises(ValueError, match="calibration must be 'auto' or None"):
        naive_network(calibration="temperature").fit(echoes(50, 0))
