"""What each signal reads when a conductor breaks, in each member of the ensemble.

By the compensation theorem, a break at p along a section is the series voltage e that stops the conductor's current.
With Y the section's series admittance, the rest of the network sees that as the currents -Y·e drawn at the first end,
and Y·e at the second. If one side of the break touches earth through R, it draws j, of which the first end supplies the
share q = 1 - p and the second the share p. With B the fall in the section's current for an ampere drawn at p, and A
the rise in the voltage there for a volt of e:

                            the break carries nothing               Ohm's law at the contact
    earth on the first side     y·e + (B + p)·j = i         -(A + p)·e + (Z + R)·j = v
    on the second side          y·e + (B - q)·j = i         -(A - q)·e + (Z + R)·j = v

Here i and v are the current and voltage before the break, and y is the admittance that the network shows across it.
Loads keep their impedance, and the section's charging stays at its ends.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....feeders.circuit import ABSENT
from ....package.arrays import Complex, Index, Mask, Real
from ....package.fault_types import BY_CODE
from ....simulate.solver.faults.general.ports import LEAK_OVER_ROUNDING, ROUNDING
from ....simulate.solver.numerics.arithmetic import reciprocal
from ....simulate.solver.numerics.compiling import inlined, kernel
from .ensemble import Ensemble, Thevenins, Transfers
from .prediction import TrialFaults
from .signals import Signal

_OPEN_COUNT = np.array([len(each.phases) * each.breaks_line for each in BY_CODE])
_FIRST_PHASE = np.array([each.phases[0] if each.is_fault else 0 for each in BY_CODE])
_IS_EARTHED = np.array([each.breaks_line and each.earthed for each in BY_CODE])
_ON_LOAD_SIDE = np.array([each.family == "earthed load side" for each in BY_CODE])


class SeriesEquivalents(NamedTuple):
    """The network as a break in each site sees it. All is 0 at a bus, and for a phase that a line lacks."""

    i_before: Complex  # (member, site, phase): from the first end to the second
    y: Complex  # (member, site, phase, phase)
    v_rise: Complex  # (member, site, end, phase): A at each end
    i_fall: Complex  # (member, site, end, phase): B at each end
    is_fed_backwards: Mask  # (site,)


class _Sections(NamedTuple):
    """The sites that are lines of one number of conductors. A neutral among them carries some of Y·e too."""

    sites: Index
    nodes: Index  # (site, end, conductor)
    slots: Index  # (site, end, conductor, end, conductor)
    entries: Index  # (site, conductor, conductor): where Y is kept
    phases: Real  # (site, conductor, phase): 1 where that conductor is that phase


class Breaks:
    """Worked out only once an event may be a break."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble, self._groups = ensemble, _sections(ensemble)
        feeder, before, size = ensemble.feeder, ensemble.before, (len(ensemble), len(ensemble.places))
        backwards = np.append(np.zeros(feeder.conductors.bus_count, bool), feeder.conductors.is_fed_backwards)
        i_before, y, v_rise, i_fall = (np.zeros(size + shape, complex) for shape in ((3,), (3, 3), (2, 3), (2, 3)))
        z_kept = feeder.network.thevenin(before).z
        for group in self._groups:
            y_line, z = before.y_fault[:, group.entries], z_kept[:, group.slots].swapaxes(3, 4)
            y_in, y_out = y_line @ group.phases, group.phases.swapaxes(1, 2) @ y_line
            rise = (z[:, :, :, 0] - z[:, :, :, 1]) @ y_in[:, :, None]  # (member, site, end, conductor, phase)
            fall = y_out[:, :, None] @ (z[:, :, 0] - z[:, :, 1])  # (member, site, end, phase, conductor)
            v_rise[:, group.sites] = np.einsum("msecp,scp->msep", rise, group.phases)
            i_fall[:, group.sites] = np.einsum("msepc,scp->msep", fall, group.phases)
            i_before[:, group.sites] = self._currents(group, before.v)
            # A conductor with no load and no capacitance beyond the break is held near 0 V by a leak, as in a sweep.
            y_most, z_most = abs(y_line[0]).max(axis=(1, 2)), abs(z[0]).max(axis=(1, 2, 3, 4))
            leak = LEAK_OVER_ROUNDING * ROUNDING * np.maximum(z_most * y_most, 1) * y_most
            across = y_out @ (group.phases - (rise[:, :, 0] - rise[:, :, 1]))
            y[:, group.sites] = across + leak[:, None, None] * np.eye(3)
        self.series = SeriesEquivalents(i_before, y, v_rise, i_fall, backwards[ensemble.places])

    def signal_rise(self, signals: Sequence[Signal]) -> Complex:
        """(member, site, phase, signal): for a volt of e."""
        ensemble = self._ensemble
        result = np.zeros((len(ensemble), len(ensemble.places), 3, len(signals)), np.complex64)
        own_site, own_port = ensemble.own_ports(signals)
        for members, falls in ensemble.signal_falls(signals, len(ensemble)):
            for group in self._groups:
                across = (falls[:, :, group.nodes[:, 0]] - falls[:, :, group.nodes[:, 1]]).transpose(0, 2, 1, 3)
                for site, signal in zip(*np.nonzero(group.sites[:, None] == own_site), strict=True):
                    end, phase = divmod(own_port[signal], 3)  # a meter on the line itself reads Y·e directly too
                    across[:, site, signal] += (1 if end else -1) * group.phases[site, :, phase]
                y_in = ensemble.before.y_fault[members][:, group.entries] @ group.phases
                result[members, group.sites] = (across @ y_in).swapaxes(2, 3)
        return result

    def currents(self, v: Complex) -> Complex:
        """(site, phase): what one vector of voltages drives along each, as modelled."""
        result = np.zeros((len(self._ensemble.places), 3), complex)
        for group in self._groups:
            result[group.sites] = self._currents(group, v[None])[0]
        return result

    def _currents(self, group: _Sections, v: Complex) -> Complex:
        y_line = self._ensemble.before.y_fault[: len(v), group.entries]
        along = (y_line * (v[:, group.nodes[:, 0]] - v[:, group.nodes[:, 1]])[:, :, None]).sum(axis=3)
        return np.einsum("msc,scp->msp", along, group.phases)


