"""Importing the anatomy ontology, and the map from BDGP's terms into it. Either may come first."""

import re
from collections import defaultdict
from collections.abc import Sequence

from flyexpress.catalog.bulk import analyze, any_of, collector_paused, insert_new, sole_writer
from flyexpress.catalog.importers.obo import Stanza, is_obo, read_obo
from flyexpress.catalog.models import Term, TermLink
from flyexpress.catalog.reports import Report
from flyexpress.catalog.spelling import term_key
from flyexpress.catalog.tables import Columns, Row, parse_rows, read_table
from flyexpress.catalog.terms import check_term, terms_named
from flyexpress.catalog.vocabulary import kind_of
from flyexpress.errors import InputError

FILE_MARKS = (".obo", "fbbt")
MAP_COLUMNS: Columns = {"BDGP_term": ("BGDP_term", "term"), "FBbt_id": ("fbbt",)}  # Bgee's file has BGDP
_LENT = ("name", "fbbt", "definition", "synonyms", "old_ids")  # what the ontology gives a term

Link = tuple[int, str, int]  # child, relation, parent


@collector_paused()
def import_ontology(files: Sequence[tuple[str, bytes]], *, dry_run: bool = False) -> Report:
    """Load the named files in one transaction. An ontology takes the place of the one before it."""
    report = Report()
    stanzas: list[Stanza] = []
    targets: dict[str, set[str]] = defaultdict(set)
    for name, data in files:
        if is_obo(data, name):
            stanzas += read_obo(data, name, report)
        else:
            _read_map(data, name, targets, report)
    if not report.counts:
        raise InputError(f"{', '.join(name for name, _ in files)}: there is a header but no rows")
    with sole_writer(dry_run=dry_run):
        _store_map(targets, report)
        if stanzas:
            _store_ontology(stanzas, report)
        _store_links(_map_links(report), TermLink.MAP, report)
        if not dry_run:
            analyze(Term, TermLink)
    return report


def _read_map(data: bytes, name: str, targets: dict[str, set[str]], report: Report) -> None:
    def parse(row: Row) -> tuple[str, str]:
        term, target = row.cells["BDGP_term"], row.cells["FBbt_id"]
        check_term(term)
        if target.lower() in ("", "none"):
            return term, ""
        if not re.fullmatch(r"[A-Za-z]{1,20}[:_][0-9]{1,19}", target):
            raise InputError(f'"{target[:40]}" is not an id such as FBbt:00001060, nor "none"')
        return term, target.replace("_", ":")

    rows = read_table(data, name, columns=MAP_COLUMNS, required=list(MAP_COLUMNS))
    for term, target in parse_rows(rows, parse, report):
        if kind_of(term) is not Term.Kind.ANATOMY:
            report.counts["rows of patterns and flags, kept out of the tree"] += 1
        elif target:
            report.counts["rows that map a term"] += 1
            targets[term].add(target)
        else:
            report.counts["rows that map a term to nothing"] += 1


def _store_map(targets: dict[str, set[str]], report: Report) -> None:
    ids: dict[Term, set[str]] = defaultdict(set)
    for name, term in terms_named(targets).items():
        ids[term] |= targets[name]
    changed = [term for term in ids if term.mapped_to != sorted(ids[term])]
    for term in changed:
        term.mapped_to = sorted(ids[term])
    Term.objects.bulk_update(changed, ["mapped_to"])
    report.counts["terms mapped anew"] = len(changed)


def _current_terms(stanzas: Sequence[Stanza], report: Report) -> dict[str, tuple[Term, Stanza]]:
    """Unsaved terms by key, for the stanzas that belong in the tree."""
    replaced: dict[str, list[str]] = defaultdict(list)
    for stanza in stanzas:
        if stanza.obsolete and len(stanza.replaced_by) == 1:
            replaced[stanza.replaced_by[0]] += [stanza.id, *stanza.alt_ids]
    terms: dict[str, tuple[Term, Stanza]] = {}
    first: dict[str, Stanza] = {}
    for stanza in stanzas:
        if first.setdefault(stanza.id, stanza) is not stanza:
            report.skip(stanza.where, f"{stanza.id} is already defined in {first[stanza.id].where}")
        elif stanza.obsolete:
            report.counts["obsolete terms"] += 1
        elif kind_of(stanza.name) is not Term.Kind.ANATOMY:
            report.counts["terms that name a pattern, kept out of the tree"] += 1
        else:
            name = f"{stanza.name} ({stanza.id})" if term_key(stanza.name) in terms else stanza.name
            term = Term(key=term_key(name), name=name, fbbt=stanza.id, definition=stanza.definition)
            term.synonyms = sorted({term_key(synonym) for synonym in stanza.synonyms})
            term.old_ids = sorted({*stanza.alt_ids, *replaced[stanza.id]})
            terms[term.key] = term, stanza
    return terms


