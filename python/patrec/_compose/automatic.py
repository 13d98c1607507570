"""The classifier for any table."""

from __future__ import annotations

from typing import Any, ClassVar

from .. import _core
from .._base.options import with_options
from .._base.tabular import Tabular
from .._data.inputs import Seed
from .._data.names import Names
from .._data.roles import Role
from .._decision.classifier import PosteriorClassifier


@with_options
class _Leading:
    priors: Any = None
    loss: Any = None
    random_state: Seed = None


@with_options
class AutoClassifier(Tabular[_core.AutoClassifier], PosteriorClassifier[_core.AutoClassifier], _Leading):
    """For any table of numbers, text and gaps, without tuning: a stack of patrec's own classifiers.

    Their calibrated log-likelihoods are added, with weights that are learned on held-out rows. Members that
    would be slow on a table of its size, or make no sense for it, are left out.

    Parameters
    ----------
    priors, loss, calibration, n_jobs, verbose
        As for `BayesClassifier`.
    random_state : int or generator, optional
        Chooses the rows on which the members are tried, where the table is too large to try all.

    Notes
    -----
    | member | reads | is left out |
    |---|---|---|
    | `GaussianClassifier("auto")`, twice | standardised columns; normal scores | never |
    | `NaiveBayes` | the table itself | never |
    | linear discriminant | standardised columns | unless rows > columns + classes; past 4,000 columns |
    | Parzen windows | standardised columns | where rows² (columns + 30) passes 2e11 |
    | RBF `SVC`, twice | standardised columns; normal scores | likewise, or past 200 classes |
    | tree-augmented naive Bayes | quantile bins, categories | past 300 columns, or 2e9 columns² rows |

    With many columns the Gaussian members share a covariance, or keep to diagonals. Beside standardised
    columns and normal scores, a gap becomes the mean, and common categories and common gaps get flags; but
    the first member, which tells how novel a row is, has none for gaps. A member of weight 0 does not count
    in the posterior.

    It is calibrated in its fit, which costs that of every member and its five folds, or four from 1,000 rows
    on. There is no `partial_fit` and no `log_density`. Its Parzen and SVM members keep training rows.

    Examples
    --------
    >>> from patrec import AutoClassifier
    >>> table = {"age": [*range(20, 40), *range(50, 70)], "plan": ["basic", "plus", None, "basic"] * 10}
    >>> model = AutoClassifier().fit(table, ["left"] * 20 + ["stayed"] * 20)
    >>> model.predict({"age": [25, 66], "plan": ["plus", "gold"]}).tolist()
    ['left', 'stayed']
    """

    _kind = "auto_classifier"
    _accepts: ClassVar[dict[str, bool]] = {"allow_nan": True, "string": True}

    priors: Any = None
    loss: Any = None

    def _roles(self, names: Names, n_columns: int) -> list[Role]:
        return ["any"] * n_columns

    @property
    def members_(self) -> list[dict[str, Any]]:
        """For each model tried: its "name", its "weight", and its own "held_out_loss", a log loss."""
        return self._model.members()
