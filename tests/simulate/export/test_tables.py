import json

import numpy as np
import pandas as pd
import pytest

from faultsweep.feeders import rural75
from faultsweep.simulate import make_study, simulate
from faultsweep.simulate.export import export_table, tables

AWKWARD = '=1+1, "é"'


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    net = rural75()
    net.line.loc[net.line.name == "2-3", "name"] = AWKWARD
    study = make_study(
        feeder=net,
        meters=["1-2", AWKWARD],
        conditions={"load": [0.5, 1.0]},
        faults={"types": ["AG", "BC"], "lines": "all", "buses": ["5"], "resistance_ohm": [0.0002, 20]},
        events={"per_condition": 3},
    )
    with simulate(study, tmp_path_factory.mktemp("tables") / "db.h5", workers=1) as made:
        yield made


def phasor(table, name):
    return table[f"{name} re"].to_numpy() + 1j * table[f"{name} im"].to_numpy()


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_table_holds_every_case_exactly_across_batches(cli, database, tmp_path, monkeypatch, form):
    monkeypatch.setattr(tables, "CELLS_PER_BATCH", 10_000)
    status, out, _ = cli("export", database.path, "--to", form, "-o", tmp_path / "out", "--json")
    assert (status, json.loads(out)["cases"]) == (0, len(database))
    table = pd.read_csv(tmp_path / "out", dtype={"zone": str}) if form == "csv" else pd.read_parquet(tmp_path / "out")
    assert table["case"].tolist() == list(range(len(database)))
    for label in ("fault_type", "zone"):
        assert table[label].astype("string").fillna("").tolist() == database.labels(label).tolist()
    np.testing.assert_array_equal(table["load"], database["load"])
    np.testing.assert_array_equal(table["position"].astype("f4"), database["position"])
    np.testing.assert_array_equal(phasor(table, "v_pre 1-2 b").astype("c8"), database["v_pre"][:, 0, 1])
    np.testing.assert_array_equal(phasor(table, f"i_fault {AWKWARD} c").astype("c8"), database["i_fault"][:, 1, 2])
    assert ("'" * (form == "csv") + AWKWARD) in set(table["line"])


def test_filters_ratios_and_polar_form(cli, database, tmp_path):
    words = ["--where", "fault_type=ag", "--where", "resistance_ohm=:10", "--where", "zone=2,3", "--sample", 7]
    assert (
        cli("export", database.path, "--to", "csv", "-o", tmp_path / "t.csv", *words, "--ct", "600:5", "--polar")[0]
        == 0
    )
    table = pd.read_csv(tmp_path / "t.csv")
    assert (len(table), set(table.fault_type), set(table.resistance_ohm)) == (7, {"AG"}, {0.0002})
    assert set(table.zone) <= {2, 3}
    current = database[table["case"].to_numpy()]["i_fault"][:, 0, 0]
    np.testing.assert_allclose(table["i_fault 1-2 a rms"], np.abs(current) / 120, rtol=1e-6)
    np.testing.assert_allclose(table["i_fault 1-2 a deg"], np.angle(current, deg=True), atol=1e-4)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--where", "zone"], "NAME=VALUE"),
        (["--where", "zone=9"], '"9"'),
        (["--where", "resistence_ohm=1"], 'Did you mean "resistance_ohm"'),
        (["--where", "load=heavy"], "needs a number"),
        (["--where", "load=7"], "no case has load=7"),
        (["--ct", "600:0"], "above 0"),
        (["--vt", "high"], "such as 600:5"),
        (["--saturation", "900"], "--to comtrade"),
        (["--to", "comtrade"], "[waveforms]"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(cli, database, tmp_path, words, message):
    status, _, error = cli("export", database.path, "--to", "csv", "-o", tmp_path / "out", *words)
    assert (status, message in error, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize("name", ["cases.xlsx", "cases.XLS", "cases.parquet"])
def test_csv_is_not_written_under_the_ending_of_another_format(cli, database, tmp_path, name):
    status, _, error = cli("export", database.path, "--to", "csv", "-o", tmp_path / name)
    assert (status, "End its name in .csv" in error, list(tmp_path.iterdir())) == (2, True, [])


def test_nothing_is_overwritten_unasked_and_never_the_database(cli, database, tmp_path):
    (old := tmp_path / "t.csv").write_text("mine")
    assert cli("export", database.path, "--to", "csv", "-o", old)[0] == 2
    assert old.read_text() == "mine"
    assert cli("export", database.path, "--to", "csv", "-o", database.path, "--force")[0] == 2
    export_table(database[:0], old, "csv", force=True)
    assert pd.read_csv(old).columns[0] == "case"
