"""Half a digit

A mixture of whole digits gives each missing pixel its mean, given the pixels that are there.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

import patrec

X, _ = load_digits(return_X_y=True)
mixture = patrec.GaussianMixture(10, reg_covar=2, random_state=0).fit(X[10:])
torn = X[:10].copy()
torn[:, 40:] = np.nan
stages = {"seen": torn, "imputed": mixture.impute(torn), "true": X[:10]}

figure, axes = plt.subplots(3, 10, figsize=(8, 2.6), layout="constrained")
for row, (name, digits) in zip(axes, stages.items(), strict=True):
    row[0].set_ylabel(name)
    for ax, digit in zip(row, digits, strict=True):
        ax.imshow(digit.reshape(8, 8), cmap="Blues", vmin=0, vmax=16)
        ax.set(xticks=[], yticks=[], facecolor="0.85")
        ax.spines[:].set_visible(False)
figure.savefig("missing-values.png")
