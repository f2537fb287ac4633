"""Storing a motif tool's file, and finding the genes and sequences that its sites lie in."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db.models import F, Max, Q

from clustering.models import Cluster
from clustering.motifs import formats, matrices, models
from clustering.motifs.models import Enrichment, Motif, MotifSet, Region, Resemblance, Site, region_handle
from clustering.motifs.sequences.export import turned
from clustering.motifs.sequences.fasta import Kind
from clustering.motifs.sequences.headers import gene_in_name, is_place_or_number, split_species
from clustering.motifs.sequences.species import PENG_SPECIES, REFERENCE
from clustering.motifs.sequences.storing import some_of
from clustering.motifs.sequences.strands import reverse_complement
from flyexpress.catalog.bulk import any_of, insert_new, sole_writer
from flyexpress.catalog.resolver import resolve
from flyexpress.catalog.spelling import check_name, plain_name
from flyexpress.catalog.storage import sha256
from flyexpress.catalog.tables import unpack
from flyexpress.errors import InputError

LONGEST_NAME = 300
LAST_POSITION = 2**62
FEWEST_OF_LIBRARY = 10  # motifs
SITE_FIELDS = [
    *("motif", "sequence_name", "sequence", "gene", "start", "end", "strand"),
    *("score", "p_value", "q_value", "text"),
]


@dataclass(frozen=True)
class Imported:
    set: MotifSet
    kept: bool  # false in a dry run
    file: str
    added: bool  # false where the same file was there already
    motifs: int
    hits: int
    unmatched: list[str]  # the sequence names that match no gene
    notes: list[str]
    lent: int  # motifs that got a matrix from a namesake

    def summary(self) -> dict[str, Any]:
        stored = {
            "format": self.set.format,
            "set": self.set.pk if self.kept else None,
            "kind": self.set.origin,
        }
        counts = {"motifs": self.motifs, "hits": self.hits, "unmatched": self.unmatched}
        return {"file": self.file, **stored, **counts, "added": self.added, "notes": self.notes}


def import_motifs(
    data: bytes,
    name: str,
    *,
    cluster: Cluster | None = None,
    known: bool | None = None,
    species: Sequence[str] = PENG_SPECIES,
    user: User | None = None,
    dry_run: bool = False,
) -> Imported:
    """Store the whole file, or raise InputError and store nothing.

    `known` makes it a library that names other motifs. By default a database's file with no cluster is one.
    `species` are those that PhyME numbers from 0.
    """
    data = unpack(data, name)
    read = formats.read_motif_file(data, name)
    _check(read, name)
    if known and cluster:
        raise InputError("a library of known motifs belongs to no cluster. Leave out one of the two")
    library = not cluster and _is_database(read)
    origin = MotifSet.Origin.LIBRARY if (library if known is None else known) else MotifSet.Origin.FILE
    with sole_writer(dry_run=dry_run):
        stored, added = MotifSet.objects.get_or_create(
            cluster=cluster,
            digest=sha256(data.replace(b"\r\n", b"\n")),
            defaults={"name": plain_name(name)[:255], "origin": origin, "format": read.format, "user": user},
        )
        if added:
            Motif.objects.bulk_create(_motifs(read, stored))
        # Genes and sequences may have come since the last time, so the sites are always placed anew.
        ids = dict(stored.motifs.values_list("name", "pk"))
        places = _Places(read.sites, species)
        rows = [(ids[site.motif], *places.locate(site)) for site in read.sites]
        sites = Site.objects.filter(motif__set=stored)
        if added or rows != list(sites.values_list(*SITE_FIELDS)):
            sites.delete()
            insert_new(Site, SITE_FIELDS, rows)
            stored.regions.set(places.regions)
        stored.origin = stored.origin if known is None else origin
        if stored.origin != MotifSet.Origin.LIBRARY:  # it may have been one until now
            for model in (Resemblance, Enrichment):
                model.objects.filter(known__set=stored).delete()
        stored.notes = read.notes + places.notes()
        stored.save(update_fields=["origin", "notes"])
        lent = _lend_matrices(stored, {one.name: one.width for one in read.mentions})
        bare = list(stored.motifs.filter(probabilities=[]).values_list("name", flat=True))
    notes = list(stored.notes)
    if known is None and not (cluster or read.sites or read.mentions):
        notes.append(_decision(stored))
    if lent:
        notes.append(f"{lent:,} of the motifs that FIMO or MAST only named got a matrix.")
    if bare:
        notes.append(f"No matrix is stored for {some_of(bare)}. Import their library.")
    counts = read.motif_count, len(rows)
    return Imported(stored, not dry_run, name, added, *counts, places.unmatched, notes, lent)


def _is_database(read: formats.MotifFile) -> bool:
    """A finder's output has sites or E-values, and a lab's own matrices are few or plain."""
    if read.sites or read.mentions or any(motif.e_value for motif in read.motifs):
        return False
    if read.format in ("JASPAR", "MEME minimal") and len(read.motifs) >= FEWEST_OF_LIBRARY:
        return True
    return bool(read.motifs) and all(re.fullmatch(r"MA\d{4}(\.\d+)?", one.name) for one in read.motifs)


def _decision(stored: MotifSet) -> str:
    if stored.origin == MotifSet.Origin.LIBRARY:
        return "Taken as a public library that names other motifs. To undo that, import it with --not-known."
    return "Taken as your own motifs: public, but naming no others. For a library, import it with --known."


def matrix_fields(motif: matrices.Motif) -> dict[str, Any]:
    return {
        "probabilities": motif.probabilities.ravel().tolist(),
        "site_count": motif.site_count,
        "e_value": motif.e_value,
    }


def _check(read: formats.MotifFile, name: str) -> None:
    named: list[matrices.Motif | formats.Mention] = [*read.motifs, *read.mentions]
    try:
        for motif in named:
            check_name("a motif's name", motif.name, LONGEST_NAME)
            check_name("a motif's second name", motif.factor or motif.name, LONGEST_NAME)
        for sequence in {site.sequence for site in read.sites}:
            check_name("a sequence's name", f">{sequence}", 10 * LONGEST_NAME)
        for site in read.sites:
            if site.end is not None and not 0 <= (site.start or 0) < site.end < LAST_POSITION:
                raise InputError(f'a site in "{site.sequence}" has the impossible end {site.end}')
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _motifs(read: formats.MotifFile, stored: MotifSet) -> list[Motif]:
    return [
        *(Motif(set=stored, name=one.name, factor=one.factor, **matrix_fields(one)) for one in read.motifs),
        *(Motif(set=stored, name=one.name, factor=one.factor) for one in read.mentions),
    ]


def _lend_matrices(stored: MotifSet, widths: dict[str, int | None]) -> int:
    """A scanner's file only names its motifs. Their matrices may be among the cluster's, or be known.

    A library lends to every file that came before it.
    """
    bare, near = Motif.objects.filter(probabilities=[]), Q(set__origin=MotifSet.Origin.LIBRARY)
    if stored.origin != MotifSet.Origin.LIBRARY:
        bare = bare.filter(set=stored)
    if stored.cluster:
        near |= Q(set__cluster=stored.cluster)
    namesakes = Motif.objects.with_matrix().filter(near, name__in=bare.values("name"))
    latest = {motif.name: motif.matrix for motif in namesakes.order_by("pk") if not motif.name.isdecimal()}
    borrowers = bare.filter(name__in=any_of(latest)).annotate(span=Max(F("sites__end") - F("sites__start")))
    lent = 0
    for pk, name, span in borrowers.values_list("pk", "name", "span"):
        if (matrix := latest[name]) and (widths.get(name) or span) in (None, matrix.width):
            lent += Motif.objects.filter(pk=pk).update(**matrix_fields(matrix))
    return lent


class _Places:
    """The gene and the stored sequence that each of a file's sequence names stands for."""

    def __init__(self, sites: list[formats.Site], numbered: Sequence[str]) -> None:
        self.numbered = dict(zip(map(str, range(len(numbered))), numbered, strict=True))
        self.elsewhere: dict[str, None] = {}  # names whose sites are not in the bases stored under them
        self.regions: set[int] = set()
        self.parts = {
            name: split_species(re.sub(r"\.(fa|fna|fasta)$", "", name))
            for name in dict.fromkeys(site.sequence for site in sites)
        }
        self.gene_of, self.region_of = self._resolve({stem for stem, _ in self.parts.values()})
        self.unmatched = [name for name, (stem, _) in self.parts.items() if not self.gene_of.get(stem)]
        self.sequences: dict[int, dict[str, models.Sequence]] = defaultdict(dict)
        for one in models.Sequence.objects.filter(region__in=any_of(self.region_of.values(), "bigint")):
            self.sequences[one.region_id][one.species] = one

    @staticmethod
    def _resolve(stems: set[str]) -> tuple[dict[str, int | None], dict[str, int]]:
        genes: dict[str, int | None] = {}
        regions, upstream = {}, {}
        stored = Region.objects.order_by("kind", "-pk").values_list("pk", "name", "kind", "label__gene")
        for pk, name, kind, gene in stored if stems else ():
            for stem in stems & {name, region_handle(pk, name)}:
                regions[stem], genes[stem] = pk, gene
            if kind == Kind.UPSTREAM:
                upstream[gene] = pk
        left = [stem for stem in stems - regions.keys() if not is_place_or_number(stem)]
        guesses = resolve([gene_in_name(stem) for stem in left])
        for stem, whole, part in zip(left, resolve(left), guesses, strict=True):
            found = whole.gene or part.gene
            genes[stem] = found.pk if found else None
            if whole.gene and whole.gene.pk in upstream:
                regions[stem] = upstream[whole.gene.pk]
        return genes, regions

    def locate(self, site: formats.Site) -> tuple[object, ...]:
        """The values of SITE_FIELDS after the motif."""
        stem, named = self.parts[site.sequence]
        species = self.numbered.get(site.species) if site.species else named or REFERENCE
        orthologs = self.sequences[self.region_of.get(stem, 0)]
        sequence = orthologs.get(species or "")
        if sequence:
            readings = [site]
            if site.species and (first := orthologs.get(self.numbered["0"])) and turned([first, sequence])[1]:
                readings.insert(0, _on_other_strand(site, sequence.length))  # as it was exported for PhyME
            if fitting := next((reading for reading in readings if _lies_in(reading, sequence)), None):
                site = fitting
                self.regions.add(sequence.region_id)
            else:
                self.elsewhere[site.sequence], sequence = None, None
        name = f"SPECIES_{site.species}_{site.sequence}" if site.species else site.sequence
        where = (name, sequence and sequence.pk, self.gene_of.get(stem), site.start, site.end, site.strand)
        return *where, site.score, site.p_value, site.q_value, site.text

    def notes(self) -> list[str]:
        unmatched = f"Kept, although no gene matches: {some_of(self.unmatched)}."
        elsewhere = f"Kept, although the sites are not in the bases stored for {some_of(self.elsewhere)}."
        return [unmatched] * bool(self.unmatched) + [elsewhere] * bool(self.elsewhere)


def _on_other_strand(site: formats.Site, length: int) -> formats.Site:
    site = site._replace(strand="+" if site.strand == "-" else "-")
    if site.start is None or site.end is None:
        return site
    return site._replace(start=length - site.end, end=length - site.start)


def _lies_in(site: formats.Site, sequence: models.Sequence) -> bool:
    """A file may have been made from other bases under the same name."""
    if site.start is None or site.end is None:
        return True
    if site.start < 0 or site.end > sequence.length:
        return False
    bases = sequence.ungapped[site.start : site.end]
    return site.text in ("", reverse_complement(bases) if site.strand == "-" else bases)
