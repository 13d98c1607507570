"""Small networks, and their joint distribution by enumeration."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from patrec import BayesianNetwork

BINARY = ["0", "1"]


def chain_network(**options):
    net = BayesianNetwork(**options)
    net.add("x", BINARY, table=[0.4, 0.6])
    net.add("y", BINARY, ["x"], [[0.7, 0.3], [0.6, 0.4]])
    net.add("z", BINARY, ["y"], [[0.4, 0.6], [0.75, 0.25]])
    net.add("w", BINARY, ["z"], [[0.7, 0.3], [0.55, 0.45]])
    return net


def random_network(rng, size=8, most_parents=3, state_counts=(1, 2, 2, 3, 4), zeros=0.15, **options):
    """Variables are listed in no topological order, and some probabilities are zero."""
    counts = rng.choice(state_counts, size)
    variables = []
    for v in range(size):
        parents = rng.permutation(v)[: rng.integers(most_parents + 1)]
        table = rng.random((*counts[parents], counts[v]))
        table[(rng.random(table.shape) < zeros) & (table < table.max(-1, keepdims=True))] = 0
        variables.append(
            {
                "name": f"v{v}",
                "states": [f"s{s}" for s in range(counts[v])],
                "parents": [f"v{p}" for p in parents],
                "table": table / table.sum(-1, keepdims=True),
            }
        )
    return BayesianNetwork.from_variables([variables[v] for v in rng.permutation(size)], **options)


def structure_of(net, **options):
    bare = [{"name": v, "states": net.states(v), "parents": net.parents(v)} for v in net.variables]
    return BayesianNetwork.from_variables(bare, **options)


def enumerate_joint(net, evidence=None):
    """P(all variables, evidence), with an axis for each variable."""
    names = net.variables
    operands = []
    for name in names:
        operands += [net.table(name), [names.index(v) for v in [*net.parents(name), name]]]
    for name, finding in (evidence or {}).items():
        is_state = isinstance(finding, str)
        likelihood = [state == finding for state in net.states(name)] if is_state else finding
        operands += [np.asarray(likelihood, dtype=float), [names.index(name)]]
    return np.einsum(*operands, list(range(len(names))))


def posterior_of(joint, axes):
    return np.einsum(joint, list(range(joint.ndim)), list(axes)) / joint.sum()


def sample_codes(net, n_rows, seed, observed=1.0):
    """State numbers drawn from the network, with -1 for the cells left out."""
    columns = net.sample(n_rows, random_state=seed)
    codes = np.column_stack(
        [(columns[v][:, None] == np.array(net.states(v))).argmax(1) for v in net.variables]
    )
    return np.where(np.random.default_rng(seed).random(codes.shape) < observed, codes, -1)


def evidence_of(net, row):
    return {name: net.states(name)[code] for name, code in zip(net.variables, row, strict=True) if code >= 0}


def noisy_or_network(rng, n_causes, n_findings):
    """Each finding has five causes, any of which may bring it about."""
    net = BayesianNetwork()
    for i in range(n_causes):
        net.add(f"cause{i}", BINARY, table=[0.9, 0.1])
    for i in range(n_findings):
        absent = 0.99 * (rng.uniform(0.1, 0.7, (5, 1, 1, 1, 1, 1)) ** np.indices((2,) * 5)).prod(axis=0)
        parents = [f"cause{j}" for j in rng.permutation(n_causes)[:5]]
        net.add(f"finding{i}", BINARY, parents, np.stack([absent, 1 - absent], axis=-1))
    return net


def leaf_evidence(net, seed):
    """The variables without children, in one case drawn from the network."""
    parents = {parent for parent, _ in net.arcs}
    return {
        name: column[0] for name, column in net.sample(1, random_state=seed).items() if name not in parents
    }


def coverage(estimate, exact, evidence):
    """The share of the exact answers that are neither 0 nor 1 which their 95% intervals hold."""
    names = [name for name in exact if name not in evidence]
    truth, found, errors = (
        np.concatenate([values[name] for name in names])
        for values in (exact, estimate.marginals, estimate.standard_errors)
    )
    return np.mean((abs(found - truth) <= 1.96 * errors + 1e-12)[(truth != 0) & (truth != 1)])


def in_pyagrum(net):
    pyagrum = pytest.importorskip("pyagrum")
    copy = pyagrum.BayesNet()
    for name in net.variables:
        copy.add(pyagrum.LabelizedVariable(name, "", net.states(name)))
    for name in net.variables:
        for parent in reversed(net.parents(name)):
            copy.addArc(parent, name)
        copy.cpt(name).fillWith(net.table(name).ravel().tolist())
    return pyagrum.LazyPropagation(copy), copy


def assert_marginals_equal_pyagrums(net):
    cases = sample_codes(net, 3, seed=1, observed=0.35)
    evidence = evidence_of(net, cases[0])
    engine, _copy = in_pyagrum(net)
    engine.setEvidence(evidence)
    single, batch = net.marginals(evidence), net.marginals_batch(cases)
    expected = np.concatenate([engine.posterior(variable).toarray() for variable in single])
    assert_allclose(np.concatenate(list(single.values())), expected, atol=1e-6)
    assert_allclose(np.hstack(list(batch.values()))[0], expected, atol=1e-6)
