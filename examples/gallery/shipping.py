"""Claims over a whole pipeline

The labels are random, so every classifier errs on half the new rows. An LDA step has already seen the labels
of the rows that the classifier after it holds out, unless the whole pipeline is refitted without them.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

import patrec

X, y = np.random.default_rng(0).normal(size=(1200, 160)), np.arange(1200) % 2
widths, errors, alone, whole = [10, 40, 80, 120, 160], [], [], []
for width in widths:
    train, new = X[:200, :width], X[200:, :width]
    steps = [patrec.LinearDiscriminantAnalysis(), patrec.GaussianNB()]
    decision = patrec.Pipeline(steps).fit(train, y[:200]).decide(new)
    errors.append(np.mean(decision.label != y[200:]))
    whole.append(decision.risk.mean())
    fitted = make_pipeline(*steps).fit(train, y[:200])
    alone.append(fitted[-1].decide(fitted[0].transform(new)).risk.mean())

figure, ax = plt.subplots(figsize=(7, 3), layout="constrained")
ax.plot(widths, errors, "k:", label="made")
ax.plot(widths, whole, "o-", label="claimed by a Pipeline")
ax.plot(widths, alone, "s-", label="claimed by the classifier alone")
ax.set(xlabel="columns of noise, for 200 rows", ylabel="error rate", ylim=(0, 0.6))
ax.legend(frameon=False)
figure.savefig("shipping.png")
