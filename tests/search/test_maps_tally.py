import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flyexpress.errors import InputError
from search.maps import tally
from search.maps.periods import Level, parse_period, periods


def packed(masks):
    return np.packbits(masks.reshape(len(masks), 32 * 80), axis=1)


@given(st.lists(st.integers(1, 6), max_size=20), st.integers(0, 1000))
def test_a_gene_is_expressed_where_half_of_its_stained_images_are(genes, seed):
    random = np.random.default_rng(seed)
    masks = random.random((len(genes), 32, 80)) < random.choice([0, 0.2, 0.7], len(genes))[:, None, None]
    distinct, agreed = tally.consensus(packed(masks), np.array(genes, np.int64))
    assert distinct.tolist() == sorted(set(genes))
    expected = np.zeros((len(distinct), 32, 80), bool)
    for row, gene in enumerate(distinct):
        if stained := [mask for mask, own in zip(masks, genes, strict=True) if own == gene and mask.any()]:
            expected[row] = np.mean(stained, axis=0) >= 0.5
    assert np.array_equal(tally.unpack(agreed), expected)
    assert np.array_equal(tally.count(agreed), expected.sum(axis=0))
    assert np.array_equal(tally.covers(agreed, 31, 77), expected[:, 31, 77])


def test_many_images_of_one_gene_overflow_nothing():
    masks = np.zeros((5000, 32, 80), bool)
    masks[:, 0, 0], masks[:2500, 9, 9], masks[:2499, 31, 79] = True, True, True
    _, agreed = tally.consensus(packed(masks), np.ones(5000, np.int64))
    assert np.argwhere(tally.unpack(agreed)[0]).tolist() == [[0, 0], [9, 9]]
    assert np.array_equal(tally.count(packed(masks)), masks.sum(axis=0))


@given(st.lists(st.sampled_from([9.51, 9.999, 10.0, 10.001, 10.002, 10.3]), max_size=60))
def test_eighths_are_equal_in_count_and_ordered_however_the_scores_crowd(scores):
    parts = tally.equal_parts(np.array(scores), 8)
    sizes = np.bincount(parts, minlength=8)
    assert len(sizes) == 8
    assert np.ptp(sizes) <= 1
    assert [score for _, score in sorted(zip(parts, scores, strict=True))] == sorted(scores)


def test_a_domain_about_the_spot_outranks_a_speck_and_a_whole_embryo():
    speck, domain, whole = masks = np.zeros((3, 32, 80), bool)
    speck[16, 40], domain[10:22, 33:47], whole[:] = True, True, True
    assert tally.focus(packed(masks), 16, 40).argmax() == 1


def test_every_period_is_read_back_from_its_id():
    assert [len(periods(level)) for level in Level] == [6, 15, 28, 120]
    for level in Level:
        assert tuple(parse_period(period.id, level) for period in periods(level)) == periods(level)


@pytest.mark.parametrize(
    ("text", "level", "name"),
    [
        ("stage 4–6", None, "Range 4-6"),
        ("2", None, "Stage 1-3"),
        ("10l", None, "Stage 10L"),
        ("10L", Level.EIGHTH, "Stage 10, 5/8"),
        ("10-4of8", Level.SUBSTAGE, "Stage 10E"),
        ("17", Level.RANGE, "Range 13-16"),
        ("7-8", Level.STAGE, "Stage 7"),
    ],
)
def test_a_change_of_level_keeps_the_time(text, level, name):
    assert str(parse_period(text, level)) == name


@pytest.mark.parametrize("text", ["18", "9-11", "10E-a", "10-9of8", "17E", "gastrula"])
def test_a_period_without_a_map_is_told_what_has_one(text):
    with pytest.raises(InputError, match=r"has no map\. Use a range"):
        parse_period(text)
