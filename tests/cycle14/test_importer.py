import zipfile
from dataclasses import replace

import numpy as np
import pytest
from django.core.files.storage import default_storage

from flyexpress.catalog import storage
from flyexpress.catalog.corrections import correct_image, revert
from flyexpress.catalog.examples import upright_frame
from flyexpress.catalog.models import Change, Collection, File, GeneLabel, Image, Job, ModelVersion
from flyexpress.catalog.pipeline import derive_and_save, outdated, refresh_now
from flyexpress.catalog.removal import delete_images
from flyexpress.catalog.reports import no_progress
from flyexpress.errors import InputError
from flyexpress.imaging.stain import Expression, extract_stain
from staging.cycle14.analysis import analyse, read_embryos
from staging.cycle14.flyex import write_flyex
from staging.cycle14.frames import draw_frames
from staging.cycle14.importer import import_path
from staging.cycle14.models import Channel, ConfocalEmbryo
from staging.cycle14.options import Options
from staging.cycle14.services import channels_of, mean_profiles, stage_of_cycle
from staging.cycle14.versions import AGE, train_from_curators
from tests.cycle14.rendering import render_tiff, simulate
from tests.cycle14.stored import add_file, flyex_table, profile_table
from tests.embryos import add_images, simulated

pytestmark = pytest.mark.django_db


def column(name):
    return list(Image.objects.order_by("pk").values_list(name, flat=True))


def symbols():
    return [[gene.symbol for gene in image.genes] for image in Image.objects.with_genes().order_by("plane")]


def test_each_channel_is_an_image_with_the_embryos_age(tmp_path):
    (embryo,) = add_file(tmp_path, flyex_table(41))
    age = analyse(read_embryos(flyex_table(41), "one.txt")[0], AGE.shipped).age
    assert embryo.channel.age == age
    assert (embryo.minutes, embryo.age_source, embryo.stage_source) == (age.minutes, "predicted", "predicted")
    assert symbols() == [["eve"], ["cad"], ["bcd"]]
    assert (column("stage"), column("temporal_class")) == ([5] * 3, [age.temporal_class] * 3)
    assert set(column("assay")) == {"immunofluorescence"}
    assert storage.read(embryo.file.content.name) == flyex_table(41)
    assert not Image.objects.in_doubt()
    assert not outdated()


@pytest.mark.parametrize(("cycle", "stage"), [("13", 4), ("", None)])
def test_only_an_embryo_with_neither_cycle_nor_age_waits_for_a_curator(tmp_path, cycle, stage):
    (embryo,) = add_file(tmp_path, flyex_table(0, nuclei=1200, cycle=cycle))
    assert (embryo.stage, embryo.temporal_class, embryo.minutes) == (stage, None, None)
    assert "14A" in embryo.channel.reason
    assert Image.objects.in_doubt().exists() == (stage is None)


def test_cycles_have_their_stages():
    cycles = ["9", "10", "13", "14", "14a", "14B", "15", "late", ""]
    assert [stage_of_cycle(cycle) for cycle in cycles] == [3, 4, 4, 5, 5, 6, None, None, None]


def test_a_folder_goes_on_past_bad_files_and_a_second_run_changes_nothing(tmp_path):
    (tmp_path / "deep").mkdir()
    files = {"deep/a.txt": flyex_table(41), "copy.txt": flyex_table(41), "b.csv": profile_table([20, 50])}
    for name, data in (files | {"bad.tif": b"II*\0junk", "._a.txt": b"x", "README.txt": b"Hello"}).items():
        (tmp_path / name).write_bytes(data)
    dry = import_path(tmp_path, Options(), dry_run=True)
    assert not any(model.objects.exists() for model in (Image, File, Collection, GeneLabel))
    first, second = (import_path(tmp_path, Options()) for _ in range(2))
    assert +dry.counts == +first.counts
    assert [problem.count("bad.tif") for problem in first.problems] == [1]
    assert (first.counts["embryos added"], first.counts["files that repeat another"]) == (3, 1)
    assert (second.counts["embryos added"], second.counts["embryos already there"]) == (0, 3)
    assert (column("revision"), Collection.objects.get().public) == ([0] * 5, False)


def test_a_zip_is_read_like_a_folder_and_joins_a_public_collection_only_when_asked(tmp_path):
    with zipfile.ZipFile(tmp_path / "lab.zip", "w") as archive:
        archive.writestr("tables/a.csv", profile_table([30]))
    Collection.objects.create(name="lab", public=True)
    assert "is public" in import_path(tmp_path / "lab.zip", Options()).problems[0]
    assert import_path(tmp_path / "lab.zip", Options(), public=True).counts["embryos added"] == 1


