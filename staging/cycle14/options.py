"""What a user may say of the confocal files that they bring."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from flyexpress.catalog.importers.manifests import parse_values
from flyexpress.errors import InputError

ASSAY = "immunofluorescence"
PROFILE_ONLY = " (A-P profile)"  # ends the assay, so that it shows on every hit and no map takes the bands in


@dataclass(frozen=True)
class Options:
    """What a user says of all the files."""

    channels: tuple[str, ...] = ()
    eve: str = ""
    values: dict[str, Any] = field(default_factory=dict)  # curated fields of Image

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "Options":
        cells = {
            name: str(given.get(name) or "").strip() for name in ("genotype", "assay", "credit", "simulated")
        }
        parse_values({"assay": cells["assay"] + PROFILE_ONLY})
        return cls(
            parse_channels(given.get("channels")), str(given.get("eve") or "").strip(), parse_values(cells)
        )


def parse_channels(text: str | None) -> tuple[str, ...]:
    names = tuple(name.strip() for name in re.split("[,;|]", text)) if text and text.strip() else ()
    if "" in names:
        raise InputError(f'the channels "{text}" lack a name. Write - for a channel that shows no gene')
    return names
