import io

import pytest

from flyexpress.anatomy.annotator import SHIPPED, Annotator
from flyexpress.errors import InputError
from staging import stager
from tests.anatomy import simulated


@pytest.fixture(scope="module")
def saved():
    file = io.BytesIO()
    simulated.annotator().save(file)
    return file.getvalue()


def test_a_model_comes_back_as_it_was_saved(tmp_path):
    before, frames = simulated.annotator(), [simulated.unseen()[35].frame]
    before.save(tmp_path / "model")
    after = Annotator.load(tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    assert (after.version, after.card, after.terms) == (before.version, before.card, before.terms)
    (one,), (other,) = (simulated.describe(model, frames, ()) for model in (before, after))
    assert other.probabilities == pytest.approx(one.probabilities, abs=1e-6)
    assert other.vector == pytest.approx(one.vector, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "value"),
    [("flyexpress.anatomy.features.THRESHOLD", 0.5), ("staging.dictionary.REGIONS", (5, 12))],
)
def test_a_model_refuses_features_that_it_was_not_trained_on(saved, monkeypatch, name, value):
    monkeypatch.setattr(name, value)
    with pytest.raises(InputError, match="on other features"):
        Annotator.load(io.BytesIO(saved))


def test_the_wrong_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"staging\.npz is damaged, or holds no anatomy model"):
        Annotator.load(stager.SHIPPED)
    with pytest.raises(InputError, match=r"gone\.npz cannot be opened"):
        Annotator.load(tmp_path / "gone.npz")


def test_the_shipped_model_is_small_and_credits_its_data():
    assert SHIPPED.stat().st_size < 8_000_000
    assert "Berkeley Drosophila Genome Project" in Annotator.load(SHIPPED).card["credit"]
