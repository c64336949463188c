"""The sparse solution at a few nodes only.

Eliminating a node changes only its later neighbours, so the first of those is its parent in a tree. A vector that is 0
but for a few nodes stays 0 in the forward substitution, except on their paths to the root. Likewise, the back
substitution and the entries of the inverse at a few nodes need only the nodes on their paths. See W. F. Tinney,
V. Brandwajn and S. M. Chan, "Sparse vector methods", 1985. And a change in the matrix among a few nodes changes its
factors only on their paths: S. M. Chan and V. Brandwajn, "Partial matrix refactorization", 1986.
"""

from typing import Any, NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Mask
from .compiling import inlined, kernel, subroutine
from .sparse import Pattern, eliminate_node, invert_node, mirror_node, substitute_back, substitute_forward, triangles


class NodePaths(NamedTuple):
    """Sets of nodes, each with every node on their paths to the root."""

    starts: Index  # (set + 1,)
    nodes: Index  # of each set in turn, in the order of elimination
    first_pairs: Index  # (node,): where its entries of `Pattern.pairs` begin


def find_paths(pattern: Pattern, is_wanted: Mask) -> NodePaths:
    """From (set, node + 1), whose last column is earth's."""
    marks = np.array(is_wanted, order="C")
    _mark_parents(pattern, marks, np.empty(pattern.nodes, np.uint32))
    on_path = marks[:, :-1]
    pair_counts = np.diff(pattern.starts.astype(np.int64)) ** 2
    return NodePaths(
        starts=np.concatenate([[0], np.cumsum(on_path.sum(axis=1))]),
        nodes=np.nonzero(on_path)[1].astype(np.uint32),
        first_pairs=(np.cumsum(pair_counts) - pair_counts).astype(np.uint64),
    )


@kernel
def _mark_parents(pattern: Pattern, on_path: Mask, room: Index) -> None:
    for marks in on_path:
        list_paths(pattern, marks, room)


@inlined
def list_paths(pattern: Pattern, marks: Mask, room: Index) -> int:
    """Add to `marks` (node + 1,) every node on their paths to the root. List them in `room`, and count them."""
    length = 0
    for node in range(len(pattern.starts) - 1):
        if marks[node]:
            marks[parent(pattern, node)] = True
            room[length] = node
            length += 1
    return length


@inlined
def parent(pattern: Pattern, node: int) -> Any:
    """The first of its neighbours to be eliminated after it; earth if there is none."""
    if pattern.starts[node] == pattern.starts[node + 1]:
        return len(pattern.starts) - 1
    return np.int64(pattern.rows[pattern.starts[node]])


@inlined
def list_path(pattern: Pattern, node: int, room: Index) -> int:
    """List in `room` (node,) the path from one node to the root, and return its length. Earth has none."""
    length = 0
    while node < len(pattern.starts) - 1:
        room[length] = node
        length += 1
        node = parent(pattern, node)
    return length


@subroutine
def eliminate_nodes(pattern: Pattern, matrix: Complex, nodes: Index, first_pairs: Index, is_symmetric: bool) -> None:
    """As `eliminate`, for these nodes alone. Of a symmetric matrix it writes no U: see `mirror_nodes`."""
    for k in nodes:
        eliminate_node(pattern, matrix, np.int64(k), first_pairs[k], is_symmetric)


@subroutine
def mirror_nodes(pattern: Pattern, lu: Complex, nodes: Index) -> None:
    """U = Lᵀ, in the rows of these nodes."""
    for k in nodes:
        mirror_node(pattern, lu, np.int64(k))


@subroutine
def forward_on_nodes(pattern: Pattern, lu: Complex, nodes: Index, x: Complex) -> None:
    """The forward substitution in `x` (node + 1,), and the division by D, for these nodes alone."""
    lower, _ = triangles(pattern, lu)
    for k in nodes:
        substitute_forward(pattern, lu, lower, x, np.int64(k))


@subroutine
def back_on_nodes(pattern: Pattern, lu: Complex, nodes: Index, is_symmetric: bool, x: Complex) -> None:
    """The back substitution, from the last of these nodes to the first. Of a symmetric matrix it reads no U."""
    lower, upper = triangles(pattern, lu)
    if is_symmetric:
        upper = lower
    for k in nodes[::-1]:
        substitute_back(pattern, upper, x, np.int64(k))


@subroutine
def invert_on_paths(pattern: Pattern, lu: Complex, nodes: Index, first_pairs: Index, z: Complex) -> None:
    """As `select_inverse`, for one matrix and one set of `NodePaths`."""
    for k in nodes[::-1]:
        invert_node(pattern, lu, z, np.int64(k), first_pairs[k])


@subroutine
def solve_on_paths(
    pattern: Pattern, lu: Complex, vectors: Complex, given: Index, wanted: Index, transposed: bool
) -> None:
    """Replace each of `vectors` (vector, node + 1) by Y⁻¹ or Y⁻ᵀ times it, at the nodes `wanted` alone.

    Those and `given` are whole paths, in the order of elimination. Only the entries at `given` count, and the rest of
    `wanted` must be 0.
    """
    lower, upper = triangles(pattern, lu)
    if transposed:
        lower, upper = upper, lower
    for k in given:
        for x in range(len(vectors)):
            substitute_forward(pattern, lu, lower, vectors[x], np.int64(k))
    for k in wanted[::-1]:
        for x in range(len(vectors)):
            substitute_back(pattern, upper, vectors[x], np.int64(k))
