from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from django.contrib.auth.models import AnonymousUser
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from flyexpress.catalog.models import Collection, Gene, Image
from flyexpress.catalog.moments import parse_span
from flyexpress.errors import InputError
from flyexpress.imaging.stain import extract_stain
from search.across_time import Step, genes_across_time
from search.bits import pack_mask, to_masks, unpack_mask, weave
from search.models import Pattern
from search.options import Method, Options
from search.queries import Query
from search.services import similar_images
from search.stored import stored_query
from tests.embryos import add_images, simulated
from tests.imaging.scenes import drawn_frame

pytestmark = pytest.mark.django_db


@pytest.fixture(scope="module")
def images(django_db_setup, django_db_blocker):
    """150 embryos of 15 genes: most curated, some dorsal with a range alone, some mutant and private."""
    embryos = simulated(150)
    with django_db_blocker.unblock(), transaction.atomic():
        add_images(embryos[0::3] + embryos[1::3])
        add_images(embryos[2::6], curated_stage=None, curated_view="dorsal")
        add_images(embryos[5::6], collection="private", public=False, genotype="Mutant")
        yield list(Image.objects.with_genes().select_related("pattern", "prediction").order_by("pk"))
        transaction.set_rollback(True)


def search(query, viewer=None, **options):
    query = Query.of_image(query) if isinstance(query, Image) else query
    return similar_images(query=query, options=Options.parse(options), viewer=viewer)


def of_gene(images, name, stage):
    return next(image for image in images if image.genes[0].symbol == name and image.stage == stage)


def kinds(results):
    return [hit.gene.symbol.split("-")[1] for hit in results.hits]


def brute_similarity(query, other, method, mask):
    if method == "overlap":
        in_turn = np.add.outer(range(32), range(80)) % 3
        level = {"all": in_turn, "faint": 0, "middle": 1, "strong": 2}[mask]
        one, two = (np.choose(level, to_masks(image.pattern.masks)) for image in (query, other))
        return (one & two).sum() / (one | two).sum()
    column = {"best": "description", "wavelet": "wavelet"}[method]
    return np.dot(getattr(query.pattern, column), getattr(other.pattern, column))


@settings(max_examples=120)
@given(
    number=st.integers(0, 149),
    method=st.sampled_from(["best", "overlap", "wavelet"]),
    mask=st.sampled_from(["all", "faint", "middle", "strong"]),
    stage=st.sampled_from(["any", "any", "5", "10E", "12L-b", "9-11", "13-16", "1-3"]),
    view=st.sampled_from(["any", "lateral", "dorsal"]),
    narrowing=st.sampled_from(
        [
            {},
            {},
            {"genotype": "mutant"},
            {"stage_range": "4-6"},
            {"min_score": 9.5, "max_score": 12},
            {"collection": "lab"},
            {"genes": "sim-gut-1, sim-cord-2"},
            {"term": "embryonic midgut"},
        ]
    ),
    limit=st.sampled_from([1, 4, 100]),
    all_images=st.booleans(),
    anonymous=st.booleans(),
    sampled=st.booleans(),
)
def test_filtered_results_equal_a_full_scan(
    images, number, method, mask, stage, view, narrowing, limit, all_images, anonymous, sampled
):
    query = images[number]
    rules = {
        "genotype": lambda image: image.genotype == "Mutant",
        "stage_range": lambda image: image.stage_range == "4-6",
        "min_score": lambda image: image.stage_score is not None and 9.5 <= image.stage_score <= 12,
        "collection": lambda image: image.collection.name == "lab",
        "genes": lambda image: image.genes[0].symbol in ("sim-gut-1", "sim-cord-2"),
        "term": lambda image: "gut" in image.genes[0].symbol,
    }
    moments = set(
        range(200) if stage == "any" else range(parse_span(stage).first, parse_span(stage).last + 1)
    )
    scores = {
        image: brute_similarity(query, image, method, mask)
        for image in images
        if image != query
        and image.pattern.masks
        and view in ("any", image.view)
        and moments & set(range(image.first_moment, image.last_moment + 1))
        and (image.collection.public or not anonymous)
        and all(rules[name](image) for name in narrowing if name in rules)
    }
    expected = sorted(scores, key=lambda image: -scores[image])
    if not all_images:
        expected = [
            image
            for place, image in enumerate(expected)
            if image.genes not in [e.genes for e in expected[:place]]
        ]
    options = {
        "method": method,
        "mask": mask,
        "stage": stage,
        "view": view,
        "limit": limit,
        "all_images": all_images,
    }
    with mock.patch("search.scanning.MANY", 0 if sampled else 1000):  # as in a large collection, or a small
        results = search(query, AnonymousUser() if anonymous else None, **options, **narrowing)
    assert results.searched == len(scores)
    found = [scores[hit.image] for hit in results.hits]
    assert found == pytest.approx([scores[image] for image in expected[:limit]], abs=2e-3)
    assert [hit.similarity for hit in results.hits] == pytest.approx(np.clip(found, 0, 1), abs=2e-3)


