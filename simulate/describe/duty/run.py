"""`duty`: the fault level at every bus, and a check of the feeder's protection."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from ....feeders.protection.table import read_devices
from ....feeders.reading import BUILT_IN, SUFFIXES, Feeder
from ....formats.files import PathLike
from ....formats.inputs import note_inputs, remembers_inputs
from ....package.arguments import callback, is_number, wrong_argument
from ....package.arrays import Index, Real
from ....package.errors import InputError, first_few
from ....package.fault_types import BY_NAME
from ....package.memory import free_a_large_array
from ...study.checking import name_list
from ...study.keys import Faults, Study
from ...study.places import chosen_places
from ...study.protection import without_devices
from ...study.reader import load_study, make_study
from ...sweep.threads import thread_count
from .faults import FaultSweep
from .grading import GRADING_MARGIN_S
from .levels import BOLTED_TYPES, CURRENT_COLUMNS, BusLevels
from .result import Duty, Kind
from .state import StateDuty, generates

MOST_MARGIN_S = 5  # more is a mistake for milliseconds


@remembers_inputs
def duty(
    study: Study | Feeder,
    *,
    devices: PathLike | pd.DataFrame | None = None,
    ignore: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    assume: str | None = None,
    length_unit: str | None = None,
    grading_margin_s: float = GRADING_MARGIN_S,
    workers: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Duty:
    """Find the fault currents and impedances at every bus, which device clears each fault, and where none does.

    Args:
        study: A `Study`, or the path of a study file or a database. Or a feeder, as `read_feeder` takes one: it is
            then solved as it was saved, with bolted faults of the ten types. `[uncertainty]` is never drawn.
        devices: A table of protective devices, in place of those of the feeder or the study.
        ignore: The names of devices to do without, such as relays that cannot be modelled.
        sheet: That of a workbook in which several could hold the table of devices.
        encoding: That of a table of devices in text that is not Unicode, such as "cp1250".
        assume: For a feeder: "typical" fills in the data that a pandapower net lacks.
        length_unit: For a feeder: that of the lines whose unit an OpenDSS script leaves out.
        grading_margin_s: The least time by which a relay or recloser upstream must follow the nearest device. With 0,
            no margin is checked, nor that of a fuse upstream.
        workers: The threads that share the conditions. By default there is one for each core.
        progress: Called with the conditions done and their total.

    Returns:
        A `Duty`, whose `table` has a row for each bus, in amperes, ohms and seconds, and whose `findings` are the
        stretches that are not cleared as they should be.

    Raises:
        InputError: if the study or the table is wrong, or a condition has no load flow.

    Example:
        >>> table = duty("rural75").table
        >>> weakest = table.nsmallest(3, "phase_earth_a")
    """
    threads, progress = thread_count(workers), callback(progress)
    if not is_number(grading_margin_s) or not 0 <= grading_margin_s <= MOST_MARGIN_S:
        raise wrong_argument("the grading margin", grading_margin_s, f"0 to {MOST_MARGIN_S} seconds, such as 0.3")
    study = _as_study(study, assume, length_unit)
    note_inputs(*study.inputs)
    circuit = study.circuit
    if devices is not None:
        circuit = replace(circuit, protection=read_devices(devices, circuit, sheet, encoding))
    circuit = without_devices(circuit, name_list(ignore, "ignore"))
    unmodelled = {device.name: device.unmodelled for device in circuit.protection if device.unmodelled}
    # A device on a generator's own terminals takes away its infeed, but leaves the fault on.
    generators = {part.name for part in circuit.sources + circuit.devices if generates(part)}
    on_generators = [device.name for device in circuit.protection if device.switched.part in generators]
    timed = () if unmodelled else tuple(each for each in circuit.protection if each.name not in on_generators)

    free_a_large_array()
    solved = replace(study, circuit=replace(circuit, protection=timed), uncertainty=None, protection=bool(timed))
    places = chosen_places(solved)
    lines = places[places >= len(circuit.buses)] - len(circuit.buses)
    states = _solve_states(solved, lines, grading_margin_s, threads, progress)
    notes = [*circuit.assumptions, *(note for state in states for note in state.notes)]
    if timed and on_generators:
        notes.append(f"Left out, since each opens a generator and so clears no fault: {first_few(on_generators)}.")
    findings = [finding for state in states for finding in state.findings(places)]
    # A feeder's relays are blind to most faults on its many services, which would bury those on the primary.
    findings.sort(key=lambda finding: (get_args(Kind).index(finding.kind), -finding.voltage_kv, finding.from_km))
    clearing_s, device, margin = _slowest(states, len(circuit.buses) + len(circuit.lines))
    names = np.array([*(each.name for each in timed), None], object)
    return Duty(
        table=_table(solved, states, clearing_s, names[device], margin),
        findings=tuple(findings),
        study=solved,
        devices=tuple(each.name for each in timed),
        unmodelled=unmodelled,
        place_clearing_s=clearing_s,
        assumptions=tuple(dict.fromkeys(notes)),
    )


def _as_study(given: Study | Feeder, assume: str | None, length_unit: str | None) -> Study:
    """A feeder, or a study that names no places, is faulted everywhere."""
    is_path = isinstance(given, str | Path)
    if is_path and str(given).lower() not in BUILT_IN and Path(given).suffix.lower() not in SUFFIXES:
        given = load_study(given)
    if not isinstance(given, Study):
        given = make_study(given, assume=assume, length_unit=length_unit)
    elif assume or length_unit:
        raise InputError(f"{'assume' if assume else 'length_unit'} is for a feeder. A study has a key of that name.")
    if given.faults.buses or given.faults.lines:
        return given
    return replace(given, faults=replace(given.faults, buses="all", lines="all"))


def _solve_states(
    study: Study, lines: Index, grading_margin_s: float, threads: int, progress: Callable[[int, int], None]
) -> list[StateDuty]:
    """Faults along the `lines` tell only of the protection, so without devices they are left out."""
    faults = study.faults
    if double := [name for name in faults.types if BY_NAME[name].family == "cross-country"]:
        raise InputError(
            f"[faults] types has {first_few(double)}. A fault at two places has no one nearest device, so duty cannot "
            "judge it. Leave it out; simulate labels it."
        )
    bolted = Faults(BOLTED_TYPES, **{key: value for key, value in vars(faults).items() if key.startswith("inverter_")})
    bolted_sweep = FaultSweep(replace(study, protection=False), bolted, lines[:0])
    studied_sweep = FaultSweep(study, faults, lines if study.protection else lines[:0])
    state_count = len(study.conditions.switching)
    total = state_count * studied_sweep.plan.conditions.per_state
    return [
        StateDuty(bolted_sweep, studied_sweep, index, grading_margin_s, threads, lambda done: progress(done, total))
        for index in range(state_count)
    ]


def _slowest(states: Sequence[StateDuty], place_count: int) -> tuple[Real, Index, Real]:
    """For each place, over every state: the longest clearing time, the device that then opens, and the least margin."""
    clearing_s, margin = np.full((2, place_count), np.nan)
    device = np.full(place_count, -1)
    for state in states:
        if state.tally is not None:
            place = state.faults.place
            np.fmax.at(clearing_s, place, state.tally.slowest_s)
            np.fmin.at(margin, place, state.tally.margin)
            is_slowest = state.tally.slowest_s == clearing_s[place]
            device[place[is_slowest]] = state.tally.slowest_device[is_slowest]
    return clearing_s, device, margin


def _table(
    study: Study, states: Sequence[StateDuty], clearing_s: Real, device: np.ndarray, margin: Real
) -> pd.DataFrame:
    """The last three arguments are by place, and so begin with the buses."""
    buses = study.circuit.buses
    levels = reduce(BusLevels.joined, (state.levels for state in states))
    by_state_km = [state.state.network.topology.bus_distance_km for state in states]
    clearing_s = clearing_s[: len(buses)]
    with np.errstate(divide="ignore", invalid="ignore"):
        x_over_r = levels.z1_ohm.imag / levels.z1_ohm.real
    return pd.DataFrame(
        {
            "bus": [bus.name for bus in buses],
            "voltage_kv": [bus.voltage_kv for bus in buses],
            # In the first switch state that energises it, and to the millimetre.
            "distance_km": reduce(lambda first, next_km: np.where(np.isnan(first), next_km, first), by_state_km).round(
                6
            ),
            **dict(zip(CURRENT_COLUMNS, levels.bolted_a.T, strict=True)),
            "least_a": levels.least_a,
            "r1_ohm": levels.z1_ohm.real,
            "x1_ohm": levels.z1_ohm.imag,
            "r0_ohm": levels.z0_ohm.real,
            "x0_ohm": levels.z0_ohm.imag,
            "x_over_r": x_over_r,
            "device": pd.Series(device[: len(buses)], dtype=object),
            "clearing_s": np.where(np.isinf(clearing_s), np.nan, clearing_s),
            "margin": np.where(np.isinf(margin), np.nan, margin)[: len(buses)],
        }
    )
