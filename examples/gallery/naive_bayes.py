"""Why this decision

In naive Bayes each column adds its own term to the log odds, so one wine's verdict splits exactly.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_wine

import patrec

wine = load_wine(as_frame=True)
model = patrec.NaiveBayes().fit(wine.data, wine.target.map({0: "A", 1: "B", 2: "C"}))
why = model.explain(wine.data.iloc[[43]])
order = np.argsort(why.contributions[0])
terms = why.contributions[0, order]

figure, ax = plt.subplots(figsize=(8, 3.4), layout="constrained")
ax.barh(why.columns[order], terms, color=np.where(terms > 0, "C0", "C1"))
ax.set(xlabel=f"log odds of cultivar {why.label[0]} against {why.against[0]}")
figure.savefig("naive-bayes.png")
