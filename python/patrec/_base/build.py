from __future__ import annotations

from typing import Any

from .. import _core


def build_info() -> dict[str, Any]:
    """How patrec was built and will run: version, instruction_set, threads, threading, eigen and compiler."""
    return _core.build_info()
