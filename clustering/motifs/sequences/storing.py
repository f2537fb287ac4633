"""Storing regions with their sequences, and the sets that they form."""

from collections.abc import Iterable
from math import inf

from clustering.motifs import models
from clustering.motifs.models import Region, RegionSet
from clustering.motifs.sequences import fasta, headers
from clustering.motifs.sequences.fasta import Kind, Record
from clustering.motifs.sequences.species import REFERENCE
from flyexpress.catalog import genes
from flyexpress.catalog.bulk import any_of, insert_new
from flyexpress.catalog.models import Gene, GeneLabel
from flyexpress.catalog.reports import Report
from flyexpress.catalog.resolver import resolve_spellings
from flyexpress.catalog.spelling import check_name, gene_key, plain_name
from flyexpress.catalog.tables import Row, parse_rows, read_table
from flyexpress.errors import InputError

SET_COLUMNS = {"set": ["group"], "region": ["crm", "enhancer", "sequence", "gene", "name"]}
SUSPECT = 10  # times the reference's length, for an ortholog
MOST_NAMED = 8  # in one message


def some_of(names: Iterable[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def store_records(name: str, records: list[Record], report: Report, *, replace: bool) -> None:
    if empty := [f"{one.name} in {one.species}" for one in records if not one.bases.strip("-N")]:
        report.note(name, f"left out, having no bases: {some_of(empty)}")
    records = [record for record in records if record.bases.strip("-N")]
    longest = {one.name: SUSPECT * len(one.bases) for one in records if one.species == REFERENCE}
    if long := [
        f"{one.name} in {one.species}" for one in records if len(one.bases) > longest.get(one.name, inf)
    ]:
        report.note(
            name, f"over {SUSPECT} times as long as in {REFERENCE}, so perhaps misplaced: {some_of(long)}"
        )
    regions = _regions_for(name, records, report)
    stored = {
        (region, species): (pk, bases, contig)
        for pk, region, species, bases, contig in models.Sequence.objects.filter(
            region__in=any_of(set(regions.values()), "bigint")
        ).values_list("pk", "region", "species", "bases", "contig")
    }
    rows, differing, placed = [], {}, []
    for record in records:
        region = regions[record.name, record.kind]
        pk, bases, contig = stored.get((region, record.species), (None, "", ""))
        if bases == record.bases:
            report.counts["sequences already stored"] += 1
            if record.place.contig and not contig:
                placed.append(models.Sequence(pk=pk, **record.place._asdict()))
            continue
        if pk:
            differing[pk] = (
                f'the {fasta.KIND_NAMES[record.kind]} "{record.name}" in {record.species} '
                f"({fasta.length_of(bases):,} bases stored, {fasta.length_of(record.bases):,} in the file)"
            )
        if not pk or replace:
            rows.append((region, record.species, record.bases, fasta.length_of(record.bases), *record.place))
    models.Sequence.objects.bulk_update(placed, headers.Place._fields, batch_size=500)
    report.counts["sequences placed in the genome"] += len(placed)
    replaced = len(differing) if replace else 0
    if replaced:
        models.Sequence.objects.filter(pk__in=any_of(differing, "bigint")).only("pk").delete()
        report.note(name, f"replaced {some_of(differing.values())}")
    elif differing:
        report.counts["skipped"] += len(differing)
        report.problems.append(
            f"{name}: other bases are stored for {some_of(differing.values())}. "
            "Import with --replace to take the new ones. To keep both, rename them, as in eve_stripe2"
        )
    strays = Region.objects.strays().filter(pk__in=any_of(set(regions.values()), "bigint"))
    if left_out := list(strays.values_list("name", flat=True)):
        report.note(
            name,
            f"left out of genome scans and backgrounds, having no gene: {some_of(left_out)}. "
            "If they are upstream regions, import with --kind upstream",
        )
    columns = ["region", "species", "bases", "length", "assembly", "contig", "start", "strand"]
    report.counts["sequences added"] += insert_new(models.Sequence, columns, rows) - replaced
    report.counts["sequences replaced"] += replaced


def _regions_for(name: str, records: list[Record], report: Report) -> dict[tuple[str, Kind], int]:
    """Each region's id, made if it is new. An upstream region under a new name joins its gene's."""
    spellings: dict[tuple[str, Kind], tuple[str, str] | None] = {}
    for record in sorted(records, key=lambda record: record.species != REFERENCE):
        spellings.setdefault((record.name, record.kind), record.gene)
    labels = _labels(filter(None, spellings.values()))
    wanted = {key: labels.get(spelling) if spelling else None for key, spelling in spellings.items()}
    if unnamed := [key[0] for key, label in wanted.items() if label is None]:
        report.counts["regions with no gene"] += len(unnamed)
        report.note(name, f"kept, although no gene matches: {some_of(unnamed)}")
    if transcripts := [region for region in unnamed if headers.is_transcript(region)]:
        report.note(
            name,
            f"RefSeq and other transcript ids need a gene name: {some_of(transcripts)}. "
            "Add it to each header, as in gene=eve",
        )
    if waiting := [str(label) for label in wanted.values() if label and label.status in GeneLabel.WAITING]:
        report.note(name, f"a curator has yet to settle the gene names {some_of(waiting)}")

    stored = list(Region.objects.values_list("pk", "name", "kind", "label", "label__gene"))
    found = {(region, Kind(kind)): pk for pk, region, kind, *_ in stored}
    unlabelled = {pk for pk, _, _, label, _ in stored if label is None}
    of_gene = {
        gene: pk
        for pk, region, kind, _, gene in reversed(stored)
        if gene and kind == Kind.UPSTREAM and (region, kind) not in wanted
    }
    stated = {(record.name, record.kind) for record in records if not record.kind_guessed}
    new, labelled = [], []
    for key, label in wanted.items():
        if key in found:
            if label and found[key] in unlabelled:
                labelled.append(Region(pk=found[key], label=label))
        elif label and key[1] is Kind.UPSTREAM and label.gene_id in of_gene:
            found[key] = of_gene.pop(label.gene_id)
        else:
            new.append(Region(name=key[0], kind=key[1].value, label=label, kind_guessed=key not in stated))
    confirmed = any_of([found[key] for key in stated & found.keys()], "bigint")
    Region.objects.filter(pk__in=confirmed, kind_guessed=True).update(kind_guessed=False)
    Region.objects.bulk_update(labelled, ["label"], batch_size=500)
    for region in Region.objects.bulk_create(new):
        found[region.name, Kind(region.kind)] = region.pk
        report.counts[f"{fasta.KIND_NAMES[Kind(region.kind)]}s added"] += 1
    return {key: found[key] for key in wanted}


def _labels(spellings: Iterable[tuple[str, str]]) -> dict[tuple[str, str], GeneLabel]:
    """Once FlyBase's names are loaded, a name like `peak17` is not made a gene. Until then any may be one."""
    usable = []
    for spelling in set(spellings):
        try:
            genes.check_spelling(spelling)
        except InputError:
            continue
        usable.append(spelling)
    if Gene.objects.of_flybase().exists():
        provisional = set(Gene.objects.provisional().values_list("symbol", flat=True))
        usable = [
            spelling
            for spelling, found in zip(usable, resolve_spellings(usable), strict=True)
            if found.matches or spelling[0] in provisional
        ]
    return genes.labels_for(usable)


def store_sets(name: str, data: bytes, report: Report) -> None:
    """A row names a region, or a gene and so its upstream region."""
    rows = list(read_table(data, name, columns=SET_COLUMNS, required=list(SET_COLUMNS)))
    stored = list(Region.objects.order_by("-kind").values_list("pk", "name", "kind", "label__gene"))
    ids = {region: pk for pk, region, *_ in stored}
    of_gene = {gene: pk for pk, _, kind, gene in stored if kind == Kind.UPSTREAM}
    others = {row.cells["region"] for row in rows} - ids.keys()
    for found in genes.resolve([other for other in others if not headers.is_place_or_number(other)]):
        if found.gene and found.gene.pk in of_gene:
            ids[found.query] = of_gene[found.gene.pk]
    spelt = {gene_key(one): one for one in RegionSet.objects.values_list("name", flat=True)}

    def member(row: Row) -> tuple[str, str]:
        check_name("the set", row.cells["set"])
        check_name("the region", row.cells["region"])
        written = plain_name(row.cells["set"])
        return spelt.setdefault(written.casefold(), written), row.cells["region"]

    pairs = list(parse_rows(rows, member, report))
    if absent := [region for _, region in pairs if region not in ids]:
        report.counts["skipped"] += len(absent)
        report.problems.append(f"{name}: no sequence is stored for {some_of(absent)}. Import those first")
    members = {(one, ids[region]) for one, region in pairs if region in ids}
    report.counts["sets added"] += insert_new(RegionSet, ["name"], sorted({(one,) for one, _ in members}))
    sets = dict(RegionSet.objects.values_list("name", "pk"))
    links = sorted((sets[one], region) for one, region in members)
    report.counts["set members added"] += insert_new(
        RegionSet.regions.through, ["regionset", "region"], links
    )
