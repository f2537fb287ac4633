"""JASPAR's insect motifs over every upstream region, beside Biopython and memelite's FIMO.

    pip install memelite && python -m benchmarks.motif_scan DATA [--every 10]

Biopython scans every tenth motif, and its time is scaled up. memelite is timed on its second call, after it
has compiled, and on sequences already in its one-hot form. Storage is not timed here.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from clustering.motifs.abundance import rank_by_abundance
from clustering.motifs.dna import Dna
from clustering.motifs.matrices import Motif
from clustering.motifs.scanning import P_VALUE, Hits, scan
from clustering.motifs.thresholds import threshold
from tests.motifs import genomes

Result = TypeVar("Result")


def timed(label: str, work: Callable[[], Result], scale: float = 1) -> Result:
    start, cpu = time.perf_counter(), time.process_time()
    result = work()
    seconds, cpu = (time.perf_counter() - start) * scale, (time.process_time() - cpu) * scale
    print(f"{label}: {seconds:.2f} s ({cpu:.2f} s of CPU)", flush=True)
    return result


def biopython(motifs: list[Motif], texts: list[str], found: list[Hits], every: int) -> None:
    """It is given all the sequences as one, which is its quickest way."""
    dna, joined, some = Dna(texts), ["N".join(texts)], motifs[::every]
    limits = [threshold(motif, dna.composition, P_VALUE) for motif in some]
    theirs = timed(
        "Biopython",
        lambda: [
            genomes.biopython_hits(motif, joined, dna.composition, least)
            for motif, least in zip(some, limits, strict=True)
        ],
        scale=len(motifs) / len(some),
    )
    shared = differing = 0
    for hits, other in zip(found[::every], theirs, strict=True):
        starts = dna.offsets[hits.sequence] + hits.start
        ours = {(0, *place) for place in zip(starts.tolist(), hits.reverse.tolist(), strict=True)}
        shared += len(ours & other.keys())
        differing += len(ours ^ other.keys())
    print(f"{len(some)} motifs: {shared:,} hits are Biopython's too, and {differing} differ")


def memelite(motifs: list[Motif], texts: list[str]) -> None:
    try:
        from memelite import fimo
    except ImportError:
        print("memelite is not installed")
        return
    longest = max(map(len, texts))
    bases = Dna(text.ljust(longest, "N") for text in texts).bases.reshape(len(texts), 1, -1)[..., :-1]
    one_hot = (bases == np.arange(4)[:, None]).astype(np.int8)
    matrices = {motif.name: motif.probabilities.T.copy() for motif in motifs}
    fimo(dict([*matrices.items()][:1]), one_hot[:2], threshold=P_VALUE)
    tables = timed("memelite", lambda: fimo(matrices, one_hot, threshold=P_VALUE))
    print(f"{sum(map(len, tables)):,} hits, against its uniform background")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=10, help="of the motifs, for Biopython")
    options = parser.parse_args()
    motifs, texts = genomes.known_motifs(options.data), genomes.upstream_regions(options.data)
    timed("one motif, from text", lambda: list(scan(motifs[:1], Dna(texts))))
    found = timed(
        f"{len(motifs)} motifs, {len(texts):,} regions, from text", lambda: list(scan(motifs, Dna(texts)))
    )
    print(f"{sum(len(hits.start) for hits in found):,} hits")
    dna = Dna(texts)
    timed(
        "ranking for each",
        lambda: [rank_by_abundance(*pair, dna) for pair in zip(motifs, found, strict=True)],
    )
    memelite(motifs, texts)
    biopython(motifs, texts, found, options.every)


if __name__ == "__main__":
    main()
