import datetime
import gzip
import io
import json
import os
import re
import sys
import zlib

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from safetensors.numpy import load_file
from sklearn.base import clone

import patrec
from support.data import blobs
from support.own_density import OwnNormal
from support.promises import each_entry, fitted, outputs, rows_for


@pytest.fixture
def path(tmp_path):
    return tmp_path / "modèle.patrec"


@pytest.fixture
def saved(path):
    patrec.save(patrec.GaussianClassifier().fit(*blobs()), path)
    return path.read_bytes()


def through_file(model, path):
    patrec.save(model, path)
    return patrec.load(path)


def fitted_attributes(model):
    names = [name for name in dir(model) if name.endswith("_") and not name.startswith("_")]
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        return {name: repr(getattr(model, name)) for name in names if hasattr(model, name)}


def resealed(file, change):
    """The file with its header and state changed, sealed again as the manual specifies."""
    end = 8 + int.from_bytes(file[:8], "little")
    header = json.loads(file[8:end])
    metadata = header["__metadata__"]
    state = json.loads(metadata["state"])
    change(header, state)
    metadata["state"] = json.dumps(state)
    size = 8 + len(json.dumps(header, separators=(",", ":"))) + len(file) - end
    metadata["size"] = f"{size:020}"
    text = json.dumps(header, separators=(",", ":")).encode()
    unsealed = len(text).to_bytes(8, "little") + text + file[end:]
    return unsealed[:99] + b"%08x" % zlib.crc32(unsealed[:99] + unsealed[107:]) + unsealed[107:]


@each_entry()
def test_every_estimator_comes_back_whole(entry, path):
    X, y = rows_for(entry)
    table = pd.DataFrame(X, columns=[f'"x{j}"\n\\é' for j in range(entry.columns)])
    model = fitted(entry, table, np.array(["one", "two", "três"])[y])
    loaded = through_file(model, path)
    assert repr(loaded) == repr(model)
    assert fitted_attributes(loaded) == fitted_attributes(model)
    assert_array_equal(loaded.feature_names_in_, table.columns)
    assert_array_equal(outputs(loaded, table), outputs(model, table))
    assert_array_equal(outputs(clone(loaded).fit(X, y), X), outputs(fitted(entry, X, y), X))


def test_priors_loss_and_calibration_are_kept(path):
    X, y = blobs()
    terms = {"priors": {"no": 0.99, "yes": 0.01}, "loss": {("yes", "no"): 50}, "calibration": "temperature"}
    model = patrec.GaussianClassifier(**terms).fit(X + 3 * np.sin(X[::-1]), np.array(["no", "yes"])[y])
    loaded = through_file(model, path)
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.decide(X).risk, model.decide(X).risk)


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([3, 9], np.uint8),
        np.array([0.5, 2], np.float32),
        np.array([b"a", b"\xff"]),
        np.array(["1", "2"], object),
        np.array(["2020-01", "2020-02"], "M8[M]"),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_labels_keep_their_type(classes, path):
    X, y = blobs()
    assert_array_equal(
        through_file(patrec.GaussianNB().fit(X, classes[y]), path).classes_, classes, strict=True
    )


def test_a_loaded_model_goes_on_learning(path):
    X, y = blobs()
    model = patrec.GaussianNB().partial_fit(X[::2], y[::2], classes=[0, 1])
    loaded = through_file(model, path).partial_fit(X[1::2], y[1::2])
    assert_array_equal(loaded.var_, model.partial_fit(X[1::2], y[1::2]).var_)


def test_a_classifier_from_densities_comes_back(path):
    densities = {
        label: patrec.Gaussian.from_parameters([mean], [[1.0]]) for label, mean in (("b", 0.0), ("a", 2.0))
    }
    loaded = through_file(patrec.BayesClassifier.from_densities(densities), path)
    assert loaded.predict([[0.9], [1.1]]).tolist() == ["b", "a"]
    assert loaded.density["a"].mean_ == [2]


