"""From the picture of a whole embryo to the table of its nuclei."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from flyexpress.errors import InputError
from staging.cycle14.embryos import Floats, Nuclei
from staging.cycle14.nuclei import Mask, Picture, blur, segment

GLANCE = 256  # pixels along the longer side of the copy in which the embryo is found
LENGTH = 880  # pixels that the egg is brought to, where a nucleus of cycle 14 is about 9 across
SHORTEST = 300  # pixels of egg length; below it, nuclei cannot be told apart
MARGIN = 0.02  # of egg length, around the outline, in which dim nuclei are still looked for
FEWEST = 100
POLE = 0.7  # the distance from the outermost nucleus to the egg's edge, in spacings of nuclei


def measure(planes: NDArray[Any]) -> Nuclei:
    """(channels, height, width) give the largest embryo's nuclei, with the long axis levelled."""
    if planes.dtype.kind == "f":
        planes = np.nan_to_num(planes, posinf=0, neginf=0)
    step = max(planes.shape[1:]) / GLANCE
    glances = [_resized(plane, 1 / step) for plane in planes]
    darks = [float(np.quantile(glance, 0.02)) for glance in glances]
    weights = list(map(_weight, planes, glances, darks))

    def combined(pictures: list[Picture]) -> Picture:
        return np.sum([(p - dark) * w for p, dark, w in zip(pictures, darks, weights, strict=True)], axis=0)

    outline = (_outline(combined(glances)) + 0.5) * step - 0.5
    levelled, inside = _levelled(planes, outline)
    cores = segment(combined(levelled), inside).cores
    if cores.max() < FEWEST:
        raise InputError("no layer of nuclei can be seen in this embryo; use a section through its surface")

    rows, columns = np.nonzero(cores)
    owners = cores[rows, columns] - 1
    areas = np.bincount(owners)
    values: list[np.ndarray] = [columns, rows, *(plane[rows, columns] for plane in levelled)]
    x, y, *means = (np.bincount(owners, each) / areas for each in values)
    pad = POLE * np.sqrt(inside.sum() / len(x))
    nuclei = Nuclei(np.arange(len(x)), _percent(x, pad), 100 - _percent(y, pad), np.column_stack(means))
    order = np.argsort(nuclei.ap)
    return replace(nuclei, ap=nuclei.ap[order], dv=nuclei.dv[order], intensities=nuclei.intensities[order])


def _percent(pixels: Floats, pad: float) -> Floats:
    return 100 * (pixels - pixels.min() + pad) / (np.ptp(pixels) + 2 * pad)


def _resized(plane: NDArray[Any], factor: float) -> Picture:
    size = (max(round(plane.shape[1] * factor), 1), max(round(plane.shape[0] * factor), 1))
    return np.asarray(cv2.resize(plane.astype(np.float32), size, interpolation=cv2.INTER_AREA), np.float32)


def _weight(plane: NDArray[Any], glance: Picture, dark: float) -> float:
    """Brings the channels to one brightness, but leaves one that holds little besides noise dim."""
    noise = float(np.abs(np.diff(plane[::8].astype(np.float32), axis=1)).mean())
    spread = max(float(np.quantile(glance, 0.99)) - dark, 18 * noise)
    return 1 / spread if spread > 0 else 0.0


def _without_slope(picture: Picture) -> Picture:
    """Less the plane through the darker half of its border, which is what uneven light adds."""
    rows, columns = np.indices(picture.shape)
    terms = np.stack([rows, columns, np.ones_like(rows)], axis=-1).astype(np.float32)
    border = np.ones(picture.shape, bool)
    border[1:-1, 1:-1] = False
    places, values = terms[border], picture[border]
    plane = np.zeros(3, np.float32)
    for _ in range(4):
        above = values - places @ plane
        dark = above <= np.median(above)
        plane = np.linalg.lstsq(places[dark], values[dark])[0]
    return picture - terms @ plane


def _outline(glance: Picture) -> Floats:
    """The corners of the convex hull of the largest bright body, as (corners, 2) in x and y."""
    smooth = _without_slope(blur(glance, 1.5))
    smooth -= np.quantile(smooth, 0.02)
    level = np.log(np.maximum(smooth, 0) + 0.02 * max(float(np.quantile(smooth, 0.99)), 1e-9))
    grey = ((level - level.min()) * (255 / max(np.ptp(level), 1e-9))).astype(np.uint8)
    otsu, _ = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)
    mask = (grey > 0.75 * otsu).astype(np.uint8)  # the rim and the poles are dimmer than the middle
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    bodies = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    body = max(bodies, key=cv2.contourArea, default=np.zeros((1, 1, 2), np.int32))
    hull, area = cv2.convexHull(body), cv2.contourArea(body)
    width, length = sorted(cv2.minAreaRect(hull)[1])
    x, y = body[:, 0].T
    on_border = (x == 0) | (y == 0) | (x == mask.shape[1] - 1) | (y == mask.shape[0] - 1)
    egg_shaped = 0.85 * cv2.contourArea(hull) < area < 0.92 * width * length and 1.4 < length / width < 4.5
    if not egg_shaped or on_border.mean() > 0.45:
        raise InputError(
            "no whole embryo stands out, bright on dark; use a picture of one embryo from pole to pole, "
            "and crop away any that touch it"
        )
    return hull[:, 0].astype(np.float64)


def _levelled(planes: NDArray[Any], outline: Floats) -> tuple[list[Picture], Mask]:
    """Each channel cut to the embryo, turned by the smallest angle and brought to LENGTH; and its inside."""
    moments = cv2.moments(outline.astype(np.float32))
    angle = np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    turned = outline @ turn.T
    extent = np.ptp(turned, axis=0)
    if extent[0] < SHORTEST:
        raise InputError(
            f"the embryo is {extent[0]:.0f} pixels long, too few to show its nuclei; it needs {SHORTEST}"
        )
    zoom, border = LENGTH / extent[0], 2 * MARGIN * LENGTH
    shift = border - zoom * turned.min(axis=0)
    width, height = (zoom * extent + 2 * border).astype(int).tolist()
    reduction = min(1.0, 1.25 * zoom)  # averaging first, since interpolation alone would skip pixels
    matrix = np.column_stack(
        [zoom * turn / reduction, shift + zoom * turn.sum(axis=1) * (1 / reduction - 1) / 2]
    )
    pictures = [
        cv2.warpAffine(_resized(plane, reduction), matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
        for plane in planes
    ]
    corners, inside = (zoom * turned + shift).astype(np.int32), np.zeros((height, width), np.uint8)
    cv2.fillConvexPoly(inside, corners, 1)
    cv2.polylines(inside, [corners], True, 1, round(MARGIN * LENGTH))
    return [np.asarray(picture, np.float32) for picture in pictures], inside > 0
