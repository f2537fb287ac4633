import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer
from django.db.models import Count
from django_typer.management import command

from clustering.motifs import checks, finding, genome, hits
from clustering.motifs.factors import with_factor
from clustering.motifs.models import Motif, MotifSet, RegionSet
from clustering.motifs.scanning import P_VALUE
from clustering.motifs.sequences.choice import Choice, choose, names_in_file
from clustering.motifs.sequences.export import Export, Tool
from clustering.motifs.sequences.fasta import Kind
from clustering.motifs.sequences.species import parse_species_list
from flyexpress.catalog.stages import parse_stage_range
from flyexpress.catalog.tables import read_file
from flyexpress.errors import InputError
from flyexpress.runtime.database import prepare_database
from flyexpress.site.management.console import (
    Format,
    FormatOption,
    ProductCommand,
    print_rows,
    progress_bar,
    say,
)
from flyexpress.site.management.motif_imports import CLUSTER_ID, announced_cluster
from flyexpress.site.motifs import (
    RANKING_COLUMNS,
    SIGNIFICANT,
    check_row,
    enrichment_rows,
    named,
    ranking_row,
)

Genes = Annotated[
    list[str] | None,
    typer.Argument(help="Genes by any name, the name of a set, a file that lists genes, or - to read them."),
]
ClusterOption = Annotated[
    int | None, typer.Option("--cluster", metavar="ID", help=f"A cluster, in place of genes. {CLUSTER_ID}")
]
SetOption = Annotated[str, typer.Option("--set", help="A named set of regions, in place of genes.")]
KindOption = Annotated[Kind | None, typer.Option(help="By default upstream regions, or else enhancers.")]
Motifs = Annotated[list[str] | None, typer.Argument(help="By id or name, or a known one by its factor.")]
OneMotif = Annotated[str, typer.Argument(help="By id or name, or a known one by its factor.")]
FromOption = Annotated[int | None, typer.Option("--from", help="Every motif of the set with this id.")]
Out = Annotated[Path | None, typer.Option(help="A new file. By default, standard output.")]
Threshold = Annotated[float, typer.Option("--p-value", help="The threshold for a site.")]

FOUND = [
    *("id", "name", "consensus", "factor", "known", "known_e_value", "p_value"),
    *("word", "genes", "expected", "species", "copies", "mismatches"),
]
LISTED = ["id", "set", "name", "consensus", "factor", "known", "p_value", "e_value"]
ENRICHED = [
    "id",
    "name",
    "factor",
    "consensus",
    "genes",
    "expected",
    "species",
    "copies",
    "p_value",
    "corrected",
]
CHECKED = ["motif", "name", "measure", "own", "candidates", "retrieved", "closeness", "random", "p_value"]


