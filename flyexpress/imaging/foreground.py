"""Tell specimens from the empty field: the field is smooth, and follows one gentle surface of light."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# All of these were tuned on BDGP's 19 raw photographs, its 70 thumbnails and seeded scenes.
LIGHT_DEGREE = 4  # of the polynomial that models vignetting and the gradient of DIC optics
LIGHT_SAMPLES = 48  # along the longer side
LEAST_TEXTURE = 0.55  # grey levels
TEXTURE_OVER_NOISE = 2.2
LEAST_CONTRAST = 10.0  # grey levels
CONTRAST_OVER_MISFIT = 5.0
CLIPPED = 253


@dataclass(frozen=True)
class Field:
    """What a picture would show with no specimen, and how far each pixel departs from that."""

    light: Floats  # (h, w, channels)
    texture: Floats  # (h, w); above 1 is more than noise
    contrast: Floats  # (h, w); above 1 is more than uneven light


def survey(picture: Floats) -> Field:
    """Model the field of a (height, width, channels) picture in grey levels."""
    grey = cv2.transform(picture, np.full((1, picture.shape[2]), 1 / picture.shape[2]))
    detail = cv2.GaussianBlur(grey, (3, 3), 0.6) - cv2.GaussianBlur(grey, (7, 7), 1.4)
    texture = np.sqrt(cv2.GaussianBlur(detail * detail, (5, 5), 1.2))
    # Clipped pixels have no noise, so they say nothing about the noise of the others.
    sample, levels = texture[::3, ::3], grey[::3, ::3]
    unclipped = sample[levels < CLIPPED]
    noise = float(np.quantile(unclipped if unclipped.size > 0.6 * sample.size else sample, 0.2))
    texture /= max(LEAST_TEXTURE, TEXTURE_OVER_NOISE * noise)

    light, misfit = _fit_light(picture, texture)
    difference = np.atleast_3d(cv2.GaussianBlur(picture - light, (3, 3), 0.8))
    contrast = np.sqrt(
        cv2.transform(difference * difference, np.full((1, picture.shape[2]), 1 / picture.shape[2]))
    )
    return Field(light, texture, contrast / max(LEAST_CONTRAST, CONTRAST_OVER_MISFIT * misfit))


def _fit_light(picture: Floats, texture: Floats) -> tuple[Floats, float]:
    """A robust polynomial through the smooth pixels, and its typical error in grey levels."""
    height, width, channels = picture.shape
    step = max(1, round(max(height, width) / LIGHT_SAMPLES))
    size = (max(4, width // step), max(4, height // step))
    values = cv2.resize(picture, size, interpolation=cv2.INTER_AREA).reshape(-1, channels)
    rough = cv2.resize((texture > 1).astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0.1

    # Even stain is smooth too, but the embryo's edge walls it off from the picture's border.
    _, regions = cv2.connectedComponents((~rough).astype(np.uint8), connectivity=4)
    border = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    open_field = np.isin(regions, border[border > 0]).ravel()
    if open_field.sum() < 30:
        open_field = texture_floor = cv2.resize(texture, size, interpolation=cv2.INTER_AREA).ravel()
        open_field = texture_floor <= np.quantile(texture_floor, 0.2)

    x, y = np.meshgrid(np.linspace(-1, 1, size[0]), np.linspace(-1, 1, size[1]))
    powers = [(i, total - i) for total in range(LIGHT_DEGREE + 1) for i in range(total + 1)]
    columns, rows = (np.vander(axis.ravel(), LIGHT_DEGREE + 1, increasing=True) for axis in (x, y))
    basis = columns[:, [i for i, _ in powers]] * rows[:, [j for _, j in powers]]
    known, seen = basis[open_field], values[open_field]
    level = np.median(seen, axis=0)
    error = np.abs(seen - level).mean(axis=1)
    for terms in (3, 6, 6, len(powers), len(powers)):
        weights = 1 / (1 + (error / (3 * np.median(error) + 1)) ** 2) ** 2
        weighted = known[:, :terms].T * weights
        ridge = 1e-4 * weights.sum() * np.eye(terms)
        fit = np.linalg.solve(weighted @ known[:, :terms] + ridge, weighted @ (seen - level))
        error = np.abs(seen - level - known[:, :terms] @ fit).mean(axis=1)
    surface = (basis @ fit + level).clip(0, 255).astype(np.float32).reshape(size[1], size[0], channels)
    return np.atleast_3d(cv2.resize(surface, (width, height))), float(np.median(error))
