from dataclasses import replace

import numpy as np
import pytest
from learn.records.waves import HEALTHY, faulted, record

from faultsweep.feeders import InputError
from faultsweep.learn.records import Channel, diagnose
from faultsweep.package.fault_types import THE_TEN

FAULT = record((0.1, faulted("CG")))


def with_channels(names, values, quantities):
    kinds = {"v": "voltage", "i": "current", "?": "unknown"}
    channels = tuple(Channel(name, kinds[mark]) for name, mark in zip(names, quantities, strict=True))
    return replace(FAULT, channels=channels, values=np.vstack(values))


@pytest.mark.parametrize("quantities", ["vvviii", "??????"])
@pytest.mark.parametrize(
    "names",
    [
        "UL1,UL2,UL3,IL1,IL2,IL3",
        "V R,V Y,V B,I R,I Y,I B",
        "Bus VR,Bus VS,Bus VT,Feeder IR,Feeder IS,Feeder IT",
        "Uа,Uв,Uс,Ток фазы А,Ток фазы В,Ток фазы С",
        "母线A相电压,母线B相电压,母线C相电压,线路A相电流,线路B相电流,线路C相电流",
        "V1,V2,V3,I1,I2,I3",
        "Van,Vbn,Vcn,BRK A,BRK B,BRK C",
        "CH1,CH2,CH3,CH4,CH5,CH6",
        "CH0,CH1,CH2,CH3,CH4,CH5",
        "V0,V1,V2,I0,I1,I2",
        "one,two,three,four,five,six",
    ],
)
def test_phases_are_found_however_they_are_named(names, quantities):
    names = tuple(names.split(","))
    found = diagnose(with_channels(names, FAULT.values, quantities))
    assert (found.fault_type, found.voltage_channels + found.current_channels) == ("CG", names)


def test_names_outrank_the_order_in_the_file():
    order = [5, 0, 3, 2, 4, 1]
    shuffled = replace(FAULT, channels=tuple(FAULT.channels[row] for row in order), values=FAULT.values[order])
    assert diagnose(shuffled).fault_type == "CG"


def test_numbered_channels_are_sorted_by_their_units():
    interleaved = with_channels(["E1", "A1", "E2", "A2", "E3", "A3"], FAULT.values[[0, 3, 1, 4, 2, 5]], "vivivi")
    assert diagnose(interleaved).current_channels == ("A1", "A2", "A3")


def test_the_most_disturbed_circuit_is_taken_with_its_own_voltages():
    quiet, unused = 3 * record().values, np.full_like(FAULT.values[:3], 75e3)
    names = [
        f"{bay} {q}{p}"
        for bay, kinds in (("North", "UI"), ("South", "UI"), ("Spare", "I"))
        for q in kinds
        for p in "abc"
    ]
    found = diagnose(with_channels(names, [quiet, FAULT.values, unused], "vvviiivvviiiiii"))
    assert (found.fault_type, found.voltage_channels[0], found.current_channels[0]) == ("CG", "South Ua", "South Ia")
    assert "South Ia" in found.notes[0]


def test_of_a_transformers_two_sides_the_one_with_the_fault_is_taken():
    for fault_type in ("BC", "AG"):
        low = record((0.1, faulted(fault_type))).values[3:]
        high = 1.3 * (low - low[[1, 2, 0]]) / np.sqrt(3)
        names = [f"{side} I{phase}" for side in ("HV", "LV") for phase in "abc"]
        assert diagnose(with_channels(names, [high, low], "iiiiii")).fault_type == fault_type


def test_voltages_that_rotate_against_the_currents_are_left_out():
    found = diagnose(replace(FAULT, values=record((0.1, faulted("ABG"))).values[[0, 2, 1, 3, 4, 5]]))
    assert (found.fault_type, found.voltage_channels) == ("ABG", ())


def test_a_relays_own_sums_are_passed_over():
    names = ["IDIFF A", "IDIFF B", "IDIFF C", "IA", "IB", "IC"]
    assert (
        diagnose(with_channels(names, [2 * FAULT.values[3:], FAULT.values[3:]], "iiiiii")).current_channels[0] == "IA"
    )


def test_line_voltages_and_two_currents():
    values = record((0.1, faulted("AB"))).values
    between = values[:3] - values[[1, 2, 0]]
    found = diagnose(with_channels(["Uab", "Ubc", "Uca", "Ia", "Ic"], [between, values[[3, 5]]], "vvvii"))
    assert found.fault_type == "AB"
    np.testing.assert_allclose(np.abs(found.phasors.v_pre[0, 0]), np.abs(HEALTHY[:3]), rtol=1e-3)


