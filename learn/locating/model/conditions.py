"""The operating conditions of the ensemble's members: where they are drawn, and how each departs from its model."""

from dataclasses import replace

import numpy as np

from ....feeders.controls import Regulator
from ....package.arrays import Complex, Index, Mask, Real
from ....package.errors import InputError
from ....simulate.solver.network.network import PreFault
from ....simulate.solver.network.operating import LineFactors, Operating
from ....simulate.study.keys import Study, Uncertainty
from ....simulate.study.values import bounds
from ....simulate.sweep.network_errors import NetworkErrors
from .state import SwitchedFeeder

LOAD_SPREAD = 0.3  # each load may be this far off its share, unless the study says
LOADS = (0.2, 1.25)  # over the saved load, before anything is read
VOLTAGE_PU = 0.03  # standard deviation of each grid's voltage about the saved one
MACHINE_VOLTAGE_PU = 0.01
ANGLE_RAD = 0.1  # between grids
FREQUENCY_HZ = 0.1  # standard deviation, so that it may be 0.2 Hz off
MEASURED_FREQUENCY_HZ = 0.04
TAP_STEPS = 1.0  # standard deviation: where a tap rests within its band depends on what came before
CAPACITOR_CONTRARY = 0.15  # how often a switched bank is not as its control would have it
MOST_GENERATORS = 8  # that have an output of their own to estimate; more share one
MOST_SHARE_WITHOUT_RETURN = 0.05  # of the devices' rated power: with more, the whole network's neutral is weak
EASING = 0.7  # of its load, outputs and angles, with which a member whose load flow failed is tried again
LOAD = 0  # the first column of a state


