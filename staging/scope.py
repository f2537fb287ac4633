"""Whether a frame is something that the pool can stage: a whole embryo, seen from the side."""

from dataclasses import dataclass

import numpy as np

from staging.features import Floats, Greys
from staging.voting import Doubles

NO_EMBRYO = "This does not look like a fly embryo in brightfield, so it has no stage."
CLOSE_UP = "This looks like a close-up or a crop: staging needs the whole outline of one embryo."
NOT_LATERAL = "This looks like a dorsal or ventral view, and only lateral views can be staged."


def screen(greys: Greys) -> list[str]:
    _, height, width = greys.shape
    down, across = height // 10, width // 16
    corners = greys[:, np.r_[:down, -down:0]][:, :, np.r_[:across, -across:0]]
    middle = greys[:, height // 4 : -height // 4, width // 4 : -width // 4]
    blank = middle.std(axis=(1, 2)) < 0.2
    filled = (corners < 250).mean(axis=(1, 2)) > 0.6
    return [NO_EMBRYO if b else CLOSE_UP if f else "" for b, f in zip(blank, filled, strict=True)]