def test_a_tiffs_channels_can_be_named_later_but_not_over_a_curator(
    tmp_path, curator, django_capture_on_commit_callbacks
):
    tiff = render_tiff(simulate(41), side=768)
    (embryo,) = add_file(tmp_path, tiff, "a.tif")
    assert (symbols(), embryo.channel.eve_plane, embryo.stage) == ([[], [], []], 1, 5)
    add_file(tmp_path, tiff, "a.tif", channels="eve,cda,bdc")
    correct_image(channels_of(embryo)[2].pk, {"genes": [["hb", ""]]}, user=curator, revision=None)
    before = column("measurements")[0]
    with django_capture_on_commit_callbacks(execute=True):
        add_file(tmp_path, tiff, "a.tif", channels="eve,cad,bcd")
    assert symbols() == [["eve"], ["cad"], ["hb"]]
    assert [default_storage.exists(name) for name in (before, *set(column("measurements")))] == [False, True]


def test_counterstains_are_left_out_in_later_runs_too(tmp_path):
    add_file(tmp_path, flyex_table(41), channels="eve, DAPI, -")
    add_file(tmp_path, flyex_table(41), credit="A lab")
    assert (symbols(), column("credit")) == ([["eve"]], ["A lab"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"channels": "eve,hb"}, "has 3"), ({"eve": "ftz"}, "no channel"), ({"channels": "-,DAPI,dic"}, "gene")],
)
def test_options_that_do_not_fit_store_nothing(tmp_path, options, cause):
    (tmp_path / "a.txt").write_bytes(flyex_table(41))
    assert cause in import_path(tmp_path / "a.txt", Options.parse(options)).problems[0]
    assert not Collection.objects.exists()


def test_a_stated_age_is_curated_and_bands_stay_out_of_the_maps(tmp_path):
    young, old = add_file(tmp_path, profile_table([10, 50], labelled=True), "a.csv", assay="FISH")
    assert [(one.minutes, one.temporal_class, one.age_source) for one in (young, old)] == [
        (10, 2, "curated"),
        (50, 7, "curated"),
    ]
    assert (str(young.span), str(old.span), old.assay) == ("5E", "5L", "FISH (A-P profile)")
    assert old.channel.minutes not in (None, 50)
    assert not Image.objects.wild_type_rna()


def test_a_curators_age_wins_in_every_channel_until_it_is_reverted(tmp_path, curator):
    (embryo,) = add_file(tmp_path, flyex_table(41))
    predicted = column("temporal_class")
    correct_image(channels_of(embryo)[1].pk, {"curated_minutes": 8.0}, user=curator, revision=0)
    add_file(tmp_path, flyex_table(41))
    derive_and_save(list(Image.objects.all()))
    assert column("pattern__temporal_class") == [2] * 3 != predicted
    for edit, cause in (
        ({"curated_stage": 4}, "Clear the age"),
        ({"plane": 2}, "already"),
        ({"eve_plane": 9}, "9"),
    ):
        with pytest.raises(InputError, match=cause):
            correct_image(embryo.pk, edit, user=curator, revision=None)
    revert(Change.objects.get(image=embryo.pk, field="curated_minutes"), user=curator)
    assert column("pattern__temporal_class") == predicted


@pytest.mark.parametrize(
    ("edit", "cause"),
    [({"curated_stage": 4}, "stage is 4"), ({"genotype": "Kr[1]"}, "Kr[1]"), ({"eve_plane": 3}, "pattern")],
)
def test_a_correction_can_take_the_age_away(tmp_path, curator, edit, cause):
    (embryo,) = add_file(tmp_path, flyex_table(41))
    correct_image(embryo.pk, edit, user=curator, revision=None)
    assert column("temporal_class") == [None] * 3
    assert all(cause in reason for reason in column("channel__reason"))


def test_a_reversed_embryo_is_turned_unless_a_curator_says_otherwise(tmp_path, curator):
    (upright,) = add_file(tmp_path, flyex_table(41))
    backwards = write_flyex(read_embryos(flyex_table(41), "a.txt")[0].reversed()).encode()
    (turned,) = add_file(tmp_path, backwards, "b.txt")
    assert (turned.flip, turned.flip_source) == ("ap", "predicted")
    assert np.corrcoef(upright_frame(upright).ravel(), upright_frame(turned).ravel())[0, 1] > 0.98
    correct_image(turned.pk, {"curated_flip": "none"}, user=curator, revision=None)
    mirrored = Channel.unpack(Channel.objects.get(pk=turned.pk).profile)[::-1]
    np.testing.assert_allclose(mirrored, Channel.unpack(turned.channel.profile))


