import numpy as np
import pytest

from flyexpress.anatomy.annotator import SHIPPED, Annotator
from flyexpress.imaging.frames import to_grey
from tests.anatomy import simulated
from tests.imaging.scenes import drawn_frame


def vectors(annotator, frames):
    return np.array([each.vector for each in simulated.describe(annotator, frames, ())])


def test_the_nearest_embryo_has_the_same_terms():
    known, queries = simulated.examples(), simulated.unseen()
    first, second = (vectors(simulated.annotator(), [each.frame for each in own]) for own in (queries, known))
    nearest = (first @ second.T).argmax(axis=1)
    assert np.mean([known[row].terms == each.terms for row, each in zip(nearest, queries, strict=True)]) > 0.9


def test_a_noisy_grey_copy_finds_its_original_even_if_no_term_describes_it():
    annotator, frames = Annotator.load(SHIPPED), [drawn_frame(seed) for seed in range(20)]
    greys = np.array([to_grey(frame) for frame in frames])
    noise = np.random.default_rng(0).normal(0, 3, greys.shape) * (greys < 240)
    copies = list((greys + noise).clip(0, 255).astype(np.uint8))
    similarities = vectors(annotator, copies) @ vectors(annotator, frames).T
    assert similarities.argmax(axis=1).tolist() == list(range(20))


def test_named_axes_keep_inner_products_whatever_other_terms_there_are():
    annotator = simulated.annotator()
    own = vectors(annotator, [each.frame for each in simulated.unseen()[::5]])
    terms = ["unheard of", *reversed(annotator.terms)]
    named = annotator.parameters.embedding.on_named_axes(own, annotator.terms, terms)
    assert named @ named.T == pytest.approx(own @ own.T, abs=1e-5)
    assert not named[:, 0].any()
    assert terms[named[6, : len(terms)].argmax()] == "embryonic midgut"
