"""The tutorial works as typed, from its CSV file to its C program."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

import patrec

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs" / "tutorial.md").read_text("utf-8")

pytestmark = pytest.mark.skipif(os.name != "posix", reason="its commands are for a POSIX shell")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def shell(commands, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.check_output(
        ["sh", "-ec", commands], cwd=folder, env=os.environ | {"PATH": path}, text=True
    )


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """The reader's folder, and the names in their Python, just before the C program."""
    folder, names = tmp_path_factory.mktemp("tutorial"), {}
    (folder / "examples").symlink_to(ROOT / "examples")
    shell(blocks("sh")[0], folder)
    pyplot.switch_backend("Agg")
    with contextlib.chdir(folder):
        exec("".join(blocks("python")), names)
    pyplot.close("all")
    return folder, names


def test_the_table_and_the_figures_are_as_shown(followed):
    folder, names = followed
    assert (folder / "pumps.csv").read_text("utf-8").startswith(blocks("text")[0])
    table = [line.split() for line in blocks("text")[1].splitlines()[1:]]
    decided = names["decision"].to_frame().loc[[int(row[0]) for row in table]]
    assert decided["label"].tolist() == [row[1] for row in table]
    assert decided["p(fails)"].tolist() == pytest.approx([float(row[3]) for row in table], abs=0.02)
    shown = [float(cost) for cost in re.search(r"# about (\d+), (\d+) and (\d+)", PAGE).groups()]
    assert [names[cost] for cost in ("claimed", "paid", "by_accuracy")] == pytest.approx(shown, rel=0.05)
    assert names["claimed"] == pytest.approx(names["paid"], rel=0.1)


@pytest.mark.skipif(
    not (shutil.which("cmake") and Path(patrec.cmake_prefix(), "include").is_dir()),
    reason="needs CMake, and patrec installed by pip",
)
def test_the_c_program_prints_what_the_page_says(followed):
    folder, _ = followed
    (folder / "plant").mkdir()
    (folder / "plant" / "advise.c").write_text(blocks("c")[0])
    (folder / "plant" / "CMakeLists.txt").write_text(blocks("cmake")[0])
    commands = blocks("sh")[1]
    assert shell(commands, folder).splitlines()[-1] == commands.partition("# ")[2].strip()
