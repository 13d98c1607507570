from __future__ import annotations

from pathlib import Path
from typing import Any

from .. import _core


def build_info() -> dict[str, Any]:
    """How patrec was built and will run: version, instruction_set, threads, threading, eigen and compiler."""
    return _core.build_info()


def cmake_prefix() -> str:
    """The folder that holds the native library, its headers and its CMake package, for CMAKE_PREFIX_PATH."""
    return Path(_core.__file__).parent.as_posix()
