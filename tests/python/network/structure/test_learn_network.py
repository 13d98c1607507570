import functools
import graphlib
import io
import itertools
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import gammaln
from sklearn.metrics import mutual_info_score

from patrec import BayesianNetwork, learn_network, read_network, structure_score
from support.data import data_path
from support.networks import random_network

TRUE_ARCS = {("a", "c"), ("b", "c"), ("c", "d"), ("d", "e")}


def family_score(frame, child, parents, score, prior=1.0):
    """The textbook formulas, summed over the combinations that occur."""
    rows = frame[[*parents, child]].to_numpy().tolist()
    cells = np.array(list(Counter(map(tuple, rows)).values()))
    totals = np.array(list(Counter(tuple(row[:-1]) for row in rows).values()))
    r, q = frame[child].nunique(), np.prod([frame[parent].nunique() for parent in parents])
    if score == "bic":
        return cells @ np.log(cells) - totals @ np.log(totals) - np.log(len(frame)) / 2 * q * (r - 1)
    of_cells = gammaln(prior / q / r + cells) - gammaln(prior / q / r)
    return of_cells.sum() - (gammaln(prior / q + totals) - gammaln(prior / q)).sum()


def is_acyclic(parents):
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError:
        return False
    return True


def assert_equal_networks(first, second):
    for name in first.variables:
        assert first.parents(name) == second.parents(name)
        np.testing.assert_allclose(first.table(name), second.table(name), atol=1e-9)


@pytest.mark.parametrize("score", ["bic", "bdeu"])
def test_hill_climbing_recovers_a_known_graph(draw_frame, arcs_of, score):
    assert arcs_of(learn_network(draw_frame(5000), score=score)) == TRUE_ARCS


@pytest.mark.parametrize("score", ["bic", "bdeu"])
def test_the_score_equals_its_formula(draw_frame, score):
    frame = draw_frame(300)
    net = learn_network(frame)
    expected = sum(family_score(frame, name, net.parents(name), score, 7.0) for name in net.variables)
    assert structure_score(net, frame, score, equivalent_sample_size=7) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("score", ["bic", "bdeu"])
def test_the_search_finds_the_best_of_all_graphs_on_four_variables(draw_frame, score, seed):
    frame = draw_frame(200, seed)[["d", "c", "b", "a"]]
    family = functools.cache(lambda child, parents: family_score(frame, child, parents, score))
    best = max(
        sum(
            max(family(child, some) for n in range(i + 1) for some in itertools.combinations(order[:i], n))
            for i, child in enumerate(order)
        )
        for order in itertools.permutations(frame)
    )
    assert structure_score(learn_network(frame, score=score), frame, score) == pytest.approx(best, rel=1e-12)


def test_no_single_change_improves_a_greedy_result(draw_frame):
    frame = draw_frame(400)[["e", "d", "c", "b", "a"]]
    net = learn_network(frame, patience=0, max_restarts=0)
    found = {name: set(net.parents(name)) for name in net.variables}
    for parent, child in itertools.permutations(found, 2):
        toggled = {**found, child: found[child] ^ {parent}}
        for graph in filter(is_acyclic, [toggled, {**toggled, parent: found[parent] ^ {child}}]):
            score = sum(family_score(frame, name, parents, "bic") for name, parents in graph.items())
            assert score <= structure_score(net, frame) + 1e-6


def test_the_search_obeys_its_constraints(draw_frame, arcs_of):
    forbidden = [("c", "d"), ("d", "c")]
    net = learn_network(draw_frame(3000), max_parents=1, required_arcs=[("f", "a")], forbidden_arcs=forbidden)
    assert ("f", "a") in arcs_of(net)
    assert arcs_of(net).isdisjoint(forbidden)
    assert max(len(net.parents(name)) for name in net.variables) == 1


@pytest.mark.parametrize("seed", range(3))
def test_chow_liu_is_the_spanning_tree_of_most_information(draw_frame, arcs_of, seed):
    frame = draw_frame(150, seed)
    information = np.array([[mutual_info_score(frame[u], frame[v]) for v in frame] for u in frame])
    expected = zip(*minimum_spanning_tree(np.triu(10 - information, 1)).nonzero(), strict=True)
    tree = learn_network(frame, method="chow-liu", root="d")
    assert set(map(frozenset, arcs_of(tree))) == {frozenset(frame.columns[list(ends)]) for ends in expected}
    assert [len(tree.parents(name)) for name in tree.variables] == [1, 1, 1, 0, 1, 1]


