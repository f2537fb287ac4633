"""Simulated embryos, and pictures of embryos whose nuclei are known."""

import io
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from staging.cycle14.distortions import bumps
from staging.cycle14.embryos import POSITIONS, Embryo, Floats, Nuclei, Profiles
from staging.cycle14.nuclei import blur
from staging.cycle14.profiles import bridged, profiles_of

ASPECT = 0.42  # an egg's width over its length
FILL = 0.88  # of the picture's side that the egg's length takes
CYTOPLASM = 0.3  # its brightness, as a share of the nearest nucleus's
PHOTONS = 1.0  # counted for each grey level
READ_NOISE = 1.5  # grey levels

# A sketch of eve along the dorsal edge at a few ages, between which it is interpolated.
AGES = (0, 12, 22, 30, 36, 42, 50, 60)
EARLY_DOMAIN = (1.0, 0.9, 0.55, 0.3, 0.25, 0.18, 0.12, 0.08)
YOUNG_PLACES = np.array([35.5, 44.5, 52.0, 58.0, 63.0, 69.0, 79.5])
OLD_PLACES = np.array([35.0, 42.0, 49.5, 55.5, 61.5, 67.5, 74.5])
WIDTHS = (6.0, 5.0, 3.6, 2.5, 2.1, 1.8, 1.55, 1.4)
HEIGHTS = np.array(
    [
        [0.15, 0.00, 0.00, 0.00, 0.00, 0.00, 0.00],
        [0.25, 0.02, 0.00, 0.00, 0.00, 0.02, 0.00],
        [0.55, 0.08, 0.02, 0.04, 0.06, 0.10, 0.04],
        [0.80, 0.22, 0.14, 0.14, 0.13, 0.20, 0.28],
        [0.85, 0.40, 0.36, 0.26, 0.22, 0.30, 0.48],
        [0.88, 0.58, 0.58, 0.48, 0.38, 0.44, 0.75],
        [0.78, 0.62, 0.72, 0.56, 0.46, 0.56, 1.00],
        [0.62, 0.62, 0.82, 0.66, 0.56, 0.70, 1.00],
    ]
)


def simulated_eve(minutes: float, ap: Floats = POSITIONS) -> Floats:
    """From 0 to about 1, without background."""

    def now(values: Floats | tuple[float, ...]) -> float:
        return float(np.interp(minutes, AGES, values))

    places = YOUNG_PLACES + (OLD_PLACES - YOUNG_PLACES) * np.clip((minutes - 28) / 27, 0, 1)
    widths = now(WIDTHS) * np.array([1.1, 1, 1, 1, 1, 1, 1.45])
    stripes = bumps(places, widths, np.array([now(heights) for heights in HEIGHTS.T]), ap)
    rise = 1 / (1 + np.exp((32.5 - ap) / np.interp(minutes, (0, 30), (3.5, 1.8))))
    fall = np.exp(-np.maximum(ap - 41, 0) / np.interp(minutes, (0, 22, 40), (17, 20, 80)))
    return stripes + now(EARLY_DOMAIN) * rise * fall / (1 + np.exp((ap - places[-1] - 2) / 2))


def simulate_profile(minutes: float, *, seed: int = 0, name: str = "simulated") -> Embryo:
    """A simulated embryo of that age, 0 to 60, with only profiles: eve, cad and bcd."""
    rng = np.random.default_rng(seed)
    ap = POSITIONS + rng.normal(0, 0.5)
    cad, bcd = 1 / (1 + np.exp((50 - ap) / 8)), np.exp(-ap / 18)
    genes = np.column_stack([simulated_eve(minutes, ap), cad, bcd]) * rng.uniform(130, 170, 3)
    values = (genes + 10) * rng.normal(1, 0.01, genes.shape)
    return Embryo(name, ("eve", "cad", "bcd"), profiles=Profiles(POSITIONS, values), minutes=minutes)


def simulate(minutes: float, *, seed: int = 0, name: str = "simulated", nuclei: int = 2300) -> Embryo:
    """A simulated embryo of that age, 0 to 60, with the channels eve, cad and bcd, and a background.

    With 1,200 nuclei it is of cycle 13.
    """
    return as_whole_embryo(simulate_profile(minutes, seed=seed, name=name), seed=seed, nuclei=nuclei)


