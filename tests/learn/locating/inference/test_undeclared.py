"""A feeder that was not in the switch state that the user gave."""

import pytest
from learn.locating.forks import in_set, measured, noted
from validation.as_built import faults_on_net
from validation.cigre import FEEDER_1, cigre_mv, reswitched

from faultsweep.feeders import read_feeder
from faultsweep.learn import locate
from faultsweep.learn.locating.model.state import SwitchedFeeder
from faultsweep.learn.locating.model.switching import Reswitching, reswitchings
from faultsweep.simulate import make_study
from faultsweep.simulate.study.keys import Switching

HEADS = ["L0", "L10"]


@pytest.mark.parametrize("opened", [[], ["L9"]], ids=["a loop", "load moved"])
def test_a_tie_that_was_closed_is_named_and_allowed_for(opened):
    truth = faults_on_net(reswitched(cigre_mv(), "L14", opened), HEADS, 12, (0.1, 10), lines=FEEDER_1)
    found = locate(make_study(cigre_mv(), meters=HEADS), measured(truth), ranks=15)
    assert noted(found, '"L14" closed').mean() > 0.8
    assert (in_set(found, truth) & (found.elsewhere_probability < 0.1)).mean() > 0.8
    assert (found.distance_low_km <= found.distance_high_km).all()


def test_the_declared_state_is_seldom_questioned():
    truth = faults_on_net(cigre_mv(), HEADS, 60, (0.1, 10))
    assert noted(locate(make_study(cigre_mv(), meters=HEADS), measured(truth)), "another switch state").mean() < 0.05


def test_the_states_are_each_tie_s_loop_opened_along_it():
    feeder = SwitchedFeeder(read_feeder(cigre_mv()), Switching())
    assert reswitchings(feeder, 3) == [Reswitching("L12"), Reswitching("L13"), Reswitching("L14")]
    assert reswitchings(feeder, 2) == []
    of_last = {each.opened for each in reswitchings(feeder, 99) if each.tie == "L14"}
    assert of_last == {(), ("L0",), ("L1",), ("L9",), ("L10",), ("L11",)}


def test_a_tie_that_is_declared_closed_is_no_tie():
    feeder = SwitchedFeeder(read_feeder(cigre_mv()), Switching(close=("L14",)))
    assert {each.tie for each in reswitchings(feeder, 99)} == {"L12", "L13"}
