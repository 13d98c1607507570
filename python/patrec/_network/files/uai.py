"""The format of the UAI inference competitions. It has no names, so numbers from 0 stand in."""

from patrec._network.files.draft import (
    Draft,
    FormatError,
    first_improper_row,
    probabilities,
    shown,
    unknown_order,
)
from patrec._network.files.scanner import decode

_NO_NETWORK = "so the factors are not the conditional tables of a Bayesian network"


class _Words:
    """The words of the file in order, each with its line."""

    def __init__(self, content: bytes) -> None:
        self._words: list[str] = []
        self._lines: list[int] = []
        self._commented_lines: set[int] = set()
        self._next = 0
        for line, text in enumerate(decode(content).split("\n"), start=1):
            before, mark, _ = text.partition("#")
            if mark:
                self._commented_lines.add(line)
            words = before.split()
            self._words += words
            self._lines += [line] * len(words)
        self.line = 1

    @property
    def remaining(self) -> int:
        return len(self._words) - self._next

    @property
    def has_comment(self) -> bool:
        """Whether one ends the line of the words taken last."""
        return self.line in self._commented_lines

    def take(self, count: int, what: str) -> list[str]:
        if count > self.remaining:
            raise FormatError(self.line, f"the file ends before {what}")
        if count > 0:
            self.line = self._lines[self._next]
        self._next += count
        return self._words[self._next - count : self._next]

    def integer(self, what: str) -> int:
        (word,) = self.take(1, what)
        if not word.isdecimal() or len(word) > 18:
            raise FormatError(self.line, f"expected {what}, but found {shown(word)}")
        return int(word)


def read(content: bytes, draft: Draft) -> None:
    words = _Words(content)
    (kind,) = words.take(1, "'BAYES'")
    if kind.upper() not in ("BAYES", "MARKOV"):
        raise FormatError(words.line, f"expected 'BAYES' or 'MARKOV', but found {shown(kind)}")
    n_variables = _read_variables(words, draft)
    for *parents, name in _read_scopes(words, n_variables, draft.table_order is not None):
        size = words.integer(f"the size of the table of variable {name}")
        node = draft.begin_table(
            name, parents[::-1] if draft.table_order == "pyagrum" else parents, words.line
        )
        numbers = words.take(size, f"the {size} entries of the table of variable {name}")
        rows = probabilities(numbers, node.n_rows * len(node.states), name, node.line).reshape(
            node.n_rows, -1
        )
        if fault := first_improper_row(rows):
            raise FormatError(node.line, f"{node.describe_row(fault[0])} {fault[1]}, {_NO_NETWORK}")
        node.set_rows(rows)
    if words.remaining:
        (extra,) = words.take(1, "its end")
        raise FormatError(words.line, f"{shown(extra)} follows the last table")


def _read_variables(words: _Words, draft: Draft) -> int:
    n_variables = words.integer("the number of variables")
    all_states = 0
    for variable in range(n_variables):
        n_states = words.integer(f"the number of states of variable {variable}")
        all_states += n_states
        if all_states > words.remaining:
            raise FormatError(
                words.line, f"the file is too short for the {n_states} states of variable {variable}"
            )
        draft.declare(str(variable), [str(state) for state in range(n_states)], words.line)
    return n_variables


def _read_scopes(words: _Words, n_variables: int, knows_order: bool) -> list[list[str]]:
    """The variables of each factor. The last is the one whose table it is."""
    n_factors = words.integer("the number of factors")
    if n_factors != n_variables:
        raise FormatError(
            words.line, f"there are {n_factors} factors for {n_variables} variables, {_NO_NETWORK}"
        )
    # pyAgrum signs no file, so its release is unknown, but it comments each scope and nothing before.
    may_be_pyagrums = not knows_order and not words.has_comment
    scopes: dict[str, list[str]] = {}
    for factor in range(n_factors):
        size = words.integer(f"the number of variables of factor {factor}")
        scope = [str(words.integer(f"a variable of factor {factor}")) for _ in range(size)]
        if not scope:
            raise FormatError(words.line, f"factor {factor} has no variable, {_NO_NETWORK}")
        if may_be_pyagrums and len(scope) > 2 and words.has_comment:
            raise unknown_order(scope[-1], "a comment follows its scope, as in pyAgrum's files", words.line)
        if scopes.setdefault(scope[-1], scope) is not scope:
            raise FormatError(words.line, f"two factors end in variable {scope[-1]}, {_NO_NETWORK}")
    return list(scopes.values())
