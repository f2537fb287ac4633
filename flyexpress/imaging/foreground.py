"""Tell specimens from the empty field, which is smooth and follows one gentle surface of light."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.shapes import Mask

Floats = NDArray[np.float32]

# Tuned on BDGP's 19 raw photographs and 70 thumbnails, and on seeded scenes.
LIGHT_SAMPLES = 48  # along the longer side
LIGHT_REACH = 2.0  # samples over which the light may depart from its polynomial
LEAST_TEXTURE = 0.5  # grey levels
TEXTURE_OVER_NOISE = 2.2
LEAST_CONTRAST = 8.0  # grey levels
CONTRAST_OVER_MISFIT = 5.0
NOT_LIGHT = 30.0  # grey levels; a smooth patch this far from the polynomial is a specimen
CLIPPED = 253
CORNER = 10  # pixels


@dataclass(frozen=True)
class Field:
    """What a picture would show with no specimen, and how far each pixel departs from that."""

    light: Floats  # (h, w, channels), on a coarse grid
    texture: Floats  # (h, w); above 1 is more than noise
    contrast: Floats  # (h, w); above 1 is more than uneven light
    noise: float  # grey levels of texture in the empty field
    misfit: float  # grey levels by which the empty field departs from `light`


def survey(picture: Floats, seen: Mask) -> Field:
    """Model the field of a (height, width, channels) picture in grey levels, where `seen` is set."""
    average = np.full((1, picture.shape[2]), 1 / picture.shape[2])
    grey = cv2.transform(picture, average)
    detail = cv2.GaussianBlur(grey, (3, 3), 0.6) - cv2.GaussianBlur(grey, (7, 7), 1.4)
    texture = np.sqrt(cv2.GaussianBlur(detail * detail, (5, 5), 1.2))
    noise = _noise(texture, grey, seen)
    texture /= max(LEAST_TEXTURE, TEXTURE_OVER_NOISE * noise)

    light, misfit = _fit_light(picture, texture, seen)
    difference = picture - np.atleast_3d(cv2.resize(light, grey.shape[::-1]))
    contrast = np.sqrt(cv2.transform(np.square(cv2.GaussianBlur(difference, (3, 3), 0.6)), average))
    contrast /= max(LEAST_CONTRAST, CONTRAST_OVER_MISFIT * misfit)
    return Field(light, texture, contrast, noise, misfit)


def _noise(texture: Floats, grey: NDArray[Any], seen: Mask) -> float:
    """The texture of the empty field, which is taken to be the smoothest part of the picture."""
    # Clipped pixels have no noise, so they say nothing about the noise of the others.
    sample, levels = (values[::3, ::3][seen[::3, ::3] > 0] for values in (texture, grey))
    unclipped = sample[levels < CLIPPED]
    lowest, low = np.quantile(unclipped if unclipped.size > 0.6 * sample.size else sample, [0.05, 0.2])
    noise = min(low, 1.6 * lowest)
    if seen[0, 0] and seen[-1, -1]:  # in a tight crop only the corners are empty
        patches = [texture[::down, ::across][:CORNER, :CORNER] for down in (1, -1) for across in (1, -1)]
        noise = min(noise, 2 * sorted(patch.mean() for patch in patches)[2])
    return float(noise)


def _fit_light(picture: Floats, texture: Floats, seen: Mask) -> tuple[Floats, float]:
    """The light on a coarse grid, and the typical error of that model in grey levels."""
    height, width, channels = picture.shape
    step = max(1, round(max(height, width) / LIGHT_SAMPLES))
    size = (max(4, width // step), max(4, height // step))
    values = np.atleast_3d(np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.float32))
    empty = _open_field(texture, seen, size)

    surface = _robust_surface(values, empty)
    # DIC optics and clipping bend the light more sharply than a polynomial can follow.
    residual = values - surface
    weights = (empty & (np.abs(residual).mean(axis=2) < NOT_LIGHT)).astype(np.float32)[..., None]
    spread = cv2.GaussianBlur(np.dstack([residual * weights, weights]), (0, 0), LIGHT_REACH)
    light = (surface + spread[..., :channels] / (spread[..., channels:] + 0.03)).clip(0, 255)
    return light.astype(np.float32), float(np.median(np.abs(values - light).mean(axis=2)[empty]))


def _open_field(texture: Floats, seen: Mask, size: tuple[int, int]) -> NDArray[np.bool_]:
    """The cells of the coarse grid that are surely empty."""
    visible = cv2.resize(seen, size, interpolation=cv2.INTER_AREA) > 200
    smooth = visible & (
        cv2.resize((texture > 1).astype(np.float32), size, interpolation=cv2.INTER_AREA) < 0.15
    )
    # Even stain is smooth too, but the embryo's edge walls it off from the rim of the field.
    _, regions = cv2.connectedComponents(smooth.astype(np.uint8), connectivity=4)
    rim = cv2.erode(visible.astype(np.uint8), np.ones((5, 5), np.uint8), borderValue=0) == 0
    empty = np.isin(regions, regions[rim & smooth])
    return empty if empty.sum() >= 0.02 * empty.size else rim


def _robust_surface(values: Floats, known: NDArray[np.bool_]) -> Floats:
    """A cubic through the known cells of (h, w, channels), by iteratively reweighted least squares."""
    height, width, _ = values.shape
    y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    basis = np.dstack([x * 0 + 1, x, y, x * x, x * y, y * y, x * x * x, x * x * y, x * y * y, y * y * y])
    level = np.median(values[known], axis=0)
    design, target = basis[known], values[known] - level
    error = np.abs(target).mean(axis=1)
    for terms in (3, 6, 6, 10):
        weights = 1 / (1 + (error / (3 * np.median(error) + 6)) ** 2) ** 2
        weighted = design[:, :terms].T * weights
        ridge = 1e-4 * weights.sum() * np.eye(terms)
        fit = np.linalg.solve(weighted @ design[:, :terms] + ridge, weighted @ target)
        error = np.abs(target - design[:, :terms] @ fit).mean(axis=1)
    return (basis @ fit + level).astype(np.float32)