def test_a_frame_is_stained_where_the_nuclei_express_and_noise_is_no_pattern():
    embryo = simulate(41)
    ap, dv = embryo.nuclei.ap, embryo.nuclei.dv
    levels = np.random.default_rng(0).normal(40, 4, (len(ap), 2))
    levels[:, 0] += 150 * ((ap > 20) & (ap < 40) & (dv > 50))
    drawn = replace(embryo, channels=("a", "b"), nuclei=replace(embryo.nuclei, intensities=levels))
    patch, blank = map(extract_stain, draw_frames(analyse(drawn, AGE.shipped)))
    rows, columns = np.nonzero(patch.masks[1])
    first, last = 80 * (np.array([20, 40]) - ap.min()) / np.ptp(ap)
    assert (columns.min(), columns.max() + 1, rows.max() + 1) == pytest.approx((first, last, 16), abs=2)
    assert blank.expression is Expression.NONE


def test_channels_move_together_and_leave_no_file_behind(
    tmp_path, curator, django_capture_on_commit_callbacks
):
    (embryo,) = add_file(tmp_path, flyex_table(33, name="moved"))
    other = Collection.objects.create(name="other")
    correct_image(embryo.pk, {"collection": other.pk}, user=curator, revision=None)
    assert column("collection") == [other.pk] * 3
    names = (embryo.measurements.name, embryo.file.content.name)
    for doomed, kept in ((Image.objects.filter(plane=1), True), (ConfocalEmbryo.objects.channels(), False)):
        with django_capture_on_commit_callbacks(execute=True):
            delete_images(doomed)
        assert [default_storage.exists(name) for name in names] == [kept] * 2
        assert ConfocalEmbryo.objects.count() == kept


def test_a_model_trained_here_ages_the_confocal_embryos_again_and_no_photograph(tmp_path):
    add_images(simulated()[:1])
    add_file(tmp_path, profile_table(range(5, 58, 2), labelled=True), "timed.csv")
    (embryo,) = add_file(tmp_path, profile_table([42]), "a.csv")
    train_from_curators(Job(parameters={"clock": "Slow", "cycle_minutes": 120}), no_progress)
    AGE.activate(ModelVersion.objects.get())
    assert outdated().count() == 28
    refresh_now(no_progress)
    again = ConfocalEmbryo.objects.get(pk=embryo.pk)
    assert (again.channel.version, AGE.active().card["images"]) == (AGE.active().version, 27)
    assert (again.minutes, again.temporal_class) == (pytest.approx(42, abs=3), 3)


def test_a_genes_profile_is_the_mean_of_its_wild_type_embryos_in_each_class(tmp_path):
    first, second, _ = add_file(tmp_path, profile_table([46, 50, 20], labelled=True), "a.csv")
    add_file(tmp_path, profile_table([46, 50, 20], labelled=True), "a.csv", collection="copy")
    add_file(tmp_path, profile_table([47], labelled=True), "b.csv", genotype="Kr[1]")
    means = mean_profiles(first.genes[0], None)
    assert [(one.temporal_class, one.embryos, one.curated) for one in means] == [(3, 1, 1), (7, 2, 2)]
    own = [Channel.unpack(embryo.channel.profile) for embryo in (first, second)]
    np.testing.assert_allclose(means[1].mean[20:180], sum(one / np.nanmax(one) for one in own)[20:180] / 2)


def test_flyex_real_embryos_are_stage_4_with_bicoid_in_front(real_data):
    report = import_path(real_data / "confocal" / "flyex", Options())
    assert (report.problems, report.counts["embryos added"]) == ([], 9)
    assert (set(column("stage")), set(column("temporal_class"))) == ({4}, {None})
    bicoid = Image.objects.filter(labels__text="bcd")
    assert len(bicoid) > 5
    for image in bicoid:
        assert np.nonzero(extract_stain(upright_frame(image)).masks[1])[1].mean() < 25


def test_the_report_names_each_gene_and_a_column_passed_over_can_be_named_later(tmp_path):
    rows = "".join(f"\n{ap},{ap % 7},3" for ap in range(101))
    for name, header in {"a.csv": "ap,eve,sd", "b.csv": "ap,sd,eve"}.items():
        (tmp_path / name).write_text(header + rows)
    report = import_path(tmp_path, Options())
    assert (symbols(), report.notes[0]) == ([["eve"], ["eve"]], "Channel eve: taken for the gene eve")
    report = import_path(tmp_path, Options(channels=("eve", "sd")))
    assert symbols() == [["eve"], ["eve"], ["sd"]]
    assert [problem[:39] for problem in report.problems] == ["b.csv: it is stored with other columns "]
    assert import_path(tmp_path, Options()).counts["embryos already there"] == 2
