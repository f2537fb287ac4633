"""Stored maps against a count made image by image."""

import io
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta
from threading import Thread

import numpy as np
import pytest
from django.db import connection, transaction
from django.http import QueryDict
from django.utils import timezone

from flyexpress.catalog import genes, terms
from flyexpress.catalog.corrections import correct_images
from flyexpress.catalog.models import Collection, GeneLabel, Image
from flyexpress.catalog.moments import Span
from flyexpress.catalog.removal import delete_images
from flyexpress.catalog.stages import StageRange
from search.bits import to_masks
from search.maps import store
from search.maps.films import Still, film
from search.maps.models import Map, MapNotice
from search.maps.periods import Level, parse_period
from search.maps.selections import Selection
from search.maps.spots import Spot, SpotGenes
from search.maps.store import refresh_maps
from search.models import Pattern
from tests.catalog.reference import SNA, gene, load_genes
from tests.embryos import add_images, simulated


def at_stage(stage, *names):
    """Embryos with different patterns, filed at one stage under these genes."""
    return [replace(simulated()[7 * n], stage=stage, gene=name, terms=()) for n, name in enumerate(names)]


def still(period, query=""):
    return Still.of(Selection.parse(QueryDict(query), None), parse_period(period))


def totals(period, query=""):
    found = still(period, query).map
    return found.genes, found.images


def expressed(images, level=1):
    """Each gene's mask, the slow way."""
    masks = defaultdict(list)
    for image in images:
        for own in image.genes:
            masks[own].append(to_masks(image.pattern.masks)[level])
    stained = {own: [mask for mask in found if mask.any()] for own, found in masks.items()}
    return {
        own: np.mean(found, axis=0) >= 0.5 if found else np.zeros((32, 80), bool)
        for own, found in stained.items()
    }


def counted(images, level=1):
    return sum(expressed(images, level).values(), np.zeros((32, 80), int))


def belonging(images, level, name):
    """The images of a map, by what their own pages say of them."""
    if level is Level.RANGE:
        return [one for one in images if (StageRange.of(one.stage) if one.stage else one.stage_range) == name]
    if level is Level.SUBSTAGE and name[-1] in "EL":
        return [one for one in images if one.substage == name]
    stage, _, eighth = name.removeprefix("1-").removesuffix("of8").partition("-")
    staged = [one for one in images if one.stage == int(stage)]
    if not eighth:
        return staged
    scored = sorted((one for one in staged if one.stage_score is not None), key=lambda one: one.stage_score)
    return [one for rank, one in enumerate(scored) if int((rank + 0.5) / len(scored) * 8) + 1 == int(eighth)]


@pytest.fixture
def mixed(db):
    """Images of every kind that a map has to tell apart, under genes that are spelled in several ways."""
    load_genes()
    random = np.random.default_rng(0)
    images = add_images([replace(embryo, terms=()) for embryo in simulated()])
    spellings = [(name, "") for name in ("sna", "CG3956", SNA, "twi", "dl", "nan", "vas", "novel")]
    labels = list(genes.labels_for(spellings).values())
    for image in images:
        stage = int(random.choice([3, 9, 9, 9, 10, 17]))
        image.curated_stage, image.stage_range = None, StageRange.of(stage)
        lean = random.uniform(-0.01, 0.01)
        known = random.choice(["score", "stage", "range"], p=[0.8, 0.1, 0.1])
        image.stage = None if known == "range" else stage
        image.stage_score = stage + lean if known == "score" else None
        image.span = Span.of_range(image.stage_range) if known == "range" else Span.of(stage)
        if known == "score" and stage in (9, 10):
            image.span = Span.of(stage, lean > 0, 1)
        image.save()
        image.labels.set(random.choice(labels, random.choice(3, p=[0.1, 0.7, 0.2])))
    Pattern.objects.filter(image__in=images[::9]).update(masks="0" * 7680)
    return list(Image.objects.with_genes().select_related("pattern"))


def test_every_map_and_spot_equals_a_count_made_image_by_image(mixed):
    named = [image for image in mixed if image.genes]
    assert 0 < len(named) < len(mixed)
    selection = Selection.default()
    for level in Level:
        stills = film(selection, level, counts=True)
        assert sum(one.map.images for one in stills) > 25
        for one in stills:
            members = belonging(named, level, one.period.id)
            assert (one.map.images, one.map.genes) == (len(members), len(expressed(members))), one.period
            assert np.array_equal(one.counts, counted(members)), one.period
    assert sum(one.map.unnamed for one in film(selection, Level.RANGE)) == len(mixed) - len(named)

    members = belonging(named, Level.RANGE, "9-10")
    assert np.array_equal(still("9-10", "stain=strong").counts, counted(members, 2))
    masks, listed = expressed(members), 0
    for row, column in np.random.default_rng(0).integers((32, 80), size=(30, 2)).tolist():
        found = SpotGenes(selection, parse_period("9-10"), Spot((column + 0.5) / 0.8, (row + 0.5) / 0.32))[:]
        assert {one.gene for one in found} == {own for own, mask in masks.items() if mask[row, column]}
        for one in found:
            own = {
                image: to_masks(image.pattern.masks)[1, row, column]
                for image in members
                if one.gene in image.genes
            }
            assert (one.images, one.stained, own[one.image]) == (len(own), sum(own.values()), True)
        listed += len(found)
    assert listed > 5


