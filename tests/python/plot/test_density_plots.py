import subprocess
import sys

import numpy as np
import pytest
from matplotlib.colors import to_rgba
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import patrec
from patrec import Gaussian, GaussianMixture, plot
from support.data import blobs
from support.pictures import drawn, legend_of

COVARIANCE = np.array([[2.0, 0.9, -0.4], [0.9, 1.0, 0.1], [-0.4, 0.1, 0.5]])


def distances(points, mean, covariance):
    offsets = points - mean
    return np.sqrt(np.sum(offsets * np.linalg.solve(covariance, offsets.T).T, axis=1))


@pytest.mark.parametrize(
    ("structure", "covariances", "matrix"),
    [
        ("full", [np.eye(3), COVARIANCE], [[0.5, -0.4], [-0.4, 2]]),
        ("tied", COVARIANCE, [[0.5, -0.4], [-0.4, 2]]),
        ("diag", [[1, 1, 1], [1e-12, 3, 1e12]], [[1e12, 0], [0, 1e-12]]),
        ("spherical", [1, 3], [[3, 0], [0, 3]]),
    ],
)
def test_ellipses_lie_at_their_mahalanobis_distance(ax, structure, covariances, matrix):
    mixture = GaussianMixture.from_parameters([0.5, 0.5], [[0, 0, 0], [1, 2, 3]], covariances, structure)
    assert plot.ellipses(mixture, columns=[2, 0], radii=[1, 2.5], ax=ax) is ax
    for ellipse, radius in zip(drawn(ax, "ellipse")[2:], [1, 2.5], strict=True):
        assert_allclose(distances(ellipse.get_xy(), [3, 1], matrix), radius)
    assert ax.get_xlim()[1] > 3 + 2.5 * np.sqrt(matrix[0][0])


@pytest.mark.parametrize(
    ("classifier", "count"),
    [
        (patrec.LinearDiscriminantAnalysis(), 1),
        (patrec.GaussianMixtureClassifier(2, random_state=0), 2),
        (patrec.BayesClassifier(patrec.BayesianGaussian()), 1),
    ],
)
def test_a_classifiers_ellipses_take_the_colour_of_their_class(ax, classifier, count):
    X, y = blobs()
    plot.ellipses(classifier.fit(X, y), X, y, radii=1, ax=ax)
    seen = [(ellipse.get_edgecolor(), ellipse.get_xy()[:, 0].mean() > 3) for ellipse in drawn(ax, "ellipse")]
    assert seen == [(to_rgba("C0"), False)] * count + [(to_rgba("C1"), True)] * count


def test_a_constant_column_flattens_the_ellipse(ax):
    plot.ellipses(Gaussian().fit([[7, -1], [7, 1]]), radii=1, ax=ax)
    x, y = drawn(ax, "ellipse")[0].get_xy().T
    assert_allclose([x.min(), x.max(), y.min(), y.max()], [7, 7, -1, 1])


def test_rows_blend_the_colours_of_their_components(ax):
    means = [[0, 0], [0, 900], [20, 0]]
    mixture = GaussianMixture.from_parameters([0.4999, 0.0002, 0.4999], means, [1, 1, 1], "spherical")
    plot.responsibilities(mixture, [[0, 0], [10, 0], [20, 0]], ax=ax)
    first, second = np.array([to_rgba("C0"), to_rgba("C2")])
    assert_allclose(drawn(ax, "rows")[0].get_facecolors(), [first, (first + second) / 2, second])
    assert legend_of(ax) == ["component 0: 50%", "component 1: 0.02%", "component 2: 50%"]


def test_components_that_a_variational_fit_left_unused_are_not_drawn(ax):
    X = blobs()[0][::4]
    plot.ellipses(patrec.BayesianGaussianMixture(n_components=6, random_state=0).fit(X), radii=1, ax=ax)
    assert_allclose(sorted(mean.get_xdata()[0] for mean in drawn(ax, "mean")), [0, 6], atol=0.5)


def test_a_density_of_one_column_is_a_curve_over_its_bulk(ax):
    plot.density(Gaussian.from_parameters(100, 4), ax=ax)
    x, height = drawn(ax, "density")[0].get_data()
    assert_allclose(height, stats.norm(100, 2).pdf(x))
    assert 90 < x[0] < 95 < 105 < x[-1] < 110


def test_curves_on_one_axes_are_named_by_their_labels(ax):
    for mean, label in enumerate(["_$a$", None, "b"]):
        plot.density(Gaussian.from_parameters(mean, 1), label=label, ax=ax)
    assert legend_of(ax) == ["_$a$", "b"]


