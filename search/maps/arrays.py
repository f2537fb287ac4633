"""Maps as NumPy files."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.models import Gene
from search.maps import packing, tally
from search.maps.films import Still
from search.maps.models import Map
from search.maps.selections import Selection


def film_arrays(selection: Selection, stills: Sequence[Still]) -> bytes:
    """An `.npz` with a row for each map."""
    totals = {
        name: [getattr(still.map, name) for still in stills] for name in ("genes", "images", "simulated")
    }
    return _npz(
        periods=[still.period.id for still in stills],
        counts=[still.counts for still in stills],
        description=selection.description,
        **totals,
    )


def gene_arrays(selection: Selection, found: Map) -> bytes:
    """An `.npz` with a row for each gene of one map, whose masks sum to its counts."""
    ids, images = np.unique(packing.unpack(found.members, packing.MEMBERS)[:, 0], return_counts=True)
    genes = Gene.objects.filter(pk__in=any_of(ids.tolist(), "bigint")).order_by()
    names = {pk: (symbol, fbgn) for pk, symbol, fbgn in genes.values_list("pk", "symbol", "fbgn")}
    symbols, fbgns = np.array([names.get(pk, ("", "")) for pk in ids.tolist()], str).reshape(-1, 2).T
    return _npz(
        period=found.period,
        symbols=symbols,
        fbgns=fbgns,
        images=images,
        masks=tally.unpack(packing.unpack(found.gene_masks, packing.GENE_MASKS)),
        simulated=found.simulated,
        description=selection.description,
    )


def _npz(**arrays: Any) -> bytes:
    encoded = io.BytesIO()
    np.savez_compressed(encoded, **arrays)
    return encoded.getvalue()
