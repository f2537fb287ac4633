"""Simulated genes that share a painted pattern over several ranges, among genes that do not."""

from dataclasses import dataclass

import numpy as np

from staging.simulation import ALONG, DOWN, SimulatedEmbryo, _bump, _photograph
from staging.versions import STAGING
from tests.embryos import write_frames

RANGES = {"4-6": (5, 6), "7-8": (7, 8), "9-10": (9, 10)}  # and the stages that an image may be of
SHAPES = {  # each with its term
    "trunk mesoderm primordium": lambda shift: _bump(DOWN, 0.85, 0.2) * _bump(ALONG, 0.55 + shift, 0.3),
    "procephalic ectoderm primordium": lambda shift: _bump(ALONG, 0.1, 0.13 + shift),
    "hindgut primordium": lambda shift: _bump(ALONG, 0.92, 0.12 + shift),
    "amnioserosa": lambda shift: _bump(DOWN, 0.12, 0.2) * _bump(ALONG, 0.55 + shift, 0.22),
    "yolk nuclei": lambda shift: _bump(np.hypot((ALONG - 0.5 - shift) * 1.8, DOWN - 0.5), 0, 0.22),
}
PLANTED_TERM, *OTHER_TERMS = SHAPES


@dataclass(frozen=True)
class Planted:
    embryos: list  # for tests.embryos.add_images
    genes: list  # the names of those that share a pattern
    others: list


def planted(genes=8, others=16, *, seed=0, without=()):
    """One image for each gene in each of three ranges. `genes` and `others` are counts, or lists of names.

    The planted genes have a ventral band throughout. The others take turns with four more patterns, and
    change companions from range to range. `without` has the pairs of a gene and a range to leave out.
    """
    genes, others = _names(genes, "planted"), _names(others, "other")
    random = np.random.default_rng(seed)
    embryos = []
    for step, (stage_range, stages) in enumerate(RANGES.items()):
        terms = dict.fromkeys(genes, PLANTED_TERM)
        # Rows, columns and diagonals of a square: two of 16 genes meet in one range at most.
        for number, gene in enumerate(others):
            row, column = divmod(number, len(OTHER_TERMS))
            terms[gene] = OTHER_TERMS[(column, row, row + column)[step] % len(OTHER_TERMS)]
        for gene, term in terms.items():
            if (gene, stage_range) not in without:
                embryos.append(painted(gene, int(random.choice(stages)), term, random))
    return Planted(embryos, genes, others)


def painted(gene, stage, term, random):
    """With no term, the embryo is unstained."""
    stain = SHAPES[term](random.uniform(-0.02, 0.02)).astype(np.float32) if term else np.zeros_like(ALONG)
    frame = _photograph(STAGING.shipped.references[stage - 3], stain, random)
    return SimulatedEmbryo(frame, gene, stage, (term,) if term else ())


def write_manifest(folder, embryos):
    """For `flyexpress import images`. Returns the manifest's path."""
    rows = (
        f"{path.name},{embryo.gene},{embryo.stage},lateral,{'|'.join(embryo.terms)}\n"
        for path, embryo in zip(write_frames(folder, embryos), embryos, strict=True)
    )
    (folder / "manifest.csv").write_text("image,gene,stage,view,terms\n" + "".join(rows))
    return folder / "manifest.csv"


def _names(given, prefix):
    return (
        [f"sim-{prefix}-{number + 1}" for number in range(given)] if isinstance(given, int) else list(given)
    )