def test_a_users_object_is_refused_by_name_and_the_old_file_stays(saved, path):
    class Mine(patrec.GaussianNB):
        pass

    X, y = blobs()
    dates = np.array([datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)])
    for model, name in (
        (patrec.BayesClassifier(OwnNormal()).fit(X, y), "OwnNormal"),
        (patrec.BayesClassifier(OwnNormal()).fit(X, y).set_params(density=patrec.Gaussian()), "OwnNormal"),
        (Mine().fit(X, y), "Mine"),
        (patrec.GaussianNB().fit(X, dates[y]), "datetime.date"),
        (patrec.SVC(kernel=lambda a, b: a @ b.T).fit(X, y), "kernel"),
    ):
        with pytest.raises(ValueError, match=name):
            patrec.save(model, path)
    with pytest.raises(patrec.NotFittedError):
        patrec.save(patrec.GaussianNB(), path)
    assert path.read_bytes() == saved
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.skipif(os.name != "posix", reason="needs links, modes and a file size limit")
def test_saving_is_atomic_and_keeps_links_and_permissions(saved, path):
    import resource

    large = patrec.Gaussian().fit(np.random.default_rng(0).normal(size=(200, 100)))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            patrec.save(large, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == saved
    assert os.listdir(path.parent) == [path.name]

    path.chmod(0o600)
    link = path.with_name("current")
    link.symlink_to(path)
    patrec.save(large, link)
    assert link.is_symlink()
    assert (patrec.load(path).n_features_in_, path.stat().st_mode & 0o777) == (100, 0o600)


def test_binary_file_objects_serve_as_paths_do(saved, path):
    model, memory = patrec.load(io.BytesIO(saved)), io.BytesIO()
    patrec.save(model, memory)
    assert memory.getvalue() == saved
    with gzip.open(path, "wb") as file:
        patrec.save(patrec.KDTree([[0.0], [5.0]]), file)
    with gzip.open(path) as file:
        assert patrec.load(file).query([[4.0]])[1] == [[1]]
    with pytest.raises(patrec.ModelFileError, match="truncated"):
        patrec.load(memory)
    with pytest.raises(TypeError, match="binary mode"):
        patrec.save(model, io.StringIO())
    with pytest.raises(TypeError, match="binary mode"):
        patrec.load(None)
    with pytest.raises(TypeError, match="BytesIO"):
        patrec.load(saved)


def test_an_unbuffered_file_that_takes_a_part_at_a_time_gets_all(saved):
    class Narrow(io.RawIOBase):
        content = b""

        def write(self, data):
            self.content += bytes(data[:100])
            return min(len(data), 100)

    file = Narrow()
    patrec.save(patrec.load(io.BytesIO(saved)), file)
    assert file.content == saved


@pytest.mark.parametrize("place", ["options", "options.search", "decision", "fitted.network.options"])
def test_an_option_that_this_release_lacks_is_refused(place):
    def add_option(header, state):
        for name in place.split("."):
            state = state[name]
        state["novelty"] = 1

    file = io.BytesIO()
    patrec.save(patrec.NetworkClassifier().fit([[0], [1]], [0, 1]), file)
    with pytest.raises(patrec.ModelFileError, match="no option 'novelty'.*upgrade"):
        patrec.load(io.BytesIO(resealed(file.getvalue(), add_option)))


def test_a_file_from_before_an_option_existed_gets_its_default():
    def forget(header, state):
        del state["options"]["binarize"], state["python"]["parameters"]["binarize"]

    X, y = blobs()
    model, file = patrec.BernoulliNB(alpha=2).fit(X, y), io.BytesIO()
    patrec.save(model, file)
    loaded = patrec.load(io.BytesIO(resealed(file.getvalue(), forget)))
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_system_errors_are_pythons_own(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        patrec.load(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match="absent"):
        patrec.save(patrec.Gaussian().fit(blobs()[0]), tmp_path / "absent" / "model")


def test_other_tools_can_open_the_file(path):
    model = patrec.Gaussian().fit(blobs()[0])
    patrec.save(model, path)
    assert_array_equal(load_file(path)["context.maximum"], blobs()[0].max(axis=0))


def test_every_truncation_is_called_one(saved, path):
    for size in [*range(130), *range(130, len(saved), 53), len(saved) - 1]:
        path.write_bytes(saved[:size])
        with pytest.raises(patrec.ModelFileError, match="truncated"):
            patrec.load(path)


def test_every_changed_byte_is_noticed(saved, path):
    for place in [*range(130), *range(130, len(saved), 13)]:
        path.write_bytes(saved[:place] + bytes([saved[place] ^ 0x20]) + saved[place + 1 :])
        with pytest.raises(patrec.ModelFileError, match="not a patrec" if 8 <= place < 43 else "altered"):
            patrec.load(path)


@pytest.mark.parametrize(
    "content", [b"\x80\x04\x95 a pickle", b"x,y\n1,2\n3,4\n", b"\x10" + bytes(7) + b'{"weights":{}}  ']
)
def test_a_foreign_file_is_called_one(content, path):
    path.write_bytes(content)
    with pytest.raises(
        patrec.ModelFileError, match=re.escape(path.name) + ": this is not a patrec model file"
    ):
        patrec.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, state: header["__metadata__"].update(version="0099"), "newer.*upgrade"),
        (lambda header, state: state.update(kind="from_the_future"), "newer.*upgrade"),
        (lambda header, state: state.update(n_features=2**31 - 1), "invalid.*shape"),
        (lambda header, state: state["schema"]["labels"].append(2), "invalid.*class_weights"),
        (
            lambda header, state: header["class_weights"].update(shape=[2**50]),
            "invalid.*larger than the file",
        ),
        (lambda header, state: header["class_weights"].update(data_offsets=[2**40, 2**40 + 16]), "invalid"),
        (lambda header, state: state["python"].update({"class": "load"}), "invalid"),
        (lambda header, state: state["python"].update({"class": "Gaussian"}), "invalid"),
        (lambda header, state: state.update(notes=json.loads("[" * 200 + "]" * 200)), "invalid.*nested"),
    ],
)
def test_a_right_checksum_does_not_excuse_the_contents(change, message, saved, path):
    path.write_bytes(resealed(saved, lambda header, state: None))
    assert patrec.load(path).classes_.tolist() == [0, 1]
    path.write_bytes(resealed(saved, change))
    with pytest.raises(patrec.ModelFileError, match=message):
        patrec.load(path)


