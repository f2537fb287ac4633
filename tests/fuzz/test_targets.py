"""The fuzzer's targets stay runnable, and what it has found stays mended."""

import io
import struct
import time

import pytest

from flyexpress.catalog.importers.sources import zip_members
from flyexpress.catalog.stages import parse_stage
from flyexpress.errors import InputError
from tests.bombs import zipped
from tests.fuzz.targets import TARGETS

ZIP = zipped({"é.png": "x"})
LISTING, END = ZIP.index(b"PK\1\2"), ZIP.index(b"PK\5\6")


def changed(data, at, new):
    return data[:at] + new + data[at + len(new) :]


@pytest.mark.django_db
@pytest.mark.parametrize("name", TARGETS)
def test_a_target_gets_through_its_first_seed(name):
    attempt, seeds = TARGETS[name]
    assert attempt(seeds[0])


@pytest.mark.parametrize(
    "data",
    [
        changed(ZIP, LISTING + 6, b"\xff"),
        changed(ZIP, LISTING + 46, b"\xff"),
        changed(ZIP, 30, b"\xff"),
        changed(ZIP, END + 16, struct.pack("<L", 9999)),
    ],
    ids=["a future version", "a listed name not in UTF-8", "a stored name not in UTF-8", "an offset below 0"],
)
def test_a_damaged_zip_is_refused(data):
    with pytest.raises(InputError, match=r"Make (it|the zip) again"):
        [read() for read in zip_members(io.BytesIO(data), "a.zip").values()]


def test_a_zip_member_with_no_name_is_passed_over():
    assert zip_members(io.BytesIO(changed(ZIP, LISTING + 46, b"\0\0")), "a.zip") == {}


def test_a_long_run_of_spaces_is_no_burden():
    began = time.process_time()
    with pytest.raises(InputError):
        parse_stage("1" + " " * 300_000 + "x")
    assert time.process_time() - began < 5  # when it grew with the square, it took minutes
