"""Measures what default decisions cost, claim and promise on labelled tables, and prints Markdown tables."""

import argparse
import fnmatch
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

import patrec
from labelled_tables import TABLES, Split, splits_of

RATE = 0.05
COVERAGE = 0.9
LOSSES_PER_SPLIT = 20
LEAST_PROBABILITY = 1e-15

#: Each model, and the form of a table that it is given.
MODELS: dict[str, tuple[Callable[[], Any], str]] = {
    "LDA": (patrec.LinearDiscriminantAnalysis, "numbers"),
    "QDA": (patrec.QuadraticDiscriminantAnalysis, "numbers"),
    "GaussianNB": (patrec.GaussianNB, "numbers"),
    "GaussianClassifier": (patrec.GaussianClassifier, "numbers"),
    "MinimumDistanceClassifier": (patrec.MinimumDistanceClassifier, "numbers"),
    "GaussianMixtureClassifier": (lambda: patrec.GaussianMixtureClassifier(random_state=0), "numbers"),
    "NaiveBayes": (patrec.NaiveBayes, "raw"),
    "BernoulliNB": (patrec.BernoulliNB, "numbers"),
    "MultinomialNB": (patrec.MultinomialNB, "counts"),
    "CategoricalNB": (patrec.CategoricalNB, "bins"),
    "NetworkClassifier": (patrec.NetworkClassifier, "bins"),
    "KNeighborsClassifier": (patrec.KNeighborsClassifier, "numbers"),
    "ParzenClassifier": (patrec.ParzenClassifier, "numbers"),
    "SVC": (patrec.SVC, "numbers"),
    "LinearSVC": (lambda: patrec.LinearSVC(random_state=0), "numbers"),
    "AutoClassifier": (lambda: patrec.AutoClassifier(random_state=0), "raw"),
    "random forest": (lambda: RandomForestClassifier(random_state=0, n_jobs=-1), "numbers"),
    "histogram boosting": (lambda: HistGradientBoostingClassifier(random_state=0), "numbers"),
}
DETECTORS: dict[str, tuple[Callable[[], Any], str]] = {
    "default": (lambda: None, "raw"),
    "Gaussian": (patrec.Gaussian, "numbers"),
    "GaussianMixture(3)": (
        lambda: patrec.GaussianMixture(3, covariance_type="diag", random_state=0),
        "numbers",
    ),
    "KNeighborsDensity": (patrec.KNeighborsDensity, "numbers"),
}


def costs(posterior: np.ndarray, split: Split) -> dict[str, float]:
    """What is paid and what is claimed under random losses, as shares of the best action that ignores X."""
    rng, n_classes = np.random.default_rng(split.seed), posterior.shape[1]
    shares = np.bincount(split.truth, minlength=n_classes) / len(split.truth)
    paid, claimed = [], []
    for _ in range(LOSSES_PER_SPLIT):
        loss = rng.uniform(1, 20, (n_classes, n_classes)) * (1 - np.eye(n_classes))
        reject_cost = rng.uniform(0.3, 1)
        decision = patrec.decide(posterior, loss=loss, reject_cost=reject_cost)
        blind = min(reject_cost, (shares @ loss).min())
        paid.append(
            np.where(decision.rejected, reject_cost, loss[split.truth, decision.label]).mean() / blind
        )
        claimed.append(np.minimum(decision.risk, reject_cost).mean() / blind)
    return {"cost": float(np.mean(paid)), "claim": float(np.mean(claimed))}


def try_classifier(model: Any, form: str, split: Split) -> dict[str, float]:
    X, new = split.form(form)
    start = time.perf_counter()
    model.fit(X, split.y)
    found = {"seconds": time.perf_counter() - start}
    rows = np.arange(len(split.truth))
    if hasattr(model, "decide"):
        decision = model.decide(new, reject_novelty=RATE, coverage=COVERAGE)
        posterior = decision.posterior
        found |= {
            "novel": decision.novel.mean(),
            "covered": decision.candidates[rows, split.truth].mean(),
            "candidates": decision.candidates.sum(axis=1).mean(),
        }
    else:
        posterior = model.predict_proba(new)
    found["error"] = np.mean(posterior.argmax(axis=1) != split.truth)
    found["log loss"] = -np.log(np.maximum(posterior[rows, split.truth], LEAST_PROBABILITY)).mean()
    return found | costs(posterior, split)


