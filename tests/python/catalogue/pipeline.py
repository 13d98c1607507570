import patrec
from catalogue import Entry

ENTRIES = [
    Entry("Standardizer", patrec.Standardizer, shift=True, units=True),
    Entry("Normalizer", patrec.Normalizer),
    Entry("AffineMap", patrec.AffineMap),
    Entry(
        "AffineMap-whole",
        lambda: patrec.AffineMap([1, 2, 3, 4], [4, 3, 2, 1], [[1, 0, 2, 0], [0, 3, 0, -1]], [5, 6]),
        storage_only=True,
    ),
    Entry(
        "Pipeline",
        lambda: patrec.Pipeline([patrec.Standardizer(), patrec.GaussianNB()], reject_cost=0.3),
        shift=True,
        units=True,
        keeps_rows=True,
    ),
    Entry(
        "Pipeline-projected",
        lambda: patrec.Pipeline(
            [
                patrec.RankTransformer(),
                patrec.Normalizer(),
                patrec.Whitener(),
                patrec.LinearDiscriminantAnalysis(),
                patrec.KNeighborsClassifier(weights="distance"),
            ]
        ),
        keeps_rows=True,
        weights=False,
        sklearn_checks=False,
    ),
]
