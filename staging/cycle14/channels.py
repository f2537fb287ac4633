"""Which of an embryo's channels is which."""

import re
from collections.abc import Sequence
from dataclasses import replace

from flyexpress.errors import InputError
from staging.cycle14.embryos import Embryo

MOST_CHANNELS = 32
_EVE = re.compile(r"(?<![a-z])(eve|even[\W_]?skipped|cg2328|fbgn0000606)(?![a-z])", re.IGNORECASE)
_BICOID = re.compile(r"(?<![a-z])(bcd|bicoid)(?![a-z])", re.IGNORECASE)
_NO_GENE = re.compile(
    r"(channel|chan|ch|c|page|intensity|mean|value|signal|red|green|blue"
    r"|alexa( fluor)?|af|atto|cy|fitc|tritc|)"
    r"[\W_]*\d*( ?nm|-T\d)?",
    re.IGNORECASE,
)


def numbered(count: int) -> tuple[str, ...]:
    return tuple(f"channel {number}" for number in range(1, count + 1))


def renamed(embryo: Embryo, names: Sequence[str]) -> Embryo:
    """An empty name leaves that channel's own."""
    if len(names) != len(embryo.channels):
        raise InputError(
            f"{len(names)} channel names were given, but the file has {len(embryo.channels)}: "
            f"{', '.join(embryo.channels)}. Name each of them, in order"
        )
    chosen = (name.strip() or own for name, own in zip(names, embryo.channels, strict=True))
    return replace(embryo, channels=tuple(chosen))


def eve_candidates(channels: Sequence[str], chosen: str = "") -> list[int]:
    """The chosen channel, or those named eve, or else those whose names do not say what they show."""
    if not chosen:
        named = [at for at, name in enumerate(channels) if _EVE.search(name)]
        return named or [at for at, name in enumerate(channels) if _NO_GENE.fullmatch(name)]
    for at, name in enumerate(channels):
        if chosen.strip().casefold() in (name.casefold(), str(at + 1)):
            return [at]
    raise InputError(
        f'there is no channel "{chosen}". Give a number from 1, or one of: {", ".join(channels)}'
    )


def bicoid(channels: Sequence[str]) -> int | None:
    return next((at for at, name in enumerate(channels) if _BICOID.search(name)), None)
