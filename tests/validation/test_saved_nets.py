"""Small nets as pandapower saved them, less their empty tables, against what that pandapower gives for each."""

from pathlib import Path

import pandapower
import pytest

from faultsweep import InputError
from faultsweep.simulate import make_study, simulate, stream

NETS = Path(__file__).with_name("saved_nets")


@pytest.fixture
def solved(tmp_path):
    def solve(name, bus, fault_type, **keys):
        study = make_study(NETS / f"{name}.json", faults={"buses": bus, "types": fault_type}, **keys)
        with simulate(study, tmp_path / "db.h5") as db:
            return {name: abs(db[name][0]) for name in ("v_pre", "i_fault", "i_short")}, " ".join(db.assumptions)

    return solve


def test_a_plain_load_leaves_a_network_unearthed(solved):
    case, assumptions = solved("unearthed", "b", "AG")
    assert 0.5 < case["i_short"][0] < 0.6  # calc_sc's minimum and maximum
    assert '"load 0" is taken as unearthed' in assumptions


def test_lines_are_as_hot_as_the_saved_options_say(solved):
    case, _ = solved("line_temperature", "b2", "AG", meters=["ld"])
    assert case["v_pre"][0] / (20e3 / 3**0.5) == pytest.approx([0.9329] * 3, abs=5e-5)  # runpp


def test_an_inverter_that_is_no_current_source_feeds_no_fault(solved):
    case, _ = solved("no_current_source", "b2", "ABC", meters=["pv"])
    assert case["i_fault"].max() == pytest.approx(0, abs=1e-3)


def test_mag0_percent_is_a_ratio_in_a_net_of_version_3_3(solved):
    case, assumptions = solved("mag0_from_3_3", "mv", "AG", conditions={"voltage_pu": 1.1})  # as calc_sc drives it
    assert case["i_short"][0] == pytest.approx(192, abs=0.5)
    assert "mag0_percent is read as a plain ratio" in assumptions


@pytest.mark.parametrize("is_saved_again", [False, True])
def test_an_old_mag0_percent_is_refused_once_pandapower_has_renewed_the_version(tmp_path, is_saved_again):
    net = pandapower.from_json(str(NETS / "mag0_from_3_3.json"))
    net.asymmetric_sgen = net.asymmetric_sgen.drop(columns="sn_a_mva")  # as in the file with its empty tables

    def earth_fault_a():
        pandapower.to_json(net, str(tmp_path / "net.json"))
        feeder = tmp_path / "net.json" if is_saved_again else net
        study = make_study(feeder, faults={"buses": "mv", "types": "AG"}, conditions={"voltage_pu": 1.1})
        return abs(next(iter(stream(study)))["i_short"][0, 0])

    with pytest.raises(InputError, match=r'"T".*mag0_percent is 100.*mag0_unit'):
        earth_fault_a()
    net["mag0_unit"] = "ratio"
    assert earth_fault_a() == pytest.approx(192, abs=0.5)
    net["mag0_unit"] = "percent"
    assert earth_fault_a() > 4000
