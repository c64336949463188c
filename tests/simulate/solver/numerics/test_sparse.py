import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from faultsweep.simulate.solver.numerics.compiling import _OPTIONS
from faultsweep.simulate.solver.numerics.paths import find_paths, solve_on_paths
from faultsweep.simulate.solver.numerics.sparse import analyse, eliminate, factorise, select_inverse, slots_of, solve
from faultsweep.simulate.solver.numerics.sparse_product import Inverted, select_product


@given(st.integers(1, 40), st.floats(0, 3), st.integers(0, 2**32))
def test_a_meshed_unsymmetric_matrix_agrees_with_its_dense_inverse(count, links_a_node, seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(count, size=(2, int(count * links_a_node)))
    order, pattern = analyse(count, rows, columns)
    rows, columns = order[np.r_[rows, columns, :count]], order[np.r_[columns, rows, :count]]
    dense = np.zeros((count, count), complex)
    dense[rows, columns] = rng.normal(size=len(rows)) + 1j * rng.normal(size=len(rows))
    dense += np.diag(abs(dense).sum(axis=1) + 1)
    slots, inverse = slots_of(pattern, rows, columns), np.linalg.inv(dense)

    factors = np.zeros((1, pattern.slots), complex)
    factors[0, slots] = dense[rows, columns]
    factorise(pattern, factors)
    selected = np.empty_like(factors)
    select_inverse(pattern, factors, selected)
    np.testing.assert_allclose(selected[0, slots], inverse[rows, columns], atol=1e-12)

    for transposed, expected in ((False, inverse.T), (True, inverse)):
        vectors = np.eye(count, count + 1, dtype=complex)[None].copy()
        solve(pattern, factors, vectors, transposed)
        np.testing.assert_allclose(vectors[0, :, :count], expected, atol=1e-12)


@njit(**_OPTIONS)
def solve_symmetric(pattern, matrix, vectors, given, wanted):
    eliminate(pattern, matrix, np.bool_(True))
    solve_on_paths(pattern, matrix, vectors, given, wanted, np.bool_(False))


@given(st.integers(1, 40), st.floats(0, 3), st.integers(0, 2**32))
def test_half_of_a_symmetric_matrix_and_two_paths_give_an_entry_of_its_inverse(count, links_a_node, seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(count, size=(2, int(count * links_a_node)))
    order, pattern = analyse(count, rows, columns)
    dense = np.zeros((count, count), complex)
    dense[order[rows], order[columns]] = rng.normal(size=(len(rows), 2)) @ [1, 1j]
    dense += dense.T
    dense += np.diag(abs(dense).sum(axis=1) + 1)
    matrix = np.zeros(pattern.slots, complex)
    matrix[count + len(pattern.rows) : -1] = np.nan  # above the diagonal
    rows, columns = np.nonzero(np.tril(dense))
    matrix[slots_of(pattern, rows, columns)] = dense[rows, columns]

    into, wanted = rng.integers(count, size=2)
    marks = np.eye(count + 1, dtype=bool)
    vectors = marks[[into]].astype(complex)
    solve_symmetric(pattern, matrix, vectors, *(find_paths(pattern, marks[[node]]).nodes for node in (into, wanted)))
    np.testing.assert_allclose(vectors[0, wanted], np.linalg.inv(dense)[wanted, into], atol=1e-12)


def test_a_radial_network_has_no_fill():
    children = np.arange(1, 500)
    parents = np.random.default_rng(0).integers(children)
    assert len(analyse(500, children, parents)[1].rows) == 499


@given(st.integers(1, 30), st.floats(0, 3), st.integers(0, 2**32))
def test_the_product_of_two_inverses_agrees_with_the_dense_one(count, links_a_node, seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(count, size=(2, int(count * links_a_node)))
    order, pattern = analyse(count, rows, columns)
    rows, columns = order[np.r_[rows, columns, :count]], order[np.r_[columns, rows, :count]]
    dense = np.zeros((3, count, count), complex)
    dense[:, rows, columns] = rng.normal(size=(3, len(rows), 2)) @ [1, 1j]
    dense += np.eye(count) * (abs(dense).sum(axis=2, keepdims=True) + 1)
    slots = slots_of(pattern, rows, columns)
    stored = np.zeros((3, pattern.slots), complex)
    stored[:, slots] = dense[:, rows, columns]

    lu, z = stored[:2], np.empty_like(stored[:2])
    factorise(pattern, lu)
    select_inverse(pattern, lu, z)
    found = np.empty(pattern.slots, complex)
    select_product(pattern, Inverted(lu[:1], z[:1]), Inverted(lu[1:], z[1:]), -stored[2:], found[None])
    expected = np.linalg.inv(dense[0]) @ dense[2] @ np.linalg.inv(dense[1])
    np.testing.assert_allclose(found[slots], expected[rows, columns], atol=1e-12)
