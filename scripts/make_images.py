"""Writes docs/images: the pictures of examples/gallery and of the tutorial.

python scripts/make_images.py [name ...]
"""

import contextlib
import re
import runpy
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
STYLE = {
    "axes.prop_cycle": plt.cycler(color=["#2f7fc1", "#ec8f2e", "#2fa37c", "#c4558f"]),
    "axes.edgecolor": "#8795a3",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 12,
    "legend.edgecolor": "none",
    "legend.framealpha": 0.9,
    "savefig.dpi": 110,
    "text.color": "#22303c",
}


def run_tutorial() -> None:
    runpy.run_path(str(ROOT / "examples" / "make_pumps.py"))
    page = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    exec("".join(re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)), {})


if __name__ == "__main__":
    gallery = {script.stem: script for script in (ROOT / "examples" / "gallery").glob("*.py")}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), plt.rc_context(STYLE):
        for name in sys.argv[1:] or [*gallery, "tutorial"]:
            if name == "tutorial":
                run_tutorial()
            else:
                runpy.run_path(str(gallery[name]))
            plt.close("all")
        for path in Path().glob("*.png"):
            small = Image.open(path).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE)
            small.save(ROOT / "docs" / "images" / path.name, optimize=True)
