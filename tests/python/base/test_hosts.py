"""The whole catalogue on awkward hosts: few threads, small stacks, forks and an abrupt end."""

import os

import pytest

import patrec
from support.hosts import on_linux, run_python

PRELUDE = """
import os, signal, threading, time, traceback, numpy as np, patrec
from catalogue import Entry
from support.hosts import *

def count_threads():
    return len(os.listdir("/proc/self/task"))

def holds_in_a_child(check):
    if (child := os.fork()) == 0:
        signal.alarm(100)
        try:
            os._exit(0 if check() else 1)
        except BaseException:
            traceback.print_exc()
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0
"""


@on_linux
def test_work_goes_on_when_threads_are_refused():
    outcome = run_python(
        PRELUDE,
        """
        import resource
        expected = catalogue_answers(n_jobs=1)

        def limit_threads(most):
            if os.getuid() == 0:
                os.setuid(65534)  # The limit does not bind root.
            resource.setrlimit(resource.RLIMIT_NPROC, (most, most))

        def limit_binds():
            limit_threads(1)
            try:
                threading.Thread().start()
            except RuntimeError:
                return True

        def agrees_under(most):
            limit_threads(most)
            return not differing(expected, catalogue_answers(n_jobs=6))

        if holds_in_a_child(limit_binds):
            print([holds_in_a_child(lambda: agrees_under(most)) for most in (1, 4)])
        """,
        OPENBLAS_NUM_THREADS="1",
    )
    if not outcome:
        pytest.skip("RLIMIT_NPROC cannot be made to bind here")
    assert outcome == "[True, True]"


@on_linux
def test_a_fork_may_come_while_other_threads_score_rows_with_gaps():
    outcome = run_python(
        PRELUDE,
        """
        def with_gaps(X, seed):
            return np.where(np.random.default_rng(seed).random(X.shape) < 0.3, np.nan, X)

        def outlives_forks(model, X):
            expected = answers(model, with_gaps(X, 0))
            is_over, is_working = threading.Event(), threading.Barrier(3)

            def work(seed):
                is_working.wait()
                while not is_over.is_set():
                    answers(model, with_gaps(X, seed := seed + 2))

            threads = [threading.Thread(target=work, args=(seed,)) for seed in (1, 2)]
            for thread in threads:
                thread.start()
            is_working.wait()
            agrees = lambda: np.array_equal(answers(model, with_gaps(X, 0)), expected, equal_nan=True)
            is_sound = all(holds_in_a_child(agrees) for _ in range(2))
            is_over.set()
            for thread in threads:
                thread.join()
            return is_sound

        def takes_gaps(model, X):
            try:
                return answers(model, with_gaps(X[:20], 0)) is not None
            except ValueError:
                return False

        cases = {entry.name: (fitted_with(entry, 2), rows_for(entry, 1000)[0]) for entry in entries()}
        # Twelve columns have too many patterns of gaps for all to be known before the fork.
        wide = Entry("wide", patrec.QuadraticDiscriminantAnalysis, columns=12)
        cases["wide"] = fitted_with(wide, 2), rows_for(wide, 1000)[0]
        cases = {name: case for name, case in cases.items() if takes_gaps(*case)}
        print(len(cases) > 10, [name for name, case in cases.items() if not outlives_forks(*case)])
        """,
    )
    assert outcome == "True []"


@on_linux
@pytest.mark.skipif(patrec.build_info()["threading"] != "openmp", reason="needs an OpenMP library")
def test_a_child_may_import_patrec_after_its_parent_used_the_same_openmp():
    library = run_python("""
        import patrec, threadpoolctl
        print(*(pool["filepath"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "openmp"))
    """)
    outcome = run_python(f"""
        import ctypes, os, signal
        ctypes.CDLL({library!r}).GOMP_parallel(ctypes.CDLL(None).getpid, None, 3, 0)
        print(len(os.listdir("/proc/self/task")), flush=True)
        if os.fork() == 0:
            signal.alarm(100)
            from support.hosts import catalogue_answers, differing
            os._exit(len(differing(catalogue_answers(n_jobs=3), catalogue_answers(n_jobs=1))))
        print(os.wait()[1])
    """)
    assert outcome.split() == ["3", "0"]


