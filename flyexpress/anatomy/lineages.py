"""Tissues that keep their identity while BDGP's name for them changes from one stage range to the next.

The mesoderm is an anlage at stage 5, a primordium at stage 9 and muscle at stage 14. Since it looks much
the same in neighbouring ranges, what is learned of it in one helps in the others.
"""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

LINEAGES = {
    "mesoderm": r"mesoderm|muscle",
    "midgut": r"endoderm|midgut",
    "foregut": r"foregut",
    "hindgut": r"hindgut",
    "ventral epidermis": r"ventral (ectoderm|epidermis)",
    "dorsal epidermis": r"dorsal (ectoderm|epidermis)",
    "brain": r"procephalic|brain",
    "nerve cord": r"(ventral nerve|lateral) cord|central nervous",
    "midline": r"mesectoderm|midline",
    "visual system": r"visual|optic lobe",
    "amnioserosa": r"amnioserosa",
    "yolk": r"yolk",
    "germ line": r"pole (cell|plasm)|germ cell|gonad\b",
}


def lineage_matrix(terms: Sequence[str]) -> NDArray[np.bool_]:
    """(terms, lineages). A term of no known lineage is learned from its own range alone."""
    names = [term.replace("_", " ").casefold() for term in terms]
    found = [bool(re.search(pattern, name)) for name in names for pattern in LINEAGES.values()]
    return np.array(found, bool).reshape(len(terms), len(LINEAGES))