def test_the_default_is_the_query_s_own_stage_and_view_with_one_hit_a_gene(images):
    query = of_gene(images, "sim-gut-1", 13)
    results = search(query)
    assert {(hit.image.stage, hit.image.view) for hit in results.hits} == {(13, "lateral")}
    assert len({hit.gene for hit in results.hits}) == len(results.hits) > 2
    assert kinds(results)[0] == "gut"
    assert query not in [hit.image for hit in results.hits]


def test_an_image_with_no_stage_is_searched_in_its_range(images):
    query = next(image for image in images if image.view == "dorsal" and image.stage_range == "13-16")
    results = search(query)
    assert (results.stage_filter, {hit.image.view for hit in results.hits}) == ("13-16", {"dorsal"})


def test_an_uncertain_stage_brings_its_runner_up(images):
    query = Image.objects.get(pk=of_gene(images, "sim-gut-1", 13).pk)
    query.curated_stage, query.prediction.runner_up = None, 12
    assert {hit.image.stage for hit in search(query).hits} == {12, 13}


@pytest.mark.parametrize("method", Method)
def test_every_method_finds_the_same_embryo_first_and_then_its_kind(images, method):
    query = of_gene(images, "sim-cord-1", 16)
    same = Query(**vars(Query.of_image(query)) | {"image_id": None})
    results = search(same, method=method, stage="any", all_images=True, limit=4)
    assert (results.method, results.hits[0].image, kinds(results)) == (method, query, ["cord"] * 4)


def painted(rows, columns=slice(10, 70)):
    mask = np.zeros((32, 80), bool)
    mask[rows, columns] = True
    return mask


def test_a_painted_ventral_stripe_finds_the_furrow(images):
    query = Query.of_painting(painted(slice(26, 32)), painted(slice(0, 0)), stage=5)
    assert kinds(search(query, stage="5-6", limit=3)) == ["furrow"] * 3


def test_not_here_lowers_a_hit_by_the_share_that_it_stains(images):
    here, avoid = painted(slice(24, 32)), painted(slice(0, 12))
    plain, careful = (
        {
            hit.image: hit.similarity
            for hit in search(Query.of_painting(here, mask, stage=5), all_images=True).hits
        }
        for mask in (~np.ones_like(here), avoid)
    )
    shares = {image: weave(to_masks(image.pattern.masks))[avoid].mean() for image in plain}
    assert max(shares.values()) > 0.1
    assert careful == pytest.approx({image: plain[image] * (1 - shares[image]) for image in plain})


def test_a_region_compares_only_what_lies_in_it(images):
    query, region = of_gene(images, "sim-gut-1", 13), painted(slice(None), slice(0, 40))
    hits = search(Query.of_image(query).within(region), stage="any").hits
    assert len(hits) > 10
    for hit in hits:
        one, two = (to_masks(image.pattern.masks)[:, region] for image in (query, hit.image))
        assert hit.similarity == pytest.approx((one & two).sum() / (one | two).sum())


def test_the_complement_finds_the_other_half(db):
    front = np.linspace(0, 1, 320) < 0.5
    stains = [front * 0.9, ~front * 0.9, 0.9, np.roll(front, 30) * 0.9]
    embryos = [
        type(simulated()[0])(drawn_frame(n, stain), f"half-{n}", 4, ()) for n, stain in enumerate(stains)
    ]
    query, other_half, *_ = add_images(embryos, collection="halves")
    assert search(Query.of_image(query).complement(), collection="halves").hits[0].image == other_half


