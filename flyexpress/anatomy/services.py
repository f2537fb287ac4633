"""Predicted terms as users ask for them: above a probability, the best few, or in one branch."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from django.db.models import QuerySet

from flyexpress.anatomy.annotator import Annotator, Description
from flyexpress.anatomy.versions import ANATOMY
from flyexpress.catalog import terms
from flyexpress.catalog.models import Gene, Image, Term
from flyexpress.catalog.models.collections import Viewer
from flyexpress.catalog.numbers import parse_number
from flyexpress.catalog.spelling import term_key
from flyexpress.errors import InputError

LIKELY = 0.5  # the probabilities are calibrated, so this is "more likely than not"
DEFAULT_PROBABILITY = 0.3
LEAST_KEPT = 0.001
MOST_TERMS = 500


def named_probabilities(annotator: Annotator, description: Description) -> dict[str, float]:
    pairs = zip(annotator.terms, description.probabilities.tolist(), strict=True)
    return {name: round(probability, 4) for name, probability in pairs if probability >= LEAST_KEPT}


def possible_stages(image: Image) -> tuple[int, ...]:
    return tuple(stage for span in image.prediction.spans for stage in span.stages)


def term_named(text: str, viewer: Viewer) -> Term:
    """The term with this name, id or synonym."""
    key = term_key(text)
    named = Term.objects.visible_to(viewer).without_flags().filter(key=key)
    found = list(named) or terms.find_terms(text, viewer, 5)
    for term in found:
        if key in (term.key, term_key(term.fbbt), *term.synonyms, *map(term_key, term.old_ids)):
            return term
    if found:
        raise InputError(f'there is no term "{text}". Did you mean {" or ".join(map(str, found))}?')
    loaded = Term.objects.exclude(fbbt="").exists()
    raise InputError(
        f'there is no term "{text}"'
        + ("" if loaded else ". Load the ontology with flyexpress import ontology")
    )


@dataclass(frozen=True)
class Selection:
    min_probability: float = DEFAULT_PROBABILITY
    top: int = MOST_TERMS
    branch: Term | None = None

    @classmethod
    def parse(cls, given: Mapping[str, object], viewer: Viewer) -> "Selection":
        """Asking for the best few drops the default probability. Only a branch needs the database."""
        least = parse_number("min_probability", given.get("min_probability"), 0, 1)
        top = parse_number("top", given.get("top"), 1, MOST_TERMS, whole=True)
        branch = str(given.get("branch") or "").strip()
        return cls(
            least if least is not None else 0 if top else DEFAULT_PROBABILITY,
            int(top or MOST_TERMS),
            term_named(branch, viewer) if branch else None,
        )

    @cached_property
    def _keys(self) -> set[str] | None:
        return set(terms.parts(self.branch).values_list("key", flat=True)) if self.branch else None

    def choose(self, probabilities: Mapping[str, float]) -> list[tuple[str, float]]:
        """The wanted terms, most probable first."""
        wanted = [
            (name, probability)
            for name, probability in probabilities.items()
            if probability >= self.min_probability and (self._keys is None or term_key(name) in self._keys)
        ]
        return sorted(wanted, key=lambda pair: (-pair[1], pair[0]))[: self.top]


@dataclass(frozen=True)
class PredictedTerm:
    name: str
    probability: float
    term: Term | None  # None until the ontology or an annotation brings it
    verdict: str  # "accepted", "rejected" or ""


def predicted_terms(
    probabilities: Mapping[str, float], selection: Selection, viewer: Viewer, image: Image | None = None
) -> list[PredictedTerm]:
    keys = {name: term_key(name) for name in probabilities}
    known = {term.key: term for term in Term.objects.visible_to(viewer).filter(key__in=keys.values())}
    # A model trained here may know words that only private annotations use.
    public = {
        name: p for name, p in probabilities.items() if keys[name] in known or name in ANATOMY.shipped.terms
    }
    verdicts = {}
    if image:
        verdicts = dict.fromkeys(map(term_key, image.accepted_terms), "accepted")
        verdicts |= dict.fromkeys(map(term_key, image.rejected_terms), "rejected")
    return [
        PredictedTerm(name, probability, known.get(keys[name]), verdicts.get(keys[name], ""))
        for name, probability in selection.choose(public)
    ]


def verdict_edit(image: Image, name: str, *, accepted: bool) -> dict[str, list[str]]:
    """The correction that records a curator's verdict on a predicted term."""
    chosen, other = ("accepted_terms", "rejected_terms")[:: 1 if accepted else -1]
    return {
        chosen: sorted({*getattr(image, chosen), name}),
        other: sorted(set(getattr(image, other)) - {name}),
    }


def genes_predicted_in(term: Term, viewer: Viewer) -> QuerySet[Gene]:
    """The genes with a wild-type image in which the term, or a part of it, is likely or was accepted."""
    keys = list(terms.parts(term).values_list("key", flat=True))
    images = Image.objects.visible_to(viewer).wild_type_rna().filter(term_prediction__likely__overlap=keys)
    return Gene.objects.filter(pk__in=images.values("labels__gene"))
