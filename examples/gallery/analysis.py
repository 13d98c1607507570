"""The least possible error

Each class is shaded where the other is decided, so the shaded areas add up to the error. A cost moves the
threshold, and rejection makes a band of it.
"""

import matplotlib.pyplot as plt

import patrec
from patrec import analysis, plot

healthy, ill = patrec.Gaussian.from_parameters(0, 0.5), patrec.Gaussian.from_parameters(1.5, 0.5)
test = patrec.BayesClassifier.from_densities({"healthy": healthy, "ill": ill}, priors=[0.7, 0.3])

figure, axes = plt.subplots(1, 3, figsize=(10, 3.1), layout="constrained")
plot.class_densities(test, limits=(-2, 5), ax=axes[0])
plot.class_densities(test, loss={("ill", "healthy"): 5}, limits=(-2, 5), ax=axes[1])
plot.posteriors(test, reject_threshold=0.2, limits=(-2, 5), ax=axes[2])
titles = [f"Bayes error {analysis.bayes_error(test).value:.1%}", "A miss costs 5", "Rejected below 80%"]
for ax, title in zip(axes, titles, strict=True):
    ax.set(title=title, xlabel="reading")
figure.savefig("analysis.png")
