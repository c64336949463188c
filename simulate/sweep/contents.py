"""What a sweep's database holds besides its results, and the identity that tells one sweep from another."""

import hashlib
import json
from collections.abc import Sequence

import numpy as np

from ...feeders.packing import pack_circuit
from ..database.file.schema import ARRAYS
from ..database.file.skeleton import Contents
from ..study.zones import bus_zones, zone_names
from ..version import CODE_ID
from .general_faults import island_notes
from .plan import Plan
from .skipped import skipped_faults
from .stepped.labels import LABELS as STEPPED_LABELS
from .stepped.labels import most_stages, stepped_labels
from .variants import LABELS, variant_labels


def describe(plan: Plan) -> Contents:
    study, circuit = plan.study, plan.study.circuit
    packed, keys = pack_circuit(circuit), json.dumps(study.to_dict())
    notes = dict.fromkeys(circuit.assumptions + tuple(note for state in plan.states for note in state.network.notes))
    notes |= dict.fromkeys(note for state in plan.states for note in island_notes(study, state.network))
    tables = {**_feeder_tables(plan), "feeder": np.frombuffer(packed, np.uint8)}
    lengths = {}
    if plan.transform:
        tables["time_s"] = plan.transform.time_s
        lengths["sample"] = len(plan.transform.time_s)
    if plan.quadrature:
        lengths["half_cycle"] = plan.quadrature.half_cycles
        lengths["stage"] = most_stages(study, plan.quadrature.half_cycles)
    left_out = _left_out(plan)
    return Contents(
        attributes={
            "study": keys,
            "feeder_name": circuit.name,
            "nominal_frequency_hz": float(circuit.frequency_hz),
            "assumptions": "\n".join(notes),
            "skipped": json.dumps(skipped_faults(plan)),
            "sweep_id": hashlib.sha256(CODE_ID.encode() + keys.encode() + packed).hexdigest(),
        },
        names=_axis_names(plan),
        tables=tables,
        results=[name for name in ARRAYS if name not in tables and name not in left_out],
        lengths=lengths,
    )


def _feeder_tables(plan: Plan) -> dict[str, np.ndarray]:
    """The arrays by bus and by line."""
    circuit = plan.study.circuit
    topologies = [state.network.topology for state in plan.states]
    xy = np.array([bus.xy or (np.nan, np.nan) for bus in circuit.buses], float)
    ends = np.array([[end.bus for end in line.terminals] for line in circuit.lines], int).reshape(-1, 2)
    return {
        "bus_zone_index": bus_zones(plan.study),
        "bus_voltage_kv": np.array([bus.voltage_kv for bus in circuit.buses]),
        "bus_x": xy[:, 0],
        "bus_y": xy[:, 1],
        "bus_line_index": np.array([each.bus_line for each in topologies]),
        "bus_distance_km": np.array([each.bus_distance_km for each in topologies]),
        "line_from_index": ends[:, 0],
        "line_to_index": ends[:, 1],
        "line_zone_index": plan.line_zones,
        "line_length_km": np.array([line.length_km for line in circuit.lines]),
    }


def _axis_names(plan: Plan) -> dict[str, Sequence[str]]:
    study, circuit = plan.study, plan.study.circuit
    names: dict[str, Sequence[str]] = {
        "bus": [bus.name for bus in circuit.buses],
        "line": [line.name for line in circuit.lines],
        "zone": zone_names(circuit),
        "meter": study.meters,
        "phase": ("a", "b", "c"),
        "switching": [state.name for state in study.conditions.switching],
    }
    if study.protection:
        names["device"] = [device.name for device in circuit.protection]
    if plan.conditions.generators:
        names["generator"] = plan.conditions.generators
    if study.voltages:
        names["voltage_bus"] = [circuit.buses[row].name for row in plan.voltage_buses]
    return names


def _left_out(plan: Plan) -> set[str]:
    """The arrays that this study has no use for."""
    study = plan.study
    left_out = set[str](LABELS) - set(variant_labels(study))
    left_out |= set(STEPPED_LABELS) - set(stepped_labels(study))
    if plan.transform is None:
        left_out |= {"time_s", "v_wave", "i_wave", "inception_deg"}
    if study.events is None:
        left_out.add("event_kind")
    if not study.protection:
        left_out |= {"device_index", "clearing_s"}
    if study.conditions.table is None:
        left_out.add("table_row")
    if not plan.conditions.generators:
        left_out.add("generator_share")
    if not study.voltages:
        left_out |= {"v_bus", "v_bus_pre"}
    if study.uncertainty is None:
        left_out |= {"load_response", "grid_impedance"}
    return left_out
