from catalogue import Entry
from patrec import Histogram, KernelDensity, ParzenClassifier

FIXED = {"shift": True, "keeps_rows": True}
CHOSEN = FIXED | {"units": True}
VARIANT = CHOSEN | {"sklearn_checks": False}

ENTRIES = [
    Entry("KernelDensity", KernelDensity, **CHOSEN),
    Entry("KernelDensity-line", KernelDensity, columns=1, **VARIANT),
    Entry("KernelDensity-plane", KernelDensity, columns=2, degenerate=False, **VARIANT),
    Entry("KernelDensity-fixed", lambda: KernelDensity(1.0), sklearn_checks=False, **FIXED),
    Entry("KernelDensity-cv", lambda: KernelDensity("cv"), **CHOSEN),
    Entry(
        "KernelDensity-adaptive",
        lambda: KernelDensity("scott", adaptive=True, kernel="exponential"),
        **VARIANT,
    ),
    Entry("ParzenClassifier", ParzenClassifier, **CHOSEN),
    Entry(
        "ParzenClassifier-silverman", lambda: ParzenClassifier("silverman", kernel="epanechnikov"), **VARIANT
    ),
    Entry("Histogram", Histogram, keeps_rows=True),
]
