"""Runs scikit-learn's own test modules with patrec's classes in place of its own.

    python scripts/sklearn_suite.py [part of a module's name] [pytest arguments]

It fails unless the tests that fail are those of sklearn_failures.toml. Only tests that make one of patrec's
objects count. An error or a warning must have the type that a test expects, but may be in other words.
"""

import functools
import importlib
import re
import sys
import tomllib
from collections import Counter, defaultdict
from pathlib import Path

import pytest

import patrec

#: Tests of estimators that patrec does not have, which would take half of the time.
FOREIGN = re.compile("regressor|radius_?neighbors_?classifier|svr|nusvc|one_?class|array_api", re.IGNORECASE)

# For each test module, the modules that it imports the classes from, and the classes.
SUITES = {
    "sklearn.tests.test_discriminant_analysis": (
        ["sklearn.discriminant_analysis"],
        ["LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"],
    ),
    "sklearn.tests.test_naive_bayes": (
        ["sklearn.naive_bayes"],
        ["GaussianNB", "BernoulliNB", "MultinomialNB", "CategoricalNB"],
    ),
    "sklearn.mixture.tests.test_gaussian_mixture": (["sklearn.mixture"], ["GaussianMixture"]),
    "sklearn.mixture.tests.test_bayesian_mixture": (["sklearn.mixture"], ["BayesianGaussianMixture"]),
    "sklearn.mixture.tests.test_mixture": (
        ["sklearn.mixture"],
        ["GaussianMixture", "BayesianGaussianMixture"],
    ),
    "sklearn.neighbors.tests.test_kde": (["sklearn.neighbors"], ["KernelDensity"]),
    "sklearn.neighbors.tests.test_neighbors": (
        ["sklearn.neighbors"],
        ["NearestNeighbors", "KNeighborsClassifier", "KDTree"],
    ),
    "sklearn.neighbors.tests.test_neighbors_tree": (["sklearn.neighbors._kd_tree"], ["KDTree"]),
    "sklearn.svm.tests.test_svm": (["sklearn.svm"], ["SVC", "LinearSVC"]),
}


class Tally:
    """A pytest plugin that counts only the tests that reached patrec."""

    def __init__(self):
        self.used_patrec = False
        self.counts = defaultdict(Counter)
        self.reached = []
        self.errors = {}

    def watch(self, cls, method):
        original = getattr(cls, method)

        @functools.wraps(original)
        def watched(*arguments, **keywords):
            self.used_patrec = True
            return original(*arguments, **keywords)

        setattr(cls, method, watched)

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if not FOREIGN.search(item.name)]

    def pytest_runtest_setup(self, item):
        self.used_patrec = False

    def pytest_runtest_makereport(self, item, call):
        is_skipped = call.excinfo and call.excinfo.errisinstance(pytest.skip.Exception)
        if call.when != "call" or not self.used_patrec or is_skipped:
            return
        name = f"{item.path.stem}::{item.name}"
        self.reached.append(name)
        self.counts[item.path.stem]["failed" if call.excinfo else "passed"] += 1
        if call.excinfo:
            self.errors[name] = " ".join(call.excinfo.exconly().split())[:200]


def in_any_words(expect):
    return lambda *arguments, match=None, **keywords: expect(*arguments, **keywords)


def surprises(tally):
    """Failures that are not listed, and entries of the list under which nothing failed."""
    groups = tomllib.loads(Path(__file__).with_name("sklearn_failures.toml").read_text("utf-8"))["failure"]
    unlisted = dict(tally.errors)
    for group in groups:
        for entry in group["tests"]:
            test, _, case = entry.partition(" ")
            names = [name for name in tally.reached if name.partition("[")[0] == test]
            names = [name for name in names if case in name.partition("[")[2]]
            for name in names:
                unlisted.pop(name, None)
            is_stale = test.partition("::")[0] in tally.counts and not tally.errors.keys() & names
            if is_stale and not group.get("by_rounding"):
                yield f"listed, but does not fail: {entry}"
    for name, error in unlisted.items():
        yield f"fails, but is not listed: {name}: {error}"


def main():
    wanted = sys.argv[1] if len(sys.argv) > 1 else ""
    suites = {name: suite for name, suite in SUITES.items() if wanted in name}
    homes = {home: importlib.import_module(home) for modules, _ in suites.values() for home in modules}
    for modules, names in suites.values():
        for home in modules:
            for name in names:
                setattr(homes[home], name, getattr(patrec, name))
    tally = Tally()
    for name in {name for _, names in suites.values() for name in names}:
        cls = getattr(patrec, name)
        tally.watch(cls, "__init__")
        if hasattr(cls, "fit"):
            tally.watch(cls, "fit")
    pytest.raises, pytest.warns = in_any_words(pytest.raises), in_any_words(pytest.warns)
    options = [
        "-qq",
        "-rN",
        "--tb=no",
        "--assert=plain",
        "-p",
        "no:cacheprovider",
        "-c",
        "/dev/null",
        "-W",
        "ignore",
    ]
    status = pytest.main([*options, "--pyargs", *suites, *sys.argv[2:]], plugins=[tally])
    print("\n| module | passed | failed |\n|---|---|---|")
    for module, counts in tally.counts.items():
        print(f"| `{module}` | {counts['passed']} | {counts['failed']} |")
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED) or len(tally.counts) != len(suites):
        sys.exit("not every module was run")
    sys.exit("\n".join(surprises(tally)) or None)


if __name__ == "__main__":
    main()
