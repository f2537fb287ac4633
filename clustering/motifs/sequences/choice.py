"""Which regions are meant: a cluster's, a named set's, or those of a list of genes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from django.db.models import QuerySet

from clustering.models import Cluster
from clustering.motifs import models
from clustering.motifs.models import Region, RegionSet
from clustering.motifs.sequences.fasta import KIND_NAMES, Kind
from clustering.motifs.sequences.headers import is_number
from clustering.motifs.sequences.storing import some_of
from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.models.collections import Viewer
from flyexpress.catalog.resolver import Resolution, resolve
from flyexpress.catalog.spelling import plain_name
from flyexpress.catalog.spreadsheets import unguard
from flyexpress.catalog.tables import decode, has_columns, read_table, unpack
from flyexpress.errors import InputError
from search.options import GENE_SEPARATOR, check_gene_count

GENE_COLUMN = {
    "gene": [
        *("genes", "symbol", "gene symbol", "gene name", "external gene name"),
        *("FBgn", "FBgn ID", "FlyBase ID", "gene ID", "gene stable ID"),
    ]
}


@dataclass
class Choice:
    name: str
    regions: list[Region]
    cluster: Cluster | None = None
    kind: Kind = Kind.UPSTREAM
    without: list[str] = field(default_factory=list)  # genes that have no region of the kind
    unknown: list[str] = field(default_factory=list)  # why each name that is no gene's was left out
    read_as: list[str] = field(default_factory=list)  # the gene that each synonym or old name was taken for

    @property
    def kind_name(self) -> str:
        return KIND_NAMES[self.kind]

    def remarks(self) -> list[str]:
        without = [f"No {self.kind_name} is stored for {', '.join(self.without)}."] if self.without else []
        return self.unknown + self.read_as + without


def choose(
    *,
    cluster: Cluster | None = None,
    set_name: str = "",
    genes: Sequence[str] = (),
    kind: Kind | None = None,
    viewer: Viewer,
) -> Choice:
    """Without a `kind`, genes give their upstream regions or, if none has one, their enhancers."""
    names = split_names(genes)
    if sum(map(bool, (cluster, set_name, names))) != 1:
        raise InputError("give a cluster, a named set or a list of genes, and only one of these")
    if set_name:
        return _of_set(set_name, kind)
    if cluster:
        return of_cluster(cluster, kind)
    return _of_names(names, kind, viewer)


def find_cluster(pk: int | None, viewer: Viewer) -> Cluster | None:
    if pk is None:
        return None
    if cluster := Cluster.objects.visible_to(viewer).defer("patterns").filter(pk=pk).first():
        return cluster
    raise InputError(f"there is no cluster {pk}")


def of_cluster(cluster: Cluster, kind: Kind | None = None) -> Choice:
    choice = _of_genes(dict(cluster.members.values_list("gene", "gene__symbol")), [], kind)
    choice.name, choice.cluster = f"{cluster} of run {cluster.run_id}", cluster
    return choice


def names_in_file(data: bytes, name: str) -> list[str]:
    """A table's column of genes, or else the whole text."""
    return _gene_column(data, name) or [decode(unpack(data, name), name)]


def _gene_column(data: bytes, name: str) -> list[str]:
    try:
        if not has_columns(data, name, GENE_COLUMN):
            return []
    except InputError:  # it is no table
        return []
    rows = list(read_table(data, name, columns=GENE_COLUMN, required=["gene"]))
    if not (data.startswith(b"PK") or any(row.extra for row in rows if not row.problem)):
        return []  # a list under a heading
    if broken := next((row for row in rows if row.problem), None):
        raise InputError(f"{broken.where}: {broken.problem}")
    return [row.cells["gene"] for row in rows]


def split_names(given: Iterable[str]) -> list[str]:
    """Names as they are pasted: a table's column of genes, lines, or between commas, semicolons or tabs."""
    texts: list[str] = []
    for text in given:
        lines = "\n" in text or "\r" in text
        texts += (lines and _gene_column(text.encode(errors="replace"), "the gene list")) or [text]
    parts = (unguard(part.strip().strip('"')) for text in texts for part in GENE_SEPARATOR.split(text))
    names = list(dict.fromkeys(filter(None, map(plain_name, parts))))
    if names and names[0].casefold().rstrip(":") in map(str.casefold, ["gene", *GENE_COLUMN["gene"]]):
        del names[0]
    check_gene_count(sum(name.count(" ") + 1 for name in names))
    return names


