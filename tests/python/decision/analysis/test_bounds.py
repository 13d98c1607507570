import itertools

import numpy as np
import pytest
from scipy import stats

import patrec
from patrec import BayesClassifier, Gaussian, analysis


def blobs(n_classes=3):
    rng = np.random.default_rng(0)
    y = rng.choice(n_classes, size=300, p=np.arange(1, n_classes + 1) / sum(range(n_classes + 1)))
    X = np.einsum("ni,nij->nj", rng.normal(size=(300, 3)), rng.normal(size=(n_classes, 3, 3))[y]) + y[:, None]
    return X, y


@pytest.mark.parametrize(
    "classifier",
    [
        patrec.QuadraticDiscriminantAnalysis(),
        patrec.LinearDiscriminantAnalysis(),
        patrec.GaussianNB(),
        patrec.MinimumDistanceClassifier(),
        patrec.GaussianClassifier("spherical"),
        BayesClassifier(Gaussian(shrinkage=0.2)),
        patrec.NaiveBayes(),
        BayesClassifier(patrec.Independent([(Gaussian(), [2, 0]), (Gaussian(), [1, 3])])),
    ],
    ids=repr,
)
def test_a_surface_is_the_difference_of_two_discriminants(classifier):
    X, y = blobs()
    X = np.insert(X, 1, 5.0, axis=1)
    g = classifier.fit(X, y + 10).predict_joint_log_proba(X)
    for i, j in itertools.permutations(range(3), 2):
        surface = analysis.decision_surface(classifier, i + 10, j + 10)
        values = np.einsum("ni,ij,nj->n", X, surface.quadratic, X) + X @ surface.linear + surface.constant
        np.testing.assert_allclose(values, g[:, i] - g[:, j], rtol=1e-8, atol=1e-8)
        assert surface.classes == (i + 10, j + 10)


def test_the_bounds_equal_their_integrals():
    laws = [([0, 0], [[1, 0.5], [0.5, 1]]), ([1, 2], [[3, -1], [-1, 0.6]])]
    classifier = BayesClassifier.from_densities(
        [Gaussian.from_parameters(*law) for law in laws], priors=[0.3, 0.7]
    )
    grid = np.stack(np.meshgrid(*[np.arange(-12, 12, 0.2)] * 2), axis=-1)
    first, second = (stats.multivariate_normal(*law).logpdf(grid) for law in laws)

    def integral(s):
        return 0.3**s * 0.7 ** (1 - s) * np.exp(s * first + (1 - s) * second).sum() * 0.2**2

    assert analysis.bhattacharyya_bound(classifier) == pytest.approx(integral(0.5), rel=1e-9)
    assert analysis.chernoff_bound(classifier, s=0.2) == pytest.approx(integral(0.2), rel=1e-9)
    assert analysis.chernoff_bound(classifier) == pytest.approx(
        min(map(integral, np.linspace(0, 1, 501))), rel=1e-5
    )


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_bounds_lie_above_the_bayes_error_in_any_units(n_classes):
    X, y = blobs(n_classes)
    classifier = patrec.QuadraticDiscriminantAnalysis().fit(X, y)
    chernoff = analysis.chernoff_bound(classifier)
    assert analysis.bayes_error(classifier).value < chernoff < analysis.bhattacharyya_bound(classifier)
    assert analysis.chernoff_bound(classifier.fit(X * [1e-8, 1, 1e8], y)) == pytest.approx(chernoff, rel=1e-9)


def test_surfaces_and_bounds_need_gaussian_classes():
    X, y = blobs()
    parzen = patrec.ParzenClassifier().fit(X, y)
    with pytest.raises(ValueError, match="needs Gaussian classes"):
        analysis.chernoff_bound(parzen)
    with pytest.raises(ValueError, match="needs Gaussian classes"):
        analysis.decision_surface(parzen, 0, 1)
    with pytest.raises(ValueError, match="j must be one of classes_"):
        analysis.decision_surface(patrec.GaussianNB().fit(X, y), 0, 3)


def test_the_likelihood_ratio_threshold_weighs_priors_and_regrets():
    assert analysis.likelihood_ratio_threshold([0.2, 0.8]) == pytest.approx(4)
    assert analysis.likelihood_ratio_threshold([0.2, 0.8], [[1, 3], [7, 2]]) == pytest.approx(10)
    with pytest.raises(ValueError, match="priors has 3 entries for 2 classes"):
        analysis.likelihood_ratio_threshold([0.2, 0.3, 0.5])
    with pytest.raises(ValueError, match="loss must not cost less for a wrong decision"):
        analysis.likelihood_ratio_threshold([0.5, 0.5], np.eye(2))


def test_nearest_neighbor_bounds():
    assert analysis.nearest_neighbor_bounds(0.1, 2) == pytest.approx((0.1, 0.18))
    assert analysis.nearest_neighbor_bounds(0.3, 4) == pytest.approx((0.3, 0.48))
    assert analysis.nearest_neighbor_bounds(0.1, 2, k=9).upper == pytest.approx(0.3)
    assert analysis.nearest_neighbor_bounds(0.5, 2, k=3).upper == 1
    with pytest.raises(ValueError, match=r"bayes_error must be from 0 to 0\.5"):
        analysis.nearest_neighbor_bounds(0.6, 2)
    with pytest.raises(ValueError, match=r"k must be an integer; got 3\.0"):
        analysis.nearest_neighbor_bounds(0.1, 2, k=3.0)
    with pytest.raises(ValueError, match="two classes only"):
        analysis.nearest_neighbor_bounds(0.1, 3, k=5)


def test_other_priors_act_as_a_classifier_fitted_with_them():
    X, y = blobs()
    plain, told = (patrec.GaussianNB(priors=priors).fit(X, y) for priors in (None, [0.7, 0.2, 0.1]))
    priors = {2: 0.1, 1: 0.2, 0: 0.7}
    for bound in (analysis.chernoff_bound, analysis.bhattacharyya_bound):
        assert bound(plain, priors=priors) == pytest.approx(bound(told))
    surface = analysis.decision_surface(plain, 0, 2, priors=priors)
    assert surface.constant == pytest.approx(analysis.decision_surface(told, 0, 2).constant)


def test_a_surface_takes_numbers_as_labels_unless_the_labels_are_text():
    X, y = blobs()
    numbered, named = (patrec.GaussianNB().fit(X, labels) for labels in (y + 1, np.array(list("abc"))[y]))
    assert analysis.decision_surface(numbered, 1, 2).classes == (1, 2)
    assert analysis.decision_surface(numbered).classes == (1, 2)
    assert analysis.decision_surface(named, 2, "a").classes == ("c", "a")
    with pytest.raises(ValueError, match=r"i must be one of classes_, which is \[1, 2, 3\]"):
        analysis.decision_surface(numbered, 0, 1)
