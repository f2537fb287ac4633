"""Whole images, which are rendered, since no real one was found; and the background of real FlyEx tables.

python -m benchmarks.confocal_rendered DATA
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchmarks.confocal_data import data_folder, flyex_embryos, matched, timed_embryos
from staging.cycle14.analysis import analyse, read_embryos
from staging.cycle14.background import fit_backgrounds, normalized
from staging.cycle14.embryos import Embryo
from staging.cycle14.evaluation import models_by_fold
from staging.cycle14.model import SHIPPED, AgeModel
from staging.cycle14.training import example_of
from tests.cycle14.rendering import render_tiff

SILENT = {"eve": (4, 12), "cad": (4, 15), "bcd": (75, 96)}  # percent of egg length, in cycle 13


def recovery(embryo: Embryo, seed: int) -> tuple[float, float, float]:
    """The share of nuclei found, the share of finds that are nuclei, and the lowest r of a channel."""
    [found] = read_embryos(render_tiff(embryo, angle=7 * seed - 30, seed=seed), "rendered.tif")
    drawn, seen = matched(embryo.nuclei, found.nuclei)
    pairs = zip(embryo.nuclei.intensities[drawn].T, found.nuclei.intensities[seen].T, strict=True)
    lowest = min(np.corrcoef(*pair)[0, 1] for pair in pairs)
    return len(drawn) / len(embryo.nuclei), len(drawn) / len(found.nuclei), lowest


def silent_regions(embryo: Embryo) -> np.ndarray:
    """(channels, 3): the mean before and after, and the deviation after, in percent of the highest level.

    Negative values are kept here, so that removing too much would show.
    """
    nuclei, rows = embryo.nuclei, []
    for name, raw, fitted in zip(embryo.channels, nuclei.intensities.T, fit_backgrounds(nuclei), strict=True):
        region = (nuclei.ap > SILENT[name][0]) & (nuclei.ap < SILENT[name][1])
        flat = normalized(raw, fitted.levels)
        before, after = 100 * raw[region] / raw.max(), 100 * flat[region] / flat.max()
        rows.append([before.mean(), abs(after.mean()), after.std()])
    return np.array(rows)


def ages_through_pictures(embryos: Sequence[Embryo]) -> np.ndarray:
    """(embryos, 2): the age from the profile, and from its picture, whose channels have no names."""
    ages = np.zeros((len(embryos), 2))
    for judged, model in models_by_fold(list(map(example_of, embryos))):
        for at in judged:
            [pictured] = read_embryos(render_tiff(embryos[at], angle=37 * at, seed=at), "rendered.tif")
            found = [analyse(embryo, model).age for embryo in (embryos[at], pictured)]
            ages[at] = [age.minutes if age else model.training_minutes.mean() for age in found]
    return ages


def main() -> None:
    data, model = data_folder(__doc__), AgeModel.load(SHIPPED)
    tables = flyex_embryos(data)
    found, true, r = np.array([recovery(embryo, seed) for seed, embryo in enumerate(tables)]).T
    print(f"Nuclei found: {found.mean():.1%} (worst {found.min():.1%}); true finds: {true.mean():.1%}")
    print(f"Lowest r of any channel: {r.min():.3f}")
    regions = np.concatenate(list(map(silent_regions, tables)))
    print(
        f"Silent, % (before, after, deviation): {regions.mean(0).round(1)}, worst {regions.max(0).round(1)}"
    )
    aged = sum(analyse(replace(embryo, cycle=""), model).age is not None for embryo in tables)
    print(f"Given an age without their cycle: {aged} of {len(tables)}", flush=True)
    differences = np.ptp(ages_through_pictures(timed_embryos(data)), axis=1)
    print(f"Age from the picture against the profile: {differences.mean():.2f} min on average")
    print(f"Median {np.median(differences):.2f} min, largest {differences.max():.1f} min")


if __name__ == "__main__":
    main()
