"""Screens patients whose measurements have gaps: clear them, treat them, or send them for more tests.

    python examples/screening.py [table.csv]

By default it uses the Wisconsin diagnostic breast-cancer data that scikit-learn ships (Wolberg, Street
and Mangasarian), with about 30% of its cells blanked. A table of your own has a header, numeric columns
with empty cells for gaps, and last a label of two values, of which the rarer is the disease.
Every other row of each class trains. The costs are made up.
"""

import numpy as np
import pandas as pd
from own_table import read_table, table_path
from sklearn.datasets import load_breast_cancer

import patrec

MISS, FALSE_ALARM, MORE_TESTS = 20.0, 1.0, 0.3


def blanked_breast_cancer() -> pd.DataFrame:
    data = load_breast_cancer(as_frame=True)
    is_blank = np.random.default_rng(0).random(data.data.shape) < 0.3
    return data.data.mask(is_blank).assign(diagnosis=data.target_names[data.target])


path = table_path(__doc__)
table = read_table(path, allow_gaps=True) if path else blanked_breast_cancer()
X, y = table.iloc[:, :-1], table.iloc[:, -1]
if y.nunique() != 2:
    raise SystemExit(f"the last column must hold two labels; it has {y.nunique()}: {y.unique()[:5].tolist()}")
healthy, ill = y.value_counts().index
loss = {healthy: {healthy: 0, ill: FALSE_ALARM}, ill: {healthy: MISS, ill: 0}}
trains = y.groupby(y).cumcount() % 2 == 0
gaps = X.isna().to_numpy()
is_ill = (y[~trains] == ill).to_numpy()

# Gaps need no filling in: the fit and the decisions use what was measured and integrate out the rest.
model = patrec.GaussianClassifier(shrinkage=0.1).fit(X[trains], y[trains])

print(f"{gaps.mean():.0%} of the cells are gaps, in {gaps.any(axis=1).sum()} of {len(X)} rows.")
print(f"{len(is_ill)} patients test, {is_ill.sum()} of them {ill}.\n")
print(f"{'rule':22} {'missed':>7} {'false alarms':>13} {'more tests':>11} {'mean cost':>10}")
for name, terms in {
    "most probable": {},
    "least risk": {"loss": loss},
    "least risk, or refer": {"loss": loss, "reject_cost": MORE_TESTS},
}.items():
    decision = model.decide(X[~trains], **terms)
    is_wrong = ~decision.rejected & ((decision.label == ill) != is_ill)
    missed, alarms, referred = (is_wrong & is_ill).sum(), (is_wrong & ~is_ill).sum(), decision.rejected.sum()
    cost = (MISS * missed + FALSE_ALARM * alarms + MORE_TESTS * referred) / len(is_ill)
    print(f"{name:22} {missed:7} {alarms:13} {referred:11} {cost:10.3f}")
