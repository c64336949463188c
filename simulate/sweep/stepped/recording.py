"""Which cases of a batch have to be stepped in time, and their way through the solver."""

from collections.abc import Mapping

import numpy as np

from ....feeders.circuit import Device
from ....package.arrays import Complex, Index, Mask, Real
from ....package.errors import InputError, first_few
from ....package.fault_types import BY_CODE, EVENT_KINDS, FAULT_MODELS, NO_FAULT
from ...solver.faults.cases import FaultCases
from ...solver.network.network import PreFault, Thevenin
from ...solver.network.operating import Operating
from ...solver.protection.clearing import ProtectionScheme
from ...solver.stepping.ports import PortTable, join_ports
from ...solver.stepping.quadrature import Quadrature
from ...solver.stepping.stepped import SteppedCases, SteppedSolver
from ...solver.waveforms.fault_closings import fault_closings
from ...solver.waveforms.passive_network import PassiveConditions, PassiveNetwork, inception_rotation
from ...solver.waveforms.transient import TransientSolver, meter_peaks
from ...study.keys import Study
from .inrush import core_ports
from .labels import INRUSH_KEYS, MOTOR_KEYS, STAGE_LABELS, is_abrupt, start_kinds
from .legs import CONTACT_CYCLES, fault_legs
from .motors import motor_ports
from .operations import Operations
from .poles import broken_conductors, device_poles, pole_currents
from .stages import label_stages
from .starts import StartingBuses
from .surfaces import HIGH_IMPEDANCE, draw_buildup

Labels = Mapping[str, np.ndarray]

ARC = FAULT_MODELS.index("arc")
_BREAKS_LINE = np.array([each.breaks_line for each in BY_CODE])
_START_PORTS = {"inrush": core_ports, "motor": motor_ports}


