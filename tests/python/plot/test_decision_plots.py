import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

import patrec
from patrec import BayesClassifier, Gaussian, analysis, plot
from support.data import blobs
from support.pictures import AWKWARD_NAMES, drawn, legend_of, rendered_texts


def classifier_of(*parameters):
    return BayesClassifier.from_densities([Gaussian.from_parameters(*one) for one in parameters])


def line_classifier():
    return classifier_of((0, 0.5), (1, 0.5))


def border(ax, gid):
    return np.concatenate(drawn(ax, gid)[0].get_segments())


def tint_at(ax, x, y):
    (image,) = drawn(ax, "regions")
    left, right, bottom, top = image.get_extent()
    cells = image.get_array()
    return tuple(
        cells[int((y - bottom) / (top - bottom) * len(cells)), int((x - left) / (right - left) * len(cells))]
    )


def area(fill):
    corners = [path.vertices.T for path in fill.get_paths()]
    return sum(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y in corners)


def test_the_boundary_is_the_textbook_parabola(ax):
    classifier = classifier_of(([3, 6], [0.5, 2]), ([3, -2], [2, 2]))
    assert plot.decision_regions(classifier, ax=ax) is ax
    x1, x2 = border(ax, "boundary").T
    assert_allclose(x2, 3.514213 - 1.125 * x1 + 0.1875 * x1**2, atol=2e-3)
    assert_allclose([x1.min(), x1.max()], ax.get_xlim())
    assert tint_at(ax, 3, 6)[:3] == to_rgba("C0")[:3]
    assert tint_at(ax, 3, -2)[:3] == to_rgba("C1")[:3]
    assert not drawn(ax, "rejected")


def test_priors_and_the_reject_rule_place_the_hatched_band(ax):
    classifier = classifier_of(([0, 0], 1), ([2, 0], 1))
    plot.decision_regions(
        classifier, priors=[0.8, 0.2], reject_threshold=0.2, limits=[(-2, 4), (-1, 1)], ax=ax
    )
    edges = [1, 1 + np.log(16) / 2]
    assert_allclose(np.unique(border(ax, "boundary")[:, 0].round(3)), edges, atol=1e-3)
    hatched = drawn(ax, "rejected")[0].get_paths()[0].vertices[:, 0]
    assert_allclose([hatched.min(), hatched.max()], edges, atol=0.02)
    assert legend_of(ax) == ["0", "1", "ambiguous"]


def test_the_cells_of_one_neighbour_are_voronoi_cells(ax):
    X, y = (part[::40] for part in blobs())
    plot.decision_regions(patrec.KNeighborsClassifier(1).fit(X, y), X, y, ax=ax)
    distances = cdist(border(ax, "cells"), X)
    nearest, second = np.sort(distances)[:, :2].T
    assert np.quantile(second - nearest, 0.95) < 2e-3
    assert set(distances.argmin(axis=1)) == set(range(len(X)))


def test_rows_are_matched_by_column_name_and_coloured_by_class(ax):
    X, y = blobs()
    table = pd.DataFrame(X, columns=["a", "b"])
    plot.decision_regions(patrec.GaussianNB().fit(table, y), table[["b", "a"]], y, resolution=20, ax=ax)
    (dots,) = drawn(ax, "rows")
    assert_array_equal(dots.get_offsets(), X)
    assert_array_equal(dots.get_facecolors(), [to_rgba(f"C{label}") for label in y])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "b")


def test_another_librarys_classifier_is_drawn_from_its_predictions(ax):
    X, y = blobs()
    classifier = LogisticRegression().fit(X, y)
    plot.decision_regions(classifier, X, ax=ax)
    assert_allclose(classifier.decision_function(border(ax, "boundary")), 0, atol=5e-3)


def test_one_region_has_no_boundary_and_many_classes_have_their_own_colours(ax):
    X = np.random.default_rng(0).normal(size=(30, 2))
    classifier = patrec.MinimumDistanceClassifier().fit(X, np.arange(30))
    plot.decision_regions(classifier, X, np.arange(30), limits=X[0][:, None] + [0, 1e-6], resolution=9, ax=ax)
    assert drawn(ax, "boundary")[0].get_segments() == []
    assert len(np.unique(drawn(ax, "rows")[0].get_facecolors(), axis=0)) == 30


