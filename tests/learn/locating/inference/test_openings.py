import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from small_feeders import FORK, feeder_file
from validation.opened_devices import cleared_on_script, reports, scores_of

from faultsweep import InputError
from faultsweep.learn import locate
from faultsweep.simulate import make_study, stream

PROTECTED = Path(__file__).parents[3] / "validation" / "protected.dss"
FUSES = "new fuse.east line.e1 ratedcurrent=25\nnew fuse.west line.w1 ratedcurrent=25\n"
SLOW = "new relay.head line.trunk phasetrip=200 groundtrip=100 delay=1\n"
FUSE_SAVING = "new recloser.head line.trunk phasetrip=200 tdphfast=0.1 tdphdelayed=10\n"


def study_of(folder, head=SLOW, **keys):
    faults = {"lines": "all", "resistance_ohm": {"min": 0, "max": 5}}
    return make_study(feeder_file(folder, FORK + FUSES + head), faults=faults, zones="protection", **keys)


def table(*rows):
    return pd.DataFrame(rows, columns=["at", "quantity", "phase", "value"])


def opened(name, value=1, phase=None):
    return name, "opened", phase, value


def by_section(study, *rows):
    found = locate(study, table(*rows))
    return dict(zip(found.zones[0], found.zone_probability[0], strict=True))


def amperes_at(study, line):
    own = make_study(study.circuit, meters=["line.trunk"], faults={"types": "AB", "lines": line, "position": 0.5})
    return [("line.trunk", "i_fault", "abc"[k], a) for k, a in enumerate(abs(next(iter(stream(own)))["i_fault"][0, 0]))]


def test_a_blown_fuse_tells_apart_branches_that_the_meter_cannot(tmp_path):
    study = study_of(tmp_path)
    amperes = amperes_at(study, "line.e2")
    alone = by_section(study, *amperes)
    assert alone["fuse.east"] == pytest.approx(alone["fuse.west"], rel=0.1)
    assert by_section(study, *amperes, opened("Fuse.East"))["fuse.east"] > 0.9
    assert by_section(study, *amperes, opened("fuse.west", 0))["fuse.east"] > 0.8


def test_a_report_alone_points_at_the_section_but_may_be_wrong(tmp_path):
    found = by_section(study_of(tmp_path), opened("fuse.west"))
    assert 0.9 < found["fuse.west"] < 0.995


def test_a_recloser_that_saves_fuses_leaves_their_laterals_in_doubt(tmp_path):
    assert by_section(study_of(tmp_path), opened("relay.head"))["relay.head"] > 0.7
    assert by_section(study_of(tmp_path, FUSE_SAVING), opened("recloser.head"))["recloser.head"] < 0.3


def test_a_breaker_that_is_closed_may_have_cleared_a_temporary_fault(tmp_path):
    """A fault on a lateral would have left its fuse blown."""
    found = by_section(study_of(tmp_path), *(opened(name, 0) for name in ("relay.head", "fuse.east", "fuse.west")))
    assert found["relay.head"] > max(found["fuse.east"], found["fuse.west"])


def test_a_fuse_that_no_report_names_may_not_have_blown(tmp_path):
    """The breaker stayed closed. That points to the 8 km behind a fuse, but its silence to the 3 km of trunk."""
    found = by_section(study_of(tmp_path), opened("relay.head", 0))
    assert found["relay.head"] / 3 > 0.5 * found["fuse.east"] / 8


def test_a_relay_that_cannot_be_modelled_counts_by_its_place(tmp_path):
    found = by_section(study_of(tmp_path, "new relay.head line.trunk type=distance\n"), opened("relay.head"))
    assert found["relay.head"] > max(found["fuse.east"], found["fuse.west"]) > 0.1


def test_the_phases_of_a_fuse_tell_the_type(tmp_path):
    rows = [opened("fuse.east", phase == "b", phase) for phase in "abc"]
    assert locate(study_of(tmp_path), table(*rows).astype({"value": int})).fault_types[0] == "BG"


def test_a_device_stands_for_a_meter(tmp_path):
    study = study_of(tmp_path)
    amperes = amperes_at(study, "line.e2")
    at_relay = [("relay.head", *row[1:]) for row in amperes]
    assert locate(study, table(*at_relay)).distance_km == locate(study, table(*amperes)).distance_km


@pytest.mark.parametrize(
    ("keys", "name", "message"),
    [
        ({}, "fuse.eats", 'Did you mean "fuse.east"'),
        ({"conditions": {"switching": [{"open": ["line.e1"]}]}}, "fuse.east", "--close line.e1"),
    ],
)
def test_a_report_that_cannot_be_is_refused(tmp_path, keys, name, message):
    with pytest.raises(InputError, match=message):
        locate(study_of(tmp_path, **keys), table(opened(name)))
    with pytest.raises(InputError, match=r"\[protection\] devices"):
        locate("rural75", table(opened(name)))


def test_the_command_names_the_device_before_each_stretch(cli, tmp_path):
    feeder = feeder_file(tmp_path, FORK + FUSES + SLOW)
    amperes = [("relay.head", *row[1:]) for row in amperes_at(study_of(tmp_path), "line.w1")]
    table(*amperes, opened("fuse.west")).to_csv(readings := tmp_path / "readings.csv", index=False)
    files = {option: tmp_path / f"found.{option[2:]}" for option in ("--csv", "--geojson", "--report")}
    status, printed, _ = cli("locate", feeder, "--readings", readings, *np.ravel(list(files.items())))
    assert (status, "beyond fuse.west" in printed) == (0, True)
    assert pd.read_csv(files["--csv"]).device[0] == "fuse.west"
    assert json.loads(files["--geojson"].read_text())["features"][0]["properties"]["device"] == "fuse.west"
    assert "<td>fuse.west</td>" in files["--report"].read_text("utf-8")
    assert '"device": "fuse.west"' in cli("locate", feeder, "--readings", readings, "--json")[1]


def test_its_probabilities_hold_on_the_trips_of_opendss():
    study = make_study(PROTECTED, zones="protection")
    lines = {line.name: line.length_km for line in study.circuit.lines}
    devices = [device.name for device in study.circuit.protection]
    cleared = cleared_on_script(PROTECTED, ["line.head"], lines, 120, (0.1, 10))
    rng = np.random.default_rng(0)
    scores = scores_of(study, reports(cleared.tripped, devices, rng, devices), cleared.faults)
    assert scores["section"] > 0.8
    assert scores["section"] == pytest.approx(scores["section_stated"], abs=0.08)
    assert scores["set_holds"] > 0.85
    assert scores_of(study, reports(cleared.left_open, devices, rng, devices), cleared.faults)["set_holds"] > 0.85
