"""Small or wrong network files that must be refused before they take much time or memory."""

import functools
import gzip
import tempfile
from pathlib import Path

import patrec
from stresses import CASES, expect
from stresses.watch import watch

FILES = {
    "unpacked.bif": lambda: b" " * 2**28,
    "words.uai": lambda: b"BAYES 1 2 1 1 0 2 " + b"0 " * 30_000_000,
    "states.uai": lambda: b"BAYES 1 30000000 1 1 0 30000000 " + b"0 " * 30_000_000,
    "declared.uai": lambda: (
        b"BAYES 2 1000 1000 2 1 0 2 0 1 1000 " + b"0.001 " * 1000 + b"1000000" + b" 0" * 2000
    ),
    "other.xml": lambda: b"<rows>" + b'<row id="1"><v>2</v></row>\n' * 400_000 + b"</rows>",
    "defaults.xml": lambda: (
        b'<!DOCTYPE BIF [<!ATTLIST a x CDATA "%b">]><BIF>%b</BIF>' % (b"y" * 100_000, b"<a/>" * 10_000)
    ),
    "quotes.net": lambda: b"net { a = " + b'"\\' * 16_000,
    "items.json": lambda: b"[" + b"[]," * 20_000_000 + b"[]]",
}


def refuse(name):
    def read():
        try:
            return patrec.read_network(path)
        except ValueError as error:
            return error

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{name}.gz")
        path.write_bytes(gzip.compress(FILES[name](), compresslevel=1))
        cost = watch(read)
    return expect(
        isinstance(cost.result, ValueError) and cost.seconds < 2 and cost.megabytes < 300, str(cost)
    )


CASES.update({f"network-file/{name}": functools.partial(refuse, name) for name in FILES})
