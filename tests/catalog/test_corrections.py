from dataclasses import replace

import numpy as np
import pytest
from django.core.files.storage import default_storage
from django.db import IntegrityError

from flyexpress.catalog.corrections import choose_gene, correct_image, current_value, revert
from flyexpress.catalog.models import Annotation, Change, Collection, File, Gene, Image
from flyexpress.catalog.removal import delete_images
from flyexpress.errors import ConflictError, InputError
from search.bits import to_masks
from tests.catalog import reference
from tests.embryos import add_images, simulated


@pytest.fixture
def image(db):
    return add_images(simulated()[30:31], curated_stage=None)[0]


def corrected(image, curator, **edit):
    correct_image(image.pk, edit, user=curator, revision=None)
    return Image.objects.get(pk=image.pk)


def test_a_curated_stage_wins_is_refined_and_reaches_search(image, curator):
    predicted = image.stage
    after = corrected(image, curator, curated_stage=14)
    assert (after.stage, after.stage_source, after.prediction.predicted_stage) == (14, "curated", predicted)
    assert after.substage in ("14E", "14L")
    assert (after.pattern.first_moment, after.pattern.last_moment) == after.span
    assert corrected(image, curator, curated_stage=None).stage == predicted


def test_a_flip_turns_the_pattern(image, curator):
    before = to_masks(image.pattern.masks)
    after = to_masks(corrected(image, curator, curated_flip="ap").pattern.masks)
    assert np.mean(after != before[..., ::-1]) < 0.002 < np.mean(after != before)


def test_a_threshold_widens_the_pattern(image, curator):
    before = image.pattern.masks.count("1")
    assert corrected(image, curator, threshold="low").pattern.masks.count("1") > before


def test_the_second_curator_is_told_of_the_first(image, curator):
    correct_image(image.pk, {"curated_stage": 9}, user=curator, revision=image.revision)
    with pytest.raises(ConflictError, match="curator changed the stage"):
        correct_image(image.pk, {"curated_stage": 10}, user=curator, revision=image.revision)
    assert Image.objects.get().stage == 9


@pytest.mark.parametrize(
    ("field", "value"),
    [("curated_stage", 9), ("genes", [["other", ""]]), ("terms", ["yolk"]), ("genotype", "sna-")],
)
def test_a_change_is_recorded_and_reverts(image, curator, field, value):
    before = current_value(image, field)
    assert current_value(corrected(image, curator, **{field: value}), field) == value
    change = Change.objects.get()
    assert (change.user, change.before, change.after) == (curator, before, value)
    revert(change, user=curator)
    assert current_value(Image.objects.get(), field) == before


def test_a_revert_never_undoes_a_later_change(image, curator):
    corrected(image, curator, curated_stage=9)
    corrected(image, curator, curated_stage=10)
    with pytest.raises(ConflictError):
        revert(Change.objects.last(), user=curator)


def test_a_refused_edit_changes_nothing(image, curator):
    with pytest.raises(InputError, match="no embryo 2"):
        corrected(image, curator, embryo=2, genes=[["other", ""]])
    assert current_value(Image.objects.get(), "genes") == [["sim-gut-1", ""]]
    assert not Change.objects.exists()


def test_the_database_refuses_a_stage_against_the_curated_one(image):
    with pytest.raises(IntegrityError, match="curated_stage_wins"):
        Image.objects.update(curated_stage=4)


def test_deleting_keeps_a_file_until_its_last_image_goes(image, django_capture_on_commit_callbacks):
    (twin,) = add_images(simulated()[30:31], collection="other")
    names = [image.file.content.name, image.frame.name]
    for gone, left in ((image, True), (twin, False)):
        with django_capture_on_commit_callbacks(execute=True):
            delete_images(Image.objects.filter(pk=gone.pk))
        assert [File.objects.exists(), *map(default_storage.exists, names)] == [left] * 3


def test_terms_follow_their_image_and_leave_with_it(image, curator):
    def terms():
        return list(Annotation.objects.values_list("collection__name", "label__text"))

    corrected(image, curator, collection=Collection.objects.create(name="other").pk)
    assert terms() == [("other", "sim-gut-1")]
    revert(Change.objects.get(), user=curator)
    corrected(image, curator, genes=[["Kr", ""]])
    assert terms() == [("lab", "Kr")]
    delete_images(Image.objects.all())
    assert terms() == []


def all_terms():
    return sorted(
        Annotation.objects.values_list("collection__name", "label__text", "stage_range", "term__name")
    )


@pytest.mark.parametrize("field", ["genes", "collection", "stage_range"])
@pytest.mark.parametrize("alone", [True, False])
def test_a_revert_leaves_all_terms_as_they_were(curator, field, alone):
    def add(number, gene, term, **options):
        return add_images([replace(simulated()[number], stage=5, gene=gene, terms=(term,))], **options)[0]

    moved = add(0, "a", "secret", public=False)
    if not alone:
        add(1, "a", "secret")
    add(2, "b", "yolk")
    public = add(3, "a", "maternal", collection="open").collection
    before = all_terms()
    value = {"genes": [["b", ""]], "collection": public.pk, "stage_range": "7-8"}[field]
    corrected(moved, curator, **{field: value})
    went = {
        "genes": ("lab", "b", "4-6"),
        "collection": ("open", "a", "4-6"),
        "stage_range": ("lab", "a", "7-8"),
    }
    assert ((*went[field], "secret") in all_terms()) == (alone or field != "stage_range")
    assert (("lab", "a", "4-6", "secret") in all_terms()) != alone
    revert(Change.objects.get(), user=curator)
    assert all_terms() == before


def test_a_mutant_s_terms_do_not_annotate_its_gene(db):
    (mutant,) = add_images(simulated()[30:31], genotype="ftz null")
    assert (Annotation.objects.count(), mutant.metadata["terms"]) == (0, "embryonic midgut")


def test_a_gene_chosen_for_an_ambiguous_name_holds_in_one_collection(curator):
    reference.load_genes()
    here, there = (add_images([replace(simulated()[0], gene="Dl")], collection=name)[0] for name in "ab")
    choose_gene(here.labels.get(), Gene.objects.get(symbol="dl"), collection=here.collection, user=curator)
    assert [Image.objects.get(pk=one.pk).genes[0].symbol for one in (here, there)] == ["dl", "Dl"]
    assert Change.objects.get().field == "genes"
