"""Maps of a motif's sites along sequences."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clustering.motifs import matrices
from clustering.motifs.dna import Dna
from clustering.motifs.genesets import Conservation, conservation
from clustering.motifs.genome import hits_of
from clustering.motifs.models import Region, Scan, Sequence, Site
from clustering.motifs.scanning import scan
from clustering.motifs.sequences.choice import orthologs_by_gene, sequences_of
from clustering.motifs.sequences.export import turned
from clustering.motifs.sequences.species import REFERENCE, by_distance, species_name

MOST_MAPPED = 300  # regions, which are scanned while their page is made


class Mark(NamedTuple):
    start: int  # 0-based and half-open
    end: int
    reverse: bool
    p_value: float | None


@dataclass
class Track:
    name: str
    length: int
    marks: list[Mark]
    scale: int  # the length that fills the map's width
    note: str = ""

    def turned(self) -> "Track":
        """As the other strand reads."""
        marks = [
            Mark(self.length - end, self.length - start, not back, p) for start, end, back, p in self.marks
        ]
        return Track(self.name, self.length, marks[::-1], self.scale, "turned")


def conservation_in(matrix: matrices.Motif, regions: list[Region]) -> list[Conservation]:
    if not (genes := orthologs_by_gene(sequences_of(regions))):
        return []
    rows = {row.species: row for row in conservation(matrix, genes, reference=REFERENCE) if row.genes}
    return [rows[code] for code in by_distance(rows)]


class SiteMaps:
    """A motif's sites in some regions. `regions` has those with the most sites first."""

    def __init__(self, matrix: matrices.Motif, regions: list[Region]) -> None:
        sequences = list(sequences_of(regions))
        self._marks: dict[int, list[Mark]] = defaultdict(list)
        self._orthologs: dict[int, dict[str, Sequence]] = defaultdict(dict)
        for one in sequences:
            self._orthologs[one.region_id][one.species] = one
        counts: Counter[int] = Counter()
        for hits in scan([matrix], Dna(one.bases for one in sequences)) if sequences else ():
            for index, start, reverse, _, p_value in zip(*(column.tolist() for column in hits), strict=True):
                self._marks[sequences[index].pk].append(Mark(start, start + matrix.width, reverse, p_value))
                counts[sequences[index].region_id] += 1
        present = [region for region in regions if region.pk in self._orthologs]
        self.regions = sorted(present, key=lambda region: -counts[region.pk])

    def tracks(self, region: Region) -> list[Track]:
        """One for each species, all on one strand or in an alignment's columns."""
        orthologs = [self._orthologs[region.pk][code] for code in by_distance(self._orthologs[region.pk])]
        scale = max(len(one.bases) for one in orthologs)
        tracks = [_track(one, self._marks[one.pk], scale) for one in orthologs]
        return [one.turned() if turn else one for one, turn in zip(tracks, turned(orthologs), strict=True)]


def _track(sequence: Sequence, marks: list[Mark], scale: int) -> Track:
    if "-" not in sequence.bases:
        return Track(species_name(sequence.species), sequence.length, marks, scale)
    columns = [column for column, base in enumerate(sequence.bases) if base != "-"]
    aligned = [mark._replace(start=columns[mark.start], end=columns[mark.end - 1] + 1) for mark in marks]
    return Track(species_name(sequence.species), len(sequence.bases), aligned, scale, "aligned")


def file_tracks(sites: list[Site]) -> list[Track]:
    """A track for each name. Of a sequence that is not stored, it ends with the last site."""
    grouped = defaultdict(list)
    for site in sites:
        grouped[site.sequence_name].append(site)
    tracks = []
    for name, (first, *_) in grouped.items():
        placed = [(site.start or 0, site.end, site) for site in grouped[name] if site.end]
        marks = [Mark(start, end, site.strand == "-", site.p_value) for start, end, site in placed]
        stored = first.sequence.length if first.sequence else 0
        note = "" if stored else "not stored" if first.gene else "no gene"
        tracks.append(Track(name, max([stored, *(mark.end for mark in marks)]), marks, 0, note))
    for track in tracks:
        track.scale = max(one.length for one in tracks)
    return tracks


def scan_tracks(stored: Scan, width: int, sequences: list[Sequence]) -> list[Track]:
    hits, scale = hits_of(stored), max((one.length for one in sequences), default=0)
    tracks = []
    for one in sequences:
        first, last = np.searchsorted(hits.sequence, [one.pk, one.pk + 1])
        rows = zip(
            *(column[first:last].tolist() for column in (hits.start, hits.reverse, hits.p_value)), strict=True
        )
        marks = [Mark(start, start + width, reverse, p_value) for start, reverse, p_value in rows]
        tracks.append(Track(one.region.title, one.length, marks, scale))
    return tracks
