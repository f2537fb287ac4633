"""The anatomy as a tree to browse: only structures in which some visible gene is expressed, with counts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import Aggregate, BinaryField
from numpy.typing import NDArray

from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.models import Annotation, Collection, GeneLabel, Term, TermLink
from flyexpress.catalog.models.collections import Viewer
from flyexpress.catalog.stages import StageRange, parse_stage_range
from flyexpress.catalog.vocabulary import NO_STAINING

LANDMARKS = {  # classes of the fly anatomy ontology
    "organ system": "Organ systems",
    "presumptive embryonic/larval system": "Developing systems",
    "germ layer": "Germ layers",
    "cell": "Cell types",
}

_LINKS = TermLink._meta.db_table
# Arrays make Postgres use the index, where it would read the whole table for each join.
_LINKS_ABOVE = f"""
    WITH RECURSIVE above(id) AS (
        SELECT unnest(%s::bigint[])
        UNION SELECT unnest(ARRAY(SELECT parent_id FROM {_LINKS} WHERE child_id = above.id)) FROM above
    )
    SELECT child_id, relation, parent_id FROM {_LINKS} WHERE child_id = ANY(ARRAY(SELECT id FROM above))
"""
# Hops through the index from one term to the next, where DISTINCT would read every annotation.
_USED = f"""
    WITH RECURSIVE used(id) AS (
        SELECT min(term_id) FROM {Annotation._meta.db_table}
        UNION ALL
        SELECT (SELECT min(term_id) FROM {Annotation._meta.db_table} WHERE term_id > used.id)
        FROM used WHERE id IS NOT NULL
    )
    SELECT id FROM used WHERE id IS NOT NULL
"""


@dataclass(frozen=True)
class Branch:
    term: Term
    genes: int  # annotated with it or any of its parts, as on its own page
    aliases: list[str]  # BDGP's names for it
    opens: bool  # whether there are branches below it


class AnatomyTree:
    """What one viewer may see, in one range or all."""

    def __init__(
        self, viewer: Viewer, stage_range: StageRange | None = None, *, under: Term | None = None
    ) -> None:
        """With `under`, only the annotations that matter to that term and its branches are read."""
        self.viewer, self.stage_range = viewer, stage_range
        self.genes = _genes_by_term(viewer, stage_range, _used_below(under) if under else None)
        self.parts: dict[int, set[int]] = defaultdict(set)  # by the ontology
        self.words: dict[int, set[int]] = defaultdict(set)  # by BDGP's map
        self.meanings: dict[int, set[int]] = defaultdict(set)  # of a word that is another name for them
        links = _rows(_LINKS_ABOVE, [*self.genes, *([under.pk] if under else [])])
        for child, relation, parent in links:
            (self.parts if relation in TermLink.ONTOLOGY else self.words)[parent].add(child)
            if relation == TermLink.Relation.SAME_AS:
                self.meanings[child].add(parent)
        self.placed = {child for child, _, _ in links}
        self.roots = {parent for _, _, parent in links} - self.placed

    def top(self) -> list[Branch]:
        """Empty when no ontology is loaded."""
        return self._branches(self._informative(self.roots))

    def landmarks(self) -> list[tuple[str, list[Branch]]]:
        """Headings with their branches. The ontology's own top is too abstract to start from."""
        terms = {
            term.key: term for term in Term.objects.filter(key__in=LANDMARKS).exclude(fbbt="").only("key")
        }
        found = [(heading, self.below(terms[key])) for key, heading in LANDMARKS.items() if key in terms]
        return [(heading, branches) for heading, branches in found if branches]

    def below(self, term: Term) -> list[Branch]:
        meant = self.meanings.get(term.pk) or {term.pk}
        return self._branches(self._informative(set().union(*map(self._children, meant))))

    def annotated(self) -> list[Branch]:
        """The terms that curators used, in alphabetical order, whether or not the ontology has them."""
        return sorted(self._branches(self.genes), key=lambda branch: branch.term.key)

    def outside(self) -> list[Branch]:
        """Those of them that have no place in the tree."""
        return self._branches(self.genes.keys() - self.placed - self.roots)

    def _children(self, pk: int) -> set[int]:
        return {child for child in self.parts[pk] | self.words[pk] if child not in self.meanings}

    def annotated_within(self, pk: int) -> set[int]:
        """The rule of `terms.parts`, followed here for many terms without a query for each."""
        found = _reached({pk} | self.meanings.get(pk, set()), self.parts)
        return found.union(*(self.words[one] for one in found)) & self.genes.keys()

    def _informative(self, terms: set[int]) -> set[int]:
        """Pass over a class that only leads to one other, which would cost a click and say nothing."""
        kept = set()
        for pk in terms:
            passed = {pk}
            while len(children := self._children(pk) - passed) == 1 and not self._is_annotated(pk):
                passed.add(pk := children.pop())
            kept.add(pk)
        return kept

    def _aliases(self, pk: int) -> set[int]:
        return {word for word in self.words[pk] if word in self.meanings}

    def _is_annotated(self, pk: int) -> bool:
        return pk in self.genes or bool(self._aliases(pk))

    def genes_within(self, pk: int) -> NDArray[np.int64]:
        within = [self.genes[one] for one in self.annotated_within(pk)]
        return np.flatnonzero(np.bincount(np.concatenate(within)) > 0) if within else np.empty(0, np.int64)

    def _branches(self, ids: Iterable[int]) -> list[Branch]:
        counts = {pk: count for pk in ids if (count := len(self.genes_within(pk)))}
        wanted = set(counts).union(*map(self._aliases, counts))
        found = Term.objects.filter(pk__in=any_of(wanted, "bigint")).only("name", "key", "kind", "fbbt")
        terms = {term.pk: term for term in found.order_by()}
        branches = [
            Branch(
                terms[pk],
                count,
                sorted(terms[word].name for word in self._aliases(pk) if word in terms),
                any(map(self.annotated_within, self._children(pk))),
            )
            for pk, count in counts.items()
            if pk in terms
        ]
        return sorted(branches, key=lambda branch: (-branch.genes, branch.term.key))


