"""What can be wrong with a file, and the limits on what is read."""

import difflib
import itertools
from collections.abc import Iterable

# A table has an axis for each parent and one more, and numpy 1 allows 32.
MAX_PARENTS = 31
# Of all variables together. Each takes a hundred times the memory that it may take in the file.
MAX_STATES = 2**21
_COMPARED_LETTERS, _COMPARED_NAMES = 60, 2000


class FormatError(ValueError):
    """A fault at one line of a file. JSON does not tell its lines, which are then 0."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}" if line else problem)


def shown(text: str) -> str:
    """Quote a piece of the file for a message, cut short if it is long."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def nearest(name: str, known: Iterable[str]) -> str:
    """The end of a message that suggests what a misspelt name stood for."""
    by_folded = {
        other[:_COMPARED_LETTERS].casefold(): other for other in itertools.islice(known, _COMPARED_NAMES)
    }
    matches = difflib.get_close_matches(name[:_COMPARED_LETTERS].casefold(), by_folded, n=3, cutoff=0.5)
    return f"; did you mean {' or '.join(shown(by_folded[m]) for m in matches)}?" if matches else ""


def unsupported(name: str, kind: str, line: int) -> FormatError:
    return FormatError(
        line,
        f"variable {shown(name)} is of type {shown(kind)}; only chance nodes are read, and only Gaussians "
        "among continuous ones, from Hugin and JSON files",
    )


def repeated_table(name: str, first_line: int, line: int) -> FormatError:
    return FormatError(line, f"variable {shown(name)} already has a table at line {first_line}")


def require_few_states(count: int, line: int) -> None:
    if count > MAX_STATES:
        raise FormatError(
            line, f"the variables have more than {MAX_STATES:,} states in all, which is the limit"
        )


def require_few_parents(name: str, count: int, line: int) -> None:
    if count > MAX_PARENTS:
        raise FormatError(line, f"variable {shown(name)} has {count} parents; the limit is {MAX_PARENTS}")


def unknown_order(name: str, reason: str, line: int) -> FormatError:
    return FormatError(
        line,
        f"the table of {shown(name)} is ambiguous: {reason}. pyAgrum 3.3.1 and earlier let the first parent "
        "vary fastest, where the format has it slowest. Pass table_order='pyagrum' for such a file and "
        "'standard' for any other, or save it from pyAgrum as .bifxml",
    )


def wrong_count(name: str, needed: int, found: int | str, line: int) -> FormatError:
    return FormatError(line, f"the table of {shown(name)} needs {needed} numbers here and has {found}")
