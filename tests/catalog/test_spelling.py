import pytest
from hypothesis import given
from hypothesis import strategies as st

from flyexpress.catalog.spelling import check_name, gene_key, plain_name, symbols_before_date, term_key
from flyexpress.errors import InputError


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("βTub", "betaTub"),
        ("&bgr;Tub", "betaTub"),
        ("&beta;Tub", "betaTub"),
        ("G protein &bgr", "G protein beta"),
        ("&Dgr;2-3", "Delta2-3"),
        ("Δ2–3", "Delta2-3"),
        ("β′COP", "beta'COP"),
        (" Dmel\\sna\u200b ", "sna"),
        ("ＣＧ３９５６", "CG3956"),
        ("R&D", "R&D"),
    ],
)
def test_spellings_of_one_name(written, plain):
    assert plain_name(written) == plain


def test_underscores_part_the_words_of_a_term_but_not_of_a_gene():
    assert term_key("Pair_rule") == term_key("pair  rule")
    assert gene_key("a_b") != gene_key("a b")


@pytest.mark.parametrize(
    "date", ["2-Sep", "Sep-02", "02.Sep", "2-Sep-24", "2024-09-02", "9/2/2024", "02.09.2024"]
)
def test_a_date_suggests_the_symbol_it_was(date):
    assert "sep2" in symbols_before_date(date)


@pytest.mark.parametrize("name", ["Sep2", "septin-2", "Marf-1", "1.28", "14-3-3zeta", "14-3-3", "128up"])
def test_a_symbol_is_not_a_date(name):
    assert symbols_before_date(name) is None


@pytest.mark.parametrize("name", ["x" * 201, "a\0b", "\x1b[32msna", "\ud800", " ", "\u200b"])
def test_what_cannot_be_stored_is_refused(name):
    with pytest.raises(InputError):
        check_name("the gene", name)


@given(st.text(st.characters()) | st.text("&;bgrſİıK01-/. sepSEP\0"))
def test_any_text_has_a_key_that_postgres_can_hold(text):
    assert b"\0" not in gene_key(text).encode()
    symbols_before_date(text)
