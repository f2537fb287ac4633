"""Altered copies of training frames: as another laboratory might photograph them, and as impostors."""

import cv2
import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.frames import FRAME_SIZE, SMALL_SIZE, Frame, to_grey
from staging.features import Floats, Greys

Random = np.random.Generator


def outlines(greys: Greys) -> NDArray[np.bool_]:
    """Which pixels are embryo. Pale tissue may be as white as the background, but lies within the rim."""
    inside = greys < 253
    for axis in (-1, -2):
        ahead, behind = (np.maximum.accumulate(each, axis) for each in (inside, np.flip(inside, axis)))
        inside = ahead & np.flip(behind, axis)
    return inside


def rephotograph(grey: Frame, random: Random) -> Frame:
    """The same embryo under other light and focus, cut out along a slightly different outline."""
    height, width = grey.shape
    pixel = width / SMALL_SIZE[0]  # lengths below are in pixels of an 80×32 frame
    margin = round(4 * pixel)
    inside = _soften(np.pad(outlines(grey), margin).astype(np.float32), 0.5 * pixel)
    inside = np.clip(inside * 2.5 - 1.5, 0, 1)  # the share of each pixel that is embryo
    picture: Floats = np.pad(grey / np.float32(255), margin, constant_values=1)

    # Put the embryo back on a grey field, some of which a loose outline then takes in.
    field = random.uniform(np.clip(np.median(grey) / 255, 0.82, 0.95), 1)
    picture = np.minimum(picture, field + (1 - field) * inside)
    picture = picture ** random.uniform(0.6, 1.3) * random.uniform(0.85, 1.03)
    picture = _soften(picture.astype(np.float32), max(random.uniform(-0.3, 0.7), 0) * pixel)
    picture += random.normal(0, random.uniform(0, 0.004), picture.shape)
    swell = _soften(inside, random.uniform(0.7, 2) * pixel) + 0.05 * smooth_noise(
        picture.shape, (4, 8), random
    )
    cover = np.clip((swell - random.uniform(0.25, 0.6)) * 4 * pixel + 0.5, 0, 1)

    tilt = cv2.getRotationMatrix2D(
        ((width - 1) / 2 + margin, (height - 1) / 2 + margin), random.normal(0, 1.5), 1
    )
    left, top, across, down = cv2.boundingRect(
        (cv2.warpAffine(cover, tilt, cover.shape[::-1]) > 0.3).astype(np.uint8)
    )
    if not across:
        return grey
    stretch = np.array([[width / across], [height / down]])
    move = stretch * (tilt + np.array([[0, 0, 0.5 - left], [0, 0, 0.5 - top]])) - (0, 0, 0.5)
    moved = cv2.warpAffine(
        picture, move, (width, height), flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REPLICATE
    )
    return _on_white(moved, cv2.warpAffine(cover, move, (width, height)))


def symmetrize(grey: Frame, other: Frame, random: Random) -> Frame:
    """A stand-in for a dorsal or ventral view: half of one embryo, and the same half of another, mirrored."""
    height = len(grey)
    side = random.choice((1, -1))
    blend = np.clip((np.arange(height) - (height - 1) / 2) / (0.15 * height) + 0.5, 0, 1)[:, None]
    near, far = (rephotograph(each, random) / np.float32(255) for each in (grey[::side], other[::-side]))
    # Match the halves' darkness, or the seam would be the only thing to learn.
    far **= np.clip(np.log(min(near.mean(), 0.99)) / np.log(min(far.mean(), 0.99)), 0.1, 10)
    return _on_white((1 - blend) * near + blend * far, np.ones_like(near))


def impostor(grey: Frame, random: Random) -> Frame:
    """Something else, inside this embryo's outline or an oval."""
    height, width = grey.shape
    filling = (_ramp, _clouds, _objects, _grating, _close_up)[random.integers(5)](grey, random)
    grain = random.normal(0, max(random.uniform(-0.01, 0.02), 0), grey.shape)
    picture = _resize(filling + random.uniform(0.2, 0.9) + grain, FRAME_SIZE)
    # Cut it out at full size and then reduce it, as a real frame is, or its edge would give it away.
    if random.random() < 0.5:
        outline = _soften(outlines(grey).astype(np.float32), width / 60)
        cover = _resize(outline, FRAME_SIZE) > random.uniform(0.5, 0.65)
    else:
        down, across = _coordinates(picture.shape)
        power = max(random.uniform(1.5, 2.6), 2)
        cover = np.abs(down) ** power + np.abs(across) ** power <= min(random.uniform(0.9, 1.1), 1)
    cut = to_grey(_on_white(picture, cover), (width, height))
    return rephotograph(cut, random) if random.random() < 0.25 else cut


def _ramp(grey: Frame, random: Random) -> Floats:
    down, across = _coordinates(grey.shape)
    return random.uniform(0, 0.1) * (random.normal() * down + random.normal() * across)


def _clouds(grey: Frame, random: Random) -> Floats:
    slope = random.uniform(-1.5, 1.5)  # from billows to white noise
    octaves = [rows**slope * smooth_noise(grey.shape, (rows, 2 * rows), random) for rows in (2, 4, 8, 16, 32)]
    clouds = np.sum(octaves, axis=0)
    return clouds * random.uniform(0.15, 0.5) ** 2 / clouds.std()


def _objects(grey: Frame, random: Random) -> Floats:
    """Overlapping things with sharp edges, as in most photographs."""
    height, width = grey.shape
    picture = np.zeros((height, width), np.float32)
    for size in np.sort(random.uniform(0.02, 0.7, random.integers(3, 80)) ** 2)[::-1] * width:
        centre, sides = random.random(2) * (width, height), (size + 1) * random.uniform(0.2, 2, 2)
        corners = cv2.boxPoints((centre.tolist(), sides.tolist(), random.uniform(0, 180)))
        cv2.fillConvexPoly(picture, corners.astype(np.int32), random.normal(0, 0.2))
    return _soften(picture, random.uniform(0.4, 1)) * random.uniform(0.2, 1)


def _grating(grey: Frame, random: Random) -> Floats:
    down, across = _coordinates(grey.shape)
    return random.uniform(0.05, 0.3) * np.sin(random.normal(0, 15) * down + random.normal(0, 30) * across)


def _close_up(grey: Frame, random: Random) -> Floats:
    height, width = grey.shape
    zoom, (x, y) = random.uniform(2.5, 4), random.uniform(0.3, 0.7, 2)
    crop = cv2.getRectSubPix(grey, (round(width / zoom), round(height / zoom)), (x * width, y * height))
    return (_resize(crop, (width, height)) - crop.mean()) / 255


def smooth_noise(shape: tuple[int, ...], knots: tuple[int, int], random: Random) -> Floats:
    """Normal noise at a grid of `knots`, interpolated to `shape`."""
    return _resize(random.standard_normal(knots, np.float32), shape[::-1])


def _coordinates(shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Down and across, from -1 to 1."""
    return np.linspace(-1, 1, shape[0])[:, None], np.linspace(-1, 1, shape[1])


def _on_white(picture: np.ndarray, cover: np.ndarray) -> Frame:
    return np.rint(255 - 255 * cover * (1 - np.clip(picture, 0, 1))).astype(np.uint8)


def _soften(picture: Floats, radius: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), radius), np.float32) if radius else picture


def _resize(picture: np.ndarray, size: tuple[int, ...]) -> Floats:
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_CUBIC), np.float32)
