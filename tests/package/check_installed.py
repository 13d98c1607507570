"""Tries an installed package with numpy alone: its classifiers, and one model file from Python and from C."""

import ctypes
import io
import sys
import sysconfig
from pathlib import Path

import numpy as np

import patrec

print(sys.version.split()[0], "numpy", np.__version__, patrec.build_info())
assert not sysconfig.get_config_var("Py_GIL_DISABLED") or not sys._is_gil_enabled()

y = np.arange(2000) % 2
X = np.random.default_rng(0).normal(size=(2000, 6)) + np.outer(y, [3, 0, 0, 0, 0, 0])
bayes_error = 0.0668
for last in (
    patrec.GaussianMixtureClassifier(2, random_state=0),
    patrec.KNeighborsClassifier(15),
    patrec.ParzenClassifier(),
    patrec.NetworkClassifier(),
    patrec.SVC(),
):
    model = patrec.Pipeline([patrec.Standardizer(), last]).fit(X[:1000], y[:1000])
    assert abs(model.decide(X[1000:]).risk.mean() - bayes_error) < 0.04, last
    assert abs(1 - model.score(X[1000:], y[1000:]) - bayes_error) < 0.04, last

prefix = Path(patrec.cmake_prefix())
assert (prefix / "include/patrec/c_api.h").is_file()
assert (prefix / "lib/cmake/patrec/patrecConfig.cmake").is_file()
(path,) = [*prefix.glob("lib/libpatrec.*"), *prefix.glob("patrec.dll")]
library, file, handle = ctypes.CDLL(str(path)), io.BytesIO(), ctypes.c_void_p()
patrec.save(model, file)
assert library.patrec_load_bytes(file.getvalue(), ctypes.c_size_t(file.tell()), ctypes.byref(handle)) == 0
labels = np.empty(len(X), np.int32)
rows, columns = map(ctypes.c_int64, X.shape)
assert library.patrec_predict(handle, X.ctypes, 1, rows, columns, labels.ctypes, rows) == 0
assert np.array_equal(labels, model.predict(X))