@pytest.mark.parametrize(
    ("draw", "width"), [(plot.decision_regions, 2), (plot.ellipses, 2), (plot.posteriors, 1)]
)
def test_labels_and_names_stay_text(ax, draw, width):
    names = ["$a^b$", "_$x$"][:width]
    X = pd.DataFrame(blobs()[0][:, :width], columns=names)
    y = np.repeat(AWKWARD_NAMES, 100)
    draw(patrec.GaussianNB().fit(X, y), X, y, ax=ax)
    assert {*AWKWARD_NAMES, *names} <= set(rendered_texts(ax))


def test_the_shaded_area_is_the_bayes_error(ax):
    plot.class_densities(line_classifier(), limits=(-5, 6), ax=ax)
    assert_allclose([line.get_xdata()[0] for line in drawn(ax, "threshold")], [0.5])
    assert_allclose(sum(area(fill) for fill in drawn(ax, "error")), 0.239750, atol=1e-5)
    x, height = drawn(ax, "class")[1].get_data()
    assert_allclose(height, 0.5 * np.exp(-((x - 1) ** 2)) / np.sqrt(np.pi))


def test_loss_moves_the_threshold_and_priors_scale_the_curves(ax):
    plot.class_densities(
        line_classifier(), priors={1: 0.2, 0: 0.8}, loss=[[0, 1], [8, 0]], limits=(-5, 6), ax=ax
    )
    assert_allclose(drawn(ax, "threshold")[0].get_xdata(), (1 - np.log(2)) / 2)
    assert_allclose([line.get_ydata().max() for line in drawn(ax, "class")], [0.45135, 0.11284], atol=1e-4)
    assert legend_of(ax)[-1] == "threshold 0.153"


def test_a_threshold_far_from_zero_keeps_its_digits_and_a_column_may_be_flat(ax):
    plot.class_densities(classifier_of((2020, 1), (2021, 1)), pd.Series([2019, 2022]), [0, 1], ax=ax)
    assert legend_of(ax)[-1] == "threshold 2020.5"
    assert drawn(ax, "rows")[0].get_offsets()[:, 0].tolist() == [2019, 2022]


def test_the_end_of_all_densities_is_no_threshold(ax):
    uniforms = [patrec.MaxEntropy.from_moments([], bounds) for bounds in [(0, 2), (1, 3)]]
    plot.class_densities(BayesClassifier.from_densities(uniforms, priors=[0.6, 0.4]), ax=ax)
    assert_allclose([line.get_xdata()[0] for line in drawn(ax, "threshold")], [2])


def test_the_regions_of_counts_stop_at_zero(ax):
    X = [[0, 9], [9, 0]]
    plot.decision_regions(patrec.MultinomialNB().fit(X, [0, 1]), X, resolution=20, ax=ax)
    assert ax.get_xlim()[0] == ax.get_ylim()[0] == 0


@pytest.mark.parametrize("labels", [[f"{'a long label ' * 9}{k}" for k in range(3)], range(26)])
def test_a_legend_fits_in_the_figure_and_tells_the_classes_apart(labels):
    X = np.random.default_rng(0).normal(size=(len(labels), 2))
    figure = Figure(layout="constrained")
    classifier = patrec.MinimumDistanceClassifier().fit(X, list(labels))
    ax = plot.decision_regions(classifier, X, resolution=9, ax=figure.add_subplot())
    figure.draw_without_rendering()
    legend = ax.get_legend().get_window_extent()
    assert len(set(legend_of(ax))) == len(labels)
    assert legend.width < figure.bbox.width / 2
    assert legend.x1 <= figure.bbox.x1
    assert (legend.x0 >= ax.bbox.x1) == (len(labels) == 26)


def test_posteriors_show_the_reject_band(ax):
    plot.posteriors(line_classifier(), reject_threshold=0.25, ax=ax)
    x, second = drawn(ax, "class")[1].get_data()
    assert_allclose(second, 1 / (1 + np.exp(1 - 2 * x)))
    edges = 0.5 + np.array([-1, 1]) * np.log(3) / 2
    assert_allclose([line.get_xdata()[0] for line in drawn(ax, "threshold")], edges)
    assert_allclose(area(drawn(ax, "rejected")[0]), np.log(3))


