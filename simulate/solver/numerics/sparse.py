"""Sparse L·D·U factors on a pattern that is worked out once, and the entries of the inverse on that pattern.

The method is that of W. F. Tinney and J. W. Walker, "Direct solutions of sparse network equations by optimally
ordered triangular factorization", 1967. There is no pivoting, which an admittance matrix with losses does not need.

The pattern is symmetric; the values need not be. A matrix is one flat array of slots, in this order:

    the diagonal | the entries below it, by column | those above it, by row | one slot, always 0, for pairs with earth

So the entries (i, k) below the diagonal and (k, i) above it have the same place in their own parts.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, diags_array
from scipy.sparse.linalg import splu

from ....package.arrays import Complex, Index
from ....package.errors import InputError
from .arithmetic import reciprocal
from .compiling import inlined, kernel, subroutine
from .runs import ragged

MOST_PAIRS = 200_000_000  # steps of one elimination; listing them takes 800 MB
NODES_INTERLEAVED = 256  # at a time, so that they stay in the cache


class Pattern(NamedTuple):
    """Where the factors are not 0. The rows below the diagonal in column k are the neighbours of node k."""

    starts: Index  # (node + 1,): where each node's neighbours begin in `rows`
    rows: Index  # the neighbours of each node in turn, fill-in included
    pairs: Index  # for each node in turn, the slot of (i, j) for each of its neighbours i and each j

    @property
    def nodes(self) -> int:
        return len(self.starts) - 1

    @property
    def slots(self) -> int:
        return self.nodes + 2 * len(self.rows) + 1


def analyse(count: int, rows: Index, columns: Index) -> tuple[Index, Pattern]:
    """For a matrix of `count` nodes with these entries: each node's number in a minimum-degree order, and the pattern
    of the factors in that order."""
    off_diagonal = rows != columns
    ends = rows[off_diagonal].astype(np.int32), columns[off_diagonal].astype(np.int32)
    links = csc_array((np.ones(off_diagonal.sum()), ends), shape=(count, count))
    links = links + links.T
    links.data[:] = 1.0
    # No entry of a graph Laplacian's factors cancels, so SuperLU's factors of one show the whole fill-in.
    laplacian = csc_array(diags_array(links.sum(axis=0) + 1e-9) - links)  # a little more makes it invertible
    factors = splu(laplacian, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    lower = factors.L
    lower.sort_indices()
    column = np.repeat(np.arange(count), np.diff(lower.indptr))
    below = lower.indices > column
    number = _interleaved(count, lower.indices[below], column[below])
    new_rows, new_columns = number[lower.indices[below]], number[column[below]]
    starts = np.concatenate([[0], np.cumsum(np.bincount(new_columns, minlength=count))])
    return number[factors.perm_c], pattern_of(starts, new_rows[np.lexsort((new_rows, new_columns))])


def _interleaved(count: int, rows: Index, columns: Index) -> Index:
    """New numbers for the nodes of factors that have these entries below their diagonal. The fill-in stays the same.

    Along one spur, each elimination waits for the one before. Taking the spurs in turn, a node of each, lets the
    processor work on several at once. A node's level is the length of the longest such chain that leads to it.
    """
    parents = np.full(count, count)
    np.minimum.at(parents, columns, rows)
    levels = [0] * (count + 1)
    for node, parent in enumerate(parents.tolist()):
        levels[parent] = max(levels[parent], levels[node] + 1)
    return np.argsort(np.lexsort((np.array(levels[:count]), np.arange(count) // NODES_INTERLEAVED)))


def pattern_of(starts: Index, rows: Index) -> Pattern:
    """The pattern with these `starts` and `rows`. Each node's neighbours must rise, and hold all the fill-in."""
    degrees = np.diff(starts)
    if (degrees**2).sum() > MOST_PAIRS:
        raise InputError(f"the network is too densely meshed: it passes the limit of {MOST_PAIRS:,} steps a solution.")
    pattern = Pattern(starts.astype(np.uint32), rows.astype(np.uint32), np.empty(0, np.uint32))

    node, pair = ragged(degrees**2)
    first, second = np.divmod(pair, degrees[node])
    pairs = slots_of(pattern, pattern.rows[starts[node] + first], pattern.rows[starts[node] + second])
    return pattern._replace(pairs=pairs)


