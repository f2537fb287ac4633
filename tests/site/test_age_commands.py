import json
from dataclasses import replace

import pytest
from django.core.management import call_command
from django.urls import reverse

from flyexpress.catalog.pipeline import outdated
from staging.cycle14.analysis import read_embryos
from staging.cycle14.flyex import write_flyex
from staging.cycle14.model import AgeModel
from staging.cycle14.models import ConfocalEmbryo
from staging.cycle14.versions import AGE
from tests.cycle14.rendering import render_tiff, simulate, simulate_profile
from tests.cycle14.stored import profile_table


def timed_table(path, label, count, scale=1, span=48):
    lines = [f"embryo,{label},fold,ap,eve"]
    for number in range(count):
        minutes = 10 + span * number / count
        profiles = simulate_profile(minutes, seed=number).profiles
        points = zip(profiles.ap, profiles.intensities[:, 0], strict=True)
        lines += [f"e{number},{minutes * scale},{number % 2},{ap},{eve:.1f}" for ap, eve in points]
    path.write_text("\n".join(lines))
    return str(path)


def test_age_needs_no_database_and_goes_on_past_a_bad_file(tmp_path, capsys):
    (tmp_path / "a.tif").write_bytes(render_tiff(simulate(49), side=800))
    (tmp_path / "b.csv").write_text("nothing,here\n1,2\n")
    (tmp_path / "c.txt").write_text(write_flyex(replace(simulate(5, name="../young"), cycle="13")))
    with pytest.raises(SystemExit, match="1"):
        call_command("age", str(tmp_path), "--format", "json", "--nuclei", str(tmp_path / "out"))
    printed = capsys.readouterr()
    old, young = json.loads(printed.out)
    assert list(old)[:7] == ["file", "embryo", "minutes", "low", "high", "temporal_class", "reason"]
    assert old["low"] < 49 < old["high"]
    assert (old["temporal_class"], old["eve"]) == ("14A-T7", "channel 1")
    assert (young["minutes"], young["temporal_class"]) == (None, None)
    assert "cycle 13" in young["reason"]
    assert "no column named ap" in printed.err
    assert len(list((tmp_path / "out").iterdir())) == 4
    [written] = read_embryos((tmp_path / "out" / "a.nuclei.txt").read_bytes(), "a.txt")
    assert len(written.nuclei) == old["nuclei"]


def test_train_age_dates_embryos_through_a_standard_curve(tmp_path):
    (tmp_path / "curve.csv").write_text("furrow_um,minutes\n0,0\n30,50\n")
    table, out = timed_table(tmp_path / "t.csv", "furrow_um", 20, scale=0.5), tmp_path / "own.npz"
    call_command("train", "age", table, "--curve", str(tmp_path / "curve.csv"), "--out", str(out))
    model = AgeModel.load(out)
    assert model.card["clock"] == "The standard curve in curve.csv"
    assert model.training_minutes[0] == pytest.approx(5 * 50 / 30)


def test_train_age_asks_for_the_cycles_length_if_no_embryo_is_old(tmp_path, capsys):
    table = timed_table(tmp_path / "t.csv", "minutes", 20, span=28)
    with pytest.raises(SystemExit, match="1"):
        call_command("train", "age", table, "--out", str(tmp_path / "own.npz"))
    assert "--cycle-minutes" in capsys.readouterr().err


def test_evaluate_age_sets_the_papers_method_beside_ours(tmp_path, capsys):
    call_command("evaluate", "age", timed_table(tmp_path / "t.csv", "minutes", 40), "--format", "json")
    rows = {row["measure"]: row for row in json.loads(capsys.readouterr().out)}
    assert 0 < rows["all 40 embryos"]["value"] < 2
    assert rows["stretched 10%"]["value"] < rows["stretched 10%"]["paper"]


@pytest.mark.django_db
def test_import_takes_several_files_and_pages_show_each_embryos_own_name(tmp_path, client):
    (tmp_path / "a.csv").write_bytes(profile_table([30, 50]).replace(b"e1,", b"second-one,"))
    (tmp_path / "b.csv").write_bytes(profile_table([40]))
    call_command("import", "confocal", str(tmp_path / "a.csv"), str(tmp_path / "b.csv"), "--public")
    embryos = list(ConfocalEmbryo.objects.listed().order_by("pk"))
    assert [one.name for one in embryos] == ["a.csv", "a.csv", "b.csv"]
    assert {one.collection.name for one in embryos} == {tmp_path.name}
    for page in (reverse("confocal-embryos"), embryos[1].get_absolute_url(), f"/images/{embryos[1].pk}/"):
        assert ">second-one" in client.get(page).text


@pytest.mark.django_db
def test_train_age_learns_from_the_sites_embryos_and_ages_them_again(tmp_path):
    call_command("import", "confocal", timed_table(tmp_path / "t.csv", "minutes", 20))
    call_command("train", "age", "--activate")
    assert AGE.active().card["images"] == 20
    assert set(ConfocalEmbryo.objects.values_list("channel__minutes", flat=True)) != {None}
    assert AGE.active().version != AGE.shipped.version
    assert not outdated()
