"""Networks with continuous variables, and their posteriors by enumeration and matrix algebra."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from patrec import BayesianNetwork, Gaussian


def of_kind(net, kind):
    return [name for name in net.variables if net.kind(name) == kind]


def random_mixed_network(rng, n_discrete=4, n_gaussian=6, n_leaves=1, **options):
    """Variables are listed in no topological order. The leaves' densities are normal."""
    counts = rng.choice([1, 2, 2, 3], n_discrete)
    variables = []
    for v in range(n_discrete):
        parents = rng.permutation(v)[: rng.integers(3)]
        table = rng.dirichlet(np.ones(counts[v]), tuple(counts[parents]))
        states, names = [f"s{s}" for s in range(counts[v])], [f"d{p}" for p in parents]
        variables.append({"name": f"d{v}", "states": states, "parents": names, "table": table})
    for v in range(n_gaussian):
        mixed = [f"d{p}" for p in rng.permutation(n_discrete)[: rng.integers(3)]]
        inputs = [f"g{p}" for p in rng.permutation(v)[: rng.integers(4)]]
        parents = rng.permutation(mixed + inputs).tolist()
        shape = tuple(counts[int(name[1:])] for name in parents if name in mixed)
        law = {
            "intercept": rng.normal(size=shape),
            "coefficients": rng.normal(size=(*shape, len(inputs))),
            "variance": rng.uniform(0.2, 2, shape),
        }
        variables.append({"name": f"g{v}", "parents": parents, **law})
    for v in range(n_leaves):
        parents = rng.permutation(n_discrete)[: rng.integers(3)]
        count = counts[parents].prod()
        densities = [Gaussian.from_parameters([rng.normal()], [[rng.uniform(0.5, 2)]]) for _ in range(count)]
        variables.append({"name": f"l{v}", "parents": [f"d{p}" for p in parents], "density": densities})
    return BayesianNetwork.from_variables([variables[v] for v in rng.permutation(len(variables))], **options)


def without_parameters(net, **options):
    def bare(name):
        kinds = {"discrete": {"states": net.states(name)}, "gaussian": {"variance": None}}
        return {"name": name, "parents": net.parents(name)} | kinds.get(
            net.kind(name), {"density": Gaussian()}
        )

    return BayesianNetwork.from_variables(map(bare, net.variables), **options)


def joint_normal(net, states):
    """The mean and covariance of the Gaussians, given the position of each discrete variable's state."""
    names = of_kind(net, "gaussian")
    intercepts, variances, slopes = np.zeros(len(names)), np.zeros(len(names)), np.zeros((len(names),) * 2)
    for i, name in enumerate(names):
        at = tuple(states[parent] for parent in net.parents(name) if parent in states)
        inputs = [names.index(parent) for parent in net.parents(name) if parent not in states]
        intercepts[i], slopes[i, inputs], variances[i] = (values[at] for values in net.gaussian(name))
    effects = np.linalg.inv(np.eye(len(names)) - slopes)
    return effects @ intercepts, effects * variances @ effects.T


@dataclass
class Enumeration:
    log_evidence: float
    #: The posterior, with an axis for each discrete variable.
    joint: np.ndarray
    #: The Gaussians' means in each configuration, with a last axis for them.
    means: np.ndarray
    marginals: dict


def log_discrete_terms(net, states, evidence):
    """Of the tables, the leaves and the evidence on states."""
    terms = []
    for name in net.variables:
        at = tuple(states.get(parent) for parent in net.parents(name))
        if name in states:
            terms.append(net.table(name)[(*at, states[name])])
            finding = evidence.get(name, np.ones(len(net.states(name))))
            is_state = isinstance(finding, str)
            terms.append(finding == net.states(name)[states[name]] if is_state else finding[states[name]])
        elif net.kind(name) == "density" and name in evidence:
            shape = [len(net.states(parent)) for parent in net.parents(name)]
            density = net.densities(name)[np.ravel_multi_index(at, shape) if at else 0]
            terms.append(np.exp(density.score_samples([[evidence[name]]])[0]))
    with np.errstate(divide="ignore"):
        return np.log(terms).sum()


def enumerate_mixed(net, evidence):
    discrete, gaussians = of_kind(net, "discrete"), of_kind(net, "gaussian")
    shape = [len(net.states(name)) for name in discrete]
    seen = [i for i, name in enumerate(gaussians) if name in evidence]
    values = np.array([evidence[gaussians[i]] for i in seen])
    logs, means, variances = np.zeros(shape), *np.zeros((2, *shape, len(gaussians)))
    for at in itertools.product(*map(range, shape)):
        states = dict(zip(discrete, at, strict=True))
        mean, covariance = joint_normal(net, states)
        logs[at] = log_discrete_terms(net, states, evidence)
        if seen:
            own = covariance[np.ix_(seen, seen)]
            logs[at] += stats.multivariate_normal(mean[seen], own).logpdf(values)
            gain = np.linalg.solve(own, covariance[seen]).T
            mean, covariance = mean + gain @ (values - mean[seen]), covariance - gain @ covariance[seen]
        means[at], variances[at] = mean, covariance.diagonal()
    joint = special.softmax(logs)
    axes = list(range(len(shape)))
    marginals = {name: np.einsum(joint, axes, [axis]) for axis, name in enumerate(discrete)}
    for i, name in enumerate(gaussians):
        mean = (joint * means[..., i]).sum()
        marginals[name] = np.array([mean, (joint * (variances[..., i] + (means[..., i] - mean) ** 2)).sum()])
    return Enumeration(special.logsumexp(logs), joint, means, marginals)


def some_evidence(net, rng, share=0.4):
    case = net.sample(1, random_state=int(rng.integers(2**31)))
    return {name: column.tolist()[0] for name, column in case.items() if rng.random() < share}


def equivalence_class(names, arcs):
    """Each edge, with its direction if all equivalent graphs share it (Meek's rules), or else None."""
    near = {name: {a if b == name else b for a, b in arcs if name in (a, b)} for name in names}
    fixed = {(a, c) for a, c in arcs for b, d in arcs if d == c and b != a and b not in near[a]}

    def is_forced(a, b):
        undirected = [c for c in near[a] if (c, b) in fixed and not {(a, c), (c, a)} & fixed]
        return (
            any((c, a) in fixed and c not in near[b] for c in near[a])
            or any((a, c) in fixed and (c, b) in fixed for c in near[a])
            or any(d not in near[c] for c, d in itertools.combinations(undirected, 2))
        )

    while forced := {arc for arc in set(arcs) - fixed if is_forced(*arc)}:
        fixed |= forced
    return {frozenset(arc): arc if arc in fixed else None for arc in arcs}


def structural_distance(names, first, second):
    """The edges in which the equivalence classes of two lists of arcs differ."""
    ours, theirs = equivalence_class(names, first), equivalence_class(names, second)
    return sum(ours.get(edge, ()) != theirs.get(edge, ()) for edge in ours.keys() | theirs.keys())
