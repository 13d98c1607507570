"""The thread count and progress bar of a call into the core."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.util import find_spec
from numbers import Integral
from typing import Any

from .. import _core

_DEFAULTS = nullcontext()


def running(n_jobs: int | None, title: str | None = None) -> AbstractContextManager[None]:
    """Limits the threads of the calls inside; with a title, shows their progress."""
    if n_jobs is None and title is None:
        return _DEFAULTS
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or not 0 < abs(n_jobs) < 2**31):
        raise ValueError(f"n_jobs must be None, a number of threads, or -1 for every core; got {n_jobs!r}")
    threads = int(n_jobs or 0)
    return _core.Run(threads, None) if title is None else _showing_progress(threads, title)


@contextmanager
def _showing_progress(threads: int, title: str) -> Iterator[None]:
    display = _Bars(title) if find_spec("tqdm") else _Lines(title)
    start = time.monotonic()
    try:
        with _core.Run(threads, display.update):
            yield
    finally:
        display.close()
    print(f"{title}: done in {time.monotonic() - start:.1f} s", file=sys.stderr)


class _Bars:
    """A tqdm bar for each stage. They are cleared at the end, since a stage may stop short of its limit."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._bars: dict[str, Any] = {}

    def update(self, stage: str, done: int, total: int) -> None:
        if stage not in self._bars:
            from tqdm import tqdm

            self._bars[stage] = tqdm(desc=f"{self._title}: {stage}", leave=False)
        bar = self._bars[stage]
        bar.total = total or None
        bar.update(done - bar.n)

    def close(self) -> None:
        for bar in reversed(self._bars.values()):
            bar.close()


class _Lines:
    """Without tqdm, a line of text at most once a second."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._next_time = 0.0

    def update(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() >= self._next_time:
            self._next_time = time.monotonic() + 1
            print(f"{self._title}: {stage} {done}" + (f"/{total}" if total else ""), file=sys.stderr)

    def close(self) -> None:
        sys.stderr.flush()