@pytest.mark.parametrize(
    "arguments",
    [
        {"prior": patrec.MixturePrior(mean=np.zeros(2), mean_precision=2)},
        {"means_init": pd.DataFrame([[0.0, 0.0], [1.0, 1.0]]), "fixed": {"means"}},
        {"weights_init": pd.Series([0.3, 0.7]), "reg_covar": np.array(0.1)},
    ],
)
def test_a_loaded_mixture_refits_with_the_arguments_it_was_given(tmp_path, arguments):
    X = np.random.default_rng(0).normal(size=(100, 2)) + np.repeat([[0], [5]], 50, axis=0)
    model = patrec.GaussianMixture(2, random_state=0, **arguments).fit(X)
    patrec.save(model, tmp_path / "mixture.patrec")
    assert patrec.load(tmp_path / "mixture.patrec").fit(X).means_.tolist() == model.means_.tolist()


def test_labels_beyond_64_bits_stay_apart(tmp_path):
    labels = [2**70, 2**70, 2**70 + 1, 2**70 + 1]
    rows = [[0], [1], [8], [9]]
    patrec.save(patrec.GaussianNB().fit(rows, labels), tmp_path / "ids.patrec")
    assert patrec.load(tmp_path / "ids.patrec").predict(rows).tolist() == labels