@on_linux
def test_every_model_fits_in_a_stack_of_128_kb():
    outcome = run_python(
        PRELUDE,
        """
        import ctypes
        from concurrent.futures import ThreadPoolExecutor

        def work(n_jobs):
            results = catalogue_answers(n_jobs)
            # Large matrices take other routes through Eigen.
            rng = np.random.default_rng(0)
            for shape in ((600, 160), (150, 1500)):
                X, y = rng.normal(size=shape), np.arange(shape[0]) % 3
                model = patrec.LinearDiscriminantAnalysis(shrinkage=0.1, n_jobs=n_jobs).fit(X, y)
                results[shape] = answers(model, X)
            X = rng.normal(size=(600, 160))
            model = patrec.QuadraticDiscriminantAnalysis(n_jobs=n_jobs).fit(X, np.arange(600) % 2)
            results["gaps"] = model.predict_proba(np.where(X > 0.5, np.nan, X)[:20])
            return results

        expected = work(n_jobs=1)
        libc, attributes = ctypes.CDLL(None), (ctypes.c_long * 16)()
        libc.pthread_attr_init(attributes)
        libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(128 << 10))
        assert libc.pthread_setattr_default_np(attributes) == 0
        # The caller takes tasks too, so no task escapes the small stack.
        threading.stack_size(128 << 10)
        print(differing(expected, ThreadPoolExecutor(1).submit(work, 3).result()))
        """,
        OMP_STACKSIZE="128K",
        OPENBLAS_NUM_THREADS="1",
    )
    assert outcome == "[]"


def test_a_program_ends_cleanly_with_a_daemon_thread_in_every_model():
    outcome = run_python(
        PRELUDE,
        """
        cases = [(entry, fitted_with(entry, 2), *rows_for(entry, 600)) for entry in entries()]
        under_way = threading.Barrier(len(cases) + 1)

        def serve(entry, model, X, y):
            under_way.wait()
            while True:
                answers(model, X)
                fitted(entry, X, y, estimator=model)

        class SlowToGo:
            # Gives the threads time to come back from their calls to an interpreter that is closing.
            def __del__(self, sleep=time.sleep):
                sleep(0.5)

        failures = []
        threading.excepthook = failures.append
        sys.modules["lingering"] = SlowToGo()
        for case in cases:
            threading.Thread(target=serve, args=case, daemon=True).start()
        under_way.wait()
        time.sleep(0.3)
        print(failures)
        """,
    )
    assert outcome == "[]"


def test_no_attribute_of_a_model_or_of_its_parts_aborts():
    outcome = run_python(
        PRELUDE,
        """
        import contextlib, copy
        probes = [repr, copy.copy, lambda part: part.__reduce__(), lambda part: part.__getstate__()]
        probes += [lambda part, protocol=protocol: part.__reduce_ex__(protocol) for protocol in (0, 1, 2, 5)]
        seen = {}

        def walk(part, depth):
            if id(part) in seen or depth == 0:
                return
            if isinstance(part, dict | list | tuple):
                for item in part.values() if isinstance(part, dict) else part:
                    walk(item, depth - 1)
            if not type(part).__module__.startswith("patrec"):
                return
            seen[id(part)] = part
            for probe in probes:
                with contextlib.suppress(Exception):
                    probe(part)
            for name in dir(part):
                with contextlib.suppress(Exception):
                    walk(getattr(part, name), depth - 1)

        for entry in entries():
            walk(entry.make(), 5)
            walk(fitted_with(entry, 1, n_rows=90), 5)
        print(sum(isinstance(part, patrec._core.Model) for part in seen.values()) >= len(entries()))
        """,
    )
    assert outcome == "True"


@on_linux
def test_the_default_number_of_threads_follows_affinity(monkeypatch):
    cores = os.sched_getaffinity(0)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    outcome = run_python(
        PRELUDE,
        f"""
        os.sched_setaffinity(0, [{min(cores)}])
        before = count_threads()
        catalogue_answers(n_jobs=None)
        patrec.Gaussian(n_jobs=-1).fit(np.random.default_rng(0).normal(size=(200_000, 8)))
        print(patrec.build_info()["threads"], count_threads() - before)
        """,
    )
    assert outcome == "1 0"
