import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from validation.as_built import table_of
from validation.real_faults import CROSS_COUNTRY

from faultsweep.learn import PROTECTION
from learn.locating import forks

CASES = Path(__file__).parents[1] / "learn" / "records" / "cases"
FORK = Path(__file__).parents[1] / "learn" / "fork.dss"
READINGS = "event,at,quantity,phase,value,fault_type\n=1+<b>,line.trunk1,i_fault,a,1500,AG\n"


@pytest.fixture
def mapped(tmp_path, monkeypatch):
    """fork.dss with coordinates, and one relay's amperes."""
    monkeypatch.chdir(tmp_path)
    spots = "head 0 0|t1 3 0|t2 4 0|n1 4 4|n2 6 4|s1 4 -2|s2 7 -2|o 3 2|w 3 4|end 7.5 -2"
    Path("xy.txt").write_text(spots.replace("|", "\n"))
    Path("feeder.dss").write_text(f'redirect "{FORK}"\nbuscoords xy.txt\n')
    Path("readings.csv").write_text(READINGS)
    return "locate", "feeder.dss", "--readings", "readings.csv"


def test_the_outputs_agree_and_keep_a_label_as_text(cli, mapped):
    status, printed, _ = cli(*mapped, "--json", "--csv", "out.csv", "--geojson", "out.json", "--report", "out.html")
    (answer,) = json.loads(printed)
    row, features = pd.read_csv("out.csv").iloc[0], json.loads(Path("out.json").read_text())["features"]
    assert (status, row.event, row.line) == (0, "'=1+<b>", answer["lines"][0])
    assert row.distance_km == pytest.approx(answer["distance_km"], abs=1e-3)
    assert [each["geometry"]["coordinates"] for each in features] == [s["coordinates"] for s in answer["stretches"]]
    assert 0.85 < sum(each["properties"]["probability"] for each in features) <= 1
    page = Path("out.html").read_text("utf-8")
    assert "=1+&lt;b&gt;" in page
    assert "drawn as a tree" not in page


def test_one_meter_s_phasors_assume_no_reactance_and_two_places_are_named(cli, tmp_path):
    readings = tmp_path / "readings.csv"
    truth = forks.real_faults(CROSS_COUNTRY, (0.1, 10))[:8]
    table_of(truth, [forks.HEAD], PROTECTION, np.random.default_rng(0), "phasors").to_csv(readings, index=False)
    printed = cli("locate", FORK, "--readings", readings)[1]
    assert printed.count("Assumed: The fault has next to no reactance") == 1
    assert "G, two earth faults at different places (>99%): no place can be given" in printed


def test_miles(cli, mapped):
    (answer,) = json.loads(cli(*mapped, "--json", "--units", "mi")[1])
    assert answer["distance_mi"] * 1.609344 == pytest.approx(answer["distance_km"])
    assert f"{answer['distance_mi']:.2f} mi from the grid" in cli(*mapped, "--units", "mi")[1]


def test_nothing_is_overwritten_without_force(cli, mapped):
    Path("out.csv").write_text("mine")
    assert (cli(*mapped, "--csv", "out.csv")[0], Path("out.csv").read_text()) == (2, "mine")


def test_with_no_readings_it_says_what_to_pass(cli):
    status, _, error = cli("locate", "rural75")
    assert (status, "--readings" in error) == (2, True)


def test_a_bad_record_does_not_cost_a_folder_its_other_answers(cli, tmp_path):
    for file in CASES.glob("wrong_ct_ratio.*"):
        shutil.copy(file, tmp_path)
    (tmp_path / "broken.cfg").write_text("no record")
    status, printed, error = cli("locate", "rural75", tmp_path)
    assert (status, "broken.cfg" in error) == (2, True)
    assert "Check the CT ratio" in printed


def test_a_feeder_and_a_record_are_the_whole_job(cli, data, tmp_path):
    feeder, page = data / "opendss" / "ckt7" / "Master_ckt7.dss", tmp_path / "page.html"
    status, printed, _ = cli("locate", feeder, CASES / "plain.cfg", CASES / "next_feeder.cfg", "--report", page)
    assert status == 0
    assert "plain: AG, 2.0" in printed or "plain: AG, 2.1" in printed
    assert "next_feeder: not on these lines" in printed
    assert "drawn as a tree" not in page.read_text("utf-8")


def test_an_option_may_stand_between_the_feeder_and_its_records(cli):
    record = CASES / "twenty_ohms.cfg"
    assert cli("locate", "rural75", "--units", "mi", record) == cli("locate", "rural75", record, "--units", "mi")
    status, printed, _ = cli("diagnose", record, "--json", record)
    assert (status, len(json.loads(printed))) == (0, 2)


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        ("line.trunk1,i_fault,a,1500,\nline.trunk1,v_pre,a,7.2,", (), "no place can be given"),
        ("line.north1,indicator,,1,", (), "type unknown, "),
        ("line.trunk1,i_fault,b,1500,AG", (), "reported as AG, but the readings fit BG"),
        ("line.north1,indicator,,1,", ("--open", "line.north1"), "its line is dead"),
    ],
)
def test_a_table_is_not_taken_to_show_more_than_it_does(cli, tmp_path, rows, options, words):
    (tmp_path / "readings.csv").write_text(f"at,quantity,phase,value,fault_type\n{rows}\n")
    _, printed, complaint = cli("locate", FORK, "--readings", tmp_path / "readings.csv", *options)
    assert words in printed + complaint


def test_a_feeders_option_is_refused_beside_a_study(cli, mapped):
    Path("study.toml").write_text('feeder = "feeder.dss"')
    status, _, complaint = cli("locate", "study.toml", *mapped[2:], "--length-unit", "mi")
    assert (status, "length_unit is for a feeder" in complaint) == (2, True)


def test_a_sag_rules_out_a_switch_state_that_leaves_its_bus_dead(cli, mapped):
    Path("readings.csv").write_text(READINGS + "=1+<b>,n2,sag_pu,a,0.4,\n")
    states = '[{ name = "out", open = ["line.north1"] }, { name = "normal" }]'
    Path("study.toml").write_text(f'feeder = "feeder.dss"\nconditions.switching = {states}')
    (either,), (normal,) = (
        json.loads(cli("locate", name, *mapped[2:], "--json")[1]) for name in ("study.toml", mapped[1])
    )
    assert either["distance_km"] == pytest.approx(normal["distance_km"], rel=0.02)
