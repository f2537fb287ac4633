import numpy as np
import pytest
from django.contrib.auth.models import AnonymousUser, User

from clustering import members
from clustering.models import Cluster, Run
from clustering.parameters import Parameters
from clustering.patterns import gene_patterns
from clustering.runs import comparison, new_repeat, new_run, run_now, start
from flyexpress.catalog.importers.genes import import_genes
from flyexpress.catalog.jobs import run_job
from flyexpress.catalog.models import Annotation, Collection, Gene, GeneLabel, Image, Job, Term
from flyexpress.catalog.removal import delete_images
from flyexpress.errors import InputError
from search.bits import to_masks
from search.models import Pattern
from tests.catalog.reference import flybase_file
from tests.clustering.planted import OTHER_TERMS, PLANTED_TERM, painted
from tests.embryos import add_images

pytestmark = pytest.mark.django_db


def finished(**given):
    run = new_run(given, user=None)
    run_now(run)
    return run


def symbols(cluster):
    return sorted(cluster.genes.values_list("symbol", flat=True))


def more_images(genes, stage=5, term=PLANTED_TERM, **options):
    random = np.random.default_rng(1)
    return add_images([painted(gene, stage, term, random) for gene in genes], **options)


@pytest.mark.parametrize("given", [{}, {"profile": "blobs"}, {"source": "images"}, {"source": "both"}])
def test_planted_genes_come_out_as_one_set_though_one_lacks_a_range(lab, given):
    run = finished(**given)
    (found,) = run.clusters.through_time()
    assert (symbols(found), found.stage_ranges) == (sorted(lab.genes), ["4-6", "7-8", "9-10"])
    assert [(tree.period, tree.proposed_k) for tree in run.trees.all()] == [
        ("4-6", 5),
        ("7-8", 5),
        ("9-10", 5),
    ]
    painted_alike = [
        sorted(one.gene for one in lab.embryos if one.stage < 7 and one.terms == (term,))
        for term in (PLANTED_TERM, *OTHER_TERMS)
    ]
    assert sorted(map(symbols, run.clusters.filter(period="4-6"))) == sorted(painted_alike)


def test_a_run_follows_its_genes_when_their_names_are_resolved_and_then_merged(lab):
    more_images(["blank"], term=None)
    run = finished()
    found, tree = run.clusters.through_time().get(), run.trees.get(period="4-6")
    names = [*lab.genes[2:], "blank"]
    table = [(name, f"FBgn900010{n}", "", f"CG9010{n}", "") for n, name in enumerate(names)]
    import_genes([flybase_file(table)])
    assert found.genes.of_flybase().count() == 4
    assert symbols(found) == sorted(lab.genes)
    tree.refresh_from_db()
    assert tree.unstained == [Gene.objects.get(fbgn="FBgn9000104").pk]

    merged = [("whole", "FBgn9000200", "FBgn9000100,FBgn9000101", "CG90200", ""), *table[2:]]
    import_genes([flybase_file(merged)])
    assert symbols(found) == sorted([*lab.genes[:2], "whole", *lab.genes[4:]])
    import_genes([flybase_file([("all", "FBgn9000300", "FBgn9000200,FBgn9000104", "CG90300", "")])])
    tree.refresh_from_db()
    assert tree.unstained == []  # it is a member now


def test_without_gaps_the_gene_that_lacks_a_range_is_left_out(lab):
    (found,) = finished(gaps=0).clusters.through_time()
    assert symbols(found) == sorted(lab.genes[:-1])


def test_a_range_without_images_is_bridged_and_one_that_the_run_leaves_out_is_not(lab):
    assert not finished(stages="4-6, 9-10").clusters.through_time().exists()
    delete_images(Image.objects.filter(stage__in=[7, 8]))
    (found,) = finished().clusters.through_time()
    assert np.frombuffer(found.patterns, np.uint8).reshape(3, -1).any(axis=1).tolist() == [True, False, True]


