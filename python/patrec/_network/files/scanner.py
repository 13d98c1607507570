"""A cursor over the text formats that are made of words, strings and punctuation."""

import io
import re

from patrec._network.files.draft import FormatError, shown


def decode(content: bytes) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FormatError(line, "the text is not UTF-8; save the file again in that encoding") from None


def split(text: str) -> list[str]:
    """Words with or without commas between them."""
    return text.replace(",", " ").split()


class Syntax:
    """The patterns of a format's tokens. Any other character is a token by itself."""

    def __init__(self, comment: str, word: str, string: str) -> None:
        self.comment = re.compile(comment)
        self.word = re.compile(word)
        self.token = re.compile(rf"(?:\s+|{comment})*+(?P<token>(?P<name>{word}|{string})|\S|\Z)")
        self.plain_names = re.compile(rf"(?:(?:{word})\s*+,?+\s*+)++(?=[)}}])")
        self.statement = re.compile(rf"(?:{comment}|{string}|[^;])*+(?=;)")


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
        token = self.take()
        return token[1:-1] if token.startswith('"') else token

    def names(self) -> list[str]:
        """Take any number of names, with or without commas between them."""
        names = []
        if plain := self._syntax.plain_names.match(self._text, self._start):
            names = split(plain[0])
            self._move_to(plain.end())
        while self.at_name:
            names.append(self.name())
            self.accept(",")
        return names

    def take_each(self, pattern: re.Pattern[str]) -> list[tuple[int, re.Match[str]]]:
        """Take consecutive matches, each with its line. That is much quicker than token by token."""
        found = []
        position, line = self._start, self.line
        while match := pattern.match(self._text, position):
            found.append((line, match))
            line += match[0].count("\n")
            position = match.end()
        if found:
            self._move_to(position)
        return found

    def rest_of_statement(self, pattern: re.Pattern[str] | None = None) -> str:
        """Take everything through the next semicolon in one step, and return it without comments."""
        match = (pattern or self._syntax.statement).match(self._text, self._start)
        if match is None:
            raise self.unexpected("a statement that ends in ';'")
        self._move_to(match.end() + 1)
        return self._syntax.comment.sub(" ", match[0])

    def unexpected(self, expected: str) -> FormatError:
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
