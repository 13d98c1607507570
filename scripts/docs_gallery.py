"""An mkdocs hook that fills the gallery page from examples/gallery, in the order of the guide's pages."""

import ast
import re
from pathlib import Path
from typing import Any

MARK = "<!-- gallery -->"
SCRIPTS = Path(__file__).resolve().parents[1] / "examples" / "gallery"


def section(script: Path, page: str) -> str:
    source = script.read_text("utf-8")
    module = ast.parse(source)
    title, _, text = (ast.get_docstring(module) or "").partition("\n\n")
    code = "\n".join(source.splitlines()[module.body[1].lineno - 1 :])
    picture = f"![{title}](images/{page}.png)"
    return f"## {title}\n\n{text} [Guide]({page}.md)\n\n{picture}\n\n```python\n{code}\n```\n"


def on_page_markdown(markdown: str, config: Any, **_: Any) -> str:
    if MARK not in markdown:
        return markdown
    pages = re.findall(r"([\w-]+)\.md", str(config.nav))
    scripts = {script.stem.replace("_", "-"): script for script in SCRIPTS.glob("*.py")}
    sections = [section(scripts[page], page) for page in sorted(scripts, key=pages.index)]
    return markdown.replace(MARK, "\n".join(sections))