def _sections(ensemble: Ensemble) -> list[_Sections]:
    conductors, groups = ensemble.feeder.conductors, []
    counts = conductors.counts[ensemble.places] * (ensemble.places >= conductors.bus_count)
    for count in np.unique(counts[counts > 0]).tolist():
        sites = np.flatnonzero(counts == count)
        places = ensemble.places[sites]
        roles = conductors.roles[places, None, :3]
        first_entry = conductors.first_entry[places - conductors.bus_count, None, None].astype(int)
        groups.append(
            _Sections(
                sites=sites,
                nodes=conductors.nodes[places, :, :count],
                slots=conductors.slots[places, :, :count, :, :count],
                entries=first_entry + np.arange(count**2).reshape(count, count),
                phases=((np.arange(count)[:, None] == roles) & (roles != ABSENT)).astype(float),
            )
        )
    return groups


def predict_breaks(
    thevenins: Thevenins,
    series: SeriesEquivalents,
    transfers: Transfers,
    signal_rise: Complex,
    faults: TrialFaults,
    members: int = 1,
) -> tuple[Complex, Complex]:
    """The signals (row, member, signal), and the current into earth (row, member, phase)."""
    during = np.empty((len(faults.site), members, transfers.before.shape[1]), complex)
    amperes = np.zeros((len(faults.site), members, 3), complex)
    _superpose_breaks(thevenins, series, transfers, signal_rise, faults, during, amperes)
    return during, amperes


@inlined
def _solve_pair(
    m_11: complex, m_12: complex, m_21: complex, m_22: complex, first: complex, second: complex
) -> tuple[complex, complex]:
    """By Cramer's rule, since m_11 may be as good as 0."""
    inverse = reciprocal(m_11 * m_22 - m_12 * m_21)
    return (first * m_22 - m_12 * second) * inverse, (m_11 * second - m_21 * first) * inverse


@kernel
def _superpose_breaks(
    thevenins: Thevenins,
    series: SeriesEquivalents,
    transfers: Transfers,
    signal_rise: Complex,
    faults: TrialFaults,
    during: Complex,
    amperes: Complex,
) -> None:
    for member in range(during.shape[1]):
        for row in range(len(during)):
            site, code, p = faults.site[row], faults.fault_type[row], faults.position[row]
            q = 1.0 - p
            a = _FIRST_PHASE[code]
            b = (a + 1) % 3
            y, i = series.y[member, site], series.i_before[member, site]
            e_a = e_b = j = 0j
            if _IS_EARTHED[code]:
                side = p if _ON_LOAD_SIDE[code] == series.is_fed_backwards[site] else -q
                v_rise = q * series.v_rise[member, site, 0, a] + p * series.v_rise[member, site, 1, a]
                i_fall = q * series.i_fall[member, site, 0, a] + p * series.i_fall[member, site, 1, a]
                v = q * thevenins.v_open[member, site, a] + p * thevenins.v_open[member, site, a + 3]
                z = (
                    q * q * thevenins.z_first[member, site, a, a]
                    + p * q * thevenins.z_between[member, site, a, a]
                    + p * p * thevenins.z_second[member, site, a, a]
                )
                z_contact = faults.resistance_ohm[row] + faults.series_ohm[row, a]
                e_a, j = _solve_pair(y[a, a], i_fall + side, -(v_rise + side), z + z_contact, i[a], v)
            elif _OPEN_COUNT[code] == 2:
                e_a, e_b = _solve_pair(y[a, a], y[a, b], y[b, a], y[b, b], i[a], i[b])
            elif _OPEN_COUNT[code] == 1:
                e_a = i[a] * reciprocal(y[a, a])

            amperes[row, member, a] = j
            first, second = thevenins.nodes[site, a], thevenins.nodes[site, a + 3]
            for signal in range(during.shape[2]):
                fall = q * transfers.fall[member, first, signal] + p * transfers.fall[member, second, signal]
                if transfers.own_site[signal] == site and transfers.own_port[signal] % 3 == a:
                    fall -= q if transfers.own_port[signal] == a else p
                rise = signal_rise[member, site, a, signal] * e_a + signal_rise[member, site, b, signal] * e_b
                during[row, member, signal] = transfers.before[member, signal] + rise - fall * j
