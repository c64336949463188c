import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from faultsweep import InputError
from faultsweep.simulate import Database, load_study, make_study, simulate, stream
from faultsweep.simulate.sweep.check import check_database

ONE_FAULT = {"buses": ["mid"], "types": ["AG"]}
FEEDER = """
new circuit.c basekv=12.47 bus1=s
new line.trunk bus1=s bus2=mid length=1 units=km
new load.homes bus1=mid kv=12.47 kw=1500 pf=0.95
new load.mill bus1=mid kv=12.47 kw=500 pf=0.9
new pvsystem.roofs bus1=mid kv=12.47 kva=400 pmpp=400
new generator.wind bus1=mid kv=12.47 kw=600 pf=1
set voltagebases=[12.47]
calcv
"""
PARTS = ["load.homes", "load.mill", "pvsystem.roofs", "generator.wind"]
DAY = {"load": (0.4, 0.85, 1.1), "generation": (0.0, 0.9, 0.25)}


@pytest.fixture(scope="module")
def circuit(tmp_path_factory):
    (script := tmp_path_factory.mktemp("feeder") / "feeder.dss").write_text(FEEDER)
    return make_study(script).circuit


def solved(feeder, meters=PARTS, faults=ONE_FAULT, **conditions):
    (batch,) = stream(make_study(feeder, meters=meters, conditions=conditions, faults=faults), workers=1)
    return batch


def kilowatts(cases):
    return (cases["v_pre"] * cases["i_pre"].conj()).real.sum(axis=2) / 1e3


def test_a_row_is_the_condition_that_its_keys_would_be(circuit):
    table = {**DAY, "voltage_pu": (1.0, 1.02, 1.04)}
    cases = solved(circuit, table=table, fault_level=[0.5, 1])
    assert cases["table_row"].tolist() == [0, 0, 1, 1, 2, 2]
    for row in range(3):
        alone = solved(circuit, fault_level=[0.5, 1], **{key: column[row] for key, column in table.items()})
        for name in alone.keys() - {"condition_index"}:
            np.testing.assert_array_equal(cases[name][2 * row : 2 * row + 2], alone[name], err_msg=name)


def test_loads_and_generators_have_columns_of_their_own(circuit):
    table = pd.DataFrame({"Load": [0.5, 1], "LOAD.MILL (kW)": [100, 0], "generator.wind_MW": [0.3, 0.15]})
    cases = solved(circuit, table=table, generation=0.5)
    np.testing.assert_allclose(kilowatts(cases), [[750, 100, 200, 300], [1500, 0, 200, 150]], atol=0.05)


def test_a_power_is_the_total_of_all_loads(circuit):
    assert kilowatts(solved(circuit, table={"load_kw": [1234]}))[0, :2].sum() == pytest.approx(1234, abs=0.05)


def test_generators_that_regulate_have_their_own_shares_too():
    faults = {"buses": "all", "per_condition": 1}
    cases = solved("dg66", ["DG1", "DG2"], faults, count=2, generation=0.5, generators={"dg2": [0.25, 1]})
    assert cases["generator_share"].tolist() == [[0.5, 0.25]] * 2 + [[0.5, 1]] * 2
    np.testing.assert_allclose(kilowatts(cases), 80 * cases["generator_share"], rtol=1e-4)


def test_each_generator_strays_from_the_sun_on_its_own(circuit):
    sun = {"count": 2000, "generation": {"min": 0, "max": 1}}
    cases = solved(circuit, generation_spread=0.1, **sun)
    shares = cases["generator_share"]
    assert (shares.min(), shares.max()) == (0, 1)
    offsets = (shares - cases["generation"][:, None])[abs(cases["generation"] - 0.5) < 0.4]
    assert stats.kstest(offsets.ravel(), stats.uniform(-0.1, 0.2).cdf).pvalue > 1e-3
    assert abs(np.corrcoef(offsets.T)[0, 1]) < 0.1
    np.testing.assert_allclose(np.sort(kilowatts(cases)[:, 2:] / [400, 600]), np.sort(shares), atol=1e-4)
    np.testing.assert_array_equal(cases["generation"], solved(circuit, **sun)["generation"])


@pytest.mark.parametrize(
    "text",
    [
        "time,load,generation\n2026-06-01 03:00,0.4,0\n2026-06-01 12:00,0.85,0.9\n2026-06-01 19:00,1.1,0.25\n",
        "Feeder 7, June\n\nHour of day;LOAD;Generation\n3;0,4;0\n\n12;0,85;0,9\n19;1,1;0,25\n",
        ",load (kW),generation,season\n0,800,0%,summer\n1,1700,90%,summer\n2,2200,25%,summer\n",
        "Date/Time,load (MW),generation\n,MW,%\n1,0.8,0\n2,1.7,90\n3,2.2,25\n",
    ],
)
def test_a_file_is_read_as_it_was_saved(circuit, tmp_path, text):
    (path := tmp_path / "day.csv").write_text(text)
    study = make_study(circuit, conditions={"table": path})
    assert study.conditions.table == {name: pytest.approx(column, abs=1e-12) for name, column in DAY.items()}
    assert any("season" in note for note in study.circuit.assumptions) == ("season" in text)
    assert path in study.inputs


