from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from search.blobs import BLOB_FIELDS, blob_similarity, fit_blobs
from tests.search.test_wavelet_profiles import COLUMNS, ROWS, random_stain, spot, stain_of

both_variants = pytest.mark.parametrize("weighted", [False, True])


def column(blobs, name):
    return blobs[:, BLOB_FIELDS.index(name)]


def densities(blobs, points):
    """(blobs, points), each scaled by its blob's share of the stain."""
    shares = column(blobs, "area") * column(blobs, "intensity")
    return np.array(
        [
            share * multivariate_normal((x, y), [[xx, xy], [xy, yy]]).pdf(points)
            for share, (x, y, xx, xy, yy, *_) in zip(shares / shares.sum(), blobs, strict=True)
        ]
    )


def frame_points(mask):
    return 4 * np.column_stack([COLUMNS[mask], ROWS[mask]])


@both_variants
@pytest.mark.parametrize("centres", [[(20, 10)], [(10, 8), (40, 24), (70, 12)]])
def test_each_spot_is_one_blob_in_frame_pixels(weighted, centres):
    discs = [spot(*centre) > 0.6 for centre in centres]
    (blobs,) = fit_blobs([stain_of(0.8 * sum(discs))], weighted=weighted)
    assert (blobs.shape, blobs.dtype) == ((len(centres), len(BLOB_FIELDS)), np.float32)
    for blob, centre, disc in zip(blobs[np.argsort(column(blobs, "x"))], centres, discs, strict=True):
        variance = frame_points(disc)[:, 0].var() + 16 / 6
        expected = [*np.multiply(centre, 4), variance, 0, variance, 16 * disc.sum(), 0.8]
        assert blob == pytest.approx(expected, abs=0.05)


def test_intensity_parts_a_region_before_place_does():
    core, halo = spot(40, 16) > 0.6, spot(40, 16) > 0.1
    (blobs,) = fit_blobs([stain_of(0.1 + 0.3 * halo + 0.6 * core)])
    strong = column(blobs, "intensity") > 0.7
    assert column(blobs[strong], "area").sum() == pytest.approx(16 * core.sum())
    assert column(blobs[~strong], "area").sum() == pytest.approx(16 * (halo & ~core).sum())
    assert column(blobs[~strong], "intensity") == pytest.approx(0.4, abs=0.005)


def test_weighted_blobs_keep_the_amount_and_centre_of_the_stain():
    stain = random_stain(5)
    (blobs,) = fit_blobs([stain], weighted=True)
    intensities = stain.graded[stain.masks[0]] / 255
    amounts = column(blobs, "area") * column(blobs, "intensity")
    assert amounts.sum() == pytest.approx(16 * intensities.sum(), rel=1e-4)
    centre = np.average(frame_points(stain.masks[0]), 0, intensities)
    assert np.average(blobs[:, :2], 0, amounts) == pytest.approx(centre, abs=0.01)
    assert (np.diff(amounts) <= 0).all()


@both_variants
def test_a_lower_threshold_takes_in_a_faint_spot(weighted):
    intensity = (spot(20, 16) > 0.6) + 0.2 * (spot(60, 16) > 0.6)
    normal, low = fit_blobs([stain_of(intensity), stain_of(intensity, (0.15, 0.3, 0.4))], weighted=weighted)
    assert column(normal, "x") == pytest.approx([80], abs=0.01)
    assert column(low, "x") == pytest.approx([80, 240], abs=0.01)


@both_variants
@pytest.mark.parametrize("first", [20, 21])
def test_seven_stripes_are_told_apart(weighted, first):
    centres = first + 1.5 + 6 * np.arange(7)
    stripes = sum(abs(COLUMNS - centre) < 1.5 for centre in centres) * (abs(ROWS - 16) < 13)
    (blobs,) = fit_blobs([stain_of(stripes)], weighted=weighted)
    assert set(np.rint(column(blobs, "x"))) == set(4 * centres)


def test_the_likelihood_is_close_to_scikit_learns():
    gaps = []
    for seed in range(10):
        mask = random_stain(seed).masks[0]
        (blobs,) = fit_blobs([stain_of(mask)])
        points = frame_points(mask)
        reference = GaussianMixture(len(blobs), random_state=0).fit(points).score(points)
        gaps.append(reference - np.log(densities(blobs, points).sum(axis=0)).mean())
    assert np.mean(gaps) < 0.02


