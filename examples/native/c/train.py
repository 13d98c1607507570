"""Fits a pipeline on the digits 0 to 7, and writes it and some rows for the C program beside this file."""

import sys
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

import patrec

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
X, y = load_digits(return_X_y=True)
is_training = (np.arange(len(y)) % 2 == 0) & (y < 8)

steps = [patrec.Normalizer(), patrec.Whitener(n_components=25), patrec.GaussianClassifier()]
model = patrec.Pipeline(steps, reject_cost=0.1, reject_novelty=0.02).fit(X[is_training], y[is_training])
patrec.save(model, folder / "pipeline.patrec")
np.savetxt(folder / "rows.tsv", X[1::2], fmt="%d", delimiter="\t")

decision = model.decide(X[1::2])
answers = np.select([decision.novel, decision.rejected], ["novel", "unsure"], decision.label.astype(str))
np.savetxt(folder / "decisions.txt", answers, fmt="%s")
