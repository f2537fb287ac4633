"""Training on the site's own images, activating and undoing, through admin."""

import pytest
from django.core.files.storage import default_storage

from flyexpress.anatomy.models import TermPrediction
from flyexpress.catalog.corrections import correct_image
from flyexpress.catalog.models import Image, Job, ModelVersion
from flyexpress.catalog.pipeline import outdated, refresh_now
from flyexpress.catalog.reports import no_progress
from search.options import Method, Options
from search.queries import Query
from search.services import similar_images
from search.versions import EIGEN, fit_to_site
from staging.models import Prediction
from staging.versions import STAGING, curated_labels
from tests.embryos import add_images, simulated

PAGE = "/admin/catalog/modelversion/"


@pytest.fixture
def press(curator_client, django_capture_on_commit_callbacks):
    def post(kind, **fields):
        with django_capture_on_commit_callbacks(execute=True):
            return curator_client.post(f"{PAGE}?kind={kind}", fields, follow=True)

    return post


def versions(model):
    return set(model.objects.values_list("version", flat=True))


def test_versions_are_trained_activated_and_undone(press):
    add_images(simulated(200))
    press("staging", train="", partitions=1)
    press("anatomy", train="")
    assert list(Job.objects.values_list("state", "error")) == [("done", "")] * 2
    pool, annotator = (ModelVersion.objects.get(kind=kind) for kind in ("staging", "anatomy"))
    assert (pool.card["models"], versions(Prediction)) == (35, {STAGING.shipped.version})

    Image.objects.filter(pk__in=Image.objects.order_by("pk")[20:]).delete()
    curated = list(Image.objects.order_by("pk").values_list("stage"))
    press("staging", activate=pool.version)
    press("anatomy", activate=annotator.version)
    assert (versions(Prediction), versions(TermPrediction)) == ({pool.version}, {annotator.version})
    assert list(Image.objects.order_by("pk").values_list("stage")) == curated
    press("staging", undo="")
    assert (versions(Prediction), versions(TermPrediction)) == (
        {STAGING.shipped.version},
        {annotator.version},
    )


def test_too_few_labels_fail_the_job_and_change_nothing(press):
    add_images(simulated()[:5])
    press("staging", train="", partitions=1)
    assert "stage" in Job.objects.get(state="failed").error
    assert not ModelVersion.objects.exists()


def test_a_damaged_file_is_not_activated(press):
    version = EIGEN.add(EIGEN.shipped)
    with default_storage.open(version.file.name, "wb") as file:
        file.write(b"PK not a model")
    assert "Nothing was changed" in press("eigen", activate=version.version).text
    assert EIGEN.active_version() is None


def test_a_correction_feeds_the_next_training_and_simulated_images_do_not(curator):
    (image,) = add_images(simulated()[:1], curated_stage=None)
    add_images(simulated()[1:2], simulated=True)
    assert curated_labels().images == []
    correct_image(image.pk, {"curated_stage": 6, "curated_flip": "ap"}, user=curator, revision=None)
    (labelled,) = curated_labels().images
    assert labelled.stage == 6
    assert (labelled.frame == simulated()[0].frame[:, ::-1]).all()


def test_search_answers_in_full_while_a_new_version_is_applied(db):
    first, *_ = add_images(simulated(150))
    EIGEN.activate(EIGEN.add(fit_to_site(progress=no_progress)))
    assert outdated().count() == 150
    seen = []

    def search(done, total):
        query = Query.of_image(Image.objects.get(pk=first.pk))
        results = similar_images(query=query, options=Options(stage="any", method=Method.EIGEN), viewer=None)
        seen.append((results.method, results.searched))

    refresh_now(search)
    assert [method for method, _ in seen] == ["overlap", "eigen"]
    assert len({searched for _, searched in seen}) == 1
