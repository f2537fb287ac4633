import numpy as np
import pytest

from clustering.motifs.comparison import nearest_known
from clustering.motifs.matrices import Motif
from tests.motifs.genomes import motif_of


def random_motifs(rng, count):
    return [Motif(str(i), rng.dirichlet([0.25] * 4, rng.integers(6, 14))) for i in range(count)]


@pytest.mark.parametrize(
    ("word", "offset", "reverse"), [("CAGGTAGC", 2, False), ("GCTACCTG", 1, True), ("GGTTCAGGTA", -2, False)]
)
def test_a_match_gives_its_offset_and_strand(word, offset, reverse):
    known = [*random_motifs(np.random.default_rng(0), 30), motif_of("TTCAGGTAGCA")]
    best, second, _ = nearest_known(motif_of(word), known)
    assert (best.index, best.offset, best.reverse, best.similarity) == (30, offset, reverse, 1)
    assert best.significant
    assert not second.significant


def test_p_values_of_unrelated_motifs_are_calibrated():
    rng = np.random.default_rng(1)
    known = random_motifs(rng, 50)
    p = np.array(
        [m.p_value for query in random_motifs(rng, 40) for m in nearest_known(query, known, limit=50)]
    )
    assert 0.03 < (p <= 0.05).mean() < 0.06


def test_a_library_of_one_or_none_and_a_very_wide_query():
    zelda = motif_of("CAGGTAG")
    wide = Motif("wide", np.vstack([np.ones((200, 4)), zelda.probabilities, np.ones((50, 4))]))
    assert nearest_known(zelda, []) == []
    assert nearest_known(zelda, [zelda])[0].significant
    assert nearest_known(wide, [zelda])[0].offset == -200
