"""What is searched for: a stored image, an upload or a painting, whole, in a region or in complement."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flyexpress.catalog.examples import upright_frame
from flyexpress.catalog.models import Image
from flyexpress.catalog.moments import Span
from flyexpress.errors import InputError
from flyexpress.imaging.frames import Frame, to_grey
from flyexpress.imaging.silhouette import silhouette
from flyexpress.imaging.stain import STAIN_VERSION, Stain, Threshold, extract_stain
from search.bits import to_masks
from search.models import Pattern
from search.versions import EIGEN
from search.wavelet_profiles import wavelet_profile

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Source:
    """The embryo behind a query. Each part is worked out only if the method asks for it."""

    frame: Callable[[], Frame]
    stain: Callable[[], Stain]
    description: Callable[[], tuple[str, Any]]  # the model's version, and its vector
    stored: Pattern | None = None

    def wavelet(self) -> Any:
        return self.stored.wavelet if self.stored else wavelet_profile(self.stain())

    def eigen(self) -> tuple[str, dict[str, Any]]:
        """The bases' version, and the vector for each basis."""
        stored = self.stored
        bases = EIGEN.shipped if stored and stored.eigen_version == EIGEN.shipped.version else EIGEN.active()
        if stored and stored.eigen is not None and stored.eigen_version == bases.version:
            return bases.version, bases.stored_query_vectors(stored.eigen, stored.eigen_key)
        return bases.version, bases.query_vectors(self.stain())


@dataclass(frozen=True)
class Query:
    masks: Mask  # (3, 32, 80); empty when there is no pattern
    spans: tuple[Span, ...] = ()  # its own stage, with the runner-up where uncertain; or its range
    view: str = ""  # "" when unknown
    source: Source | None = None  # None when there are only masks, which `overlap` alone can compare
    avoid: Mask | None = None  # (32, 80): where a hit should not be stained
    region: Mask | None = None  # (32, 80): the only part that is compared
    image_id: int | None = None  # a stored image is not its own hit
    problem: str = ""  # why an upload shows no whole embryo
    nothing: str = "This embryo shows no pattern, so there is nothing to compare."  # said of empty masks

    @classmethod
    def of_image(cls, image: Image) -> "Query":
        pattern = image.pattern
        frame = cache(lambda: upright_frame(image))
        stain = cache(lambda: extract_stain(frame(), Threshold(image.threshold)))
        source = Source(frame, stain, lambda: (pattern.description_version, pattern.description), pattern)
        current = pattern.version == STAIN_VERSION  # an upgrade may have yet to reach it
        return cls(
            to_masks(pattern.masks) if current else stain().masks,
            image.prediction.spans,
            "" if image.prediction.doubtful_view else image.view,
            source if current else None,
            image_id=image.pk,
            problem=image.problem,
        )

    @classmethod
    def of_painting(cls, expressed: Mask, avoid: Mask, *, stage: int, view: str = "lateral") -> "Query":
        return cls(
            np.stack([expressed & ~avoid] * 3),
            (Span.of(stage),),
            view,
            avoid=avoid if avoid.any() else None,
            nothing=f"Nothing is painted {'as expressed' if avoid.any() else 'yet'}. "
            "Paint where the gene should be expressed, then search.",
        )

    def complement(self) -> "Query":
        """Stained where this embryo is not, and not where it is."""
        if self.source is None:
            raise InputError("only an embryo's own pattern has a complement")
        if not self.masks.any():
            return self
        body = silhouette(to_grey(self.source.frame()))
        return replace(
            self,
            masks=~self.masks[::-1] & body & ~self.masks[1],
            source=None,
            avoid=self.masks[1],
            nothing="This embryo is stained all over, so its pattern has no complement.",
        )

    def within(self, region: Mask) -> "Query":
        if not self.masks.any():
            return self
        avoid = self.avoid & region if self.avoid is not None and (self.avoid & region).any() else None
        nothing = "There is no stain in that region. Choose one that takes in part of the pattern."
        return replace(
            self, masks=self.masks & region, source=None, avoid=avoid, region=region, nothing=nothing
        )
