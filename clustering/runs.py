"""Starting, repeating and running a clustering. Admin, REST, the command and the demo all come here."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.http import QueryDict

from clustering.models import Run
from clustering.parameters import Parameters
from clustering.results import complete
from flyexpress.catalog.jobs import start_job
from flyexpress.catalog.models import Job
from flyexpress.catalog.reports import Progress, Report, no_progress
from flyexpress.errors import InputError
from search.maps.selections import Selection

LONGEST_NAME = 100


def new_run(given: Mapping[str, Any], *, user: User | None) -> Run:
    """A checked and stored run, which has not started. With no user it may take any collection.

    `given` has the parameters, and may have a `name` and the names of some `collections`.
    """
    parameters, name = Parameters.parse(given), " ".join((given.get("name") or "").split())
    if len(name) > LONGEST_NAME or not name.isprintable():
        raise InputError(f"a run's name is at most {LONGEST_NAME} printable characters")
    chosen = QueryDict(mutable=True)
    chosen.update({"genotype": parameters.genotype, "assay": parameters.assay})
    chosen.setlist("collection", list(given.get("collections") or ()))
    collections = Selection.parse(chosen, user).collections
    if not collections:
        raise InputError("no public collection has images. Publish one, or name the collections to cluster")
    with transaction.atomic():
        run = Run.objects.create(name=name, parameters=parameters.as_json(), user=user)
        run.collections.set(collections)
    return run


@transaction.atomic
def new_repeat(run: Run, *, user: User | None) -> Run:
    """The same parameters and collections, for the images as they are now. The first run stays."""
    names = list(run.collections.values_list("name", flat=True))
    again = new_run({**run.parameters, "name": run.name, "collections": names}, user=user)
    again.repeats = run
    again.save(update_fields=["repeats"])
    return again


@transaction.atomic
def start(run: Run) -> Run:
    """Hand a new run to the worker."""
    run.job = start_job("cluster", user=run.user, run=run.pk)
    run.save(update_fields=["job"])
    return run


def run_in_background(job: Job, progress: Progress) -> Report:
    run = Run.objects.filter(pk=job.parameters["run"]).first()
    if run is None:
        raise InputError("the run was deleted before it had started")
    return run_now(run, progress)


def run_now(run: Run, progress: Progress = no_progress) -> Report:
    if not run.finished:
        complete(run, progress)
    counts = Counter(
        {
            "images read": run.images,
            "clusters": run.clusters.of_one_period().count(),
            "sets through time": run.clusters.through_time().count(),
        }
    )
    return Report(counts, notes=[*run.notes, *filter(None, [comparison(run)])])


def comparison(run: Run) -> str:
    """For a repeat: whether it found what the run before it did."""
    before = run.repeats
    if not (run.finished and before and before.finished):
        return ""
    if run.digest == before.digest:
        return f"It found the same clusters and sets as run {before.pk}."
    changed = "images, genes or terms" if run.versions == before.versions else "models"
    return f"It differs from run {before.pk}, since the {changed} have changed."