def test_a_workbook_of_two_years_needs_its_sheet(circuit, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "years.xlsx") as book:
        for year, load in (("2025", 0.5), ("2026", 0.7)):
            pd.DataFrame({"hour": [1, 2], "load": load, "generation": 0}).to_excel(book, sheet_name=year, index=False)
    with pytest.raises(InputError, match=r"sheet under \[conditions\]"):
        make_study(circuit, conditions={"table": path})
    assert make_study(circuit, conditions={"table": path, "sheet": 2026}).conditions.table["load"] == (0.7, 0.7)


def test_a_database_needs_the_file_no_more(tmp_path, cli):
    (table := tmp_path / "day.csv").write_text("load,DG1\n0.4,0\n0.85,0.9\n1.1,0.25\n")
    (path := tmp_path / "study.toml").write_text('feeder = "dg66"\nconditions.table = "day.csv"\nfaults.buses = "all"')
    simulate(load_study(path), tmp_path / "day.h5").close()
    table.unlink()
    with Database(tmp_path / "day.h5") as db:
        assert check_database(db).worst_difference < 1e-6
        assert db.to_pandas(phasors=False)["generator_share DG1"].unique().tolist() == [0, 0.9, 0.25]
    facts = json.loads(cli("info", tmp_path / "day.h5", "--json")[1])
    assert facts["study"]["conditions"]["table"] == {"rows": 3, "columns": ["load", "DG1"]}


@pytest.mark.parametrize(
    "index", [None, pd.date_range("2026-06-01", periods=3, freq="h"), ["night", "noon", "evening"]]
)
@pytest.mark.parametrize("columns", [["load"], ["load", "generation"]])
def test_a_table_that_pandas_saved_with_its_index_is_read(circuit, tmp_path, index, columns):
    pd.DataFrame(DAY, index)[columns].to_csv(tmp_path / "day.csv")
    table = make_study(circuit, conditions={"table": tmp_path / "day.csv"}).conditions.table
    assert table == {name: DAY[name] for name in columns}


@pytest.mark.parametrize(
    ("text", "keys", "words"),
    [
        ("hour,lod\n1,0.5\n2,0.6\n", {}, 'column "lod" is no key.*Did you mean "load"'),
        ("hour,load\n1,0.5\n2,\n3,1\n", {}, "has no value in row 3"),
        ("hour,load\n1,0.5\n2,high\n3,1\n", {}, 'has "high" in row 3'),
        ("hour,load\n1,0.5\n2,2950\n", {}, r"2950.* in row 3.*load \(kW\)"),
        ("hour,load\n1,-0.5\n2,1\n", {}, "in row 2"),
        ("hour,load (kVA)\n1,50\n2,60\n", {}, 'is in "kVA"'),
        ("load,load (kW)\n1,50\n1,60\n", {}, "two columns"),
        ("hour,load\n1,0.5\n2,0.7\nAverage,0.6\n", {}, 'row 4 has "Average"'),
        ("Zeit;date;load\n;1.6.26;0,5\n;2.6.26;0,7\n;3.6.26;0,6\n;Summe;1,8\n", {}, 'row 5 has "Summe"'),
        ("hour,load\nPeak,0.7\n1,0.5\n2,0.7\n", {}, 'row 2 has "Peak"'),
        ("load\n0,5\n0,7\n", {}, "decimal commas"),
        ("0.5\n0.7\n", {}, "no row of headers"),
        ("load,Switching\n0.5,normal\n1,back-feed\n", {}, "switch state"),
        ("load,Line.Trunk\n0.5,closed\n1,open\n", {}, "switch state"),
        ("hour,load\n", {}, "no condition"),
        ("hour,load\n1,0.5\n2,1\n", {"load": 0.7}, "set in .conditions. too"),
        ("hour,load\n1,0.5\n2,1\n", {"generators": {"load.mill": 1}}, "no generator called"),
        ("hour,load\n1,0.5\n2,1\n", {"generators": {"generator": {"wind": 1}}}, "in quotes"),
        ("", {"table": {"load": [1, 1], "generation": [1]}}, "lists of one length"),
        ("", {"table": 3}, "path of a CSV"),
    ],
)
def test_a_table_in_doubt_is_refused(circuit, tmp_path, text, keys, words):
    (path := tmp_path / "day.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        make_study(circuit, conditions={"table": path, **keys})
