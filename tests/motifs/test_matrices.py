import io

import numpy as np
import pytest
from Bio import motifs as biopython

from clustering.motifs.formats import read_motif_file
from clustering.motifs.matrices import Motif, write_meme
from flyexpress.errors import InputError

COUNTS = [[8, 0, 0, 0], [0, 4, 4, 0], [2, 2, 2, 2], [0, 0, 2, 6]]
MOTIF = Motif.from_counts("first one", COUNTS, "Su(H)")


def test_counts_become_probabilities_and_letters():
    assert MOTIF.probabilities[3].tolist() == [0, 0, 0.25, 0.75]
    assert (MOTIF.site_count, MOTIF.consensus, MOTIF.degenerate_consensus) == (8, "ACAT", "ASNT")
    assert MOTIF.reverse_complement().degenerate_consensus == "ANST"


def test_a_logo_stacks_letters_up_to_the_information():
    assert MOTIF.information == pytest.approx([2, 1, 0, 1.1887], abs=1e-4)
    fixed, _, blank, uneven = MOTIF.logo()
    assert (fixed, blank) == ([("A", 0, 2)], [])
    assert [letter.base for letter in uneven] == ["G", "T"]
    assert uneven[1][1:] == pytest.approx((1.1887 / 4, 1.1887 * 3 / 4), abs=1e-4)


def test_log_odds_are_those_of_biopython():
    background = dict(zip("ACGT", (0.3, 0.2, 0.2, 0.3), strict=True))
    counts = biopython.Motif(counts=dict(zip("ACGT", np.transpose(COUNTS).tolist(), strict=True))).counts
    theirs = counts.normalize({base: 0.1 * share for base, share in background.items()}).log_odds(background)
    assert np.allclose(MOTIF.log_odds(np.array([*background.values()])).T, [theirs[base] for base in "ACGT"])


def test_an_export_reads_back_here_and_in_biopython():
    text = write_meme([MOTIF, Motif("second", np.eye(4), e_value=3e-40)])
    first, second = read_motif_file(text.encode(), "export.meme").motifs
    assert (first.name, first.factor, first.site_count, first.e_value) == ("first_one", "Su(H)", 8, None)
    assert (second.consensus, second.e_value) == ("ACGT", 3e-40)
    theirs = biopython.parse(io.StringIO(text), "minimal")[0]
    assert np.transpose([theirs.counts[base] for base in "ACGT"]).tolist() == COUNTS


@pytest.mark.parametrize(
    "rows", [[], [[1, 1, 1]], [[1, -1, 1, 1]], [[np.nan] * 4], [[0] * 4], [[1] * 4] * 301]
)
def test_an_impossible_matrix_is_refused(rows):
    with pytest.raises(InputError, match='motif "bad"'):
        Motif("bad", rows)
