import io
import subprocess
import sys
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.decomposition import PCA

from flyexpress.catalog.stages import StageRange
from flyexpress.errors import InputError
from search.eigen import EIGEN_SIZE, KEYS, POOLED_IMAGES, SHIPPED, EigenBases, Parameters, fit
from tests.search.test_wavelet_profiles import random_stain, stain_of

# More than a block, a few more than the least, too few, and some with no range.
RANGES = [StageRange.R4_6] * 300 + [StageRange.R13_16] * 140 + [StageRange.R7_8] * 100 + [None] * 20


def frame_of(stain):
    return 230 - stain.graded // 2


def samples_of(stains, ranges):
    return ((frame_of(stain), stain, each) for stain, each in zip(stains, ranges, strict=True))


def halved(pixels):
    """(n, 32, 80) at unit length, then as sums of 2×2 blocks that keep inner products."""
    pixels = np.array(pixels, float)
    pixels /= np.linalg.norm(pixels, axis=(1, 2), keepdims=True)
    return pixels.reshape(-1, 16, 2, 40, 2).sum(axis=(2, 4)).reshape(-1, 640) / 2


def without(direction, vectors):
    return vectors - np.outer(vectors @ direction, direction) / (direction @ direction)


def saved(bases):
    file = io.BytesIO()
    bases.save(file)
    return file.getvalue()


@pytest.fixture(scope="module")
def stains():
    return [random_stain(seed) for seed in range(len(RANGES))]


@pytest.fixture(scope="module")
def bases(stains):
    unstained = [stain_of(0)] * 3
    return fit(samples_of(stains + unstained, RANGES + [None] * 3), data="Drawn spots", credit="The tests")


@pytest.mark.parametrize("kind", ["pattern", "image"])
def test_the_shared_basis_is_the_mean_and_scikit_learns_components(bases, stains, kind):
    pixels = [stain.graded for stain in stains]
    if kind == "image":
        pixels = [255 - frame_of(stain) for stain in stains + [stain_of(0)] * 3]
    vectors = halved(pixels)
    mean = vectors.mean(axis=0)
    components = PCA(EIGEN_SIZE - 1, svd_solver="full").fit(without(mean, vectors)).components_
    basis = getattr(bases.parameters, f"{kind}_bases")[KEYS.index("")]
    np.testing.assert_allclose(basis, [mean / np.linalg.norm(mean), *components], atol=5e-4)


def test_a_range_has_its_own_basis_drawn_towards_that_of_all(bases, stains):
    vectors = halved([stain.graded for stain in stains])
    own = np.array([each == "13-16" for each in RANGES])
    weights = own + POOLED_IMAGES / len(vectors)
    scaled = without(vectors[own].mean(axis=0), vectors) * np.sqrt(weights)[:, None]
    components = np.linalg.svd(scaled, full_matrices=False).Vh[: EIGEN_SIZE - 1]
    basis = bases.parameters.pattern_bases[KEYS.index("13-16")]
    np.testing.assert_allclose(abs((basis[1:] * components).sum(axis=1)), 1, atol=1e-3)


def test_a_range_with_too_few_images_takes_the_shared_basis(bases):
    for arrays in (bases.parameters.pattern_bases, bases.parameters.image_bases):
        own = [key for key, basis in zip(KEYS, arrays, strict=True) if (basis != arrays[-1]).any()]
        assert own == ["4-6", "13-16"]


@given(st.integers(1000, 2**32), st.sampled_from(KEYS))
def test_an_inner_product_is_the_cosine_with_the_reconstruction(bases, seed, key):
    query, stored = random_stain(seed), random_stain(seed + 1)
    (profile,) = bases.pattern_profiles([stored], [key]).astype(np.float16)
    pictures = bases.parameters.pattern_bases[KEYS.index(key)].astype(float).reshape(-1, 16, 40)
    design = pictures.repeat(2, axis=1).repeat(2, axis=2).reshape(EIGEN_SIZE, -1)
    rebuilt = np.linalg.solve(design @ design.T, design @ stored.graded.ravel()) @ design
    cosine = rebuilt @ query.graded.ravel() / np.linalg.norm(rebuilt) / np.linalg.norm(query.graded)
    assert profile @ bases.query_vectors(query)[key] == pytest.approx(cosine, abs=1e-3)


def test_a_pattern_finds_itself_first_across_ranges(bases, stains):
    keys = [each or "" for each in RANGES]
    profiles = bases.pattern_profiles(stains, keys).astype(np.float16)
    for index in range(0, len(stains), 20):
        vectors = bases.query_vectors(stains[index])
        assert np.argmax((profiles * [vectors[key] for key in keys]).sum(axis=1)) == index


def test_no_pattern_gives_zeros_and_no_stains_no_rows(bases, stains):
    profiles = bases.pattern_profiles([stain_of(0), stains[0]], ["4-6", ""])
    assert profiles.dtype == np.float32
    assert np.linalg.norm(profiles, axis=1) == pytest.approx([0, 1])
    assert not np.any(list(bases.query_vectors(stain_of(0)).values()))
    assert bases.pattern_profiles([], []).shape == bases.image_profiles([], []).shape == (0, EIGEN_SIZE)


