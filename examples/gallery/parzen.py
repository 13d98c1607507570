"""The width of the window

Narrow windows follow the noise, and wide ones blur the peak. The default is chosen from the rows.
"""

import matplotlib.pyplot as plt
import numpy as np

import patrec
from patrec import plot

rng = np.random.default_rng(0)
x = np.concatenate([rng.normal(0, 1, 400), rng.normal(3, 0.35, 200)])[:, None]

figure, axes = plt.subplots(1, 3, figsize=(10, 2.9), sharey=True, layout="constrained")
for ax, bandwidth in zip(axes, [0.04, "auto", 0.9], strict=True):
    ax.hist(x, 40, density=True, color="0.88")
    plot.density(patrec.KernelDensity(bandwidth=bandwidth).fit(x), limits=(-3.5, 5), ax=ax)
    ax.set(title=f"bandwidth={bandwidth!r}", xlabel="")
    ax.label_outer()
figure.savefig("parzen.png")
