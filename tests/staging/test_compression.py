import numpy as np

from staging.compression import compress
from staging.features import FEATURES
from staging.pool import DensePool


def test_a_pool_of_low_rank_survives_compression_on_new_images():
    random = np.random.default_rng(0)
    weights = random.normal(size=(2 * 7 * 15, 10)) @ random.normal(0, 0.01, (10, FEATURES))
    pool = DensePool(
        centre=random.normal(size=FEATURES).astype(np.float32),
        scale=random.uniform(1, 2, FEATURES).astype(np.float32),
        weights=weights.reshape(2, 7, 15, -1).astype(np.float16),
        intercepts=random.normal(size=(2, 7, 15)).astype(np.float32),
    )
    seen, unseen = random.normal(size=(2, 30, 24, 16, 40)).astype(np.float32)
    expected = (
        (unseen.reshape(30, -1) - pool.centre) / pool.scale @ weights.T + pool.intercepts.ravel()
    ).reshape(30, 14, 15)

    def error(rank):
        found = compress(pool, np.ones(14, np.float32), seen, rank).decide(unseen)
        return np.linalg.norm(found - expected) / np.linalg.norm(expected)

    assert error(10) < 0.02 < 0.2 < error(5)
