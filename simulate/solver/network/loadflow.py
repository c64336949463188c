"""The unbalanced load flow: a fixed-point iteration on one factorisation of Y.

Y holds a fixed admittance y_held for each load. Every round injects the difference from what the load really draws,
y(V) by the load model, and solves for new voltages:

    Y·V_next = I_sources − (y(V) − y_held)·V

This is the implicit Z-bus method (T.-H. Chen and others, "Distribution system power flow analysis: a rigid
approach", 1991). The sources' EMFs take one Newton step a round. Anderson's acceleration (anderson.py) removes the
slowest modes. The rounds themselves are in iteration.py.

A solution does not depend on y_held, and the number of rounds hardly does. So y_held is each load as it was saved,
times the whole feeder's load level rounded to a coarse step, and conditions on one step share their factorisation.
But where there may be several solutions, y_held decides which is found. It is then each load's own rated admittance,
as in OpenDSS, and the acceleration remembers only one round, so that it does not leap from one solution to another.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from ....feeders.circuit import Device
from ....package.arrays import Complex, Index, Mask, Real
from ..numerics.paths import find_paths
from ..numerics.simd_rows import Grouping
from ..numerics.sparse import solve
from .assembly import Assembly
from .flow_arrays import FlowResults, FlowTables, FlowWorkspace, Loading, new_flow_workspace
from .iteration import iterate
from .load_model import device_branches, has_jumps
from .nodal import NodalMatrix
from .operating import Operating
from .sources import SetPoints, SourceTable, norton_terms, source_table
from .stages import find_stages
from .terms import Terms

MOST_ROUNDS = 300
# Anderson's acceleration first remembers a round for each phase. Where that fails, or finds a solution that is doubtful
# (iteration.py), the load flow starts again and remembers one.
LONG_MEMORY, MOST_ROUNDS_WITH_LONG_MEMORY = 3, 24
LEVEL_STEP = 1 / 8  # of the saved load
LEVEL_STEP_WITH_LONG_MEMORY = 1 / 4  # which costs it hardly a round, and lets more conditions share their factors

# A neutral is loose where the devices' rated current, as zero sequence, would raise more than this voltage.
LOOSE_PU = 1.0
MOST_LOOSE_ROUNDS = 10_000
# Where a loose neutral does not settle, y_held is multiplied by each of these in turn: (for loads, for generation).
RETRIES = ((2.0, 2.0), (0.5, 0.5), (4.0, 1.0), (1.0, 4.0), (4.0, -4.0))


class LoadFlow:
    """The load flow of one switch state. Its arrays run over the branches of `devices`, in order."""

    def __init__(self, nodal: NodalMatrix) -> None:
        self.nodal = nodal
        self.stages = find_stages(nodal)
        self.devices = [part for part in nodal.topology.parts if isinstance(part, Device)]
        self.branches = device_branches(self.devices, nodal.numbers)
        owners = [device for device in self.devices for _ in device.branches]
        rated_v = np.array([device.rated_v for device in owners], float)
        power_va = np.array([power for device in self.devices for power in device.power_va], complex)
        self.rated_y: Complex = np.divide(power_va.conj(), rated_v**2)
        self.kinds = np.array([device.kind for device in owners], "U8")
        self.consumes = np.isin(self.kinds, ("load", "motor"))

        device_rows = {device.name: row for row, device in enumerate(nodal.topology.circuit.devices)}
        device_of_branch = np.array([device_rows[device.name] for device in owners], np.uint32)

        # Y holds no generation, except behind a loose neutral: there, generation that is only injected throws the
        # neutral about, while held it lets the neutral creep to where OpenDSS has it.
        self.loose = loose = self._behind_loose_neutral()
        saved = [np.ones(len(each.branches)) if each.saved_share is None else each.saved_share for each in self.devices]
        held_share = np.where(self.consumes, np.concatenate([np.zeros(0), *saved]), loose).astype(complex)
        held_va = np.bincount(device_of_branch, abs(power_va * held_share) * self.consumes, len(device_rows))
        self._share_of_load = held_va / (held_va.sum() or 1)  # (device of the circuit,)
        no_share = np.zeros_like(held_share)
        sources = source_table(nodal)
        loaded_nodes, idle_nodes = self._loaded_and_idle(sources)
        tables = FlowTables(
            branches=self.branches,
            rated_y=self.rated_y,
            device_of_branch=device_of_branch,
            held_of_level=no_share,
            held_of_own=held_share,
            level_step=LEVEL_STEP,
            holds_own=True,
            may_stop_early=not loose.any(),  # a loose neutral creeps, however quickly one round shrinks
            sources=sources,
            norton_terms=norton_terms(nodal),
            rated_emf=np.concatenate([source.rated_v for source in nodal.sources]).astype(complex),
            source_of_emf=np.repeat(np.arange(len(nodal.sources)), [len(each.rated_v) for each in nodal.sources]),
            loaded_nodes=loaded_nodes,
            early_then_late=loaded_nodes[np.isin(loaded_nodes, self.stages.late_nodes).argsort(kind="stable")],
            idle_nodes=idle_nodes,
            memory=1,
            most_rounds=MOST_LOOSE_ROUNDS if loose.any() else MOST_ROUNDS,
        )
        self.rated_emf = tables.rated_emf
        if loose.any():
            shares = [held_share * np.where(self.consumes, *factors) for factors in RETRIES]
            self._attempts = [tables, *(tables._replace(held_of_own=share) for share in shares)]
        elif has_jumps(self.branches):
            self._attempts = [tables]
        else:  # where a load is so far from the level that this fails, Y then holds each as it is
            by_level = tables._replace(held_of_level=held_share, held_of_own=no_share, holds_own=False)
            quick = by_level._replace(
                memory=LONG_MEMORY, most_rounds=MOST_ROUNDS_WITH_LONG_MEMORY, level_step=LEVEL_STEP_WITH_LONG_MEMORY
            )
            self._attempts = [quick, by_level, tables]

    def loading(self, operating: Operating) -> Loading:
        """What the devices draw in these conditions."""
        device_scale = np.ascontiguousarray(operating.device_scale, float)
        branch_scale = np.zeros((0, 0)) if operating.branch_scale is None else operating.branch_scale
        level = np.einsum("cd,d->c", device_scale, self._share_of_load)  # BLAS would round by a row's place in a batch
        return Loading(device_scale, np.ascontiguousarray(branch_scale, complex), level[:, None])

    def set_points(self, voltage_pu: Complex, generation: Real) -> SetPoints:
        """From the voltage or EMF that each holds, (batch, live source); and `generation` (batch, live source or 1),
        which scales the power of the sources that hold one."""
        power_w = np.multiply(generation, self._attempts[0].sources.power_w, order="C")
        return SetPoints(np.ascontiguousarray(voltage_pu, complex), power_w)

    def empty_results(self, batch: int, reading_count: int) -> FlowResults:
        """For `runner` to fill."""
        # Y holds no generation, so the first round is far off where there is any. It then pays to keep `shift_v`.
        starts_warm = self.nodal.topology.circuit.controls and not self.consumes.all()
        return FlowResults(
            v=np.empty((batch, self.nodal.earth + 1 + len(self.rated_emf)), complex),
            branch_y=np.empty((batch, len(self.rated_y)), complex),
            readings=np.empty((batch, reading_count), complex),
            shift_v=np.zeros((batch, len(self.rated_y) if starts_warm else 0), complex),
            converged=np.zeros((batch, 1), bool),
        )

    def runner(
        self,
        assembly: Assembly,
        loading: Loading,
        set_points: SetPoints,
        reading_terms: Terms,
        grouping: Grouping,
        found: FlowResults,
    ) -> Callable[[Index], None]:
        """A function that solves some rows of this batch of conditions, into the same rows of `found`.

        `reading_terms` say what is read. Between its calls, the settings in `assembly.multipliers` may change.
        """

        @cache
        def prepare(attempt: int) -> tuple[Loading, FlowWorkspace]:
            tables = self._attempts[attempt]
            level = tables.level_step * np.round(loading.level / tables.level_step)
            return loading._replace(level=level), new_flow_workspace(tables, assembly, grouping, found)

        def run(rows: Index) -> None:
            # Conditions of like load go together: they share their factors, and a group is as slow as its slowest.
            rows = rows[loading.level[rows, 0].argsort()]
            for attempt, tables in enumerate(self._attempts):
                rounded, workspace = prepare(attempt)
                iterate(tables, assembly, rounded, set_points, reading_terms, grouping.groups(rows), workspace, found)
                rows = rows[~found.converged[rows, 0]]
                if not len(rows):
                    break

        return run

    def _loaded_and_idle(self, sources: SourceTable) -> tuple[Index, Index]:
        """The nodes that are on the path of a device, a source or a setting, and those that are not."""
        has_current = np.zeros((1, self.nodal.earth + 1), bool)
        has_current[0, self.branches.ends] = True
        has_current[0, sources.nodes] = True
        has_current[0, self.stages.late_nodes] = True
        loaded = find_paths(self.nodal.pattern, has_current).nodes
        return loaded, np.setdiff1d(np.arange(self.nodal.earth, dtype=np.uint32), loaded)

    def _behind_loose_neutral(self) -> Mask:
        """(branch,): where the devices' rated currents, all at one angle, would raise more than LOOSE_PU.

        That takes a zero-sequence impedance far above that of any solid earth.
        """
        nodal = self.nodal
        rated_a = abs(self.rated_y) / self.branches.per_volt
        if not rated_a.any():
            return np.zeros(len(rated_a), bool)
        starts, ends = self.branches.ends.T
        v = np.zeros(nodal.earth + 1, complex)
        np.add.at(v, starts, rated_a)
        np.add.at(v, ends, -rated_a)
        solve(nodal.pattern, nodal.factorised(nodal.saved_admittances()), v[None, None], False)
        return (rated_a > 0) & (abs(v[starts] - v[ends]) * self.branches.per_volt > LOOSE_PU)
