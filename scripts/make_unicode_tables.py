"""Writes the facts of Unicode's canonical equivalence, as this Python knows them, for the C++ library."""

import itertools
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

TARGET = Path(__file__).parents[1] / "cpp/src/model/unicode_tables.inc"


def decompositions() -> Iterator[tuple[int, ...]]:
    for code in range(sys.maxunicode + 1):
        parts = unicodedata.decomposition(chr(code))
        if parts and not parts.startswith("<") and not 0xAC00 <= code <= 0xD7A3:
            first, second, *_ = *(int(part, 16) for part in parts.split()), 0
            yield code, first, second


def compositions() -> list[int]:
    by_parts = sorted(enumerate(decompositions()), key=lambda entry: entry[1][1:])
    return [place for place, (code, *_) in by_parts if unicodedata.is_normalized("NFC", chr(code))]


def combining_runs() -> Iterator[tuple[int, ...]]:
    for rank, run in itertools.groupby(range(sys.maxunicode + 1), lambda c: unicodedata.combining(chr(c))):
        yield next(run), rank


def table(declaration: str, rows: Iterable[object], a_line: int) -> str:
    cells = [f"{row},".translate(str.maketrans("()", "{}", " ")) for row in rows]
    lines = ("".join(cells[first : first + a_line]) for first in range(0, len(cells), a_line))
    return f"constexpr {declaration}[] = {{\n" + "\n".join(lines) + "\n};\n"


if __name__ == "__main__":
    TARGET.write_text(
        f"// Written by scripts/make_unicode_tables.py, for Unicode {unicodedata.unidata_version}.\n"
        + table("Decomposition kDecompositions", decompositions(), 8)
        + table("std::uint16_t kCompositions", compositions(), 32)
        + table("CombiningRun kCombiningRuns", combining_runs(), 16)
    )
