"""Threads, signals, forks and memory. What could hang or kill the interpreter runs in a child."""

import pickle
import tracemalloc

import pytest
from threadpoolctl import threadpool_limits

import patrec
from support.data import blobs
from support.hosts import on_linux, run_python
from support.promises import each_entry, fitted, rows_for

ENDLESS_FIT = """
import numpy as np, patrec
X = np.random.default_rng(0).normal(size=(100_000, 8))
model = patrec.GaussianMixture(2, max_iter=2, tol=1e9, random_state=0).fit(X)
before = model.means_.copy()
model.set_params(n_components=40, max_iter=10**9, tol=0, n_init=10**6)
"""


def test_importing_and_fitting_needs_numpy_alone():
    loaded = run_python("""
        import sys, patrec
        patrec.GaussianNB().fit([[0.0], [1.0], [5.0], [6.0]], list("aabb")).predict([[2.0]])
        print(sorted({"sklearn", "scipy", "pandas", "polars", "matplotlib", "dask"} & set(sys.modules)))
    """)
    assert loaded == "[]"


def test_the_environment_sets_threads_and_kernels():
    program = "import patrec; info = patrec.build_info(); print(info['threads'], info['instruction_set'])"
    assert run_python(program, OMP_NUM_THREADS="3", PATREC_ISA="baseline") == "3 baseline"


@pytest.mark.skipif(patrec.build_info()["threading"] != "openmp", reason="threadpoolctl controls OpenMP")
def test_threadpoolctl_is_obeyed():
    for limit in (1, 3):
        with threadpool_limits(limit):
            assert patrec.build_info()["threads"] == limit


@on_linux
def test_n_jobs_sets_the_number_of_threads():
    started = run_python("""
        import os, time, numpy as np, patrec
        X = np.random.default_rng(0).normal(size=(200_000, 8))
        before = len(os.listdir("/proc/self/task"))
        for n_jobs in (1, 4):
            patrec.Gaussian(n_jobs=n_jobs).fit(X)
            time.sleep(0.2)  # Nobody waits for the threads to start.
            print(len(os.listdir("/proc/self/task")) - before)
    """)
    # Under OpenMP, one more thread sleeps in the caller's place in the team.
    assert started.split() == ["0", "4" if patrec.build_info()["threading"] == "openmp" else "3"]


@on_linux
def test_ctrl_c_stops_an_endless_fit_and_keeps_the_earlier_model():
    # The timer is a Python thread, so it can only fire if the fit has released the GIL.
    outcome = run_python(
        ENDLESS_FIT,
        """
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            model.fit(X)
        except KeyboardInterrupt:
            print(np.array_equal(model.means_, before), np.isfinite(model.score(X)))
    """,
    )
    assert outcome == "True True"


@on_linux
def test_a_forked_child_computes():
    status = run_python("""
        import os, numpy as np, patrec
        X = np.random.default_rng(0).normal(size=(200_000, 8))
        mean = patrec.Gaussian(n_jobs=2).fit(X).mean_
        if os.fork() == 0:
            os._exit(0 if np.array_equal(patrec.Gaussian(n_jobs=2).fit(X).mean_, mean) else 1)
        print(os.wait()[1])
    """)
    assert status == "0"


@on_linux
def test_running_out_of_memory_is_a_memory_error():
    outcome = run_python("""
        import resource, numpy as np, patrec
        X = np.random.default_rng(0).normal(size=(10, 30_000))
        model = patrec.Gaussian().fit(X[:, :2])
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
        try:
            model.fit(X)
        except MemoryError:
            print(model.mean_.shape)
    """)
    assert outcome == "(2,)"


@on_linux
def test_a_fit_with_no_room_for_threads_runs_without_them():
    outcome = run_python("""
        import pathlib, resource, numpy as np, patrec
        X = np.random.default_rng(0).normal(size=(200_000, 8))
        used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (4 << 20),) * 2)
        print(np.allclose(patrec.Gaussian(n_jobs=8).fit(X).mean_, X.mean(axis=0)))
    """)
    assert outcome == "True"


@on_linux
def test_keeping_the_results_of_many_calls_does_not_fragment_the_heap():
    # Only writable pages count: glibc reserves 64 MB of addresses for a worker when it first allocates.
    growth = run_python("""
        import numpy as np, patrec
        pages = lambda: int(open("/proc/self/statm").read().split()[5])
        X = np.random.default_rng(0).normal(size=(500, 32))
        model = patrec.QuadraticDiscriminantAnalysis(n_jobs=2).fit(X, np.arange(500) % 10)
        model.decide(X)
        before = pages()
        kept = [model.decide(X[i % 400 : i % 400 + 1 + i % 3]) for i in range(5000)]
        print((pages() - before) // 256)
    """)
    assert int(growth) < 30


@on_linux
def test_many_small_machines_do_not_fragment_the_heap():
    outcome = run_python("""
        import pathlib, resource, numpy as np, patrec
        X, y = np.random.default_rng(0).normal(size=(900, 24)), np.arange(900) % 150
        used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (500 << 20),) * 2)
        print(len(patrec.SVC(n_jobs=2).fit(X, y).intercept_))
    """)
    assert outcome == str(150 * 149 // 2)


@on_linux
def test_a_fit_needs_neither_a_copy_nor_a_table_of_rows_by_components():
    megabytes = run_python("""
        import resource, numpy as np, patrec
        X = np.random.default_rng(0).standard_normal((32, 600_000), dtype=np.float32).T
        y = np.arange(len(X), dtype=np.int32) % 32
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        mixture = patrec.GaussianMixture(32, covariance_type="diag", tol=1e9, random_state=0, n_jobs=2)
        mixture.fit(X).score_samples(X)
        patrec.QuadraticDiscriminantAnalysis(n_jobs=2).fit(X, y).predict(X)
        print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024)
    """)
    assert int(megabytes) < 32


@each_entry(lambda entry: entry.sklearn_checks and not entry.keeps_rows and entry.columns > 1)
def test_python_makes_no_copy_of_the_rows(entry):
    X, y = rows_for(entry, 30_000)
    tracemalloc.start()
    fitted(entry, X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


def test_verbose_shows_progress(capsys):
    X, y = blobs()
    patrec.BayesClassifier(patrec.Gaussian(), verbose=True).fit(X, y)
    shown = capsys.readouterr().err
    assert "BayesClassifier: classes" in shown
    assert "BayesClassifier: done" in shown.splitlines()[-1]
    patrec.BayesClassifier(patrec.Gaussian()).fit(X, y)
    assert capsys.readouterr().err == ""


def test_errors_cross_process_boundaries():
    with pytest.raises(patrec.NotFittedError) as caught:
        patrec.Gaussian().score_samples([[0.0]])
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), patrec.NotFittedError)
