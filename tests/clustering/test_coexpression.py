import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clustering.coexpression import APART, NO_IMAGE, coexpressed_sets


def sets_of(rows, least_genes=3, least_ranges=2, gaps=1):
    """A row is a gene's clusters: `.` for no image, and `x` for set aside."""
    marks = {".": NO_IMAGE, "x": APART}
    table = np.array([[marks[mark] if mark in marks else int(mark) for mark in row] for row in rows])
    found = coexpressed_sets(table, least_genes=least_genes, least_ranges=least_ranges, gaps=gaps)
    return [(list(one.columns), sorted(one.genes)) for one in found]


def test_a_set_is_given_once_at_its_full_length():
    assert sets_of(["01230", "11231", "21232", "31233", "41244"]) == [([1, 2, 3], [0, 1, 2, 3])]


def test_a_shorter_set_is_given_too_where_it_has_many_more_genes():
    assert sets_of(["123"] * 3 + ["124", "125", "126"]) == [
        ([0, 1, 2], [0, 1, 2]),
        ([0, 1], [0, 1, 2, 3, 4, 5]),
    ]


def test_a_range_with_no_image_is_tolerated_and_one_without_the_pattern_is_not():
    rows = ["123", "123", "123", "1.3", ".23", "1x3", "143", "1.."]
    assert sets_of(rows) == [([0, 1, 2], [0, 1, 2, 3, 4])]
    assert sets_of(rows, gaps=0) == [([0, 1, 2], [0, 1, 2])]


def test_a_range_that_no_gene_was_seen_in_is_bridged_but_ends_no_set():
    assert sets_of([".1.3."] * 3) == [([1, 2, 3], [0, 1, 2])]
    assert sets_of(["1..3"] * 3) == []
    assert sets_of(["1..3"] * 3, gaps=2) == [([0, 1, 2, 3], [0, 1, 2])]


def test_no_gene_need_be_seen_in_every_range():
    assert sets_of([".234", "1.34", "12.4", "123."]) == [([0, 1, 2, 3], [0, 1, 2, 3])]


def test_a_gene_that_fits_two_sets_joins_the_larger():
    assert sets_of(["1.3", *["153"] * 4, *["123"] * 3]) == [
        ([0, 1, 2], [0, 1, 2, 3, 4]),
        ([0, 1, 2], [5, 6, 7]),
    ]


@given(st.integers(0, 10**6), st.integers(2, 4), st.integers(2, 4), st.integers(0, 2))
def test_sets_are_sound_and_miss_no_group(seed, least_genes, least_ranges, gaps):
    table = np.random.default_rng(seed).choice([0, 1, APART, NO_IMAGE], (40, 5), p=[0.5, 0.25, 0.1, 0.15])
    found = coexpressed_sets(table, least_genes=least_genes, least_ranges=least_ranges, gaps=gaps)
    for one in found:
        window = table[np.ix_(sorted(one.genes), one.columns)]
        seen = window != NO_IMAGE
        assert len(one.genes) >= least_genes
        assert len(one.columns) >= least_ranges
        assert (window == one.path)[seen].all()
        assert APART not in window
        assert (~seen).sum(axis=1).max() <= gaps
        assert seen.sum(axis=1).min() >= 2
    for first in range(6 - least_ranges):
        columns = set(range(first, first + least_ranges))
        window = table[:, sorted(columns)]
        for path in {tuple(row) for row in window if min(row) >= 0}:
            group = set(np.flatnonzero((window == path).all(axis=1)).tolist())
            missed = [len(group - one.genes) for one in found if columns <= set(one.columns)]
            assert min(missed, default=len(group)) < least_genes
