import numpy as np
import pytest
from scipy import stats

import patrec
from patrec import BayesClassifier, Gaussian, analysis


def normals(means, deviations, **decision):
    densities = [Gaussian.from_parameters([m], [[s**2]]) for m, s in zip(means, deviations, strict=True)]
    return BayesClassifier.from_densities(densities, **decision)


def risk_on_grid(classifier, grid, loss):
    joint = np.exp(classifier.predict_joint_log_proba(grid[:, None]))
    return (joint @ loss).min(axis=1).sum() * (grid[1] - grid[0])


@pytest.mark.parametrize("seed", range(12))
def test_closed_form_and_quadrature_agree_for_any_loss(seed):
    rng = np.random.default_rng(seed)
    classifier = normals(
        rng.normal(size=2), [0.7, 0.7], priors=rng.dirichlet([1, 1]), loss=rng.random((2, 2))
    )
    closed, summed = (analysis.bayes_risk(classifier, method=m).value for m in ["closed-form", "quadrature"])
    assert closed == pytest.approx(summed, rel=1e-10)


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (0, 1e-8), (0, 1e8), (1e6, 1)])
@pytest.mark.parametrize("ratio", [3, 1e6])
def test_quadrature_finds_both_boundaries_at_any_scale(shift, scale, ratio):
    edge = np.sqrt(2 * np.log(ratio) / (1 - ratio**-2.0))
    expected = stats.norm.sf(edge) + stats.norm.cdf(edge / ratio) - 0.5
    error = analysis.bayes_error(normals([shift, shift], [scale, scale * ratio]))
    assert (error.value, error.method) == (pytest.approx(expected, rel=1e-8), "quadrature")


def test_a_tiny_error_keeps_its_digits():
    for method in ["closed-form", "quadrature"]:
        error = analysis.bayes_error(normals([0, 40], [1, 1]), method=method)
        assert error.value == pytest.approx(stats.norm.sf(20), rel=1e-9, abs=0)


@pytest.mark.parametrize(
    "density",
    [
        patrec.GaussianMixture(2, random_state=0),
        patrec.KernelDensity(bandwidth=0.5, kernel="linear"),
        patrec.Histogram(7),
    ],
)
def test_quadrature_serves_any_continuous_density(density):
    rng = np.random.default_rng(0)
    y = np.arange(60) % 3
    X = (y + rng.normal(size=60) + 4 * rng.integers(2, size=60))[:, None]
    loss = np.array([[0, 1, 4], [2, 0, 1], [1, 3, 0]])
    classifier = BayesClassifier(density, priors=[0.5, 0.3, 0.2], loss=loss).fit(X, y)
    risk = analysis.bayes_risk(classifier)
    assert risk.method == "quadrature"
    assert risk.value == pytest.approx(
        risk_on_grid(classifier, np.linspace(-12, 18, 300_001), loss), rel=2e-5
    )


def test_monte_carlo_errs_as_its_standard_error_says():
    densities = [Gaussian.from_parameters(mean, [[2, 1], [1, 3]]) for mean in ([0, 0], [2, -1])]
    classifier = BayesClassifier.from_densities(densities, priors=[0.9, 0.1], loss=[[0, 1], [6, 0]])
    exact = analysis.bayes_risk(classifier).value
    runs = [
        analysis.bayes_risk(classifier, method="monte-carlo", n_samples=2000, random_state=seed)
        for seed in range(200)
    ]
    z = np.array([(run.value - exact) / run.standard_error for run in runs])
    assert abs(z.mean()) < 0.25
    assert 0.85 < z.std() < 1.15


def test_monte_carlo_repeats_on_any_number_of_threads():
    densities = [Gaussian.from_parameters([0, 0, 0], variance * np.eye(3)) for variance in (1, 4)]
    classifier = BayesClassifier.from_densities(densities)
    one, two = (analysis.bayes_error(classifier, n_jobs=n) for n in (1, 2))
    assert one == two
    edge = 4 * np.log(4)
    expected = (stats.chi2(3).sf(edge) + stats.chi2(3).cdf(edge / 4)) / 2
    assert abs(one.value - expected) < 4 * one.standard_error < 0.002


def test_counts_are_sampled_and_not_integrated():
    X, y = np.array([[1], [3], [5], [7]]), [0, 0, 1, 1]
    error = analysis.bayes_error(BayesClassifier(patrec.Poisson(alpha=0)).fit(X, y))
    expected = stats.poisson([[2], [6]]).pmf(np.arange(60)).min(axis=0).sum() / 2
    assert error.method == "monte-carlo"
    assert abs(error.value - expected) < 4 * error.standard_error


def test_priors_and_loss_can_be_changed_without_a_refit():
    loss = {"a": {"a": 0, "b": 2}, "b": {"a": 5, "b": 0}}
    changed = analysis.bayes_risk(
        normals([0, 1], [1, 2], classes=["a", "b"]), loss, priors={"b": 0.3, "a": 0.7}
    )
    assert changed == analysis.bayes_risk(normals([0, 1], [1, 2], priors=[0.7, 0.3], loss=[[0, 2], [5, 0]]))


def test_classes_that_cannot_be_told_apart_cost_the_smaller_prior():
    assert analysis.bayes_error(normals([1, 1], [2, 2], priors=[0.2, 0.8])).value == pytest.approx(0.2)
    assert analysis.bayes_error(normals([0, 1], [1, 1], priors=[0, 1])).value == 0


def test_what_cannot_be_analysed_says_why():
    X, y = np.random.default_rng(0).normal(size=(40, 2)), np.arange(40) % 2
    quadratic = patrec.QuadraticDiscriminantAnalysis()
    with pytest.raises(ValueError, match="not fitted"):
        analysis.bayes_error(quadratic)
    quadratic.fit(X, y)
    with pytest.raises(ValueError, match="closed form needs"):
        analysis.bayes_error(quadratic, method="closed-form")
    with pytest.raises(ValueError, match="quadrature needs"):
        analysis.bayes_error(quadratic, method="quadrature")
    with pytest.raises(ValueError, match="n_samples must be"):
        analysis.bayes_error(quadratic, n_samples=0)
    with pytest.raises(ValueError, match="no class densities"):
        analysis.bayes_error(patrec.KNeighborsClassifier().fit(X, y))
    with pytest.raises(TypeError, match="classifier must be"):
        analysis.bayes_error(Gaussian().fit(X))


def test_a_step_too_narrow_to_find_gives_no_false_precision():
    boxes = patrec.KernelDensity(bandwidth=0.5, kernel="tophat")
    X = np.array([[0.1], [0.6], [1.1 + 1e-5], [0.1], [5], [7]])
    error = analysis.bayes_error(BayesClassifier(boxes).fit(X, [0, 0, 0, 1, 1, 1]))
    assert abs(error.value - 1 / 6) <= 4 * error.standard_error + 1e-9


def test_a_threshold_for_ones_gives_the_error_of_the_binary_rows():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = rng.poisson(3 + y)[:, None]
    classifier = patrec.BernoulliNB(binarize=3).fit(X, y)
    exact = np.exp(classifier.predict_joint_log_proba([[0], [9]])).min(axis=1).sum()
    estimate = analysis.bayes_error(classifier)
    assert 0 < abs(estimate.value - exact) < 4 * estimate.standard_error < 1e-2
