import csv
import io
import json

import numpy as np
import pytest
from django.core.management import call_command
from PIL import Image as Pillow

from flyexpress.imaging.frames import Flip, turn
from tests.embryos import add_images, encoded, simulated, write_frames
from tests.imaging.scenes import overlap, photograph
from tests.sites import flyexpress


@pytest.fixture
def run(capsys):
    """Returns the exit status, standard output and standard error."""

    def call(*arguments):
        status = 0
        try:
            call_command(*map(str, arguments))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def gut(tmp_path, gut_photograph):
    (tmp_path / "gut.jpg").write_bytes(gut_photograph)
    return tmp_path / "gut.jpg"


def test_stage_goes_past_a_bad_file_and_touches_no_data_folder(tmp_path, gut):
    (tmp_path / "bad.png").write_bytes(b"junk")
    done = flyexpress(tmp_path / "home", "stage", tmp_path / "bad.png", gut, "--format", "csv")
    (row,) = csv.DictReader(io.StringIO(done.stdout))
    assert list(row)[:6] == ["file", "stage", "substage", "stage_score", "confidence", "flip"]
    assert abs(int(row["stage"]) - simulated()[33].stage) <= 1
    assert (done.returncode, "bad.png: " in done.stderr, (tmp_path / "home").exists()) == (1, True, False)


def test_stage_finds_each_flip(run, tmp_path):
    for flip in Flip:
        (tmp_path / f"{flip}.png").write_bytes(encoded(turn(simulated()[33].frame, flip)))
    rows = json.loads(run("stage", tmp_path, "--format", "json")[1])
    assert [row["file"].endswith(f"/{row['flip']}.png") for row in rows] == [True] * 4
    assert len({row["stage_score"] for row in rows}) == 1


def test_a_damaged_model_is_a_sentence(run, gut):
    status, _, errors = run("stage", gut, "--model", gut)
    assert (status, errors.startswith("Error: ")) == (1, True)


def test_standardize_writes_the_frame_the_mask_and_a_sheet(run, tmp_path):
    pixels, truth = photograph(simulated()[33].frame, seed=4, angle=30)
    (tmp_path / "a.jpg").write_bytes(encoded(pixels, "JPEG"))
    assert run("standardize", tmp_path / "a.jpg", "--out", tmp_path / "out", "--contact-sheet")[0] == 0
    assert Pillow.open(tmp_path / "out/a.png").size == (320, 128)
    assert overlap(np.asarray(Pillow.open(tmp_path / "out/a.mask.png")) > 0, truth) > 0.93
    assert (tmp_path / "out/contact-sheet-1.jpg").exists()


def test_standardize_overwrites_neither_a_photograph_nor_its_own_result(run, tmp_path):
    (first,), (second,) = (
        write_frames(tmp_path / side, simulated()[n : n + 1]) for n, side in enumerate("ab")
    )
    before = first.read_bytes()
    assert "would overwrite the photograph" in run("standardize", first, "--out", first.parent)[2]
    assert first.read_bytes() == before
    assert "would overwrite the result" in run("standardize", first, second, "--out", tmp_path / "out")[2]


def test_annotate_prints_the_best_terms_without_a_database(run, gut):
    rows = json.loads(run("annotate", gut, "--top", 5, "--format", "json")[1])
    probabilities = [row["probability"] for row in rows]
    assert (len(rows), list(rows[0])[:3]) == (5, ["file", "term", "probability"])
    assert probabilities == sorted(probabilities, reverse=True)
    assert any("midgut" in row["term"] for row in rows)
    above = json.loads(run("annotate", gut, "--min-probability", probabilities[2], "--format", "json")[1])
    assert above == rows[:3]


def test_search_prints_ranked_hits_from_private_collections_too(run, db, gut):
    images = add_images(simulated()[30:46], public=False)
    status, output, _ = run("search", gut, "--stage", "any", "--all-images", "--limit", 3, "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(output)))
    assert list(rows[0])[:6] == ["query", "rank", "name", "gene", "stage", "similarity"]
    assert (status, [row["rank"] for row in rows], rows[0]["name"]) == (0, ["1", "2", "3"], images[3].name)


def test_import_summarizes_and_export_round_trips(run, db, tmp_path):
    write_frames(tmp_path / "lab", simulated()[:2])
    (tmp_path / "lab/bad.png").write_bytes(b"junk")
    status, output, errors = run("import", "images", tmp_path / "lab")
    assert (status, output, "Skipped: bad.png" in errors, "2 images added" in errors) == (1, "", True, True)
    assert run("export", tmp_path / "all.zip", "--collection", "lab")[0] == 0
    assert "exists already" in run("export", tmp_path / "all.zip")[2]
    assert "2 images added" in run("import", "images", tmp_path / "all.zip")[2]


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    embryos = simulated(200)
    rows = [
        f"{path.name},{e.stage},{e.gene},{'|'.join(e.terms)}"
        for path, e in zip(write_frames(folder, embryos), embryos, strict=True)
    ]
    (folder / "labels.csv").write_text("\n".join(["image,stage,gene,terms", *rows]))
    return folder / "labels.csv"


@pytest.mark.parametrize(
    ("kind", "user", "options"), [("staging", "stage", ["--partitions", 1]), ("anatomy", "annotate", [])]
)
def test_a_model_trained_from_a_manifest_is_used_from_its_file(run, labelled, tmp_path, kind, user, options):
    assert run("train", kind, labelled, *options, "--out", tmp_path / "model.npz")[0] == 0
    (row, *_) = json.loads(
        run(user, labelled.with_name("33.png"), "--model", tmp_path / "model.npz", "--format", "json")[1]
    )
    if kind == "staging":
        assert abs(row["stage"] - simulated()[33].stage) <= 1
    else:
        assert row["term"] == "embryonic midgut"


def test_evaluate_staging_prints_figures_and_draws_the_confusions(run, labelled, tmp_path):
    status, output, _ = run(
        "evaluate",
        "staging",
        labelled,
        "--partitions",
        1,
        "--fold",
        0,
        "--picture",
        tmp_path / "c.png",
        "--format",
        "json",
    )
    assert (status, len(json.loads(output)) > 20, Pillow.open(tmp_path / "c.png").format) == (0, True, "PNG")
