"""What a control reads from its sensor. `sensed` is what all the sensors of a network read, in one condition."""

import numpy as np

from ....feeders.controls import NO_COLUMN, Instrument, Sensor
from ....package.arrays import Complex
from ..numerics.arithmetic import abs_squared, scaled
from ..numerics.compiling import Record, inlined, subroutine

PICKS = ("max", "min", "mean")
GREATEST, LEAST, MEAN = range(len(PICKS))

# Where one sensor's volts and amperes begin in `sensed`, and how many conductors it reads the amperes of.
SENSOR = np.dtype([("first_voltage", np.int64), ("first_current", np.int64), ("conductors", np.int64)])
# A voltage or current transformer. Its phases are rows of an array of PHASE, each the difference of two of `sensed`.
INSTRUMENT = np.dtype([("first_phase", np.int64), ("phases", np.int64), ("over_ratio", float), ("pick", np.int64)])
PHASE = np.dtype([("plus", np.int64), ("minus", np.int64)])


class SensorLayout:
    """Gives each sensor its place in `sensed`, and each instrument its phases, in the order in which they are added."""

    def __init__(self) -> None:
        self._next_column = 0
        self._phases: list[tuple[int, ...]] = []

    def add_sensor(self, sensor: Sensor) -> tuple[int, int, int]:
        """Its record of SENSOR."""
        first_voltage = self._next_column
        first_current = first_voltage + len(sensor.voltage_nodes)
        self._next_column = first_current + len(sensor.current_nodes)
        return first_voltage, first_current, len(sensor.current_nodes)

    def add_instrument(self, instrument: Instrument | None, first_column: int) -> tuple[int, int, float, int]:
        """Its record of INSTRUMENT, where its own columns count from `first_column`. None has no phases."""
        first_phase = len(self._phases)
        if instrument is None:
            return first_phase, 0, 1.0, GREATEST
        for ends in instrument.columns:
            self._phases.append(tuple(NO_COLUMN if end == NO_COLUMN else first_column + end for end in ends))
        return first_phase, len(instrument.columns), 1 / instrument.ratio, PICKS.index(instrument.pick)

    def phases(self) -> np.ndarray:
        return np.array(self._phases, PHASE)


@subroutine
def secondary_phasor(instrument: Record, phase: int, phases: np.ndarray, sensed: Complex) -> complex:
    """The volts or amperes of one phase, behind a voltage or current transformer."""
    ends: Record = phases[instrument.first_phase + phase]
    plus = 0j if ends.plus == NO_COLUMN else sensed[ends.plus]
    minus = 0j if ends.minus == NO_COLUMN else sensed[ends.minus]
    return scaled(plus - minus, instrument.over_ratio)


@subroutine
def secondary_magnitude(instrument: Record, phases: np.ndarray, sensed: Complex) -> tuple[float, int]:
    """The greatest, least or mean magnitude, whichever the instrument picks; and the phase that it picks.

    For a mean, that is the phase of the greatest.
    """
    total = picked = 0.0
    picked_phase = 0
    for phase in range(instrument.phases):
        size = magnitude(secondary_phasor(instrument, phase, phases, sensed))
        total += size
        if phase == 0 or (size < picked if instrument.pick == LEAST else size > picked):
            picked = size
            picked_phase = phase
    return total / instrument.phases if instrument.pick == MEAN else picked, picked_phase


@subroutine
def power_va(sensor: Record, sensed: Complex) -> complex:
    """S = Σ V·conj(I), into the sensed terminal."""
    total = 0j
    for conductor in range(sensor.conductors):
        total += sensed[sensor.first_voltage + conductor] * sensed[sensor.first_current + conductor].conjugate()
    return complex(total)


@inlined
def magnitude(phasor: complex) -> float:
    """As `abs`, without its slow guard against overflow."""
    return np.sqrt(abs_squared(phasor))
