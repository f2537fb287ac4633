"""What the anatomy model sees of a frame: which small shapes of stain and tissue occur in which region.

A dictionary of patches is learned without labels, by spherical k-means after whitening. Each patch's
rectified responses are pooled over a coarse grid, and the main principal components are kept.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from flyexpress.imaging.frames import Frame, to_grey
from staging.features import Floats, Greys
from staging.outline import Outlines

# Tuned for the AUC within ranges on folds 0 to 2 of staged.csv, which is flat around them.
PLACES = (16, 40)  # patches are cut from the density at this size
PATCH = 6  # places across, which is 15% of the embryo's length
SHAPES = 48  # in the dictionary; each also counts with dark and light exchanged
CONTRAST_FLOOR = 0.05  # density; a fainter patch is not raised to full contrast
WHITENING_FLOOR = 0.1  # of the mean variance
THRESHOLD = 0.6  # standard deviations of the responses
REGIONS = (6, 14)
SHRINK_BLUR, POOL_BLUR = 0.4, 0.55  # of the spacing of the places, and of the regions
COMPONENTS = 256

SAMPLED_IMAGES, SAMPLED_PATCHES = 3000, 20_000  # the most that the components and dictionary learn from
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
        filters = _learn_filters(densities(sample[:200]), random)
        pooled = np.concatenate([_pool(_respond(part, filters)) for part in _in_batches(sample)])
        centre = pooled.mean(axis=0)
        pooled -= centre
        return cls(filters, centre, _principal_axes(unit(pooled), random).astype(np.float16))

    def encode(self, frames: Sequence[Frame]) -> Floats:
        """(frames, features), each row at most of unit length. Colour and size are ignored."""
        parts = [
            unit(_pool(_respond(part, self.filters)) - self.centre) @ self._components
            for part in _in_batches(frames)
        ]
        return np.concatenate(parts) if parts else np.empty((0, self.components.shape[1]), np.float32)

    def contributions(self, frame: Frame, weights: Floats) -> Floats:
        """(outputs, 16, 40) maps in the common outline, which sum to `encode([frame]) @ weights`."""
        responses = _respond(densities([frame]), self.filters)
        length = max(float(np.linalg.norm(_pool(responses) - self.centre)), 1e-9)
        regional = (self._components @ weights).T.reshape(weights.shape[1], *REGIONS, -1)
        down, across = (_averaging(*sizes, POOL_BLUR) for sizes in zip(PLACES, REGIONS, strict=True))
        by_place = down.T @ (across.T @ regional).reshape(len(regional), REGIONS[0], -1)
        gains = np.einsum("oyxc,yxc->oyx", by_place.reshape(-1, *responses.shape[1:]), responses[0])
        usual = (regional * self.centre.reshape(*REGIONS, -1)).sum(axis=3)
        return (gains - down.T @ usual @ across) / length

    @cached_property
    def _components(self) -> Floats:
        return self.components.astype(np.float32)


def unit(vectors: Floats) -> Floats:
    """Along the last axis. A zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-9))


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
    down, across = (_averaging(*sizes, SHRINK_BLUR) for sizes in zip(maps.shape[1:], PLACES, strict=True))
    return down @ maps @ across.T


def _in_batches(frames: Sequence[Frame]) -> Iterator[Floats]:
    return (densities(frames[start : start + BATCH]) for start in range(0, len(frames), BATCH))


def _patches(maps: Floats) -> Floats:
    """(images × places, pixels of a patch), without their mean and nearly of one contrast."""
    margin = (PATCH // 2, (PATCH - 1) // 2)
    padded = np.pad(maps, ((0, 0), margin, margin), mode="edge")
    patches = sliding_window_view(padded, (PATCH, PATCH), axis=(1, 2)).reshape(-1, PATCH**2)
    patches = patches - (patches @ np.full(PATCH**2, PATCH**-2, np.float32))[:, None]
    patches /= np.sqrt(np.einsum("ij,ij->i", patches, patches) / PATCH**2 + CONTRAST_FLOOR**2)[:, None]
    return patches


def _respond(maps: Floats, filters: Floats) -> Floats:
    """(images, 16, 40, 2 × shapes)."""
    responses = _patches(maps) @ np.hstack([filters, -filters])
    responses -= THRESHOLD
    return np.maximum(responses, 0, out=responses).reshape(*maps.shape, -1)


def _pool(responses: Floats) -> Floats:
    down, across = (_averaging(*sizes, POOL_BLUR) for sizes in zip(PLACES, REGIONS, strict=True))
    rows = down @ responses.reshape(len(responses), PLACES[0], -1)
    return (across @ rows.reshape(len(responses), REGIONS[0], PLACES[1], -1)).reshape(len(responses), -1)


@cache
def _averaging(fine: int, coarse: int, spread: float) -> Floats:
    """The (coarse, fine) matrix of Gaussian averages along one axis."""
    distance = ((np.arange(fine) + 0.5) * coarse / fine - np.arange(coarse)[:, None] - 0.5) / spread
    weights = np.where(np.abs(distance) <= 4, np.exp(-0.5 * distance**2), 0)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _learn_filters(maps: Floats, random: np.random.Generator) -> Floats:
    patches = random.permutation(_patches(maps))[:SAMPLED_PATCHES]
    variances, axes = np.linalg.eigh(patches.T @ patches / len(patches))
    whitening = axes / np.sqrt(np.abs(variances) + WHITENING_FLOOR * variances.mean() + 1e-9) @ axes.T
    patches = patches @ whitening
    shapes = unit(random.standard_normal((SHAPES, PATCH**2), np.float32))
    for _ in range(10):
        matches = patches @ shapes.T
        strengths = np.abs(matches)
        shapes = unit(shapes + (matches * (strengths == strengths.max(axis=1, keepdims=True))).T @ patches)
    return (whitening @ shapes.T / max((patches @ shapes.T).std(), 1e-3)).astype(np.float32)


def _principal_axes(rows: Floats, random: np.random.Generator) -> Floats:
    """(columns, components), by a randomized SVD. Its span matters here, and the order of its axes not."""
    sketch = random.standard_normal((min(COMPONENTS, len(rows)), len(rows)), np.float32) @ rows
    for _ in range(2):
        sketch = np.linalg.qr(rows @ sketch.T)[0].T @ rows
    return np.linalg.qr(sketch.T)[0]
