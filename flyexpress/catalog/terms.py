"""Terms and annotations: writing them, finding them, and following the ontology down."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Value, When
from django.db.models.expressions import RawSQL
from django.db.models.functions import Concat, Length, StrIndex

from flyexpress.catalog.bulk import any_of, insert_new
from flyexpress.catalog.models import Annotation, Collection, Gene, GeneLabel, Term, TermLink
from flyexpress.catalog.models.collections import Viewer
from flyexpress.catalog.models.terms import TermQuerySet
from flyexpress.catalog.spelling import LONGEST_NAME, check_name, plain_name, term_key
from flyexpress.catalog.stages import StageRange
from flyexpress.catalog.vocabulary import NO_STAINING, kind_of, shown_name

# The map is followed once on the way in and once on the way out, and never in between: it is
# approximate, and chaining it would put whole branches under the wrong structure.
_PARTS = f"""
    WITH RECURSIVE below(id) AS (
        (SELECT %s::bigint
         UNION SELECT parent_id FROM {TermLink._meta.db_table} WHERE child_id = %s AND relation = 'same_as')
        UNION
        SELECT child_id FROM {TermLink._meta.db_table} JOIN below ON parent_id = below.id
        WHERE relation IN ('is_a', 'part_of')
    )
    SELECT id FROM below
    UNION
    SELECT child_id FROM {TermLink._meta.db_table} JOIN below ON parent_id = below.id
    WHERE relation IN ('same_as', 'filed_under')
"""


def check_term(name: str) -> None:
    """Raise InputError for what `annotate` would refuse, so that an importer can skip just that row."""
    check_name("the term", name)


def terms_named(names: Iterable[str]) -> dict[str, Term]:
    """The term of each name, made if it is new. An id of the loaded ontology stands for its term."""
    wanted = set(names)
    for name in wanted:
        check_term(name)
    ids = any_of(wanted)
    by_id = {term.fbbt: term for term in Term.objects.exclude(fbbt="").filter(fbbt__in=ids)}
    keys = {name: term_key(name) for name in wanted - by_id.keys()}
    stored = Term.objects.filter(key__in=any_of(set(keys.values())))
    known = set(stored.values_list("key", flat=True))
    new = sorted(
        (key, shown_name(name), kind_of(name).value) for name, key in keys.items() if key not in known
    )
    insert_new(Term, ["key", "name", "kind"], new)
    by_key = {term.key: term for term in stored}
    return by_id | {name: by_key[key] for name, key in keys.items()}


def annotate(
    rows: Iterable[tuple[GeneLabel, str, str]], *, collection: Collection, of_images: bool = False
) -> int:
    """Store (label, stage range, term as written), and count the new ones. A withdrawn one stays so."""
    rows = list(rows)
    with transaction.atomic():
        terms = terms_named(name for _, _, name in rows)
        wanted = {
            (label.pk, str(span), terms[name].pk, collection.pk, of_images) for label, span, name in rows
        }
        return insert_new(
            Annotation, ["label", "stage_range", "term", "collection", "of_images"], sorted(wanted)
        )


def curated_terms(
    pairs: Iterable[tuple[int, str]], *, collection: Collection
) -> dict[tuple[int, str], list[str]]:
    """What one collection says of each (label id, stage range), flags included. Every pair has a list."""
    names: dict[tuple[int, str], list[str]] = {pair: [] for pair in pairs}
    labels = any_of({label for label, _ in names}, "bigint")
    rows = collection.annotations.live().filter(label__in=labels)
    for label, stage_range, name in sorted(rows.values_list("label", "stage_range", "term__name")):
        if (label, stage_range) in names:
            names[label, stage_range].append(name)
    return names


def set_terms(label: GeneLabel, stage_range: str, names: Sequence[str], *, collection: Collection) -> None:
    """A curator's edit: these become the collection's terms for the label in this range."""
    with transaction.atomic():
        annotate([(label, stage_range, name) for name in names], collection=collection, of_images=True)
        kept = Q(term__in=[term.pk for term in terms_named(names).values()])
        annotations = collection.annotations.filter(label=label, stage_range=stage_range)
        annotations.filter(kept, withdrawn=True).update(withdrawn=False)
        annotations.live().exclude(kept).update(withdrawn=True)


def terms_by_range(genes: Sequence[Gene], viewer: Viewer) -> dict[str, list[Term]]:
    """The genes' terms in each range that has any, in the order of development."""
    annotations = Annotation.objects.live().visible_to(viewer).filter(label__gene__in=genes)
    found: dict[str, dict[Term, None]] = defaultdict(dict)
    for annotation in annotations.exclude(term__kind=Term.Kind.FLAG).select_related("term").order_by("term"):
        found[annotation.stage_range][annotation.term] = None
    return {name.value: list(found[name]) for name in StageRange if name in found}


def matching_terms(text: str, viewer: Viewer, *, flags: bool = False) -> QuerySet[Term]:
    """The term with this name or id, then those with this synonym or with all of these words.

    Whole words come before beginnings, and terms that describe some gene before the rest.
    """
    key = term_key(text)
    if not key or len(key) > LONGEST_NAME:
        return Term.objects.none()
    identifier = plain_name(text).upper().replace("FBBT", "FBbt").replace("_", ":")
    exact = Q(key=key) | Q(fbbt=identifier) | Q(old_ids__contains=[identifier])
    synonym = Q(synonyms__contains=[key])
    words = Q(*(Q(key__contains=word) for word in key.split()))
    visible = Term.objects.visible_to(viewer)
    padded = Concat(Value(" "), "key", Value(" "))
    return (
        (visible if flags else visible.without_flags())
        .filter(exact | synonym | words)
        .alias(whole=StrIndex(padded, Value(f" {key} ")), begun=StrIndex(padded, Value(f" {key}")))
        .order_by(
            Case(
                When(exact, then=0),
                When(synonym | Q(whole__gt=0), then=1),
                When(begun__gt=0, then=2),
                default=3,
            ),
            ~Exists(Annotation.objects.live().visible_to(viewer).filter(term=OuterRef("pk"))),
            Case(When(synonym, then=0), default=1),
            Length("key"),
            "key",
        )
    )


def find_terms(text: str, viewer: Viewer, limit: int = 10) -> list[Term]:
    return list(matching_terms(text, viewer)[:limit])


def parts(term: Term) -> TermQuerySet:
    """The term and all below it by is-a and part-of, with BDGP's names for them."""
    return Term.objects.filter(pk__in=part_ids(term))


def part_ids(term: Term) -> RawSQL:
    """As an array, they are taken for few. Postgres would otherwise read every annotation to find theirs."""
    return RawSQL(f"SELECT unnest(ARRAY({_PARTS}))", [term.pk, term.pk])


def genes_expressed_in(term: Term, viewer: Viewer) -> QuerySet[Gene]:
    """The genes annotated with the term or any of its parts. No gene is expressed in `no staining`."""
    stained = parts(term).without_flags().exclude(key=NO_STAINING)
    annotations = Annotation.objects.live().visible_to(viewer).filter(term__in=stained)
    return Gene.objects.filter(pk__in=annotations.values("label__gene"))
