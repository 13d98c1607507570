"""Dask fits equal fits in memory."""

import os
import warnings

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix

import patrec
import patrec.dask
from support.promises import each_entry, fitted, outputs, rows_for

UNEVEN = (1, 100, 0, 2, 137)


def three_clusters(n_rows=3000):
    rng = np.random.default_rng(0)
    y = np.sort(rng.integers(3, size=n_rows))
    return rng.normal(size=(n_rows, 2)) + 3.0 * np.eye(3, 2)[y] + 1e6, y


def mixture(**arguments):
    start = {
        "weights_init": [0.3, 0.3, 0.4],
        "means_init": 2.0 * np.eye(3, 2) + 1e6,
        "precisions_init": [np.eye(2)] * 3,
    }
    return patrec.GaussianMixture(3, **start, **arguments)


def needs_all_the_rows(entry):
    """Dask can find the box of a noise component before the fit, as a stream cannot."""
    model = entry.make()
    return isinstance(model, patrec.KNeighborsClassifier) or not (
        entry.in_parts or getattr(model, "noise", False)
    )


def fits_in_parts(entry):
    return hasattr(entry.make(), "partial_fit") and not needs_all_the_rows(entry)


@each_entry(fits_in_parts)
def test_every_incremental_estimator_equals_its_fit_in_memory(entry):
    X, y = rows_for(entry)
    order = np.argsort(y, kind="stable")  # so that most parts lack a class
    X, y, weights = X[order], y[order], np.random.default_rng(0).integers(0, 3, len(y))

    def make():
        return entry.make_for_weights(X, y) if entry.make_for_weights else entry.make()

    model = patrec.dask.fit(
        make(), da.from_array(X, chunks=(UNEVEN, 3)), da.from_array(y, chunks=50), weights
    )
    assert_allclose(outputs(model, X), outputs(fitted(entry, X, y, weights, make()), X), rtol=1e-7, atol=1e-7)


@each_entry(needs_all_the_rows)
def test_settings_that_need_all_the_rows_say_so(entry):
    X, y = rows_for(entry)
    with pytest.raises(ValueError, match="all the rows"):
        patrec.dask.fit(entry.make(), da.from_array(X), y)


@each_entry(lambda entry: entry.sklearn_checks and entry.name != "NearestNeighbors")
def test_lazy_predictions_equal_eager_ones(entry):
    X, y = rows_for(entry)
    model = fitted(entry, X, y)
    methods = [
        name for name in ("predict", "predict_proba", "score_samples", "transform") if hasattr(model, name)
    ]
    assert methods
    for method in methods:
        lazy = patrec.dask.predict(model, da.from_array(X, chunks=(UNEVEN, 3)), method)
        assert lazy.shape == getattr(model, method)(X).shape
        assert_allclose(lazy.compute(), getattr(model, method)(X), rtol=1e-6, atol=1e-9)


def test_frames_with_text_whose_categories_differ_by_partition():
    X, y = three_clusters(300)
    table = pd.DataFrame(
        {
            "size": X[:, 0],
            "town": np.array(["p", "q", "r", None])[y + np.arange(300) % 2],
            "kind": np.array(list("cba"))[y],
        }
    )
    table.index += 1000
    lazy = dd.from_pandas(table, npartitions=7)
    model = patrec.dask.fit(patrec.NaiveBayes(), lazy[["size", "town"]], lazy["kind"])
    expected = patrec.NaiveBayes().fit(table[["size", "town"]], table["kind"])
    posteriors = patrec.dask.predict(model, lazy[["town", "size"]], "predict_proba").compute()
    assert (posteriors.columns.tolist(), posteriors.index.tolist()) == (list("abc"), table.index.tolist())
    assert_allclose(posteriors, expected.predict_proba(table[["size", "town"]]), atol=1e-9)
    assert_array_equal(
        patrec.dask.predict(model, lazy[["size", "town"]]).compute(),
        expected.predict(table[["size", "town"]]),
    )


def test_rows_of_unknown_number_are_aligned_with_their_labels():
    X, y = three_clusters(300)
    kept = np.arange(300) % 3 > 0
    rows = da.from_array(X, chunks=70)[da.from_array(kept, chunks=70)]
    model = patrec.dask.fit(patrec.GaussianNB(), rows, dd.from_pandas(pd.Series(y[kept]), npartitions=3))
    assert_allclose(model.var_, patrec.GaussianNB().fit(X[kept], y[kept]).var_, rtol=1e-8)


def test_labels_whose_index_is_in_another_order_are_refused():
    X, y = three_clusters(300)
    table = pd.DataFrame(X, columns=["u", "v"]).assign(label=y).sample(frac=1, random_state=0)
    rows = dd.from_pandas(table[["u", "v"]], npartitions=4)
    for labels in (table["label"], dd.from_pandas(table["label"], npartitions=3, sort=False)):
        with pytest.raises(ValueError, match="X and y have different indexes"):
            patrec.dask.fit(patrec.GaussianNB(), rows, labels)
    model = patrec.dask.fit(patrec.GaussianNB(), rows, table["label"].sort_index())
    assert_allclose(model.theta_, patrec.GaussianNB().fit(X, y).theta_, rtol=1e-14)
    with pytest.raises(ValueError, match="continuous"):
        patrec.dask.fit(patrec.GaussianNB(), da.from_array(X), X[:, 0])


