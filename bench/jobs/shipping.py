"""One row at a time through a pipeline, from a C program."""

import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import patrec
from harness import Peer, Row, Timed, job
from jobs.native import native_program
from labelled_tables import embeddings

LOSS = (1 - np.eye(20)) * np.linspace(1, 3, 20)[:, None]


def posterior_graph(fitted: Any, X: Any, y: Any) -> Any:
    """skl2onnx's graph of the same steps and discriminants."""
    from skl2onnx import to_onnx
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.pipeline import make_pipeline

    last = LinearDiscriminantAnalysis().fit(fitted[:-1].transform(X), y)
    last.coef_, last.intercept_ = fitted[-1].coef_, fitted[-1].intercept_
    return to_onnx(
        make_pipeline(*fitted[:-1], last), X[:1], options={id(last): {"zipmap": False}}, target_opset=17
    )


def with_decision(model: Any, classifier: Any) -> Any:
    """Adds the risk of each label, and the squared distance to each class, on which novelty rests."""
    from onnx import TensorProto, helper, numpy_helper

    normals = classifier.densities_
    root = np.linalg.cholesky(np.linalg.inv(normals[0].covariance_))
    constants = {"loss": LOSS, "root": root, "means": np.array([one.mean_ for one in normals]) @ root}
    graph = model.graph
    graph.initializer.extend(
        numpy_helper.from_array(one.astype(np.float32), name) for name, one in constants.items()
    )
    projected = next(node.input[0] for node in graph.node if node.op_type == "LinearClassifier")
    graph.node.extend(
        [
            helper.make_node("MatMul", ["probabilities", "loss"], ["risks"]),
            helper.make_node("MatMul", [projected, "root"], ["whitened"]),
            helper.make_node("Sub", ["whitened", "means"], ["offsets"]),
            helper.make_node("ReduceSumSquare", ["offsets"], ["distances"], axes=[1], keepdims=0),
        ]
    )
    graph.output.extend(
        helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("risks", "distances")
    )
    return model


def one_row_at_a_time(model: Any, rows: Any, outputs: list[str]) -> Callable[[], Any]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    results = [
        np.vstack(one) for one in zip(*(session.run(outputs, {"X": row[None]}) for row in rows), strict=True)
    ]
    # Bound buffers, and the session's own method, keep nearly all of Python out of its time.
    binding, buffers = session.io_binding(), session.run(outputs, {"X": rows[:1]})
    binding.bind_input("X", "cpu", 0, np.float32, rows[:1].shape, rows.ctypes.data)
    for name, buffer in zip(outputs, buffers, strict=True):
        binding.bind_output(name, "cpu", 0, np.float32, buffer.shape, buffer.ctypes.data)
    run, bound = session._sess.run_with_iobinding, binding._iobinding

    def run_all() -> Any:
        for _ in rows:
            run(bound, None)
        return results, buffers

    return run_all


@job("c-pipeline")
def c_pipeline() -> Iterator[Row]:
    """patrec also calibrates, ranks the distance among held-out rows and rejects. Neither graph does."""
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import Normalizer, StandardScaler

    program = native_program("patrec_c_rows")
    table, labels = embeddings()
    X, y = table.to_numpy(), np.unique(labels, return_inverse=True)[1]
    rows, X, y = np.ascontiguousarray(X[1::2]), X[::2], y[::2]
    steps = Normalizer(), StandardScaler(), PCA(40, random_state=0)
    fitted = make_pipeline(*steps, patrec.LinearDiscriminantAnalysis()).fit(X, y)
    model = patrec.Pipeline.from_sklearn(fitted, loss=LOSS, reject_cost=0.5, reject_novelty=0.05)

    def agree(ours: Any, theirs: Any) -> None:
        np.testing.assert_array_equal(ours["labels"], model.decide(rows).label)
        posterior = patrec.Pipeline.from_sklearn(fitted).predict_proba(rows)
        projected = fitted[:-1].transform(rows)
        distances = np.column_stack([one.mahalanobis(projected) ** 2 for one in fitted[-1].densities_])
        for result, expected in zip(theirs[0], [posterior, posterior @ LOSS, distances], strict=False):
            np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-4)

    def posteriors() -> Callable[[], Any]:
        return one_row_at_a_time(posterior_graph(fitted, X, y), rows, ["probabilities"])

    def decisions() -> Callable[[], Any]:
        graph = with_decision(posterior_graph(fitted, X, y), fitted[-1])
        return one_row_at_a_time(graph, rows, ["probabilities", "risks", "distances"])

    with tempfile.TemporaryDirectory() as folder:
        file, cells, out = (Path(folder, name) for name in ("pipeline.patrec", "rows.f32", "out.f64"))
        patrec.save(model, file)
        rows.tofile(cells)

        def run() -> Timed:
            report = json.loads(subprocess.check_output([program, file, "float", cells, out]))
            decided = np.fromfile(out).reshape(2, len(rows), -1)[0, :, 0]
            return Timed(report["seconds"] * len(rows), report | {"labels": decided})

        yield Row(
            "One row from C, with loss and novelty: normalise, scale, PCA 384 to 40, LDA of 20 classes",
            run,
            [Peer("onnxruntime", decisions, 3), Peer("onnxruntime, posteriors alone", posteriors)],
            agree=agree,
            calls=len(rows),
            remark=lambda report: f"{report['allocations']} allocations",
        )
