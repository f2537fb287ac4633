import pytest
from hypothesis import given
from hypothesis import strategies as st

from flyexpress.catalog.moments import Span, parse_span
from flyexpress.catalog.spreadsheets import guard, unguard
from flyexpress.catalog.stages import REFINED_STAGES, STAGES, parse_stage, parse_stage_range
from flyexpress.errors import InputError


@pytest.mark.parametrize(
    ("text", "stage"),
    [("5", 5), ("5.0", 5), ("5,0", 5), ("Stage 05", 5), ("st. 10", 10), ("1", 3), ("1-3", 3)],
)
def test_a_stage_is_read_as_meant(text, stage):
    assert parse_stage(text) == stage


@pytest.mark.parametrize("text", ["4-6", "4–6", "stage 4-6", "stage04-06", "Stages 4 to 6", " 4 - 6 "])
def test_a_range_is_read_as_meant(text):
    assert parse_stage_range(text) == "4-6"


@pytest.mark.parametrize("text", ["4-Jun", "Jun-04", "2024-06-04", "04.06.2024", "6/4/24"])
def test_a_range_that_became_a_date_is_never_guessed(text):
    with pytest.raises(InputError, match="a spreadsheet rewrote"):
        parse_stage_range(text)


@pytest.mark.parametrize("text", ["18", "0", "5.5", "five", "-3", "٥"])
def test_other_stages_are_refused(text):
    with pytest.raises(InputError, match="between 1 and 17"):
        parse_stage(text)


@pytest.mark.parametrize(
    ("text", "stages", "moments"),
    [
        ("7", [7], 6),
        ("10E", [10], 3),
        ("10l-B", [10], 1),
        ("9-11", [9, 10, 11], 18),
        ("9L-10E", [9, 10], 6),
        ("1-3", [3], 6),
        ("13-16", [13, 14, 15, 16, 17], 30),
    ],
)
def test_a_filter_covers_its_stages(text, stages, moments):
    span = parse_span(text)
    assert list(span.stages) == stages
    assert span.last - span.first + 1 == moments


@pytest.mark.parametrize(
    ("text", "cause"), [("11-9", "backwards"), ("17E", "no early"), ("x", "such as|9-11")]
)
def test_a_bad_filter_says_why(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_span(text)


ends = st.builds(Span.of, st.sampled_from(STAGES)) | st.builds(
    Span.of, st.sampled_from(REFINED_STAGES), st.booleans(), st.sampled_from([None, 0, 1, 2])
)


@given(ends, ends)
def test_a_span_is_read_back_from_its_name(one, other):
    assert parse_span(str(one.join(other))) == one.join(other)


@given(st.text("'=+-@\tab1", max_size=6))
def test_a_guarded_cell_is_no_formula_and_reads_back(text):
    assert not guard(text).startswith(("=", "+", "-", "@", "\t"))
    assert unguard(guard(text)) == text