def test_flows_count_the_genes_that_two_clusters_share(run):
    before, after = (run.clusters.filter(period=period) for period in ("4-6", "7-8"))
    shared = [[a.number, b.number, len({*symbols(a)} & {*symbols(b)})] for a in before for b in after]
    assert sorted(run.trees.get(period="7-8").flows) == [step for step in shared if step[2]]


def test_a_gene_counts_once_in_the_mean_pattern_however_many_its_images(lab):
    more_images([lab.genes[0]] * 3)
    cluster = finished(stages="4-6").clusters.get(genes__symbol=lab.genes[0])
    assert symbols(cluster) == sorted(lab.genes)
    of_genes = [
        np.mean(
            [
                to_masks(one.masks)
                for one in Pattern.objects.filter(image__labels__text=gene, stage_range="4-6")
            ],
            (0, 1),
        )
        for gene in lab.genes
    ]
    stored = np.frombuffer(cluster.patterns, np.uint8).reshape(32, 80)
    assert np.abs(stored - 255 * np.mean(of_genes, axis=0)).max() < 0.51


def test_the_planted_term_is_enriched_in_each_range(run):
    terms = members.terms_by_period(run.clusters.through_time().get(), None)
    found = {period: [(one.term.name, one.count) for one in some] for period, some in terms.items()}
    assert found == {"4-6": [(PLANTED_TERM, 6)], "7-8": [(PLANTED_TERM, 5)], "9-10": [(PLANTED_TERM, 6)]}
    assert terms["4-6"][0].false_discovery_rate == pytest.approx(5 / 74613)  # five terms, and 22 choose 6


def test_unstained_and_ubiquitous_genes_are_set_aside_by_their_pixels_or_their_curators(lab):
    blank, even, said_blank, said_even, also_even = lab.genes[:5]
    of_range = Pattern.objects.filter(stage_range="4-6")
    Image.objects.filter(labels__text=blank, stage_range="4-6").update(problem="cut off")
    more_images([blank], term=None)
    of_range.filter(image__labels__text=even).update(expression="ubiquitous")
    for gene, word in (
        (said_blank, "no staining"),
        (said_even, "faint ubiquitous"),
        (also_even, "ubiquitous"),
    ):
        said = Annotation.objects.get(label__text=gene, stage_range="4-6")
        said.term = Term.objects.create(name=word, key=word, kind="pattern")
        said.pk = None if gene == also_even else said.pk
        said.save()
    run = finished(least_genes=2, least_ranges=3)
    tree, ids = run.trees.get(period="4-6"), dict(Gene.objects.values_list("symbol", "pk"))
    assert set(tree.unstained) == {ids[blank], ids[said_blank]}
    assert set(tree.ubiquitous) == {ids[even], ids[said_even]}
    assert symbols(run.clusters.through_time().get()) == sorted(lab.genes[4:])

    found = gene_patterns("4-6", Collection.objects.all())
    assert found.genes.tolist() == sorted(ids[gene] for gene in (*lab.genes[4:], *lab.others))
    row = found.genes.tolist().index(ids[also_even])
    pattern = of_range.get(image__labels__text=also_even)
    assert found.images[row] == pattern.pk
    assert found.vectors[row] == pytest.approx(pattern.wavelet, abs=1e-3)


def test_a_refined_stage_takes_only_its_own_images(lab):
    run = finished(stages=["Stage 6", "5"], least_genes=2, k=1)
    assert [(symbols(one), one.period, one.stage_ranges) for one in run.clusters.all()] == [
        (sorted(one.gene for one in lab.embryos if one.stage == stage), str(stage), ["4-6"])
        for stage in (5, 6)
    ]


def test_mutants_and_private_images_are_left_out_unless_asked_for(lab):
    more_images(["mutant"], genotype="sna[18]")
    more_images(["secret"], collection="private", public=False)
    for given, extra in (
        ({}, []),
        ({"genotype": "any"}, ["mutant"]),
        ({"collections": ["lab", "private"]}, ["secret"]),
    ):
        cluster = finished(stages="4-6", **given).clusters.get(genes__symbol="nan")
        assert symbols(cluster) == sorted(lab.genes + extra)


