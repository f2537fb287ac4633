from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from flyexpress.anatomy.evaluation import CURATED, evaluate, pool
from tests.anatomy import simulated


@pytest.fixture(scope="module")
def run():
    ticks = []
    return evaluate(simulated.in_two_folds(), progress=lambda *tick: ticks.append(tick)), ticks


def figures(report):
    return {(row["section"], row["measure"]): row["value"] for row in report.rows()}


def test_the_pooled_auc_is_scikit_learns(run):
    report, _ = run
    expected = roc_auc_score(report.trial.tagged, report.probabilities[CURATED])
    assert float(figures(report)[f"Our way, given {CURATED}", "AUC pooled"]) == pytest.approx(
        expected, abs=6e-4
    )
    assert expected > 0.6


def test_perfect_and_silent_classifiers_get_the_rates_that_they_earn(run):
    report, _ = run
    perfect = np.where(report.trial.tagged, 1, np.where(np.isnan(report.paper_scores["LDA"]), np.nan, -1))
    found = figures(replace(report, paper_scores={"perfect": perfect, "silent": perfect - 2}))
    assert found["The paper's way, perfect", "recall on the small class, all pairs"] == "100.0%"
    assert found["The paper's way, perfect", "overall accuracy, all pairs"] == "100.0%"
    assert found["The paper's way, silent", "recall on the small class, all pairs"] == "0.0%"
    assert found["The paper's way, silent", "overall accuracy, the terms of Table 1"] == "too few images"


def test_every_image_is_in_the_table_of_ranges_and_progress_ends(run):
    report, ticks = run
    rows = [
        value for (_, measure), value in figures(report).items() if measure.endswith("by predicted range")
    ]
    assert sum(int(count) for row in rows for count in row.split()) == 100
    assert ticks[-1] == (len(ticks), len(ticks))


def test_pooling_averages_the_images_of_one_owner():
    assert pool(np.array([[1], [0.25], [0]], np.float32), np.array([7, 2, 7])).tolist() == [
        [0.5],
        [0.25],
        [0.5],
    ]
