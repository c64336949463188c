"""The branch admittances y and the factors of Y in a batch of conditions, worked out where they are needed.

They are far larger than what a study keeps of a condition. So no batch of them is stored: a kernel assembles
them from a few numbers, for one group of conditions at a time, and they stay in the processor's cache.
Where the conditions differ only in their devices and settings, the rest is summed once, with the very same result.
"""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Mask, Real
from ..numerics import sparse
from ..numerics.arithmetic import scaled
from ..numerics.compiling import for_simd, kernel, pasted, subroutine
from ..numerics.elementwise import any_of, is_uniform
from ..numerics.paths import eliminate_nodes, mirror_nodes
from ..numerics.simd import SimdArray, as_simd
from ..numerics.simd_rows import Grouping, Rows, read, write
from ..numerics.sparse import Pattern
from . import admittance, terms
from .admittance import MatrixErrors, fill_admittances_with_errors
from .nodal import NodalMatrix
from .stages import Stages
from .stamp_table import COLUMNS_A_SETTING, FIRST_SETTING, BranchMatrices

fill_admittances = for_simd(admittance.fill_admittances)
fill_multiplied = for_simd(admittance.fill_multiplied)
add_terms = for_simd(terms.add_terms)
add_currents = for_simd(terms.add_currents)
solve = for_simd(sparse.solve)


class Assembly(NamedTuple):
    """All that y and Y are made from."""

    pattern: Pattern
    is_symmetric: bool  # Y is
    matrices: BranchMatrices
    multiplier_index: Index  # as in `StampTable`
    branch_entries: Index
    setting_entries: Index  # as in `NodalMatrix`
    stages: Stages
    shares_fixed: bool  # the sum of the fixed terms is the same in every condition
    s: Complex  # (batch, 1): jω, in rad/s
    errors: MatrixErrors  # with no rows, if there are none
    multipliers: Real  # (batch, multiplier)
    branch_y: Complex  # (batch, branch): the admittance of each branch of each device

    def take(self, rows: slice | Index) -> "Assembly":
        return self._replace(
            s=self.s[rows],
            errors=self.errors.take(rows) if len(self.errors.constant_scale) else self.errors,
            multipliers=self.multipliers[rows],
            branch_y=self.branch_y[rows],
        )


class Assembled(NamedTuple):
    """The workspace for one group of conditions. Its first axis, of 1, is what other kernels take for a batch."""

    s: SimdArray  # (1,)
    multipliers: SimdArray  # (1, multiplier)
    y: SimdArray  # (1, entry)
    lu: SimdArray  # (1, slot)
    before_settings: SimdArray  # (setting entry,): those entries of y before they are multiplied
    fixed_sum: Complex  # (1, slot): in plain numbers
    its_row: SimdArray  # (1,): the group whose every row is 0
    has_fixed_sum: Mask  # (1,): it is shared and filled, and `y` holds the entries that go with it


def new_assembly(
    nodal: NodalMatrix,
    stages: Stages,
    frequency_hz: Real,
    errors: MatrixErrors | None,
    multipliers: Real,
    branch_y: Complex,
) -> Assembly:
    """`errors`, `multipliers` and `branch_y` have a row for each of `frequency_hz`."""
    stamps = nodal.stamps
    of_fixed = np.column_stack([frequency_hz, multipliers[:, :FIRST_SETTING]])
    return Assembly(
        pattern=nodal.pattern,
        is_symmetric=nodal.is_symmetric,
        matrices=stamps.matrices,
        multiplier_index=stamps.multiplier_index,
        branch_entries=stamps.branch_entries,
        setting_entries=nodal.setting_entries,
        stages=stages,
        shares_fixed=errors is None and bool((of_fixed == of_fixed[:1]).all()),
        s=2j * np.pi * np.array(frequency_hz, float)[:, None],
        errors=errors or MatrixErrors(np.zeros(0, int), *np.zeros((4, 0, 0))),
        multipliers=multipliers,
        branch_y=np.ascontiguousarray(branch_y),
    )


def new_assembled(assembly: Assembly, grouping: Grouping) -> Assembled:
    return Assembled(
        s=grouping.complex_empty(1),
        multipliers=grouping.real_empty(1, assembly.multipliers.shape[1]),
        y=grouping.complex_empty(1, len(assembly.multiplier_index)),
        lu=grouping.complex_empty(1, assembly.pattern.slots),
        before_settings=grouping.complex_empty(len(assembly.setting_entries)),
        fixed_sum=np.empty((1, assembly.stages.slot_count), complex),
        its_row=grouping.groups(np.zeros(1, int)),
        has_fixed_sum=np.zeros(1, bool),
    )


def branch_admittances(assembly: Assembly, grouping: Grouping) -> Complex:
    """y (batch, entry), in siemens."""
    y = np.empty((len(assembly.s), len(assembly.multiplier_index)), complex)
    _store_y(assembly, grouping.groups(np.arange(len(y))), new_assembled(assembly, grouping), y)
    return y