@pytest.mark.parametrize("n_files", [3, 4, 7])
def test_parquet_files_hold_their_own_labels_and_weights(n_files, tmp_path):
    X, y = three_clusters(140)
    table = pd.DataFrame(X, columns=["u", "v"]).assign(label=y, weight=1 + np.arange(140) % 3)
    dd.from_pandas(table, npartitions=n_files).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    model = patrec.dask.fit(patrec.GaussianNB(), lazy[["u", "v"]], lazy["label"], lazy["weight"])
    assert_allclose(model.theta_, patrec.GaussianNB().fit(X, y, table["weight"]).theta_, rtol=1e-14)
    assert_array_equal(
        patrec.dask.predict(model, lazy[["v", "u"]]).compute(), model.predict(table[["u", "v"]])
    )


def test_masked_labels_are_refused():
    X, y = three_clusters(300)
    masked = np.ma.masked_equal(y, 2)
    for labels in (masked, list(masked), da.ma.masked_equal(da.from_array(y, chunks=70), 2)):
        with pytest.raises(ValueError, match="y has masked values"):
            patrec.dask.fit(patrec.GaussianNB(), da.from_array(X, chunks=(100, 2)), labels)


def test_blocks_may_be_sparse():
    counts = np.random.default_rng(0).poisson(0.3, size=(90, 20))
    y = np.arange(90) % 3
    model = patrec.dask.fit(
        patrec.MultinomialNB(), da.from_array(counts, chunks=(40, 20)).map_blocks(csr_matrix), y
    )
    assert_array_equal(model.feature_count_, [counts[y == c].sum(axis=0) for c in range(3)])


def test_the_start_sees_a_bounded_sample_of_every_part(monkeypatch):
    X, _ = three_clusters(200_000)
    drawn = []
    draw = patrec._core.mixture.draw_sample

    def counting(*arguments):
        sample = draw(*arguments)
        drawn.append(len(sample["rows"]))
        return sample

    monkeypatch.setattr(patrec._core.mixture, "draw_sample", counting)
    model = patrec.dask.fit(patrec.GaussianMixture(3, random_state=0), da.from_array(X, chunks=(20_000, 2)))
    assert len(drawn) >= 10
    assert sum(drawn) < len(X) / 2
    assert model.score(X) == pytest.approx(mixture().fit(X).score(X), abs=1e-6)


def test_what_cannot_be_done_is_named():
    X, y = three_clusters(300)
    lazy = da.from_array(X, chunks=(100, 2))
    with pytest.raises(ValueError, match="SVC has no statistics that merge"):
        patrec.dask.fit(patrec.SVC(), lazy, y)
    with pytest.raises(ValueError, match=r"300 rows, but y has shape \(299,\)"):
        patrec.dask.fit(patrec.GaussianNB(), lazy, y[1:])
    with pytest.raises(TypeError, match="must be a Dask array or frame"):
        patrec.dask.fit(patrec.Gaussian(), X)
    with pytest.raises(patrec.NotFittedError):
        patrec.dask.predict(patrec.GaussianNB(), lazy)
    X[207, 1] = np.inf
    for model in (patrec.Gaussian(), mixture()):
        with pytest.raises(ValueError, match="partition 2: X contains infinity at row 7, column 1"):
            patrec.dask.fit(model, da.from_array(X, chunks=(100, 2)))


@pytest.fixture(scope="module")
def cluster():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ResourceWarning)
        settings = {
            "n_workers": 2,
            "threads_per_worker": 1,
            "processes": True,
            "host": "127.0.0.1",
            "dashboard_address": None,
        }
        with LocalCluster(**settings) as local, Client(local) as client:
            yield client


@pytest.mark.parametrize("chunks", [3000, 701, (1, 2000, 0, 2, 997)])
def test_a_cluster_gives_the_fit_in_memory_for_any_chunking(cluster, chunks):
    X, y = three_clusters()
    lazy = da.from_array(X, chunks=(chunks, 1))
    actual, expected = patrec.dask.fit(mixture(tol=1e-4), lazy), mixture(tol=1e-4).fit(X)
    assert actual.n_iter_ == expected.n_iter_
    assert_allclose(actual.covariances_, expected.covariances_, atol=1e-8)
    assert_allclose(actual.means_, expected.means_, rtol=1e-14)
    classifier = patrec.dask.fit(patrec.QuadraticDiscriminantAnalysis(), lazy, y)
    posteriors = patrec.dask.predict(classifier, lazy, "predict_proba").compute()
    assert_allclose(posteriors, patrec.QuadraticDiscriminantAnalysis().fit(X, y).predict_proba(X), atol=1e-8)


def test_a_fit_survives_the_death_of_a_worker(cluster, tmp_path):
    X, _ = three_clusters()

    def die_in_the_fifth_pass(block, block_id=None):
        if block_id[0] == 3:
            passes = len(list(tmp_path.iterdir()))
            (tmp_path / str(passes)).write_text(str(os.getpid()))
            if passes == 4:
                os._exit(1)
        return block

    lazy = da.from_array(X, chunks=(500, 2)).map_blocks(die_in_the_fifth_pass, meta=X[:0])
    actual, expected = patrec.dask.fit(mixture(tol=1e-4), lazy), mixture(tol=1e-4).fit(X)
    assert (tmp_path / "4").read_text() != (tmp_path / "5").read_text()
    assert_allclose(actual.covariances_, expected.covariances_, atol=1e-8)
