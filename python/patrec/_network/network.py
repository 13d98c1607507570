"""Bayesian networks: their queries, and learning their parameters."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Literal, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base.density import sample_count
from .._base.fitted import Fitted
from .._base.options import with_options
from .._data.inputs import Features, FloatArray, Rows, Seed, seed_from
from .._decision.decision import Decision, make_decision
from .._decision.terms import read_actions, read_groups, read_terms
from .data import Evidence, Vocabulary, frame_of
from .editing import EditableNetwork, Native
from .names import Names, listed
from .picture import html_of, svg_of

OnImpossible: TypeAlias = Literal["raise", "nan"]


@dataclass(frozen=True)
class MarginalEstimates:
    """What `BayesianNetwork.likelihood_weighting` found.

    Attributes
    ----------
    marginals, standard_errors : dict
        For each variable, an array in the order of its states, or for a Gaussian of its mean and variance.
    effective_sample_size : float
        How many unweighted samples the weighted ones are worth.
    log_evidence : float
        The log of the estimated probability of the evidence.
    """

    marginals: dict[str, FloatArray]
    standard_errors: dict[str, FloatArray]
    effective_sample_size: float
    log_evidence: float


@with_options
class BayesianNetwork(EditableNetwork):
    """A Bayesian network of discrete variables, Gaussians and leaves with any density, with exact inference.

    Evidence maps a variable's name to a state, to a likelihood for each of its states, or to the value of a
    continuous one. None and NaN are unobserved.

    Data is a data frame, a dict of columns or a list with a dict for each case. Columns match variables by
    name, whatever spaces surround it; an absent one is unobserved, and one that is no variable is ignored
    with a warning. Values match states by name, so 1, 1.0 and "1" are one state, and so are True and
    "TRUE"; an unknown one raises. The text "nan" is a gap, and `pandas.read_csv` takes "None" and "NA"
    for gaps unless it is given ``keep_default_na=False, na_values=[""]``. An array has a column for each
    variable. An integer array holds the states' positions, with -1 for a gap, and is refused if its
    numbers could as well be other states.

    Parameters
    ----------
    alpha : float, optional
        The pseudo-count that `fit` adds to each cell of each table. Without it or `equivalent_sample_size`,
        tables are plain frequencies, except that the states which a row never saw share half a case, or a
        twentieth of the row's cases if that is less. 0 makes them impossible.
    equivalent_sample_size : float
        A pseudo-count for each table, spread evenly over its cells (the BDeu prior).
    sample_size : float, optional
        The number of cases that given parameters stand for, which `partial_fit` needs to know.
    max_iter : int
        The most steps of EM, which runs if the data has gaps.
    tol : float, optional
        Plain EM stops when a step raises the mean log-likelihood, with the prior, by less than this. By
        default accelerated EM runs until nothing is left to gain.
    random_state : int, generator or None
        Draws the start of EM for hidden variables that have no tables. By default a fit is repeatable.
    memory_limit : number
        The bytes that the tables of one exact query or batch may take, on all threads together. A query that
        needs more, or a table of 2^31 cells, raises `MemoryLimitError` before anything is computed.
    calibration : {"auto", None}
        Whether `decide` is tried on held-out rows of a fit. That happens at the first `decide`, `save` or
        pickle, and can take seconds for a large network. None drops the calibration until the next fit.
    n_jobs : int, optional
        The number of threads; by default what OpenMP allows.
    verbose : bool
        Shows the progress of EM.

    Notes
    -----
    A small junction tree is compiled once, and a batch sends eight discrete cases at a time through it. A
    larger network gets a tree for each case, without the observed variables and those that cannot matter;
    consecutive cases that observe the same variables share it. The result comes on top of `memory_limit`.

    A case whose products underflow is computed again in logarithms. The processor's floating-point flags
    tell when, so under a tool that does not emulate them, such as Valgrind, such a case may come out wrong.

    Examples
    --------
    >>> from patrec import BayesianNetwork
    >>> net = BayesianNetwork()
    >>> net.add("x", states=["0", "1"], table=[0.4, 0.6])
    >>> net.add("y", states=["0", "1"], parents=["x"], table=[[0.7, 0.3], [0.6, 0.4]])
    >>> net.marginals({"y": "1"})["x"].round(3).tolist()
    [0.333, 0.667]
    """

    #: `memory_limit` applies without a fit, and a saved network holds the others for its next one.
    _live = (
        "alpha",
        "equivalent_sample_size",
        "sample_size",
        "max_iter",
        "tol",
        "random_state",
        "memory_limit",
        "calibration",
    )
    _kind = "bayesian_network"
    _accepts: ClassVar[dict[str, bool]] = {"allow_nan": True, "categorical": True, "string": True}

    _: KW_ONLY
    alpha: float | None = None
    equivalent_sample_size: float = 0.0
    sample_size: float | None = None
    max_iter: int = 200
    tol: float | None = None
    random_state: Seed = 0
    memory_limit: float = 2_000_000_000
    calibration: str | None = "auto"

    def __post_init__(self) -> None:
        self._adopt(Native([]))

    def marginals(self, evidence: Evidence = None, variables: Names | None = None) -> dict[str, FloatArray]:
        """For each of `variables`, the posterior of its states, or a Gaussian's mean and variance.

        By default they are all but the density leaves, whose posteriors have no such summary.
        """
        model, words = self._asked()
        return model.marginals(words.findings(evidence), *words.summarised(variables))

    def joint(self, variables: Names, evidence: Evidence = None) -> FloatArray:
        """The posterior of discrete `variables` together, with an axis for each."""
        model, words = self._asked()
        return model.joint(words.findings(evidence), words.chosen(variables, as_axes=True)[1])

    def log_evidence(self, evidence: Evidence) -> float:
        """The log probability, or density, of the evidence; ``-inf`` if it is impossible.

        Soft evidence counts with its likelihoods as given. A value that the other findings determine exactly
        counts as 1 if it agrees to ten digits.
        """
        model, words = self._asked()
        return model.log_evidence(words.findings(evidence))

    def most_probable(self, evidence: Evidence = None, variables: Names | None = None) -> dict[str, Any]:
        """The most probable states of discrete `variables` together, the rest summed out.

        By default they are all. Each Gaussian then has its mean given those states, and an unobserved leaf
        NaN.
        """
        model, words = self._asked()
        if variables is None:
            codes, values = model.most_probable_case(words.findings(evidence))
            return words.case(range(words.count), codes[0], values.ravel())
        numbers = words.chosen(variables)[1]
        return words.case(numbers, model.most_probable(words.findings(evidence), numbers))

    def information(self, target: str, evidence: Evidence = None) -> dict[str, float]:
        """For each unobserved discrete variable, the bits that observing it would tell of `target`.

        The greatest comes first. The target is discrete too.
        """
        model, words = self._asked()
        return model.information(words.findings(evidence), words.number(target))

    def intervene(self, settings: Mapping[str, Any]) -> Self:
        """A new network in which these variables are set from outside, and so tell nothing of their causes.

        A setting is a state, a probability for each state, or a number, which makes the variable a Gaussian
        of variance 0.
        """
        fitted = self._fitted
        findings = cast(Vocabulary, fitted.reader).findings(settings)
        if len(findings) < len(settings):
            raise ValueError("a variable cannot be set to a gap; leave it out of the settings")
        return copy.copy(self)._adopt(fitted.model.intervene(findings))

    def decide(
        self,
        target: str,
        cases: Rows,
        *,
        loss: Any = None,
        actions: Sequence[Any] | None = None,
        priors: Any = None,
        groups: ArrayLike | None = None,
        reject_threshold: float | None = None,
        reject_cost: float | None = None,
    ) -> Decision:
        """Decides on a discrete variable in each case.

        `cases` are data, or the evidence of one case; a column of the target itself is not looked at. The
        other arguments are those of `patrec.decide`, with the target's states as the classes, and `priors`
        in place of its marginal.

        Notes
        -----
        A fit keeps a sample in memory only, in which rare states are ample: up to 2^19 cells and 4,096 rows,
        or 16,384 with density leaves, or 65,536 if its first rows hold a very rare state.

        Each fifth of that in turn is taken out of the parameters and, if the sample is the whole table, out
        of EM and of `learn_network`'s search. It shows each discrete variable's posterior. That stands unless
        the truths surprise it by two standard errors more than it expects, the count of a state is off by
        three, or it rests on under 150 rows. Otherwise it is calibrated as a classifier's is, for the share
        of the variable's Markov blanket that a case observes, and `priors` replace the states' frequencies.
        After a load, `partial_fit` renews that only once its rows are the majority or fill half a sample.
        Rows count as independent: for groups of them, use `NetworkClassifier`.

        Taken at their word are a hidden variable; a state of which the sample holds too little; a
        posterior whose tables take more than about a megabyte beside the network's own; and a network that
        was given, read, edited, intervened on, or fitted as part of another model.

        Examples
        --------
        >>> from patrec import BayesianNetwork
        >>> net = BayesianNetwork()
        >>> net.add("ill", ["no", "yes"], table=[0.9, 0.1])
        >>> net.add("test", ["-", "+"], ["ill"], [[0.9, 0.1], [0.1, 0.9]])
        >>> costs = {"no": {"wait": 0, "treat": 1}, "yes": {"wait": 5, "treat": 0}}
        >>> net.decide("ill", {"test": ["-", "+"]}, loss=costs, actions=["wait", "treat"]).label.tolist()
        ['wait', 'treat']
        """
        model, words = self._asked()
        number = words.number(target)
        states = words.state_array(number)
        is_one_case = isinstance(cases, Mapping) and all(np.ndim(value) == 0 for value in cases.values())
        rows = words.read([cases] if is_one_case else cases, hidden=number)
        keys, choices = read_groups(groups, rows.n_rows), read_actions(actions)
        rule = read_terms(states, priors, loss, choices) | {
            "reject_threshold": reject_threshold,
            "reject_cost": reject_cost,
        }
        with self._running():
            outcome = model.decide(number, rows.data, rule, keys.codes if keys else None)
        return make_decision(outcome, states, choices, keys, cases)

    def d_separated(self, a: Names, b: Names, given: Names | None = None) -> bool:
        """Whether the graph alone makes `a` independent of `b` once `given` is observed."""
        model, sides = self._latest, (a, b, () if given is None else given)
        first, second, observed = ([model.index_of(v) for v in listed(side)] for side in sides)
        return model.d_separated(first, second, observed)

    def marginals_batch(
        self,
        cases: Rows,
        variables: Names | None = None,
        *,
        as_frame: bool = False,
        on_impossible: OnImpossible = "raise",
    ) -> Any:
        """The posteriors of many cases: for each of `variables`, a row of `marginals` for each case.

        Parameters
        ----------
        cases : data frame, dict of columns, list of dicts or array
        variables : name or list of names, optional
            By default all but the density leaves.
        as_frame : bool
            Returns one frame, with columns ``(variable, state)``, or ``variable=state`` for polars.
        on_impossible : {"raise", "nan"}
            What to do about cases of probability zero.
        """
        model, words = self._asked()
        names, numbers = words.summarised(variables)
        with self._running():
            arrays = model.marginals_batch(words.read(cases).data, numbers, _marks(on_impossible))
        marginals = dict(zip(names, arrays, strict=True))
        return words.marginals_frame(marginals, cases) if as_frame else marginals

    def most_probable_batch(
        self, cases: Rows, *, as_frame: bool = False, on_impossible: OnImpossible = "raise"
    ) -> Any:
        """The cases with their gaps filled by `most_probable`, as a dict of columns or a frame.

        With ``on_impossible="nan"``, a case of probability zero has None for every state, and NaN for every
        value.
        """
        model, words = self._asked()
        with self._running():
            columns = words.columns(*model.most_probable_cases(words.read(cases).data, _marks(on_impossible)))
        return frame_of(columns, cases) if as_frame else columns

    def sample(
        self, n_samples: int = 1, random_state: Seed = None, evidence: Evidence = None
    ) -> dict[str, NDArray[Any]]:
        """Independent draws from the exact posterior, as a column of states or values for each variable."""
        model, words = self._asked()
        with self._running():
            drawn = model.sample_cases(
                words.findings(evidence), sample_count(n_samples), seed_from(random_state)
            )
        return words.columns(*drawn)

    def likelihood_weighting(
        self,
        evidence: Evidence = None,
        variables: Names | None = None,
        *,
        n_samples: int = 100_000,
        random_state: Seed = None,
    ) -> MarginalEstimates:
        """Marginals by importance sampling, with standard errors, also for queries past `memory_limit`.

        If the ancestors of the evidence fit the limit, they are drawn from their exact posterior. Otherwise
        the proposal comes from loopy propagation, is adapted on trial draws, and is mixed with flatter
        versions of itself. A Markov chain looks for explanations that it overlooks, and those get proposals
        of their own. What the draws would still miss is added to the errors. Gaussians are always drawn
        exactly, given the states.

        Raises
        ------
        ValueError
            If the errors might not hold: the weights must be worth 200 samples, or half their number, and
            the draws may miss no more than a twentieth of what the chain saw.
        """
        model, words = self._asked()
        names, numbers = words.summarised(variables)
        with self._running():
            found = model.likelihood_weighting(
                words.findings(evidence), names, numbers, sample_count(n_samples), seed_from(random_state)
            )
        return MarginalEstimates(*found)

    def fit(  # type: ignore[override]
        self,
        data: Rows,
        alpha: float | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        equivalent_sample_size: float | None = None,
    ) -> Self:
        """Learns the parameters: by counting and least squares or, with gaps or hidden variables, by EM.

        `alpha` and `equivalent_sample_size`, if given, stand in for the network's own in this fit alone.
        A weight counts as that many rows.

        Variances are those of greatest likelihood. A configuration of a Gaussian's discrete parents with too
        few rows to leave a residual takes its coefficients and variance from all rows, and one without any
        row also its intercept, or its density. A row of a table without any count is uniform. A configuration
        whose n rows leave under 1/n^2 of the usual residual variance, as equal values do, gets 1/n of it.

        Parameters that involve a hidden variable start from their present values. If they are absent, or
        the same for all its states, they start at random. A variable with nothing observed at or below it
        keeps its parameters, with a warning.
        """
        prior = {"alpha": alpha, "equivalent_sample_size": equivalent_sample_size}
        prior = {key: value for key, value in prior.items() if value is not None}
        with self._turn():
            model, features = self._continue(data)
            model.set_options(model.options() | prior)
            with self._fitting():
                model.fit(features.weighted(sample_weight))
            return self._finish(model, features)

    def partial_fit(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Adds complete rows to those of earlier fits. A density leaf cannot be fitted in parts.

        Parameters that were given, read or edited count as `sample_size` cases drawn from the network.
        """
        return super().partial_fit(X, y, sample_weight)

    @property
    def log_likelihood_history_(self) -> FloatArray:
        """The mean log-likelihood before each step of the last EM fit; empty after a fit by counting."""
        return self._latest.log_likelihood_history()

    def _asked(self) -> tuple[Native, Vocabulary]:
        """The model and the vocabulary that answer one query."""
        fitted = self._fitted
        if fitted.reader.count == 0:
            raise ValueError("the network has no variables; add some first")
        return fitted.model, cast(Vocabulary, fitted.reader)

    def _follow(self, draft: Fitted[Native], changed: frozenset[str]) -> None:
        draft.model.set_options(self._options())

    def _state_of(self, model: Native, *details: Any) -> Fitted[Native]:
        """The model may have been built or fitted under other options than the present ones."""
        return replace(super()._state_of(model), unapplied=frozenset(self._live))

    def _reader_of(self, model: Native, has_text_names: bool) -> Vocabulary:
        return Vocabulary(model)

    def _declared_reader(self) -> Vocabulary:
        return self._asked()[1]

    def _options(self) -> dict[str, Any]:
        return super()._options() | {"memory_limit": whole_bytes(self.memory_limit)}

    def _build(self) -> Native:
        model = self._latest.clone()
        model.set_options(self._options())
        return model

    def _read_training(self, X: Rows, sample_weight: ArrayLike | None = None) -> Features:
        return self._declared_reader().read(X)

    def _continue(self, X: Rows, sample_weight: ArrayLike | None = None) -> tuple[Native, Features]:
        features = self._read_training(X)
        return self._build(), features

    def _repr_svg_(self) -> str | None:
        return svg_of(copy.copy(self))

    def _repr_html_(self) -> str | None:
        return html_of(copy.copy(self))

    def __repr__(self) -> str:
        count = self.n_features_in_
        return f"<{super().__repr__()} of {count} variable{'' if count == 1 else 's'}>"

    def __sklearn_clone__(self) -> Self:
        """The structure and the tables are part of what was specified, so a clone keeps them."""
        return copy.copy(self)


def whole_bytes(limit: float) -> float:
    """People write 8e9, or infinity for no limit. The core names anything else that is wrong."""
    return int(min(limit, 2**62)) if isinstance(limit, float) and limit >= 0 else limit


def _marks(on_impossible: str) -> bool:
    if on_impossible not in ("raise", "nan"):
        raise ValueError(f"on_impossible must be 'raise' or 'nan'; got {on_impossible!r}")
    return on_impossible == "nan"
