"""A cluster's mean pattern as a picture, in the colours of the expression maps."""

import numpy as np
from PIL import Image

from clustering.models import Cluster
from flyexpress.catalog.moments import parse_span
from flyexpress.imaging.frames import SMALL_SIZE
from search.maps.films import reference_embryo
from search.maps.periods import Level, Period
from search.maps.pictures import TILE_SIZE, Panel, map_picture


def mean_pattern(cluster: Cluster, stage_range: str) -> Image.Image:
    """In one of its ranges. Where no member has an image, the embryo is left grey."""
    patterns = np.frombuffer(cluster.patterns, np.uint8).reshape(-1, *SMALL_SIZE[::-1])
    pattern = patterns[cluster.stage_ranges.index(stage_range) :][:1]
    shares = pattern[0] / np.float32(255) if pattern.any() else None
    embryo = reference_embryo(Period(Level.RANGE, parse_span(cluster.period or stage_range)))
    return map_picture(Panel("", "", shares, 1, embryo), TILE_SIZE)