def as_whole_embryo(embryo: Embryo, *, seed: int = 0, nuclei: int = 2300, background: float = 25) -> Embryo:
    """About so many nuclei that show the profiles, in 8 bits, on a tilted paraboloid of that height."""
    rng = np.random.default_rng(seed)
    x, y = _lattice(nuclei, rng)
    ap, dv = 50 + 50 * x, 50 + 50 * y
    profiles = np.array([bridged(profile) for profile in profiles_of(embryo).intensities.T])
    values = np.column_stack([np.interp(ap, POSITIONS, 180 * p / max(p.max(), 1e-9)) for p in profiles])
    dome = background * (1 - 0.4 * (x - 0.1) ** 2 - 0.3 * (y + 0.1) ** 2)
    values = (values + dome[:, None]) * rng.normal(1, 0.03, values.shape)
    return replace(embryo, profiles=None, nuclei=Nuclei(np.arange(len(ap)), ap, dv, values))


def _lattice(count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Jittered, turned hexagonal packing within the unit circle, evenly spaced once that is egg-shaped."""
    spacing = np.sqrt(np.pi * ASPECT / count / np.sin(np.pi / 3))
    steps = np.arange(-round(1.3 / spacing), round(1.3 / spacing))
    points = (steps[:, None] + steps * np.exp(1j * np.pi / 3)).ravel() * np.exp(1j * rng.uniform(0.15, 0.35))
    points = spacing * (points + rng.normal(0, 0.06, len(points)) + 1j * rng.normal(0, 0.06, len(points)))
    x, y = points.real, points.imag / ASPECT
    kept = np.flatnonzero(np.hypot(x / 0.985, y / 0.965) < 1)
    kept = kept[np.argsort(x[kept])]
    return x[kept], y[kept]


def render(nuclei: Nuclei, *, side: int = 1024, angle: float = 0, seed: int = 0) -> NDArray[np.uint8]:
    """(channels, side, side): round nuclei in dimmer cytoplasm, blurred, with photon and read noise."""
    from scipy.spatial import KDTree

    places = pixels_of(nuclei, side, angle)
    tree = KDTree(places)
    gaps = tree.query(places, 2)[0][:, 1]
    radii = 0.42 * np.minimum(gaps, np.median(gaps))
    egg = np.zeros((side, side), np.uint8)
    hull = cv2.convexHull(places.round().astype(np.int32))
    cv2.fillConvexPoly(egg, hull, 1)
    cv2.polylines(egg, [hull], True, 1, round(1.4 * np.median(gaps)))
    rows, columns = np.nonzero(egg)
    distances, nearest = tree.query(np.column_stack([columns, rows]))
    shares = CYTOPLASM + (1 - CYTOPLASM) * np.clip(radii[nearest] - distances + 0.5, 0, 1)

    rng, planes = np.random.default_rng(seed), []
    for values in np.nan_to_num(nuclei.intensities).T:
        light = np.zeros((side, side), np.float32)
        light[rows, columns] = shares * np.maximum(values, 0)[nearest]
        light = blur(light, 0.7)
        planes.append(
            light + np.sqrt(light / PHOTONS + READ_NOISE**2) * rng.standard_normal(light.shape, np.float32)
        )
    return np.clip(np.round(planes), 0, 255).astype(np.uint8)


def pixels_of(nuclei: Nuclei, side: int, angle: float = 0) -> Floats:
    """(nuclei, 2): where `render` draws them, in x and y. `angle` is in degrees."""
    points = ((nuclei.ap - 50) - 1j * ASPECT * (nuclei.dv - 50)) * FILL * side / 100
    points = points * np.exp(-1j * np.radians(angle))
    return np.column_stack([points.real, points.imag]) + side / 2


def render_tiff(embryo: Embryo, *, side: int = 1024, angle: float = 0, seed: int = 0) -> bytes:
    """A noisy square picture of an embryo's nuclei, with a page for each channel and no channel names."""
    import tifffile

    nuclei = embryo.nuclei or as_whole_embryo(embryo, seed=seed).nuclei
    assert nuclei is not None
    file = io.BytesIO()
    planes = render(nuclei, side=side, angle=angle, seed=seed)
    tifffile.imwrite(file, planes, photometric="minisblack", metadata={"axes": "CYX"})
    return file.getvalue()
