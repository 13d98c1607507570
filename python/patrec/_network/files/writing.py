"""What the writers share."""

import re
from collections.abc import Iterator

from patrec._network.network import BayesianNetwork

#: For a character class: what no format can hold in a name.
UNPRINTABLE = r"\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff"


def state_names(network: BayesianNetwork, variable: str) -> list[str]:
    return [str(state) for state in network.states(variable)]


def require_kinds(network: BayesianNetwork, format: str, *kinds: str) -> None:
    for variable in network.variables:
        if (kind := network.kind(variable)) not in kinds:
            remedy = "patrec.save" if kind == "density" else "a Hugin file (.net), or patrec.save"
            raise ValueError(
                f"variable {variable!r} cannot be written: {format} holds no {kind} variable; use {remedy}"
            )


def require_names(network: BayesianNetwork, variables: str, states: str, rule: str) -> None:
    """Refuse the first name that does not match its pattern. `rule` says what the format can hold."""
    for variable in network.variables:
        if not re.fullmatch(variables, variable):
            raise ValueError(f"variable {variable!r} cannot be written: {rule}")
        for state in state_names(network, variable):
            if not re.fullmatch(states, state):
                raise ValueError(f"state {state!r} of variable {variable!r} cannot be written: {rule}")


def row_texts(network: BayesianNetwork, variable: str, separator: str = " ") -> Iterator[str]:
    """Each row of a table, in the shortest decimals that read back as the same doubles."""
    table = network.table(variable)
    for row in table.reshape(-1, table.shape[-1]):
        yield separator.join(map(repr, row.tolist()))
