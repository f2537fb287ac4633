import io
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.confocal_data import flyex_embryos
from flyexpress.errors import InputError
from staging.cycle14 import distortions
from staging.cycle14.analysis import analyse
from staging.cycle14.embryos import POSITIONS
from staging.cycle14.evaluation import PERTURBATIONS
from staging.cycle14.furrow import read_curve
from staging.cycle14.intervals import fit_spread, temporal_class
from staging.cycle14.kernels import fit_ridge
from staging.cycle14.model import SHIPPED, AgeModel, Method
from staging.cycle14.phases import in_range, range_starts
from staging.cycle14.training import train
from tests.cycle14.rendering import simulate, simulate_profile

MODEL = AgeModel.load(SHIPPED)


def eve(minutes):
    return simulate_profile(minutes).profiles.intensities[:, 0]


def test_the_shipped_model_is_small_and_names_its_clock():
    assert SHIPPED.stat().st_size < 10**6
    assert "Petkova" in MODEL.card["clock"]
    assert np.isfinite(MODEL.class_profiles).all()


def test_simulated_embryos_are_put_in_order_and_the_young_get_wider_intervals():
    truth = [10, 22, 30, 38, 46, 54]
    ages = [MODEL.read(eve(minutes)).age for minutes in truth]
    assert [age.minutes for age in ages] == sorted(age.minutes for age in ages)
    assert [age.minutes for age in ages] == pytest.approx(truth, abs=7)
    assert ages[0].high - ages[0].low > 1.5 * (ages[-1].high - ages[-1].low)


@pytest.mark.parametrize("perturbation", PERTURBATIONS)
@pytest.mark.parametrize("minutes", [25, 48])
def test_another_labs_measurement_gives_the_same_age(perturbation, minutes):
    reading = MODEL.read(PERTURBATIONS[perturbation](eve(minutes)))
    assert reading.age.minutes == pytest.approx(MODEL.read(eve(minutes)).age.minutes, abs=2)
    assert reading.reversed == (perturbation == "reversed")


@pytest.mark.parametrize(
    ("profile", "reason"),
    [
        (np.zeros(200), "flat"),
        (np.full(200, 80.0), "flat"),
        (np.random.default_rng(0).normal(100, 10, 200), "noise"),
        (np.where(POSITIONS < 60, eve(45), np.nan), "not measured"),
        (np.exp(-POSITIONS / 20), "not that of wild-type eve"),
        (np.exp(-(((POSITIONS - 50) / 7) ** 2)), "not that of wild-type eve"),
        (
            distortions.without_stripes(eve(50), distortions.stripes_of(eve(50)), 2),
            "not that of wild-type eve",
        ),
    ],
)
def test_what_is_not_eve_gets_a_reason(profile, reason):
    reading = MODEL.read(profile)
    assert reading.age is None
    assert reason in reading.reason


@pytest.mark.parametrize(
    ("embryo", "reason"),
    [
        (simulate(5, nuclei=1200), "too sparse"),
        (replace(simulate_profile(45), cycle="14B"), "cycle 14B"),
        (replace(simulate_profile(45), genotype="Kr[1]"), "not wild type"),
        (replace(simulate_profile(45), channels=("ftz", "cad", "bcd")), "named eve"),
    ],
)
def test_other_cycles_genotypes_and_genes_get_a_reason(embryo, reason):
    found = analyse(embryo, MODEL)
    assert found.age is None
    assert reason in found.reason


def test_labels_as_labs_write_them_get_an_age_and_a_young_bare_profile_a_caution():
    young = replace(simulate_profile(8), cycle="", genotype="wild-type (OreR)")
    for cycle, cautioned in (("", True), ("nuclear cycle 14", False)):
        found = analyse(replace(young, cycle=cycle), MODEL)
        assert found.age.minutes < 20
        assert any("cycle 13" in note for note in found.embryo.notes) == cautioned


def test_no_real_embryo_of_cycle_13_gets_an_age_even_without_its_cycle(real_data):
    reasons = [analyse(replace(embryo, cycle=""), MODEL).reason for embryo in flyex_embryos(real_data)]
    assert ["too sparse" in reason for reason in reasons] == [True] * 9


def test_a_model_learns_its_own_clock_from_embryos_that_lie_either_way_round():
    embryos = [replace(simulate_profile(3 * n, seed=n), minutes=1.5 * n) for n in range(20)]
    embryos[::3] = [embryo.reversed() for embryo in embryos[::3]]
    file = io.BytesIO()
    train(embryos, data="simulated", credit="", clock="twice as fast").save(file)
    model = AgeModel.load(file)
    assert model.cycle_minutes == 30
    assert model.read(eve(40)).age.minutes == pytest.approx(20, abs=1)
    assert not model.read(eve(40)).reversed
    assert model.read(eve(40), Method.PAPER).age.minutes == pytest.approx(20, abs=3)


def test_left_out_predictions_are_those_of_a_fit_without_the_group():
    rng, groups = np.random.default_rng(0), np.arange(30) // 3
    features, targets = rng.normal(size=(30, 4)).astype(np.float16).astype(float), rng.normal(size=30)
    settings = {"offset": 0.5, "reaches": [2], "penalties": [0.1]}
    _, left_out = fit_ridge(features, targets, groups, **settings)
    without, _ = fit_ridge(features[3:], targets[3:], groups[3:], **settings)
    assert left_out[:3] == pytest.approx([without.predict(row) for row in features[:3]], abs=1e-4)


def test_no_other_range_of_phases_has_a_smaller_largest_difference():
    angles = np.angle(np.exp(1j * np.random.default_rng(0).normal(3, 1, (25, 12))))
    tried = [np.ptp((angles - start) % (2 * np.pi), axis=0) for start in np.linspace(0, 2 * np.pi, 500)]
    assert np.ptp(in_range(angles, range_starts(angles)), axis=0) == pytest.approx(np.min(tried, axis=0))


def test_intervals_cover_95_percent_of_new_embryos():
    rng = np.random.default_rng(0)
    predicted = rng.uniform(15, 45, 4000)
    minutes = predicted + rng.laplace(0, 3 * np.exp(-predicted / 40))
    spread = fit_spread(predicted[:2000], minutes[:2000])
    ages = [spread.age(value, 60) for value in predicted[2000:]]
    covered = [age.low <= true <= age.high for age, true in zip(ages, minutes[2000:], strict=True)]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)
    assert [temporal_class(value, 60) for value in (0, 7.4, 7.5, 59, 60)] == [1, 1, 2, 8, 8]


def test_a_standard_curve_dates_an_embryo_but_is_not_extrapolated():
    curve = read_curve(b"Furrow depth;Minutes\n2;10\n10;40\n30;55\n", "curve.csv")
    assert curve.date(replace(simulate_profile(0), furrow_um=6)).minutes == 25
    with pytest.raises(InputError, match="off the standard curve"):
        curve.date(replace(simulate_profile(0), furrow_um=40))
