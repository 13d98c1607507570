"""Models that a release stored must open in every later one, so the files here are never rewritten.

Running this module as a script stores each catalogue entry that has no file of the current version yet.
"""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import patrec
from catalogue import entries
from support.own_density import OwnNormal
from support.promises import each_entry, fitted, outputs, rows_for

STORED = Path(__file__).parents[2] / "models"
CURRENT = STORED / f"format-{patrec._core.format_version}"


class PublicUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        if module.partition(".")[0] == "patrec":
            assert module == "patrec"
            assert name in [*patrec.__all__, "_restore"]
        return super().find_class(module, name)


def unpickled(data):
    return PublicUnpickler(io.BytesIO(data)).load()


LOADERS = {".patrec": patrec.load, ".pickle": lambda path: unpickled(path.read_bytes())}
#: Pickles beyond the catalogue: a tree, which is no estimator, and models that hold code.
OTHER_PICKLES = {
    "KDTree": lambda X, y: patrec.KDTree(X),
    "BayesClassifier-own-density": lambda X, y: patrec.BayesClassifier(OwnNormal()).fit(X, y),
    "KNeighborsClassifier-own-votes": lambda X, y: patrec.KNeighborsClassifier(weights=np.sqrt).fit(X, y),
    "MaxEntropy-own-features": lambda X, y: patrec.MaxEntropy(features=[np.square]).fit(X),
    "SVC-own-kernel": lambda X, y: patrec.SVC(kernel=np.inner).fit(X, y),
}


def kind_of(path):
    return patrec.load(path)._model.kind


@pytest.mark.parametrize(
    "path",
    sorted(path for path in STORED.glob("*/*") if path.suffix in LOADERS),
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_a_stored_model_gives_the_outputs_it_gave(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    model = LOADERS[path.suffix](path)
    assert type(model).__name__ == expected["class"]
    assert_allclose(outputs(model, np.array(expected["rows"])), expected["outputs"], rtol=1e-9, atol=1e-9)


def test_every_public_model_has_a_stored_file():
    public = {cls._kind for cls in vars(patrec).values() if isinstance(cls, type) and hasattr(cls, "_kind")}
    assert public == {kind_of(path) for path in CURRENT.glob("*.patrec")}


def entry_names(file):
    """The path of every named entry in a model file. Which notes a fit leaves may depend on rounding."""

    def paths(node, prefix):
        if isinstance(node, list):
            return {path for item in node for path in paths(item, prefix)}
        names = node.keys() - {"notes"} if isinstance(node, dict) else ()
        return {prefix}.union(*(paths(node[name], f"{prefix}/{name}") for name in names))

    header = json.loads(file[8 : 8 + int.from_bytes(file[:8], "little")])
    return paths(json.loads(header["__metadata__"]["state"]), "")


@each_entry(with_storage_only=True)
def test_a_new_entry_needs_a_new_format_version(entry):
    """An older release would pass over the entry, and silently give other results."""
    file = io.BytesIO()
    patrec.save(fitted(entry, *rows_for(entry, 60)), file)
    assert entry_names(file.getvalue()) <= entry_names((CURRENT / f"{entry.name}.patrec").read_bytes())


def test_what_goes_with_a_model_pickles_under_public_names():
    table, y = pd.DataFrame({"a": list("uvuv"), "b": [0.0, 1, 5, 7]}), [0, 0, 1, 1]
    model, scorer = patrec.NaiveBayes().fit(table, y), patrec.risk_scorer([[0, 1], [5, 0]], 0.4)
    things = [model, scorer, model.decide(table), patrec.KDTree([[0.0]]), patrec.MixturePrior()]
    twins = unpickled(pickle.dumps(things))
    assert list(map(type, twins)) == list(map(type, things))
    assert twins[1](twins[0], table, y) == scorer(model, table, y)


def test_a_pickle_from_before_an_argument_existed_gets_its_default():
    model = patrec.BernoulliNB(alpha=2)
    del model.binarize
    assert unpickled(pickle.dumps(model)).get_params() == patrec.BernoulliNB(alpha=2).get_params()


def test_a_pickle_from_a_later_release_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(patrec._core, "format_version", patrec._core.format_version + 1)
        data = pickle.dumps(patrec.Gaussian().fit([[0.0], [1.0]]))
    with pytest.raises(patrec.ModelFileError, match="newer.*upgrade"):
        pickle.loads(data)


def store_outputs(name, model, X):
    expected = {"class": type(model).__name__, "rows": X.tolist(), "outputs": outputs(model, X).tolist()}
    (CURRENT / f"{name}.json").write_text(json.dumps(expected) + "\n")


def store_what_is_absent():
    CURRENT.mkdir(parents=True, exist_ok=True)
    for entry in entries(with_storage_only=True):
        if not (CURRENT / f"{entry.name}.patrec").exists():
            X, y = rows_for(entry, 60)
            model = fitted(entry, X, y)
            patrec.save(model, CURRENT / f"{entry.name}.patrec")
            if "-" not in entry.name:  # A variant pickles as its class does.
                (CURRENT / f"{entry.name}.pickle").write_bytes(pickle.dumps(model))
            store_outputs(entry.name, model, X[:4])
    X, y = np.random.default_rng(0).normal(size=(30, 1)), np.arange(30) % 2
    for name, fit in OTHER_PICKLES.items():
        if not (CURRENT / f"{name}.pickle").exists():
            model = fit(X, y)
            (CURRENT / f"{name}.pickle").write_bytes(pickle.dumps(model))
            store_outputs(name, model, X[:4])


if __name__ == "__main__":
    store_what_is_absent()
