"""One neighbour, or fifteen

With one neighbour each row owns its Voronoi cell, mistakes included. More of them smooth the boundary, and
can say where the vote is close.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_moons

import patrec
from patrec import plot

X, y = make_moons(150, noise=0.27, random_state=0)

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
plot.decision_regions(patrec.KNeighborsClassifier(1).fit(X, y), X, y, ax=left)
plot.decision_regions(patrec.KNeighborsClassifier(15).fit(X, y), X, y, reject_cost=0.25, ax=right)
left.set(title="k = 1", xlabel="", ylabel="")
right.set(title="k = 15", xlabel="", ylabel="")
figure.savefig("neighbors.png")
