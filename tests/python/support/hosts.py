"""Runs a program in a child interpreter, and puts the whole catalogue to work there."""

import os
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import numpy as np
import pytest

from catalogue import entries
from support.promises import fitted, outputs, rows_for

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals and /proc")


def run_python(*parts, **environment):
    preamble = f"import sys; sys.path.append({str(Path(__file__).parents[1])!r})"
    program = "\n".join(map(textwrap.dedent, (preamble, *parts)))
    done = subprocess.run(
        [sys.executable, "-X", "faulthandler", "-c", program],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def fitted_with(entry, n_jobs, n_rows=300):
    model = entry.make()
    if "n_jobs" in model.get_params():
        model.set_params(n_jobs=n_jobs)
    with warnings.catch_warnings(action="ignore"):
        return fitted(entry, *rows_for(entry, n_rows), estimator=model)


def answers(model, X):
    return model.decide(X).posterior if hasattr(model, "decide") else outputs(model, X)


def catalogue_answers(n_jobs):
    """By name, on enough rows for a model to share them among threads."""
    return {
        entry.name: answers(fitted_with(entry, n_jobs), rows_for(entry, 3000, seed=1)[0])
        for entry in entries()
    }


def differing(first, second):
    return [name for name in first if not np.array_equal(first[name], second[name], equal_nan=True)]
