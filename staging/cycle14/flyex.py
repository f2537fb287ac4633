"""FlyEx's tables of nuclei."""

from staging.cycle14.embryos import Embryo


def write_flyex(embryo: Embryo) -> str:
    """The embryo needs nuclei. For those without background, pass `replace(embryo, nuclei=corrected)`."""
    raise NotImplementedError
