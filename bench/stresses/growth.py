"""The benchmarks' shapes at one and at ten times the rows."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import patrec
from datasets import clusters
from stresses import CASES, expect
from stresses.families import N_STATES, chain, gaussian_chain
from stresses.watch import watch

#: Ten times the rows leave the caches, and the clock is noisy.
TIME_SLACK = 2
WORKING_MEGABYTES = 32


@dataclass
class Job:
    n_rows: int
    #: Given the number of rows, makes the data and returns the call to watch.
    prepare: Callable[[int], Callable[[], Any]]
    #: The memory that each further row may take. Labels, and the rows of each class, take up to 16 bytes.
    row_bytes: int = 16
    #: How many times more work ten times the rows need.
    work: int = 10


def repeated(n_rows, n_columns, n_classes=10, dtype=np.float32):
    """For models that read each row once, which cannot tell that rows repeat."""
    X, y = clusters(10_000, n_columns, n_classes)
    X = X if dtype == np.float32 else X.clip(0, N_STATES - 1)
    return np.tile(X.astype(dtype), (n_rows // len(X), 1)), np.tile(y, n_rows // len(X))


def em(n_columns, n_components, form, n_rows):
    X, _ = repeated(n_rows, n_columns, n_components)
    model = patrec.GaussianMixture(
        n_components, covariance_type=form, max_iter=1, tol=0, init_params="random_from_data", random_state=0
    )
    return lambda: model.fit(X)


def streaming(estimator, n_columns, dtype, n_rows):
    X, y = repeated(n_rows, n_columns, dtype=dtype)
    return lambda: estimator().fit(X, y).predict(X[: n_rows // 10])


def word_counts(n_rows):
    from scipy import sparse

    words = np.sort(np.random.default_rng(0).integers(500, size=(1000, 100)) + 500 * np.arange(100))
    columns = np.tile(words.astype(np.int32).ravel(), n_rows // 1000)
    starts = np.arange(0, len(columns) + 1, 100, dtype=np.int32)
    X, y = sparse.csr_array((np.ones(len(columns), np.int8), columns, starts)), np.arange(n_rows) % 20
    return lambda: patrec.MultinomialNB().fit(X, y).predict(X)


def keeping(model, method, n_columns, n_queries, n_rows):
    X, y = clusters(n_rows, n_columns, 10, spread=min(1, 4 / n_columns**0.5))
    return lambda: getattr(model.fit(X, y), method)(X[:n_queries])


def marginals(n_rows):
    codes, _ = repeated(n_rows, 37, dtype=np.int8)
    net = chain(37).fit(codes)
    cases = np.where(np.random.default_rng(0).random(codes.shape) < 0.2, codes, np.nan)
    return lambda: net.marginals_batch(cases)


def gaussian_marginals(n_rows):
    X, _ = repeated(n_rows, 37)
    net = gaussian_chain(37).fit(X)
    cases = np.where(np.random.default_rng(0).random(X.shape) < 0.2, X, np.nan)
    return lambda: net.marginals_batch(cases)


def mixed_decisions(n_rows):
    net = chain(8).fit(repeated(10_000, 8, dtype=np.int8)[0])
    for j in range(8):
        net.add_gaussian(f"y{j}", [f"x{j}", f"y{j - 1}"][: j + 1], np.arange(N_STATES), [0.5][:j], 1)
    net.add_density("leaf", ["x0"], [patrec.KernelDensity(0.5).fit([[c], [c + 1]]) for c in range(N_STATES)])
    net = net.intervene({"x4": 0})
    cases = {name: column for name, column in net.sample(n_rows, random_state=0).items() if name[0] != "x"}
    return lambda: net.decide("x0", cases, reject_cost=0.3).risk


def hill_climbing(n_rows):
    codes = np.random.default_rng(0).integers(2, size=(n_rows, 37)).cumsum(axis=1) % N_STATES
    return lambda: patrec.learn_network(codes)


def job(n_rows, prepare, *arguments, **needs):
    return Job(n_rows, functools.partial(prepare, *arguments), **needs)


def neighbors(n_rows, n_columns, n_queries, algorithm):
    search = patrec.NearestNeighbors(n_neighbors=10, algorithm=algorithm)
    return job(n_rows, keeping, search, "kneighbors", n_columns, n_queries, row_bytes=16 * n_columns + 32)


def enrolling(n_rows):
    """The same changes, whatever the size of the index."""
    X, y = clusters(n_rows + 400, 64, 10)
    X = X.astype(np.float32)
    model = patrec.KNeighborsClassifier(metric="cosine").fit(X[400:], y[400:])

    def come_and_go():
        for first in range(0, 400, 4):
            model.partial_fit(X[first : first + 4], [10] * 4).remove_class(10)

    return come_and_go


def parzen(n_columns, bandwidth=0.3, **options):
    density = patrec.KernelDensity(bandwidth, **options)
    return job(100_000, keeping, density, "score_samples", n_columns, 200, row_bytes=16 * n_columns + 64)


# The jobs of 784 columns and the kernel machines start below their benchmarks' sizes, to stay cheap.
JOBS = {
    "em-8": job(200_000, em, 8, 16, "full"),
    "em-32": job(100_000, em, 32, 32, "full"),
    "em-diagonal": job(200_000, em, 39, 128, "diag"),
    "em-2": job(1_000_000, em, 2, 8, "full"),
    "lda": job(500_000, streaming, patrec.LinearDiscriminantAnalysis, 32, np.float32),
    "qda": job(500_000, streaming, patrec.QuadraticDiscriminantAnalysis, 32, np.float32),
    "qda-784": job(10_000, streaming, lambda: patrec.GaussianClassifier(shrinkage=0.1), 784, np.int8),
    "gaussian-nb": job(1_000_000, streaming, patrec.GaussianNB, 50, np.int8),
    "categorical-nb": job(1_000_000, streaming, patrec.CategoricalNB, 50, np.int8),
    "multinomial-nb": job(100_000, word_counts),
    "kd-tree-3": neighbors(1_000_000, 3, 20_000, "kd_tree"),
    "kd-tree-8": neighbors(200_000, 8, 2000, "kd_tree"),
    "brute-16": neighbors(100_000, 16, 500, "brute"),
    "brute-784": neighbors(5000, 784, 200, "brute"),
    "knn-changes": job(20_000, enrolling, work=1),
    "parzen-1": parzen(1),
    "parzen-auto-1": parzen(1, "auto"),
    "parzen-auto-2": parzen(2, "auto"),
    "parzen-2": parzen(2),
    "parzen-8": parzen(8),
    "parzen-rtol": parzen(2, rtol=1e-4),
    "svc-16": job(4000, keeping, patrec.SVC(cache_size=20), "predict", 16, 500, row_bytes=1000, work=100),
    "svc-784": job(500, keeping, patrec.SVC(cache_size=20), "predict", 784, 100, row_bytes=20_000, work=100),
    "linear-svc": job(10_000, keeping, patrec.LinearSVC(C=0.1), "predict", 100, 500, row_bytes=200),
    "marginals": job(20_000, marginals, row_bytes=8 * 37),
    "gaussian-marginals": job(10_000, gaussian_marginals),
    "mixed-decisions": job(5000, mixed_decisions, row_bytes=200),
    "hill-climbing": job(20_000, hill_climbing, row_bytes=8 * 37),
    "tree-augmented": job(200_000, streaming, patrec.NetworkClassifier, 50, np.int8, row_bytes=8 * 50),
}


def grow(job):
    small, large = (watch(job.prepare(n_rows)) for n_rows in (job.n_rows, 10 * job.n_rows))
    ratio = large.seconds / small.seconds
    allowed = small.megabytes + WORKING_MEGABYTES + 9 * job.n_rows * job.row_bytes / 2**20
    return expect(
        ratio < TIME_SLACK * job.work and large.megabytes < allowed and large.deaf_seconds < 1,
        f"{10 * job.n_rows:,} rows: {large}; "
        f"time x{ratio:.1f} (work x{job.work}), from {small.megabytes:.0f} MB",
    )


CASES.update({f"rows/{name}": functools.partial(grow, job) for name, job in JOBS.items()})