def test_a_large_colour_frame_has_the_profile_of_its_small_grey_copy(bases, stains):
    small, other = frame_of(stains[0]), frame_of(stains[1])
    large = np.asarray(Image.fromarray(small).resize((320, 128)).convert("RGB"))
    query, same, different = bases.image_profiles([large, small, other], ["4-6"] * 3)
    assert query @ same > 0.9999 > 0.98 > query @ different


def test_the_card_counts_images_and_the_variance_kept(bases, stains):
    vectors, keys = halved([stain.graded for stain in stains]), np.array([each or "" for each in RANGES])
    lost = spread = 0
    for key in set(keys):
        own, basis = vectors[keys == key], bases.parameters.pattern_bases[KEYS.index(key)]
        lost += ((own - own @ basis.T @ basis) ** 2).sum()
        spread += ((own - own.mean(axis=0)) ** 2).sum()
    assert (bases.card["images"], bases.card["size"], bases.card["credit"]) == (563, [80, 32], "The tests")
    kept = float(bases.card["figures"]["Variance of the training patterns kept"].rstrip("%"))
    assert kept == pytest.approx(100 * (1 - lost / spread), abs=0.06)


@pytest.mark.parametrize(("different", "copies"), [(0, 1), (127, 1), (20, 10)])
def test_too_few_different_images_are_refused(stains, different, copies):
    chosen = stains[:different] * copies
    with pytest.raises(InputError, match=f"at least 128 different images, and there are {different}"):
        fit(samples_of(chosen, [None] * len(chosen)), data="", credit="")


def test_unstained_images_do_not_count_as_patterns(stains):
    with pytest.raises(InputError, match="different stained images, and there are 0"):
        fit(((frame_of(stain), stain_of(0), None) for stain in stains[:200]), data="", credit="")


def test_a_training_pattern_is_rebuilt_little_better_than_an_unseen_one(bases, stains):
    def lost(some):
        return np.mean([1 - np.linalg.norm(bases.query_vectors(stain)["13-16"]) ** 2 for stain in some])

    unseen = [random_stain(seed) for seed in range(1000, 1140)]
    assert lost(stains[300:440]) > 0.6 * lost(unseen)


def test_fitting_holds_on_to_no_sample(stains):
    def samples():
        frames = []
        for stain in stains[:140]:
            assert sum(frame() is not None for frame in frames) <= 1
            frames.append(weakref.ref(frame := frame_of(stain)))
            yield frame, stain, None

    assert fit(samples(), data="", credit="").card["images"] == 140


def test_bases_survive_a_file(bases, stains, tmp_path):
    bases.save(tmp_path / "eigen.npz")
    loaded = EigenBases.load(tmp_path / "eigen.npz")
    assert (loaded.version, loaded.card) == (bases.version, bases.card)
    assert np.array_equal(loaded.query_vectors(stains[0])["4-6"], bases.query_vectors(stains[0])["4-6"])
    assert loaded.version != EigenBases.load(SHIPPED).version
    assert len(loaded.version) <= 16


def test_a_damaged_or_foreign_file_is_refused(bases, tmp_path):
    whole, small, foreign = saved(bases), np.zeros((7, 3, 640), np.float16), io.BytesIO()
    np.savez(foreign, weights=small)
    spoilt = whole[:50_000] + bytes(64) + whole[50_064:]
    misshapen = saved(EigenBases(Parameters(small, small), {}))
    for data in (b"", b"text", whole[:-1000], spoilt, foreign.getvalue(), misshapen):
        (tmp_path / "mine.npz").write_bytes(data)
        with pytest.raises(InputError, match=r"^mine\.npz is damaged.*flyexpress train eigen"):
            EigenBases.load(tmp_path / "mine.npz")
    with pytest.raises(InputError, match=r"^the file is damaged"):
        EigenBases.load(io.BytesIO(b"text"))
    with pytest.raises(InputError, match=r"absent\.npz cannot be opened"):
        EigenBases.load(tmp_path / "absent.npz")


def test_the_shipped_bases_are_orthonormal_small_and_credited():
    shipped = EigenBases.load(SHIPPED)
    for basis in np.concatenate([shipped.parameters.image_bases, shipped.parameters.pattern_bases]):
        np.testing.assert_allclose(basis.astype(float) @ basis.T, np.eye(EIGEN_SIZE), atol=1e-3)
    assert SHIPPED.stat().st_size < 3e6
    assert all(name in shipped.card["credit"] for name in ("BDGP", "FlyExpress"))


def test_the_profile_modules_import_nothing_heavy():
    code = "import sys, search.eigen, search.profile_pictures; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "search.blobs" in modules.split()
    assert not {"django", "celery", "scipy", "sklearn"} & set(modules.split())
