import pytest
from pandapower.networks import case14, create_cigre_network_hv

from faultsweep.learn.locating.model.conditions import LOAD, MemberConditions
from faultsweep.learn.locating.model.state import SwitchedFeeder
from faultsweep.simulate import make_study
from faultsweep.simulate.study.keys import Switching, Uncertainty


@pytest.mark.parametrize("net", [create_cigre_network_hv, case14])
def test_earthed_loads_with_no_return_path_leave_every_member_solvable(net):
    """With typical zero-sequence data, these transmission networks have next to no earth."""
    study = make_study(net(), assume="typical")
    feeder = SwitchedFeeder(study.circuit, Switching())
    conditions = MemberConditions(feeder, study, Uncertainty(), 8)
    states = conditions.prior()
    states[:, LOAD] = 0.6
    assert feeder.network.flow.loose.any()
    assert feeder.network.before_fault(conditions.operating(states)).converged.all()
