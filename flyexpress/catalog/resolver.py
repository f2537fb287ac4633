"""From a name to a gene. Every box, importer and route asks here; docs/reference-data.md has the rules."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from django.db.models.functions import Lower

from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.models import Gene, GeneLabel, GeneName
from flyexpress.catalog.models.collections import Viewer
from flyexpress.catalog.models.genes import LEADING_KINDS
from flyexpress.catalog.models.genes import NameKind as Kind
from flyexpress.catalog.spelling import gene_key, is_identifier, plain_name, symbols_before_date

if TYPE_CHECKING:  # that module loads the image decoders, which pages and the admin can do without
    from flyexpress.catalog.importers.entries import Spelling

_KIND_NAMES = dict(Kind.choices)
_ANY_CASE = (Kind.FBGN, Kind.CG, Kind.OLD_FBGN, Kind.OLD_CG)
_OUTDATED = (Kind.OLD_FBGN, Kind.OLD_CG)
_SYMBOLS = (Kind.SYMBOL, Kind.PROVISIONAL)
MOST_LISTED = 8  # candidates named in a message
SUGGESTION_POOL = 300  # names ranked for one suggestion; "c" begins tens of thousands


class Outcome(StrEnum):
    RESOLVED = "resolved"
    PROVISIONAL = "provisional"  # not FlyBase's, but there are images or terms under the name
    AMBIGUOUS = "ambiguous"
    DATE = "date"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Match:
    gene: Gene
    matched_by: str  # "symbol", "old FBgn", "synonym in another case", …
    text: str  # the gene's name that matched


@dataclass(frozen=True, slots=True)
class Resolution:
    query: str
    outcome: Outcome
    matches: list[Match] = field(default_factory=list)
    message: str = ""

    @property
    def gene(self) -> Gene | None:
        settled = self.outcome in (Outcome.RESOLVED, Outcome.PROVISIONAL)
        return self.matches[0].gene if settled else None


class _Name(NamedTuple):
    kind: int
    text: str
    gene: int


def resolve(names: Sequence[str], viewer: Viewer = None) -> list[Resolution]:
    """An outcome for each name, in order, in a handful of queries however many names there are."""
    index = _Index(names, viewer)
    outcomes = {name: index.with_provisional(index.resolve(name)) for name in set(names)}
    return [outcomes[name] for name in names]


def resolve_spellings(spellings: Sequence[Spelling]) -> list[Resolution]:
    """Resolve each name together with the identifier on its row, among FlyBase's genes only."""
    index = _Index([name for spelling in spellings for name in spelling if name], None)
    return [index.resolve_pair(text, identifier) for text, identifier in spellings]


def suggest(text: str, viewer: Viewer, limit: int = 10) -> list[Match]:
    """Genes for a name that is being typed: what it means as it stands, then the names that it begins."""
    if not (key := gene_key(text)):
        return []
    found = {match.gene.pk: match for match in resolve([text], viewer)[0].matches}
    begun = GeneName.objects.filter(key__startswith=key).order_by("key")
    for names in (begun.filter(kind__in=LEADING_KINDS), begun):
        if len(found) >= limit:
            break
        rows = names.values_list("kind", "text", "gene", "gene__cg")[:SUGGESTION_POOL]
        best: dict[int, _Name] = {}
        for kind, name, gene, _ in sorted(rows, key=lambda row: _rank(*row)):
            best.setdefault(gene, _Name(kind, name, gene))
        # Any provisional gene may prove to be hidden, so those do not use up the limit.
        enough = limit + sum(name.kind == Kind.PROVISIONAL for name in best.values())
        shortlist = list(best.values())[:enough]
        genes = _visible_genes(shortlist, viewer)
        for kind, name, gene in shortlist:
            if gene in genes:
                found.setdefault(gene, Match(genes[gene], _KIND_NAMES[kind], name))
    return list(found.values())[:limit]


def _rank(kind: int, text: str, gene: int, cg: str) -> tuple[object, ...]:
    """Symbols first, and short ones. A locus with no sequence has no probe, so it comes late."""
    return not cg and kind != Kind.PROVISIONAL, kind not in _SYMBOLS, len(text), text.casefold(), gene


