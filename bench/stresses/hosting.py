"""What a host program may do: threads, fork, Ctrl-C, a memory cap, and calls without end."""

import contextlib
import functools
import gc
import multiprocessing
import pickle
import resource
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import patrec
from harness import status_megabytes
from stresses import CASES, expect
from stresses.families import FAMILIES, N_STATES, Family, chain, for_families, scores
from stresses.watch import watch


def fitted_with_scores(family):
    """Large enough for the library to use its own threads."""
    X, y = family.rows(3000, 24, 3)
    model = family.fit(X, y)
    return model, X, y, scores(model, X)


@for_families("threads")
def eight_threads_on_one_model(family):
    model, X, y, expected = fitted_with_scores(family)
    # A model that has answered nothing yet, so that the threads race to fill whatever it caches.
    model = pickle.loads(pickle.dumps(model))

    def use(turn):
        if turn % 16 == 15:
            model.fit(X, y)
        rows = slice(turn, turn + (1, 1000)[turn % 2])
        return np.allclose(scores(model, X[rows]), expected[rows], rtol=1e-9, atol=1e-9)

    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(8) as pool:
        right = list(pool.map(use, range(64)))
    return expect(all(right), f"{sum(right)} of {len(right)} answers right, between refits")


@for_families("first-decide")
def threads_race_to_calibrate(family):
    X, y = family.rows(600, 8, 3)
    expected, model = family.fit(X, y).decide(X), family.fit(X, y)
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda _: model.decide(X).risk, range(8)))
    return expect(all(np.array_equal(risk, expected.risk) for risk in found), "the same risks in 8 threads")


@for_families("fork")
def fork_after_parallel_work(family):
    model, X, y, expected = fitted_with_scores(family)

    def use():
        np.testing.assert_array_equal(scores(model, X), expected)
        np.testing.assert_array_equal(scores(family.fit(X, y), X), expected)

    child = multiprocessing.get_context("fork").Process(target=use, daemon=True)
    child.start()
    use()
    child.join(120)
    expect(child.exitcode == 0, f"the child's exit code is {child.exitcode}")
    return "the same bits in parent and child"


AUTOMATIC = Family(lambda _: patrec.AutoClassifier(random_state=0), keeps_rows=True)
CASES["first-decide/automatic"] = functools.partial(threads_race_to_calibrate, AUTOMATIC)
CASES["fork/automatic"] = functools.partial(fork_after_parallel_work, AUTOMATIC)


@contextlib.contextmanager
def memory_cap(spare_megabytes):
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(
        resource.RLIMIT_AS, (int((status_megabytes("VmSize") + spare_megabytes) * 2**20), before[1])
    )
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


@for_families("memory-cap")
def ever_looser_memory_caps(family):
    """The output alone is too large for the first cap, and the library's threads start under a later one."""
    X, y = family.rows(200, 24, 20)
    queries = np.broadcast_to(X[0], (10_000, X.shape[1]))
    caps, answers = 0.05 * 1.5 ** np.arange(18), []
    for spare_megabytes in caps:
        with contextlib.suppress(MemoryError), memory_cap(spare_megabytes):
            answers.append(scores(family.fit(X, y), queries)[-1].copy())
    expected = scores(family.fit(X, y), queries)[-1]
    expect(all(np.array_equal(answer, expected) for answer in answers), "an answer under a cap is wrong")
    return expect(
        0 < len(answers) < len(caps), f"{len(caps) - len(answers)} MemoryErrors, {len(answers)} right"
    )


