"""Simulated embryos, and pictures of embryos whose nuclei are known."""

from staging.cycle14.embryos import Embryo


def simulate(minutes: float, *, seed: int = 0, name: str = "simulated", nuclei: int = 2300) -> Embryo:
    """A simulated embryo of that age, 0 to 60, with the channels eve, cad and bcd, and a background.

    With 1,200 nuclei it is of cycle 13.
    """
    raise NotImplementedError


def render_tiff(embryo: Embryo, *, side: int = 1024, angle: float = 0, seed: int = 0) -> bytes:
    """A noisy square picture of an embryo's nuclei, with a page for each channel and no channel names."""
    raise NotImplementedError
