"""Calls on a machine whose cores other processes fill."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import patrec
from datasets import clusters
from harness import Peer, Row, job

# It ends by itself if the benchmark is killed.
SPIN = (
    "import os\nparent = os.getppid()\nprint(flush=True)\nwhile os.getppid() == parent: sum(range(100_000))"
)


@contextlib.contextmanager
def busy_cores() -> Iterator[None]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with contextlib.ExitStack() as stack:
        for _ in range(cores):
            rival = stack.enter_context(
                subprocess.Popen([sys.executable, "-c", SPIN], stdout=subprocess.PIPE)
            )
            stack.callback(rival.kill)
            rival.stdout.readline()
        yield


def busy_row(title: str, prepare: Callable[[int | None], Callable[[], Any]], calls: int) -> Row:
    # A run spans many time slices, or the best of them would be one that never lost its core.
    def repeated(n_jobs: int | None) -> Callable[[], Any]:
        call = prepare(n_jobs)
        return lambda: [call() for _ in range(calls)][-1]

    return Row(
        f"Busy cores: {title}",
        repeated(None),
        [Peer("the same with n_jobs=1", partial(repeated, 1), 0.7)],
        agree=np.testing.assert_array_equal,
        calls=calls,
    )


@job("busy-cores")
def busy() -> Iterator[Row]:
    X, y = clusters(20_000, 16, 8)

    def predict(n_jobs: int | None) -> Callable[[], Any]:
        return partial(patrec.QuadraticDiscriminantAnalysis(n_jobs=n_jobs).fit(X, y).predict, X[:2000])

    def mixture(n_jobs: int | None) -> Callable[[], Any]:
        return lambda: patrec.GaussianMixture(8, random_state=0, n_jobs=n_jobs).fit(X).means_

    def neighbours(n_jobs: int | None) -> Callable[[], Any]:
        return partial(patrec.KNeighborsClassifier(n_jobs=n_jobs).fit(X, y).predict, X[:500])

    def machine(n_jobs: int | None) -> Callable[[], Any]:
        return lambda: patrec.SVC(n_jobs=n_jobs).fit(X[:4000], y[:4000] % 2).intercept_

    with busy_cores():
        yield busy_row("QDA predict, 2,000 x 16, 8 classes", predict, 500)
        yield busy_row("mixture fit, 20,000 x 16, 8 full", mixture, 5)
        yield busy_row("kNN predict, 500 among 20,000 x 16", neighbours, 20)
        yield busy_row("SVC fit, 4,000 x 16", machine, 20)
