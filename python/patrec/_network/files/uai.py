"""The format of the UAI inference competitions. It has no names, so numbers from 0 stand in."""

import itertools
import re
from collections.abc import Iterator

import numpy as np

from patrec._network.files.draft import Draft, Node
from patrec._network.files.faults import (
    MAX_PARENTS,
    FormatError,
    require_few_states,
    shown,
    unknown_order,
    wrong_count,
)
from patrec._network.files.rows import first_improper_row, numbers_in
from patrec._network.files.scanner import decode, require_utf8

_NO_NETWORK = "so the factors are not the conditional tables of a Bayesian network"
# Words of one line, few enough to list at once, after any empty lines and comments.
_RUN = re.compile(r"((?:\s++|#[^\n]*+)*+)([^#\n]{0,65536}+[^\s#]*+)")
_COUNTED_BYTES = 2**20


def _most_words(content: bytes) -> int:
    """No fewer than the file holds, counted without listing them."""
    characters = np.frombuffer(content, np.uint8)
    pieces = (
        characters[start : start + _COUNTED_BYTES + 1] > ord(" ")
        for start in range(0, len(content), _COUNTED_BYTES)
    )
    return 1 + sum(int(np.count_nonzero(in_word[1:] > in_word[:-1])) for in_word in pieces)


class _Words:
    """The words of the file, split off as they are taken, so that a fault costs only what precedes it."""

    def __init__(self, content: bytes) -> None:
        self._text = decode(content)
        self._words = itertools.chain.from_iterable(self._runs())
        self._end_of_run = 0
        #: Never less than the number of words that are left.
        self.remaining = _most_words(content)
        #: Of the word taken last.
        self.line = 1

    def _runs(self) -> Iterator[list[str]]:
        for run in _RUN.finditer(self._text):
            if run[2]:
                self.line += run[1].count("\n")
                self._end_of_run = run.end()
                yield require_utf8(run[2], self.line).split()

    @property
    def has_comment(self) -> bool:
        """Whether one ends the line of the word taken last."""
        return self._text.startswith("#", self._end_of_run)

    def take(self, count: int) -> Iterator[str]:
        self.remaining -= count
        return itertools.islice(self._words, count)

    def one(self, what: str) -> str:
        if (word := next(self.take(1), None)) is None:
            raise FormatError(self.line, f"the file ends before {what}")
        return word

    def integer(self, what: str) -> int:
        word = self.one(what)
        if not word.isdecimal() or len(word) > 18:
            raise FormatError(self.line, f"expected {what}, but found {shown(word)}")
        return int(word)


def read(content: bytes, draft: Draft) -> None:
    words = _Words(content)
    kind = words.one("'BAYES'")
    if kind.upper() not in ("BAYES", "MARKOV"):
        raise FormatError(words.line, f"expected 'BAYES' or 'MARKOV', but found {shown(kind)}")
    sizes, line = _read_sizes(words), words.line
    scopes = _read_scopes(words, len(sizes), draft.table_order is not None)
    for variable, n_states in enumerate(sizes):
        draft.declare(str(variable), [str(state) for state in range(n_states)], line)
    for *parents, name in scopes:
        size = words.integer(f"the size of the table of variable {name}")
        _read_table(
            words,
            size,
            draft.begin_table(name, parents[::-1] if draft.table_order == "pyagrum" else parents, words.line),
        )
    for extra in words.take(1):
        raise FormatError(words.line, f"{shown(extra)} follows the last table")


def _read_table(words: _Words, size: int, node: Node) -> None:
    if size != (needed := node.n_rows * len(node.states)):
        raise wrong_count(node.name, needed, size, node.line)
    if size > words.remaining or len(numbers := numbers_in(words.take(size), node.name, node.line)) < size:
        raise FormatError(
            node.line, f"the file ends before the {size} entries of the table of variable {node.name}"
        )
    rows = numbers.reshape(node.n_rows, -1)
    if fault := first_improper_row(rows):
        raise FormatError(node.line, f"{node.describe_row(fault[0])} {fault[1]}, {_NO_NETWORK}")
    node.set_rows(rows)


def _read_sizes(words: _Words) -> list[int]:
    """The number of states of each variable."""
    n_variables = words.integer("the number of variables")
    if n_variables > words.remaining:
        raise FormatError(words.line, f"the file is too short for {n_variables} variables")
    require_few_states(n_variables, words.line)
    sizes, all_states = [], 0
    for variable in range(n_variables):
        sizes.append(words.integer(f"the number of states of variable {variable}"))
        all_states += sizes[-1]
        if all_states > words.remaining:
            raise FormatError(
                words.line, f"the file is too short for the {sizes[-1]} states of variable {variable}"
            )
        require_few_states(all_states, words.line)
    return sizes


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
        if size > MAX_PARENTS + 1:
            raise FormatError(
                words.line, f"factor {factor} has {size - 1} parents; the limit is {MAX_PARENTS}"
            )
        scope = [str(words.integer(f"a variable of factor {factor}")) for _ in range(size)]
        if not scope:
            raise FormatError(words.line, f"factor {factor} has no variable, {_NO_NETWORK}")
        if may_be_pyagrums and len(scope) > 2 and words.has_comment:
            raise unknown_order(scope[-1], "a comment follows its scope, as in pyAgrum's files", words.line)
        if scopes.setdefault(scope[-1], scope) is not scope:
            raise FormatError(words.line, f"two factors end in variable {scope[-1]}, {_NO_NETWORK}")
    return list(scopes.values())
