from dataclasses import replace

import numpy as np
import pytest

from flyexpress.anatomy.labels import term_matrix
from flyexpress.anatomy.training import STEPS, train
from flyexpress.errors import InputError
from tests.anatomy import simulated


def trained(examples, **options):
    return train(examples, data="some", credit="nobody", **options)


def probabilities(annotator, examples):
    found = [simulated.describe(annotator, [each.frame], (each.stage,))[0] for each in examples]
    return np.array([each.probabilities for each in found])


def test_the_likeliest_term_of_an_unseen_gene_is_its_own():
    annotator, unseen = simulated.annotator(), simulated.unseen()
    found, truth = probabilities(annotator, unseen), term_matrix(unseen, annotator.terms)
    offered = ((found > 0) & truth).any(axis=1)
    assert offered.sum() > 35
    assert truth[offered, found[offered].argmax(axis=1)].mean() > 0.9


def test_labels_that_the_images_do_not_show_stay_near_their_frequency():
    random = np.random.default_rng(0)
    noise = [
        replace(
            each, stage=14, stage_range=None, group=str(row), gene="", terms=(str(random.choice(["a", "b"])),)
        )
        for row, each in enumerate(simulated.examples()[:100])
    ]
    assert np.abs(probabilities(trained(noise), noise) - 0.5).mean() < 0.15


def test_images_without_terms_are_no_negatives_and_the_same_images_give_the_same_model():
    guts = [each for each in simulated.examples() if "embryonic midgut" in each.terms and each.stage > 12]
    silent = [replace(each, terms=(), group="silent", gene="") for each in simulated.unseen()[30:40]]
    ticks = []
    annotator = trained(guts + silent, progress=lambda *tick: ticks.append(tick))
    assert probabilities(annotator, guts).min() > 0.75
    assert annotator.card["images"] == len(guts)
    assert ticks == [(step + 1, STEPS) for step in range(STEPS)]
    assert trained(guts + silent).version == annotator.version != simulated.annotator().version


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"terms": ()}, "too few labels: 0 images"),
        ({"terms": ("ubiquitous",)}, "too few labels: 50 images"),
        ({"stage": None, "stage_range": None}, "too few labels: 0 images"),
        ({"group": "one"}, "too few genes"),
    ],
)
def test_too_few_labels_are_refused_with_the_reason(change, message):
    with pytest.raises(InputError, match=message):
        trained([replace(each, **change) for each in simulated.unseen()])
