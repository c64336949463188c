import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultsweep.formats.tables.reading import find_column, read_table
from faultsweep.formats.tables.writing import safe_cell, write_csv
from faultsweep.package.errors import InputError

CLEAN = {"unit": ["007", "012"], "kVA": [37.5, 1250.0], "área": ["rural", "urban"]}


def read(tmp_path, text, encoding="utf-8", **options):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode(encoding))
    return read_table(path, **options)


@pytest.mark.parametrize(
    "text",
    [
        "unit,kVA,área\n007,37.5,rural\n012,1250,urban",
        "\ufeffunit;kVA;área\r\n007;37,5;rural\r\n012;1.250,0;urban\r\n",
        "unit\tkVA\tárea\r007\t37.5\trural\r012\t1.25E+03\turban\r",
        'Fleet, by size\n\n,unit , kVA,área,\n,,,,\n,007, 37.5 ,rural,\n\n,012,"1,250",urban,\n,,,,\n',
        "sep=;\nunit;kVA;área\n007;37,5;rural\nunit;kVA;área\n012;1 250;urban\n",
        "unit,kVA,área\n007,37.5,rural\n012,1250,urban\n\nTOTAL:,1 287.5,\n",
        "unit,kVA,área\n,[kVA],\n007,37.5,rural\n012,1250,urban",
        "# made by hand, on Monday, in a hurry\n# and, again, here\nunit,kVA,área\n007,37.5,rural\n012,1250,urban",
    ],
)
def test_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text).to_dict("list") == CLEAN


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Datos")
    for row in (["Fleet"], [], list(CLEAN), *zip(*CLEAN.values(), strict=True)):
        sheet.append(row)
    book.save(tmp_path / "fleet.xlsx")
    table = read_table(tmp_path / "fleet.xlsx")
    assert table.to_dict("list") == CLEAN
    assert list(table.index) == [4, 5]


def test_a_stray_far_cell_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = "x"
    book.save(tmp_path / "vast.xlsx")
    with pytest.raises(InputError, match="XFD1000000"):
        read_table(tmp_path / "vast.xlsx")


def test_expected_headers_and_text_as_typed(tmp_path):
    table = read(tmp_path, "made,today\n BUS ,Zone\n007,NA\n1.50,\n", expect=("bus", "zone"), as_text=True)
    assert table.to_dict("list") == {"bus": ["007", "1.50"], "zone": ["NA", ""]}


@pytest.mark.parametrize(
    "text", ["1.5,2,-3\n4,5,6\n", "1,5;2;-3\n4;5;6\n", " 1.5  2 -3\n4 5 6\n", ",0,1,2\n0,1.5,2,-3\n1,4,5,6\n"]
)
def test_no_header(tmp_path, text):
    assert read(tmp_path, text).to_dict("list") == {0: [1.5, 4], 1: [2, 5], 2: [-3, 6]}


def test_a_damaged_first_row_is_no_header_but_years_are(tmp_path):
    assert read(tmp_path, "1.5,2x,-3\n4,5,6\n").to_dict("list") == {0: [1.5, 4], 1: ["2x", "5"], 2: [-3, 6]}
    assert list(read(tmp_path, "kva,2019,2020\n4,5,6\n")) == ["kva", "2019", "2020"]


def test_words_for_nothing_leave_a_column_numeric(tmp_path):
    np.testing.assert_array_equal(read(tmp_path, "a,b\n1,x\nN/A,y\n,z\n")["a"], [1, np.nan, np.nan])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("bus,zones\n1,2\n", 'no column "zone". Did you mean "zones"'),
        ("zone,zone\n1,2\n", "more than one column"),
        ("zone;x\n1;1.234\n", 'row 2, column "x".*thousands'),
        ('zone,x\n1,"open\n2,3\n', "quotes"),
        ("PK\x03\x04 broken", "not a workbook"),
    ],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, expect=["zone"])


@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=9), st.sampled_from([(",", "."), (";", ","), ("\t", ",")]))
def test_numbers_come_back_exactly(tmp_path_factory, numbers, style):
    table = pd.DataFrame({"x": [0.5, *numbers], "name": "a b"})
    text = table.to_csv(sep=style[0], decimal=style[1], index=False)
    assert read(tmp_path_factory.mktemp("t"), text)["x"].tolist() == table["x"].tolist()


def test_written_text_is_no_formula(tmp_path):
    path = tmp_path / "out.csv"
    write_csv(pd.DataFrame({"=h": ["=1+1", "@x", "-5", "a,b", None], "n": [-1, 2, 3, 4, 5]}), path)
    with path.open(encoding="utf-8", newline="") as file:
        assert [row[0] for row in csv.reader(file)] == ["'=h", "'=1+1", "'@x", "-5", "a,b", ""]
    assert safe_cell(" +cmd") == "' +cmd"
    with pytest.raises(InputError, match="already exists"):
        write_csv(pd.DataFrame(), path)
    with pytest.raises(InputError, match=r"would not open as \.xlsx"):
        write_csv(pd.DataFrame(), path.with_suffix(".XLSX"))