class Command(ProductCommand):
    help = "From genes to their sequences, to the motifs that they share, to other genes that have those."

    @command()
    def sets(self, form: FormatOption = Format.TABLE) -> None:
        """The named sets of regions."""
        prepare_database()
        rows = RegionSet.objects.annotate(size=Count("regions")).order_by("name").values("name", "size")
        print_rows(map(dict, rows), ["name", "size"], form)

    @command()
    def sequences(
        self,
        genes: Genes = None,
        cluster: ClusterOption = None,
        set_name: SetOption = "",
        kind: KindOption = None,
        species: Annotated[
            list[str] | None, typer.Option(help="Up to eight, such as Dmel,Dyak. By default the paper's.")
        ] = None,
        tool: Annotated[Tool, typer.Option("--for", help="PhyME's is a zip.")] = Tool.MEME,
        out: Out = None,
    ) -> None:
        """Export sequences for MEME, PhyME or PhyloCon, naming those that are missing."""
        if tool is Tool.PHYME and not out and sys.stdout.isatty():
            raise InputError("the files for PhyME come as a zip. Give it a name with --out")
        export = Export.of(_choice(genes, cluster, set_name, kind), parse_species_list(species or []))
        _write(export.write(tool), out)
        for remark in export.remarks():
            say(remark)

    @command()
    def discover(
        self,
        genes: Genes = None,
        cluster: ClusterOption = None,
        set_name: SetOption = "",
        kind: KindOption = None,
        form: FormatOption = Format.TABLE,
    ) -> None:
        """Find the motifs that some genes share, and name each after its nearest known factor."""
        place = _place(_choice(genes, cluster, set_name, kind))
        found = finding.discover_motifs(place)
        print_rows((one.row() for one in named(found)), FOUND, form)
        say(f"Set {place.pk}: compared with {place.background}.")
        say(f"P-values are corrected for {place.words_tried:,} tests.")
        if not found:
            say("No word is in more of these genes than chance allows.")
        elif not Motif.objects.known().exists():
            say(f"They are not named, as {finding.NO_LIBRARY}.")

    @command()
    def enrich(
        self,
        genes: Genes = None,
        cluster: ClusterOption = None,
        set_name: SetOption = "",
        kind: KindOption = None,
        limit: Annotated[int, typer.Option(min=1)] = 20,
        form: FormatOption = Format.TABLE,
    ) -> None:
        """Test every known motif in some genes, the most enriched first."""
        tested = finding.enrich_known(_place(_choice(genes, cluster, set_name, kind)))
        if not any(one.corrected < SIGNIFICANT for one in tested):
            say(f"None is enriched: no known motif has a corrected p-value below {SIGNIFICANT}.")
        print_rows(enrichment_rows(tested[:limit]), ENRICHED, form)

    @command(name="list")
    def list_motifs(
        self,
        text: Annotated[str, typer.Argument(help="A factor, or part of a motif's name.")] = "",
        cluster: ClusterOption = None,
        source: FromOption = None,
        form: FormatOption = Format.TABLE,
    ) -> None:
        """The stored motifs, with their ids and factors."""
        prepare_database()
        motifs = (_set(source).motifs.all() if source else Motif.objects.all()).order_by(
            "set_id", "p_value", "pk"
        )
        if cluster is not None:
            motifs = motifs.filter(set__cluster=announced_cluster(cluster))
        print_rows((one.row() for one in named(with_factor(motifs, text) if text else motifs)), LISTED, form)

    @command()
    def scan(
        self,
        motifs: Motifs = None,
        source: FromOption = None,
        known: Annotated[bool, typer.Option("--known", help="Every known motif.")] = False,
        p_value: Threshold = P_VALUE,
        limit: Annotated[int, typer.Option(min=1, help="Genes to print for each motif.")] = 20,
        form: FormatOption = Format.TABLE,
    ) -> None:
        """Scan all upstream regions on both strands, store the hits, and rank the genes by abundance."""
        chosen = _motifs(motifs, source, known)
        with progress_bar("Scanning") as progress:
            scans = genome.scan_genome(chosen, p_value=p_value, progress=progress)
        rows = (
            {"motif": motif.name} | ranking_row(one)
            for motif, scan in zip(chosen, scans, strict=True)
            for one in hits.ranked_genes(scan, 0, limit)
        )
        print_rows(rows, ["motif", *RANKING_COLUMNS], form)
        say(f"{sum(scan.hits for scan in scans):,} hits in {scans[0].regions:,} upstream regions")

    @command(name="check")
    def check_retrieved(
        self,
        motifs: Motifs = None,
        source: FromOption = None,
        cluster: Annotated[
            int | None, typer.Option(metavar="ID", help=f"Check against this cluster. {CLUSTER_ID}")
        ] = None,
        set_name: Annotated[str, typer.Option("--set", help="Or against this named set's genes.")] = "",
        top: Annotated[int, typer.Option(help="How many genes to retrieve.")] = checks.TOP,
        ranges: Annotated[
            list[str] | None,
            typer.Option("--range", help="Compare here, not in the cluster's ranges. Repeatable."),
        ] = None,
        p_value: Threshold = P_VALUE,
        form: FormatOption = Format.TABLE,
    ) -> None:
        """Scan, and test whether the retrieved genes have the patterns and terms of the motif's own."""
        checks.check_top(top)
        stages = [parse_stage_range(text) for text in ranges or ()]
        chosen = _motifs(motifs, source)
        against = _place(_choice(None, cluster, set_name, None)) if cluster or set_name else None
        rows = []
        for motif, scan in zip(chosen, genome.scan_genome(chosen, p_value=p_value), strict=True):
            checked = checks.check_scans([scan], against or motif.set, top=top, ranges=stages)
            rows += [check_row(check) | {"name": motif.name} for check in checked]
            for check in checked:
                if check.p_value is None:
                    few = "other genes with an upstream region" if check.own else "of the set's genes"
                    say(f"{motif}: too few {few} have {check.measure} in these ranges to tell.")
        print_rows(rows, CHECKED, form)

    @command()
    def export(self, motifs: Motifs = None, source: FromOption = None, out: Out = None) -> None:
        """Write motifs in MEME's minimal format."""
        _write(hits.meme_text(_motifs(motifs, source)).encode(), out)

    @command(name="hits")
    def write_hits(
        self,
        motif: OneMotif,
        layout: Annotated[hits.Layout, typer.Option("--format")] = hits.Layout.CSV,
        source: Annotated[hits.Source | None, typer.Option(help="By default the scan, if any.")] = None,
        out: Out = None,
    ) -> None:
        """Write a motif's hits as CSV, as BED along its sequences, or as BED in the genome."""
        prepare_database()
        _write("".join(hits.hit_lines(hits.hits_for(_motif(motif), source), layout)).encode(), out)


