from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from learn.records.waves import BALANCED, EMF, HEALTHY, LOAD, OPEN, SOURCE, faulted, record

from faultsweep.learn.phase_names import relabelled
from faultsweep.learn.records import diagnose
from faultsweep.package.fault_types import THE_TEN
from faultsweep.simulate.export.ct_core import saturated

DEAD = np.zeros(6)


def drawing(currents):
    return np.concatenate([EMF - SOURCE @ currents, currents])


def currents_only(made):
    return replace(made, channels=made.channels[3:], values=made.values[3:])


def inrush(made, peak_a=(900, -500, -300)):
    """Pulses of a quarter of a cycle from 0.1 s on, which die away slowly."""
    angle = 2 * np.pi * 50 * (made.time_s - 0.11) - np.array([[0], [-1.05], [1.05]])
    pulses = np.maximum(np.cos(angle) - 0.4, 0) / 0.6 * (made.time_s > 0.1) * np.exp(-made.time_s / 0.5)
    return replace(made, values=made.values + np.vstack([0 * pulses, np.array(peak_a)[:, None] * pulses]))


@given(
    st.sampled_from(THE_TEN),
    st.floats(0.045, 0.2),
    st.sampled_from([600, 960, 1000, 3333.3, 20_000]),
    st.sampled_from([49.2, 50, 59.9, 61]),
    st.floats(0.005, 0.1),
)
def test_type_inception_and_phasors_of_a_cleared_fault(fault_type, start_s, rate_hz, frequency_hz, decay_s):
    truth = faulted(fault_type)
    made = record((start_s, truth), (start_s + 0.07, OPEN), rate_hz=rate_hz, frequency_hz=frequency_hz, decay_s=decay_s)
    found = diagnose(replace(made, frequency_hz=110 - frequency_hz))  # stated wrongly
    assert found.fault_type == fault_type
    assert found.inception_s == pytest.approx(start_s, abs=0.002 + 1.5 / rate_hz)
    assert found.frequency_hz == pytest.approx(frequency_hz, abs=0.005)
    assert start_s <= found.measurements[0].during_s[0] < found.measurements[0].during_s[1] <= start_s + 0.07
    for estimate, exact in zip(found.phasors.arrays, [HEALTHY[:3], HEALTHY[3:], truth[:3], truth[3:]], strict=True):
        np.testing.assert_allclose(estimate[0, 0], exact, atol=0.005 * np.abs(exact).max())


@pytest.mark.parametrize("fault_type", THE_TEN)
def test_currents_alone_acb_rotation_and_noise(fault_type):
    made = record((0.1, faulted(fault_type)), noise=0.02)
    assert diagnose(currents_only(made)).fault_type == fault_type
    backwards = diagnose(replace(made, values=made.values[[0, 2, 1, 3, 5, 4]]))
    assert backwards.fault_type == relabelled(fault_type, "ACB")
    assert "The phase rotation is ACB." in backwards.notes


@pytest.mark.parametrize("fault_type", ["AG", "CA", "BCG", "ABC"])
@pytest.mark.parametrize("first", [OPEN, DEAD])
def test_closing_onto_a_fault(fault_type, first):
    made = record((0.1, faulted(fault_type, load=0.1 * LOAD)), (0.18, first), first=first)
    for version in made, currents_only(made):
        found = diagnose(version)
        assert (found.fault_type, found.inception_s) == (fault_type, pytest.approx(0.1, abs=0.002))


def at_a_strong_bus(currents):
    return np.concatenate([EMF - SOURCE @ currents / 10, currents])


@pytest.mark.parametrize("lag_rad", [0.1, 1.2])
@pytest.mark.parametrize("load", [0.03, 0.15, 1])
@pytest.mark.parametrize("is_cleared", [True, False])
def test_a_three_phase_fault_far_from_a_strong_bus_at_any_load(lag_rad, load, is_cleared):
    stages = [(0.1, at_a_strong_bus(1500 * np.exp(-1j * lag_rad) * BALANCED)), (0.2, OPEN)]
    found = diagnose(record(*stages[: 1 + is_cleared], first=at_a_strong_bus(load * LOAD), decay_s=0.005))
    assert (found.fault_type, found.fault_current_a) == ("ABC", pytest.approx(1500, rel=0.01))


