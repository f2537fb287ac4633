"""The pipeline's pattern step. It follows staging, which chooses the flip."""

from collections.abc import Sequence

from django.db.models import Q

from flyexpress.catalog.models import Image
from flyexpress.imaging.frames import Flip, Frame, turn
from flyexpress.imaging.stain import STAIN_VERSION, Threshold, extract_stain
from search.bits import to_bits
from search.models import Pattern


def current() -> Q:
    return Q(pattern__version=STAIN_VERSION)


def derive(images: Sequence[Image], frames: Sequence[Frame]) -> list[Pattern]:
    return [_pattern(image, frame) for image, frame in zip(images, frames, strict=True)]


def _pattern(image: Image, frame: Frame) -> Pattern:
    stain = extract_stain(turn(frame, Flip(image.flip or Flip.NONE)), Threshold(image.threshold))
    return Pattern(
        image=image,
        version=STAIN_VERSION,
        expression=stain.expression,
        collection_id=image.collection_id,
        view=image.view,
        first_moment=image.first_moment,
        last_moment=image.last_moment,
        masks=to_bits(stain),
    )
