"""The figures of confocal embryos: pictures of nuclei, and the geometry of the charts that templates draw."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow

from flyexpress.catalog.moments import temporal_class_name
from flyexpress.site.confocal import Clock
from flyexpress.site.drawing import data_url
from staging.cycle14.embryos import CLASSES, POSITIONS, Analysis, Floats, Nuclei
from staging.cycle14.model import AgeModel
from staging.cycle14.services import MeanProfile

PICTURE = (500, 210)  # pixels; about an egg's proportions
MARGIN = 8
PALETTE = [
    16,
    17,
    24,
    *cv2.applyColorMap(np.arange(1, 256, dtype=np.uint8), cv2.COLORMAP_VIRIDIS)[..., ::-1].flat,
]

# The plots' areas in the view boxes of site/confocal_chart.html and site/confocal_age.html.
LEFT, RIGHT, TOP, BOTTOM = 40, 340, 10, 120
AGE_LEFT, AGE_RIGHT, AGE_TOP, AGE_BOTTOM = 14, 346, 26, 116
DOT = 5  # the width of a column of training embryos


@dataclass(frozen=True)
class Line:
    kind: str  # its class in confocal.css
    label: str
    path: str
    band: str = ""


@dataclass(frozen=True)
class Chart:
    """Intensity against position on the A-P axis."""

    title: str
    top: str  # the intensity at the top of the plot
    lines: list[Line]


def channel_figures(analysis: Analysis) -> list[dict[str, Any]]:
    """For each channel: its nuclei and its profile, before and after background removal, on one scale."""
    raw, corrected = analysis.embryo.nuclei, analysis.corrected
    discs = None if raw is None else _discs(raw)
    figures = []
    for index, name in enumerate(analysis.embryo.channels):
        before, after = (
            each.intensities[:, index] for each in (analysis.profiles, analysis.corrected_profiles)
        )
        top = _round_up(_peak(np.concatenate([before, after])))
        lines = [
            Line("raw", "as measured", _path(before / top)),
            Line("own", "without background", _path(after / top)),
        ]
        figure = {
            "name": name,
            "plane": index + 1,
            "chart": Chart(f"The profile of {name}", f"{top:g}", lines),
        }
        if raw is not None and corrected is not None and discs is not None:
            top = _round_up(_peak(raw.intensities[:, index]))
            figure["top"] = f"{top:g}"
            figure["before"], figure["after"] = (
                _picture(discs, each.intensities[:, index] / top) for each in (raw, corrected)
            )
        figures.append(figure)
    return figures


def class_chart(analysis: Analysis, temporal_class: int | None, clock: Clock) -> Chart | None:
    """The embryo's eve over the training embryos' mean for its class."""
    if temporal_class is None or analysis.eve is None or clock.withheld:
        return None
    own, mean = (
        analysis.corrected_profiles.intensities[:, analysis.eve],
        clock.model.class_profiles[temporal_class - 1],
    )
    lines = [
        Line("raw", f"mean of the training embryos of T{temporal_class}", _path(mean / _peak(mean))),
        Line("own", "this embryo’s eve", _path(own / _peak(own))),
    ]
    return Chart("Its eve profile and that of its class", "1", lines) if lines[0].path else None


def class_charts(model: AgeModel) -> list[Chart]:
    """The training embryos' mean eve in each class that has any."""
    return [
        Chart(str(temporal_class_name(number)), "1", [Line("own", "eve", _path(profile))])
        for number, profile in enumerate(model.class_profiles, 1)
        if np.isfinite(profile).any()
    ]


def mean_chart(title: str, means: list[MeanProfile]) -> Chart:
    lines = []
    for one in means:
        known = np.isfinite(one.mean)
        around = _points(
            np.concatenate([POSITIONS[known], POSITIONS[known][::-1]]),
            np.concatenate([(one.mean + one.deviation)[known], (one.mean - one.deviation)[known][::-1]]),
        )
        kind, what = ("other", "from nuclei") if one.from_nuclei else ("own", "from profiles")
        label = f"{one.embryos:,} {what}"
        lines.append(Line(kind, label, _path(one.mean), " ".join(around) if one.embryos > 1 else ""))
    return Chart(title, "1", lines)


