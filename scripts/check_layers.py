"""Checks that each folder of the C++ library includes only those that it may build on."""

import graphlib
import re
import sys
from collections import defaultdict
from pathlib import Path

SOURCES = Path(__file__).parents[1] / "cpp/src"
HEADERS = SOURCES.parent / "include"
#: A folder may include those on an earlier line, and those on its own if that makes no circle.
LAYERS = [
    ["runtime", "kernels", "linalg"],
    ["model", "storage", "decision"],
    ["em"],
    ["density/gaussian", "density/discrete", "density/parzen", "density/maxent", "neighbors"],
    ["compose"],
    ["network"],
    ["svm"],
    ["registry"],
]
#: The folder that each public header belongs to. Those that are not named here are `model`'s.
OWNERS = {
    "runtime": "array error export runtime scalar",
    "storage": "storage",
    "decision": "analysis bayes_classifier classifier decision outlier_detector",
    "density/gaussian": "bayesian_gaussian covariance_type gaussian gaussian_classifiers source student",
    "density/discrete": "discrete discrete_naive_bayes",
    "density/parzen": "histogram parzen",
    "density/maxent": "max_entropy",
    "neighbors": "neighbors",
    "compose": "auto_classifier independent latent mixture naive_bayes pipeline rank_transformer "
    "semi_supervised steps",
    "network": "network network_learning",
    "svm": "svm",
    "registry": "patrec",
}
LEVEL = {folder: level for level, line in enumerate(LAYERS) for folder in line}


def folder_of(path: str) -> str:
    if path.startswith("patrec/"):
        return next((owner for owner, names in OWNERS.items() if Path(path).stem in names.split()), "model")
    return next(folder for folder in LEVEL if path.startswith(f"{folder}/"))


def twice_defined() -> dict[str, list[str]]:
    """Types of one name in two headers, whose inline members the linker would mix up without a word."""
    places = defaultdict(list)
    for file in [*SOURCES.rglob("*.hpp"), *HEADERS.rglob("*.hpp")]:
        scopes = []
        for line in [] if "simd" in file.parts else file.read_text().splitlines():
            if opened := re.match(r"namespace ([\w:]+) \{", line):
                scopes.append(opened[1])
            elif line.startswith("}  // namespace "):
                scopes.pop()
            elif defined := re.match(r"(?:struct|class) (?:PATREC_API )?(\w+)(?: [^;]*)?$", line):
                places["::".join([*scopes, defined[1]])].append(file.as_posix())
    return {name: files for name, files in places.items() if len(set(files)) > 1}


def main() -> None:
    faults, needs = [], defaultdict(set)
    for root in (SOURCES, HEADERS):
        for file in root.rglob("*.[ch]pp"):
            name = file.relative_to(root).as_posix()
            for included in re.findall(r'#include "(.*)"', file.read_text()):
                own, other = folder_of(name), folder_of(included)
                needs[own] |= {other} - {own}
                if LEVEL[other] > LEVEL[own]:
                    faults.append(f"{name} includes {included}, but {own} may not build on {other}")
    faults += [f"{name} is defined in {' and '.join(files)}" for name, files in twice_defined().items()]
    if faults:
        sys.exit("\n".join(faults))
    graphlib.TopologicalSorter(needs).prepare()


if __name__ == "__main__":
    main()