@kernel
def _store_y(assembly: Assembly, groups: SimdArray, workspace: Assembled, y: Complex) -> None:
    assembled = as_simd(workspace)
    for group in range(len(groups)):
        rows = as_simd(groups)[group]
        fill_y(assembly, rows, assembled)
        write_all(y, rows, assembled.y[0])


@pasted
def fill_y(assembly: Assembly, rows: Rows, assembled: Assembled) -> None:
    """Fill `assembled.y`, for these rows of the batch."""
    fill_network_y(assembly, rows, assembled)
    for branch in range(len(assembly.branch_entries)):
        assembled.y[0, assembly.branch_entries[branch]] = read(assembly.branch_y, rows, branch)


@pasted
def holds_settings(assembly: Assembly, rows: Rows, assembled: Assembled) -> bool:
    """Whether these rows have the taps and capacitor steps of the last group."""
    is_same = True
    for column in range(FIRST_SETTING, assembly.multipliers.shape[1], COLUMNS_A_SETTING):
        is_same &= not any_of(read(assembly.multipliers, rows, column) != assembled.multipliers[0, column])
    return is_same


@pasted
def has_one_setting(assembled: Assembled) -> bool:
    """Whether every condition of the group has the same taps and capacitor steps."""
    is_same = True
    for column in range(FIRST_SETTING, assembled.multipliers.shape[1], COLUMNS_A_SETTING):
        is_same &= is_uniform(assembled.multipliers[0, column])
    return is_same


@subroutine
def fill_network_y(assembly: Assembly, rows: Rows, assembled: Assembled) -> None:
    """As `fill_y`, without the devices."""
    y, multipliers = assembled.y, assembled.multipliers
    for column in range(multipliers.shape[1]):
        multipliers[0, column] = read(assembly.multipliers, rows, column)
    if not assembled.has_fixed_sum[0]:
        assembled.s[0] = read(assembly.s, rows, 0)
        if len(assembly.errors.constant_scale):
            fill_admittances_with_errors(assembly.matrices, assembly.errors, rows, assembled.s[0], y[0])
        else:
            fill_admittances(assembly.matrices, assembled.s, y)
        for k, entry in enumerate(assembly.setting_entries):
            assembled.before_settings[k] = y[0, entry]
        fill_multiplied(assembly.multiplier_index, y, multipliers, y)
    for k, entry in enumerate(assembly.setting_entries):
        y[0, entry] = scaled(assembled.before_settings[k], multipliers[0, assembly.multiplier_index[entry]])


@pasted
def fill_lu(assembly: Assembly, assembled: Assembled) -> None:
    """Sum Y from `assembled.y`, and leave its factors in `assembled.lu`. A symmetric Y gets no U: see `fill_upper`."""
    eliminate_early(assembly, assembled)
    eliminate_late(assembly, assembled)


@subroutine
def eliminate_early(assembly: Assembly, assembled: Assembled) -> None:
    """The first stage of `fill_lu` (stages.py)."""
    stages, lu = assembly.stages, assembled.lu[0]
    if assembled.has_fixed_sum[0]:
        for slot in range(stages.slot_count):
            lu[slot] = assembled.fixed_sum[0, slot]
    else:
        clear(lu[: stages.slot_count])
        lu[-1] = 0.0
        add_terms(stages.fixed_terms, assembled.y, assembled.lu)
        if assembly.shares_fixed:
            write_all(assembled.fixed_sum, assembled.its_row[0], lu)
            assembled.has_fixed_sum[0] = True
    add_terms(stages.device_terms, assembled.y, assembled.lu)
    eliminate_nodes(assembly.pattern, lu, stages.early_nodes, stages.first_pairs, assembly.is_symmetric)


@pasted
def eliminate_late(assembly: Assembly, assembled: Assembled) -> None:
    """The second stage."""
    stages = assembly.stages
    add_terms(stages.setting_terms, assembled.y, assembled.lu)
    eliminate_nodes(assembly.pattern, assembled.lu[0], stages.late_nodes, stages.first_pairs, assembly.is_symmetric)


@pasted
def fill_upper(assembly: Assembly, nodes: Index, assembled: Assembled) -> None:
    """Fill the rows of U that `fill_lu` has left out, for these nodes."""
    if assembly.is_symmetric:
        mirror_nodes(assembly.pattern, assembled.lu[0], nodes)


@subroutine
def clear(values: Complex) -> None:
    for k in range(len(values)):
        values[k] = 0.0


@subroutine
def write_all(batch: Complex, rows: Rows, values: Complex) -> None:
    """`batch[rows] = values`, as far as `batch` is wide."""
    for column in range(batch.shape[1]):
        write(batch, rows, column, values[column])
