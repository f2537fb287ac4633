"""Find the outlines of the specimens in a picture."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.clumps import Blob, blobs, draw, is_single, split
from flyexpress.imaging.edges import trace_edge
from flyexpress.imaging.foreground import Field, Floats, survey
from flyexpress.imaging.shapes import Mask, Polygon, ellipse_of, fill, ovalness, rescale

# Tuned on BDGP's raw photographs, overview fields and thumbnails, and on seeded scenes.
SURVEY_SIDE = 380  # pixels along the longer side of the copy that is searched
LEAST_HALF_WIDTH = 14  # of a body in that copy; for thinner ones, the search is repeated at twice the size
LEAST_AREA = 60  # pixels of that copy
MAX_BODIES = 200
SMALLEST_SHARE = 0.15  # of the largest body's area; anything less is debris


@dataclass(frozen=True)
class Specimen:
    outline: Polygon
    clarity: float  # how clearly its edge shows, from 0 to 1


@dataclass(frozen=True)
class Scene:
    specimens: list[Specimen]
    light: Floats  # (h, w, channels): the empty field, on a coarse grid over the whole picture
    noise: float


def segment(pixels: NDArray[np.uint8], view: Polygon) -> Scene:
    """Outline every body within `view` that is not debris, whether or not it is a whole embryo."""
    size = (pixels.shape[1], pixels.shape[0])
    # A rotated or bordered picture is searched at the scale of its field of view.
    scale = SURVEY_SIDE / max(cv2.minAreaRect(view)[1])
    bodies, field = _rough_bodies(pixels, view, min(scale, 2))
    if bodies and scale < 1 and ellipse_of(bodies[0]).radii[1] * scale < LEAST_HALF_WIDTH:
        bodies, field = _rough_bodies(pixels, view, 2 * scale)
    specimens = []
    for body in bodies:
        outline, clarity = trace_edge(pixels, body, field.noise)
        specimens.append(Specimen(outline.clip(-0.5, np.array(size, np.float32) - 0.5), clarity))
    return Scene(specimens, field.light, field.noise)


def _rough_bodies(pixels: NDArray[np.uint8], view: Polygon, scale: float) -> tuple[list[Polygon], Field]:
    """Rough outlines in the picture's own pixels, the largest first."""
    size = (pixels.shape[1], pixels.shape[0])
    small = (max(8, round(size[0] * scale)), max(8, round(size[1] * scale)))
    resized = cv2.resize(pixels, small, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    seen = fill(rescale(view, size, small), small)
    field = survey(np.atleast_3d(resized).astype(np.float32), seen)
    seen = cv2.erode(seen, _disc(3), borderValue=0)  # cameras often spoil their outermost rows

    loose = _tidy(((field.texture > 1) | (field.contrast > 1)) & (seen > 0), field, peel=1)
    # Texture bleeds across the narrow gaps in a clump, so there darkness alone may part it better.
    glare = cv2.dilate(field.contrast, _disc(2))
    strict = _tidy((field.contrast > np.maximum(1.5, 0.35 * glare)) & (seen > 0), field, peel=0)
    bodies = [body for blob in blobs(loose, LEAST_AREA) for body in _bodies_in(blob, strict)]
    bodies.sort(key=cv2.contourArea, reverse=True)
    kept = [
        b for b in bodies[:MAX_BODIES] if cv2.contourArea(b) > SMALLEST_SHARE * cv2.contourArea(bodies[0])
    ]
    return [rescale(_without_spurs(body), small, size) for body in kept], field


def _disc(radius: int) -> Mask:
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2), np.uint8)


def _tidy(found: NDArray[np.bool_], field: Field, peel: int) -> Mask:
    """Fill the holes that lie within a specimen, peel the surface, and drop specks and fibres."""
    mask = found.astype(np.uint8)
    for _, *holes in blobs(mask, LEAST_AREA):
        # A gap between convex bodies has hollow sides, and shows the bare field.
        for hole in holes:
            area = cv2.contourArea(hole)
            if area < 25 or area > 0.75 * cv2.contourArea(cv2.convexHull(hole)) or not _is_bare(hole, field):
                cv2.drawContours(mask, [hole], -1, 1, cv2.FILLED)
    return np.asarray(cv2.dilate(cv2.erode(mask, _disc(2 + peel)), _disc(2)), np.uint8)


def _is_bare(hole: NDArray[np.int32], field: Field) -> bool:
    inside, (left, top) = draw([hole])
    rows, columns = np.nonzero(inside)
    return bool(np.quantile(field.contrast[rows + top, columns + left], 0.3) < 0.3)


def _bodies_in(blob: Blob, strict: Mask) -> list[Polygon]:
    """The better of two ways to part a blob: along its own notches, or along those of its dark core."""
    if is_single(blob[0]):
        return [blob[0].astype(np.float32)]
    core = np.zeros_like(strict)
    cv2.drawContours(core, blob[:1], -1, 1, cv2.FILLED)
    by_core = [body for part in blobs(core & strict, LEAST_AREA) for body in split(part, LEAST_AREA)]
    return max(split(blob, LEAST_AREA), by_core, key=_explained)


def _explained(bodies: list[Polygon]) -> float:
    """The area of some bodies, each weighted by how much it looks like an embryo."""
    return sum(
        cv2.contourArea(body)
        * (0.25 + np.clip((ovalness(body) - 0.82) / 0.11, 0, 1) * np.clip(ellipse_of(body).aspect - 1, 0, 1))
        for body in bodies
    )


def _without_spurs(body: Polygon) -> Polygon:
    """A body less whatever sticks out of it and is much thinner: debris, a fibre or a scale bar."""
    mask, corner = draw([body.astype(np.int32)])
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 5)
    radius = 0.3 * float(depth.max())
    opened = cv2.distanceTransform((depth <= radius).astype(np.uint8), cv2.DIST_L2, 5) <= radius + 0.5
    parts = [part[0] for part in blobs(opened.astype(np.uint8) & mask, 4, corner)]
    return max(parts, key=cv2.contourArea).astype(np.float32) if parts else body
