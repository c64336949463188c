from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from faultsweep.feeders.controls import NO_COLUMN, CapacitorControl, Instrument, Regulator, Sensor, Target
from faultsweep.simulate.solver.network.controls import control_tables, settle

SENSOR, DIRECT = Sensor((0,), "element", (0,)), Instrument(((0, NO_COLUMN),), 1.0)
REGULATOR = Regulator("tap", SENSOR, 0, DIRECT, DIRECT, Target(120, 2), 1 / 120, 0.00625, 0.9, 1.1, 16, delay_s=15)
BANK = CapacitorControl("bank", SENSOR, (1, 2), "voltage", 117, 124, DIRECT, DIRECT, on_delay_s=30, off_delay_s=30)


def run(controls, source_v, step_v=2.0):
    """A source behind a tap, and a bank of two steps that each add `step_v`. Returns the last voltages measured too."""
    source_v = np.array(source_v, float)
    last_v = np.zeros(len(source_v))

    settings = np.tile([1.0, 0, 0], (len(source_v), 1))

    def measure(rows):
        last_v[rows] = source_v[rows] * settings[rows, 0] + step_v * settings[rows, 1:].sum(axis=1)
        return np.outer(last_v + 0j, [1, 0] * len(controls))

    return settings, settle(control_tables(controls), settings, measure), last_v


@given(st.lists(st.floats(90, 150), min_size=1, max_size=5))
def test_a_regulator_ends_in_its_band_or_at_its_limit_whatever_else_is_in_the_batch(source_v):
    settings, at_rest, last_v = run([REGULATOR], source_v)
    taps = settings[:, 0]
    assert at_rest.all()
    np.testing.assert_allclose(last_v, taps * source_v)
    assert ((abs(last_v - 120) <= 1) | np.isin(taps, [0.9, 1.1])).all()
    assert taps[0] == run([REGULATOR], source_v[:1])[0][0, 0]


def test_the_shorter_delay_acts_first():
    assert run([REGULATOR, BANK], [114])[0][0, 1:].tolist() == [0, 0]
    assert run([REGULATOR, replace(BANK, on_delay_s=5)], [114])[0][0, 1:].tolist() == [1, 1]


def test_steps_close_in_order_and_only_as_needed():
    assert run([BANK], [120, 116, 100])[0][:, 1:].tolist() == [[0, 0], [1, 0], [1, 1]]


def test_hunting_is_reported_for_its_own_condition():
    settings, at_rest, last_v = run([BANK], [116, 120], step_v=10)
    assert at_rest.tolist() == [False, True]
    assert last_v[0] == 116 + 10 * settings[0, 1]
