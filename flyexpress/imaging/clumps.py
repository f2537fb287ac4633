"""Cut clumps of touching embryos apart. Embryos are convex, so a contact shows as two facing notches."""

import cv2
import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.shapes import Mask, Polygon, ellipse_of, ovalness

Ring = NDArray[np.int32]  # (n, 2): the pixels along a contour
Blob = list[Ring]  # the outer contour, then those of its holes

# Tuned on BDGP's raw photographs, overview fields and thumbnails, and on seeded scenes.
SURELY_ONE = 0.93  # a long blob that is this oval is never cut
LEAST_NOTCH = 0.35  # radians by which the outline turns inwards
LEAST_FACING = 0.4  # cosine between a cut and the direction in which each notch points
LEAST_MERIT = 0.35
PLAIN_NECK = 2.5  # a cut of this merit is made whatever it leaves
LEAST_BULGE = 1.25  # both bodies are this much wider than the neck between them
CUTS_TRIED = 5
MAX_NOTCHES = 200
MAX_CUTS = 150  # bounds the time spent on a picture of something else


def blobs(mask: Mask, least_area: float, offset: tuple[int, int] = (0, 0)) -> list[Blob]:
    """The connected parts of a mask."""
    contours, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE, offset=offset)
    rings = [np.asarray(contour, np.int32).reshape(-1, 2) for contour in contours]
    parents = tree.reshape(-1, 4)[:, 3] if rings else np.empty(0)
    return [
        [ring, *(rings[hole] for hole in np.flatnonzero(parents == index))]
        for index, ring in enumerate(rings)
        if parents[index] < 0 and cv2.contourArea(ring) >= least_area
    ]


def draw(blob: Blob) -> tuple[Mask, tuple[int, int]]:
    """A blob as a small mask with an empty border, and where that mask's corner lies."""
    left, top, width, height = cv2.boundingRect(blob[0])
    mask = np.zeros((height + 2, width + 2), np.uint8)
    cv2.drawContours(mask, blob, -1, 1, cv2.FILLED, offset=(1 - left, 1 - top))
    return mask, (left - 1, top - 1)


def likeness(outline: Ring | Polygon) -> float:
    """How much an outline is that of one embryo, from 0 to 1. Two side by side can be oval, but are stout."""
    oval = np.interp(ovalness(outline), [0.8, SURELY_ONE], [0, 1])
    return float(oval * np.interp(ellipse_of(outline).aspect, [1.3, 1.9], [0, 1]))


def split(clump: Blob, least_area: float) -> list[Polygon]:
    """The outlines of the separate bodies in a blob."""
    pending, bodies, cuts = [clump], [], 0
    while pending:
        blob = pending.pop()
        whole = likeness(blob[0])
        pieces = _cut(blob, whole) if whole < 1 and cuts < MAX_CUTS else None
        if pieces is None:
            bodies.append(blob[0].astype(np.float32))
        else:
            cuts += 1
            pending += [piece for piece in pieces if cv2.contourArea(piece[0]) >= least_area]
    return bodies


def _notches(ring: Ring, reach: int) -> NDArray[np.float64]:
    """Rows of x, y, the unit direction in which the notch points, and its sharpness in radians."""
    reach = max(1, min(reach, len(ring) // 6))
    points = ring[:, 0] + 1j * ring[:, 1]
    before, after = points - np.roll(points, reach), np.roll(points, -reach) - points
    turn = np.angle(after * before.conj())
    wrapped = np.concatenate([turn[-reach:], turn, turn[:reach]])
    sharpest = np.lib.stride_tricks.sliding_window_view(wrapped, 2 * reach + 1).argmax(axis=1) == reach
    # A dent in one embryo flattens out when seen from further off, and a contact does not.
    wide = np.angle((np.roll(points, -2 * reach) - points) * (points - np.roll(points, 2 * reach)).conj())
    sharpness = (turn + np.minimum(wide, turn)) / 2
    found = sharpest & (sharpness > LEAST_NOTCH)
    inward = np.exp(1j * (np.angle(before[found]) + turn[found] / 2 - np.pi / 2))
    return np.column_stack([ring[found], inward.real, inward.imag, sharpness[found]])


def _cut(blob: Blob, whole: float) -> list[Blob] | None:
    """The blob after its likeliest cut, or None if it is one body. `whole` is its likeness."""
    mask, corner = draw(blob)
    thickness = float(cv2.distanceTransform(mask, cv2.DIST_L2, 3).max())
    notches = np.concatenate([_notches(ring, max(3, round(0.35 * thickness))) for ring in blob])
    notches = notches[np.argsort(-notches[:, 4], kind="stable")[:MAX_NOTCHES]]
    first, second = (notches[indices] for indices in np.triu_indices(len(notches), 1))
    chord = second[:, :2] - first[:, :2]
    length = np.maximum(np.hypot(*chord.T), 1)
    facing = np.minimum((chord * first[:, 2:4]).sum(axis=1), -(chord * second[:, 2:4]).sum(axis=1)) / length
    facing = np.where(length < 4, -(first[:, 2:4] * second[:, 2:4]).sum(axis=1), facing)
    merit = (
        (facing > LEAST_FACING)
        * facing
        * 2
        * np.sqrt(first[:, 4] * second[:, 4])
        / (0.5 + length / thickness)
    )

    best, best_worth = None, 0.0
    for pair in np.argsort(-merit, kind="stable")[:CUTS_TRIED]:
        if merit[pair] < LEAST_MERIT or 2 * merit[pair] < best_worth:
            break
        ends = [(notch[pair, :2] - corner).astype(int).tolist() for notch in (first, second)]
        trial = mask.copy()
        cv2.line(trial, ends[0], ends[1], 0, 1, cv2.LINE_4)
        pieces = blobs(trial, 4, corner)
        if not pieces or (len(pieces) == 1 and len(pieces[0]) >= len(blob)):
            continue
        areas = np.array([cv2.contourArea(piece[0]) for piece in pieces])
        spans = [np.ptp(piece[0] @ chord[pair]) / length[pair] for piece in pieces]
        if np.sort(spans)[-2:].min() < LEAST_BULGE * length[pair]:
            continue
        freed = max(likeness(pieces[index][0]) for index in np.flatnonzero(areas >= 0.1 * areas.max()))
        # The folds of one embryo face each other too, but its halves are less like an embryo than it is.
        if (freed > whole or whole < 0.15 or merit[pair] > PLAIN_NECK) and merit[pair] * (
            1 + freed
        ) > best_worth:
            best, best_worth = pieces, merit[pair] * (1 + freed)
    return best
