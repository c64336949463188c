"""Open and broken conductors that OpenDSS solved, with a study that never mentions them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from validation.as_built import faults_on_net, faults_on_script, table_of
from validation.real_faults import LOAD_SIDE, OPEN, SOURCE_SIDE, RealFault

from faultsweep.cli.main import main
from faultsweep.feeders import rural75
from faultsweep.learn import PROTECTION, locate
from faultsweep.learn.locating.inference import explanations
from faultsweep.simulate import make_study
from learn.locating import forks

RECORD = Path(__file__).parents[2] / "records/cases/broken_conductor.cfg"


def loaded(truth):
    """Those on lines that carry any load."""
    return truth[~np.isin(truth.line, ["line.two", "line.spur"])]


def test_an_open_conductor_is_named_and_placed():
    truth = loaded(forks.real_faults(OPEN))
    found = locate(forks.study(), forks.measured(truth))
    assert (found.fault_types == truth.fault_type).mean() > 0.9
    assert forks.held(found, truth).mean() > 0.8
    assert np.median(found.search_km) < sum(forks.LINES.values()) / 3
    is_named = found.fault_types == truth.fault_type
    assert np.isnan(found.resistance_ohm[is_named]).all() and not found.fault_current_a[is_named].any()
    assert forks.noted(found, "A conductor is open")[is_named].all()


def test_sags_alone_place_one():
    truth = loaded(forks.real_faults(OPEN, count=60))
    table = table_of(truth, [], PROTECTION, np.random.default_rng(0), "sags", services=forks.SERVICES)
    found = locate(forks.study(), table)
    assert forks.held(found, truth).mean() > 0.8
    assert np.isin(found.fault_types, OPEN).mean() > 0.7  # with every service dead, a bolted fault is likelier


def test_sags_that_are_fed_back_are_not_taken_for_a_short_circuit(data):
    """ckt7's loads between phases hold an open one at 0.3 to 0.45 pu, much as a two-phase earth fault would."""
    script, rng = data / "opendss/ckt7/Master_ckt7.dss", np.random.default_rng(0)
    study = make_study(script)
    customers = sorted({study.circuit.buses[load.terminals[0].bus].name for load in study.circuit.devices})
    services, keys = list(rng.choice(customers, 20, replace=False)), {"types": OPEN[:3], "real": RealFault()}
    truth = faults_on_script(script, ["line.333"], {"line.157109": 1}, 5, (0, 1), services=services, **keys)
    found = locate(script, table_of(truth, [], PROTECTION, rng, "sags", services=services))
    assert (found.fault_types == truth.fault_type).all()


def test_a_load_side_on_the_ground_is_placed_as_an_open_conductor():
    truth = loaded(forks.real_faults(LOAD_SIDE, (1, 200)))
    found = locate(forks.study(), forks.measured(truth))
    assert np.mean([said[:2] == real[:2] for said, real in zip(found.fault_types, truth.fault_type, strict=True)]) > 0.9
    assert forks.held(found, truth).mean() > 0.8


def test_a_source_side_on_the_ground_is_named_where_it_draws_little():
    truth = loaded(forks.real_faults(SOURCE_SIDE, (150, 300)))
    found = locate(forks.study(), forks.measured(truth))
    assert (found.fault_types == truth.fault_type).mean() > 0.6
    assert forks.held(found, truth).mean() > 0.7


def test_a_source_side_on_the_ground_is_allowed_for_where_an_earth_fault_fits_too():
    truth = faults_on_net(rural75(), ["1-2"], 120, (40, 200), seed=3, types=SOURCE_SIDE, real=RealFault())
    found = locate("rural75", forks.measured(truth), ranks=75)
    assert forks.in_set(found, truth).mean() > 0.8


@pytest.mark.parametrize("reported", ["BO", "b-o"])
def test_a_relay_may_report_the_type(reported):
    rows = [
        (forks.HEAD, "i_fault", phase, amperes, reported) for phase, amperes in zip("abc", (80, 0.1, 80), strict=True)
    ]
    found = locate(forks.study(), pd.DataFrame(rows, columns=["at", "quantity", "phase", "value", "fault_type"]))
    assert (found.fault_types[0], found.lines[0, 0]) == ("BO", "line.trunk1")


def test_a_short_circuit_is_not_searched_for_breaks(monkeypatch):
    monkeypatch.setattr(explanations, "BreakSearch", None)
    truth = forks.faults()[:20]
    assert forks.held(locate(forks.study(), forks.measured(truth)), truth).mean() > 0.8


def test_the_record_of_a_broken_conductor(data, capsys):
    assert not main(["locate", str(data / "opendss/ckt7/Master_ckt7.dss"), f"line.333={RECORD}"])
    said = capsys.readouterr().out
    assert "broken_conductor: AO, " in said and "Search" in said and "nan" not in said