class MemberConditions:
    """Draws `count` members. The first has no error; and the same member has the same errors in every ensemble.

    A state is a row of what the readings before a fault can tell: the load, each grid's voltage, each later grid's
    angle, the generators' outputs, and then the taps and capacitor steps.
    """

    def __init__(self, feeder: SwitchedFeeder, study: Study, uncertainty: Uncertainty, count: int) -> None:
        circuit = feeder.circuit
        self.feeder, self.count, self._study = feeder, count, study
        self._rng = np.random.default_rng(study.seed)
        self.load_spread = load_spread(study)
        self._grids = np.flatnonzero([source.holds != "power" for source in circuit.sources])
        self._saved_pu = np.array([source.voltage_pu for source in circuit.sources], float)
        self._generates = np.array([device.kind in ("machine", "inverter") for device in circuit.devices], bool)
        own = int(self._generates.sum())
        regulating = len(self._grids) < len(circuit.sources)
        outputs = own + regulating if own <= MOST_GENERATORS else 1
        self._output_of_device: Index = np.arange(own) if own <= MOST_GENERATORS else np.zeros(own, int)

        edges = np.cumsum([1, len(self._grids), len(self._grids) - 1, outputs, len(circuit.settings)])
        self.voltages, self.angles, self.outputs, self.settings = (slice(*edges[k : k + 2]) for k in range(4))
        self.width = int(edges[-1])

        spread = np.where(self._generates & (own <= MOST_GENERATORS), 0, self.load_spread)
        self._device_factors = 1 + spread * self._uniform(len(circuit.devices))
        self._branch_factors = self._unbalance()
        self._machine_pu = MACHINE_VOLTAGE_PU * self._normal(len(circuit.sources))
        self._frequency = self._normal(1)[:, 0]
        self._template = self._with_network_errors(uncertainty)

    def prior(self) -> Real:
        """(member, state), before anything is read. Taps and capacitors are near where their controls put them."""
        conditions, states = self._study.conditions, np.zeros((self.count, self.width))
        load = conditions.given("load")
        low, high = bounds(load) if len(set(bounds(load))) > 1 else LOADS
        low, high = min(low, LOADS[0]), max(high, LOADS[1])
        states[:, [LOAD]] = (low + high) / 2 + (high - low) / 2 * self._uniform(1)
        states[:, self.voltages] = self._saved_pu[self._grids] + VOLTAGE_PU * self._normal(len(self._grids))
        states[:, self.angles] = ANGLE_RAD * self._normal(len(self._grids) - 1)
        most = max(1.0, bounds(conditions.given("generation"))[1])
        states[:, self.outputs] = most / 2 * (1 + self._uniform(self.outputs.stop - self.outputs.start))
        states[:, self.settings] = self.feeder.circuit.settings
        if self.feeder.network.circuit.controls:
            settled = self.feeder.network.before_fault(replace(self.operating(states), settings=None))
            states[settled.converged, self.settings] = self._unsettled(settled.settings)[settled.converged]
        return states

    def operating(self, states: Real, frequency_hz: float | None = None) -> Operating:
        """`frequency_hz` is the measured one, if there is one."""
        circuit = self.feeder.circuit
        outputs = states[:, self.outputs].clip(min=0)
        device_scale = self._device_factors * states[:, [LOAD]]
        generating = self._device_factors[:, self._generates] * outputs[:, self._output_of_device]
        device_scale[:, self._generates] = generating
        voltage_pu = self._saved_pu + self._machine_pu
        voltage_pu[:, self._grids] = states[:, self.voltages]
        angle_rad = np.zeros_like(voltage_pu)
        angle_rad[:, self._grids[1:]] = states[:, self.angles]
        off_hz = self._frequency * (MEASURED_FREQUENCY_HZ if frequency_hz else FREQUENCY_HZ)
        return replace(
            self._template,
            frequency_hz=(frequency_hz or circuit.frequency_hz) + off_hz,
            generation=outputs[:, -1].copy() if outputs.size else np.ones(self.count),
            device_scale=device_scale,
            branch_scale=self._branch_factors,
            settings=states[:, self.settings].clip(min=0),
            source_voltage_pu=voltage_pu,
            source_angle_rad=angle_rad,
        )

    def solve(self, states: Real, frequency_hz: float | None = None) -> tuple[Real, Operating, PreFault]:
        """The load flows. A load that the feeder cannot carry is lowered, in the states that come back too."""
        for _ in range(8):
            operating = self.operating(states, frequency_hz)
            before = self.feeder.network.before_fault(operating)
            if before.converged.all():
                return states, operating, before
            states = states.copy()
            states[~before.converged, LOAD] *= EASING
            states[~before.converged, self.outputs] *= EASING
            states[~before.converged, self.angles] *= EASING
        raise InputError(
            f"{self.feeder.circuit.name}: its load flow does not converge near the measured load. Check the loads' "
            "units, the switch state, and the CT and VT ratios."
        )

    def _normal(self, columns: int) -> Real:
        draws = self._rng.standard_normal((self.count, columns))
        draws[0] = 0
        return draws

    def _uniform(self, columns: int) -> Real:
        """From -1 to 1."""
        draws = self._rng.uniform(-1, 1, (self.count, columns))
        draws[0] = 0
        return draws

    def _unbalance(self) -> Complex:
        """(member, branch). Many loads' own errors average out, but a model is also wrong in how the load is shared
        between the phases, and in its power factor."""
        flow = self.feeder.network.flow
        twice_angle = 2 * np.angle(self.feeder.branch_volts(self.feeder.light.v[0]))
        cosine, sine, common = (self._normal(1) + 1j * self._normal(1) for _ in range(3))
        by_phase = cosine * np.cos(twice_angle) + sine * np.sin(twice_angle)
        return np.exp(self.load_spread / 4 * (by_phase * self._may_be_unbalanced() + 1j * common.imag) * flow.consumes)

    def _may_be_unbalanced(self) -> Mask:
        """(branch,): those with a return path, or none if the whole network's neutral is weak.

        Unbalance in the others would leave the load flow with no solution.
        """
        flow = self.feeder.network.flow
        without_return = set(self.feeder.network.without_return_path)
        names = [device.name for device in flow.devices for _ in device.branches]
        has_return = np.array([name not in without_return for name in names], bool)
        power_va = abs(flow.rated_y) / flow.branches.per_volt**2
        neutral_is_firm = power_va[~has_return].sum() <= MOST_SHARE_WITHOUT_RETURN * power_va.sum()
        return has_return & neutral_is_firm

    def _unsettled(self, settings: Real) -> Real:
        settings = settings.copy()
        for control in self.feeder.network.circuit.controls:
            if isinstance(control, Regulator):
                settings[:, [control.setting]] += TAP_STEPS * control.step * self._normal(1)
            else:
                contrary = abs(self._uniform(len(control.steps))) > 1 - CAPACITOR_CONTRARY
                settings[:, control.steps] = abs(settings[:, control.steps] - contrary)
        return settings

    def _with_network_errors(self, uncertainty: Uncertainty) -> Operating:
        conditions = self._study.conditions
        line_impedance, fault_level = (
            np.interp(self._uniform(1)[:, 0], (-1, 1), bounds(value))
            for value in (conditions.given("line_impedance"), conditions.given("fault_level"))
        )
        ones = np.ones(self.count)
        operating = Operating(ones, line_impedance, fault_level, ones, None, self._device_factors)
        errors = NetworkErrors(self.feeder.circuit, uncertainty, self._study.seed + 1)  # not those of its own sweep
        drawn = errors.applied(operating, np.arange(self.count))
        assert drawn.line_factors is not None and drawn.grid_impedance is not None
        for factors in (*drawn.line_factors, drawn.grid_impedance):
            factors[0] = 1
        by_section = LineFactors._make(each.take(self.feeder.line_of_section, axis=1) for each in drawn.line_factors)
        return replace(drawn, line_factors=by_section)


def load_spread(study: Study) -> float:
    given = study.conditions.given("load_spread")
    return LOAD_SPREAD if given is None else bounds(given)[1]
