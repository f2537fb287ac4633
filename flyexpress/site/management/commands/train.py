from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from django_typer.management import command

from flyexpress.anatomy import versions as anatomy
from flyexpress.catalog.examples import Labels, credit_for
from flyexpress.catalog.pipeline import refresh_now
from flyexpress.catalog.reports import Report
from flyexpress.catalog.versions import Family, Trained
from flyexpress.errors import InputError
from flyexpress.runtime.database import prepare_database
from flyexpress.site.management.ages import (
    CurveOption,
    CycleMinutes,
    Eve,
    Timed,
    timed_embryos,
)
from flyexpress.site.management.console import ProductCommand, finish, progress_bar, say
from flyexpress.site.management.labels import (
    FullSize,
    Manifest,
    Partitions,
    check_writable,
    manifest_labels,
    read_labels,
)
from search import versions as eigen
from staging import versions as staging
from staging.cycle14 import training as ages
from staging.cycle14.versions import AGE, check_reaches_the_end, timed_images

Data = Annotated[str, typer.Option(help="What the images are, for the model's card.")]
Credit = Annotated[str, typer.Option(help="Who made and labelled them, for the model's card.")]
Out = Annotated[Path | None, typer.Option(help="Write a file in place of a version of this site.")]
Activate = Annotated[
    bool, typer.Option("--activate", help="Use it at once, and bring the images up to date.")
]


class Command(ProductCommand):
    help = "Train a model, from a manifest or from this site's images."

    @command()
    def staging(
        self,
        manifest: Manifest = None,
        full_size: FullSize = False,
        partitions: Partitions = 30,
        data: Data = "",
        credit: Credit = "",
        out: Out = None,
        activate: Activate = False,
    ) -> None:
        """The pool that gives stages. An interrupted run continues when you start it again."""
        report = _begin(out, activate)
        labels = _credited(read_labels(manifest, staging.curated_labels, report), data, credit)
        with progress_bar("Training") as progress:
            model = staging.train_pool(labels, full_size=full_size, partitions=partitions, progress=progress)
        _keep(staging.STAGING, model, out, activate, report)

    @command()
    def anatomy(
        self,
        manifest: Manifest = None,
        data: Data = "",
        credit: Credit = "",
        out: Out = None,
        activate: Activate = False,
    ) -> None:
        """The model that predicts terms, and describes images for the default search."""
        report = _begin(out, activate)
        labels = _credited(read_labels(manifest, anatomy.curated_labels, report), data, credit)
        with progress_bar("Training") as progress:
            model = anatomy.train_annotator(labels, progress=progress)
        _keep(anatomy.ANATOMY, model, out, activate, report)

    @command()
    def eigen(
        self,
        manifest: Manifest = None,
        data: Data = "",
        credit: Credit = "",
        out: Out = None,
        activate: Activate = False,
    ) -> None:
        """The bases of the eigen-profiles. They need no labels."""
        report = _begin(out, activate)
        with progress_bar("Fitting") as progress:
            if manifest:
                model = eigen.fit_to_labels(
                    _credited(manifest_labels(manifest, report), data, credit), progress=progress
                )
            else:
                prepare_database()
                model = eigen.fit_to_site(data=data, credit=credit, progress=progress)
        _keep(eigen.EIGEN, model, out, activate, report)

    @command()
    def age(
        self,
        tables: Timed = None,
        eve: Eve = "",
        curve: CurveOption = None,
        cycle_minutes: CycleMinutes = None,
        clock: Annotated[
            str, typer.Option(help="Whose clock the minutes are on, for the model's card.")
        ] = "",
        data: Data = "",
        credit: Credit = "",
        out: Out = None,
        activate: Activate = False,
    ) -> None:
        """The model that gives a confocal embryo its minutes into cycle 14A."""
        report = _begin(out, activate)
        embryos, curves_clock = timed_embryos(tables, curve, eve, report)
        if cycle_minutes is None:
            check_reaches_the_end(embryos, eve)
        source = ", ".join(table.name for table in tables or []) or "this site's embryos of known age"
        with progress_bar("Training") as progress:
            model = ages.train(
                embryos,
                data=data or source,
                credit=credit or (f"The authors of {source}" if tables else credit_for(timed_images())),
                clock=clock or curves_clock or f"That of the minutes in {source}",
                cycle_minutes=cycle_minutes,
                eve=eve,
                progress=progress,
            )
        _keep(AGE, model, out, activate, report)


def _begin(out: Path | None, activate: bool) -> Report:
    if out and activate:
        raise InputError("--out writes a file and leaves the site alone, so it cannot go with --activate")
    if out:
        check_writable(out)
    return Report()


def _credited(labels: Labels, data: str, credit: str) -> Labels:
    return replace(labels, data=data or labels.data, credit=credit or labels.credit)


def _keep(family: Family[Any], model: Trained, out: Path | None, activate: bool, report: Report) -> None:
    for measure, figure in model.card["figures"].items():
        say(f"{measure}: {figure}")
    if out:
        model.save(out)
        say(f"Wrote version {model.version} to {out}")
    else:
        prepare_database()
        version = family.add(model)
        if activate:
            family.activate(version)
            with progress_bar("Updating images") as progress:
                refresh_now(progress)
        say(f"Version {version} is {'in use' if activate else 'stored. Activate it in admin'}.")
    report.counts["images learned from"] = model.card["images"]
    finish(report)
