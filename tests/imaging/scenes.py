"""Seeded photographs with a known answer: frames placed in a microscope's field of view."""

import io

import cv2
import numpy as np
from PIL import Image

TISSUE = np.array([222, 220, 212])
STAIN_ABSORBANCE = np.array([1.5, 1.5, 0.6])  # red, green, blue: the blue-purple of NBT/BCIP


def _smooth_noise(rng, shape, sigma):
    noise = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), sigma)
    return noise / noise.std()


def drawn_stain(seed):
    """A (128, 320) pattern from 0 to 1: two bands and two spots, placed by the seed."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[-1:1:128j, -1:1:320j]
    stain = np.zeros((128, 320))
    for centre in rng.uniform(-0.75, 0.75, 2):
        stain += np.exp(-(((x - centre - 0.08 * y) / rng.uniform(0.04, 0.12)) ** 4))
    for across, down in rng.uniform(-0.55, 0.55, (2, 2)):
        stain += np.exp(-((((x - across) / 0.13) ** 2 + ((y - down) / 0.3) ** 2) ** 2))
    return stain.clip(0, 1)


def drawn_frame(seed=0, stain=None):
    """An invented colour frame. `stain` is a map or a number from 0 to 1, by default `drawn_stain`."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[-1:1:128j, -1:1:320j]
    radius = np.abs(x) ** 2.2 + np.abs(y) ** 2.2
    shade = 1 + 0.025 * _smooth_noise(rng, (128, 320), 1.0) - 0.1 * radius**8
    stain = drawn_stain(seed) if stain is None else np.broadcast_to(stain, (128, 320))
    colour = TISSUE * shade[..., None] * np.exp(-stain[..., None] * STAIN_ABSORBANCE)
    return np.where(radius[..., None] <= 1, colour.clip(0, 245), 255).astype(np.uint8)


def _body(frame):
    """A frame's embryo: all that the white of its corners does not reach."""
    white = np.pad(np.atleast_3d(frame).min(axis=2) >= 252, 1, constant_values=True).astype(np.uint8)
    cv2.floodFill(white, None, (0, 0), 2)
    return cv2.morphologyEx((white[1:-1, 1:-1] != 2).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))


def _placement(frame, centre, length, aspect, angle):
    height, width = frame.shape[:2]
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    linear = np.array([[cos, sin], [-sin, cos]]) * [length / width, length / aspect / height]
    return np.column_stack([linear, centre - linear @ [(width - 1) / 2, (height - 1) / 2]])


def _cover(frame, placement, size):
    return cv2.warpAffine(_body(frame).astype(np.float32), placement, size)


