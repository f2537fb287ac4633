import numpy as np
import pytest

from flyexpress.anatomy.annotator import SHIPPED, Annotator
from flyexpress.anatomy.evidence import fit_territories
from flyexpress.errors import InputError
from flyexpress.imaging.stain import extract_stain
from tests.anatomy import simulated
from tests.imaging.scenes import drawn_frame


def evidence(frame, stages, terms):
    return Annotator.load(SHIPPED).evidence(frame, extract_stain(frame), stages, terms)


def test_a_territory_leaves_out_that_of_a_term_that_usually_comes_with_it():
    random = np.random.default_rng(0)
    front = random.random(2000) < 0.5
    back = front ^ (random.random(2000) < 0.2)
    maps = np.zeros((2000, 16, 40), np.uint8)
    maps[front, :, :10], maps[back, :, 30:] = 200, 200
    found = fit_territories(maps, ["one", "other"], np.column_stack([front, back]), np.ones(2000, np.float32))
    assert found[:, 8, [5, 20, 35]] == pytest.approx(np.array([[255, 0, 0], [0, 0, 255]]), abs=8)


def test_terms_that_always_come_together_are_parted_by_their_names():
    tagged = np.tile(np.arange(40)[:, None] < 20, 3)
    maps = np.zeros((40, 16, 40), np.uint8)
    maps[:20] = 200
    terms = ["anterior midgut primordium", "posterior midgut primordium", "midgut"]
    found = fit_territories(maps, terms, tagged, np.ones(40, np.float32))
    assert found[:, 8, [8, 28]].tolist() == [[255, 0], [0, 255], [255, 255]]


def test_two_tissues_of_one_embryo_are_told_apart():
    cord, gut = (
        next(each.frame for each in simulated.unseen() if each.stage == 14 and term in each.terms)
        for term in ("ventral nerve cord", "embryonic midgut")
    )
    both = np.minimum(cord, gut)
    maps = evidence(both, (14,), ["ventral nerve cord", "embryonic midgut"])
    assert (maps.dtype, maps.shape, maps.min()) == (np.float32, (2, 32, 80), 0)
    assert maps.max(axis=(1, 2)).tolist() == [1, 1]
    assert not maps[:, extract_stain(both).graded == 0].any()
    places = [extract_stain(tissue).masks[1] for tissue in (cord, gut)]
    for own, place, elsewhere in zip(maps, places, places[::-1], strict=True):
        assert own[place].mean() > 2 * own[elsewhere].mean()


def test_there_is_none_without_stain_or_at_the_wrong_stage():
    assert not evidence(drawn_frame(stain=0), (14,), ["embryonic midgut"]).any()
    assert not evidence(drawn_frame(), (5,), ["embryonic midgut"]).any()
    assert evidence(drawn_frame(), (), []).shape == (0, 32, 80)


def test_an_unknown_term_is_named():
    with pytest.raises(InputError, match='does not know the term "wing"'):
        evidence(drawn_frame(), (), ["wing"])
