"""What the anatomy model sees of a frame: which small shapes of stain and tissue occur in which region.

Rectified responses to a dictionary of patches are pooled by region, and their main principal components kept.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.frames import Frame, to_grey
from staging.dictionary import PATCH, POOL_BLUR, REGIONS, averaging, cut_patches, learn_filters, pool, unit
from staging.features import Floats, Greys
from staging.outline import Outlines

# Tuned for the AUC within ranges on folds 0 to 2 of staged.csv, which is flat around them.
PLACES = (16, 40)  # patches are cut from the density at this size, and span 15% of the embryo's length
CONTRAST_FLOOR = 0.05  # density
THRESHOLD = 0.6  # standard deviations of the responses
SHRINK_BLUR = 0.4  # of the places' spacing
COMPONENTS = 256

SAMPLED_IMAGES, SAMPLED_PATCHES = 3000, 20_000  # the most that the components and dictionary learn from
ROUNDS = 10  # of k-means
BATCH = 16  # images; their responses stay in the processor's cache


@dataclass(frozen=True)
class Encoder:
    filters: Floats  # (pixels of a patch, shapes)
    centre: Floats  # (pooled responses,)
    components: NDArray[np.float16]  # (pooled responses, features)

    @classmethod
    def fit(cls, frames: Sequence[Frame]) -> "Encoder":
        random = np.random.default_rng(0)
        sample = [frames[index] for index in random.permutation(len(frames))[:SAMPLED_IMAGES]]
        filters = learn_filters(
            _patches(densities(sample[:200])), random, sampled=SAMPLED_PATCHES, rounds=ROUNDS
        )
        pooled = np.concatenate([pool(_respond(part, filters)) for part in _in_batches(sample)])
        centre = pooled.mean(axis=0)
        pooled -= centre
        return cls(filters, centre, _principal_axes(unit(pooled), random).astype(np.float16))

    def encode(self, frames: Sequence[Frame]) -> Floats:
        """(frames, features), each row at most of unit length. Colour and size are ignored."""
        parts = [
            unit(pool(_respond(part, self.filters)) - self.centre) @ self._components
            for part in _in_batches(frames)
        ]
        return np.concatenate(parts) if parts else np.empty((0, self.components.shape[1]), np.float32)

    def contributions(self, frame: Frame, weights: Floats) -> Floats:
        """(outputs, 16, 40) maps in the common outline, which sum to `encode([frame]) @ weights`."""
        responses = _respond(densities([frame]), self.filters)
        length = max(float(np.linalg.norm(pool(responses) - self.centre)), 1e-9)
        regional = (self._components @ weights).T.reshape(weights.shape[1], *REGIONS, -1)
        down, across = averaging(PLACES, REGIONS, POOL_BLUR)
        by_place = down.T @ (across.T @ regional).reshape(len(regional), REGIONS[0], -1)
        gains = np.einsum("oyxc,yxc->oyx", by_place.reshape(-1, *responses.shape[1:]), responses[0])
        usual = (regional * self.centre.reshape(*REGIONS, -1)).sum(axis=3)
        return (gains - down.T @ usual @ across) / length

    @cached_property
    def _components(self) -> Floats:
        return self.components.astype(np.float32)


def with_constant(features: Floats) -> Floats:
    return np.hstack([features, np.ones((len(features), 1), np.float32)])


def greys_of(frames: Sequence[Frame]) -> Greys:
    return np.stack([to_grey(frame) for frame in frames])


def densities(frames: Sequence[Frame]) -> Floats:
    """(frames, 16, 40) optical densities, in the common outline."""
    greys = greys_of(frames)
    return shrink(Outlines.of(greys).densities(greys))


def shrink(maps: Floats) -> Floats:
    """(maps, 32, 80) give (maps, 16, 40)."""
    down, across = averaging(maps.shape[1:], PLACES, SHRINK_BLUR)
    return down @ maps @ across.T


def _in_batches(frames: Sequence[Frame]) -> Iterator[Floats]:
    return (densities(frames[start : start + BATCH]) for start in range(0, len(frames), BATCH))


def _patches(maps: Floats) -> Floats:
    return cut_patches(maps, before=PATCH // 2, contrast_floor=CONTRAST_FLOOR)


def _respond(maps: Floats, filters: Floats) -> Floats:
    """(images, 16, 40, 2 × shapes)."""
    responses = _patches(maps) @ np.hstack([filters, -filters])
    responses -= THRESHOLD
    return np.maximum(responses, 0, out=responses).reshape(*maps.shape, -1)


def _principal_axes(rows: Floats, random: np.random.Generator) -> Floats:
    """(columns, components), by a randomized SVD. Its span matters here, and the order of its axes not."""
    sketch = random.standard_normal((min(COMPONENTS, len(rows)), len(rows)), np.float32) @ rows
    for _ in range(2):
        sketch = np.linalg.qr(rows @ sketch.T)[0].T @ rows
    return np.linalg.qr(sketch.T)[0]
