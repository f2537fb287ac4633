"""From a photograph to the frames of its embryos (Peng et al. 2007, "Data")."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flyexpress.imaging.aperture import aperture
from flyexpress.imaging.decode import LEAST_SIGNAL, Photo
from flyexpress.imaging.foreground import Floats
from flyexpress.imaging.frames import FRAME_SIZE, SMALL_SIZE, Frame
from flyexpress.imaging.segment import Scene, Specimen, segment
from flyexpress.imaging.shapes import Polygon, ellipse_of, fill, ovalness, rectangle, rescale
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
CLEAR_EDGE, FAINTEST_EDGE = 0.62, 0.33
ASPECTS = (1.6, 4.5)  # length over width
LEAST_OVALNESS = 0.82
LEAST_LENGTH = 40  # pixels: half the length of a pattern

FIELD_LEVEL = 225  # a dimmer field is brightened to this, the median around BDGP's 19 raw embryos
GLOW_TISSUE, GLOW_STAIN = 230, 40  # grey levels of an inverted fluorescent frame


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
    judged = [(specimen.outline, _problem(specimen, scene, view)) for specimen in ranked]
    largest = max((cv2.contourArea(outline) for outline, _ in judged), default=0)
    whole = [(o, problem) for o, problem in judged if not problem and cv2.contourArea(o) > 0.3 * largest]
    chosen = (
        whole or [(o, problem or MISSHAPEN) for o, problem in judged[:1]] or [(rectangle(size), NO_EMBRYO)]
    )
    return [
        Embryo(_cut_frame(photo, outline, scene.light), rescale(outline, size, photo.size), problem=problem)
        for outline, problem in chosen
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
    if not 1.95 <= width / height <= 3.2 or pixels[[0, 0, -1, -1], [0, -1, 0, -1]].mean() < WHITE:
        return None
    if width > FRAME_SIZE[0] or height > FRAME_SIZE[1]:
        pixels = np.asarray(Image.fromarray(pixels).resize(FRAME_SIZE, Image.Resampling.BICUBIC))
    inside = silhouette(pixels).view(np.uint8)
    contours, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return None
    contour = max(contours, key=cv2.contourArea)
    _, _, across, down = cv2.boundingRect(contour)
    reach = min(across / inside.shape[1], down / inside.shape[0])
    # Overexposed ends and odd shapes are forgiven at a size that only frames have.
    usual = photo.size in (FRAME_SIZE, SMALL_SIZE)
    if not (
        reach > 0.9
        and 0.55 < inside.mean() < 0.95
        and (usual or (reach > 0.98 and ovalness(contour[:, 0]) > 0.88))
    ):
        return None
    outline = rescale(contour.reshape(-1, 2)[:: len(contour) // 100 + 1], inside.shape[::-1], photo.size)
    return Embryo(pixels, outline, framed=True)


def _problem(specimen: Specimen, scene: Scene, view: Polygon) -> str:
    shape = ellipse_of(specimen.outline)
    if specimen.overhang > MAX_OVERHANG:
        large = cv2.contourArea(specimen.outline) > CLOSE_UP_SHARE * cv2.contourArea(view)
        return CLOSE_UP if large else CUT_OFF
    if scene.misfit > (CLUTTERED_FIELD if specimen.clarity > CLEAR_EDGE else BUSY_FIELD):
        return NO_FIELD
    if not ASPECTS[0] < shape.aspect < ASPECTS[1] or specimen.ovalness < LEAST_OVALNESS:
        return MISSHAPEN
    if 2 * shape.radii[0] < LEAST_LENGTH:
        return TOO_SMALL
    return NO_EMBRYO if specimen.clarity < FAINTEST_EDGE else ""


def _cut_frame(photo: Photo, outline: Polygon, light: Floats) -> Frame:
    """Level the outline's long axis, and stretch what it holds to the frame's four sides."""
    _, axes, _ = ellipse_of(outline)
    levelled = outline @ axes.T
    low, extent = levelled.min(axis=0), np.maximum(np.ptp(levelled, axis=0), 1)
    # Warping samples points, so warp near the photograph's own scale and then average down.
    over = int(np.clip(np.ceil((extent / FRAME_SIZE).max() - 0.25), 1, 6))
    stretch = np.array(FRAME_SIZE) * over / extent
    to_frame = np.column_stack([axes * stretch[:, None], -low * stretch - 0.5])
    size = (FRAME_SIZE[0] * over, FRAME_SIZE[1] * over)
    warped = cv2.warpAffine(photo.pixels, to_frame, size, borderMode=cv2.BORDER_REPLICATE)
    tissue = np.atleast_3d(cv2.resize(warped, FRAME_SIZE, interpolation=cv2.INTER_AREA)).astype(np.float32)
    cover = fill(((levelled - low) * stretch / over - 0.5).astype(np.float32), FRAME_SIZE)

    if photo.fluorescent:
        dim, bright = np.quantile(tissue[cover > 0], [0.02, 0.998])
        signal = ((tissue - dim) / max(bright - dim, dim, 2 * LEAST_SIGNAL)).clip(0, 1)
        tissue = GLOW_TISSUE * (GLOW_STAIN / GLOW_TISSUE) ** signal
    elif photo.tissue is None:
        shrink = np.divide(photo.pixels.shape[1::-1], light.shape[1::-1])
        from_light = to_frame / over * [*shrink, 1]
        field = np.atleast_3d(cv2.warpAffine(light, from_light, FRAME_SIZE, borderMode=cv2.BORDER_REPLICATE))
        tissue *= max(float(field.mean()), FIELD_LEVEL) / np.maximum(field, 16)
    frame = np.asarray(cv2.convertScaleAbs(tissue), np.uint8)
    frame[cover == 0] = 255
    return frame
