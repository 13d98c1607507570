"""Inference and learning in linear Gaussian networks, beside pgmpy."""

import functools

import numpy as np
import pandas as pd

import patrec
from datasets import data_path
from harness import Peer, Row, job
from jobs.network import cases_of, findings_of


def read(name):
    return patrec.read_network(data_path("networks", f"{name}.json"))


def in_pgmpy(name):
    from pgmpy.models import LinearGaussianBayesianNetwork

    return LinearGaussianBayesianNetwork.load(data_path("networks", f"{name}.json"))


def pgmpy_posteriors(name, frames):
    """It takes at once the cases that observe the same variables."""
    model = in_pgmpy(name)
    return lambda: [model.predict_probability(frame) for frame in frames]


def posteriors_agree(batch, theirs):
    first = 0
    for names, means, covariance in theirs:
        ours = np.stack([batch[name][first : first + len(means)] for name in names], axis=1)
        np.testing.assert_allclose(ours[..., 0], means, atol=1e-5)
        np.testing.assert_allclose(ours[0, :, 1], covariance.diagonal(), atol=1e-5)
        first += len(means)


def inference_rows(name):
    net = read(name)
    cases = cases_of(net, 20_000)
    findings = findings_of(cases[:50])
    singly = functools.partial(pgmpy_posteriors, name, [pd.DataFrame([evidence]) for evidence in findings])
    title = f"All means and variances, 20% observed, {name}"
    yield Row(
        f"{title}, a case of a batch",
        lambda: net.marginals_batch(cases),
        [Peer("pgmpy", singly, 50, scale=len(cases) / len(findings))],
        posteriors_agree,
        calls=len(cases),
    )
    yield Row(
        f"{title}, a single call",
        lambda: [net.marginals(evidence) for evidence in findings],
        [Peer("pgmpy", singly, 50)],
        lambda ours, theirs: posteriors_agree(
            {v: np.array([case[v] for case in ours]) for v in ours[0]}, theirs
        ),
        calls=len(findings),
    )
    alike = pd.DataFrame(net.sample(len(cases), random_state=0))[list(findings[0])]
    yield Row(
        f"{title}, a case of a batch without gaps in its columns",
        lambda: net.marginals_batch(alike),
        [Peer("pgmpy", functools.partial(pgmpy_posteriors, name, [alike]))],
        posteriors_agree,
        calls=len(alike),
    )


@job("gaussian-network")
def inference():
    yield from inference_rows("ecoli70")


def coefficients_agree(ours, theirs):
    for law in theirs.get_cpds():
        intercept, slopes, _ = ours.gaussian(law.variable)
        by_name = dict(zip(ours.parents(law.variable), slopes, strict=True))
        np.testing.assert_allclose([intercept, *map(by_name.get, law.evidence)], law.beta, atol=1e-8)


@job("learn-gaussian-network")
def learning():
    net = read("ecoli70")
    frame = pd.DataFrame(net.sample(20_000, random_state=0))
    yield Row(
        "Parameters from 20k rows of ecoli70",
        lambda: net.fit(frame),
        [Peer("pgmpy", lambda: functools.partial(in_pgmpy("ecoli70").fit, frame), 10)],
        coefficients_agree,
    )

    table = pd.read_csv(next(data_path("tables").glob("gaussian_test.*")))

    def pgmpy_search():
        from pgmpy.causal_discovery import HillClimbSearch

        search = HillClimbSearch(scoring_method="bic-g", return_type="dag", show_progress=False)
        return lambda: search.fit(table).causal_graph_

    def no_worse(ours, graph):
        theirs = patrec.BayesianNetwork.from_variables(
            {"name": name, "parents": list(graph.predecessors(name)), "variance": None} for name in table
        )
        assert patrec.structure_score(ours, table) > patrec.structure_score(theirs, table) - 1e-6

    yield Row(
        "Hill climbing, 5k rows of 7 Gaussians",
        lambda: patrec.learn_network(table),
        [Peer("pgmpy", pgmpy_search, 10)],
        no_worse,
    )
