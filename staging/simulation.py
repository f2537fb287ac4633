"""Simulated in situs for the demo and for tests: invented patterns painted on the average embryos."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from flyexpress.catalog.stages import STAGES
from flyexpress.imaging.frames import FRAME_SIZE, Frame
from staging.distortions import smooth_noise
from staging.features import Floats
from staging.stager import Stager

IMAGES_PER_GENE = 10
TISSUE_TINT = np.array([1.0, 1.0, 0.86], np.float32)  # optical density in red, green and blue
STAIN_TINT = np.array([1.5, 1.65, 0.72], np.float32)  # the blue-purple of NBT/BCIP

WIDTH, HEIGHT = FRAME_SIZE
COLUMNS, ROWS = np.meshgrid(np.arange(WIDTH, dtype=np.float32), np.arange(HEIGHT, dtype=np.float32))
ALONG = COLUMNS / WIDTH  # 0 at the anterior pole, 1 at the posterior
DOWN = ROWS / HEIGHT  # 0 dorsal, 1 ventral


@dataclass(frozen=True)
class SimulatedEmbryo:
    frame: Frame  # 320×128 RGB, upright
    gene: str
    stage: int
    terms: tuple[str, ...]


@dataclass(frozen=True)
class Pattern:
    stages: range
    terms: tuple[str, ...]
    # From the stage, the depth below the surface in pixels, and two traits of the gene from 0 to 1.
    paint: Callable[[int, Floats, float, float], Floats]


def _bump(position: np.ndarray, centre: float | Floats, half_width: float) -> Floats:
    return 1 / (1 + np.square(np.square(np.square((position - centre) / half_width))))


def _stripes(stage: int, depth: Floats, phase: float, width: float) -> Floats:
    if stage <= 7:  # seven pair-rule stripes, which splay towards the ventral side
        position = (ALONG - 0.58) / (0.9 + 0.25 * DOWN**2)
        return _bump((position * 12.5 + phase) % 1, 0.5, 0.16 + 0.12 * width) * _bump(position, 0, 0.28)
    germ_band = _bump(depth, 12, 14) * _bump(ALONG, np.where(DOWN < 0.5, 0.72, 0.62).astype(np.float32), 0.33)
    return _bump((ALONG * 12 + phase) % 1, 0.5, 0.14 + 0.1 * width) * germ_band


def _band(stage: int, depth: Floats, place: float, width: float) -> Floats:
    bowed = ALONG + 0.25 * (place - 0.5) * (DOWN - 0.5) ** 2
    return _bump(bowed, 0.05 + 0.9 * place, 0.06 + 0.08 * width + 0.02 * (6 - stage))


def _furrow(stage: int, depth: Floats, length: float, width: float) -> Floats:
    reach = 1 / (1 + np.exp((0.6 - DOWN) * 20))
    if stage >= 8:  # the germ band has carried the mesoderm round to the dorsal side
        reach = np.maximum(reach, _bump(ALONG, 1, 0.4 + 0.1 * (stage - 8)))
    return reach * _bump(depth, 4 * (stage - 4), 9 + 6 * width) * _bump(ALONG, 0.6, 0.34 + 0.1 * length)


def _gut(stage: int, depth: Floats, balance: float, width: float) -> Floats:
    apart = 0.09 + 0.025 * max(14 - stage, 0)  # the two primordia grow together
    ends = (
        _bump(np.hypot((ALONG - 0.52 - side * apart) * 1.7, DOWN - 0.48), 0, 0.16 + 0.07 * width)
        for side in (-1, 1)
    )
    return np.maximum(
        *(end * min(1, 2 * share + 0.2) for end, share in zip(ends, (balance, 1 - balance), strict=True))
    )


def _nerve_cord(stage: int, depth: Floats, beading: float, width: float) -> Floats:
    end = 0.88 - 0.06 * max(stage - 14, 0)  # the cord condenses
    cord = (
        _bump(depth, 19, 6 + 5 * width)
        * _bump(DOWN, 0.85, 0.27)
        * _bump(ALONG, (0.2 + end) / 2, (end - 0.2) / 2)
    )
    brain = _bump(np.hypot((ALONG - 0.22) * 2.2, DOWN - 0.36), 0, 0.14)
    return np.maximum(cord * (1 - 0.6 * beading * np.sin(ALONG * 55) ** 2), brain)


PATTERNS = {
    "stripes": Pattern(range(5, 12), ("segmentally repeated",), _stripes),
    "band": Pattern(range(3, 8), ("gap",), _band),
    "furrow": Pattern(range(5, 11), ("trunk mesoderm primordium",), _furrow),
    "gut": Pattern(range(10, STAGES.stop), ("embryonic midgut",), _gut),
    "cord": Pattern(range(12, STAGES.stop), ("ventral nerve cord", "embryonic brain"), _nerve_cord),
}


def simulate(stager: Stager, count: int, seed: int = 0) -> Iterator[SimulatedEmbryo]:
    """Genes of ten images each, which take the patterns in turn. The first 50 cover every stage."""
    random = np.random.default_rng(seed)
    depths = [_depth(each) for each in stager.references]
    for index in range(count):
        gene, image = divmod(index, IMAGES_PER_GENE)
        name, pattern = list(PATTERNS.items())[gene % len(PATTERNS)]
        stage = pattern.stages[(image + gene) % len(pattern.stages)]
        traits = np.random.default_rng([seed, gene]).random(2).tolist()
        stain = pattern.paint(stage, depths[stage - STAGES[0]], *traits)
        frame = _photograph(stager.references[stage - STAGES[0]], stain, random)
        yield SimulatedEmbryo(frame, f"sim-{name}-{gene // len(PATTERNS) + 1}", stage, pattern.terms)


def _depth(reference: Frame) -> Floats:
    inside = np.pad(reference < 250, 1).astype(np.uint8)
    return np.asarray(cv2.distanceTransform(inside, cv2.DIST_L2, 5)[1:-1, 1:-1], np.float32)


def _photograph(reference: Frame, stain: Floats, random: np.random.Generator) -> Frame:
    def noise(grain: int) -> Floats:
        return smooth_noise((HEIGHT, WIDTH), (HEIGHT // grain + 1, WIDTH // grain + 1), random)

    cover = np.minimum((255 - reference) / np.float32(15), 1)
    tissue = -np.log(np.maximum(reference, 1) / np.float32(255)) * random.uniform(0.8, 1.2)
    tissue += cover * (0.012 * noise(2) + 0.008 * noise(5))
    stain = cover * stain * (random.uniform(0.5, 1) + 0.05 * noise(4) + 0.06 * noise(24)) * (0.6 + 2 * tissue)
    bent = COLUMNS + 2 * noise(64) * np.sin(np.pi * ALONG), ROWS + 2 * noise(64) * np.sin(np.pi * DOWN)
    layers = cv2.remap(np.dstack([tissue, stain]).astype(np.float32), *bent, cv2.INTER_LINEAR)
    density = cv2.transform(np.maximum(layers, 0), np.stack([TISSUE_TINT, STAIN_TINT], axis=1))
    return np.rint(255 * np.exp(-density)).astype(np.uint8)
