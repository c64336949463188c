"""Finding the responses of a run of cases, and keeping them so that those of alike cases lie together."""

from typing import Any

import numpy as np

from ....package.arrays import Complex, Index
from ..network.places import LINE_PORTS
from ..network.terms import Terms, join
from ..numerics.runs import run_starts
from ..numerics.simd import SimdArray, simd_zeros
from ..waveforms.network_view import new_workspace, nodes_at
from ..waveforms.passive_network import FaultPoints, PassiveConditions, PassiveNetwork
from ..waveforms.spectra import steady_state
from ..waveforms.splitting import new_split_workspace
from .poles import find_poles
from .ports import PortTable
from .responses import PortedCases, find_responses


def entry_count(port_count: Any, reading_count: int) -> Any:
    """In the response of a case with this many ports, or of each of an array of them."""
    return port_count * (port_count + reading_count)


class ResponseSolver:
    """Finds the responses of some cases, at any frequencies. They go into flat arrays, which `of_alike` reads.

    Args:
        passive: the network.
        leaks: its `earth_leaks`.
        batch: its conditions.
        rows: (case,), each one's condition, in order.
        points: where the cases are.
        ports: theirs, in order of case.
        splits_sections: whether a faulted section is split, capacitance and all.

    Attributes:
        alike: for each count of ports, the cases that have so many.
        entry_total: of all the cases, at one frequency.
    """

    def __init__(
        self,
        passive: PassiveNetwork,
        leaks: Terms,
        batch: PassiveConditions,
        rows: Index,
        points: FaultPoints,
        ports: PortTable,
        splits_sections: bool,
    ) -> None:
        self._network = network = passive.arrays._replace(other_terms=join([passive.arrays.other_terms, leaks]))
        self._batch = batch
        self._reading_count = passive.whole.reading_count
        port_counts = np.bincount(ports.case)
        self.alike = {count: np.flatnonzero(port_counts == count) for count in np.unique(port_counts).tolist()}
        by_count = np.concatenate(list(self.alike.values()))
        entries = entry_count(port_counts, self._reading_count)
        self.entry_total = int(entries.sum())
        first_entry = np.empty(len(rows), np.int64)
        first_entry[by_count] = run_starts(entries[by_count])
        self._cases = PortedCases(
            starts=np.searchsorted(rows, np.arange(len(batch.omega) + 1)),
            place=points.place,
            position=points.position,
            port_starts=np.append(run_starts(port_counts), len(ports.case)),
            phases=ports.phases,
            first_entry=first_entry,
            draws=simd_zeros(max(self.alike), LINE_PORTS),
        )
        self._poles = find_poles(passive.cut, ports, max(self.alike))
        is_wanted = nodes_at(network, self._cases.starts, network.places.nodes[points.place])
        is_wanted |= self._poles is not None  # which are solved for at every node
        self._workspace = new_workspace(network, self._reading_count, is_wanted)
        self._splitting = new_split_workspace() if splits_sections else None

    def fill(self, s: SimdArray, responses: SimdArray) -> None:
        """Fill `responses` (entry_total·frequency vector,), at frequencies `s` as an `Excitation` has them."""
        batch = self._batch
        find_responses(
            self._network,
            batch.conditions,
            batch.matrix_errors,
            batch.section_errors,
            self._cases,
            self._poles,
            s,
            self._workspace,
            self._splitting,
            responses,
        )

    def steady(self) -> Complex:
        """The responses at the power frequency, as plain numbers."""
        responses = simd_zeros(self.entry_total)
        self.fill(steady_state(self._batch.omega).s, responses)
        return responses["real"][:, 0] + 1j * responses["imag"][:, 0]

    def of_alike(self, responses: np.ndarray, port_count: int) -> np.ndarray:
        """(case, frequency vector, port or reading, port): a view of the responses of the `alike` cases."""
        cases = self.alike[port_count]
        shape = len(cases), len(responses) // self.entry_total, port_count + self._reading_count, port_count
        return responses[self._cases.first_entry[cases[0]] * shape[1] :][: np.prod(shape)].reshape(shape)
