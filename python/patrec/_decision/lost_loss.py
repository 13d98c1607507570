"""scikit-learn's wrappers that decide from a classifier's scores, and so pass over its loss."""

from __future__ import annotations

import sys
from types import FrameType

from .._base.errors import warn

AT_FIT = ("sklearn.calibration", "sklearn.ensemble._bagging")
ON_SCORES = ("sklearn.calibration", "sklearn.ensemble", "sklearn.multiclass", "sklearn.semi_supervised")


def warn_if_loss_is_lost(classifier: object, wrapper_modules: tuple[str, ...]) -> None:
    """A wrapper tells its parts nothing, so only the call stack shows that there is one."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        module = frame.f_globals.get("__name__") or ""
        # Their plots of a curve decide nothing.
        if module.startswith(wrapper_modules) and frame.f_code.co_name != "from_estimator":
            warn(
                f"the loss of this {type(classifier).__name__} is lost inside a wrapper from {module}, whose "
                "predict takes the most probable class. Use the classifier alone, which calibrates itself, "
                "or patrec.decide(wrapper.predict_proba(X), loss=...)"
            )
            return
        frame = frame.f_back
