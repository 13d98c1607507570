"""XML as a tree whose elements know their lines, which ElementTree's do not."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from xml.parsers import expat

from patrec._network.files.faults import FormatError, shown

# Each element takes a hundred times the memory that it may take in the file.
_MOST_ELEMENTS = 2**20
# The parser goes through an element's declared attributes each time that it meets one.
_MOST_DECLARED_ATTRIBUTES = 200


@dataclass(slots=True)
class Element:
    """Tags and the names of attributes are in lower case."""

    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        if self.children:
            raise FormatError(self.children[0].line, f"<{self.tag}> holds an element where text belongs")
        return "".join(self.pieces).strip()

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def one(self, tag: str, variable: str | None = None) -> "Element":
        found = self.all(tag)
        if len(found) != 1:
            owner = "" if variable is None else f" of {shown(variable)}"
            raise FormatError(self.line, f"<{self.tag}>{owner} needs one <{tag}> and has {len(found)}")
        return found[0]

    def attribute(self, name: str) -> str:
        if name not in self.attributes:
            raise FormatError(self.line, f"<{self.tag}> has no {name!r} attribute")
        return self.attributes[name]


def parse(content: bytes, root_tag: str, check: Callable[[Element, Element], None]) -> Element:
    """`check` sees each element with its parent as it opens, so that a wrong file is not read to its end."""
    parser = expat.ParserCreate()
    document = Element("", {}, 1)
    open_elements = [document]
    n_elements, n_attributes = itertools.count(1), itertools.count(1)

    def start(tag: str, attributes: dict[str, str]) -> None:
        lowered = {name.lower(): value for name, value in attributes.items()}
        element, parent = Element(tag.lower(), lowered, parser.CurrentLineNumber), open_elements[-1]
        if parent is document and element.tag != root_tag:
            raise FormatError(
                element.line, f"the root element is <{element.tag}>, not <{root_tag}>; check `format`"
            )
        if next(n_elements) > _MOST_ELEMENTS:
            raise FormatError(
                element.line, f"the XML has more than {_MOST_ELEMENTS:,} elements, which is the limit"
            )
        check(parent, element)
        parent.children.append(element)
        open_elements.append(element)

    def count_attribute(*_: object) -> None:
        if next(n_attributes) > _MOST_DECLARED_ATTRIBUTES:
            raise FormatError(parser.CurrentLineNumber, "the DOCTYPE declares too many attributes; remove it")

    def refuse_entity(name: str, *_: object) -> None:
        raise FormatError(
            parser.CurrentLineNumber, f"the entity {shown(name)} is not expanded; write out its text"
        )

    parser.buffer_text = parser.specified_attributes = True
    parser.AttlistDeclHandler = count_attribute
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.CharacterDataHandler = lambda text: open_elements[-1].pieces.append(text)
    parser.EntityDeclHandler = refuse_entity
    parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        raise FormatError(
            error.lineno, f"the XML is not well-formed: {expat.ErrorString(error.code)}"
        ) from None
    except LookupError as error:
        raise FormatError(1, f"the XML declares an {error}") from None
    return document.children[0]
