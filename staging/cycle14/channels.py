"""Which of an embryo's channels is which."""

import re
from collections.abc import Sequence
from dataclasses import replace

from flyexpress.errors import InputError
from staging.cycle14.embryos import Embryo

MOST_CHANNELS = 32
_EVE = re.compile(r"(?<![a-z])(eve|even[\W_]?skipped|cg2328|fbgn0000606)(?![a-z])", re.IGNORECASE)
_BICOID = re.compile(r"(?<![a-z])(bcd|bicoid)(?![a-z])", re.IGNORECASE)
_EQUIPMENT = re.compile(  # a word for a detector, a dye, a colour or a reading
    r"channel|chan|ch[sd]?|c|page|track|detector|hyd[sxr]?|pmt|gaasp|apd|esid|airyscan|cam(era)?|laser|nm"
    r"|(mean|gr[ae]y)?(intensity|value)|mean|signal|fluorescence|au|(far)?red|far|green|blue|cyan|magenta|gr[ae]y"
    r"|alexa(fluor)?|fluor|af|atto|cy|fitc|tritc|dylight|opal|rhodamine|texas|txred"
    r"|(e|m|me|sf|tag)?[bcgry]fp|dsred|(m|td)?(cherry|tomato|scarlet|venus|citrine|neongreen|kate|ruby)"
)
_SPELLED_OUT = re.compile(  # genes that are stained beside eve
    r"bicoid|caudal|hunchback|kr(ü|ue?)ppel|knirps|giant|tailless|huckebein|hairy|runt|paired|fushi|skipped"
    r"|engrailed|wingless|dorsal|twist|snail|zelda|ftz|prd|run|odd|slp|bcd|cad|hb|kr|kni|gt|tll"
)
LONGEST_SYMBOL = 5  # letters; a lone word that is no longer is taken for a gene's symbol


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


def _words(channel: str) -> list[str]:
    """Those that may say what the channel shows. Zeiss ends a name with its track, as in Ch2-T1."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"-t\d+$|\ba\.u\b", "", channel.casefold()))
    return [word for word in words if not _EQUIPMENT.fullmatch(word)]


def is_unnamed(channel: str) -> bool:
    """A name such as "ch1", "green" or "AF647" is as likely to hide eve as a bare number is."""
    return not _words(channel)


def is_eve(channel: str) -> bool:
    return _EVE.search(channel) is not None


def may_be_eve(channel: str) -> bool:
    """Whether the name leaves open which gene the channel shows."""
    words = _words(channel)
    symbol = len(words) == 1 and len(words[0]) <= LONGEST_SYMBOL
    return not symbol and not any(map(_SPELLED_OUT.fullmatch, words))


def eve_candidates(channels: Sequence[str], chosen: str = "") -> list[int]:
    """The chosen channel, or those named eve, or else those whose names do not say what they show."""
    if not chosen:
        named = [at for at, name in enumerate(channels) if is_eve(name)]
        return named or [at for at, name in enumerate(channels) if is_unnamed(name)]
    for at, name in enumerate(channels):
        if chosen.strip().casefold() in (name.casefold(), str(at + 1)):
            return [at]
    raise InputError(
        f'there is no channel "{chosen}". Give a number from 1, or one of: {", ".join(channels)}'
    )


def bicoid(channels: Sequence[str]) -> int | None:
    return next((at for at, name in enumerate(channels) if _BICOID.search(name)), None)