def test_a_missing_column_is_named_beside_those_that_there_are():
    with pytest.raises(InputError, match=r'no column "zone"\. Its columns are "bus", "kV"'):
        find_column(["bus", "kV"], "zone", "zones.csv")


def workbook(tmp_path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def test_a_sheet_is_never_dropped_in_silence(tmp_path):
    north, south = [["bus", "zone"], ["a", 1], ["b", 2]], [["Bus", "Zone"], ["c", 3]]
    path = workbook(tmp_path, About=[["made", "today"]], North=north, South=south)
    with pytest.raises(InputError, match=r'sheets "North", "South"\. Name one with --sheet'):
        read_table(path, ["bus", "zone"])
    with pytest.raises(InputError, match='Did you mean "South"'):
        read_table(path, sheet="Sooth")
    assert read_table(path, ["bus"], sheet="south")["bus"].tolist() == ["c"]
    table = read_table(workbook(tmp_path, About=[["made", "today"]], North=north), ["bus", "zone"])
    assert 'sheet "North" was read, and not "About"' in table.attrs["notes"][0]


def test_text_in_a_workbook_that_reads_two_ways(tmp_path):
    assert read_table(workbook(tmp_path, A=[["x", "y"], [10.677, 1]]))["x"].tolist() == [10.677]
    assert read_table(workbook(tmp_path, A=[["x", "y"], [10.677, "0,5"]]))["x"].tolist() == [10.677]
    assert read_table(workbook(tmp_path, A=[["x", "y"], ["10.677", 1], ["0,5", 2]]))["x"].tolist() == [10_677, 0.5]
    with pytest.raises(InputError, match="could group thousands"):
        read_table(workbook(tmp_path, A=[["x", "y"], [0.5, 1], ["10.677", 2]]))


def test_per_cent(tmp_path):
    table = read(tmp_path, "load;load (%)\n77%;77 %\n0,5;50\n")
    assert table.to_dict("list") == {"load": [0.77, 0.5], "load (%)": [77, 50]}


NORTH, SOUTH = "a,n,10,3\nb,n,25,4\nc,n,50,1\n", "d,s,15,2\ne,s,10,2\nf,s,10,7\n"


@pytest.mark.parametrize(
    "rows",
    [
        f"{NORTH}{SOUTH}Razem,,120,19\n",
        f"{NORTH}{SOUTH},,120,\n",
        f"{NORTH}{SOUTH}合计,all,120,19\n",
        f"Fleet,,120,19\n{NORTH}{SOUTH}",
        f"{NORTH}north,n,85,8\n{SOUTH}south,,35,11\nboth,,120,19\n",
    ],
)
def test_totals_are_known_by_their_sums(tmp_path, rows):
    table = read(tmp_path, f"unit,area,kva,age\n{rows}")
    assert table["unit"].tolist() == list("abcdef")
    assert "total of other rows" in table.attrs["notes"][0]


@pytest.mark.parametrize("total", ["Razem,{},7.5", "all,{},", ",{},", ",{},90"])
def test_a_long_table_may_sum_one_column_and_average_another(tmp_path, total):
    rows = "".join(f"T{n},{25 + n},{2 + n}\n" for n in range(12))
    assert len(read(tmp_path, f"unit,kva,age\n{rows}{total.format(366)}\n")) == 12


def test_a_row_that_is_looked_up_by_name_is_never_a_total(tmp_path):
    rows = "".join(f"{bus},1\n" for bus in range(12))
    assert len(read(tmp_path, f"bus,zone\n{rows}150r,12\n", expect=("bus", "zone"))) == 13


@pytest.mark.parametrize(
    "text",
    [
        "bus,zone\n1,1\n2,2\n3,3\n6,6\n",
        "bus,zone\na,1\nb,2\nc,3\nd,6\n",
        "at,quantity,phase,value\nx,sag_pu,a,0.3\nx,sag_pu,b,0.4\ny,sag_pu,,0.7\n",
        "unit,kva,age\nShell,10,3\nEsso,25,4\nTotal,50,1\n",
    ],
)
def test_a_chance_sum_or_a_name_is_no_total(tmp_path, text):
    assert len(read(tmp_path, text)) == text.count("\n") - 1


@given(st.lists(st.sampled_from([*',;\t\n\r" #%-.07a', "1.234", "1e999", "[kV]", "Total"]), max_size=40).map("".join))
def test_any_text_is_a_table_or_an_input_error(tmp_path_factory, text):
    try:
        assert read(tmp_path_factory.mktemp("any"), text).columns.is_unique
    except InputError as error:
        assert "table.csv" in str(error)
