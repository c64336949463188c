"""Lines so long that `locate` cuts them into sections, with faults that OpenDSS solved."""

import numpy as np
import pytest
from validation.as_built import TYPES, faults_on_script
from validation.real_faults import OPEN, SOURCE_SIDE, RealFault

from faultsweep.learn import locate
from faultsweep.learn.locating.model.state import SwitchedFeeder
from faultsweep.learn.locating.model.switching import reswitchings
from faultsweep.simulate import make_study
from faultsweep.simulate.study.keys import Switching
from learn.locating import forks

LINES = {"line.near": 70, "line.far": 90}
SCRIPT = """
new circuit.c basekv=132 bus1=s mvasc3=3000 mvasc1=2500
new linecode.wire nphases=3 r1=0.1 x1=0.4 r0=0.3 x0=1.2 c1=9 c0=6 units=km
new line.near bus1=s bus2=mid linecode=wire length=70 units=km
new line.far bus1=end bus2=mid linecode=wire length=90 units=km
new load.town bus1=mid kv=132 kw=20000 pf=0.95
new load.mine bus1=end kv=132 kw=15000 pf=0.95
set voltagebases=[132]
calcv
"""


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    (path := tmp_path_factory.mktemp("long") / "long.dss").write_text(SCRIPT)
    return path


def test_each_section_is_fed_as_its_line_is_and_none_is_a_tie(script):
    feeder = SwitchedFeeder(make_study(script).circuit, Switching())
    assert (np.diff(feeder.section_starts) > 1).all()
    assert (feeder.conductors.is_fed_backwards == (feeder.line_of_section == 1)).all()
    assert reswitchings(feeder, 24) == []


def located(script, types, ohms):
    truth = faults_on_script(script, ["line.near"], LINES, 20, ohms, types=types, real=RealFault())
    return locate(make_study(script, meters=["line.near"]), forks.measured(truth)), truth


@pytest.mark.parametrize("types", [TYPES, OPEN[:3]], ids=["short circuits", "open conductors"])
def test_a_fault_is_named_and_placed(script, types):
    found, truth = located(script, types, (0.1, 10))
    assert (found.fault_types == truth.fault_type).mean() > 0.8
    assert forks.in_set(found, truth).mean() >= 0.85


def test_a_fallen_conductor_is_placed(script):
    found, truth = located(script, SOURCE_SIDE, (100, 200))
    assert (found.elsewhere_probability < 0.1).all() and forks.in_set(found, truth).mean() >= 0.85
