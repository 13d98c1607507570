"""One row at a time from a C++ or a C program."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import patrec
from datasets import clusters
from harness import Peer, Row, Timed, UnavailableError, job

CALLS = 200


def native_program(name: str) -> Path:
    program = Path(os.environ.get("PATREC_NATIVE_BUILD", ""), "tests", "cpp", name)
    if not program.exists():
        raise UnavailableError("needs PATREC_NATIVE_BUILD to name a CMake build with -DPATREC_TESTS=ON")
    return program


@job("native-one-row")
def native_one_row() -> Iterator[Row]:
    program = native_program("patrec_one_row")
    X, y = clusters(20_000, 32, 10)

    def scikit_learn() -> Callable[[], Any]:
        from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

        peer = QuadraticDiscriminantAnalysis().fit(X, y)
        return lambda: [peer.predict_proba(row[np.newaxis]).argmax() for row in X[:CALLS]]

    with tempfile.TemporaryDirectory() as folder:
        model, rows = Path(folder, "qda.patrec"), Path(folder, "rows.f64")
        patrec.save(patrec.QuadraticDiscriminantAnalysis().fit(X, y), model)
        X.tofile(rows)

        def run() -> Timed:
            report = json.loads(
                subprocess.run([program, model, rows], check=True, capture_output=True).stdout
            )
            return Timed(report["seconds"] * CALLS, report)

        yield Row(
            "Decision on one row from C++, QDA, d = 32, 10 classes",
            run,
            [Peer("scikit-learn", scikit_learn, 50)],
            agree=lambda ours, theirs: np.testing.assert_array_equal(ours["labels"][:CALLS], theirs),
            calls=CALLS,
            remark=lambda report: f"{report['allocations']} allocations",
        )