@pytest.mark.parametrize("standardize", [False, True])
def test_margins_pass_through_the_ringed_support_vectors(ax, standardize):
    X, y = [[0, 0], [-2, 1], [-2, -1], [4, 0], [6, 1], [6, -1]], [0, 0, 0, 1, 1, 1]
    plot.margins(patrec.SVC(kernel="linear", C=1e3, standardize=standardize).fit(X, y), X, y, ax=ax)
    lines = [path.vertices[:, 0] for gid in ("boundary", "margin") for path in drawn(ax, gid)[0].get_paths()]
    for line, place in zip(lines, [2, 0, 4], strict=True):
        assert_allclose(line, place, atol=0.01)
    assert drawn(ax, "support")[0].get_offsets().tolist() == [[0, 0], [4, 0]]


def test_error_reject_curves_are_drawn_by_name(ax):
    curve = analysis.error_reject_curve(line_classifier(), [[0], [0.4], [0.8], [3]], [0, 1, 1, 1])
    plot.error_reject_curve({"_$a$": curve}, ax=ax)
    assert drawn(ax, "curve")[0].get_xydata()[:2].tolist() == [[0, 0.25], [0.25, 0]]
    assert "_$a$" in rendered_texts(ax)


def test_without_axes_a_new_figure_is_made():
    pyplot.switch_backend("Agg")
    first, second = plot.posteriors(line_classifier()), plot.posteriors(line_classifier())
    assert first.figure is not second.figure
    assert len(drawn(second, "class")) == 2
    pyplot.close("all")


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda X, y: plot.decision_regions(patrec.GaussianNB(), X), "must be fitted"),
        (lambda X, y: plot.decision_regions(line_classifier()), "2 column.*has 1"),
        (lambda X, y: plot.decision_regions(patrec.SVC().fit(X, y)), "give X or limits"),
        (lambda X, y: plot.decision_regions(patrec.SVC().fit(X, y), X, y[1:]), "400 rows, but y has 399"),
        (lambda X, y: plot.decision_regions(patrec.SVC().fit(X, y), X, y + 1), r"\[2\] in y"),
        (lambda X, y: plot.decision_regions(patrec.SVC().fit(X, y), X, resolution=10**5), "from 2 to 2000"),
        (lambda X, y: plot.decision_regions(LogisticRegression().fit(X, y), X, reject_cost=1), "with decide"),
        (lambda X, y: plot.posteriors(line_classifier(), X), "X has 2 columns"),
        (lambda X, y: plot.posteriors(line_classifier(), limits=(1, 0)), "limits must be"),
        (lambda X, y: plot.class_densities(patrec.SVC().fit(X[:, :1], y)), "no class densities"),
        (lambda X, y: plot.margins(patrec.SVC().fit(X, np.arange(400) % 3), X), "two classes"),
        (lambda X, y: plot.error_reject_curve(line_classifier()), "curves must be"),
    ],
)
def test_what_cannot_be_drawn_is_named_and_leaves_no_figure(draw, message):
    figures = pyplot.get_fignums()
    with pytest.raises(ValueError, match=message):
        draw(*blobs())
    assert pyplot.get_fignums() == figures


def test_the_two_kinds_of_rejection_are_drawn_apart(ax):
    classifier = classifier_of(([0, 0], 1), ([3, 0], 1))
    plot.decision_regions(
        classifier, reject_threshold=0.2, reject_novelty=0.1, limits=[(-4, 7), (-4, 4)], ax=ax
    )
    (band,), (outside,) = drawn(ax, "rejected"), drawn(ax, "novel")
    x, y = band.get_paths()[0].vertices.T
    assert_allclose([x.min(), x.max()], 1.5 + np.array([-1, 1]) * np.log(4) / 3, atol=0.04)
    assert np.abs(y).max() < 2.2
    rim = outside.get_paths()[0].vertices
    rim = rim[(np.abs(rim - [1.5, 0]) < [5.4, 3.9]).all(axis=1)]
    draws = np.random.default_rng(0).normal(size=(100_000, 2))
    radii, distances = (cdist(points, [[0, 0], [3, 0]]).min(axis=1) for points in (rim, draws))
    assert_allclose(radii, np.quantile(distances, 0.9), atol=0.1)
    assert band.hatches != outside.hatches
    assert legend_of(ax) == ["0", "1", "ambiguous", "none of the classes"]