def test_tables_are_counts_with_pseudo_counts(draw_frame):
    frame = draw_frame(2000)
    counts = pd.crosstab(frame["d"], frame["e"]).to_numpy() + 2
    np.testing.assert_allclose(
        learn_network(frame, alpha=2).table("e"), counts / counts.sum(1, keepdims=True)
    )


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("options", [{}, {"score": "bdeu"}, {"method": "chow-liu"}])
def test_weights_act_as_repeated_rows(draw_frame, options, gaps):
    rng = np.random.default_rng(0)
    frame = draw_frame(300).mask(rng.random((300, 6)) < gaps)
    weights = rng.integers(4, size=300)
    frame.loc[weights.argmin(), "a"] = 9
    repeated = learn_network(frame.loc[frame.index.repeat(weights)], **options)
    assert_equal_networks(learn_network(frame, sample_weight=weights, **options), repeated)


@pytest.mark.parametrize("seed", range(3))
def test_the_graph_is_recovered_though_no_row_is_complete(draw_frame, arcs_of, seed):
    rng = np.random.default_rng(seed)
    frame = draw_frame(10_000, seed).mask(np.eye(6, dtype=bool)[rng.integers(6, size=10_000)])
    net = learn_network(frame)
    assert arcs_of(net) == TRUE_ARCS
    np.testing.assert_allclose(
        net.marginals()["c"], [0.8 / 4 + 0.2 / 3, 0.4 + 0.2 / 3, 0.8 / 4 + 0.2 / 3], atol=0.02
    )


def test_the_number_of_threads_changes_nothing(draw_frame):
    frame = draw_frame(20_000)
    assert_equal_networks(learn_network(frame, n_jobs=1), learn_network(frame, n_jobs=2))


def test_frames_dicts_and_arrays_give_one_network(draw_frame):
    frame = draw_frame(1000).rename(columns=dict(zip("abcdef", [f"x{j}" for j in range(6)], strict=True)))
    words = {name: np.array(["high", "low", "mid"])[frame[name]].tolist() for name in frame}
    for data in [frame.to_numpy(), words, pl.DataFrame(words)]:
        assert_equal_networks(learn_network(frame), learn_network(data))
    assert list(learn_network(words).states("x2")) == ["high", "low", "mid"]


def test_a_constant_column_stays_apart(draw_frame, arcs_of):
    assert arcs_of(learn_network(draw_frame(5000).assign(same="x"))) == TRUE_ARCS


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "pc"}, "method must be .*chow-liu"),
        ({"score": "aic"}, "score must be .*bdeu"),
        ({"alpha": -1}, "alpha must be"),
        ({"equivalent_sample_size": 0}, "equivalent_sample_size must be"),
        ({"max_parents": -1}, "max_parents must be"),
        ({"required_arcs": [("a", "b"), ("b", "c"), ("c", "a")]}, "cycle with 'c' -> 'a'"),
        ({"required_arcs": [("a", "b")], "forbidden_arcs": [("a", "b")]}, "both required and forbidden"),
        ({"required_arcs": [("a", "c"), ("b", "c")], "max_parents": 1}, "'c' has more required parents"),
        ({"forbidden_arcs": [("a", "cc")]}, "forbidden_arcs: .*'cc'"),
        ({"required_arcs": ("ab", "cd")}, "required_arcs must list pairs"),
        ({"method": "chow-liu", "forbidden_arcs": [("a", "b")]}, "apply to hill climbing alone"),
        ({"root": "a"}, "root applies to a tree alone"),
        ({"sample_weight": np.zeros(50)}, "weight"),
        ({"sample_weight": np.full(50, 1 / 50)}, "weights sum to only 1.*scale them"),
    ],
)
def test_impossible_arguments_are_named(draw_frame, options, message):
    with pytest.raises(ValueError, match=message):
        learn_network(draw_frame(50), **options)


