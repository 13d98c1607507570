"""`coverage` gives small sets of classes that hold the true one as often as asked."""

import numpy as np
import pytest

import patrec
from decision.sources import CLASSIFIERS, Source, covered, each, with_gaps


@each()
def test_candidates_cover_and_grow_with_the_rate(name):
    source = Source(name, classes=5)
    model, (new, truth) = CLASSIFIERS[name]().fit(*source.draw(600)), source.draw(1500, seed=1)
    narrow, wide = model.decide(new, coverage=0.85), model.decide(new, coverage=0.95)
    assert 0.8 < covered(narrow, truth) < 0.92 < covered(wide, truth) < 0.99
    assert (narrow.candidates <= wide.candidates).all()
    assert covered(narrow, narrow.label) == 1


@each("lda", "knn", "naive", "auto")
def test_coverage_holds_over_many_small_tables(name):
    source = Source(name)
    new, truth = source.draw(300, seed=50)
    models = (CLASSIFIERS[name]().fit(*source.draw(30, seed)) for seed in range(16))
    assert np.mean([covered(model.decide(new, coverage=0.9), truth) for model in models]) > 0.85


@each("lda", "knn", "svc", "categorical")
def test_coverage_follows_new_priors(name):
    shares = (0.8, 0.15, 0.05)
    new, truth = Source(name, shares=shares).draw(2000, seed=1)
    model = CLASSIFIERS[name]().fit(*Source(name, shares=shares[::-1]).draw(1500))
    assert covered(model.decide(new, priors=shares, coverage=0.9), truth) > 0.84


@each("lda", "qda", "naive", "auto")
@pytest.mark.parametrize("hidden", ["at random", "the telling column"])
def test_coverage_holds_with_gaps(name, hidden):
    source = Source(name, spread=0.1)
    (X, y), (new, truth) = source.draw(600), source.draw(900, seed=1)
    X[:, 0] += 6 * y
    new[:, 0] += 6 * truth if hidden == "at random" else np.nan
    new = with_gaps(new, 0.5) if hidden == "at random" else new
    assert covered(CLASSIFIERS[name]().fit(X, y).decide(new, coverage=0.9), truth) > 0.84


@each("lda", "qda", "knn")
def test_a_class_of_one_row_is_not_ruled_out_where_it_is_common(name):
    (X, y), (new, truth) = Source().draw(150), Source().draw(600, seed=1)
    kept = (y < 2) | (np.arange(150) == 2)
    decision = CLASSIFIERS[name]().fit(X[kept], y[kept]).decide(new, priors=[1 / 3] * 3, coverage=0.9)
    assert covered(decision, truth) > 0.82


@pytest.mark.parametrize("rate", [0, 1, 90, np.nan, "0.9", 0.999])
def test_a_rate_that_cannot_be_promised_is_refused(rate):
    X, y = Source().draw(60)
    with pytest.raises(ValueError, match="coverage"):
        patrec.GaussianNB().fit(X, y).decide(X, coverage=rate)


def test_coverage_needs_a_calibration():
    X, y = Source().draw(60)
    with pytest.raises(ValueError, match="calibrate"):
        patrec.GaussianNB(calibration=None).fit(X, y).decide(X, coverage=0.9)
