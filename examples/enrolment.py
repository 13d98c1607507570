"""Recognises classes from five embeddings each, refuses strangers, and enrols one of them without a refit.

    python examples/enrolment.py [embeddings.npz]

By default it generates vectors that stand in for a network's embeddings of faces. A file of your own is
from `numpy.savez(path, X=embeddings, label=labels)`, with more than five rows in each class. The first five
enrol and the others test. A fifth of the classes play the strangers.
"""

import argparse
import math

import numpy as np

import patrec

SHOTS = 5
FALSE_REFUSALS = 0.05


def generate(people: int = 50, photos: int = 25, width: int = 256) -> tuple[np.ndarray, np.ndarray]:
    """Pose and light move every face along the same few directions, and further than people lie apart."""
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(people), photos)
    X = random.normal(0, 1.1, (people, width))[person] + random.normal(size=(len(person), width))
    X += random.normal(size=(len(person), 6)) @ random.normal(size=(6, width))
    return X.astype(np.float32), np.char.mod("person %02d", person)


def read(path: str) -> tuple[np.ndarray, np.ndarray]:
    try:
        with np.load(path) as arrays:
            return arrays["X"], arrays["label"]
    except OSError as error:
        raise SystemExit(str(error)) from None
    except (EOFError, KeyError, TypeError, ValueError):
        raise SystemExit(f"{path}: expected numpy.savez's file of X and label, numbers or strings") from None


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("embeddings", nargs="?")
path = parser.parse_args().embeddings
X, y = read(path) if path else generate()
classes, counts = np.unique(y, return_counts=True)
if y.shape != X.shape[:1] or len(classes) < 5 or counts.min() <= SHOTS:
    raise SystemExit(f"each row needs a label, with five classes or more, each of more than {SHOTS} rows")
enrols = np.zeros(len(y), dtype=bool)
for label in classes:
    enrols[np.flatnonzero(y == label)[:SHOTS]] = True
strangers = classes[-math.ceil(len(classes) / 5) :]
newcomer, is_known = strangers[0], ~np.isin(y, strangers)


def report(name: str, rows: np.ndarray) -> None:
    decision = model.decide(X[rows & ~enrols], reject_novelty=FALSE_REFUSALS)
    is_right = decision.label == y[rows & ~enrols]
    shares = [is_right & ~decision.novel, ~is_right & ~decision.novel, decision.novel]
    print(f"{name:26}", *(f"{share.mean():10.1%}" for share in shares))


model = patrec.GaussianClassifier("auto").fit(X[enrols & is_known], y[enrols & is_known])
print(f"{len(model.classes_)} classes of {SHOTS} rows in {X.shape[1]} columns.", end=" ")
print(f"About {FALSE_REFUSALS:.0%} of their new rows may be refused.\n")
print(f"{'':26} {'recognised':>10} {'mistaken':>10} {'refused':>10}")
report("known", is_known)
report("strangers", ~is_known)

model.partial_fit(X[enrols & (y == newcomer)], y[enrols & (y == newcomer)])
report("one of them, enrolled", y == newcomer)
report("the known, beside it", is_known)

model.remove_class(newcomer)
report("the same one, removed", y == newcomer)