def test_unusable_columns_are_named(draw_frame):
    with pytest.raises(ValueError, match=r"'height' has 1500 distinct values.*bins"):
        learn_network(draw_frame(3000).assign(height=np.arange(3000) // 2 / 7), continuous=[])
    with pytest.warns(UserWarning, match="'height' has 100 distinct values in 100 rows"):
        learn_network(draw_frame(100).assign(height=np.linspace(1, 2, 100)), continuous=[])
    with pytest.raises(ValueError, match=r"'height'.* seems to hold measurements, but row 99 is '\?'"):
        learn_network(draw_frame(100).assign(height=[*map(str, range(99)), "?"]))
    with pytest.raises(ValueError, match="scored on complete rows"):
        structure_score(learn_network(draw_frame(50)), draw_frame(50).assign(a=None))
    with pytest.raises(ValueError, match=r"'note'.* has no value"):
        learn_network(draw_frame(50).assign(note=None))


@pytest.mark.parametrize("values", [(100, 200), (-1, 1), (1, 2)])
def test_an_integer_array_that_seems_to_hold_values_is_pointed_out(values):
    data = np.random.default_rng(0).choice(values, (500, 1)).repeat(2, axis=1)
    with pytest.warns(UserWarning, match=f"column 0 gets the states 0 to {values[1]}.*data frame"):
        learn_network(data)
    assert learn_network(pd.DataFrame(data)).states("0") == list(values)
    with pytest.raises(ValueError, match=r"0 to 999.*data frame"):
        learn_network(data + 1990)


def test_positions_that_first_occur_late_draw_no_warning():
    data = np.arange(3000).reshape(-1, 1) // 1000
    assert learn_network(data).states("x0") == [0, 1, 2]


def test_on_alarm_the_bic_is_no_worse_than_pyagrums():
    pyagrum = pytest.importorskip("pyagrum")
    frame = pd.DataFrame(read_network(data_path("networks/alarm.bif.gz")).sample(20_000, random_state=0))
    ours = learn_network(frame)
    learner = pyagrum.BNLearner(frame)
    learner.useGreedyHillClimbing()
    learner.useScoreBIC()
    learner.useNoPrior()
    dag = learner.learnDAG()
    theirs = BayesianNetwork.from_variables(
        {"name": name, "states": ours.states(name), "parents": [frame.columns[p] for p in dag.parents(j)]}
        for j, name in enumerate(frame)
    )
    assert structure_score(ours, frame) >= structure_score(theirs, frame)


def test_files_that_were_read_wrongly_draw_a_warning():
    with pytest.warns(UserWarning, match="one column 'a;b'.*separator"):
        learn_network({"a;b": ["x;y", "x;z"]})
    with pytest.warns(UserWarning, match="a state of column 'b'.*na_values"):
        learn_network({"a": ["x", "y"], "b": ["x", "?"]})


def test_states_that_differ_only_in_case_draw_a_warning():
    with pytest.warns(UserWarning, match="both 'Yes' and 'yes'"):
        learn_network({"a": ["yes", "Yes"], "b": ["x", "y"]})


@pytest.mark.parametrize("library", [pd, pl])
def test_a_space_after_each_comma_changes_nothing(library, draw_frame):
    text = draw_frame(300).to_csv(index=False)
    clean, spaced = (library.read_csv(io.StringIO(text.replace(",", comma))) for comma in (",", ", "))
    expected, net = (learn_network(frame, required_arcs=[("d", "e")]) for frame in (clean, spaced))
    assert (net.variables, net.arcs) == (expected.variables, expected.arcs)
    for one in (expected, net):
        np.testing.assert_allclose(one.score_samples(spaced), expected.score_samples(clean))


def test_names_that_differ_only_in_spaces_stay_apart():
    data = {" a": ["u", "v"], "a": ["x", "y"]}
    net = learn_network(data)
    assert net.variables == [" a", "a"]
    assert net.most_probable_batch(data)[" a"].tolist() == ["u", "v"]


@pytest.mark.parametrize("cell", ["NA", '"v"'])
def test_what_a_space_after_a_comma_hid_from_the_reader_draws_a_warning(cell):
    with pytest.warns(UserWarning, match=f"{cell}' becomes a state.*skipinitialspace"):
        learn_network(pd.read_csv(io.StringIO(f"a, b\nx, u\ny, {cell}\n")))


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_columns_changes_nothing_and_the_true_score_is_reached(seed):
    truth = random_network(np.random.default_rng(seed), 25, state_counts=(2, 3, 4))
    cases = pd.DataFrame(truth.sample(3000, random_state=seed))
    found = learn_network(cases)
    assert set(learn_network(cases.sample(frac=1, axis=1, random_state=seed)).arcs) == set(found.arcs)
    assert structure_score(found, cases) > structure_score(truth, cases) - 50


def test_a_learned_network_calls_no_ordinary_case_impossible():
    truth = random_network(np.random.default_rng(0), 25, state_counts=(2, 3), zeros=0)
    seen, new = (pd.DataFrame(truth.sample(rows, random_state=rows)) for rows in (200, 2000))
    new = new[np.all([new[name].isin(seen[name]) for name in new], axis=0)]
    assert np.isfinite(learn_network(seen).score_samples(new)).all()
    assert np.isinf(learn_network(seen, alpha=0).score_samples(new)).any()


@pytest.mark.parametrize("n_rows", [63, 513, 8193])
@pytest.mark.parametrize("options", [{"method": "chow-liu"}, {"max_restarts": 1}], ids=["tree", "search"])
def test_rows_counted_by_bits_give_the_arcs_of_rows_counted_by_weight(n_rows, options):
    truth = random_network(np.random.default_rng(n_rows), 10, state_counts=(2, 3, 5, 17), most_parents=2)
    cases = pd.DataFrame(truth.sample(n_rows, random_state=0))
    if "method" in options:
        cases = cases.mask(np.random.default_rng(0).random(cases.shape) < [0.1, 0] * 5)
    weighted = learn_network(cases, sample_weight=np.full(n_rows, 1 + 1e-15), alpha=1, **options)
    assert learn_network(cases, alpha=1, **options).arcs == weighted.arcs
