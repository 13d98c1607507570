"""A call sees one fit, updates take turns, and no look at a model can harm the process."""

import contextlib
import copy
import os
import pickle
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.base import clone

import patrec
from support.networks import BINARY, chain_network
from support.promises import each_entry, fitted, outputs, rows_for, stored_twins

METHODS_OF_ROWS = [
    *("predict", "predict_proba", "predict_log_proba", "predict_joint_log_proba", "decision_function"),
    *("score_samples", "decide", "explain", "transform", "kneighbors", "kneighbors_graph"),
    *("radius_neighbors_graph", "impute", "mahalanobis", "whiten", "bic", "aic"),
]


def plain(result):
    if hasattr(result, "toarray"):
        return result.toarray()
    return vars(result) if isinstance(result, patrec.Decision | patrec.Explanation) else result


@pytest.mark.filterwarnings("ignore:a component holds one value")
@each_entry(lambda entry: entry.sklearn_checks)
def test_a_refit_during_a_call_changes_nothing_in_it(entry):
    X, y = rows_for(entry, 60)
    first = fitted(entry, X, y)

    class Rows:
        """Refits the model while it is being read, as another thread might."""

        def __init__(self, model):
            self.model = model

        def __array__(self, *arguments, **keywords):
            fitted(entry, X[:40, :3], 10 + y[:40] % 2, None, self.model)
            return X

    for name in filter(lambda name: hasattr(first, name), METHODS_OF_ROWS):
        if name == "decide" and not hasattr(first, "predict_proba"):
            continue
        model = copy.copy(first)
        assert_equal(plain(getattr(model, name)(Rows(model))), plain(getattr(first, name)(X)), name)
        assert model.n_features_in_ == 3


@each_entry(lambda entry: entry.sklearn_checks)
def test_each_fitted_attribute_reads_the_state_once(entry):
    class Counting(type(entry.make())):
        def __getattribute__(self, name):
            if name == "_state" and self is watched:
                reads.append(name)
            return super().__getattribute__(name)

    watched, reads = None, []
    watched = fitted(entry, *rows_for(entry, 60), None, Counting(**entry.make().get_params(deep=False)))
    for name in dir(watched):
        if name.endswith("_") and not name.startswith("_"):
            reads.clear()
            getattr(watched, name, None)
            assert len(reads) <= 1, name


def takes_batches(entry):
    return entry.sklearn_checks and hasattr(entry.make(), "partial_fit")


@each_entry(takes_batches)
def test_a_batch_that_arrives_during_another_is_not_lost(entry):
    X, y = rows_for(entry)
    model = fitted(entry, X, y)
    expected = outputs(copy.deepcopy(model).partial_fit(X[:100], y[:100]).partial_fit(X[100:], y[100:]), X)
    other = threading.Thread(target=model.partial_fit, args=(X[100:], y[100:]))

    class Rows:
        def __array__(self, *arguments, **keywords):
            if other.ident is None:
                other.start()
                other.join(0.02)
            return X[:100]

    model.partial_fit(Rows(), y[:100])
    other.join()
    assert_array_equal(outputs(model, X), expected)


def test_edits_and_queries_of_a_network_from_many_threads():
    net = chain_network()

    def add_and_ask(number):
        net.add(f"v{number}", BINARY, "w", [[0.5, 0.5], [0.1, 0.9]])
        return net.marginals()[f"v{number}"]

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(add_and_ask, range(100)))
    assert len(net.variables) == 104
    assert_allclose(answers, [net.marginals()["v0"]] * 100)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_neither_a_copy_nor_a_forked_child_inherits_a_turn():
    X = np.arange(6.0).reshape(-1, 1)
    model = patrec.Gaussian().fit(X)
    is_inside, may_leave = threading.Event(), threading.Event()

    class Rows:
        def __array__(self, *arguments, **keywords):
            is_inside.set()
            may_leave.wait()
            return X

    other = threading.Thread(target=model.partial_fit, args=(Rows(),))
    other.start()
    try:
        is_inside.wait()
        for twin in (copy.copy(model), copy.deepcopy(model), clone(model).fit(X), *stored_twins(model)):
            assert twin.partial_fit(X + 2).mean_ == 3.5
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
        if child == 0:
            threading.Timer(20, os._exit, [2]).start()
            os._exit(0 if model.partial_fit(X + 2).mean_ == 3.5 else 1)
        assert os.waitpid(child, 0)[1] == 0
    finally:
        may_leave.set()
        other.join()


def test_a_stored_model_reads_rows_as_it_was_fitted_whatever_its_options_are_now():
    table, y = pd.DataFrame({"a": [None] * 4, "b": list("uuvv")}), [0, 0, 1, 1]
    model = patrec.NaiveBayes(patrec.Categorical()).fit(table, y).set_params(densities={"c": None})
    for twin in stored_twins(model):
        assert twin.predict(table.assign(a="new")).tolist() == y
    voter = patrec.KNeighborsClassifier(1).fit([[0], [1], [2]], [0, 1, 1]).set_params(n_neighbors=3)
    assert pickle.loads(pickle.dumps(voter)).predict([[0]]) == 1


def test_a_pickle_of_format_1_becomes_a_fitted_state():
    table, y = pd.DataFrame({"a": list("uuvv")}), np.array(["p", "p", "q", "q"])
    new = patrec.NaiveBayes().fit(table, y)
    old = patrec.NaiveBayes.__new__(patrec.NaiveBayes)
    old.__setstate__(
        new.get_params()
        | {"_model": new._model, "classes_": new.classes_, "n_features_in_": 1, "_network": None}
        | {"feature_names_in_": np.array(["a"], object), "_codebook": [["u", "v"]], "_wants_numbers": False}
    )
    assert vars(old).keys() == vars(new).keys()
    assert (old.predict(table).tolist(), old.feature_names_in_.tolist()) == (y.tolist(), ["a"])


def walk(value, seen, depth=3):
    """Reads every attribute, as serialisers and debuggers do. An exception is a fine answer."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value[:2]:
            walk(item, seen, depth)
    if depth == 0 or not type(value).__module__.startswith("patrec"):
        return
    seen.add(type(value).__module__)
    for look in (repr, copy.copy, lambda one: one.__reduce__(), lambda one: one.__reduce_ex__(0)):
        with contextlib.suppress(Exception):
            look(value)
    with contextlib.suppress(Exception):
        value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
    for name in dir(value):
        with contextlib.suppress(Exception):
            attribute = getattr(value, name)
            is_native_method = type(attribute).__name__ == "method" and "._core" in type(value).__module__
            walk(attribute() if is_native_method and name[0] != "_" else attribute, seen, depth - 1)


@each_entry(with_storage_only=True)
def test_no_attribute_of_a_model_or_its_native_parts_aborts(entry):
    seen = set()
    for model in (entry.make(), entry.make()._build(), fitted(entry, *rows_for(entry, 60))):
        walk(model, seen)
    assert "patrec" in seen
    assert any(module.startswith("patrec._core") for module in seen)
