"""Claims against outcomes

Naive Bayes is nearly sure of every digit, and wrong on one in six. Calibrated, it is right about as often as
it says, and the rows that it doubts are the ones to reject.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits

import patrec
from patrec import plot

X, y = load_digits(return_X_y=True)
models = {"by default": patrec.GaussianNB(), "calibration=None": patrec.GaussianNB(calibration=None)}
for model in models.values():
    model.fit(X[::2], y[::2])

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
plot.reliability(models, X[1::2], y[1::2], bins=5, ax=left)
plot.error_reject_curve(models["by default"], X[1::2], y[1::2], ax=right)
figure.savefig("calibration.png")