def age_scale(analysis: Analysis, curated_minutes: float | None, clock: Clock) -> dict[str, Any]:
    """The cycle with its classes, the training embryos as stacked dots, and this embryo among them."""
    cycle, age = clock.model.cycle_minutes, analysis.age
    last = max(cycle, curated_minutes or 0, age.high if age else 0, *clock.training_minutes)

    def place(minutes: float) -> float:
        return round(AGE_LEFT + (AGE_RIGHT - AGE_LEFT) * max(minutes, 0) / last, 1)

    columns, counts = np.unique(
        [round(place(one) / DOT) * DOT for one in clock.training_minutes], return_counts=True
    )
    rise = min(DOT, (AGE_BOTTOM - AGE_TOP - DOT) / counts.max(initial=1))
    dots = (
        f"M{column} {AGE_BOTTOM - DOT + 1 - rise * level:.1f}h0"
        for column, count in zip(columns, counts, strict=True)
        for level in range(count)
    )
    width = cycle / CLASSES
    return {
        "classes": [(place(width * (index + 0.5)), place(width * (index + 1))) for index in range(CLASSES)],
        "ticks": [(place(minute), minute) for minute in range(0, int(last) + 1, 10 if last <= 90 else 30)],
        "dots": "".join(dots),
        "predicted": age and {"at": place(age.minutes), "low": place(age.low), "high": place(age.high)},
        "curated": None if curated_minutes is None else place(curated_minutes),
    }


def _peak(values: Floats) -> float:
    return float(values[np.isfinite(values)].max(initial=0)) or 1


def _round_up(value: float) -> float:
    step = 10 ** np.floor(np.log10(value)) / 2
    return float(np.ceil(value / step) * step)


def _points(positions: Floats, heights: Floats) -> list[str]:
    across = LEFT + (RIGHT - LEFT) * positions / 100
    down = BOTTOM - (BOTTOM - TOP) * heights.clip(0, 1.05)
    return [f"{x:.1f},{y:.1f}" for x, y in zip(across.tolist(), down.tolist(), strict=True)]


def _path(heights: Floats) -> str:
    """A line through heights from 0 to 1 at POSITIONS, broken where they are NaN."""
    known = np.isfinite(heights)
    starts = (known & ~np.concatenate([[False], known[:-1]]))[known]
    points = _points(POSITIONS[known], heights[known])
    return "".join(f"{'M' if start else ' '}{point}" for start, point in zip(starts, points, strict=True))


def _discs(nuclei: Nuclei) -> NDArray[np.int32]:
    """A picture in which each nucleus is a disc of its number, counted from 1."""
    width, height = (side - 2 * MARGIN for side in PICTURE)
    centres = np.column_stack([nuclei.ap / 100 * width, (1 - nuclei.dv / 100) * height]).clip(
        -MARGIN, PICTURE
    )
    area = cv2.contourArea(cv2.convexHull(centres.astype(np.float32)))
    radius = float(np.clip(0.42 * np.sqrt(area / len(nuclei)), 1, MARGIN))
    discs = np.zeros(PICTURE[::-1], np.int32)
    for number, centre in enumerate(((centres + MARGIN) * 16).astype(int).tolist(), 1):
        cv2.circle(discs, centre, round(radius * 16), (number,), cv2.FILLED, shift=4)
    return discs


def _picture(discs: NDArray[np.int32], levels: Floats) -> str:
    colours = np.concatenate([[0], 1 + 254 * np.nan_to_num(levels).clip(0, 1)]).astype(np.uint8)
    picture = Pillow.fromarray(colours[discs])
    picture.putpalette(PALETTE)
    return data_url(picture, "png")
