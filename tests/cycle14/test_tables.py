import gzip

import numpy as np
import pytest

from flyexpress.errors import InputError
from staging.cycle14.analysis import read_embryos
from staging.cycle14.flyex import write_flyex
from staging.cycle14.tables import write_plain

FLYEX = """\
#<Embryo name> <Cleavage cycle> <Temporal class> <Genes>
zz1 14A  3 caudal even-skipped

#Quantitative data
#<Nucleus number> <A-P coordinate> <D-V coordinate> <Fluorescence intensity: channel 1 - cad, channel 2 - eve>
0 1.50 40.25 8.00 12.50
7 60.00 55.00 90.75 3.00
"""


@pytest.mark.parametrize(
    "data",
    [FLYEX.encode(), FLYEX.replace("\n", "\r\n").encode("utf-8-sig"), gzip.compress(FLYEX.encode(), mtime=0)],
    ids=["plain", "windows", "gzip"],
)
def test_a_flyex_table_takes_its_channels_from_the_header(data):
    [embryo] = read_embryos(data, "a.txt")
    assert (embryo.name, embryo.cycle, embryo.temporal_class) == ("zz1", "14A", 3)
    assert embryo.channels == ("cad", "eve")
    assert embryo.nuclei.intensities.tolist() == [[8, 12.5], [90.75, 3]]


@pytest.mark.parametrize(
    "header", ["zz1 - caudal even-skipped", "zz1 caudal even-skipped", "zz1 - - cad eve"]
)
def test_the_cycle_may_be_left_out(header):
    [embryo] = read_embryos(FLYEX.replace("zz1 14A  3 caudal even-skipped", header).encode(), "a.txt")
    assert (embryo.cycle, embryo.channels) == ("", ("cad", "eve"))


@pytest.mark.parametrize("write", [write_flyex, write_plain])
def test_what_is_written_reads_back(write):
    [embryo] = read_embryos(write(read_embryos(FLYEX.encode(), "a.txt")[0]).encode(), "b.txt")
    assert (embryo.name, embryo.cycle, embryo.channels) == ("zz1", "14A", ("cad", "eve"))
    assert (embryo.nuclei.numbers.tolist(), embryo.nuclei.dv.tolist()) == ([0, 7], [40.25, 55])


def test_profiles_as_a_spreadsheet_saves_them():
    text = "My embryos\nEmbryo;Minutes;A-P;Eve;Remark\na;12,5;0,9;NA;dim\n;;0,1;2,5;\nb;;0,5;7;\n"
    first, second = read_embryos(text.encode(), "a.csv")
    assert (first.name, first.minutes, first.channels, second.minutes) == ("a", 12.5, ("Eve",), None)
    assert first.profiles.ap.tolist() == [10, 90]
    np.testing.assert_equal(first.profiles.intensities, [[2.5], [np.nan]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,eve\n1,2\n", "no column named ap"),
        ("ap,eve\n", "no rows"),
        ("ap,eve\n10,1\n480,2\n", "row 3: the A-P position 480 is not a percentage"),
        ("ap,eve\n10,1\n20,high\n30,1\n", 'row 3: eve "high" is not a number'),
        ("ap,eve,minutes\n10,1,5\n20,1,6\n", "row 3: embryo a has two values of minutes"),
        (FLYEX + "8 61.0 50.0 3.0\n", "row 8: .* is not a nucleus"),
    ],
)
def test_a_bad_table_is_told_its_fault(text, message):
    with pytest.raises(InputError, match=message):
        read_embryos(text.encode(), "a.csv")
