"""Importing genes.

FlyBase says which genes there are and what they are called. NCBI adds full names, synonyms and the loci
that have no sequence. The two may come in either order, and later releases may rename, merge and split.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from flyexpress.catalog.bulk import analyze, any_of, collector_paused, insert_new, sole_writer
from flyexpress.catalog.genes import refresh_labels
from flyexpress.catalog.importers.gene_tables import GeneRow, read_gene_tables
from flyexpress.catalog.models import Gene, GeneLabel, GeneName
from flyexpress.catalog.models.genes import NameKind as Kind
from flyexpress.catalog.models.genes import genes_replaced
from flyexpress.catalog.reports import Report
from flyexpress.catalog.spelling import gene_key
from flyexpress.errors import InputError

Source = GeneName.Source
Names = dict[str, int]  # the kind of each name that one source gives one gene

FILE_MARKS = ("fbgn", "gene_info")
# What a name becomes when it is no longer the gene's own.
_FORMER: dict[int, int] = {
    Kind.FBGN: Kind.OLD_FBGN,
    Kind.CG: Kind.OLD_CG,
    Kind.SYMBOL: Kind.SYNONYM,
    Kind.FULL_NAME: Kind.SYNONYM,
}


@collector_paused()
def import_genes(files: Sequence[tuple[str, bytes]], *, dry_run: bool = False) -> Report:
    """Load the named files in one transaction, and resolve the site's labels against them."""
    report = Report()
    rows = read_gene_tables(files, report)
    if not any(rows.values()) and not report.problems:
        raise InputError(
            f"{', '.join(name for name, _ in files)}: no gene of Drosophila melanogaster is listed"
        )
    with sole_writer(dry_run=dry_run):
        genes = _Genes(report)
        genes.take_flybase(rows[Source.FLYBASE])
        genes.take_ncbi(rows[Source.NCBI])
        if genes.save() and not dry_run:
            analyze(Gene, GeneName)
        report.counts["gene names in images and annotations resolved anew"] = refresh_labels()
        waiting = GeneLabel.objects.filter(status__in=GeneLabel.WAITING)
        report.counts["gene names wait for a curator"] = waiting.count()
    return report


def _former(names: Names) -> Names:
    return {text: _FORMER.get(kind, kind) for text, kind in names.items()}


def _fields(gene: Gene) -> tuple[str, ...]:
    return gene.fbgn, gene.symbol, gene.cg, gene.name


