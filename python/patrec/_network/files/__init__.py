"""Bayesian networks in the file formats of other programs."""

import copy
import errno
import gzip
import os
import shutil
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import get_args

from patrec._network.files import bif, hugin, linear_json, uai, xdsl, xmlbif
from patrec._network.files.draft import Draft, TableOrder
from patrec._network.network import BayesianNetwork

_READERS = {
    "bif": bif.read,
    "xmlbif": xmlbif.read,
    "net": hugin.read,
    "xdsl": xdsl.read,
    "uai": uai.read,
    "json": linear_json.read,
}
_WRITERS = {"bif": bif.write, "xmlbif": xmlbif.write, "net": hugin.write, "json": linear_json.write}
_OTHER_SUFFIXES = {"xml": "xmlbif", "bifxml": "xmlbif", "xbif": "xmlbif", "hugin": "net", "oobn": "net"}
_GZIP_MAGIC = b"\x1f\x8b"


def read_network(
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    table_order: TableOrder | None = None,
    max_bytes: int = 2**26,
    max_entries: int = 2**25,
) -> BayesianNetwork:
    """Read a Bayesian network that another program saved.

    Any line ending, a byte-order mark and comments are accepted. XML is read in the encoding that it
    declares, and names in the other formats in UTF-8. Positions, labels, properties and saved evidence are
    skipped. Rows that are off from 1 by rounding are normalised, as by `BayesianNetwork.add`.

    BIF may have rows by name in any order, ``default`` rows, and whole tables, in which the variable's own
    state varies slowest. Hugin states with empty labels take their ``state_values``, or else their positions.
    GeNIe's deterministic and noisy-MAX nodes become full tables. UAI names variables and states "0", "1", ...

    A variable may have 31 discrete parents, all together 2^21 states, and XML 2^20 elements.

    Parameters
    ----------
    path : str or path-like
        The file, gzipped or not.
    format : {"bif", "xmlbif", "net", "xdsl", "uai", "json"}, optional
        BIF, XMLBIF, Hugin, GeNIe, UAI or pgmpy's linear Gaussian JSON. By default the file's suffix tells.
    table_order : {"standard", "pyagrum"}, optional
        For UAI and XDSL, in which pyAgrum orders tables with several parents against the format. By
        default XDSL signed by pyAgrum 3.3.1 or earlier is read as pyAgrum does, with the parents listed in
        reverse. XDSL of a later release, and UAI with pyAgrum's comments, leave doubt and are refused.
    max_bytes : int, default 64 MiB
        The largest file to read, after unpacking.
    max_entries : int, default 2**25
        The most probabilities that all tables together may hold.

    Returns
    -------
    BayesianNetwork
        Its variables are in the order of the file.

    Raises
    ------
    ValueError
        If the file is malformed or too large, or holds decision, utility, temporal or noisy-adder nodes,
        Hugin expressions without a table, UAI factors that are not conditional tables, or XML entities. The
        message names the line and the variable.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from patrec import read_network
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "coin.uai")
    ...     _ = path.write_text("BAYES 1  2  1  1 0  2 0.25 0.75")
    ...     read_network(path).table("0").tolist()
    [0.25, 0.75]
    """
    path = Path(path)
    read = _READERS[_format_of(path, format, _READERS)]
    if table_order not in (None, *get_args(TableOrder)):
        raise ValueError(f"table_order must be 'standard', 'pyagrum' or None; got {table_order!r}")
    draft = Draft(max_entries, table_order)
    try:
        read(_content(path, max_bytes), draft)
        return draft.network()
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def write_network(net: BayesianNetwork, path: str | os.PathLike[str], format: str | None = None) -> None:
    """Write a network for other programs. `read_network` gives back the same names and doubles.

    Parameters
    ----------
    net : BayesianNetwork
    path : str or path-like
        A name that ends in ``.gz`` gives a gzipped file. An existing file is replaced only by a
        complete new one, and never if it is read-only or no regular file.
    format : {"bif", "xmlbif", "net", "json"}, optional
        BIF, XMLBIF, Hugin or pgmpy's linear Gaussian JSON. By default the file's suffix tells.

    Raises
    ------
    ValueError
        If the format cannot hold a variable, or a name. Only JSON holds a control character; BIF holds no
        double quote or backslash, and XMLBIF no space at either end; Hugin names a variable in ASCII letters,
        digits and ``_``, with no digit first. States that are numbers are written as their names.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from patrec import BayesianNetwork, read_network, write_network
    >>> net = BayesianNetwork()
    >>> net.add("coin", states=["heads", "tails"], table=[0.25, 0.75])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_network(net, pathlib.Path(folder, "coin.bif"))
    ...     list(read_network(pathlib.Path(folder, "coin.bif")).states("coin"))
    ['heads', 'tails']
    """
    if not isinstance(net, BayesianNetwork):
        raise TypeError(f"net must be a BayesianNetwork; got {type(net).__name__}")
    if not net.variables:
        raise ValueError("the network has no variable to write")
    path = Path(path)
    write = _WRITERS[_format_of(path, format, _WRITERS)]
    content = "".join(line + "\n" for line in write(copy.copy(net))).encode()
    _replace(path.resolve(), gzip.compress(content, mtime=0) if path.suffix.lower() == ".gz" else content)


def _format_of(path: Path, format: str | None, choices: Collection[str]) -> str:
    listed = ", ".join(map(repr, choices))
    if format is not None:
        if format not in choices:
            raise ValueError(f"format must be one of {listed}; got {format!r}")
        return format
    suffix = path.name.lower().removesuffix(".gz").rpartition(".")[2]
    suffix = _OTHER_SUFFIXES.get(suffix, suffix)
    if suffix not in choices:
        raise ValueError(
            f"the suffix of {path.name!r} is none of {listed}; pass one as `format`, or use one of these "
            "formats, such as pyAgrum's .bifxml"
        )
    return suffix


def _content(path: Path, max_bytes: int) -> bytes:
    with path.open("rb") as file:
        source = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
        content = bytearray()
        try:
            while len(content) <= max_bytes and (piece := source.read(2**20)):
                content += piece
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"the gzip stream is damaged: {error}") from None
    if len(content) > max_bytes:
        raise ValueError(f"the file holds more than max_bytes={max_bytes:,}; raise that to read it")
    return bytes(content)


def _replace(path: Path, content: bytes) -> None:
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot write to {str(path)!r}, which is not a regular file")
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise PermissionError(errno.EACCES, "the file is read-only", str(path))
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with temporary.open("xb") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