def try_detector(density: Any, form: str, split: Split) -> dict[str, float]:
    X, new = split.form(form)
    return {"flagged": np.mean(patrec.OutlierDetector(density, RATE).fit(X).predict(new) == -1)}


def trials(arguments: argparse.Namespace) -> Iterator[dict[str, Any]]:
    for table in fnmatch.filter(TABLES, arguments.tables):
        print(table, file=sys.stderr)
        for split in splits_of(table, arguments.sizes, arguments.splits):
            place = {"table": table, "size": split.size, "rows": len(split.y), "new": len(split.truth)}
            for models, attempt in ((MODELS, try_classifier), (DETECTORS, try_detector)):
                for name in (
                    name for name in models if any(fnmatch.fnmatch(name, p) for p in arguments.models)
                ):
                    make, form = models[name]
                    try:
                        yield place | {"model": name} | attempt(make(), form, split)
                    except ValueError as error:
                        print(f"  {name}, {len(split.y)} rows: {error}", file=sys.stderr)


def excess(results: pd.DataFrame, column: str, rate: float) -> pd.Series:
    """By model, the worst table's distance above `rate`, in standard errors of its training and new rows."""
    variance = rate * (1 - rate) * (1 / results["rows"] + 1 / results["new"])
    cells = results.assign(gap=results[column] - rate, variance=variance).groupby(["model", "table", "size"])
    return (cells["gap"].mean() / np.sqrt(cells["variance"].mean())).groupby("model").max()


def print_table(title: str, table: pd.DataFrame, formats: dict[str, str]) -> None:
    print(f"\n{title}\n\n| {' | '.join(['', *formats])} |\n{'|---' * (len(formats) + 1)}|")
    for name, row in table.iterrows():
        cells = [
            "" if pd.isna(row[column]) else format(row[column], form) for column, form in formats.items()
        ]
        print(f"| {' | '.join([str(name), *cells])} |")


def report(results: pd.DataFrame) -> None:
    cells = results.groupby(["model", "size", "table"], sort=False).mean()
    means = cells.groupby("model", sort=False).mean()
    if "cost" in results:
        means["worst table"] = cells["cost"].groupby(["model", "table"]).mean().groupby("model").max()
        means["and size"] = cells["cost"].groupby("model").max()
        formats = {"error": ".1%"} | dict.fromkeys(
            ["log loss", "cost", "claim", "worst table", "and size"], ".2f"
        )
        if "novel" in results:
            formats |= {"novel": ".1%", "covered": ".1%", "candidates": ".1f"}
        print_table("Means over tables and sizes", means.dropna(subset="cost"), formats | {"seconds": ".3f"})
        by_size = cells.dropna(subset="cost").groupby(["model", "size"], sort=False).mean()
        paid_and_claimed = by_size["cost"].map("{:.2f}".format) + by_size["claim"].map(" ({:.2f})".format)
        table = paid_and_claimed.unstack("size", sort=False).rename(columns="{} rows".format)
        print_table("Cost (and claim) by training size", table, dict.fromkeys(table.columns, ""))
    rates = pd.DataFrame(index=means.index)
    if "novel" in results:
        rates["novel"] = excess(results, "novel", RATE)
        rates["uncovered"] = excess(results.assign(missed=1 - results["covered"]), "missed", 1 - COVERAGE)
    if "flagged" in results:
        print_table("OutlierDetector", means.dropna(subset="flagged"), {"flagged": ".1%"})
        rates["flagged"] = excess(results, "flagged", RATE)
    title = "The worst table's excess over the rate asked for, in standard errors of one split"
    print_table(title, rates.dropna(how="all"), dict.fromkeys(rates.columns, ".1f"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", default="*", help="a pattern of table names")
    parser.add_argument("--models", nargs="+", default=["*"], help="patterns of model names")
    parser.add_argument("--sizes", nargs="+", type=int, default=[100, 400, 2000], help="most training rows")
    parser.add_argument("--splits", type=int, default=2, help="at the largest size; smaller ones get more")
    parser.add_argument("--csv", help="also write each trial to this file")
    parser.add_argument("--read", nargs="+", help="report on such files, and try nothing")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    results = (
        pd.concat(map(pd.read_csv, arguments.read)) if arguments.read else pd.DataFrame(trials(arguments))
    )
    if arguments.csv:
        results.to_csv(arguments.csv, index=False)
    report(results)


if __name__ == "__main__":
    main()