def test_maps_follow_imports_corrections_and_deletions(curator):
    first, second = add_images(at_stage(5, "a", "b"))
    assert (totals("5"), totals("7"), totals("4-6")) == ((2, 2), (0, 0), (2, 2))
    (third,) = add_images(at_stage(5, "a", "b", "a")[2:])
    assert totals("5") == (2, 3)

    correct_images({second.pk: {"curated_stage": 7}}, user=curator)
    assert (totals("5"), totals("7"), totals("4-6")) == ((1, 2), (1, 1), (1, 2))
    before = still("7").counts
    correct_images({second.pk: {"curated_flip": "dv"}}, user=curator)
    assert not np.array_equal(still("7").counts, before)
    assert np.array_equal(still("7").counts, counted(Image.objects.filter(pk=second.pk)))

    correct_images({third.pk: {"genes": [["c", ""]]}}, user=curator)
    assert totals("5") == (2, 2)
    delete_images(Image.objects.filter(pk=first.pk))
    assert totals("5") == (1, 1)


def test_a_change_leaves_the_maps_of_other_stages_alone(db):
    add_images(at_stage(5, "a"))
    refresh_maps()
    kept = still("5").map.pk
    add_images(at_stage(12, "a", "a new gene")[1:])
    assert (totals("12"), still("5").map.pk) == ((1, 1), kept)
    assert not MapNotice.objects.exists()


def test_only_a_large_default_map_lags_and_says_so_until_the_worker_is_overdue(client, db, monkeypatch):
    monkeypatch.setattr(store, "LAGS_FROM", 2)
    others = iter(range(4, 8))

    def add(stage):
        add_images(at_stage(stage, *"abcdefgh")[next(others) :][:1])

    def shown(address):
        found = client.get(f"/api/v1/maps/{address}").json()
        return found["images"], found["lagging"]

    add_images([*at_stage(5, "a", "b"), at_stage(12, "a", "b", "c")[2]])
    refresh_maps()
    assert shown("5/?stain=strong") == shown("5/") == (2, False)
    add(5)
    add(12)
    assert (shown("12/"), shown("5/"), shown("4/")) == ((2, False), (2, True), (0, False))
    assert "will follow" in client.get("/maps/").text
    assert shown("5/?stain=strong") == (3, False)

    refresh_maps()
    assert "will follow" not in client.get("/maps/").text
    add(5)
    assert shown("5/") == (3, True)
    assert np.load(io.BytesIO(client.get("/api/v1/maps/5/masks/").content))["images"].sum() == 4

    refresh_maps()
    add(5)
    MapNotice.objects.update(created=timezone.now() - timedelta(minutes=3))
    assert shown("5/") == (5, False)


def test_maps_follow_the_resolution_of_genes(curator):
    add_images(at_stage(5, "sna", "CG3956", "Dl", "dl"))
    assert totals("5") == (4, 4)
    load_genes()
    assert totals("5") == (3, 4)
    genes.settle(GeneLabel.objects.get(text="Dl"), gene("dl"), user=curator)
    assert totals("5") == (2, 4)


def test_maps_follow_publishing_and_moves_between_collections(curator):
    (shown,) = add_images(at_stage(5, "a"))
    add_images(at_stage(5, "a", "b", "c")[1:], collection="secret", public=False)
    assert (totals("5"), totals("5", "collection=lab&collection=secret")) == ((1, 1), (3, 3))
    secret = Collection.objects.filter(name="secret")
    secret.update(public=True)
    assert totals("5") == (3, 3)
    secret.update(public=False)
    assert totals("5") == (1, 1)
    correct_images({shown.pk: {"collection": secret.get().pk}}, user=curator)
    assert totals("5") == totals("5", "collection=lab") == (0, 0)


def test_only_wild_type_lateral_in_situs_count_unless_asked(db):
    embryos = at_stage(5, "a", "b", "c", "d", "e")
    kinds = [{}, {"genotype": "WT"}, {"genotype": "twi-"}, {"assay": "antibody"}, {"curated_view": "dorsal"}]
    for embryo, values in zip(embryos, kinds, strict=True):
        add_images([embryo], **values)
    expected = {"": 2, "genotype=TWI-": 1, "genotype=any": 3, "assay=antibody": 1, "view=dorsal": 1}
    assert {query: totals("5", query)[0] for query in expected} == expected
    assert totals("5", "genotype=any&assay=any")[0] == 4


def test_a_gene_that_curators_call_unstained_is_expressed_nowhere(db):
    (image,) = add_images(at_stage(5, "a"))
    label = image.labels.get()
    assert still("5").map.peak == 1
    terms.annotate([(label, "4-6", "no staining")], collection=image.collection)
    refresh_maps()
    assert (still("5").map.peak, totals("5")) == (0, (1, 1))
    terms.annotate([(label, "4-6", "mesoderm")], collection=image.collection)
    refresh_maps()
    assert still("5").map.peak == 1


def test_the_background_makes_the_default_maps_and_drops_old_others(db, django_assert_max_num_queries):
    add_images(at_stage(5, "a"))
    still("5", "view=dorsal")
    Map.objects.update(built=timezone.now() - timedelta(days=2))
    refresh_maps()
    assert (Map.objects.count(), Map.objects.filter(view="dorsal").count()) == (6 + 15 + 28 + 120, 0)
    selection = Selection.default()
    with django_assert_max_num_queries(4):
        film(selection, Level.EIGHTH)


@pytest.mark.django_db(transaction=True)
def test_a_map_made_during_an_import_does_not_outlive_its_commit():
    add_images(at_stage(5, "a"))
    seen = []

    def visit():
        seen.append(totals("5"))
        connection.close()

    with transaction.atomic():
        add_images(at_stage(5, "a", "a")[1:])
        visitor = Thread(target=visit)
        visitor.start()
        visitor.join(20)
        assert seen == [(1, 1)]
    assert totals("5") == (1, 2)
