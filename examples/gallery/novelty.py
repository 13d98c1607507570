"""A digit that was never seen

The classifier has met no 4. Known digits have a typicality that is spread evenly from 0 to 1, so a cut at 5%
loses about 5% of them, and the fours lie below it.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

import patrec

X, y = load_digits(return_X_y=True)
known = y[::2] != 4
model = patrec.KNeighborsClassifier().fit(X[::2][known], y[::2][known])
typicality, is_four = model.decide(X[1::2]).typicality, y[1::2] == 4

figure, ax = plt.subplots(figsize=(8, 2.8), layout="constrained")
kinds = [typicality[~is_four], typicality[is_four]]
shares = [np.full(len(kind), 1 / len(kind)) for kind in kinds]
ax.hist(kinds, np.linspace(0, 1, 21), weights=shares, label=["known digits", "fours"])
ax.axvline(0.05, color="grey", linestyle="--", label="reject_novelty=0.05")
ax.set(xlabel="typicality", ylabel="share of rows")
ax.legend()
figure.savefig("novelty.png")
