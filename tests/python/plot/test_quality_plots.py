import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import patrec
from patrec import analysis, plot
from support.data import blobs
from support.pictures import AWKWARD_NAMES, drawn, rendered_texts

LINE = patrec.BayesClassifier.from_densities([patrec.Gaussian.from_parameters(mean, 0.5) for mean in (0, 1)])
ROWS, TRUTH, LOSS = [[-1], [0.4], [0.8], [3]], [1, 0, 1, 1], [[0, 2], [5, 0]]


def test_the_bins_are_scikit_learns_and_the_intervals_scipys(ax):
    random = np.random.default_rng(0)
    truth = random.integers(2, size=600)
    X, y = random.normal(truth)[:, None], np.take(AWKWARD_NAMES, truth)
    model = LogisticRegression().fit(X[:100], y[:100])
    assert plot.reliability(model, X, y, of_class=AWKWARD_NAMES[0], bins=7, ax=ax) is ax
    claims, is_so = model.predict_proba(X)[:, 0], truth == 0
    observed, claimed = calibration_curve(is_so, claims, n_bins=7)
    assert_allclose(drawn(ax, "bins")[0].get_offsets(), np.column_stack([claimed, observed]))
    hits, counts = (np.histogram(part, 7, (0, 1))[0] for part in (claims[is_so], claims))
    intervals = [
        binomtest(k, n).proportion_ci(method="wilson") for k, n in zip(hits, counts, strict=True) if n
    ]
    assert_allclose(np.array(drawn(ax, "interval")[0].get_segments())[..., 1], intervals, atol=1e-12)
    assert f"claimed probability of {AWKWARD_NAMES[0]}" in rendered_texts(ax)


def test_calibrated_claims_are_met_and_raw_ones_are_not_also_behind_a_pipeline(ax):
    X, y = load_digits(return_X_y=True)
    models = {
        "_raw $": patrec.GaussianNB(calibration=None),
        "calibrated": patrec.GaussianNB(),
        "pipeline": make_pipeline(FunctionTransformer(), patrec.GaussianNB()),
    }
    for model in models.values():
        model.fit(X[::2], y[::2])
    plot.reliability(models, X[1::2], y[1::2], bins=1, ax=ax)
    raw, calibrated, piped = (dots.get_offsets()[0] for dots in drawn(ax, "bins"))
    decision = models["calibrated"].decide(X[1::2])
    assert_allclose(calibrated, [1 - decision.risk.mean(), np.mean(decision.label == y[1::2])])
    assert_allclose(piped, calibrated)
    assert abs(calibrated[0] - calibrated[1]) < 0.04 < 0.1 < raw[0] - raw[1]
    assert set(models) <= set(rendered_texts(ax))


def test_certain_claims_share_the_last_bin_and_keep_an_interval(ax):
    plot.reliability(LINE, [[-1000], [1000], [5]], [0, 1, 1], ax=ax)
    (interval,) = drawn(ax, "interval")[0].get_segments()
    assert_allclose(interval[:, 1], binomtest(3, 3).proportion_ci(method="wilson"))


def test_a_second_call_takes_another_colour(ax):
    for _ in range(2):
        plot.reliability(LINE, ROWS, TRUTH, ax=ax)
    first, second = (tuple(line.get_color()) for line in drawn(ax, "curve"))
    assert first != second


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax: plot.error_reject_curve(LINE, ROWS, TRUTH, loss=LOSS, ax=ax),
        lambda ax: plot.error_reject_curve({"line": LINE}, ROWS, TRUTH, loss=LOSS, ax=ax),
        lambda ax: plot.error_reject_curve(analysis.error_reject_curve(LINE, ROWS, TRUTH, loss=LOSS), ax=ax),
    ],
)
def test_under_a_loss_the_curve_is_of_costs(ax, draw):
    # The rows cost 5, 2, 0 and 0 at risks of 0.24, 1.10, 0.71 and 0.01.
    (curve,) = drawn(draw(ax), "curve")
    assert_allclose(curve.get_xydata(), [[0, 7 / 4], [0.25, 5 / 3], [0.5, 5 / 2], [0.75, 0]])
    assert ax.get_ylabel() == "mean cost among the accepted"
    assert "%" not in ax.yaxis.get_major_formatter()(1.0)


def ready(**terms):
    return analysis.error_reject_curve(LINE, ROWS, TRUTH, **terms)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.reliability(LINE, ROWS, TRUTH[1:]), "4 rows, but y has 3"),
        (lambda: plot.reliability(LINE, ROWS, [0, 1, 2, 1]), r"\[2\] in y"),
        (lambda: plot.reliability(LINE, np.empty((0, 1)), []), "no rows"),
        (lambda: plot.reliability(LINE, ROWS, TRUTH, of_class="1"), r"classes are \[0, 1\]"),
        (lambda: plot.reliability(LINE, ROWS, TRUTH, bins=0), "from 1 to 1000"),
        (lambda: plot.reliability({}, ROWS, TRUTH), "empty"),
        (lambda: plot.reliability(patrec.GaussianNB(), ROWS, TRUTH), "fit"),
        (lambda: plot.reliability(Perceptron().fit(*blobs()), *blobs()), "needs posteriors"),
        (lambda: plot.error_reject_curve(ready(), loss=LOSS), "a ready curve"),
        (lambda: plot.error_reject_curve({"a": ready(), "b": ready(loss=LOSS)}), "share an axis"),
        (lambda: plot.error_reject_curve(LINE, ROWS), "with X and y"),
    ],
)
def test_what_cannot_be_drawn_is_named_and_leaves_no_figure(draw, message):
    figures = pyplot.get_fignums()
    with pytest.raises(ValueError, match=message):
        draw()
    assert pyplot.get_fignums() == figures
