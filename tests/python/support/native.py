"""Runs the programs in tests/native, which are found through PATREC_NATIVE_BUILD."""

import os
import subprocess
from pathlib import Path

import pytest

NATIVE_BUILD = os.environ.get("PATREC_NATIVE_BUILD", "")
needs_native_build = pytest.mark.skipif(
    not NATIVE_BUILD, reason="PATREC_NATIVE_BUILD does not name a build with PATREC_TESTS"
)


def run_native(program, *arguments):
    command = [Path(NATIVE_BUILD, "tests", "cpp", program), *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