def _layout(frame, rng, size, angle, length, neighbours):
    """The frames and their placements, the central one first. Each neighbour slides in until it touches."""
    angle = rng.uniform(-180, 180) if angle is None else angle
    aspect = rng.uniform(2.2, 2.8)
    cos, sin = abs(np.cos(np.radians(angle))), abs(np.sin(np.radians(angle)))
    span = np.array([np.hypot(cos, sin / aspect), np.hypot(sin, cos / aspect)]) * 1.08
    length = rng.uniform(0.55, 0.92) * (size / span).min() if length is None else length
    centre = np.array(size) / 2 + rng.uniform(-1, 1, 2) * np.minimum(
        (size - span * length) / 4, 0.08 * length
    )
    placed = [(frame, _placement(frame, centre, length, aspect, angle))]

    small = (size[0] // 4, size[1] // 4)
    taken = _cover(frame, placed[0][1] / 4, small) > 0.5
    others = [frame] * neighbours if isinstance(neighbours, int) else neighbours
    for other in others:
        bearing, tilt = rng.uniform(0, 2 * np.pi), angle + rng.normal(0, 35)
        other_length = length * rng.uniform(0.9, 1.1)
        near, far = 0.0, 2.2 * length
        for _ in range(10):
            middle = (near + far) / 2
            place = centre + middle * np.array([np.cos(bearing), np.sin(bearing)])
            placement = _placement(other, place, other_length, 2.5, tilt)
            cover = _cover(other, placement / 4, small) > 0.5
            near, far = (middle, far) if (cover & taken).sum() > 0.002 * cover.sum() else (near, middle)
        taken |= cover
        placed.append((other, placement))
    return placed


def _paint(canvas, placed, look):
    """Paint `look(frame)` of each placed frame, the central one on top, and give that one's mask."""
    size = canvas.shape[1::-1]
    for frame, placement in reversed(placed):
        body = _body(frame).astype(np.float32)
        cover = _cover(frame, placement, size)
        canvas *= 1 - cover[..., None]
        canvas += cv2.warpAffine((look(frame) * body[..., None]).astype(np.float32), placement, size)
    return cover > 0.5


def _rgb(frame):
    return np.asarray(Image.fromarray(frame).convert("RGB"), np.float32)


def photograph(
    frame,
    *,
    seed,
    angle=None,
    neighbours=0,
    length=None,
    size=(1000, 750),
    debris=3,
    scale_bar=False,
    lit=True,
):
    """A brightfield photograph of a frame, as (RGB pixels, the embryo's true mask).

    `angle` is in degrees anticlockwise and `length` in pixels; the seed picks those left out.
    `neighbours` is a number of copies of the frame, or a list of other frames. With `lit` the uneven,
    tinted light falls on the embryos as it does in a microscope; without, they are pasted over it.
    """
    rng = np.random.default_rng(seed)
    placed = _layout(frame, rng, size, angle, length, neighbours)
    y, x = np.mgrid[-1 : 1 : size[1] * 1j, -1 : 1 : size[0] * 1j].astype(np.float32)
    slope, vignette = rng.uniform(-0.07, 0.07, 2).tolist(), rng.uniform(0, 0.07)
    shading = 1 + slope[0] * x + slope[1] * y - vignette * (x * x + y * y)
    light = shading[..., None] * (rng.uniform(0.82, 1.05) * rng.uniform(0.95, 1.04, 3)).astype(np.float32)
    field = np.full_like(light, rng.uniform(222, 245))
    for _ in range(debris):
        place, radii = rng.uniform(0, size).astype(int).tolist(), rng.integers(2, 13, 2).tolist()
        cv2.ellipse(field, place, radii, rng.uniform(0, 180), 0, 360, [rng.uniform(70, 200)] * 3, -1)
    canvas = field if lit else field * light
    mask = _paint(canvas, placed, _rgb)
    canvas = cv2.GaussianBlur(canvas * light if lit else canvas, (0, 0), rng.uniform(0.5, 1.2))
    canvas += rng.uniform(1, 4) * rng.standard_normal(canvas.shape, np.float32)
    if scale_bar:
        right, bottom = size[0] - 30, size[1] - 30
        canvas[bottom - 8 : bottom, right - size[0] // 6 : right] = 0
    return canvas.round().clip(0, 255).astype(np.uint8), mask


def fluorescent_photograph(
    frame, *, seed, angle=None, neighbours=0, length=None, size=(1000, 750), nuclei=True
):
    """The frame's stain glowing in green, over a blue counterstain: (RGB pixels, true mask)."""
    rng = np.random.default_rng(seed)
    placed = _layout(frame, rng, size, angle, length, neighbours)

    def glow(frame):
        density = -np.log((_rgb(frame).mean(axis=2) + 8) / 263)
        signal = 170 * density / max(np.quantile(density, 0.998), 0.6)
        counterstain = (120 + 18 * _smooth_noise(rng, density.shape, 1.0)) * nuclei
        return np.dstack([np.zeros_like(signal), signal + 8, counterstain])

    canvas = np.zeros((size[1], size[0], 3), np.float32)
    mask = _paint(canvas, placed, glow)
    canvas = 0.92 * cv2.GaussianBlur(canvas, (0, 0), 1) + 0.08 * cv2.GaussianBlur(canvas, (0, 0), 12)
    canvas = canvas.clip(0) * rng.uniform(0.5, 1.2) + rng.uniform(3, 15)
    canvas += 0.6 * np.sqrt(canvas) * rng.standard_normal(canvas.shape, np.float32)
    return canvas.round().clip(0, 255).astype(np.uint8), mask


def encoded(pixels, kind="PNG", **options):
    """The bytes of an image file that holds these pixels, or this Pillow image."""
    file = io.BytesIO()
    options.setdefault("compress_level", 1)  # for speed; only PNG reads it
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(file, kind, **options)
    return file.getvalue()


def overlap(first, second):
    """Intersection over union of two masks."""
    first, second = np.asarray(first, bool), np.asarray(second, bool)
    return (first & second).sum() / max((first | second).sum(), 1)
