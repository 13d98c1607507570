"""What `decide` claims depends on the rows alone, not on how they are named, ordered, stored or fed."""

import io
import pickle

import numpy as np
import pytest
from scipy import sparse

import patrec
from decision.sources import CLASSIFIERS, STREAMS, Source, covered, each, overclaim, rng


def table(name):
    source = Source(name)
    return *source.draw(150), source.draw(60, seed=1)[0]


def assert_same(found, expected, columns=slice(None)):
    """An SVM's solver stops within 1e-3, and a typicality moves by whole ranks."""
    np.testing.assert_allclose(found.posterior[:, columns], expected.posterior, atol=2e-3)
    np.testing.assert_allclose(found.typicality, expected.typicality, atol=1.5 / 150)


@each()
def test_label_names_do_not_matter(name):
    (X, y, new), make = table(name), CLASSIFIERS[name]
    renamed = make().fit(X, np.array(["z", "m", "a"])[y])
    assert_same(renamed.decide(new), make().fit(X, y).decide(new), columns=[2, 1, 0])


@each(but=["mixture"])  # EM starts from rows that it draws by number.
def test_row_order_does_not_matter(name):
    (X, y, new), make, order = table(name), CLASSIFIERS[name], rng(0).permutation(150)
    assert_same(make().fit(X[order], y[order]).decide(new), make().fit(X, y).decide(new))


@each("lda", "qda", "gaussian-nb", "chosen", "student", "mixture", "naive", "parzen", "auto")
def test_units_do_not_matter(name):
    (X, y, new), make, units = table(name), CLASSIFIERS[name], 10.0 ** np.arange(-6, 6, 2)
    assert_same(make().fit((X + 50) * units, y).decide((new + 50) * units), make().fit(X, y).decide(new))


@each("knn", "svc", "linear-svc", "categorical", "bernoulli", "multinomial")
@pytest.mark.parametrize("form", [sparse.csr_array, np.float32])
def test_the_form_of_the_array_does_not_matter(name, form):
    (X, y, new), make = table(name), CLASSIFIERS[name]
    assert_same(make().fit(form(X), y).decide(form(new)), make().fit(X, y).decide(new))


@each(but=["own"])
def test_rows_of_no_weight_do_not_matter(name):
    (X, y, new), make = table(name), CLASSIFIERS[name]
    padded = make().fit(np.r_[X, new], np.r_[y, [0] * 60], sample_weight=[1] * 150 + [0] * 60)
    assert_same(padded.decide(new), make().fit(X, y).decide(new))


@each()
def test_the_callers_array_may_change_before_the_first_decision(name):
    (X, y, new), make = table(name), CLASSIFIERS[name]
    expected, model = make().fit(X, y).decide(new), make().fit(X, y)
    X[:] = 0
    assert_same(model.decide(new), expected)


@each(but=["own"])
def test_a_stored_model_claims_the_same(name):
    (X, y, new), make, file = table(name), CLASSIFIERS[name], io.BytesIO()
    patrec.save(make().fit(X, y), file)
    file.seek(0)
    expected = make().fit(X, y).decide(new, coverage=0.9)
    for model in (patrec.load(file), pickle.loads(pickle.dumps(make().fit(X, y)))):
        found = model.decide(new, coverage=0.9)
        for field in ("posterior", "typicality", "candidates"):
            np.testing.assert_array_equal(getattr(found, field), getattr(expected, field))


@each(*STREAMS)
def test_a_stream_claims_what_one_fit_does(name):
    (X, y, new), make = table(name), CLASSIFIERS[name]
    model = make()
    for batch in np.split(np.arange(150), 3):
        model.partial_fit(X[batch], y[batch], classes=[0, 1, 2]).decide(new)
    assert_same(model.decide(new), make().fit(X, y).decide(new))


@each("qda", "naive", "multinomial")
def test_dask_claims_what_one_fit_does(name):
    array = pytest.importorskip("dask.array")
    (X, y, new), make = table(name), CLASSIFIERS[name]
    model = patrec.dask.fit(make(), array.from_array(X, chunks=(40, -1)), array.from_array(y, chunks=40))
    assert_same(model.decide(new), make().fit(X, y).decide(new))


@each("lda", "gaussian-nb", "categorical")
@pytest.mark.parametrize(("by_class", "batches"), [(False, 12), (True, 2)], ids=["mixed", "sorted"])
def test_checkpoints_do_not_spoil_a_streams_claims(name, by_class, batches):
    source, model = Source(name, columns=20, spread=0.3), CLASSIFIERS[name]()
    (X, y), (new, truth) = source.draw(300), source.draw(1500, seed=1)
    for batch in np.split(np.argsort(y, kind="stable") if by_class else np.arange(300), batches):
        model = pickle.loads(pickle.dumps(model.partial_fit(X[batch], y[batch], classes=[0, 1, 2])))
    decision = model.decide(new, coverage=0.9)
    assert np.mean(decision.label == truth) > model.score(new, truth) - 0.05
    assert overclaim(decision, truth) < 0.12
    assert covered(decision, truth) > 0.82


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
def test_rows_tied_with_the_last_neighbour_share_its_vote(algorithm):
    X = rng(0).integers(3, size=(900, 2))
    y = np.sort(rng(1).random(900) < 0.3)
    model = patrec.KNeighborsClassifier(15, algorithm=algorithm).fit(X, y)
    shares = [y[(row == X).all(axis=1)].mean() for row in X[:20]]
    np.testing.assert_allclose(model.predict_proba(X[:20])[:, 1], shares)
