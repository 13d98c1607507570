"""Let BIC pick the mixture

Each row has the colours of the components that are responsible for it. The ring marks the size and the
covariance family that were chosen.
"""

import matplotlib.pyplot as plt

import patrec
from patrec import plot

truth = patrec.GaussianMixture.from_parameters(
    weights=[0.5, 0.3, 0.2],
    means=[[0, 0], [3, 2], [-1, 3.5]],
    covariances=[[[2, 0.9], [0.9, 0.8]], [[0.6, -0.5], [-0.5, 1.4]], [[0.9, 0], [0, 0.4]]],
)
rows, _ = truth.sample(600, random_state=0)
mixture = patrec.GaussianMixture("auto", covariance_type="auto", max_components=6, random_state=0).fit(rows)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
plot.responsibilities(mixture, rows, ax=left)
plot.bic(mixture, ax=right)
figure.savefig("mixtures.png")