@both_variants
def test_unstained_and_tiny_patterns_have_no_blobs(weighted):
    speck = (ROWS < 1) & (COLUMNS < 5)
    stains = [stain_of(0), stain_of(speck), stain_of(0.1)]
    assert [blobs.shape for blobs in fit_blobs(stains, weighted=weighted)] == [(0, len(BLOB_FIELDS))] * 3
    assert fit_blobs([], weighted=weighted) == []


@both_variants
@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=8)
@given(st.integers(0, 2**32))
def test_awkward_patterns_give_proper_gaussians(weighted, seed):
    rng = np.random.default_rng(seed)
    noise, place = rng.random((32, 80)), rng.integers(32) + 0.5
    lines = [place == ROWS, place == COLUMNS, place == COLUMNS - ROWS + 0.5]
    corners = (abs(ROWS - 16) > 15) & (abs(COLUMNS - 40) > 38)
    outlier = (spot(76, 28) > 0.3) | (ROWS + COLUMNS == 1)
    intensities = [
        1,
        noise,
        noise**8,
        noise * (noise > 0.99),
        corners,
        outlier,
        *lines,
        *(lines * noise + 0.2),
    ]
    for blobs in fit_blobs([stain_of(each) for each in intensities], weighted=weighted):
        x, y, xx, xy, yy, area, intensity = blobs.T
        assert 1 <= len(blobs) <= 24
        assert ((x > 0) & (x < 320) & (y > 0) & (y < 128)).all()
        assert ((xx > 0) & (xx * yy > xy**2) & (area > 0) & (intensity > 0) & (intensity <= 1)).all()
        assert blob_similarity(blobs, [blobs]).tolist() == [1]


@both_variants
def test_blobs_are_the_same_alone_in_any_batch_and_in_threads(weighted):
    stains = [random_stain(seed, spots=seed % 9) for seed in range(40)]
    with ThreadPoolExecutor(2) as threads:
        alone = list(threads.map(lambda stain: fit_blobs([stain], weighted=weighted)[0], stains))
    together, backwards = (fit_blobs(batch, weighted=weighted) for batch in (stains, stains[::-1]))
    for one, *others in zip(alone, together, backwards[::-1], strict=True):
        assert all(np.array_equal(one, other) for other in others)


@pytest.fixture(scope="module")
def blob_sets():
    return fit_blobs([random_stain(seed, spots=1 + seed % 5) for seed in range(12)], weighted=True)


def test_similarity_equals_the_best_overlaps_integrated_on_a_grid(blob_sets):
    grid = np.mgrid[-100:420:2, -100:228:2].reshape(2, -1).T
    query, *roots = (2 * np.sqrt(densities(blobs, grid)) for blobs in blob_sets[3:8])
    expected = []
    for root in roots:
        overlaps = query @ root.T
        found = np.minimum(overlaps.max(axis=1), (query**2).sum(axis=1)).sum()
        explained = np.minimum(overlaps.max(axis=0), (root**2).sum(axis=1)).sum()
        expected.append(np.sqrt(found * explained))
    assert max(expected) > 0.1
    assert blob_similarity(blob_sets[3], blob_sets[4:8]) == pytest.approx(expected, abs=1e-4)


def test_similarity_is_symmetric_and_greatest_for_the_same_blobs(blob_sets):
    table = np.array([blob_similarity(blobs, blob_sets) for blobs in blob_sets])
    np.testing.assert_allclose(table, table.T, atol=2e-5)
    assert (table.diagonal() == 1).all()
    assert 0 <= table.min() <= table[np.triu_indices(len(table), 1)].max() < 0.95


def test_similarity_falls_as_a_pattern_moves_away():
    query, *moved = fit_blobs([stain_of(spot(x, 16)) for x in (20, 21, 24, 28, 60)], weighted=True)
    similarities = blob_similarity(query, moved)
    assert (np.diff(similarities) < 0).all()
    assert similarities[0] > 0.8
    assert similarities[-1] < 0.001


def test_an_empty_set_matches_nothing_and_disturbs_no_other(blob_sets):
    query, other, (empty,) = blob_sets[3], blob_sets[4], fit_blobs([stain_of(0)])
    expected = [0, blob_similarity(query, [other])[0], 0, 0, 1, 0]
    assert blob_similarity(query, [empty, other, empty, empty, query, empty]) == pytest.approx(expected)
    assert blob_similarity(empty, [query, empty]).tolist() == [0, 0]
    assert blob_similarity(query, []).shape == (0,)
