import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import patrec
from patrec import BayesClassifier, Bernoulli, Categorical, Gaussian, Multinomial, NaiveBayes, Poisson
from support.data import data_path


def people(n=300, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(n) % 3
    frame = pd.DataFrame(
        {
            "height": rng.normal(170 + 5 * y, 6 + y),
            "colour": np.array(["red", "green", "blue", "grey"])[(y + rng.poisson(0.6, n)) % 4],
            "visits": rng.poisson(1 + 2 * y),
            "member": rng.random(n) < 0.2 + 0.3 * y,
        }
    )
    frame = frame.astype({"visits": "Int64", "member": "boolean"})
    return frame.mask(rng.random(frame.shape) < 0.15), np.array(["a", "b", "c"])[y]


def log_likelihoods(frame, y, poisson=()):
    """By direct sums: classes x rows x columns."""
    result = np.zeros((3, *frame.shape))
    for c, label in enumerate("abc"):
        for j, (name, column) in enumerate(frame.items()):
            own, observed = column[y == label].dropna(), column.dropna()
            if name in ("colour", "member"):
                terms = [np.log(((own == v).sum() + 1) / (len(own) + observed.nunique())) for v in observed]
            elif name in poisson:
                terms = stats.poisson.logpmf(observed.astype(float), (own.sum() + 1) / len(own))
            else:
                terms = stats.norm.logpdf(observed.astype(float), own.mean(), own.std(ddof=0))
            result[c, column.notna(), j] = terms
    return result


@pytest.mark.parametrize("poisson", [(), ("visits",)])
def test_mixed_columns_with_gaps_equal_the_direct_sum(poisson):
    frame, y = people()
    model = NaiveBayes({name: Poisson() for name in poisson}).fit(frame, y)
    joint = log_likelihoods(frame, y, poisson).sum(axis=2).T + np.log(1 / 3)
    assert_allclose(model.predict_joint_log_proba(frame), joint, atol=1e-7)
    assert_allclose(model.predict_proba(frame), special.softmax(joint, axis=1), atol=1e-7)


CONTAINERS = {
    "polars": pl.from_pandas,
    "dict": lambda frame: frame.to_dict("list"),
    "categorical": lambda frame: frame.astype({"colour": "category"}),
    "arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda frame: frame.astype(object),
    "reordered": lambda frame: frame[frame.columns[::-1]],
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_table_means_the_same_in_every_container(container):
    frame, y = people()
    other = CONTAINERS[container](frame)
    expected = NaiveBayes().fit(frame, y).predict_proba(frame)
    assert_allclose(NaiveBayes().fit(other, y).predict_proba(frame), expected, atol=1e-12)
    assert_allclose(NaiveBayes().fit(frame, y).predict_proba(other), expected, atol=1e-12)


@pytest.mark.parametrize("dtype", [object, str])
def test_an_array_of_mixed_cells_reads_like_the_frame(dtype):
    frame, y = people()
    cells = frame.astype(object).where(frame.notna(), np.nan).to_numpy().astype(dtype)
    expected = NaiveBayes().fit(frame, y).predict_proba(frame)
    assert_allclose(NaiveBayes().fit(cells, y).predict_proba(cells), expected, atol=1e-12)


def test_gaps_and_unseen_categories_leave_the_priors():
    frame, y = people()
    model = NaiveBayes(priors=[0.2, 0.3, 0.5]).fit(frame, y)
    row = {"height": [None], "colour": ["mauve"], "visits": [np.nan], "member": [None]}
    assert_allclose(model.predict_proba(row), [[0.2, 0.3, 0.5]], atol=1e-13)


def test_later_batches_may_bring_new_categories():
    frame, y = people()
    model = NaiveBayes({"visits": Poisson()})
    for rows in np.array_split(np.argsort(frame["colour"].fillna("zero").to_numpy()), 10):
        model.partial_fit(frame.iloc[rows], y[rows], classes=["a", "b", "c"])
    expected = NaiveBayes({"visits": Poisson()}).fit(frame, y).predict_proba(frame)
    assert_allclose(model.predict_proba(frame), expected, atol=1e-10)


def test_a_category_of_weightless_rows_is_unseen():
    frame, y = people()
    is_kept = (frame["colour"] != "green").to_numpy()
    weighted = NaiveBayes().fit(frame, y, sample_weight=is_kept.astype(float))
    dropped = NaiveBayes().fit(frame[is_kept], y[is_kept])
    assert_allclose(weighted.predict_proba(frame), dropped.predict_proba(frame), atol=1e-12)


def test_categories_survive_storage(tmp_path):
    frame, y = people()
    model = NaiveBayes({"visits": Categorical()}).fit(frame, y)
    patrec.save(model, tmp_path / "model")
    restored = pickle.loads(pickle.dumps(patrec.load(tmp_path / "model")))
    assert list(restored.categories_[1]) == ["blue", "green", "grey", "red"]
    assert restored.categories_[0] is None
    assert_array_equal(restored.predict_proba(frame), model.predict_proba(frame))


def test_one_density_serves_all_numbers_and_leaves_text_categorical():
    frame, y = people()
    frame = frame[["colour", "member"]].assign(flag=frame["visits"].gt(2).astype(float))
    expected = NaiveBayes(Categorical()).fit(frame, y).predict_proba(frame)
    assert_allclose(NaiveBayes(Bernoulli()).fit(frame, y).predict_proba(frame), expected, atol=1e-12)


@pytest.mark.parametrize("densities", [None, Poisson(), patrec.KernelDensity(), patrec.GaussianMixture()])
def test_a_number_that_one_class_never_observes_is_no_error(densities):
    frame, y = people()
    frame.loc[y == "a", "height"] = np.nan
    frame["nothing"] = np.nan
    model = NaiveBayes(densities).fit(frame, y)
    assert np.isfinite(model.predict_log_proba(people()[0].assign(nothing=1.0))).all()


@pytest.mark.parametrize(
    "density",
    [
        patrec.KernelDensity(bandwidth="scott"),
        patrec.Histogram(5),
        patrec.GaussianMixture(2, random_state=0),
        patrec.BayesianGaussian(),
    ],
)
def test_any_density_serves_for_a_column(density):
    frame, y = people()
    observed = frame["height"].notna().to_numpy()
    heights = frame[["height"]][observed]
    alone = BayesClassifier(density, priors=[1 / 3] * 3).fit(heights, y[observed])
    expected = (
        NaiveBayes()
        .fit(frame.drop(columns="height"), y)
        .predict_joint_log_proba(frame.drop(columns="height"))
    )
    expected[observed] += alone.predict_joint_log_proba(heights) + np.log(3)
    model = NaiveBayes({"height": density}).fit(frame, y)
    assert_allclose(model.predict_joint_log_proba(frame), expected, atol=1e-9)
    assert_allclose(model.predict_joint_log_proba(frame[7:8]), expected[7:8], atol=1e-9)
    assert type(model.column_densities_[0][0]) is type(density)


def test_the_densities_of_a_model_read_the_same_values():
    frame, y = people()
    frame["visits"] += 100
    for model in NaiveBayes({"visits": Categorical()}), BayesClassifier(Categorical()):
        model.fit(frame, y)
        scores = np.column_stack([density.score_samples(frame) for density in model.densities_])
        assert_allclose(scores + np.log(model.priors_), model.predict_joint_log_proba(frame), atol=1e-10)


def test_a_bad_cell_of_a_single_row_is_named():
    frame, y = people()
    with pytest.raises(ValueError, match=r"column 2 \('visits'\) must hold counts"):
        NaiveBayes({"visits": Poisson()}).fit(frame, y).predict(frame[:1].assign(visits=-1))


def test_numbered_frame_columns_are_matched_too():
    frame, y = people()
    frame.columns = range(4)
    model = NaiveBayes().fit(frame, y)
    assert_array_equal(model.predict_proba(frame[[2, 1, 0, 3]]), model.predict_proba(frame))


def test_contributions_are_the_log_likelihood_ratio_of_each_column():
    frame, y = people()
    model = NaiveBayes({"visits": Poisson()}, priors=[0.2, 0.3, 0.5]).fit(frame, y)
    terms = log_likelihoods(frame, y, ["visits"])
    explanation = model.explain(frame, label="c", against="a")
    assert_allclose(explanation.contributions, terms[2] - terms[0], atol=1e-7)
    assert_allclose(explanation.prior, np.log(0.5 / 0.2))
    assert list(explanation.columns) == list(frame.columns)


@pytest.mark.parametrize("calibration", [None, "temperature"])
def test_contributions_add_up_to_the_log_odds_of_the_decision(calibration):
    frame, y = people()
    frame["constant"] = 7.0
    model = NaiveBayes(priors=[0.2, 0.3, 0.5], calibration=calibration).fit(frame, y)
    frame["constant"] = 8.0
    explanation = model.explain(frame)
    ranked = np.sort(model.predict_log_proba(frame), axis=1)
    assert_array_equal(explanation.label, model.predict(frame))
    assert_allclose(explanation.log_odds, ranked[:, -1] - ranked[:, -2], atol=1e-9)


def test_an_absent_column_is_named():
    frame, y = people()
    with pytest.raises(ValueError, match="colour"):
        NaiveBayes().fit(frame, y).predict(frame.drop(columns="colour"))


def test_text_where_numbers_were_fitted_is_named():
    frame, y = people()
    model = NaiveBayes().fit(frame, y)
    with pytest.raises(ValueError, match=r"'height'.*row 1 is '\?'"):
        model.predict(frame[:2].assign(height=["170.5", "?"]))


@pytest.mark.parametrize(
    ("densities", "message"),
    [
        ({"colour": Gaussian()}, r"'colour'.*must hold numbers"),
        ({"color": Categorical()}, "'color'"),
        ([Gaussian()] * 2, "4 columns"),
        (Multinomial(), "MultinomialNB"),
    ],
)
def test_densities_that_do_not_suit_the_table_are_refused(densities, message):
    with pytest.raises(ValueError, match=message):
        NaiveBayes(densities).fit(*people())


def test_a_date_column_is_named():
    frame, y = people()
    with pytest.raises(TypeError, match=r"'born'.*cannot be modelled"):
        NaiveBayes().fit(frame.assign(born=pd.Timestamp("2000-01-01")), y)


@pytest.mark.parametrize(
    "cells",
    ["1.5 2.5 ? 4 5 6", "1,5 2,5 3 4,25 5 6", "$1,200 $30 $4 $5 $6 $7", "1% 2% 3% 4% 5% 6%", "? ? ? 1 2 3"],
)
def test_text_that_is_nearly_all_numbers_gets_a_warning(cells):
    frame = pd.read_csv(io.StringIO("price\n" + cells.replace(" ", "\n")), sep=";")
    y = [0, 1] * 3
    with pytest.warns(UserWarning, match=r"'price'.*numbers"):
        NaiveBayes().fit(frame, y)
    declared = NaiveBayes().fit(frame.astype("category"), y).predict_proba(frame)
    assert_allclose(NaiveBayes(Categorical()).fit(frame, y).predict_proba(frame), declared)


def test_categories_that_differ_only_in_case_get_a_warning():
    with pytest.warns(UserWarning, match=r"'plan'.*both 'Basic' and 'basic'"):
        NaiveBayes().fit({"plan": ["basic", "Basic", "plus"]}, [0, 0, 1])


def read_table(name):
    frame = pd.read_csv(data_path("tables", f"{name}.csv"))
    return frame.drop(columns="label"), frame["label"]


def joint_of_smoothed_counts(X, y):
    joint = np.log(y.value_counts(normalize=True).sort_index().to_numpy()) + np.zeros((len(X), 1))
    for _, column in X.items():
        counts = pd.crosstab(column, y).reindex(columns=np.unique(y), fill_value=0) + 1
        joint += np.log(counts / counts.sum()).reindex(column).fillna(0).to_numpy()
    return joint


def test_codes_that_one_class_never_observes_equal_the_direct_sum():
    rng = np.random.default_rng(0)
    y = pd.Series(rng.integers(4, size=300))
    X = pd.DataFrame((y.to_numpy()[:, None] + rng.poisson(0.7, (300, 5))) % 4).mask(
        rng.random((300, 5)) < 0.1
    )
    X.loc[y == 2, [1, 3]] = np.nan
    model = NaiveBayes(Categorical()).fit(X, y)
    assert_allclose(model.predict_joint_log_proba(X), joint_of_smoothed_counts(X, y), atol=1e-11)


def test_soybean_equals_the_direct_sum():
    X, y = read_table("soybean")
    assert X.isna().groupby(y).all().any(axis=None)
    model = NaiveBayes(Categorical()).fit(X, y)
    assert_allclose(model.predict_joint_log_proba(X), joint_of_smoothed_counts(X, y), atol=1e-11)
    assert (model.predict(X) != y).sum() == 43
    # Smoothing every column over the seven categories of the widest costs six more.
    assert (NaiveBayes(Categorical(min_categories=7)).fit(X, y).predict(X) != y).sum() == 49
    assert_allclose(
        BayesClassifier(Categorical()).fit(X, y).predict_proba(X), model.predict_proba(X), atol=1e-12
    )
    assert np.isfinite(NaiveBayes().fit(X, y).predict_log_proba(X)).all()


def test_housevotes_fits_as_it_is_read():
    X, y = read_table("housevotes")
    ayes, observed = (X == "y").groupby(y).sum(), X.notna().groupby(y).sum()
    p = ((ayes + 1) / (observed + 2)).to_numpy()
    joint = (X == "y").to_numpy() @ np.log(p).T + (X == "n").to_numpy() @ np.log1p(-p).T
    joint += np.log(y.value_counts(normalize=True).sort_index().to_numpy())
    assert_allclose(NaiveBayes().fit(X, y).predict_joint_log_proba(X), joint, atol=1e-12)


def test_a_value_that_every_class_rules_out_counts_as_a_gap():
    frame, y = people()
    model = NaiveBayes(patrec.Histogram(alpha=1)).fit(frame, y)
    outside, gap = (frame.assign(height=height) for height in (1000.0, np.nan))
    assert_array_equal(model.predict_proba(outside), model.predict_proba(gap))
    assert_allclose(model.explain(outside).log_odds, model.explain(gap).log_odds)


def test_a_column_without_any_known_category_gets_a_warning():
    frame, y = people()
    model = NaiveBayes().fit(frame, y)
    with pytest.warns(UserWarning, match=r"'colour'.*is ignored.*'[A-Z]+', but was fitted on .*'blue'"):
        model.predict(frame.assign(colour=frame["colour"].str.upper()))


def test_codes_with_a_stray_mark_get_a_warning():
    with pytest.warns(UserWarning, match=r"'grade'.*numbers.*'\?'"):
        patrec.CategoricalNB().fit({"grade": ["1", "2", "?", "3"]}, [0, 0, 1, 1])


def test_a_list_of_records_is_told_to_become_a_frame():
    with pytest.raises(ValueError, match="list of records; make a data frame"):
        NaiveBayes().fit([{"age": 1}, {"age": 2}], [0, 1])


def test_constant_and_unobserved_numbers_add_nothing():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 2)), np.arange(200) % 3
    padded = np.column_stack([np.full(200, 7.0), X[:, 0], np.full(200, np.nan), X[:, 1]])
    queries = rng.normal(size=(200, 4))
    queries[:50:2, :2] = np.nan
    expected = NaiveBayes().fit(X, y).predict_joint_log_proba(queries[:, 1::2])
    np.testing.assert_allclose(NaiveBayes().fit(padded, y).predict_joint_log_proba(queries), expected)
    only_priors = NaiveBayes().fit(padded[:, ::2], y).predict_proba(queries[:, ::2])
    np.testing.assert_allclose(only_priors, np.tile(np.bincount(y) / 200, (200, 1)))
