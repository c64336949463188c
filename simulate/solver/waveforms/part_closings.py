"""What a part that is switched in adds to the readings, at complex frequencies: an uncharged bank, or more of a load.

As in faults/events.py, an admittance ΔY that closes onto the voltages v draws

    i = (1 + ΔY·Z)⁻¹·ΔY·v

Here ΔY and Z are functions of s, and v is the transform of the pre-fault wave from time 0 on. An event that switches
something off has no such response, and comes in smoothly (see transient.py).
"""

from typing import NamedTuple

import numpy as np

from ....feeders.circuit import Device
from ....package.arrays import Complex, Index, Mask, Real
from ..faults.events import EventCases, OwnMeters, Switchable
from ..network.network import PreFault
from ..network.terms import Terms, make_terms
from ..numerics.arithmetic import invert, scaled
from ..numerics.compiling import subroutine
from ..numerics.simd import SimdArray, as_simd, simd_zeros
from .laplace import spectrum_of


class ClosingParts(NamedTuple):
    """The arrays of a `Switchable` that the kernel needs."""

    term_starts: Index  # (part + 1,)
    terms: Terms  # with rows and columns among the part's own nodes
    nodes: Index  # (part, own node)
    slots: Index  # (part, own node, own node)
    own_meters: OwnMeters


class PartClosings(NamedTuple):
    """The events that switch something in, in order of condition. Arrays of (closing,), except where noted."""

    parts: ClosingParts
    starts: Index  # (condition + 1,): where each condition's closings begin
    case: Index
    part: Index
    share_of_whole: Real  # ΔY, over the part's admittance with every step in: 1 for a bank, else 0
    share_of_present: Real  # ΔY, over its admittance in this condition: a load's growth, else 0
    v_pre: Complex  # (closing, own node): RMS volts before it, with the angles that they have at time 0
    # Workspace.
    delta_y: SimdArray  # (own node, own node)
    delta_i: SimdArray  # (own node,): ΔY·v
    compensation: SimdArray  # (own node·own node,): (1 + ΔY·Z)⁻¹, by rows

    def only(self, is_wanted: Mask) -> "PartClosings":
        """Those whose cases are wanted. The cases and conditions keep their numbers."""
        kept = np.flatnonzero(is_wanted[self.case])
        return self._replace(
            starts=np.searchsorted(kept, self.starts),
            case=self.case[kept],
            part=self.part[kept],
            share_of_whole=self.share_of_whole[kept],
            share_of_present=self.share_of_present[kept],
            v_pre=self.v_pre[kept],
        )


class SwitchedParts:
    """The parts that an event can befall: `whole` in the phasor network, and `cut` in the one with its lines cut."""

    def __init__(self, whole: Switchable, cut: Switchable) -> None:
        self._whole = whole
        self._is_load = np.array([isinstance(part, Device) and part.kind == "load" for part in cut.parts], bool)
        terms = make_terms(cut.own_rows, cut.own_columns, cut.terms.entries, cut.terms.coefficients)
        self._parts = ClosingParts(cut.term_starts, terms, cut.nodes, cut.slots, cut.own_meters)

    def closings(
        self, before: PreFault, events: EventCases, rows: Index, rotation: Complex, some: slice
    ) -> PartClosings:
        """The closings among `some` of a batch's cases, with cases and conditions counted from the first of those.

        Args:
            before: the batch's load flows.
            events: all of its events.
            rows: (case,), each case's row of the batch.
            rotation: (case,), the unit phasor that turns the load flow's angles to those at time 0.
            some: the cases that are wanted.
        """
        is_wanted = (some.start <= events.cases) & (events.cases < some.stop)
        cases = events.cases[is_wanted]
        parts = events.parts[is_wanted]
        load_factor = events.load_factor[is_wanted]
        change, closes_bank = self._whole.changes(before, rows[cases], parts, load_factor)
        load_grows = self._is_load[parts] & (change > 0)
        closes = closes_bank | load_grows
        cases = cases[closes]
        parts = parts[closes]
        v_pre = before.v[rows[cases, None], self._whole.nodes[parts]] * rotation[cases, None]
        conditions = np.arange(int(rows[some.start]), int(rows[some.stop - 1]) + 2)
        width = v_pre.shape[1]
        return PartClosings(
            parts=self._parts,
            starts=np.searchsorted(rows[cases], conditions),
            case=cases - some.start,
            part=parts,
            share_of_whole=closes_bank[closes].astype(float),
            share_of_present=(load_grows * change)[closes].astype(float),
            v_pre=np.ascontiguousarray(v_pre),
            delta_y=simd_zeros(width, width),
            delta_i=simd_zeros(width),
            compensation=simd_zeros(width * width),
        )


@subroutine
def add_part_closings(
    closings: PartClosings,
    row: int,
    y_whole: SimdArray,
    y_present: SimdArray,
    z: SimdArray,
    transfer: SimdArray,
    of_1: complex,
    of_j: complex,
    pivots: Index,
    spectra: SimdArray,
) -> None:
    """Add the closings of the condition `row` into `spectra` (case, reading), at one SIMD vector of frequencies.

    `y_whole` and `y_present` (entry,) are the stamps' admittances before the condition's multipliers, and after them.
    `z` (slot,) and `transfer` (reading, node) are its Thevenin view. `of_1` and `of_j` are as `spectrum_of` takes them.
    """
    parts = closings.parts
    terms = parts.terms
    meters = parts.own_meters
    delta_y = as_simd(closings.delta_y)
    delta_i = as_simd(closings.delta_i)
    compensation = as_simd(closings.compensation)
    width = len(delta_i)
    for closing in range(closings.starts[row], closings.starts[row + 1]):
        part = closings.part[closing]
        for i in range(width):
            for j in range(width):
                delta_y[i, j] = 0.0
        for term in range(parts.term_starts[part], parts.term_starts[part + 1]):
            of_whole = scaled(y_whole[terms.entries[term]], closings.share_of_whole[closing])
            of_present = scaled(y_present[terms.entries[term]], closings.share_of_present[closing])
            delta_y[terms.rows[term], terms.columns[term]] += scaled(of_whole + of_present, terms.coefficients[term])

        # ΔY·v, and (1 + ΔY·Z)⁻¹
        for i in range(width):
            delta_i[i] = 0.0
            for j in range(width):
                delta_i[i] += delta_y[i, j] * spectrum_of(closings.v_pre[closing, j], of_1, of_j)
                compensation[i * width + j] = 1.0 if i == j else 0.0
                for k in range(width):
                    compensation[i * width + j] += delta_y[i, k] * z[parts.slots[part, k, j]]
        invert(compensation, np.int64(0), width, pivots)

        readings = spectra[closings.case[closing]]
        for i in range(width):
            i_drawn = 0j
            for j in range(width):
                i_drawn += compensation[i * width + j] * delta_i[j]
            for reading in range(len(readings)):
                readings[reading] -= transfer[reading, parts.nodes[part, i]] * i_drawn
            for each in range(len(meters.part)):
                if meters.part[each] == part and meters.node[each] == i:
                    readings[meters.reading[each]] += scaled(i_drawn, np.float64(meters.sign[each]))
