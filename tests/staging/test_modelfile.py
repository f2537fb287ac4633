import json
from dataclasses import dataclass
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flyexpress.errors import InputError
from staging import modelfile


@dataclass(frozen=True)
class Inner:
    weights: np.ndarray


@dataclass(frozen=True)
class Outer:
    width: int
    inner: Inner


FILE = modelfile.ModelFile("staging", 1, Outer)
RECORD = Outer(80, Inner(np.arange(50, dtype=np.int8)))


def saved():
    file = BytesIO()
    FILE.write(file, RECORD, {"credit": "Müller"})
    return file.getvalue()


def rewritten(**changes):
    file = BytesIO()
    np.savez(file, **{**np.load(BytesIO(saved())), **changes})
    return file


def test_a_record_and_its_card_come_back(tmp_path):
    FILE.write(tmp_path / "model", RECORD, {"credit": "Müller"})
    record, card = FILE.read(tmp_path / "model")
    assert (record.width, record.inner.weights.tolist(), card) == (80, list(range(50)), {"credit": "Müller"})
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@given(st.data())
def test_a_damaged_file_is_refused_or_still_right(data):
    content = bytearray(saved())
    place = data.draw(st.integers(0, len(content) - 1))
    with pytest.raises(InputError, match="damaged"):
        FILE.read(BytesIO(content[:place]))
    content[place] ^= data.draw(st.integers(1, 255))
    try:
        record, _ = FILE.read(BytesIO(content))
    except InputError:
        return
    assert record.inner.weights.tolist() == list(range(50))  # the byte was a date, say


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"inner.weights": np.zeros(50, np.int8)}, "do not match its checksum"),
        ({"inner.weights": np.array([{}], object)}, "damaged"),
        ({"header": json.dumps({"kind": "something else"})}, "holds no staging model"),
        ({"header": json.dumps({"kind": "flyexpress staging model", "format": 2})}, "format 2.*Upgrade"),
    ],
)
def test_an_edited_pickled_foreign_or_newer_file_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        FILE.read(rewritten(**changes))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.npz cannot be opened"):
        FILE.read(tmp_path / "absent.npz")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "model.npz").write_bytes(b"old")
    with pytest.raises(TypeError):
        FILE.write(path, RECORD, {"not json": object()})
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]
