"""What a few rows leave unsure

From three rows the best single Gaussian is too sure of itself. The Bayesian predictive is wider, and the
two meet as rows arrive.
"""

import matplotlib.pyplot as plt

import patrec
from patrec import plot

truth = patrec.Gaussian.from_parameters(0, 1)
rows = truth.sample(100, random_state=4)

figure, axes = plt.subplots(1, 3, figsize=(10, 2.9), sharey=True, layout="constrained")
for ax, count in zip(axes, [3, 10, 100], strict=True):
    seen = rows[:count]
    bayesian = patrec.BayesianGaussian(mean_prior=0, covariance_prior=2).fit(seen)
    plot.density(bayesian, seen, limits=(-4, 4), label="Bayesian", ax=ax)
    plot.density(patrec.Gaussian().fit(seen), limits=(-4, 4), label="most likely", ax=ax)
    ax.set(title=f"{count} rows", xlabel="")
    ax.label_outer()
figure.savefig("bayesian-estimation.png")