def _store_ontology(stanzas: Sequence[Stanza], report: Report) -> None:
    current = _current_terms(stanzas, report)
    if not current:
        raise InputError("the ontology has no current term, so the loaded one was kept")
    stored = {key: tuple(lent) for key, *lent in Term.objects.exclude(fbbt="").values_list("key", *_LENT)}
    changed = [
        term
        for key, (term, _) in current.items()
        if stored.get(key) != tuple(getattr(term, name) for name in _LENT)
    ]
    dropped = stored.keys() - current.keys()
    _drop(dropped)
    # Two terms may trade ids, and no id may be held twice even for a moment.
    Term.objects.filter(key__in=any_of(term.key for term in changed)).update(fbbt="")
    Term.objects.bulk_create(changed, update_conflicts=True, unique_fields=["key"], update_fields=_LENT)
    updated = sum(term.key in stored for term in changed)
    report.counts.update(
        {
            "terms added": len(changed) - updated,
            "terms updated": updated,
            "terms already there": len(current) - len(changed),
            "terms no longer in the ontology": len(dropped),
        }
    )
    by_id = _by_id()
    links = set()
    for _, stanza in current.values():
        for relation, parent in stanza.parents:
            if parent in by_id:
                links.add((by_id[stanza.id].pk, relation.value, by_id[parent].pk))
            else:
                report.note(
                    stanza.where, f"{stanza.id} {relation.label} {parent}, which is not a current term"
                )
    _store_links(links, TermLink.ONTOLOGY, report)


def _drop(keys: set[str]) -> None:
    """Delete the terms that nothing uses. The rest stay under the id they had, whatever it is now called."""
    terms = Term.objects.filter(key__in=any_of(keys))
    terms.filter(annotations=None, mapped_to=[]).delete()
    for term in terms:
        term.mapped_to = term.mapped_to or [term.fbbt]
        term.fbbt, term.definition, term.synonyms, term.old_ids = "", "", [], []
        term.save()


def _by_id() -> dict[str, Term]:
    terms = Term.objects.exclude(fbbt="").defer("definition")
    return {old: term for term in terms for old in term.old_ids} | {term.fbbt: term for term in terms}


def _map_links(report: Report) -> set[Link]:
    """Join each mapped term to the ontology, as another name for its target or as something under it.

    The map sends several words to one structure. A word is that structure unless another has a better
    claim, being its name or a synonym: so "visual system" is filed under the Bolwig organ, and asking
    for it does not return all that is in the organ.
    """
    by_id = _by_id()
    words: dict[Term, list[Term]] = defaultdict(list)
    for term in Term.objects.exclude(mapped_to=[]) if by_id else ():
        if unknown := [target for target in term.mapped_to if target not in by_id]:
            report.note(f'"{term}"', f"the map sends it to {', '.join(unknown)}, which the ontology lacks")
        targets = [by_id[target] for target in term.mapped_to if target in by_id]
        for target in [] if term in targets else targets:
            words[target].append(term)
    links = set()
    for target, terms in words.items():
        claimed = any(term.key in target.synonyms for term in terms)
        for term in terms:
            same = not term.fbbt and not target.mapped_to and (term.key in target.synonyms or not claimed)
            relation = TermLink.Relation.SAME_AS if same else TermLink.Relation.FILED_UNDER
            links.add((term.pk, relation.value, target.pk))
    return links


def _store_links(links: set[Link], relations: Sequence[str], report: Report) -> None:
    """Make these the only links of their relations."""
    rows = TermLink.objects.filter(relation__in=relations).values_list("pk", "child", "relation", "parent")
    stored = {(child, relation, parent): pk for pk, child, relation, parent in rows}
    gone = [pk for link, pk in stored.items() if link not in links]
    TermLink.objects.filter(pk__in=any_of(gone, "bigint")).delete()
    new = sorted(link for link in links - stored.keys() if link[0] != link[2])
    report.counts["links added"] += insert_new(TermLink, ["child", "relation", "parent"], new)
    report.counts["links removed"] += len(gone)
