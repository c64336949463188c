"""What each signal reads during a fault, in each member of the ensemble, by superposition."""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Real
from ....simulate.solver.faults.fault_equation import fault_current
from ....simulate.solver.numerics.arithmetic import scaled
from ....simulate.solver.numerics.compiling import kernel
from .ensemble import Ensemble, Injections, Thevenins, Transfers


class TrialFaults(NamedTuple):
    """Arrays of (row,)."""

    site: Index
    fault_type: Index
    position: Real  # along the site's section
    resistance_ohm: Real
    earth_resistance_ohm: Real
    series_ohm: Complex  # (row, phase): a fault's reactance, or the way to it along a line that is not tried itself
    amounts: Complex  # (row, pattern): of each injection

    def repeated(self, times: int) -> "TrialFaults":
        """Each row so many times over."""
        return TrialFaults._make(np.repeat(array, times, axis=0) for array in self)


def predict(
    thevenins: Thevenins, transfers: Transfers, injections: Injections, faults: TrialFaults, members: int = 1
) -> tuple[Complex, Complex]:
    """The signals (row, member, signal), and the current into the fault (row, member, phase)."""
    during = np.empty((len(faults.site), members, transfers.before.shape[1]), complex)
    amperes = np.empty((len(faults.site), members, 3), complex)
    workspace = np.empty((3, 3), complex), np.empty(3, complex)
    _superpose(thevenins, transfers, injections, faults, *workspace, during, amperes)
    return during, amperes


def predict_plainly(ensemble: Ensemble, transfers: Transfers, faults: TrialFaults) -> tuple[Complex, Complex]:
    """The signals (row, signal) and the fault's current (row, phase), as modelled and with no injections."""
    none = Injections(np.zeros((1, 0, 0), complex), np.zeros((1, 0, 0), complex), np.zeros((0, 0), complex))
    faults = faults._replace(amounts=np.zeros((len(faults.site), 0), complex))
    during, amperes = predict(ensemble.thevenins, transfers, none, faults)
    return during[:, 0], amperes[:, 0]


@kernel
def _superpose(
    thevenins: Thevenins,
    transfers: Transfers,
    injections: Injections,
    faults: TrialFaults,
    z: Complex,
    v: Complex,
    during: Complex,
    amperes: Complex,
) -> None:
    signals, patterns = during.shape[2], faults.amounts.shape[1]
    for member in range(during.shape[1]):
        for row in range(len(during)):
            site, p = faults.site[row], faults.position[row]
            q = 1.0 - p
            for i in range(3):
                v_first, v_second = thevenins.v_open[member, site, i], thevenins.v_open[member, site, i + 3]
                first, second = thevenins.nodes[site, i], thevenins.nodes[site, i + 3]
                for pattern in range(patterns):
                    v_first -= injections.v_fall[member, first, pattern] * faults.amounts[row, pattern]
                    v_second -= injections.v_fall[member, second, pattern] * faults.amounts[row, pattern]
                v[i] = scaled(v_first, q) + scaled(v_second, p)
                for j in range(3):
                    z[i, j] = (
                        scaled(thevenins.z_first[member, site, i, j], q * q)
                        + scaled(thevenins.z_between[member, site, i, j], p * q)
                        + scaled(thevenins.z_second[member, site, i, j], p * p)
                    )
                z[i, i] += faults.series_ohm[row, i]
            current = fault_current(
                z, v, faults.fault_type[row], faults.resistance_ohm[row], faults.earth_resistance_ohm[row]
            )

            for signal in range(signals):
                total = transfers.before[member, signal]
                for pattern in range(patterns):
                    total -= injections.signal_fall[member, signal, pattern] * faults.amounts[row, pattern]
                during[row, member, signal] = total
            # The first end supplies the share q of the fault's current, and the second the share p.
            for phase in range(3):
                amperes[row, member, phase] = current[phase]
                if current[phase] == 0:
                    continue
                for end in range(2):
                    port = 3 * end + phase
                    drawn = scaled(current[phase], p if end else q)
                    node = thevenins.nodes[site, port]
                    for signal in range(signals):
                        during[row, member, signal] -= transfers.fall[member, node, signal] * drawn
                        if transfers.own_site[signal] == site and transfers.own_port[signal] == port:
                            during[row, member, signal] += drawn
