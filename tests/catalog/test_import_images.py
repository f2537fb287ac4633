import zipfile

import numpy as np
import pytest
from django.core.files.storage import default_storage

from flyexpress.catalog import storage
from flyexpress.catalog.corrections import correct_image, current_value
from flyexpress.catalog.importers.images import import_path
from flyexpress.catalog.models import Annotation, Change, Collection, File, Gene, Image
from flyexpress.catalog.threads import BATCH
from flyexpress.errors import InputError
from flyexpress.imaging.frames import Flip, turn
from search import steps as search_steps
from search.models import Pattern
from tests.embryos import encoded, simulated, write_frames
from tests.imaging.scenes import fluorescent_photograph, photograph

pytestmark = pytest.mark.django_db


@pytest.fixture
def folder(tmp_path):
    write_frames(tmp_path / "lab", simulated()[20:24])
    return tmp_path / "lab"


def manifest(folder, text, name="stages.csv"):
    (folder / name).write_text(text)
    return folder / name


def everything():
    return [
        list(model.objects.order_by("pk").values()) for model in (Image, File, Pattern, Annotation, Change)
    ]


def test_a_manifest_gives_curated_values_and_keeps_other_columns(folder):
    text = "image,gene,stage,stage_range,view,flip,genotype,terms,slide\n"
    text += "0.png,nan,5,4-6,lateral,AP_inverted,wt,yolk|gap,A7\n"
    report = import_path(manifest(folder, text))
    image = Image.objects.get()
    assert (image.name, image.stage, image.stage_source, image.flip, image.genotype) == (
        "0.png",
        5,
        "curated",
        "ap",
        "wt",
    )
    assert image.substage in ("5E", "5L")
    assert [gene.symbol for gene in image.genes] == ["nan"]
    assert current_value(image, "terms") == ["gap", "yolk"]
    assert image.metadata == {"slide": "A7"}
    assert not image.collection.public
    assert storage.read(image.file.content.name) == (folder / "0.png").read_bytes()
    assert +report.counts == {"rows read": 1, "images added": 1, "annotations added": 2}


def test_a_second_run_leaves_a_moved_image_where_it_is_and_stores_a_lost_original(folder, curator):
    table = manifest(folder, "image,gene,stage,terms\n0.png,a,5,secret\n1.png,b,5,yolk\n")
    import_path(table, public=True)
    moved, other = Image.objects.order_by("name")
    private = Collection.objects.create(name="private")
    correct_image(moved.pk, {"collection": private.pk}, user=curator, revision=None)
    default_storage.delete(other.file.content.name)
    report = import_path(table, public=True)
    assert "a curator has moved it" in report.notes[0]
    assert list(Image.objects.filter(collection__public=True)) == [other]
    assert Annotation.objects.get(term__name="secret").collection == private
    assert storage.read(other.file.content.name) == (folder / "1.png").read_bytes()


def test_a_folder_is_staged_by_the_model_and_litter_is_passed_over(folder):
    (folder / "0.png").rename(folder / "0.PNG")
    (folder / "Thumbs.db").write_bytes(b"x")
    (folder / "._1.png").write_bytes(b"x")
    (folder / "deeper").mkdir()
    (folder / "deeper/a.jpe").write_bytes(encoded(simulated()[30].frame, "JPEG"))
    report = import_path(folder)
    assert report.problems == []
    assert sorted(Image.objects.values_list("name", flat=True)) == [
        "0.PNG",
        "1.png",
        "2.png",
        "3.png",
        "a.jpe",
    ]
    image = Image.objects.get(name="1.png")
    assert (image.stage_source, image.genes, image.collection.name) == ("predicted", [], "lab")
    assert abs(image.stage - simulated()[21].stage) <= 1


def test_bad_rows_are_named_and_the_rest_come_in(folder):
    (folder / "cut.png").write_bytes((folder / "1.png").read_bytes()[:500])
    rows = [
        "image,stage,stage_range,flip",
        "0.png,5,,",
        "cut.png,,,",
        "gone.png,,,",
        "1.png,18,,",
        "2.png,,4-Jun,",
        "3.png,,,up",
    ]
    report = import_path(manifest(folder, "\n".join(rows)))
    assert [image.name for image in Image.objects.all()] == ["0.png"]
    problems = sorted(report.problems)
    assert [problem.partition(" (")[0] for problem in problems] == [
        f"stages.csv, row {row}" for row in range(3, 8)
    ]
    for problem, words in zip(
        problems, ["cut.png", "no such file", '"18" is not between', "is a date", 'flip "up"'], strict=True
    ):
        assert words in problem


def test_a_failed_import_leaves_no_collection(folder):
    assert import_path(manifest(folder, "image,gene\ngone.png,sna\n")).counts["skipped"] == 1
    assert not Collection.objects.exists()
    assert not Gene.objects.exists()


