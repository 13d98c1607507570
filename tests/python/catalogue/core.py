import patrec
from catalogue import Entry

ON_TRAINING_ROWS = dict.fromkeys(
    ["check_outliers_train", "check_outliers_fit_predict"],
    "contamination is the share of new rows, not of these",
)

ENTRIES = [
    Entry("BayesClassifier", lambda: patrec.BayesClassifier(patrec.Gaussian()), shift=True, units=True),
    Entry(
        "BayesClassifier-calibrated",
        lambda: patrec.BayesClassifier(patrec.Gaussian("diag"), calibration="temperature"),
        shift=True,
        units=True,
        weights=False,
        sklearn_checks=False,
    ),
    Entry(
        "OutlierDetector",
        lambda: patrec.OutlierDetector(patrec.Gaussian()),
        shift=True,
        units=True,
        inapplicable_checks=ON_TRAINING_ROWS,
    ),
    Entry(
        "OutlierDetector-default",
        patrec.OutlierDetector,
        shift=True,
        units=True,
        keeps_rows=True,
        weights=False,
        sklearn_checks=False,
    ),
    Entry(
        "AutoClassifier",
        lambda: patrec.AutoClassifier(random_state=0),
        keeps_rows=True,
        weights=False,
        inapplicable_checks={
            "check_sample_weight_equivalence_on_dense_data": "its SVMs stop at a loose tolerance"
        },
    ),
    Entry("RankTransformer", patrec.RankTransformer, shift=True, units=True),
]
