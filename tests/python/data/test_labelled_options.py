"""An option that is labelled by column or by class equals the plain one in the right order."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import patrec
from support.promises import outputs, stored_twins

RNG = np.random.default_rng(0)
Y = np.arange(120) % 2
X = RNG.uniform(1, 2, (120, 3)) * [1, 4, 9] + Y[:, None]
COUNTS = X.round()
MEAN, COVARIANCE = X.mean(axis=0), np.cov(X.T)
BOUNDS = np.array([[0, 4], [2, 11], [5, 25.0]])
STARTS = np.array([X[k == Y].mean(axis=0) for k in (0, 1)])
MIXED = [2, 0, 1]


def entries(values, names):
    return pd.Series(values, names).iloc[MIXED]


def keyed(values, names):
    return {names[j]: values[j] for j in MIXED}


def square(values, names):
    return pd.DataFrame(values, names, names).iloc[MIXED, ::-1]


def polars_square(values, names):
    return pl.DataFrame(values[np.ix_(MIXED, MIXED)], [str(names[j]) for j in MIXED], orient="row")


def rows(values, names):
    return pd.DataFrame(values, columns=names).iloc[:, MIXED]


def pairs(values, names):
    return pd.DataFrame(values, names, ["low", "high"]).iloc[MIXED]


def mixture(**options):
    return patrec.GaussianMixture(2, tol=1e9, random_state=0, **options)


#: Each is given a function that labels a value in one of the ways above, or leaves it plain.
DENSITIES = {
    "mean": lambda put: patrec.Gaussian(mean=put(entries, MEAN)),
    "mean by key": lambda put: patrec.Gaussian(mean=put(keyed, MEAN)),
    "priors": lambda put: patrec.BayesianGaussian(
        put(entries, MEAN), covariance_prior=put(square, COVARIANCE)
    ),
    "polars": lambda put: patrec.BayesianGaussian(covariance=put(polars_square, COVARIANCE)),
    "widths": lambda put: patrec.KernelDensity(put(entries, MEAN / 9), bounds=put(pairs, BOUNDS)),
    "width matrix": lambda put: patrec.KernelDensity(put(square, COVARIANCE)),
    "bins": lambda put: patrec.Histogram(put(keyed, [2, 3, 4]), bounds=put(rows, BOUNDS.T, BOUNDS), alpha=1),
    "bounds": lambda put: patrec.MaxEntropy(bounds=put(keyed, BOUNDS.tolist())),
    "metric": lambda put: patrec.KNeighborsDensity(
        metric="mahalanobis", metric_params={"V": put(square, COVARIANCE)}
    ),
    "starts": lambda put: mixture(
        means_init=put(rows, STARTS), precisions_init=[put(square, np.linalg.inv(COVARIANCE))] * 2
    ),
    "diagonal starts": lambda put: mixture(
        covariance_type="diag",
        means_init=[put(entries, start) for start in STARTS],
        precisions_init=put(rows, 1 / STARTS),
    ),
    "mixture prior": lambda put: mixture(
        prior=patrec.MixturePrior(mean=put(entries, MEAN), covariance=put(square, COVARIANCE))
    ),
    "variational": lambda put: patrec.BayesianGaussianMixture(
        mean_prior=put(entries, MEAN), covariance_prior=put(square, COVARIANCE)
    ),
    "alpha": lambda put: patrec.Poisson(put(entries, [1, 30, 200])),
}
OTHERS = {
    "Parzen": lambda put: patrec.ParzenClassifier(put(entries, MEAN / 9)),
    "neighbours": lambda put: patrec.KNeighborsClassifier(metric_params={"w": put(entries, MEAN**-3)}),
    "mixtures": lambda put: patrec.GaussianMixtureClassifier(
        prior=patrec.MixturePrior(mean=put(entries, MEAN), mean_precision=9)
    ),
    "words": lambda put: patrec.MultinomialNB(alpha=put(entries, [1, 30, 200])),
}
HOSTS = {
    "alone": lambda density: density,
    "detector": patrec.OutlierDetector,
    "by class": lambda density: patrec.BayesClassifier({0: density, 1: density}),
    "deep": lambda density: patrec.BayesClassifier(patrec.Independent([(density, [0, 1, 2])])),
}


def check(make, names):
    table = pd.DataFrame(X, columns=names)
    plain = make(lambda label, values, plain=None: values if plain is None else plain)
    expected = outputs(plain.fit(X, Y), X)
    model = make(lambda label, values, plain=None: label(values, names)).fit(table, Y)
    for twin in (model, *(clone(stored).fit(table, Y) for stored in stored_twins(model))):
        assert_allclose(outputs(twin, table), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("names", [["a", "b", "c"], [400, 410, 420]], ids=str)
@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("option", DENSITIES)
def test_options_of_densities_are_matched_at_any_depth(option, host, names):
    check(lambda put: HOSTS[host](DENSITIES[option](put)), names)


@pytest.mark.parametrize("option", OTHERS)
def test_options_of_classifiers_are_matched(option):
    check(OTHERS[option], ["a", "b", "c"])


def test_each_part_takes_its_own_share_of_labels_for_the_whole_table():
    table = pd.DataFrame(X, columns=list("abc"))
    means = entries(MEAN, list("abc"))
    product = patrec.Independent([(patrec.Gaussian(mean=means), ["c", "a"]), (patrec.Gaussian(), "b")])
    assert_array_equal(product.fit(table).densities_[0].mean_, MEAN[[2, 0]])
    table.insert(1, "word", np.where(Y, "u", "v"))
    model = patrec.NaiveBayes(patrec.Gaussian(mean=means)).fit(table, Y)
    for twin in (model, *stored_twins(model)):
        own = twin.partial_fit(table.iloc[:, ::-1], Y).column_densities_[0]
        assert_array_equal([own[j].mean_[0] for j in (0, 2, 3)], MEAN)


def test_labels_of_other_columns_are_refused_and_quantiles_are_no_labels():
    table = pd.DataFrame(X, columns=list("abc"))
    with pytest.raises(ValueError, match=r"bandwidth is labelled .*'x'"):
        patrec.OutlierDetector(patrec.KernelDensity(entries(MEAN, list("abx")))).fit(table)
    edges = table["a"].quantile([0, 0.5, 1])
    assert_array_equal(patrec.Histogram(edges).fit(table[["a"]]).edges_[0], edges)


def test_labelled_parameters_name_the_columns():
    names = list("abc")
    table = pd.DataFrame(COUNTS, columns=names)
    for cls, labelled, plain in (
        (patrec.Poisson, [entries(MEAN, names)], [MEAN]),
        (patrec.Gaussian, [keyed(MEAN, names), square(COVARIANCE, names)], [MEAN, COVARIANCE]),
        (
            patrec.GaussianMixture,
            [[0.5, 0.5], rows(STARTS, names), [square(COVARIANCE, names)] * 2],
            [[0.5, 0.5], STARTS, [COVARIANCE] * 2],
        ),
    ):
        expected = cls.from_parameters(*plain).score_samples(COUNTS)
        assert_allclose(cls.from_parameters(*labelled).score_samples(table), expected)
    total = patrec.Gaussian().fit(table).linear_transform(entries([1, 0, -1], names))
    assert_allclose(total.mean_, (table["a"] - table["c"]).mean())


@pytest.mark.parametrize(
    ("make", "option", "plain"),
    [
        (patrec.MultinomialNB, "class_prior", [0.9, 0.1]),
        (patrec.GaussianNB, "priors", [0.9, 0.1]),
        (patrec.GaussianNB, "loss", [[0, 1], [50, 0]]),
        (partial(patrec.LinearSVC, probability=True, random_state=0), "loss_matrix", [[0, 1], [50, 0]]),
    ],
)
def test_options_by_class_are_matched_by_label(make, option, plain):
    classes = ["no", "yes"]
    y = np.array(classes)[Y]
    labelled = pd.Series(plain, classes) if np.ndim(plain) == 1 else pd.DataFrame(plain, classes, classes)
    expected = make(**{option: plain}).fit(X, y).decide(X).risk
    model = make(**{option: labelled[::-1]}).fit(X, y)
    for twin in (model, *(clone(stored).fit(X, y) for stored in stored_twins(model))):
        assert_allclose(twin.decide(X).risk, expected)


def test_a_loss_with_columns_out_of_order_and_no_row_labels_is_refused():
    with pytest.raises(ValueError, match="no labels for its rows"):
        patrec.GaussianNB(loss=pl.DataFrame({"1": [1, 0], "0": [0, 5]})).fit(X, Y)