def _visible_genes(names: Sequence[_Name], viewer: Viewer) -> dict[int, Gene]:
    if not names:
        return {}
    may_be_private = any(name.kind == Kind.PROVISIONAL for name in names)
    genes = Gene.objects.visible_to(viewer) if may_be_private else Gene.objects.all()
    return {
        gene.pk: gene
        for gene in genes.filter(pk__in=any_of({name.gene for name in names}, "bigint")).order_by()
    }


class _Index:
    """The names and genes that some queries could mean."""

    def __init__(self, queries: Iterable[str], viewer: Viewer) -> None:
        self.viewer = viewer
        keys = {gene_key(query) for query in queries}
        keys.update(*(symbols_before_date(key) or () for key in list(keys)))
        self.names: dict[str, list[_Name]] = defaultdict(list)
        self.provisional: dict[str, list[_Name]] = defaultdict(list)
        rows = GeneName.objects.filter(key__in=any_of(keys)).values_list("key", "kind", "text", "gene")
        for key, kind, text, gene in rows:
            (self.provisional if kind == Kind.PROVISIONAL else self.names)[key].append(
                _Name(kind, text, gene)
            )
        self._add_provisional_identifiers([key for key in keys - self.names.keys() if is_identifier(key)])
        found = (*self.names.values(), *self.provisional.values())
        self.genes = _visible_genes([name for names in found for name in names], viewer)

    def _add_provisional_identifiers(self, keys: list[str]) -> None:
        """Before the gene tables are loaded, an FBgn still finds the images whose rows gave it."""
        if keys:
            labels = GeneLabel.objects.visible_to(self.viewer).annotate(key=Lower("identifier"))
            rows = labels.filter(gene__fbgn="", key__in=any_of(keys)).values_list("key", "identifier", "gene")
            for key, identifier, gene in rows:
                self.provisional[key].append(_Name(Kind.PROVISIONAL, identifier, gene))

    @cached_property
    def has_genes(self) -> bool:
        return Gene.objects.of_flybase().exists()

    @cached_property
    def has_synonyms(self) -> bool:
        return GeneName.objects.filter(source=GeneName.Source.NCBI).exists()

    def matches(self, names: Iterable[_Name], how: str = "") -> list[Match]:
        """One match for each visible gene, by its strongest name."""
        best: dict[int, Match] = {}
        for kind, text, gene in sorted(names):
            if gene in self.genes and gene not in best:
                best[gene] = Match(self.genes[gene], _KIND_NAMES[kind] + how, text)
        return sorted(best.values(), key=lambda match: (match.gene.symbol, match.gene.fbgn))

    def resolve(self, query: str) -> Resolution:
        text = plain_name(query)
        names = [name for name in self.names.get(text.casefold(), ()) if name.gene in self.genes]
        exact = [name for name in names if name.text == text or name.kind in _ANY_CASE]
        # Some synonyms are themselves a spreadsheet's work, while dec-1 only looks like it.
        if (not exact or text[0].isdigit()) and (keys := symbols_before_date(text)) is not None:
            return self._date(query, keys)
        if exact:
            return self._exact(query, exact)
        if names:
            return self._in_another_case(query, names)
        advice = "Check its spelling, or give its FBgn" if self.has_genes else "No gene table is loaded"
        return Resolution(query, Outcome.UNKNOWN, message=f'"{text}" is not a known gene. {advice}.')

    def _exact(self, query: str, names: list[_Name]) -> Resolution:
        kind, text, _ = min(names)
        matches = self.matches(name for name in names if name.kind == kind)
        if len(matches) > 1:
            what = "was split into" if kind in _OUTDATED else f"is a {_KIND_NAMES[kind]} of"
            message = f'"{text}" {what} {_listed(matches)}. Give the FBgn or CG number of the one you mean.'
            return Resolution(query, Outcome.AMBIGUOUS, matches, message)
        message = f'"{text}" is outdated: the gene is now {_listed(matches)}.' if kind in _OUTDATED else ""
        return Resolution(query, Outcome.RESOLVED, matches, message)

    def _in_another_case(self, query: str, names: list[_Name]) -> Resolution:
        matches = self.matches(names, " in another case")
        # Only the synonyms can tell that no other gene has gone by this capitalization, as Delta did by Dl.
        if len(matches) == 1 and self.has_synonyms:
            message = f'"{query}" was read as "{matches[0].text}", which is {_listed(matches)}.'
            return Resolution(query, Outcome.RESOLVED, matches, message)
        message = f'Case matters, and no gene is written "{query}". It may mean {_listed(matches, "or")}.'
        return Resolution(query, Outcome.AMBIGUOUS, matches, message)

    def _date(self, query: str, keys: list[str]) -> Resolution:
        names = [name for key in keys for name in self.names.get(key, ())]
        matches = self.matches(names, " turned into a date")
        guess = f"It may have been {_listed(matches, 'or')}. " if matches else ""
        if keys and not matches:
            guess = f"It may have been {keys[0].capitalize()}. "
        message = (
            f'"{query}" is a date: a spreadsheet rewrote the symbol. {guess}'
            "Format the column as text and type it again."
        )
        return Resolution(query, Outcome.DATE, matches, message)

    def with_provisional(self, resolution: Resolution) -> Resolution:
        """Add the genes that stand in for a name while it is unresolved."""
        query, text = resolution.query, plain_name(resolution.query)
        names = self.provisional.get(text.casefold())
        if resolution.gene or not names:
            return resolution
        same = self.matches(name for name in names if name.text == text or is_identifier(text))
        offered = same or self.matches(names, " in another case")
        if resolution.outcome is not Outcome.UNKNOWN or not offered:
            return Resolution(query, resolution.outcome, resolution.matches + offered, resolution.message)
        if len(same) == 1:
            message = f'"{text}" is not a name that FlyBase knows.' if self.has_genes else ""
            return Resolution(query, Outcome.PROVISIONAL, same, message)
        return Resolution(query, Outcome.AMBIGUOUS, offered, f'"{text}" may mean {_listed(offered, "or")}.')

    def resolve_pair(self, text: str, identifier: str) -> Resolution:
        if not (text and identifier):
            return self.resolve(text or identifier)
        by_name, by_id = self.resolve(text), self.resolve(identifier)
        if not by_id.matches:
            remark = f'"{identifier}" beside it is not a known identifier.' if self.has_genes else ""
            message = by_name.message or f'"{text}" was taken by its name.'
            return Resolution(text, by_name.outcome, by_name.matches, f"{message} {remark}".strip())
        bearers = {name.gene for name in self.names.get(gene_key(text), ())}
        agreed = [match for match in by_id.matches if match.gene == by_name.gene] or [
            match for match in by_id.matches if match.gene.pk in bearers
        ]
        if len(agreed) == 1:
            split = f'"{identifier}" was split, and "{text}" beside it chooses {_listed(agreed)}.'
            return Resolution(text, Outcome.RESOLVED, agreed, by_id.message if by_id.gene else split)
        if by_name.gene and not agreed:
            message = (
                f'"{text}" is {_listed(by_name.matches)}, but "{identifier}" beside it is '
                f"{_listed(by_id.matches, 'or')}. Correct one of the two."
            )
            return Resolution(text, Outcome.AMBIGUOUS, by_id.matches + by_name.matches, message)
        if by_name.outcome is Outcome.DATE and by_id.gene:
            message = f'"{text}" is a date, so "{identifier}" beside it decides: {_listed(by_id.matches)}.'
            return Resolution(text, Outcome.RESOLVED, by_id.matches, message)
        return Resolution(text, by_id.outcome, by_id.matches, by_id.message)


def _listed(matches: Sequence[Match], conjunction: str = "and") -> str:
    genes = [match.gene for match in matches[:MOST_LISTED]]
    words = [gene.symbol if gene.provisional else f"{gene.symbol} ({gene.fbgn})" for gene in genes]
    if len(matches) > MOST_LISTED:
        words.append(f"{len(matches) - MOST_LISTED:,} more")
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} {conjunction} {words[-1]}"