def test_a_run_is_shown_only_to_those_who_see_all_its_collections(run, curator):
    private = Collection.objects.create(name="private")
    member, stranger = User.objects.create_user("member"), User.objects.create_user("stranger")
    private.users.add(member)
    run.collections.add(private)
    for viewer, shown in (
        (None, True),
        (curator, True),
        (member, True),
        (stranger, False),
        (AnonymousUser(), False),
    ):
        assert Run.objects.visible_to(viewer).exists() == Cluster.objects.visible_to(viewer).exists() == shown
    with pytest.raises(InputError, match='no collection "private"'):
        new_run({"collections": ["private"]}, user=stranger)
    private.delete()
    assert not Run.objects.exists()


def test_profiles_of_another_model_are_never_mixed_in(lab):
    Pattern.objects.filter(image__labels__text="nan").update(eigen_version="other")
    run = finished(stages="4-6")
    assert not run.clusters.filter(genes__symbol="nan").exists()
    assert "1 of the images were left out" in run.notes[0]
    Pattern.objects.update(eigen_version="other")
    with pytest.raises(InputError, match="another model"):
        finished()


def test_a_repeat_says_whether_it_found_the_same(run):
    again = new_repeat(run, user=None)
    run_now(again)
    assert comparison(again) == f"It found the same clusters and sets as run {run.pk}."
    Image.labels.through.objects.filter(genelabel=GeneLabel.objects.get(text="nan")).delete()
    changed = new_repeat(run, user=None)
    assert f"It differs from run {run.pk}" in run_now(changed).notes[-1]


def test_a_job_may_run_twice_and_a_failed_one_says_why(lab):
    good, empty = (start(new_run(given, user=None)) for given in ({}, {"stages": "13-16"}))
    for _ in range(2):
        Job.objects.filter(pk=good.job_id).update(state="running")
        run_job(good.job_id)
    assert good.clusters.count() == 16
    assert Job.objects.get(pk=good.job_id).report["counts"] == {
        "images read": 65,
        "clusters": 15,
        "sets through time": 1,
    }
    run_job(empty.job_id)
    empty.refresh_from_db()
    assert empty.state == "failed"
    assert "no lateral image with a gene" in empty.job.error


def test_too_few_genes_or_cuts_are_reported(lab):
    more_images(["lonely"], stage=14)
    run = finished(k=30, stages="4-6,13-16")
    assert "At stage 4-6, K is only" in run.notes[0]
    assert run.trees.get(period="13-16").unplaced == [Gene.objects.get(symbol="lonely").pk]


def test_parameters_are_read_as_people_write_them_and_read_back():
    parsed = Parameters.parse(
        {"stages": "10e; stage 4–6,04-06, 13-17", "k": " 7", "gaps": 0, "profile": "Blobs"}
    )
    assert (parsed.stages, parsed.k, parsed.gaps, parsed.profile) == (("4-6", "10E", "13-16"), 7, 0, "blobs")
    assert Parameters.parse(parsed.as_json()) == parsed


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"stages": "9-11"}, "reach over several ranges"),
        ({"stages": "4-Jun"}, "is no stage to cluster in"),
        ({"stages": "5," * 101}, "at most 100 stages"),
        ({"k": 0}, "from 1 to 200"),
        ({"least_genes": 1}, "from 2 to 1000"),
        ({"profile": "blobs", "source": "images"}, "blobs describe patterns"),
        ({"source": "pixels"}, "not one of patterns, images, both"),
        ({"genotype": "typo"}, 'genotype "typo"'),
        ({"name": "x" * 101}, "at most 100"),
    ],
)
def test_bad_parameters_are_refused_and_store_nothing(run, given, message):
    with pytest.raises(InputError, match=message):
        new_run(given, user=None)
    assert Run.objects.count() == 1
