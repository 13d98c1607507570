"""The C++ guide's code builds against the native library, and runs."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from sklearn.datasets import load_digits

import patrec
from support.data import blobs

ROOT = Path(__file__).parents[3]
INSTALLED = Path(os.environ.get("PATREC_NATIVE_BUILD", "absent"), "installed")


@pytest.mark.skipif(not INSTALLED.is_dir(), reason="needs the package that scripts/test-native.sh installs")
def test_the_guide_is_one_working_program(tmp_path):
    guide = (ROOT / "docs" / "cpp.md").read_text("utf-8")
    code = "".join(re.findall(r"^```cpp\n(.*?)^```", guide, re.MULTILINE | re.DOTALL))
    includes = "".join(re.findall(r"#include.*\n", code))
    (tmp_path / "guide.cpp").write_text(
        f"#include <chrono>\n{includes}int main() {{\n{code.replace(includes, '')}}}\n"
    )
    linking = re.findall(r"^```cmake\n(.*?)^```", guide, re.MULTILINE | re.DOTALL)[0]
    project = (
        "cmake_minimum_required(VERSION 3.20)\nproject(guide CXX)\nadd_executable(your_program guide.cpp)\n"
    )
    (tmp_path / "CMakeLists.txt").write_text(project + linking)
    patrec.save(patrec.GaussianNB().fit(*blobs()), tmp_path / "digits.patrec")
    for command in (
        ["cmake", ".", f"-DCMAKE_PREFIX_PATH={INSTALLED}"],
        ["cmake", "--build", "."],
        ["./your_program"],
    ):
        subprocess.run(command, cwd=tmp_path, check=True)
    model = patrec.load(tmp_path / "neighbours.patrec")
    assert model.predict({name: [1, 12] for name in model.feature_names_in_}).tolist() == ["low", "high"]


@pytest.mark.skipif(not INSTALLED.is_dir(), reason="needs the package that scripts/test-native.sh installs")
def test_the_c_program_of_the_shipping_page_runs(tmp_path):
    page = (ROOT / "docs" / "shipping.md").read_text("utf-8")
    code, linking = (
        re.findall(rf"^```{kind}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)[0] for kind in ("c", "cmake")
    )
    (tmp_path / "main.c").write_text(code)
    project = "cmake_minimum_required(VERSION 3.20)\nproject(page C)\nadd_executable(your_program main.c)\n"
    (tmp_path / "CMakeLists.txt").write_text(project + linking)
    model = patrec.LinearDiscriminantAnalysis().fit(*load_digits(return_X_y=True))
    patrec.save(model, tmp_path / "digits.patrec")
    for command in (["cmake", ".", f"-DCMAKE_PREFIX_PATH={INSTALLED}"], ["cmake", "--build", "."]):
        subprocess.run(command, cwd=tmp_path, check=True)
    expected = model.decide([[0, 0, 5, 13, 9, 1] + [0] * 58]).label[0]
    assert subprocess.check_output("./your_program", cwd=tmp_path, text=True) == f"{expected}\n"
