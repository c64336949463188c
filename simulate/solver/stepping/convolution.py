"""The sum Σ w[n - k]·u[k] over the past, while u is still being found, in a time of about N·log N for N steps.

The steps are taken in blocks, and within a block the sum is direct. When a block is done, what it and the blocks before
it do to the next one is found by FFT. Eight blocks make one block of the next level, which deals with the more distant
past in the same way. So each pair of steps is counted once, at one level. The idea is that of E. Hairer, C. Lubich and
M. Schlichte, "Fast numerical solution of nonlinear Volterra convolution equations", 1985.

The FFT is written out here, since it is needed every few steps inside a kernel, for a SIMD vector of cases. It takes n
values as the coefficients of a polynomial, and evaluates that at the n roots of xⁿ = j. Multiplying two such spectra
then convolves two real sequences, and leaves the product's first n terms in the real parts and its next n in the
imaginary parts.
"""

import math
from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Real
from ..numerics.compiling import inlined, subroutine
from ..numerics.runs import run_starts
from ..numerics.simd import SimdArray, as_simd
from ..numerics.simd_rows import Grouping

BLOCK_STEPS = 32
BLOCKS_A_LEVEL = 8  # the highest level may have twice as many, which is quicker than one more level


class PortHistory(NamedTuple):
    """The ports' inputs, and what they do to the outputs. Each vector holds a group of cases."""

    weights: SimdArray  # (port, port, step): w
    inputs: SimdArray  # (port, step): u
    past: SimdArray  # (port, step): what the inputs of earlier blocks add to y
    block_counts: Index  # (level,): in one run of blocks
    level_starts: Index  # (level,): where its blocks begin in the spectra, of which the last is never needed
    weight_spectra: SimdArray  # (port, port, level·block·frequency): for the blocks that lie 1, 2, ... later
    input_spectra: SimdArray  # (port, level·block·frequency): of the blocks of the present run
    total: SimdArray  # (frequency,): workspace
    roots: Complex  # (frequency,): from `_square_roots`


def new_history(port_count: int, steps: int, grouping: Grouping) -> PortHistory:
    """Not yet set. It serves any number of groups in turn."""
    sizes = [BLOCK_STEPS]
    while steps > 2 * BLOCKS_A_LEVEL * sizes[-1]:
        sizes.append(BLOCKS_A_LEVEL * sizes[-1])
    block_counts = np.full(len(sizes), BLOCKS_A_LEVEL)
    block_counts[-1] = math.ceil(steps / sizes[-1])
    lengths = (block_counts - 1) * np.array(sizes, np.int64)
    return PortHistory(
        weights=grouping.real_empty(port_count, port_count, steps),
        inputs=grouping.real_empty(port_count, steps),
        past=grouping.real_empty(port_count, steps),
        block_counts=block_counts,
        level_starts=run_starts(lengths),
        weight_spectra=grouping.complex_empty(port_count, port_count, lengths.sum()),
        input_spectra=grouping.complex_empty(port_count, lengths.sum()),
        total=grouping.complex_empty(sizes[-1]),
        roots=_square_roots(sizes[-1]),
    )


def _square_roots(size: int) -> Complex:
    """The FFT splits x²ᵐ - r² into xᵐ - r and xᵐ + r. Entry k is an r, and entries 2k and 2k + 1 are those two's."""
    angles = np.full(size, np.pi / 4)  # entry 1 is √j
    for first in 2 ** np.arange(size.bit_length() - 2):
        halves = angles[first : 2 * first] / 2
        angles[2 * first : 4 * first] = np.c_[halves, halves + np.pi / 2].ravel()
    return np.exp(1j * angles)


@inlined
def earlier_in_block(weights: Real, inputs: Real, port: int, step: int) -> float:
    """Σ w·u for one port's output, over the steps of its own block that come before `step`."""
    total = 0.0
    now = np.uint64(step)
    for other in range(len(inputs)):
        for earlier in range(now - now % np.uint64(BLOCK_STEPS), now):
            total += weights[port, other, now - earlier] * inputs[other, earlier]
    return total


@subroutine
def pass_on(history: PortHistory, done: int) -> None:
    """After a block, with `done` steps taken: lower `past` for the block that follows it, at whichever level."""
    weights, inputs, past, block_counts, level_starts, weight_spectra, input_spectra, total, roots = as_simd(history)
    port_count, steps = inputs.shape
    level = 0
    size = BLOCK_STEPS
    while done // size % block_counts[level] == 0:
        level += 1
        size *= BLOCKS_A_LEVEL
    blocks_done = done // size % block_counts[level]
    first = level_starts[level]
    newest = first + (blocks_done - 1) * size

    for port in range(port_count):
        spectrum = input_spectra[port, newest : newest + size]
        block = inputs[port, done - size : done]
        for k in range(size):
            spectrum[k] = block[k]
        _transform(spectrum, roots)
        if done != blocks_done * size:
            continue
        # In a level's first run: a block reaches the one d later through the weights from (d - 1)·size to (d + 1)·size.
        for other in range(port_count):
            spectrum = weight_spectra[port, other, newest : newest + size]
            reach = weights[port, other, done - size :]
            for k in range(size):
                spectrum[k] = complex(reach[k], reach[size + k] if done + k < steps else 0.0)
            _transform(spectrum, roots)

    total = total[:size]
    for port in range(port_count):
        for k in range(size):
            total[k] = 0.0
        for other in range(port_count):
            for offset in range(0, blocks_done * size, size):
                weight = weight_spectra[port, other, newest - offset :]
                spectrum = input_spectra[other, first + offset :]
                for k in range(size):
                    total[k] += weight[k] * spectrum[k]
        _transform_back(total, roots)
        coming = past[port, done : done + size]
        for k in range(len(coming)):
            coming[k] -= total[k].imag * (1.0 / size)


@subroutine
def _transform(x: Complex, roots: Complex) -> None:
    """In place: a polynomial a + b·xᵐ becomes its remainders a + r·b and a - r·b, and so on until m is 1."""
    root = 1
    half = len(x) // 2
    while half:
        for start in range(0, len(x), 2 * half):
            r = roots[root]
            root += 1
            for k in range(np.uint64(start), np.uint64(start + half)):
                a = x[k]
                r_b = r * x[k + np.uint64(half)]
                x[k] = a + r_b
                x[k + np.uint64(half)] = a - r_b
        half //= 2


@inlined
def _transform_back(x: Complex, roots: Complex) -> None:
    """Undo `_transform`, but for a factor of len(x)."""
    half = 1
    while half < len(x):
        root = len(x) // (2 * half)
        for start in range(0, len(x), 2 * half):
            over_r = roots[root].conjugate()
            root += 1
            for k in range(np.uint64(start), np.uint64(start + half)):
                plus = x[k]
                minus = x[k + np.uint64(half)]
                x[k] = plus + minus
                x[k + np.uint64(half)] = over_r * (plus - minus)
        half *= 2
