"""Cut clumps of touching embryos apart. Embryos are convex, so a contact shows as two facing notches."""

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.uint8]
Polygon = NDArray[np.float32]

# Tuned on BDGP's raw photographs, overview fields and thumbnails, and on seeded scenes.
SURELY_ONE = 0.93  # a blob that overlaps its own ellipse this much is never cut
LEAST_NOTCH = 0.45  # radians by which the outline turns inwards
MAX_CUTS = 400


def ovalness(polygon: NDArray[np.generic]) -> float:
    """The overlap (intersection over union) of a shape with the ellipse of the same moments."""
    points = polygon.reshape(-1, 2).astype(np.float32)
    centre, axes, radii = ellipse_of(points)
    unit = (points - centre) @ axes.T / radii
    canvas = np.zeros((96, 96), np.uint8)
    cv2.fillPoly(canvas, [np.rint((unit * 32 + 48) * 16).astype(np.int32)], 1, shift=4)
    disc = cv2.circle(np.zeros_like(canvas), (48, 48), 32, 1, -1)
    return np.count_nonzero(canvas & disc) / np.count_nonzero(canvas | disc)


def ellipse_of(polygon: Polygon) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """The centre, unit axes (rows, the long one first and pointing right) and radii of a shape."""
    moments = cv2.moments(polygon)
    area = max(moments["m00"], 1e-6)
    xx, xy, yy = moments["mu20"] / area, moments["mu11"] / area, moments["mu02"] / area
    angle = 0.5 * np.arctan2(2 * xy, xx - yy)
    spread = np.hypot(xx - yy, 2 * xy)
    radii = np.sqrt(np.maximum(2 * (xx + yy + np.array([spread, -spread])), 1e-6))
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return np.array([moments["m10"], moments["m01"]]) / area, axes, radii


def split(mask: Mask, least_area: float) -> list[Polygon]:
    """The outlines of the separate bodies in a mask."""
    pending = _blobs(mask, (0, 0), least_area)
    bodies = []
    cuts = 0
    while pending:
        outer, *holes = pending.pop()
        left, top, width, height = cv2.boundingRect(outer)
        rings = [ring - (left - 1, top - 1) for ring in (outer, *holes)]
        blob = np.zeros((height + 2, width + 2), np.uint8)
        cv2.drawContours(blob, rings, -1, 1, cv2.FILLED)
        cut = _best_cut(blob, rings) if cuts < MAX_CUTS and ovalness(outer) < SURELY_ONE else None
        if cut is None:
            bodies.append(outer.astype(np.float32))
            continue
        cuts += 1
        cv2.line(blob, cut[0].tolist(), cut[1].tolist(), 0, 2)
        pending += _blobs(blob, (left - 1, top - 1), least_area)
    return bodies


def _blobs(mask: Mask, offset: tuple[int, int], least_area: float) -> list[list[NDArray[np.int32]]]:
    """Each blob as its outer contour followed by those of its holes."""
    contours, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE, offset=offset)
    rings = [np.asarray(contour[:, 0], np.int32) for contour in contours]
    return [
        [ring, *(rings[hole] for hole in np.flatnonzero(tree[0, :, 3] == index))]
        for index, ring in enumerate(rings)
        if tree[0, index, 3] < 0 and cv2.contourArea(ring) >= least_area
    ]


def _notches(ring: NDArray[np.int32], reach: int) -> NDArray[np.float64]:
    """Rows of x, y, the unit direction in which the notch points, and its sharpness in radians."""
    reach = max(1, min(reach, len(ring) // 6))
    points = ring[:, 0] + 1j * ring[:, 1]
    before, after = points - np.roll(points, reach), np.roll(points, -reach) - points
    turn = np.angle(after * before.conj())
    wrapped = np.concatenate([turn[-reach:], turn, turn[:reach]]) + 1e-9 * np.arange(len(turn) + 2 * reach)
    sharpest = np.lib.stride_tricks.sliding_window_view(wrapped, 2 * reach + 1).argmax(axis=1) == reach
    found = sharpest & (turn > LEAST_NOTCH)
    inward = np.exp(1j * (np.angle(before[found]) + turn[found] / 2 - np.pi / 2))
    return np.column_stack([ring[found], inward.real, inward.imag, turn[found]])


def _best_cut(blob: Mask, rings: list[NDArray[np.int32]]) -> NDArray[np.int32] | None:
    """The two ends of the likeliest line of contact, or None if the blob is one body."""
    thickness = float(cv2.distanceTransform(blob, cv2.DIST_L2, 3).max())
    notches = np.concatenate([_notches(ring, max(3, round(0.35 * thickness))) for ring in rings])
    first, second = np.triu_indices(len(notches), 1)
    chord = notches[second, :2] - notches[first, :2]
    length = np.maximum(np.hypot(*chord.T), 1)
    facing = np.minimum(
        (chord * notches[first, 2:4]).sum(axis=1), -(chord * notches[second, 2:4]).sum(axis=1)
    )
    facing = np.where(length < 4, 1, facing / length)
    merit = facing * (notches[first, 4] + notches[second, 4]) / (0.5 + length / thickness)
    whole = ovalness(rings[0])
    for pair in np.argsort(-merit, kind="stable")[:6]:
        if facing[pair] < 0.5 or merit[pair] < 0.4:
            continue
        ends = notches[[first[pair], second[pair]], :2].astype(np.int32)
        trial = cv2.line(blob.copy(), ends[0].tolist(), ends[1].tolist(), 0, 2)
        pieces = [piece[0] for piece in _blobs(np.asarray(trial, np.uint8), (0, 0), 4)]
        if pieces and (
            whole < 0.75 or ovalness(max(pieces, key=cv2.contourArea)) > whole or merit[pair] > 1.5
        ):
            return ends
    return None
