"""The path from clusters to motifs on real data, and the speed of its steps with storage included.

    FLYEXPRESS_HOME=FOLDER python -m benchmarks.motif_path DATA [speed] [path]

What the folder lacks is imported first. DATA also needs `sequences/` and `motifs/`.
"""

import gzip
import io
import sys
import time
from pathlib import Path

from benchmarks.product import setup

setup()

import numpy as np
from Bio import SeqIO
from Bio.motifs.matrix import PositionSpecificScoringMatrix
from django.db.models import Sum
from django.db.models.functions import Length

from clustering.motifs import checks, finding, genome
from clustering.motifs.dna import Dna
from clustering.motifs.importer import import_motifs
from clustering.motifs.models import MotifSet, Scan, Sequence
from clustering.motifs.sequences.choice import choose, of_cluster
from clustering.motifs.sequences.importer import Options, import_sequences
from clustering.runs import new_run, run_now
from flyexpress.catalog.importers import genes
from flyexpress.catalog.importers.annotations import import_annotations
from flyexpress.catalog.importers.images import import_path
from flyexpress.catalog.models import Gene, Image
from flyexpress.catalog.tables import read_files
from flyexpress.errors import InputError
from flyexpress.site.motifs import check_row, enrichment_rows, named

SAMPLED = 6  # motifs that Biopython scans for; its time for all of them is scaled from these
LEVEL = 0.05


def load(data: Path) -> None:
    if not Gene.objects.of_flybase().exists():
        genes.import_genes(read_files([data / "genes"], marks=genes.FILE_MARKS))
    start = time.perf_counter()
    report = import_sequences(read_files([data / "sequences"], marks=[".fa", "sets"]), Options())
    print(f"Sequences imported in {time.perf_counter() - start:.1f} s: {dict(+report.counts)}")
    ((name, content),) = read_files([data / "motifs"], marks=[".jaspar"])
    import_motifs(content, name)


def speed(data: Path) -> None:
    known = finding.known_motifs()
    Scan.objects.filter(motif__in=known).delete()
    start, cpu = time.perf_counter(), time.process_time()
    scans = genome.scan_genome(known)
    ours, cpu = time.perf_counter() - start, time.process_time() - cpu
    size = Scan.objects.filter(motif__in=known).aggregate(
        size=Sum(Length("packed_hits") + Length("packed_ranking"))
    )["size"]
    print(
        f"{len(known)} motifs over {scans[0].regions:,} regions, ranked and stored: {ours:.1f} s "
        f"({cpu:.1f} s of CPU), {sum(scan.hits for scan in scans):,} hits in {size / 1e6:.0f} MB"
    )

    text = gzip.decompress((data / "sequences/dmel_upstream2000.fa.gz").read_bytes()).decode()
    records = {record.id: str(record.seq) for record in SeqIO.parse(io.StringIO(text), "fasta")}
    names = dict(Sequence.objects.of_genome().values_list("pk", "region__name"))
    background, joined = Dna(records.values()).composition, "N".join(records.values())
    offsets = dict(zip(records, np.cumsum([0, *(len(one) + 1 for one in records.values())]), strict=False))
    theirs, same, either = 0.0, 0, 0
    for motif in known[:: len(known) // SAMPLED][:SAMPLED]:
        hits = genome.hits_of(Scan.objects.get(motif=motif))
        places = (offsets[names[pk]] + at for pk, at in zip(hits.sequence, hits.start, strict=True))
        stored = set(zip(places, hits.reverse, strict=True))
        scores = dict(zip("ACGT", motif.matrix.log_odds(background).T.tolist(), strict=True))
        matrix = PositionSpecificScoringMatrix("ACGT", scores)
        start = time.perf_counter()
        found = list(matrix.search(joined, float(hits.score.min()) - 1e-5))
        theirs += time.perf_counter() - start
        expected = {(at % len(joined), at < 0) for at, _ in found}
        same, either = same + len(stored & expected), either + len(stored | expected)
    print(f"Biopython, scanning alone: {theirs / SAMPLED * len(known):.0f} s, scaled from {SAMPLED} motifs")
    print(f"Of the {either:,} hits that either has for those, both have {same:,}", flush=True)


def follow(place: MotifSet, ranges: tuple[str, ...] = ()) -> tuple[int, int, list[float]]:
    """Print a set's new and known motifs with their checks. Gives how many of each, and the p-values."""
    found = finding.discover_motifs(place)
    enriched = [one for one in finding.enrich_known(place) if one.corrected < LEVEL]
    lines = [
        f"new {one.motif} (like {one.factor or 'none'}), p {one.motif.p_value:.1g}" for one in named(found)
    ]
    lines += [f"known {row['factor']}, p {row['corrected']:.1g}" for row in enrichment_rows(enriched[:1])]
    p_values = []
    for motif, line in zip([*found, *(one.known for one in enriched[:1])], lines, strict=True):
        rows = map(check_row, checks.check_scans(genome.scan_genome([motif]), place, ranges=ranges))
        tested = [row for row in rows if row["p_value"]]
        p_values += [row["p_value"] for row in tested]
        verdicts = (f"{row['measure']} p {row['p_value']} among {row['candidates']}" for row in tested)
        print(f"  {place} ({place.regions.count()}): {line}; {', '.join(verdicts)}", flush=True)
    return len(found), len(enriched), p_values


def path(data: Path) -> None:
    if not Image.objects.exists():
        import_path(data / "embryos/staged.csv", collection="", public=True)
        ((name, content),) = read_files([data / "bdgp"], marks=["insitu_annot"])
        import_annotations(content, name, public=True)
    print("The enhancers of blastoderm.mapping1, checked at stages 4-6:")
    follow(finding.set_for(choose(set_name="blastoderm.mapping1", viewer=None)), ("4-6",))

    print("The upstream regions of every cluster and set of a default run:")
    run_now(run := new_run({}, user=None))
    outcomes = []
    for cluster in run.clusters.all():
        try:
            outcomes.append(follow(finding.set_for(of_cluster(cluster))))
        except InputError as error:
            print(f"  {cluster}: {error}")
    p_values = np.array([p_value for *_, tested in outcomes for p_value in tested])
    print(
        f"Of {len(outcomes)} groups, {sum(new > 0 for new, _, _ in outcomes)} have a new motif and "
        f"{sum(known > 0 for _, known, _ in outcomes)} an enriched known one; chance allows "
        f"{LEVEL * len(outcomes):.1f} of each. Of {len(p_values)} checks, {(p_values < LEVEL).sum()} have "
        f"p < {LEVEL}, and {(p_values < LEVEL / max(len(p_values), 1)).sum()} after Bonferroni's correction."
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    load(folder)
    for part in (speed, path):
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            part(folder)
