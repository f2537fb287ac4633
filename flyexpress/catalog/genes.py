"""Labels: gene names as they were written, and the genes that they stand for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.auth.models import User

from flyexpress.catalog.bulk import any_of, insert_new, sole_writer
from flyexpress.catalog.models import Gene, GeneLabel, GeneName
from flyexpress.catalog.models.genes import NameKind, genes_replaced
from flyexpress.catalog.resolver import Match, Outcome, Resolution, resolve, resolve_spellings, suggest
from flyexpress.catalog.spelling import LONGEST_IDENTIFIER, check_name, gene_key, plain_name
from flyexpress.errors import InputError

if TYPE_CHECKING:
    from flyexpress.catalog.importers.entries import Spelling

__all__ = [
    "Match",
    "Outcome",
    "Resolution",
    "check_spelling",
    "explain",
    "explain_all",
    "labels_for",
    "refresh_labels",
    "resolve",
    "settle",
    "suggest",
    "unsettle",
]

Status = GeneLabel.Status


def check_spelling(spelling: Spelling) -> None:
    """Raise InputError for what `labels_for` would refuse, so that an importer can skip just that row."""
    text, identifier = spelling
    if not (text or identifier):
        raise InputError("the gene is missing")
    if text:
        check_name("the gene", text)
    if identifier:
        check_name("the identifier", identifier, LONGEST_IDENTIFIER)


def labels_for(spellings: Iterable[Spelling]) -> dict[Spelling, GeneLabel]:
    """The label of each spelling, made if it is new.

    Making one takes a lock until the transaction ends, so call this before writing anything else in it.
    """
    wanted = set(spellings)
    for spelling in wanted:
        check_spelling(spelling)
    labels = _stored(wanted)
    if len(labels) < len(wanted):
        with sole_writer():
            new = [
                GeneLabel(text=text, identifier=identifier)
                for text, identifier in sorted(wanted - _stored(wanted).keys())
            ]
            _assign_genes(new)
            rows = [(label.text, label.identifier, label.gene_id, label.status) for label in new]
            insert_new(GeneLabel, ["text", "identifier", "gene", "status"], rows)
            labels = _stored(wanted)
    return labels


def explain(label: GeneLabel) -> Resolution:
    """What FlyBase's names say of a label, whatever a curator has chosen since."""
    return explain_all([label])[0]


def explain_all(labels: Sequence[GeneLabel]) -> list[Resolution]:
    return resolve_spellings([(label.text, label.identifier) for label in labels])


def settle(label: GeneLabel, gene: Gene, *, user: User) -> None:
    """Record a curator's choice, which no import overrides. Choosing a provisional gene keeps the name."""
    with sole_writer():
        if not Gene.objects.filter(pk=gene.pk).exists():
            raise InputError(f'the gene "{gene}" has just been replaced by an import. Choose again')
        label.gene, label.status = gene, Status.CURATED
        _save_choice(label, user, f"Chose {gene.symbol} ({gene.fbgn or 'provisional'}).")


def unsettle(label: GeneLabel, *, user: User) -> None:
    """Take back a curator's choice, and leave the label to the resolver again."""
    with sole_writer():
        _assign_genes([label])
        _save_choice(label, user, "Left the name to the resolver.")


def refresh_labels() -> int:
    """Resolve again every label that no curator chose, and count those that changed."""
    with sole_writer():
        labels = list(GeneLabel.objects.exclude(status=Status.CURATED))
        before = [(label.gene_id, label.status) for label in labels]
        _assign_genes(labels)
        changed = [
            label for label, old in zip(labels, before, strict=True) if (label.gene_id, label.status) != old
        ]
        GeneLabel.objects.bulk_create(
            changed, update_conflicts=True, unique_fields=["id"], update_fields=["gene", "status"]
        )
        _drop_unused_provisional_genes(
            (old, label.gene_id) for label, (old, _) in zip(labels, before, strict=True)
        )
    return len(changed)


def _stored(spellings: set[Spelling]) -> dict[Spelling, GeneLabel]:
    labels = GeneLabel.objects.filter(text__in=any_of({text for text, _ in spellings})).select_related("gene")
    return {
        (label.text, label.identifier): label
        for label in labels
        if (label.text, label.identifier) in spellings
    }


def _assign_genes(labels: Sequence[GeneLabel]) -> None:
    """Set each label's gene and status, without saving it."""
    checked = Gene.objects.of_flybase().exists()
    unresolved = []
    for label, resolution in zip(labels, explain_all(labels), strict=True):
        if resolution.gene:
            label.gene, label.status = resolution.gene, Status.RESOLVED
        elif resolution.outcome is Outcome.DATE:
            label.gene, label.status = None, Status.UNKNOWN
        else:
            waiting = Status.AMBIGUOUS if resolution.matches else Status.UNKNOWN
            label.status = waiting if checked else Status.UNCHECKED
            unresolved.append(label)
    genes = _provisional_genes({plain_name(str(label)) for label in unresolved})
    for label in unresolved:
        label.gene = genes[plain_name(str(label))]


def _provisional_genes(symbols: set[str]) -> dict[str, Gene]:
    genes = {gene.symbol: gene for gene in Gene.objects.provisional().filter(symbol__in=any_of(symbols))}
    new = Gene.objects.bulk_create(Gene(symbol=symbol) for symbol in sorted(symbols - genes.keys()))
    kind, source = NameKind.PROVISIONAL.value, GeneName.Source.LABEL.value
    names = [(gene.pk, gene.symbol, gene_key(gene.symbol), kind, source) for gene in new]
    insert_new(GeneName, ["gene", "text", "key", "kind", "source"], names)
    return genes | {gene.symbol: gene for gene in new}


def _drop_unused_provisional_genes(moves: Iterable[tuple[int | None, int | None]]) -> None:
    """`moves` are labels' genes, before and after. A gene whose labels all went to one lives on as that."""
    unused = Gene.objects.provisional().filter(labels=None)
    heirs = defaultdict(set)
    for old, new in moves:
        heirs[old].add(new)
    only_heirs = {pk: heirs[pk].pop() for pk in unused.values_list("pk", flat=True) if len(heirs[pk]) == 1}
    if successors := {old: new for old, new in only_heirs.items() if new}:
        genes_replaced.send(Gene, successors=successors)
    unused.delete()


def _save_choice(label: GeneLabel, user: User, message: str) -> None:
    before = GeneLabel.objects.get(pk=label.pk).gene_id
    label.save(update_fields=["gene", "status"])
    LogEntry.objects.log_actions(user.pk, [label], CHANGE, message)
    _drop_unused_provisional_genes([(before, label.gene_id)])
