import shutil

import numpy as np
import pytest
from validation.waveform_cases import Comparison, closed_form_error

LIMIT = 0.005
needs_ngspice = pytest.mark.skipif(not shutil.which("ngspice"), reason="ngspice is not on PATH")


@pytest.mark.parametrize(
    ("kind", "r_ohm", "inception_deg", "more"),
    [
        ("AG", 0, 90, {}),
        ("AG", 20, 0, {"rate_hz": 800, "position": 0.3}),
        ("ABC", 0, 265, {"rate_hz": 50_000}),
        ("ABC", 1, 40, {"frequency_hz": 47.5, "cycles_after": 30, "filter_hz": 150}),
        ("AG", 0, 10, {"rate_hz": 1234.5, "cycles_before": 0, "cycles_after": 0.3, "filter_hz": 1e6}),
    ],
)
def test_an_rl_circuit_follows_its_closed_form(tmp_path, kind, r_ohm, inception_deg, more):
    assert closed_form_error(tmp_path, kind, r_ohm, inception_deg, **more) < 3e-4


@needs_ngspice
@pytest.mark.parametrize(
    ("name", "buses", "line"), [("rural75", ("8", "40", "70"), "1-2"), ("dg66", ("km8", "km50", "km100"), "km20-km22")]
)
def test_each_kind_of_fault_matches_ngspice(tmp_path, name, buses, line):
    both = Comparison(name, tmp_path, cuts={line: [0.4]}, cycles_after=0.75)
    assert both.fault(buses[0], "AG", 0, 0).max() < LIMIT
    assert both.fault(buses[1], "CAG", 10, 200, earth_ohm=5).max() < LIMIT
    assert both.fault(buses[2], "ABC", 0.5, 75).max() < LIMIT
    assert both.fault((line, 0.4), "BC", 2, 120).max() < LIMIT


@needs_ngspice
def test_a_long_line_rings_as_a_distributed_one(tmp_path):
    both = Comparison("one line", tmp_path, cuts={"line": (np.arange(1, 50) / 50).tolist()})
    assert both.fault(("line", 0.62), "AG", 1, 0).max() < LIMIT
    assert both.fault("far", "BC", 0, 90).max() < LIMIT


@needs_ngspice
def test_the_finest_step_matches_ngspice(tmp_path):
    both = Comparison("leading load", tmp_path, cuts={"line": [0.7]}, step_s=2e-8, rate_hz=50_000, cycles_after=0.05)
    assert both.fault(("line", 0.7), "AG", 10, 20).max() < LIMIT


@needs_ngspice
@pytest.mark.parametrize("name", ["one line", "leading load"])
def test_a_load_that_steps_up_matches_ngspice(tmp_path, name):
    both = Comparison(name, tmp_path, cuts={"line": (np.arange(1, 50) / 50).tolist()} if name == "one line" else None)
    events = {"per_condition": 1, "kinds": ["load"], "load_factor": 3}
    faults = {"buses": ["far"], "types": ["AG"]}
    assert both.compare(lambda: both.spice.add_loads(2), 50, faults=faults, events=events).max() < LIMIT
