"""Hidden Markov models beside hmmlearn, and the search over fourteen families beside R's mclust."""

import subprocess

import numpy as np

import patrec
from datasets import clusters
from harness import Peer, Row, Timed, UnavailableError, job
from jobs.mixture import fitted

STATES, STEPS = 8, 10
MCLUST = """
suppressMessages(library(mclust))
x <- read.csv(file("stdin"), header = FALSE)
seconds <- system.time(fit <- Mclust(x, G = 1:9, verbose = FALSE))[["elapsed"]]
cat(seconds, -fit$bic)
"""


def chain(means, persistence):
    transitions = persistence * np.eye(STATES) + (1 - persistence) / STATES
    densities = [patrec.Gaussian.from_parameters(mean, np.eye(len(mean))) for mean in means]
    return patrec.HiddenMarkovModel.from_parameters(np.full(STATES, 1 / STATES), transitions, densities)


@job("hidden-markov")
def hidden_markov():
    means = clusters(STATES, 12, STATES, spread=0.5)[0]
    X, _ = chain(means, 0.9).sample(100_000, random_state=0)
    start, lengths = chain(means + 0.5, 0.5), [1000] * 100
    groups = np.repeat(range(len(lengths)), lengths)

    def run():
        model = chain(means + 0.5, 0.5).set_params(warm_start=True, max_iter=STEPS, tol=0)
        return fitted(model, X, groups=groups).transitions_

    def hmmlearn():
        from hmmlearn.hmm import GaussianHMM

        def call():
            # Scaling is the quicker of its two implementations.
            peer = GaussianHMM(
                STATES,
                "full",
                covars_prior=0,
                n_iter=STEPS,
                tol=-np.inf,
                init_params="",
                implementation="scaling",
            )
            peer.startprob_, peer.transmat_ = start.start_, start.transitions_
            peer.means_, peer.covars_ = means + 0.5, np.tile(np.eye(12), (STATES, 1, 1))
            return peer.fit(X, lengths).transmat_

        return call

    yield Row(
        f"Hidden Markov model, {STEPS} steps, 100,000 x 12, {STATES} full states",
        run,
        [Peer("hmmlearn", hmmlearn, 20)],
    )


@job("em-families")
def families():
    from sklearn.datasets import load_wine

    X = load_wine().data
    search = patrec.GaussianMixture("auto", covariance_type="auto", max_components=9, random_state=0)

    def mclust():
        text = "\n".join(",".join(map(str, row)) for row in X)
        command = ["Rscript", "-e", MCLUST]
        try:
            answer = subprocess.run(command, input=text, text=True, check=True, capture_output=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise UnavailableError("needs R with mclust") from error
        return Timed(*map(float, answer.stdout.split()))

    yield Row(
        "Fourteen families and 1 to 9 components, wine",
        lambda: search.fit(X).bic(X),
        [Peer("mclust", lambda: mclust, 5)],
        agree=lambda ours, theirs: np.testing.assert_array_less(ours, theirs + 0.01),
        remark=lambda bic: f"BIC {bic:.2f}",
    )
