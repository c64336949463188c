"""The readings that `locate` predicts for a break are those of the sweep, which is checked against OpenDSS."""

from pathlib import Path

import numpy as np
import pytest
from learn.forked import FEEDER
from validation.real_faults import LOAD_SIDE, OPEN, SOURCE_SIDE

from faultsweep.learn.locating.evidence.readings import DURING, Item
from faultsweep.learn.locating.model.breaks import Breaks, predict_breaks
from faultsweep.learn.locating.model.ensemble import Ensemble
from faultsweep.learn.locating.model.prediction import TrialFaults
from faultsweep.learn.locating.model.state import LIGHT_LOAD, SwitchedFeeder
from faultsweep.simulate import make_study, stream

FOUR_WIRE = Path(__file__).parents[3] / "validation/opendss_cases/meaning/four_wire.dss"
BACKWARDS = "Edit Line.south1 bus1=s1 bus2=t2\nEdit Load.south conn=delta"
RING = "Close Line.tie 1"
LOADED = "New Load.a bus1=y.1.4 phases=1 kv=.23 kw=90\nNew Load.b bus1=y.2.4 phases=1 kv=.23 kw=40"


@pytest.mark.parametrize(
    ("script", "edits", "meter"),
    [(FEEDER, BACKWARDS, "line.trunk1"), (FEEDER, RING, "line.south1@s1"), (FOUR_WIRE, LOADED, "line.l")],
    ids=["a line drawn backwards", "a ring", "a neutral"],
)
def test_a_break_reads_as_in_a_sweep(script, edits, meter, tmp_path):
    path = tmp_path / "feeder.dss"
    path.write_text(f"{script.read_text()}\n{edits}\n")
    faults = {"types": OPEN + SOURCE_SIDE + LOAD_SIDE, "lines": "all", "position": 0.3, "resistance_ohm": 7}
    study = make_study(path, meters=[meter], faults=faults, conditions={"load": LIGHT_LOAD})
    (swept,) = stream(study, 1000)

    feeder = SwitchedFeeder(study.circuit, study.conditions.switching[0])
    lines = len(study.circuit.buses) + np.arange(len(study.circuit.lines))
    ensemble = Ensemble(feeder, lines, feeder.lightly_loaded, feeder.light)
    items = [Item(meter, quantity, phase, True) for quantity in DURING for phase in range(3)]
    signals = [feeder.instrumented.signals(item)[0] for item in items]
    breaks, ones = Breaks(ensemble), np.ones(len(swept["fault_type"]))
    site, code = swept["line_index"].astype(int), swept["fault_type"].astype(int)
    series_ohm, amounts = (np.zeros((len(ones), width), complex) for width in (3, 0))
    tried = TrialFaults(site, code, 0.3 * ones, 7 * ones, 0 * ones, series_ohm, amounts)
    during, amperes = predict_breaks(
        ensemble.thevenins, breaks.series, ensemble.transfers(signals), breaks.signal_rise(signals), tried
    )
    assert len(set(code)) == 12
    # The charging of the broken line itself is left at its ends, which is hundredths of an ampere, and a volt or so.
    np.testing.assert_allclose(during[:, 0, 3:], swept["i_fault"][:, 0], rtol=2e-3, atol=0.15)
    np.testing.assert_allclose(during[:, 0, :3], swept["v_fault"][:, 0], rtol=2e-3, atol=2)
    np.testing.assert_allclose(abs(amperes[:, 0]), abs(swept["i_short"]), rtol=2e-3, atol=0.15)