class _Genes:
    """All genes and their names, changed in memory and then saved as a difference. Keys are FBgns."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.genes = {gene.fbgn: gene for gene in Gene.objects.of_flybase().order_by()}
        self.stored_genes = {gene.pk: _fields(gene) for gene in self.genes.values()}
        self.flybase: dict[str, Names] = defaultdict(dict)
        self.ncbi: dict[str, Names] = defaultdict(dict)
        self.retired: list[tuple[Gene, list[Gene]]] = []  # each with the genes that succeed it
        self.stored_names: dict[tuple[int, int, str, int], int] = {}
        names = GeneName.objects.exclude(source=Source.LABEL)
        for pk, gene, source, text, kind in names.values_list("pk", "gene", "source", "text", "kind"):
            self.stored_names[gene, source, text, kind] = pk
            by_gene = self.flybase if source == Source.FLYBASE else self.ncbi
            by_gene[self.stored_genes[gene][0]][text] = kind

    def successors(self) -> dict[str, list[str]]:
        """The current FBgns for each outdated one."""
        found = defaultdict(list)
        for fbgn, names in self.flybase.items():
            for text, kind in names.items():
                if kind == Kind.OLD_FBGN:
                    found[text].append(fbgn)
        return found

    def take_flybase(self, rows: Sequence[GeneRow]) -> None:
        listed, outdated = {row.fbgn for row in rows}, self.successors()
        for row in rows:
            if row.fbgn not in self.genes and not listed.issuperset(outdated.get(row.fbgn, ())):
                now = " and ".join(outdated[row.fbgn])
                self.report.skip(row.where, f"{row.fbgn} has since become {now}. Use a later release")
                continue
            self.report.counts["rows of FlyBase taken"] += 1
            gene = self.genes.get(row.fbgn) or self._renumbered(row, listed) or Gene()
            gene.fbgn, gene.symbol, gene.cg = row.fbgn, row.symbol, row.cg
            self.genes[row.fbgn] = gene
            # The table has no synonyms, so a symbol that it drops would otherwise be forgotten.
            self.flybase[row.fbgn] = _former(self.flybase[row.fbgn]) | row.names
        for old, current in self.successors().items():
            if old in self.genes and old not in listed and listed.issuperset(current):
                self.retired.append((self.genes.pop(old), [self.genes[fbgn] for fbgn in current]))
                self._hand_down(old, current)

    def _renumbered(self, row: GeneRow, listed: set[str]) -> Gene | None:
        """The stored gene that only changed its FBgn, and so keeps its page's address."""
        for old in row.names:
            if old in self.genes and old not in listed and row.cg and self.genes[old].cg == row.cg:
                return self.genes[old]
        return None

    def _hand_down(self, old: str, current: Iterable[str]) -> None:
        for by_gene in (self.flybase, self.ncbi):
            names = _former(by_gene.pop(old, {}))
            for fbgn in current:
                by_gene[fbgn] = names | by_gene[fbgn]

    def take_ncbi(self, rows: Sequence[GeneRow]) -> None:
        successors = self.successors()
        names: dict[str, Names] = defaultdict(dict)
        # A gene's own row comes last, and so prevails over those of the genes merged into it.
        for row in sorted(rows, key=lambda row: row.fbgn in self.genes):
            self.report.counts["rows of NCBI taken"] += 1
            for fbgn in [row.fbgn] if row.fbgn in self.genes else successors.get(row.fbgn, [row.fbgn]):
                if fbgn not in self.genes:
                    self.genes[fbgn] = Gene(fbgn=fbgn)
                gene = self.genes[fbgn]
                if not self.flybase[fbgn]:
                    gene.symbol, gene.cg = row.symbol, row.cg
                if fbgn == row.fbgn or (row.cg and row.cg == gene.cg):
                    gene.name = row.full_name
                names[fbgn] |= row.names
        self.ncbi.update(names)

    def _names(self, gene: Gene) -> Iterable[tuple[int, int, str, int]]:
        flybase, ncbi = self.flybase[gene.fbgn], self.ncbi[gene.fbgn]
        if flybase:
            ncbi = {text: kind for text, kind in _former(ncbi).items() if text not in flybase}
            if gene.name in ncbi:
                ncbi[gene.name] = Kind.FULL_NAME
        for source, names in ((Source.FLYBASE, flybase), (Source.NCBI, ncbi)):
            yield from ((gene.pk, int(source), text, int(kind)) for text, kind in names.items())

    def save(self) -> bool:
        """Write what differs from the database, and say whether anything did."""
        genes = list(self.genes.values())
        new = [gene for gene in genes if gene.pk is None]
        changed = [gene for gene in genes if gene.pk and _fields(gene) != self.stored_genes[gene.pk]]
        fields = ["fbgn", "symbol", "cg", "name"]
        Gene.objects.bulk_create(changed, update_conflicts=True, unique_fields=["id"], update_fields=fields)
        insert_new(Gene, fields, [_fields(gene) for gene in new])
        for fbgn, pk in Gene.objects.filter(fbgn__in=any_of(gene.fbgn for gene in new)).values_list(
            "fbgn", "pk"
        ):
            self.genes[fbgn].pk = pk
        wanted = dict.fromkeys(name for gene in genes for name in self._names(gene))
        gone = [pk for name, pk in self.stored_names.items() if name not in wanted]
        GeneName.objects.filter(pk__in=any_of(gone, "bigint")).delete()
        added = [(*name, gene_key(name[2])) for name in wanted if name not in self.stored_names]
        insert_new(GeneName, ["gene", "source", "text", "kind", "key"], added)
        if merges := {old.pk: new[0].pk for old, new in self.retired if len(new) == 1 and new != [old]}:
            genes_replaced.send(Gene, successors=merges)
        merged = sum(self._retire(gene, successors) for gene, successors in self.retired)
        self.report.counts.update(
            {
                "genes added": len(new),
                "genes updated": len(changed),
                "genes merged or split": merged,
                "names added": len(added),
                "names removed": len(gone),
            }
        )
        return bool(added or gone)

    def _retire(self, gene: Gene, successors: list[Gene]) -> bool:
        """Move a gene's labels on, and delete it unless it lives on under a new FBgn."""
        if len(successors) > 1:  # a curator's choice no longer says which gene was meant
            gene.labels.update(status=GeneLabel.Status.AMBIGUOUS)
        if gene in successors:
            return False
        gene.labels.update(gene=successors[0])
        gene.delete()
        return True