def test_paths_from_windows_are_found(folder):
    import_path(manifest(folder.parent, "Image;Stage Range\r\nLAB\\0.PNG;stage 4–6\r\n"))
    assert Image.objects.get().stage_range == "4-6"


def test_a_second_run_changes_nothing(folder):
    path = manifest(folder, "image,gene,stage,terms\n0.png,a,5,yolk\n1.png,b,,\n0.png,c,6,gut\n")
    first = import_path(path)
    before = everything()
    second = import_path(path)
    assert everything() == before
    assert +second.counts == {"rows read": 3, "images already there": 2, "rows that repeat an image": 1}
    assert 'the stage "5", which stays' in first.notes[0]
    assert sorted(gene.symbol for gene in Image.objects.get(name="0.png").genes) == ["a", "c"]


def test_an_interrupted_run_continues(tmp_path):
    write_frames(tmp_path, simulated(BATCH + 6))

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_path(tmp_path, progress=interrupt)
    assert Image.objects.count() == Pattern.objects.count() == BATCH
    assert +import_path(tmp_path).counts == {"images already there": BATCH, "images added": 6}


def test_a_copy_left_short_by_a_crash_is_written_again():
    name = storage.store("originals", b"whole file")
    with default_storage.open(name, "wb") as file:
        file.write(b"who")
    assert storage.read(storage.store("originals", b"whole file")) == b"whole file"


def test_a_corrected_manifest_updates_but_never_over_a_curator(folder, curator):
    import_path(manifest(folder, "image,stage\n0.png,5\n1.png,5\n"))
    correct_image(Image.objects.get(name="0.png").pk, {"curated_stage": 9}, user=curator, revision=None)
    report = import_path(manifest(folder, "image,stage\n0.png,6\n1.png,6\n"))
    assert dict(Image.objects.values_list("name", "stage")) == {"0.png": 9, "1.png": 6}
    assert "kept the stage that a curator set" in report.notes[0]


def test_a_dry_run_reports_what_a_real_one_does_and_stores_nothing(folder):
    path = manifest(folder, "image,gene,stage,terms\n0.png,a,5,yolk\n0.png,b,5,\ngone.png,,,\n")
    dry = import_path(path, dry_run=True)
    assert not any(model.objects.exists() for model in (Image, File, Gene, Collection, Annotation))
    real = import_path(path)
    assert (dry.counts, dry.problems) == (real.counts, real.problems)


def test_folders_that_share_a_name_do_not_publish_each_other(tmp_path):
    for number, side in enumerate("abc"):
        write_frames(tmp_path / side / "images", simulated()[number : number + 1])
    import_path(tmp_path / "a/images")
    assert "other private images" in import_path(tmp_path / "b/images", public=True).problems[0]
    assert not Collection.objects.get().public
    import_path(tmp_path / "b/images", public=True, collection="images")
    assert "is public" in import_path(tmp_path / "c/images").problems[0]
    assert Image.objects.count() == 2


def test_a_raw_photograph_is_turned_but_a_frame_is_only_flagged(tmp_path):
    upside_down = turn(simulated()[33].frame, Flip.AP_DV)
    (tmp_path / "frame.png").write_bytes(encoded(upside_down))
    (tmp_path / "raw.jpg").write_bytes(encoded(photograph(upside_down, seed=1, angle=15)[0], "JPEG"))
    import_path(tmp_path)
    frame, raw = Image.objects.order_by("name")
    assert (raw.flip, raw.flip_source) == ("ap_dv", "predicted")
    assert (frame.flip, frame.prediction.suggested_flip) == ("none", "ap_dv")
    assert "flip" in frame.doubts


def test_a_field_gives_its_central_embryo_or_all(tmp_path):
    halves = [
        photograph(embryo.frame, seed=2, angle=20, size=(500, 400), length=300, lit=False, debris=0)[0]
        for embryo in simulated()[20:22]
    ]
    (tmp_path / "field.png").write_bytes(encoded(np.hstack([halves[0], halves[1][:, ::-1]])))
    assert "central one of 2" in import_path(tmp_path).notes[0]
    assert +import_path(tmp_path, all_embryos=True).counts == {"images already there": 1, "images added": 1}
    assert (File.objects.count(), sorted(Image.objects.values_list("embryo", flat=True))) == (1, [1, 2])


def test_channels_of_a_fluorescent_embryo_share_a_given_stage(tmp_path, curator):
    (tmp_path / "fish.png").write_bytes(encoded(fluorescent_photograph(simulated()[0].frame, seed=1)[0]))
    import_path(manifest(tmp_path, "image,gene,plane,stage\nfish.png,eve,1,\nfish.png,dapi,2,5\n"))
    first, second = Image.objects.order_by("plane")
    assert (first.stage, second.stage, first.prediction.predicted_stage) == (5, 5, None)
    assert "brightfield" in first.prediction.reason
    correct_image(first.pk, {"curated_stage": 6}, user=curator, revision=None)
    assert list(Image.objects.values_list("stage", flat=True)) == [6, 6]