def slots_of(pattern: Pattern, rows: Index, columns: Index) -> Index:
    """Where each (row, column) of the pattern is stored. A node past the last one stands for earth."""
    count = pattern.nodes
    low = np.minimum(rows, columns).astype(np.int64)
    high = np.maximum(rows, columns).astype(np.int64)
    sorted_keys = np.repeat(np.arange(count), np.diff(pattern.starts)) * count + pattern.rows
    below_diagonal = count + np.searchsorted(sorted_keys, low * count + high)
    slots = np.where(rows < columns, below_diagonal + len(pattern.rows), below_diagonal)
    slots = np.where(low == high, low, slots)
    return np.where(high >= count, pattern.slots - 1, slots).astype(np.uint32)


@inlined
def triangles(pattern: Pattern, matrix: Complex) -> tuple[Complex, Complex]:
    """Views of a matrix that begin at its entries below the diagonal, and at those above."""
    count = len(pattern.starts) - 1
    return matrix[count:], matrix[count + len(pattern.rows) :]


@inlined
def slots_read(pattern: Pattern, is_symmetric: bool) -> int:
    """How many of a matrix's first slots `eliminate` needs filled: of a symmetric one, none above the diagonal."""
    up_to_diagonal = len(pattern.starts) - 1 + len(pattern.rows)
    return up_to_diagonal if is_symmetric else up_to_diagonal + len(pattern.rows) + 1


@kernel
def factorise(pattern: Pattern, matrices: Complex) -> None:
    """Replace each of `matrices` (batch, slot) by its factors, as `eliminate` gives them."""
    for batch in range(len(matrices)):
        eliminate(pattern, matrices[batch], np.bool_(False))


@subroutine
def eliminate(pattern: Pattern, matrix: Complex, is_symmetric: bool) -> None:
    """Replace `matrix` (slot,) by L, 1/D and U. L and U have ones on their diagonals.

    Eliminating node k, with neighbours i and j, is Kron's reduction:

        L[i, k] = Y[i, k] / Y[k, k]      U[k, j] = Y[k, j] / Y[k, k]      Y[i, j] −= L[i, k]·Y[k, j]

    A symmetric matrix has U = Lᵀ. It takes only the steps with j ≤ i, and what it holds above its diagonal is not read.
    """
    first_pair = np.uint64(0)
    for k in range(len(pattern.starts) - 1):
        eliminate_node(pattern, matrix, k, first_pair, is_symmetric)
        if is_symmetric:
            mirror_node(pattern, matrix, k)
        degree = np.uint64(pattern.starts[k + 1] - pattern.starts[k])
        first_pair += degree * degree


@inlined
def eliminate_node(pattern: Pattern, matrix: Complex, k: int, first_pair: np.uint64, is_symmetric: bool) -> None:
    """The step of `eliminate` for node k, whose entries of `pattern.pairs` begin at `first_pair`.

    Of a symmetric matrix it writes no U: see `mirror_node`.
    """
    starts, _, pairs = pattern
    lower, upper = triangles(pattern, matrix)
    y_kj = lower if is_symmetric else upper
    one = np.uint64(1)
    over_pivot = reciprocal(matrix[k])
    matrix[k] = over_pivot
    begin = np.uint64(starts[k])
    degree = np.uint64(starts[k + 1]) - begin
    for back in range(degree):  # from the last row, so that those above it still hold Y
        i = degree - back - one
        l_ik = lower[begin + i] * over_pivot
        for j in range(i + one if is_symmetric else degree):
            matrix[pairs[first_pair + i * degree + j]] -= l_ik * y_kj[begin + j]
        lower[begin + i] = l_ik
    if not is_symmetric:
        for j in range(begin, begin + degree):
            upper[j] *= over_pivot


