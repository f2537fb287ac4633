"""What the clustering benchmarks share: the genes of staged.csv in each range, as a run would see them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.anatomy_data import examples
from clustering import spaces
from clustering.means import Floats, Grouping, Integers
from flyexpress.anatomy.labels import is_spatial
from flyexpress.catalog.stages import StageRange, View
from flyexpress.imaging.stain import extract_stain
from search.blobs import fit_blobs
from search.eigen import SHIPPED, EigenBases
from staging.stager import SHIPPED as SHIPPED_STAGER
from staging.stager import Stager


@dataclass(frozen=True)
class Genes:
    """Those whose pixels show a pattern. No term has a part in choosing or describing them."""

    stage_range: StageRange
    profiles: Floats  # eigen-profiles of their patterns
    blobs: Floats
    image_points: Floats
    terms: list[set[str]]  # spatial ones, in this range
    folds: Integers


def genes_by_range(embryos: Path) -> Iterator[Genes]:
    """From range 4-6 on: before it, nearly every gene is ubiquitous."""
    bases, references = EigenBases.load(SHIPPED), list(Stager.load(SHIPPED_STAGER).references)
    lateral = [each for each in examples(embryos / "staged.csv") if each.gene and each.view is View.LATERAL]
    for stage_range in list(StageRange)[1:]:
        rows = [each for each in lateral if each.stage in stage_range.stages]
        stains, keys = [extract_stain(each.frame) for each in rows], [stage_range.value] * len(rows)
        names, gene_of_row = np.unique([each.gene for each in rows], return_inverse=True)
        grouping = Grouping.of(gene_of_row, np.array([stain.expression.value for stain in stains]))
        terms: dict[str, set[str]] = {name: set() for name in names}
        for each in rows:
            if each.stage_range is stage_range:
                terms[each.gene].update(filter(is_spatial, each.terms))
        folds = {each.gene: each.fold for each in rows}
        of_images = grouping.means(bases.image_profiles([each.frame for each in rows], keys))
        yield Genes(
            stage_range=stage_range,
            profiles=grouping.means(bases.pattern_profiles(stains, keys)),
            blobs=grouping.means(spaces.blob_vectors(fit_blobs(stains, weighted=True))),
            image_points=spaces.image_points(
                of_images, spaces.average_embryos(bases, references, stage_range)
            ),
            terms=[terms[name] for name in names[grouping.genes]],
            folds=np.array([folds[name] for name in names[grouping.genes]]),
        )
