"""Inside scikit-learn's wrappers a loss acts, or the user is told that it does not."""

from functools import partial

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

from decision.sources import CLASSIFIERS, Source, each

LOSS = [[0, 1], [9, 0]]
X, y = Source(classes=2, spread=0.3).draw(100)
LOSING = {
    "calibrated": partial(CalibratedClassifierCV, cv=2),
    "calibrated-pipeline": lambda model: CalibratedClassifierCV(make_pipeline(model), cv=2),
    "bagging": partial(BaggingClassifier, n_estimators=2, random_state=0),
    "soft-vote": lambda model: VotingClassifier([("only", model)], voting="soft"),
    "one-vs-rest": OneVsRestClassifier,
}
KEEPING = {
    "pipeline": make_pipeline,
    "search": partial(GridSearchCV, param_grid={}, cv=2),
    "hard-vote": lambda model: VotingClassifier([("only", model)]),
}


@each("lda", "knn", "naive")
@pytest.mark.parametrize("wrapper", LOSING)
def test_a_wrapper_that_passes_over_the_loss_warns(name, wrapper):
    LOSING[wrapper](CLASSIFIERS[name]()).fit(X, y).predict(X)
    with pytest.warns(UserWarning, match="loss of this .* is lost"):
        LOSING[wrapper](CLASSIFIERS[name](loss=LOSS)).fit(X, y).predict(X)


@each("lda", "svc")
@pytest.mark.parametrize("wrapper", KEEPING)
def test_a_wrapper_that_keeps_the_loss_is_silent(name, wrapper):
    expected = CLASSIFIERS[name]().fit(X, y).decide(X, loss=LOSS).label
    np.testing.assert_array_equal(
        KEEPING[wrapper](CLASSIFIERS[name](loss=LOSS)).fit(X, y).predict(X), expected
    )