def test_a_density_of_two_columns_is_drawn_as_its_contours(ax):
    plot.density(Gaussian.from_parameters([1, 5], COVARIANCE[:2, :2]), ax=ax)
    (contours,) = drawn(ax, "density")
    innermost = contours.get_paths()[-1].vertices
    heights = stats.multivariate_normal([1, 5], COVARIANCE[:2, :2]).pdf(innermost)
    assert_allclose(heights, contours.levels[-2], rtol=1e-3)


def test_a_run_that_gains_nothing_is_a_flat_line_on_a_plain_axis(ax):
    X = np.random.default_rng(0).normal(size=(200, 2)) + np.repeat([[0], [5]], 100, axis=0)
    plot.convergence(GaussianMixture(2, random_state=0).fit(X), ax=ax).figure.draw_without_rendering()
    assert np.ptp(ax.get_ylim()) > 0.01
    assert ax.yaxis.get_offset_text().get_text() == ""


def test_convergence_draws_the_objective_of_each_kind_of_mixture(ax):
    X, _ = blobs()
    plain, variational = (
        kind(n_components=3, random_state=0).fit(X)
        for kind in (GaussianMixture, patrec.BayesianGaussianMixture)
    )
    assert plot.convergence(plain, ax=ax).get_ylabel() == "mean log-likelihood"
    assert plot.convergence(variational, ax=ax).get_ylabel() == "lower bound"
    first, second = (line.get_ydata() for line in drawn(ax, "history"))
    assert_array_equal(first, plain.log_likelihood_history_)
    assert_array_equal(second, variational.lower_bounds_)


def test_bic_rings_the_least_of_the_lines(ax):
    X, _ = blobs()
    mixture = GaussianMixture("auto", covariance_type="auto", max_components=3, random_state=0).fit(X)
    plot.bic(mixture, ax=ax)
    assert_allclose(drawn(ax, "chosen")[0].get_offsets(), [[2, mixture.bic(X)]])
    assert_allclose(min(np.nanmin(line.get_ydata()) for line in ax.lines), mixture.bic(X))
    assert_allclose(drawn(ax, "full")[0].get_xydata()[0], [1, GaussianMixture(1).fit(X).bic(X)])
    assert legend_of(ax)[-1] == "chosen: 2, EII"


def test_bic_draws_the_criterion_that_chose(ax):
    X, _ = blobs()
    by_icl = GaussianMixture("auto", criterion="icl", max_components=3, random_state=0).fit(X)
    assert plot.bic(by_icl, ax=ax).get_ylabel().startswith("ICL")
    assert_allclose(drawn(ax, "chosen")[0].get_offsets(), [[2, by_icl.icl(X)]])
    of_any = patrec.Mixture(Gaussian(), "auto", max_components=3, random_state=0).fit(X)
    plot.bic(of_any, ax=ax)
    assert_allclose(drawn(ax, "chosen")[1].get_offsets(), [[2, of_any.bic(X)]], rtol=1e-6)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda X: plot.bic(GaussianMixture().fit(X)), "'auto'"),
        (lambda X: plot.convergence(Gaussian().fit(X)), "not fitted by EM"),
        (lambda X: plot.ellipses(Gaussian().fit(X), columns=[0, 2]), "two of the model's 2"),
        (lambda X: plot.ellipses(Gaussian().fit(X), radii=-1), "radii must be"),
        (lambda X: plot.ellipses(Gaussian().fit(X), X, X[:, 0] > 0), "has no classes"),
        (lambda X: plot.ellipses(patrec.KernelDensity().fit(X)), "got KernelDensity"),
        (lambda X: plot.responsibilities(Gaussian().fit(X), X), "draws a Gaussian mixture"),
        (lambda X: plot.density(patrec.Poisson().fit([[1], [3]])), "is discrete"),
        (lambda X: plot.density(patrec.MaxEntropy.from_moments([2], support=range(6))), "is discrete"),
        (lambda X: plot.density(Gaussian().fit(np.c_[X, X**2])), "1 or 2 column"),
    ],
)
def test_what_cannot_be_drawn_is_named(draw, message):
    with pytest.raises(ValueError, match=message):
        draw(blobs()[0])


def test_matplotlib_is_needed_only_by_plot():
    code = "import sys; sys.modules['matplotlib'] = None; import patrec; print('imported'); patrec.plot"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert run.stdout.strip() == "imported"
    assert "install patrec[plot]" in run.stderr
