"""Finding the nuclei in one grey picture: filter, equalize, threshold, and split those that touch."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Picture = NDArray[np.float32]
Mask = NDArray[np.bool_]

SCALES = 1.8 * 1.2 ** np.arange(9)  # pixels; a nucleus has a radius of one to two of its scale
OUTLINE = 35  # pixels; this near the embryo's edge, the step to the dark field outweighs the nuclei
FALL = 2  # scales from its centre, at which a nucleus has ended
REACH = 2.5  # the largest radius, in scales
DARKEST = 0.05  # of the bright level; equalization does not amplify what is darker
BAND = 1.25  # a blob's response is the difference of blurs this much finer and coarser than its scale


@dataclass(frozen=True)
class Settings:
    """Tuned on real crops of blastoderm by `python -m benchmarks.confocal_nuclei`, which judges by fold."""

    texture: float = 3.0  # the weight of chromatin's grain beside brightness
    grain: float = 2.5  # pixels over which that grain is averaged
    field: float = 20  # pixels over which brightness is equalized
    coarseness: float = 0.05  # the preference for larger blobs over the spots inside a nucleus
    faintest: float = 0.5  # how far a nucleus stands out, as a share of how far the clear ones do
    detail: float = 0.3  # the blur of the outline, in scales
    surround: float = 1.3  # how far from a nucleus the level of the cytoplasm is looked for, in scales
    edge: float = 0.4  # the threshold at a nucleus's centre, between that level and its own
    roundness: float = 0.02  # how much the threshold rises with the squared distance, in scales
    margin: float = 1.5  # pixels of dim rim that belong to a nucleus
    smallest: float = 4.5  # the least radius, in pixels
    largest: float = 11.5  # the greatest
    dark: float = 0.7
    ridge: float = 0.25
    least: float = 0.1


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
    level = equalized(filtered(picture, settings.texture, settings.grain), inside, settings.field)
    interior = cv2.erode(inside.astype(np.uint8), np.ones((2 * OUTLINE + 1,) * 2, np.uint8)) > 0
    scale = _best_scale(level, interior, settings.coarseness)
    rows, columns = _centres(level, inside, interior, scale, settings.faintest, settings.least, settings.ridge)

    # Touching nuclei are split halfway between their centres.
    elsewhere = np.ones(picture.shape, np.uint8)
    elsewhere[rows, columns] = 0
    if not len(rows):
        return Segmentation(*[np.zeros(picture.shape, np.int32)] * 2, scale)
    distance, nearest = cv2.distanceTransformWithLabels(
        elsewhere, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    smooth, side = blur(level, settings.detail * scale), 2 * round(settings.surround * scale) + 1
    darkest = cv2.erode(smooth, np.ones((side, side), np.uint8))
    above = smooth - blur(settings.dark * darkest + (1 - settings.dark) * smooth, 2 * scale)
    own = np.concatenate([[0], above[rows, columns]]).astype(np.float32)
    threshold = (settings.edge + settings.roundness * (distance / scale) ** 2) * own[nearest]
    core = ((above >= threshold) & (distance <= REACH * scale)) | (distance < 1.5)
    whole = cv2.distanceTransform((~core).astype(np.uint8), cv2.DIST_L2, 5) <= settings.margin
    whole = (whole | (distance <= settings.smallest)) & (distance <= settings.largest)
    whole[:, 1:] &= (nearest[:, 1:] == nearest[:, :-1]) | (distance[:, 1:] == 0)
    whole[1:] &= (nearest[1:] == nearest[:-1]) | (distance[1:] == 0)
    return Segmentation(
        (nearest * whole).astype(np.int32), (nearest * (core & whole)).astype(np.int32), scale
    )


def filtered(picture: Picture, texture: float, over: float) -> Picture:
    """A median filter, which keeps edges. What it takes away is chromatin's grain, which marks nuclei too."""
    light = blur(picture, 0.6)
    smooth = np.asarray(cv2.medianBlur(light, 5), np.float32)
    return smooth + texture * blur(np.abs(light - smooth), over)


def equalized(picture: Picture, inside: Mask, field: float) -> Picture:
    """Divided by the brightness around it, a dim nucleus stands out as far as a bright one."""
    bright = float(np.quantile(picture[::3, ::3][inside[::3, ::3]], 0.99))
    return picture / (np.maximum(blur(picture, field), 0) + np.float32(DARKEST * max(bright, 0) + 1e-9))


def _blobs(level: Picture, scale: float) -> Picture:
    return blur(level, scale / BAND) - blur(level, scale * BAND)


def _best_scale(level: Picture, interior: Mask, coarseness: float) -> float:
    """The size at which the picture is most like bright blobs (Lindeberg 1998)."""
    half, sampled = np.asarray(cv2.pyrDown(level), np.float32), interior[::2, ::2]

    def strength(scale: float) -> float:
        response = _blobs(half, np.sqrt(scale**2 - 1) / 2) if scale > 3 else _blobs(level, scale)[::2, ::2]
        bright = np.maximum(response[sampled], 0)
        return float(np.cbrt((bright * bright) @ bright)) * scale**coarseness

    return float(max(SCALES, key=strength))


def _centres(
    level: Picture, inside: Mask, interior: Mask, scale: float, faintest: float, least, ridge
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The peaks that fall off in every direction, which those along an edge or a stripe do not."""
    response, side = _blobs(level, scale), 2 * round(1.3 * scale) + 1
    highest = cv2.dilate(response, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))
    rows, columns = np.nonzero((response == highest) & (response > 1e-4) & inside)
    angles = np.linspace(0, np.pi, 6, endpoint=False)
    down, across = np.round(FALL * scale * np.array([np.sin(angles), np.cos(angles)])).astype(int)[..., None]
    pad = int(FALL * scale) + 1
    padded = np.pad(response, pad, "reflect")
    sides = sum(padded[rows + pad + way * down, columns + pad + way * across] for way in (1, -1))
    falls = np.maximum(response[rows, columns] - np.divide(sides, 2), 0)
    strengths = falls.min(axis=0) * (falls.min(axis=0) > ridge * falls.max(axis=0))
    weights = strengths**2 * interior[rows, columns]  # the many faint peaks count little
    relative = strengths / max((strengths * weights).sum() / max(weights.sum(), 1e-12), 1e-12)
    # In a packed layer nearly every peak is a nucleus. Between sparse nuclei, most are yolk and noise.
    clutter = np.average(relative < 0.5, weights=interior[rows, columns] + 1e-9) if len(rows) else 0
    kept = relative > max(faintest * clutter, least)
    return rows[kept], columns[kept]
