"""Writes pumps.csv, the tutorial's table: made-up pumps, and whether each failed within the next year.

python examples/make_pumps.py
"""

import numpy as np
import pandas as pd

COUNT = 6000

random = np.random.default_rng(0)
maker = random.choice(["Arden", "Brook", "Corva"], COUNT, p=[0.5, 0.3, 0.2])
fluid = random.choice(["water", "oil", "slurry"], COUNT, p=[0.55, 0.25, 0.2])
age = random.gamma(3, 2, COUNT)
wear = (
    0.15 * age * np.where(fluid == "slurry", 2, 1) + 0.6 * (maker == "Corva") + random.normal(0, 0.7, COUNT)
)
fails = random.random(COUNT) < 1 / (1 + np.exp(-3.5 * (wear - 2.1)))
pumps = pd.DataFrame(
    {
        "maker": maker,
        "fluid": fluid,
        "age": age.round(1),
        "vibration": np.exp(0.4 * wear + random.normal(0, 0.2, COUNT)).round(2),
        "temperature": (50 + 6 * wear + 15 * (fluid == "oil") + random.normal(0, 4, COUNT)).round(1),
    }
)
is_gap = random.random(pumps.shape) < [0.05, 0, 0, 0.15, 0.1]
pumps.mask(is_gap).assign(outcome=np.where(fails, "fails", "runs")).to_csv("pumps.csv", index=False)
