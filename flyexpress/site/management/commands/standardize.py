from pathlib import Path
from typing import Annotated

import typer
from PIL import Image as Pillow

from flyexpress.catalog.photographs import Field
from flyexpress.catalog.reports import Report
from flyexpress.catalog.stages import stage_name
from flyexpress.imaging.pictures import Tile, contact_sheet, outlined
from flyexpress.imaging.standardize import Embryo, embryo_mask
from flyexpress.site.analysis import parse_corrections
from flyexpress.site.drawing import encode, frame_picture
from flyexpress.site.management.console import ProductCommand, finish
from flyexpress.site.management.photographs import (
    AllEmbryos,
    Files,
    FlipOption,
    Outcome,
    Plane,
    analyse_files,
    list_files,
)
from staging.versions import STAGING

TILES_A_SHEET = 60


class Command(ProductCommand):
    help = "Write each embryo's upright frame as NAME.png, and its mask as NAME.mask.png. Needs no database."

    def handle(
        self,
        files: Files,
        out: Annotated[Path, typer.Option(help="The folder to write to.", file_okay=False)],
        sheet: Annotated[
            bool, typer.Option("--contact-sheet", help="Also write sheets for checking at a glance.")
        ] = False,
        flip: FlipOption = "",
        all_embryos: AllEmbryos = False,
        plane: Plane = None,
    ) -> None:
        def keep(found: Field, embryo: Embryo) -> tuple[bytes, Pillow.Image | None]:
            mask = encode(Pillow.fromarray(embryo_mask(found.photo, embryo)), "png")
            return mask, outlined(found.photo, embryo) if sheet else None

        report = Report()
        paths = list_files(files, report)
        corrections = parse_corrections({"flip": flip})
        out.mkdir(parents=True, exist_ok=True)
        taken = {_folded(path): f"the photograph {path}" for path in paths}
        tiles: list[Tile] = []
        for outcome in analyse_files(
            paths,
            STAGING.shipped,
            report,
            all_embryos=all_embryos,
            plane=plane,
            corrections=corrections,
            extra=keep,
        ):
            name = outcome.path.stem + (f".{outcome.number}" if outcome.number > 1 else "")
            frame, mask = out / f"{name}.png", out / f"{name}.mask.png"
            if problem := outcome.analysis.specimen.problem:
                report.skip(outcome.file, problem)
            elif clash := taken.get(_folded(frame)) or taken.get(_folded(mask)):
                report.skip(
                    outcome.file, f"its result would overwrite {clash}. Rename it, or choose another --out"
                )
            else:
                taken |= dict.fromkeys((_folded(frame), _folded(mask)), f"the result of {outcome.file}")
                frame.write_bytes(encode(frame_picture(outcome.analysis.upright), "png"))
                mask.write_bytes(outcome.extra[0])
                report.counts["frames written"] += 1
            if sheet:
                tiles.append(_tile(outcome))
            if len(tiles) == TILES_A_SHEET:
                _write_sheet(tiles, out, report)
        if tiles:
            _write_sheet(tiles, out, report)
        finish(report)


def _folded(path: Path) -> str:
    return str(path.resolve()).casefold()


def _tile(outcome: Outcome) -> Tile:
    found = outcome.analysis
    stage = f", stage {stage_name(found.staging.stage)}" if found.staging.stage else ""
    caption = f"{Path(outcome.file).name}{stage}"
    return Tile(caption, outcome.extra[1], found.upright, found.stain.masks, found.specimen.problem)


def _write_sheet(tiles: list[Tile], out: Path, report: Report) -> None:
    report.counts["contact sheets written"] += 1
    contact_sheet(tiles).save(
        out / f"contact-sheet-{report.counts['contact sheets written']}.jpg", quality=90
    )
    tiles.clear()
