from itertools import combinations, pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.transforms import Bbox
from numpy.testing import assert_allclose

from patrec import BayesianNetwork, Gaussian, ImpossibleEvidenceError, plot
from support.pictures import AWKWARD_NAMES, drawn, rendered_texts, svg_texts


def graph(parents):
    return BayesianNetwork.from_variables(
        {"name": name, "states": ["no", "yes"], "parents": own} for name, own in parents.items()
    )


def chain(names):
    return graph({names[0]: []} | {child: [parent] for parent, child in pairwise(names)})


def pair(states=("0", "1")):
    net = BayesianNetwork()
    net.add("x", states, table=[0.4, 0.6])
    net.add("y", ["0", "1"], ["x"], [[1, 0], [0.6, 0.4]])
    return net


def outlines(ax):
    (boxes,) = drawn(ax, "boxes")
    pairs = zip(boxes.get_paths(), boxes.get_edgecolors(), strict=True)
    return [path.get_extents() for path, edge in pairs if edge[3] > 0]


@pytest.mark.parametrize("seed", range(4))
def test_arcs_run_down_from_parent_to_child_and_pass_under_no_box(ax, seed):
    random = np.random.default_rng(seed)
    names = [f"v{number}" * random.integers(1, 4) for number in range(18)]
    parents = {name: [p for p in names[:i] if random.random() < 0.2] for i, name in enumerate(names)}
    net = graph({name: parents[name] for name in random.permutation(names).tolist()})
    plot.network(net, marginals=False, ax=ax)
    boxes = dict(zip(net.variables, outlines(ax), strict=True))
    assert not any(first.overlaps(second) for first, second in combinations(boxes.values(), 2))

    def box_at(point):
        (name,) = (name for name, box in boxes.items() if box.padded(0.01).contains(*point))
        return name

    arcs = set()
    for curve, head in zip(drawn(ax, "arcs")[0].get_paths(), drawn(ax, "heads")[0].get_paths(), strict=True):
        arcs.add((box_at(curve.vertices[0]), box_at(head.vertices[0])))
        assert np.all(np.diff(curve.vertices[:, 1]) >= 0)
        assert not any(curve.intersects_bbox(box.padded(-0.1), filled=False) for box in boxes.values())
    assert arcs == {(parent, name) for name in names for parent in parents[name]}


def test_a_side_branch_hangs_just_above_the_variable_that_it_joins(ax):
    parents = {"a": [], "b": ["a"], "c": ["b"], "d": ["c", "side"], "side": [], "leaf": ["side"]}
    plot.network(graph(parents), marginals=False, ax=ax)
    top = {name: box.y0 for name, box in zip(parents, outlines(ax), strict=True)}
    assert (top["side"], top["leaf"]) == (top["c"], top["d"])


def test_bars_and_numbers_show_the_posterior_and_mark_what_was_observed(ax):
    assert plot.network(pair(), {"y": "0", "x": None}, ax=ax) is ax
    assert [text.get_text() for text in ax.texts] == [
        *("x", "0", "52.6%", "1", "47.4%"),
        *("y", "0", "100%", "1", "0%"),
    ]
    (boxes,) = drawn(ax, "boxes")
    widths = {}
    for path, colour in zip(boxes.get_paths(), boxes.get_facecolors(), strict=True):
        widths.setdefault(to_hex(colour), []).append(np.ptp(path.vertices[:, 0]))
    assert_allclose(np.divide(widths["#4c8fc7"], widths["#eef1f4"][0]), [10 / 19, 9 / 19])
    assert_allclose(np.divide(widths["#ec8f2e"], widths["#eef1f4"][0]), [1, 0])


def test_rare_states_are_gathered_and_never_shown_as_impossible(ax):
    net = BayesianNetwork()
    net.add("die", [f"s{i}" for i in range(30)], table=[1e-6] * 29 + [1 - 29e-6])
    texts = [text.get_text() for text in plot.network(net, ax=ax).texts]
    assert texts[-4:] == ["s29", ">99.9%", "(21 others)", "<0.1%"]


@pytest.mark.parametrize("inches", [3, 9])
def test_names_stay_inside_their_boxes_on_axes_of_any_size(ax, inches):
    ax.figure.set_size_inches(inches, inches)
    plot.network(chain(["WWWWMMMM", "a rather long name", "GOOD_DOG"]), marginals=False, ax=ax)
    FigureCanvasAgg(ax.figure).draw()
    for text, box in zip(ax.texts, outlines(ax), strict=True):
        extent = text.get_window_extent().transformed(ax.transData.inverted())
        assert_allclose(Bbox.union([extent, box]).extents, box.extents)
        assert extent.width > 0.6 * box.width


def test_names_and_states_stay_text_in_the_plot(ax):
    plot.network(chain(AWKWARD_NAMES), marginals=False, ax=ax)
    plot.network(pair(["$a$", "_b"]), ax=ax)
    assert {*AWKWARD_NAMES, "$a$", "_b"} <= set(rendered_texts(ax))


def test_a_notebook_gets_the_same_layout_with_escaped_names(ax):
    names = [*AWKWARD_NAMES, '"><script>x</script>', "élevé"]
    net = chain([*names, "bell\x07\n\u202e"])
    assert svg_texts(net._repr_svg_()) == [*names, r"bell\x07\n\u202e"]
    assert net._repr_svg_() in net._repr_html_()
    page = ElementTree.fromstring(net._repr_html_())
    assert {element.tag.split("}")[-1] for element in page.iter()} == {
        "div",
        "svg",
        "path",
        "polygon",
        "rect",
        "text",
    }
    places = [(float(text.get("x")), float(text.get("y"))) for text in page.findall(".//{*}text")]
    assert_allclose(
        places, [text.get_position() for text in plot.network(net, marginals=False, ax=ax).texts], atol=0.06
    )


def test_a_network_that_is_empty_or_too_large_is_not_drawn():
    for net, message in [
        (BayesianNetwork(), "no variables"),
        (chain([f"v{i}" for i in range(2600)]), "too large"),
    ]:
        assert net._repr_svg_() is None
        assert net._repr_html_() is None
        with pytest.raises(ValueError, match=message):
            plot.network(net, marginals=False)
    with pytest.raises(ImpossibleEvidenceError):
        plot.network(pair(), {"x": "0", "y": "1"})


def test_a_gaussian_shows_its_mean_and_deviation_and_a_measurement_its_value(ax):
    net = pair()
    net.add_gaussian("level", ["x"], [10, 20], variance=4)
    net.add_density("reading", ["y"], Gaussian.from_parameters([0], [[1]]))
    plot.network(net, {"x": "1", "reading": 1.25}, ax=ax)
    assert {"level", "mean", "20", "sd", "2", "reading", "value", "1.25"} <= set(rendered_texts(ax))
    assert {"level", "reading"} <= set(svg_texts(net._repr_svg_()))
