"""More moments, more shape

Two moments cannot show that there are two modes. Four can, and eight follow their shapes.
"""

import matplotlib.pyplot as plt
import numpy as np

import patrec
from patrec import plot

rng = np.random.default_rng(0)
x = np.concatenate([rng.beta(2, 9, 1200), rng.beta(14, 5, 800)])[:, None]

figure, ax = plt.subplots(figsize=(8, 2.9), layout="constrained")
ax.hist(x, 50, density=True, color="0.88")
for moments in [2, 4, 8]:
    density = patrec.MaxEntropy(moments, bounds=(0, 1)).fit(x)
    plot.density(density, limits=(0, 1), label=f"{moments} moments", ax=ax)
figure.savefig("maxent.png")