@pytest.mark.parametrize("fault_type", ["ABC", "CAG"])
def test_a_fault_at_a_strong_bus_of_which_one_phase_was_idle(fault_type):
    load_a = LOAD * [0.3, 0.3, 0.003]
    fault_a = 600 * BALANCED * [phase in fault_type for phase in "ABC"]
    made = record((0.1, at_a_strong_bus(load_a + fault_a)), first=at_a_strong_bus(load_a), decay_s=0.001)
    assert diagnose(made).fault_type == fault_type


def test_closing_onto_a_three_phase_fault_far_from_a_strong_bus():
    made = record((0.1, at_a_strong_bus(1500 * np.exp(-1.2j) * BALANCED)), (0.2, OPEN), first=OPEN, decay_s=0.005)
    assert diagnose(made).fault_type == "ABC"


@pytest.mark.parametrize("delay_s", [0.023, 0.03, 0.06])
def test_a_fault_that_spreads_is_named_as_it_began(delay_s):
    assert diagnose(record((0.1, faulted("BG")), (0.1 + delay_s, faulted("ABG")))).fault_type == "BG"


@pytest.mark.parametrize("fault_type", ["AG", "BC", "ABC"])
def test_a_saturating_ct_is_not_inrush(fault_type):
    made = record((0.1, faulted(fault_type)), decay_s=0.05)
    made.values[3:] = saturated(made.values[3:], 1 / 2000, 50, 3 * np.abs(faulted(fault_type)[3:]).max())
    assert diagnose(made).fault_type == diagnose(currents_only(made)).fault_type == fault_type


def test_a_fault_after_switching_is_found():
    made = record((0.1, HEALTHY), (0.3, drawing(1.5 * LOAD)), (0.6, faulted("CA")), (0.7, DEAD), first=DEAD, seconds=1)
    found = diagnose(made)
    assert (found.fault_type, found.inception_s) == ("CA", pytest.approx(0.6, abs=0.002))


def test_a_fault_on_a_transformer_during_its_inrush():
    found = diagnose(inrush(record((0.25, faulted("BG", load=0 * LOAD)), first=OPEN)))
    assert (found.fault_type, found.inception_s) == ("BG", pytest.approx(0.25, abs=0.003))


@pytest.mark.parametrize("start_s", [0.0, 0.006, 0.015, 0.021])
def test_a_fault_with_little_or_nothing_before_it(start_s):
    found = diagnose(record((start_s, faulted("CAG")), (0.1, OPEN)))
    assert (found.fault_type, found.inception_s) == ("CAG", pytest.approx(start_s, abs=0.007))


def test_an_earth_fault_where_the_neutral_already_stood_far_off_earth():
    displaced = HEALTHY + np.r_[np.full(3, 0.4 * HEALTHY[1]), 0, 0, 0]
    earthed = HEALTHY - np.r_[np.full(3, HEALTHY[2]), 0, 0, 0]
    assert diagnose(record((0.1, earthed), first=displaced)).fault_type == "CG"


def test_an_earth_fault_on_an_unearthed_network():
    shifted = np.concatenate([HEALTHY[:3] - HEALTHY[1], LOAD])
    assert diagnose(record((0.1, shifted))).fault_type == "BG"


@pytest.mark.parametrize("fault_type", ["AG", "CG", "BC", "ABC"])
@pytest.mark.parametrize(
    ("load_s", "directions"),
    [(np.exp(-0.4j) * np.array([0, 0, 5e-3]), {"reverse"}), (np.full(3, 1e-3j), {"reverse", None})],
    ids=["load on one phase", "idle cable"],
)
def test_a_feeder_with_no_source_never_takes_a_fault_behind_it_for_its_own(fault_type, load_s, directions):
    before_v, during_v = HEALTHY[:3], faulted(fault_type)[:3]
    sag, healthy = (np.concatenate([volts, load_s * volts]) for volts in (during_v, before_v))
    found = diagnose(record((0.1, sag), (0.2, healthy), first=healthy, decay_s=0.001))
    assert found.fault_type == fault_type
    assert found.direction in directions


def test_a_current_that_happens_to_even_out_the_voltages_is_no_ringing_of_the_neutral():
    lopsided = at_a_strong_bus(LOAD) + np.r_[np.full(3, 0.03 * EMF[0]), 0, 0, 0]
    loaded = lopsided + np.r_[-0.006 * EMF[0], 0, 0, 90, 0, 0]
    assert [stage.kind for stage in diagnose(record((0.1, loaded), first=lopsided, decay_s=0.001)).stages] == ["load"]


