"""The volts that one ampere raises at one place, by the sparse vector method of numerics/paths.py."""

from typing import NamedTuple

import numpy as np

from .....package.arrays import Complex, Index
from ...numerics.compiling import subroutine
from ...numerics.paths import list_path, solve_on_paths
from ...numerics.sparse import Pattern


class PathWorkspace(NamedTuple):
    volts: Complex  # (1, node + 1): the result, at the wanted nodes; 0 at earth
    paths: Index  # (2, node)


def new_path_workspace(node_count: int) -> PathWorkspace:
    """For a matrix of this many solved nodes."""
    return PathWorkspace(np.zeros((1, node_count + 1), complex), np.zeros((2, node_count), np.uint32))


@subroutine
def solve_along_paths(
    pattern: Pattern, lu: Complex, transposed: bool, into: int, out_of: int, wanted: int, work: PathWorkspace
) -> None:
    """The volts that one ampere raises, which flows `into` one node and `out_of` a neighbour of it, or of earth.

    They are left in `work.volts`, at the node `wanted` and at each of its neighbours that has a higher number.
    """
    given, to_wanted = work.paths[0], work.paths[1]
    given = given[: list_path(pattern, min(into, out_of), given)]
    to_wanted = to_wanted[: list_path(pattern, wanted, to_wanted)]
    x = work.volts[0]
    for path in (given, to_wanted):
        for node in path:
            x[node] = 0.0
    x[into] += 1.0
    x[out_of] -= 1.0
    x[-1] = 0.0
    solve_on_paths(pattern, lu, work.volts, given, to_wanted, transposed)