def test_a_low_density_is_drawn_as_none_of_the_classes(ax):
    level = np.log(0.5) + norm.logpdf(2)
    plot.posteriors(classifier_of((0, 1), (20, 1)), reject_log_density=level, limits=(-5, 25), ax=ax)
    assert_allclose([line.get_xdata()[0] for line in drawn(ax, "threshold")], [-2, 2, 18, 22], atol=1e-6)
    assert_allclose(area(drawn(ax, "novel")[0]), 22, atol=1e-5)
    assert not drawn(ax, "rejected")


@pytest.mark.parametrize("model", [patrec.GaussianNB(), patrec.SVC(kernel="linear")], ids=repr)
def test_thresholds_lie_where_the_drawn_posteriors_reach_them(ax, model):
    y = np.arange(60) % 2
    X = np.random.default_rng(0).normal(2.5 * y)[:, None]
    plot.posteriors(model.fit(X, y), X, reject_threshold=0.25, ax=ax)
    places = [line.get_xdata()[0] for line in drawn(ax, "threshold")]
    assert_allclose(np.interp(places, *drawn(ax, "class")[1].get_data()), [0.25, 0.75], atol=1e-6)


def test_a_machine_without_predict_proba_has_posteriors_to_draw(ax):
    X, y = blobs()
    model = patrec.SVC().fit(X[:, :1], y)
    plot.posteriors(model, X[:, :1], ax=ax)
    x, height = drawn(ax, "class")[0].get_data()
    assert_allclose(height, model.decide(x[:, None]).posterior[:, 0])


def twenty_classes(width):
    k = np.arange(400) % 20
    centres = 3 * np.column_stack([k % 5, k // 5]) if width == 2 else 3 * k[:, None]
    X = np.random.default_rng(0).normal(centres, 0.5)
    y = np.array([*AWKWARD_NAMES, *(f"class {number}" for number in range(16))])[k]
    return patrec.GaussianNB().fit(X, y), X, y


@pytest.mark.parametrize("layout", [None, "constrained"])
@pytest.mark.parametrize(
    ("draw", "width"),
    [(plot.decision_regions, 2), (plot.ellipses, 2), (plot.posteriors, 1), (plot.class_densities, 1)],
)
def test_twenty_classes_are_named_in_place_and_their_legend_covers_nothing(draw, width, layout):
    figure = Figure(figsize=(9, 3.5), layout=layout)
    ax, neighbour = figure.subplots(1, 2)
    model, X, y = twenty_classes(width)
    draw(model, X, y, ax=ax)
    texts = rendered_texts(ax)
    figure.draw_without_rendering()
    legend = ax.get_legend().get_window_extent()
    assert ax.bbox.x1 <= legend.x0 < legend.x1 <= neighbour.bbox.x0
    assert 0 <= legend.y0 < legend.y1 <= figure.bbox.y1
    assert ax.bbox.width > legend.width
    assert all(texts.count(label) == 2 for label in model.classes_)
    places = np.array([name.get_position()[:width] for name in drawn(ax, "name")])
    assert [name.get_text() for name in drawn(ax, "name")] == model.predict(places).tolist()


def test_drawing_again_takes_no_more_room_from_the_axes(ax):
    model, X, y = twenty_classes(2)
    first = plot.decision_regions(model, X, y, resolution=20, ax=ax).bbox.width
    assert_allclose(plot.ellipses(model, ax=ax).bbox.width, first, atol=1)


def test_twenty_colours_are_about_as_far_apart_as_matplotlibs_ten(ax):
    def least_distance(rgb):
        """By the "redmean" approximation of what the eye sees."""
        first, second = (rgb[rows, :3] for rows in np.triu_indices(len(rgb), 1))
        red = (first[:, 0] + second[:, 0]) / 2
        weights = np.column_stack([2 + red, np.full(len(red), 4), 3 - red])
        return np.sqrt(np.sum(weights * (first - second) ** 2, axis=1)).min()

    plot.ellipses(*twenty_classes(2), ax=ax)
    used = np.unique(drawn(ax, "rows")[0].get_facecolors(), axis=0)
    assert len(used) == 20
    assert least_distance(used) > 0.75 * least_distance(np.array([to_rgba(f"C{k}") for k in range(10)]))


def test_a_map_of_the_whole_sphere_stops_at_the_poles():
    places, y = np.array([[-1.5, -3], [1.5, 3]]), [0, 1]
    model = patrec.ParzenClassifier(0.5, metric="haversine").fit(places, y)
    assert_allclose(plot.decision_regions(model, places, y).get_xlim(), [-np.pi / 2, np.pi / 2])
