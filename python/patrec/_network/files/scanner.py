"""A cursor over the text formats that are made of words, strings and punctuation."""

import io
import re
from collections.abc import Iterator

from patrec._network.files.faults import MAX_STATES, FormatError, require_few_states, shown

_UNDECODED = re.compile("[\udc80-\udcff]")


def decode(content: bytes) -> str:
    """Bytes that are not UTF-8 are kept apart, since in a comment or a label they do no harm."""
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="surrogateescape").read()


def require_utf8(text: str, line: int) -> str:
    if not text.isascii() and _UNDECODED.search(text):
        raise FormatError(line, "the text is not UTF-8; save the file again in that encoding")
    return text


def split(text: str) -> list[str]:
    """Words with or without commas between them. Past the limit on states, the rest stays in one piece."""
    return text.replace(",", " ").split(maxsplit=MAX_STATES)


class Syntax:
    """The patterns of a format's tokens. Any other character is a token by itself.

    A comment starts with the character `mark`.
    """

    def __init__(self, comment: str, mark: str, word: str, string: str) -> None:
        self.comment = re.compile(comment)
        self.word = re.compile(word)
        self.token = re.compile(rf"(?:\s+|{comment})*+(?P<token>(?P<name>{word}|{string})|\S|\Z)")
        self.plain_names = re.compile(rf"(?:(?:{word})\s*+,?+\s*+)++(?=[)}}])")
        self._free_text = rf'(?:[^"{mark}END]++|{comment}|{string}|{mark})*+(?=END)'
        self._string_or_comment = re.compile(rf"({string})|{comment}")
        self._mark = mark
        self.statement = self.until(";")

    def until(self, end: str) -> re.Pattern[str]:
        """The text before a character that stands outside strings and comments."""
        return re.compile(self._free_text.replace("END", end))

    def uncommented(self, text: str) -> str:
        return (
            self._string_or_comment.sub(lambda found: found[1] or " ", text) if self._mark in text else text
        )


class Scanner:
    """`token` is the next token, empty at the end of the text, and `line` is where it stands."""

    def __init__(self, content: bytes, syntax: Syntax) -> None:
        self._text = decode(content)
        self._syntax = syntax
        self._start = 0
        self.line = 1
        #: The variable whose block is being read, for messages.
        self.variable: str | None = None
        self._move_to(0)

    def take(self) -> str:
        token = self.token
        self._move_to(self._end)
        return token

    def accept(self, token: str) -> bool:
        found = self.token.lower() == token
        if found:
            self._move_to(self._end)
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected(repr(token))

    def name(self) -> str:
        """Take a word, or a string without its quotes."""
        if not self.at_name:
            raise self.unexpected("a name")
        token = require_utf8(self.token, self.line)
        self.take()
        return token[1:-1] if token.startswith('"') else token

    def names(self) -> list[str]:
        """Take any number of names, with or without commas between them."""
        names = []
        if plain := self._syntax.plain_names.match(self._text, self._start):
            names = split(require_utf8(plain[0], self.line))
            self._move_to(plain.end())
        while self.at_name:
            names.append(self.name())
            self.accept(",")
            require_few_states(len(names), self.line)
        return names

    def take_each(self, pattern: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
        """Take consecutive matches, each with its line. That is much quicker than token by token."""
        position, line = self._start, self.line
        while match := pattern.match(self._text, position):
            yield line, match
            line += match[0].count("\n")
            position = match.end()
        self._move_to(position)

    def take_until(self, pattern: re.Pattern[str], expected: str) -> str:
        """Take a match and the character after it in one step, and return the match without comments."""
        match = pattern.match(self._text, self._start)
        if match is None:
            raise self.unexpected(expected)
        self._move_to(match.end() + 1)
        return self._syntax.uncommented(match[0])

    def rest_of_statement(self, pattern: re.Pattern[str] | None = None) -> str:
        return self.take_until(pattern or self._syntax.statement, "a statement that ends in ';'")

    def unexpected(self, expected: str) -> FormatError:
        require_utf8(self.token, self.line)
        place = "" if self.variable is None else f" for variable {shown(self.variable)}"
        found = shown(self.token) if self.token else "the end of the file"
        return FormatError(self.line, f"expected {expected}{place}, but found {found}")

    def _refuse_unclosed_comment(self, position: int) -> None:
        for comment in self._syntax.comment.finditer(self._text, position):
            if comment[0].startswith("/*") and not comment[0].endswith("*/", 2):
                line = self._text.count("\n", 0, comment.start()) + 1
                raise FormatError(line, "the comment that starts here is never closed")

    def _move_to(self, position: int) -> None:
        match = self._syntax.token.match(self._text, position)
        assert match is not None
        start, self._end = match.span("token")
        if start == len(self._text):
            self._refuse_unclosed_comment(position)
        self.line += self._text.count("\n", self._start, start)
        self._start = start
        self.token: str = match["token"]
        self.at_name = match["name"] is not None
