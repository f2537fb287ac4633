"""From a photograph to the frames of its embryos (Peng et al. 2007, "Data")."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flyexpress.imaging.aperture import aperture, corners
from flyexpress.imaging.decode import Photo
from flyexpress.imaging.frames import FRAME_SIZE, SMALL_SIZE, Frame
from flyexpress.imaging.framing import cut_frame
from flyexpress.imaging.segment import Scene, Specimen, segment
from flyexpress.imaging.shapes import (
    Polygon,
    boxiness,
    ellipse_of,
    fill,
    ovalness,
    rectangle,
    resample,
    rescale,
)
from flyexpress.imaging.silhouette import WHITE, silhouette

NO_EMBRYO = "No embryo was found in this image. Use a photograph of a whole embryo on a plain background."
CLOSE_UP = "This looks like a close-up. Use a photograph that shows the whole embryo."
CUT_OFF = "The embryo is cut off by the edge of the image. Use a photograph that shows all of it."
MISSHAPEN = "What was found is not shaped like an embryo. Check the outline, or crop the image to one embryo."
NO_FIELD = "No embryo stands out from the background, as in a close-up. Use a photograph of a whole embryo."
TOO_SMALL = "The embryo is too small in this image to show a pattern. Use a higher magnification."

# Tuned on BDGP's raw photographs, overview fields and thumbnails, and on scikit-image's sample pictures.
MAX_OVERHANG = 0.22  # half-widths: about 4% of an embryo's length
CLOSE_UP_SHARE = 0.3  # of the field of view
BUSY_FIELD = 1.2  # grey levels of misfit; BDGP's fields reach 0.7, and tissue mistaken for one starts at 1.5
CLUTTERED_FIELD = 3.5
CLEAR_EDGE = 0.62  # of a body that may stand on a busy field
FAINTEST_EDGE = ([0.01, 0.08], [0.4, 0.2])  # by share of the field: a small smudge needs a clearer edge
LEAST_SHARE = 0.3  # of the largest body's area; embryos on one slide differ by less
ASPECTS = (1.6, 4.5)  # length over width
LEAST_OVALNESS, MAX_BOXINESS = 0.8, 0.95
LEAST_LENGTH = 40  # pixels: half the length of a pattern

# What passes for a frame. All of staged.csv and colour.csv do, and Peng's were 400×200.
FRAME_ASPECTS = (1.95, 3.2)
FRAME_COVER = (0.55, 0.99)
OUTLINE_POINTS = 96


@dataclass(frozen=True)
class Embryo:
    """One embryo of a photograph."""

    frame: Frame  # levelled by the smallest rotation, and not flipped
    outline: Polygon  # (n, 2): x and y in the true photograph's pixels
    framed: bool = False  # arrived already standardized
    problem: str = ""  # why this is no whole embryo, as a sentence for the biologist


def find_embryos(photo: Photo) -> list[Embryo]:
    """Every whole embryo, the main one first; or else one best effort with its `problem` set."""
    if not photo.fluorescent and (framed := _as_frame(photo)):
        return [framed]
    size = (photo.pixels.shape[1], photo.pixels.shape[0])
    pixels = photo.pixels if photo.tissue is None else photo.tissue
    view = aperture(pixels)
    scene = segment(pixels, view)
    ranked = sorted(scene.specimens, key=lambda specimen: -_prominence(specimen.outline, view))
    largest = max((cv2.contourArea(specimen.outline) for specimen in ranked), default=0)
    judged = [
        (specimen.outline, _problem(specimen, scene, view))
        for specimen in ranked
        if cv2.contourArea(specimen.outline) >= LEAST_SHARE * largest
    ]
    whole = [(outline, problem) for outline, problem in judged if not problem]
    return [
        Embryo(cut_frame(photo, outline, scene.light), rescale(outline, size, photo.size), problem=problem)
        for outline, problem in whole
        or judged[:1]
        or [(resample(rectangle(size), OUTLINE_POINTS), NO_EMBRYO)]
    ]


def embryo_mask(photo: Photo, embryo: Embryo) -> NDArray[np.uint8]:
    """The embryo in white on black, at the photograph's true size."""
    return fill(embryo.outline, photo.size)


def _prominence(outline: Polygon, view: Polygon) -> float:
    """How likely a body is to be the one that the photographer meant: large, and near the middle."""
    middle, _, radii = ellipse_of(view)
    off_centre = np.hypot(*(ellipse_of(outline).centre - middle)) / radii.mean()
    return float(np.sqrt(cv2.contourArea(outline)) * np.exp(-2 * off_centre))


def _as_frame(photo: Photo) -> Embryo | None:
    """The photograph itself, if it is one embryo that reaches all four sides, with white corners."""
    pixels = photo.pixels
    height, width = pixels.shape[:2]
    if not FRAME_ASPECTS[0] < width / height < FRAME_ASPECTS[1] or corners(pixels).mean() < WHITE:
        return None
    if width > FRAME_SIZE[0] or height > FRAME_SIZE[1]:
        pixels = np.asarray(Image.fromarray(pixels).resize(FRAME_SIZE, Image.Resampling.BICUBIC))
    inside = silhouette(pixels).view(np.uint8)
    contours, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return None
    contour = max(contours, key=cv2.contourArea).reshape(-1, 2)
    reach = ((np.ptp(contour, axis=0) + 1) / inside.shape[::-1]).min()
    # Overexposed ends and odd shapes are forgiven at the sizes that only frames have.
    usual = photo.size in (FRAME_SIZE, SMALL_SIZE)
    fits = reach > 0.9 if usual else reach > 0.98 and ovalness(contour) > LEAST_OVALNESS
    if not fits or not FRAME_COVER[0] < np.count_nonzero(inside) / inside.size < FRAME_COVER[1]:
        return None
    return Embryo(
        pixels, rescale(resample(contour, OUTLINE_POINTS), inside.shape[::-1], photo.size), framed=True
    )


def _problem(specimen: Specimen, scene: Scene, view: Polygon) -> str:
    shape = ellipse_of(specimen.outline)
    share = cv2.contourArea(specimen.outline) / cv2.contourArea(view)
    if specimen.overhang > MAX_OVERHANG:
        return CLOSE_UP if share > CLOSE_UP_SHARE else CUT_OFF
    if scene.misfit > (CLUTTERED_FIELD if specimen.clarity > CLEAR_EDGE else BUSY_FIELD):
        return NO_FIELD
    oval = specimen.ovalness > LEAST_OVALNESS and boxiness(specimen.outline) < MAX_BOXINESS
    if not oval or not ASPECTS[0] < shape.aspect < ASPECTS[1]:
        return MISSHAPEN
    if 2 * shape.radii[0] < LEAST_LENGTH:
        return TOO_SMALL
    return NO_EMBRYO if specimen.clarity < np.interp(share, *FAINTEST_EDGE) else ""
