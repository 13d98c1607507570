"""Hidden states

The three levels overlap, so a mixture, which takes each reading alone, flickers between them. A hidden Markov
model also learns that a state lasts.
"""

import matplotlib.pyplot as plt
import numpy as np

import patrec

rng = np.random.default_rng(0)
level = np.repeat([0, 2.5, 5, 2.5, 0, 5, 0, 2.5], [60, 45, 70, 30, 50, 40, 45, 60])
x = rng.normal(level)[:, None]
models = {
    "mixture": patrec.GaussianMixture(3, random_state=0),
    "hidden Markov": patrec.HiddenMarkovModel(patrec.Gaussian(), 3, random_state=0),
}

figure, axes = plt.subplots(2, figsize=(9, 3.6), sharex=True, layout="constrained")
for ax, (name, model) in zip(axes, models.items(), strict=True):
    state = model.fit(x).predict(x)
    for number in sorted(set(state), key=lambda number: x[state == number].mean()):
        ax.plot(np.flatnonzero(state == number), x[state == number], ".")
    ax.set(ylabel=name)
axes[1].set(xlabel="time")
figure.savefig("sequences.png")
