import pytest

from flyexpress.anatomy.labels import RANGES, Example, is_spatial, spatial_terms, term_matrix
from flyexpress.catalog.stages import StageRange


def example(stage=None, stage_range=None, terms=()):
    return Example(None, stage, stage_range, terms, "group")


@pytest.mark.parametrize(
    "term",
    ["no staining", "No_Staining", "maternal", "subset", "faint ubiquitous", "flag_for_volker", "need x", ""],
)
def test_words_that_name_no_place_are_not_spatial(term):
    assert not is_spatial(term)


def test_the_curated_range_wins_over_the_stage():
    assert RANGES[example(8, StageRange.R9_10).range_index] is StageRange.R9_10
    assert RANGES[example(17).range_index] is StageRange.R13_16


def test_an_example_needs_terms_and_a_time_to_be_labelled():
    assert example(5, terms=("no staining",)).labelled
    assert not example(5).labelled
    assert not example(terms=("yolk",)).labelled


def test_the_matrix_has_a_column_for_each_spatial_term():
    examples = [example(terms=("yolk", "ubiquitous", "yolk")), example(), example(terms=("yolk", "gap"))]
    terms = spatial_terms(examples)
    assert terms == ["gap", "yolk"]
    assert term_matrix(examples, terms).tolist() == [[False, True], [False, False], [True, True]]
