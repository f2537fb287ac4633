import numpy as np

from flyexpress.imaging.frames import Flip
from staging.simulation import simulate


def test_fifty_embryos_cover_every_stage_with_invented_genes(embryos):
    assert {each.stage for each in embryos} == set(range(3, 18))
    for gene in {each.gene for each in embryos}:
        assert gene.startswith("sim-")
        assert len({each.stage for each in embryos if each.gene == gene}) >= 5


def test_frames_are_blue_stain_on_white(embryos):
    for each in embryos:
        assert (each.frame.shape, each.frame.dtype) == ((128, 320, 3), np.uint8)
        assert (each.frame[[0, -1], [0, -1]] == 255).all()
        assert np.mean(each.frame[..., 2].astype(int) - each.frame[..., 1] > 25) > 0.01


def test_the_seed_decides_the_pictures(shipped):
    first, again, other = (next(simulate(shipped, 1, seed)).frame for seed in (5, 5, 6))
    assert (first == again).all()
    assert (first != other).any()


def test_the_real_model_sees_the_stages_that_were_painted(shipped, embryos):
    found = shipped.assess([each.frame for each in embryos])
    assert np.mean([got.stage == each.stage for got, each in zip(found, embryos, strict=True)]) >= 0.9
    assert np.mean([got.flip is Flip.NONE for got in found]) >= 0.9
