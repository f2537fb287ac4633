"""A planted collection and its run, imported once for a module, since that takes seconds."""

import pytest
from django.db import transaction

from clustering.models import Run
from clustering.runs import new_run, run_now
from tests.clustering.planted import planted
from tests.embryos import add_images


@pytest.fixture(scope="module")
def lab(django_db_setup, django_db_blocker):
    """Each test's own transaction lies within this one, which is rolled back too."""
    genes = planted(["=1+1", "<b>twi", "nan", "l(2)gl", "sim-5", "sim-6"], without=[("sim-6", "7-8")])
    with django_db_blocker.unblock(), transaction.atomic():
        add_images(genes.embryos, simulated=True)
        run_now(new_run({}, user=None))
        yield genes
        transaction.set_rollback(True)


@pytest.fixture
def run(lab, db):
    return Run.objects.get()