def labelled_regions() -> QuerySet[Region]:
    return Region.objects.select_related("label__gene")


def orthologs_by_gene(sequences: QuerySet[models.Sequence]) -> list[dict[str, list[str]]]:
    """Each gene's sequences by species. One gene's enhancers often overlap, so they count as one."""
    genes: dict[tuple[int | None, int | None], dict[str, list[str]]] = defaultdict(dict)
    rows = sequences.order_by("region", "pk").values_list("region__label__gene", "region", "species", "bases")
    for gene, region, species, bases in rows:
        genes[gene, None if gene else region].setdefault(species, []).append(bases)
    return list(genes.values())


def sequences_of(regions: Iterable[Region]) -> QuerySet[models.Sequence]:
    return models.Sequence.objects.filter(region__in=any_of([region.pk for region in regions], "bigint"))


def _of_set(name: str, kind: Kind | None) -> Choice:
    names = list(RegionSet.objects.values_list("name", flat=True))
    if name not in names:
        near = [one for one in names if name.casefold() in one.casefold()] or names
        raise InputError(f'there is no set "{name[:60]}". There are: {some_of(near) or "none"}')
    regions = list(labelled_regions().filter(sets__name=name))
    kind = kind or _usual_kind(regions)
    # A member of the other kind stands for its gene.
    genes = {one.gene.pk: one.gene.symbol for one in regions if one.gene and one.kind != kind}
    return replace(
        _of_genes(genes, [one for one in regions if one.kind == kind or not one.gene], kind), name=name
    )


def _of_names(names: list[str], kind: Kind | None, viewer: Viewer) -> Choice:
    # A full name or an enhancer's may hold spaces, so only what is unknown as a whole is a list of words.
    whole = set(Region.objects.filter(name__in=any_of(names)).values_list("name", flat=True))
    found = resolve(names, viewer)
    lists = {one.query for one in found if " " in one.query and not one.matches} - whole
    words = [word for name in names if name in lists for word in name.split()]
    found = [one for one in found if one.query not in lists] + resolve(words, viewer)
    numbers = [one.query for one in found if is_number(one.query)]
    found = [one for one in found if not is_number(one.query)]
    left = any_of([*numbers, *(one.query for one in found if one.gene is None)])
    named = [*labelled_regions().filter(name__in=left), *labelled_regions().filter(label__text__in=left)]
    taken = {region.name for region in named} | {region.label.text for region in named if region.label}
    choice = _of_genes({one.gene.pk: one.gene.symbol for one in found if one.gene}, named, kind)
    choice.unknown = [one.message for one in found if one.gene is None and one.query not in taken]
    if numbers := [number for number in numbers if number not in taken]:
        choice.unknown.append(f"Numbers are not read as genes: {some_of(numbers)}.")
    choice.read_as = list(dict.fromkeys(filter(None, map(_read_as, found))))
    return choice


def _read_as(found: Resolution) -> str:
    if not found.gene or found.gene.provisional:
        return ""
    if "synonym" in found.matches[0].matched_by:
        return f'"{found.query}" was read as a synonym of {found.gene.symbol} ({found.gene.fbgn}).'
    return found.message


def _of_genes(symbols: dict[int, str], named: list[Region], kind: Kind | None) -> Choice:
    places = {gene: place for place, gene in enumerate(symbols)}
    of_genes = labelled_regions().filter(label__gene__in=any_of(symbols, "bigint"))
    regions = list(dict.fromkeys([*sorted(of_genes, key=lambda one: places[_gene_id(one)]), *named]))
    kind = kind or _usual_kind(regions)
    chosen = [region for region in regions if region.kind == kind]
    have = {_gene_id(region) for region in chosen}
    without = [symbol for gene, symbol in symbols.items() if gene not in have]
    without += [one.title for one in named if one.kind != kind and (not one.gene or one.gene.pk not in have)]
    return Choice(some_of(region.title for region in chosen)[:255], chosen, kind=kind, without=without)


def _gene_id(region: Region) -> int:
    return region.gene.pk if region.gene else 0


def _usual_kind(regions: list[Region]) -> Kind:
    only_enhancers = regions and all(region.kind == Kind.ENHANCER for region in regions)
    return Kind.ENHANCER if only_enhancers else Kind.UPSTREAM
