"""Which images a map is made of, and which of their masks."""

import hashlib
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import urlencode

from django.contrib.auth.models import AnonymousUser
from django.db.models import Exists, OuterRef
from django.http import QueryDict

from flyexpress.catalog.models import Collection, Image
from flyexpress.catalog.models.collections import Viewer
from flyexpress.catalog.models.images import RNA_IN_SITU, WILD_TYPE, ImageQuerySet
from flyexpress.catalog.stages import View, parse_view
from flyexpress.errors import InputError

MAP_VERSION = 1
ANY = "any"
PARAMETERS = ("collection", "view", "genotype", "assay", "stain")


class Strength(StrEnum):
    """The least stain that counts as expression, in the order of a pattern's masks."""

    FAINT = "faint"
    MIDDLE = "middle"
    STRONG = "strong"


def parse_strength(text: str) -> Strength:
    try:
        return Strength(text.strip().lower() or Strength.MIDDLE)
    except ValueError:
        raise InputError(f'stain "{text}" is not one of {", ".join(Strength)}') from None


@dataclass(frozen=True)
class Selection:
    collections: tuple[Collection, ...]
    view: View = View.LATERAL
    genotype: str = ""  # wild type; or ANY, or a genotype as an image has it
    assay: str = ""  # RNA in situs; likewise
    stain: Strength = Strength.MIDDLE
    may_lag: bool = False  # whether a large map that the worker is about to remake will do

    @classmethod
    def default(cls) -> "Selection":
        return cls(tuple(pictured_collections(AnonymousUser())))

    @classmethod
    def parse(
        cls, given: QueryDict, viewer: Viewer, *, private_too: bool = False, may_lag: bool = False
    ) -> "Selection":
        """The one way from a request to a map, so that nobody gets one of a collection hidden from them."""
        names = set(filter(None, given.getlist("collection")))
        if names:
            collections = Collection.objects.visible_to(viewer).named(*names)
        else:
            collections = tuple(pictured_collections(viewer if private_too else AnonymousUser()))
        images = Image.objects.filter(collection__in=collections)
        return cls(
            collections,
            parse_view(given.get("view") or View.LATERAL),
            _known(images, "genotype", given.get("genotype", "")),
            _known(images, "assay", given.get("assay", "")),
            parse_strength(given.get("stain", "")),
            may_lag,
        )

    @property
    def collection_ids(self) -> list[int]:
        return sorted(collection.pk for collection in self.collections)

    @property
    def digest(self) -> str:
        key = (
            MAP_VERSION,
            self.collection_ids,
            *map(str, (self.view, self.genotype, self.assay, self.stain)),
        )
        return hashlib.blake2b(repr(key).encode(), digest_size=16).hexdigest()

    @property
    def private(self) -> bool:
        return not all(collection.public for collection in self.collections)

    @property
    def description(self) -> str:
        """What a file says of itself, since it will be seen far from the page."""
        names = ", ".join(collection.name for collection in self.collections) or "none"
        return f"FlyExpress expression map: {self}. Anterior is to the left. Collections: {names}."

    def images(self) -> ImageQuerySet:
        images = Image.objects.filter(collection__in=self.collection_ids, view=self.view, problem="")
        if not (self.genotype or self.assay):
            return images.wild_type_rna()
        for field, usual in (("genotype", WILD_TYPE), ("assay", RNA_IN_SITU)):
            if (wanted := getattr(self, field)) != ANY:
                images = images.filter(
                    **{f"{field}__iexact": wanted} if wanted else {f"{field}__iregex": usual}
                )
        return images

    def __str__(self) -> str:
        genotype = {"": "wild type", ANY: "any genotype"}.get(self.genotype, self.genotype)
        assay = {"": "RNA in situ", ANY: "any assay"}.get(self.assay, self.assay)
        return f"{self.view} view, {genotype}, {assay}, {self.stain} threshold"


def pictured_collections(viewer: Viewer) -> list[Collection]:
    """The visible collections that hold images, and not only annotations."""
    pictured = Exists(Image.objects.filter(collection=OuterRef("pk"))[:1])
    return list(Collection.objects.visible_to(viewer).filter(pictured))


def _known(images: ImageQuerySet, field: str, text: str) -> str:
    """A mistyped value is pointed out, and so leaves no empty maps behind."""
    text = text.strip()
    if text.lower() in ("", ANY):
        return text.lower()
    if not images.filter(**{f"{field}__iexact": text}).exists():
        raise InputError(
            f'no image in these collections has the {field} "{text}". Leave it empty, or use any'
        )
    return text.lower()


def selection_query(given: QueryDict) -> str:
    """The part of a request's parameters that chooses the images, to pass on in addresses."""
    return urlencode([(name, value) for name in PARAMETERS for value in given.getlist(name) if value])
