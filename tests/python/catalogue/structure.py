import patrec

from . import Entry

ENTRIES = [
    Entry("NetworkClassifier", patrec.NetworkClassifier, data="counts"),
    Entry(
        "NetworkClassifier-hill-climb",
        lambda: patrec.NetworkClassifier("hill-climb"),
        data="counts",
        sklearn_checks=False,
    ),
    Entry(
        "NetworkClassifier-continuous",
        lambda: patrec.NetworkClassifier(continuous=[0, 1, 2, 3]),
        shift=True,
        units=True,
        degenerate=False,
        sklearn_checks=False,
    ),
]
