import patrec
from catalogue import Entry

# Starts are drawn from the rows, so weights are tested from a given one.
ENTRIES = [
    Entry("StudentT", patrec.StudentT, shift=True, units=True),
    Entry("Mixture", lambda: patrec.Mixture(patrec.Gaussian(), random_state=0), shift=True, units=True),
    Entry(
        "Mixture-StudentT",
        lambda: patrec.Mixture(patrec.StudentT(), 3, n_init=3, random_state=0),
        shift=True,
        units=True,
        make_for_weights=lambda X, y: patrec.Mixture.from_parameters(
            [1 / 3] * 3, [patrec.StudentT(5).fit(X[y == c]) for c in range(3)]
        ).set_params(warm_start=True),
        sklearn_checks=False,
    ),
    Entry(
        "Mixture-auto",
        lambda: patrec.Mixture(
            patrec.Poisson(), "auto", max_components=2, n_init=3, tol=1e-3, random_state=0
        ),
        data="counts",
        weights=False,
        sklearn_checks=False,
    ),
    Entry(
        "HiddenMarkovModel",
        lambda: patrec.HiddenMarkovModel(patrec.Gaussian(), 3, n_init=3, random_state=0),
        shift=True,
        units=True,
        weights=False,  # A weight repeats a sequence.
        sklearn_checks=False,  # They take rows to be independent.
    ),
    Entry(
        "SemiSupervisedClassifier",
        lambda: patrec.SemiSupervisedClassifier(patrec.GaussianClassifier()),
        shift=True,
        units=True,
        inapplicable_checks={"check_classifiers_classes": "-1 stands for no label"},
    ),
]
