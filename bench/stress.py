"""Strains every family, each case in a process of its own, and prints a Markdown table. Linux only."""

import argparse
import fnmatch
import os
import resource
import signal
import subprocess
import sys
import warnings

import patrec
from stresses import CASES, growth, hosting, network_files, shapes  # noqa: F401

MOST_BYTES = 10 * 10**9
MOST_CPU_SECONDS = 40


def run_here(name: str) -> None:
    for limit, most in (
        (resource.RLIMIT_AS, MOST_BYTES),
        (resource.RLIMIT_CPU, MOST_CPU_SECONDS),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(limit, (most, resource.getrlimit(limit)[1]))
    # Iterative fits are cut short on purpose.
    warnings.simplefilter("ignore", patrec.ConvergenceWarning)
    print(CASES[name]())


def run_in_child(name: str) -> tuple[bool, str]:
    child = subprocess.run(
        [sys.executable, __file__, "--here", name],
        env=os.environ | {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    if child.returncode == 0:
        return True, child.stdout.strip()
    last_words = child.stderr.strip().splitlines()[-1:]
    ending = [signal.Signals(-child.returncode).name] if child.returncode < 0 else []
    return False, "FAILED: " + " ".join(ending + last_words)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="cases, such as 'fork/*' or '*/svc'")
    parser.add_argument("--list", action="store_true", help="name the cases and stop")
    parser.add_argument("--here", metavar="CASE", help="run one case in this process, to debug it")
    arguments = parser.parse_args()
    if arguments.here:
        run_here(arguments.here)
        return 0
    names = [name for name in CASES if any(fnmatch.fnmatch(name, p) for p in arguments.patterns)]
    if not names:
        parser.error("no case matches; see --list")
    if arguments.list:
        print("\n".join(names))
        return 0
    print("| case | result |\n|---|---|")
    failures = 0
    for name in names:
        passed, result = run_in_child(name)
        failures += not passed
        print(f"| {name} | {result} |", flush=True)
    spent = os.times()
    print(f"\n{failures} of {len(names)} failed, in {spent.children_user + spent.children_system:.0f} CPU s.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
