"""Reading network files, and learning networks from data."""

import gzip
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import patrec
from datasets import data_path
from harness import Peer, Row, job


@job("read-network")
def read_network():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "munin.bif")
        path.write_bytes(gzip.decompress(data_path("networks", "munin.bif.gz").read_bytes()))

        def pyagrum():
            import pyagrum

            return lambda: pyagrum.loadBN(str(path))

        def same_tables(ours, theirs):
            for name in ours.variables:
                axes = [name, *reversed(ours.parents(name))]
                np.testing.assert_allclose(
                    ours.table(name), theirs.cpt(name).reorganize(axes).toarray(), atol=1e-6
                )

        yield Row(
            "Read munin.bif", lambda: patrec.read_network(path), [Peer("pyAgrum", pyagrum)], same_tables
        )


def alarm_rows(n_rows):
    net = patrec.read_network(data_path("networks", "alarm.bif.gz"))
    return pd.DataFrame(net.sample(n_rows, random_state=0))


@job("learn-network")
def learn_network():
    frame = alarm_rows(20_000)

    def pyagrum():
        import pyagrum

        def learn():
            learner = pyagrum.BNLearner(frame)
            learner.setNumberOfThreads(patrec.build_info()["threads"])
            learner.useGreedyHillClimbing()
            learner.useScoreBIC()
            learner.useNoPrior()
            return learner.learnDAG()

        return learn

    def no_worse(ours, dag):
        theirs = patrec.BayesianNetwork.from_variables(
            {"name": name, "states": ours.states(name), "parents": [frame.columns[p] for p in dag.parents(j)]}
            for j, name in enumerate(frame)
        )
        np.testing.assert_array_less(
            patrec.structure_score(theirs, frame), patrec.structure_score(ours, frame)
        )

    yield Row(
        "Hill climbing, 20k rows of alarm",
        lambda: patrec.learn_network(frame),
        [Peer("pyAgrum", pyagrum, target=1)],
        no_worse,
        remark=lambda net: f"BIC {patrec.structure_score(net, frame):.0f}",
    )


def sparse_network(n_variables):
    """Each variable has three states, and up to two parents."""
    rng, net = np.random.default_rng(0), patrec.BayesianNetwork()
    for v in range(n_variables):
        parents = [f"x{j}" for j in rng.permutation(v)[: rng.integers(3)]]
        net.add(f"x{v}", [0, 1, 2], parents, rng.dirichlet(np.ones(3), (3,) * len(parents)))
    return net


@job("learn-wide-network")
def learn_wide_network():
    truth = sparse_network(1000)
    frame = pd.DataFrame(truth.sample(5000, random_state=0))
    true_score = patrec.structure_score(truth, frame)
    yield Row(
        "Hill climbing, 5k rows of 1,000 sparse variables",
        lambda: patrec.learn_network(frame),
        remark=lambda net: (
            f"BIC {patrec.structure_score(net, frame) - true_score:+.0f} beside the true graph"
        ),
        once=True,
    )


@job("network-classifier")
def network_classifier():
    rng = np.random.default_rng(0)
    y = rng.integers(10, size=200_000)
    X = (rng.integers(4, size=(200_000, 50)).cumsum(axis=1) + y[:, None]) % 5
    classifier = patrec.NetworkClassifier().fit(X, y)
    yield Row("Tree-augmented naive Bayes 200k x 50: fit", lambda: classifier.fit(X, y))
    yield Row("Tree-augmented naive Bayes 200k x 50: posteriors", lambda: classifier.predict_proba(X))
