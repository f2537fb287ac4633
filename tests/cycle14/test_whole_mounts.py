import io
from dataclasses import replace

import numpy as np
import pytest
import tifffile

from benchmarks.confocal_data import crops, dice, flyex_embryos
from benchmarks.confocal_nuclei import fit
from benchmarks.confocal_rendered import recovery, silent_regions
from flyexpress.errors import InputError
from staging.cycle14.analysis import analyse, read_embryos
from staging.cycle14.background import fit_backgrounds, normalized
from staging.cycle14.model import SHIPPED, AgeModel
from staging.cycle14.nuclei import segment
from tests.cycle14.rendering import render, simulate, simulated_eve

MODEL = AgeModel.load(SHIPPED)
EMBRYO = simulate(46)


@pytest.fixture(scope="module")
def planes():
    return render(EMBRYO.nuclei, side=800, angle=200)[::-1]


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


SAVED = {
    "rgb": lambda planes: tiff(np.moveaxis(planes, 0, 2), photometric="rgb"),
    "12 bits with an offset": lambda planes: tiff(planes * np.uint16(15) + 100, photometric="minisblack"),
    "uneven light": lambda planes: tiff(
        planes + np.linspace(0, 30, 800, dtype="f4"), photometric="minisblack"
    ),
    "float": lambda planes: tiff(planes / np.float32(255), photometric="minisblack"),
    "sections": lambda planes: tiff(np.stack([planes // 3, planes]), imagej=True, metadata={"axes": "ZCYX"}),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_turned_picture_gives_the_age_of_its_nuclei(planes, form):
    found = analyse(read_embryos(SAVED[form](planes), "a.tif")[0], MODEL)
    assert (found.eve, found.reversed) == (2, True)
    assert found.age.minutes == pytest.approx(analyse(EMBRYO, MODEL).age.minutes, abs=1.5)
    assert len(found.embryo.nuclei) == pytest.approx(len(EMBRYO.nuclei), rel=0.03)


def test_saturation_and_slices_that_were_taken_for_channels_are_remarked_on(planes):
    bright = np.minimum(planes * np.uint16(3), 255).astype(np.uint8)
    notes = "; ".join(read_embryos(tiff(bright, imagej=True, metadata={"axes": "ZYX"}), "a.tif")[0].notes)
    assert "3 slices were taken for channels" in notes
    assert "is saturated" in notes
    assert read_embryos(tiff(planes, photometric="minisblack"), "a.tif")[0].notes == ()


def test_channels_are_named_as_the_file_names_them(planes):
    data = tiff(planes, ome=True, metadata={"axes": "CYX", "Channel": {"Name": ["Bcd", "Cad", "Eve"]}})
    assert read_embryos(data, "a.tif")[0].channels == ("Bcd", "Cad", "Eve")


@pytest.mark.parametrize("kind", ["imagej", "ome"])
@pytest.mark.parametrize("axes", ["TCYX", "TYX"])
def test_a_time_lapse_is_not_projected(kind, axes):
    frames = np.zeros((3, 2, 200, 200)[-len(axes) :], np.uint8)
    with pytest.raises(InputError, match=f"time-lapse of {len(frames)} time points"):
        read_embryos(tiff(frames, metadata={"axes": axes}, **{kind: True}), "a.tif")


def test_several_positions_are_not_projected():
    file = io.BytesIO()
    with tifffile.TiffWriter(file, ome=True) as writer:
        for _ in range(2):
            writer.write(np.zeros((2, 200, 200), np.uint8), metadata={"axes": "CYX"})
    with pytest.raises(InputError, match="2 positions"):
        read_embryos(file.getvalue(), "a.tif")


@pytest.mark.parametrize(
    "names", ["ChS1-T1,Ch2-T2,Ch1-T3", "EGFP,mCherry,AF647", "HyD 1,PMT 2,ChD", "anti-guinea pig,cad,bcd"]
)
def test_channels_that_name_no_gene_are_tried(names):
    assert analyse(replace(EMBRYO, channels=tuple(names.split(","))), MODEL).eve == 0


@pytest.mark.parametrize("gene", ["ftz", "Runt-488", "fushi tarazu"])
def test_another_gene_is_not_tried_and_the_reason_lists_what_was(gene):
    found = analyse(replace(EMBRYO, channels=(gene, "mCherry", "ChS1-T2")), MODEL)
    assert found.age is None
    assert "(mCherry, ChS1-T2)" in found.reason
    assert "--eve" in found.reason


def test_a_blank_a_close_up_and_a_cut_file_get_a_reason(planes):
    for pixels in (np.zeros_like(planes), planes[:, 330:470, 300:500]):
        with pytest.raises(InputError, match=r"a\.tif: no whole embryo"):
            read_embryos(tiff(pixels, photometric="minisblack"), "a.tif")
    with pytest.raises(InputError, match="damaged or cut short"):
        read_embryos(SAVED["rgb"](planes)[:100_000], "a.tif")


@pytest.mark.parametrize("seed", range(3))
def test_a_known_paraboloid_is_found_under_the_stripes(seed):
    rng, nuclei = np.random.default_rng(seed), EMBRYO.nuclei
    x, y = nuclei.ap / 50 - 1, nuclei.dv / 50 - 1
    dome = 40 - 15 * (x - rng.uniform(-0.2, 0.2)) ** 2 - 10 * (y - rng.uniform(-0.2, 0.2)) ** 2
    signal = 180 * simulated_eve(55, nuclei.ap)
    values = dome + signal * (1 - dome / 255) + rng.normal(0, 1.5, len(x))
    [fitted] = fit_backgrounds(replace(nuclei, intensities=values[:, None]))
    assert np.abs(fitted.levels - dome).mean() < 1.5
    assert np.abs(normalized(values, fitted.levels) - signal).mean() < 2.5
    assert signal[fitted.silent].mean() < 1


def test_real_tables_come_back_from_their_pictures(real_data):
    found, true, r = np.array([recovery(e, seed) for seed, e in enumerate(flyex_embryos(real_data))]).T
    assert found.mean() >= 0.98
    assert true.mean() >= 0.95
    assert r.min() >= 0.98


def test_the_silent_regions_of_real_tables_come_out_flat_and_near_zero(real_data):
    before, after, deviation = np.concatenate(list(map(silent_regions, flyex_embryos(real_data)))).T
    assert after.mean() < before.mean() / 4
    assert after.max() < 8
    assert deviation.mean() < 5


def test_real_nuclei_match_masks_that_the_threshold_never_saw(real_data):
    pairs = crops(real_data)
    threshold = fit(pairs[1::2])
    scores = [dice(segment(picture, threshold=threshold).labels > 0, mask) for picture, mask in pairs[::2]]
    assert np.mean(scores) >= 0.80
