"""Find the outlines of the specimens in a picture."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.clumps import Polygon, split
from flyexpress.imaging.foreground import Floats, survey

SURVEY_SIDE = 380
LEAST_AREA = 0.0008


@dataclass(frozen=True)
class Scene:
    outlines: list[Polygon]
    light: Floats


def segment(pixels: NDArray[np.uint8]) -> Scene:
    height, width = pixels.shape[:2]
    scale = min(1, SURVEY_SIDE / max(height, width))
    size = (round(width * scale), round(height * scale))
    picture = np.atleast_3d(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)).astype(np.float32)
    field = survey(picture)
    mask = ((field.texture > 1) | (field.contrast > 1)).astype(np.uint8)
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    cv2.drawContours(mask, cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, 1, -1)
    mask = cv2.erode(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5)))
    bodies = split(mask, max(30, LEAST_AREA * mask.size))
    stretch = np.array([width / size[0], height / size[1]], np.float32)
    return Scene([(b[:: len(b) // 128 + 1] + 0.5) * stretch - 0.5 for b in bodies], field.light)
