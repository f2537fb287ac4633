"""Find the outlines of the specimens in a picture."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.clumps import Blob, blobs, draw, likeness, split
from flyexpress.imaging.edges import POINTS, trace_edge
from flyexpress.imaging.foreground import Field, Floats, survey
from flyexpress.imaging.shapes import (
    Mask,
    Polygon,
    against_sides,
    ellipse_of,
    fill,
    ovalness,
    resample,
    rescale,
)

# Tuned on BDGP's raw photographs, overview fields and thumbnails, and on seeded scenes.
SURVEY_SIDE = 380  # pixels along the longer side of the copy that is searched
LEAST_HALF_WIDTH = (
    22  # of the typical body in that copy; for thinner ones, the search is repeated at twice the size
)
LEAST_AREA = 60  # pixels of that copy
HALO = 2.5  # pixels of that copy by which texture spreads beyond a strong edge
SPOILT_RIM = 2  # pixels of that copy; cameras often spoil their outermost rows
MAX_BODIES = 200
MAX_ENLARGEMENT = 2  # of a thumbnail
DIM = 210  # grey level of the brightest pixels
PLAINLY_CUT_OFF = 2.0  # overhang; such a body's edge is not worth tracing
PLAINLY_PARTED = 0.8  # likeness; a blob whose bodies all have it is not parted a second way
PLAINLY_WHOLE = 0.6  # likeness
LEAST_CORE = 0.92  # of a body's area
SMALLEST_SHARE = 0.15  # of the largest body's area; anything less is debris


@dataclass(frozen=True)
class Specimen:
    outline: Polygon
    ovalness: float  # before the outline was smoothed
    overhang: float  # half-widths by which it seems to run out of the field of view
    clarity: float  # how clearly its edge shows, from 0 to 1


@dataclass(frozen=True)
class Scene:
    specimens: list[Specimen]
    light: Floats  # (h, w, channels): the empty field, on a coarse grid over the whole picture
    misfit: float  # grey levels by which what was taken for empty field departs from `light`


def segment(pixels: NDArray[np.uint8], view: Polygon) -> Scene:
    """Outline every body within `view` that is not debris, whether or not it is a whole embryo."""
    size = (pixels.shape[1], pixels.shape[0])
    pixels = _brightened(pixels)
    # A rotated or bordered picture is searched at the scale of its field of view.
    scale = SURVEY_SIDE / max(cv2.minAreaRect(view)[1])
    scale = min(scale, MAX_ENLARGEMENT)
    bodies, field = _rough_bodies(pixels, view, scale)
    if bodies and scale < 1 and ellipse_of(bodies[len(bodies) // 3]).radii[1] * scale < LEAST_HALF_WIDTH:
        scale *= 2
        bodies, field = _rough_bodies(pixels, view, scale)
    margin = (SPOILT_RIM + HALO) / scale
    specimens = []
    for body in bodies:
        outline, clarity = resample(body, POINTS), 0.0
        overhang = _overhang(outline, view, margin)
        if overhang < PLAINLY_CUT_OFF:
            outline, clarity = trace_edge(pixels, body, field.noise, slack=2 * HALO / scale)
            overhang = _overhang(outline, view, margin)
        outline = outline.clip(-0.5, np.array(size, np.float32) - 0.5)
        specimens.append(Specimen(outline, ovalness(body), overhang, clarity))
    return Scene(specimens, field.light, field.misfit)


def _overhang(outline: Polygon, view: Polygon, margin: float) -> float:
    """How far a body seems to run out of the view, in half-widths.

    Near a rounded end the square of a body's width grows in step with the distance from that end, so
    two widths place the end. This tells an embryo that is cut off from one in a tight crop.
    """
    half_width = ellipse_of(outline).radii[1]
    depth, along = against_sides(resample(outline, 640), view)
    near, far = margin + 0.08 * half_width, margin + 0.45 * half_width
    touched = np.flatnonzero(depth.min(axis=0) < margin)
    if len(touched) == len(view) and likeness(outline) > PLAINLY_WHOLE:
        return 0  # cropped to the embryo, however blunt its ends
    overhang = 0.0
    for side in touched:
        narrow, wide = (np.ptp(along[depth[:, side] < limit, side]) ** 2 for limit in (near, far))
        overhang = max(overhang, (narrow * far - wide * near) / max(wide - narrow, 1e-3))
    return float(overhang / half_width)


def _brightened(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """An underexposed picture at the brightness that the thresholds were tuned for."""
    top = max(float(np.quantile(pixels[::12, ::12], 0.999)), 1)
    return pixels if top > DIM else np.asarray(cv2.convertScaleAbs(pixels, alpha=min(DIM / top, 8)), np.uint8)


def _rough_bodies(pixels: NDArray[np.uint8], view: Polygon, scale: float) -> tuple[list[Polygon], Field]:
    """Rough outlines in the picture's own pixels, the largest first."""
    size = (pixels.shape[1], pixels.shape[0])
    small = (max(8, round(size[0] * scale)), max(8, round(size[1] * scale)))
    resized: NDArray[Any] = pixels
    if scale < 0.5:  # averaging is several times quicker by a whole factor
        resized = cv2.resize(resized, (size[0] // 2, size[1] // 2), interpolation=cv2.INTER_AREA)
    resized = cv2.resize(resized, small, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    visible = fill(rescale(view, size, small), small)
    field = survey(np.atleast_3d(resized).astype(np.float32), visible)
    seen = cv2.erode(visible, _disc(SPOILT_RIM), borderValue=0)

    loose = _tidy(((field.texture > 1) | (field.contrast > 1)) & (seen > 0), field, peel=1)
    # Texture bleeds across the narrow gaps in a clump, so there darkness alone may part it better.
    glare = cv2.dilate(field.contrast, _disc(2))
    strict = _tidy((field.contrast > np.maximum(1.5, 0.35 * glare)) & (seen > 0), field, peel=0)
    bodies = [body for blob in blobs(loose, LEAST_AREA) for body in _bodies_in(blob, strict)]
    return [rescale(_without_spurs(body), small, size) for body in _sizeable(bodies)], field


def _disc(radius: int) -> Mask:
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2), np.uint8)


def _tidy(found: NDArray[np.bool_], field: Field, peel: int) -> Mask:
    """Fill the holes that lie within a specimen, peel the surface, and drop specks and fibres."""
    mask = found.astype(np.uint8)
    for _, *holes in blobs(mask, LEAST_AREA):
        # A gap between convex bodies has hollow sides, and shows the bare field.
        for hole in holes:
            area = cv2.contourArea(hole)
            if area < 10 or area > 0.8 * cv2.contourArea(cv2.convexHull(hole)) or not _is_bare(hole, field):
                cv2.drawContours(mask, [hole], -1, 1, cv2.FILLED)
    return np.asarray(cv2.dilate(cv2.erode(mask, _disc(2 + peel)), _disc(2)), np.uint8)


def _is_bare(hole: NDArray[np.int32], field: Field) -> bool:
    inside, (left, top) = draw([hole])
    rows, columns = np.nonzero(inside)
    return bool(np.quantile(field.contrast[rows + top, columns + left], 0.3) < 0.3)


def _bodies_in(blob: Blob, strict: Mask) -> list[Polygon]:
    """The better of two ways to part a blob: along its own notches, or along those of its dark core."""
    by_notches = split(blob, LEAST_AREA)
    sizeable = _sizeable(by_notches)
    if all(likeness(body) > PLAINLY_PARTED for body in sizeable):
        return by_notches
    size = (strict.shape[1], strict.shape[0])
    cores = blobs(fill(blob[0], size) & strict, LEAST_AREA)
    # A core much smaller than a body is the stain within a pale embryo.
    near = cv2.dilate(cv2.fillPoly(np.zeros_like(strict), [core[0] for core in cores], 1), _disc(4))
    if any(cv2.mean(near, fill(body, size))[0] < LEAST_CORE for body in sizeable):
        return by_notches
    by_core = [body for core in cores for body in split(core, LEAST_AREA)]
    return by_core if _explained(by_core, HALO) > _explained(by_notches, 0) else by_notches


def _sizeable(bodies: list[Polygon]) -> list[Polygon]:
    """The bodies that are not debris, the largest first."""
    ranked = sorted(bodies, key=cv2.contourArea, reverse=True)[:MAX_BODIES]
    return [body for body in ranked if cv2.contourArea(body) > SMALLEST_SHARE * cv2.contourArea(ranked[0])]


def _explained(bodies: list[Polygon], halo: float) -> float:
    """The area of some bodies and a halo around each, weighted by how much they look like embryos."""
    return sum(
        (cv2.contourArea(body) + halo * cv2.arcLength(cv2.convexHull(body), True)) * (0.5 + likeness(body))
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
