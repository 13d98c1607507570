"""Costs and rejection

One fitted classifier, three rules. A cost moves the boundary away from the class that must not be missed.
Hatched rows are too close to call, and dotted ones belong to none of the classes.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_wine

import patrec
from patrec import plot

wine = load_wine(as_frame=True)
X, y = wine.data[["alcohol", "flavanoids"]], wine.target.map({0: "A", 1: "B", 2: "C"})
model = patrec.QuadraticDiscriminantAnalysis().fit(X, y)
rules = {
    "The most probable class": {},
    "Missing a B costs 20": {"loss": {("B", "A"): 20, ("B", "C"): 20}},
    "Unsure (hatched), novel (dotted)": {"reject_cost": 0.2, "reject_novelty": 0.02},
}

figure, axes = plt.subplots(1, 3, figsize=(10, 3.4), sharey=True, layout="constrained")
for ax, (title, terms) in zip(axes, rules.items(), strict=True):
    plot.decision_regions(model, X, y, ax=ax, **terms).set_title(title)
    ax.label_outer()
    ax.get_legend().set_visible(ax is axes[0])
figure.savefig("decisions.png")
