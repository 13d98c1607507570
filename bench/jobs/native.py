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
from labelled_tables import embeddings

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


@job("c-pipeline")
def c_pipeline() -> Iterator[Row]:
    """The peer gets the same steps and discriminants, but works out no calibration, loss or novelty."""
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import Normalizer, StandardScaler

    program = native_program("patrec_c_rows")
    X, y = embeddings()[:2]
    X, y = np.asarray(X, dtype=np.float32), np.unique(y, return_inverse=True)[1]
    rows = np.ascontiguousarray(X[1::2])
    fitted = make_pipeline(
        Normalizer(), StandardScaler(), PCA(40, random_state=0), patrec.LinearDiscriminantAnalysis()
    )
    fitted.fit(X[::2], y[::2])
    loss = (1 - np.eye(20)) * np.linspace(1, 3, 20)[:, None]
    model = patrec.Pipeline.from_sklearn(fitted, loss=loss, reject_cost=0.5, reject_novelty=0.05)

    def onnx_runtime() -> Callable[[], Any]:
        import onnxruntime
        from skl2onnx import to_onnx

        last = LinearDiscriminantAnalysis().fit(fitted[:-1].transform(X[::2]), y[::2])
        last.coef_, last.intercept_ = fitted[-1].coef_, fitted[-1].intercept_
        graph = to_onnx(make_pipeline(*fitted[:-1], last), rows[:1], options={id(last): {"zipmap": False}})
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
        # Bound buffers, and the session's own method, keep nearly all of Python out of its time.
        row, posterior = rows[:1].copy(), np.empty((1, 20), np.float32)
        binding = session.io_binding()
        binding.bind_input("X", "cpu", 0, np.float32, row.shape, row.ctypes.data)
        binding.bind_output("probabilities", "cpu", 0, np.float32, posterior.shape, posterior.ctypes.data)
        run, bound = session._sess.run_with_iobinding, binding._iobinding
        posteriors = np.concatenate([session.run(["probabilities"], {"X": one[None]})[0] for one in rows])

        def run_all() -> Any:
            for _ in rows:
                run(bound, None)
            return posteriors

        return run_all

    def agree(ours: Any, theirs: Any) -> None:
        np.testing.assert_array_equal(ours["labels"], model.decide(rows).label)
        np.testing.assert_allclose(
            patrec.Pipeline.from_sklearn(fitted).predict_proba(rows), theirs, atol=1e-4
        )

    with tempfile.TemporaryDirectory() as folder:
        file, cells, out = (Path(folder, name) for name in ("pipeline.patrec", "rows.f32", "out.f64"))
        patrec.save(model, file)
        rows.tofile(cells)

        def run() -> Timed:
            report = json.loads(subprocess.check_output([program, file, "float", cells, out]))
            labels = np.fromfile(out).reshape(2, len(rows), -1)[0, :, 0]
            return Timed(report["seconds"] * len(rows), report | {"labels": labels})

        yield Row(
            "One row from C, with loss and novelty: normalise, scale, PCA 384 to 40, LDA of 20 classes",
            run,
            [Peer("onnxruntime", onnx_runtime, 3)],
            agree=agree,
            calls=len(rows),
            remark=lambda report: f"{report['allocations']} allocations",
        )
