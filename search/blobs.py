"""GMM blobs (Peng et al. 2007): a pattern as a few Gaussians, and the likeness of two such sets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.frames import FRAME_SIZE, SMALL_SIZE
from flyexpress.imaging.stain import Stain
from search.mixtures import LEAST_MASS, Floats, Mixture, Recipe, fit_mixtures

BLOB_VERSION = 2  # raise it when the same stain would give other blobs
# Lengths are in pixels of the 320×128 frame, from its top left corner. Intensity runs from 0 to 1.
BLOB_FIELDS = ("x", "y", "var_x", "cov_xy", "var_y", "area", "intensity")

# Tuned for nDCG@10, likelihood and speed on folds 0 to 2 of staged.csv. Seeds are tall, or the stripes
# of a pair-rule gene would be cut across instead of apart.
INTENSITIES = Recipe(most=3, seeds=3, cells=32, added_variance=64, samples_per_weight=1, steps=(6, 1, 4))
WHOLE_PATTERN = Recipe(
    most=12, seeds=16, cells=192, added_variance=1 / 6, samples_per_weight=8, steps=(7, 1, 6), seed_aspect=2
)
ONE_REGION = replace(WHOLE_PATTERN, most=8, cells=128, samples_per_weight=4, steps=(5, 1, 5))
SEARCH_WEIGHTED = True  # the variant that ranks better
SHORTLIST = 300  # the best candidates by wavelet profile, for blobs to rerank

LEAST_PIXELS = 6  # of the 80×32 pattern; a Gaussian in the plane has as many parameters
LEAST_EXPONENT = -30.0  # the product of two overlaps must not fall to a slow subnormal number

Blobs = NDArray[np.float32]  # (k, BLOB_FIELDS), the most stain first

_X, _Y, _VAR_X, _COV_XY, _VAR_Y, _AREA, _INTENSITY = range(len(BLOB_FIELDS))
_WIDTH, _HEIGHT = SMALL_SIZE
_SCALE = FRAME_SIZE[0] // _WIDTH
_GREYS = np.arange(256, dtype=np.float32)
# The pixels in Z order, so that runs of 2, 4, 8 and 16 are blocks: 1×2, 2×2, 2×4 and 4×4 (wide × high).
_ORDER = (
    np.arange(_HEIGHT * _WIDTH)
    .reshape(_HEIGHT // 4, 2, 2, _WIDTH // 4, 2, 2)
    .transpose(3, 0, 4, 1, 5, 2)
    .ravel()
)
_POINTS = (np.column_stack([_ORDER % _WIDTH, _ORDER // _WIDTH]) + 0.5 - np.divide(SMALL_SIZE, 2)).astype(
    np.float32
)


def fit_blobs(stains: Sequence[Stain], *, weighted: bool = False) -> list[Blobs]:
    """The blobs of each stain, whatever else is in the batch. An unstained or tiny pattern has none.

    A mixture over intensity parts the stain into regions, and a mixture over place splits each region.
    If `weighted`, one mixture over place takes the whole pattern, counting each pixel by its intensity.
    """
    if not stains:
        return []
    greys = np.stack([stain.graded.ravel()[_ORDER] for stain in stains])
    stained = np.stack([stain.masks[0].ravel()[_ORDER] for stain in stains]) & (greys > 0)
    owners = np.flatnonzero(stained.sum(axis=1) >= LEAST_PIXELS)
    regions = stained[owners]
    if not weighted:
        sources, regions = _regions(greys[owners], regions)
        owners = owners[sources]
    intensities = np.divide(greys[owners], 255, dtype=np.float32)
    weights = regions * intensities if weighted else regions.astype(np.float32)
    mixtures = fit_mixtures(_POINTS, weights, intensities, WHOLE_PATTERN if weighted else ONE_REGION)

    found = [np.empty((0, len(BLOB_FIELDS)), np.float32) for _ in stains]
    for owner, mixture in zip(owners, mixtures, strict=True):
        found[owner] = np.concatenate([found[owner], _as_blobs(mixture, weighted)])
    return [blobs[np.argsort(-_amounts(blobs), kind="stable")] for blobs in found]


def _regions(greys: NDArray[np.uint8], stained: NDArray[np.bool_]) -> tuple[list[int], NDArray[np.bool_]]:
    """The row that each region of even intensity came from, and the regions as (regions, pixels).

    A level that lies mostly outside the faint mask is tissue, so a user's threshold moves the blobs too.
    """
    counts = np.array([np.bincount(row, minlength=256) for row in greys], np.float32).reshape(-1, 256)
    counts[:, 0] = 0  # the surround, and tissue with no stain at all
    mixtures = fit_mixtures(_GREYS[:, None], counts, np.zeros_like(counts), INTENSITIES)
    sources, regions = [], []
    for row, mixture in enumerate(mixtures):
        levels = _levels(mixture).take(greys[row])
        present = greys[row] > 0
        parts = [(levels == level) & present for level in range(len(mixture.masses))]
        kept = [
            part
            for part in parts
            if 2 * np.count_nonzero(part & stained[row]) > np.count_nonzero(part) >= LEAST_PIXELS
        ] or [stained[row]]
        sources += [row] * len(kept)
        regions += kept
    return sources, np.array(regions, bool).reshape(-1, greys.shape[1])


def _levels(mixture: Mixture) -> NDArray[np.intp]:
    """The likeliest component of each grey."""
    means, variances = mixture.means[:, :1], mixture.covariances[:, :1]
    greys = _GREYS.clip(means.min(), means.max())  # a broad component must not win the far tails
    masses = np.maximum(mixture.masses[:, None], LEAST_MASS)
    return (np.log(masses**2 / variances) - (greys - means) ** 2 / variances).argmax(axis=0)


def _as_blobs(mixture: Mixture, weighted: bool) -> Blobs:
    pixels = mixture.masses / np.maximum(mixture.marks, 1 / 255) if weighted else mixture.masses
    centres = mixture.means * _SCALE + np.divide(FRAME_SIZE, 2)
    columns = centres, mixture.covariances * _SCALE**2, pixels * _SCALE**2, np.minimum(mixture.marks, 1)
    blobs = np.column_stack(columns).astype(np.float32)
    return blobs[pixels >= 0.5]  # EM can leave a component with no pixel


def _amounts(blobs: Blobs) -> Floats:
    return blobs[:, _AREA] * blobs[:, _INTENSITY]


def blob_similarity(query: Blobs, candidates: Sequence[Blobs]) -> Floats:
    """How well each candidate's blobs and the query's match, from 0 to 1. It is 0 if either has none.

    Each blob finds the blob of the other set that it overlaps most, and earns that overlap, up to its
    own share of the stain. The similarity is the geometric mean of what the two sets earn.
    """
    similarities = np.zeros(len(candidates), np.float32)
    sizes = np.fromiter(map(len, candidates), np.intp, len(candidates))
    if not len(query) or not sizes.any():
        return similarities
    ours = np.asarray(query, np.float32)
    theirs = np.concatenate([blobs for blobs in candidates if len(blobs)], dtype=np.float32)
    present = sizes > 0
    starts = (np.cumsum(sizes) - sizes)[present]
    our_shares, their_shares = _amounts(ours), _amounts(theirs)
    our_shares /= our_shares.sum()
    their_shares /= np.repeat(np.add.reduceat(their_shares, starts), sizes[present])

    overlaps = _overlaps(ours, our_shares, theirs, their_shares)
    found = np.minimum(np.maximum.reduceat(overlaps, starts, axis=1), our_shares[:, None]).sum(axis=0)
    explained = np.add.reduceat(np.minimum(overlaps.max(axis=0), their_shares), starts)
    similarities[present] = np.sqrt(found * explained).round(5)  # so that identical sets give exactly 1
    return similarities


def _overlaps(first: Blobs, first_shares: Floats, second: Blobs, second_shares: Floats) -> Floats:
    """The integral of √(f·g) for every pair, where a blob's f is its share times its Gaussian density."""
    one, other = first.T[:, :, None], np.ascontiguousarray(second.T[:, None])
    x, y = (one[field] - other[field] for field in (_X, _Y))
    xx, xy, yy = ((one[field] + other[field]) / 2 for field in (_VAR_X, _COV_XY, _VAR_Y))
    determinant = xx * yy - xy * xy
    distance = (yy * x * x - 2 * xy * x * y + xx * y * y) / determinant
    sizes = np.outer(first_shares * _spreads(first), second_shares * _spreads(second))
    return np.sqrt(sizes / determinant) * np.exp(np.maximum(distance / -8, LEAST_EXPONENT))


def _spreads(blobs: Blobs) -> Floats:
    return np.sqrt(blobs[:, _VAR_X] * blobs[:, _VAR_Y] - blobs[:, _COV_XY] ** 2)