def parse_range(given: Mapping[str, str]) -> StageRange | None:
    text = given.get("range", "").strip()
    return None if text.lower() in ("", "any") else parse_stage_range(text)


def _rows(query: str, *parameters: list[int]) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(query, parameters)
        return cursor.fetchall()


def _reached(starts: set[int], steps: Mapping[int, set[int]]) -> set[int]:
    found, waiting = set(starts), list(starts)
    while waiting:
        new = steps.get(waiting.pop(), set()) - found
        found |= new
        waiting += new
    return found


def _used_below(term: Term) -> set[int]:
    """The annotated terms that any chain of links leads down to. Going up from them is the shorter way."""
    used = {pk for (pk,) in _rows(_USED)}
    starts, children = {term.pk}, defaultdict(set)
    for child, relation, parent in _rows(_LINKS_ABOVE, [*used, term.pk]):
        children[parent].add(child)
        if (child, relation) == (term.pk, TermLink.Relation.SAME_AS):
            starts.add(parent)
    return used & _reached(starts, children)


def _genes_by_term(
    viewer: Viewer, stage_range: StageRange | None, only: set[int] | None
) -> dict[int, NDArray[np.int64]]:
    """Labels become genes here, which takes half the time of a join."""
    visible = list(Collection.objects.visible_to(viewer).values_list("pk", flat=True))
    unstained = list(Term.objects.filter(key=NO_STAINING).values_list("pk", flat=True))
    annotations = Annotation.objects.live().filter(collection__in=visible).exclude(term__in=unstained)
    if only is not None:
        annotations = annotations.filter(term__in=only)
    if stage_range:
        annotations = annotations.filter(stage_range=stage_range)
    found = dict(annotations.values_list("term").annotate(labels=_joined("label")))
    named = GeneLabel.objects.exclude(gene=None).aggregate(labels=_joined("pk"), genes=_joined("gene"))
    labels, genes = _numbers(named["labels"]), _numbers(named["genes"])
    stained = Term.objects.filter(pk__in=any_of(found, "bigint")).without_flags()
    used = {pk: _numbers(found[pk]) for pk in stained.order_by().values_list("pk", flat=True)}
    gene_of = np.zeros(max(one.max(initial=0) for one in (labels, *used.values())) + 1, np.int64)
    gene_of[labels] = genes
    return {pk: own[own > 0] for pk, labels in used.items() if (own := gene_of[labels]).any()}


def _joined(field: str) -> Aggregate:
    """Ids as one string of bytes, since 80,000 numbers are slow to read one by one."""
    return Aggregate(field, template="string_agg(int8send(%(expressions)s), '')", output_field=BinaryField())


def _numbers(joined: bytes | None) -> NDArray[np.int64]:
    return np.frombuffer(joined or b"", ">i8").astype(np.int64)
