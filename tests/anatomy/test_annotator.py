import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks.anatomy_data import examples
from flyexpress.anatomy import annotator
from flyexpress.anatomy.annotator import SHIPPED, VECTOR_SIZE, Annotator
from flyexpress.anatomy.labels import term_matrix
from flyexpress.anatomy.measures import auc, mean
from flyexpress.catalog.stages import View
from flyexpress.imaging.frames import to_grey
from flyexpress.imaging.stain import Expression, extract_stain
from tests.anatomy import simulated
from tests.anatomy.simulated import describe
from tests.imaging.scenes import drawn_frame


@pytest.fixture(scope="module")
def shipped():
    return Annotator.load(SHIPPED)


def chances(model, frame, stages):
    return dict(zip(model.terms, describe(model, [frame], stages)[0].probabilities, strict=True))


def at_stage_14(term):
    return next(each.frame for each in simulated.unseen() if each.stage == 14 and term in each.terms)


@pytest.mark.parametrize("stages", [(14,), (12, 13), ()])
def test_the_shipped_model_tells_a_painted_gut_from_a_painted_nerve_cord(shipped, stages):
    gut, cord = (
        chances(shipped, at_stage_14(term), stages) for term in ("embryonic midgut", "embryonic brain")
    )
    assert gut["embryonic midgut"] > 2 * cord["embryonic midgut"]
    assert cord["ventral nerve cord"] > 2 * gut["ventral nerve cord"]


def test_a_term_is_offered_only_at_stages_where_it_exists(shipped):
    frame, names = drawn_frame(), ("cellular blastoderm", "anterior midgut primordium", "embryonic midgut")
    offered = {
        stages: [chances(shipped, frame, stages)[name] > 0 for name in names]
        for stages in [(3,), (5,), (12,), (12, 13), (17,)]
    }
    assert offered == {
        (3,): [False, False, False],
        (5,): [True, False, False],
        (12,): [False, True, False],
        (12, 13): [False, True, True],
        (17,): [False, False, True],
    }


def test_the_vector_ignores_the_stages(shipped):
    early, late = (describe(shipped, [drawn_frame()], stages)[0].vector for stages in ((4,), (16,)))
    assert early.tolist() == late.tolist()


@pytest.mark.parametrize(
    "frame",
    [drawn_frame(stain=0), np.full((32, 80), 255, np.uint8), np.full((1, 1, 3), 255, np.uint8)],
    ids=["unstained", "white", "one pixel"],
)
def test_a_frame_without_stain_gets_no_terms_and_still_a_unit_vector(shipped, frame):
    (found,) = describe(shipped, [frame], ())
    assert not found.probabilities.any()
    assert (found.vector.dtype, found.vector.shape) == (np.float32, (VECTOR_SIZE,))
    assert np.linalg.norm(found.vector) == pytest.approx(1)


def test_a_frame_is_described_alike_in_any_batch_and_thread(shipped, monkeypatch):
    monkeypatch.setattr(annotator, "BATCH", 7)
    frames = [each.frame for each in simulated.unseen()[::3]]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda frame: describe(shipped, [frame], ())[0], frames))
    for one, other in zip(alone, describe(shipped, frames, ()), strict=True):
        assert one.probabilities == pytest.approx(other.probabilities, abs=1e-4)
        assert one.vector == pytest.approx(other.vector, abs=1e-4)
    assert describe(shipped, [], ()) == []


def test_arguments_that_do_not_fit_are_refused(shipped):
    with pytest.raises(ValueError, match="0 stains and 1 stages for 1 frames"):
        shipped.describe([drawn_frame()], [], [()])
    with pytest.raises(ValueError, match="stage 18"):
        describe(shipped, [drawn_frame()], (18,))


def test_prediction_imports_neither_django_nor_scikit_learn():
    check = "import sys, flyexpress.anatomy.annotator; print({'django', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


def test_real_colour_frames_get_their_terms_and_are_found_by_their_grey_copies(shipped, real_data):
    colour = examples(real_data / "embryos" / "colour.csv")
    colour = [each for each in colour if extract_stain(each.frame).expression is Expression.PATTERNED]
    found = [describe(shipped, [each.frame], tuple(each.stage_range.stages))[0] for each in colour]
    aucs = [
        auc(truth[own.probabilities > 0], own.probabilities[own.probabilities > 0])
        for each, own, truth in zip(colour, found, term_matrix(colour, shipped.terms), strict=True)
        if each.view is View.LATERAL
    ]
    assert mean(aucs) > 0.8
    copies = describe(shipped, [to_grey(each.frame) for each in colour], ())
    similarities = np.array([each.vector for each in copies]) @ np.array([each.vector for each in found]).T
    assert np.mean(similarities.argmax(axis=1) == np.arange(len(colour))) > 0.9
