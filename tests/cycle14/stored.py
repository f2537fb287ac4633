"""Simulated confocal embryos for tests, put in through the real importer."""

from dataclasses import replace
from functools import cache

from staging.cycle14.flyex import write_flyex
from staging.cycle14.importer import import_path
from staging.cycle14.models import ConfocalEmbryo
from staging.cycle14.options import Options
from tests.cycle14.rendering import simulate, simulate_profile


@cache
def flyex_table(minutes, *, name="one", nuclei=2300, cycle=""):
    """The channels are eve, cad and bcd. The table states no age."""
    embryo = simulate(minutes, name=name, nuclei=nuclei)
    return write_flyex(replace(embryo, cycle=cycle, minutes=None, temporal_class=None)).encode()


def profile_table(ages, *, labelled=False):
    """Eve profiles of the embryos e0, e1 …, with their minutes if `labelled`."""
    lines = ["embryo,ap,eve" + ",minutes" * labelled]
    for number, minutes in enumerate(ages):
        profiles = simulate_profile(minutes, seed=number).profiles
        for ap, eve in zip(profiles.ap, profiles.intensities[:, 0], strict=True):
            lines.append(f"e{number},{ap},{eve:.2f}" + f",{minutes}" * labelled)
    return "\n".join(lines).encode()


def add_file(folder, data, name="one.txt", *, collection="lab", public=True, **options):
    """Import one file, and return its embryos."""
    (folder / name).write_bytes(data)
    report = import_path(folder / name, Options.parse(options), collection=collection, public=public)
    assert not report.problems
    return list(ConfocalEmbryo.objects.listed().filter(pk__in=report.images).order_by("pk"))
