"""Networks that are not effectively earthed, where an earth fault draws little and a second one is common."""

from learn.locating.forks import in_set, measured, noted
from validation.as_built import faults_on_net
from validation.cigre import FEEDER_1, cigre_mv
from validation.real_faults import CROSS_COUNTRY, RealFault

from faultsweep.learn import locate
from faultsweep.simulate import make_study

TO_EARTH = ("AG", "BG", "CG")


def located(model, built, count, **keys):
    truth = faults_on_net(built, ["L0"], count, (0.1, 10), lines=FEEDER_1, **keys)
    return locate(make_study(model, meters=["L0"]), measured(truth), ranks=15), truth


def test_an_earth_fault_is_placed_by_the_load_on_its_own_way():
    found, truth = located(cigre_mv("Dy"), cigre_mv("Dy"), 150, types=TO_EARTH)
    assert in_set(found, truth).mean() >= 0.9


def test_a_resistor_that_differs_from_the_model_s_is_named():
    found, truth = located(cigre_mv(rn_ohm=40.0), cigre_mv(rn_ohm=50.0), 20, types=TO_EARTH)
    assert noted(found, "neutral's earthing").mean() > 0.8
    assert in_set(found, truth).mean() >= 0.85


def test_a_cross_country_fault_is_recognised_beside_a_second_network():
    found, truth = located(cigre_mv("Dy"), cigre_mv("Dy"), 30, types=CROSS_COUNTRY, real=RealFault())
    assert noted(found, "two earth faults").mean() > 0.4
    assert ((found.elsewhere_probability < 0.1) & ~in_set(found, truth)).mean() < 0.1
