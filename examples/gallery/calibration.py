"""Claims against outcomes

Naive Bayes is nearly sure of every digit, and wrong on one in ten. Calibrated, it is right about as often as
it says, and the rows that it doubts are the ones to reject.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import patrec
from patrec import plot

X, new, y, truth = train_test_split(*load_digits(return_X_y=True), test_size=0.5, random_state=0)
models = {"by default": patrec.GaussianNB(), "calibration=None": patrec.GaussianNB(calibration=None)}
for model in models.values():
    model.fit(X, y)

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
plot.reliability(models, new, truth, bins=5, ax=left)
plot.error_reject_curve(models["by default"], new, truth, ax=right)
figure.savefig("calibration.png")