@for_families("leak")
def a_hundred_thousand_calls(family):
    X, y = family.rows(12, 2, 2)
    model = family.fit(X, y)
    mistakes = [
        lambda: model.predict(np.zeros((1, 3))),
        lambda: model.predict(np.zeros(2)),
        lambda: model.fit(X, y, sample_weight=-np.ones(len(X))),
    ]

    def memory_after(n_calls):
        for _ in range(n_calls // 100):
            pickle.loads(pickle.dumps(model.fit(X, y)))
            for mistake in mistakes * 8:
                try:
                    mistake()
                except ValueError:
                    continue
                raise AssertionError("bad input was accepted")
            for _ in range(75):
                model.predict(X[:1])
        gc.collect()
        return np.array([status_megabytes("RssAnon") * 1024, sys.getallocatedblocks()])

    settled = memory_after(5000)
    kilobytes, objects = memory_after(100_000) - settled
    return expect(kilobytes < 256 and objects < 500, f"{kilobytes:+.0f} kB, {objects:+.0f} Python objects")


def noise(n_rows, n_columns, discrete=False):
    """Overlapping windows on one vector: a large table in little memory."""
    rng, size = np.random.default_rng(0), n_rows + n_columns - 1
    values = rng.integers(N_STATES, size=size, dtype=np.int8) if discrete else rng.random(size)
    return sliding_window_view(values, n_columns)


def long_fit(estimator, *shape, discrete=False):
    return functools.partial(estimator.fit, noise(*shape, discrete), np.arange(shape[0]) % 2)


def long_query(name, n_rows, n_columns):
    family = FAMILIES[name]
    model = family.fit(noise(n_rows, n_columns, family.discrete), np.arange(n_rows) % 2)
    return functools.partial(model.predict, noise(3_000_000, n_columns, family.discrete))


def gaps(n_rows, n_columns):
    codes = noise(n_rows, n_columns, discrete=True)
    return np.where(np.random.default_rng(1).random(codes.shape) < 0.5, np.nan, codes)


LONG_WORK = {
    "qda-fit": lambda: long_fit(patrec.GaussianClassifier(), 1_000_000, 1000),
    "qda-query": lambda: long_query("qda", 1000, 500),
    "whitener-fit": lambda: long_fit(patrec.Whitener(), 1300, 1200),
    "automatic-fit": lambda: long_fit(patrec.AutoClassifier(), 50_000, 50),
    "mixture-fit": lambda: long_fit(patrec.GaussianMixture(64, tol=0), 200_000, 32),
    "mixture-gaps": lambda: functools.partial(patrec.GaussianMixture(8, tol=0).fit, gaps(20_000, 40)),
    "variational-fit": lambda: long_fit(patrec.BayesianGaussianMixture(64, tol=0), 20_000, 32),
    "categorical-fit": lambda: long_fit(patrec.CategoricalNB(), 3_000_000, 5000, discrete=True),
    "categorical-query": lambda: long_query("categorical-nb", 100, 5000),
    "knn-tree-query": lambda: long_query("knn-tree", 100_000, 32),
    "knn-brute-query": lambda: long_query("knn-brute", 100_000, 32),
    "parzen-bandwidth": lambda: long_fit(patrec.KernelDensity("cv", adaptive=True), 200_000, 16),
    "parzen-query": lambda: long_query("parzen", 100_000, 8),
    "maxent-fit": lambda: long_fit(patrec.NaiveBayes(patrec.MaxEntropy(6)), 100_000, 2000),
    "svc-fit": lambda: long_fit(patrec.SVC(), 100_000, 32),
    "svc-query": lambda: long_query("svc", 2000, 32),
    "linear-svc-fit": lambda: long_fit(patrec.LinearSVC(loss="hinge", C=1e4, max_iter=10**6), 50_000, 100),
    "network-em": lambda: functools.partial(chain(100).set_params(tol=0).fit, gaps(20_000, 100)),
    "network-sampler": lambda: functools.partial(
        chain(100).fit(noise(1000, 100, discrete=True)).set_params(memory_limit=1).likelihood_weighting,
        {"x99": 0},
        n_samples=10**8,
    ),
    "structure-search": lambda: functools.partial(patrec.learn_network, noise(50_000, 1000, discrete=True)),
}


def interrupt(prepare):
    cost = watch(prepare(), interrupt_after=0.6)
    expect(isinstance(cost.result, KeyboardInterrupt), f"ran to its end: {cost}")
    return cost.expect_responsive()


CASES.update({f"ctrl-c/{name}": functools.partial(interrupt, work) for name, work in LONG_WORK.items()})