def test_no_pattern_and_an_empty_drawing_rank_nothing(images):
    (blank,) = add_images([type(simulated()[0])(drawn_frame(0, 0.0), "blank", 5, ())])
    assert extract_stain(drawn_frame(0, 0.0)).expression == "none"
    nothing = np.zeros((32, 80), bool)
    for query, words in (
        (blank, "no pattern"),
        (Query.of_painting(nothing, nothing, stage=5), "Nothing is painted"),
    ):
        results = search(query)
        assert (results.hits, words in results.message) == ([], True)
    assert blank not in [
        hit.image for hit in search(images[0], stage="any", all_images=True, limit=1000).hits
    ]


def test_vectors_of_two_versions_are_never_compared(images):
    stale = of_gene(images, "sim-gut-2", 13)
    Pattern.objects.filter(pk=stale.pk).update(version=0)
    results = search(of_gene(images, "sim-gut-1", 13), all_images=True)
    assert stale not in [hit.image for hit in results.hits]
    assert "1 of the images are being brought up to date" in results.message


def test_unknown_names_in_a_gene_list_are_named(images):
    results = search(images[0], stage="any", genes="sim-gut-1 nonesuch\nsim-band-1")
    assert (sorted(kinds(results)), "nonesuch" in results.message) == (["band", "gut"], True)


def test_a_private_collection_is_as_unknown_as_one_that_does_not_exist(images):
    assert Collection.objects.filter(name="private").exists()
    with pytest.raises(InputError, match="no collection"):
        search(images[0], AnonymousUser(), collection="private")


@pytest.mark.parametrize("step", Step)
def test_a_gene_is_followed_through_time_by_its_kind(images, step):
    gene = Gene.objects.get(symbol="sim-gut-1")
    timeline = genes_across_time(gene=gene, step=step, options=Options(), viewer=None)
    assert {follower.gene.symbol for follower in timeline.followers[:2]} == {"sim-gut-2", "sim-gut-3"}
    best = timeline.followers[0]
    assert best.score == pytest.approx(
        sum(hit.similarity for hit in best.hits if hit) / len(timeline.moments)
    )
    assert all(
        hit.image.stage in moment.span.stages
        for hit, moment in zip(best.hits, timeline.moments, strict=True)
        if hit
    )


@given(st.integers(0, 2**32 - 1))
def test_a_mask_survives_an_address(seed):
    mask = np.random.default_rng(seed).random((32, 80)) < 0.3
    assert (unpack_mask("paint", pack_mask(mask)) == mask).all()
    with pytest.raises(InputError, match="cut short"):
        unpack_mask("paint", pack_mask(mask)[:-1])


def test_a_stored_query_equals_the_image_s_own_and_a_private_one_is_not_found(images):
    for image in images[::25]:
        for method in Method:
            given = {"method": method, "stage": "any"}
            assert search(stored_query(image.pk, None), **given).hits == search(image, **given).hits != []
    private = next(image for image in images if not image.public)
    assert stored_query(private.pk, AnonymousUser()) is None


def test_a_stored_eigen_profile_ranks_its_range_as_the_stain_itself_does(images):
    stored = Query.of_image(of_gene(images, "sim-gut-1", 13))
    fresh = replace(stored, source=replace(stored.source, stored=None))
    one, two = (search(query, method="eigen", stage="13-16", limit=5).hits for query in (stored, fresh))
    assert [hit.image for hit in one] == [hit.image for hit in two] != []
    assert [hit.similarity for hit in one] == pytest.approx([hit.similarity for hit in two], rel=0.2)


@pytest.mark.parametrize(
    ("stage", "named", "classes"),
    [("14A-T3", "14A-T3", {3}), ("14a t2 – t3", "14A-T2-T3", {2, 3}), ("14A", "14A-T1-T8", {2, 3, 7})],
)
def test_a_temporal_class_is_a_stage_filter(images, stage, named, classes):
    early = [image for image in images if image.stage == 5 and image.pattern.masks]
    given = dict(zip(early, (2, 3, 7), strict=False))
    for image, number in given.items():
        Pattern.objects.filter(pk=image.pk).update(temporal_class=number)
    results = search(of_gene(images, "sim-gut-1", 13), stage=stage, all_images=True)
    assert (results.stage_filter, {given[hit.image] for hit in results.hits}) == (named, classes)
    with pytest.raises(InputError, match="14A-T1 to 14A-T8"):
        Options.parse({"stage": "14A-T9"})
