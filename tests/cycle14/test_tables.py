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


def test_a_flyex_table_may_have_been_through_a_spreadsheet():
    [embryo] = read_embryos(FLYEX.replace(" ", "\t").encode(), "a.txt")
    assert (embryo.name, embryo.channels, embryo.nuclei.ap.tolist()) == ("zz1", ("cad", "eve"), [1.5, 60])


def test_a_statistic_or_a_frame_is_no_age_and_a_cycle_no_stain():
    text = "ap_pct,dv_pct,eve,Min,time,age,stage,nc\n10,40,5,2,1,3,5,13\n60,55,9,4,1,3,5,13\n"
    [embryo] = read_embryos(text.encode(), "a.csv")
    assert (embryo.channels, embryo.minutes, embryo.cycle) == (("eve",), None, "13")
    assert embryo.nuclei.dv.tolist() == [40, 55]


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


AP = range(0, 101, 4)


def table(header, rows, between=","):
    return "\n".join([header, *(between.join(map(str, row)) for row in rows)]).encode()


@pytest.mark.parametrize("column", ["sample", "ID", "File name", "image", "Label"])
@pytest.mark.parametrize("order", [list, lambda rows: sorted(rows, key=lambda row: row[1])])
def test_other_columns_name_embryos(column, order):
    rows = order([(number, ap, 10 * number) for number in (1, 2) for ap in AP])
    embryos = read_embryos(table(f"{column},ap,eve", rows), "a.csv")
    assert [(one.name, one.channels) for one in embryos] == [("1", ("eve",)), ("2", ("eve",))]
    assert embryos[1].profiles.intensities.tolist() == [[20]] * len(AP)


def test_an_id_for_each_nucleus_names_no_embryo_and_no_channel():
    rows = [(at, file, ap, 50 + at % 5, 7) for file in "pq" for at, ap in enumerate(AP)]
    embryos = read_embryos(table("id,file,ap,dv,eve", rows), "a.csv")
    assert [(one.name, len(one.nuclei), one.channels) for one in embryos] == [(n, 26, ("eve",)) for n in "pq"]
    with pytest.raises(InputError, match="nuclei of a repeat"):
        read_embryos(table("nucleus,dish,ap,dv,eve", rows), "a.csv")


@pytest.mark.parametrize("second", [AP, AP[::-1], range(1, 100, 3)])
def test_a_profile_that_runs_twice_is_refused_with_the_likely_column(second):
    rows = [("ok", "p", ap, 1) for ap in AP] + [("ok", "q", ap, 2) for ap in second]
    with pytest.raises(InputError, match=r"more than once\. If the column `dish`"):
        read_embryos(table("remark,dish,ap,eve", rows), "a.csv")
    with pytest.raises(InputError, match=r"more than once\. Give each"):
        read_embryos(table("ap,eve", [row[2:] for row in rows]), "a.csv")


@pytest.mark.parametrize("seed", range(5))
def test_the_rows_of_one_profile_may_come_in_any_order(seed):
    rows = [(ap, ap) for ap in np.random.default_rng(seed).permutation(101)]
    [embryo] = read_embryos(table("ap,eve", rows), "a.csv")
    assert embryo.profiles.intensities[:, 0].tolist() == list(range(101))


def test_statistics_and_geometry_are_no_channels_unless_named():
    data = table("ap,SD,eve,n,eve_sem,Area,x,hb", [(ap, 1, 2, 3, 4, 5, 6, 7) for ap in AP])
    [embryo] = read_embryos(data, "a.csv")
    assert (embryo.channels, embryo.profiles.intensities[0].tolist()) == (("eve", "hb"), [2, 7])
    assert "SD, n, eve_sem, Area, x" in embryo.notes[0]
    [embryo] = read_embryos(data, "a.csv", channels=["sd", "eve", "hb"])
    assert embryo.profiles.intensities[0].tolist() == [1, 2, 7]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("eve_1,eve_2,eve_3,eve_4", [[1], [2], [3], [4]]),
        ("eve,eve.1,eve.2,eve.3", [[1], [2], [3], [4]]),
        ("eve,eve,eve,eve", [[1], [2], [3], [4]]),
        ("Embryo 1,Embryo 2,Embryo 3,mean", [[1], [2], [3]]),
        ("e1_eve,e1_hb,e2_eve,e2_hb", [[1, 2], [3, 4]]),
        ("eve_1,hb_2,kr_3,gt_4", [[1, 2, 3, 4]]),
        ("eve,hb_1,hb_2,hb_3", [[1, 2, 3, 4]]),
        ("ch_1,ch_2,ch_3,ch_4", [[1, 2, 3, 4]]),
        ("Ilp2,Ilp3,Ilp5,Ilp6", [[1, 2, 3, 4]]),
    ],
)
def test_columns_are_embryos_only_where_they_repeat_a_gene(header, expected):
    embryos = read_embryos(table(f"ap,{header}", [(ap, 1, 2, 3, 4) for ap in AP]), "a.csv")
    assert [one.profiles.intensities[0].tolist() for one in embryos] == expected
    assert len({one.name for one in embryos}) == len(expected)
    assert len({one.channels for one in embryos}) == 1


@pytest.mark.parametrize(
    ("header", "scale", "between", "rescaled"),
    [
        ("Distance_(microns),Gray_Value", 4.8, ",", True),
        ("Distance_(inches),Gray_Value", 0.03, ",", True),
        ("position,eve", 5, ",", True),
        ("position,eve", 1, ",", False),
        ("% EL,eve", 1, ",", False),
        ("x/L,eve", 0.01, ",", False),
        ("  ap   eve", 1, "   ", False),
        ("# % EL eve", 1, " ", False),
    ],
)
def test_positions_as_programs_write_them(header, scale, between, rescaled):
    [embryo] = read_embryos(table(header, [(ap * scale, 7) for ap in AP], between), "a.txt")
    np.testing.assert_allclose(embryo.profiles.ap, AP)
    assert embryo.profiles.intensities.tolist() == [[7]] * len(AP)
    assert any("pole to pole" in note for note in embryo.notes) == rescaled


def test_each_column_of_distances_ends_at_its_own_pole():
    rows = [(5 * ap, 1, 2 if ap <= 80 else "") for ap in AP]
    embryos = read_embryos(table("distance,eve_1,eve_2", rows), "a.csv")
    assert [one.profiles.ap[[1, -1]].tolist() for one in embryos] == [[4, 100], [5, 100]]
