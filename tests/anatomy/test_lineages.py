import pytest

from flyexpress.anatomy.lineages import LINEAGES, lineage_matrix


@pytest.mark.parametrize(
    ("term", "lineages"),
    [
        ("mesoderm anlage in statu nascendi", ["mesoderm"]),
        ("embryonic/larval somatic muscle", ["mesoderm"]),
        ("Posterior_Endoderm_Primordium", ["midgut"]),
        ("mesectoderm primordium", ["midline"]),
        ("gonadal sheath", []),
        ("pair rule", []),
    ],
)
def test_terms_fall_into_their_tissue(term, lineages):
    assert [name for name, has in zip(LINEAGES, lineage_matrix([term])[0], strict=True) if has] == lineages
