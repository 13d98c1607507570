"""Three covariance structures

A covariance that the classes share gives straight boundaries. With one each they curve, and diagonal ones
keep the ellipses upright.
"""

import matplotlib.pyplot as plt
import numpy as np

import patrec
from patrec import plot

laws = [
    ([0, 0], [[2, 1.2], [1.2, 1]]),
    ([3, -0.5], [[0.5, -0.3], [-0.3, 1]]),
    ([-0.5, 3], [[1, 0], [0, 0.3]]),
]
X = np.vstack([patrec.Gaussian.from_parameters(*law).sample(80, seed) for seed, law in enumerate(laws)])
y = np.repeat(["A", "B", "C"], 80)
models = {
    "Linear: shared": patrec.LinearDiscriminantAnalysis(),
    "Quadratic: one each": patrec.QuadraticDiscriminantAnalysis(),
    "Naive: diagonal": patrec.GaussianNB(),
}

figure, axes = plt.subplots(1, 3, figsize=(10, 3.3), sharex=True, sharey=True, layout="constrained")
for ax, (title, model) in zip(axes, models.items(), strict=True):
    plot.ellipses(model.fit(X, y), radii=[2], ax=ax)
    plot.decision_regions(model, X, y, ax=ax).set(title=title, xlabel="", ylabel="")
    ax.get_legend().remove()
figure.savefig("gaussian.png")
