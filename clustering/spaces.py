"""The Euclidean spaces in which genes are clustered."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from clustering.means import Floats, Integers
from flyexpress.catalog.stages import STAGES, StageRange
from flyexpress.imaging.frames import FRAME_SIZE, Frame
from search.blobs import BLOB_FIELDS, Blobs
from search.eigen import EigenBases
from search.wavelet_profiles import unit_length

# Tuned for term agreement among the genes of folds 0 to 2 of staged.csv.
CENTRING = 0.6  # the share of the mean profile that is taken out
NEIGHBOURS = 15  # counting the gene itself
FADING = 3.0  # the last neighbour weighs e to the minus this, against the first
STEPS = 6
AXES = 24  # of the space in which the tree is grown; the steps leave little outside them

BLOCK_CELLS = 1 << 21  # inner products that are held at a time
GROUP = 16  # columns whose greatest inner product stands for them all, in the search for neighbours
BLOB_CELL = 16  # pixels of the frame, so that blobs are sampled at 20×8
_BLOB_X, _BLOB_Y = (
    axis.ravel() for axis in np.meshgrid(*(np.arange(BLOB_CELL / 2, side, BLOB_CELL) for side in FRAME_SIZE))
)


def pattern_points(profiles: Floats) -> Floats:
    """At unit length, with less of what all genes have in common, so that what differs counts for more."""
    return unit_length(profiles - CENTRING * profiles.sum(axis=0) / max(len(profiles), 1))


def image_points(profiles: Floats, embryos: Floats) -> Floats:
    """The same for what images show beyond some average embryos, given by their profiles.

    Left in, the embryo's own shape would sort the genes of a range by the stage of their photographs.
    """
    axes = np.linalg.qr(embryos.T).Q
    return pattern_points(unit_length(profiles - profiles @ axes @ axes.T))


def average_embryos(bases: EigenBases, references: Sequence[Frame], stage_range: StageRange) -> Floats:
    """The profiles of a range's average embryos, from those of all stages."""
    frames = [references[STAGES.index(stage)] for stage in stage_range.stages]
    return bases.image_profiles(frames, [stage_range.value] * len(frames))


def drawn_together(points: Floats) -> Floats:
    """Points at unit length, after each has taken its neighbours' mean several times, on their main axes.

    A spanning tree follows single short edges, so noise hangs a gene on the wrong branch, and no cut can
    bring it back. After this, an edge is short where two genes have their neighbourhood in common.
    """
    count = len(points)
    if count < 3:
        return points
    neighbours, cosines = nearest_neighbours(points, min(NEIGHBOURS, count))
    behind = np.maximum(cosines[:, 1:2] - cosines, 0)
    weights = np.exp(-FADING * behind / (behind[:, -1:] + np.float32(1e-9)))
    starts = np.arange(count + 1) * neighbours.shape[1]
    pulls = csr_array((weights.ravel(), neighbours.ravel(), starts), (count, count))
    pulls = pulls + pulls.T
    for _ in range(STEPS):
        points = unit_length(pulls @ points)
    points = points - points.mean(axis=0)
    return points @ np.linalg.eigh(points.T @ points).eigenvectors[:, -AXES:].copy()


def nearest_neighbours(points: Floats, wanted: int) -> tuple[Integers, Floats]:
    """Each point's greatest inner products, exactly and in order: with which points, and their values.

    They lie in the groups of columns with the greatest maxima, and maxima cost far less than a sort.
    """
    count = len(points)
    groups = max(-(-count // GROUP), wanted)
    rows = max(BLOCK_CELLS // count, 1)
    products = np.full((min(rows, count), GROUP * groups), -np.inf, np.float32)
    neighbours, values = [], []
    for start in range(0, count, rows):
        block = products[: len(points[start : start + rows])]
        np.matmul(points[start : start + rows], points.T, out=block[:, :count])
        best = np.argpartition(block.reshape(len(block), GROUP, groups).max(axis=1), -wanted)[:, -wanted:]
        columns = (best[:, :, None] + groups * np.arange(GROUP)).reshape(len(block), -1)
        found = np.take_along_axis(block, columns, axis=1)
        first = np.argsort(-found, axis=1)[:, :wanted]
        neighbours.append(np.take_along_axis(columns, first, axis=1))
        values.append(np.take_along_axis(found, first, axis=1))
    return np.concatenate(neighbours), np.concatenate(values)


def blob_vectors(patterns: Sequence[Blobs]) -> Floats:
    """(patterns, 160) at unit length: each pattern's Gaussians, summed on a grid. Zeros with no blob.

    Matching blobs gives no Euclidean distance, and no mean of a gene's images. This gives both.
    """
    vectors = np.zeros((len(patterns), len(_BLOB_X)), np.float32)
    for vector, blobs in zip(vectors, patterns, strict=True):
        field = dict(zip(BLOB_FIELDS, blobs.T[:, :, None], strict=True))
        x, y, xy = _BLOB_X - field["x"], _BLOB_Y - field["y"], field["cov_xy"]
        # Widened by half a cell, so that a small blob cannot fall between the grid's points.
        xx, yy = (field[name] + (BLOB_CELL / 2) ** 2 for name in ("var_x", "var_y"))
        determinant = xx * yy - xy * xy
        shapes = np.exp((yy * x * x - 2 * xy * x * y + xx * y * y) / (-2 * determinant))
        vector[:] = (shapes * field["area"] * field["intensity"] / np.sqrt(determinant)).sum(axis=0)
    return unit_length(vectors)
