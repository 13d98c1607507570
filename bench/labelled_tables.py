"""The labelled tables of the quality benchmark, split at random, in the forms that models take."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets as bundled
from sklearn.feature_extraction.text import CountVectorizer

from datasets import data_path
from harness import UnavailableError

MOST_NEW_ROWS = 1500
N_BINS = 6
N_WORDS = 300

Table = tuple[pd.DataFrame, np.ndarray]


def from_files(name: str, dtype: Any = None, indices: tuple[str, ...] = ()) -> Table:
    """The training and test files of a table, pooled."""
    files = sorted(data_path("tables").glob(f"{name}.*csv*"))
    if not files:
        raise UnavailableError(f"needs tables/{name} under PATREC_DATA")
    frame = pd.concat([pd.read_csv(file, dtype=dtype) for file in files], ignore_index=True)
    return frame.drop(columns=["label", *indices]), frame["label"].to_numpy()


def word_counts() -> Table:
    messages, labels = from_files("sms_spam")
    counts = CountVectorizer(max_features=N_WORDS).fit_transform(messages["text"].fillna(""))
    return pd.DataFrame(counts.toarray()), labels


def embeddings() -> Table:
    arrays = np.load(data_path("tables", "glosses.npz"))
    return pd.DataFrame(arrays["X"].astype(np.float32)), arrays["label"]


def from_scikit_learn(name: str) -> Table:
    X, y = getattr(bundled, f"load_{name}")(return_X_y=True)
    return pd.DataFrame(X), y


TABLES: dict[str, Callable[[], Table]] = {
    **{name: partial(from_scikit_learn, name) for name in ("iris", "wine", "breast_cancer", "digits")},
    **{name: partial(from_files, name) for name in ("attrition", "credit", "glass", "letter", "mnist5k")},
    **{name: partial(from_files, name) for name in ("satimage", "shuttle", "spambase", "synth", "vowel")},
    **{name: partial(from_files, name) for name in ("waveform", "zip")},
    **{name: partial(from_files, name, dtype="category") for name in ("housevotes", "soybean")},
    "japanese_vowels": partial(from_files, "japanese_vowels", indices=("utterance", "frame")),
    "sms_spam": word_counts,
    "glosses": embeddings,
}


@dataclass(frozen=True)
class Split:
    size: int
    seed: int
    #: The training rows, and then the new ones.
    rows: pd.DataFrame
    y: np.ndarray
    truth: np.ndarray

    def form(self, name: str) -> tuple[Any, Any]:
        """Training and new rows: "raw"; "numbers", one-hot and mean-filled; "counts"; or quantile "bins"."""
        n = len(self.y)
        if name == "raw":
            return self.rows[:n], self.rows[n:]
        cells = pd.get_dummies(self.rows).to_numpy(float)
        cells = np.where(np.isnan(cells), np.nan_to_num(np.nanmean(cells[:n], axis=0)), cells)
        if name == "counts":
            cells = np.maximum(cells - np.minimum(cells[:n].min(axis=0), 0), 0)
        if name == "bins":
            edges = np.quantile(cells[:n], np.arange(1, N_BINS) / N_BINS, axis=0)
            cells = (cells > edges[:, np.newaxis]).sum(axis=0)
        return cells[:n], cells[n:]


def splits_of(table: str, sizes: list[int], n_splits: int) -> Iterator[Split]:
    """At most two thirds of a table train. New rows of a class that no training row has are left out."""
    try:
        X, labels = TABLES[table]()
    except UnavailableError as reason:
        print(f"  skipped: {reason}", file=sys.stderr)
        return
    for size in sorted(sizes):
        n = min(size, 2 * len(X) // 3)
        for seed in range(round(n_splits * (max(sizes) / n) ** 0.4)):
            order = np.random.default_rng([seed, size]).permutation(len(X))
            classes, y = np.unique(labels[order[:n]], return_inverse=True)
            new = order[n:][np.isin(labels[order[n:]], classes)][:MOST_NEW_ROWS]
            yield Split(size, seed, X.iloc[np.r_[order[:n], new]], y, np.searchsorted(classes, labels[new]))
        if n < size:
            return