def test_a_distant_fault_is_known_by_its_passing():
    slight = HEALTHY + 0.2 * (faulted("CG") - HEALTHY) * [1, 1, 1, 0.05, 0.05, 0.05]
    assert diagnose(record((0.1, slight), (0.2, HEALTHY))).fault_type == "CG"


def test_missing_samples_and_a_reversed_ct():
    made = record((0.2, faulted("AB")))
    made.values[:, 100:130] = made.values[4, 470:475] = np.nan
    made.values[4] *= -1
    found = diagnose(made)
    assert (found.fault_type, found.inception_s) == ("AB", pytest.approx(0.2, abs=0.002))
    assert "IB is wired in reverse" in found.notes[0]


def _running_down():
    made = record()
    made.values[:] *= np.exp(-np.maximum(made.time_s - 0.1, 0) / 0.08)
    return made


def _ringing():
    made = record((0.1, OPEN))
    late = made.time_s > 0.1
    beat = np.cos(2 * np.pi * 3 * (made.time_s[late] - 0.1) * np.array([[1], [0.3], [2]]))
    made.values[:3, late] = record(frequency_hz=40).values[:3, late] * beat
    return made


def _swinging():
    made = record(seconds=2)
    made.values[3:] *= 1 + 5 * np.sin(np.pi * made.time_s / 2) ** 4
    made.values[:3] *= 1 - 0.4 * np.sin(np.pi * made.time_s / 2) ** 4
    return made


NO_FAULTS = {
    "steady": lambda: record(noise=0.05),
    "dead": lambda: record(first=DEAD, noise=0.001),
    "lopsided load": lambda: record(first=drawing(LOAD * [1, 0.1, 0.3])),
    "opening": lambda: record((0.1, OPEN)),
    "opening, line VTs": lambda: record((0.1, DEAD)),
    "one pole open, then closed": lambda: record((0.1, HEALTHY * [0.1, 1, 1, 0, 1, 1]), (0.3, HEALTHY)),
    "starts with a pole open": lambda: record((0.2, HEALTHY), first=HEALTHY * [0.1, 1, 1, 0, 1, 1]),
    "a pole closes on an idle line": lambda: record(
        (0.1, HEALTHY * [1, 1, 1, 0.5j, 1, 1]), first=HEALTHY * [0.1, 1, 1, 0, 1, 1]
    ),
    "closing": lambda: record((0.1, HEALTHY), first=OPEN, decay_s=0.002),
    "closing beyond an idle line": lambda: record((0.1, HEALTHY), first=drawing(1.5j * BALANCED), decay_s=0.002),
    "closing on a capacitor": lambda: record(
        (0.1, drawing(90 * np.exp(1.6j) * BALANCED)), first=drawing(1.5j * BALANCED), decay_s=0.002
    ),
    "closing pole by pole": lambda: record(
        (0.1, drawing(LOAD * [1, 0, 0])), (0.13, HEALTHY), first=OPEN, decay_s=0.002
    ),
    "test set on and off": lambda: record((0.1, HEALTHY), (0.3, DEAD), first=DEAD, decay_s=0.002),
    "load step": lambda: record((0.1, drawing(1.8 * LOAD)), decay_s=0.002),
    "heavy load picked up": lambda: record((0.1, HEALTHY), first=drawing(0.2 * LOAD), decay_s=0.002, seconds=1),
    "capacitor": lambda: record((0.1, drawing(LOAD + 60j * BALANCED)), decay_s=0.002),
    "inrush": lambda: inrush(record(first=OPEN)),
    "inrush over load": lambda: inrush(record(), (600, 0, -40)),
    "blown VT fuse": lambda: record((0.1, HEALTHY * [1, 0, 1, 1, 1, 1])),
    "running down": _running_down,
    "ringing line": _ringing,
    "power swing": _swinging,
}


@pytest.mark.parametrize("name", NO_FAULTS)
def test_what_is_no_fault(name):
    made = NO_FAULTS[name]()
    for version in [made] if name in ("test set on and off", "heavy load picked up") else [made, currents_only(made)]:
        found = diagnose(version)
        assert (found.fault_type, found.inception_s) == ("none", None)
