"""The widest margin

Only the ringed rows, the support vectors, hold the boundary. A kernel lets it bend.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_moons

import patrec
from patrec import plot

X, y = make_moons(120, noise=0.16, random_state=0)

figure, axes = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
for ax, kernel in zip(axes, ["linear", "rbf"], strict=True):
    plot.margins(patrec.SVC(C=10, kernel=kernel).fit(X, y), X, y, ax=ax)
    ax.set(title=f"kernel={kernel!r}", xlabel="", ylabel="")
figure.savefig("svm.png")
