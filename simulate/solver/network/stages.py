"""Factorising Y in two stages, so that the move of a tap or a capacitor step repeats only the second.

A setting changes Y among a few nodes, and so changes its factors only on those nodes' paths (numerics/paths.py). The
nodes on these paths are the late ones. The first stage sums Y without the settings' terms, and eliminates the early
nodes. The second adds those terms to what is left, and eliminates the late nodes.
"""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Index
from ..numerics.paths import find_paths
from .nodal import NodalMatrix
from .terms import Terms


class Stages(NamedTuple):
    """The terms' rows are slots of Y. A symmetric Y has no terms and no `late_slots` above its diagonal."""

    slot_count: int  # how many of the first slots of Y are filled
    fixed_terms: Terms  # all but the following
    device_terms: Terms
    setting_terms: Terms
    early_nodes: Index  # in the order of elimination
    late_nodes: Index
    late_slots: Index  # of Y among the late nodes
    first_pairs: Index  # as in `NodePaths`


def find_stages(nodal: NodalMatrix) -> Stages:
    pattern = nodal.pattern
    nodes = np.arange(pattern.nodes, dtype=np.uint32)
    of_triangle = np.repeat(nodes, np.diff(pattern.starts))
    node_of_slot = np.concatenate([nodes, of_triangle] if nodal.is_symmetric else [nodes, of_triangle, of_triangle])
    terms = nodal.matrix.take(nodal.matrix.rows < len(node_of_slot))
    of_device = np.isin(terms.entries, nodal.stamps.branch_entries)
    of_setting = np.isin(terms.entries, nodal.setting_entries)

    has_setting = np.zeros((1, pattern.nodes + 1), bool)
    has_setting[0, node_of_slot[terms.rows[of_setting]]] = True
    paths = find_paths(pattern, has_setting)
    is_late = np.isin(nodes, paths.nodes)
    return Stages(
        slot_count=len(node_of_slot),
        fixed_terms=terms.take(~of_device & ~of_setting),
        device_terms=terms.take(of_device),
        setting_terms=terms.take(of_setting),
        early_nodes=nodes[~is_late],
        late_nodes=paths.nodes,
        late_slots=np.flatnonzero(is_late[node_of_slot]).astype(np.uint32),
        first_pairs=paths.first_pairs,
    )