def test_a_dorsal_view_has_no_stage_and_is_placed_by_its_range(folder):
    import_path(manifest(folder, "image,view,stage_range\n0.png,dorsal,9-10\n"))
    image = Image.objects.get()
    assert (image.stage, str(image.span), bool(image.prediction.reason)) == (None, "9-10", True)


def test_a_manifest_in_a_zip_reaches_nothing_outside_it(folder, tmp_path):
    with zipfile.ZipFile(tmp_path / "batch.zip", "w") as archive:
        archive.write(folder / "0.png", "top/a.png")
        archive.writestr("top/m.csv", f"image\na.png\n{folder / '1.png'}\n../../lab/2.png\n")
    report = import_path(tmp_path / "batch.zip")
    assert [image.name for image in Image.objects.all()] == ["a.png"]
    assert ["no such file" in problem for problem in report.problems] == [True, True]


def test_nothing_to_import_is_an_error(tmp_path):
    with pytest.raises(InputError, match="holds no images"):
        import_path(tmp_path)
    with pytest.raises(InputError, match="no such file"):
        import_path(tmp_path / "gone")


def genes_by_image():
    return {image.name: sorted(gene.symbol for gene in image.genes) for image in Image.objects.with_genes()}


def test_a_corrected_gene_takes_the_mistyped_ones_place(folder):
    text = "image,gene,stage,terms\n0.png,snial,5,yolk\n0.png,twist,5,\n1.png,eve,,\n2.png,ftz,,\n"
    import_path(manifest(folder, text))
    corrected = manifest(folder, text.replace("snial", "snail").replace("ftz", ""))
    dry, real = import_path(corrected, dry_run=True), import_path(corrected)
    assert genes_by_image() == {"0.png": ["snail", "twist"], "1.png": ["eve"], "2.png": ["ftz"]}
    assert list(Annotation.objects.values_list("label__text", "term__name")) == [("snail", "yolk")]
    assert (real.counts["images updated"], 'took "snial"' in real.notes[-1]) == (1, True)
    assert (dry.counts, dry.notes) == (real.counts, real.notes)
    shortened = import_path(manifest(folder, "image,gene\n0.png,twist\n"))
    assert (genes_by_image()["0.png"], +shortened.counts) == (
        ["twist"],
        {"rows read": 1, "images updated": 1},
    )


def test_an_images_rows_may_lie_in_different_batches(folder):
    (folder / "copy.png").write_bytes((folder / "0.png").read_bytes())
    path = manifest(folder, "image,gene\n0.png,a\n" + "gone.png,\n" * BATCH + "copy.png,b\n")
    import_path(path)
    before = everything()
    import_path(path)
    assert (genes_by_image(), everything()) == ({"0.png": ["a", "b"]}, before)


def test_no_gene_is_dropped_for_a_bad_row_or_against_a_curator(folder, curator):
    import_path(manifest(folder, "image,gene\n0.png,a|b\n1.png,c\n"))
    correct_image(Image.objects.get(name="1.png").pk, {"genes": [["d", ""]]}, user=curator, revision=None)
    import_path(manifest(folder, "image,gene,stage\n0.png,a,\n0.png,b,99\n1.png,c,\n"))
    assert genes_by_image() == {"0.png": ["a", "b"], "1.png": ["d"]}


def test_an_image_that_trips_a_model_is_skipped_alone(folder, monkeypatch):
    def derive(model, samples, real=search_steps.derive):
        if any(sample.image.name == "2.png" for sample in samples):
            raise FloatingPointError
        return real(model, samples)

    monkeypatch.setattr(search_steps, "derive", derive)
    report = import_path(manifest(folder, "image,stage\n0.png,5\n1.png,6\n2.png,7\n3.png,8\n0.png,9\n"))
    assert dict(Image.objects.values_list("name", "stage")) == {"0.png": 5, "1.png": 6, "3.png": 8}
    assert +report.counts == {"rows read": 5, "images added": 3, "rows that repeat an image": 1, "skipped": 1}
    assert (len(report.notes), "(2.png): could not be analysed" in report.problems[0]) == (1, True)


def test_a_file_that_was_merely_in_hand_at_a_crash_is_imported(folder, settings):
    mark = settings.FLYEXPRESS_HOME / "reading" / storage.sha256((folder / "0.png").read_bytes())
    mark.parent.mkdir(exist_ok=True)
    mark.write_bytes(b"\0")
    assert +import_path(folder / "0.png").counts == {"images added": 1}
    assert (storage.read_frame(Image.objects.get().frame.name) == simulated()[20].frame).all()
    assert not mark.exists()
