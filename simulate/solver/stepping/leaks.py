"""A leak to earth for the islands that have almost none, such as a delta winding's.

There, every entry of Z is the island's huge impedance to earth, and what a fault between its phases meets is a small
difference of those. Rounding spoils that difference, and the quadrature's undamping magnifies the error toward the end
of the record. The leak draws about a millionth of such a fault's current.
"""

import numpy as np

from ..network.network import Network
from ..network.places import BUS_PORTS
from ..network.stamp_table import ONE
from ..network.terms import Terms, make_terms
from ..numerics.sparse import select_inverse, solve

MOST_TO_EARTH = 1e6  # times the impedance between a bus's phases


def earth_leaks(network: Network) -> Terms:
    """The conductances to add to Y, so that no bus has much more than MOST_TO_EARTH."""
    nodal, places = network.nodal, network.places
    lu = nodal.factorised(nodal.saved_admittances())
    z = np.empty_like(lu)
    select_inverse(nodal.pattern, lu, z)

    # Over the pairs of phases of each bus. Where one of a pair is absent, their mutual impedance is 0.
    a, b = np.triu_indices(BUS_PORTS, 1)
    z_ohm = z[0, places.slots[: places.bus_count]]
    mutual_ohm = abs(z_ohm[:, a, b])
    loop_ohm = abs(z_ohm[:, a, a] + z_ohm[:, b, b] - z_ohm[:, a, b] - z_ohm[:, b, a])
    to_earth_ohm = mutual_ohm.max(axis=1)
    between_ohm = np.where((mutual_ohm > 0) & (loop_ohm > 0), loop_ohm, np.inf).min(axis=1)
    is_live = places.nodes[: places.bus_count, :BUS_PORTS] < nodal.earth
    bus, phase = np.nonzero(is_live & (to_earth_ohm > MOST_TO_EARTH * between_ohm)[:, None])
    nodes = places.nodes[bus, phase]
    alone_s = 1 / (MOST_TO_EARTH * between_ohm[bus])  # the same on each phase, so that the neutral does not move

    # The nodes of one island share one such leak. Fed with amperes in those proportions, it shows what they sum to.
    fed = np.zeros((1, 1, nodal.earth + 1), complex)
    np.add.at(fed[0, 0], nodes, alone_s)
    solve(nodal.pattern, lu, fed, False)
    island_s = abs(fed[0, 0, nodes]) / to_earth_ohm[bus]
    return make_terms(nodes, nodes, np.full(len(nodes), ONE), alone_s * (alone_s / island_s))
