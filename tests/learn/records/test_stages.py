"""Whole events, from ngspice and from closed forms. benchmarks/records.py scores many more."""

import shutil
from dataclasses import replace

import numpy as np
import pandapower
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from learn.records.relay import RECORDERS, as_record, noisy
from learn.records.switching import FAULTS, NO_FAULTS, events, marks
from learn.records.waves import HEALTHY, OPEN, faulted, record

from faultsweep.feeders import InputError, rural75
from faultsweep.learn.records import diagnose
from faultsweep.package.fault_types import THE_TEN
from faultsweep.simulate import make_study, stream


@pytest.mark.skipif(not shutil.which("ngspice"), reason="ngspice is not on PATH")
@pytest.mark.parametrize("name", FAULTS + NO_FAULTS)
def test_type_stages_and_direction(name):
    (told, exact, kv), *_ = events(name, [0])
    for recorder in ("raw", "16 a cycle", "filtered"):
        found = diagnose(RECORDERS[recorder](exact, np.random.default_rng(0)), nominal_kv=kv)
        assert all(marks(told, found)), (recorder, found.stages)


@pytest.mark.skipif(not shutil.which("ngspice"), reason="ngspice is not on PATH")
def test_a_saturated_ct_that_subsides_is_no_inrush():
    (_, exact, kv), *_ = events("two cycles", [1002])
    found = diagnose(RECORDERS["saturated"](exact, np.random.default_rng(2)), nominal_kv=kv)
    assert [(stage.kind, stage.fault_type) for stage in found.stages] == [("fault", "BC")]


@pytest.mark.skipif(not shutil.which("ngspice"), reason="ngspice is not on PATH")
def test_half_a_cycle_is_a_fault_though_the_cts_pass_only_its_start():
    (_, exact, kv), *_ = events("half a cycle", [1010])
    found = diagnose(RECORDERS["saturated"](exact, np.random.default_rng(10)), nominal_kv=kv)
    assert (found.fault_type, found.fault_current_a) == ("ABG", None)
    assert "too little to measure" in " ".join(found.notes)


@pytest.mark.skipif(not shutil.which("ngspice"), reason="ngspice is not on PATH")
@pytest.mark.parametrize(
    ("name", "row", "fault_type"),
    [
        ("half a cycle", 9, "AB"),  # the CTs' subsidence hides its end
        ("half a cycle", 51, "BG"),
        ("half a cycle", 32, "ABC"),  # one pole clears long before the others
        ("half a cycle", 88, "BCG"),
        ("half a cycle", 90, "CA"),  # only one of the two CTs saturates, which makes a false residual
        ("inrush", 36, "none"),  # the CTs pass only its first pulse
        ("inrush", 74, "none"),
    ],
)
def test_one_loop_of_current_through_saturated_cts(name, row, fault_type):
    (_, exact, kv), *_ = events(name, [5000 + row])
    assert diagnose(RECORDERS["saturated"](exact, np.random.default_rng(row)), nominal_kv=kv).fault_type == fault_type


def test_a_healthy_phase_that_carries_zero_sequence_current_is_not_named_in_a_short_fault():
    """The earthed winding beyond the meter feeds the fault through all three phases."""
    net = rural75()
    far = pandapower.create_bus(net, 4.16)
    pandapower.create_transformer_from_parameters(
        net, 40, far, 10, 34.5, 4.16, 0.5, 6, 0, 0, 30, vector_group="YNd", vk0_percent=6, vkr0_percent=0.5
    )
    faults = {"types": ["AG", "BC", "BCG", "ABC"], "buses": ["8"], "duration_cycles": 0.4}
    waveforms = {"cycles_before": 3, "cycles_after": 5, "inception_deg": [0, 60, 120]}
    cases = next(stream(make_study(net, assume="typical", meters=["1-2"], faults=faults, waveforms=waveforms)))
    for row, code in enumerate(cases["fault_type"]):
        exact = as_record(np.vstack([cases["v_wave"][row, 0], cases["i_wave"][row, 0]]).astype(float), 32 * 60, 60)
        assert diagnose(RECORDERS["saturated"](exact, np.random.default_rng(row))).fault_type == THE_TEN[code]


@given(st.sampled_from(THE_TEN), st.floats(0.06, 0.08), st.sampled_from([0.5, 0.75, 1, 1.5]), st.integers(0, 99))
def test_a_short_fault_that_stops_at_any_instant(fault_type, start_s, cycles, seed):
    """Its echo, a cycle later in the comparison of cycles, must not be taken for its start."""
    made, healthy = record((start_s, faulted(fault_type))), record()
    over = made.time_s >= start_s + cycles / 50
    made = noisy(replace(made, values=np.where(over, healthy.values, made.values)), 0.01, np.random.default_rng(seed))
    found = diagnose(made)
    quarter_cycle_s = 0.005  # near a voltage zero, a fault starts too gently to show at once
    assert (found.fault_type, found.inception_s) == (fault_type, pytest.approx(start_s, abs=quarter_cycle_s))
    assert found.duration_s == pytest.approx(cycles / 50, abs=quarter_cycle_s)


@settings(max_examples=150)
@given(st.integers(0, 450), st.integers(2, 300), st.sampled_from([1, 2, 5, 10]), st.integers(0, 600))
def test_any_piece_of_an_event_has_its_stages_in_order(first, count, step, gap):
    made = record((0.06, faulted("AG")), (0.1, faulted("ABG")), (0.15, OPEN), (0.25, HEALTHY))
    made.values[::2, gap : gap + 12] = np.nan
    kept = slice(first, first + count * step, step)
    try:
        found = diagnose(replace(made, time_s=made.time_s[kept] - made.time_s[first], values=made.values[:, kept]))
    except InputError:
        return
    times_s = [time_s for stage in found.stages for time_s in (stage.start_s, stage.end_s)]
    assert times_s == sorted(times_s)
