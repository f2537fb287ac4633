import json
from pathlib import Path
from typing import Annotated, Any

import typer
from django_typer.management import command

from clustering.models import Cluster
from clustering.motifs.sequences.fasta import Kind
from clustering.motifs.sequences.gff import UPSTREAM_BASES
from clustering.motifs.sequences.species import parse_species_list
from flyexpress.catalog.reports import Report
from flyexpress.catalog.tables import read_file, read_files
from flyexpress.errors import InputError
from flyexpress.runtime.database import prepare_database
from flyexpress.site.management.console import (
    DryRunOption,
    Format,
    FormatOption,
    ProductCommand,
    finish,
    print_rows,
    progress_bar,
    say,
)

COLUMNS = ["file", "format", "set", "kind", "motifs", "hits", "unmatched", "added"]
CLUSTER_ID = "Give its id, as its page and `flyexpress cluster` show it, not the number in its title."


def announced_cluster(pk: int | None) -> Cluster | None:
    """Says the title, since its number is easily given in place of the id."""
    from clustering.motifs.sequences.choice import find_cluster

    if cluster := find_cluster(pk, None):
        say(f'The id {cluster.pk} is "{cluster}" of run {cluster.run_id}.')
    return cluster


class MotifImports(ProductCommand):
    @command()
    def sequences(
        self,
        paths: Annotated[
            list[Path] | None,
            typer.Argument(help="FASTA, alignments, a genome and its GFF, a table of sets, or their folder."),
        ] = None,
        gff: Annotated[
            Path | None, typer.Option(help="The genome's GFF or GTF, if not among the paths.")
        ] = None,
        species: Annotated[
            str, typer.Option(help="Where the headers name none. By default from the file's name, or Dmel.")
        ] = "",
        kind: Annotated[Kind | None, typer.Option(help="By default, told from the names.")] = None,
        length: Annotated[int, typer.Option(help="Bases to cut upstream of each gene.")] = UPSTREAM_BASES,
        replace: Annotated[
            bool, typer.Option("--replace", help="Let other bases take the place of stored ones.")
        ] = False,
        dry_run: DryRunOption = False,
    ) -> None:
        """Import upstream regions or enhancers. With no path, download D. melanogaster's upstream regions."""
        from clustering.motifs.sequences import importer

        if paths or gff:
            files = read_files(_with_subfolders(paths or []), marks=importer.FILE_MARKS)
            files += [(gff.name, read_file(gff))] if gff else []
        else:
            from clustering.motifs.sequences.public import fetch_genome

            with progress_bar("Downloading") as progress:
                files = fetch_genome(progress)
        prepare_database()
        options = importer.Options(species, kind, length, replace)
        finish(importer.import_sequences(files, options, dry_run=dry_run), dry_run=dry_run)

    @command()
    def motifs(
        self,
        paths: Annotated[
            list[Path],
            typer.Argument(help="From MEME, STREME, DREME, MAST, FIMO, PhyME or JASPAR, or count matrices."),
        ],
        cluster: Annotated[
            int | None, typer.Option(metavar="ID", help=f"The cluster they belong to. {CLUSTER_ID}")
        ] = None,
        known: Annotated[
            bool | None,
            typer.Option(
                "--known/--not-known",
                help="Whether they name other motifs. By default only a database's do.",
            ),
        ] = None,
        species: Annotated[
            list[str] | None, typer.Option(help="For PhyME: those exported, if not the usual eight.")
        ] = None,
        form: FormatOption = Format.TABLE,
        dry_run: DryRunOption = False,
    ) -> None:
        """Import a motif tool's output for a cluster, or a library of known motifs such as JASPAR."""
        from clustering.motifs.finding import name_motifs
        from clustering.motifs.importer import import_motifs

        prepare_database()
        options: dict[str, Any] = {
            "cluster": announced_cluster(cluster),
            "species": parse_species_list(species or []),
        }
        report, rows = Report(), []
        for path in _files_in(paths):
            try:
                imported = import_motifs(read_file(path), path.name, known=known, dry_run=dry_run, **options)
            except InputError as error:
                report.counts["files refused"] += 1
                report.problems.append(str(error))
                continue
            if not dry_run and (imported.added or imported.lent or known is not None):
                name_motifs(imported.set)
            report.notes += [f"{path.name}: {note}" for note in imported.notes]
            report.counts["files added" if imported.added else "files already stored"] += 1
            rows.append(imported.summary())
        _print_imports(rows, form)
        finish(report, dry_run=dry_run)


def _print_imports(rows: list[dict[str, Any]], form: Format) -> None:
    if form is Format.JSON:
        totals = {name: sum(row[name] for row in rows) for name in ("motifs", "hits")}
        print(json.dumps(totals | {"files": rows}, indent=2, ensure_ascii=False))
    elif rows:
        print_rows((row | {"unmatched": len(row["unmatched"])} for row in rows), COLUMNS, form)


def _with_subfolders(paths: list[Path]) -> list[Path]:
    """A folder stands for the sequence files at any depth in it."""
    from clustering.motifs.sequences.importer import FILE_MARKS

    found = []
    for path in paths:
        marked = [file for file in _files_in([path]) if any(mark in file.name.lower() for mark in FILE_MARKS)]
        found += marked or [path]
    return found


def _files_in(paths: list[Path]) -> list[Path]:
    files = []
    for path in paths:
        inside = (file for file in sorted(path.rglob("*")) if file.is_file()) if path.is_dir() else ()
        files += [file for file in inside if not file.name.startswith((".", "~$"))] or [path]
    return files