def _choice(genes: list[str] | None, cluster: int | None, set_name: str, kind: Kind | None) -> Choice:
    prepare_database()
    names = genes or []
    if names == ["-"]:
        names = names_in_file(sys.stdin.buffer.read(), "the input")
    elif len(names) == 1 and not set_name and RegionSet.objects.filter(name=names[0]).exists():
        names, set_name = [], names[0]
    elif len(names) == 1 and len(names[0]) < 255 and Path(names[0]).is_file():
        names = names_in_file(read_file(Path(names[0])), names[0])
    return choose(cluster=announced_cluster(cluster), set_name=set_name, genes=names, kind=kind, viewer=None)


def _place(choice: Choice) -> MotifSet:
    place = finding.set_for(choice)
    for remark in choice.remarks():
        say(remark)
    return place


def _set(pk: int) -> MotifSet:
    if found := MotifSet.objects.filter(pk=pk).first():
        return found
    raise InputError(f"there is no set of motifs {pk}. `flyexpress motifs list` shows each motif's")


def _motifs(names: Iterable[str] | None, source: int | None, known: bool = False) -> list[Motif]:
    prepare_database()
    if not (names or source or known):
        raise InputError("name a motif, or give a set of them with --from")
    chosen = [_motif(name) for name in names or ()]
    chosen += _set(source).motifs.with_matrix() if source else []
    return list(dict.fromkeys(chosen + (finding.known_motifs() if known else [])))


def _motif(text: str) -> Motif:
    by_id = Motif.objects.filter(pk=text) if text.isdecimal() else []
    found = list(by_id or Motif.objects.filter(name=text) or with_factor(Motif.objects.known(), text))
    if len(found) == 1:
        return found[0]
    if not found:
        raise InputError(f'there is no motif "{text}". `flyexpress motifs list` shows them')
    options = ", ".join(f"{motif.pk} ({motif.name} in {motif.set})" for motif in found[:6])
    raise InputError(f'"{text}" may mean {len(found)} motifs. Give the id of one: {options}')


def _write(content: bytes, out: Path | None) -> None:
    if out is None:
        sys.stdout.buffer.write(content)
    elif out.exists():
        raise InputError(f"{out} exists already. Choose another name")
    else:
        out.write_bytes(content)
        say(f"Wrote {out}")