class SteppedRecorder:
    """Makes the stepped records of one switch state, or raises InputError if it cannot.

    Args:
        study: one that `is_stepped`.
        quadrature: the study's.
        transients: the switch state's solver of linear records.
        places: those of the study's faults.
        protection: its devices, or None if the study has no `[protection]`.
    """

    def __init__(
        self,
        study: Study,
        quadrature: Quadrature,
        transients: TransientSolver,
        places: Index,
        protection: ProtectionScheme | None,
    ) -> None:
        self._study = study
        self._quadrature = quadrature
        self._transients = transients
        self._passive = passive = transients.passive
        self._solver = SteppedSolver(passive, quadrature)
        self._solver.refuse_too_large(3 + (3 if protection else 0))
        self._buses = StartingBuses(study, passive.whole, places, start_kinds(study))
        self._operations = protection and Operations(protection, study.circuit.protection)
        if protection:
            _refuse_islands(passive)

    def record(
        self,
        operating: Operating,
        before: PreFault,
        view: Thevenin,
        first_index: int,
        first_condition: int,
        device_currents_a: Complex | None,
        out: Labels,
    ) -> Mask:
        """Fill the waves of the cases that have to be stepped, and every case's further labels. Returns those cases.

        Args:
            operating: a batch of conditions.
            before: their load flows, with the readings of the meters alone.
            view: their Thevenin view.
            first_index: the index in the study of the batch's first case.
            first_condition: the `condition_index` of the batch's first row.
            device_currents_a: (case, conductor), what the protective devices monitor; or None.
            out: the arrays by case, with the faults' labels and phasors filled.
        """
        rows = (out["condition_index"] - first_condition).astype(np.int64)
        for name in {*INRUSH_KEYS, *MOTOR_KEYS, *STAGE_LABELS} & set(out):
            out[name][:] = np.nan if out[name].dtype.kind == "f" else -1
        if "surface" in out:
            draw_buildup(self._study, first_index, out)
        several = self._start_ports(view, first_index, rows, out) + self._device_poles(device_currents_a, out)
        is_stepped = _is_nonlinear(out)
        for ports in several:
            is_stepped[ports.case] = True
        at = np.flatnonzero(is_stepped)
        if len(at):
            self._step(operating, before, first_index, at, rows[at], several, out)
        return is_stepped

    def _start_ports(self, view: Thevenin, first_index: int, rows: Index, out: Labels) -> list[PortTable]:
        several = []
        for kind in start_kinds(self._study):
            case = np.flatnonzero(out["event_kind"] == EVENT_KINDS.index(kind))
            if len(case) and self._study.events:
                starts = self._buses.choose(kind, case, first_index, rows, view, out["bus_index"])
                several.append(_START_PORTS[kind](starts, self._study.events, self._quadrature, out))
        return several

    def _device_poles(self, currents_a: Complex | None, out: Labels) -> list[PortTable]:
        if not self._operations or currents_a is None:
            return []
        quadrature = self._quadrature
        from_s = CONTACT_CYCLES[out["fault_type"]] / quadrature.nominal_hz
        until_s = np.full(len(currents_a), quadrature.time_s[-1])
        if "duration_cycles" in out:
            until_s = np.fmin(until_s, from_s + out["duration_cycles"] / quadrature.nominal_hz)
        at = np.flatnonzero((from_s + out["clearing_s"] < until_s) & (out["fault_type"] != NO_FAULT))
        operations = list(self._operations.of(currents_a[at], from_s[at], until_s[at])) if len(at) else []
        devices = self._study.circuit.protection
        return [device_poles(self._passive, quadrature.half_cycles, devices, operations, at)] if operations else []

    def _step(
        self,
        operating: Operating,
        before: PreFault,
        first_index: int,
        at: Index,
        rows: Index,
        several: list[PortTable],
        out: Labels,
    ) -> None:
        """Record the cases `at`, of the conditions `rows`. `several` are the ports that are not the faults' own."""
        passive, quadrature = self._passive, self._quadrature
        rotation = inception_rotation(before, rows, out["inception_deg"][at])
        cases = FaultCases._make(out[name][at] for name in FaultCases._fields)
        points = passive.points(operating, before, cases, rows, rotation)
        is_event = cases.fault_type == NO_FAULT
        legs = fault_legs(self._study, quadrature, first_index, out, at[~is_event], points.v_pre[~is_event])
        ports = join_ports([*several, legs, broken_conductors(passive, quadrature.half_cycles, out, at, points)])
        own = np.searchsorted(at, ports.case)

        phasors = np.hstack([out[name][at].reshape(len(at), -1) for name in ("v_fault", "i_fault")])
        # An arc closes as the same fault without it would. So the linear record tells the steps' error in that.
        is_corrected = np.zeros(len(at), bool)
        if "fault_model" in out and not is_abrupt(self._study):
            is_corrected = (out["fault_model"][at] == ARC) & ~is_event
        stepped = SteppedCases(
            rows=rows,
            points=points,
            before=before.readings[rows] * rotation[:, None],
            phasors=np.where(is_event[:, None], np.nan, phasors) * rotation[:, None],
            ports=ports._replace(case=own),
            pole_currents=pole_currents(passive, before, ports, rows[own]) * rotation[own],
            loses_closing=is_corrected,
        )
        batch = passive.in_conditions(operating, before)
        records = self._solver.record(batch, stepped)
        if is_corrected.any():
            self._add_closings(batch, cases, stepped, records.waves)

        by_meter = (2, *out["v_fault"].shape[1:])
        out["v_wave"][at], out["i_wave"][at] = records.waves.reshape(2, len(at), *out["v_wave"].shape[1:])
        first_cycle = records.first_cycle[is_event] / rotation[is_event, None]
        out["v_fault"][at[is_event]], out["i_fault"][at[is_event]] = first_cycle.reshape(-1, *by_meter).swapaxes(0, 1)
        if "stage_s" in out:
            label_stages(ports, records.conducted_s, quadrature.time_s[-1], out)

    def _add_closings(self, batch: PassiveConditions, cases: FaultCases, stepped: SteppedCases, waves: Real) -> None:
        """Where the steps' own linear record has been taken out, put the exact one in its place."""
        arcs = np.flatnonzero(stepped.loses_closing)
        rows = stepped.rows[arcs] - stepped.rows[arcs[0]]
        own = batch.take(slice(stepped.rows[arcs[0]], stepped.rows[arcs[-1]] + 1))
        faults = fault_closings(FaultCases._make(each[arcs] for each in cases), stepped.points.take(arcs), rows)
        peaks = meter_peaks(stepped.before[arcs], stepped.phasors[arcs])
        response = self._transients.closing_response(own, faults, rows, peaks)
        waves[:, arcs, :, -response.shape[-1] :] += response


def _is_nonlinear(labels: Labels) -> Mask:
    """(case,): the faults that are more than a resistance which closes and stays."""
    is_nonlinear = _BREAKS_LINE[labels["fault_type"]]
    for name in {"arc_volts", "reactance_ohm", "duration_cycles", "spread_cycles", "restrike_pu"} & set(labels):
        is_nonlinear |= labels[name] > 0
    if "fault_model" in labels:
        is_nonlinear |= labels["fault_model"] == HIGH_IMPEDANCE
    return is_nonlinear


def _refuse_islands(passive: PassiveNetwork) -> None:
    """A current source would drive an island to any voltage, where a real inverter stops."""
    devices = [part for part in passive.whole.topology.parts if isinstance(part, Device)]
    names = [each.name for each in devices if each.kind == "inverter" or (each.kind == "load" and _generates(each))]
    if names:
        raise InputError(
            f"[waveforms] with [protection]: what {first_few(names)} would do once a device has opened is not "
            "modelled. Leave out one of the two tables, or take the inverters out of service."
        )


def _generates(load: Device) -> bool:
    return bool((load.power_va.real < 0).any())
