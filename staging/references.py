"""The average embryo of each stage, sharpened by warping its embryos onto one another."""

import cv2
import numpy as np
from numpy.typing import NDArray

from flyexpress.catalog.stages import STAGES
from flyexpress.imaging.frames import FRAME_SIZE
from staging.distortions import outlines
from staging.features import Greys, even_contrast
from staging.voting import Doubles, Integers

EMBRYOS = 32  # of each stage
ROUNDS = 2
WORKING_SIZE = (160, 64)
TISSUE_GREY = 208  # set by eye, as are the next two
DETAIL_GREYS = 16  # the standard deviation of the detail
SHADE = 0.5  # how much of the average stain is kept


def average_embryos(greys: Greys, stages: Integers, typicality: Doubles) -> NDArray[np.uint8]:
    """(15, 128, 320), from the most typical images of each stage."""
    order = np.argsort(-typicality, kind="stable")
    return np.stack([_average(greys[order[stages[order] == stage][:EMBRYOS]]) for stage in STAGES])


def _average(greys: Greys) -> NDArray[np.uint8]:
    layers = np.stack([even_contrast(greys), outlines(greys), greys], axis=3).astype(np.float32)
    layers = np.stack([cv2.resize(each, WORKING_SIZE, interpolation=cv2.INTER_CUBIC) for each in layers])
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    flow.setFinestScale(0)
    grid = np.dstack(np.meshgrid(*map(np.arange, WORKING_SIZE))).astype(np.float32)
    mean = layers.mean(axis=0)
    for _ in range(ROUNDS):
        target = _landmarks(mean)
        moves = np.stack([flow.calc(target, _landmarks(each), None) for each in layers])  # type: ignore[call-overload]
        moves -= moves.mean(axis=0)  # so that the average keeps the average shape
        warped = [
            cv2.remap(each, grid + move, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
            for each, move in zip(layers, moves, strict=True)
        ]
        mean = np.mean(warped, axis=0)
    detail, cover, shade = np.moveaxis(cv2.resize(mean, FRAME_SIZE, interpolation=cv2.INTER_CUBIC), 2, 0)
    cover = np.clip((cv2.GaussianBlur(cover, (0, 0), 2) - 0.7) * 6 + 0.5, 0, 1)
    tissue = (
        TISSUE_GREY
        + DETAIL_GREYS * detail / max(detail.std(), 0.3)
        + SHADE * (np.minimum(shade, np.median(shade) + 10) - np.median(shade))
    )
    return np.rint(255 - cover * (255 - np.clip(tissue, 0, 240))).astype(np.uint8)


def _landmarks(layers: NDArray[np.float32]) -> NDArray[np.uint8]:
    detail = layers[..., 0] / max(layers[..., 0].std(), 0.1)
    return np.clip(160 + 30 * detail - 60 * layers[..., 1], 0, 255).astype(np.uint8)
