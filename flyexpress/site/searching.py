"""What pages and REST share around a query: reshaping it, and its terms' evidence."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flyexpress.anatomy.versions import ANATOMY
from search.bits import unpack_mask
from search.options import parse_switch
from search.queries import Query, Source


def reshaped(query: Query, given: Mapping[str, Any]) -> Query:
    """The query's complement, or one region of it, if either is asked for."""
    if parse_switch("complement", given.get("complement")):
        query = query.complement()
    region = unpack_mask("region", str(given.get("region") or ""))
    return query.within(region) if region.any() else query


def evidence_for(
    names: list[str], source: Source | None, stages: tuple[int, ...]
) -> dict[str, NDArray[np.float32]]:
    """Where in the embryo the evidence for each term lies, for those that the model in use knows."""
    annotator = ANATOMY.active()
    names = [name for name in names if name in annotator.terms]
    if not (names and source):
        return {}
    return dict(zip(names, annotator.evidence(source.frame(), source.stain(), stages, names), strict=True))
