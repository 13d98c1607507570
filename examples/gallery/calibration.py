"""Claims against outcomes

Naive Bayes counts correlated columns as separate evidence, and so is far too sure. Calibrated, as it is by
default, it is right about as often as it says. The rows that it doubts are then the ones to reject.
"""

import matplotlib.pyplot as plt
import numpy as np

import patrec
from patrec import plot

rng = np.random.default_rng(0)
y = np.tile(["well", "ill"], 5000)
X = rng.normal(1.5 * (y == "ill"))[:, None] + rng.normal(0, 0.7, (10_000, 10))  # ten readings of one quantity
models = {"by default": patrec.GaussianNB(), "calibration=None": patrec.GaussianNB(calibration=None)}
for model in models.values():
    model.fit(X[:2000], y[:2000])

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
plot.reliability(models, X[2000:], y[2000:], of_class="ill", ax=left).set_title("Is the claim true?")
plot.error_reject_curve(models["by default"], X[2000:], y[2000:], ax=right).set_title(
    "What does rejecting buy?"
)
figure.savefig("calibration.png")
