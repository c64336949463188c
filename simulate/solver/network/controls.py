"""Settle taps and capacitor steps as OpenDSS's static control mode does, for many conditions at once.

After each load flow, a control that wants to move joins a queue with its delay, and one that is content leaves it.
Those with the shortest delay move, and the load flow is run again, until the queue is empty. A control that
hunts, where OpenDSS would give up, is held where it stands: a real one spends its time in just such a state.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ....feeders.circuit import Circuit
from ....feeders.controls import CapacitorControl, Control, Regulator
from ....package.arrays import Complex, Index, Mask, Real
from ..numerics.compiling import kernel
from ..numerics.runs import padded
from .capacitor_bank import BANK, BANK_STATE, bank_record, sample_bank, switch_bank
from .control_queue import MOST_MOVES, NEVER
from .nodal import Probe
from .regulator import REGULATOR, REGULATOR_STATE, move_regulator, regulator_record, sample_regulator
from .sensing import SensorLayout


class ControlTables(NamedTuple):
    """All the controls of one network."""

    regulators: np.ndarray  # of REGULATOR
    banks: np.ndarray  # of BANK
    bank_steps: Index  # (bank, step): rows of the settings, in the order of closing
    phases: np.ndarray  # of their instruments


def control_tables(controls: Sequence[Control]) -> ControlTables:
    """They read the sensors in the order of `controls`, each one's volts and then its amperes."""
    layout = SensorLayout()
    regulators, banks = [], []
    for control in controls:
        if isinstance(control, Regulator):
            regulators.append(regulator_record(control, layout))
        else:
            banks.append(bank_record(control, layout))
    steps = [control.steps for control in controls if isinstance(control, CapacitorControl)]
    return ControlTables(np.array(regulators, REGULATOR), np.array(banks, BANK), padded(steps), layout.phases())


def sensor_probes(circuit: Circuit) -> list[Probe]:
    """What the circuit's controls read, in the order of `control_tables`."""
    parts = {part.name: part for part in circuit.parts} if circuit.controls else {}
    probes: list[Probe] = []
    for sensor in (control.sensor for control in circuit.controls):
        probes += [(None, node, 1) for node in sensor.voltage_nodes]
        probes += [(parts[sensor.element], node, 1) for node in sensor.current_nodes]
    return probes


def settle(controls: ControlTables, settings: Real, measure: Callable[[Index], Complex]) -> Mask:
    """Run the controls until none wants to move. Returns which conditions came to rest.

    Args:
        controls: those of the circuit.
        settings: (condition, setting), the taps and capacitor steps. They are moved from where they start.
        measure: `measure(rows)` runs the load flow of those conditions at their present settings, and returns what
            the sensors read, (condition, probe). Every condition is last measured at its final settings.
    """
    count = len(settings)
    regulators = np.zeros((count, len(controls.regulators)), REGULATOR_STATE)
    banks = np.zeros((count, len(controls.banks)), BANK_STATE)
    rows = np.arange(count)
    while len(rows):
        has_acted = np.empty(len(rows), bool)
        _act_once(controls, rows, measure(rows), regulators, banks, settings, has_acted)
        rows = rows[has_acted]
    moves = np.hstack([regulators["move"]["times_taken"], banks["move"]["times_taken"]])
    return moves.max(axis=1, initial=0) < MOST_MOVES


@kernel
def _act_once(
    controls: ControlTables,
    rows: Index,
    all_sensed: Complex,
    regulator_states: np.ndarray,
    bank_states: np.ndarray,
    all_settings: Real,
    has_acted: Mask,
) -> None:
    """In each of the conditions `rows`, sample every control, and take the actions that are due soonest."""
    regulators, banks, bank_steps, phases = controls
    for rank, row in enumerate(rows):
        sensed, settings = all_sensed[row], all_settings[row]
        soonest_s = NEVER
        for k in range(len(regulators)):
            due_s = sample_regulator(regulators[k], regulator_states[row, k], phases, sensed, settings)
            soonest_s = min(soonest_s, due_s)
        for k in range(len(banks)):
            due_s = sample_bank(banks[k], bank_states[row, k], bank_steps[k], phases, sensed, settings)
            soonest_s = min(soonest_s, due_s)

        has_acted[rank] = soonest_s < NEVER
        for k in range(len(regulators)):
            move_regulator(regulators[k], regulator_states[row, k], soonest_s, settings)
        for k in range(len(banks)):
            switch_bank(banks[k], bank_states[row, k], bank_steps[k], soonest_s, settings)
