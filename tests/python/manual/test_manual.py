"""The code in the README, the manual and the docstrings runs."""

import ast
import doctest
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import patrec

ROOT = Path(__file__).parents[3]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text("utf-8")) and page.name != "tutorial.md"  # which has a test of its own
]
MODULES = [
    found.name for found in pkgutil.walk_packages(patrec.__path__, "patrec.") if "._core" not in found.name
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_of_a_page_runs_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    text = page.read_text("utf-8")
    names = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        exec(compile("\n" * text.count("\n", 0, block.start(1)) + block[1], str(page), "exec"), names)
    assert len(names) > 2


@pytest.mark.parametrize("name", MODULES)
def test_docstring_examples_print_what_they_say(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = importlib.import_module(name)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    # From the source: doctest's finder passes over public classes, which give "patrec" as their module.
    for node in ast.walk(ast.parse(inspect.getsource(module))):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and (
            text := ast.get_docstring(node)
        ):
            line = getattr(node, "lineno", 0)
            runner.run(doctest.DocTestParser().get_doctest(text, vars(module), name, module.__file__, line))
    assert (runner.failures, runner.tries > 0) == (0, ">>> " in inspect.getsource(module))


def test_the_reference_lists_every_public_name():
    listed = set(
        re.findall(r"^::: patrec\.(\w+)", (ROOT / "docs" / "reference.md").read_text("utf-8"), re.MULTILINE)
    )
    public = {name for name, value in vars(patrec).items() if callable(value) and not name.startswith("_")}
    assert listed == public | {"analysis", "dask", "plot"}
    assert set(patrec.__all__) == public | {"analysis"}