@inlined
def mirror_node(pattern: Pattern, lu: Complex, k: int) -> None:
    """U[k, j] = L[j, k], in the factors of a symmetric matrix."""
    lower, upper = triangles(pattern, lu)
    for j in range(np.uint64(pattern.starts[k]), np.uint64(pattern.starts[k + 1])):
        upper[j] = lower[j]


@kernel
def solve(pattern: Pattern, lu: Complex, vectors: Complex, transposed: bool) -> None:
    """Replace each of `vectors` (batch, vector, node + 1) by Y⁻¹ times it, or by Y⁻ᵀ times it. Earth ends at 0.

    `lu` (batch, slot) comes from `factorise`. Since Yᵀ = Uᵀ·D·Lᵀ, the transpose only swaps the two triangles.
    """
    count = len(pattern.starts) - 1
    for batch in range(len(vectors)):
        lower, upper = triangles(pattern, lu[batch])
        if transposed:
            lower, upper = upper, lower
        for vector in range(vectors.shape[1]):
            x = vectors[batch, vector]
            for k in range(count):
                substitute_forward(pattern, lu[batch], lower, x, k)
            for k in range(count - 1, -1, -1):
                substitute_back(pattern, upper, x, k)
            x[count] = 0.0


@inlined
def substitute_forward(pattern: Pattern, over_diagonal: Complex, lower: Complex, x: Complex, k: int) -> None:
    """The step for node k of the forward substitution, and of the division by D."""
    starts, rows, _ = pattern
    x_k = x[k]
    if x_k != 0:
        for i in range(np.uint64(starts[k]), np.uint64(starts[k + 1])):
            x[rows[i]] -= lower[i] * x_k
        x[k] = x_k * over_diagonal[k]


@inlined
def substitute_back(pattern: Pattern, upper: Complex, x: Complex, k: int) -> None:
    """The step for node k of the back substitution."""
    starts, rows, _ = pattern
    x_k = x[k]
    # The nearest neighbour goes last: it was worked out just before, and the rest need not wait for it.
    last = np.uint64(starts[k + 1]) - np.uint64(1)
    for back in range(np.uint64(starts[k + 1] - starts[k])):
        x_k -= upper[last - back] * x[rows[last - back]]
    x[k] = x_k


@kernel
def select_inverse(pattern: Pattern, lu: Complex, inverses: Complex) -> None:
    """Fill `inverses` (batch, slot) with the entries of Z = Y⁻¹ on the pattern.

    From the last node k to the first, with i and j its neighbours:

        Z[i, k] = −Σj Z[i, j]·L[j, k]      Z[k, i] = −Σj U[k, j]·Z[j, i]      Z[k, k] = 1/D[k] − Σi U[k, i]·Z[i, k]

    K. Takahashi, J. Fagan and M.-S. Chen, "Formation of a sparse bus impedance matrix and its application to short
    circuit study", 1973.
    """
    starts, _, pairs = pattern
    for batch in range(len(lu)):
        inverses[batch, -1] = 0.0
        first_pair = np.uint64(len(pairs))
        for k in range(len(starts) - 2, -1, -1):
            degree = np.uint64(starts[k + 1]) - np.uint64(starts[k])
            first_pair -= degree * degree
            invert_node(pattern, lu[batch], inverses[batch], k, first_pair)


@inlined
def invert_node(pattern: Pattern, lu: Complex, z: Complex, k: int, first_pair: np.uint64) -> None:
    """The step of `select_inverse` for node k, whose entries of `pattern.pairs` begin at `first_pair`."""
    starts, _, pairs = pattern
    lower, upper = triangles(pattern, lu)
    z_lower, z_upper = triangles(pattern, z)
    begin = np.uint64(starts[k])
    degree = np.uint64(starts[k + 1]) - begin
    z_kk = lu[k]
    for i in range(degree):
        z_ik = 0j
        z_ki = 0j
        for j in range(degree):
            z_ik -= z[pairs[first_pair + i * degree + j]] * lower[begin + j]
            z_ki -= upper[begin + j] * z[pairs[first_pair + j * degree + i]]
        z_lower[begin + i] = z_ik
        z_upper[begin + i] = z_ki
        z_kk -= upper[begin + i] * z_ik
    z[k] = z_kk
