from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import ndcg_score

from search import evaluation
from search.evaluation import Method, evaluate, inner_product, judge
from tests.anatomy import simulated


def invented(seed, images=70):
    random = np.random.default_rng(seed)
    trial = SimpleNamespace(
        tagged=random.random((images, 6)) < 0.3,
        genes=random.integers(25, size=images),
        ranges=random.integers(3, size=images),
    )
    return trial, random.standard_normal((images, 4)), lambda rows: trial.ranges[rows, None] == trial.ranges


@pytest.mark.parametrize("seed", range(3))
def test_ndcg_is_scikit_learns_over_other_genes_of_the_range(seed, monkeypatch):
    monkeypatch.setattr(evaluation, "BLOCK", 16)
    trial, vectors, in_range = invented(seed)
    queries, terms = (
        np.flatnonzero(trial.tagged.any(axis=1)),
        [set(np.flatnonzero(row)) for row in trial.tagged],
    )
    found = judge(trial, queries, Method(inner_product(vectors), np.ones(70, bool)), in_range, in_range)
    for query, value in zip(queries, found.ndcg, strict=True):
        others = np.flatnonzero((trial.ranges == trial.ranges[query]) & (trial.genes != trial.genes[query]))
        gains = [len(terms[query] & terms[row]) / len(terms[query] | terms[row]) for row in others]
        assert value == pytest.approx(ndcg_score([gains], [vectors[others] @ vectors[query]], k=10), abs=1e-6)


def test_an_unstained_embryo_scores_nothing_and_is_never_found():
    trial, vectors, in_range = invented(0)
    usable = np.arange(70) < 12
    found = judge(trial, np.arange(70), Method(inner_product(vectors), usable), in_range, in_range)
    assert found.ndcg[usable].any()
    assert not found.ndcg[~usable].any()
    assert found.hits.max() < 12
    assert (found.hits[:, -1] == -1).all()


def test_every_method_beats_chance_on_simulated_genes():
    ticks = []
    rows = evaluate(simulated.in_two_folds(), progress=lambda *tick: ticks.append(tick)).rows()
    ndcg = {row["measure"]: float(row["value"]) for row in rows if row["section"] == "nDCG@10"}
    chance = ndcg.pop("random")
    assert {"classic Otsu overlap", "overlap", "eigen", "wavelet", "blobs", "best"} < ndcg.keys()
    assert min(ndcg.values()) > chance + 0.15
    shares = [float(row["value"].rstrip("%")) for row in rows if "true stage" in row["measure"]]
    assert len(shares) == 2
    assert shares[0] > shares[1]
    assert ticks[-1] == (len(ticks), len(ticks))
