"""Finding the nuclei in one grey picture: filter, equalize, threshold, and split those that touch."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Picture = NDArray[np.float32]
Mask = NDArray[np.bool_]

SCALES = 1.5 * 1.2 ** np.arange(10)  # pixels; a nucleus has a radius of one to two of its scale
OUTLINE = 35  # pixels; this near the embryo's edge, the step to the dark field outweighs the nuclei
BAND = 1.25  # a blob's response is the difference of blurs this much finer and coarser than its scale


@dataclass(frozen=True)
class Settings:
    """Tuned on real crops of blastoderm by `python -m benchmarks.confocal_nuclei`, which judges by fold."""

    texture: float = 2.0  # the weight of chromatin's grain beside brightness
    floor: float = 0.05  # of the bright level; equalization does not amplify what is darker
    coarseness: float = 0.1  # the preference for larger blobs over the spots inside a nucleus
    faintest: float = 0.35  # a nucleus's response, as a share of that of the clear ones
    detail: float = 0.5  # the blur of the outline, in scales
    surround: float = 3.0  # the blur that gives the level around a nucleus, in scales
    edge: float = 0.4  # the threshold, between that level and the nucleus's own
    reach: float = 2.2  # the largest radius, in scales
    margin: float = 1.5  # pixels of dim rim that belong to a nucleus


@dataclass(frozen=True)
class Segmentation:
    labels: NDArray[np.int32]  # 0 between the nuclei, which are numbered from 1
    cores: NDArray[np.int32]  # the same without the rims, which are mixed with what lies around them
    scale: float

    @property
    def count(self) -> int:
        return int(self.labels.max())


def blur(picture: NDArray[np.floating], sigma: float) -> Picture:
    return np.asarray(cv2.GaussianBlur(picture, (2 * int(3 * sigma) + 3,) * 2, sigma), np.float32)


def noise_of(picture: Picture) -> float:
    """The standard deviation of single pixels, from the differences between neighbours."""
    return float(np.abs(np.diff(picture[::4], axis=1)).mean() * np.sqrt(np.pi) / 2)


def segment(
    picture: Picture, settings: Settings | None = None, *, within: Mask | None = None
) -> Segmentation:
    """`picture` is 0 where there is no light, and its nuclei are 6 to 25 pixels across."""
    settings = settings or Settings()
    inside = np.ones(picture.shape, bool) if within is None else within
    level = equalized(filtered(picture, settings.texture), inside, settings.floor)
    interior = cv2.erode(inside.astype(np.uint8), np.ones((2 * OUTLINE + 1,) * 2, np.uint8)) > 0
    scale, response = _best_scale(level, interior, settings.coarseness)
    rows, columns = _centres(response, inside, interior, scale, settings.faintest)

    # Touching nuclei are split halfway between their centres.
    elsewhere = np.ones(picture.shape, np.uint8)
    elsewhere[rows, columns] = 0
    if not len(rows):
        return Segmentation(*[np.zeros(picture.shape, np.int32)] * 2, scale)
    distance, nearest = cv2.distanceTransformWithLabels(
        elsewhere, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    above = blur(level, settings.detail * scale) - blur(level, settings.surround * scale)
    own = np.concatenate([[0], above[rows, columns]]).astype(np.float32)
    core = ((above >= settings.edge * own[nearest]) & (distance <= settings.reach * scale)) | (distance < 1.5)
    whole = cv2.distanceTransform((~core).astype(np.uint8), cv2.DIST_L2, 5) <= settings.margin
    whole[:, 1:] &= (nearest[:, 1:] == nearest[:, :-1]) | (distance[:, 1:] == 0)
    whole[1:] &= (nearest[1:] == nearest[:-1]) | (distance[1:] == 0)
    return Segmentation(
        (nearest * whole).astype(np.int32), (nearest * (core & whole)).astype(np.int32), scale
    )


def filtered(picture: Picture, texture: float) -> Picture:
    """A bilateral filter (Tomasi and Manduchi 1998), brightened where the picture is grainy like chromatin."""
    smooth = cv2.bilateralFilter(picture, 5, 3 * noise_of(picture) + 1e-6, 1.5).astype(np.float32)
    if not texture:
        return smooth
    grain = blur(picture, 0.8) - blur(picture, 1.6)
    return smooth + texture * np.sqrt(blur(grain * grain, 2))


def equalized(picture: Picture, inside: Mask, floor: float) -> Picture:
    """On a logarithmic scale, a dim nucleus stands out from its surroundings as far as a bright one."""
    bright = float(np.quantile(picture[::3, ::3][inside[::3, ::3]], 0.99))
    return np.log(np.maximum(picture, 0) + np.float32(floor * max(bright, 0) + 1e-9))


def _best_scale(level: Picture, inside: Mask, coarseness: float) -> tuple[float, Picture]:
    """The size at which the picture is most like bright blobs (Lindeberg 1998), and its response there."""

    def respond(scale: float) -> Picture:
        return blur(level, scale / BAND) - blur(level, scale * BAND)

    def strength(scale: float) -> float:
        return float(np.mean(np.maximum(respond(scale)[::2, ::2][inside[::2, ::2]], 0) ** 3)) ** (1 / 3)

    scale = float(max(SCALES, key=lambda scale: strength(scale) * scale**coarseness))
    return scale, respond(scale)


def _centres(
    response: Picture, inside: Mask, interior: Mask, scale: float, faintest: float
) -> tuple[NDArray[np.intp], ...]:
    side = 2 * round(scale) + 1
    highest = cv2.dilate(response, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))
    rows, columns = np.nonzero((response == highest) & (response > 1e-4) & inside)
    strengths = response[rows, columns]
    weights = strengths**2 * interior[rows, columns]  # the many faint peaks count little
    clear = (strengths * weights).sum() / max(weights.sum(), 1e-12)
    return rows[strengths >= faintest * clear], columns[strengths >= faintest * clear]
