"""A stack for any table

`AutoClassifier` finds a curved boundary with no tuning, by weighting its members on held-out rows.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.datasets import make_moons

import patrec
from patrec import plot

X, y = make_moons(400, noise=0.25, random_state=0)
model = patrec.AutoClassifier().fit(X, y)
members = pd.DataFrame(model.members_)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.4), layout="constrained")
plot.decision_regions(model, X, y, reject_cost=0.2, resolution=120, ax=left)
right.barh(members["name"], members["weight"])
right.set(xlabel="weight")
figure.savefig("automatic.png")
