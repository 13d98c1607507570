"""The one rule by which a value finds its category."""

import tracemalloc
import unicodedata

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import patrec
from patrec import _core


def test_tidying_is_unicodes_composed_form_without_outer_spaces():
    rng = np.random.default_rng(0)
    # Unicode never changes how its assigned characters compose, but a later version assigns more.
    known = unicodedata if unicodedata.unidata_version == "14.0.0" else unicodedata.ucd_3_2_0
    assigned = [chr(code) for code in range(0x20000) if known.category(chr(code)) not in ("Cn", "Cs")]
    composed = [letter for letter in assigned if unicodedata.normalize("NFD", letter) != letter]
    pools = [
        [letter for letter in assigned if unicodedata.combining(letter)],
        [letter for letter in assigned if letter.isspace()],
        [chr(code) for code in range(0x1100, 0x11FF)],
        list("aeiouAE\u0300\u0301\u0302\u0308\u0323\u0327\uac00\uac01"),
        composed,
    ]
    texts = [*composed, *(unicodedata.normalize("NFD", letter) for letter in composed)]
    for kinds in rng.integers(len(pools), size=(10_000, 5)):
        texts.append("".join(pools[kind][rng.integers(len(pools[kind]))] for kind in kinds))
    assert _core.tidied(texts) == [unicodedata.normalize("NFC", text.strip()) for text in texts]


KNOWN = ["caf\u00e9", "\ud55c", "250.1", "250.10", "007", "12", "TRUE"]
FOUND = {"cafe\u0301 ": 0, "\u1112\u1161\u11ab": 1, 250.1: 2, " 250.10": 3, 7: 4, "12.0": 5, 12: 5, True: 6}
UNKNOWN = ["cafe", "7", "250.100", "Caf\u00e9", 13]


@pytest.mark.parametrize("value", [*FOUND, *UNKNOWN], ids=ascii)
def test_every_model_finds_what_the_core_finds(value):
    code = FOUND.get(value, -2)
    assert _core.Categories(KNOWN).find([value]).tolist() == [code]
    table, y = {"word": KNOWN}, np.arange(len(KNOWN))
    for model in (
        patrec.NaiveBayes(patrec.Categorical()),
        patrec.BayesClassifier(patrec.Categorical()),
        patrec.CategoricalNB(),
        patrec.NetworkClassifier(),
    ):
        odds = 1 + (y == code)
        for make in (dict, pd.DataFrame, pl.DataFrame, pa.table):
            assert_allclose(model.fit(table, y).predict_proba(make({"word": [value]}))[0], odds / odds.sum())
    net = patrec.BayesianNetwork.from_variables([{"name": "word", "states": KNOWN, "table": np.ones(7) / 7}])
    if code < 0:
        with pytest.raises(ValueError, match="has no state"):
            net.marginals({"word": value})
    else:
        assert net.marginals({"word": value})["word"][code] == 1
        assert net.marginals_batch([{"word": value}])["word"][0, code] == 1


def test_batches_and_parts_have_the_categories_of_one_fit():
    table = pd.DataFrame({"code": ["250.1", "1", "true"] * 4 + ["250.10", "1.0", "TRUE"] * 4})
    y = np.arange(24) // 12
    whole, batched = (patrec.NaiveBayes(patrec.Categorical()) for _ in range(2))
    expected = whole.fit(table, y).predict_proba(table)
    assert len(whole.categories_[0]) == 5
    for rows in (slice(12), slice(12, None)):
        batched.partial_fit(table[rows], y[rows], classes=[0, 1])
    assert_allclose(batched.predict_proba(table), expected)
    assert_allclose(patrec.dask.fit(whole, dd.from_pandas(table, 2), y).predict_proba(table), expected)


def test_a_query_does_not_list_the_categories():
    words = [f"w{number}" for number in range(20_000)]
    table, y = {"word": words}, np.arange(len(words)) % 2
    net = patrec.BayesianNetwork.from_variables([{"name": "word", "states": words}]).fit(table)
    calls = [
        patrec.NaiveBayes().fit(table, y).predict,
        patrec.NaiveBayes().fit(table, y).explain,
        patrec.Categorical().fit(table).score_samples,
        patrec.OutlierDetector(patrec.Categorical()).fit(table).predict,
        net.score_samples,
        net.most_probable_batch,
    ]
    declared = pd.DataFrame(table, dtype="category")
    queries = [{"word": ["w7"]}, declared[:1], pl.DataFrame(table, {"word": pl.Enum(words)})[:1]]
    for call in calls:
        for query in (*queries, pa.table(declared)[:1]):
            call(query)
            tracemalloc.start()
            call(query)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert peak < 2 * len(words)
