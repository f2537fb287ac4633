"""Clustering the genes of one period: a stage range, or a refined stage within one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import BinaryField, Func, Q
from numpy.typing import NDArray

from clustering import spaces
from clustering.means import Floats, Grouping, Integers
from clustering.parameters import Parameters, Profile, Source
from clustering.partitions import Partition, combine, partition
from clustering.patterns import images_within, read_rows, sent, stack_vectors
from flyexpress.catalog.moments import Span
from flyexpress.imaging.stain import STAIN_VERSION
from search.bits import unpack_blobs
from search.blobs import BLOB_VERSION
from search.eigen import EIGEN_SIZE, EigenBases
from search.maps.selections import Selection
from search.models import MASK_BITS
from staging.versions import STAGING

LEVELS = 3  # of stain, each with a mask
MASKS_BYTES = LEVELS * MASK_BITS // 8
BLOCK = 1024  # images whose masks are unpacked at a time


@dataclass(frozen=True)
class Period:
    span: Span
    grouping: Grouping
    images: Integers  # the ids of all that were read
    simulated: Integers  # the ids of those among them that are simulated
    outdated: int  # how many were left out
    masks: NDArray[np.uint8]  # packed, for each row of the grouping
    # The rest follow `grouping.genes`.
    profiles: Floats  # of their patterns
    typical_images: Integers
    partitions: list[Partition]  # of the patterns and then of the images, or of either alone
    clusters: Integers

    def mean_pattern(self, places: Integers) -> NDArray[np.uint8]:
        """Of the genes at these places, flat: 255 where every one is strongly stained. Each counts once."""
        owners = self.grouping.owners
        (rows,) = np.nonzero(np.isin(owners, places))
        weights = (1 / np.bincount(owners)[owners[rows]]).astype(np.float32)
        total = np.zeros(LEVELS * MASK_BITS, np.float32)
        for start in range(0, len(rows), BLOCK):
            block = slice(start, start + BLOCK)
            total += weights[block] @ np.unpackbits(self.masks[rows[block]], axis=1)
        return np.rint(total.reshape(LEVELS, -1).mean(axis=0) * 255 / max(len(places), 1)).astype(np.uint8)


def cluster_period(selection: Selection, span: Span, parameters: Parameters, bases: EigenBases) -> Period:
    images = images_within(selection, span)
    comparable = Q(
        pattern__version=STAIN_VERSION,
        pattern__eigen_version=bases.version,
        pattern__eigen_key=span.stage_range.value,
        profile__eigen_version=bases.version,
        profile__blob_version=BLOB_VERSION,
    )
    blobs = parameters.profile is Profile.BLOBS
    columns: dict[str, Any] = {
        "patterns": "profile__weighted_blobs" if blobs else sent("pattern__eigen"),
        "images": sent("profile__image_eigen"),
        "masks": Func("pattern__masks", function="varbit_send", output_field=BinaryField()),
    }
    rows = read_rows(selection, span, images.filter(comparable), **columns)
    grouping = rows.grouping
    if blobs:
        vectors = spaces.blob_vectors([unpack_blobs(data) for data in rows.columns["patterns"]])
    else:
        vectors = stack_vectors(rows.columns["patterns"], EIGEN_SIZE)
    profiles = grouping.means(vectors)
    clustered = [] if parameters.source is Source.IMAGES else [spaces.pattern_points(profiles)]
    if parameters.source is not Source.PATTERNS:
        of_images = grouping.means(stack_vectors(rows.columns["images"], EIGEN_SIZE))
        embryos = spaces.average_embryos(bases, list(STAGING.shipped.references), span.stage_range)
        clustered.append(spaces.image_points(of_images, embryos))
    partitions = [partition(points, k=parameters.k, least=parameters.least_genes) for points in clustered]
    masks = b"".join(rows.columns["masks"][row][-MASKS_BYTES:] for row in grouping.rows)
    return Period(
        span=span,
        grouping=grouping,
        images=np.unique(rows.images),
        simulated=np.unique(rows.images[rows.simulated]),
        outdated=images.filter(pattern__isnull=False).exclude(comparable).count(),
        masks=np.frombuffer(masks, np.uint8).reshape(-1, MASKS_BYTES),
        profiles=profiles,
        typical_images=rows.images[grouping.typical_rows(vectors)],
        partitions=partitions,
        clusters=combine(partitions, parameters.least_genes),
    )
