"""Reads digits from ever fewer training rows, and decides under new priors and costs without a refit.

    python examples/digit_decisions.py [table.csv]

By default it uses the 8x8 digits that scikit-learn ships (Alpaydin and Kaynak). A table of your own
has a header, numeric columns, and the label last. Every other row of each class trains.
"""

import numpy as np
from own_table import read_table, table_path
from sklearn.datasets import load_digits

import patrec

path = table_path(__doc__)
table = read_table(path) if path else load_digits(as_frame=True).frame
X, y = table.iloc[:, :-1], table.iloc[:, -1]
rank = y.groupby(y).cumcount()
trains = rank % 2 == 0
X_test, y_test = X[~trains], y[~trains].to_numpy()

print(
    f"{'rows a class':>12} {'plain QDA':>10} {'Bayesian':>10} {'by data':>10}  structure that the data chose"
)
most = int(y[trains].value_counts().max())
for count in [most, *(count for count in (20, 5, 1) if count < most)]:
    kept = trains & (rank < 2 * count)
    chosen = patrec.GaussianClassifier("auto")
    models = patrec.QuadraticDiscriminantAnalysis(), patrec.BayesClassifier(patrec.BayesianGaussian()), chosen
    errors = " ".join(f"{1 - model.fit(X[kept], y[kept]).score(X_test, y_test):10.1%}" for model in models)
    print(f"{count:12} {errors}  {'shared ' * chosen.shared_}{chosen.covariance_type_}")

model = patrec.MinimumDistanceClassifier().fit(X[trains], y[trains])
classes = model.classes_
truth = np.searchsorted(classes, y_test)

# In use, every other class is ten times as common, and to miss the last class costs twenty errors.
priors = np.where(np.arange(len(classes)) % 2 == 0, 10.0, 1.0)
priors /= priors.sum()
loss = 1 - np.eye(len(classes))
loss[-1] *= 20
REJECT_COST = 0.2
weights = priors[truth] / np.bincount(truth)[truth]

print(f"\n{'the nearest mean, told of':34} {'mean cost':>9} {'rejected':>9}")
for name, terms in {
    "nothing": {},
    "the priors": {"priors": priors},
    "priors and costs": {"priors": priors, "loss": loss},
    "priors, costs and rejection": {"priors": priors, "loss": loss, "reject_cost": REJECT_COST},
}.items():
    decision = model.decide(X_test, **terms)
    cost = np.where(decision.rejected, REJECT_COST, loss[truth, np.searchsorted(classes, decision.label)])
    print(f"{name:34} {np.average(cost, weights=weights):9.3f} {weights @ decision.rejected:9.1%}")