@pytest.mark.parametrize("fault_type", ["AG", "BC", "CAG"])
@pytest.mark.parametrize(
    ("names", "signs"),
    [("U21 U32 U13", [1, 1, 1]), ("U21 U32", [1, 1]), ("VAB VBC", [1, 1]), ("VAB VCB", [1, -1]), ("U12 U23", [1, 1])],
)
def test_line_voltages_beside_a_residual_one(names, signs, fault_type):
    values = record((0.1, faulted(fault_type))).values
    between = (values[:3] - values[[1, 2, 0]])[: len(signs)] * np.array(signs)[:, None]
    every = [*names.split(), "V0", "I1", "I2", "I3"]
    found = diagnose(with_channels(every, [between, values[:3].sum(axis=0), values[3:]], "v" * len(signs) + "viii"))
    assert (found.fault_type, found.direction, found.voltage_channels) == (fault_type, "forward", tuple(names.split()))
    v_pre, i_pre = found.phasors.v_pre[0, 0], found.phasors.i_pre[0, 0]
    np.testing.assert_allclose(v_pre / i_pre, HEALTHY[:3] / HEALTHY[3:], rtol=1e-3)


def test_line_voltages_that_the_user_names_are_not_taken_for_phases():
    between = FAULT.values[:3] - FAULT.values[[1, 2, 0]]
    names = ["VAB", "VBC", "VCA", "IA", "IB", "IC"]
    found = diagnose(with_channels(names, [between, FAULT.values[3:]], "vvviii"), channels=names)
    np.testing.assert_allclose(np.abs(found.phasors.v_pre[0, 0]), np.abs(HEALTHY[:3]), rtol=1e-3)


@pytest.mark.parametrize(("names", "used"), [("I1 I3 I0", ("I1", "I3")), ("Red Blue IN", ())])
def test_a_residual_current_is_no_phase(names, used):
    currents = [FAULT.values[[3, 5]], FAULT.values[3:].sum(axis=0)]
    found = diagnose(with_channels(["VA", "VB", "VC", *names.split()], [FAULT.values[:3], *currents], "vvviii"))
    assert (found.fault_type, found.current_channels) == ("CG", used)


@pytest.mark.parametrize("fault_type", THE_TEN)
def test_the_voltages_name_a_fault_whose_current_in_one_phase_is_unknown(fault_type):
    values = record((0.1, faulted(fault_type)), noise=0.002).values
    two_cts = with_channels(["VA", "VB", "VC", "IA", "IC"], [values[:4], values[5]], "vvvii")
    dead_ct = replace(FAULT, values=values * np.array([1, 1, 1, 1, 0, 1])[:, None])
    assert (diagnose(two_cts).fault_type, diagnose(dead_ct).fault_type) == (fault_type, fault_type)


@pytest.mark.parametrize("fault_type", ["AG", "CG", "AB"])
@pytest.mark.parametrize("left", [[1, 1, 0], [1, 1, 0.4], [0, 1, 0]])
def test_a_vt_that_failed_before_the_record_is_left_out(fault_type, left):
    made = record((0.1, faulted(fault_type)), noise=0.002)
    found = diagnose(replace(made, values=made.values * np.array([*left, 1, 1, 1])[:, None]))
    assert (found.fault_type, found.voltage_channels, found.direction) == (fault_type, (), None)
    assert "VT has failed" in " ".join(found.notes)


@pytest.mark.parametrize(
    ("channels", "expected"),
    [("1,2,3,4,5,6", "CG"), ("vc,VA,VB, 6,IA,IB", "AG"), ("IB,IC,IA", "BG"), (",,,4,5,6", "CG"), ("1,2,3,,,", "CG")],
)
def test_channels_by_name_or_number(channels, expected):
    assert diagnose(FAULT, channels=channels.split(",")).fault_type == expected


@pytest.mark.parametrize(
    ("channels", "message"),
    [
        ("VA,VB,VC,IA,IB,ICC", 'Did you mean "IC"'),
        ("1,2,3,4,5,7", "Expected 1 to 6"),
        ("1,2", "Give all six"),
        ("4,5,5", "one twice"),
        ("4,5,6,1,2,3", '"IA" is a current'),
    ],
)
def test_bad_channels_are_named(channels, message):
    with pytest.raises(InputError, match=message):
        diagnose(FAULT, channels=channels.split(","))


def test_waves_that_form_no_set_do_not_pass_for_a_healthy_record():
    with pytest.raises(InputError, match="--channels"):
        diagnose(with_channels(["U", "I"], FAULT.values[[2, 5]], "vi"))
