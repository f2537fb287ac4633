"""Draw a rough outline onto the embryo's true edge.

The picture is unrolled along the outline's normals. The edge is then a smooth path through that strip,
found as the posterior mean of a hidden Markov chain, so it bridges gaps where the edge is invisible.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.foreground import Floats
from flyexpress.imaging.shapes import Polygon, ellipse_of, fill, resample

POINTS = 160
STEPS = 56  # along each normal
ARCS = 8
RUN_UP = 20  # points by which an arc overlaps each of its neighbours

# Tuned on BDGP's 19 raw photographs and 70 thumbnails, and on seeded scenes.
INWARD, OUTWARD = 0.42, 0.14  # the strip's reach, in half-widths of the embryo
LEAST_SLOPE = 0.8  # grey levels a step; a weaker edge counts for less than half
SLOPE_OVER_NOISE = 2.5
GLARE = 0.2  # an edge also counts for less when under this share of the strongest on its normal
EDGE_REWARD = 5.0
LOSS_PENALTY = 0.9  # for each step of structure left outside
DEPTH_PENALTY = 0.03  # for each step away from the rough outline
WANDER = 1.1  # steps, from one point to the next

MOVES = np.exp(-(np.abs(np.subtract.outer(np.arange(STEPS), np.arange(STEPS))) ** 1.3) / WANDER)


def trace_edge(pixels: NDArray[np.uint8], body: Polygon, noise: float, slack: float) -> tuple[Polygon, float]:
    """The edge near a body's rough outline, and how clearly it shows, from 0 to 1.

    `noise` is the field's, in grey levels, and `slack` the pixels by which the outline may be off.
    """
    half_width = ellipse_of(body).radii[1]
    start = _smooth(resample(cv2.convexHull(body).reshape(-1, 2), POINTS), 2.5)
    tangents = np.roll(start, -1, axis=0) - np.roll(start, 1, axis=0)
    normals = tangents[:, ::-1] * [1, -1] / np.maximum(np.hypot(*tangents.T), 1e-6)[:, None]
    offsets = np.linspace(
        -max(INWARD * half_width, min(slack, 0.7 * half_width)), max(OUTWARD * half_width, slack / 2), STEPS
    )
    grid = (start[:, None] + normals[:, None] * offsets[:, None]).astype(np.float32)
    pitch = offsets[1] - offsets[0]

    # Three normals a point are averaged, to quieten noise and texture along the edge.
    nudge = (tangents / 6).astype(np.float32)[:, None]
    strips = cv2.remap(
        pixels,
        np.concatenate([grid - nudge, grid, grid + nudge]),
        None,
        cv2.INTER_LINEAR,
        None,
        cv2.BORDER_REPLICATE,
    )
    strip = strips.reshape(3, POINTS, STEPS, -1).mean(axis=0, dtype=np.float32)
    strip = np.atleast_3d(
        cv2.GaussianBlur(strip, (9, 1), max(1.0, 0.6 / pitch), borderType=cv2.BORDER_REPLICATE)
    )
    slope = np.sqrt((np.gradient(strip, axis=1) ** 2).mean(axis=2))

    left, top, width, height = cv2.boundingRect(body)
    corner = np.array([left, top], np.float32)
    owned = (
        cv2.remap(fill(body - corner, (width + 1, height + 1)), grid - corner, None, cv2.INTER_NEAREST) > 0
    )

    nearby = cv2.dilate(slope, np.ones((1, 2 * round(max(6, 3 / pitch)) + 1), np.uint8))
    floor = max(LEAST_SLOPE, SLOPE_OVER_NOISE * noise) + GLARE * nearby
    structure = slope**2 / (slope**2 + floor**2)
    crest = (slope / (cv2.dilate(slope, np.ones((1, 7), np.uint8)) + 1e-3)) ** 2
    lost = (structure * crest * owned)[:, ::-1].cumsum(axis=1)[:, ::-1]
    lost = np.pad(lost[:, 3:], ((0, 0), (0, 3)))
    strayed = np.abs(np.arange(STEPS) - owned.sum(axis=1, keepdims=True))
    score = EDGE_REWARD * structure * crest - LOSS_PENALTY * lost - DEPTH_PENALTY * strayed

    belief = _posterior(score)
    outline = _smooth((start + normals * (belief @ offsets)[:, None]).astype(np.float32), 0.7)
    return outline, float((belief * structure).sum(axis=1).mean())


def _smooth(polygon: Polygon, sigma: float) -> Polygon:
    """A closed curve, smoothed over about `sigma` points without shrinking it."""
    frequency = 2 * np.pi * np.fft.rfftfreq(len(polygon))[:, None]
    spectrum = np.fft.rfft(polygon, axis=0) * np.exp(-((sigma * frequency) ** 4) / 2)
    return np.fft.irfft(spectrum, len(polygon), axis=0).astype(np.float32)


def _posterior(score: Floats) -> NDArray[np.float64]:
    """For log-likelihoods (points, steps) around a loop, the probability of each step at each point."""
    likelihood = np.exp(score - score.max(axis=1, keepdims=True), dtype=np.float64) + 1e-12
    # The loop is run as a few overlapping arcs, forwards and backwards, all in one batch.
    length = POINTS // ARCS
    arcs = likelihood[(np.arange(-RUN_UP, length + RUN_UP)[:, None] + length * np.arange(ARCS)) % POINTS]
    evidence = np.concatenate([arcs, arcs[::-1]], axis=1)
    messages = np.ones_like(evidence)
    for index in range(1, length + RUN_UP):
        message = (messages[index - 1] * evidence[index - 1]) @ MOVES
        messages[index] = message / message.sum(axis=1, keepdims=True)
    belief = (
        (messages[:, :ARCS] * messages[::-1, ARCS:] * arcs)[RUN_UP:-RUN_UP]
        .swapaxes(0, 1)
        .reshape(POINTS, STEPS)
    )
    return belief / belief.sum(axis=1, keepdims=True)
