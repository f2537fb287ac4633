"""A second description of a frame: which small shapes occur in which region of the common outline.

The log-Gabor features take in the embryo's edge and discard phase. These ignore the edge, and
tell a dark fold from a pale one.
"""

import numpy as np

from flyexpress.imaging.frames import to_grey
from staging.dictionary import PATCH, cut_patches, learn_filters, pool
from staging.features import Floats, Greys
from staging.outline import HEIGHT, WIDTH, Outlines

# Chosen among a few variants on folds 1 to 4 of Yuan's images, which all came close.
CONTRAST_FLOOR = 0.02  # density
THRESHOLD = 0.5  # standard deviations of the responses
RESPONSE_FLOOR = 0.01  # added before the square root

SAMPLED_IMAGES, SAMPLED_PATCHES, ROUNDS = 120, 30_000, 8  # for k-means
_CHUNK = 4  # images at a time, so that their responses stay in the processor's cache


def learn_shapes(greys: Greys) -> Floats:
    """(pixels of a patch, shapes)."""
    random = np.random.default_rng(0)
    patches = _patches(greys[random.permutation(len(greys))[:SAMPLED_IMAGES]])
    return learn_filters(patches, random, sampled=SAMPLED_PATCHES, rounds=ROUNDS)


def count_shapes(greys: Greys, shapes: Floats) -> Floats:
    """(images, regions × 2 × shapes). Frames of any size are seen at 80×32."""
    filters = np.hstack([shapes, -shapes])
    counts = []
    for start in range(0, len(greys), _CHUNK):
        responses = _patches(greys[start : start + _CHUNK]) @ filters
        np.maximum(responses, np.float32(THRESHOLD), out=responses)
        counts.append(pool(responses.reshape(-1, HEIGHT, WIDTH, filters.shape[1])))
    return np.sqrt(np.concatenate(counts) + np.float32(RESPONSE_FLOOR - THRESHOLD))


def _patches(greys: Greys) -> Floats:
    small = np.stack([to_grey(grey) for grey in greys])
    maps = Outlines.of(small).densities(small)
    return cut_patches(maps, before=(PATCH - 1) // 2, contrast_floor=CONTRAST_FLOOR)
